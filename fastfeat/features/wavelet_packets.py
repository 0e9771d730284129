"""The energies of wavelet packets as a feature family."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import entr

from fastfeat import _kernels
from fastfeat._validation import check_choice, check_integer
from fastfeat.features.family import FeatureFamily
from fastfeat.signal.block import WindowBlock

if TYPE_CHECKING:
    import pywt

MAX_LEVEL = 12


@dataclass(kw_only=True, eq=False, repr=False)
class WaveletPackets(FeatureFamily):
    """Each wavelet packet's share of a window's energy, and the entropy of those shares.

    The columns are ``wavelets__band1_energy_share`` and so on, in order of frequency, then
    ``wavelets__energy_entropy``, in nats. Band k covers about the kth of ``2 ** level`` equal parts
    of 0 to fs / 2. A window with no energy gives NaN.

    Parameters
    ----------
    wavelet : str
        A discrete wavelet of PyWavelets, such as "db4", "sym8" or "haar".
    level : int
        How often the bands are halved, up to 12. A window needs at least ``2 ** level`` samples.
    mode : str
        How PyWavelets extends a window past its ends. With "periodization" and an orthogonal
        wavelet, the energies add up to the window's, if ``2 ** level`` divides its length.
    fs : float, optional
        Sample rate in Hz, for ``extract`` where the manifest has none. No value depends on it.
    demean : bool
        Remove each window's mean first, as ``extract`` does.
    n_jobs : int, optional
        Threads to use.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 0.31 * np.arange(2048))
    >>> WaveletPackets(wavelet="db20", level=2).transform(tone)[:4].round(1)
    array([0., 0., 1., 0.])
    """

    prefix = "wavelets"
    uses_rate = False
    gain_invariant = ("*",)

    wavelet: str = "db4"
    level: int = 3
    mode: str = "symmetric"
    fs: float | None = None
    demean: bool = True
    n_jobs: int | None = None

    @property
    def cost(self) -> float:
        return 2 * self.level

    def names(self) -> list[str]:
        if check_integer("level", self.level) > MAX_LEVEL:
            raise ValueError(f"level must be at most {MAX_LEVEL}, got {self.level}")
        self._filters()
        return [*(f"band{k + 1}_energy_share" for k in range(2**self.level)), "energy_entropy"]

    def _filters(self) -> pywt.Wavelet:
        import pywt

        check_choice("mode", self.mode, pywt.Modes.modes)
        try:
            return pywt.Wavelet(self.wavelet)
        except AttributeError, TypeError, ValueError:
            raise ValueError(
                "wavelet must be a name from pywt.wavelist(kind='discrete'), such as 'db4', "
                f"got {self.wavelet!r}"
            ) from None

    def compute(self, block: WindowBlock) -> np.ndarray:
        n = block.samples.shape[1]
        if n < 2**self.level:
            raise ValueError(
                f"wavelet packets of level {self.level} need at least {2**self.level} samples, "
                f"but the last axis (time) has {n}"
            )
        signals = block.samples.astype(np.float64, copy=False)
        with np.errstate(invalid="ignore", divide="ignore"):
            if block.demean:
                signals = signals - _moments(signals)[:, :1]
            # All packets have one length. Squared as ratios, their levels stay finite in any unit.
            rms = np.column_stack(self._rms(signals, self._filters(), self.level))
            energies = np.square(rms / rms.max(axis=1, keepdims=True))
            shares = energies / energies.sum(axis=1, keepdims=True)
        return np.column_stack([shares, entr(shares).sum(axis=1)])

    def _rms(self, packet: np.ndarray, filters: pywt.Wavelet, levels: int) -> list[np.ndarray]:
        """Of the packets ``levels`` further down, by frequency. Depth first keeps few in memory."""
        import pywt

        if levels == 0:
            return [np.hypot(*_moments(packet).T)]
        halves = pywt.dwt(packet, filters, self.mode)
        low, high = (self._rms(half, filters, levels - 1) for half in halves)
        # Keeping every other sample of a high band mirrors it.
        return low + high[::-1]


def _moments(rows: np.ndarray) -> np.ndarray:
    """Each row's mean and standard deviation. A constant row's mean is exactly its value."""
    moments = np.empty((len(rows), 2))
    _kernels.entropy.measure(rows, moments)
    return moments
