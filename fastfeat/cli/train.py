"""``fastfeat train``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fastfeat as ff
from fastfeat.cli.output import progress_bar, write_json


def train(
    source: str,
    /,
    *,
    out: Annotated[str, Parameter(name=("--out", "-o"))],
    model: str | None = None,
    features: str | None = None,
    n_splits: int | None = None,
    dataset: str | None = None,
    assets: str | None = None,
    window: str | None = None,
    hop: str | None = None,
    fs: float | None = None,
    rpm: float | None = None,
    geometry: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    json: Path | None = None,
) -> None:
    """Score a model on unseen bearings, fit it on all of them, and save it with its settings.

    Example: `fastfeat train plant.parquet -o plant.model`

    Parameters
    ----------
    source
        A table from extract, or recordings as for extract, with a bearing and a label for each.
    out
        The model file to write.
    model
        Any model that evaluate knows, such as forest, mclust, wdcnn or kumar.
    features
        The families (stats), columns or patterns that the model reads.
    n_splits
        Bearing-wise splits to score on: by default 100, or 10 for a network. 0 skips the score.
    dataset
        The public data set that SOURCE holds, such as cwru.
    assets
        A sheet with more columns, such as one row for each bearing.
    window
        For recordings: samples (4096) or a duration (250ms). By default 1s.
    hop
        For recordings: from one window's start to the next.
    fs
        The sample rate in Hz, for files that do not state it.
    rpm
        The shaft speed, where the manifest gives none.
    geometry
        The bearing, such as 6205, where the manifest gives none.
    seed
        Seeds the splits and the model.
    jobs
        Threads to use. By default one for each CPU.
    overwrite
        Replace a file that is not a model.
    json
        Write the model's settings and score here.
    """
    from fastfeat.models.storage import check_destination

    check_destination(out, overwrite=overwrite)
    with progress_bar("Training") as progress:
        trained = ff.train(
            source,
            model,
            features=features,
            n_splits=n_splits,
            dataset=dataset,
            assets=assets,
            window=window,
            hop=hop,
            fs=fs,
            rpm=rpm,
            geometry=geometry,
            seed=seed,
            n_jobs=jobs,
            progress=progress,
        )
    trained.save(out, overwrite=overwrite)
    print(f"{out}: {trained}")
    if json:
        write_json(json, trained.to_dict())
