"""Bluestein's algorithm: a transform of awkward length, as a convolution of a fast length."""

from libc.string cimport memset

from fastfeat._kernels.simd cimport real
from fastfeat._kernels.transform cimport Execute, Transform


cdef struct Convolution:
    Py_ssize_t n, padded_length, result_reals
    Execute execute
    void* plan
    const real* chirp
    const real* response


cdef class ChirpTransform(Transform):
    """`response` is the conjugate chirp's transform by `padded`, over its length."""

    cdef Convolution convolution

    def __init__(self, Transform padded, const real[::1] chirp, const real[::1] response):
        self.length = chirp.shape[0] // 2
        # Rounded up, so that the working space after the result is aligned as FFTW expects.
        cdef Py_ssize_t result_reals = (chirp.shape[0] + 15) // 16 * 16
        self.working_reals = result_reals - chirp.shape[0] + 4 * padded.length
        self.convolution = Convolution(
            self.length, padded.length, result_reals, padded.execute, padded.plan,
            &chirp[0], &response[0],
        )
        self.execute, self.plan, self.owner = convolve, &self.convolution, (padded, chirp, response)


cdef void convolve(void* plan, void* source, void* target) noexcept nogil:
    cdef Convolution* c = <Convolution*>plan
    cdef real* padded = <real*>target + c.result_reals
    cdef real* transformed = padded + 2 * c.padded_length
    multiply(<real*>source, 1, c.chirp, c.n, padded, 1)
    memset(padded + 2 * c.n, 0, 2 * (c.padded_length - c.n) * sizeof(real))
    c.execute(c.plan, padded, transformed)
    # Between two conjugations, the forward transform is the inverse.
    multiply(transformed, 1, c.response, c.padded_length, padded, -1)
    c.execute(c.plan, padded, transformed)
    multiply(transformed, -1, c.chirp, c.n, <real*>target, 1)


cdef inline void multiply(
    const real* a, real a_sign, const real* b, Py_ssize_t n, real* out, real out_sign
) noexcept nogil:
    """Complex products. A sign of -1 conjugates."""
    cdef Py_ssize_t i
    cdef real re, im
    for i in range(n):
        re = a[2 * i] * b[2 * i] - a_sign * a[2 * i + 1] * b[2 * i + 1]
        im = a[2 * i] * b[2 * i + 1] + a_sign * a[2 * i + 1] * b[2 * i]
        out[2 * i], out[2 * i + 1] = re, out_sign * im
