"""The lines of each bearing fault as a transformer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._arguments import positive
from fastfeat.features.core import FaultBandsCore
from fastfeat.features.family import FeatureFamily
from fastfeat.signal.geometry import Geometry, as_geometry


@dataclass(kw_only=True, eq=False, repr=False)
class FaultBands(FaultBandsCore, FeatureFamily):
    """How clearly each fault's lines show in the envelope spectrum of each window.

    A column such as ``faults__outer_strength_white`` is the mean, over four harmonics, of
    log(1 + power / local median). Noise gives 1 to 1.7, and a clear fault 3 or more, whatever the
    gain, sample rate or speed. The stated speed may be 2% off.

    ``white`` columns come from the pre-whitened octave that shows the fault best, and ``plain``
    ones from one wide band as it is. ``sidebands`` is the same measure one modulation away from
    each harmonic, and ``smear`` its mean over all bins that the first two harmonics could be in.

    A window should hold 8 turns of the shaft or more, and a shorter one gets a warning. Under 3
    turns, or with no speed, its features are NaN.

    Parameters
    ----------
    fs : float, optional
        Sample rate in Hz. ``extract`` takes this and the next two from the manifest.
    rpm : float or array, optional
        Shaft speed: one for all windows, or one for each.
    geometry : Geometry or str, optional
    band : (low, high) or "kurtogram", optional
        Demodulate this band in Hz, or the one that each window's kurtogram picks, in place of
        the search over octaves. One stray spike can capture a kurtogram.
    recipe : {"comb", "vieira2025"}
        "vieira2025" gives the features of that paper instead: the envelope's amplitude at five
        harmonics of each fault frequency, in columns such as ``faults__outer_peak1``.
    n_jobs : int, optional

    Examples
    --------
    >>> import fastfeat as ff
    >>> w = ff.windows(ff.simulate("outer", fs=12_000, rpm=1797, duration=3), 12_000)
    >>> FaultBands(fs=12_000, rpm=1797, geometry="6205").transform(w).shape
    (3, 14)
    """

    fs: float | None = None
    rpm: ArrayLike | None = None
    geometry: Geometry | str | None = None
    n_jobs: int | None = None

    def _context(self) -> dict[str, Any]:
        context = super()._context()
        if self.rpm is None or self.geometry is None:
            raise ValueError(
                "FaultBands needs the speed and the bearing outside extract: "
                "pass FaultBands(fs=..., rpm=..., geometry=...)"
            )
        rpm = np.asarray(self.rpm)
        speeds = rpm.astype(np.float64) if rpm.ndim else positive("rpm", rpm.item())
        return context | {"rpm": speeds, "geometry": as_geometry(self.geometry)}
