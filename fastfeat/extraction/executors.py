"""Where tasks run: on this thread, on threads of our own, on any executor, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastfeat._threads import thread_count, thread_pool
from fastfeat.errors import import_extra
from fastfeat.extraction.task import Result, Task, run_task

CONNECT_SECONDS = 10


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


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    """An executor on the scheduler at ``address``. Losing the cluster raises ``OSError``."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, CancelledError) as error:
            raise OSError(f"the Dask cluster lost a task for good: {error!r}") from error


def _run_here(task: Task) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(run_task(task))
    return future


def _capacity(executor: Executor) -> int:
    """Executors have no public way to say how many tasks they can run at once."""
    if hasattr(client := getattr(executor, "_client", None), "nthreads"):
        return max(1, sum(client.nthreads().values()))  # type: ignore[union-attr]
    return getattr(executor, "_max_workers", None) or thread_count(None)
