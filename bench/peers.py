"""What people would run instead of our kernels, each written to be as fast as its kind allows."""

import ctypes
import functools
import os
from collections.abc import Callable

import numpy as np
import pywt
import scipy.fft
import scipy.signal
import scipy.stats

BLOCK_BYTES = 2**18
# alpha, tau, modes, no mode held at 0 Hz, and evenly spread centres. The tolerance follows.
VMD_OPTIONS = (2000, 0, 5, 0, 1)


def blocked_statistics(x: np.ndarray, fs: float) -> np.ndarray:
    """NumPy on cache-sized blocks, with reused buffers and dot products for the sums."""
    count, n = x.shape
    step = max(1, BLOCK_BYTES // (n * x.itemsize))
    f = (np.arange(1, n // 2 + 1) * fs / n).astype(x.dtype)
    moments = np.stack([np.ones_like(f), f, f * f], axis=1).repeat(2, axis=0)
    first, second = np.empty((2, step, n), x.dtype)
    sums = np.empty((11, count))
    for start in range(0, count, step):
        block = x[start : start + step]
        a, b, out = first[: len(block)], second[: len(block)], sums[:, start : start + step]
        mean = block.mean(axis=1)
        out[0], out[1], out[2] = mean, block.min(axis=1), block.max(axis=1)
        out[3] = np.abs(block, out=a).sum(axis=1)
        out[4] = np.sqrt(a, out=a).sum(axis=1)
        np.subtract(block, mean[:, None], out=a)
        np.multiply(a, a, out=b)
        out[5], out[6], out[7] = np.vecdot(a, a), np.vecdot(a, b), np.vecdot(b, b)
        parts = scipy.fft.rfft(a).view(x.dtype)
        out[8:] = (np.square(parts, out=parts)[:, 2:] @ moments).T
    return finish_statistics(sums, n)


def finish_statistics(sums: np.ndarray, n: int) -> np.ndarray:
    mean, low, high = sums[:3]
    magnitude, root, m2, m3, m4 = sums[3:8] / n
    centre, square = sums[9:] / sums[8]
    rms, peak, kurtosis = np.sqrt(m2 + mean**2), np.maximum(high, -low), m4 / m2**2
    shape = [rms, root**2, kurtosis, m3 / m2**1.5, high - low]
    factors = [peak / rms, peak / magnitude, peak / root**2, rms / magnitude, kurtosis / rms**4]
    return np.stack([*shape, *factors, centre, np.sqrt(square), np.sqrt(square - centre**2)], 1)


def numba_statistics(x: np.ndarray, fs: float) -> np.ndarray:
    """Fused fast-math Numba loops around a measured pyFFTW plan, on cache-sized blocks."""
    return _compiled_statistics(x.shape[1], x.dtype.type, fs)(x)


@functools.cache
def _compiled_statistics(n: int, dtype: type, fs: float) -> Callable[[np.ndarray], np.ndarray]:
    import numba
    import pyfftw

    @numba.njit(fastmath=True, error_model="numpy")
    def time_sums(block, centred, out):
        for row in range(len(block)):
            x = block[row]
            total = magnitude = root = m2 = m3 = m4 = dtype(0)
            low = high = x[0]
            for i in range(n):
                total += x[i]
                magnitude += abs(x[i])
                root += np.sqrt(abs(x[i]))
            for i in range(n):
                low, high = min(low, x[i]), max(high, x[i])
            mean = dtype(total / n)
            for i in range(n):
                d = centred[row, i] = x[i] - mean
                m2 += d * d
                m3 += d * d * d
                m4 += d * d * d * d
            out[row, :8] = mean, low, high, magnitude, root, m2, m3, m4

    @numba.njit(fastmath=True)
    def spectral_sums(spectra, f, out):
        for row in range(len(out)):
            s0 = s1 = s2 = dtype(0)
            for k in range(1, len(f)):
                power = spectra[row, k].real ** 2 + spectra[row, k].imag ** 2
                s0 += power
                s1 += power * f[k]
                s2 += power * f[k] * f[k]
            out[row, 8:] = s0, s1, s2

    step = max(1, BLOCK_BYTES // 2 // (n * np.dtype(dtype).itemsize))
    centred = pyfftw.zeros_aligned((step, n), dtype)
    spectra = pyfftw.zeros_aligned((step, n // 2 + 1), np.result_type(dtype, np.complex64))
    plan = pyfftw.FFTW(centred, spectra, flags=["FFTW_MEASURE"])
    f = (np.arange(n // 2 + 1) * fs / n).astype(dtype)

    def run(x: np.ndarray) -> np.ndarray:
        sums = np.empty((len(x), 11))
        for start in range(0, len(x), step):
            time_sums(x[start : start + step], centred, sums[start : start + step])
            plan.execute()
            spectral_sums(spectra, f, sums[start : start + step])
        return finish_statistics(sums.T, n)

    return run


def blocked_envelope(
    x: np.ndarray, fs: float, band: tuple[float, float], squared: bool = False
) -> np.ndarray:
    """SciPy's rfft, a mask, ifft, abs and rfft, on cache-sized blocks."""
    count, n = x.shape
    step = max(1, BLOCK_BYTES // (n * x.itemsize))
    f = np.arange(n // 2 + 1) * fs / n
    low, high = np.flatnonzero((f >= band[0]) & (f <= band[1]))[[0, -1]]
    masked = np.zeros((step, n), np.result_type(x.dtype, np.complex64))
    out = np.empty((count, len(f)), x.dtype)
    for start in range(0, count, step):
        block = x[start : start + step]
        masked[: len(block), low : high + 1] = scipy.fft.rfft(block)[:, low : high + 1]
        envelope = np.abs(scipy.fft.ifft(masked[: len(block)]))
        if squared:
            envelope *= envelope
        np.abs(scipy.fft.rfft(envelope), out=out[start : start + step])
        out[start : start + step] *= (8 if squared else 4) / n
    out[:, 0] = 0
    return out


def textbook_envelope(x: np.ndarray, fs: float, band: tuple[float, float]) -> np.ndarray:
    sos = scipy.signal.butter(4, band, "bandpass", fs=fs, output="sos")
    envelope = np.abs(scipy.signal.hilbert(scipy.signal.sosfiltfilt(sos, x)))
    return 2 * np.abs(scipy.fft.rfft(envelope - envelope.mean(-1, keepdims=True))) / x.shape[-1]


def blocked_transform(x: np.ndarray) -> None:
    """Only the transform that spectral features start from."""
    for rows in np.array_split(x, max(1, min(len(x), x.nbytes // BLOCK_BYTES))):
        scipy.fft.rfft(rows)


def blocked_packets(x: np.ndarray) -> None:
    """Only the three levels of db4. Its calls cost more, so larger blocks suit it."""
    for rows in np.array_split(x, max(1, min(len(x), x.nbytes // (8 * BLOCK_BYTES)))):
        packets = [rows]
        for _ in range(3):
            packets = [half for packet in packets for half in pywt.dwt(packet, "db4")]


def antropy_sample(x: np.ndarray) -> list[float]:
    import antropy

    return [antropy.sample_entropy(row) for row in x]


def antropy_permutation(x: np.ndarray) -> np.ndarray:
    import antropy

    return antropy.perm_entropy(x)


def vmdrs(x: np.ndarray) -> None:
    import vmdrs_py

    for row in x:
        vmdrs_py.VMD(row, *VMD_OPTIONS, 1e-7)


def has_libeemd() -> bool:
    return "FASTFEAT_LIBEEMD" in os.environ


def libeemd(x: np.ndarray, method: str, n_members: int, s_number: int = 0) -> np.ndarray:
    """Through the shared library that FASTFEAT_LIBEEMD names. One member is plain EMD."""
    function = getattr(ctypes.CDLL(os.environ["FASTFEAT_LIBEEMD"]), method)
    pointer, size, whole = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint
    function.argtypes = [
        pointer,
        size,
        pointer,
        size,
        whole,
        ctypes.c_double,
        whole,
        whole,
        ctypes.c_ulong,
    ]
    n = x.shape[1]
    modes = np.empty((len(x), n.bit_length() - 1, n))
    options = n_members, 0.2 if n_members > 1 else 0, s_number, 50 if s_number else 10, 0
    for signal, rows in zip(np.ascontiguousarray(x), modes, strict=True):
        if function(signal.ctypes.data, n, rows.ctypes.data, len(rows), *options):
            raise RuntimeError("libeemd refused its arguments")
    return modes
