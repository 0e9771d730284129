"""Tables of waveforms and single calls: ``python -m bench.backend [lake] [snapshots] [service]``.

The lake is generated in a temporary folder, which needs 9 GB.
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import stats

import fastfeat as ff
from bench.scale import process
from bench.timing import cpu_name, least_seconds, show
from fastfeat.extraction import Settings

N, FS = 2048, 25_600
ROWS_PER_GROUP, ROWS_PER_FILE = 2000, 50_000


def snapshot_table(count: int, n: int = N) -> pa.Table:
    samples = np.random.default_rng(0).standard_normal(count * n, np.float32)
    waveforms = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * n, samples)
    assets = [f"pump-{row % 50}" for row in range(count)]
    return pa.table({"asset": assets, "fs": np.full(count, FS), "waveform": waveforms})


def write_lake(folder: Path, count: int) -> Path:
    group = snapshot_table(ROWS_PER_GROUP)
    paths = [folder / f"day={day}" / "0.parquet" for day in range(count // ROWS_PER_FILE)]
    for path in paths:
        path.parent.mkdir(parents=True)
    with pq.ParquetWriter(paths[0], group.schema) as writer:
        for _ in range(ROWS_PER_FILE // ROWS_PER_GROUP):
            writer.write_table(group)
    for path in paths[1:]:
        paths[0].copy(path)
    return folder


def read_and_compute(folder: Path) -> None:
    """The floor: pyarrow's read of each row group, and the kernels on its buffer."""
    for path in folder.rglob("*.parquet"):
        file = pq.ParquetFile(path)
        for group in range(file.num_row_groups):
            for chunk in file.read_row_group(group, use_threads=False)["waveform"].chunks:
                windows = chunk.flatten().to_numpy().reshape(-1, N)
                ff.statistics(windows, fs=FS, demean=True, n_jobs=1)
                ff.quality_flags(windows, n_jobs=1)


def lake(scratch: Path) -> None:
    """float32 waveforms of 2,048 samples, from a partitioned lake to a folder of parts."""
    out, peak = scratch / "parts", {}
    for count in (100_000, 1_000_000):
        folder = write_lake(scratch / str(count), count)
        ours = partial(ff.extract, folder, window="whole", out=out, overwrite=True, n_jobs=1)
        best = least_seconds({"ours": ours, "floor": partial(read_and_compute, folder)}, 1)
        what = f"{count:,} on one thread ({best['ours']:.1f} s) against the read plus the kernels"
        show(what, best["ours"] / best["floor"], 1.3, at_most=True)
        command = ("extract", folder, "--window", "whole", "-o", out, "--overwrite")
        seconds, peak[count] = process("-m", "fastfeat", *command)
        show(
            f"  the whole command ({seconds:.1f} s): peak",
            peak[count],
            1000,
            unit="MB",
            at_most=True,
        )
    show("Memory for ten times the rows", peak[1_000_000] / peak[100_000], 1.25, at_most=True)


def usual_row(x: np.ndarray) -> list[float]:
    """The 13 statistics of one snapshot, with NumPy and SciPy."""
    x = x - x.mean()
    size, rms, kurtosis = np.abs(x), np.sqrt(np.mean(x**2)), stats.kurtosis(x, fisher=False)
    peak, mean, sra = size.max(), size.mean(), np.sqrt(size).mean() ** 2
    power, f = np.abs(np.fft.rfft(x))[1:] ** 2, np.fft.rfftfreq(len(x), 1 / FS)[1:]
    centre, square = (np.average(values, weights=power) for values in (f, f**2))
    ratios = [peak / rms, peak / mean, peak / sra, rms / mean, kurtosis / rms**4]
    spectral = [centre, np.sqrt(square), np.sqrt(square - centre**2)]
    return [rms, sra, kurtosis, stats.skew(x), np.ptp(x), *ratios, *spectral]


def snapshots(_: Path) -> None:
    """Snapshots in memory, against a loop over the rows, on one thread."""
    for count, n in ((100, 2048), (5000, 256), (5000, 2048)):
        table = snapshot_table(count, n)
        frame = table.to_pandas()
        sources = {"pandas": frame, "Arrow": table, "Polars": pl.from_arrow(table)}
        rivals = {
            name: partial(ff.extract, one, window="whole", n_jobs=1)
            for name, one in sources.items()
        }
        rivals["loop"] = lambda frame=frame: pd.DataFrame(map(usual_row, frame["waveform"]))
        np.testing.assert_allclose(
            rivals["Arrow"]().filter(like="__"), rivals["loop"](), 1e-3, 1e-5
        )
        best = least_seconds(rivals, 2)
        for name in sources:
            what = f"{count:,} of {n:,} samples in {name} ({1e6 * best[name] / count:.1f} µs each)"
            show(what, best["loop"] / best[name], 10)


def service(_: Path) -> None:
    """One window of 12,000 samples through ``predict``, against its families and model alone."""
    model = ff.train(ff.datasets.simulated(duration=2), n_splits=0)
    x, known = ff.simulate("outer", duration=1), {"fs": 12_000, "rpm": 1800, "geometry": "6205"}
    settings = Settings.from_dict(model.settings)
    for family in settings.families:
        family.set_params(**{name: known[name] for name in known.keys() & family.get_params()})
    read = [settings.columns.index(name) for name in model.estimator.columns]

    def alone() -> None:
        X = np.hstack([family.transform(x[np.newaxis]) for family in settings.families])
        model.estimator.predict_proba(X[:, read])

    def each(call) -> float:
        return min(timeit.repeat(call, number=50, repeat=10)) / 50

    seconds = each(lambda: ff.predict(model, x, **known).recordings)
    show(
        f"With its table of verdicts ({1e3 * seconds:.2f} ms)",
        seconds / each(alone),
        4,
        at_most=True,
    )


if __name__ == "__main__":
    benches = {bench.__name__: bench for bench in (lake, snapshots, service)}
    print(cpu_name())
    for name in sys.argv[1:] or benches:
        print(f"\n{benches[name].__doc__}".replace("``", ""))
        with tempfile.TemporaryDirectory() as scratch:
            benches[name](Path(scratch))
