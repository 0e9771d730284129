"""Cut a job into tasks, run them on an executor, and hand the results on in the table's order.

Nothing is known of a file until a task opens it, so tasks are sized from the speed of the last
one, and a task that runs out of time gives back what is left. That goes to the front of the queue.
"""

import math
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import replace

from fastfeat.extraction.executors import Workers
from fastfeat.extraction.job import Job
from fastfeat.extraction.reader import SignalReader
from fastfeat.extraction.task import Rest, Result, Signal, Task, same_file

# How long a task should take. Long enough to hide its dispatch, short enough to balance the load.
THREAD_SECONDS = 0.025
EXECUTOR_SECONDS = 1.0


class Schedule:
    """The queue holds, in the table's order, running tasks and work that is not yet a task."""

    def __init__(self, job: Job, pool: Workers, drafts: str | None) -> None:
        self.job, self.pool = job, pool
        self.drafts = None if pool.local else drafts
        self.seconds = THREAD_SECONDS if pool.local else EXECUTOR_SECONDS
        self.queue: deque[Future[Result] | range | Rest] = deque()
        self.in_flight = 0
        self.n_signals = 1
        self.one_at_a_time = False

    def results(self) -> Generator[Result, None, None]:
        if len(self.job):
            self.queue.append(range(len(self.job)))
        try:
            while self.queue:
                # A cluster can grow, so count its workers again after each round.
                lookahead = max(1, 2 * self.pool.count())
                for _ in range(lookahead):
                    if self.queue:
                        self._submit(1 if self.one_at_a_time else lookahead)
                        yield self._next_result()
        finally:
            for entry in self.queue:
                if isinstance(entry, Future):
                    entry.cancel()

    def _submit(self, lookahead: int) -> None:
        """Turn the front of the queue into running tasks."""
        position = 0
        while position < min(lookahead, len(self.queue)):
            work = self.queue[position]
            if isinstance(work, range | Rest):
                # Tasks that were pushed back still hold results, so they count.
                if position and self.in_flight >= 3 * lookahead:
                    return
                task, others = (
                    self._take_windows(work)
                    if isinstance(work, Rest)
                    else self._take_signals(work, lookahead)
                )
                self.queue[position] = self.pool.submit(task)
                self.in_flight += 1
                if others:
                    self.queue.insert(position + 1, others)
            position += 1

    def _take_signals(self, rows: range, lookahead: int) -> tuple[Task, range]:
        """A task for the first of some rows, and the rows after it."""
        # The last tasks shrink, so that the workers finish together.
        size = min(self.n_signals, math.ceil((len(self.job) - rows.start) / lookahead))
        paths = self.job.sources[rows.start : rows.stop]
        while size < len(rows) and same_file(paths[size - 1], paths[size]):
            size += 1
        return self._task(self.job.signals(rows[:size])), rows[size:]

    def _take_windows(self, rest: Rest) -> tuple[Task, Rest | None]:
        """A task for the first windows that are left of a signal, and the windows after it."""
        signal = rest.signal
        assert signal.stop is not None
        stop = min(signal.first + rest.step, signal.stop)
        task = self._task([signal._replace(stop=stop)], rest.opened)
        if stop == signal.stop:
            return task, None
        return task, replace(rest, signal=signal._replace(first=stop))

    def _task(self, signals: list[Signal], opened: SignalReader | None = None) -> Task:
        metadata = self.job.metadata(range(signals[0].row, signals[-1].row + 1))
        settings, local = self.job.settings, self.pool.local
        return Task(settings, signals, metadata, self.seconds, local, opened, self.drafts)

    def _next_result(self) -> Result:
        future = self.queue.popleft()
        assert isinstance(future, Future)
        result = future.result()
        self.in_flight -= 1
        if result.untouched:
            self.queue.appendleft(result.untouched)
        if result.rest:
            self.queue.appendleft(result.rest)
        self.n_signals = result.n_signals or self.n_signals
        self.one_at_a_time = self.pool.local and result.holds_gil
        return result
