"""Maximum-likelihood variances and common axes under constraints on volume and shape.

``spreads`` are the diagonals of the components' scatter matrices in the axes at hand.
"""

import numpy as np

from libc.math cimport exp, fabs, log, sqrt

cdef enum:
    MAX_ROUNDS = 100


cdef inline double geometric_mean(const double* values, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(d):
        total += log(values[i])
    return exp(total / d)


cdef void share_shape(
    const double[:, ::1] spreads, const double[::1] counts, bint equal_volume, double[:, ::1] out
) noexcept nogil:
    """One shape for all. Unequal volumes have no closed form, so they alternate with the shape."""
    cdef Py_ssize_t count = spreads.shape[0], d = spreads.shape[1], k, i, _
    cdef double n = 0, total, change, volume
    for k in range(count):
        n += counts[k]
        out[k, 0] = 1
    cdef double* shape = &out[count, 0]
    for _ in range(MAX_ROUNDS):
        for i in range(d):
            total = 0
            for k in range(count):
                total += spreads[k, i] / out[k, 0]
            shape[i] = total / n
        if equal_volume:
            break
        change = 0
        for k in range(count):
            volume = 0
            for i in range(d):
                volume += spreads[k, i] / (shape[i] * counts[k] * d)
            change = max(change, fabs(volume / out[k, 0] - 1))
            out[k, 0] = volume
        if change < 1e-7:
            break
    for k in range(count):
        volume = out[k, 0]
        for i in range(d):
            out[k, i] = volume * shape[i]


cdef void solve_variances(
    const double[:, ::1] spreads,
    const double[::1] counts,
    bint equal_volume,
    Py_UCS4 shape,
    double[:, ::1] out,
) noexcept nogil:
    """``out`` has a row for each component and one more to work in."""
    cdef Py_ssize_t count = spreads.shape[0], d = spreads.shape[1], k, i
    cdef double n = 0, total = 0, size
    if shape == "E":
        share_shape(spreads, counts, equal_volume, out)
        return
    for k in range(count):
        if shape == "I":
            size = 0
            for i in range(d):
                size += spreads[k, i] / d
        else:
            size = geometric_mean(&spreads[k, 0], d) if equal_volume else 1
        n += counts[k]
        total += size
        for i in range(d):
            out[k, i] = 1 if shape == "I" else spreads[k, i] / size
            if not equal_volume:
                out[k, i] *= size / counts[k]
    if equal_volume:
        for k in range(count):
            for i in range(d):
                out[k, i] *= total / n


def variances(
    const double[:, ::1] spreads, const double[::1] counts, bint equal_volume, Py_UCS4 shape
):
    """The variances along fixed axes. ``shape`` is I (spherical), E (equal) or V (variable)."""
    out = np.empty((spreads.shape[0] + 1, spreads.shape[1]))
    solve_variances(spreads, counts, equal_volume, shape, out)
    return out[: spreads.shape[0]]


cdef inline void turn(
    double* a, double* b, Py_ssize_t size, double cosine, double sine
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        a[i], b[i] = cosine * a[i] + sine * b[i], cosine * b[i] - sine * a[i]


cdef double sweep(
    double[:, :, ::1] scatters,
    const double[:, ::1] precisions,
    double[:, ::1] axes,
    double negligible,
) noexcept nogil:
    """Turn each pair of axes by its best angle (Flury and Gautschi), and return what that gained.

    For fixed variances the deviance is ``along * cos(2 angle) + across * sin(2 angle)``.
    """
    cdef Py_ssize_t count = scatters.shape[2], d = axes.shape[0], i, j, k, row
    cdef double contrast, along, across, radius, gain, cosine, sine, total = 0
    for i in range(d):
        for j in range(i):
            along = across = 0
            for k in range(count):
                contrast = precisions[k, i] - precisions[k, j]
                along += contrast * (scatters[i, i, k] - scatters[j, j, k]) / 2
                across += contrast * scatters[i, j, k]
            radius = sqrt(along * along + across * across)
            gain = radius + along if along > 0 else across * across / (radius - along)
            if not gain > negligible:
                continue
            total += gain
            sine = sqrt(gain / (2 * radius))
            cosine = -across / (2 * radius * sine)
            turn(&axes[i, 0], &axes[j, 0], d, cosine, sine)
            turn(&scatters[i, 0, 0], &scatters[j, 0, 0], d * count, cosine, sine)
            for row in range(d):
                turn(&scatters[row, i, 0], &scatters[row, j, 0], count, cosine, sine)
    return total


def common_axes(
    double[:, :, ::1] scatters,
    const double[::1] counts,
    bint equal_volume,
    Py_UCS4 shape,
    double[:, ::1] axes,
    double least_gain,
):
    """Improve the shared ``axes`` (rows) in place, and return the variances along them.

    ``scatters``, shaped (d, d, components), are expressed in those axes and turn with them.
    """
    cdef Py_ssize_t count = scatters.shape[2], d = axes.shape[0], k, i, rounds
    out_array = np.empty((count + 1, d))
    cdef double[:, ::1] spreads = np.empty((count, d)), out = out_array
    cdef double largest, gain, total = 0
    cdef bint settled = False
    with nogil:
        for rounds in range(MAX_ROUNDS + 1):
            for k in range(count):
                largest = 0
                for i in range(d):
                    largest = max(largest, scatters[i, i, k])
                for i in range(d):
                    spreads[k, i] = max(scatters[i, i, k], 1e-15 * largest)
            solve_variances(spreads, counts, equal_volume, shape, out)
            if settled or rounds == MAX_ROUNDS:
                break
            for k in range(count):
                for i in range(d):
                    out[k, i] = 1 / out[k, i]
            gain = sweep(scatters, out, axes, least_gain / (d * d))
            total += gain
            # The next EM step resumes the search, so a long tail of small gains can wait.
            settled = gain <= max(least_gain, 0.02 * total)
    return out_array[:count]
