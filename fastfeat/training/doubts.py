"""Why a model's scores for a window should not be taken for a verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastfeat.features import is_invariant
from fastfeat.features.fault_evidence import clarities
from fastfeat.signal.conclusion import IMPULSIVE, NOT_RUNNING, SUSPECT

OF_HEALTH = {
    "lines": (SUSPECT, "A fault's lines show, but the model does not name it."),
    "unexplained": (1, "Strong lines fit no fault of this bearing. Check the speed and geometry."),
    "impulsive": (IMPULSIVE, "The vibration is impulsive, but shows no fault's lines."),
    "silent": (0.5, NOT_RUNNING),
}
"""The level above which each sign casts doubt on health, and the reason to give."""


def signs(X: np.ndarray, columns: Sequence[str]) -> dict[str, np.ndarray]:
    """Each window's level of each of ``OF_HEALTH``, or 0 if the columns do not tell."""
    named, clear = dict(zip(columns, X.T, strict=True)), np.nan_to_num(clarities(X, columns))
    return {
        "lines": clear[:, :-1].max(axis=1),
        "unexplained": clear[:, -1],
        "impulsive": np.nan_to_num(named.get("evidence__kurtosis", np.zeros(len(X)))),
        "silent": 1.0 * (named.get("evidence__running", np.ones(len(X))) == 0),
    }


def experience(columns: Mapping[str, np.ndarray], is_healthy: np.ndarray) -> dict[str, Any]:
    """What training showed, as plain values: the levels of ``usual`` signs and columns' ``limits``.

    Fault scores need no limits, since they mean the same on any machine.
    """
    healthy = np.column_stack([column[is_healthy] for column in columns.values()])
    # A gear's lines or a pump's knock may be there all the time on a sound machine.
    usual = {
        name: float(np.quantile(levels, 0.98))
        for name, levels in signs(healthy, list(columns)).items()
        if 2 * (levels > OF_HEALTH[name][0]).sum() > len(levels)
    }
    limits = {
        name: _limits(column[np.isfinite(column)])
        for name, column in columns.items()
        if not (is_invariant(name, "gain") and is_invariant(name, "rate"))
    }
    return {"usual": usual, "limits": {name: ends for name, ends in limits.items() if ends}}


def _limits(values: np.ndarray) -> list[float] | None:
    """The values' range, with as much again on each side, and at least a factor of 2."""
    if not len(values) or values.min() == values.max():
        return None
    low, high = float(values.min()), float(values.max())
    if low > 0:  # Levels and ratios spread by factors.
        factor = min(max(high / low, 2), 10)
        return [low / factor, high * factor]
    return [2 * low - high, 2 * high - low]


def unlike_training(
    X: np.ndarray, columns: Sequence[str], limits: Mapping[str, Sequence[float]]
) -> np.ndarray:
    """The windows in which a quarter of the columns with ``limits`` are beyond them."""
    if not limits:
        return np.zeros(len(X), bool)
    low, high = np.transpose(list(limits.values()))
    values = X[:, [columns.index(name) for name in limits]]
    beyond = (values < low) | (values > high)
    return beyond.mean(axis=1) >= 0.25
