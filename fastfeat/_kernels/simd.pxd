"""Vectors of `real`, which is float64, or float32 in a kernel's float32 build.

Cython takes a vector for a number, so + - * / work on it. A `real` may stand on one side,
except as a dividend: `splat` that.
"""

from libc.stdint cimport uint64_t


cdef extern from "simd.h" nogil:
    ctypedef double real
    ctypedef long double vector  # The widest, so that mixed arithmetic has this type.
    ctypedef int mask
    ctypedef int indices
    enum: LANES

    vector load(const real* source)
    void store(real* target, vector v)
    void prefetch(const void* address)
    vector splat(real value)
    vector lane_numbers()

    vector vmin(vector a, vector b)
    vector vmax(vector a, vector b)
    vector vabs(vector a)
    vector vsqrt(vector a)
    vector reciprocal(vector a)
    vector mantissa_of(vector a)
    vector exponent_of(vector a)

    mask greater(vector a, vector b)
    mask equal(vector a, vector b)
    uint64_t bits(mask m)
    vector where(mask m, vector a, vector b)
    uint64_t greater_64(const real* a, const real* b)
    int count_bits(uint64_t word)
    int lowest_bit(uint64_t word)

    vector evens(vector a, vector b)
    vector odds(vector a, vector b)
    vector pair_firsts(vector a, vector b)
    vector pair_seconds(vector a, vector b)
    vector backwards(vector a)
    vector delayed(vector a, vector b)
    vector zip_low(vector a, vector b)
    vector zip_high(vector a, vector b)

    indices to_pick(const int* lanes)
    vector pick(vector v, indices lanes)

    real lane "LANE"(vector v, int i)


cdef inline vector load_some(const real* source, Py_ssize_t count, real filler) noexcept nogil:
    """The last `count` values of an array, without reading past it."""
    cdef real lanes[LANES]
    cdef int i
    for i in range(LANES):
        lanes[i] = source[i] if i < count else filler
    return load(lanes)


cdef inline void store_some(real* target, vector v, Py_ssize_t count) noexcept nogil:
    """Store at most `count` lanes."""
    cdef int i
    if count >= LANES:
        store(target, v)
    else:
        for i in range(count):
            target[i] = lane(v, i)


cdef inline void store_zipped(real* target, vector a, vector b) noexcept nogil:
    """Store the lanes of `a` and `b` in turn, as the parts of complex numbers are."""
    store(target, zip_low(a, b))
    store(target + LANES, zip_high(a, b))


cdef inline vector load_power(const real* z) noexcept nogil:
    """The squared magnitudes of a vector's worth of complex numbers."""
    cdef vector a = load(z), b = load(z + LANES)
    return evens(a * a, b * b) + odds(a * a, b * b)


cdef inline vector first_lanes(vector v, Py_ssize_t count) noexcept nogil:
    """`v` with zeros after its first `count` lanes."""
    cdef real lanes[LANES]
    if count >= LANES:
        return v
    store(lanes, v)
    return load_some(lanes, count, 0)


cdef inline double total(vector v) noexcept nogil:
    cdef double result = 0
    cdef int i
    for i in range(LANES):
        result += lane(v, i)
    return result


cdef inline real least(vector v) noexcept nogil:
    cdef real result = lane(v, 0)
    cdef int i
    for i in range(1, LANES):
        result = min(result, lane(v, i))
    return result


cdef inline real greatest(vector v) noexcept nogil:
    return -least(-v)
