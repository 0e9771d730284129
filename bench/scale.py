"""Extraction end to end: ``python -m bench.scale [overhead] [script] [files] [workers] [costs]``.

Recordings are generated in a temporary folder, which needs about 1 GB.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from scipy.io import wavfile

import fastfeat as ff
from bench import older, usual_scripts
from bench.timing import cpu_name, least_seconds, show
from fastfeat.extraction import Settings
from fastfeat.manifest import tasks
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.geometry import as_geometry
from fastfeat.tables import read_table

FS = 25_600
MACHINE = {"rpm": 1800, "geometry": "6205"}


def generate(folder: Path, count: int, n: int, channels: int = 1, fs: int = FS) -> Path:
    """16-bit WAV files, a thousand to a folder, each another stretch of the same noise."""
    noise = np.random.default_rng(0).standard_normal((n + count, channels), np.float32)
    samples = (3000 * noise).astype(np.int16)
    for index in range(count):
        path = folder / f"{index // 1000:03}" / f"{index:06}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(path, fs, samples[index : index + n])
    return folder


def process(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a Python process, start-up included."""
    # A child's peak starts from its parent's, so a small process stands between them.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    told = subprocess.check_output([sys.executable, "-c", launcher, *map(str, arguments)])
    seconds, peak = map(float, told.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def overhead(scratch: Path) -> None:
    """``extract`` against ``read`` plus the kernels on one ready array, all on one thread."""
    cases = {
        "100 files of 10 s, stats": ((100, 10 * FS), "stats", FS),
        "100 files of 10 s, stats and faults": ((100, 10 * FS), "stats,faults", FS),
        "10,000 files of one window, stats": ((10_000, 2048), "stats", 2048),
        "one file of 1,000 s, stats": ((1, 1000 * FS), "stats", FS),
        "one file of 32 channels, stats": ((1, 30 * FS, 32), "stats", 2048),
        "400,000 windows of 64 samples, stats": ((100, 10 * FS), "stats", 64),
        "one file of 10 s, stats": ((1, 10 * FS), "stats", FS),
    }
    for number, (name, (shape, features, window)) in enumerate(cases.items()):
        manifest = ff.scan(generate(scratch / str(number), *shape)).assign(**MACHINE)
        best = _overhead(manifest, Settings.of(features, window), window)
        ratio = best["extract"] / (best["read"] + best["kernels"])
        show(f"{name} ({1e3 * best['extract']:.0f} ms)", ratio, 1.3, at_most=True)


def _overhead(manifest: pd.DataFrame, settings: Settings, window: int) -> dict[str, float]:
    paths, step = manifest["path"].tolist(), max(1, 2**18 // window)
    cut = np.concatenate([ff.windows(ff.read(p).data, window).reshape(-1, window) for p in paths])
    geometry = as_geometry(MACHINE["geometry"])

    def read() -> None:
        for path in paths:
            ff.read(path)

    def kernels() -> None:
        for samples in (cut[first : first + step] for first in range(0, len(cut), step)):
            block = WindowBlock(samples, FS, np.full(len(samples), 1800.0), geometry, demean=True)
            ff.quality_flags(samples, n_jobs=1)
            for family in settings.families:
                family.compute(block)

    rivals = {"read": read, "kernels": kernels}
    return least_seconds(rivals | {"extract": lambda: ff.extract(manifest, settings, n_jobs=1)})


def script(scratch: Path) -> None:
    """From a folder of WAV files of 10 s to a Parquet file, on two cores."""
    many, few = generate(scratch / "many", 500, 10 * FS), generate(scratch / "few", 100, 10 * FS)
    out, theirs = scratch / "ours.parquet", scratch / "theirs.parquet"
    for n in (2048, FS):
        ours = partial(ff.extract, features="stats", window=n, out=out, n_jobs=2)
        usual = partial(usual_scripts.with_scipy, many, theirs, n)
        best = least_seconds({"ours": partial(ours, many), "usual": usual}, 2)
        np.testing.assert_allclose(
            read_table(out).filter(like="stats__"), pd.read_parquet(theirs).iloc[:, 2:], 1e-7, 1e-12
        )
        what = f"windows of {n:,}: 500 files ({best['ours']:.2f} s) against the usual script"
        show(what, best["usual"] / best["ours"], 5)

        seconds, _ = process("-m", "bench.usual_scripts", many, theirs, n)
        command, _ = process("-m", "fastfeat", "extract", many, "-o", out, "--window", n)
        show(f"  as whole processes, with start-up ({command:.2f} s)", seconds / command, 5)

        if older.is_available():
            jobs = [partial(usual_scripts.with_tsfresh, few, theirs, n, k) for k in (0, 2)]
            seconds = least_seconds({"ours": partial(ours, few)}, 3)["ours"]
            what = f"  100 files ({seconds:.2f} s) against tsfresh, on 1 or 2 processes"
            show(what, min(older.timed(job)[1] for job in jobs) / seconds, 20)


def files(scratch: Path) -> None:
    """The whole command, into a folder of parts, for files of one window."""
    seconds, peak = {}, {}
    for count in (10_000, 100_000):
        folder, out = generate(scratch / str(count), count, 2048, fs=2048), scratch / f"to{count}"
        seconds[count], peak[count] = process("-m", "fastfeat", "extract", folder, "-o", out)
        again, _ = process("-m", "fastfeat", "extract", folder, "-o", out)
        assert pd.read_parquet(out, columns=["path"])["path"].nunique() == count
        print(
            f"{count:,} files: {seconds[count]:.1f} s and {peak[count]:.0f} MB, "
            f"then {again:.1f} s with nothing new"
        )
    show("Peak memory for 100,000 files", peak[100_000], 600, unit="MB", at_most=True)
    growth = peak[100_000] / peak[10_000]
    show("  against 10,000 files, with the manifest counted", growth, 1.25, at_most=True)
    show("Time against 10,000 files", seconds[100_000] / seconds[10_000], 11, at_most=True)


@contextmanager
def dask_workers(count: int, scratch: Path) -> Iterator[Client]:
    """A cluster on loopback, whose workers have imported fastfeat."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, **loopback, **quiet) as cluster,
        Client(cluster) as client,
    ):
        ff.extract(generate(scratch / "warm", 4, 12_000, fs=12_000), "modes", executor=client)
        yield client


def workers(scratch: Path) -> None:
    """``modes`` on Dask workers that are already running."""
    folder = generate(scratch / "files", 16, 8 * 12_000, fs=12_000)
    local, seconds = ff.extract(folder, "modes"), {}
    for count in (1, 2):
        with dask_workers(count, scratch) as client:
            start = time.perf_counter()
            ff.extract(folder, "modes", out=scratch / f"to{count}", executor=client)
            seconds[count] = time.perf_counter() - start
        pd.testing.assert_frame_equal(read_table(scratch / f"to{count}"), local, check_exact=True)
    what = f"Two Dask workers ({seconds[2]:.1f} s) against one, same table as a local run"
    show(what, seconds[1] / seconds[2], 1.7)


def costs(scratch: Path) -> None:
    """What a window of 1 s at 12 kHz costs on one thread, from WAV files to a folder of parts."""
    for features, count in (("stats", 2000), ("stats,faults", 500), ("stats,faults,modes", 2)):
        folder, out = generate(scratch / features, count, 120_000, fs=12_000), scratch / "parts"
        options = {"out": out, "overwrite": True, "n_jobs": 1, **MACHINE}
        run = {"run": partial(ff.extract, folder, features, **options)}
        seconds, windows = least_seconds(run, 2)["run"], 10 * count
        size = sum(part.stat().st_size for part in out.iterdir()) / windows
        print(f"{features:<20}{1e6 * seconds / windows:>10,.0f} µs {size:>7,.0f} bytes a window")
        shutil.rmtree(folder)

    # Tasks of one file each keep the coordinator as busy as a large cluster would.
    folder, out = generate(scratch / "tiny", 300, 2048, fs=2048), scratch / "tasks"
    with dask_workers(1, scratch) as client, patch.object(tasks, "TASK_WORK", 1):
        start = time.process_time()
        ff.extract(folder, out=out, executor=client)
        each = (time.process_time() - start) / 300
    print(f"Handing out a task, with Dask's scheduler in the process: {1e3 * each:.1f} ms of CPU")


if __name__ == "__main__":
    benches = {bench.__name__: bench for bench in (overhead, script, files, workers, costs)}
    print(f"{cpu_name()}, {os.cpu_count()} CPUs")
    for name in sys.argv[1:] or benches:
        print(f"\n{benches[name].__doc__}".replace("``", ""))
        with tempfile.TemporaryDirectory() as scratch:
            benches[name](Path(scratch))
