"""The mean of the two not-a-knot cubic splines through a signal's knots.

Entry k of the merged list of knots is tied to entries k - 2 and k + 2. A step of cyclic reduction
doubles that distance, and once it spans whole vectors, every lane has a system of its own. So all
the work runs on adjacent memory, for both envelopes at once.
"""

from libc.stdint cimport int32_t, uint64_t

from fastfeat._kernels.knots cimport (
    WORD, Knots, are_dense, envelope_size, last_knot, turns_in_vector,
)
from fastfeat._kernels.simd cimport (
    LANES, count_bits, delayed, greater, indices, lane_numbers, load, pick, reciprocal, splat,
    store, vector, where,
)

cdef enum:
    # The distance at which elimination takes over: 4, or 8 to fill a vector of AVX-512.
    STRIDE = 4 + 4 * (LANES // 8)
    # Elimination scales its diagonal back to 1 after this many rows, before it can underflow.
    RESCALE_EVERY = 64 * STRIDE
    # From this many samples on, a piece is worth a loop that stops exactly at its end.
    LONG_PIECE = 6 * LANES


cdef struct System:
    # Row k: below[k] q[k - distance] + q[k] + above[k] q[k + distance] = right[k],
    # where q is a sixth of the spline's second derivative.
    double* below
    double* above
    double* right


cdef struct Row:
    vector below, diagonal, above, right


cdef struct Cubic:
    vector c0, c1, c2, c3


cdef struct Pieces:
    # From `knots.sample[k]` on, the mean envelope is c0[k] + c1[k] u + c2[k] u^2 + c3[k] u^3.
    double* c0
    double* c1
    double* c2
    double* c3


cdef inline double* solve_splines(Knots* knots, System system) noexcept nogil:
    """Return q for every knot. It lies in the memory of `system.right`."""
    cdef Py_ssize_t side, last
    write_rows(knots, system)
    for side in range(2):
        write_end_rows(knots, side, system)
    if STRIDE == 8:
        system = reduce(system, knots.count, 2)
    system = eliminate(system, knots.count)
    substitute(system, knots.count)
    for side in range(2):
        last = last_knot(knots, side)
        if envelope_size(knots, side) == 3:
            system.right[side] = system.right[last] = system.right[side + 2]
        elif envelope_size(knots, side) > 3:
            continue_to_end(knots.time, system.right, side, 2)
            continue_to_end(knots.time, system.right, last, -2)
    return system.right


cdef inline void write_rows(Knots* knots, System system) noexcept nogil:
    cdef const double* t = knots.time
    cdef const double* y = knots.value
    cdef vector before, after, inverse, below
    cdef Py_ssize_t k = 0, count = knots.count
    while k < count:
        before, after = load(t + k) - load(t + k - 2), load(t + k + 2) - load(t + k)
        inverse = reciprocal(before * after * (2 * (before + after)))
        below = before * (before * after) * inverse
        store(system.below + k, below)
        store(system.above + k, 0.5 - below)
        store(
            system.right + k,
            ((load(y + k + 2) - load(y + k)) * before - (load(y + k) - load(y + k - 2)) * after)
            * inverse,
        )
        k += LANES


cdef inline void write_end_rows(Knots* knots, Py_ssize_t side, System system) noexcept nogil:
    """Take the end knots out of one envelope's system. Two knots give a line, three a parabola."""
    cdef Py_ssize_t last = last_knot(knots, side)
    set_row(system, side, 0, 0, 0)
    set_row(system, last, 0, 0, 0)
    if envelope_size(knots, side) == 3:
        set_row(system, side + 2, 0, 0, system.right[side + 2] * (2.0 / 3.0))
    elif envelope_size(knots, side) > 3:
        drop_knot(system.below + side + 2, system.above + side + 2, system.right + side + 2)
        drop_knot(system.above + last - 2, system.below + last - 2, system.right + last - 2)


cdef inline void set_row(
    System system, Py_ssize_t k, double below, double above, double right
) noexcept nogil:
    system.below[k], system.above[k], system.right[k] = below, above, right


cdef inline void drop_knot(double* outward, double* inward, double* right) noexcept nogil:
    """Not-a-knot: q is linear across this knot, so the end's q follows from the next two."""
    cdef double inverse = 1 / (outward[0] + 2 * inward[0])
    right[0] *= 2 * inward[0] * inverse
    inward[0] = (inward[0] - outward[0]) * inverse
    outward[0] = 0


cdef inline void continue_to_end(
    const double* t, double* q, Py_ssize_t end, Py_ssize_t step
) noexcept nogil:
    cdef Py_ssize_t near = end + step, far = near + step
    q[end] = q[near] + (q[far] - q[near]) * ((t[end] - t[near]) / (t[far] - t[near]))


cdef inline void clear_rows(System system, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(STRIDE // LANES):
        store(system.below + start + i * LANES, splat(0))
        store(system.above + start + i * LANES, splat(0))
        store(system.right + start + i * LANES, splat(0))


cdef inline System begin_pass(System rows, Py_ssize_t count) noexcept nogil:
    """Give the end rows empty neighbours. The pass writes over rows that it is done with."""
    clear_rows(rows, -STRIDE)
    clear_rows(rows, count)
    # The last vector's spare rows have neighbours too, and a stray NaN there would spread.
    clear_rows(rows, count + STRIDE)
    return System(rows.below - STRIDE, rows.above - STRIDE, rows.right - STRIDE)


cdef inline Row reduced_row(System rows, Py_ssize_t k, Py_ssize_t distance) noexcept nogil:
    """Row k with its two neighbours eliminated, which ties it to rows twice as far."""
    cdef Py_ssize_t up = k - distance, down = k + distance
    cdef vector below = load(rows.below + k), above = load(rows.above + k)
    return Row(
        below * load(rows.below + up),
        below * load(rows.above + up) - 1 + above * load(rows.below + down),
        above * load(rows.above + down),
        below * load(rows.right + up) - load(rows.right + k) + above * load(rows.right + down),
    )


cdef inline System reduce(System rows, Py_ssize_t count, Py_ssize_t distance) noexcept nogil:
    cdef System reduced = begin_pass(rows, count)
    cdef Row row
    cdef vector inverse
    cdef Py_ssize_t k = 0
    while k < count:
        row = reduced_row(rows, k, distance)
        inverse = reciprocal(row.diagonal)
        store(reduced.below + k, row.below * inverse)
        store(reduced.above + k, row.above * inverse)
        store(reduced.right + k, row.right * inverse)
        k += LANES
    return reduced


cdef inline System eliminate(System rows, Py_ssize_t count) noexcept nogil:
    """A last reduction, and the forward half of the Thomas algorithm on STRIDE systems at once.

    A row is multiplied by the diagonal before it, so that no row waits for a division.
    """
    cdef System upper = begin_pass(rows, count)
    cdef Row previous[STRIDE]
    cdef Row row
    cdef vector inverse
    cdef Py_ssize_t start = 0, stop, i, k
    while start < count:
        for i in range(STRIDE // LANES):
            k = start - STRIDE + i * LANES
            previous[i] = Row(splat(0), splat(1), splat(0), splat(0))
            if start:
                previous[i].above = load(upper.above + k)
                previous[i].right = load(upper.right + k)
        stop = min(count, start + RESCALE_EVERY)
        while start < stop:
            for i in range(STRIDE // LANES):
                k = start + i * LANES
                row = previous[i] = without_below(reduced_row(rows, k, STRIDE // 2), previous[i])
                inverse = reciprocal(row.diagonal)
                store(upper.above + k, row.above * inverse)
                store(upper.right + k, row.right * inverse)
            start += STRIDE
    return upper


cdef inline Row without_below(Row row, Row previous) noexcept nogil:
    return Row(
        splat(0),
        row.diagonal * previous.diagonal - row.below * previous.above,
        row.above * previous.diagonal,
        row.right * previous.diagonal - row.below * previous.right,
    )


cdef inline void substitute(System rows, Py_ssize_t count) noexcept nogil:
    """The backward half. It leaves q in `rows.right`."""
    cdef vector following[STRIDE]
    cdef Py_ssize_t start = (count - 1) // STRIDE * STRIDE, i, k
    for i in range(STRIDE // LANES):
        following[i] = splat(0)
    while start >= 0:
        for i in range(STRIDE // LANES):
            k = start + i * LANES
            following[i] = load(rows.right + k) - load(rows.above + k) * following[i]
            store(rows.right + k, following[i])
        start -= STRIDE


cdef inline Cubic cubic_from(
    const double* t, const double* y, const double* q, vector inverse
) noexcept nogil:
    """An envelope from one of its knots to its next, in the time since the first."""
    cdef vector width = load(t + 2) - load(t), here = load(q)
    return Cubic(
        load(y),
        (load(y + 2) - load(y)) * inverse - width * (2 * here + load(q + 2)),
        3 * here,
        (load(q + 2) - here) * inverse,
    )


cdef inline Cubic plus_advanced(Cubic a, Cubic b, vector step) noexcept nogil:
    """The sum of two cubics, of which `b` has its origin `step` earlier."""
    cdef vector c2 = b.c2 + b.c3 * step, c1 = b.c1 + c2 * step, later = c2 + b.c3 * step
    return Cubic(
        a.c0 + b.c0 + c1 * step, a.c1 + c1 + later * step, a.c2 + later + b.c3 * step, a.c3 + b.c3
    )


cdef inline void average_envelopes(Knots* knots, const double* q, Pieces pieces) noexcept nogil:
    """Between two merged knots both envelopes are single cubics, so their mean is one too."""
    cdef const double* t = knots.time
    cdef const double* y = knots.value
    cdef vector zero = splat(0)
    cdef Cubic own = Cubic(zero, zero, zero, zero), earlier, other, both
    cdef double lags[LANES]
    cdef vector inverse = reciprocal(load(t + 2) - load(t))
    cdef Py_ssize_t k = 0, i, stop = knots.count - 2
    cdef bint has_plateaus = knots.has_plateaus
    while k < stop:
        earlier, own = own, cubic_from(t + k, y + k, q + k, inverse)
        # One round early, so that the steps below need not queue behind a division.
        inverse = reciprocal(load(t + k + LANES + 2) - load(t + k + LANES))
        # The other envelope's cubic starts one knot earlier.
        other = Cubic(
            delayed(earlier.c0, own.c0), delayed(earlier.c1, own.c1),
            delayed(earlier.c2, own.c2), delayed(earlier.c3, own.c3),
        )
        both = plus_advanced(own, other, load(t + k) - load(t + k - 1))
        if has_plateaus:
            for i in range(LANES):
                lags[i] = knots.sample[k + i] - t[k + i]
            both = plus_advanced(Cubic(zero, zero, zero, zero), both, load(lags))
        store(pieces.c0 + k, 0.5 * both.c0)
        store(pieces.c1 + k, 0.5 * both.c1)
        store(pieces.c2 + k, 0.5 * both.c2)
        store(pieces.c3 + k, 0.5 * both.c3)
        k += LANES


cdef inline double* subtract_mean_envelope(
    const double* x, Py_ssize_t n, Knots* knots, Pieces pieces, double* out, double* spare
) noexcept nogil:
    """`out` may be `x`, which halves the memory in use. The result is there, or else in `spare`."""
    cdef Py_ssize_t usual = n // (knots.count - 3)
    cdef const double* ends = knots.value + knots.count - 2
    cdef double last = x[n - 1] - 0.5 * (ends[0] + ends[1])
    if are_dense(knots, n) and not knots.has_plateaus:
        subtract_by_vectors(x, n, knots, pieces, out)
    elif usual >= LONG_PIECE:
        subtract_long_pieces(x, knots, pieces, out)
    else:
        out = spare
        if usual < 0.6 * LANES:
            subtract_short_pieces(x, knots, pieces, out, 1)
        elif usual < 1.5 * LANES:
            subtract_short_pieces(x, knots, pieces, out, 2)
        else:
            subtract_short_pieces(x, knots, pieces, out, 4)
    out[n - 1] = last
    return out


cdef inline vector value_at(Cubic c, vector u) noexcept nogil:
    return c.c0 + u * (c.c1 + u * (c.c2 + u * c.c3))


cdef inline void subtract(const double* x, vector envelope, double* out) noexcept nogil:
    store(out, load(x) - envelope)


cdef inline Cubic piece(Pieces pieces, Py_ssize_t k) noexcept nogil:
    return Cubic(splat(pieces.c0[k]), splat(pieces.c1[k]), splat(pieces.c2[k]), splat(pieces.c3[k]))


cdef inline void subtract_by_vectors(
    const double* x, Py_ssize_t n, Knots* knots, Pieces pieces, double* out
) noexcept nogil:
    """Each lane picks its piece, by counting the knots that it has passed."""
    cdef const double* t = knots.time
    cdef vector times = lane_numbers()
    cdef uint64_t turns, here
    cdef const indices* shuffles = knots.shuffles.passed
    cdef indices passed
    cdef Cubic mean
    cdef Py_ssize_t word, k = 1, first
    cdef int i
    for word in range((n + WORD - 2) // WORD):
        turns = knots.turns[word]
        for i in range(WORD // LANES):
            here = turns_in_vector(turns, i)
            first, passed = k + (here & 1), shuffles[here]
            mean = Cubic(
                pick(load(pieces.c0 + first), passed), pick(load(pieces.c1 + first), passed),
                pick(load(pieces.c2 + first), passed), pick(load(pieces.c3 + first), passed),
            )
            subtract(x, value_at(mean, times - pick(load(t + first), passed)), out)
            k += count_bits(here)
            times += <double>LANES
            x += LANES
            out += LANES


cdef inline void subtract_long_pieces(
    const double* x, Knots* knots, Pieces pieces, double* out
) noexcept nogil:
    """By aligned vectors. One that holds a knot keeps its earlier lanes from the pieces before."""
    cdef const int32_t* sample = knots.sample
    cdef Cubic mean
    cdef vector u, envelope = splat(0)
    cdef Py_ssize_t k, i = 0, stop
    for k in range(1, knots.count - 2):
        mean, stop = piece(pieces, k), sample[k + 1] - LANES
        u = lane_numbers() + <double>(i - sample[k])
        envelope = where(greater(splat(0), u), envelope, value_at(mean, u))
        while i + LANES <= stop:
            subtract(x + i, envelope, out + i)
            subtract(x + i + LANES, value_at(mean, u + <double>LANES), out + i + LANES)
            u += <double>(2 * LANES)
            i += 2 * LANES
            envelope = value_at(mean, u)
        if i <= stop:
            subtract(x + i, envelope, out + i)
            i += LANES
            envelope = value_at(mean, u + <double>LANES)
    subtract(x + i, envelope, out + i)


cdef inline void subtract_short_pieces(
    const double* x, Knots* knots, Pieces pieces, double* out, int run
) noexcept nogil:
    """A piece is written in runs of whole vectors, and the next piece overwrites the excess.

    Runs that cover most pieces in one go keep the branch predictable.
    """
    cdef const int32_t* sample = knots.sample
    cdef Cubic mean
    cdef vector u
    cdef Py_ssize_t k, i, stop
    cdef int _
    for k in range(1, knots.count - 2):
        mean = piece(pieces, k)
        i, stop, u = sample[k], sample[k + 1], lane_numbers()
        while True:
            for _ in range(run):
                subtract(x + i, value_at(mean, u), out + i)
                u += <double>LANES
                i += LANES
            if i >= stop:
                break
