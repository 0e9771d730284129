"""From a model's scores to verdicts: on each window, and then on each recording."""

from typing import NamedTuple

import numpy as np

from fastfeat.features import is_invariant
from fastfeat.io import RATE_TOLERANCE
from fastfeat.manifest.names import HEALTHY
from fastfeat.models.default import CLEAR, EvidenceLogistic, part_of
from fastfeat.signal.conclusion import MILDER_IF_VARYING
from fastfeat.signal.faults import TURNS_TO_RESOLVE
from fastfeat.training import doubts
from fastfeat.training.model import TrainedModel

INCONCLUSIVE = "inconclusive"
NO_FEATURES = "Not judged: the signal is flagged, too short or no vibration, or the machine stands."
# Healthy needs this share of a recording's windows to be so, and a fault this many in a row.
HEALTHY_SHARE = 0.7
SHORTEST_RUN = 3
CLEAR_SCORE = 0.9


class Judged(NamedTuple):
    """Of windows or of recordings."""

    scores: np.ndarray
    verdicts: np.ndarray
    reasons: np.ndarray
    """Empty, but for an inconclusive verdict."""


class Conditions(NamedTuple):
    """Under which each window was recorded."""

    rates: np.ndarray
    geometries: np.ndarray
    turns: np.ndarray
    """Of the shaft in the window, or NaN."""
    may_vary: np.ndarray
    """Whether the speed may change within it."""


def at_new_rate(model: TrainedModel, rates: np.ndarray) -> np.ndarray:
    """Where the features mean something else than in training, because of the sample rate."""
    if all(is_invariant(name, "rate") for name in model.estimator.columns):
        return np.zeros(len(rates), bool)
    return ~_is_known_rate(model, rates)


def _is_known_rate(model: TrainedModel, rates: np.ndarray) -> np.ndarray:
    return (abs(rates[:, None] / model.rates - 1) <= RATE_TOLERANCE).any(axis=1)


def judge_windows(
    model: TrainedModel, scores: np.ndarray, X: np.ndarray, conditions: Conditions
) -> Judged:
    """``X`` has the model's columns."""
    verdicts = model.likeliest(scores).astype(object)
    reasons, columns = np.full(len(scores), "", object), model.estimator.columns
    if model.experience:
        healthy, levels = verdicts == HEALTHY, doubts.signs(X, columns)
        if isinstance(model.estimator.estimator, EvidenceLogistic):
            # Faint lines tell a fault on the training rig, but sound bearings elsewhere have them.
            same_rig = np.isin(conditions.geometries, model.experience["geometries"])
            same_rig &= _is_known_rate(model, conditions.rates)
            of_part = np.isin(verdicts, [name for name in model.classes if part_of(name)])
            reasons[of_part & ~same_rig & (levels["lines"] < CLEAR)] = (
                "A fault's lines are too faint to be sure of on a machine unlike those in training."
            )
            unnamed = ~healthy & (scores.max(axis=1) < 0.5)
            reasons[unnamed] = "No fault's lines stand out, but the model knows no healthy bearing."
            healthy |= unnamed
        levels["impulsive"] *= np.where(conditions.may_vary, MILDER_IF_VARYING, 1)
        for name, (limit, reason) in doubts.OF_HEALTH.items():
            raised = levels[name] > model.experience["usual"].get(name, limit)
            # Some models take silence for a fault.
            applies = healthy | (name == "silent") & (levels["lines"] < 1)
            reasons[raised & applies] = reason
        reasons[healthy & (conditions.turns < TURNS_TO_RESOLVE)] = (
            "The model's window holds too few turns of this shaft to resolve fault lines."
        )
        reasons[doubts.unlike_training(X, columns, model.experience["limits"])] = (
            "The features are unlike any in training. Check the unit, the sensor and the machine."
        )
    reasons[at_new_rate(model, conditions.rates)] = "The model never saw this sample rate."
    reasons[np.isnan(scores[:, 0])] = NO_FEATURES
    verdicts[reasons != ""] = INCONCLUSIVE
    return Judged(scores, verdicts, reasons)


def judge_recordings(
    model: TrainedModel, windows: Judged, signals: np.ndarray
) -> tuple[Judged, np.ndarray]:
    """Each of the ``signals``, and the window at which its fault starts, or -1 if it has no onset.

    The mean score decides, unless that would hide a fault or a doubt in part of the recording.
    """
    counts, sure = np.bincount(signals), windows.verdicts != INCONCLUSIVE
    n_sure = np.bincount(signals, sure)
    # Doubted windows have a score only where there is no other.
    counted = np.where(n_sure[signals] > 0, sure, ~np.isnan(windows.scores[:, 0]))
    sums = [np.bincount(signals[counted], own, len(counts)) for own in windows.scores[counted].T]
    n_counted = np.bincount(signals, counted)
    scores = np.transpose(sums) / np.where(n_counted, n_counted, np.nan)[:, None]
    verdicts = model.likeliest(scores).astype(object)
    reasons, onsets = np.full(len(counts), "", object), np.full(len(counts), -1)

    n_healthy = np.bincount(signals, windows.verdicts == HEALTHY)
    n_scored = np.bincount(signals, ~np.isnan(windows.scores[:, 0]))
    mixed = np.where(verdicts == HEALTHY, n_healthy < counts, n_sure < np.maximum(n_scored / 3, 1))
    order, ends = np.argsort(signals, kind="stable"), counts.cumsum()
    reasons[counts == 1] = windows.reasons[order[ends[counts == 1] - 1]]
    for signal in np.flatnonzero(mixed & (counts > 1)):
        rows = order[ends[signal] - counts[signal] : ends[signal]]
        own = Judged(*(part[rows] for part in windows))
        run = _longest_fault(own.verdicts)
        length = run.stop - run.start
        # The more windows, the longer a run that chance gives.
        lasting = length >= max(1, min(len(rows) / 10, np.log2(len(rows))))
        if lasting and length >= SHORTEST_RUN:
            scores[signal], verdicts[signal] = own.scores[run].mean(axis=0), own.verdicts[run.start]
            onsets[signal] = rows[run.start] if run.start else -1
        elif lasting and own.scores[run].max() >= CLEAR_SCORE:
            reasons[signal] = f"Too few windows show {own.verdicts[run.start]}: record for longer."
        elif verdicts[signal] != HEALTHY or n_healthy[signal] < HEALTHY_SHARE * len(rows):
            given = own.reasons[own.reasons != ""].tolist() or ["The windows disagree."]
            reasons[signal] = max(sorted(set(given)), key=given.count)
    verdicts[reasons != ""] = INCONCLUSIVE
    return Judged(scores, verdicts, reasons), onsets


def _longest_fault(verdicts: np.ndarray) -> slice:
    """The longest run of windows that name one fault."""
    starts = np.flatnonzero(np.append(True, verdicts[1:] != verdicts[:-1]))
    lengths = np.diff(starts, append=len(verdicts))
    lengths[np.isin(verdicts[starts], [HEALTHY, INCONCLUSIVE])] = 0
    longest = lengths.argmax()
    return slice(int(starts[longest]), int(starts[longest] + lengths[longest]))
