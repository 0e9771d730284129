"""The envelope spectrum of each window: band, analytic signal, magnitude, spectrum."""

from libc.math cimport NAN, isfinite
from libc.string cimport memset

from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.simd cimport (
    LANES, load, load_power, prefetch, real, splat, store, store_some, store_zipped,
    vector, vmax, vsqrt, zip_high, zip_low,
)
from fastfeat._kernels.spectrum cimport (
    Level, RealFFT, Spectra, Spectrum, measure_level, new_fft, new_spectrum, power_at,
    row_spectrum, run_fft, spectra_for,
)
from fastfeat._kernels.transform cimport Execute, Transform


cdef struct Demodulator:
    # The band fills at most 1 / phases of the analytic signal's spectrum. So each phase (samples
    # p, p + phases, ...) comes from a transform that much shorter, which together is faster.
    Py_ssize_t phases, length, n_bins
    Execute execute
    void* plan
    Spectrum band
    real* padded
    real* analytic


def demodulate(
    const real[:, :] windows, plan, Py_ssize_t low, Py_ssize_t n_bins, bint squared,
    bint prewhiten, Transform phase_transform, envelope_plan, real[:, ::1] out, shared,
):
    """Fill a row of `out` for each window, from the `n_bins` bins that start at `low`."""
    cdef Py_ssize_t n = windows.shape[1], row, k, last = windows.shape[0] - 1
    cdef Scratch scratch = Scratch()
    cdef RealFFT fft = new_fft(plan, scratch)
    cdef RealFFT envelope_fft = fft if envelope_plan is plan else new_fft(envelope_plan, scratch)
    cdef Spectra spectra = spectra_for(shared, windows.shape[0], n, scratch)
    cdef Demodulator work = new_demodulator(phase_transform, envelope_fft.n, n_bins, scratch)
    # A squared envelope has no bin beyond the band's width.
    cdef Py_ssize_t n_out = min(out.shape[1], n_bins) if squared else out.shape[1]
    cdef Spectrum spectrum
    cdef Level level
    cdef double unit
    with nogil:
        for row in range(windows.shape[0]):
            level = measure_level(&windows[row, 0], n)
            if not isfinite(level.rest):
                for k in range(out.shape[1]):
                    out[row, k] = NAN
                continue
            spectrum = row_spectrum(&windows[row, 0], level, &fft, spectra, row)
            spectrum.re[0] = <real>((<double>level.first + level.rest) * level.scale * n)
            spectrum.im[0] = 0

            take_band(&work, spectrum, low, n, prewhiten)
            form_envelope(&work, &envelope_fft, squared, &windows[min(row + 1, last), 0])
            run_fft(&envelope_fft, work.band)

            unit = 1.0 / n if prewhiten else 1.0 / level.scale
            unit = unit * unit if squared else unit
            write_amplitudes(work.band, n_out, <real>(2 * unit / envelope_fft.n), &out[row, 0])
            memset(&out[row, 0] + n_out, 0, (out.shape[1] - n_out) * sizeof(real))


cdef Demodulator new_demodulator(
    Transform transform, Py_ssize_t n, Py_ssize_t n_bins, Scratch scratch
) except *:
    cdef Py_ssize_t size = 2 * transform.length * sizeof(real)
    return Demodulator(
        n // transform.length,
        transform.length,
        n_bins,
        transform.execute,
        transform.plan,
        new_spectrum(n, scratch),
        <real*>memset(scratch.take(size), 0, size),
        <real*>scratch.take(size + transform.working_reals * sizeof(real)),
    )


cdef inline void take_band(
    Demodulator* work, Spectrum spectrum, Py_ssize_t low, Py_ssize_t n, bint prewhiten
) noexcept nogil:
    """The analytic signal's bins, conjugated and moved to 0 Hz. Neither changes its magnitude."""
    cdef Spectrum band = work.band
    cdef Py_ssize_t k = 0, n_bins = work.n_bins
    cdef vector re, im, gain = splat(<real>(2.0 / n))
    cdef vector tiny = splat(<real>(1e-30 if sizeof(real) == 4 else 1e-200))
    while k < n_bins:
        re, im = load(spectrum.re + low + k), load(spectrum.im + low + k)
        if prewhiten:
            gain = splat(2) / vmax(vsqrt(re * re + im * im), tiny)
        store(band.re + k, re * gain)
        store(band.im + k, -im * gain)
        k += LANES
    store(band.re + n_bins, splat(0))
    store(band.im + n_bins, splat(0))
    # DC and Nyquist have no negative frequency to stand in for.
    if low == 0:
        band.re[0] *= <real>0.5
    if 2 * (low + n_bins - 1) == n:
        band.re[n_bins - 1] *= <real>0.5


cdef inline void form_envelope(
    Demodulator* work, RealFFT* fft, bint squared, const real* upcoming
) noexcept nogil:
    """Write the magnitude of the analytic signal, or its square, to `fft.samples`."""
    cdef Py_ssize_t phase, length = work.length
    cdef real* magnitudes = fft.samples if work.phases == 1 else fft.transformed
    for phase in range(work.phases):
        pad_and_advance(work.band, work.n_bins, fft.cos, fft.sin, work.padded)
        work.execute(work.plan, work.padded, work.analytic)
        write_magnitudes(
            work.analytic, length, squared, magnitudes + phase * length, upcoming + phase * length
        )
    if work.phases > 1:
        interleave(magnitudes, work.phases, length, fft.samples)


cdef inline void pad_and_advance(
    Spectrum band, Py_ssize_t n_bins, const real* cos, const real* sin, real* padded
) noexcept nogil:
    """Copy the band out as complex numbers, then shift it in time by one sample."""
    cdef vector re, im
    cdef Py_ssize_t k = 0
    while k < n_bins:
        re, im = load(band.re + k), load(band.im + k)
        store_zipped(padded + 2 * k, re, im)
        store(band.re + k, re * load(cos + k) + im * load(sin + k))
        store(band.im + k, im * load(cos + k) - re * load(sin + k))
        k += LANES


cdef inline void write_magnitudes(
    const real* z, Py_ssize_t n, bint squared, real* out, const real* upcoming
) noexcept nogil:
    cdef vector power
    cdef Py_ssize_t i = 0
    while i < n:
        prefetch(upcoming + i)
        power = load_power(z + 2 * i)
        store(out + i, power if squared else vsqrt(power))
        i += LANES


cdef inline void interleave(
    const real* rows, Py_ssize_t n_rows, Py_ssize_t length, real* out
) noexcept nogil:
    """Transpose two or four rows."""
    cdef vector a, b, c, d
    cdef Py_ssize_t i = 0
    while i < length:
        a, b = load(rows + i), load(rows + length + i)
        if n_rows == 2:
            store_zipped(out + 2 * i, a, b)
        else:
            c, d = load(rows + 2 * length + i), load(rows + 3 * length + i)
            store_zipped(out + 4 * i, zip_low(a, c), zip_low(b, d))
            store_zipped(out + 4 * i + 2 * LANES, zip_high(a, c), zip_high(b, d))
        i += LANES


cdef inline void write_amplitudes(
    Spectrum spectrum, Py_ssize_t n_bins, real gain, real* out
) noexcept nogil:
    cdef Py_ssize_t k = 0
    while k < n_bins:
        store_some(out + k, vsqrt(power_at(spectrum, k)) * gain, n_bins - k)
        k += LANES
    out[0] = 0  # The envelope's mean.
