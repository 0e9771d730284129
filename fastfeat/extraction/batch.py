"""Windows in, features out. Windows of many short signals share one call of each kernel."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fastfeat._batch import BLOCK_SAMPLES, take_rows, working_dtype
from fastfeat._fft import SharedSpectra
from fastfeat._threads import checkpoint
from fastfeat.extraction.settings import Settings
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.geometry import as_geometry
from fastfeat.signal.quality import quality_flags

# Joining windows copies them, which pays only while a kernel call costs more than the copy.
JOIN_BELOW = 2**16


@dataclass(slots=True)
class Segment:
    """Consecutive windows of a signal's channels, and then what was computed from them."""

    row: int
    channels: Sequence[str]
    fs: float
    rpm: float | None
    geometry: str | None
    starts: range
    windows: np.ndarray | None
    """Shape (channels * starts, n), one channel after another."""
    features: np.ndarray = field(init=False)
    """In the table's order: every channel of one start, then the next start."""
    flags: np.ndarray = field(init=False)

    def __len__(self) -> int:
        return len(self.starts) * len(self.channels)

    def store(self, features: np.ndarray, flags: np.ndarray) -> None:
        if len(self.channels) > 1:
            order = np.arange(len(flags)).reshape(len(self.channels), -1).T.ravel()
            features, flags = features[order], flags[order]
        self.features, self.flags, self.windows = features, flags, None


class Batch:
    """Collects segments, computes them a block at a time, and lets go of their samples."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.block_samples = min(
            (family.block_samples for family in settings.families), default=BLOCK_SAMPLES
        )
        self.segments: list[Segment] = []
        self.refused: dict[int, str] = {}
        """Why a family could not use the windows of a row."""
        self.seconds = 0.0
        """CPU time in the families."""
        self._waiting: dict[tuple, list[Segment]] = defaultdict(list)
        self._waiting_samples = 0

    def step(self, window: int, hop: int) -> int:
        """The most windows that a segment should have."""
        return max(1, self.block_samples // max(window, hop))

    def add(self, segment: Segment) -> None:
        windows = segment.windows
        assert windows is not None
        self.segments.append(segment)
        spanned = len(windows) * max(windows.shape[1], segment.starts.step)
        if spanned >= JOIN_BELOW:
            self._compute([segment])
            return
        alike = (segment.fs, segment.geometry, segment.rpm is None, working_dtype(windows))
        self._waiting[alike].append(segment)
        self._waiting_samples += spanned
        if self._waiting_samples >= min(self.block_samples, JOIN_BELOW):
            self.flush()

    def flush(self) -> None:
        for segments in self._waiting.values():
            self._compute(segments)
        self._waiting.clear()
        self._waiting_samples = 0

    def _compute(self, segments: list[Segment]) -> None:
        checkpoint()
        began = time.thread_time()
        try:
            block = self._block(segments)
            flags = quality_flags(block.samples, n_jobs=1)
            computed = [family.compute(block) for family in self.settings.families]
        except ValueError as error:
            if len(segments) == 1:
                self.refused[segments[0].row], segments[0].windows = str(error), None
            else:
                for segment in segments:
                    self._compute([segment])
            return
        self.seconds += time.thread_time() - began
        no_columns = np.empty((len(flags), 0))
        features = computed[0] if len(computed) == 1 else np.hstack([no_columns, *computed])
        stop = 0
        for segment in segments:
            start, stop = stop, stop + len(segment)
            segment.store(features[start:stop], flags[start:stop])

    def _block(self, segments: list[Segment]) -> WindowBlock:
        first, pieces = segments[0], [s.windows for s in segments if s.windows is not None]
        dtype = working_dtype(pieces[0])
        windows = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, dtype=dtype)
        speeds = np.array([segment.rpm for segment in segments], dtype=np.float64)
        return WindowBlock(
            take_rows(windows, slice(0, len(windows)), dtype),
            fs=first.fs,
            rpm=None if first.rpm is None else np.repeat(speeds, [len(w) for w in pieces]),
            geometry=None if first.geometry is None else as_geometry(first.geometry),
            demean=self.settings.demean,
            spectra=SharedSpectra(dtype) if len(self.settings.families) > 1 else None,
        )
