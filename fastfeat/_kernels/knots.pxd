"""The extrema of a signal, as the knots of its two envelopes."""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint64_t

from fastfeat._kernels.simd cimport (
    LANES, bits, count_bits, equal, greater_64, indices, lane_numbers, load, lowest_bit, mask, pick,
    splat, store, to_pick, vector,
)

cdef enum:
    # Samples are compared 64 at a time, into one word of bits.
    WORD = 64
    # Knots this many samples apart cost the same one by one as by vectors of samples.
    DENSE_SPACING = 6


cdef struct Shuffles:
    # For each set of lanes that hold a knot: those lanes, and how many of them each lane has passed
    # since the first lane.
    indices knots[1 << LANES]
    indices passed[1 << LANES]


cdef struct Knots:
    # Maxima and minima alternate, so one list holds both envelopes: one has the even entries and
    # the other the odd ones. The first two and the last two entries are the signal's ends.
    Py_ssize_t count
    double* time
    double* value
    uint64_t* turns  # A bit for each sample that is a knot, unless there are plateaus.
    int32_t* sample  # The first sample at or after `time`. Dense knots do without.
    Shuffles* shuffles
    bint even_is_upper
    bint has_plateaus


cdef inline void fill_shuffles(Shuffles* shuffles) noexcept nogil:
    cdef int knots[LANES]
    cdef int passed[LANES]
    cdef int turns, i, count
    for turns in range(1 << LANES):
        count = 0
        for i in range(LANES):
            knots[i] = knots[count] = i
            count += turns >> i & 1
            passed[i] = count - (turns & 1)
        shuffles.knots[turns], shuffles.passed[turns] = to_pick(knots), to_pick(passed)


cdef inline void find_knots(double* x, Py_ssize_t n, Knots* knots) noexcept nogil:
    """`x` needs a margin, which this overwrites."""
    knots.has_plateaus = not find_strict_extrema(x, n, knots)
    if knots.has_plateaus:
        find_extrema_with_plateaus(x, n, knots)
    cdef Py_ssize_t side, last
    for side in range(2):
        set_knot(knots, side, 0, x[0])
        set_knot(knots, knots.count + side, n - 1, x[n - 1])
    knots.count += 2
    for side in range(2):
        if envelope_size(knots, side) >= 4:
            last = last_knot(knots, side)
            extend_to_end(knots, side, side + 2, side + 4)
            extend_to_end(knots, last, last - 2, last - 4)


cdef inline Py_ssize_t envelope_size(Knots* knots, Py_ssize_t side) noexcept nogil:
    return (knots.count + 1 - side) // 2


cdef inline Py_ssize_t last_knot(Knots* knots, Py_ssize_t side) noexcept nogil:
    return side + 2 * (envelope_size(knots, side) - 1)


cdef inline void set_knot(Knots* knots, Py_ssize_t k, double time, double value) noexcept nogil:
    knots.time[k], knots.value[k], knots.sample[k] = time, value, <int32_t>(time + 0.5)


cdef inline void extend_to_end(
    Knots* knots, Py_ssize_t end, Py_ssize_t near, Py_ssize_t far
) noexcept nogil:
    """Move an end knot out to the line through its two neighbours, if that lies further out."""
    cdef double* t = knots.time
    cdef double* y = knots.value
    cdef double line = y[near] + (y[far] - y[near]) * ((t[end] - t[near]) / (t[far] - t[near]))
    y[end] = max(y[end], line) if (end % 2 == 0) == knots.even_is_upper else min(y[end], line)


cdef inline uint64_t changes(uint64_t word, uint64_t* before, Py_ssize_t count) noexcept nogil:
    """Which of a word's first `count` bits differ from the bit before them."""
    cdef uint64_t changed = word ^ (word << 1 | before[0])
    before[0] = word >> (WORD - 1)
    return changed if count >= WORD else changed & ((<uint64_t>1 << count) - 1)


cdef inline mask no_ties() noexcept nogil:
    return equal(splat(0), splat(1))


cdef inline bint are_dense(Knots* knots, Py_ssize_t n) noexcept nogil:
    """Whether to go by vectors of samples and not knot by knot."""
    return LANES >= 4 and knots.count * DENSE_SPACING > n


cdef inline bint find_strict_extrema(double* x, Py_ssize_t n, Knots* knots) noexcept nogil:
    """The fast way. It fails where equal neighbours could make a plateau."""
    cdef Py_ssize_t i
    for i in range(WORD // LANES):
        store(x + n + i * LANES, splat(NAN))
    mark_turns(x, n, knots)
    if are_dense(knots, n):
        return gather_by_vectors(x, n, knots)
    return gather_by_bits(x, n, knots)


cdef inline void mark_turns(const double* x, Py_ssize_t n, Knots* knots) noexcept nogil:
    """Mark and count the samples at which `x` starts or stops rising."""
    cdef uint64_t* turns = knots.turns
    cdef uint64_t rising = x[1] > x[0]
    cdef Py_ssize_t start = 0, count = 2
    knots.even_is_upper = rising
    while start < n - 1:
        turns[0] = changes(greater_64(x + start + 1, x + start), &rising, n - 1 - start)
        count += count_bits(turns[0])
        turns += 1
        start += WORD
    knots.count = count


cdef inline uint64_t turns_in_vector(uint64_t turns, int i) noexcept nogil:
    return turns >> (i * LANES) & ((1 << LANES) - 1)


cdef inline bint gather_by_vectors(const double* x, Py_ssize_t n, Knots* knots) noexcept nogil:
    """List the marked samples, and say whether all neighbours differ."""
    cdef double* time = knots.time + 2
    cdef double* value = knots.value + 2
    cdef vector times = lane_numbers()
    cdef mask ties = no_ties()
    cdef const indices* shuffles = knots.shuffles.knots
    cdef indices order
    cdef uint64_t turns, here
    cdef Py_ssize_t word, k = 0
    cdef int i
    for word in range((n + WORD - 2) // WORD):
        turns = knots.turns[word]
        for i in range(WORD // LANES):
            here = turns_in_vector(turns, i)
            ties |= equal(load(x), load(x + 1))
            order = shuffles[here]
            store(value + k, pick(load(x), order))
            store(time + k, pick(times, order))
            k += count_bits(here)
            times += <double>LANES
            x += LANES
    return bits(ties) == 0


cdef inline bint gather_by_bits(const double* x, Py_ssize_t n, Knots* knots) noexcept nogil:
    """The same, knot by knot. Equal samples matter only beside a mark, so it looks only there."""
    cdef int32_t* sample = knots.sample
    cdef double* time = knots.time
    cdef double* value = knots.value
    cdef uint64_t turns
    cdef Py_ssize_t word, count = 2, k, i, at
    cdef double flattest = 1
    for word in range((n + WORD - 2) // WORD):
        turns = knots.turns[word]
        k, count = count, count + count_bits(turns)
        # Two at a time, wanted or not: spare entries cost less than mispredicted branches.
        while True:
            for i in range(2):
                at = word * WORD + lowest_bit(turns | <uint64_t>1 << (WORD - 1))
                sample[k + i] = <int32_t>at
                turns &= turns - 1
            k += 2
            if k >= count:
                break
    for k in range(2, count):
        at = sample[k]
        flattest = min(flattest, (x[at] - x[at - 1]) * (x[at] - x[at + 1]))
        time[k], value[k] = at, x[at]
    return flattest > 0


cdef inline void find_extrema_with_plateaus(
    const double* x, Py_ssize_t n, Knots* knots
) noexcept nogil:
    """A run of equal samples that turns has one knot, at its middle."""
    cdef Py_ssize_t i, run_start = 0, count = 2
    cdef int step, direction = 0
    for i in range(n - 1):
        step = (x[i + 1] > x[i]) - (x[i + 1] < x[i])
        if step == 0:
            continue
        if direction == 0:
            knots.even_is_upper = step > 0
        set_knot(knots, count, 0.5 * (run_start + i), x[i])
        count += step == -direction
        direction, run_start = step, i + 1
    knots.count = count


cdef inline Py_ssize_t count_zero_crossings(const double* x, Py_ssize_t n) noexcept nogil:
    """Exact zeros are skipped. `find_knots` must have run on `x`, to set its margin."""
    cdef double zeros[WORD]
    cdef Py_ssize_t i, j, count = 0
    for i in range(WORD):
        zeros[i] = 0
    cdef uint64_t positive = x[0] > 0
    cdef mask ties = no_ties()
    i = 0
    while i < n:
        count += count_bits(changes(greater_64(x + i, zeros), &positive, n - i))
        for j in range(WORD // LANES):
            ties |= equal(load(x + i + j * LANES), splat(0))
        i += WORD
    if bits(ties) == 0:
        return count

    cdef int sign, previous = 0
    count = 0
    for i in range(n):
        sign = (x[i] > 0) - (x[i] < 0)
        if sign != 0:
            count += sign == -previous
            previous = sign
    return count
