"""``fastfeat extract``."""

import sys
import warnings
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fastfeat as ff
from fastfeat.cli.output import progress_bar, write_json

SOME_FILES_FAILED = 3


def extract(
    source: str,
    /,
    *,
    out: Annotated[str, Parameter(name=("--out", "-o"))],
    dataset: str | None = None,
    assets: str | None = None,
    features: str | None = None,
    window: str | None = None,
    hop: str | None = None,
    demean: bool | None = None,
    fs: float | None = None,
    rpm: float | None = None,
    geometry: str | None = None,
    config: Path | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    json: Path | None = None,
) -> int:
    """Turn recordings into a table of features, with one row for each window of each channel.

    A bad file does not stop the run: it is listed with its cause, and the exit status is 3.

    Example: `fastfeat extract "plant/{bearing}/{label}_{rpm}.wav" --geometry 6205 -o plant.parquet`

    Parameters
    ----------
    source
        A file, a folder, a pattern, or a manifest (a table with a path column).
    out
        A .parquet file, a .csv file, or a folder of Parquet parts. Run the same command again to
        finish a folder, or to add new and changed files to it.
    dataset
        The public data set that SOURCE holds, such as cwru.
    assets
        A sheet of bearings or machines, joined on the columns that it shares with SOURCE.
    features
        Any of stats,faults,modes. By default stats, and faults if speed and geometry are known.
    window
        Samples (4096) or a duration (250ms). By default 1s.
    hop
        From one window's start to the next. By default windows do not overlap.
    demean
        Remove each window's mean first, which is the default.
    fs
        The sample rate in Hz, for files that do not state it.
    rpm
        The shaft speed, where the manifest gives none.
    geometry
        A bearing (6205) or balls/ball diameter/pitch diameter, where the manifest gives none.
    config
        A TOML file of settings. Options on the command line come first.
    scheduler
        The address of a Dask scheduler, whose workers then do the work.
    jobs
        Threads to use. By default one for each CPU.
    overwrite
        Replace a file that fastfeat did not write, or start a folder's table again.
    json
        Write the counts and the failed files here.
    """
    from fastfeat import extraction

    cutting = {"features": features, "window": window, "hop": hop, "demean": demean}
    typed = {**cutting, "dataset": dataset, "fs": fs, "rpm": rpm, "geometry": geometry}
    options = extraction.read_config(config) if config else {}
    options |= {name: value for name, value in typed.items() if value is not None}
    with (
        extraction.dask_cluster(scheduler) if scheduler else nullcontext() as executor,
        progress_bar("Windows") as progress,
        warnings.catch_warnings(action="ignore", category=extraction.FailedFilesWarning),
    ):
        summary = ff.extract(
            source,
            out=out,
            assets=assets,
            overwrite=overwrite,
            executor=executor,
            n_jobs=jobs,
            progress=progress,
            **options,
        )
    for failure in summary.failures:
        print(f"fastfeat: skipped {failure['path']}: {failure['cause']}", file=sys.stderr)
    print(f"{out}: {summary}")
    if json:
        write_json(json, {"rows": summary.rows, **asdict(summary)})
    return SOME_FILES_FAILED if summary.failures else 0
