"""A row of the manifest, opened: a file or an array, read a block of windows at a time."""

import threading
import time
from collections.abc import Sequence

import numpy as np

from fastfeat._batch import as_signals
from fastfeat.extraction.versions import version
from fastfeat.io import open_recording
from fastfeat.signal.windowing import windows


class _OpenFile:
    """Threads and rows of the manifest may share it, and the last to let go closes it."""

    def __init__(self, path: str, fs: float | None, channels: list[str] | None) -> None:
        began = time.perf_counter()
        # Taken first: a file that changes during the read then counts as changed next time.
        self.version = version(path)
        self.reader = open_recording(path, fs, channels=channels)
        self.path, self.lock, self.seconds = path, threading.Lock(), time.perf_counter() - began

    def __del__(self) -> None:
        if hasattr(self, "reader"):
            self.reader.close()


class SignalReader:
    """The channels that a row names. A row shares the open file of the one ``before`` it."""

    channels: Sequence[str]
    version = 0
    opening = 0.0
    """The seconds that it took to open the file."""
    _file: _OpenFile | None = None
    _latest: tuple[range, np.ndarray] | None = None

    def __init__(
        self,
        source: str | np.ndarray,
        channel: str | None,
        fs: float | None,
        before: "SignalReader | None" = None,
    ) -> None:
        if isinstance(source, str):
            wanted = None if channel is None else [channel]
            file = before._file if before else None
            if file and file.path == source:
                reader = file.reader.reselect(wanted, fs)
            else:
                file = _OpenFile(source, fs, wanted)
                reader = file.reader
            self._file, self._reader = file, reader
            self.version, self.opening = file.version, file.seconds
            fs, self.length, self.channels = reader.fs, reader.n_samples, wanted or reader.channels
        else:
            self._array, self.channels = _array_channels(source, channel)
            self.length = self._array.shape[1]
        if fs is None:
            raise ValueError("its sample rate is not known: give it with --fs, or in an fs column")
        self.fs = fs

    def count_windows(self, window: int, hop: int) -> int:
        if window > self.length:
            raise ValueError(
                f"a window of {window} samples is longer than the signal, which has "
                f"{self.length} ({self.length / self.fs:.4g} s): choose a shorter window"
            )
        return (1 + (self.length - window) // hop) * len(self.channels)

    def read(self, start: int, stop: int) -> np.ndarray:
        if self._file is None:
            return self._array[:, start:stop]
        with self._file.lock:
            return self._reader.read(start, stop)

    def windows(
        self, first: int, most: int, window: int, hop: int
    ) -> tuple[Sequence[str], range, np.ndarray]:
        """Up to ``most`` windows from number ``first``, with their channels and starts."""
        width = len(self.channels)
        position, channel = divmod(first, width)
        if channel == 0 and most >= width:
            starts = range(position * hop, (position + most // width) * hop, hop)
            samples = self.read(starts[0], starts[-1] + window)
            cut = samples if hop == window else windows(samples, window, hop=hop)
            return self.channels, starts, cut.reshape(-1, window)
        # Only some channels of one start fit, so keep the others for the next call.
        starts, latest = range(position * hop, position * hop + 1), self._latest
        if latest is None or latest[0] != starts:
            self._latest = latest = starts, self.read(starts[0], starts[0] + window)
        some = slice(channel, channel + most)
        return self.channels[some], starts, latest[1][some]


def _array_channels(array: np.ndarray, channel: str | None) -> tuple[np.ndarray, list[str]]:
    """A 1-D signal takes ``channel`` as its name, and a 2-D one as the index of a row."""
    signals = as_signals(array, min_length=0)
    if signals.ndim == 1:
        return signals[np.newaxis], [channel or "0"]
    if signals.ndim > 2:
        raise ValueError(f"a signal must have shape (n,) or (channels, n), got {signals.shape}")
    names = [str(index) for index in range(len(signals))]
    if channel is None and names:
        return signals, names
    if channel not in names:
        raise ValueError(f"it has no channel {channel!r}: its shape is {signals.shape}")
    return signals[int(channel), np.newaxis], [channel]
