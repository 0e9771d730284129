"""Fit a model on some rows, so that nothing inside it can leak."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import StratifiedGroupKFold

from fastfeat.evaluation.layout import Layout
from fastfeat.evaluation.splits import BearingSplit, Splitter
from fastfeat.evaluation.study import Study
from fastfeat.models.labelled import LabelModel

INNER_SPLITS = 5
# These predict every training row once, so their test sides must not overlap.
NEED_FOLDS = (CalibratedClassifierCV, StackingClassifier)


def fit_rows(study: Study, estimator: Any, rows: np.ndarray) -> LabelModel:
    """Fit on some rows. Whatever cross-validates inside the estimator gets bearing-wise splits."""
    layout = study.layout
    if inner := _cross_validators(estimator):
        training = layout.take(rows)
        splits = {name: _inner_cv(owner, training) for name, owner in inner.items()}
        estimator = clone(estimator).set_params(**splits)
    model = LabelModel(estimator, layout.classes.labels, list(study.columns))
    return model.fit(study.take(rows), layout.indicators(rows), layout.bearing[layout.signal[rows]])


def inner_rows(splitter: BearingSplit, training: Layout) -> list[tuple[np.ndarray, np.ndarray]]:
    """Splits of a training side. A lone healthy bearing is allowed: other faults are negatives."""
    try:
        splits = splitter.draw_covering(training, training.classes.labels)
    except ValueError as error:
        raise ValueError(
            f"the training side has too few bearings to be split again for tuning ({error})"
        ) from error
    return [split.rows(training) for split in splits]


def _cross_validators(estimator: Any) -> dict[str, Any]:
    """The outermost parts of an estimator that split their data, by the name of their ``cv``."""
    parameters = estimator.get_params()
    routes = [name.removesuffix("cv") for name in parameters if name.rpartition("__")[2] == "cv"]
    owners = {
        f"{route}cv": parameters[route.removesuffix("__")] if route else estimator
        for route in routes
        if not any(route != outer and route.startswith(outer) for outer in routes)
    }
    return {name: owner for name, owner in owners.items() if not isinstance(owner.cv, str)}


def _inner_cv(owner: Any, training: Layout) -> list[tuple[np.ndarray, np.ndarray]]:
    asked = owner.cv
    if isinstance(asked, BearingSplit):
        return inner_rows(asked, training)
    count = asked if isinstance(asked, int) else getattr(asked, "n_splits", INNER_SPLITS)
    if isinstance(asked, Splitter):
        count = INNER_SPLITS
    if not isinstance(owner, NEED_FOLDS):
        return inner_rows(BearingSplit(count), training)
    fewest = min(len(own) for own in training.strata.values())
    folds = StratifiedGroupKFold(max(2, min(count, fewest)))
    target, bearing = training.target[training.signal], training.bearing[training.signal]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return list(folds.split(target, target, bearing))
