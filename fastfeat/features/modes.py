"""EEMD modes as a transformer."""

from dataclasses import dataclass

from fastfeat.features.core import ModesCore
from fastfeat.features.family import FeatureFamily


@dataclass(kw_only=True, eq=False, repr=False)
class Modes(ModesCore, FeatureFamily):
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

    fs: float | None = None
    n_jobs: int | None = None
