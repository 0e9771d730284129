"""A Gaussian mixture's parameters, and a fit's score."""

import math
from dataclasses import dataclass

import numpy as np

from fastfeat import _kernels

CRITERIA = ("bic", "aic")


@dataclass
class Gaussians:
    """Weighted Gaussian components.

    ``whiteners`` are the inverse Cholesky factors of the covariances, and ``log_peaks`` the
    log-densities at the means. In a mixture over several classes, ``owners`` gives each
    component's class, in rising order, and the weights add up to 1 within each.
    """

    weights: np.ndarray
    means: np.ndarray
    whiteners: np.ndarray
    log_peaks: np.ndarray
    owners: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def covariances(self) -> np.ndarray:
        factors = np.linalg.inv(self.whiteners)
        return factors @ factors.mT

    def log_joint(self, rows: np.ndarray) -> np.ndarray:
        """log(weight * density), shaped (components, rows)."""
        distances = _kernels.mixture.distances(rows, self.means, self.whiteners)
        return (np.log(self.weights) + self.log_peaks)[:, None] - 0.5 * distances


@dataclass
class Fit:
    """A mixture, and how well it describes the rows it was estimated from."""

    gaussians: Gaussians
    log_likelihood: float
    n_parameters: int
    n_iter: int = 0
    converged: bool = True

    def score(self, criterion: str, n_rows: int) -> float:
        return information(criterion, self.log_likelihood, self.n_parameters, n_rows)


def information(criterion: str, log_likelihood: float, n_parameters: int, n_rows: int) -> float:
    """BIC or AIC. Lower is better."""
    return -2 * log_likelihood + n_parameters * (math.log(n_rows) if criterion == "bic" else 2)


def log_sum(logs: np.ndarray) -> np.ndarray:
    """log(sum(exp(logs))) over the first axis, at a tenth of the overhead of SciPy's."""
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0))
