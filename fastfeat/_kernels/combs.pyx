"""Lines over their local background, and the search for evenly spaced combs of them.

Frequencies are in bins. A line's strength is log(1 + power / background).
"""

from cython cimport floating
from libc.math cimport NAN, ceil, isfinite, log
from libc.string cimport memcpy

from fastfeat._kernels.scratch cimport Scratch

cdef enum:
    HARMONICS = 4
    # The fewest bins that a median is taken over.
    NARROWEST_BLOCK = 21
    # The last axis of `search`'s output.
    STRENGTH = 0
    SIDEBANDS = 1
    SMEAR = 2
    SCALE = 3


cdef struct Lines:
    float* ratios
    Py_ssize_t n


def divide_by_background(float[:, ::1] power, const double[::1] shaft):
    """Divide each row, in place, by a line through the medians of blocks of its bins.

    Blocks widen with frequency up to twice `shaft`. A row with no background becomes NaN.
    """
    cdef Py_ssize_t n = power.shape[1], row, k
    cdef Scratch scratch = Scratch()
    cdef float* work = <float*>scratch.take(2 * n * sizeof(float))
    with nogil:
        for row in range(power.shape[0]):
            if not flatten(&power[row, 0], n, <Py_ssize_t>(2 * shaft[row]), work):
                for k in range(n):
                    power[row, k] = NAN


cdef inline bint flatten(float* power, Py_ssize_t n, Py_ssize_t widest, float* work) noexcept nogil:
    cdef Py_ssize_t start = 1, done = 0, width, middle
    cdef float level, previous = 0
    while start < n:
        width = max(<Py_ssize_t>NARROWEST_BLOCK, min(start, widest)) | 1
        if n - start < 2 * width:
            width = n - start
        level, middle = median(power + start, width, work), start + width // 2
        if not (level > 0 and isfinite(level)):
            return False
        divide_by_ramp(power + done, middle - done, previous if done else level, level)
        start, done, previous = start + width, middle, level
    divide_by_ramp(power + done, n - done, previous, previous)
    return done > 0


cdef inline void divide_by_ramp(float* x, Py_ssize_t n, float first, float last) noexcept nogil:
    cdef float step = (last - first) / n
    cdef int k
    for k in range(<int>n):
        x[k] /= first + step * k


cdef inline float median(const float* x, Py_ssize_t n, float* work) noexcept nogil:
    """The value of rank n // 2, by a quickselect whose inner loop has no branch."""
    cdef float* below = work
    cdef float* above = work + n
    cdef Py_ssize_t rank = n // 2, n_below, n_above, i
    cdef float pivot, value
    while True:
        pivot, n_below, n_above = x[n // 2], 0, 0
        for i in range(n):
            value = below[n_below] = above[n_above] = x[i]
            n_below += value < pivot
            n_above += value > pivot
        if rank < n_below:
            x, n = below, n_below
        elif rank >= n - n_above:
            x, rank, n = above, rank - (n - n_above), n_above
        else:
            return pivot


def search(
    const float[:, ::1] ratios, const double[::1] shaft, const double[:, ::1] combs,
    double tolerance, double[:, :, ::1] out,
):
    """Fit each comb to each row, within `tolerance` of its place, and measure it.

    A row of `combs` holds its order, the spacing of its sidebands in orders, and the number of
    harmonics to discount it by: if not 0, the combs after it do not get credit for its lines.
    """
    cdef Py_ssize_t n = ratios.shape[1], row, comb
    cdef Scratch scratch = Scratch()
    cdef Lines lines = Lines(<float*>scratch.take(n * sizeof(float)), n)
    cdef float* spare = <float*>scratch.take(n * sizeof(float))
    cdef double nominal, spacing, scale
    cdef int fitted
    with nogil:
        for row in range(ratios.shape[0]):
            memcpy(lines.ratios, &ratios[row, 0], n * sizeof(float))
            for comb in range(combs.shape[0]):
                nominal, spacing = combs[comb, 0] * shaft[row], combs[comb, 1] * shaft[row]
                scale = best_scale(lines, nominal, HARMONICS, tolerance)
                out[row, comb, SCALE] = scale
                out[row, comb, STRENGTH] = strength(lines, nominal * scale, 0)
                out[row, comb, SIDEBANDS] = (
                    strength(lines, nominal * scale, -spacing * scale)
                    + strength(lines, nominal * scale, spacing * scale)
                ) / 2
                out[row, comb, SMEAR] = smear(lines, nominal, tolerance)
                fitted = <int>combs[comb, 2]
                if fitted:
                    discount(lines, nominal * best_scale(lines, nominal, fitted, tolerance), spare)


cdef inline double ratio_at(Lines lines, double frequency) noexcept nogil:
    """What the spectrum does not reach counts as background."""
    return lines.ratios[<Py_ssize_t>(frequency + 0.5)] if 0 <= frequency < lines.n - 1 else 1


cdef inline double product(Lines lines, double step, double offset, int count) noexcept nogil:
    cdef double result = 1
    cdef int harmonic
    for harmonic in range(1, count + 1):
        result *= 1 + ratio_at(lines, harmonic * step + offset)
    return result


cdef inline double strength(Lines lines, double step, double offset) noexcept nogil:
    return log(product(lines, step, offset, HARMONICS)) / HARMONICS


cdef inline double best_scale(
    Lines lines, double nominal, int count, double tolerance
) noexcept nogil:
    """One scale for all harmonics, in steps that move the highest by half a bin at most."""
    cdef Py_ssize_t steps = <Py_ssize_t>(2 * tolerance * count * nominal) + 1, i
    cdef double scale, value, best = 1, most = product(lines, nominal, 0, count)
    for i in range(-steps, steps + 1):
        scale = 1 + tolerance / steps * i
        value = product(lines, nominal * scale, 0, count)
        if value > most:
            best, most = scale, value
    return best


cdef inline double smear(Lines lines, double nominal, double tolerance) noexcept nogil:
    """The mean strength of all bins that the first two harmonics could be in."""
    cdef Py_ssize_t first, last, k
    cdef double summed = 0, running
    cdef int harmonic
    for harmonic in range(1, 3):
        first = <Py_ssize_t>(harmonic * nominal * (1 - tolerance))
        last = <Py_ssize_t>(harmonic * nominal * (1 + tolerance)) + 1
        running = 1
        for k in range(first, last + 1):
            running *= 1 + ratio_at(lines, k)
            if k == last or running > 1e200:
                summed += log(running) / (last + 1 - first)
                running = 1
    return summed / 2


cdef inline void discount(Lines lines, double step, float* spare) noexcept nogil:
    """Cap each line of a comb by how far it stands above that comb's other lines.

    They are taken two places away, since the next ones may be a true fault's sidebands.
    """
    cdef Lines before = Lines(<float*>memcpy(spare, lines.ratios, lines.n * sizeof(float)), lines.n)
    cdef Py_ssize_t harmonic = 3, k, place
    cdef float others, ratio
    while harmonic * step < lines.n - 3:
        others = peak(before, (harmonic - 2) * step) * peak(before, (harmonic + 2) * step)
        place = <Py_ssize_t>(harmonic * step)
        for k in range(place - 1, place + 3):
            ratio = before.ratios[k]
            if ratio < others:
                lines.ratios[k] = ratio * (ratio / others)
        harmonic += 1


cdef inline float peak(Lines lines, double frequency) noexcept nogil:
    return <float>max(ratio_at(lines, frequency - 0.5), ratio_at(lines, frequency + 0.5))


def harmonic_peaks(
    const floating[:, ::1] amplitudes, const double[:, ::1] nominal, double[:, :, ::1] out
):
    """The peaks of Vieira et al.: near each `nominal` line, then near multiples of its peak."""
    cdef Py_ssize_t n = amplitudes.shape[1], row, fault, harmonic, first, k
    cdef double line
    with nogil:
        for row in range(amplitudes.shape[0]):
            for fault in range(nominal.shape[1]):
                line = nominal[row, fault]
                first = highest(&amplitudes[row, 0], n, 0.95 * line - 5, 1.05 * line + 10)
                for harmonic in range(out.shape[2]):
                    line = (harmonic + 1) * first
                    k = highest(&amplitudes[row, 0], n, 0.95 * line - 1, 1.05 * line + 2)
                    out[row, fault, harmonic] = amplitudes[row, k] if first and k else NAN


cdef inline Py_ssize_t highest(
    const floating* x, Py_ssize_t n, double low, double high
) noexcept nogil:
    """The highest bin from `low` up to but not including `high`, or 0 if there is none."""
    # The slack keeps an edge that is a whole number from falling either way by rounding.
    cdef Py_ssize_t start = <Py_ssize_t>ceil(min(max(low - 1e-9, 1), n))
    cdef Py_ssize_t stop = <Py_ssize_t>ceil(min(high - 1e-9, n)), best = start, k
    for k in range(start, stop):
        if x[k] > x[best]:
            best = k
    return best if start < stop else 0
