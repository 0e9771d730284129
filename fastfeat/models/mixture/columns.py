"""Bring columns to one scale, and set aside those that the others determine."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

# A column is constant if it varies by no more than rounding does, relative to its size.
CONSTANT = 1e-14
# It is collinear if the others predict it to within this share of its standard deviation.
COLLINEAR = 1e-6
# The standard deviation that such a column is given about its predicted value.
SLACK = 1e-3
# Values further out are brought back to here, so that squared distances stay finite.
FAR = 1e100


@dataclass
class Columns:
    """The ``free`` columns carry the mixture. Each ``bound`` one is ``slopes`` times those."""

    centre: np.ndarray
    scale: np.ndarray
    free: np.ndarray
    bound: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, *, standardize: bool = True) -> "Columns":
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
