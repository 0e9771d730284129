"""The input of models that read raw windows instead of features."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastfeat import _fft
from fastfeat._threads import Progress
from fastfeat.extraction import Settings, read_windows
from fastfeat.io.rates import RATE_TOLERANCE
from fastfeat.models.names import NETWORKS, make_model
from fastfeat.tables.schema import required_settings
from fastfeat.training.source import table_of

CHUNK_SAMPLES = 2**20


def raw_inputs(
    source: Any,
    model: Any,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> tuple[pd.DataFrame, np.ndarray, Any]:
    """What ``evaluate`` needs to score a network: a table, ``X`` and the unfitted model.

    Leading steps that learn nothing, such as EEMD, are applied to ``X`` here, once, and the model
    comes back without them. Windows are resampled to the lowest sample rate among them.

    Parameters
    ----------
    source : DataFrame, path or URL
        Recordings, as for ``extract``, or a table from it whose files are still in place.
    model : str or classifier
    seed : int
        Seeds a named model.
    n_jobs : int, optional
    progress : callable, optional
        Called with the windows done and their total.
    **options
        ``dataset``, ``assets``, ``fs``, ``window``, ``hop`` and so on, as for ``extract``.

    Examples
    --------
    >>> table, X, model = raw_inputs("data/cwru", "wdcnn", dataset="cwru")  # doctest: +SKIP
    >>> fastfeat.evaluate(table, model, X=X, n_splits=10)  # doctest: +SKIP
    """
    steps, learner = split_steps(model, seed)
    table, recordings = table_of(source, [], n_jobs=n_jobs, **options)
    return table, RawInput.of(table, steps).read(table, recordings, n_jobs, progress), learner


def reads_raw_windows(model: Any) -> bool:
    """Whether ``model`` is a network, a network's name, or a pipeline that ends in one."""
    if isinstance(model, Pipeline):
        return reads_raw_windows(model[-1])
    if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
        return isinstance(model, str) and model in NETWORKS
    return get_tags(model).input_tags.three_d_array


def split_steps(model: Any, seed: int) -> tuple[list[Any], Any]:
    """The leading steps of a model that need no fitting, and the rest of it."""
    estimator = make_model(model, seed) if isinstance(model, str) else model
    steps = []
    while isinstance(estimator, Pipeline) and len(estimator) > 1:
        if not hasattr(estimator[0], "transform") or get_tags(estimator[0]).requires_fit:
            break
        steps.append(estimator[0])
        estimator = estimator[1:]
    return steps, estimator


@dataclass(frozen=True)
class RawInput:
    """Windows of ``length`` samples at the rate ``fs``, passed through ``steps``."""

    fs: float
    length: int
    steps: list[Any]

    @classmethod
    def of(cls, table: pd.DataFrame, steps: list[Any]) -> Self:
        """At the table's lowest rate: bandwidth that only some recordings have is a giveaway."""
        if table.empty:
            raise ValueError("the table has no rows")
        fs = float(table["fs"].min())
        settings = Settings.from_dict(required_settings(table) | {"features": {}})
        return cls(fs, settings.window.samples(fs), steps)

    def read(
        self,
        table: pd.DataFrame,
        recordings: pd.DataFrame | None,
        n_jobs: int | None,
        progress: Progress | None,
    ) -> np.ndarray:
        """The input for every row of a table."""
        X = np.empty(0)
        for rows, chunk in self.chunks(table, recordings, n_jobs, progress):
            if not X.size:
                X = np.empty((len(table), *chunk.shape[1:]), chunk.dtype)
            X[rows] = chunk
        return X

    def chunks(
        self,
        table: pd.DataFrame,
        recordings: pd.DataFrame | None,
        n_jobs: int | None,
        progress: Progress | None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Row positions and their input, a few megabytes at a time."""
        steps = [_with_threads(step, n_jobs) for step in self.steps]
        size, done = max(1, CHUNK_SAMPLES // self.length), 0
        for fs, positions in table.groupby("fs", sort=False).indices.items():
            for start in range(0, len(positions), size):
                rows = np.asarray(positions[start : start + size])
                windows = read_windows(table.iloc[rows], recordings, n_jobs=n_jobs)
                chunk = self._resample(windows, fs)
                for step in steps:
                    chunk = step.transform(chunk)
                yield rows, chunk
                done += len(rows)
                if progress is not None:
                    progress(done, len(table))

    def _resample(self, windows: np.ndarray, fs: Any) -> np.ndarray:
        n = windows.shape[1]
        if not math.isclose(n * self.fs / fs, self.length, rel_tol=RATE_TOLERANCE, abs_tol=1):
            raise ValueError(
                f"a window of {n} samples at {fs:g} Hz does not last as long as one of "
                f"{self.length} at {self.fs:g} Hz: give the window as a duration, "
                f"such as '{self.length / self.fs:.6g}s'"
            )
        if n == self.length:
            return windows
        return _fft.irfft(_fft.rfft(windows), self.length) * np.float32(self.length / n)


def _with_threads(step: Any, n_jobs: int | None) -> Any:
    return clone(step).set_params(n_jobs=n_jobs) if "n_jobs" in step.get_params() else step
