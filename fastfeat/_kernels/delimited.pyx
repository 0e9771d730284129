"""Rows of short, bare numbers, for which pyarrow's fixed cost is most of a small file's time.

Up to 15 digits and a power of ten up to 22 are both exact doubles, so one multiplication or
division rounds correctly. Anything else is left to pyarrow.
"""

from libc.stdint cimport int64_t

cdef enum:
    MAX_DIGITS = 15
    MAX_EXPONENT = 22

cdef double POWER[MAX_EXPONENT + 1]
POWER[0] = 1
for _exponent in range(MAX_EXPONENT):
    POWER[_exponent + 1] = 10 * POWER[_exponent]


def parse(bytes text, Py_ssize_t size, char separator, char decimal, double[:, ::1] out):
    """Fill a column of `out` for each row of text[:size]. Returns how many, or -1 to give up.

    A bytes object ends in a NUL, which stops every scan.
    """
    cdef const char* p = text
    cdef const char* end = p + size
    cdef Py_ssize_t row = 0, column, width = out.shape[0]
    with nogil:
        while p and p < end and row < out.shape[1]:
            for column in range(width):
                p = read_number(p, decimal, &out[column, row])
                if not p or column == width - 1:
                    break
                p = p + 1 if p[0] == separator else NULL
                if not p:
                    break
            if p:
                p += p[0] == c"\r"
                p = p + 1 if p[0] == c"\n" or p >= end else NULL
            row += 1
    return row if p and p >= end else -1


cdef inline const char* read_number(const char* p, char decimal, double* value) noexcept nogil:
    cdef int64_t digits = 0, exponent = 0
    cdef bint negative = p[0] == c"-"
    cdef const char* start = p + (negative | (p[0] == c"+"))
    cdef const char* point = read_digits(start, &digits)
    p = read_digits(point + 1, &digits) if point[0] == decimal else point
    cdef Py_ssize_t n_decimals = p - point - (p > point)
    if not 0 < point - start + n_decimals <= MAX_DIGITS:
        return NULL
    if p[0] | 32 == c"e":
        start = p + 1 + (p[1] == c"-" or p[1] == c"+")
        p = read_digits(start, &exponent)
        if not 0 < p - start <= 3:
            return NULL
        exponent *= -1 if (start - 1)[0] == c"-" else 1
    exponent -= n_decimals
    if not -<int>MAX_EXPONENT <= exponent <= MAX_EXPONENT:
        return NULL
    value[0] = digits * POWER[exponent] if exponent > 0 else digits / POWER[-exponent]
    value[0] *= 1 - 2 * negative
    return p


cdef inline const char* read_digits(const char* p, int64_t* digits) noexcept nogil:
    cdef unsigned long long number = digits[0]  # It may wrap, and is then never used.
    while <unsigned char>(p[0] - c"0") < 10:
        number = 10 * number + (p[0] - c"0")
        p += 1
    digits[0] = <int64_t>number
    return p
