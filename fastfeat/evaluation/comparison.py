"""Set models against each other on the same splits."""

import numpy as np
import pandas as pd

from fastfeat.evaluation.result import Evaluation


def compare(baseline: Evaluation, *others: Evaluation) -> pd.DataFrame:
    """Compare models split by split with the first one.

    Returns
    -------
    DataFrame
        For each model: its macro AUROC and spread, its ``difference`` from the baseline with a
        95% interval (``low``, ``high``) that resamples bearings, the share of splits it ``wins``
        (ties count half), and whether the splits are ``leaky``.
    """
    rows = []
    for result in (baseline, *others):
        if result.plan.digest() != baseline.plan.digest():
            raise ValueError(
                f"{result.model} and {baseline.model} were scored on different splits or rows: "
                "evaluate both on one table with the same cv, n_splits and seed"
            )
        gain = result.jackknife() - baseline.jackknife()
        wins = np.sign(gain.values).mean() / 2 + 0.5
        own = result.macro_auroc.mean(), result.macro_auroc.std()
        rows.append((*own, gain.values.mean(), *gain.difference_interval(), wins, result.leaky))
    return pd.DataFrame(
        rows,
        index=pd.Index([result.model for result in (baseline, *others)], name="model"),
        columns=["macro_auroc", "std", "difference", "low", "high", "wins", "leaky"],
    )
