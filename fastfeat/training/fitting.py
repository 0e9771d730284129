"""``train``: score a model on unseen bearings, then fit it on all of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastfeat._arguments import as_names, whole
from fastfeat._threads import Progress
from fastfeat.evaluation import evaluate
from fastfeat.evaluation.fitting import fit_rows, prepare
from fastfeat.evaluation.study import DROP_FLAGS
from fastfeat.extraction import Settings
from fastfeat.features.names import FAMILIES
from fastfeat.models.names import make_model
from fastfeat.tables.schema import required_settings
from fastfeat.training.model import TrainedModel
from fastfeat.training.raw import RawInput, reads_raw_windows, split_steps
from fastfeat.training.source import table_of

SPLITS = 100
NETWORK_SPLITS = 10
SCORE_KEYS = ("scheme", "n_splits", "macro_auroc", "auroc", "detection", "false_alarm_rate")


def train(
    source: Any,
    model: Any = None,
    *,
    features: str | Sequence[str] | None = None,
    n_splits: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> TrainedModel:
    """Score a model on bearing-wise splits, as ``evaluate`` does, then fit it on every bearing.

    Parameters
    ----------
    source : DataFrame, path or URL
        A table from ``extract``, or recordings to extract one from, with ``bearing`` and ``label``.
    model : str or classifier, optional
        As for ``evaluate``. A network gets the raw windows.
    features : str or list of str, optional
        Families ("stats"), columns or patterns for the model to read, as for ``evaluate``.
    n_splits : int, optional
        Splits to score on: by default 100, or 10 for a network. With 0 the model has no score.
    seed : int
    n_jobs : int, optional
    progress : callable, optional
        Called with the work done and its total: first in windows, then in fits.
    **options
        For recordings: ``dataset``, ``fs``, ``geometry``, ``window`` and so on, as for ``extract``.

    Examples
    --------
    >>> train("plant.parquet").save("plant.model")  # doctest: +SKIP
    """
    raw = reads_raw_windows(model)
    if n_splits is None:
        n_splits = NETWORK_SPLITS if raw else SPLITS
    whole("n_splits", n_splits, minimum=0)
    whole("seed", seed, minimum=0)
    if raw and features is not None:
        raise ValueError("a network reads raw windows: leave out features")
    steps, learner = split_steps(model, seed) if raw else ([], model)
    if isinstance(learner, str) and learner != "default":
        make_model(learner)  # A misspelt name should not cost an extraction.

    families = [] if raw else _families(features)
    table, recordings = table_of(source, families, n_jobs=n_jobs, progress=progress, **options)
    stored = required_settings(table)
    X = RawInput.of(table, steps).read(table, recordings, n_jobs, progress) if raw else None
    study, estimator = prepare(table, learner, features, X, DROP_FLAGS, seed)
    settings = _settings_for(list(study.columns), stored)
    classes, rows = study.layout.classes, np.flatnonzero(study.layout.signal >= 0)
    study.layout.require_two_classes()

    name = model if isinstance(model, str) else "default" if model is None else type(model).__name__
    scoring = {"features": features, "X": X, "name": name, "seed": seed, "n_jobs": n_jobs}
    score = _score(table, learner, n_splits, progress, scoring) if n_splits else None
    return TrainedModel(
        name=name,
        classes=classes.names,
        settings=settings,
        rates=sorted(table["fs"].astype(float).unique().tolist()),
        trained_on={"windows": len(rows), "bearings": len(np.unique(study.layout.bearing))},
        score=score,
        estimator=fit_rows(study, estimator, rows),
        steps=steps,
    )


def _families(features: str | Sequence[str] | None) -> list[str] | None:
    """The families to extract, so that ``features`` can pick among their columns."""
    prefixes = dict.fromkeys(entry.partition("__")[0] for entry in as_names(features or ()))
    return list(prefixes) if prefixes and prefixes.keys() <= FAMILIES.keys() else None


def _settings_for(columns: list[str], stored: dict[str, Any]) -> dict[str, Any]:
    """The stored settings, less the families that the model does not read."""
    read = {column.partition("__")[0] for column in columns} & FAMILIES.keys()
    kept = stored | {"features": {k: v for k, v in stored["features"].items() if k in read}}
    if foreign := sorted(set(columns) - set(Settings.from_dict(kept).columns)):
        raise ValueError(
            f"fastfeat did not compute the column {foreign[0]!r}, and so could not compute it "
            "for new recordings: choose the model's columns with features"
        )
    return kept


def _score(
    table: pd.DataFrame,
    model: Any,
    n_splits: int,
    progress: Progress | None,
    options: dict[str, Any],
) -> dict[str, Any]:
    try:
        result = evaluate(table, model, n_splits=n_splits, progress=progress, **options)
    except ValueError as error:
        raise ValueError(
            f"the model could not be scored on unseen bearings: {error}. "
            "To train it without a score, pass --n-splits 0 (n_splits=0)"
        ) from error
    found = result.to_dict()
    return {key: found[key] for key in SCORE_KEYS} | {
        "headline": result.headline,
        "audit": {"warnings": result.audit.warnings},
    }
