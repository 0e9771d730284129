"""From each window's scores to verdicts on windows and on recordings."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastfeat.errors import Failure
from fastfeat.evaluation.labels import Classes
from fastfeat.models.labelled import log_odds
from fastfeat.tables import feature_columns
from fastfeat.tables.display import show_worst, tally
from fastfeat.training.model import TrainedModel

INCONCLUSIVE = "inconclusive"
SIGNAL = ("path", "recording", "channel")


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """Both tables have the manifest's columns, a ``verdict``, and a ``score_NAME`` for each fault.

    Scores run from 0 to 1, and ``score`` is the highest of them.

    Attributes
    ----------
    windows
        A row for each window. One that cannot be judged is "inconclusive", with NaN scores.
    recordings
        A row for each channel of each recording, worst first. Its scores are the means over the
        ``judged`` of its ``windows``, and ``flags`` names any flag that one of them has.
    failures
        The ``path`` and ``cause`` of each file that could not be used.
    faults
        The faults that have a score.
    """

    windows: pd.DataFrame
    recordings: pd.DataFrame
    failures: list[Failure]
    faults: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The recordings and the failures, as plain values."""
        records = self.recordings.to_json(orient="records", date_format="iso", double_precision=15)
        return {"recordings": json.loads(records), "failures": self.failures}

    def __repr__(self) -> str:
        return f"<Prediction: {tally(self.recordings)}>"

    def __str__(self) -> str:
        rows = self.recordings
        judged = rows["judged"].astype("str") + "/" + rows["windows"].astype("str")
        return show_worst(rows, self.faults, 2, windows=judged, flags=rows["flags"])


def verdicts(
    table: pd.DataFrame, scores: np.ndarray, model: TrainedModel, failures: list[Failure]
) -> Prediction:
    """``scores`` has a row for each row of the table, which is NaN if that cannot be judged."""
    rows = table.drop(columns=feature_columns(table)).reset_index(drop=True)
    rows.attrs = {}
    windows, recordings = _judge(rows, scores, model), _summarise(rows, scores, model)
    return Prediction(windows, recordings, failures, model.estimator.labels)


def _judge(rows: pd.DataFrame, scores: np.ndarray, model: TrainedModel) -> pd.DataFrame:
    """``rows`` with their scores, and the likeliest of the training classes as the verdict."""
    labels = model.estimator.labels
    has = np.array([[label in name.split("+") for label in labels] for name in model.classes])
    likeliest = Classes(model.classes, labels, has).likeliest(log_odds(scores))
    worst = scores.max(axis=1)
    verdict = np.where(np.isnan(worst), INCONCLUSIVE, np.array(model.classes)[likeliest])
    named = {f"score_{label}": column for label, column in zip(labels, scores.T, strict=True)}
    return rows.assign(verdict=verdict, score=worst, **named)


def _summarise(rows: pd.DataFrame, scores: np.ndarray, model: TrainedModel) -> pd.DataFrame:
    keys = [name for name in SIGNAL if name in rows]
    signal = rows.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    by_signal = pd.DataFrame(scores).groupby(signal)
    flags = rows["flags"].fillna("").groupby(signal).unique()
    summary = rows.drop_duplicates(keys).drop(columns="start")
    summary = summary.assign(
        flags=["+".join(sorted(set("+".join(own).split("+")) - {""})) for own in flags],
        windows=np.bincount(signal),
        judged=by_signal[0].count().to_numpy(),
    )
    judged = _judge(summary, by_signal.mean().to_numpy(), model)
    return judged.sort_values("score", ascending=False, kind="stable", ignore_index=True)
