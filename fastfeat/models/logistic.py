"""scikit-learn's logistic regression, with standardising, several labels and calibration."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import root
from scipy.special import expit, log_expit, softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fastfeat._validation import check_positive

# Newton's method needs few steps, but each copies the rows and squares the columns.
# Beyond these sizes L-BFGS takes less time or less memory.
NEWTON_MAX_COLUMNS = 64
NEWTON_MAX_VALUES = 2**22
# Barely a penalty. It keeps the slope defined where all scores are equal.
CALIBRATION_C = 1000.0


class Logistic(ClassifierMixin, BaseEstimator):
    """Standardise the features, then fit an L2-penalised logistic regression for each label.

    ``y`` is an indicator matrix, or classes to fit one against the rest.

    Parameters
    ----------
    C : float
        The inverse of the penalty's strength: 1 / ``alpha`` of ``LogisticRegression``.
    calibrate : bool
        Refit each label's slope and intercept without the penalty (Platt's scaling). A strong
        penalty ranks well, but shrinks the probability of even a clear fault to under a half.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        Shaped (labels, columns) and (labels,), in the features' own units.
    """

    def __init__(self, C: float = 1.0, *, calibrate: bool = False) -> None:
        self.C = C
        self.calibrate = calibrate

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on features shaped (rows, columns)."""
        check_positive("C", self.C)
        features, y = validate_data(self, X, y, multi_output=True, dtype=(np.float64, np.float32))
        targets = self._encode(np.asarray(y))
        standard, mean, scale = _standardise(features)
        fits = [_solve(standard, target, self.C) for target in targets]
        if self.calibrate:
            fits = [
                _calibrate(standard, target, weights)
                for target, (weights, _) in zip(targets, fits, strict=True)
            ]
        weights, intercepts = map(np.array, zip(*fits, strict=True))
        self.coef_ = weights / scale
        self.intercept_ = intercepts - self.coef_ @ mean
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
    """Columns of mean 0 and variance 1, with the means and scales. A constant one becomes zero."""
    mean = X.mean(axis=0, dtype=np.float64)
    standard = np.subtract(X, mean, order="C")
    scale = np.sqrt(np.einsum("ij,ij->j", standard, standard) / len(X))
    scale[scale <= len(X) * np.finfo(float).eps * np.abs(mean)] = np.inf
    standard /= scale
    return standard, mean, scale


def _solve(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """The weights and the intercept."""
    small = X.shape[1] <= NEWTON_MAX_COLUMNS and X.size <= NEWTON_MAX_VALUES
    method, tolerance = ("newton-cholesky", 1e-6) if small else ("lbfgs", 1e-5)
    solver = LogisticRegression(alpha=1 / C, solver=method, tol=tolerance, max_iter=5000)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        solver.fit(X, y)
    return solver.coef_[0], solver.intercept_[0]


def _calibrate(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The same ranking, with the slope and the intercept that fit best."""
    n_positive = y.sum()
    # Platt's targets, just inside 0 and 1, keep the slope finite where classes do not overlap.
    soft = np.where(y, (n_positive + 1) / (n_positive + 2), 1 / (len(y) - n_positive + 2))
    scores, mean, scale = _standardise((X @ weights)[:, None])
    design, penalty = np.column_stack([scores, np.ones(len(y))]), np.diag([1 / CALIBRATION_C, 0])

    def gradient_and_hessian(line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(design @ line)
        curvature = design.T * (chance * (1 - chance))
        return (chance - soft) @ design + penalty @ line, curvature @ design + penalty

    # With two unknowns, scikit-learn's checks would take ten times as long as this.
    slope, intercept = root(gradient_and_hessian, [0.0, 0.0], jac=True, method="lm").x
    return weights * slope / scale, intercept - slope * mean[0] / scale[0]
