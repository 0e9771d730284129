"""``extract``: from recordings to a table of features."""

import time
import warnings
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from fastfeat._files import PathLike, locate, suffix
from fastfeat._threads import Progress
from fastfeat._validation import check_choice
from fastfeat.datasets import unnamed_manifest
from fastfeat.errors import BatchLog, Failure
from fastfeat.extraction import parts
from fastfeat.extraction.cluster import as_executor
from fastfeat.extraction.compute import USUAL_RATE, Windows, compute, window_columns, workload
from fastfeat.extraction.folder import MISSING_CHOICES, Folder, open_folder
from fastfeat.extraction.settings import MIN_WINDOW, Settings
from fastfeat.features import FAMILIES, Features
from fastfeat.manifest.rows import require_columns, rows_giving, with_names
from fastfeat.manifest.signals import Signal, TaskResult, map_signals
from fastfeat.manifest.source import OPTIONS
from fastfeat.manifest.tasks import NEVER_SPLIT, Workload, stat
from fastfeat.manifest.waveforms import described_rows, is_lake
from fastfeat.tables import schema
from fastfeat.tables.files import PART, SUFFIXES, is_ours, is_table, read_table, table_writer

# Small results are joined into a part or a row group until one of these is reached.
PART_SECONDS = 2.0
PART_BYTES = 2**24
# A file with more samples than this is not opened just to learn that it lasts a second or more.
LARGEST_SNAPSHOT = 2**19
ABOUT_RECORDINGS = ("dataset", "assets", "channel", *OPTIONS)


@dataclass
class Summary:
    """What ``extract`` wrote to ``out``.

    Attributes
    ----------
    columns : list of str
        The feature columns.
    computed, reused : int
        The rows that this run added, and those that earlier runs had left in the folder.
    retired : int
        Signals that are not in the source, whose rows the folder keeps.
    outdated : int
        Signals that keep their earlier rows, since they could not be computed again.
    dropped : int
        Missing files whose rows were removed.
    failures : list of dict
        The ``path`` and ``cause`` of each file that could not be used.
    """

    columns: list[str]
    computed: int = 0
    reused: int = 0
    retired: int = 0
    outdated: int = 0
    dropped: int = 0
    failures: list[Failure] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.computed + self.reused

    def __str__(self) -> str:
        families = ", ".join(dict.fromkeys(name.partition("__")[0] for name in self.columns))
        counts = {
            "{:,} computed now": self.computed if self.reused else None,
            "rows kept for {:,} signals that are not in the source": self.retired or None,
            "earlier rows kept for {:,} signals that failed now": self.outdated or None,
            "rows removed for {:,} missing files": self.dropped or None,
            "{:,} of the recordings could not be used": len(self.failures) or None,
        }
        told = [text.format(count) for text, count in counts.items() if count is not None]
        size = f"{self.rows:,} windows, {len(self.columns)} features ({families or 'none'})"
        return "; ".join([size, *told])


@overload
def extract(
    source: Any, features: Features | Settings | None = None, *, out: None = None, **options: Any
) -> pd.DataFrame: ...


@overload
def extract(
    source: Any, features: Features | Settings | None = None, *, out: PathLike, **options: Any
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
    missing: str | None = None,
    dataset: str | None = None,
    assets: Any = None,
    channel: str | int | None = None,
    fs: float | None = None,
    rpm: Any = None,
    tachometer: str | int | None = None,
    pulses_per_turn: float | None = None,
    geometry: Any = None,
    unit: str | None = None,
    skip_rows: int | None = None,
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
    source : path, URL, DataFrame, Arrow table or array
        A manifest, or a file, a folder or a pattern to make one from. Or a table of waveforms:
        pandas, anything that offers an Arrow stream, or a Parquet file or folder.
    features : list of families, their names or functions, or Settings, optional
        By default "stats", and also "faults" and "evidence" if speed and geometry are known. A
        function gets windows shaped (windows, n), and ``fs`` and the stated ``rpm`` if it has such
        parameters. It returns a value per window, an array (windows, columns) or a dict of columns.
    window : int or str, optional
        Samples, a duration such as "250ms", or "whole" for one row per signal. By default "1s",
        or "whole" if every signal is shorter than that.
    hop : int or str, optional
        From one window's start to the next. By default windows do not overlap.
    demean : bool, default True
        Remove each window's mean first.
    out : path or URL, optional
        A ``.parquet`` file, a ``.csv`` file, or a folder of Parquet parts. In a folder, only
        what is missing or has changed since the last run is computed.
    overwrite : bool
        Replace a file that fastfeat did not write, or start a folder's table again.
    missing : {"keep", "drop"}, optional
        What becomes of a folder's rows from files that have gone from ``source``.
    dataset : str, optional
        The public data set that ``source`` holds, such as "cwru".
    assets : DataFrame or path, optional
        A sheet of bearings or machines, joined on the columns that it shares with the manifest.
    channel : str or int, optional
        This channel alone: a name, a position from 0, or a table's column of waveforms.
    fs : float, optional
        The sample rate in Hz. This and the next four are for rows of the manifest that give none.
    rpm : float or (low, high), optional
        The shaft's speed, which may be 8% off, or a range that it stays in. Each window's own is
        found from its signal, and reported as ``rpm_used``.
    tachometer : str or int, optional
        The channel that holds a tachometer's pulses, or the speed. It takes the place of ``rpm``.
    pulses_per_turn : float, default 1
        Of the tachometer.
    geometry : Geometry or str, optional
        The bearing, as for :func:`fastfeat.diagnose`.
    unit : str, optional
        The unit of the samples, such as "g", where neither the file nor the manifest states one.
    skip_rows : int, optional
        Lines to ignore at the top of each text file.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to compute. Its workers read the files themselves.
    n_jobs : int, optional
        Threads to use. With an executor, how many workers to keep busy (by default, all).
    progress : callable, optional
        Called with the windows done and their total, which is an estimate until the end.

    Returns
    -------
    DataFrame or Summary
        The table or, if ``out`` is given, what was written.

    Examples
    --------
    >>> recordings = pd.DataFrame({"signal": [np.sin(np.arange(3000))], "fs": 1000})
    >>> extract(recordings, "stats")["start"].tolist()
    [0, 1000, 2000]
    """
    if missing is not None:
        check_choice("missing", missing, MISSING_CHOICES)
    settings = Settings.of("stats" if features is None else features, window, hop, demean)
    known = settings.context(fs=fs, rpm=rpm, geometry=geometry, unit=unit)
    known |= {"tachometer": tachometer, "pulses_per_turn": pulses_per_turn, "skip_rows": skip_rows}
    manifest = unnamed_manifest(source, dataset, assets=assets, channel=channel, **known)
    manifest = without_outputs(manifest, [out] if out else [])
    executor, capacity = as_executor(executor)
    run = _Run(BatchLog(), executor, capacity if n_jobs is None else n_jobs, progress)

    def settle(named: pd.DataFrame, stored: Mapping[str, Any] | None = None) -> Settings:
        """Fill in the defaults that depend on the recordings, or on the folder's table."""
        if isinstance(features, Settings):
            return _checked(features, named)
        families = default_features(described_rows(named), stored) if features is None else features
        by_signal = window is None and hop is None
        whole = by_signal and (stored["window"] == "whole" if stored else _only_snapshots(named))
        return _checked(Settings.of(families, "whole" if whole else window, hop, demean), named)

    result: pd.DataFrame | Summary
    if out is not None and _is_folder_name(out):
        with open_folder(out, source, overwrite=overwrite) as folder:
            settings = settle(with_names(manifest), folder.settings)
            settings = settings.like(folder.settings) if folder.settings else settings
            result = run.to_folder(manifest, settings, folder, missing)
    else:
        manifest = with_names(manifest)
        settings = settle(manifest)
        result = (
            run.to_memory(manifest, settings)
            if out is None
            else run.to_file(manifest, settings, out, overwrite)
        )
    run.log.conclude(any_usable=True)
    return result


def table_of(
    source: Any,
    features: Features | Settings | None,
    outputs: Iterable[PathLike] = (),
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The table that ``source`` is, or else the one extracted from it, and then its manifest.

    Tables that an earlier run wrote to ``outputs`` are not taken for recordings.
    """
    if is_table(source):
        about_signals = options.keys() - {"n_jobs", "progress"}
        if given := sorted(name for name in about_signals if options[name] is not None):
            raise ValueError(f"the source is a table already: leave out {' and '.join(given)}")
        return read_table(source), None
    described = {name: options.pop(name, None) for name in ABOUT_RECORDINGS}
    manifest = with_names(without_outputs(unnamed_manifest(source, **described), outputs))
    if is_table(manifest):
        raise ValueError(schema.NO_SETTINGS)
    return extract(manifest, features, **options), manifest


def default_features(rows: pd.DataFrame, stored: Mapping[str, Any] | None = None) -> Features:
    """The usual families whose needs some row meets, or the ``stored`` ones with those needs."""
    usual = [
        family()
        for family in FAMILIES.values()
        if family.by_default and all(rows_giving(rows, name).any() for name in family.needs)
    ]
    usual.sort(key=lambda family: len(family.needs))
    if stored and not stored.get("own") and stored["features"].keys() <= FAMILIES.keys():
        earlier = Settings.from_dict(stored)
        if earlier.families and set(earlier.needs) == set(Settings.of(usual).needs):
            return earlier.families
    return usual


def without_outputs(manifest: pd.DataFrame, outputs: Iterable[PathLike]) -> pd.DataFrame:
    """Leave out the tables of earlier runs, which a scan finds if they lie among the files."""
    for out in outputs if "path" in manifest else ():
        fs, name = locate(out)
        full = fs.unstrip_protocol(name).removeprefix("file://")
        paths = manifest["path"].str.replace("\\", "/")
        is_part = paths.str[len(full) + 1 :].str.fullmatch(PART.pattern)
        written = paths.str.startswith(f"{full}/") & is_part
        if (paths == full).any():
            if not is_ours(fs, name):
                raise ValueError(f"{out} is one of the recordings: choose another name")
            written |= paths == full
        manifest = manifest[~written].reset_index(drop=True)
    if manifest.empty:
        raise ValueError("the source holds no recordings")
    return manifest


def _is_folder_name(out: PathLike) -> bool:
    fs, name = locate(out)
    return suffix(str(out)) not in SUFFIXES or fs.isdir(name)


def _only_snapshots(manifest: pd.DataFrame) -> bool:
    """Whether every usable signal is shorter than a second. Of a lake, the first rows tell."""
    first = manifest.iloc[:1]
    status, lake = stat(first), is_lake(first)
    if not lake and status["samples"].item() > LARGEST_SNAPSHOT:
        return False
    short: list[bool] = []
    for rows, known in ((first, status), (manifest.iloc[1 : 1 if lake else None], None)):
        stacks = Workload(1, NEVER_SPLIT) if lake or len(rows) > 1 else None
        results = map_signals(
            _is_snapshot, rows, BatchLog(), workload=stacks, status=known, n_jobs=1
        )
        with closing(results):
            for result in results:
                short += result.values
                if not all(result.values):
                    return False
    return bool(short)


def _is_snapshot(signal: Signal) -> bool:
    return signal.length < round(signal.known_fs)


def _checked(settings: Settings, manifest: pd.DataFrame) -> Settings:
    """Refuse what would fail for every row, and let plain functions show their columns."""
    rows = described_rows(manifest)
    if is_table(rows):
        raise ValueError("the source is a table of features already: name the recordings")
    if taken := [*schema.feature_columns(rows), *schema.WINDOW_COLUMNS.intersection(rows)]:
        raise ValueError(
            f"the manifest has a column {taken[0]!r}, but 'start', 'flags' and names with "
            "'__' are the table's own: rename it"
        )
    for family in (family for family in settings.families if family.needs):
        require_columns(rows, family.needs, f"the {family.prefix} features")
        if lacking := np.any([~rows_giving(rows, name) for name in family.needs], axis=0).sum():
            warnings.warn(
                f"{lacking:,} of {len(rows):,} signals lack {' or '.join(family.needs)}, "
                f"so their {family.prefix} features are NaN",
                stacklevel=4,
            )
    if settings.is_fitted:
        return settings
    shapes = map_signals(lambda s: (s.length, s.known_fs), manifest, BatchLog(), n_jobs=1)
    with closing(shapes):
        found = (shape for result in shapes for shape in result.values)
        usable = (shape for shape in found if shape[0] >= MIN_WINDOW)
        return settings.fitted_to(*next(usable, (round(USUAL_RATE), USUAL_RATE)))


def _table_schema(manifest: pd.DataFrame, settings: Settings) -> pa.Schema:
    """The manifest's columns, then those of each window, with the table's provenance."""
    carried = schema.to_arrow(described_rows(manifest).drop(columns="signal", errors="ignore"))
    types = dict(zip(carried.column_names, carried.schema.types, strict=True))
    types |= {name: column.type for name, column in window_columns([], settings)[1].items()}
    return schema.with_provenance(pa.schema(types), schema.provenance(settings.to_dict()))


@dataclass
class _Run:
    log: BatchLog
    executor: Any
    n_jobs: int | None
    progress: Progress | None
    computed: int = 0

    def to_memory(self, manifest: pd.DataFrame, settings: Settings) -> pd.DataFrame:
        pieces = [part.rows for part in self._parts(manifest, settings)]
        self._require(any_usable=bool(pieces))
        table = schema.to_pandas(pa.concat_tables(pieces))
        table.attrs["failures"] = self.log.failures
        return table

    def to_file(
        self, manifest: pd.DataFrame, settings: Settings, out: PathLike, overwrite: bool
    ) -> Summary:
        with (
            table_writer(out, overwrite=overwrite) as write,
            closing(self._parts(manifest, settings)) as made,
        ):
            for part in made:
                write(part.rows)
            self._require(any_usable=self.computed > 0)
        return Summary(settings.columns, self.computed, failures=self.log.failures)

    def to_folder(
        self, manifest: pd.DataFrame, settings: Settings, folder: Folder, missing: str | None
    ) -> Summary:
        work = folder.resume(
            manifest, settings, _table_schema(with_names(manifest), settings), missing
        )
        with closing(
            self._parts(work.manifest, settings, work.status, work.done, folder.schema)
        ) as made:
            for part in made:
                folder.commit(part)
        counts = folder.finish(self.log.failures)
        self._require(any_usable=bool(counts))
        return Summary(settings.columns, **counts, failures=self.log.failures)

    def _require(self, *, any_usable: bool) -> None:
        if not any_usable:
            self.log.conclude(any_usable=False)

    def _parts(
        self,
        manifest: pd.DataFrame,
        settings: Settings,
        status: pd.DataFrame | None = None,
        done: Mapping[int, int] | None = None,
        table_schema: pa.Schema | None = None,
    ) -> Generator[parts.Part]:
        """The table's rows in order, joined to about the size of a part."""
        if manifest.empty:
            return
        table_schema = table_schema or _table_schema(manifest, settings)
        lake = is_lake(manifest)
        carried = (
            None if lake else schema.to_arrow(manifest.drop(columns="signal", errors="ignore"))
        )
        results = map_signals(
            partial(compute, settings, done or {}),
            manifest,
            self.log,
            workload=workload(settings, manifest if not lake else described_rows(manifest)),
            status=status,
            executor=self.executor,
            n_jobs=self.n_jobs,
        )
        held: list[TaskResult[Windows]] = []
        size, since = 0, time.monotonic()
        with closing(results):
            for result in results:
                if count := sum(len(windows.flags) for windows in result.values):
                    held.append(result)
                    size += count * len(table_schema) * 8
                    self.computed += count
                if self.progress:
                    self.progress(self.computed, round(self.computed / result.task.share_done))
                if held and (size >= PART_BYTES or time.monotonic() - since >= PART_SECONDS):
                    yield parts.Part.of(held, carried, settings, table_schema)
                    held, size, since = [], 0, time.monotonic()
        if held:
            yield parts.Part.of(held, carried, settings, table_schema)
