"""A block of windows with what is known about them: the unit of work of a feature family."""

from dataclasses import dataclass

import numpy as np

from fastfeat.signal import envelope, statistics
from fastfeat.signal.geometry import Geometry


@dataclass
class WindowBlock:
    """Windows of one length, rate and geometry. Its methods run on the calling thread."""

    samples: np.ndarray
    """Shape (windows, n), as ``_batch.take_rows`` gives it, with the means still in."""
    fs: float
    rpm: np.ndarray | None = None
    """One speed a window."""
    geometry: Geometry | None = None
    demean: bool = False
    """Whether features should see each window without its mean."""

    def signals(self) -> np.ndarray:
        """The samples that features should see."""
        if self.demean:
            return self.samples - self.samples.mean(axis=1, keepdims=True)
        return self.samples

    def statistics(self, convention: str = "standard") -> np.ndarray:
        return statistics.statistics(self.signals(), fs=self.fs, convention=convention, n_jobs=1)

    def envelope_spectrum(
        self,
        *,
        band: tuple[float, float] | None = None,
        squared: bool = False,
        prewhiten: bool = False,
        max_frequency: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        return envelope.envelope_spectrum(
            self.samples,
            fs=self.fs,
            band=band,
            squared=squared,
            prewhiten=prewhiten,
            max_frequency=max_frequency,
            n_jobs=1,
        )
