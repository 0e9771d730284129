"""Take a table from ``extract`` or the recordings themselves, whichever the user has."""

import fnmatch
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fastfeat import tables
from fastfeat._storage import listing, locate, suffix
from fastfeat.extraction import Settings, extract
from fastfeat.extraction.manifest import describe, without_output
from fastfeat.extraction.settings import Features
from fastfeat.io.files import PathLike

NO_SETTINGS = (
    "the table does not record how it was extracted, so that cannot be repeated on new "
    "recordings: extract it again, and keep a CSV table's .meta.json file or a DataFrame's attrs"
)


def table_of(
    source: Any,
    features: Features | Settings | None,
    outputs: Iterable[PathLike] = (),
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The table that ``source`` is, or else the one extracted from it, and then its manifest.

    Tables that an earlier run wrote to ``outputs`` are not taken for recordings.
    """
    if _is_table(source):
        about_signals = options.keys() - {"n_jobs", "progress"}
        if given := sorted(name for name in about_signals if options[name] is not None):
            raise ValueError(f"the source is a table already: leave out {' and '.join(given)}")
        return source if isinstance(source, pd.DataFrame) else tables.read_table(source), None
    described = ("dataset", "assets", "fs", "rpm", "geometry")
    manifest = describe(source, **{name: options.pop(name, None) for name in described})
    if "start" in manifest and "flags" in manifest:
        raise ValueError(NO_SETTINGS)
    for path in outputs:
        manifest = without_output(manifest, path)
    return extract(manifest, features, **options), manifest


def settings_of(table: pd.DataFrame) -> dict[str, Any]:
    """How a table was extracted, as ``Settings.to_dict`` gives it."""
    if not (stored := table.attrs.get("fastfeat", {}).get("settings")):
        raise ValueError(NO_SETTINGS)
    return stored


def check_output(path: PathLike, overwrite: bool) -> None:
    """Refuse, before any work, a name that ``write_table`` would refuse or that holds features."""
    fs, name = locate(path)
    if suffix(name) not in tables.SUFFIXES:
        raise ValueError(f"{path}: the name of a table must end in .parquet or .csv")
    if overwrite or not fs.exists(name):
        return
    if not tables.is_ours(fs, name) or "verdict" not in tables.read_table(path):
        raise FileExistsError(
            f"{path} exists and is not a result of predict: "
            "choose another name, or replace it with --overwrite (overwrite=True)"
        )


def _is_table(source: Any) -> bool:
    if isinstance(source, pd.DataFrame):
        return "start" in source and "flags" in source
    fs, name = locate(source)
    if fs.isdir(name):
        return bool(fnmatch.filter(listing(fs, name), "part-*.parquet"))
    if suffix(name) != ".parquet" or not fs.exists(name):
        return fs.exists(name + tables.SIDECAR)
    with fs.open(name, "rb") as file, suppress(pa.ArrowException):
        return {"start", "flags"} <= set(pq.read_schema(file).names)
    return False
