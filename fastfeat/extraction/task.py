"""What a worker does: read some signals, compute their features, and stop when time is up."""

import time
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from fastfeat._paths import locate
from fastfeat.errors import ReadError
from fastfeat.extraction import parts
from fastfeat.extraction.batch import Batch, Segment, positions, window_columns
from fastfeat.extraction.settings import Settings
from fastfeat.extraction.source import Signal, Source, same_file

# Bounds a task's memory when windows are very short or overlap heavily.
TASK_WINDOWS = 2**15
# A task gives back its remaining work at this multiple of the size that it should have.
OVERRUN = 2.0
# A file that is read in less CPU time than this spends it in Python, between system calls.
TINY_SECONDS = 1.5e-3

# glibc gives freed memory back once it exceeds twice the largest block freed so far (see
# mallopt(3)). Without this untouched one, every file's buffers are faulted in anew: 3x slower.
np.empty(30 * 2**20, np.uint8)


@dataclass(frozen=True)
class Task:
    settings: Settings
    signals: list[Signal]
    metadata: pa.Table
    """The manifest's row for each signal."""
    seconds: float
    """How long the task is meant to take."""
    local: bool
    opened: Source | None = None
    drafts: str | None = None
    """The folder to write the rows to, instead of sending them back."""


@dataclass(frozen=True)
class Rest:
    """The windows of a signal that a task had no time for, to be done ``step`` a task."""

    signal: Signal
    step: int
    opened: Source | None


@dataclass
class Result:
    rows: pa.Table | None = None
    draft: str | None = None
    receipts: np.ndarray = field(default_factory=lambda: np.empty(0, parts.RECEIPT))
    failures: dict[int, str] = field(default_factory=dict)
    """The cause for each row of the plan that could not be used."""
    rest: Rest | None = None
    untouched: range = range(0)
    owed: int = 0
    """Windows of the last signal that come after these."""
    batch: int | None = None
    """How many signals like these would fill a task."""
    holds_gil: bool = False
    """Whether more threads would only queue for the interpreter."""


def run_task(task: Task) -> Result:
    return _Worker(task).run()


class _Worker:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.batch = Batch(task.settings)
        self.source = task.opened
        self.result = Result()
        self.receipts: dict[int, tuple] = {}
        self.n_windows = 0
        self.started = time.perf_counter()

    def load(self, *, within_file: bool = False) -> float:
        """The work done so far, as a share of what a task should do."""
        seconds = time.perf_counter() - self.started
        if within_file and self.source and not self.task.opened:
            # Stopping here may mean opening the file again, so a slow one earns more time.
            seconds -= 2 * self.source.opening
        return max(seconds / self.task.seconds, self.n_windows / TASK_WINDOWS, 1e-6)

    def run(self) -> Result:
        signals, result = self.task.signals, self.result
        own_cpu, all_cpu = time.thread_time(), time.process_time()
        for signal, following in zip_longest(signals, signals[1:]):
            try:
                self.read(signal)
            except ReadError as error:
                result.failures[signal.row] = error.cause
            except (ValueError, OSError, MemoryError, ImportError) as error:
                result.failures[signal.row] = str(error) or type(error).__name__
            within_file = following is not None and same_file(signal.source, following.source)
            if result.rest or self.load(within_file=within_file) >= OVERRUN:
                break
        result.untouched = range(signal.row + 1, signals[-1].row + 1)
        self.batch.flush()
        result.failures.update(self.batch.refused)
        if signal.row in result.failures:
            result.rest = None
        elif signal.row in self.receipts:
            *_, done, total = self.receipts[signal.row]
            result.owed = total - done
        self.deliver()
        if signals[0].stop is None:
            tried = signal.row + 1 - signals[0].row
            result.batch = int(np.clip(tried / self.load(), 1, 16 * tried))
            reading = time.thread_time() - own_cpu - self.batch.seconds
            tiny = self.batch.seconds < reading < TINY_SECONDS * tried
            # Threads do help while the process waits for a disk or a network.
            busy = time.process_time() - all_cpu > 0.6 * (time.perf_counter() - self.started)
            result.holds_gil = tiny and busy
        return result

    def read(self, signal: Signal) -> None:
        """Add a signal's windows to the batch, until the task has done enough."""
        self.source = source = self.task.opened or Source(signal, self.source)
        began = time.perf_counter()
        if signal.version not in (None, source.version):
            raise ValueError("it changed while it was being read")
        window, hop = self.task.settings.in_samples(source.fs)
        total = source.count_windows(window, hop)
        done, stop = signal.first, total if signal.stop is None else signal.stop
        step = min(self.batch.step(window, hop), TASK_WINDOWS)
        while done < stop and signal.row not in self.batch.refused:
            channels, starts, cut = source.windows(done, min(step, stop - done), window, hop)
            self.batch.add(
                Segment(signal.row, channels, source.fs, signal.rpm, signal.geometry, starts, cut)
            )
            done += len(cut)
            self.n_windows += len(cut)
            if done < stop and self.load(within_file=True) >= OVERRUN:
                rate = (done - signal.first) / max(time.perf_counter() - began, 1e-6)
                rest = signal._replace(first=done, stop=stop, version=source.version)
                self.give_back(rest, rate, source)
                break
        if done > signal.first:
            self.receipts[signal.row] = (signal.identity, source.version, signal.first, done, total)

    def give_back(self, signal: Signal, rate: float, source: Source) -> None:
        task = self.task
        seconds = task.seconds if task.local else max(task.seconds, source.opening)
        # Threads take turns at a shared file, so it is shared only if opening it is slow.
        share = task.local and source.opening > seconds / 25
        step = int(np.clip(rate * seconds, 1, TASK_WINDOWS))
        self.result.rest = Rest(signal, step, source if share else None)

    def deliver(self) -> None:
        task, result = self.task, self.result
        segments = [s for s in self.batch.segments if s.row not in result.failures]
        if not segments:
            return
        kept = [receipt for row, receipt in self.receipts.items() if row not in result.failures]
        result.receipts = np.array(kept, dtype=parts.RECEIPT)
        starts, which = positions(segments)
        listed = [(s.row, name, s.fs) for s in segments for name in s.channels]
        plan_rows, channels, rates = zip(*listed, strict=True)
        described = task.metadata.take(np.array(plan_rows) - task.signals[0].row)
        columns = dict(zip(described.column_names, described.columns, strict=True))
        columns["channel"] = pa.array(channels, pa.string())
        columns["fs"] = pa.array(rates, pa.float64())
        repeated = pa.table(columns).take(which)
        computed = window_columns(segments, starts, task.settings.columns)
        rows = pa.table(
            [*repeated.columns, *computed.values()],
            names=[*columns, *computed],
            metadata=task.metadata.schema.metadata,
        )
        if task.drafts is None:
            result.rows = rows
        else:
            result.draft = parts.write_draft(*locate(task.drafts), rows, result.receipts)
