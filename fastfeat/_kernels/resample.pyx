"""Band-limited interpolation at uneven places."""

from libc.math cimport ceil, floor

from fastfeat._kernels.simd cimport LANES, load, real, splat, total, vector

cdef enum:
    # The pulse reaches this many samples to each side.
    REACH = 16


def interpolate(
    const real[:, :] windows, const double[::1] places, const real[:, ::1] pulse, real[:, ::1] out
):
    """The value of each window at each of at least two rising `places`, counted in samples.

    Row j of `pulse` weighs the 2 * REACH samples around a place that is j / (rows - 1) past a
    sample. Where places are more than a sample apart it is widened to match, against aliasing.
    """
    cdef Py_ssize_t n = windows.shape[1], last = places.shape[0] - 1, row, i, before, after
    cdef Py_ssize_t steps = pulse.shape[0] - 1
    cdef double place, gap
    with nogil:
        for row in range(windows.shape[0]):
            for i in range(last + 1):
                before, after = max(i - 1, 0), min(i + 1, last)
                place, gap = places[i], (places[after] - places[before]) / (after - before)
                if gap <= 1 and REACH <= place < n - REACH:
                    out[row, i] = tabled(&windows[row, 0], place, &pulse[0, 0], steps)
                else:
                    gap = max(gap, 1)
                    out[row, i] = widened(&windows[row, 0], n, place, gap, &pulse[0, 0], steps)


cdef inline real tabled(
    const real* x, double place, const real* pulse, Py_ssize_t steps
) noexcept nogil:
    cdef Py_ssize_t sample = <Py_ssize_t>place, k = 0
    cdef double past = (place - sample) * steps
    cdef const real* weights = pulse + <Py_ssize_t>past * 2 * REACH
    cdef vector values, lower = splat(0), upper = splat(0)
    while k < 2 * REACH:
        values = load(x + sample - REACH + 1 + k)
        lower += values * load(weights + k)
        upper += values * load(weights + 2 * REACH + k)
        k += LANES
    return total(lower + (upper - lower) * <real>(past - floor(past)))


cdef inline real widened(
    const real* x, Py_ssize_t n, double place, double width, const real* pulse, Py_ssize_t steps
) noexcept nogil:
    """Beyond its ends, the window keeps its first and last values."""
    cdef Py_ssize_t sample, tap
    cdef double summed = 0, weights = 0, weight, distance, past
    cdef const real* below
    for sample in range(
        <Py_ssize_t>floor(place - REACH * width) + 1, <Py_ssize_t>ceil(place + REACH * width)
    ):
        distance = min(max(REACH + (place - sample) / width, 0), 2 * REACH - 1e-9)
        tap = <Py_ssize_t>distance
        past = (distance - tap) * steps
        below = pulse + <Py_ssize_t>past * 2 * REACH + 2 * REACH - 1 - tap
        weight = below[0] + (below[2 * REACH] - below[0]) * (past - floor(past))
        summed += weight * x[min(max(sample, 0), n - 1)]
        weights += weight
    return summed / weights
