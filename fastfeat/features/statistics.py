"""The 13 statistics as a feature family."""

import numpy as np

from fastfeat.features.family import FeatureFamily
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.statistics import STATISTICS


class Statistics(FeatureFamily):
    """The 13 statistics of each window, in columns ``stats__rms`` and so on.

    Parameters
    ----------
    fs : float, optional
        Sample rate in Hz. ``extract`` takes it from the manifest.
    convention : {"standard", "panic2020"}
        As in :func:`fastfeat.statistics`.
    n_jobs : int, optional
    """

    prefix = "stats"

    def __init__(
        self, *, fs: float | None = None, convention: str = "standard", n_jobs: int | None = None
    ) -> None:
        self.fs = fs
        self.convention = convention
        self.n_jobs = n_jobs

    def names(self) -> list[str]:
        return list(STATISTICS)

    def compute(self, block: WindowBlock) -> np.ndarray:
        return block.statistics(self.convention)
