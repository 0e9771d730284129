"""Empirical mode decomposition of each window, one sift at a time."""

from libc.float cimport DBL_EPSILON
from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport labs
from libc.string cimport memset

from fastfeat._kernels.knots cimport (
    Knots, Shuffles, count_zero_crossings, envelope_size, fill_shuffles, find_knots,
)
from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.splines cimport (
    Pieces, System, average_envelopes, solve_splines, subtract_mean_envelope,
)

cdef enum:
    # Samples sifted between looks at Ctrl-C: some tens of milliseconds.
    CHECK_INTERVAL = 1 << 24

cdef Shuffles shuffles
fill_shuffles(&shuffles)


cdef struct Stability:
    Py_ssize_t upper, lower, crossings, rounds
    bint ended_on_zero


cdef class Sifter:
    """The stopping rule and the working memory of one thread, for windows of `n` samples."""

    cdef Py_ssize_t n, n_sifts, s_number, unchecked
    cdef object checkpoint
    cdef Scratch scratch
    cdef Knots knots
    cdef System system
    cdef Pieces pieces
    cdef double* remainders[2]
    cdef double* buffers[2]
    cdef double* first_mode

    def __init__(self, Py_ssize_t n, Py_ssize_t n_sifts, Py_ssize_t s_number, checkpoint):
        self.n, self.n_sifts, self.s_number, self.checkpoint = n, n_sifts, s_number, checkpoint
        self.scratch = Scratch()
        self.remainders, self.first_mode = [self.array(), self.array()], self.array()
        self.buffers = [self.array(), self.array()]
        self.knots = Knots(
            0, self.array(), self.array(), <uint64_t*>self.scratch.take(n // 8 + 8),
            <int32_t*>self.array(), &shuffles, False, False,
        )
        self.system = System(self.array(), self.array(), self.array())
        # Only `right` is still needed once the system is solved.
        self.pieces = Pieces(self.system.below, self.system.above, self.array(), self.array())

    cdef double* array(self) except NULL:
        return <double*>self.scratch.take((self.n + 2) * sizeof(double))

    def decompose(
        self, const double[:, :] windows, const double[::1] noise, const double[:, ::1] gains,
        Py_ssize_t n_imfs, double[:, :, :] out, bint add,
    ):
        """Write or add to `out[i]` the IMFs of `windows[i]`, and the residue if it has a row left.

        With noise, they are summed over the one or two members `windows[i] + gains[i, j] * noise`.
        """
        cdef Py_ssize_t n = self.n, n_members = 1 if noise is None else gains.shape[1]
        cdef Py_ssize_t row, member, mode
        cdef bint finite, noisy = noise is not None
        with nogil:
            for row in range(windows.shape[0]):
                finite = True
                for member in range(n_members):
                    finite &= perturb(
                        &windows[row, 0], &noise[0] if noisy else NULL,
                        gains[row, member] if noisy else 0, n, self.remainders[member],
                    )
                if not finite:
                    out[row, :, :] = NAN
                    continue
                for mode in range(out.shape[1]):
                    self.take_mode(n_members, mode == n_imfs, &out[row, mode, 0], add)

    cdef int take_mode(
        self, Py_ssize_t n_members, bint is_residue, double* out, bint add
    ) except -1 nogil:
        """Move the members' next modes out of their remainders. `out` is visited only once."""
        cdef Py_ssize_t member
        cdef const double* mode
        cdef double* remainder
        for member in range(n_members):
            remainder = self.remainders[member]
            mode = remainder if is_residue else self.sift(remainder)
            if member + 1 < n_members:
                move(mode, NULL, self.n, remainder, self.first_mode, False)
            else:
                move(mode, self.first_mode if member else NULL, self.n, remainder, out, add)
        return 0

    cdef double* sift(self, double* x) except NULL nogil:
        """The first IMF of `x`, in one of the buffers."""
        cdef Knots* knots = &self.knots
        cdef Stability stability = Stability(-1, -1, -1, 0, False)
        cdef Py_ssize_t _
        cdef double* out = self.buffers[0]
        cdef double* spare = self.buffers[1]
        for _ in range(self.n_sifts):
            find_knots(x, self.n, knots)
            if self.s_number and has_settled(&stability, x, self.n, knots, self.s_number):
                break
            average_envelopes(knots, solve_splines(knots, self.system), self.pieces)
            x = subtract_mean_envelope(x, self.n, knots, self.pieces, out, spare)
            if x == spare:
                out, spare = spare, out
            if knots.count == 4 and is_rounding_error(x, self.n, knots.value[0], knots.value[3]):
                return <double*>memset(x, 0, self.n * sizeof(double))

            self.unchecked += self.n
            if self.unchecked >= CHECK_INTERVAL:
                self.unchecked = 0
                with gil:
                    self.checkpoint()
        return x


cdef inline bint perturb(
    const double* x, const double* noise, double gain, Py_ssize_t n, double* out
) noexcept nogil:
    """Write `x + gain * noise`, and say whether all of it is finite."""
    cdef Py_ssize_t i, bad = 0
    for i in range(n):
        out[i] = x[i] + gain * noise[i] if noise else x[i]
        bad |= out[i] - out[i] != 0
    return not bad


cdef inline void move(
    const double* mode, const double* partner, Py_ssize_t n, double* remainder, double* out,
    bint add,
) noexcept nogil:
    """Subtract `mode` from `remainder`, and write or add it to `out` with its partner, if any."""
    cdef Py_ssize_t i
    cdef double value
    for i in range(n):
        value = mode[i]
        remainder[i] -= value
        value = partner[i] + value if partner else value
        out[i] = out[i] + value if add else value


cdef inline bint is_rounding_error(
    const double* sifted, Py_ssize_t n, double first, double last
) noexcept nogil:
    """Whether a straight line was sifted. Going on would make a mode of its last bits."""
    cdef double limit = 64 * DBL_EPSILON * max(fabs(first), fabs(last))
    cdef Py_ssize_t i
    for i in range(n):
        if fabs(sifted[i]) > limit:
            return False
    return True


cdef inline bint has_settled(
    Stability* before, const double* x, Py_ssize_t n, Knots* knots, Py_ssize_t s_number
) noexcept nogil:
    """The S-number rule: the counts held for S rounds in a row, and `x` looks like an IMF."""
    cdef Py_ssize_t upper = envelope_size(knots, not knots.even_is_upper)
    cdef Py_ssize_t lower = knots.count - upper, crossings = count_zero_crossings(x, n)
    cdef Py_ssize_t gained = crossings - before.crossings
    # Sifting a slow trend, whose envelopes are not extended, leaves its last sample at 0. libeemd
    # leaves a rounding error of either sign, so a crossing that shows next may be no change there.
    if before.ended_on_zero and x[n - 1] != 0 and gained > 0:
        gained -= 1
    cdef bint stable = labs(upper - before.upper) + labs(lower - before.lower) + labs(gained) <= 1
    cdef bint was_trend = 0 <= min(before.upper, before.lower) < 4
    before[0] = Stability(
        upper, lower, crossings, before.rounds + 1 if stable else 0, was_trend and x[n - 1] == 0
    )
    return before.rounds >= s_number and labs(knots.count - 4 - crossings) <= 1
