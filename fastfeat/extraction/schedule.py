"""Cut a plan into tasks, run them on an executor, and hand the results on in the table's order.

Nothing is known of a file until a task opens it, so tasks are sized from the speed of the last
one, and a task that runs out of time gives back what is left. That goes to the front of the queue.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fastfeat._threads import thread_count, thread_pool
from fastfeat.extraction.plan import Plan
from fastfeat.extraction.source import same_file
from fastfeat.extraction.task import Rest, Result, Task, run_task

# How long a task should take. Long enough to hide its dispatch, short enough to balance the load.
THREAD_SECONDS = 0.025
EXECUTOR_SECONDS = 1.0


@dataclass(frozen=True)
class Workers:
    """Where tasks run. Only local workers can share an open file."""

    submit: Callable[[Task], Future[Result]]
    count: Callable[[], int]
    local: bool


@contextmanager
def workers(executor: Any, n_jobs: int | None) -> Iterator[Workers]:
    """Threads of our own, or the caller's executor or Dask client. A task uses one thread."""
    threads = thread_count(n_jobs)
    if executor is None and threads == 1:
        yield Workers(_run_here, lambda: 0, local=True)
    elif executor is None:
        with thread_pool(threads) as pool:
            yield Workers(lambda task: pool.submit(run_task, task), lambda: threads, local=True)
    else:
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        if not callable(getattr(executor, "submit", None)):
            raise ValueError(
                f"executor must be a concurrent.futures.Executor or a Dask client, got {executor!r}"
            )
        count = (lambda: threads) if n_jobs else partial(_capacity, executor)
        yield Workers(lambda task: executor.submit(run_task, task), count, local=False)


def _run_here(task: Task) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(run_task(task))
    return future


def _capacity(executor: Executor) -> int:
    """Executors have no public way to say how many tasks they can run at once."""
    if hasattr(client := getattr(executor, "_client", None), "nthreads"):
        return max(1, sum(client.nthreads().values()))  # type: ignore[union-attr]
    return getattr(executor, "_max_workers", None) or thread_count(None)


class Schedule:
    """The queue holds, in the table's order, running tasks and work that is not yet a task."""

    def __init__(self, plan: Plan, pool: Workers, drafts: str | None) -> None:
        self.plan, self.pool = plan, pool
        self.drafts = None if pool.local else drafts
        self.seconds = THREAD_SECONDS if pool.local else EXECUTOR_SECONDS
        self.queue: deque[Future[Result] | range | Rest] = deque()
        self.in_flight = 0
        self.batch = 1
        self.one_at_a_time = False

    def results(self) -> Generator[Result, None, None]:
        if len(self.plan):
            self.queue.append(range(len(self.plan)))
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
                task, others = self._cut(work, lookahead)
                self.queue[position] = self.pool.submit(task)
                self.in_flight += 1
                if others:
                    self.queue.insert(position + 1, others)
            position += 1

    def _cut(self, work: range | Rest, lookahead: int) -> tuple[Task, range | Rest | None]:
        """The first task of some work, and the work after it."""
        others: range | Rest | None
        if isinstance(work, range):
            # The last tasks shrink, so that the workers finish together.
            size = min(self.batch, math.ceil((len(self.plan) - work.start) / lookahead))
            paths = self.plan.sources[work.start : work.stop]
            while size < len(work) and same_file(paths[size - 1], paths[size]):
                size += 1
            rows, others = work[:size], work[size:]
            signals, opened = self.plan.signals(rows), None
        else:
            signal, opened = work.signal, work.opened
            assert signal.stop is not None
            rows, stop = range(signal.row, signal.row + 1), signal.first + work.step
            signals = [signal._replace(stop=min(stop, signal.stop))]
            others = replace(work, signal=signal._replace(first=stop))
            if stop >= signal.stop:
                others = None
        metadata = self.plan.metadata(rows)
        task = Task(self.plan.settings, signals, metadata, self.seconds, self.pool.local)
        return replace(task, opened=opened, drafts=self.drafts), others

    def _next_result(self) -> Result:
        future = self.queue.popleft()
        assert isinstance(future, Future)
        result = future.result()
        self.in_flight -= 1
        if result.untouched:
            self.queue.appendleft(result.untouched)
        if result.rest:
            self.queue.appendleft(result.rest)
        if result.batch:
            self.batch = result.batch
        self.one_at_a_time = self.pool.local and result.holds_gil
        return result
