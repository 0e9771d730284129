"""Read a table that a person typed: a manifest, a sheet of assets, a file of predictions."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import BinaryIO

import pandas as pd

from fastfeat._files import PathLike
from fastfeat.errors import as_read_error
from fastfeat.io import decoding
from fastfeat.io.channels import open_binary

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 100
BLANKS = {"", "-", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
TOTALS = {"total", "totals", "grand_total", "sum", "summe", "gesamt"}
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff\x1a")) | {0xA0: " ", 0x202F: " "}
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def read_sheet(path: PathLike, expected: Collection[str]) -> pd.DataFrame:
    """The cells of a text, Excel or Parquet table.

    Parameters
    ----------
    path : path or fsspec URL
    expected : collection of str
        Column names in lower_snake_case. The header is the row that has the most of them.

    Returns
    -------
    DataFrame
        Stripped text, missing where a cell is empty (Parquet keeps its types). Column names are
        in lower_snake_case, and the index is the line number.
    """
    with as_read_error(path), open_binary(path) as file:
        if _is_parquet(file):
            table = pd.read_parquet(file).rename(columns=column_name)
            return table.set_axis(range(1, len(table) + 1)).rename_axis("line")
        if decoding.is_workbook(file):
            return _worksheet(file, expected)
        text = decoding.text_of(file)
        if header := _find_header(text, expected):
            return _table(text, *header, decimal_point=header[0] == ",")
        raise _no_header(expected)


def has_text_column(path: PathLike, names: Collection[str]) -> bool:
    """Whether the file is a sheet with one of these columns, and not a file of numbers."""
    with as_read_error(path), open_binary(path) as file:
        if _is_parquet(file):
            import pyarrow.parquet

            return any(column_name(n) in names for n in pyarrow.parquet.read_schema(file).names)
        if decoding.is_workbook(file):
            texts = (decoding.as_csv(rows) for _, rows in decoding.worksheets(file))
            text = next((text for text in texts if _find_header(text, names)), "")
        else:
            text = decoding.text_of(file)
        if (header := _find_header(text, names)) is None:
            return False
        separator, line, _ = header
        rows = dict(itertools.islice(_rows(text[: 2**20], separator), 4 * MAX_TITLE_ROWS))
        if any(re.search(r"\w\.[A-Za-z]{3}$", cell) for cell in rows[line][1:2]):
            return False  # a logger's setting, such as "File name,WAVE0001.CSV"
        below = [cells for number, cells in rows.items() if number > line]
        numeric = [re.fullmatch(r"[-+\d.,;:eE\s]+", " ".join(cells)) for cells in below]
        if 2 * sum(map(bool, numeric)) <= len(below):
            return True
        # Numbers all through: only a file name with no letters, such as a date, can be a path.
        return all(any(cell.count(".") > 2 for cell in cells) for cells in below)


def column_name(text: object) -> str:
    return re.sub(r"\W+", "_", str(text).lower()).strip("_")


def numbers(column: pd.Series, units: Mapping[str, float] | None = None) -> pd.Series:
    """A column as floats, with either decimal mark and an optional unit after each number.

    A number such as ``1,797`` is refused unless its neighbours show which mark is the decimal one.
    So is ``1.797`` if it was typed where commas may be decimal, or if it has ``units``: rates and
    speeds are in the thousands.
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    typed = {cell: _digits_and_factor(cell, units or {}) for cell in column.dropna().unique()}
    marks = {_decimal_mark(digits) for digits, _ in typed.values()} - {None}
    values = {}
    for cell, (digits, factor) in typed.items():
        mark = _decimal_mark(digits) or "."
        if EITHER_MARK.fullmatch(digits):
            thousands = bool(units) and factor == 1 and digits.index(digits[-4]) < 3
            if len(marks) == 1:
                mark = str(*marks)
            elif "," in digits or thousands or not column.attrs.get("decimal_point", True):
                whole = re.sub("[.,]", "", digits)
                remedy = f"write {whole}, or add a fourth decimal if it is a fraction"
                raise _bad_cell(column, cell, f"could mean two numbers: {remedy}")
        if GROUPED[mark].fullmatch(digits):
            digits = digits.replace("," if mark == "." else ".", "")
        try:
            values[cell] = float(digits.replace(mark, ".").replace("_", "?")) * factor
        except ValueError:
            raise _bad_cell(column, cell, "is not a number") from None
    return column.map(values).astype(float)


def where(column: pd.Series, cell: object) -> str:
    """The place of a value, for a message."""
    return f"{column.index.name or 'row'} {column.index[column.isin([cell])][0]}"


def _bad_cell(column: pd.Series, cell: object, problem: str) -> ValueError:
    return ValueError(f"{where(column, cell)}: {column.name} {cell!r} {problem}")


def _digits_and_factor(cell: object, units: Mapping[str, float]) -> tuple[str, float]:
    text = unicodedata.normalize("NFKC", str(cell)).lower().replace("\u2212", "-").strip()
    unit = max((unit for unit in units if text.endswith(unit)), key=len, default="")
    digits = re.sub(r"[ '\u2019](?=\d{3}(?!\d))", "", text.removesuffix(unit).strip())
    return digits, units.get(unit, 1.0)


def _decimal_mark(digits: str) -> str | None:
    """The decimal mark that a number shows, if it leaves no doubt."""
    marks = re.findall("[.,]", digits)
    if not marks or EITHER_MARK.fullmatch(digits):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]


def _worksheet(file: BinaryIO, expected: Collection[str]) -> pd.DataFrame:
    """The sheet that has the most of the expected columns."""
    tables = {}
    for name, rows in decoding.worksheets(file):
        text = decoding.as_csv(rows)
        if header := _find_header(text, expected):
            typed = (cell.strip() for row in rows for cell in row if isinstance(cell, str))
            plain = not any(map(EITHER_MARK.fullmatch, typed))  # a number's cell leaves no doubt
            tables[name] = (text, header, plain)
    if not tables:
        raise _no_header(expected)
    known = {name: set(found[1][2]).intersection(expected) for name, found in tables.items()}
    best = max(known, key=lambda name: len(known[name]))
    if len(alike := [name for name in known if known[name] == known[best]]) > 1:
        raise ValueError(
            f"its sheets {', '.join(map(repr, alike))} are alike: put their rows on one"
        )
    text, header, plain = tables[best]
    return _table(text, *header, decimal_point=plain)


def _no_header(expected: Collection[str]) -> ValueError:
    return ValueError(f"no row names any of the columns {', '.join(list(expected)[:8])}")


def _is_parquet(file: BinaryIO) -> bool:
    start = file.read(4)
    file.seek(0)
    return start == b"PAR1"


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their line numbers and no empty cells at their ends."""
    lines = io.StringIO(text if text.isascii() else text.translate(INVISIBLE), newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        cells = [cell.strip().strip("\x1a") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells
        line = reader.line_num + 1


def _find_header(text: str, expected: Collection[str]) -> tuple[str, int, list[str]] | None:
    """The separator, the header's line and its names."""
    best, best_score = None, (1, 0)
    for separator in SEPARATORS:
        for line, cells in itertools.islice(_rows(text[: 2**16], separator), MAX_TITLE_ROWS):
            names = [column_name(cell) for cell in cells]
            score = len(set(names).intersection(expected)), sum(map(bool, names))
            if score[0] and score > best_score and (score[0] > best_score[0] or best_score[1] < 2):
                best, best_score = (separator, line, names), score
    return best


def _table(
    text: str, separator: str, header_line: int, names: list[str], *, decimal_point: bool
) -> pd.DataFrame:
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise ValueError(f"line {header_line} names the column {min(twice)!r} twice")
    rows, unpaired_quote = {}, text.count('"') % 2
    for line, cells in _rows(text, separator):
        is_comment = cells[0].startswith(("#", "```")) and (len(cells) == 1 or cells[0][:2] == "# ")
        if line <= header_line or is_comment:
            continue
        if len(cells) > len(names):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the header has {len(names)}: "
                f"name the extra column, or put a value that holds {separator!r} in quotes"
            )
        if "\n" in cells[-1] and (len(cells) < len(names) or unpaired_quote):
            raise ValueError(f"line {line} opens a quote that does not close")
        if column_name(cells[0]) != names[0] or list(map(column_name, cells)) != names:
            cells += [""] * (len(names) - len(cells))
            rows[line] = [None if cell.lower() in BLANKS else cell for cell in cells]
    if rows and column_name(rows[max(rows)][0]) in TOTALS:
        del rows[max(rows)]
    table = pd.DataFrame(list(rows.values()), list(rows), names, dtype="str").rename_axis("line")
    table = table.loc[:, table.columns != ""].dropna(how="all")
    table.attrs["decimal_point"] = decimal_point
    return table
