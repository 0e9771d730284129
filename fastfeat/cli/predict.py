"""``fastfeat predict``."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fastfeat as ff
from fastfeat.cli.output import progress_bar, write_json


def predict(
    model: str,
    source: str,
    /,
    *,
    out: Annotated[str | None, Parameter(name=("--out", "-o"))] = None,
    summary: str | None = None,
    dataset: str | None = None,
    assets: str | None = None,
    fs: float | None = None,
    rpm: float | None = None,
    geometry: str | None = None,
    jobs: int | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    json: Path | None = None,
) -> int:
    """Apply a saved model to recordings, and list them worst first.

    A bad file does not stop the run: it is listed with its cause, and the exit status is 3.

    Example: `fastfeat predict plant.model today/ --rpm 1480 --geometry 6205 -o windows.csv`

    Parameters
    ----------
    model
        A file from train.
    source
        A file, a folder, a pattern or a manifest, or a table made with the model's settings.
    out
        Write each window's scores to this .csv or .parquet file.
    summary
        Write each recording's verdict and scores to this .csv or .parquet file.
    dataset
        The public data set that SOURCE holds, such as cwru.
    assets
        A sheet with more columns, such as one row for each bearing.
    fs
        The sample rate in Hz, for files that do not state it.
    rpm
        The shaft speed, where the manifest gives none.
    geometry
        The bearing, such as 6205, where the manifest gives none.
    jobs
        Threads to use. By default one for each CPU.
    overwrite
        Replace a file that is no earlier result of predict.
    json
        Write the model's description, each recording's verdict and the failed files here.
    """
    from fastfeat.extraction import FailedFilesWarning

    trained = ff.load_model(model)
    with (
        progress_bar("Windows") as progress,
        warnings.catch_warnings(action="ignore", category=FailedFilesWarning),
    ):
        result = ff.predict(
            trained,
            source,
            out=out,
            summary=summary,
            overwrite=overwrite,
            dataset=dataset,
            assets=assets,
            fs=fs,
            rpm=rpm,
            geometry=geometry,
            n_jobs=jobs,
            progress=progress,
        )
    for failure in result.failures:
        print(f"fastfeat: skipped {failure['path']}: {failure['cause']}", file=sys.stderr)
    print(f"{result}\nThe model: {trained.headline}")
    if json:
        write_json(json, {"model": trained.to_dict(), **result.to_dict()})
    return 3 if result.failures else 0
