"""What surrounds the kernels: threads, one small call, start-up, and working memory."""

import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np

import fastfeat as ff
from bench.recordings import FS, cwru_windows
from bench.timing import cpu_name, least_seconds, show


def two_threads() -> None:
    for n in (2048, 12_000):
        batch = np.tile(cwru_windows(n), (20, 1))
        jobs = {
            f"statistics of {len(batch):,} x {n:,}": partial(ff.statistics, batch, fs=FS),
            f"envelopes of {len(batch):,} x {n:,}": partial(
                ff.envelope_spectrum, batch, fs=FS, band=(FS / 6, FS / 3)
            ),
            f"EEMD of {200_000 // n} x {n:,}": partial(ff.eemd, batch[: 200_000 // n]),
        }
        if n == 12_000:
            jobs["EEMD of one signal of 120,000"] = partial(ff.eemd, batch[:10].ravel())
        for name, job in jobs.items():
            seconds = least_seconds({k: partial(job, n_jobs=int(k)) for k in "12"}, rounds=3)
            show(f"Two threads against one, {name}", seconds["1"] / seconds["2"], 1.8)


def one_call() -> None:
    batch = cwru_windows(2048)
    seconds = least_seconds(
        {
            "singly": lambda: [ff.statistics(window, fs=FS) for window in batch],
            "batch": lambda: ff.statistics(batch, fs=FS, n_jobs=1),
        },
        rounds=20,
    )
    extra = (seconds["singly"] - seconds["batch"]) / len(batch) * 1e6
    show(
        "Statistics of one window of 2,048, over its cost in a batch",
        extra,
        15,
        unit="µs",
        at_most=True,
    )


def start_up() -> None:
    commands = {
        "import numpy": ["-c", "import numpy"],
        "import fastfeat": ["-c", "import fastfeat"],
        "fastfeat --help": ["-m", "fastfeat", "--help"],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    seconds = least_seconds({k: partial(run, [sys.executable, *v]) for k, v in commands.items()})
    for name, target in (("import fastfeat", 1.5), ("fastfeat --help", 5)):
        ratio = seconds[name] / seconds["import numpy"]
        show(f"{name} against import numpy", ratio, target, at_most=True)


def working_bytes(function: Callable[[], np.ndarray]) -> int:
    """Peak memory beyond the result. The kernels' scratch comes from Python, so it is counted."""
    function()
    tracemalloc.start()
    result = function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - result.nbytes


def memory() -> None:
    signal = cwru_windows(12_000).ravel()
    for n_members in (10, 1000):
        job = partial(ff.eemd, signal[:12_000], n_members=n_members, n_jobs=2)
        size = working_bytes(job) / 12_000 / 2
        show(
            f"EEMD memory a sample a thread, {n_members} members",
            size,
            1000,
            unit="B",
            at_most=True,
        )
    kernels = {
        "statistics": partial(ff.statistics, fs=FS, n_jobs=1),
        "envelopes": lambda x: ff.envelope_spectrum(x, fs=FS, n_jobs=1)[1],
        "Modes": ff.Modes(fs=FS, n_members=2, n_jobs=1).transform,
    }
    views = ff.windows(signal.reshape(2, -1), 2048, hop=256)
    for name, kernel in kernels.items():
        few, many = (working_bytes(partial(kernel, views[:, :count])) for count in (200, 2000))
        show(f"Working memory of {name}, 4,000 windows against 400", many / few, 1.1, at_most=True)


if __name__ == "__main__":
    print(cpu_name())
    for part in (two_threads, one_call, start_up, memory):
        part()
