"""One pass of REBMIX: peel Gaussian components off a histogram, then share out what is left."""

import numpy as np

from libc.math cimport INFINITY, M_PI, exp, log, sqrt

from fastfeat._kernels.gaussian cimport (
    TILE, add_moments, centre, count_tiles, load_tile, squared_distances, whiten
)

cimport cython

cdef enum:
    MAX_ROUNDS = 1000

cdef double EPS = 1e-5  # the least squared pivot, and the least count of a mode
PIVOT_FLOOR = EPS
cdef double ACCELERATION = 0.1


@cython.final
cdef class Peeler:
    """The occupied cells of a histogram, and the component being taken from them.

    ``outlier`` is the squared Mahalanobis distance beyond which a cell is not a component's.
    """

    cdef Py_ssize_t size, d
    cdef double n, log_volume, outlier, mass, log_peak
    cdef const double[:, ::1] centres
    cdef const double[::1] widths
    cdef double[:, :, ::1] tiles
    cdef double[::1] counts, residue, excess, distances
    cdef double[::1] mean, shift, peaks, line_mass, inflation
    cdef double[:, ::1] covariance, correlation, whitener, centred
    cdef Py_ssize_t[::1] line

    def __init__(self, const double[:, ::1] centres, widths, double outlier):
        cdef Py_ssize_t tile, n_tiles = count_tiles(centres)
        self.size, self.d = centres.shape[0], centres.shape[1]
        self.centres, self.widths, self.outlier = centres, widths, outlier
        self.log_volume = np.log(widths).sum()
        self.tiles = np.empty((n_tiles, self.d, TILE))
        for tile in range(n_tiles):
            load_tile(centres, tile * TILE, &self.tiles[tile, 0, 0])
        self.counts, self.residue, self.excess, self.distances = np.zeros((4, n_tiles * TILE))
        self.mean, self.shift, self.peaks, self.line_mass, self.inflation = np.zeros((5, self.d))
        self.covariance, self.correlation, self.whitener = np.zeros((3, self.d, self.d))
        self.centred = np.empty((self.d, TILE))
        self.line = np.empty(self.size, np.intp)

    def run(self, const double[::1] counts, double tolerance, Py_ssize_t max_components):
        """Return weights, means, covariances, the deviation, and whether to make no more passes."""
        cdef Py_ssize_t mode, cell
        cdef unsigned char[::1] claimed = np.zeros(self.size, np.uint8)
        self.counts[: self.size] = counts
        self.n = self.mass = np.sum(counts)
        weights, means, covariances, last = [], [], [], False
        while not last and self.mass / self.n > tolerance * len(weights):
            mode = self.find_mode(claimed)
            if mode < 0:
                claimed[:] = 0
                mode = self.find_mode(claimed)
            if mode < 0 or len(weights) == max_components:
                last = True
                break
            with nogil:
                self.peel(mode, tolerance)
            weights.append(self.mass / self.n)
            means.append(np.array(self.mean))
            covariances.append(np.array(self.covariance))
            self.measure()
            self.mass = 0
            for cell in range(self.size):
                claimed[cell] |= self.distances[cell] <= self.outlier
                self.counts[cell] = self.residue[cell]
                self.mass += self.counts[cell]
            last = len(weights) == self.size
        mixture = np.array(weights), np.array(means), np.array(covariances)
        self.assign_residue(mixture[0], mixture[1], mixture[2])
        logs = self.log_densities(mixture[1], mixture[2])[0]
        fitted = mixture[0] @ np.exp(logs + self.log_volume)
        return *mixture, np.maximum(np.asarray(counts) / self.n - fitted, 0).sum(), last

    cdef Py_ssize_t find_mode(self, const unsigned char[::1] claimed) noexcept nogil:
        cdef Py_ssize_t cell, mode = -1
        cdef double highest = 0
        for cell in range(self.size):
            if not claimed[cell] and self.counts[cell] > highest:
                mode, highest = cell, self.counts[cell]
        return mode

    cdef double factorise(self, const double[:, ::1] covariance) noexcept nogil:
        return whiten(&covariance[0, 0], &self.whitener[0, 0], self.d, EPS)

    cdef void measure(self) noexcept nogil:
        """The component's density at its mean, and every cell's squared distance from it."""
        cdef Py_ssize_t tile
        self.log_peak = self.factorise(self.covariance)
        for tile in range(self.tiles.shape[0]):
            centre(&self.tiles[tile, 0, 0], &self.mean[0], self.d, &self.centred[0, 0])
            squared_distances(
                &self.centred[0, 0], &self.whitener[0, 0], self.d, False,
                &self.distances[tile * TILE],
            )

    cdef void moments(self, double[:, ::1] second) noexcept nogil:
        """The working counts' moments about ``mean``: the first in ``shift``, and the second."""
        cdef Py_ssize_t tile, i, j
        self.shift[:] = 0
        second[:, :] = 0
        for tile in range(self.tiles.shape[0]):
            centre(&self.tiles[tile, 0, 0], &self.mean[0], self.d, &self.centred[0, 0])
            add_moments(
                &self.centred[0, 0], &self.counts[tile * TILE], self.d, False,
                &self.shift[0], &second[0, 0],
            )
        for i in range(self.d):
            self.shift[i] /= self.mass
            for j in range(i + 1):
                second[i, j] = second[j, i] = second[i, j] / self.mass

    cdef void peel(self, Py_ssize_t mode, double tolerance) noexcept nogil:
        """Move mass to the residue until what is left around the mode looks Gaussian."""
        cdef Py_ssize_t rounds
        cdef double rigid_peak, deviation, stiffness = 0
        self.residue[:] = 0
        self.find_lines(mode)
        for rounds in range(1, MAX_ROUNDS + 1):
            if rounds > 1 and self.counts[mode] <= EPS:
                return
            rigid_peak = self.rough_estimate(mode)
            deviation = self.find_excess()
            if deviation <= tolerance or self.mass <= self.d or rounds == MAX_ROUNDS:
                self.enhance(rigid_peak)
                return
            if rounds == 1:
                stiffness = (1 - ACCELERATION) / (ACCELERATION * (deviation - tolerance))
            self.move_excess(1 / (1 + stiffness * (deviation - tolerance)))

    cdef void find_lines(self, Py_ssize_t mode) noexcept nogil:
        """For each cell, the one axis on which it differs from the mode, or -1."""
        cdef Py_ssize_t cell, i, differences
        for i in range(self.d):
            self.mean[i] = self.centres[mode, i]
        for cell in range(self.size):
            differences = 0
            for i in range(self.d):
                if self.centres[cell, i] != self.mean[i]:
                    differences += 1
                    self.line[cell] = i
            if differences != 1:
                self.line[cell] = -1

    cdef double rough_estimate(self, Py_ssize_t mode) noexcept nogil:
        """Set the covariance from the peak heights, and return the rigid estimate's log-peak."""
        cdef Py_ssize_t cell, i
        cdef double wanted, factor, rigid_peak, drop
        self.line_mass[:] = self.counts[mode]
        for cell in range(self.size):
            if self.line[cell] >= 0:
                self.line_mass[self.line[cell]] += self.counts[cell]
        for i in range(self.d):
            self.peaks[i] = self.counts[mode] / (self.line_mass[i] * self.widths[i])
        self.correlate()
        self.cover_peaks()
        wanted = log(self.counts[mode] / self.mass) - self.log_volume
        factor = exp((self.factorise(self.covariance) - wanted) / self.d)
        for i in range(self.d):
            self.peaks[i] /= factor
        self.cover_peaks()
        rigid_peak = self.factorise(self.covariance)
        if self.mass > self.d:
            drop = self.overshoot(mode)
            for i in range(self.d):
                self.peaks[i] = max(self.peaks[i] - drop, drop)
            self.cover_peaks()
        return rigid_peak

    cdef void correlate(self) noexcept nogil:
        """The correlation matrix about the mode, and the diagonal of its inverse."""
        cdef Py_ssize_t i, j
        cdef double scale
        self.moments(self.covariance)
        for i in range(self.d):
            for j in range(self.d):
                scale = sqrt(self.covariance[i, i] * self.covariance[j, j])
                if i != j and scale > 0 and self.mass > self.d:
                    self.correlation[i, j] = self.covariance[i, j] / scale
                else:
                    self.correlation[i, j] = i == j
        self.factorise(self.correlation)
        for i in range(self.d):
            self.inflation[i] = 0
            for j in range(i, self.d):
                self.inflation[i] += self.whitener[j, i] ** 2

    cdef void cover_peaks(self) noexcept nogil:
        """The covariance whose conditional densities have the heights in ``peaks``."""
        cdef Py_ssize_t i, j
        for i in range(self.d):
            self.shift[i] = sqrt(self.inflation[i] / (2 * M_PI)) / self.peaks[i]
            for j in range(i + 1):
                self.covariance[i, j] = self.correlation[i, j] * self.shift[i] * self.shift[j]
                self.covariance[j, i] = self.covariance[i, j]

    cdef double overshoot(self, Py_ssize_t mode) noexcept nogil:
        """The mean of the lowest densities that the conditional normals exceed, on either side."""
        cdef Py_ssize_t i, cell, side, cells, found = 0
        cdef double[2] lowest
        cdef double offset, normal, observed, covered, total = 0
        for i in range(self.d):
            if self.line_mass[i] <= 10:
                continue
            cells, covered, lowest[0], lowest[1] = 0, 0, INFINITY, INFINITY
            for cell in range(self.size):
                if (self.line[cell] == i or cell == mode) and self.counts[cell] > 0:
                    offset = self.centres[cell, i] - self.mean[i]
                    normal = self.peaks[i] * exp(-M_PI * (self.peaks[i] * offset) ** 2)
                    observed = self.counts[cell] / (self.line_mass[i] * self.widths[i])
                    cells += 1
                    covered += normal * self.widths[i]
                    if normal > observed:
                        lowest[offset >= 0] = min(lowest[offset >= 0], observed)
            for side in range(2):
                if cells > 1 and covered > 1 and lowest[side] < self.peaks[i]:
                    total += lowest[side]
                    found += 1
        return total / found if found else 0

    cdef double find_excess(self) noexcept nogil:
        """Each cell's count above the component's, and the positive ones' share of all rows."""
        cdef Py_ssize_t cell
        cdef double expected, total = 0
        self.measure()
        for cell in range(self.size):
            self.excess[cell] = 0
            if self.counts[cell] > 0 or self.residue[cell] > 0:
                expected = self.mass * exp(
                    self.log_volume + self.log_peak - 0.5 * self.distances[cell]
                )
                self.excess[cell] = max(self.counts[cell] - expected, -self.residue[cell])
                total += max(self.excess[cell], 0)
        return total / self.n

    cdef void move_excess(self, double rate) noexcept nogil:
        """Move the worst cells' excess to the residue, and give back to the cells that lack."""
        cdef Py_ssize_t cell
        cdef double worst = 0, deficit = 0, moved = 0, refund
        for cell in range(self.size):
            if self.excess[cell] > 0:
                worst = max(worst, self.excess[cell] / self.counts[cell])
            else:
                deficit -= self.excess[cell]
        for cell in range(self.size):
            if self.excess[cell] > 0 and self.excess[cell] / self.counts[cell] > (1 - rate) * worst:
                self.counts[cell] -= self.excess[cell]
                self.residue[cell] += self.excess[cell]
                moved += self.excess[cell]
        refund = min(moved / deficit, 1) if deficit > 0 else 0
        self.mass = 0
        for cell in range(self.size):
            if self.excess[cell] < 0:
                self.counts[cell] -= refund * self.excess[cell]
                self.residue[cell] += refund * self.excess[cell]
            self.mass += self.counts[cell]

    cdef void enhance(self, double rigid_peak) noexcept nogil:
        """Take the cells' own mean and covariance, if its determinant is 1/16 of the rigid one."""
        cdef Py_ssize_t i, j
        cdef double[:, ::1] enhanced = self.correlation
        self.moments(enhanced)
        for i in range(self.d):
            for j in range(self.d):
                enhanced[i, j] -= self.shift[i] * self.shift[j]
        if self.mass > 1 and self.factorise(enhanced) <= rigid_peak + log(4):
            for i in range(self.d):
                self.mean[i] += self.shift[i]
                for j in range(self.d):
                    self.covariance[i, j] = enhanced[i, j]

    cdef tuple log_densities(self, double[:, ::1] means, double[:, :, ::1] covariances):
        """The log-density and squared distance of each (component, cell)."""
        cdef Py_ssize_t k
        distances, log_peaks = np.empty((means.shape[0], self.size)), np.empty((means.shape[0], 1))
        for k in range(means.shape[0]):
            self.mean[:] = means[k]
            self.covariance[:] = covariances[k]
            self.measure()
            distances[k], log_peaks[k] = self.distances[: self.size], self.log_peak
        return log_peaks - 0.5 * distances, distances

    cdef assign_residue(
        self, double[::1] weights, double[:, ::1] means, double[:, :, ::1] covariances
    ):
        """Fold each leftover cell into its likeliest component, unless it is an outlier there."""
        cdef Py_ssize_t cell, k, best, i, j
        cdef double share, dropped = 0
        logs, distances_array = self.log_densities(means, covariances)
        cdef double[:, ::1] densities = np.exp(logs - logs.max(axis=0)), distances = distances_array
        for cell in range(self.size):
            if self.counts[cell] <= 0:
                continue
            best = 0
            for k in range(weights.shape[0]):
                if weights[k] * densities[k, cell] > weights[best] * densities[best, cell]:
                    best = k
            if distances[best, cell] > self.outlier:
                dropped += self.counts[cell]
                continue
            weights[best] += self.counts[cell] / self.n
            share = self.counts[cell] / self.n / weights[best]
            for i in range(self.d):
                self.shift[i] = self.centres[cell, i] - means[best, i]
                means[best, i] += share * self.shift[i]
            for i in range(self.d):
                for j in range(self.d):
                    covariances[best, i, j] += share * self.shift[i] * self.shift[j]
                    covariances[best, i, j] *= 1 - share
        for k in range(weights.shape[0]):
            weights[k] *= self.n / (self.n - dropped)
