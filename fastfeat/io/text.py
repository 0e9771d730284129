"""Delimited text: find the block of numbers, parse it, and name its columns."""

import re
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from fastfeat._threads import thread_count
from fastfeat.io.axes import TIME_NAME
from fastfeat.io.channel import MAX_CHANNELS, Channel, Contents, numbered
from fastfeat.io.decoding import END_BYTES, read_ends
from fastfeat.io.headings import SPOILT_SAMPLE, column_headings, named_channels, stated_rate
from fastfeat.io.layout import NUMBER, SPACES, TextLayout, find_block, find_layout, lines_from
from fastfeat.io.rows import parse_block

MIN_SAMPLES_IN_A_ROW = 64
"""A table with no names that is this wide, and wider than long, has one signal in each row."""


def contents(file: BinaryIO) -> Contents:
    text, seam, middle = read_ends(file)
    layout = find_layout(text)
    start, end = find_block(text, layout)
    if _has_decimal_commas(text, start, end, layout):
        layout = TextLayout(SPACES, ",", "n")
        start, end = find_block(text, layout)
    if _is_numbered_header(text, start, layout):
        start = text.index("\n") + 1
    layout = _refined(text, start, end, layout)
    names, units = column_headings(text[:start], layout)
    if {"path", "geometry"} & set(map(str.lower, names)):
        raise ValueError("it has a path or geometry column, so it is a sheet, not a recording")
    if len(names) == 1 and SPOILT_SAMPLE.fullmatch(names[0]):
        raise ValueError(
            f"{names[0]!r} above its numbers could be a heading or a spoilt sample: "
            "mend it, or put the column's name below it"
        )

    if seam is None:
        pieces, threads = iter([text[start:end].encode()]), 1
    elif start < seam <= end + 1:
        pieces = chain([text[start:seam].encode()], middle, [text[seam:end].encode()])
        threads = thread_count(None)
    else:
        raise ValueError(f"it has over {END_BYTES:,} bytes of text before or after its numbers")
    columns = parse_block(filter(None, pieces), text.count("\n", 0, start) + 1, layout, threads)
    n_columns, n_rows = columns.shape
    if not any(names) and (n_rows == 1 or n_columns > max(n_rows, MIN_SAMPLES_IN_A_ROW)):
        channels = numbered(list(columns.T))
    else:
        channels = _channels(columns, layout, names, units)
    if len(channels) > MAX_CHANNELS:
        raise ValueError(f"it has {len(channels):,} channels, and the limit is {MAX_CHANNELS:,}")

    notes = []
    if texts := [name for name, kind in zip(names, layout.kinds, strict=True) if kind == "x"]:
        notes.append(f"left out columns of text: {', '.join(map(repr, texts))}")
    if footer := text[end:].strip(" \t\r\n,;|\x1a"):
        notes.append(f"left out the text after the numbers: {footer[:60]!r}")
    fs = stated_rate(text[:start], notes)
    for channel in channels:
        channel.fs = fs
    return Contents(channels, notes=notes)


def _has_decimal_commas(text: str, start: int, end: int, layout: TextLayout) -> bool:
    """``12,5`` on each line is one column with a decimal comma, or two."""
    if layout != TextLayout(",", ".", "nn"):
        return False
    sample = text[start : min(end, start + 2**16)]
    if re.search(r'[."]|,[^\d]|\s,', sample):
        return False
    if re.search(r",0\d|-0,", sample):
        return True
    if any(column_headings(text[:start], layout)[0]):
        return False
    if any(column_headings(text[:start], TextLayout(SPACES, ",", "n"))[0]):
        return True
    raise ValueError(
        f"{sample.split()[0]!r} could be one number or two: add a row that names the columns"
    )


def _is_numbered_header(text: str, start: int, layout: TextLayout) -> bool:
    """pandas names its columns 0, 1, 2 by default, and its index nothing."""
    if start:
        return False
    first, second = _first_two(text, 0, layout)
    names = first[1:] if first[0] == "" else first
    if len(second) < 2 or names != [str(i) for i in range(len(names))]:
        return False
    if first == ["0", "1"]:  # or a time and a sample: then the first column rises
        column = [layout.cells(line)[0] for _, line in islice(lines_from(text, 0), 9)]
        times = [float(cell.replace(",", ".")) for cell in column if NUMBER.fullmatch(cell)]
        return second[0] == "0.0" or times != sorted(times)
    return True


def _first_two(text: str, start: int, layout: TextLayout) -> tuple[list[str], list[str]]:
    lines = lines_from(text, start)
    return layout.cells(next(lines)[1]), layout.cells(next(lines, (0, ""))[1])


def _refined(text: str, start: int, end: int, layout: TextLayout) -> TextLayout:
    """What a few lines cannot show: a speed in the first row only, and rare decimal commas."""
    first, second = _first_two(text, start, layout)
    kinds = list(layout.kinds.ljust(len(first), "-"))
    for position, cell in enumerate(first[: len(second)]):
        if kinds[position] == "-" and NUMBER.fullmatch(cell):
            kinds[position] = "n"
    decimal = layout.decimal
    if layout.separator != "," and text.find(".", start, end) < 0 <= text.find(",", start, end):
        decimal = ","
    return TextLayout(layout.separator, decimal, "".join(kinds).rstrip("-"))


def _channels(
    columns: np.ndarray, layout: TextLayout, names: list[str], units: list[str]
) -> list[Channel]:
    if not any(names) and _starts_with_clock(columns):
        return [_clock((3600, 60, 1, 1e-6) @ columns[:4]), *numbered(list(columns[4:]))]
    used = layout.used
    if TIME_NAME.fullmatch(names[used[0]].lower()) and np.isnan(columns[0]).any():
        # An empty row is no sample if the times run on without a gap, which is checked later.
        columns = columns[:, ~np.isnan(columns).all(axis=0)]
    channels = named_channels([names[i] for i in used], [units[i] for i in used], list(columns))
    return [
        _clock(column) if layout.kinds[position] == "c" else channel
        for position, column, channel in zip(used, columns, channels, strict=True)
    ]


def _starts_with_clock(columns: np.ndarray) -> bool:
    """Hour, minute, second and microsecond in four columns, as FEMTO-ST's logger writes them."""
    clock = columns[:4]
    if len(columns) < 5 or clock.shape[1] < 2 or (clock[:, 0] != clock[:, 0].round()).any():
        return False
    in_range = (clock.min(axis=1) >= 0) & (clock.max(axis=1) <= (23, 59, 59, 1e6))
    return bool(in_range.all() and np.mean(clock[3, 1:] > clock[3, :-1]) > 0.8)


def _clock(seconds: np.ndarray) -> Channel:
    """Times of day, across midnight or noon. Dates are not read, so their order cannot matter."""
    if seconds[-1] < seconds[0]:
        seconds = np.unwrap(seconds, period=12 * 3600)
    return Channel("time", seconds - seconds[0], "s")
