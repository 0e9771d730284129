"""Gaussian mixtures, their 14 covariance structures, and the one EM loop that fits them.

The structures are those of Celeux and Govaert (1995). A name's three letters say whether the
components' volume, shape and orientation are Equal or Variable, or those of the Identity.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastfeat import _kernels
from fastfeat._threads import checkpoint

CRITERIA = ("bic", "aic")
# Added to every variance, as a share of its column's. It keeps a singular matrix usable.
RIDGE = 1e-14
# A component has collapsed once the ridge makes up this much of its variance in some direction.
COLLAPSED = 0.3
STRUCTURES = (
    *("EII", "VII", "EEI", "VEI", "EVI", "VVI"),
    *("EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"),
)

# Common axes are turned until a sweep gains less deviance than this, for each row.
LEAST_GAIN = 1e-6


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


class Moments(NamedTuple):
    """Each component's share of the rows, their mean, their scatter about it, and its class."""

    counts: np.ndarray
    means: np.ndarray
    scatters: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, classes: Sequence[np.ndarray], partitions: Sequence[np.ndarray]) -> Moments:
        """The moments of a hard partition of each class's rows."""
        parts = []
        for owner, (rows, partition) in enumerate(zip(classes, partitions, strict=True)):
            for part in np.unique(partition):
                members = rows[partition == part]
                mean = members.mean(axis=0)
                members -= mean
                parts.append((float(len(members)), mean, members.T @ members, owner))
        return cls(*map(np.array, zip(*parts, strict=True)))

    def without(self, weak: np.ndarray) -> Moments:
        """Drop the weak components, except for the largest of a class that would have none."""
        keep = ~weak
        for owner in np.setdiff1d(self.owners, self.owners[keep]):
            keep[np.argmax(np.where(self.owners == owner, self.counts, -1))] = True
        return Moments(*(field[keep] for field in self))


class EM:
    """Fits of one structure to ``classes``, each an array of rows with components of its own.

    A fit ends when the log-likelihood changes by at most ``tol`` per row. A component that runs
    out of rows or collapses is dropped, and the rest carry on.
    """

    def __init__(
        self, classes: Sequence[np.ndarray], structure: str, tol: float, max_iter: int
    ) -> None:
        self.classes, self.structure, self.tol, self.max_iter = classes, structure, tol, max_iter
        rows = classes[0] if len(classes) == 1 else np.concatenate(classes)
        self.n, self.d = rows.shape
        self.diagonal = is_diagonal(structure)
        self.least_rows = least_rows(structure, self.d)
        # With too few rows for a covariance, the columns' own variances fill the gap.
        missing = 1 - (self.n - len(classes)) / ample_rows(structure, self.d)
        variances = rows.var(axis=0)
        self.ridge = max(RIDGE, missing) * np.where(variances > 0, variances, 1)
        self.ridge_matrix, self.floor = np.diag(self.ridge), self.ridge.min()

    def run(self, start: Moments | Gaussians) -> Fit:
        fit = self.climb(start)
        if self.structure not in ("EVE", "VVE") or len(start.means) == len(self.classes):
            return fit
        # Forcing axes on unlike components can trap them early. Free axes find another way up.
        freed = EM(self.classes, self.structure[:2] + "V", self.tol, self.max_iter).climb(start)
        return max(fit, self.climb(freed.gaussians), key=lambda fit: fit.log_likelihood)

    def climb(self, start: Moments | Gaussians) -> Fit:
        moments = start if isinstance(start, Moments) else self.expect(start)[1]
        axes, previous, n_iter, explore, converged = None, -np.inf, 0, True, False
        while n_iter < self.max_iter and not converged:
            checkpoint()
            gaussians, axes = self.maximise(moments, axes, explore)
            log_likelihood, moments = self.expect(gaussians)
            settled = abs(log_likelihood - previous) <= self.tol * self.n
            # Common axes get one wide search more before a settled fit counts as converged.
            converged = settled and (explore or axes is None)
            previous, n_iter, explore = log_likelihood, n_iter + 1, settled
        free = n_parameters(self.structure, len(gaussians), self.d)
        return Fit(gaussians, log_likelihood, free, n_iter, converged)

    def expect(self, gaussians: Gaussians) -> tuple[float, Moments]:
        count, d, owners = len(gaussians), self.d, gaussians.owners
        moments = Moments(np.zeros(count), np.zeros((count, d)), np.zeros((count, d, d)), owners)
        log_peaks = np.log(gaussians.weights) + gaussians.log_peaks
        log_likelihood, first = 0.0, 0
        for rows, size in zip(self.classes, np.bincount(owners).tolist(), strict=True):
            own = slice(first, first := first + size)
            log_likelihood += _kernels.mixture.expect(
                rows,
                log_peaks[own],
                gaussians.means[own],
                gaussians.whiteners[own],
                self.diagonal,
                moments.counts[own],
                moments.means[own],
                moments.scatters[own],
            )
        return log_likelihood, moments

    def maximise(
        self, moments: Moments, axes: np.ndarray | None, explore: bool
    ) -> tuple[Gaussians, np.ndarray | None]:
        if moments.counts.min() < self.least_rows:
            moments = moments.without(moments.counts < self.least_rows)
        counts, means, scatters, owners = moments
        scatters = scatters + counts[:, None, None] * self.ridge_matrix
        covariances, axes = estimate_covariances(self.structure, counts, scatters, axes, explore)
        whiteners, log_peaks = _kernels.mixture.factorise(covariances, self.floor)
        held = np.einsum("kij,kij,j->k", whiteners, whiteners, self.ridge)
        if not held.max() < COLLAPSED:
            sound = moments.without(~(held < COLLAPSED))
            if len(sound.counts) < len(counts):
                return self.maximise(sound, None, explore)
        weights = counts / np.bincount(owners, counts)[owners]
        return Gaussians(weights, means, whiteners, log_peaks, owners), axes


def is_diagonal(structure: str) -> bool:
    return structure[2] == "I"


def n_parameters(structure: str, n_components: int, d: int) -> int:
    """Free parameters of the weights, means and covariances."""
    copies = {"I": 0, "E": 1, "V": n_components}
    volume, shape, orientation = (copies[letter] for letter in structure)
    return n_components * (d + 1) - 1 + volume + shape * (d - 1) + orientation * d * (d - 1) // 2


def least_rows(structure: str, d: int) -> float:
    """The fewest rows that a component needs, or it could shrink onto them without bound."""
    if structure in ("VVE", "VVV"):
        return d + 0.5
    return 1.5 if "V" in structure else 0.5


def ample_rows(structure: str, d: int) -> int:
    """The rows, beyond one for each mean, that keep a covariance well away from singular."""
    return 1 if is_diagonal(structure) else 2 * d


def most_components(structure: str, n: int, d: int) -> int:
    """More means than this leave so few rows for the covariance that BIC rewards memorising."""
    return max(1, (n - ample_rows(structure, d)) // 4)


def estimate_covariances(
    structure: str, counts: np.ndarray, scatters: np.ndarray, axes: np.ndarray | None, explore: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The maximum-likelihood covariances, and their common axes (rows) if those were searched for.

    Passing the axes back in resumes that search. Variable shapes give it many local optima, so
    ``explore`` also starts it from each component's own axes.
    """
    equal_volume, shape, orientation = structure[0] == "E", structure[1], structure[2]
    if structure == "VVV":
        return scatters / counts[:, None, None], None
    if structure == "EEE":
        return np.repeat([scatters.sum(axis=0) / counts.sum()], len(counts), axis=0), None
    if orientation == "I":
        spreads = scatters.diagonal(0, 1, 2).copy()
        variances = _kernels.structures.variances(spreads, counts, equal_volume, shape)
        return variances[:, None] * np.eye(spreads.shape[1]), None
    if orientation == "V":
        spreads, own_axes = np.linalg.eigh(scatters)
        spreads = np.maximum(spreads, 1e-15 * spreads[:, -1:])
        variances = _kernels.structures.variances(spreads, counts, equal_volume, shape)
        return (own_axes * variances[:, None]) @ own_axes.mT, None
    return _with_common_axes(equal_volume, shape, counts, scatters, axes, explore)


def _with_common_axes(
    equal_volume: bool,
    shape: str,
    counts: np.ndarray,
    scatters: np.ndarray,
    axes: np.ndarray | None,
    explore: bool,
) -> tuple[np.ndarray, np.ndarray]:
    guesses = [np.linalg.eigh(scatters.sum(axis=0))[1].T.copy() if axes is None else axes]
    if explore and shape == "V" and len(counts) > 1:
        guesses += list(np.linalg.eigh(scatters)[1].mT.copy())
    least_gain = LEAST_GAIN * counts.sum()
    variances = [
        _kernels.structures.common_axes(
            (guess @ scatters @ guess.T).T.copy(), counts, equal_volume, shape, guess, least_gain
        )
        for guess in guesses
    ]
    best = int(np.argmin(np.log(variances).sum(axis=2) @ counts))
    return (guesses[best].T * variances[best][:, None]) @ guesses[best], guesses[best]
