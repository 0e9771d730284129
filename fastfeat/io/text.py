"""A recording as delimited text or as a worksheet.

Every number in the file must be a sample, an axis or a setting. ``layout`` finds the table,
``rows`` parses it, ``header`` names its columns, and ``settings`` reads the lines around it.
"""

import re
from collections.abc import Collection
from itertools import groupby, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from fastfeat.io import decoding
from fastfeat.io.axes import rises, set_axes_apart
from fastfeat.io.channels import STRAY_RATIO, Channel, Contents, Samples, require_few_channels
from fastfeat.io.columns import (
    HOLDS_A_VALUE,
    add_text_column,
    clock_channel,
    prepare_times,
)
from fastfeat.io.header import AFTER_NAMES, MAX_ROWS_ABOVE, Header, names_and_units
from fastfeat.io.layout import (
    LINE,
    SKIP_ROWS,
    SPACES,
    Layout,
    end_of_rows,
    find_layout,
    first_row,
    is_number,
    kind_of,
)
from fastfeat.io.rates import STATEMENT
from fastfeat.io.rows import Aside, BadLine, Rows, end_of_piece, not_a_number, parse_rows
from fastfeat.io.settings import Settings

COMMENT = re.compile(r" *(?:[#%;](?![A-Z/0]+[!?]|#+$)|//)")
"""Excel's errors, such as #DIV/0!, are none."""
MIN_SAMPLES_IN_A_ROW = 64
"""A table that is this wide, and wider than long, has one signal in each row."""
MAX_SIDE_ROWS = 100
"""Settings that stand beside the rows end within this many."""
MIN_WRAPPED_ROWS = 512
WRAPPED_SAMPLES = 2**13
"""A signal that is wrapped over several columns is sought in this many."""
OTHER_FORMATS = {
    "it is a web page": r"<!doctype html|<html",
    "it is XML: export it as CSV": r"<\?xml",
    "it is JSON: save its samples as CSV, NPY or Parquet": r'\{\s*"|\[\s*(?:[-\[{"]|\d+[.,])',
}


def contents(file: BinaryIO, skip_rows: int) -> Contents:
    if not decoding.is_workbook(file):
        return _recording(decoding.text_of(file), skip_rows)
    sheets = dict(decoding.worksheets(file))
    sizes = {
        name: sum(isinstance(c, int | float) or is_number(str(c)) for row in rows for c in row)
        for name, rows in sheets.items()
    }
    largest = max(sizes.values(), default=0)
    names = [name for name, size in sizes.items() if size * STRAY_RATIO > largest]
    if not names:
        raise ValueError("it holds no columns of numbers")
    parts = [_recording(decoding.as_csv(sheets[name]), skip_rows) for name in names]
    found = parts[0]
    for sheet, part in zip(names, parts, strict=True) if len(parts) > 1 else ():
        for position, channel in enumerate(part.channels):
            channel.name, channel.named = f"{sheet}/{channel.name or position}", True
        if part is not found:
            found.channels += part.channels
            found.notes += part.notes
            found.doubts.append(f"it has numbers on the sheets {', '.join(map(repr, names))}")
    return found


def _recording(text: str, skip_rows: int) -> Contents:
    try:
        with np.errstate(all="ignore"):  # A sample may be NaN or infinite.
            return _table(text, skip_rows)
    except BadLine as error:
        offset, problem = error.args
    line = 1 + (text.count("\n", 0, offset) or text.count("\r", 0, offset))
    hint = f". If the table starts below it, see {SKIP_ROWS}" if line < MAX_SIDE_ROWS else ""
    raise ValueError(f"line {line}{problem}{hint}")


def _table(text: str, skip_rows: int) -> Contents:
    skipped = _after_lines(text, skip_rows)
    top = text[skipped : end_of_piece(text, skipped)]
    layout, start = _layout(top)
    header = Header(top[:start], layout)
    width = max(map(len, layout.probes + header.rows[-MAX_ROWS_ABOVE:]))
    width += layout.separator == SPACES and len(layout.kinds) > 1  # for spaces at the rows' ends
    rows = parse_rows(text, skipped + start, layout, width)

    found, (n_rows, numbers, texts, asides) = Contents([]), rows
    first = numbers.get(layout.used[0])
    names, units, settings = header.read(first is None or rises(first), found.notes)
    if {"path", "geometry"} & set(map(str.lower, names)):
        raise ValueError("it has a path or geometry column, so it is a sheet, not a recording")
    _account_for_asides(asides, n_rows, header, settings, found)
    wide = n_rows == 1 < len(numbers) or len(numbers) > max(n_rows, MIN_SAMPLES_IN_A_ROW)
    if wide and not any(names):
        if header.rows[-1:] and header.rows[-1][:2] == ["", "0"]:  # pandas' index
            del numbers[0]
        labels = [texts[at].to_pylist() for at, kind in enumerate(layout.kinds) if kind == "x"]
        found.channels = _signals_in_rows(np.array([x[:] for x in numbers.values()]).T, labels)
    else:
        found.doubts += ["it has more columns than rows, as if each row were a waveform"] * wide
        if not any(names) and n_rows > 16:
            _refuse_first_row(numbers.values(), skipped + start)
        _take_side_settings(texts, layout, settings)
        _add_columns(rows, _padded(names, width), _padded(units, width), layout, found)
        prepare_times(found.channels)
    require_few_channels(len(found.channels))
    n_columns = len(found.channels)
    set_axes_apart(found)
    if not wide and not any(names) and len(found.channels) == n_columns and _is_wrapped(found):
        found.doubts.append(
            f"each row carries on from the one above, as if one signal were written {n_columns} "
            "samples to a line: if so, save it as one column"
        )
    settings.describe(found.channels, found.notes)
    return found


def _after_lines(text: str, count: int) -> int:
    """The offset of the text after ``count`` lines."""
    line = next(islice(LINE.finditer(text), count, None), None) if count else None
    if count and line is None:
        raise ValueError(f"it has no rows of numbers after skip_rows={count}")
    return line.start() if line else 0


def _padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]


def _add_columns(
    rows: Rows, names: list[str], units: list[str], layout: Layout, found: Contents
) -> None:
    names, units = names_and_units(names, units)
    for at in sorted(rows.numbers | rows.texts):
        name, unit, kind = names[at], units[at], layout.kinds[at : at + 1] or "-"
        if kind == "n":
            padded = all(row[at].endswith("00") and not row[at].isdigit() for row in layout.probes)
            found.channels.append(
                Channel(name, rows.numbers[at], unit, named=bool(name), padded=padded)
            )
            continue
        cells = rows.texts[at]
        if kind == "c":
            found.channels.append(clock_channel(name, cells))
        elif cells.null_count < len(cells):
            if kind == "-" and not name and 2 * cells.null_count > len(cells):
                _refuse_stray_numbers(cells, at)
            add_text_column(name, unit, cells, found)
        elif name and at > layout.used[0] and not AFTER_NAMES.fullmatch(name):
            found.left_out.append(f"left out {name!r}, which is empty")


def _layout(text: str) -> tuple[Layout, int]:
    """The table's layout and the offset of its first row."""
    if "\0" in text[:4096]:
        raise ValueError(decoding.NOT_TEXT)
    if (opening := text[:999].lstrip()).startswith(("<", "{", "[")):
        for cause, pattern in OTHER_FORMATS.items():
            if re.match(pattern, opening, re.IGNORECASE):
                raise ValueError(cause)
    layout = find_layout(text)
    start = first_row(text, layout)
    if layout.separator == "," and _has_decimal_commas(text, start, layout):
        layout = find_layout(text.replace(",", "."))
        layout.decimal = ","
        start = first_row(text, layout)
    if not start and _is_numbered_header(text, layout):
        start = next(LINE.finditer(text)).end()
    return layout, start


def _has_decimal_commas(text: str, start: int, layout: Layout) -> bool:
    """``12,5`` on each line is one column with a decimal comma, or two."""
    sample = text[start : start + 2**16]
    if layout.kinds != "nn" or re.search(r'[."]|,[^\d]|\s,', sample[: end_of_rows(sample, layout)]):
        return False
    if re.search(r",0\d|-0,", sample):
        return True
    if rows := Header(text[:start], layout).rows:
        return len(rows[-1]) == 1
    raise ValueError(
        f"{sample.split()[0]!r} could be one number or two: add a row that names the columns"
    )


def _is_numbered_header(text: str, layout: Layout) -> bool:
    """pandas names its columns 0, 1, 2 by default, and its index nothing. People count from 1."""
    if text[0] not in '01",;\t':
        return False
    first, *rows = (layout.cells(line[1]) for line in islice(LINE.finditer(text), 9))
    names = first[1:] if first[0] == "" else first
    counts = [[str(i + origin) for i in range(len(names))] for origin in (0, 1)]
    if not rows or names not in counts:
        return False
    if first[0] == "" or (len(names) > 2 and names == counts[0]):
        return True
    # Among decimals, whole numbers are names. But 0 or 1 may also be the first time or index.
    times = [float(row[0].replace(",", ".")) for row in [first, *rows] if row and is_number(row[0])]
    decimals = all(re.search(r"[.,]", cell) for cell in rows[0])
    return rows[0][:1] == ["0.0"] or (
        decimals and times != sorted(times) and first != ["1"] != names
    )


def _account_for_asides(
    asides: list[Aside], n_rows: int, header: Header, settings: Settings, found: Contents
) -> None:
    """Lines among the rows must be comments, or a header that starts another block."""
    layout, before, block_start, breaks = header.layout, settings, 0, []
    for row, group in groupby(asides, key=lambda aside: aside.row):
        lines = list(group)
        texts = [aside for aside in lines if re.search(r"\w|##", aside.line)]
        if row == n_rows:
            footer = [aside.line.strip() for aside in texts]
            settings.add(footer)
            if unread := [
                t for t in footer if re.search(r"\d[.,]\d", t) and not STATEMENT.search(t)
            ]:
                found.notes.append(f"left out the text after the rows: {unread[0][:60]!r}")
        elif texts:
            block = Header("\n".join(aside.line for aside in texts), layout)
            later = Settings(block.lines[:-1], layout)
            repeats = block.rows[-1:] == header.rows[-1:] and settings.same_signals(later)
            if not repeats and not all(COMMENT.match(aside.line) for aside in texts):
                cells = (cell for cell in layout.cells(texts[0].line) if kind_of(cell) == "x")
                raise not_a_number(texts[0].offset, next(cells, texts[0].line), layout)
            breaks += [] if before.runs_on(later, row - block_start) else [row]
            before, block_start = later, row
        elif len(layout.kinds) == 1 or any(aside.line.strip(" \t-=*_") for aside in lines):
            raise BadLine(lines[0].offset, " is empty: delete it, or write NaN for a lost sample")
    found.breaks = breaks


def _take_side_settings(
    columns: dict[int, pa.ChunkedArray], layout: Layout, settings: Settings
) -> None:
    """Move the settings that stand beside the first rows out of ``columns``."""
    side: dict[int, list[str]] = {}
    for at, cells in columns.items():
        if layout.kinds[at : at + 1] in "-" and cells.null_count < len(cells):
            later = cells[MAX_SIDE_ROWS:].drop_null().unique().to_pylist()
            head = [(cell or "").strip() for cell in cells[:MAX_SIDE_ROWS].to_pylist()]
            is_text = any(kind_of(cell) == "x" for cell in head)
            if not "".join(later).strip() and (is_text or at - 1 in side):
                side[at] = head
    lines = ["\t".join(row).strip() for row in zip(*side.values(), strict=True)]
    settings.add([line for line in lines if line])
    for at in side:
        del columns[at]


def _refuse_first_row(columns: Collection[Samples], offset: int) -> None:
    """Whole numbers that dwarf the samples below them are a rate or a count."""
    if not any(column[:1].item() % 1 for column in columns):
        for head in (abs(column[:1000]) for column in columns):
            if head[0] >= 100 and head[0] > 20 * head[2:].max() > 0:
                raise BadLine(offset, f" could be a setting or a sample: it has {head[0]:g}")


def _is_wrapped(found: Contents) -> bool:
    """Whether the columns are one signal, written several samples to a line.

    Then samples side by side are more alike than samples one above the other, and the step from a
    row's end to the next row's start is like any other. Channels have steps of their own sizes.
    """
    if len(found.channels) < 2 or found.channels[0].samples.size < MIN_WRAPPED_ROWS:
        return False
    count = len(found.channels)
    table = np.array([channel.samples[: WRAPPED_SAMPLES // count] for channel in found.channels])
    flat = (table - table.mean()).ravel("F")
    alike = [abs(flat[lag:] @ flat[:-lag]) / (flat @ flat) for lag in (1, 2, count)]
    beside, above = max(alike[: min(count - 1, 2)]), alike[-1]
    if not 1 - beside < 0.8 * (0.98 - above):
        return False
    for lag in range(3):  # the samples' own sizes, then steps of one and two samples
        steps = abs(flat[: -2 * count] - (lag > 0) * flat[lag : lag - 2 * count])
        excess = steps.reshape(-1, count)
        excess = excess - excess.mean(axis=1, keepdims=True)
        if (abs(excess.mean(axis=0)) > 5 * excess.std() / np.sqrt(len(excess))).any():
            return False
    return True


def _refuse_stray_numbers(column: pa.ChunkedArray, at: int) -> None:
    """A number in a few rows of a column with no name is a row that slipped."""
    for row, cell in enumerate(column[1:].to_pylist(), 2):
        if cell and is_number(cell.strip()):
            raise ValueError(
                f"row {row} of its numbers has an extra one, {cell!r}, in column {at + 1}"
            )


def _signals_in_rows(rows: np.ndarray, labels: list[list[str | None]]) -> list[Channel]:
    """Each row may have a name, but no number beside its samples."""
    strays = [cell for cells in labels for cell in cells if HOLDS_A_VALUE.search(cell or "")]
    for edge, others in ((rows[:, 0], rows[:, 1:]), (rows[:, -1], rows[:, :-1])):
        low, high = np.fmin.reduce(others, None), np.fmax.reduce(others, None)
        outside = (edge > 2 * high - low) | (edge < 2 * low - high)
        whole = len(rows) > 2 and not (edge % 1).any() and np.mean(others % 1 > 0) > 0.5
        if rows.shape[1] > MIN_SAMPLES_IN_A_ROW and (outside.all() or whole):
            strays.append(f"{edge[0]:g}")
    if strays:
        raise ValueError(
            f"it has a waveform in each row, and {strays[0]!r} may or may not belong to one: "
            "save each waveform as a column"
        )
    texts = [cell or "" for cell in labels[0]] if labels else [""] * len(rows)
    names, units = names_and_units(texts, [""] * len(rows))
    return [Channel(n, x, u, named=bool(n)) for n, x, u in zip(names, rows, units, strict=True)]
