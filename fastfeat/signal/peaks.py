"""The envelope features of Vieira et al. (2025): the peaks at each fault's harmonics."""

import numpy as np

from fastfeat import _kernels
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.faults import usable_turns
from fastfeat.signal.geometry import FAULTS

PAPER_HARMONICS = 5
_PAPER_BAND = (500.0, 10_000.0)


def paper_peaks(block: WindowBlock) -> np.ndarray:
    """Amplitudes shaped (windows, FAULTS, PAPER_HARMONICS).

    Their Butterworth filter, of order 12 and run both ways, is taken as an ideal one.
    """
    assert block.geometry is not None
    count, n = block.samples.shape
    low, high = _PAPER_BAND
    if block.fs <= 2 * low:
        raise ValueError(f"this recipe needs fs above {2 * low:g} Hz, got {block.fs:g}")
    turns = usable_turns(block)
    lines = np.outer(turns, list(block.geometry.orders.values()))
    reach = 1.05 * PAPER_HARMONICS * (1.05 * lines.max() + 10) + 3
    _, amplitudes = block.envelope_spectrum(
        band=(low, min(high, block.fs / 2)), max_frequency=reach * block.fs / n
    )
    peaks = np.empty((count, len(FAULTS), PAPER_HARMONICS))
    _kernels.for_dtype(amplitudes.dtype).combs.harmonic_peaks(amplitudes, lines, peaks)
    peaks[turns == 0] = np.nan
    return peaks
