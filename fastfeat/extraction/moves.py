"""Find the recordings that a folder of parts holds twice, because their files were moved."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from fsspec import AbstractFileSystem

from fastfeat.extraction import parts
from fastfeat.extraction.versions import versions
from fastfeat.tables.schema import is_sound


def moved_files(
    fs: AbstractFileSystem,
    receipts: Mapping[str, np.ndarray],
    listed: np.ndarray,
    features: Sequence[str],
) -> np.ndarray:
    """The files that are gone, while a ``listed`` one has their size, time and features.

    ``receipts`` has those of each part. Size and time alone would not do: a logger with no clock
    gives every file the same.
    """
    every = np.concatenate(list(receipts.values()))
    is_listed = np.isin(every["identity"]["file"], listed)
    shared = np.intersect1d(every["version"][is_listed], every["version"][~is_listed])
    shared = shared[shared != 0]  # Signals in memory have no version.
    if not len(shared):
        return np.empty(0, np.uint64)
    # A new name may bring a new speed, which changes the fault features.
    compared = [name for name in features if not name.startswith("faults__")] or features
    pieces = [
        _fingerprints(fs, name, own, compared)
        for name, own in receipts.items()
        if np.isin(own["version"], shared).any()
    ]
    files = pd.concat(pieces).groupby(["file", "version"], as_index=False)
    found = files.agg({"path": "first", "content": "sum"}).query("content > 0")
    is_listed = found["file"].isin(listed).to_numpy()
    twins = found[~is_listed].merge(found.loc[is_listed, ["version", "content"]].drop_duplicates())
    _, present = versions(twins["path"].tolist())
    return twins["file"].to_numpy()[np.logical_not(present)]


def _fingerprints(
    fs: AbstractFileSystem, name: str, receipts: np.ndarray, features: Sequence[str]
) -> pd.DataFrame:
    """For each receipt, its rows' hashes summed modulo 2**64, so that parts add up to a file."""
    rows = parts.read_rows(fs, name, ["path", "flags", "start", *features]).to_pandas()
    hashes = pd.util.hash_pandas_object(rows[["start", *features]], index=False).to_numpy()
    # Dead windows look alike in every file, so they prove nothing.
    telling = is_sound(rows) & np.isfinite(rows[list(features)].to_numpy(float)).any(axis=1)
    counts = parts.n_windows(receipts)
    firsts = counts.cumsum() - counts
    return pd.DataFrame(
        {
            "file": receipts["identity"]["file"],
            "version": receipts["version"],
            "path": rows["path"].to_numpy()[firsts],
            "content": np.add.reduceat(hashes * telling, firsts),
        }
    )
