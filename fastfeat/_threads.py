"""Threads that last for one call, and stop when their caller does."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

Progress = Callable[[int, int], None]
"""Called with the work done and its total."""

_worker = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """Threads for ``n_jobs``: None is every usable CPU up to OMP_NUM_THREADS, -1 is every CPU."""
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cpus = os.process_cpu_count() or 1
    if n_jobs is not None:
        return max(1, cpus + 1 + int(n_jobs))
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cpus, int(cap)) if cap.isdigit() and int(cap) > 0 else cpus


def ordered_map[Item, Value](
    function: Callable[[Item], Value],
    items: Iterable[Item],
    workers: int,
    executor: Executor | None = None,
) -> Generator[Value]:
    """``map`` on threads or on an executor, with a bounded number of results waiting."""
    if workers <= 1 and executor is None:
        for item in items:
            checkpoint()
            yield function(item)
        return
    pending: deque[Future[Value]] = deque()
    with thread_pool(workers) if executor is None else nullcontext(executor) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) >= 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """A pool whose work stops at the next ``checkpoint`` once the caller has left.

    It lasts for one call, because a pool that outlives it hangs in a forked child.
    """
    abandoned = threading.Event()
    watched = (*getattr(_worker, "watched", ()), abandoned)
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "watched", watched))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """Stop a worker whose caller has left. On the main thread, any call lets Ctrl-C through."""
    for abandoned in getattr(_worker, "watched", ()):
        if abandoned.is_set():
            raise CancelledError


def native_threads(n_jobs: int | None) -> AbstractContextManager[object]:
    """Hold BLAS and PyTorch to ``n_jobs`` threads. With None they choose for themselves."""
    from threadpoolctl import threadpool_limits

    return nullcontext() if n_jobs is None else threadpool_limits(thread_count(n_jobs))
