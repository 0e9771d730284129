"""``fastfeat diagnose``."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import fastfeat as ff
from fastfeat.cli.output import progress_bar, write_json

if TYPE_CHECKING:
    from fastfeat.ranking import Ranking

MAX_ROWS = 40


def diagnose(
    source: str,
    /,
    *,
    rpm: float | None = None,
    geometry: str | None = None,
    fs: float | None = None,
    channel: str | None = None,
    dataset: str | None = None,
    assets: str | None = None,
    band: tuple[float, float] | None = None,
    kurtogram: bool = False,
    plot: Path | None = None,
    json: Path | None = None,
    jobs: int | None = None,
) -> int:
    """Name the fault in a recording, with no training.

    Each channel gets a verdict and a score for each fault, where 3 or more is a fault. Several
    recordings are ranked, worst first. The exit status is 3 if only some could be read.

    Example: fastfeat diagnose pump.wav --rpm 1797 --geometry 6205 --plot pump.png

    Parameters
    ----------
    source
        A file, a folder, a pattern or a manifest.
    rpm
        The shaft speed, to within 2%, where the manifest gives none.
    geometry
        The bearing: a name such as 6205, or balls/ball diameter/pitch diameter/contact angle.
    fs
        The sample rate in Hz, for files that do not state it.
    channel
        Look at this channel alone: a name, or a position from 0.
    dataset
        The folder holds this data set: cwru, uored, paderborn, hust or ottawa.
    assets
        A sheet with more columns, such as one row for each bearing.
    band
        Demodulate only this band, given as LOW HIGH in Hz.
    kurtogram
        Demodulate only the band that the kurtogram picks.
    plot
        Draw the worst signal's envelope spectrum to this .png, .svg or .pdf file.
    json
        Write every signal's verdict and scores to this file.
    jobs
        Threads. By default, every CPU.
    """
    if band and kurtogram:
        raise ValueError("--band and --kurtogram each choose the band: give one of them")
    with progress_bar("Diagnosing") as progress:
        ranking = ff.diagnose_all(
            source,
            channel=channel,
            band="kurtogram" if kurtogram else band,
            n_jobs=jobs,
            progress=progress,
            dataset=dataset,
            assets=assets,
            fs=fs,
            rpm=rpm,
            geometry=geometry,
        )
    if json:
        write_json(json, ranking.to_dict())
    if ranking.worst is None and len(ranking.failures) == 1:
        raise ff.ReadError(**ranking.failures[0])
    if ranking.worst:
        name = _show(ranking)
        if plot:
            ff.report.plot_diagnosis(ranking.worst, name).savefig(plot)
    if ranking.failures:
        listed = (f"  {failure['path']}: {failure['cause']}" for failure in ranking.failures)
        print(f"{len(ranking.failures):,} not diagnosed:", *listed, sep="\n", file=sys.stderr)
    return 0 if not ranking.failures else 3 if ranking.worst else 1


def _show(ranking: "Ranking") -> str:
    """Print the ranking, and return the name of its worst signal."""
    table = ranking.table
    folder = os.path.commonprefix(table["path"].tolist()).replace(os.sep, "/").rfind("/") + 1  # noqa: RUF071
    scores = table.filter(regex="^score_(inner|outer|ball|cage)$")
    shown = table[["path", "channel", "verdict"]].assign(path=table["path"].str[folder:])
    shown = shown.join(scores.rename(columns=lambda name: name.removeprefix("score_")))
    print(shown.head(MAX_ROWS).to_string(index=False, float_format="{:.1f}".format, na_rep="-"))
    if len(table) > MAX_ROWS:
        counts = ", ".join(f"{n:,} {name}" for name, n in table["verdict"].value_counts().items())
        print(f"These are the worst {MAX_ROWS} of {len(table):,} ({counts}): --json has all.")
    name = "{path}, channel {channel}".format(**shown.iloc[0])
    print(f"\n{name}: {table['verdict'].iloc[0]}. {table['reason'].iloc[0]}")
    return name
