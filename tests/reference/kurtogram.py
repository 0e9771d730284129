"""The kurtogram by plain convolution, and spectral kurtosis by SciPy's short-time transform."""

import numpy as np
from scipy.signal import firwin, spectrogram
from scipy.stats import kurtosis


def split(node, parts):
    lags = np.arange(-4 * parts, 4 * parts + 1)
    for part in range(parts):
        taps = firwin(len(lags), 0.8 / parts) * np.exp(1j * np.pi * (part + 0.5) / parts * lags)
        child = np.convolve(node, taps, "valid")[::parts]
        yield child * (-1.0) ** (part * np.arange(len(child)))


def kurtogram(x, levels):
    nodes, found = [x - x.mean()], [kurtosis(x)]
    for level in range(levels):
        halves = [half for node in nodes for half in split(node, 2)]
        thirds = [third for node in nodes for third in split(node, 3)] if level + 1 < levels else []
        found += [np.mean(abs(z) ** 4) / np.mean(abs(z) ** 2) ** 2 - 2 for z in halves + thirds]
        nodes = halves
    return np.array(found)


def spectral_kurtosis(x, frame):
    hop = frame // 4
    taper = np.sin(np.pi * (np.arange(frame) + 0.5) / frame) ** 2
    centred = (x - x.mean())[(len(x) - frame) % hop // 2 :]
    f, _, power = spectrogram(centred, window=taper, noverlap=frame - hop, detrend=False)
    return (power**2).mean(1) / power.mean(1) ** 2 - np.where(np.isclose(f % 0.5, 0), 3, 2)
