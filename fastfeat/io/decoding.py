"""The text of a file, or of an Excel workbook's first sheet."""

import csv
import io
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer

from fastfeat.io.files import size_of

MAX_TEXT_BYTES = 2**30
END_BYTES = PIECE_BYTES = 2**20
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(raw: bytes) -> str:
    # The options turn off the library's scoring of prose, which numbers are not.
    match = charset_normalizer.from_bytes(
        raw, steps=1, chunk_size=8, threshold=99, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError("it is neither a known format nor text in UTF-8, UTF-16 or Windows-1252")
    return text


def read_text(file: BinaryIO) -> str:
    """Lines end in LF or CRLF. A workbook comes out as comma-separated values."""
    _require_small(size_of(file))
    raw = file.read()
    if raw.startswith(b"PK\3\4"):
        return _workbook(io.BytesIO(raw))
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or locked Excel file: save it as .xlsx or .csv")
    text = decode(raw)
    return text if "\n" in text else text.replace("\r", "\n")


def read_ends(file: BinaryIO) -> tuple[str, int | None, Iterator[bytes]]:
    """The text of a file without the middle of a large one, where that was, and its lines.

    The middle holds only numbers, so it is never decoded or held whole.
    """
    size = size_of(file)
    _require_small(size)
    head = file.read(END_BYTES) + file.readline() if size > 4 * END_BYTES else b""
    if not head.endswith(b"\n") or b"\0" in head:  # small, UTF-16 or a workbook
        return read_text(file), None, iter(())
    file.seek(max(len(head), size - END_BYTES))
    file.readline()
    stop = file.tell()
    text = decode(head + file.read())
    seam = len(text) - len(text.split("\n", head.count(b"\n"))[-1])

    def middle() -> Iterator[bytes]:
        start = len(head)
        while start < stop:
            file.seek(min(start + PIECE_BYTES, stop - 1))
            end = file.tell() + len(file.readline())
            file.seek(start)
            yield file.read(end - start)
            start = end

    return text, seam, middle()


def _require_small(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise ValueError(
            f"it holds {size:,} bytes of text, and the limit is {MAX_TEXT_BYTES:,}: "
            "split it, or save it as Parquet or NPY"
        )


def _workbook(file: BinaryIO) -> str:
    import openpyxl

    archive = zipfile.ZipFile(file)
    if "xl/workbook.xml" not in archive.namelist():
        raise ValueError("it is a zip archive: unpack it first")
    _require_small(sum(member.file_size for member in archive.infolist()))
    text = io.StringIO()
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible" and not text.getvalue().strip(',"\r\n'):
            sheet.reset_dimensions()  # the stated size is often wrong
            text = io.StringIO()
            csv.writer(text).writerows(map(_typed, row) for row in sheet.iter_rows())
    return text.getvalue()


def _typed(cell: object) -> object:
    """A cell's value, with the leading zeros that the format ``000`` shows."""
    value, shown = cell.value, cell.number_format or ""  # type: ignore[attr-defined]
    return f"{value:0{len(shown)}}" if type(value) is int and set(shown) == {"0"} else value
