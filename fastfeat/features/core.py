"""The columns of each family, and how a block of windows fills them.

The transformers add scikit-learn to these. ``extract`` does without, as it is slow to import.
"""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy.special import entr

from fastfeat._arguments import one_of, whole
from fastfeat._batch import BLOCK_SAMPLES
from fastfeat.signal import emd, faults
from fastfeat.signal.block import WindowBlock, correlations
from fastfeat.signal.geometry import FAULTS, Geometry
from fastfeat.signal.peaks import PAPER_HARMONICS, paper_peaks
from fastfeat.signal.statistics import STATISTICS, statistics

# These describe a recording and belong in the manifest. A family's own are only a fallback.
CONTEXT = ("fs", "rpm", "geometry")
RECIPES = ("comb", "vieira2025")
_STRUCK = ("inner", "outer", "ball")
# Each column as (envelope, comb, measure).
_COLUMNS = [
    *product(["white"], ["shaft", "cage"], ["strength"]),
    *product(["white"], _STRUCK, ["strength", "sidebands", "smear"]),
    *product(["plain"], _STRUCK, ["strength"]),
]


class Family(ABC):
    """Features in columns named ``prefix__name``."""

    prefix: ClassVar[str]
    block_samples: ClassVar[int] = BLOCK_SAMPLES

    @abstractmethod
    def names(self) -> list[str]:
        """Column names without the prefix. They depend on the settings alone."""

    @abstractmethod
    def compute(self, block: WindowBlock) -> np.ndarray:
        """Features shaped (windows, names), computed on the calling thread."""

    def columns(self) -> list[str]:
        return [f"{self.prefix}__{name}" for name in self.names()]

    def options(self) -> dict[str, Any]:
        """The parameters that decide the values, which a table records."""
        return dict(sorted(vars(self).items()))


@dataclass(kw_only=True, eq=False, repr=False)
class StatisticsCore(Family):
    prefix = "stats"

    convention: str = "standard"

    def names(self) -> list[str]:
        return list(STATISTICS)

    def compute(self, block: WindowBlock) -> np.ndarray:
        return block.statistics(self.convention)


@dataclass(kw_only=True, eq=False, repr=False)
class FaultBandsCore(Family):
    prefix = "faults"
    # A block makes a dozen kernel calls or more, so it should hold many windows.
    block_samples = 2**20

    band: faults.BandChoice = None
    recipe: str = "comb"

    def names(self) -> list[str]:
        one_of("recipe", self.recipe, RECIPES)
        if self.recipe == "vieira2025":
            if self.band is not None:
                raise ValueError("the recipe 'vieira2025' has a band of its own: leave band out")
            harmonics = range(1, PAPER_HARMONICS + 1)
            return [f"{fault}_peak{harmonic}" for fault in FAULTS for harmonic in harmonics]
        return [f"{comb}_{what}_{kind}" for kind, comb, what in _COLUMNS]

    def compute(self, block: WindowBlock) -> np.ndarray:
        if block.rpm is None or block.geometry is None:
            missing = "rpm" if block.rpm is None else "geometry"
            raise ValueError(f"the fault features need the {missing} of every recording")
        _warn_of_limits(block.samples.shape[1], block.fs, block.rpm, block.geometry)
        features = np.full((len(block.samples), len(self.names())), np.nan)
        if self.recipe == "vieira2025":
            return paper_peaks(block).reshape(features.shape)
        combs = faults.bearing_combs(block.geometry)
        for rows, search in faults.line_searches(block, self.band):
            found = {
                "white": search.measure(map(search.ratios, search.octaves()), combs),
                "plain": search.measure([search.ratios(search.plain_band())], combs),
            }
            features[rows] = np.transpose(
                [
                    found[kind][:, faults.COMBS.index(comb), faults.MEASURES.index(what)]
                    for kind, comb, what in _COLUMNS
                ]
            )
        return features


@dataclass(kw_only=True, eq=False, repr=False)
class ModesCore(Family):
    prefix = "modes"
    block_samples = emd.BLOCK_SAMPLES

    n_imfs: int = 8
    n_members: int = 100
    noise_strength: float = 0.2
    seed: int = 0
    n_sifts: int | None = None
    s_number: int | None = None

    def names(self) -> list[str]:
        modes = [*(f"imf{k + 1}" for k in range(whole("n_imfs", self.n_imfs))), "residue"]
        measures = ["energy_share", "correlation", *STATISTICS]
        return [*(f"{mode}_{measure}" for mode in modes for measure in measures), "energy_entropy"]

    def compute(self, block: WindowBlock) -> np.ndarray:
        signals = block.signals()
        modes = emd.eemd(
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


def _warn_of_limits(n: int, fs: float, rpm: np.ndarray, geometry: Geometry) -> None:
    """Each message is the same for a whole job, so that Python shows it once."""
    slowest = 60 * faults.TURNS_TO_RESOLVE * fs / n
    fastest = faults.fastest_rpm(fs, geometry)
    if ((rpm > 0) & (rpm < slowest)).any():
        warnings.warn(
            f"a window of {n / fs:.3g} s is too short to resolve fault lines below "
            f"{slowest:.0f} rpm: use one that holds {faults.TURNS_TO_RESOLVE} turns of the shaft",
            stacklevel=2,
        )
    if (rpm > fastest).any():
        warnings.warn(
            f"a sample rate of {fs:g} Hz is too low for this bearing's fault lines above "
            f"{fastest:.0f} rpm, so their features are NaN",
            stacklevel=2,
        )
