"""EEMD modes as a feature family."""

import numpy as np
from scipy.special import entr

from fastfeat._arguments import whole
from fastfeat.features.family import FeatureFamily
from fastfeat.signal.block import WindowBlock, without_mean
from fastfeat.signal.emd import BLOCK_SAMPLES, eemd
from fastfeat.signal.statistics import STATISTICS, statistics


class Modes(FeatureFamily):
    """Each EEMD mode's share of the energy, correlation with the window, and 13 statistics.

    The columns are ``modes__imf1_energy_share`` and so on, then the same for the residue, then
    ``modes__energy_entropy``: the entropy of the shares, in nats. Only the modes of a few windows
    are in memory at a time.

    Parameters
    ----------
    fs : float, optional
        Sample rate in Hz. ``extract`` takes it from the manifest.
    n_imfs : int
        Fixed, so that the columns do not depend on the window's length.
    n_members, noise_strength, seed, n_sifts, s_number, n_jobs
        As in :func:`fastfeat.eemd`.
    """

    prefix = "modes"
    block_samples = BLOCK_SAMPLES

    def __init__(
        self,
        *,
        fs: float | None = None,
        n_imfs: int = 8,
        n_members: int = 100,
        noise_strength: float = 0.2,
        seed: int = 0,
        n_sifts: int | None = None,
        s_number: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.fs = fs
        self.n_imfs = n_imfs
        self.n_members = n_members
        self.noise_strength = noise_strength
        self.seed = seed
        self.n_sifts = n_sifts
        self.s_number = s_number
        self.n_jobs = n_jobs

    def names(self) -> list[str]:
        modes = [*(f"imf{k + 1}" for k in range(whole("n_imfs", self.n_imfs))), "residue"]
        measures = ["energy_share", "correlation", *STATISTICS]
        return [*(f"{mode}_{measure}" for mode in modes for measure in measures), "energy_entropy"]

    def compute(self, block: WindowBlock) -> np.ndarray:
        signals = block.signals()
        modes = eemd(
            signals,
            n_imfs=self.n_imfs,
            n_members=self.n_members,
            noise_strength=self.noise_strength,
            seed=self.seed,
            n_sifts=self.n_sifts,
            s_number=self.s_number,
            n_jobs=1,
        )
        described = statistics(modes, fs=block.fs, n_jobs=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            energies = described[..., STATISTICS.index("rms")] ** 2
            shares = energies / energies.sum(axis=1, keepdims=True)
        each_mode = np.dstack([shares, correlations(modes, signals), described])
        return np.column_stack([each_mode.reshape(len(modes), -1), entr(shares).sum(axis=1)])


def correlations(modes: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Pearson's r of modes (..., k, n) with their signals (..., n). NaN if either is constant."""
    with np.errstate(invalid="ignore", divide="ignore"):
        a = without_mean(modes, np.float64)
        b = without_mean(signals, np.float64)[..., np.newaxis, :]
        return (a * b).sum(axis=-1) / np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
