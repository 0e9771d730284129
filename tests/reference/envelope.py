"""The envelope spectrum, by way of SciPy's analytic signal."""

import numpy as np
from scipy.signal import hilbert


def envelope_spectrum(x, fs, band=None, squared=False, prewhiten=False):
    x = np.asarray(x, dtype=np.float64)
    n = x.shape[-1]
    f = np.arange(n // 2 + 1) * fs / n
    spectrum = np.fft.rfft(x)
    if prewhiten:
        spectrum = spectrum / np.abs(spectrum)
    keep = f > 0 if band is None else (f >= band[0]) & (f <= band[1])
    envelope = np.abs(hilbert(np.fft.irfft(spectrum * keep, n))) ** (2 if squared else 1)
    return f, 2 * np.abs(np.fft.rfft(envelope - envelope.mean(axis=-1, keepdims=True))) / n
