"""The samples behind the rows of a table, for models that take raw windows."""

import numpy as np
import pandas as pd

from fastfeat._batch import take_rows, working_dtype
from fastfeat._threads import ordered_map, thread_count
from fastfeat.datasets import resolve_source
from fastfeat.errors import ReadError
from fastfeat.extraction.reader import SignalReader
from fastfeat.extraction.settings import Settings
from fastfeat.manifest.signals import sources_of
from fastfeat.signal.block import WindowBlock


def read_windows(
    table: pd.DataFrame, recordings: pd.DataFrame | None = None, *, n_jobs: int | None = None
) -> np.ndarray:
    """Read the window of each row again, as the feature families saw it.

    Parameters
    ----------
    table : DataFrame
        Any rows, in any order, of a table from ``extract``.
    recordings : DataFrame, optional
        The manifest, which is needed only if its signals are in memory.
    n_jobs : int, optional

    Returns
    -------
    float32 array, shape (rows, samples)
    """
    settings = Settings.windows_of(table)
    lengths = sorted({settings.in_samples(fs)[0] for fs in table["fs"].unique()})
    if len(lengths) > 1:
        raise ValueError(
            f"a window of {settings.window} has from {lengths[0]} to {lengths[-1]} samples at the "
            "table's sample rates, and raw windows need one length: give the window in samples"
        )
    length = lengths[0] if lengths else 0
    out = np.empty((len(table), length), np.float32)
    starts = table["start"].to_numpy()
    arrays = {} if recordings is None else _arrays(recordings)

    def fill(group: tuple[tuple, np.ndarray]) -> None:
        (path, recording, channel, fs), rows = group
        origin = arrays.get((recording, channel), arrays.get((recording, ""), path or None))
        if origin is None:
            raise ValueError(f"recording {recording} is not a file: pass the manifest that has it")
        reader = SignalReader(origin, channel, fs)
        for start, row in sorted(zip(starts[rows].tolist(), rows, strict=True)):
            samples = reader.read(start, start + length)
            if samples.shape[1] < length:
                raise ReadError(path or recording, "it is shorter than when the table was made")
            samples = take_rows(samples, slice(0, 1), working_dtype(samples))
            out[row] = WindowBlock(samples, fs, demean=settings.demean).signals()[0]

    keys = table.reindex(columns=["path", "recording", "channel"]).astype("str").fillna("")
    groups = keys.assign(fs=table["fs"].to_numpy()).groupby([*keys, "fs"], sort=False).indices
    list(ordered_map(fill, groups.items(), thread_count(n_jobs)))  # type: ignore[arg-type]
    return out


def _arrays(recordings: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    if "signal" not in recordings:
        return {}
    manifest = resolve_source(recordings)
    names = zip(manifest["recording"], manifest["channel"].fillna(""), strict=True)
    return dict(zip(names, sources_of(manifest), strict=True))
