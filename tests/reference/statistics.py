"""The 13 statistics, written as their formulas."""

import numpy as np


def statistics(x, fs, convention="standard"):
    x = np.asarray(x, dtype=np.float64)
    deviation = x - x.mean(axis=-1, keepdims=True)
    m2, m3, m4 = (np.mean(deviation**k, axis=-1) for k in (2, 3, 4))
    peak, magnitude = np.abs(x).max(axis=-1), np.abs(x).mean(axis=-1)
    rms = np.sqrt(np.mean(x**2, axis=-1))
    sra = np.sqrt(np.abs(x)).mean(axis=-1) ** 2
    kurtosis, skewness = m4 / m2**2, m3 / m2**1.5

    amplitude = np.abs(np.fft.rfft(deviation))[..., 1:]
    if convention == "panic2020":
        shape = peak / skewness
        spectral = amplitude.mean(-1), np.sqrt((amplitude**2).mean(-1)), amplitude.std(-1)
    else:
        shape = rms / magnitude
        f = np.fft.rfftfreq(x.shape[-1], 1 / fs)[1:]
        weight = amplitude**2 / (amplitude**2).sum(axis=-1, keepdims=True)
        centre = (f * weight).sum(-1)
        spread = np.sqrt(((f - centre[..., None]) ** 2 * weight).sum(-1))
        spectral = centre, np.sqrt((f**2 * weight).sum(-1)), spread

    factors = peak / rms, peak / magnitude, peak / sra, shape, kurtosis / rms**4
    return np.stack([rms, sra, kurtosis, skewness, np.ptp(x, axis=-1), *factors, *spectral], -1)
