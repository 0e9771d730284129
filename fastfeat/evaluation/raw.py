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
from fastfeat._batch import slices
from fastfeat._threads import Progress
from fastfeat.extraction.raw import read_windows
from fastfeat.extraction.settings import Settings
from fastfeat.io.rates import RATE_TOLERANCE

CHUNK_SAMPLES = 2**20


def split_steps(estimator: Any) -> tuple[list[Any], Any]:
    """The leading steps of a model that need no fitting, and the rest of it."""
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
        settings = Settings.windows_of(table)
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
        done = 0
        for fs, positions in table.groupby("fs", sort=False).indices.items():
            for some in slices(len(positions), CHUNK_SAMPLES // self.length):
                rows = np.asarray(positions[some])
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
