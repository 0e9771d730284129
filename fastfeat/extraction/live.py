"""Features of a live signal, as its windows fill."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from fastfeat._batch import as_signals, working_dtype
from fastfeat._validation import check_positive
from fastfeat.extraction.compute import Windows, compute, window_columns
from fastfeat.extraction.run import default_features
from fastfeat.extraction.settings import Settings
from fastfeat.features import Features
from fastfeat.manifest.signals import array_signal
from fastfeat.signal.geometry import as_geometry


class LiveExtractor:
    """Takes chunks of one channel, and returns the features of each window that they complete.

    The rows equal those of ``extract`` on the whole signal, bit for bit, however it is chunked.
    It holds less than one window between calls, and computes on the calling thread.

    Parameters
    ----------
    features : list of families, their names or functions, or Settings, optional
        By default "stats", and also "faults" and "evidence" if ``rpm`` and ``geometry`` are given.
    fs : float
        Sample rate in Hz.
    window, hop, demean
        As in :func:`fastfeat.extract`.
    rpm : float, optional
        The shaft speed, which may be 8% off. Assign to the attribute when it changes.
    geometry : Geometry or str, optional
        The bearing.
    unit : str, optional
        Of the samples, such as "g", for features in physical units.

    Examples
    --------
    >>> live = LiveExtractor(fs=1000, window="0.5s")
    >>> [len(live.push(np.sin(np.arange(400)))) for _ in range(3)]
    [0, 1, 1]
    """

    def __init__(
        self,
        features: Features | Settings | None = None,
        *,
        fs: float | None = None,
        window: int | str | None = None,
        hop: int | str | None = None,
        demean: bool | None = None,
        rpm: float | None = None,
        geometry: Any = None,
        unit: str | None = None,
    ) -> None:
        if features is None:
            features = default_features(pd.DataFrame([{"rpm": rpm, "geometry": geometry}]))
        self.settings = Settings.of(features, window, hop, demean)
        known = self.settings.context(fs=fs, rpm=rpm, geometry=geometry, unit=unit)
        self.fs = check_positive("fs", known.get("fs"))  # type: ignore[arg-type]
        self.rpm, self.unit = known.get("rpm"), known.get("unit")
        self.geometry = str(as_geometry(known["geometry"])) if "geometry" in known else None
        self._window, self._hop = self.settings.in_samples(self.fs)
        if unknown := [name for name in self.settings.needs if name not in known]:
            raise ValueError(f"these features need the {unknown[0]}: pass {unknown[0]}=")
        if not self.settings.is_fitted:
            self.settings = self.settings.fitted_to(self._window, self.fs)
        self._held: list[np.ndarray] = []
        self._received = 0
        self._next_start = 0
        self._no_rows = self._table([])

    def push(self, chunk: ArrayLike) -> pd.DataFrame:
        """Add samples. Returns ``start``, ``flags`` and the features of the completed windows."""
        samples = as_signals(np.atleast_1d(chunk), min_length=0)
        if samples.ndim != 1:
            raise ValueError(
                f"a chunk must have shape (n,), got {samples.shape}: use one extractor per channel"
            )
        # A copy, because a driver will fill its buffer again.
        wanted = samples[max(0, self._next_start - self._received) :]
        held = [wanted.astype(working_dtype(samples))] if len(wanted) else []
        received = self._received + len(samples)
        starts = range(self._next_start, received - self._window + 1, self._hop)
        if not starts:
            self._held += held
            self._received = received
            return self._no_rows.copy(deep=False)
        signal = np.concatenate(self._held + held)
        table = self._compute(signal)
        used = len(starts) * self._hop
        self._held = [signal[used:].copy()] if used < len(signal) else []
        self._received, self._next_start = received, self._next_start + used
        return table

    def _compute(self, samples: np.ndarray) -> pd.DataFrame:
        rpm = None if self.rpm is None else check_positive("rpm", self.rpm)
        signal = array_signal(samples, self.fs, unit=self.unit, rpm=rpm, geometry=self.geometry)
        return self._table([compute(self.settings, {}, signal)])

    def _table(self, computed: list[Windows]) -> pd.DataFrame:
        columns = window_columns(computed, self.settings)[1]
        columns["start"] = pa.array(columns["start"].to_numpy() + self._next_start)
        return pa.table(columns).drop_columns(["channel", "fs"]).to_pandas(use_threads=False)
