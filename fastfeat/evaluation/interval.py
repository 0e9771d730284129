"""A confidence interval that resamples bearings, because windows of one bearing are no news."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95


@dataclass(frozen=True)
class Jackknife:
    """A score on each split, and how its mean shifts when a bearing is left out of every test.

    ``shifts`` has one array for each class of bearings. ``overlap`` is the size of a test side over
    that of a training side.
    """

    values: np.ndarray
    shifts: tuple[np.ndarray, ...]
    overlap: float

    @classmethod
    def of(
        cls,
        areas: np.ndarray,
        weight: np.ndarray,
        credit: np.ndarray,
        strata: Iterable[np.ndarray],
        overlap: float,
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
        return cls(areas.mean(axis=1), tuple(shifts[own] for own in tested if len(own)), overlap)

    def __sub__(self, other: "Jackknife") -> "Jackknife":
        shifts = tuple(map(np.subtract, self.shifts, other.shifts))
        return Jackknife(self.values - other.values, shifts, self.overlap)

    def margin(self) -> float:
        """Half the width of a symmetric interval. NaN if one bearing is a whole test class."""
        as_test = sum(
            (len(own) - 1) * own.var() if len(own) > 1 else own[0] ** 2 for own in self.shifts
        )
        # The jackknife misses what a bearing does in training. That shows in the spread over
        # splits, which Nadeau and Bengio's factor turns into a variance of the mean.
        as_training = self.values.var() * (1 / len(self.values) + self.overlap)
        freedom = max(1, sum(len(own) - 1 for own in self.shifts))
        return float(stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(as_test + as_training))

    def difference_interval(self) -> tuple[float, float]:
        """The interval of a difference between two AUROCs."""
        mean, margin = float(self.values.mean()), self.margin()
        return (
            (-1.0, 1.0) if np.isnan(margin) else (max(-1.0, mean - margin), min(1.0, mean + margin))
        )

    def area_interval(self, n_faulty: int) -> tuple[float, float]:
        """Wilson's interval for an AUROC that was measured on ``n_faulty`` bearings with the fault.

        Resampling cannot show a kind of bearing that was never drawn. So the lower end also allows
        for the largest share of undetectable faults that so few bearings could have missed.
        """
        mean, margin = float(self.values.mean()), self.margin()
        if np.isnan(margin):
            return (0.0, 1.0)
        pull = margin**2 / (mean * (1 - mean)) if 0 < mean < 1 else 0.0
        centre = (mean + pull / 2) / (1 + pull)
        half = (margin**2 + pull**2 / 4) ** 0.5 / (1 + pull)
        missed = (1 - (1 - LEVEL) ** (1 / n_faulty)) * max(0.0, mean - 0.5)
        return (max(0.0, min(centre - half, mean - missed)), min(1.0, centre + half))
