"""Time the peers that cannot be installed beside fastfeat, in an interpreter of their own.

Numba, and so antropy and tsfresh, need an older NumPy than we do, and vmdrs-py has wheels only for
older Pythons. FASTFEAT_PEER_PYTHON names the interpreter that has them.
"""

import functools
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits


def is_available() -> bool:
    return "FASTFEAT_PEER_PYTHON" in os.environ


@functools.cache
def _worker() -> subprocess.Popen:
    return subprocess.Popen(
        [os.environ["FASTFEAT_PEER_PYTHON"], "-m", "bench.older"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "RAYON_NUM_THREADS": "1"},
    )


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    """The result of ``job``, which must pickle, and its least time by that interpreter's clock."""
    worker = _worker()
    pickle.dump(job, worker.stdin)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def _serve() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):
        job, times = pickle.load(sys.stdin.buffer), []
        result = job()  # Imports and compiles.
        with threadpool_limits(1):
            while len(times) < 2 or sum(times) < 0.5:
                start = time.perf_counter()
                job()
                times.append(time.perf_counter() - start)
        pickle.dump((result, min(times)), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
