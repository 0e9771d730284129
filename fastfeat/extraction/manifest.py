"""From what the user named to the manifest that is extracted."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from fastfeat._paths import PathLike, locate
from fastfeat.datasets import resolve_source
from fastfeat.tables.files import is_ours


def describe(source: Any, dataset: str | None = None, **options: Any) -> pd.DataFrame:
    """The manifest of ``source``, in which every signal in memory has a name."""
    manifest = resolve_source(source, dataset, **options)
    if "signal" in manifest:
        named = manifest.reindex(columns=["recording", "channel"]).astype("str")
        n_axes = manifest["signal"].map(np.ndim)
        row = manifest.index.to_series()
        recording = named["recording"].fillna(row.astype("str").where(n_axes > 0))
        position = row.groupby(recording, dropna=False).cumcount().astype("str").where(n_axes == 1)
        manifest = manifest.assign(recording=recording, channel=named["channel"].fillna(position))
    return manifest


def sources_of(manifest: pd.DataFrame) -> np.ndarray:
    """Each row's array if it has one, and otherwise its path."""
    sources = np.empty(len(manifest), object)
    sources[:] = manifest.get("path")
    for row, signal in enumerate(manifest.get("signal", ())):
        if np.ndim(signal):
            sources[row] = signal
    return sources


def without_output(manifest: pd.DataFrame, out: PathLike | None) -> pd.DataFrame:
    """Leave out the table of an earlier run, which a scan finds if it lies among the files."""
    if out is not None and "path" in manifest:
        fs, name = locate(out)
        full = fs.unstrip_protocol(name).removeprefix("file://")
        paths = manifest["path"].str.replace("\\", "/")
        written = paths.str.startswith(f"{full}/part-") & paths.str.endswith(".parquet")
        if (paths == full).any():
            if not is_ours(fs, name):
                raise ValueError(f"{out} is one of the recordings: choose another name")
            written |= paths == full
        manifest = manifest[~written].reset_index(drop=True)
    if manifest.empty:
        raise ValueError("the source holds no recordings")
    return manifest


def default_features(manifest: pd.DataFrame) -> list[str]:
    """Fault features need every row, or a model could learn which rows lack them."""
    known = manifest.reindex(columns=["rpm", "geometry"]).notna().all(axis=1)
    if known.any() and not known.all():
        warnings.warn(
            f"{(~known).sum()} of {len(known)} signals lack a speed or a geometry, so the fault "
            "features are left out: give rpm and geometry for all, or choose the features",
            stacklevel=3,
        )
    return ["stats", "faults"] if known.all() else ["stats"]


def require_machine(manifest: pd.DataFrame) -> None:
    """Refuse fault features before anything is read, if no row could have them."""
    for name in ("rpm", "geometry"):
        if name not in manifest or manifest[name].isna().all():
            raise ValueError(
                f"fault lines need the {name}: give it with --{name}, "
                f"or in a column called {name} in the manifest or the --assets sheet"
            )
