"""The 13 statistics of each window: two passes over its samples, and one over its spectrum."""

from libc.math cimport NAN, fabs, hypot, isfinite, sqrt

from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.simd cimport (
    LANES, first_lanes, lane_numbers, load, load_some, prefetch, real, splat, store, total, vabs,
    vector, vsqrt,
)
from fastfeat._kernels.spectrum cimport (
    CHUNK, Level, RealFFT, Spectra, Spectrum, centred, measure_level, new_fft, run_fft,
    spectra_for, spectrum_at,
)

# The columns, in the order of STATISTICS.
cdef enum:
    RMS, SRA, KURTOSIS, SKEWNESS, PEAK_TO_PEAK, CREST, IMPULSE, MARGIN, SHAPE, KURTOSIS_FACTOR
    CENTRE, RMS_FREQUENCY, SPREAD, N_STATISTICS

cdef struct Terms:
    vector square, cube, fourth, magnitude, root

cdef struct Means:
    double square, cube, fourth, magnitude, root

cdef struct Distribution:
    double mean, deviation


def describe(
    const real[:, :] windows, plan, double fs, bint panic, bint demean, double[:, ::1] out, shared
):
    """Fill a row of `out` for each window. `shared` is a `_fft.SharedSpectra` or None."""
    cdef Py_ssize_t n = windows.shape[1], row, column, last = windows.shape[0] - 1
    cdef Scratch scratch = Scratch()
    cdef RealFFT fft = new_fft(plan, scratch)
    cdef Spectra spectra = spectra_for(shared, windows.shape[0], n, scratch)
    cdef Spectrum spectrum
    cdef Level level
    cdef Means means
    with nogil:
        for row in range(windows.shape[0]):
            level = measure_level(&windows[row, 0], n)
            if not isfinite(level.rest):
                for column in range(N_STATISTICS):
                    out[row, column] = NAN
                continue
            means = centre_and_average(
                &windows[row, 0], n, level, demean, fft.samples, &windows[min(row + 1, last), 0]
            )
            describe_samples(level, means, demean, &out[row, 0])
            spectrum = spectrum_at(spectra.memory + row * spectra.stride, n)
            if not spectra.known:
                run_fft(&fft, spectrum)
            if panic:
                out[row, SHAPE] = ratio(peak(level, demean), out[row, SKEWNESS])
                summarise(spread(spectrum, n // 2, True), 1.0 / level.scale, &out[row, 0])
            else:
                summarise(spread(spectrum, n // 2, False), fs / n, &out[row, 0])


cdef inline Means centre_and_average(
    const real* x, Py_ssize_t n, Level level, bint demean, real* deviations, const real* upcoming
) noexcept nogil:
    """Write the scaled deviations from the mean, and average the powers that we need."""
    cdef Means sums = Means(0, 0, 0, 0, 0)
    cdef Terms terms
    cdef vector sample, deviation, zero = splat(0)
    cdef Py_ssize_t i = 0, stop
    while i < n:
        terms = Terms(zero, zero, zero, zero, zero)
        stop = min(n, i + CHUNK)
        while i + LANES <= stop:
            # The square roots leave the memory bus idle, so fetch the next window meanwhile.
            prefetch(upcoming + i)
            sample = load(x + i)
            deviation = centred(sample, level)
            store(deviations + i, deviation)
            add_terms(&terms, deviation, deviation if demean else sample)
            i += LANES
        if i < stop:
            sample = load_some(x + i, n - i, 0)
            deviation = first_lanes(centred(sample, level), n - i)
            store(deviations + i, deviation)
            add_terms(&terms, deviation, deviation if demean else sample)
            i = n
        sums.square += total(terms.square)
        sums.cube += total(terms.cube)
        sums.fourth += total(terms.fourth)
        sums.magnitude += total(terms.magnitude)
        sums.root += total(terms.root)
    return Means(sums.square / n, sums.cube / n, sums.fourth / n, sums.magnitude / n, sums.root / n)


cdef inline void add_terms(Terms* terms, vector deviation, vector sample) noexcept nogil:
    cdef vector square = deviation * deviation
    terms.square += square
    terms.cube += square * deviation
    terms.fourth += square * square
    terms.magnitude += vabs(sample)
    terms.root += vsqrt(vabs(sample))


cdef inline void describe_samples(
    Level level, Means means, bint demean, double* out
) noexcept nogil:
    cdef double mean = 0 if demean else <double>level.first + level.rest
    cdef double unit = level.scale if demean else 1
    cdef double rms = hypot(sqrt(means.square) / level.scale, mean)
    out[RMS] = rms
    out[SRA] = means.root * means.root / unit
    out[KURTOSIS] = ratio(means.fourth, means.square * means.square)
    out[SKEWNESS] = ratio(means.cube, means.square * sqrt(means.square))
    out[PEAK_TO_PEAK] = <double>level.highest - level.lowest
    out[CREST] = ratio(peak(level, demean), rms)
    out[IMPULSE] = ratio(peak(level, demean), means.magnitude / unit)
    out[MARGIN] = ratio(peak(level, demean), out[SRA])
    out[SHAPE] = ratio(rms, means.magnitude / unit)
    out[KURTOSIS_FACTOR] = ratio(out[KURTOSIS], rms * rms * rms * rms)


cdef inline double peak(Level level, bint demean) noexcept nogil:
    if demean:
        return max(
            <double>level.highest - level.first - level.rest,
            <double>level.first - level.lowest + level.rest,
        )
    return max(fabs(level.highest), fabs(level.lowest))


cdef inline double ratio(double numerator, double denominator) noexcept nogil:
    return numerator / denominator if denominator != 0 else NAN


cdef inline Distribution spread(
    Spectrum spectrum, Py_ssize_t n_bins, bint of_amplitudes
) noexcept nogil:
    """Over bins 1 to `n_bins`: of the bin number weighted by power, or of the amplitudes."""
    cdef Distribution found = spread_about(0, spectrum, n_bins, of_amplitudes)
    # The variance of a narrow line cancels out of moments about 0, so measure it from the line.
    if found.deviation < found.mean / 8:
        return spread_about(<real>found.mean, spectrum, n_bins, of_amplitudes)
    return found


cdef inline Distribution spread_about(
    real origin, Spectrum spectrum, Py_ssize_t n_bins, bint of_amplitudes
) noexcept nogil:
    cdef double mass = 0, first = 0, second = 0
    cdef vector masses, firsts, seconds, re, im, weight, value
    cdef vector bin
    cdef Py_ssize_t k = 0, stop
    while k < n_bins:
        masses = firsts = seconds = splat(0)
        bin = lane_numbers() + <real>(k + 1 - <double>origin)
        stop = min(n_bins, k + CHUNK)
        while k < stop:
            re, im = load(spectrum.re + 1 + k), load(spectrum.im + 1 + k)
            if of_amplitudes:
                weight, value = first_lanes(splat(1), n_bins - k), vsqrt(re * re + im * im) - origin
            else:
                weight, value = re * re + im * im, bin
            masses += weight
            firsts += weight * value
            seconds += weight * value * value
            bin += <real>LANES
            k += LANES
        mass += total(masses)
        first += total(firsts)
        second += total(seconds)
    if mass == 0:
        return Distribution(NAN, NAN)
    first /= mass
    return Distribution(origin + first, sqrt(max(0, second / mass - first * first)))


cdef inline void summarise(Distribution distribution, double unit, double* out) noexcept nogil:
    out[CENTRE] = distribution.mean * unit
    out[RMS_FREQUENCY] = hypot(distribution.mean, distribution.deviation) * unit
    out[SPREAD] = distribution.deviation * unit
