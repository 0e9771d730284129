"""Bayes' rule over class densities, in log space."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastfeat.models.mixture.columns import Columns
from fastfeat.models.mixture.rebmix import Rebmix


class BayesClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Priors are the classes' shares of the training rows. Subclasses supply the densities."""

    @abstractmethod
    def _fit_densities(self, classes: list[np.ndarray]) -> None:
        """Learn from each class's rows, which are standardised and have independent columns."""

    @abstractmethod
    def _log_densities(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each class's log-density at the rows."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate each class's prior and density, in float64."""
        table, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise ValueError(f"y must have at least two classes, got one class: {labels[0]}")
        self.priors_ = sizes / len(codes)
        self.columns_ = Columns.of(table)
        rows = self.columns_.split(table)[0]
        self._fit_densities([rows[codes == code] for code in range(len(sizes))])
        return self

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Log-posteriors, shaped (rows, classes)."""
        check_is_fitted(self)
        rows = self.columns_.split(validate_data(self, X, dtype=np.float64, reset=False))[0]
        return log_softmax(np.column_stack(self._log_densities(rows)) + np.log(self.priors_), 1)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Posteriors, shaped (rows, classes)."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Log-odds of each class against the rest; of the second class alone if there are two.

        Rank by these: posteriors round to exactly 0 and 1, and ties flatten a ROC curve.
        """
        logs = self.predict_log_proba(X)
        rests = [np.logaddexp.reduce(np.delete(logs, k, 1), 1) for k in range(logs.shape[1])]
        odds = logs - np.column_stack(rests)
        return odds[:, 1] if len(self.classes_) == 2 else odds

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class MixtureClassifier(BayesClassifier):
    """One density for each class, and Bayes' rule.

    The densities see standardised columns, without the constant and collinear ones.

    Parameters
    ----------
    density : estimator, optional
        Anything with ``fit`` and ``score_samples``: :class:`Mclust`, :class:`Rebmix` (the
        default), or scikit-learn's ``GaussianMixture``. It is cloned for each class.

    Attributes
    ----------
    classes_, priors_ : ndarray
    densities_ : list
        The fitted density of each class.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [8]], 100, axis=0)
    >>> MixtureClassifier(Rebmix()).fit(X, np.repeat(["ok", "worn"], 100)).predict([[7, 9]])
    array(['worn'], dtype='<U4')
    """

    def __init__(self, density: BaseEstimator | None = None) -> None:
        self.density = density

    def _fit_densities(self, classes: list[np.ndarray]) -> None:
        density = Rebmix() if self.density is None else self.density
        if isinstance(density, type) or not hasattr(density, "score_samples"):
            raise ValueError(
                f"density must be an estimator with score_samples, like Mclust(), got {density!r}"
            )
        self.densities_ = [clone(density).fit(rows) for rows in classes]

    def _log_densities(self, rows: np.ndarray) -> list[np.ndarray]:
        return [density.score_samples(rows) for density in self.densities_]
