"""ROC curves of one test side, and a confidence interval for their mean area over splits.

Windows of one bearing are correlated, so the interval's jackknife leaves out whole bearings.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fastfeat.evaluation.data import RowGroups

# Curves are kept at these false-alarm rates, so that splits can be averaged.
FALSE_ALARM_GRID = np.linspace(0, 1, 201)
FALSE_ALARM_RATE = 0.05
CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True)
class Roc:
    """The ROC of one score. Ties count half, as in ``sklearn.metrics.roc_auc_score``.

    ``placement`` is, for each row, the fraction of the other side's rows that it ranks correctly
    against. Its mean over the positives, or over the negatives, is the area.
    """

    area: float
    false_alarms: np.ndarray
    detections: np.ndarray
    placement: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, scores: np.ndarray) -> Roc:
        """The ROC of ``scores`` for the yes/no ``truth``, which must hold both."""
        order = np.argsort(-scores)
        ranked, hit = scores[order], truth[order]
        ends = np.append(ranked[1:] != ranked[:-1], True)
        positives = np.append(0, np.cumsum(hit)[ends])
        negatives = np.append(0, np.flatnonzero(ends) + 1) - positives
        detections, false_alarms = positives / positives[-1], negatives / negatives[-1]
        above = (detections[1:] + detections[:-1]) / 2
        below = 1 - (false_alarms[1:] + false_alarms[:-1]) / 2
        tie = np.cumsum(ends) - ends
        placement = np.empty(len(scores))
        placement[order] = np.where(hit, below[tie], above[tie])
        area = np.diff(negatives) @ (positives[1:] + positives[:-1]) / 2
        return cls(area / positives[-1] / negatives[-1], false_alarms, detections, placement)

    def curve(self) -> np.ndarray:
        """The detection rate at each of ``FALSE_ALARM_GRID``."""
        return np.interp(FALSE_ALARM_GRID, self.false_alarms, self.detections)

    def detection_rate(self, false_alarm_rate: float) -> float:
        """The most that any threshold detects without passing ``false_alarm_rate``."""
        return self.detections[np.searchsorted(self.false_alarms, false_alarm_rate, "right") - 1]


def check_false_alarm_rate(rate: float) -> None:
    if not 0 <= rate < 1:
        raise ValueError(
            f"false_alarm_rate must be a fraction from 0 to 1, such as 0.05, got {rate!r}"
        )


def label_aurocs(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The area for each label, from two arrays shaped (rows, labels)."""
    return np.array([Roc.of(*pair).area for pair in zip(truth.T, scores.T, strict=True)])


@dataclass(frozen=True)
class SplitScores:
    """One split's scores, for one binary task per fault and then for faulty against healthy.

    ``cases`` lists the tested cases (a bearing in one class). Per task and case, ``weight`` is the
    case's fraction of the positives or of the negatives, and ``placement`` the mean over its rows.
    ``predicted`` counts its rows by their likeliest class.
    """

    auroc: np.ndarray
    detection_rate: np.ndarray
    curves: np.ndarray
    cases: np.ndarray
    weight: np.ndarray
    placement: np.ndarray
    predicted: np.ndarray


def score_rows(
    groups: RowGroups, rows: np.ndarray, scores: np.ndarray, false_alarm_rate: float
) -> SplitScores:
    """Score the test ``rows``. Detection is NaN unless they have healthy and faulty ones."""
    classes = groups.classes
    case_of_row = groups.case[groups.of_row[rows]]
    counts = np.bincount(case_of_row)
    cases = np.flatnonzero(counts)
    case_of_row = (np.cumsum(counts > 0) - 1)[case_of_row]
    counts = counts[cases]
    truths = np.column_stack([classes.has, ~classes.healthy])[groups.cases[cases, 1]].T

    auroc, detection_rate = np.full((2, len(truths)), np.nan)
    curves = np.full((len(truths), len(FALSE_ALARM_GRID)), np.nan)
    weight, placement = np.zeros((2, *truths.shape))
    for index, (truth, score) in enumerate(
        zip(truths, [*scores.T, scores.max(axis=1)], strict=True)
    ):
        if truth.all():
            continue
        roc = Roc.of(truth[case_of_row], score)
        auroc[index], curves[index] = roc.area, roc.curve()
        detection_rate[index] = roc.detection_rate(false_alarm_rate)
        weight[index] = counts / np.where(truth, counts @ truth, counts @ ~truth)
        placement[index] = np.bincount(case_of_row, roc.placement) / counts

    n_classes = len(classes.names)
    cells = case_of_row * n_classes + classes.likeliest(scores)
    predicted = np.bincount(cells, minlength=len(cases) * n_classes).reshape(-1, n_classes)
    return SplitScores(auroc, detection_rate, curves, cases, weight, placement, predicted)


@dataclass(frozen=True)
class Jackknife:
    """A score on each split, and how its mean shifts when a bearing is left out of every test.

    ``shifts`` has one array for each class of bearings. ``size_ratio`` is the size of a test side
    over that of a training side.
    """

    values: np.ndarray
    shifts: tuple[np.ndarray, ...]
    size_ratio: float

    @classmethod
    def of(
        cls,
        areas: np.ndarray,
        weight: np.ndarray,
        wins: np.ndarray,
        strata: Iterable[np.ndarray],
        size_ratio: float,
    ) -> Jackknife:
        """Average some tasks, given their ``areas`` shaped (splits, tasks).

        ``weight`` and ``wins`` are shaped (tasks, bearings): the fraction of the
        positive-negative pairs that a bearing is in, and that it wins, summed over splits.
        """
        remaining = len(areas) - weight
        with np.errstate(divide="ignore", invalid="ignore"):
            shifts = (areas.mean(axis=0)[:, None] * weight - wins) / remaining
        shifts = np.where(remaining > 1e-9, shifts, np.nan).mean(axis=0)
        tested = [own[weight[:, own].any(axis=0)] for own in strata]
        return cls(areas.mean(axis=1), tuple(shifts[own] for own in tested if len(own)), size_ratio)

    def __sub__(self, other: Jackknife) -> Jackknife:
        shifts = tuple(map(np.subtract, self.shifts, other.shifts, strict=True))
        return Jackknife(self.values - other.values, shifts, self.size_ratio)

    def margin(self) -> float:
        """Half the width of a symmetric interval. NaN if one bearing is a whole test class."""
        test_variance = sum(
            (len(own) - 1) * own.var() if len(own) > 1 else own[0] ** 2 for own in self.shifts
        )
        # The jackknife misses what a bearing does in training. That shows in the spread over
        # splits, which Nadeau and Bengio's factor turns into a variance of the mean.
        training_variance = self.values.var() * (1 / len(self.values) + self.size_ratio)
        freedom = max(1, sum(len(own) - 1 for own in self.shifts))
        return float(
            stdtrit(freedom, (1 + CONFIDENCE_LEVEL) / 2)
            * np.sqrt(test_variance + training_variance)
        )

    def difference_interval(self) -> tuple[float, float]:
        """The interval of a difference between two AUROCs."""
        mean, margin = float(self.values.mean()), self.margin()
        return (
            (-1.0, 1.0) if np.isnan(margin) else (max(-1.0, mean - margin), min(1.0, mean + margin))
        )

    def area_interval(self, n_faulty: int) -> tuple[float, float]:
        """Wilson's interval for an AUROC that was measured on ``n_faulty`` bearings with the fault.

        Resampling cannot show a kind of bearing that was never drawn. So the lower end also allows
        for the largest fraction of undetectable faults that so few bearings could have missed.
        """
        mean, margin = float(self.values.mean()), self.margin()
        if np.isnan(margin):
            return (0.0, 1.0)
        pull = margin**2 / (mean * (1 - mean)) if 0 < mean < 1 else 0.0
        centre = (mean + pull / 2) / (1 + pull)
        half = (margin**2 + pull**2 / 4) ** 0.5 / (1 + pull)
        missed = (1 - (1 - CONFIDENCE_LEVEL) ** (1 / n_faulty)) * max(0.0, mean - 0.5)
        return (max(0.0, min(centre - half, mean - missed)), min(1.0, centre + half))
