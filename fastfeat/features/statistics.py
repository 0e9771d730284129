"""The 13 statistics as a transformer."""

from dataclasses import dataclass

from fastfeat.features.core import StatisticsCore
from fastfeat.features.family import FeatureFamily


@dataclass(kw_only=True, eq=False, repr=False)
class Statistics(StatisticsCore, FeatureFamily):
    """The 13 statistics of each window, in columns ``stats__rms`` and so on.

    Parameters
    ----------
    fs : float, optional
        Sample rate in Hz. ``extract`` takes it from the manifest.
    convention : {"standard", "panic2020"}
        As in :func:`fastfeat.statistics`.
    n_jobs : int, optional
    """

    fs: float | None = None
    n_jobs: int | None = None
