"""Parse rows of delimited numbers straight into an array, and give up on anything unusual.

A bytes object ends in a NUL, which stops every scan.
"""

from libc.math cimport NAN, fma
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memchr

cdef enum:
    MAX_DIGITS = 19  # all that fit 64 bits
    MAX_EXPONENT = 280
    MAX_EXACT_EXPONENT = 22

# Each power of ten as the sum of two doubles, which is exact enough to round 19 digits right.
cdef double POWER[2 * MAX_EXPONENT + 1]
cdef double POWER_REST[2 * MAX_EXPONENT + 1]


cdef void tabulate_powers():
    cdef object ten = 10, above, below
    cdef int exponent
    for exponent in range(-<int>MAX_EXPONENT, MAX_EXPONENT + 1):
        above, below = pow(ten, max(exponent, 0)), pow(ten, max(-exponent, 0))
        nearest = above / below
        top, bottom = nearest.as_integer_ratio()
        POWER[MAX_EXPONENT + exponent] = nearest
        POWER_REST[MAX_EXPONENT + exponent] = (above * bottom - top * below) / (below * bottom)


tabulate_powers()


def count_lines(bytes text):
    cdef const char* p = text
    cdef const char* end = p + len(text)
    cdef Py_ssize_t lines = 0
    with nogil:
        while p:
            p = <const char*>memchr(p + (lines > 0), c"\n", end - p - (lines > 0))
            lines += 1
    return lines


def parse(bytes text, char separator, char decimal, bytes kinds, double[:, ::1] out):
    """Fill a column of `out` for each row. Returns how many there are, or -1 to give up."""
    cdef const char* p = text
    cdef const char* end = p + len(text)
    cdef const char* kind = kinds
    cdef Py_ssize_t row = 0, width = len(kinds), stride = out.strides[0] // sizeof(double)
    cdef const char* after = NULL
    cdef bint numbers_only = not kinds.strip(b"n")
    with nogil:
        while p < end:
            p = skip_blanks(p, separator)
            if (p[0] == c"\n" or p == end) and width > 1:
                p += 1
                continue
            if numbers_only:
                after = read_plain_row(p, separator, decimal, width, &out[0, row], stride)
            if not after:
                after = read_row(p, kind, separator, decimal, width, &out[0, row], stride)
                numbers_only = False  # one row that is not plain is seldom the only one
            p = after if not after or after[0] == c"\n" else finish_line(after, end, separator)
            if not p:
                break
            p, after, row = p + 1, NULL, row + 1
    return row if p else -1


cdef inline const char* read_plain_row(
    const char* p, char separator, char decimal, Py_ssize_t width, double* out, Py_ssize_t stride
) noexcept nogil:
    """The usual row: bare numbers with one separator between them."""
    cdef Py_ssize_t column
    for column in range(width):
        p = read_number(p, 0 if decimal == separator else decimal, out + column * stride)
        if not p or column == width - 1:
            break
        if p[0] != separator:
            return NULL
        p += 1
    return p


cdef const char* read_row(
    const char* p, const char* kinds, char separator, char decimal, Py_ssize_t width,
    double* out, Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t column
    if (p[0] == c"#" or p[0] == c"%") and p[1] == c" ":  # a comment
        return NULL
    for column in range(width):
        p = read_cell(p, kinds[column], separator, decimal, width > 1, out)
        if p and column < width - 1:
            p = pass_separator(p, separator)
        if not p:
            break
        if kinds[column] == c"n" or kinds[column] == c"c":
            out += stride
    return p


cdef inline bint is_digit(char c) noexcept nogil:
    return <unsigned char>(c - c"0") < 10


cdef inline bint is_line_end(char c) noexcept nogil:
    return c == c"\n" or c == 0


cdef inline bint is_blank(char c) noexcept nogil:
    return c == c" " or c == c"\r" or c == c"\t"


cdef inline bint ends_cell(char c, char separator) noexcept nogil:
    return c == separator or is_line_end(c) or (separator == c" " and is_blank(c))


cdef inline const char* skip_blanks(const char* p, char separator) noexcept nogil:
    while is_blank(p[0]) and not p[0] == separator == c"\t":
        p += 1
    return p


cdef inline const char* pass_separator(const char* p, char separator) noexcept nogil:
    if p[0] != separator and separator != c" ":
        p = skip_blanks(p, separator)
    if is_line_end(p[0]) or not ends_cell(p[0], separator):
        return NULL
    return skip_blanks(p + 1, separator)


cdef inline const char* finish_line(const char* p, const char* end, char separator) noexcept nogil:
    while is_blank(p[0]) or p[0] == separator:
        p += 1
    return p if p[0] == c"\n" or p == end else NULL


cdef inline const char* read_cell(
    const char* p, char kind, char separator, char decimal, bint may_be_empty, double* value
) noexcept nogil:
    cdef bint quoted = p[0] == c'"'
    cdef char closer = c'"' if quoted else separator
    cdef const char* start = p + quoted
    if kind != c"n":
        p = start
        while not ends_cell(p[0], closer):
            p += 1
        if kind == c"c" and not read_clock(start, p, closer, value):
            return NULL
    elif ends_cell(start[0], closer) and may_be_empty and separator != c" ":
        p, value[0] = start, NAN
    else:
        p = read_number(start, 0 if decimal == closer else decimal, value)
    if p and quoted:
        return p + 1 if p[0] == closer else NULL
    return p


cdef inline bint read_clock(
    const char* p, const char* stop, char closer, double* seconds
) noexcept nogil:
    """The first h:mm:ss of a cell, with any fraction, as seconds."""
    cdef const char* colon = <const char*>memchr(p, c":", stop - p)
    cdef int hours
    if not colon or colon == p or stop - colon < 6 or colon[3] != c":":
        return False
    cdef const char* hour = colon - 1
    if not (is_digit(hour[0]) and is_digit(colon[1]) and is_digit(colon[2])):
        return False
    hours = hour[0] - c"0"
    if hour > p and is_digit((hour - 1)[0]):
        hours += 10 * ((hour - 1)[0] - c"0")
    p = read_number(colon + 4, c"," if colon[6] == c"," != closer else c".", seconds)
    if not p or not is_digit(colon[4]) or memchr(colon, c"e", p - colon):
        return False
    seconds[0] += 3600 * hours + 600 * (colon[1] - c"0") + 60 * (colon[2] - c"0")
    return True


cdef inline const char* read_number(const char* p, char decimal, double* value) noexcept nogil:
    cdef int negative = p[0] == c"-"
    cdef const char* first = p + (negative | (p[0] == c"+"))
    cdef uint64_t digits = 0
    cdef Py_ssize_t exponent = 0
    p = read_digits(first, &digits)
    if p[0] == decimal and decimal and is_digit(p[1]):
        exponent = p - first + 1
        p = read_digits(p + 1, &digits)
        exponent -= p - first
    elif p == first:
        value[0] = NAN
        return p + 3 if p[0] | 32 == c"n" and p[1] | 32 == c"a" and p[2] | 32 == c"n" else NULL
    if p - first - (exponent != 0) > MAX_DIGITS:
        exponent += leading_digits(first, p, &digits)
    if p[0] | 32 == c"e":
        p = read_exponent(p + 1, &exponent)
    if not -<int>MAX_EXPONENT <= exponent <= MAX_EXPONENT:
        return NULL
    value[0] = scaled(digits, exponent) * (1 - 2 * negative)
    return p


cdef inline const char* read_digits(const char* p, uint64_t* digits) noexcept nogil:
    cdef uint64_t number = digits[0]
    while is_digit(p[0]):
        number = 10 * number + (p[0] - c"0")
        p += 1
    digits[0] = number
    return p


cdef Py_ssize_t leading_digits(const char* p, const char* stop, uint64_t* digits) noexcept nogil:
    """Read a long number again, as far as it fits. Returns how many digits were left over."""
    cdef Py_ssize_t left_over = 0
    digits[0] = 0
    while p < stop:
        if is_digit(p[0]) and digits[0] < 1000000000000000000ULL:
            digits[0] = 10 * digits[0] + (p[0] - c"0")
        elif is_digit(p[0]):
            left_over += 1
        p += 1
    return left_over


cdef inline const char* read_exponent(const char* p, Py_ssize_t* exponent) noexcept nogil:
    cdef bint negative = p[0] == c"-"
    cdef Py_ssize_t size = 0
    p += negative | (p[0] == c"+")
    if not is_digit(p[0]):
        return NULL
    while is_digit(p[0]) and size < 1000:
        size = 10 * size + (p[0] - c"0")
        p += 1
    exponent[0] += -size if negative else size
    return p


cdef inline double scaled(uint64_t digits, Py_ssize_t exponent) noexcept nogil:
    """digits * 10 ** exponent, rounded once."""
    cdef double high, low, power = POWER[MAX_EXPONENT + exponent]
    if digits >> 53 == 0 and -<int>MAX_EXACT_EXPONENT <= exponent <= 0:
        return <double><int64_t>digits / POWER[MAX_EXPONENT - exponent]
    high = <double>digits
    low = <double><int64_t>(digits - <uint64_t>high)
    return fma(high, power, high * POWER_REST[MAX_EXPONENT + exponent] + low * power)
