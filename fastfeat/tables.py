"""Read and write feature tables: a Parquet file, a CSV file, or a folder of Parquet parts.

Provenance is kept where ``pandas.read_parquet`` finds it, as ``table.attrs["fastfeat"]``. A CSV
file has no room for it, so it goes in ``NAME.csv.meta.json``, with the columns' types.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

import fastfeat
from fastfeat._storage import (
    drafted,
    listing,
    locate,
    remove_drafts,
    suffix,
    synced,
    write_json,
)
from fastfeat.errors import ReadError
from fastfeat.io import sheet
from fastfeat.io.files import PathLike
from fastfeat.manifest.columns import with_numbers

FORMAT = 1
SUFFIXES = (".parquet", ".csv")
SIDECAR = ".meta.json"

_ATTRS = b"PANDAS_ATTRS"
_FEATURE = re.compile(r"[A-Za-z]\w*__.+")
# What a spreadsheet would run. Leading apostrophes are included, so that escaping can be undone.
_FORMULA = r"'*[=+\-@\t\r]"


def feature_columns(table: Iterable[Hashable]) -> list[str]:
    """The columns of a table (or the names in a list) that have the form ``family__name``."""
    return [name for name in table if isinstance(name, str) and _FEATURE.fullmatch(name)]


def provenance(settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What a table records about how it was made."""
    return {"format": FORMAT, "version": fastfeat.__version__, "settings": settings}


def check_format(stored: object, path: PathLike) -> None:
    """Refuse the provenance of a table that this version cannot be sure to understand."""
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise ReadError(path, "its record of fastfeat's settings is damaged")
    if stored["format"] > FORMAT:
        raise ReadError(
            path,
            f"it has table format {stored['format']}, from fastfeat {stored.get('version')}, "
            f"and this version reads format {FORMAT}: upgrade fastfeat",
        )


def read_table(path: PathLike) -> pd.DataFrame:
    """Open a table that ``extract`` wrote, with its provenance in ``attrs["fastfeat"]``.

    Parameters
    ----------
    path : path or fsspec URL
        A ``.parquet`` file, a ``.csv`` file, or a folder of parts.
    """
    fs, name = locate(path)
    if not fs.exists(name):
        raise ReadError(path, "no such file or folder")
    try:
        if fs.isdir(name) or suffix(name) == ".parquet":
            table = _read_parquet(fs, name)
        elif suffix(name) == ".csv":
            table = _read_csv(fs, name, path)
        else:
            raise ValueError("a table is a .parquet file, a .csv file or a folder of parts")
    except ReadError:
        raise
    except (ValueError, OSError, pa.ArrowException) as error:
        raise ReadError(path, str(error)) from error
    if "fastfeat" in table.attrs:
        check_format(table.attrs["fastfeat"], path)
    return table


def write_table(table: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a ``.parquet`` or ``.csv`` file atomically.

    A file that fastfeat did not write is replaced only with ``overwrite``.
    """
    rows = with_provenance(to_arrow(table), table.attrs.get("fastfeat") or provenance())
    with table_writer(path, overwrite=overwrite) as write:
        write(rows)


@contextmanager
def table_writer(path: PathLike, *, overwrite: bool) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a file, which takes its name when the block ends well."""
    fs, name = locate(path)
    if suffix(name) not in SUFFIXES:
        raise ValueError(f"{path}: the name of a table must end in .parquet or .csv")
    if fs.isdir(name):
        raise IsADirectoryError(f"{path} is a folder: choose another name")
    if fs.exists(name) and not overwrite and not is_ours(fs, name):
        raise FileExistsError(
            f"{path} exists and is not a table as fastfeat wrote it: "
            "choose another name, or replace it with --overwrite (overwrite=True)"
        )
    fs.makedirs(posixpath.dirname(name), exist_ok=True)
    as_csv = suffix(name) == ".csv"
    writer: Any = None
    schema = pa.schema([])

    with drafted(fs, name) as draft:
        with synced(fs, draft) as file:

            def write(rows: pa.Table) -> None:
                nonlocal writer, schema
                schema, rows = rows.schema, _escape_formulas(rows) if as_csv else rows
                if writer is None:
                    start = pyarrow.csv.CSVWriter if as_csv else parquet_writer
                    writer = start(file, rows.schema)
                writer.write_table(rows)

            try:
                yield write
            finally:
                if writer is not None:
                    writer.close()
        if as_csv:
            types = {field.name: str(field.type) for field in schema}
            described = {**attrs(schema), "sha256": _sha256(fs, draft), "columns": types}
            write_json(fs, name + SIDECAR, described)
    remove_drafts(fs, *posixpath.split(name))


def parquet_writer(file: IO[bytes], schema: pa.Schema) -> pq.ParquetWriter:
    """Features hardly repeat or compress, and trying costs more than computing them."""
    described = [name for name in schema.names if not _FEATURE.fullmatch(name)]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=described,
        write_statistics=described,
        compression={name: "snappy" if name in described else "none" for name in schema.names},
        write_page_checksum=True,
    )


def is_ours(fs: AbstractFileSystem, name: str) -> bool:
    """Whether fastfeat wrote this file, and nothing has saved it since."""
    try:
        if suffix(name) == ".csv":
            return _sidecar(fs, name).get("sha256") == _sha256(fs, name)
        with fs.open(name, "rb") as file:
            schema = pq.read_schema(file)
        # pandas keeps the provenance when it saves a table, and adds an entry of its own.
        return "fastfeat" in attrs(schema) and b"pandas" not in schema.metadata
    except (ValueError, OSError):
        return False


def attrs(schema: pa.Schema) -> dict[str, Any]:
    """What pandas will show as ``DataFrame.attrs``."""
    return json.loads((schema.metadata or {}).get(_ATTRS, "{}"))


def with_provenance(rows: pa.Table, record: Mapping[str, Any]) -> pa.Table:
    return rows.replace_schema_metadata({_ATTRS: json.dumps({"fastfeat": record})})


def to_pandas(rows: pa.Table) -> pd.DataFrame:
    table = rows.to_pandas(use_threads=False)
    table.attrs = attrs(rows.schema)
    return table


def to_arrow(table: pd.DataFrame) -> pa.Table:
    """The columns as plain Arrow types. One that mixes types, or holds objects, becomes text."""
    columns = []
    for _, column in table.items():
        values = None
        with suppress(pa.ArrowException, OverflowError, TypeError):
            values = pa.array(column)
        if values is None or pa.types.is_nested(values.type):
            values = pa.array(column.astype(object).map(str, na_action="ignore"))
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        if pa.types.is_large_string(values.type):
            values = values.cast(pa.string())
        columns.append(values)
    return pa.table(columns, names=[str(name) for name in table.columns])


def _read_parquet(fs: AbstractFileSystem, name: str) -> pd.DataFrame:
    names = [name]
    if fs.isdir(name):
        names = [f"{name}/{n}" for n in listing(fs, name) if re.fullmatch(r"[^._].*\.parquet", n)]
    if not names:
        raise ValueError("it holds no Parquet parts")
    return to_pandas(
        pq.read_table(names, filesystem=fs, partitioning=None, page_checksum_verification=True)
    )


def _sha256(fs: AbstractFileSystem, name: str) -> str:
    with fs.open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sidecar(fs: AbstractFileSystem, name: str) -> dict[str, Any]:
    stored = json.loads(fs.cat_file(name + SIDECAR)) if fs.exists(name + SIDECAR) else {}
    return stored if isinstance(stored, dict) else {}


def _read_csv(fs: AbstractFileSystem, name: str, path: PathLike) -> pd.DataFrame:
    sidecar = _sidecar(fs, name)
    if "fastfeat" in sidecar:
        check_format(sidecar["fastfeat"], path)
    if is_ours(fs, name):
        with fs.open(name, "rb") as file:
            rows = _read_as_written(file, sidecar.get("columns", {}))
    else:
        rows = _read_as_saved(path)
    table = to_pandas(_replace_in_text(rows, f"^'({_FORMULA})", r"\1"))
    table.attrs = {key: sidecar[key] for key in sidecar.keys() & {"fastfeat"}}
    return table


def _read_as_written(file: IO[bytes], types: Mapping[str, str]) -> pa.Table:
    plain = r"string|bool|double|float|u?int\d+"
    return pyarrow.csv.read_csv(
        file,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types={
                _escape(n): kind for n, kind in types.items() if re.fullmatch(plain, kind)
            },
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _read_as_saved(path: PathLike) -> pa.Table:
    """A table that a spreadsheet or another program saved, read as a typed manifest is."""
    table = sheet.read_sheet(path, ("bearing", "label", "path", "recording", "start", "flags"))
    numeric = feature_columns(table) + [name for name in ("fs", "rpm", "start") if name in table]
    for name in numeric:
        if table.attrs.get("separator") == ",":
            with suppress(pa.ArrowInvalid):  # The quick way. Odd cells are left to `numbers`.
                table[name] = pa.array(table[name]).cast(pa.float64()).to_numpy(False)
        table[name] = sheet.numbers(table[name])
    if "start" in table and (table["start"] % 1 == 0).all():
        table["start"] = table["start"].astype("int64")
    text = {name: table[name].fillna("") for name in ("flags",) if name in table}
    text |= {name: table[name] for name in ("recording",) if name in table}
    return to_arrow(with_numbers(table).assign(**text))


def _escape(text: str) -> str:
    return re.sub(f"^({_FORMULA})", r"'\1", text)


def _escape_formulas(rows: pa.Table) -> pa.Table:
    return _replace_in_text(rows, f"^({_FORMULA})", r"'\1")


def _replace_in_text(rows: pa.Table, pattern: str, replacement: str) -> pa.Table:
    """Replace the first match in each column name and each text value."""
    return pa.table(
        [
            pc.replace_substring_regex(column, pattern, replacement)
            if pa.types.is_string(column.type)
            else column
            for column in rows.columns
        ],
        names=[re.sub(pattern, replacement, name) for name in rows.column_names],
    )
