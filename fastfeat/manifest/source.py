"""Make a manifest from a folder, a pattern, a sheet, one file, or a table in memory."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from fastfeat._files import (
    PathLike,
    absolute,
    base_name,
    digest,
    is_folder,
    is_url,
    suffix,
    utf8_name,
)
from fastfeat._validation import check_keys
from fastfeat.errors import ReadError, as_read_error
from fastfeat.io import FORMAT_OF_SUFFIX
from fastfeat.io.sheet import column_name, has_text_column, read_sheet
from fastfeat.manifest import long_tables, waveforms
from fastfeat.manifest.assets import filled, join_assets
from fastfeat.manifest.columns import KNOWN_NAMES, PATH_NAMES, tidy, with_numbers
from fastfeat.manifest.pattern import is_pattern, list_recordings, match_files
from fastfeat.manifest.rows import with_channel, with_names
from fastfeat.manifest.times import with_times
from fastfeat.signal.geometry import as_geometry

OPTIONS = ("fs", "rpm", "tachometer", "pulses_per_turn", "geometry", "unit", "skip_rows")
"""The columns that an option can fill."""
PARQUET_NAME = re.compile(r"(?i)\.(?:parquet|pq)(?:$|::|\?)")
LAKE_PROBES = 3


def scan(source: PathLike, *, assets: PathLike | pd.DataFrame | None = None) -> pd.DataFrame:
    """A manifest of the recordings in a folder, or of those that fit a pattern. None is opened.

    Parameters
    ----------
    source : path or fsspec URL
        In a pattern, each ``{name}`` becomes a column. ``*`` and ``?`` match within a name,
        and ``**/`` matches any folders.
    assets : path or DataFrame, optional
        A sheet with more columns, joined on those it shares with the pattern, or on ``path``.

    Returns
    -------
    DataFrame
        One row per file, with its ``path``.

    Examples
    --------
    >>> scan("plant/{bearing}/{label}_{rpm}.wav", assets="bearings.xlsx")  # doctest: +SKIP
    """
    text = os.fspath(source)
    if is_pattern(text):
        manifest = match_files(text)
    else:
        manifest = pd.DataFrame({"path": list_recordings(text)}, dtype="str")
        if manifest.empty:
            raise ValueError(f"{text} holds no recordings")
    if len(manifest.columns) == 1:
        return _with_assets(manifest, assets)
    named = manifest.set_axis(pd.Index(manifest["path"], name="file"))
    return _with_assets(with_times(with_numbers(tidy(named))).reset_index(drop=True), assets)


def read_manifest(path: PathLike) -> pd.DataFrame:
    """A manifest from a text, Excel or Parquet table with a ``path`` column.

    Parameters
    ----------
    path : path or fsspec URL
        The table. Relative paths in it start from its own folder.

    Returns
    -------
    DataFrame
        One row per signal, with the known columns under their standard names.

    Examples
    --------
    >>> _ = Path("list.csv").write_text("File;Sample rate\\npump.wav;25,6 kHz\\n")
    >>> read_manifest("list.csv")["fs"].tolist()
    [25600.0]
    """
    with as_read_error(path):
        return _checked(_read_typed(path, KNOWN_NAMES))


def as_manifest(
    source: Any,
    *,
    assets: PathLike | pd.DataFrame | None = None,
    channel: str | int | None = None,
    **given: Any,
) -> pd.DataFrame:
    """The checked manifest of any SOURCE. ``given`` has the OPTIONS of the rows that have none."""
    check_keys(given, OPTIONS, "the options")
    channel = None if channel is None else str(channel)
    if not isinstance(source, str | os.PathLike):
        manifest = with_times(_typed(_in_memory(source, channel, given.get("fs"))))
    else:
        many = is_pattern(os.fspath(source)) or is_folder(absolute(source))
        manifest = scan(source) if many else pd.DataFrame({"path": [utf8_name(absolute(source))]})
        tables = list(islice(filter(PARQUET_NAME.search, manifest["path"].tolist()), LAKE_PROBES))
        if column := _lake_column(tables, channel):
            return _lake(manifest, column, _read_assets(assets), channel, given)
        if any(map(long_tables.is_long_file, tables)):
            table = long_tables.read_long_files(_with_partitions(manifest))
            manifest = _typed(long_tables.from_long(table, channel, given.get("fs")))
        elif not many and _is_manifest(absolute(source)):
            manifest = read_manifest(source)
    return with_channel(_with_options(_with_assets(manifest, assets), given), channel)


def _in_memory(source: Any, channel: str | None, fs: float | None) -> pd.DataFrame:
    """An array or a table, with any waveforms that it holds as ``signal``."""
    if isinstance(source, np.ndarray):
        return pd.DataFrame({"signal": [source]})
    if isinstance(source, pd.DataFrame):
        rows = waveforms.from_pandas(source, channel)
        if ("signal" in rows and rows["signal"].dtype.kind == "O") or set(
            map(column_name, rows)
        ) & set(PATH_NAMES):
            return rows
        table = pa.Table.from_pandas(source.rename(columns=str))
    elif hasattr(source, "__arrow_c_stream__"):
        table = pa.table(source)
    else:
        advice = ": call its collect() first" if hasattr(source, "collect") else ""
        raise ValueError(
            "the source must be a path, a pattern, an array, a pandas DataFrame or a table that "
            f"offers an Arrow stream, got {type(source).__module__}.{type(source).__name__}{advice}"
        )
    if not waveforms.waveform_column(table.schema, channel) and long_tables.is_long(table.schema):
        return long_tables.from_long(table, channel, fs)
    return waveforms.from_arrow(table, channel)


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    manifest = _checked(tidy(table))
    if "path" in manifest:
        paths = manifest["path"].map(lambda path: utf8_name(absolute(path)), na_action="ignore")
        manifest["path"] = paths.astype("str")
    return manifest


def _with_options(manifest: pd.DataFrame, given: dict[str, Any]) -> pd.DataFrame:
    for name in (name for name in OPTIONS if given.get(name) is not None):
        # A range of speeds gives three columns.
        values = tidy(pd.DataFrame({name: [given[name]]}, pd.Index([name], name="option")))
        if name == "geometry":
            as_geometry(values[name].item())
        blank = manifest[name].isna() if name in manifest else pd.Series(True, manifest.index)
        for own, value in values.items():
            column = pd.Series(value.item(), manifest.index, value.dtype)
            if blank.any():
                column = column.where(blank)
                manifest[own] = manifest[own].fillna(column) if own in manifest else column
            elif own == name:  # an option that changes nothing must not pass for one that does
                filled(manifest[name], column, f"the option {name}")
    return manifest


def _lake_column(paths: list[str], channel: str | None) -> str | None:
    """The column of waveforms, if these are Parquet files with one waveform per row."""
    schemas = filter(None, map(waveforms.parquet_schema, paths))
    columns = (waveforms.waveform_column(schema, channel) for schema in schemas)
    return next(filter(None, columns), None)


def _with_partitions(files: pd.DataFrame) -> pd.DataFrame:
    """A lake's files, with a column for each folder such as ``site=north`` in their paths."""
    data = ~files["path"].map(base_name).str.startswith("_")  # Such as _SUCCESS and _metadata.
    files = files[data].reset_index(drop=True)
    found = [dict(re.findall(r"/([^/=]+)=([^/]*)(?=/)", path)) for path in files["path"]]
    keys = pd.DataFrame(found, dtype="str").map(unquote, na_action="ignore").astype("str")
    keys = with_numbers(keys.mask(keys == "__HIVE_DEFAULT_PARTITION__"))
    return files.join(keys.drop(columns=files.columns, errors="ignore"))


def _lake(
    files: pd.DataFrame,
    column: str,
    assets: pd.DataFrame | None,
    channel: str | None,
    given: dict[str, Any],
) -> pd.DataFrame:
    if channel not in (None, column):
        raise ValueError(f"a lake's channel is a column of waveforms, such as {column!r}")
    given = {name: given[name] for name in OPTIONS if given.get(name) is not None}
    options = f"{channel} {given} {assets if assets is None else digest(assets.to_csv().encode())}"
    describe = partial(_lake_rows, assets, channel, given)
    return waveforms.lake_manifest(_with_partitions(files), column, describe, options)


def _lake_rows(
    assets: pd.DataFrame | None,
    channel: str | None,
    given: dict[str, Any],
    rows: pd.DataFrame,
    first: int,
) -> pd.DataFrame:
    manifest = _typed(rows)
    if assets is not None:
        manifest = join_assets(manifest, assets, partial=True)
    named = {} if channel is None or "channel" in manifest else {"channel": channel}
    return with_names(_with_options(manifest, given).assign(**named), first)


def _is_manifest(path: str) -> bool:
    if not is_url(path) and not Path(path).exists():
        raise ReadError(path, "no such file or folder")
    if FORMAT_OF_SUFFIX.get(suffix(path), "parquet") != "parquet":
        return False
    try:
        return has_text_column(path, PATH_NAMES)
    except ReadError:
        return False  # reading it as a recording gives the cause


def _read_typed(path: PathLike, expected: list[str]) -> pd.DataFrame:
    table = with_times(with_numbers(tidy(read_sheet(path, expected))))
    table.attrs.clear()
    if "path" in table:
        folder = posixpath.dirname(absolute(path).replace(os.sep, "/"))
        located = table["path"].map(lambda cell: _located(str(cell), folder), na_action="ignore")
        table["path"] = located.astype("str")
    return table


def _located(typed: str, folder: str) -> str:
    path = typed.strip('"').replace("\\", "/")
    if is_url(path) or re.match(r"[A-Za-z]:/", path):
        return path
    return absolute(path if path.startswith("~/") else posixpath.join(folder, path))


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    places = [name for name in ("path", "signal") if name in table]
    if not places:
        raise ValueError(
            "a table needs a path column, a column of waveforms, or a time and a value, "
            f"but its columns are {', '.join(map(str, table.columns)) or 'none'}"
        )
    if table.empty:
        raise ValueError("the manifest lists no recordings")
    if places == ["path"] and len(nowhere := table.index[table["path"].isna()]):
        raise ValueError(f"{table.index.name or 'row'} {nowhere[0]} has no path")
    return table.reset_index(drop=True)


def _read_assets(
    assets: PathLike | pd.DataFrame | None, keys: Iterable[str] = ()
) -> pd.DataFrame | None:
    if assets is None:
        return None
    if isinstance(assets, pd.DataFrame):
        with as_read_error("assets"):
            return with_times(tidy(assets))
    with as_read_error(assets):
        return _read_typed(assets, list(dict.fromkeys([*keys, *KNOWN_NAMES])))


def _with_assets(manifest: pd.DataFrame, assets: PathLike | pd.DataFrame | None) -> pd.DataFrame:
    if assets is None:
        return manifest
    name = "assets" if isinstance(assets, pd.DataFrame) else assets
    if "path" in manifest and not isinstance(assets, pd.DataFrame):
        manifest = manifest[manifest["path"] != absolute(assets)].reset_index(drop=True)
    sheet = _read_assets(assets, manifest.columns)
    with as_read_error(name):
        return manifest if sheet is None else join_assets(manifest, sheet, partial=False)
