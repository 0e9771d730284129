"""Cut a manifest into tasks of about equal work: runs of small signals, or pieces of a long one.

Nothing is opened for this. Work is counted in samples times their cost, where the statistics of
one sample cost 1 (a few nanoseconds), and a file's samples are estimated from its size.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastfeat._files import digest, is_url, locate, native_name
from fastfeat._threads import ordered_map
from fastfeat.manifest.waveforms import is_lake, is_list_column, list_lengths

# Long enough to hide the cost of handing it out, and short enough to balance the load.
TASK_WORK = 2**23
SMALLEST_TASK_WORK = 2**19
REMOTE_TASK_FACTOR = 16
# A lake's task also tidies the other columns of its rows, which takes milliseconds.
LAKE_TASK_FACTOR = 16
OPENING_WORK = {"file": 2**14, "url": 2**21, "array": 2**10}
BYTES_PER_SAMPLE = 4
# Other formats are parsed whole by every task that opens them, at about this cost per sample.
STREAMED_SUFFIXES = (".wav", ".wave", ".flac", ".npy", ".parquet", ".pq", ".tdms", ".h5", ".hdf5")
PARSING_COST = 16
REMOTE_STAT_THREADS = 16
NEVER_SPLIT = 2**62


@dataclass(frozen=True)
class Workload:
    """The ``cost`` of a function per sample, and the fewest samples that it can work on."""

    cost: float
    least_samples: int = 1


@dataclass(frozen=True)
class Task:
    """The rows ``start:stop`` of a manifest, or one piece of one row."""

    start: int
    stop: int
    share_done: float
    """How much of the whole work is done at its end."""
    piece: tuple[int, int] = (0, 1)
    version: int | None = None
    """The version of the file that all its pieces must come from."""

    def of(self, manifest: pd.DataFrame) -> tuple[Task, pd.DataFrame]:
        return self, manifest.iloc[self.start : self.stop]

    def require_unchanged(self, path: str) -> None:
        if self.version is not None and stat_file(path)[1] != self.version:
            raise ValueError("it changed while it was being read")


def sources_of(manifest: pd.DataFrame) -> list[Any]:
    """Each row's array if it has one, and otherwise its path."""
    if "signal" not in manifest or is_lake(manifest):
        return manifest["path"].tolist()
    signals = manifest["signal"].to_numpy().tolist()
    if "path" not in manifest:
        return signals
    paths = manifest["path"].to_numpy(object)
    return [
        x if np.ndim(x) or pd.isna(path) else path for x, path in zip(signals, paths, strict=True)
    ]


def stat(manifest: pd.DataFrame) -> pd.DataFrame:
    """Each row's estimated ``samples``, whether it ``is_file``, and that file's ``version``.

    The version changes when the file does. It is 0 for a file that is not there.
    """
    if is_list_column(manifest.get("signal")):
        samples = list_lengths(manifest["signal"].array.__arrow_array__())
        found = {"samples": samples, "version": np.uint64(0), "is_file": False}
        return pd.DataFrame(found, manifest.index)
    sources = sources_of(manifest)
    paths = list(dict.fromkeys(source for source in sources if isinstance(source, str)))
    threads = REMOTE_STAT_THREADS if any(map(is_url, paths)) else 1
    files = dict(zip(paths, ordered_map(stat_file, paths, threads), strict=True))
    each = [
        (*files[x], True)
        if isinstance(x, str)
        else (getattr(x, "size", None) or np.size(x), 0, False)
        for x in sources
    ]
    columns = np.dtype([("samples", "i8"), ("version", "u8"), ("is_file", "?")])
    status = pd.DataFrame(np.array(each, columns), manifest.index)
    if is_lake(manifest):
        status["samples"] = [group.n_samples for group in manifest["signal"]]
    return status


def stat_file(path: str) -> tuple[int, int]:
    """A file's estimated samples, and its version. Opening one that is missing gives the cause."""
    with suppress(Exception):
        if is_url(local := path.removeprefix("file://")):
            fs, name = locate(path)
            fs.invalidate_cache(name)
            version = digest(str(fs.checksum(name)).encode())
            return (fs.size(name) or 0) // BYTES_PER_SAMPLE, version
        status = os.stat(native_name(local))  # noqa: PTH116 (pathlib is slower)
        # An odd factor, so that no change of size alone is lost.
        version = (status.st_mtime_ns + status.st_size * 0x9E3779B97F4A7C15) % 2**64
        return status.st_size // BYTES_PER_SAMPLE, version
    return 0, 0


def plan_tasks(
    manifest: pd.DataFrame,
    status: pd.DataFrame,
    workload: Workload | None,
    workers: int,
    *,
    remote: bool,
) -> list[Task]:
    """Tasks in the manifest's order. Without a ``workload``, no row is cut into pieces."""
    cost, lake = workload.cost if workload else PARSING_COST, is_lake(manifest)
    samples, is_file = status["samples"].to_numpy(float), status["is_file"].to_numpy()
    opening = np.full(len(manifest), float(OPENING_WORK["array"]))
    # A remote worker is sent a whole array, whichever piece it is to compute.
    streamed = ~is_file & (not remote)
    new_file = np.ones(len(manifest), bool)
    if is_file.any():
        paths = manifest["path"].to_numpy(object, na_value="")
        new_file[1:] = (paths[1:] != paths[:-1]) | ~is_file[1:]
        kinds = np.array([(is_url(p), p.lower().endswith(STREAMED_SUFFIXES)) for p in paths])
        opening[is_file] = np.where(kinds[is_file, 0], OPENING_WORK["url"], OPENING_WORK["file"])
        streamed |= is_file & kinds[:, 1]
        if not lake:  # Rows that share a file share its samples.
            file = new_file.cumsum() - 1
            samples = samples / np.bincount(file)[file]
    work = samples * np.where(streamed, cost, cost + PARSING_COST) + opening * new_file

    limit = float(
        TASK_WORK * (REMOTE_TASK_FACTOR if remote else 1) * (LAKE_TASK_FACTOR if lake else 1)
    )
    if workers > 1:  # A small job is shared out too.
        limit = min(limit, max(work.sum() / (2 * workers), SMALLEST_TASK_WORK))
    pieces = np.ones(len(manifest), int)
    if workload and not lake:
        most = np.minimum(work / limit, samples / workload.least_samples)
        most = np.where(streamed, most, np.minimum(most, cost / (4 * PARSING_COST)))
        pieces = np.maximum(most, 1).astype(int)

    done = work.cumsum()
    run = (done - work) // limit
    if lake:  # A task holds row groups of one file.
        begins = new_file | (np.diff(run, prepend=-1) > 0)
    else:
        begins = new_file.copy()
        begins[new_file] = np.diff(run[new_file], prepend=-1) > 0
    begins |= pieces > 1
    begins[1:] |= pieces[:-1] > 1
    starts = np.flatnonzero(begins).tolist()
    tasks = []
    for start, stop in zip(starts, [*starts[1:], len(manifest)], strict=True):
        count = int(pieces[start])
        version = int(status["version"].iloc[start]) if count > 1 else None
        for index in range(count):
            share = (done[stop - 1] - work[start] * (1 - (index + 1) / count)) / done[-1]
            tasks.append(Task(start, stop, share, (index, count), version))
    return tasks
