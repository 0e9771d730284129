"""Map a function over the signals of a manifest, whether they are in files, tables or memory."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from fastfeat._batch import as_signals
from fastfeat._files import native_name
from fastfeat._threads import Progress, checkpoint, ordered_map, thread_count
from fastfeat.errors import FILE_ERRORS, BatchLog, Failure, cause_of
from fastfeat.io import open_recording
from fastfeat.manifest.columns import RANGE
from fastfeat.manifest.sensors import Tachometer
from fastfeat.manifest.tasks import Task, Workload, plan_tasks, sources_of, stat
from fastfeat.manifest.waveforms import (
    GAPS,
    equal_lengths,
    is_lake,
    is_list_column,
    read_row_groups,
)

# Stacking signals copies them, which pays only while a kernel call costs more than the copy.
STACK_BELOW = 2**16
STACK_SAMPLES = 2**18
NO_GAPS = np.empty(0, np.int64)
_NO_TACHOMETER = "a tachometer is a channel of a file, or a row of an array shaped (channels, n)"


@dataclass(slots=True)
class Signal:
    """The channels that a row of a manifest names, opened. It is valid only during the call.

    A *stack* stands for several rows of one shape, rate and geometry. Its ``position`` and ``rpm``
    are arrays, and ``read`` has a leading axis for them.
    """

    rows: pd.DataFrame
    """The rows of its task, indexed by their places in the manifest."""
    position: Any
    """Its own place in ``rows``."""
    channels: Sequence[str]
    length: int
    read: Callable[[int, int], np.ndarray]
    """Samples ``start:stop``, shaped (channels, samples)."""
    fs: float | None
    rpm: Any = None
    geometry: str | None = None
    rpm_range: tuple[float, float] | None = None
    tachometer: Tachometer | None = None
    units: Sequence[str] = ()
    """Of each channel: what the file states, or else the manifest, or else nothing."""
    gaps: np.ndarray = field(default_factory=lambda: NO_GAPS)
    """The samples that do not directly follow the one before."""
    piece: tuple[int, int] = (0, 1)
    """Which of how many equal pieces this call is for."""

    @property
    def row(self) -> dict[Any, Any]:
        """The manifest's columns."""
        row = self.rows.iloc[[self.position]].drop(columns="signal", errors="ignore")
        return row.to_dict("records")[0] if len(row.columns) else {}

    @property
    def name(self) -> str:
        """Its path, or its recording's name if it is in memory."""
        return _name(self.rows, self.position)

    @property
    def known_fs(self) -> float:
        if self.fs is None:
            raise ValueError("its sample rate is not known: give it with --fs, or in an fs column")
        return self.fs

    def holding(self, samples: np.ndarray, **changes: Any) -> Signal:
        return replace(self, read=partial(_slice, samples), **changes)


@dataclass
class TaskResult[Value]:
    """What the function gave for the signals of one task."""

    task: Task
    rows: pd.DataFrame
    """As in ``Signal``. A lake's row group has become a row for each of its waveforms."""
    values: list[Value] = field(default_factory=list)
    failures: dict[int, Failure] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)


def map_signals[Value](
    function: Callable[[Signal], Value],
    manifest: pd.DataFrame,
    log: BatchLog,
    *,
    workload: Workload | None = None,
    status: pd.DataFrame | None = None,
    executor: Executor | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Generator[TaskResult[Value]]:
    """Call ``function`` on each signal, and yield the results in order, a task at a time.

    A signal that cannot be opened, or that the function refuses, goes to ``log`` and does not stop
    the rest. A function that states its ``workload`` also takes stacks of short signals, whose
    values come in no particular order, and pieces of long ones. ``status`` is ``stat(manifest)``.
    """
    workers = thread_count(n_jobs)
    if manifest.empty:
        return
    status = stat(manifest) if status is None else status
    tasks = plan_tasks(manifest, status, workload, workers, remote=executor is not None)
    run = partial(_run_task, function, workload is not None)
    listed: set[tuple[str, str]] = set()
    broken = None
    workers = min(workers, len(tasks))
    with closing(
        ordered_map(run, (task.of(manifest) for task in tasks), workers, executor)
    ) as done:
        for result in done:
            task = result.task
            if task.start == broken:  # What follows a failed piece would leave a hole.
                result.values = []
            elif result.failures:
                broken = task.start
                for _, failure in sorted(result.failures.items()):
                    if (entry := (failure["path"], failure["cause"])) not in listed:
                        listed.add(entry)
                        log.failures.append(failure)
            log.notes |= result.notes
            if progress:
                progress(task.stop, len(manifest))
            yield result


def array_signal(
    array: Any, fs: float | None, channel: str | None = None, unit: str | None = None, **known: Any
) -> Signal:
    """A 1-D signal takes ``channel`` as its name, and a 2-D one as the index of a row."""
    samples = as_signals(np.empty(0) if _is_null(array) else array, min_length=0)
    if samples.ndim > 2:
        raise ValueError(f"a signal must have shape (n,) or (channels, n), got {samples.shape}")
    if samples.ndim == 1:
        samples, names = samples[np.newaxis], [channel or "0"]
    elif channel is not None or not len(samples):
        if not (channel and channel.isdecimal() and int(channel) < len(samples)):
            raise ValueError(f"it has no channel {channel!r}: its shape is {samples.shape}")
        samples, names = samples[int(channel), np.newaxis], [channel]
    else:
        names = [str(index) for index in range(len(samples))]
    place: dict[str, Any] = {
        "rows": None,
        "position": 0,
        "units": [_text(unit)] * len(names),
    } | known
    return Signal(
        channels=names, length=samples.shape[1], read=partial(_slice, samples), fs=fs, **place
    )


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _is_null(value: object) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value))


def _slice(samples: np.ndarray, start: int, stop: int) -> np.ndarray:
    return samples[..., start:stop]


def _run_task[Value](
    function: Callable[[Signal], Value], stacked: bool, work: tuple[Task, pd.DataFrame]
) -> TaskResult[Value]:
    task, rows = work
    _keep_freed_memory()
    result: TaskResult[Value] = TaskResult(task, rows)

    def apply(signal: Signal) -> None:
        checkpoint()
        try:
            result.values.append(function(signal))
        except FILE_ERRORS as error:
            if not np.ndim(signal.position):
                _fail(result, signal.position, error)
                return
            for one in _unstacked(signal):
                apply(one)

    if is_lake(rows):
        signals = _open_lake(result, stacked)
    elif is_list_column(rows.get("signal")):
        signals = _open_list_column(rows, [rows["signal"].array.__arrow_array__()], stacked)
    else:
        signals = _stacked(_open_rows(result), result) if stacked else _open_rows(result)
    with closing(signals):
        for signal in signals:
            apply(replace(signal, piece=task.piece) if task.piece[1] > 1 else signal)
    if "signal" in result.rows:
        result.rows = result.rows.drop(columns="signal")
    return result


@cache
def _keep_freed_memory() -> None:
    """glibc gives memory back once twice its largest freed block is free: see mallopt(3).

    Without this untouched block, every file's buffers are faulted in anew, which doubles the time.
    """
    np.empty(30 * 2**20, np.uint8)


def _fail(result: TaskResult, position: int, error: Exception) -> None:
    result.failures[position] = Failure(path=_name(result.rows, position), cause=cause_of(error))


def _name(rows: pd.DataFrame, position: int) -> str:
    path = _cell(rows, "path", position)
    if (
        path is None
        or is_list_column(signals := rows.get("signal"))
        or (signals is not None and np.ndim(signals.iloc[position]))
    ):
        return f"recording {_cell(rows, 'recording', position)}"
    return path


def _cell(rows: pd.DataFrame, name: str, position: int) -> Any:
    value = rows[name].iloc[position] if name in rows else None
    return None if pd.isna(value) else value


def _known(rows: pd.DataFrame, *names: str, at: Any = None) -> list[list[Any]]:
    """Some columns as lists, with None for what they do not give."""
    found = []
    for name in names:
        if name in rows:
            column = rows[name].array if at is None else rows[name].array[at]
            found.append([None if _is_null(cell) else cell for cell in column.tolist()])
        else:
            found.append([None] * len(rows if at is None else at))
    return found


def _open_rows(result: TaskResult) -> Generator[Signal]:
    """Consecutive rows that name one file share it."""
    rows, task, opened = result.rows, result.task, None
    columns = _known(rows, "channel", "fs", "rpm", "geometry", "unit", "skip_rows", GAPS)
    columns += _known(rows, *RANGE, "tachometer", "pulses_per_turn")
    with ExitStack() as files:
        for position, row in enumerate(zip(sources_of(rows), *columns, strict=True)):
            source, channel, fs, rpm, geometry, unit, skip_rows, gaps, low, high, tach, pulses = row
            known = {"rows": rows, "position": position, "rpm": rpm, "geometry": geometry}
            known["rpm_range"] = _range(low, high)
            wanted = None if channel is None else [channel]
            try:
                if not isinstance(source, str):
                    known |= {"gaps": np.array(gaps.split(), np.int64)} if gaps else {}
                    signal = array_signal(source, fs, channel, unit, **known)
                    yield (
                        signal
                        if tach is None
                        else _with_row_as_tachometer(signal, source, tach, pulses or 1)
                    )
                    continue
                task.require_unchanged(source)
                if opened and opened[0] == (source, skip_rows):
                    reader = opened[1].reselect(wanted, fs)
                else:
                    files.close()
                    opened, skip = None, None if skip_rows is None else int(skip_rows)
                    reader = open_recording(
                        native_name(source), fs, channels=wanted, skip_rows=skip
                    )
                    opened = (source, skip_rows), files.enter_context(reader)
                if tach is not None:
                    own = reader.reselect([tach])
                    others = [name for name in reader.channels if name not in own.channels]
                    reader = reader.reselect(others, fs) if others else reader
                    known["tachometer"] = Tachometer.of(own, reader, pulses or 1)
            except FILE_ERRORS as error:
                _fail(result, position, error)
                continue
            if reader.notes:
                result.notes[source] = list(reader.notes)
            yield Signal(
                channels=wanted or reader.channels,
                length=reader.n_samples,
                read=reader.read,
                fs=reader.fs,
                units=[own or _text(unit) for own in reader.units],
                gaps=reader.gaps,
                **known,
            )


def _range(low: float | None, high: float | None) -> tuple[float, float] | None:
    return None if low is None or high is None else (low, high)


def _with_row_as_tachometer(signal: Signal, array: Any, row: str, pulses_per_turn: float) -> Signal:
    if np.ndim(array) != 2:
        raise ValueError(_NO_TACHOMETER)
    pulses = array_signal(array, signal.fs, row).read(0, signal.length)[0]
    signal.tachometer = Tachometer(partial(_slice, pulses), pulses_per_turn)
    others = [index for index, name in enumerate(signal.channels) if name != row] or [0]
    return signal.holding(
        signal.read(0, signal.length)[others],
        channels=[signal.channels[index] for index in others],
        units=[signal.units[index] for index in others],
    )


def _open_lake(result: TaskResult, stacked: bool) -> Generator[Signal]:
    groups = result.rows
    try:
        result.rows, batches = read_row_groups(groups)
        yield from _open_list_column(result.rows, batches, stacked)
    except FILE_ERRORS as error:
        result.values.clear()
        result.failures = {0: Failure(path=groups["path"].iloc[0], cause=cause_of(error))}


def _open_list_column(rows: pd.DataFrame, batches: Any, stacked: bool) -> Generator[Signal]:
    """Stacks that are views of Arrow's buffers wherever neighbouring rows are alike."""
    if "tachometer" in rows and rows["tachometer"].count():
        raise ValueError(_NO_TACHOMETER)
    kinds, facts = _kinds(rows, "channel", "fs", "geometry", "unit", *RANGE)
    speeds = rows["rpm"].to_numpy(float) if "rpm" in rows else np.full(len(rows), np.nan)
    for positions, samples in equal_lengths(batches, kinds):
        channel, fs, geometry, unit, low, high = facts[kinds[positions[0]]]
        read = partial(_slice, samples[:, np.newaxis])
        stack = Signal(
            rows,
            positions,
            [channel],
            samples.shape[1],
            read,
            fs,
            speeds[positions],
            geometry,
            _range(low, high),
            units=[_text(unit)],
        )
        yield from [stack] if stacked else _unstacked(stack)


def _kinds(rows: pd.DataFrame, *names: str) -> tuple[np.ndarray, list[tuple]]:
    """A code for each row's values in some columns, and the values that each code stands for."""
    kinds = np.zeros(len(rows), np.int64)
    for name in (name for name in names if name in rows):
        codes, distinct = rows[name].array.factorize(use_na_sentinel=False)
        kinds = kinds * len(distinct) + codes
    _, first, kinds = np.unique(kinds, return_index=True, return_inverse=True)
    return kinds, list(zip(*_known(rows, *names, at=first), strict=True))


def _stacked(signals: Iterator[Signal], result: TaskResult) -> Generator[Signal]:
    """Short signals that are alike, read and stacked so that they share the kernels' calls."""
    waiting: dict[tuple, list[tuple[Signal, np.ndarray]]] = defaultdict(list)

    def stack(key: tuple) -> Signal:
        alike, samples = zip(*waiting.pop(key), strict=True)
        positions = np.array([signal.position for signal in alike])
        speeds = np.array([signal.rpm for signal in alike], float)
        return alike[0].holding(np.array(samples), position=positions, rpm=speeds)

    for signal in signals:
        if (
            signal.length * len(signal.channels) >= STACK_BELOW
            or len(signal.gaps)
            or signal.tachometer
        ):
            yield signal
            continue
        try:
            samples = signal.read(0, signal.length)
        except FILE_ERRORS as error:
            _fail(result, signal.position, error)
            continue
        key = (
            samples.shape,
            samples.dtype,
            signal.fs,
            signal.geometry,
            signal.rpm_range,
            *signal.channels,
            *signal.units,
        )
        waiting[key].append((signal, samples))
        if len(waiting[key]) * samples.size >= STACK_SAMPLES:
            yield stack(key)
    yield from map(stack, list(waiting))


def _unstacked(stack: Signal) -> Iterator[Signal]:
    samples = stack.read(0, stack.length)
    for position, rpm, own in zip(
        stack.position.tolist(), stack.rpm.tolist(), samples, strict=True
    ):
        yield stack.holding(own, position=position, rpm=None if np.isnan(rpm) else rpm)
