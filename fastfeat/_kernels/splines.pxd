"""The mean of the two not-a-knot cubic splines through a signal's knots.

Entry k of the merged list of knots is tied to entries k - 2 and k + 2. A step of cyclic reduction
doubles that distance, and once it spans whole vectors, every lane has a system of its own. So all
the work runs on adjacent memory, for both envelopes at once.
"""

from libc.stdint cimport int32_t

from fastfeat._kernels.knots cimport Knots, envelope_size, last_knot
from fastfeat._kernels.simd cimport LANES, lane_numbers, load, splat, store, vector

cdef enum:
    # The distance at which elimination takes over: enough chains to hide a division's latency.
    STRIDE = 8


cdef struct System:
    # Row k: below[k] q[k - distance] + q[k] + above[k] q[k + distance] = right[k],
    # where q is a sixth of the spline's second derivative.
    double* below
    double* above
    double* right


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
    system = reduce(system, knots.count, 2)
    system = reduce(system, knots.count, 4)
    eliminate(system, knots.count)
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
        inverse = splat(0.5) / (before * after * (before + after))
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


cdef inline System reduce(System rows, Py_ssize_t count, Py_ssize_t distance) noexcept nogil:
    """Eliminate each row's two neighbours. The result overwrites rows that are done with."""
    cdef System reduced = System(rows.below - STRIDE, rows.above - STRIDE, rows.right - STRIDE)
    cdef vector below, above, right, inverse
    cdef Py_ssize_t k = 0, up, down
    clear_rows(rows, -STRIDE)
    clear_rows(rows, count)
    while k < count:
        up, down = k - distance, k + distance
        below, above = load(rows.below + k), load(rows.above + k)
        inverse = splat(1) / (below * load(rows.above + up) + above * load(rows.below + down) - 1)
        right = below * load(rows.right + up) - load(rows.right + k)
        right += above * load(rows.right + down)
        below, above = below * load(rows.below + up), above * load(rows.above + down)
        store(reduced.below + k, below * inverse)
        store(reduced.above + k, above * inverse)
        store(reduced.right + k, right * inverse)
        k += LANES
    return reduced


cdef inline void eliminate(System rows, Py_ssize_t count) noexcept nogil:
    """The Thomas algorithm, on STRIDE interleaved systems. It leaves q in `rows.right`."""
    cdef vector above[STRIDE]
    cdef vector right[STRIDE]
    cdef vector below, inverse
    cdef Py_ssize_t start = 0, i, k
    clear_rows(rows, count)
    for i in range(STRIDE // LANES):
        above[i] = right[i] = splat(0)
    while start < count:
        for i in range(STRIDE // LANES):
            k = start + i * LANES
            below = load(rows.below + k)
            inverse = splat(1) / (1 - below * above[i])
            above[i] = load(rows.above + k) * inverse
            right[i] = (load(rows.right + k) - below * right[i]) * inverse
            store(rows.above + k, above[i])
            store(rows.right + k, right[i])
        start += STRIDE
    while start > 0:
        start -= STRIDE
        for i in range(STRIDE // LANES):
            k = start + i * LANES
            right[i] = load(rows.right + k) - load(rows.above + k) * right[i]
            store(rows.right + k, right[i])


cdef inline Cubic cubic_from(const double* t, const double* y, const double* q) noexcept nogil:
    """An envelope from one of its knots to its next, in the time since the first."""
    cdef vector width = load(t + 2) - load(t), inverse = splat(1) / width, here = load(q)
    return Cubic(
        load(y),
        (load(y + 2) - load(y)) * inverse - width * (2 * here + load(q + 2)),
        3 * here,
        (load(q + 2) - here) * inverse,
    )


cdef inline Cubic advanced(Cubic c, vector step) noexcept nogil:
    """The same cubic, with its origin `step` later."""
    cdef vector c2 = c.c2 + c.c3 * step, c1 = c.c1 + c2 * step, c0 = c.c0 + c1 * step
    c2 += c.c3 * step
    return Cubic(c0, c1 + c2 * step, c2 + c.c3 * step, c.c3)


cdef inline void average_envelopes(Knots* knots, const double* q, Pieces pieces) noexcept nogil:
    """Between two merged knots both envelopes are single cubics, so their mean is one too."""
    cdef const double* t = knots.time
    cdef const double* y = knots.value
    cdef double lags[LANES]
    cdef Cubic own, other, mean
    cdef Py_ssize_t k = 1, i, stop = knots.count - 2
    cdef bint has_plateaus = knots.has_plateaus
    while k < stop:
        own = cubic_from(t + k, y + k, q + k)
        other = cubic_from(t + k - 1, y + k - 1, q + k - 1)
        other = advanced(other, load(t + k) - load(t + k - 1))
        mean = Cubic(own.c0 + other.c0, own.c1 + other.c1, own.c2 + other.c2, own.c3 + other.c3)
        if has_plateaus:
            for i in range(LANES):
                lags[i] = knots.sample[k + i] - t[k + i]
            mean = advanced(mean, load(lags))
        store(pieces.c0 + k, 0.5 * mean.c0)
        store(pieces.c1 + k, 0.5 * mean.c1)
        store(pieces.c2 + k, 0.5 * mean.c2)
        store(pieces.c3 + k, 0.5 * mean.c3)
        k += LANES


cdef inline void subtract_mean_envelope(
    const double* x, Py_ssize_t n, Knots* knots, Pieces pieces, double* out
) noexcept nogil:
    # A piece is written in runs of whole vectors, and the next piece overwrites the excess. Runs
    # that cover most pieces in one go keep the branch predictable.
    cdef Py_ssize_t usual = n // (knots.count - 3)
    if usual < 0.6 * LANES:
        subtract_pieces(x, knots, pieces, out, 1)
    elif usual < 1.5 * LANES:
        subtract_pieces(x, knots, pieces, out, 2)
    elif usual < 3 * LANES:
        subtract_pieces(x, knots, pieces, out, 4)
    else:
        subtract_pieces(x, knots, pieces, out, 8)
    out[n - 1] = x[n - 1] - 0.5 * (knots.value[knots.count - 2] + knots.value[knots.count - 1])


cdef inline void subtract_pieces(
    const double* x, Knots* knots, Pieces pieces, double* out, int run
) noexcept nogil:
    cdef const int32_t* sample = knots.sample
    cdef vector u, c0, c1, c2, c3
    cdef Py_ssize_t k, i, stop
    cdef int _
    for k in range(1, knots.count - 2):
        c0, c1 = splat(pieces.c0[k]), splat(pieces.c1[k])
        c2, c3 = splat(pieces.c2[k]), splat(pieces.c3[k])
        i, stop, u = sample[k], sample[k + 1], lane_numbers()
        while True:
            for _ in range(run):
                store(out + i, load(x + i) - (c0 + u * (c1 + u * (c2 + u * c3))))
                u += <double>LANES
                i += LANES
            if i >= stop:
                break
