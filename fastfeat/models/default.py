"""The model that ``evaluate`` and ``train`` use when none is named."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastfeat.features import FAMILIES, is_invariant
from fastfeat.features.fault_evidence import clarities
from fastfeat.models.logistic import Logistic
from fastfeat.signal.evidence import SERIES

# Lines between these clarities count where they are this many times clearer than on the healthy
# training windows. The first is above noise, and the second above most sound bearings.
FAINT, CLEAR, HEADROOM = 0.5, 0.9, 1.3
# The log-odds that each unit of clarity adds to clear lines.
SLOPE = 20.0
# The share of healthy training windows that may be clearer than the rest, and their least number.
OUTLIERS, FEWEST_HEALTHY = 0.02, 20

_WORDS_FOR = {
    "inner": r"inner|irf?|bpfi",
    "outer": r"outer|orf?|bpfo",
    "ball": r"balls?|rollers?|rolling|bsf",
    "cage": r"cage|ftf",
}


def default_columns(columns: list[str]) -> list[str]:
    """Those of a table's feature columns that the default model reads, unless the user chooses.

    Fault scores mean the same on every bearing, while fastfeat's other features mostly tell
    bearings apart. So where the table has them, the others are left out, but not the user's own.
    """
    if not any(map(_is_fault_score, columns)):
        return columns
    return [name for name in columns if _is_fault_score(name) or _is_own(name)]


def default_model(columns: list[str], labels: list[str]) -> Logistic:
    """An unfitted classifier. With fault scores its penalty is strong."""
    if not any(map(_is_fault_score, columns)):
        return Logistic()
    if any(map(_is_own, columns)):  # These may show a fault that has no lines.
        return Logistic(C=0.01, calibrate=True)
    return EvidenceLogistic(columns, labels, C=0.01, calibrate=True)


class EvidenceLogistic(Logistic):
    """A logistic regression that names a bearing fault only where that fault's own lines show.

    A regression alone also learns what a fault lacks: on CWRU, that a window with no race lines is
    a ball fault. That still orders the windows without lines, but their scores stay under a half.

    Parameters
    ----------
    columns, labels : list of str
        The names of the features and of the labels. A label that names no part of a bearing is
        left to the regression.
    C, calibrate
        As for ``Logistic``.

    Attributes
    ----------
    limits_ : ndarray
        For each label, the clarity that its lines need: more than healthy windows had.
    """

    def __init__(
        self,
        columns: Sequence[str],
        labels: Sequence[str],
        C: float = 1.0,
        *,
        calibrate: bool = False,
    ) -> None:
        super().__init__(C, calibrate=calibrate)
        self.columns = columns
        self.labels = labels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on features shaped (rows, columns), and an indicator matrix."""
        super().fit(X, y)
        is_healthy = ~np.reshape(y, (-1, len(self.labels))).any(axis=1)
        usual = np.nan_to_num(self._own_clarities(X)[is_healthy])
        self.limits_ = np.full(len(self.labels), CLEAR)
        if len(usual) >= FEWEST_HEALTHY:
            highest = np.quantile(usual, 1 - OUTLIERS, axis=0)
            self.limits_ = np.maximum(highest, np.clip(HEADROOM * highest, FAINT, CLEAR))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Log-odds, shaped (rows, labels), or (rows,) for one label."""
        plain = super().decision_function(X)
        own = self._own_clarities(X).reshape(plain.shape)
        excess = own - np.maximum(self.limits_, CLEAR)
        # Clear lines name their fault, however unlike the training data they are.
        clear = np.maximum(plain, -2) + SLOPE * excess
        halved = -np.logaddexp(0, np.log(2) - plain)
        return np.select([excess >= 0, own < self.limits_], [clear, halved], plain)

    def _own_clarities(self, X: ArrayLike) -> np.ndarray:
        """Shape (rows, labels). NaN for a label with no lines of its own among the columns."""
        found = clarities(np.asarray(X), self.columns)
        own = np.full((len(found), len(self.labels)), np.nan)
        for index, label in enumerate(self.labels):
            if part := part_of(label):
                own[:, index] = found[:, SERIES.index(part)]
        return own


def part_of(label: str) -> str | None:
    """The one part of a bearing that a label such as "inner race" or "OR007" names."""
    parts = [
        part
        for part, words in _WORDS_FOR.items()
        if re.search(rf"(?<![a-z])({words})(?![a-z])", label.replace(" or ", " "))
    ]
    return parts[0] if len(parts) == 1 else None


def _is_fault_score(column: str) -> bool:
    return is_invariant(column, "gain") and is_invariant(column, "rate")


def _is_own(column: str) -> bool:
    return column.partition("__")[0] not in FAMILIES
