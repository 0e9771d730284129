"""``extract``: run a plan, and send its rows to memory, a file or a folder."""

import time
import warnings
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from fastfeat._paths import PathLike, locate, suffix
from fastfeat._threads import Progress
from fastfeat.errors import ReadError
from fastfeat.extraction import parts
from fastfeat.extraction.folder import open_folder
from fastfeat.extraction.manifest import default_features, describe, require_machine, without_output
from fastfeat.extraction.plan import Plan
from fastfeat.extraction.schedule import Schedule, Workers, workers
from fastfeat.extraction.settings import Features, Settings
from fastfeat.extraction.task import Result
from fastfeat.tables.files import SUFFIXES, table_writer
from fastfeat.tables.schema import to_pandas

# Small results are joined into a part or a row group until one of these is reached.
PART_SECONDS = 2.0
PART_BYTES = 2**24


@dataclass
class Summary:
    """What ``extract`` wrote to ``out``."""

    columns: list[str]
    """The feature columns."""
    computed: int = 0
    """Rows that this run computed."""
    reused: int = 0
    """Rows that earlier runs had left in the folder."""
    retired: int = 0
    """Signals that are no longer in the source, whose rows the folder keeps."""
    failures: list[dict[str, str]] = field(default_factory=list)
    """The ``path`` and ``cause`` of each file that could not be used."""

    @property
    def rows(self) -> int:
        return self.computed + self.reused

    def __str__(self) -> str:
        families = ", ".join(dict.fromkeys(name.partition("__")[0] for name in self.columns))
        told = [f"{self.rows:,} windows, {len(self.columns)} features ({families or 'none'})"]
        if self.reused:
            told.append(f"{self.computed:,} computed now")
        if self.retired:
            told.append(f"rows kept for {self.retired:,} signals no longer in the source")
        if self.failures:
            told.append(f"{len(self.failures):,} of the recordings could not be used")
        return "; ".join(told)


class FailedFilesWarning(UserWarning):
    """Some files could not be used, and the table lacks their rows."""


@overload
def extract(
    source: Any, features: Features | Settings | None = None, *, out: None = None, **options: Any
) -> pd.DataFrame: ...
@overload
def extract(
    source: Any,
    features: Features | Settings | None = None,
    *,
    out: PathLike,
    **options: Any,
) -> Summary: ...
def extract(  # type: ignore[misc]
    source: Any,
    features: Features | Settings | None = None,
    *,
    window: int | str | None = None,
    hop: int | str | None = None,
    demean: bool | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    dataset: str | None = None,
    assets: Any = None,
    fs: float | None = None,
    rpm: float | None = None,
    geometry: Any = None,
    executor: Any = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame | Summary:
    """Turn recordings into a table with one row for each window of each channel.

    The rows, their order and their bits do not depend on ``out``, ``executor`` or ``n_jobs``.
    A file that cannot be used does not stop the run: it is named in a warning and listed in
    ``table.attrs["failures"]``, or in the summary. If no file can be used, that is an error.

    Parameters
    ----------
    source : DataFrame, path or URL
        A manifest, or a file, a folder or a pattern to make one from.
    features : list of families or of their names, or Settings, optional
        By default "stats", and also "faults" if every signal has a speed and a geometry.
    window : int or str, default "1s"
        Samples, or a duration such as "250ms".
    hop : int or str, optional
        From one window's start to the next. By default windows do not overlap.
    demean : bool, default True
        Remove each window's mean first.
    out : path or URL, optional
        A ``.parquet`` file, a ``.csv`` file, or a folder of Parquet parts. In a folder, only
        what is missing or has changed since the last run is computed.
    overwrite : bool
        Replace a file that fastfeat did not write, or start a folder's table again.
    dataset : str, optional
        The public data set that ``source`` holds, such as "cwru".
    assets : DataFrame or path, optional
        A sheet of bearings or machines, joined on the columns that it shares with the manifest.
    fs, rpm, geometry : optional
        The sample rate, shaft speed and bearing geometry, where the manifest gives none.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to compute. Its workers read the files, and write a folder's parts, themselves.
    n_jobs : int, optional
        Threads to use. With an executor, how many workers to keep busy (by default, all).
    progress : callable, optional
        Called with the windows done and their total, which is an estimate until the end.

    Returns
    -------
    DataFrame, or a Summary if ``out`` is given

    Examples
    --------
    >>> recordings = pd.DataFrame({"signal": [np.sin(np.arange(3000))], "fs": 1000})
    >>> extract(recordings, "stats")["start"].tolist()
    [0, 1000, 2000]
    """
    settings = Settings.of("stats" if features is None else features, window, hop, demean)
    context = settings.context(fs=fs, rpm=rpm, geometry=geometry)
    manifest = without_output(describe(source, dataset, assets=assets, **context), out)
    if features is None:
        settings = Settings.of(default_features(manifest), window, hop, demean)
    if any(family.prefix == "faults" for family in settings.families):
        require_machine(manifest)
    plan = Plan.of(manifest, settings)

    with workers(executor, n_jobs) as pool:
        run = _Run(pool, progress, Summary(settings.columns))
        if out is None:
            table = run.to_memory(plan)
        elif _names_a_file(out):
            run.to_file(plan, out, overwrite)
        else:
            run.to_folder(plan, out, overwrite)
    if failures := run.summary.failures:
        listed = "".join(f"\n  {f['path']}: {f['cause']}" for f in failures[:5])
        more = f"\n  and {len(failures) - 5} more" if len(failures) > 5 else ""
        message = f"{len(failures)} of the recordings could not be used:{listed}{more}"
        warnings.warn(message, FailedFilesWarning, stacklevel=2)
    return table if out is None else run.summary


def _names_a_file(out: PathLike) -> bool:
    fs, name = locate(out)
    return suffix(str(out)) in SUFFIXES and not fs.isdir(name)


@dataclass
class _Run:
    pool: Workers
    progress: Progress | None
    summary: Summary

    def to_memory(self, plan: Plan) -> pd.DataFrame:
        pieces = [result.rows for result in self.results(plan)]
        self.require_rows()
        table = to_pandas(pa.concat_tables(pieces))
        table.attrs["failures"] = self.summary.failures
        return table

    def to_file(self, plan: Plan, out: PathLike, overwrite: bool) -> None:
        with (
            table_writer(out, overwrite=overwrite) as write,
            closing(self.results(plan)) as results,
        ):
            for result in results:
                write(result.rows)
            self.require_rows()

    def to_folder(self, plan: Plan, out: PathLike, overwrite: bool) -> None:
        with open_folder(out) as folder:
            plan = folder.resume(plan.identified(), overwrite=overwrite)
            self.summary.reused, self.summary.retired = folder.n_rows, folder.n_retired
            with closing(self.results(plan, folder.url)) as results:
                for result in results:
                    folder.commit(result)
            folder.list_failures(self.summary.failures)
        self.require_rows()

    def require_rows(self) -> None:
        if not self.summary.rows:
            first, *others = self.summary.failures
            more = f" (and none of the other {len(others)} could be used)" if others else ""
            raise ReadError(first["path"], first["cause"] + more)

    def results(self, plan: Plan, drafts: str | None = None) -> Generator[Result, None, None]:
        """Results with rows, in order, each about the size of a part."""
        tally = _Tally(plan, self.summary, self.progress)
        held: list[Result] = []
        size, since = 0, time.monotonic()
        with closing(Schedule(plan, self.pool, drafts).results()) as results:
            for result in results:
                tally.count(result)
                if result.draft is not None:
                    yield result
                elif result.rows is not None:
                    held.append(result)
                    size += result.rows.get_total_buffer_size()
                if held and (size >= PART_BYTES or time.monotonic() - since >= PART_SECONDS):
                    since = time.monotonic()
                    yield _joined(held)
                    held, size = [], 0
        if held:
            yield _joined(held)


def _joined(results: list[Result]) -> Result:
    rows = pa.concat_tables([result.rows for result in results])
    if len(rows) < 1000 * len(results):  # Arrow spends more on a tiny chunk than on its values.
        rows = rows.combine_chunks()
    return Result(rows, receipts=np.concatenate([result.receipts for result in results]))


class _Tally:
    """Counts rows and failures, and estimates the windows to come from those seen so far."""

    def __init__(self, plan: Plan, summary: Summary, progress: Progress | None) -> None:
        self.plan, self.summary, self.progress = plan, summary, progress
        self.listed: set[tuple[str, str]] = set()

    def count(self, result: Result) -> None:
        for row, cause in sorted(result.failures.items()):
            if (failure := (self.plan.name(row), cause)) not in self.listed:
                self.listed.add(failure)
                self.summary.failures.append({"path": failure[0], "cause": cause})
        receipts = result.receipts
        self.summary.computed += int(parts.n_windows(receipts).sum())
        if self.progress is not None:
            seen = self.summary.computed + result.owed
            self.progress(self.summary.computed, seen * len(self.plan) // result.untouched.start)
