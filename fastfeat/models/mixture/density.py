"""What Mclust and Rebmix share: scaled, independent columns, and the methods of a density."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fastfeat._validation import check_choice, check_integer, check_positive
from fastfeat.models.mixture.em import CRITERIA, Fit, information, log_sum

# A column is constant if it varies by no more than rounding does, relative to its size.
CONSTANT = 1e-14
# It is collinear if the others predict it to within this share of its standard deviation.
COLLINEAR = 1e-6
# The standard deviation that such a column is given about its predicted value.
SLACK = 1e-3
# Values further out are brought back to here, so that squared distances stay finite.
FAR = 1e100


class MixtureDensity(DensityMixin, BaseEstimator, ABC):
    """A Gaussian mixture with the methods and attributes of scikit-learn's, in the data's units."""

    criterion: str
    standardize: bool
    tol: float
    max_iter: int

    @abstractmethod
    def _search(self, rows: np.ndarray) -> Fit:
        """The best mixture for centred rows whose columns are independent."""

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Estimate the mixture from the rows of ``X``, in float64."""
        check_choice("criterion", self.criterion, CRITERIA)
        check_positive("tol", self.tol)
        check_integer("max_iter", self.max_iter)
        table = validate_data(self, X, dtype=np.float64, order="C")
        self.columns_ = Columns.of(table, standardize=self.standardize)
        best = self._search(self.columns_.split(table)[0])
        self.gaussians_ = best.gaussians
        self.n_components_, self.n_parameters_ = len(best.gaussians), best.n_parameters
        self.n_iter_, self.converged_ = best.n_iter, best.converged
        self.weights_ = best.gaussians.weights
        self.means_, self.covariances_ = self.columns_.restore(
            best.gaussians.means, best.gaussians.covariances()
        )
        return self

    def _log_joint(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        rows, rest = self.columns_.split(validate_data(self, X, dtype=np.float64, reset=False))
        return self.gaussians_.log_joint(rows), rest

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log-density at each row."""
        log_joint, rest = self._log_joint(X)
        return log_sum(log_joint) + rest

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log-density of the rows."""
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each component's share of each row, shaped (rows, components)."""
        return softmax(self._log_joint(X)[0].T, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest component of each row."""
        return self._log_joint(X)[0].argmax(axis=0)

    def bic(self, X: ArrayLike) -> float:
        """-2 log L + M log n. Lower is better; R's mclust reports its negative."""
        return self._information("bic", X)

    def aic(self, X: ArrayLike) -> float:
        """-2 log L + 2 M. Lower is better."""
        return self._information("aic", X)

    def _information(self, criterion: str, X: ArrayLike) -> float:
        logs = self.score_samples(X)
        return information(criterion, float(logs.sum()), self.n_parameters_, len(logs))


@dataclass
class Columns:
    """The ``free`` columns carry the mixture. Each ``bound`` one is ``slopes`` times those."""

    centre: np.ndarray
    scale: np.ndarray
    free: np.ndarray
    bound: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, *, standardize: bool = True) -> Columns:
        size = np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)
        rows = X / size
        # Taking out a row first makes a constant column exactly zero, however long it is.
        offset = rows[0].copy()
        rows -= offset
        mean, spread = rows.mean(axis=0), rows.std(axis=0)
        varying = spread > CONSTANT
        rows = (rows - mean) * varying / np.where(varying, spread, 1)
        free = _independent(rows, np.flatnonzero(varying))
        bound = np.setdiff1d(np.arange(X.shape[1]), free)
        slopes = np.zeros((len(free), len(bound)))
        if varying[bound].any():
            slopes = np.linalg.lstsq(rows[:, free], rows[:, bound])[0]
        scale = np.where(varying, spread * size, 1)
        if not standardize:
            slopes /= scale[free, None]
            scale[free] = 1
        return cls((offset + mean) * size, scale, free, bound, slopes)

    def split(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The free columns, scaled, and what turns their log-density into that of ``X``."""
        with np.errstate(over="ignore"):
            scaled = np.clip((X - self.centre) / self.scale, -FAR, FAR)
        rows = np.ascontiguousarray(scaled[:, self.free])
        misses = (scaled[:, self.bound] - rows @ self.slopes) / SLACK
        units = np.log(self.scale).sum() + len(self.bound) * np.log(SLACK * np.sqrt(2 * np.pi))
        return rows, -0.5 * np.square(misses).sum(axis=1) - units

    def restore(self, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and covariances over the free columns, in all the columns and their own units."""
        loadings = np.eye(len(self.scale))[self.free]
        loadings[:, self.bound] = self.slopes
        covariances = loadings.T @ covariances @ loadings
        covariances[..., self.bound, self.bound] += SLACK**2
        with np.errstate(over="ignore"):
            covariances = covariances * self.scale * self.scale[:, None]
        return self.centre + means @ loadings * self.scale, covariances


def _independent(rows: np.ndarray, varying: np.ndarray) -> np.ndarray:
    if len(varying) == 0:
        return np.array([0])
    if len(rows) <= len(varying):
        # So few rows make any columns look collinear.
        return varying
    _, triangle, order = scipy.linalg.qr(rows[:, varying], mode="raw", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > COLLINEAR * np.sqrt(len(rows)))
    return varying[np.sort(order[:rank])]
