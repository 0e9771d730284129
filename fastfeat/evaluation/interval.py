"""A confidence interval that resamples bearings, because windows of one bearing are no news."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95
# Leaving a bearing out of the test sides misses its effect as a training bearing. Where two
# bearings swap roles their errors agree, which at worst doubles the variance.
TRAINING_FACTOR = 2.0


@dataclass(frozen=True)
class Jackknife:
    """A mean score, and by how much it shifts when each bearing is left out of every test side.

    ``shifts`` has one array for each class of bearings.
    """

    mean: float
    shifts: tuple[np.ndarray, ...]

    @classmethod
    def of(
        cls, areas: np.ndarray, weight: np.ndarray, credit: np.ndarray, strata: Iterable[np.ndarray]
    ) -> "Jackknife":
        """Average some questions, given their ``areas`` shaped (splits, questions).

        ``weight`` and ``credit`` are shaped (questions, bearings): the share of the
        positive-negative pairs that a bearing is in, and that it wins, summed over splits.
        """
        remaining = len(areas) - weight
        with np.errstate(divide="ignore", invalid="ignore"):
            shifts = (areas.mean(axis=0)[:, None] * weight - credit) / remaining
        shifts = np.where(remaining > 1e-9, shifts, np.nan).mean(axis=0)
        tested = [own[weight[:, own].any(axis=0)] for own in strata]
        return cls(float(areas.mean()), tuple(shifts[own] for own in tested if len(own)))

    def __sub__(self, other: "Jackknife") -> "Jackknife":
        pairs = zip(self.shifts, other.shifts, strict=True)
        return Jackknife(self.mean - other.mean, tuple(ours - theirs for ours, theirs in pairs))

    def margin(self) -> float:
        """Half the width of the symmetric interval. NaN if one bearing is a whole test class."""
        variance = sum(
            (len(own) - 1) * own.var() if len(own) > 1 else own[0] ** 2 for own in self.shifts
        )
        freedom = max(1, sum(len(own) - 1 for own in self.shifts))
        return float(stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(TRAINING_FACTOR * variance))

    def area_interval(self) -> tuple[float, float]:
        """The interval of an AUROC."""
        margin = self.margin()
        if np.isnan(margin):
            return (0.0, 1.0)
        return (max(0.0, self.mean - margin), min(1.0, self.mean + margin))
