"""Turn a block of text into numbers: by the kernel if it is tidy, and otherwise line by line."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from fastfeat import _kernels
from fastfeat._threads import ordered_map
from fastfeat.io.decoding import decode
from fastfeat.io.layout import CLOCK, COMMENTS, MISSING, NUMBER, TextLayout

SPELLING = str.maketrans(",\u2212dD", ".-ee")


def parse_block(pieces: Iterable[bytes], line: int, layout: TextLayout, threads: int) -> np.ndarray:
    """The columns of numbers and clock times (as seconds) in whole lines, from ``line`` on."""
    parts = []
    for piece, (columns, n_lines) in ordered_map(
        lambda piece: (piece, parse_tidy(piece, layout)), pieces, threads
    ):
        parts.append(parse_lines(decode(piece), line, layout) if columns is None else columns)
        line += n_lines - 1
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def parse_tidy(piece: bytes, layout: TextLayout) -> tuple[np.ndarray | None, int]:
    """The columns, or None if the kernel gave up, and the number of lines."""
    n_lines, kinds = _kernels.delimited.count_lines(piece), layout.kinds.encode()
    if (n_lines - 1) * len(kinds) > 2 * len(piece):  # most lines cannot be full rows
        return None, n_lines
    out = np.empty((len(layout.used), n_lines))
    n = _kernels.delimited.parse(piece, ord(layout.separator), ord(layout.decimal), kinds, out)
    return out[:, :n] if n >= 0 else None, n_lines


def parse_lines(body: str, first_line: int, layout: TextLayout) -> np.ndarray:
    """Takes rarer spellings and comments, and names the line of a fault."""
    values = np.fromiter(chain.from_iterable(_rows(body, first_line, layout)), float)
    return values.reshape(-1, len(layout.used)).T


def _rows(body: str, first_line: int, layout: TextLayout) -> Iterator[list[float]]:
    width, used, lines = len(layout.kinds), layout.used, body.removesuffix("\n").split("\n")
    double_spaced = len(lines) > 3 and not any(map(str.strip, lines[1::2]))
    for number, line in enumerate(lines, first_line):
        content = line.strip(" \r" if layout.separator == "\t" and width > 1 else None)
        if not content and width == 1 and not double_spaced:
            raise ValueError(f"line {number} is empty: delete it, or write NaN for a lost sample")
        if not content or content.startswith(COMMENTS):
            continue
        cells = layout.cells(line)
        if len(cells) <= used[-1] or any(map(NUMBER.fullmatch, cells[width:])):
            raise ValueError(f"line {number} has {len(cells)} cell(s), not {width}: {line[:60]!r}")
        yield [_value(cells[i], layout.kinds[i], layout.decimal, number) for i in used]


def _value(typed: str, kind: str, decimal: str, line: int) -> float:
    cell = unicodedata.normalize("NFKC", typed)
    if kind == "c":
        if clock := CLOCK.search(cell):
            return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        raise ValueError(f"line {line}: {typed[:60]!r} is not a time of day")
    if cell in MISSING:
        return math.nan
    if NUMBER.fullmatch(cell) and {".": ",", ",": "."}[decimal] not in cell:
        return float(cell.translate(SPELLING))
    raise ValueError(f"line {line}: {typed[:60]!r} is not a plain number like 1234{decimal}5")
