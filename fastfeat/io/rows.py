"""Parse the rows of a text table with pyarrow. Rows of short, bare numbers take a shortcut."""

import functools
import re
import threading
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fastfeat import _kernels
from fastfeat._threads import ordered_map, thread_count
from fastfeat.io.channels import MAX_CHANNELS, Samples
from fastfeat.io.columns import as_samples
from fastfeat.io.layout import (
    LINE,
    MISSING,
    SPACES,
    Layout,
    end_of_rows,
    is_number,
    line_at,
    plain_number,
)

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{1,9})?")
TYPES = {"n": pa.float64(), "t": pa.timestamp("ns")}
PIECE = 2**20
MIN_BLOCK = 2**14
MARK = "\x1f"
"""The separator of rows that were tidied for the parser. It is one less than a space."""


class BadLine(Exception):
    """A fault in the line at an offset of the text. Lines are counted only when there is one."""


class Aside(NamedTuple):
    """A line among the rows that is none."""

    row: int
    offset: int
    line: str


class Rows(NamedTuple):
    """A table's columns by their positions, and the other lines from its first row on."""

    n_rows: int
    numbers: dict[int, Samples]
    texts: dict[int, pa.ChunkedArray]
    asides: list[Aside]


def parse_rows(text: str, start: int, layout: Layout, width: int) -> Rows:
    """Parse the text from the row at ``start`` on, into ``width`` columns."""
    is_wide = len(layout.kinds) > MAX_CHANNELS and not layout.kinds.strip("n")
    if is_wide and (rows := _long_rows(text[start:], layout)):
        return rows
    threads = thread_count(None) if threading.current_thread() is threading.main_thread() else 1
    if end_of_piece(text, start) < len(text):
        table, asides = _pieces(text, start, layout, width, threads)
    else:
        piece = text[start:]
        end = end_of_rows(piece, layout)
        if (columns := _short_numbers(piece, end, layout, width)) is not None:
            count = columns.shape[1]
            return Rows(count, dict(enumerate(columns)), {}, _footer(piece, end, start, count))
        table, asides = _piece(piece, start, True, layout, width, threads)
    texts = dict(enumerate(table.columns))
    numbers = {at: as_samples(texts.pop(at)) for at, kind in enumerate(layout.kinds) if kind == "n"}
    return Rows(len(table), numbers, texts, asides)


def end_of_piece(text: str, start: int) -> int:
    """A large text is parsed in pieces of whole lines. The last is the longest, for the footer."""
    line = LINE.match(text, start + PIECE) if start + 2 * PIECE < len(text) else None
    return line.end() if line else len(text)


def _short_numbers(text: str, end: int, layout: Layout, width: int) -> np.ndarray | None:
    """The columns of ``text[:end]``, if it holds nothing but short, bare numbers."""
    n_columns = len(layout.kinds)
    if (
        layout.kinds.strip("n")
        or layout.separator == layout.decimal
        or width > n_columns + (layout.separator == SPACES)
    ):
        return None
    data = text.encode()
    out = np.empty((n_columns, end // (2 * n_columns) + 1))
    count = _kernels.delimited.parse(data, end, ord(layout.separator), ord(layout.decimal), out)
    return out[:, :count] if count > 0 else None


def _long_rows(text: str, layout: Layout) -> Rows | None:
    """A signal in each row. pyarrow's reader is slow over that many columns, unlike a cast."""
    lines = text.replace(layout.decimal, ".").strip().splitlines()
    cells = [layout.cells(line.rstrip(layout.separator)) for line in lines]
    if {len(row) for row in cells} != {len(layout.kinds)}:
        return None
    try:
        table = np.array([pa.array(row).cast(pa.float64()).to_numpy() for row in cells])
    except pa.ArrowInvalid:
        return None
    return Rows(len(table), dict(enumerate(table.T)), {}, [])


def _pieces(
    text: str, start: int, layout: Layout, width: int, threads: int
) -> tuple[pa.Table, list[Aside]]:
    def parse(ends: tuple[int, int]) -> tuple[pa.Table, list[Aside]]:
        piece, last = text[slice(*ends)], ends[1] == len(text)
        if last or (columns := _short_numbers(piece, len(piece), layout, width)) is None:
            return _piece(piece, ends[0], last, layout, width)
        blank = [pa.nulls(columns.shape[1], pa.string())] * (width - len(columns))
        return pa.table([*columns.copy(), *blank], names=list(map(str, range(width)))), []

    cuts = [start]
    while cuts[-1] < len(text):
        cuts.append(end_of_piece(text, cuts[-1]))
    tables, n_rows = [], 0
    asides: list[Aside] = []
    for table, lines in ordered_map(parse, pairwise(cuts), threads):
        asides += [aside._replace(row=aside.row + n_rows) for aside in lines]
        tables.append(table)
        n_rows += len(table)
    return pa.concat_tables(tables), asides


def _piece(
    text: str, offset: int, last: bool, layout: Layout, width: int, threads: int = 1
) -> tuple[pa.Table, list[Aside]]:
    """Tidy rows go straight to the parser. Others are put in order line by line first."""
    text = text.rstrip("\0\x1a")  # Some loggers fill their files up with zeros.
    end = end_of_rows(text, layout) if last else len(text)
    asides: list[Aside] = []
    try:
        table = _parsed(*_marked(text, end, layout), layout, width, threads)
        if len(layout.kinds) == 1 and table.column(0).null_count:
            raise pa.ArrowInvalid("an empty line could be a lost sample")
        if len(layout.used) < width and '"' in text and text.count("\n", 0, end - 1) >= len(table):
            raise pa.ArrowInvalid("a quote that does not close could have taken in rows")
    except pa.ArrowInvalid:
        table, asides = _line_by_line(text[:end], offset, layout, width)
    return table, asides + _footer(text, end, offset, len(table))


def _footer(text: str, end: int, offset: int, n_rows: int) -> list[Aside]:
    lines = LINE.finditer(text, end)
    return [Aside(n_rows, offset + line.start(), line[1]) for line in lines if line[1]]


def _marked(text: str, end: int, layout: Layout) -> tuple[memoryview, str, int]:
    """The rows as bytes with one separator between cells, that separator, and their width."""
    line = line_at(text, 0) if end else ""
    data, n_cells = text.encode(), len(layout.cells(line))
    size = len(data) - len(text[end:].encode())
    if layout.separator != SPACES:
        return memoryview(data)[:size], layout.separator, n_cells
    if b" " not in data and b"\t" not in data:
        return memoryview(data)[:size], MARK, n_cells
    # The first space after each cell becomes a mark, and the parser trims the others.
    marked = np.frombuffer(data.replace(b"\t", b" "), np.uint8, size).copy()
    marked[1:] -= (marked[1:] == ord(" ")) & (marked[:-1] > ord(" "))
    return marked.data, MARK, n_cells + line[-1:].isspace()


def _parsed(
    data: bytes | memoryview,
    separator: str,
    n_cells: int,
    layout: Layout,
    width: int,
    threads: int = 1,
) -> pa.Table:
    if not layout.used[-1] < n_cells <= width:
        raise pa.ArrowInvalid("the first row does not fit")
    kinds, block_size = layout.kinds, 0
    if kinds[0] == "c" and ISO_TIME.fullmatch(layout.probes[0][0]):
        kinds = "t" + kinds[1:]
    if threads > 1:
        block_size = (len(data) // threads // MIN_BLOCK + 1) * MIN_BLOCK
        # Arrow's threads can outlive the interpreter, so they must not hold a Python object.
        held, data = data, pa.allocate_buffer(len(data))
        memoryview(data).cast("B")[:] = held
    options = _options(separator, layout.decimal, kinds, n_cells, width, block_size)
    return pa.csv.read_csv(pa.BufferReader(data), *options)


@functools.lru_cache(maxsize=8)
def _options(
    separator: str, decimal: str, kinds: str, n_cells: int, width: int, block_size: int
) -> tuple[pa.csv.ReadOptions, pa.csv.ParseOptions, pa.csv.ConvertOptions]:
    names = [str(at) for at in range(width)]
    types = {name: TYPES.get(kinds[at : at + 1], pa.string()) for at, name in enumerate(names)}
    return (
        pa.csv.ReadOptions(
            column_names=names[:n_cells], use_threads=block_size > 0, block_size=block_size or 2**30
        ),
        pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=len(kinds) > 1),
        pa.csv.ConvertOptions(
            column_types=types,
            null_values=MISSING,
            strings_can_be_null=True,
            decimal_point=decimal,
            include_columns=names,
            include_missing_columns=True,
            check_utf8=False,
        ),
    )


def _line_by_line(
    text: str, offset: int, layout: Layout, width: int
) -> tuple[pa.Table, list[Aside]]:
    rows: list[str] = []
    places, asides, waiting = [], [], []
    lines = list(LINE.finditer(text))
    for blank in (1, 0):  # Some writers end each line twice.
        if len(lines) > 3 and not any(line[1].strip() for line in lines[blank::2]):
            lines = lines[1 - blank :: 2]
    for match in lines:
        line, place = match[1], offset + match.start()
        if not layout.fit(line):
            waiting.append(Aside(len(rows), place, line))
            continue
        # Between two rows, empty cells are missing samples. An empty line is not.
        if all(set(aside.line) - {" "} in ({layout.separator}, {'"'}) for aside in waiting):
            rows += ["NaN" * (width == 1) + MARK * (width - 1)] * len(waiting)
            places += [aside.offset for aside in waiting]
        else:
            asides += waiting
        waiting = []
        cells = layout.cells(line)
        if len(cells) <= layout.used[-1] or any(map(is_number, cells[width:])):
            count = len(layout.kinds)
            raise BadLine(place, f" has {len(cells)} cell(s), not {count}: {line[:60]!r}")
        for at in layout.used:
            if layout.kinds[at] == "n" and cells[at] not in MISSING and is_number(cells[at]):
                cells[at] = plain_number(cells[at])
        rows.append(MARK.join((cells + [""] * width)[:width]).replace('"', "'"))
        places.append(place)
    try:
        data = "\n".join([*rows, ""] if rows else [MARK * (width - 1), ""]).encode()
        return _parsed(data, MARK, width, layout, width)[: len(rows)], asides + waiting
    except pa.ArrowInvalid as error:
        if not (fault := re.search(r"column #(\d+): Row #(\d+)", str(error))):
            raise
        row = int(fault[2]) - 1
        raise not_a_number(places[row], rows[row].split(MARK)[int(fault[1])], layout) from None


def not_a_number(offset: int, cell: str, layout: Layout) -> BadLine:
    return BadLine(offset, f": {cell[:60]!r} is not a plain number like 1234{layout.decimal}5")
