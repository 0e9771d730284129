"""Find the recordings that a folder of parts holds twice, because their files were moved."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from fsspec import AbstractFileSystem

from fastfeat.extraction import parts
from fastfeat.extraction.versions import versions

# The first features do for a fingerprint. By default they do not depend on a speed in the name.
FINGERPRINT_COLUMNS = 4


def moved_signals(
    fs: AbstractFileSystem,
    receipts: Mapping[str, np.ndarray],
    listed: np.ndarray,
    features: Sequence[str],
) -> np.ndarray:
    """The signals whose file is gone, while a ``listed`` one has its size, time and features.

    ``receipts`` has those of each part. Size and time alone would not do: a logger with no clock
    gives every file the same.
    """
    every = np.concatenate(list(receipts.values()))
    is_listed = np.isin(every["identity"]["signal"], listed)
    shared = np.intersect1d(every["version"][is_listed], every["version"][~is_listed])
    shared = shared[shared != 0]  # Signals in memory have no version.
    if not len(shared) or not features:
        return np.empty(0, np.uint64)
    pieces = [
        _fingerprints(fs, name, own, features[:FINGERPRINT_COLUMNS])
        for name, own in receipts.items()
        if np.isin(own["version"], shared).any()
    ]
    signals = pd.concat(pieces).groupby(["signal", "path", "version"], as_index=False).sum()
    is_listed = signals["signal"].isin(listed).to_numpy()
    current = signals.loc[is_listed, ["version", "content"]].drop_duplicates()
    twins = signals[~is_listed].merge(current)
    _, present = versions(twins["path"].tolist())
    return twins["signal"].to_numpy()[np.logical_not(present)]


def _fingerprints(
    fs: AbstractFileSystem, name: str, receipts: np.ndarray, features: Sequence[str]
) -> pd.DataFrame:
    """For each receipt, a sum of its rows' hashes, which adds up however a signal was cut."""
    rows = parts.read_rows(fs, name, ["path", "start", *features]).to_pandas()
    paths, counts = rows.pop("path").to_numpy(), parts.n_windows(receipts)
    hashes = pd.util.hash_pandas_object(rows, index=False).to_numpy() >> np.uint64(32)
    firsts = counts.cumsum() - counts
    return pd.DataFrame(
        {
            "signal": receipts["identity"]["signal"],
            "path": paths[firsts],
            "version": receipts["version"],
            "content": np.add.reduceat(hashes, firsts),
        }
    )
