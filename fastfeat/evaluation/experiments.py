"""Two experiments of Vieira et al.: the leakage ladder, and the score against training bearings."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastfeat.evaluation.fitting import fit_rows
from fastfeat.evaluation.layout import Layout, combine
from fastfeat.evaluation.parallel import Fits
from fastfeat.evaluation.plan import Plan
from fastfeat.evaluation.roc import macro_auroc
from fastfeat.evaluation.splits import TRAIN, Split, lacking
from fastfeat.evaluation.study import Study
from fastfeat.evaluation.tuning import holdout_score

RUNGS = (
    "unseen bearings",
    "seen bearings, another condition",
    "seen bearings, another recording",
    "seen recordings, other windows",
)
# The ladder tests on this last part of each training signal.
HELD_WINDOWS = 0.25
MAX_CURVE_POINTS = 6


def run_ladder(fits: Fits, estimator: Any, plan: Plan, seed: int) -> pd.DataFrame:
    """Macro AUROC with a row for each split and a column for each rung that the table allows."""
    job = partial(_climb, fits.study, estimator, seed)
    scores = fits.map(job, list(enumerate(plan.splits)), estimator)
    return pd.DataFrame(scores, columns=RUNGS).dropna(axis=1, how="all").rename_axis("split")


def rung_names(ladder: pd.DataFrame) -> list[str]:
    """A ladder's rungs as they are shown: all but the first are marked as leaky."""
    return [ladder.columns[0], *(f"{rung} (leaky)" for rung in ladder.columns[1:])]


def curve_sizes(plan: Plan) -> list[int]:
    """The numbers of training bearings a class to try."""
    layout = plan.layout
    trained = layout.bearing[plan.splits[0].windows(layout, TRAIN) > 0]
    most = max(np.isin(own, trained).sum() for own in layout.strata.values())
    if most <= MAX_CURVE_POINTS:
        return list(range(1, most + 1))
    return np.unique(np.geomspace(1, most, MAX_CURVE_POINTS).round().astype(int)).tolist()


def run_curve(fits: Fits, estimator: Any, plan: Plan, seed: int) -> pd.DataFrame:
    """Macro AUROC with a row for each split and a column for each number of bearings a class."""
    sizes = curve_sizes(plan)
    jobs = [(number, split, size) for number, split in enumerate(plan.splits) for size in sizes]
    job = partial(_train_on_fewer, fits.study, estimator, seed)
    scores = np.reshape(fits.map(job, jobs, estimator), (-1, len(sizes)))
    curve = pd.DataFrame(scores, columns=pd.Index(sizes, name="training bearings a class"))
    return curve.dropna(axis=1, how="all").rename_axis("split")


def ladder_rows(
    layout: Layout, split: Split, rng: np.random.Generator
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows to train on, and the test rows of each rung. A rung that cannot be had is empty.

    Each training bearing gives up one condition, one repeated recording and the end of every
    signal, as far as it has others to keep.
    """
    train, test = split.rows(layout)
    kept = split.windows(layout, TRAIN) > 0
    conditions = np.zeros_like(layout.unit) if layout.conditions is None else layout.conditions
    held = []
    for groups, parts in (
        (layout.unit, conditions),
        (combine(layout.unit, conditions), layout.recording),
    ):
        chosen = _one_part_of_each(groups, parts, kept, rng)
        # A recording's other channels go too, or the rung would test on a seen recording.
        rest = kept & ~np.isin(layout.recording, layout.recording[chosen])
        chosen &= np.isin(layout.unit, layout.unit[rest])
        possible = not lacking(layout, chosen) and not lacking(layout, rest)
        held.append(train[chosen[layout.signal[train]] & possible])
        kept = rest if possible else kept

    train = train[kept[layout.signal[train]]]
    signal = layout.signal[train]
    windows = np.bincount(signal, minlength=len(kept))
    spare = np.where(windows > 1, np.ceil(HELD_WINDOWS * windows), 0)
    from_end = pd.Series(signal).groupby(signal).cumcount(ascending=False).to_numpy()
    last = (from_end < spare[signal]) & (not lacking(layout, spare > 0))
    return train[~last], [test, *held, train[last]]


def _one_part_of_each(
    groups: np.ndarray, parts: np.ndarray, signals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Of each group that has several parts among ``signals``, the signals of a random one."""
    # One draw for all groups, so that they give up the same part where they can.
    draw = rng.random(parts.max() + 1)[parts]
    among = pd.Series(np.where(signals, draw, np.nan)).groupby(groups)
    lowest, highest = among.transform("min").to_numpy(), among.transform("max").to_numpy()
    return signals & (draw == lowest) & (lowest < highest)


def _climb(study: Study, estimator: Any, seed: int, job: tuple[int, Split]) -> list[float]:
    number, split = job
    train, rungs = ladder_rows(study.layout, split, np.random.default_rng([seed, number]))
    model = fit_rows(study, estimator, train)
    return [
        macro_auroc(study.layout.indicators(rows), model.decision_function(study.take(rows)))
        if len(rows)
        else np.nan
        for rows in rungs
    ]


def _train_on_fewer(study: Study, estimator: Any, seed: int, job: tuple[int, Split, int]) -> float:
    number, split, size = job
    layout = study.layout
    # The same order for every size, so that each larger set holds the smaller ones.
    rng = np.random.default_rng([seed, number])
    signals = split.windows(layout, TRAIN) > 0
    trained = [own[np.isin(own, layout.bearing[signals])] for own in layout.strata.values()]
    signals &= np.isin(layout.bearing, np.concatenate([rng.permutation(t)[:size] for t in trained]))
    if lacking(layout, signals):
        return np.nan
    train, test = split.rows(layout)
    return holdout_score(study, estimator, train[signals[layout.signal[train]]], test)
