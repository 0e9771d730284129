"""Any classifier as a model that scores each label."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

# Beyond the log-odds of the smallest positive double, so that 0 and 1 keep their rank.
CERTAIN = 800.0


class LabelModel(BaseEstimator):
    """One clone of ``estimator`` for each label, or one for all if it learns them together.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn classifier.
    labels
        The names of the labels, in the order of the scores.
    columns
        The names of the feature columns, in the order of ``X``. Empty for raw input.
    """

    def __init__(self, estimator: Any, labels: list[str], columns: list[str]) -> None:
        self.estimator = estimator
        self.labels = labels
        self.columns = columns

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Fit on an indicator matrix. ``groups`` reaches an estimator whose ``fit`` takes it."""
        self.fill_ = _finite_means(X) if self.columns else None
        X = self._filled(X)
        y = y.astype(np.int8)
        targets = [y] if y.shape[1] > 1 and _learns_together(self.estimator) else list(y.T)
        route, last = last_step(self.estimator)
        extra = {f"{route}groups": groups} if has_fit_parameter(last, "groups") else {}
        self.estimators_ = [clone(self.estimator) for _ in targets]
        for estimator, target in zip(self.estimators_, targets, strict=True):
            estimator.fit(X, target, **extra)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores shaped (rows, labels): log-odds or margins, above zero where a label is likely."""
        X = self._filled(np.asarray(X))
        n_labels = len(self.labels) // len(self.estimators_)
        scores = np.column_stack([_scores(fitted, X, n_labels) for fitted in self.estimators_])
        if np.isnan(scores).any():
            raise ValueError(f"{type(self.estimator).__name__} gave NaN as a score")
        return scores

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The scores on a scale from 0 to 1. They are probabilities if the scores are log-odds."""
        return expit(self.decision_function(X))

    @property
    def loss_curves(self) -> dict[str, list[float]]:
        """The loss after each epoch, if the estimator records it."""
        curves = getattr(last_step(self.estimators_[0])[1], "loss_curves_", {})
        return {name: [float(loss) for loss in values] for name, values in curves.items()}

    def _filled(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            if self.fill_ is None or np.isfinite(X.sum()):
                return X
        return np.where(np.isfinite(X), X, self.fill_)


def log_odds(probabilities: ArrayLike) -> np.ndarray:
    """Probabilities as finite log-odds, in the same order."""
    bounded = np.clip(np.asarray(probabilities, dtype=np.float64), 0, 1)
    return np.clip(logit(bounded), -CERTAIN, CERTAIN)


def _finite_means(X: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        means = X.mean(axis=0)
    for index in np.flatnonzero(~np.isfinite(means)):
        present = X[np.isfinite(X[:, index]), index]
        means[index] = present.mean() if len(present) else 0
    return means


def last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and the prefix of its parameters."""
    route = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        route += f"{name}__"
    return route, estimator


def _learns_together(estimator: Any) -> bool:
    """Whether to fit on the whole indicator matrix.

    scikit-learn's forests and neighbours could, but its selectors and searches often cannot, and
    one model a label is the published recipe.
    """
    last = last_step(estimator)[1]
    if not hasattr(last, "__sklearn_tags__"):
        return False
    tags = get_tags(last)
    if not tags.target_tags.single_output:
        return True
    steps = estimator.steps[:-1] if isinstance(estimator, Pipeline) else []
    supervised = any(
        isinstance(step, SelectorMixin)
        or (_is_sklearn(step) and get_tags(step).target_tags.required)
        for _, step in steps
    )
    multi_label = tags.classifier_tags is not None and tags.classifier_tags.multi_label
    return multi_label and not _is_sklearn(last) and not supervised


def _is_sklearn(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def _scores(fitted: Any, X: np.ndarray, n_labels: int) -> np.ndarray:
    """Margins come first, because probabilities round to 0 and 1 and then tie."""
    if hasattr(fitted, "decision_function"):
        scores = np.nan_to_num(fitted.decision_function(X), nan=np.nan, posinf=1e300, neginf=-1e300)
    elif hasattr(fitted, "predict_proba"):
        found = fitted.predict_proba(X)
        scores = log_odds(np.stack(found, axis=1)[..., -1] if isinstance(found, list) else found)
    else:
        scores = np.asarray(fitted.predict(X)) - 0.5
    scores = np.asarray(scores, dtype=np.float64).reshape(len(X), -1)
    if n_labels == 1 and scores.shape[1] == 2 and hasattr(fitted, "decision_function"):
        return scores[:, 1:] - scores[:, :1]
    return scores[:, -n_labels:]
