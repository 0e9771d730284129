"""``fastfeat diagnose``."""

from pathlib import Path
from typing import TYPE_CHECKING

import fastfeat as ff
from fastfeat.cli.options import NOTHING_KNOWN, Flag, Jobs, Known
from fastfeat.cli.output import list_failures, progress_bar, write_json

if TYPE_CHECKING:
    from fastfeat.ranking import Ranking

MAX_ROWS = 40


def diagnose(
    source: str,
    /,
    *,
    channel: str | None = None,
    band: tuple[float, float] | None = None,
    kurtogram: Flag = False,
    plot: Path | None = None,
    json: Path | None = None,
    jobs: Jobs = None,
    known: Known = NOTHING_KNOWN,
) -> int:
    """Name the fault in a recording, with no training.

    Each channel gets a verdict and a score for each fault, where 3 or more is a fault. Several
    recordings are ranked, worst first. The exit status is 3 if only some could be read.

    Example: `fastfeat diagnose pump.wav --rpm 1797 --geometry 6205 --plot pump.png`

    Parameters
    ----------
    source
        A file, a folder, a pattern or a manifest.
    channel
        Look at this channel alone: a name, or a position from 0.
    band
        Demodulate only this band, given as LOW HIGH in Hz.
    kurtogram
        Demodulate only the band that the kurtogram picks.
    plot
        Draw the worst signal's envelope spectrum to this .png, .svg or .pdf file.
    json
        Write every signal's verdict and scores to this file.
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
            **vars(known),
        )
    if json:
        write_json(json, ranking.to_dict())
    if ranking.worst is None and len(ranking.failures) == 1:
        raise ff.ReadError(**ranking.failures[0])
    if ranking.worst:
        name = _show(ranking)
        if plot:
            ff.report.plot_diagnosis(ranking.worst, name).savefig(plot)
    return list_failures(ranking.failures, any_used=ranking.worst is not None)


def _show(ranking: "Ranking") -> str:
    """Print the ranking, and return the name of its worst signal."""
    from fastfeat._paths import shared_folder

    table = ranking.table
    folder = len(shared_folder(table["path"].tolist()))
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
