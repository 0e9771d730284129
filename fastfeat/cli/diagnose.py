"""``fastfeat diagnose``."""

from pathlib import Path

import fastfeat as ff
from fastfeat._files import write_json
from fastfeat.cli.options import NOTHING_KNOWN, Flag, Jobs, Known
from fastfeat.cli.output import check_outputs, progress_bar, save_figure


def diagnose(
    source: str,
    /,
    *,
    band: tuple[float, float] | None = None,
    kurtogram: Flag = False,
    plot: Path | None = None,
    report: Path | None = None,
    json: Path | None = None,
    jobs: Jobs = None,
    known: Known = NOTHING_KNOWN,
) -> None:
    """Name the fault in a recording, with no training.

    Each channel gets a verdict, a score for each fault's lines and a severity, which is the RMS of
    the fault's impacts. They are ranked, worst first. The exit status is 3 if only some could be
    read.

    Example: `fastfeat diagnose pump.wav --rpm 1797 --geometry 6205 --plot pump.png`

    Parameters
    ----------
    source
        A file, a folder, a pattern or a manifest.
    band
        Demodulate only this band, given as LOW HIGH in Hz.
    kurtogram
        Demodulate only the band that the kurtogram picks.
    plot
        Draw the worst signal's envelope spectrum to this .png, .svg or .pdf file.
    report
        Write the ranking, with the worst signals' spectra, to this .html page.
    json
        Write every signal's verdict and scores to this file.
    """
    if band and kurtogram:
        raise ValueError("--band and --kurtogram each choose the band: give one of them")
    check_outputs([source, known.assets], plot=plot, report=report, json=json)
    with progress_bar("Diagnosing") as progress:
        ranking = ff.diagnose_all(
            source,
            band="kurtogram" if kurtogram else band,
            n_jobs=jobs,
            progress=progress,
            **vars(known),
        )
    if json:
        write_json(json, ranking.to_dict())
    print(ranking)
    if report:
        ff.report.write_diagnosis(ranking, report)
    if plot:
        save_figure(ff.report.plot_diagnosis(ranking.worst, ranking.worst_name), plot)
