"""Find the block of numbers in a text file: its separator, its columns, its first and last line."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

NUMBER = re.compile(
    r"[-+\u2212]?(?:(?:\d+(?:\.\d*|,\d+)?|[.,]\d+)(?:[ed][-+\u2212]?\d+)?|nan|inf|infinity)", re.I
)
# A number in a form that is refused. Its column must not pass for text, which is left out.
MALFORMED = re.compile(
    r"[^\w\s:,;|]{0,3}(?:\d{1,3}(?:[,.' \xa0]\d{3})+|\d*)[.,\uff0e]\d+(?: ?[^\d\s:,;|]{1,8})?"
    r"|#(?:DIV/0!|VALUE!|NUM!|REF!|NAME\?|#+)"
)
CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "null", "NULL"]
SPACES = " "
COMMENTS = ("# ", "% ")
MAX_MARGIN = 10_000
"""Lines of titles above the numbers, and of footers below."""
MAX_STRAY_ROWS = 16
"""Titles may start with a number, such as a year. More such lines are data, and never skipped."""
N_PROBES = 11


@dataclass(frozen=True)
class TextLayout:
    separator: str
    decimal: str
    kinds: str
    """A letter for each column: n for numbers, c for clock times, x for text, - for nothing."""

    @property
    def used(self) -> list[int]:
        return [position for position, kind in enumerate(self.kinds) if kind in "nc"]

    def cells(self, line: str) -> list[str]:
        return split(line, self.separator)

    def is_row(self, line: str) -> bool:
        """Whether the line starts as a row of data does. The rest of it may be faulty."""
        cells = self.cells(line)
        if line.lstrip().startswith(COMMENTS):
            return False
        if self.kinds[0] == "-" and _kind("".join(cells[:1])) == "x":  # a setting's name
            return False
        used = [pair for pair in zip(self.kinds, cells, strict=False) if pair[0] in "nc"]
        present = [(kind, cell) for kind, cell in used if cell not in MISSING]
        if not present:
            return any(cell for _, cell in used)
        (kind, first), *rest = present
        if _kind(first) == kind:  # unless it starts a sentence, such as "200 samples written"
            is_prose = self.separator == SPACES and len(cells) > len(self.kinds)
            return not (is_prose and all(cell.isalpha() for cell in cells[1:]))
        # A spoilt first cell beside sound ones, unlike a setting such as "Gain,10,10".
        spoilt = re.search(r"\d[.,]\d|^(?i:err|error|overload|overflow)$", first)
        return bool(spoilt and rest and all(_kind(cell) == kind for kind, cell in rest))


def split(line: str, separator: str) -> list[str]:
    if '"' in line:
        spaced = line.strip("\r\n").replace("\r", " ")
        cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(None if separator == SPACES else separator)
    return [cell.strip().strip('"') for cell in cells]


def find_layout(text: str) -> TextLayout:
    """The separator that makes the most numbers out of lines from the later part of the text."""
    starts = {
        text.rfind("\n", 0, len(text) * (N_PROBES + k) // (2 * N_PROBES + 1)) + 1
        for k in range(N_PROBES)
    }
    lines = [next(lines_from(text, start))[1] for start in sorted(starts)]
    lines = [line for line in lines if re.search(r"\d", line)]
    lines = lines or [line for _, line in lines_from(text, 0) if re.search(r"\d", line)][-N_PROBES:]
    best, best_score, best_rows = None, 0, []
    for separator in (";", "\t", "|", SPACES, ","):
        if separator != SPACES and not any(separator in line for line in lines):
            continue
        rows = [split(line, separator) for line in lines]
        shapes = Counter("".join(map(_kind, row)).rstrip("-") for row in rows)
        kinds = max(shapes, key=lambda shape: shapes[shape] * shape.count("n"), default="")
        score = shapes[kinds] * kinds.count("n")
        if separator == SPACES and kinds.strip("n") and (best or _has_commas_between(rows)):
            continue  # those spaces are inside cells
        if score > best_score:
            comma = any("," in cell and NUMBER.fullmatch(cell) for row in rows for cell in row)
            best = TextLayout(separator, "," if comma else ".", kinds)
            best_score, best_rows = score, rows
    if best is None:
        web_page = text[:999].lstrip().lower().startswith(("<!doctype", "<html"))
        raise ValueError("it is a web page" if web_page else "it holds no columns of numbers")
    _refuse_thousands(best_rows)
    return best


def _has_commas_between(rows: list[list[str]]) -> bool:
    cells = (cell for row in rows for cell in row if "," in cell)
    return any(not NUMBER.fullmatch(cell) and not CLOCK.fullmatch(cell) for cell in cells)


def _refuse_thousands(rows: list[list[str]]) -> None:
    """Among whole numbers such as 377, the cell 1,921 is hardly a fraction."""
    for column in zip(*rows, strict=False) if len(rows) > 1 else ():
        if all(re.fullmatch(r"-?(\d{1,3}|[1-9]\d?[.,]\d{3})", cell) for cell in column):
            by_length = {len(cell.lstrip("-")): cell for cell in column}
            if 3 in by_length and max(by_length) > 3:
                raise ValueError(
                    f"{by_length[max(by_length)]!r} could mean two numbers: "
                    "save the file without thousands separators"
                )


def find_block(text: str, layout: TextLayout) -> tuple[int, int]:
    """The offsets of the first row, and of the end of the last."""
    start, strays = None, 0
    complete = re.compile(re.sub("[-x]", ".", layout.kinds).replace("n", "[-n]"))
    for offset, line in lines_from(text, 0):
        if layout.is_row(line):
            start = offset if start is None else start
            if complete.match("".join(map(_kind, layout.cells(line)))):
                break
            strays += 1
        elif line.strip() and strays <= MAX_STRAY_ROWS:
            start = None
    else:
        raise ValueError(f"no row of numbers starts within its first {MAX_MARGIN:,} lines")
    end = len(text)
    for _ in range(MAX_MARGIN):
        before = text.rfind("\n", 0, end)
        if layout.is_row(text[before + 1 : end]):
            return start, end
        end = before
    raise ValueError(f"over {MAX_MARGIN:,} lines follow its last row of numbers")


def lines_from(text: str, offset: int) -> Iterator[tuple[int, str]]:
    """Up to ``MAX_MARGIN`` lines with their offsets, without splitting the whole text."""
    for _ in range(MAX_MARGIN):
        end = text.find("\n", offset)
        yield offset, text[offset : end if end >= 0 else None]
        if end < 0:
            return
        offset = end + 1


def _kind(cell: str) -> str:
    if NUMBER.fullmatch(cell):
        return "n"
    if cell in MISSING:
        return "-"
    return "c" if CLOCK.search(cell) else "n" if MALFORMED.fullmatch(cell) else "x"
