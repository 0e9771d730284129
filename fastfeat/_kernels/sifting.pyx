"""Empirical mode decomposition of each window, one sift at a time."""

from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.stdlib cimport labs

from fastfeat._kernels.knots cimport Knots, count_zero_crossings, envelope_size, find_knots
from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.splines cimport (
    Pieces, System, average_envelopes, solve_splines, subtract_mean_envelope,
)

cdef enum:
    # Samples sifted between looks at Ctrl-C: some tens of milliseconds.
    CHECK_INTERVAL = 1 << 24


cdef struct Stability:
    Py_ssize_t upper, lower, crossings, rounds


cdef class Sifter:
    """The stopping rule and the working memory of one thread, for windows of `n` samples."""

    cdef Py_ssize_t n, n_sifts, s_number, unchecked
    cdef object checkpoint
    cdef Scratch scratch
    cdef Knots knots
    cdef System system
    cdef Pieces pieces
    cdef double* remainder
    cdef double* buffers[2]

    def __init__(self, Py_ssize_t n, Py_ssize_t n_sifts, Py_ssize_t s_number, checkpoint):
        self.n, self.n_sifts, self.s_number, self.checkpoint = n, n_sifts, s_number, checkpoint
        self.scratch = Scratch()
        self.remainder, self.buffers[0], self.buffers[1] = self.array(), self.array(), self.array()
        self.knots = Knots(0, self.array(), self.array(), <int32_t*>self.array(), False, False)
        self.system = System(self.array(), self.array(), self.array())
        # Only `right` is still needed once the system is solved.
        self.pieces = Pieces(self.system.below, self.system.above, self.array(), self.array())

    cdef double* array(self) except NULL:
        return <double*>self.scratch.take((self.n + 2) * sizeof(double))

    def add_modes(
        self, const double[:, :] windows, const double[::1] noise, const double[::1] gains,
        Py_ssize_t n_imfs, double[:, :, ::1] out,
    ):
        """Add to `out[i]` the IMFs of `windows[i] + gains[i] * noise`, or of `windows[i]` alone.

        If `out` has a row to spare, the residue is added to that.
        """
        cdef Py_ssize_t n = self.n, row, mode, i
        cdef double* remainder = self.remainder
        cdef const double* imf
        cdef double* target
        cdef bint finite, noisy = noise is not None
        with nogil:
            for row in range(windows.shape[0]):
                finite = perturb(
                    &windows[row, 0], &noise[0] if noisy else NULL, gains[row] if noisy else 0,
                    n, remainder,
                )
                if not finite:
                    target = &out[row, 0, 0]
                    for i in range(out.shape[1] * n):
                        target[i] = NAN
                    continue
                for mode in range(n_imfs):
                    imf, target = self.sift(remainder), &out[row, mode, 0]
                    for i in range(n):
                        target[i] += imf[i]
                        remainder[i] -= imf[i]
                if out.shape[1] > n_imfs:
                    target = &out[row, n_imfs, 0]
                    for i in range(n):
                        target[i] += remainder[i]

    cdef double* sift(self, double* x) except NULL nogil:
        """The first IMF of `x`, in one of the buffers."""
        cdef Knots* knots = &self.knots
        cdef Stability stability = Stability(-2, -2, -2, 0)
        cdef Py_ssize_t round
        cdef double* sifted
        for round in range(self.n_sifts):
            find_knots(x, self.n, knots)
            if self.s_number and has_settled(&stability, x, self.n, knots, self.s_number):
                break
            sifted = self.buffers[round % 2]
            average_envelopes(knots, solve_splines(knots, self.system), self.pieces)
            subtract_mean_envelope(x, self.n, knots, self.pieces, sifted)
            x = sifted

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


cdef inline bint has_settled(
    Stability* before, const double* x, Py_ssize_t n, Knots* knots, Py_ssize_t s_number
) noexcept nogil:
    """The S-number rule: the counts held for S rounds in a row, and `x` looks like an IMF."""
    cdef Py_ssize_t upper = envelope_size(knots, not knots.even_is_upper)
    cdef Py_ssize_t lower = knots.count - upper, crossings = count_zero_crossings(x, n)
    cdef Py_ssize_t change = (
        labs(upper - before.upper) + labs(lower - before.lower) + labs(crossings - before.crossings)
    )
    before[0] = Stability(upper, lower, crossings, before.rounds + 1 if change <= 1 else 0)
    return before.rounds >= s_number and labs(knots.count - 4 - crossings) <= 1
