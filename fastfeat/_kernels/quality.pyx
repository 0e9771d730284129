"""Quality flags: two quick passes over each window, and a closer look at the few that need one."""

from libc.math cimport INFINITY, fabs, pow, round, sqrt
from libc.stdint cimport uint64_t

from fastfeat._kernels.simd cimport (
    LANES, bits, count_bits, equal, greater, greatest, least, load, lowest_bit, prefetch, real,
    splat, total, vabs, vector, vmax, vmin,
)

# The bits, in the order of FLAGS.
cdef enum:
    NONFINITE = 1
    FLAT = 2
    CLIPPED = 4
    DROPOUT = 8

cdef enum:
    MIN_HITS = 3  # samples at the two extremes together, below which nothing can be told
    MIN_DROPOUT = 32
    BESIDE = 12  # samples on each side of a run that show how lively the signal is
    N_LEVELS = 10
    MAX_TIES = 2  # among those levels, for their crowding to be measured

cdef double CHANCE = 5e-5  # how seldom an unclipped signal may tie at its extremes

cdef struct Range:
    real low, high
    bint finite

# The values nearest one extreme, outermost first, as distances from that extreme.
cdef struct Levels:
    double depth[N_LEVELS]
    Py_ssize_t count[N_LEVELS]
    int found
    real reach  # deeper samples are not among them
    bint has_plateau
    double nearest, furthest  # of the samples that come just before the extreme


def flag(const real[:, :] windows, unsigned char[::1] out):
    cdef Py_ssize_t row, last = windows.shape[0] - 1
    with nogil:
        for row in range(windows.shape[0]):
            out[row] = flags_of(&windows[row, 0], windows.shape[1], &windows[min(row + 1, last), 0])


cdef inline int flags_of(const real* x, Py_ssize_t n, const real* upcoming) noexcept nogil:
    cdef Range extent = range_of(x, n, upcoming)
    cdef int flags = 0
    if not extent.finite:
        return NONFINITE
    if extent.low == extent.high:
        return FLAT
    if has_dropout(x, n, extent):
        flags = DROPOUT
    if count_hits(x, n, extent, upcoming) >= MIN_HITS and is_clipped(x, n, extent, flags):
        flags |= CLIPPED
    return flags


cdef inline Range range_of(const real* x, Py_ssize_t n, const real* upcoming) noexcept nogil:
    cdef vector a, b, c, d, low = splat(x[0]), high = low, poison = splat(0)
    cdef Py_ssize_t i = 0
    cdef Range extent
    cdef double rest
    while i + 4 * LANES <= n:
        # Each pass fetches half of the next window, which keeps the memory bus busy.
        prefetch(upcoming + i // 2)
        a, b = load(x + i), load(x + i + LANES)
        c, d = load(x + i + 2 * LANES), load(x + i + 3 * LANES)
        low = vmin(low, vmin(vmin(a, b), vmin(c, d)))
        high = vmax(high, vmax(vmax(a, b), vmax(c, d)))
        poison += (a * 0 + b * 0) + (c * 0 + d * 0)  # NaN, unless all four are finite
        i += 4 * LANES
    extent.low, extent.high, rest = least(low), greatest(high), total(poison)
    for i in range(i, n):
        extent.low, extent.high = min(extent.low, x[i]), max(extent.high, x[i])
        rest += x[i] * 0
    extent.finite = rest == 0
    return extent


cdef inline Py_ssize_t count_hits(
    const real* x, Py_ssize_t n, Range extent, const real* upcoming
) noexcept nogil:
    cdef vector v, low = splat(extent.low), high = splat(extent.high)
    cdef Py_ssize_t i = 0, hits = 0
    cdef uint64_t at_extreme
    cdef int k
    while i + 4 * LANES <= n:
        prefetch(upcoming + (n + i) // 2)
        at_extreme = 0
        for k in range(4):
            v = load(x + i + k * LANES)
            at_extreme |= bits(equal(v, low) | equal(v, high)) << (k * LANES)
        if at_extreme:
            hits += count_bits(at_extreme)
        i += 4 * LANES
    for i in range(i, n):
        hits += x[i] == extent.low or x[i] == extent.high
    return hits


cdef inline double smallest_step(const real* x, Py_ssize_t n) noexcept nogil:
    """The converter's step, or more."""
    cdef real step, smallest = INFINITY
    cdef vector steps
    cdef Py_ssize_t block, i, k
    for block in range((n - 2) // LANES + 1):
        i = 1 + block * LANES
        if i + LANES <= n:
            steps = vabs(load(x + i) - load(x + i - 1))
            if not bits(greater(splat(smallest), steps) & greater(steps, splat(0))):
                continue
        for k in range(i, min(i + LANES, n)):
            step = fabs(x[k] - x[k - 1])
            if 0 < step < smallest:
                smallest = step
    return smallest


cdef inline bint has_dropout(const real* x, Py_ssize_t n, Range extent) noexcept nogil:
    """A long run of one value, beside which the signal is too lively to have rested."""
    cdef Py_ssize_t start, stop, i = 0, stride = MIN_DROPOUT // 2
    cdef double step = 0
    while i + stride < n:
        # Every long run holds two neighbours on this grid. One at an extreme is clipping,
        # unless a signal with an offset fell to zero.
        if x[i] != x[i + stride] or not (x[i] == 0 or extent.low < x[i] < extent.high):
            i += stride
            continue
        start, stop = i, i + 1
        while start > 0 and x[start - 1] == x[i]:
            start -= 1
        while stop < n and x[stop] == x[i]:
            stop += 1
        if stop - start >= MIN_DROPOUT:
            step = step or smallest_step(x, n)
            if (
                strays(x, max(0, start - BESIDE), start, x[i], 5 * step)
                and strays(x, stop, min(n, stop + BESIDE), x[i], 5 * step)
            ):
                return True
        i = stop
    return False


cdef inline bint strays(
    const real* x, Py_ssize_t start, Py_ssize_t stop, double value, double distance
) noexcept nogil:
    """Whether these samples leave `value` by more than `distance`, or there are none."""
    cdef Py_ssize_t i
    for i in range(start, stop):
        if fabs(x[i] - value) > distance:
            return True
    return start == stop


cdef bint is_clipped(const real* x, Py_ssize_t n, Range extent, int flags) noexcept nogil:
    cdef double span = <double>extent.high - extent.low, step = smallest_step(x, n), crowd
    cdef Levels top, bottom
    top = levels_near(x, n, extent.high, span, flags)
    if piles_up(&top, span, step):
        return True
    bottom = levels_near(x, n, extent.low, span, flags)
    if piles_up(&bottom, span, step):
        return True
    # A converter's two rails differ by one step, so hits on either count together.
    if fabs(<double>extent.high + extent.low) <= 1.5 * step:
        crowd = (crowding(&top, span) + crowding(&bottom, span)) / 2
        return too_many_ties(top.count[0] + bottom.count[0], step * crowd)
    return (
        too_many_ties(top.count[0], step * crowding(&top, span))
        or too_many_ties(bottom.count[0], step * crowding(&bottom, span))
    )


cdef inline Levels levels_near(
    const real* x, Py_ssize_t n, real extreme, double span, int flags
) noexcept nogil:
    # A short reach first, since a slow rise to the extreme makes every sample a new level.
    cdef Levels levels = levels_within(x, n, extreme, span, span / 32)
    if levels.found < N_LEVELS:
        levels = levels_within(x, n, extreme, span, INFINITY)
    if flags & DROPOUT and extreme == 0:  # the zeros of a dropout are no rail
        levels.found = 0
    return levels


cdef Levels levels_within(
    const real* x, Py_ssize_t n, real extreme, double span, real reach
) noexcept nogil:
    cdef Levels levels
    cdef vector v, rail = splat(extreme)
    cdef uint64_t near, plateau
    cdef Py_ssize_t i = 0
    levels.found, levels.depth[0], levels.count[0], levels.has_plateau = 1, 0, 0, False
    levels.reach, levels.nearest, levels.furthest = reach, INFINITY, 0
    while i < n:
        if i < 2 or i + LANES > n:
            tally(&levels, x, i, extreme, span)
            i += 1
            continue
        v = load(x + i)
        near = bits(greater(splat(levels.reach), vabs(v - rail)))
        if near:
            plateau = bits(equal(v, rail) & equal(load(x + i - 1), v) & equal(load(x + i - 2), v))
            levels.count[0] += count_bits(plateau)
            levels.has_plateau |= plateau != 0
            near &= ~plateau
            while near:
                tally(&levels, x, i + lowest_bit(near), extreme, span)
                near &= near - 1
        i += LANES
    return levels


cdef void tally(
    Levels* levels, const real* x, Py_ssize_t i, real extreme, double span
) noexcept nogil:
    """Count one sample at its level, if that is among the outermost so far."""
    cdef real depth = fabs(x[i] - extreme)
    cdef double rounding = span * 2.5e-7
    cdef int at = 0, k
    if depth >= levels.reach:
        return
    if depth == 0 and i >= 2 and x[i - 1] == extreme and x[i - 2] == extreme:
        levels.has_plateau = True
    elif depth == 0 and i >= 1 and x[i - 1] != extreme:
        levels.nearest = min(levels.nearest, fabs(x[i - 1] - extreme))
        levels.furthest = max(levels.furthest, fabs(x[i - 1] - extreme))
    while at < levels.found and levels.depth[at] + rounding < depth:
        at += 1
    if at < levels.found and levels.depth[at] - rounding <= depth:
        levels.count[at] += 1
        # Ties here settle `crowding`, so the many deeper samples of a coarse signal are spared.
        if at > 0 and levels.count[at] > MAX_TIES + 1 and levels.found >= 4:
            levels.reach = min(levels.reach, levels.depth[max(at, 3)] + rounding)
    elif at < N_LEVELS:
        levels.found = min(levels.found + 1, <int>N_LEVELS)
        for k in range(levels.found - 1, at, -1):
            levels.depth[k], levels.count[k] = levels.depth[k - 1], levels.count[k - 1]
        levels.depth[at], levels.count[at] = depth, 1
        if levels.found == N_LEVELS:
            levels.reach = min(levels.reach, levels.depth[N_LEVELS - 1] + rounding)


cdef inline bint piles_up(const Levels* levels, double span, double step) noexcept nogil:
    """Whether the extreme holds more samples than the top of a smooth, quantised peak can."""
    cdef double approaches = levels.furthest - levels.nearest
    if levels.found < 4:
        return False
    if span > 8 * step and levels.count[0] > 3 * (levels.count[1] + levels.count[2]) + 1:
        # A tone in step with the sampling ties at every peak, but always by the same approach.
        if levels.has_plateau or approaches > 2 * sqrt(levels.depth[1] * span):
            return True
    return levels.has_plateau and levels.depth[1] > span / 1000 and not is_on_a_grid(levels)


cdef inline bint is_on_a_grid(const Levels* levels) noexcept nogil:
    """Whether the levels are a few converter steps apart, as they are below a natural plateau."""
    cdef double steps
    cdef int first_gap, k
    for first_gap in range(1, 6):
        for k in range(2, 4):
            steps = levels.depth[k] * first_gap / levels.depth[1]
            if fabs(steps - round(steps)) > 0.05:
                break
        else:
            return True
    return False


cdef inline double crowding(const Levels* levels, double span) noexcept nogil:
    """Samples per unit just inside an extreme. Infinite for a round or recurring peak."""
    cdef Py_ssize_t count = 0, ties = 0
    cdef int k
    if levels.found < N_LEVELS or levels.furthest <= span / 10:
        return INFINITY
    for k in range(1, N_LEVELS):
        count += levels.count[k]
        ties += levels.count[k] - 1 + (levels.depth[k] < 1.002 * levels.depth[k - 1])
    return count / levels.depth[N_LEVELS - 1] if ties <= MAX_TIES else INFINITY


cdef inline bint too_many_ties(Py_ssize_t hits, double chance_of_one) noexcept nogil:
    return hits >= MIN_HITS and pow(chance_of_one, hits - 1) < CHANCE
