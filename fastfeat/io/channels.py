"""What a format's module returns: channels whose samples are fetched only when sliced."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from fastfeat._files import PathLike, is_url, locate, native_name

MAX_CHANNELS = 1024
MAX_BYTES = 2**32
"""The most that is unpacked or decoded at once."""
STRAY_RATIO = 10
"""An array this many times shorter than the longest is not part of the recording."""
NO_GAPS = np.empty(0, np.int64)
NO_GAPS.flags.writeable = False
NAME_THE_CHANNEL = "name the channel to read, with --channel or in a manifest's channel column"


class Lazy:
    """A 1-D array that stays in its file. ``fetch(start, stop)`` gives a piece of it."""

    def __init__(self, size: int, dtype: np.dtype, fetch: Callable[[int, int], np.ndarray]) -> None:
        self.size, self.dtype, self.fetch = size, dtype, fetch

    def __getitem__(self, piece: slice) -> np.ndarray:
        start, stop, _ = piece.indices(self.size)
        return self.fetch(start, max(start, stop))

    def read_into(self, out: np.ndarray, start: int) -> None:
        out[:] = self[start : start + len(out)]


class Stored(Lazy):
    """Adjacent numbers at ``offset`` in a file."""

    def __init__(self, file: BinaryIO, offset: int, size: int, dtype: np.dtype) -> None:
        self.file, self.offset, self.size, self.dtype = file, offset, size, dtype

    def __getitem__(self, piece: slice) -> np.ndarray:
        start, stop, _ = piece.indices(self.size)
        out = np.empty(max(0, stop - start), self.dtype)
        self.read_into(out, start)
        return out

    def read_into(self, out: np.ndarray, start: int) -> None:
        if out.dtype != self.dtype:
            super().read_into(out, start)
            return
        self.file.seek(self.offset + start * self.dtype.itemsize)
        if self.file.readinto(out.view(np.uint8).data) != out.nbytes:  # type: ignore[attr-defined]
            raise ValueError("the file is cut off: it ends inside its samples")


Samples = np.ndarray | Lazy


@dataclass(slots=True, eq=False)
class Channel:
    """A column of numbers: a signal, or the time or index beside one."""

    name: str
    """Empty if the file gives none. Such channels are numbered once the axes are set apart."""
    samples: Samples
    unit: str = ""
    fs: float | None = None
    """The rate that a header states."""
    scale: float = 1.0
    offset: float = 0.0
    """A physical value is ``scale`` times the stored number, plus ``offset``."""
    named: bool = True
    """False if ``name`` is only a position."""
    group: str = ""
    """The struct or group that holds it. A time axis serves its own group first."""
    fs_rounding: float = 0.0
    """The share by which ``fs`` may be off, if it comes from a rounded sample interval."""
    is_time: bool = False
    """Whether its type says that it holds times."""
    padded: bool = False
    """Whether it is printed with more decimals than it needs, and so was not rounded."""
    axes: Sequence[Channel] = ()
    """The time and index columns that belong to a signal."""

    @property
    def word(self) -> str:
        """Its own name in lower case, without its group's. A position is none."""
        return self.name.removeprefix(self.group + ".").lower() if self.named else ""


@dataclass
class Unusable:
    """Data that is not read. It is an error if the file has nothing of its size, else a note."""

    size: int
    reason: str
    could_be_signal: bool = False
    """If so, it is an error even beside other signals, until the caller names one of them."""


@dataclass(slots=True)
class Contents:
    channels: list[Channel]
    unusable: dict[str, Unusable] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Notes that matter only to a caller who did not name the channels."""
    doubts: list[str] = field(default_factory=list)
    """Causes to refuse the file, unless the caller names the channels."""
    breaks: Sequence[int] = ()
    """The rows where a new block starts. They are gaps, unless a time axis shows otherwise."""
    labels: dict[str, list[int]] = field(default_factory=dict)
    """The rows where each column of labels changes. They are breaks too."""


def deinterleave(flat: Samples, count: int) -> list[Samples]:
    """The ``count`` channels that take turns in ``flat``. They share one read of each piece."""
    if count == 1:
        return [flat]
    latest: dict[tuple[int, int], np.ndarray] = {}

    def column(index: int) -> Lazy:
        def fetch(start: int, stop: int) -> np.ndarray:
            if (start, stop) not in latest:
                latest.clear()
                latest[start, stop] = flat[start * count : stop * count]
            return latest[start, stop][index::count]

        return Lazy(flat.size // count, flat.dtype, fetch)

    return [column(index) for index in range(count)]


def why_unusable(shape: Sequence[int], dtype: np.dtype) -> Unusable | None:
    """Why an array is not one or more signals along its longest axis, if it is not."""
    size, axes = math.prod(shape), [length for length in shape if length != 1]
    if dtype.kind not in "fiubMm":
        kind = "complex numbers" if dtype.kind == "c" else f"{dtype}, not real numbers"
        return Unusable(size, f"it holds {kind}")
    if len(axes) > 2 or (len(axes) == 2 and min(axes) > MAX_CHANNELS):
        reason = f"its shape is {tuple(shape)}, not samples by at most {MAX_CHANNELS:,} channels"
        return Unusable(size, reason, True)
    return None


def stored_matrix(
    file: BinaryIO, offset: int, shape: Sequence[int], dtype: np.dtype, *, fortran: bool
) -> list[Samples] | Unusable:
    """The signals of an array in a file. Time is its longest axis, or the first of two equals."""
    if unusable := why_unusable(shape, dtype):
        return unusable
    size = math.prod(shape)
    if size == 0:
        return []
    axes = [length for length in shape if length != 1] or [1]
    n = max(axes)
    if size > n and (axes[0] == n) != fortran:
        return deinterleave(Stored(file, offset, size, dtype), size // n)
    return [Stored(file, offset + start * dtype.itemsize, n, dtype) for start in range(0, size, n)]


def time_channel(name: str, times: Samples, group: str = "") -> Channel:
    """A channel of NumPy's dates or durations, in seconds from the first of them."""

    def fetch(start: int, stop: int) -> np.ndarray:
        return (times[start:stop] - times[:1]) / np.timedelta64(1, "s")

    return Channel(name, Lazy(times.size, np.dtype(float), fetch), "s", group=group, is_time=True)


def open_binary(path: PathLike) -> BinaryIO:
    name = os.fspath(path)
    if not is_url(name):
        # A stated buffer size saves a system call, which shows on many tiny files.
        return open(os.path.expanduser(native_name(name)), "rb", 4096)  # noqa: PTH111, PTH123 (pathlib is slower)
    fs, inner = locate(name)
    file = fs.open(inner, "rb")
    file.file_system = fs  # An archive is closed once nothing refers to its file system.
    return file


def size_of(file: BinaryIO) -> int:
    """The file's length in bytes. It is left at its start."""
    file.seek(0, os.SEEK_END)
    size = file.tell()
    file.seek(0)
    return size


def require_bytes(claimed: int, held: int) -> None:
    if claimed > held:
        raise ValueError(
            f"the file is cut off or damaged: a header claims {claimed:,} bytes, "
            f"and {max(held, 0):,} are there"
        )


def require_within_limit(n_bytes: int, remedy: str) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"it takes {n_bytes / 2**30:,.1f} GiB in memory, "
            f"and the limit is {MAX_BYTES / 2**30:g} GiB: {remedy}"
        )


def require_few_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise ValueError(f"it has {count:,} channels, and the limit is {MAX_CHANNELS:,}")
