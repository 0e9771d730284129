"""The expectation step of a Gaussian mixture, fused with the sums that the next step needs."""

import numpy as np

from libc.math cimport INFINITY, log

from fastfeat._kernels.gaussian cimport (
    TILE, add_moments, centre, count_tiles, load_tile, squared_distances, whiten
)

# exp() of anything lower is lost when added to 1.
cdef double NEGLIGIBLE = -37


def factorise(const double[:, :, ::1] covariances, double floor):
    """Each covariance's inverse Cholesky factor, and the log of the density at its mean.

    Squared pivots are raised to ``floor``.
    """
    cdef Py_ssize_t k, count = covariances.shape[0], d = covariances.shape[1]
    whiteners_array, log_peaks_array = np.zeros((count, d, d)), np.empty(count)
    cdef double[:, :, ::1] whiteners = whiteners_array
    cdef double[::1] log_peaks = log_peaks_array
    for k in range(count):
        log_peaks[k] = whiten(&covariances[k, 0, 0], &whiteners[k, 0, 0], d, floor)
    return whiteners_array, log_peaks_array


def distances(
    const double[:, ::1] rows, const double[:, ::1] means, const double[:, :, ::1] whiteners
):
    """The squared Mahalanobis distance of each (component, row)."""
    cdef Py_ssize_t count = means.shape[0], d = means.shape[1], block, k
    out_array = np.empty((count, count_tiles(rows) * TILE))
    cdef double[:, ::1] tile = np.empty((d, TILE)), centred = np.empty((d, TILE)), out = out_array
    with nogil:
        for block in range(count_tiles(rows)):
            load_tile(rows, block * TILE, &tile[0, 0])
            for k in range(count):
                centre(&tile[0, 0], &means[k, 0], d, &centred[0, 0])
                squared_distances(
                    &centred[0, 0], &whiteners[k, 0, 0], d, False, &out[k, block * TILE]
                )
    return out_array[:, : rows.shape[0]]


cdef inline double decay(double x) noexcept nogil:
    """exp(x) to 14 digits for NEGLIGIBLE <= x <= 0, in a form that vectorises."""
    cdef double series = 1, small = x / 64
    cdef int term, _
    for term in range(14, 0, -1):
        series = 1 + series * (small * (1.0 / term))
    for _ in range(6):
        series *= series
    return series


cdef inline double normalise(double* shares, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """Turn (count, TILE) log-densities into shares of each row, and return the log-likelihood."""
    cdef double[TILE] tops, sums
    cdef Py_ssize_t k, row
    cdef double gap, share, log_likelihood = 0, product = 1
    for row in range(TILE):
        tops[row], sums[row] = -INFINITY, 0
    for k in range(count):
        for row in range(TILE):
            tops[row] = max(tops[row], shares[k * TILE + row])
    for k in range(count):
        for row in range(TILE):
            gap = shares[k * TILE + row] - tops[row]
            share = decay(gap) if gap > NEGLIGIBLE else 0
            shares[k * TILE + row] = share
            sums[row] += share
    for row in range(size):
        log_likelihood += tops[row]
        product *= sums[row]
    for row in range(TILE):
        sums[row] = 1 / sums[row] if row < size else 0
    for k in range(count):
        for row in range(TILE):
            shares[k * TILE + row] *= sums[row]
    return log_likelihood + log(product)


def expect(
    const double[:, ::1] rows,
    const double[::1] log_peaks,
    const double[:, ::1] means,
    const double[:, :, ::1] whiteners,
    bint diagonal,
    double[::1] counts,
    double[:, ::1] new_means,
    double[:, :, ::1] scatters,
):
    """Share the rows among the components, and return the log-likelihood.

    ``log_peaks`` include the weights. The last three arguments come in as zeros, and leave as
    each component's share of the rows, their mean, and their scatter matrix about it.
    """
    cdef Py_ssize_t count = means.shape[0], d = means.shape[1], block, size, row, k
    cdef double[:, ::1] tile = np.empty((d, TILE)), shares = np.empty((count, TILE))
    cdef double[:, :, ::1] centred = np.empty((count, d, TILE))
    cdef double taken, log_likelihood = 0
    with nogil:
        for block in range(count_tiles(rows)):
            size = load_tile(rows, block * TILE, &tile[0, 0])
            for k in range(count):
                centre(&tile[0, 0], &means[k, 0], d, &centred[k, 0, 0])
                squared_distances(
                    &centred[k, 0, 0], &whiteners[k, 0, 0], d, diagonal, &shares[k, 0]
                )
                for row in range(TILE):
                    shares[k, row] = log_peaks[k] - 0.5 * shares[k, row]
            log_likelihood += normalise(&shares[0, 0], count, size)
            for k in range(count):
                taken = 0
                for row in range(size):
                    taken += shares[k, row]
                if taken > 0:
                    counts[k] += taken
                    add_moments(
                        &centred[k, 0, 0], &shares[k, 0], d, diagonal,
                        &new_means[k, 0], &scatters[k, 0, 0],
                    )
        for k in range(count):
            recentre(counts[k], &means[k, 0], d, diagonal, &new_means[k, 0], &scatters[k, 0, 0])
    return log_likelihood


cdef inline void recentre(
    double count, const double* old_mean, Py_ssize_t d, bint diagonal, double* mean, double* scatter
) noexcept nogil:
    """Turn sums about the old mean, which lose no digits to an offset, into a mean and scatter."""
    cdef Py_ssize_t i, j
    for i in range(d):
        mean[i] = mean[i] / count if count > 0 else 0
        for j in range(i if diagonal else 0, i + 1):
            scatter[i * d + j] -= count * mean[i] * mean[j]
            scatter[j * d + i] = scatter[i * d + j]
    for i in range(d):
        mean[i] += old_mean[i]
