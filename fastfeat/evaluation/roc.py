"""Score one test side: ROC curves, and each bearing's part in the area under them."""

from dataclasses import dataclass

import numpy as np

from fastfeat.evaluation.layout import Layout

# Curves are kept at these false-alarm rates, so that splits can be averaged.
FALSE_ALARM_GRID = np.linspace(0, 1, 201)
FALSE_ALARM_RATE = 0.05


@dataclass(frozen=True)
class Roc:
    """The ROC of one score. Ties count half, as in ``sklearn.metrics.roc_auc_score``.

    ``placement`` is, for each row, the share of the other side's rows that it ranks correctly
    against. Its mean over the positives, or over the negatives, is the area.
    """

    area: float
    false_alarms: np.ndarray
    detections: np.ndarray
    placement: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, scores: np.ndarray) -> "Roc":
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
            f"false_alarm_rate must be a share from 0 to 1, such as 0.05, got {rate!r}"
        )


def macro_auroc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean area over the labels of two arrays shaped (rows, labels)."""
    return float(np.mean([Roc.of(*pair).area for pair in zip(truth.T, scores.T, strict=True)]))


@dataclass(frozen=True)
class SplitScores:
    """One split's scores. A *question* is a label or, last, any fault against none.

    A *unit* is a bearing in one class. ``units`` lists the tested ones. For each question and
    unit, ``weight`` is the unit's share of the positives or of the negatives, and ``placement``
    the mean over its rows. ``called`` counts its rows by the class they were taken for.
    """

    auroc: np.ndarray
    detection_rate: np.ndarray
    curves: np.ndarray
    units: np.ndarray
    weight: np.ndarray
    placement: np.ndarray
    called: np.ndarray


def score_rows(
    layout: Layout, rows: np.ndarray, scores: np.ndarray, false_alarm_rate: float
) -> SplitScores:
    """Score the test ``rows``. Detection is NaN unless they have healthy and faulty ones."""
    classes = layout.classes
    unit_of_row = layout.unit[layout.signal[rows]]
    counts = np.bincount(unit_of_row)
    units = np.flatnonzero(counts)
    unit_of_row = (np.cumsum(counts > 0) - 1)[unit_of_row]
    counts = counts[units]
    truths = np.column_stack([classes.has, ~classes.healthy])[layout.units[units, 1]].T

    auroc, detection_rate = np.full((2, len(truths)), np.nan)
    curves = np.full((len(truths), len(FALSE_ALARM_GRID)), np.nan)
    weight, placement = np.zeros((2, *truths.shape))
    for index, (truth, score) in enumerate(
        zip(truths, [*scores.T, scores.max(axis=1)], strict=True)
    ):
        if truth.all():
            continue
        roc = Roc.of(truth[unit_of_row], score)
        auroc[index], curves[index] = roc.area, roc.curve()
        detection_rate[index] = roc.detection_rate(false_alarm_rate)
        weight[index] = counts / np.where(truth, counts @ truth, counts @ ~truth)
        placement[index] = np.bincount(unit_of_row, roc.placement) / counts

    n_classes = len(classes.names)
    cells = unit_of_row * n_classes + classes.likeliest(scores)
    called = np.bincount(cells, minlength=len(units) * n_classes).reshape(-1, n_classes)
    return SplitScores(auroc, detection_rate, curves, units, weight, placement, called)
