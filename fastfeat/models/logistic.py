"""Logistic regression that is quick to fit hundreds of times."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, log_expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fastfeat._arguments import positive
from fastfeat._batch import slices

BLOCK_ROWS = 4096
MAX_STEPS = 200
# A large table starts from the fit of one row in this many. A prime stays out of step with cycles.
SAMPLING = 13
# Newton's method stops when its next step promises less than about this share of the loss.
TOLERANCE = 1e-5
REUSE_COLUMNS = 50
MAX_REUSE = 3
# Rows with less curvature than this are far from the boundary, and barely change the Hessian.
FLAT = 1e-2


class Logistic(ClassifierMixin, BaseEstimator):
    """Standardise the features, then fit an L2-penalised logistic regression for each label.

    It finds the optimum of scikit-learn's ``StandardScaler`` and ``LogisticRegression(C=C)`` by
    Newton's method. ``y`` is an indicator matrix, or classes to fit one against the rest.

    Parameters
    ----------
    C
        The inverse of the penalty's strength.
    calibrate
        Refit each label's slope and intercept without the penalty. A strong penalty ranks well,
        but shrinks the probability of even a clear fault to under a half.
    """

    def __init__(self, C: float = 1.0, *, calibrate: bool = False) -> None:
        self.C = C
        self.calibrate = calibrate

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on features shaped (rows, columns)."""
        penalty = 1 / positive("C", self.C)
        features, y = validate_data(self, X, y, multi_output=True, dtype=(np.float64, np.float32))
        targets = self._encode(np.asarray(y))
        design, mean, scale = _standardise(features)
        weights = np.array([_minimise(design, target, penalty) for target in targets])
        if self.calibrate:
            weights = np.array(list(map(partial(_calibrated, design), targets, weights)))
        self.coef_ = weights[:, :-1] / scale
        self.intercept_ = weights[:, -1] - self.coef_ @ mean
        return self

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """One row of yes/no targets for each regression."""
        self.multilabel_ = y.ndim == 2 and y.shape[1] > 1
        if self.multilabel_:
            self.classes_ = np.arange(y.shape[1])
            targets = y.T == 1
            if not (targets | (y.T == 0)).all():
                raise ValueError("a target with several columns must hold only 0 and 1")
        else:
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            targets = self.classes_[int(len(self.classes_) == 2) :, None] == y
        if (targets.all(axis=1) | ~targets.any(axis=1)).any():
            raise ValueError("every label needs positive and negative rows, but one has one class")
        return targets

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Log-odds, shaped (rows, labels), or (rows,) for two classes."""
        check_is_fitted(self)
        log_odds = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return log_odds[:, 0] if len(self.coef_) == 1 else log_odds

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each label or class."""
        log_odds = self.decision_function(X)
        if log_odds.ndim == 1:
            return expit(np.column_stack([-log_odds, log_odds]))
        return expit(log_odds) if self.multilabel_ else softmax(log_expit(log_odds), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The indicator matrix, or the likeliest class."""
        log_odds = self.decision_function(X)
        if self.multilabel_:
            return (log_odds > 0).astype(int)
        return self.classes_[(log_odds > 0) * 1 if log_odds.ndim == 1 else log_odds.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _standardise(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised features and a column of ones, with the means and scales.

    Once centred and scaled they lose nothing that matters in float32, at half the time and memory.
    """
    mean = X.mean(axis=0, dtype=np.float64)
    scale = np.sqrt(
        sum(((X[rows] - mean) ** 2).sum(axis=0) for rows in slices(len(X), BLOCK_ROWS)) / len(X)
    )
    scale[scale <= len(X) * np.finfo(float).eps * np.abs(mean)] = np.inf
    design = np.ones((len(X), X.shape[1] + 1), dtype=np.float32)
    for rows in slices(len(X), BLOCK_ROWS):
        design[rows, :-1] = (X[rows] - mean) / scale
    return design, mean, scale


def _minimise(design: np.ndarray, target: np.ndarray, penalty: float) -> np.ndarray:
    """The weights, intercept last, that minimise the log loss plus the penalty."""
    ridge = np.append(np.full(design.shape[1] - 1, penalty), 0.0)
    weights = np.zeros(design.shape[1])
    sample = slice(None, None, SAMPLING)
    if len(design) > SAMPLING * BLOCK_ROWS and 0 < target[sample].mean() < 1:
        weights = _minimise(
            np.ascontiguousarray(design[sample]), target[sample], penalty / SAMPLING
        )
    else:
        weights[-1] = logit(target.mean())
    log_odds = (design @ weights.astype(np.float32)).astype(np.float64)
    probability = expit(log_odds)
    # A wide table's Hessian costs several gradients, so each one then serves a few steps.
    reuse = 1 + min(design.shape[1] // REUSE_COLUMNS, MAX_REUSE)
    step = previous = np.zeros_like(weights)
    promised = np.inf
    for count in range(MAX_STEPS):
        error = probability - target
        gradient = ridge * weights + error.astype(np.float32) @ design
        if count % reuse == 0:
            factor = cho_factor(_hessian(design, probability, ridge).T, True, check_finite=False)
            promised = np.inf
        newton = -cho_solve(factor, gradient, check_finite=False)
        if -gradient @ newton <= TOLERANCE * (np.abs(error).sum() + ridge @ weights**2):
            return weights + newton
        # Steps that share a Hessian are made conjugate, by Polak and Ribiere's rule.
        step = newton + max(0.0, (previous - gradient) @ newton / promised) * step
        step = step if gradient @ step < 0 else newton
        previous, promised, descent = gradient, -gradient @ newton, -gradient @ step
        change = design @ step.astype(np.float32)

        # Where classes are far apart a Newton step falls well short, so find the lowest point.
        short, long, length = 0.0, np.inf, 1.0
        for _ in range(MAX_STEPS):
            probability = expit(log_odds + np.float64(length) * change)
            slope = (probability - target) @ change + (ridge * step) @ (weights + length * step)
            if -0.05 * descent <= slope <= 0.01 * descent:
                break
            short, long = (length, long) if slope < 0 else (short, length)
            length -= slope / ((probability * (1 - probability)) @ change**2 + ridge @ step**2)
            if not short < length < min(long, 4 * max(short, 1)):
                length = min((short + long) / 2, 4 * max(short, 1))
        weights = weights + length * step
        log_odds += np.float64(length) * change
    return weights


def _hessian(design: np.ndarray, probability: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """An approximate Hessian. It only steers: the exact gradient decides where the search ends."""
    curvature = (probability * (1 - probability)).astype(np.float32)
    hessian = np.diag(ridge + 1e-12)
    rows = np.flatnonzero(curvature >= FLAT * curvature.max())
    for block in slices(len(rows), BLOCK_ROWS):
        weighted = design.take(rows[block], axis=0)
        weighted *= np.sqrt(curvature[rows[block], None])
        hessian += weighted.T @ weighted
    # Keeps it positive definite under float32 rounding when columns are collinear.
    hessian.flat[:: len(hessian) + 1] *= 1 + 1e-5
    return hessian


def _calibrated(design: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt's scaling: the same ranking, with the slope and intercept that fit best unpenalised."""
    n_positive = target.sum()
    # Targets just inside 0 and 1 keep the slope finite where the classes do not overlap.
    soft = np.where(target, (n_positive + 1) / (n_positive + 2), 1 / (len(target) - n_positive + 2))
    scores, mean, scale = _standardise((design @ weights.astype(np.float32))[:, None])
    slope, intercept = _minimise(scores, soft, 1e-3) / (scale[0], 1)
    weights = slope * weights
    weights[-1] += intercept - slope * mean[0]
    return weights
