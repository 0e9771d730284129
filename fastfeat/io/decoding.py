"""The text of a file, or of each sheet of an Excel workbook."""

import csv
import io
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import charset_normalizer

from fastfeat.io.channels import size_of

MAX_TEXT_BYTES = 2**30
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
NOT_TEXT = "it is neither a known format nor text in UTF-8, UTF-16 or Windows-1252"


def text_of(file: BinaryIO) -> str:
    require_small(size_of(file))
    # The options turn off the library's scoring of prose, which numbers are not.
    match = charset_normalizer.from_bytes(
        file.read(),
        steps=1,
        chunk_size=1,
        threshold=99,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise ValueError(NOT_TEXT)
    return str(match)


def require_small(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise ValueError(
            f"it holds {size:,} bytes of text, and the limit is {MAX_TEXT_BYTES:,}: "
            "split it, or save it as Parquet or NPY"
        )


def is_workbook(file: BinaryIO) -> bool:
    file.seek(0)
    start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise ValueError("it is an old or locked Excel file: save it as .xlsx or .csv")
    return start == b"PK\3\4"


def worksheets(file: BinaryIO) -> Iterator[tuple[str, list[list[object]]]]:
    """The name and the rows of each visible sheet that is not empty."""
    import openpyxl

    archive = zipfile.ZipFile(file)
    if "xl/workbook.xml" not in archive.namelist():
        raise ValueError("it is a zip archive: unpack it first")
    require_small(sum(member.file_size for member in archive.infolist()))

    def cells(name: str, *, data_only: bool) -> Iterator[tuple[Any, ...]]:
        sheet = books[data_only][name]
        sheet.reset_dimensions()  # the stated size is often wrong
        return sheet.iter_rows()

    books = {False: openpyxl.load_workbook(file, read_only=True)}
    for sheet in books[False].worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows, formulas = [], False
        for row in cells(sheet.title, data_only=False):
            rows.append([_typed(cell) for cell in row])
            formulas = formulas or any(cell.data_type == "f" for cell in row)
        if formulas:
            books[True] = books.get(True) or openpyxl.load_workbook(file, True, data_only=True)
            for values, row in zip(rows, cells(sheet.title, data_only=True), strict=True):
                # A formula that was never calculated stays, and does not pass for an empty cell.
                for position, cell in enumerate(row):
                    if cell.value is not None or cell.data_type != "n":
                        values[position] = _typed(cell)
        if any(cell is not None for row in rows for cell in row):
            yield sheet.title, rows


def as_csv(rows: list[list[object]]) -> str:
    text, width = io.StringIO(), max(map(len, rows))
    csv.writer(text).writerows(row + [None] * (width - len(row)) for row in rows)
    return text.getvalue()


def _typed(cell: Any) -> object:
    """A cell's value, with the leading zeros that the format ``000`` shows."""
    value, shown = cell.value, cell.number_format or ""
    return f"{value:0{len(shown)}}" if type(value) is int and set(shown) == {"0"} else value
