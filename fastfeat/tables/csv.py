"""Feature tables as CSV. The provenance and the columns' types go in ``NAME.csv.meta.json``."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from fsspec import AbstractFileSystem

from fastfeat._files import PathLike, locate, write_json
from fastfeat.io import sheet
from fastfeat.manifest.columns import with_numbers
from fastfeat.tables.schema import attrs, check_provenance, feature_columns, to_arrow, to_pandas

SIDECAR = ".meta.json"
# What a spreadsheet would run. Leading apostrophes are included, so that escaping can be undone.
_FORMULA = r"'*[=+\-@\t\r]"


def read(path: PathLike) -> pd.DataFrame:
    fs, name = locate(path)
    sidecar = _sidecar(fs, name)
    if "fastfeat" in sidecar:
        check_provenance(sidecar["fastfeat"])
    if is_ours(fs, name):
        with fs.open(name, "rb") as file:
            rows = _read_as_written(file, sidecar.get("columns", {}))
    else:
        rows = _read_as_saved(path)
    table = to_pandas(_replace_in_text(rows, f"^'({_FORMULA})", r"\1"))
    table.attrs = {key: sidecar[key] for key in sidecar.keys() & {"fastfeat"}}
    return table


def write_sidecar(fs: AbstractFileSystem, name: str, draft: str, schema: pa.Schema) -> None:
    """Describe the ``draft`` that is about to become ``name``."""
    types = {field.name: str(field.type) for field in schema}
    write_json(
        name + SIDECAR, {**attrs(schema), "sha256": _sha256(fs, draft), "columns": types}, fs
    )


def is_ours(fs: AbstractFileSystem, name: str) -> bool:
    return _sidecar(fs, name).get("sha256") == _sha256(fs, name)


def escape_formulas(rows: pa.Table) -> pa.Table:
    return _replace_in_text(rows, f"^({_FORMULA})", r"'\1")


def _sha256(fs: AbstractFileSystem, name: str) -> str:
    with fs.open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sidecar(fs: AbstractFileSystem, name: str) -> dict[str, Any]:
    stored = json.loads(fs.cat_file(name + SIDECAR)) if fs.exists(name + SIDECAR) else {}
    return stored if isinstance(stored, dict) else {}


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
        if table.attrs["decimal_point"]:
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
