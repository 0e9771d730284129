"""A row of the manifest, opened: a file or an array, read a block of windows at a time."""

import functools
import hashlib
import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fastfeat._batch import as_signals
from fastfeat._paths import is_url, locate
from fastfeat._threads import ordered_map
from fastfeat.errors import blame
from fastfeat.io import open_recording
from fastfeat.signal.windowing import windows


class Signal(NamedTuple):
    """What a worker needs to know of a row, and which of its windows are wanted.

    Windows are numbered in the table's order: every channel of one start, then the next start.
    """

    row: int
    source: str | np.ndarray
    channel: str | None
    fs: float | None
    rpm: float | None = None
    geometry: str | None = None
    identity: tuple[int, int, int] = (0, 0, 0)
    first: int = 0
    stop: int | None = None
    version: int | None = None
    """The version of the file that the windows before ``first`` came from."""


def digest(*pieces: bytes | memoryview) -> int:
    """64 bits that stay the same between processes and releases."""
    state = hashlib.blake2b(digest_size=8)
    for piece in pieces:
        state.update(piece)
    return int.from_bytes(state.digest(), "little")


def canonical(names: Iterable[str]) -> Iterator[str]:
    """One spelling for each file, whichever link to its folder was followed."""
    real = functools.cache(os.path.realpath)
    for name in (name.removeprefix("file://") for name in names):
        folder, separator, base = name.rpartition(os.sep)
        yield name if is_url(name) or not folder else real(folder) + separator + base


def version(source: str | np.ndarray) -> int:
    """A number that changes when a file does. An array's samples are part of its identity."""
    if not isinstance(source, str):
        return 0
    with blame(source):
        if is_url(path := source.removeprefix("file://")):
            fs, name = locate(source)
            fs.invalidate_cache(name)
            return digest(str(fs.checksum(name)).encode())
        status = os.stat(path)  # noqa: PTH116 (pathlib is slower)
        # An odd factor, so that no change of size alone is lost.
        return (status.st_mtime_ns + status.st_size * 0x9E3779B97F4A7C15) % 2**64


def versions(sources: Sequence[str | np.ndarray]) -> tuple[list[int], list[bool]]:
    """Each source's version, and whether it could be found."""

    def look(source: str | np.ndarray) -> int | None:
        with suppress(ValueError):
            return version(source)
        return None

    remote = any(isinstance(source, str) and is_url(source) for source in sources)
    found = list(ordered_map(look, sources, 16 if remote else 1))
    return [number or 0 for number in found], [number is not None for number in found]


def same_file(one: str | np.ndarray, other: str | np.ndarray) -> bool:
    return isinstance(one, str) and isinstance(other, str) and one == other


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


class Source:
    """The channels that a row names. A row shares the open file of the one ``before`` it."""

    channels: Sequence[str]
    version = 0
    opening = 0.0
    """The seconds that it took to open the file."""
    _file: _OpenFile | None = None
    _latest: tuple[range, np.ndarray] | None = None

    def __init__(self, signal: Signal, before: "Source | None" = None) -> None:
        if isinstance(signal.source, str):
            wanted = None if signal.channel is None else [signal.channel]
            file = before._file if before else None
            if file and file.path == signal.source:
                reader = file.reader.reselect(wanted, signal.fs)
            else:
                file = _OpenFile(signal.source, signal.fs, wanted)
                reader = file.reader
            self._file, self._reader = file, reader
            self.version, self.opening = file.version, file.seconds
            fs, self.length, self.channels = reader.fs, reader.n_samples, wanted or reader.channels
        else:
            self._array, self.channels = _array_channels(signal.source, signal.channel)
            fs, self.length = signal.fs, self._array.shape[1]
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
