"""Read a recording of any format, whole or in pieces."""

import functools
import importlib
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Self

import numpy as np

from fastfeat._files import PathLike, suffix
from fastfeat._validation import check_integer, check_positive
from fastfeat.errors import as_read_error
from fastfeat.io.channels import NO_GAPS, Channel, Contents, Lazy, open_binary, require_within_limit
from fastfeat.io.clock import Clock, timing
from fastfeat.io.rates import all_agree
from fastfeat.io.selection import name_apart, select, unlike_error

Source = PathLike | bytes | bytearray | memoryview | BinaryIO
Channels = Sequence[str | int] | str | int | None

FORMAT_OF_SUFFIX = {
    ".flac": "audio",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".mat": "mat",
    ".npy": "npy",
    ".npz": "npy",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".tdms": "tdms",
    ".uff": "uff",
    ".unv": "uff",
    ".wav": "audio",
    ".wave": "audio",
}
FORMAT_OF_START = {
    b"RIFF": "audio",
    b"RIFX": "audio",
    b"RF64": "audio",
    b"fLaC": "audio",
    b"\x89HDF": "hdf5",
    b"MATLAB 5.0 MAT": "mat",
    b"MATLAB 7.3 MAT": "mat",
    b"\x93NUMPY": "npy",
    b"PAR1\x15": "parquet",
    b"TDSm": "tdms",
    b"    -1\n": "uff",
    b"    -1\r": "uff",
    b"    -1        ": "uff",
}


@dataclass(frozen=True, eq=False)
class Recording:
    """The signals of one file.

    Attributes
    ----------
    data : ndarray of shape (channels, n)
        float32 if the file stores that, and otherwise float64.
    fs : float or None
        The sample rate in Hz, or None if neither the file nor the caller states it.
    channels : tuple of str
        Distinct names. Channels that the file does not name are numbered from 0.
    units : tuple of str
        One for each channel, and empty where the file states none.
    notes : tuple of str
        What was left out or is in doubt, and why.
    gaps : ndarray of int64
        The indices of the samples that do not directly follow the one before, in order: samples
        were lost there, or a new block starts.
    """

    data: np.ndarray
    fs: float | None
    channels: tuple[str, ...]
    units: tuple[str, ...]
    notes: tuple[str, ...] = ()
    gaps: np.ndarray = field(default_factory=lambda: NO_GAPS)


@dataclass(slots=True)
class _OpenFile:
    """What the readers of one file share."""

    name: PathLike
    found: Contents
    close: Callable[[], object]
    clocks: dict[Channel, Clock]


class RecordingReader:
    """An open recording, as ``open_recording`` returns it.

    Attributes
    ----------
    fs, channels, units, notes, gaps
        As in ``Recording``.
    n_samples : int
        The length of each channel.
    dtype : dtype
        The type that ``read`` returns.
    """

    def __init__(self, file: _OpenFile, channels: Channels, fs: float | None) -> None:
        self._file, notes = file, file.found.notes.copy()
        wanted = [channels] if isinstance(channels, str | int) else channels
        self._chosen = chosen = select(file.found, wanted, notes)
        rates, gaps = zip(*[timing(one, fs, file.clocks, notes) for one in chosen], strict=True)
        if len(set(rates)) > 1 and not (all(rates) and all_agree(rates)):
            raise unlike_error(chosen, rates)
        self.fs: float | None = rates[0]
        self.n_samples = chosen[0].samples.size
        self.channels = tuple([channel.name for channel in chosen])
        self.units = tuple([channel.unit for channel in chosen])
        self.notes = tuple(dict.fromkeys(notes))
        places = [file.found.breaks if at is None else at for at in gaps]
        self.gaps = (
            np.unique(np.concatenate([*filter(len, places)])) if any(map(len, places)) else NO_GAPS
        )
        single = all(channel.samples.dtype.char == "f" for channel in chosen)
        self.dtype = np.dtype(np.float32 if single else np.float64)

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Samples ``start:stop`` of the channels, shaped (channels, samples)."""
        start, stop, _ = slice(start, stop).indices(self.n_samples)
        shape = (len(self._chosen), max(0, stop - start))
        with as_read_error(self._file.name):
            require_within_limit(
                shape[0] * shape[1] * self.dtype.itemsize,
                "read it in pieces, with fastfeat.io.open_recording",
            )
            data = np.empty(shape, self.dtype)
            for index, channel in enumerate(self._chosen):
                row, samples = data[index], channel.samples
                if isinstance(samples, Lazy):
                    samples.read_into(row, start)
                else:
                    row[:] = samples[start:stop]
                if channel.scale != 1:
                    row *= channel.scale
                if channel.offset:
                    row += channel.offset
        return data

    def reselect(self, channels: Channels, fs: float | None = None) -> RecordingReader:
        """Other channels, without parsing the file again. Closing one reader closes both."""
        fs = None if fs is None else check_positive("fs", fs)
        with as_read_error(self._file.name):
            return RecordingReader(self._file, channels, fs)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_recording(
    path: Source,
    fs: float | None = None,
    *,
    channels: Channels = None,
    skip_rows: int | None = None,
) -> RecordingReader:
    """Open a recording to read it in pieces.

    Text, workbooks, UFF and compressed MAT files are loaded. The other formats stay on disk.

    Parameters
    ----------
    path : path, fsspec URL, bytes or binary file
        As in ``read``.
    fs : float, optional
        The sample rate in Hz. If the file states one too, the two must agree.
    channels : list of str or int, optional
        Names, whole words of names, or positions from 0. By default, every channel.
    skip_rows : int, optional
        Lines to ignore at the top of a text file or worksheet.

    Returns
    -------
    RecordingReader
        A context manager, whose ``read(start, stop)`` gives samples.

    Examples
    --------
    >>> with open_recording(b"t,acc\\n0.000,0.5\\n0.001,-0.25\\n0.002,0.75\\n") as reader:
    ...     reader.fs, reader.n_samples, reader.read(1, 3)
    (1000.0, 3, array([[-0.25,  0.75]]))
    """
    fs = None if fs is None else check_positive("fs", fs)
    skip_rows = 0 if skip_rows is None else check_integer("skip_rows", skip_rows, 0)
    name = _name_of(path)
    with as_read_error(name):
        file, close = _opened(path)
        try:
            found = _contents(file, os.fspath(name), skip_rows)
            return RecordingReader(_OpenFile(name, found, close, {}), channels, fs)
        except BaseException:
            close()
            raise


def read(
    path: Source,
    fs: float | None = None,
    *,
    channels: Channels = None,
    skip_rows: int | None = None,
) -> Recording:
    """Read a text, LabVIEW, Excel, WAV, FLAC, MAT, HDF5, NumPy, Parquet, TDMS or UFF file.

    Parameters
    ----------
    path : path, fsspec URL, bytes or binary file
        The format is found from the content, and then from the name. A file object is read from
        where it stands, and is left open.
    fs : float, optional
        The sample rate in Hz. If the file states one too, the two must agree.
    channels : list of str or int, optional
        Names, whole words of names (``"DE"`` finds ``X105_DE_time``) or positions from 0.
        By default, every channel.
    skip_rows : int, optional
        Lines to ignore at the top of a text file or worksheet. Titles and settings need none.

    Returns
    -------
    Recording
        The samples, with their rate, names, units and gaps.

    Raises
    ------
    ReadError
        For any file that cannot be used, with its path and the cause.

    Examples
    --------
    >>> recording = read(b"Sample rate: 25.6 kHz\\nx (g);y (g)\\n0,5;1,25\\n-0,5;0,75\\n")
    >>> recording.fs, recording.channels, recording.units
    (25600.0, ('x', 'y'), ('g', 'g'))
    >>> recording.data[1]
    array([1.25, 0.75])
    """
    with open_recording(path, fs, channels=channels, skip_rows=skip_rows) as reader:
        data = reader.read()
    return Recording(data, reader.fs, reader.channels, reader.units, reader.notes, reader.gaps)


def _name_of(source: Source) -> PathLike:
    if isinstance(source, str | os.PathLike):
        return source
    is_bytes = isinstance(source, bytes | bytearray | memoryview)
    if not is_bytes and (isinstance(source, io.TextIOBase) or not hasattr(source, "read")):
        raise ValueError(
            "path must be a path, bytes or a file opened in binary mode, "
            f"got {type(source).__name__}"
        )
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else f"<{type(source).__name__}>"


def _opened(source: Source) -> tuple[BinaryIO, Callable[[], object]]:
    """A file that can seek and starts at 0, and what to call when done with it."""
    file: BinaryIO
    if isinstance(source, str | os.PathLike):
        file = open_binary(source)
    elif isinstance(source, bytes | bytearray | memoryview):
        file = io.BytesIO(source)
    elif isinstance(source, io.BufferedIOBase) and source.seekable() and not source.tell():
        return source, lambda: source.closed or source.seek(0)
    else:
        file = io.BytesIO(source.read())
    return file, file.close


def _contents(file: BinaryIO, name: str, skip_rows: int) -> Contents:
    start = file.read(64)
    if not start:
        raise ValueError("the file is empty")
    file.seek(0)
    kind = next((kind for magic, kind in FORMAT_OF_START.items() if start.startswith(magic)), None)
    if start.startswith(b"PK") and b".npy" in start:
        kind = "npy"
    kind = kind or FORMAT_OF_SUFFIX.get(suffix(name), "text")
    found = _format(kind)(file, skip_rows) if kind == "text" else _format(kind)(file)
    name_apart(found.channels)
    return found


@functools.cache
def _format(name: str) -> Callable[..., Contents]:
    """Imported on first use, since most formats bring a large library with them."""
    return importlib.import_module(f"fastfeat.io.{name}").contents
