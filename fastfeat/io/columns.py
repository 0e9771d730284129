"""A table's columns as channels. A column of text may hold numbers, times, labels or the signal."""

import contextlib
import itertools
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfeat.io.axes import SENSOR_NAME, TIME_IN_NAME, long_table_error, names_sensors
from fastfeat.io.channels import Channel, Contents, Lazy, Samples, Unusable
from fastfeat.io.layout import CLOCK, DATE, MISSING, is_number, kind_of

# Inside text: 1 921, 0.25g, x=-3, 1,921.5, 0x1F, [3, 4], 12 mV
HOLDS_A_VALUE = re.compile(
    r"^-?\d+(?:[\s']\d{3})+$"
    r"|\d[.,]\d|[=:\[;] ?-?\d|^-?\d+ ?[^\W\d]{1,4}$|^0x\w+$|^[\dA-F]{4,}$"
)
N_PROBED = 64


class Parsed(Lazy):
    """Numbers in Arrow's chunks, which are copied only into the caller's array."""

    def __init__(self, chunks: list[np.ndarray]) -> None:
        self.chunks, self.size, self.dtype = chunks, sum(map(len, chunks)), np.dtype(float)

    def __getitem__(self, piece: slice) -> np.ndarray:
        parts = self._parts(*piece.indices(self.size)[:2])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def read_into(self, out: np.ndarray, start: int) -> None:
        np.concatenate(self._parts(start, start + len(out)), out=out)

    def _parts(self, start: int, stop: int) -> list[np.ndarray]:
        parts = []
        for chunk in self.chunks:
            if start < len(chunk) and stop > 0:
                parts.append(chunk[max(start, 0) : stop])
            start, stop = start - len(chunk), stop - len(chunk)
        return parts or [np.empty(0)]


def as_samples(column: pa.ChunkedArray) -> Samples:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate(chunks) if 0 < len(column) < 2**13 else Parsed(chunks)


def add_text_column(name: str, unit: str, cells: pa.ChunkedArray, found: Contents) -> None:
    """Account for a column of text, as a channel, a note or a cause to refuse the file."""
    ends = [cells[at].as_py() or "" for at in (0, -1)] if len(cells) else ["", ""]
    if ends[0] == ends[1] and not is_number(ends[0]) and len(cells.unique()) <= 1:
        return  # the same remark on every row
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
    filled = cells.drop_null()
    if not len(filled):
        return
    probed = filled.take(np.arange(0, len(filled), len(filled) // N_PROBED + 1)).to_pylist()
    label = repr(name) if name else f"the column of {probed[0][:20]!r}"
    with contextlib.suppress(pa.ArrowInvalid):
        if all(map(is_number, probed)) and not all(map(re.compile(r"0\d+").fullmatch, probed)):
            numbers = pc.replace_substring(cells, ",", ".").cast(pa.float64())
            found.channels.append(Channel(name, as_samples(numbers), unit, named=bool(name)))
            return
    if all(kind_of(cell) == "c" for cell in probed):
        found.channels.append(clock_channel(name, cells))
    elif not all(map(DATE.fullmatch, probed)) and len(pc.unique(filled)) > 1:
        _add_labels(label, name, filled, probed, len(cells), found)


def _add_labels(
    label: str, name: str, filled: pa.ChunkedArray, probed: list[str], n_rows: int, found: Contents
) -> None:
    codes = filled.combine_chunks().dictionary_encode().indices.to_numpy()
    changes = np.flatnonzero(np.diff(codes)) + 1
    n_labels = codes.max() + 1
    values = [cell for cell in probed if is_number(cell) or HOLDS_A_VALUE.search(cell)]
    is_flag = {cell.lower() for cell in probed} <= {"true", "false"}
    if len(filled) == n_rows and n_labels <= n_rows // 4 and not is_flag:
        takes_turns = len(changes) > n_rows / 4 and not values
        if SENSOR_NAME.fullmatch(name) or takes_turns or names_sensors(codes, by_name=False):
            raise long_table_error(label, n_labels)
        if len(changes) < n_labels:  # each label has one block of rows, which may be a recording
            found.labels[label] = changes.tolist()
            values = []
    if probed[0].startswith("="):
        reason = "its formulas were never calculated: open the workbook and save it"
        found.unusable[name or label] = Unusable(n_rows, reason, True)
    elif 2 * len(values) > len(probed):
        reason = f"{min(values, key=is_number)[:40]!r} is not a plain number"
        found.unusable[name or label] = Unusable(len(filled), reason, True)
    else:
        found.left_out.append(f"left out {label}, which holds text")


def clock_channel(name: str, cells: pa.ChunkedArray) -> Channel:
    """Times as seconds from the first. Only ISO dates are read: others have no sure order."""
    if pa.types.is_timestamp(cells.type):
        return Channel(name or "time", _seconds(cells), "s", is_time=True)
    first = next(filter(None, (cell.as_py() for cell in cells)))
    zone = "UTC" if re.search(r":.*[-+Z]", first) else None
    try:
        cells[:1].cast(pa.timestamp("ns", zone))  # The whole cast takes its time to fail.
        seconds = _seconds(cells.cast(pa.timestamp("ns", zone)))
    except pa.ArrowInvalid:
        seconds = _times_of_day(cells, first)
        known = np.isfinite(seconds)
        back = -np.diff(seconds[known], prepend=0)
        if back.max() > 3000:  # past noon or midnight, or a full hour if there are no hours
            period = 12 * 3600 if seconds[known].max() >= 3600 else 3600
            seconds[known] += period * np.cumsum(np.round(back / period) * (back > 0.9 * period))
    return Channel(name or "time", seconds, "s", is_time=True)


def _seconds(stamps: pa.ChunkedArray) -> np.ndarray:
    times = np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in stamps.chunks])
    missing = np.isnat(times)
    nanoseconds = times.view(np.int64)
    nanoseconds -= nanoseconds[missing.argmin()]
    seconds = nanoseconds / 1e9
    seconds[missing] = np.nan
    return seconds


def _times_of_day(cells: pa.ChunkedArray, first: str) -> np.ndarray:
    """Seconds since midnight, or NaN. Most clocks are ISO times once they are given a date."""
    if (clock := CLOCK.search(first)) and clock["h"] and not clock["ms"]:
        dated = pc.binary_replace_slice(cells, 0, clock.start(), "1970-01-01 ")
        dated = pc.ascii_rtrim(dated, " APM") if first[clock.end() :] else dated
        dated = pc.replace_substring(dated, ",", ".") if "," in first else dated
        with contextlib.suppress(pa.ArrowInvalid):
            return dated.cast(pa.timestamp("ns")).to_numpy().astype("m8[ns]") / np.timedelta64(
                1, "s"
            )
    parts = pc.extract_regex(cells.cast(pa.string()), CLOCK.pattern)

    def part(key: str, before: str = "0", after: str = "") -> np.ndarray:
        digits = pc.binary_join_element_wise(before, pc.struct_field(parts, key), after, "")
        return digits.cast(pa.float64()).to_numpy()

    return 3600 * part("h") + 60 * part("m") + part("s") + part("f", "0.", "0") + part("ms") / 1000


def prepare_times(channels: list[Channel]) -> None:
    """Make plain times of the clocks that loggers write, and drop the empty rows beside them."""
    if not any(channel.named for channel in channels) and _starts_with_clock(channels):
        for channel, name in zip(channels, ("hour", "minute", "second", "us"), strict=False):
            channel.name, channel.named, channel.is_time = name, True, True
    starts = [at for at, c in enumerate(channels) if c.named and TIME_IN_NAME.match(c.word)]
    for start, stop in itertools.pairwise([*starts, len(channels)]):
        time, block = channels[start], channels[start if start != starts[0] else 0 : stop]
        if len(block) > 1 and _has_nan(time.samples):
            # An empty row is no sample. The times show whether one was lost.
            columns = np.array([channel.samples[:] for channel in block])
            kept = ~np.isnan(columns).all(axis=0)
            for channel in block:
                channel.samples = channel.samples[:][kept]
        if not time.unit and (seconds := _unpacked_clock(time.samples)) is not None:
            time.samples, time.unit = seconds, "s"


def _has_nan(samples: Samples) -> bool:
    chunks = samples.chunks if isinstance(samples, Parsed) else [samples[:]]
    return any(math.isnan(chunk.min(initial=0)) for chunk in chunks)


def _starts_with_clock(channels: list[Channel]) -> bool:
    """Hour, minute, second and microsecond in four columns, as FEMTO-ST's logger writes them."""
    if len(channels) < 5 or channels[0].samples.size < 2 or channels[0].samples[:1][0] % 1:
        return False
    clock = np.array([channel.samples[:256] for channel in channels[:4]])
    in_range = (clock.min(axis=1) >= 0) & (clock.max(axis=1) <= (23, 59, 59, 1e6))
    return bool(in_range.all() and np.mean(clock[3, 1:] > clock[3, :-1]) > 0.8)


def _unpacked_clock(times: Samples) -> np.ndarray | None:
    """Seconds, if the numbers are clock times written as HHMMSS.fff or HHMMSSmmm.

    That shows only where they pass a full minute, and jump from 59 to 100.
    """
    first, last = (times[:1][0], times[-1:][0]) if times.size else (0, 0)
    for scale in (1, 1000):
        if 0 < first < 240_000 * scale and last - first > 40 * scale:
            minutes, seconds = np.divmod(times[:] / scale, 100)
            jumps = np.flatnonzero(np.diff(minutes))
            if len(jumps) and seconds.max() < 60 and (np.diff(seconds)[jumps] < -59).all():
                return 3600 * (minutes // 100) + 60 * (minutes % 100) + seconds
    return None
