"""A fitted model with all that it takes to use it on new recordings."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._files import PathLike
from fastfeat.errors import ReadError
from fastfeat.evaluation.data import describe_columns
from fastfeat.models import storage
from fastfeat.models.multilabel import Classes, MultiLabelModel, log_odds

# These go in the skops archive, and the other fields in its JSON header.
FITTED = ("estimator", "steps")


@dataclass(frozen=True, repr=False, eq=False)
class TrainedModel:
    """What ``train`` returns, ``load_model`` reads and ``predict`` applies.

    Attributes
    ----------
    name
        The kind of model.
    classes
        The verdicts that it can give: those of its training data.
    settings
        The window and the feature families, as ``extraction.Settings.to_dict`` gives them.
    rates
        The sample rates of the training data in Hz, lowest first.
    trained_on
        The numbers of ``windows`` and ``bearings``.
    score
        Its score on unseen bearings, with the keys of ``Evaluation.to_dict``. None if not scored.
    estimator
        The fitted classifier, with its ``labels`` and the feature ``columns`` that it reads.
    steps
        What raw windows go through before a network. Empty for other models.
    experience
        What the training windows were like, by which ``predict`` knows those that are not.
    """

    name: str
    classes: list[str]
    settings: dict[str, Any]
    rates: list[float]
    trained_on: dict[str, int]
    score: dict[str, Any] | None
    estimator: MultiLabelModel
    steps: list[Any]
    experience: dict[str, Any] | None = None

    def likeliest(self, scores: ArrayLike) -> np.ndarray:
        """The name of the training class that best fits each row of scores from 0 to 1.

        ``scores`` is shaped (rows, labels), as ``estimator.predict_proba`` gives it.
        """
        best = Classes.from_names(self.classes, self.estimator.labels).likeliest(log_odds(scores))
        return np.array(self.classes)[best]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the fitted parts, as plain values."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in FITTED}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a model file. A file that is no model is replaced only with ``overwrite``."""
        fitted = {name: getattr(self, name) for name in FITTED}
        storage.save(fitted, path, about=self.to_dict(), overwrite=overwrite)

    @property
    def headline(self) -> str:
        """The score in one line."""
        return self.score["headline"] if self.score else "Not scored on unseen bearings"

    @property
    def track_record(self) -> str:
        """The headline, and how often the verdicts were right, which AUROC does not show."""
        calls = (self.score or {}).get("confusion", {})
        right = [
            f"{name} {row[name] / n:.0%}" for name, row in calls.items() if (n := sum(row.values()))
        ]
        line = f"\nWindows of unseen bearings called right: {', '.join(right)}"
        return self.headline + (line if right else "")

    def __repr__(self) -> str:
        return f"<TrainedModel {self.name}: {self.headline}>"

    def __str__(self) -> str:
        columns = self.estimator.columns
        inputs = f"{len(columns)} features" if columns else "the samples"
        window = self.settings["window"]
        lines = [
            f"{self.name} model for {', '.join(self.classes)}",
            f"Fitted on {inputs} of {self.trained_on['windows']:,} windows of {window}"
            f"{' samples' * window.isdigit()}, from {self.trained_on['bearings']:,} bearings",
            *([f"Columns read: {describe_columns(columns)}"] if columns else []),
            self.track_record,
        ]
        if self.score:
            areas = (f"{label} {own['mean']:.3f}" for label, own in self.score["auroc"].items())
            lines.append(f"AUROC by fault: {', '.join(areas)}")
            lines += [f"Audit: {warning}" for warning in self.score["audit"]["warnings"]]
        return "\n".join(lines)


def load_model(
    path: PathLike, *, make_module: Callable[[int, int], Any] | None = None
) -> TrainedModel:
    """Read a model file. No code from it is run, and a newer format is refused.

    Parameters
    ----------
    path : path or URL
        What ``train`` or ``TrainedModel.save`` wrote.
    make_module : callable, optional
        For a ``NetworkClassifier``: the function that it was trained with, which no file holds.

    Returns
    -------
    TrainedModel
        For ``predict``.

    Examples
    --------
    >>> ff.train(ff.datasets.simulated(n_bearings=2, duration=1), n_splits=0).save("plant.model")
    >>> load_model("plant.model")
    <TrainedModel default: Not scored on unseen bearings>
    """
    fitted, about = storage.read(path, make_module)
    try:
        return TrainedModel(**about, **fitted)
    except TypeError as error:
        raise ReadError(path, "it holds no model from train: try fastfeat.models.load") from error
