"""Short-time spectra of each window, reduced to the moments of each bin's power."""

from libc.math cimport NAN, isfinite

from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.simd cimport real
from fastfeat._kernels.spectrum cimport (
    Level, RealFFT, Spectrum, measure_level, new_fft, run_fft, spectrum_at, spectrum_size,
)


def power_moments(
    const real[:, :] windows, plan, const real[::1] taper, Py_ssize_t hop,
    double[:, ::1] mean, double[:, ::1] spread,
):
    """Over tapered frames, each bin's mean power, and its mean squared power over that squared.

    The frames are centred in the window, and its mean is removed first.
    """
    cdef Py_ssize_t n = windows.shape[1], length = taper.shape[0], row, frame, k
    cdef Py_ssize_t n_frames = (n - length) // hop + 1, lead = (n - length) % hop // 2
    cdef Scratch scratch = Scratch()
    cdef RealFFT fft = new_fft(plan, scratch)
    cdef real* memory = <real*>scratch.take(spectrum_size(length) * sizeof(real))
    cdef Spectrum spectrum = spectrum_at(memory, length)
    cdef Level level
    with nogil:
        for row in range(windows.shape[0]):
            level = measure_level(&windows[row, 0], n)
            for k in range(mean.shape[1]):
                mean[row, k] = spread[row, k] = 0 if isfinite(level.rest) else NAN
            for frame in range(n_frames):
                cut(&windows[row, lead + frame * hop], &taper[0], length, level, fft.samples)
                run_fft(&fft, spectrum)
                add_powers(spectrum, mean.shape[1], &mean[row, 0], &spread[row, 0])
            for k in range(mean.shape[1]):
                spread[row, k] *= n_frames / (mean[row, k] * mean[row, k])
                mean[row, k] = mean[row, k] / n_frames / level.scale / level.scale


cdef inline void cut(
    const real* x, const real* taper, Py_ssize_t n, Level level, real* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = ((x[i] - level.first) - level.rest) * level.scale * taper[i]


cdef inline void add_powers(
    Spectrum spectrum, Py_ssize_t n_bins, double* first, double* second
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double power
    for k in range(n_bins):
        power = spectrum.re[k] * spectrum.re[k] + spectrum.im[k] * spectrum.im[k]
        first[k] += power
        second[k] += power * power
