"""Check an array shaped (..., n), cut it into blocks of rows, and run them on threads."""

import math
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

Item = TypeVar("Item")
Result = TypeVar("Result")

# About a millisecond of work for the light kernels: enough to hide the cost of a call.
BLOCK_SAMPLES = 2**19

_worker = threading.local()


def as_signals(x: ArrayLike, *, min_length: int = 1) -> np.ndarray:
    """``x`` as a real array with time on its last axis. Arrays are not copied."""
    if np.ma.isMaskedArray(x) if type(x) is not np.ndarray else False:
        x = np.ma.filled(np.ma.asarray(x, dtype=np.float64), np.nan)
    signals = np.asarray(x)
    if signals.dtype.kind == "O":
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

    def run(start: int) -> None:
        rows = slice(start, min(start + step, n_rows))
        function(take_rows(signals, rows, working), rows)

    if 0 < n_rows <= step and n_jobs is None:
        run(0)
    else:
        starts = range(0, n_rows, step)
        run_all(run, starts, min(thread_count(n_jobs), len(starts)))


def run_all(function: Callable[[Item], object], items: Iterable[Item], threads: int) -> None:
    """Call ``function`` on each item, in any order. Idle threads take the next item."""
    if threads <= 1:
        for item in items:
            checkpoint()
            function(item)
        return
    remaining, lock, failed = iter(items), threading.Lock(), threading.Event()

    def drain(_: int) -> None:
        try:
            while not failed.is_set():
                checkpoint()
                with lock:
                    taken = [item for _, item in zip(range(1), remaining, strict=False)]
                if not taken:
                    return
                function(taken[0])
        except BaseException:
            failed.set()
            raise

    deque(ordered_map(drain, range(threads), threads), maxlen=0)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """``map`` on threads, with a bounded number of results waiting.

    The pool lasts for one call, because a pool that outlives it hangs in a forked child.
    """
    if threads <= 1:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    watched = (*getattr(_worker, "watched", ()), abandoned)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_worker, "watched", watched)
    ) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """Stop a worker whose caller has left. On the main thread, any call lets Ctrl-C through."""
    for abandoned in getattr(_worker, "watched", ()):
        if abandoned.is_set():
            raise CancelledError
