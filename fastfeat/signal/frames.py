"""Each bin's power over the short, overlapping frames of a window."""

import functools

import numpy as np

from fastfeat import _fft, _kernels


def power_moments(block: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's share of the variance, and its mean squared power over its mean power squared.

    ``block`` holds kernel-ready float64 rows. Frames have a Hann taper and overlap by three
    quarters, which weighs all samples but those near the ends alike.
    """
    mean, spread = np.empty((2, len(block), length // 2 + 1))
    plan = _fft.real_plan(length, np.float64)
    _kernels.frames.power_moments(block, plan, _taper(length), length // 4, mean, spread)
    mean[:, real_bins(length)] /= 2
    return mean, spread


def real_bins(length: int) -> list[int]:
    """The bins that have no imaginary part, and no mirror image."""
    return [0] if length % 2 else [0, length // 2]


@functools.lru_cache(4)
def _taper(length: int) -> np.ndarray:
    """Scaled so that the powers of a one-sided spectrum add up to the variance."""
    taper = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return taper * np.sqrt(2 / length / (taper @ taper))
