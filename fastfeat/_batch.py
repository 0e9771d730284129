"""Check an array shaped (..., n), cut it into blocks of rows, and run them on threads."""

import math
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

Item = TypeVar("Item")
Result = TypeVar("Result")

# Under a millisecond of work for the light kernels: enough to hide the cost of a call.
BLOCK_SAMPLES = 2**18

_worker = threading.local()


def as_signals(x: ArrayLike, *, min_length: int = 1) -> np.ndarray:
    """``x`` as a real array with time on its last axis. Arrays are not copied."""
    if type(x) is not np.ndarray and np.ma.isMaskedArray(x):
        x = np.ma.filled(np.ma.asarray(x, dtype=np.float64), np.nan)
    signals = np.asarray(x)
    if signals.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            signals = signals.astype(np.float64)
    if signals.dtype.kind not in "fiub":
        raise ValueError(f"the input must be real numbers, got {signals.dtype}")
    if signals.ndim == 0 or (signals.shape[-1] == 1 and signals.size > 1):
        raise ValueError(
            f"time is the last axis, but the input has shape {signals.shape}: "
            "pass (n,) or (..., n), for example x.T"
        )
    if signals.shape[-1] < min_length:
        raise ValueError(
            f"the last axis (time) has {signals.shape[-1]} samples, and needs at least {min_length}"
        )
    return signals


def positive(name: str, value: float) -> float:
    """``value`` as a float, if it is finite and above zero."""
    if not isinstance(value, int | float | numbers.Real) or not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, got {value!r}")
    return float(value)


def whole(name: str, value: int, minimum: int = 1) -> int:
    """``value`` as an int, if it is an integer of at least ``minimum``."""
    if not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)


def working_dtype(signals: np.ndarray) -> type[np.floating]:
    """float32 is computed as it is, and everything else as float64."""
    return np.float32 if signals.dtype.type is np.float32 else np.float64


def thread_count(n_jobs: int | None) -> int:
    """Threads for ``n_jobs``: None is every usable CPU up to OMP_NUM_THREADS, -1 is every CPU."""
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is not None:
        return max(1, cpus + 1 + int(n_jobs))
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cpus, int(cap)) if cap.isdigit() and int(cap) > 0 else cpus


def take_rows(signals: np.ndarray, rows: slice, dtype: type[np.floating]) -> np.ndarray:
    """Some rows of ``signals`` as the kernels read them: 2-D, native, with adjacent samples.

    It is a view where possible, and never a copy of more than those rows.
    """
    if signals.ndim == 2:
        block = signals[rows]
    elif signals.flags.c_contiguous or signals.size == math.prod(signals.shape[-2:]):
        block = signals.reshape(-1, signals.shape[-1])[rows]
    else:
        block = signals[np.unravel_index(np.arange(rows.start, rows.stop), signals.shape[:-1])]
    if block.dtype == dtype and block.strides[1] == block.itemsize and block.flags.aligned:
        return block
    return np.array(block, dtype=dtype, order="C")


def for_each_block(
    function: Callable[[np.ndarray, slice], object],
    signals: np.ndarray,
    n_jobs: int | None,
    *,
    block_samples: int = BLOCK_SAMPLES,
    dtype: type[np.floating] | None = None,
) -> None:
    """Call ``function(block, rows)`` for every block of rows, with leading axes flattened."""
    n_rows = math.prod(signals.shape[:-1])
    step = max(1, block_samples // signals.shape[-1])
    working = dtype or working_dtype(signals)

    if 0 < n_rows <= step and n_jobs in (None, 1):
        function(take_rows(signals, slice(0, n_rows), working), slice(0, n_rows))
        return
    starts = deque(range(0, n_rows, step))

    def drain() -> None:
        while True:
            checkpoint()
            try:
                start = starts.popleft()
            except IndexError:
                return
            rows = slice(start, min(start + step, n_rows))
            function(take_rows(signals, rows, working), rows)

    helpers = min(thread_count(n_jobs), len(starts)) - 1
    if helpers < 1:
        drain()
        return
    with thread_pool(helpers) as pool:
        others = [pool.submit(drain) for _ in range(helpers)]
        drain()
        for other in others:
            other.result()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """``map`` on threads, with a bounded number of results waiting."""
    if threads <= 1:
        for item in items:
            checkpoint()
            yield function(item)
        return
    pending: deque[Future[Result]] = deque()
    with thread_pool(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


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
