"""The one EM loop, for any covariance structure and any number of classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastfeat import _kernels
from fastfeat._threads import checkpoint
from fastfeat.models.mixture import structures
from fastfeat.models.mixture.gaussians import Fit, Gaussians

# Added to every variance, as a share of its column's. It keeps a singular matrix usable.
RIDGE = 1e-14
# A component has collapsed once the ridge makes up this much of its variance in some direction.
COLLAPSED = 0.3


class Moments(NamedTuple):
    """Each component's share of the rows, their mean, their scatter about it, and its class."""

    counts: np.ndarray
    means: np.ndarray
    scatters: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, classes: Sequence[np.ndarray], partitions: Sequence[np.ndarray]) -> "Moments":
        """The moments of a hard partition of each class's rows."""
        parts = []
        for owner, (rows, partition) in enumerate(zip(classes, partitions, strict=True)):
            for part in np.unique(partition):
                members = rows[partition == part]
                mean = members.mean(axis=0)
                members -= mean
                parts.append((float(len(members)), mean, members.T @ members, owner))
        return cls(*map(np.array, zip(*parts, strict=True)))

    def without(self, weak: np.ndarray) -> "Moments":
        """Drop the weak components, except for the largest of a class that would have none."""
        keep = ~weak
        for owner in np.setdiff1d(self.owners, self.owners[keep]):
            keep[np.argmax(np.where(self.owners == owner, self.counts, -1))] = True
        return Moments(*(field[keep] for field in self))


class EM:
    """Fits of one structure to ``classes``, each an array of rows with components of its own.

    A fit ends when the log-likelihood changes by at most ``tol`` a row. A component that runs
    out of rows or collapses is dropped, and the rest carry on.
    """

    def __init__(
        self, classes: Sequence[np.ndarray], structure: str, tol: float, max_iter: int
    ) -> None:
        self.classes, self.structure, self.tol, self.max_iter = classes, structure, tol, max_iter
        rows = classes[0] if len(classes) == 1 else np.concatenate(classes)
        self.n, self.d = rows.shape
        self.diagonal = structures.is_diagonal(structure)
        self.least_rows = structures.least_rows(structure, self.d)
        # With too few rows for a covariance, the columns' own variances fill the gap.
        missing = 1 - (self.n - len(classes)) / structures.ample_rows(structure, self.d)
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
        free = structures.n_parameters(self.structure, len(gaussians), self.d)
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
        covariances, axes = structures.covariances(self.structure, counts, scatters, axes, explore)
        whiteners, log_peaks = _kernels.mixture.factorise(covariances, self.floor)
        held = np.einsum("kij,kij,j->k", whiteners, whiteners, self.ridge)
        if not held.max() < COLLAPSED:
            sound = moments.without(~(held < COLLAPSED))
            if len(sound.counts) < len(counts):
                return self.maximise(sound, None, explore)
        weights = counts / np.bincount(owners, counts)[owners]
        return Gaussians(weights, means, whiteners, log_peaks, owners), axes
