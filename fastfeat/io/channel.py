"""What a format's module returns: channels whose samples are fetched only when sliced."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

MAX_CHANNELS = 1024
MAX_BYTES = 2**32
"""The most that is unpacked or decoded at once."""


class Lazy:
    """A 1-D array that stays in its file. ``fetch(start, stop)`` gives a piece of it."""

    def __init__(self, size: int, dtype: np.dtype, fetch: Callable[[int, int], np.ndarray]) -> None:
        self.size, self.dtype, self.fetch = size, dtype, fetch

    def __getitem__(self, piece: slice) -> np.ndarray:
        start, stop, _ = piece.indices(self.size)
        return self.fetch(start, max(start, stop))


class Stored(Lazy):
    """Adjacent numbers at ``offset`` in a file."""

    def __init__(self, file: BinaryIO, offset: int, size: int, dtype: np.dtype) -> None:
        self.file, self.offset, self.size, self.dtype = file, offset, size, dtype

    def __getitem__(self, piece: slice) -> np.ndarray:
        start, stop, _ = piece.indices(self.size)
        return self.read_into(np.empty(max(0, stop - start), self.dtype), start)

    def read_into(self, out: np.ndarray, start: int) -> np.ndarray:
        self.file.seek(self.offset + start * self.dtype.itemsize)
        if self.file.readinto(out.view(np.uint8).data) != out.nbytes:  # type: ignore[attr-defined]
            raise ValueError("the file is cut off: it ends inside its samples")
        return out


Samples = np.ndarray | Lazy


@dataclass(slots=True)
class Channel:
    name: str
    samples: Samples
    unit: str = ""
    fs: float | None = None
    scale: float = 1.0
    """What the stored numbers are multiplied by."""
    named: bool = True
    """False if the file gives no name, and ``name`` is a position."""


@dataclass
class Unusable:
    """Data that is no signal. It is an error only if the file has nothing better."""

    size: int
    reason: str


@dataclass(slots=True)
class Contents:
    channels: list[Channel]
    unusable: dict[str, Unusable] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    may_hold_axes: bool = True
    """Whether a channel could really be a time or index column."""


def numbered(columns: Sequence[Samples]) -> list[Channel]:
    return [Channel(str(i), samples, named=False) for i, samples in enumerate(columns)]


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
    if dtype.kind not in "fiub":
        kind = {"c": "complex numbers", "O": "pickled objects, which are never loaded"}
        return Unusable(size, f"it holds {kind.get(dtype.kind, f'{dtype}, not real numbers')}")
    if len(axes) > 2 or (len(axes) == 2 and min(axes) > MAX_CHANNELS):
        return Unusable(
            size, f"its shape is {tuple(shape)}, not samples by at most {MAX_CHANNELS} channels"
        )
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


def require_within_limit(n_bytes: int, remedy: str) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"it takes {n_bytes / 2**30:,.1f} GiB in memory, "
            f"and the limit is {MAX_BYTES / 2**30:g} GiB: {remedy}"
        )
