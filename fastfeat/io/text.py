"""Delimited text. We find the block of numbers, and Arrow parses it."""

import re
import unicodedata
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fastfeat.io.channel import MAX_CHANNELS, Channel, Contents, numbered
from fastfeat.io.decoding import read_text
from fastfeat.io.headings import column_headings, named_channels, stated_rate
from fastfeat.io.layout import (
    CLOCK,
    MISSING,
    NUMBER,
    SPACES,
    Layout,
    find_block,
    find_layout,
    lines_from,
)

MIN_SAMPLES_IN_A_ROW = 32
"""A table with no names that is this wide, and wider than long, has one signal in each row."""


def contents(file: BinaryIO) -> Contents:
    text = read_text(file)
    layout = find_layout(text)
    start, end = find_block(text, layout)
    above = text[:start].split("\n")[:-1]
    if layout.separator == "," and layout.kinds == "nn":
        layout = _one_column_or_two(text[start : min(end, start + 2**16)], above, layout)
        start, end = find_block(text, layout)
        above = text[:start].split("\n")[:-1]
    if _is_numbered_header(text, start, layout):
        start = text.index("\n", start) + 1
        above.append("")
    body = text[start:end]
    layout = _with_sparse_columns(body, layout)
    names, units = column_headings(above, layout)
    notes = []
    if footer := text[end:].strip(" \t\r\n,;|\x1a"):
        notes.append(f"left out the text after the numbers: {footer[:60]!r}")

    width = layout.kinds.count("n")
    if not any(names) and width >= MIN_SAMPLES_IN_A_ROW and body.count("\n") < min(width, 64):
        rows = _checked_rows(body, len(above) + 1, layout)
        channels = numbered([np.array(row, dtype=float) for row in rows])
    elif width > MAX_CHANNELS:
        raise ValueError(f"it has {width:,} columns, and the limit is {MAX_CHANNELS:,} channels")
    else:
        channels = _channels(_parse(body, len(above) + 1, layout), layout, names, units)
        if texts := [name for name, kind in zip(names, layout.kinds, strict=True) if kind == "x"]:
            notes.append(f"left out columns of text: {', '.join(map(repr, texts))}")
    fs = stated_rate("\n".join(above), notes)
    return Contents([replace(channel, fs=fs) for channel in channels], notes=notes)


def _one_column_or_two(sample: str, above: list[str], layout: Layout) -> Layout:
    """``12,5`` is one number with a decimal comma, or two."""
    single = Layout(SPACES, ",", "n")
    if layout.decimal == "," or re.search(r'[."]|,[^\d]|\s,', sample):
        return layout
    if re.search(r",0\d|-0,", sample):
        return single
    if any(column_headings(above, layout)[0]):
        return layout
    if any(column_headings(above, single)[0]):
        return single
    raise ValueError(
        f"{sample.split()[0]!r} could be one number or two: add a row that names the columns"
    )


def _is_numbered_header(text: str, start: int, layout: Layout) -> bool:
    """pandas names its columns 0, 1, 2 by default, and writes each float with a point."""
    lines = lines_from(text, start)
    first, second = (layout.cells(next(lines, (0, ""))[1]) for _ in range(2))
    names = first[1:] if first[0] == "" else first
    if start or not any(second) or names != [str(i) for i in range(len(names))]:
        return False
    return len(first) > 2 or first[0] == ""


def _with_sparse_columns(body: str, layout: Layout) -> Layout:
    """A column may hold a number in its first row only, such as a speed."""
    first = layout.cells(next(lines_from(body, 0))[1])
    kinds = "".join(
        "n" if kind == "-" and NUMBER.fullmatch(cell) else kind
        for kind, cell in zip(layout.kinds.ljust(len(first), "-"), first, strict=False)
    )
    kinds = (kinds + layout.kinds[len(kinds) :]).rstrip("-")
    whole_numbers_so_far = layout.separator != "," and "." not in body and "," in body
    return Layout(layout.separator, "," if whole_numbers_so_far else layout.decimal, kinds)


def _parse(body: str, first_line: int, layout: Layout) -> list[pa.ChunkedArray]:
    """The columns of numbers and of clock times."""
    width = len(layout.cells(next(lines_from(body, 0))[1]))
    if width >= len(layout.kinds):
        try:
            return _arrow(body, layout, width)
        except pa.ArrowInvalid:
            pass
    # Untidy or faulty: a slower pass either evens it out or names the line.
    tidy = "\n".join(map("\t".join, _checked_rows(body, first_line, layout)))
    kinds = re.sub("[-x]", "", layout.kinds)
    return _arrow(tidy, Layout("\t", ".", kinds), len(kinds))


def _arrow(body: str, layout: Layout, width: int) -> list[pa.ChunkedArray]:
    types = {
        str(position): pa.float64() if kind == "n" else pa.string()
        for position, kind in enumerate(layout.kinds)
        if kind in "nc"
    }
    table = pa.csv.read_csv(
        pa.BufferReader(body.encode()),
        pa.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False),
        pa.csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=width > 1),
        pa.csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=MISSING if layout.separator != SPACES and width > 1 else [],
            decimal_point=layout.decimal,
        ),
    )
    return table.columns


def _checked_rows(body: str, first_line: int, layout: Layout) -> list[list[str]]:
    """The cells of numbers and clock times in each row, spelled as Arrow reads them."""
    width, rows = len(layout.kinds), []
    used = [(i, kind) for i, kind in enumerate(layout.kinds) if kind in "nc"]
    spelling = str.maketrans({layout.decimal: ".", "\u2212": "-", "d": "e", "D": "e"})
    other_mark = "," if layout.decimal == "." else "."
    lines = body.split("\n")
    double_spaced = not any(map(str.strip, lines[1::2]))
    for number, line in enumerate(lines, first_line):
        if line.lstrip().startswith(("# ", "% ")) or not line.strip():
            if width == 1 and not line.strip() and not double_spaced:
                raise ValueError(
                    f"line {number} is empty: delete it, or write NaN for a lost sample"
                )
            continue
        cells = layout.cells(line)
        if len(cells) <= used[-1][0] or any(map(NUMBER.fullmatch, cells[width:])):
            raise ValueError(f"line {number} has {len(cells)} cell(s), not {width}: {line[:60]!r}")
        row = []
        for position, kind in used:
            cell = unicodedata.normalize("NFKC", cells[position])
            if kind == "c" and (clock := CLOCK.search(cell)):
                row.append(clock[0])
            elif kind == "n" and cell in MISSING:
                row.append("nan")
            elif kind == "n" and NUMBER.fullmatch(cell) and other_mark not in cell:
                row.append(cell.translate(spelling))
            else:
                number_form = f"plain number like 1234{layout.decimal}5"
                raise ValueError(
                    f"line {number}: {cell[:60]!r} is not a {'time' if kind == 'c' else number_form}"
                )
        rows.append(row)
    return rows


def _channels(
    columns: list[pa.ChunkedArray], layout: Layout, names: list[str], units: list[str]
) -> list[Channel]:
    if "path" in map(str.lower, names):
        raise ValueError("it has a path column, so it is a manifest or a table, not a recording")
    used = [position for position, kind in enumerate(layout.kinds) if kind in "nc"]
    arrays = [c.to_numpy() if c.type == pa.float64() else _clock_seconds(c) for c in columns]
    if not any(names) and _starts_with_clock(arrays):
        hours, minutes, seconds, microseconds, *arrays = arrays
        time = _since_start(3600 * hours + 60 * minutes + seconds + 1e-6 * microseconds)
        return [Channel("time", time, "s"), *numbered(arrays)]
    channels = named_channels([names[i] for i in used], [units[i] for i in used], arrays)
    return [
        Channel("time", channel.samples, "s") if layout.kinds[position] == "c" else channel
        for position, channel in zip(used, channels, strict=True)
    ]


def _starts_with_clock(columns: list[np.ndarray]) -> bool:
    """Hour, minute, second and microsecond in four columns, as FEMTO-ST's logger writes them."""
    if len(columns) < 5 or columns[0][0] != columns[0][min(1, len(columns[0]) - 1)]:
        return False
    clock = np.array(columns[:4])
    in_range = (clock >= 0) & (clock.T < (24, 60, 60, 1e6 + 1)).T & (clock == clock.round())
    return bool(in_range.all() and np.mean(np.diff(clock[3]) > 0) > 0.8)


def _clock_seconds(column: pa.ChunkedArray) -> np.ndarray:
    """Only the time of day is read, so the order of day and month does not matter."""
    import pyarrow.compute as pc

    parts = pc.extract_regex(column, CLOCK.pattern)
    hours, minutes, seconds = (
        pc.replace_substring(pc.struct_field(parts, name), ",", ".").cast(pa.float64()).to_numpy()
        for name in "hms"
    )
    return _since_start(3600 * hours + 60 * minutes + seconds)


def _since_start(seconds: np.ndarray) -> np.ndarray:
    """Across midnight, and across noon on a 12-hour clock."""
    return np.unwrap(seconds - seconds[0], period=12 * 3600)
