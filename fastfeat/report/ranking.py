"""The page of a diagnosis of many recordings: their verdicts worst first, and the evidence."""

from typing import Any

import pandas as pd

from fastfeat._files import HTML, PathLike, check_overwrite
from fastfeat.manifest.names import cell_text
from fastfeat.monitoring.result import time_text
from fastfeat.ranking import Ranking
from fastfeat.report.diagnosis import diagnosis_panels
from fastfeat.report.style import figure_style
from fastfeat.report.template import RankedRow, write_page
from fastfeat.verdicts import NOT_VIBRATION, STANDS

STATES = {
    "inner": ("inner race", "red"),
    "outer": ("outer race", "red"),
    "ball": ("ball or roller", "red"),
    "cage": ("cage", "red"),
    "inconclusive": ("inconclusive", "amber"),
    "healthy": ("healthy", "green"),
}


def write_diagnosis(ranking: Ranking, path: PathLike, *, title: str = "Bearing diagnosis") -> None:
    """Write what :func:`fastfeat.diagnose_all` found as one page that needs no network.

    It lists every signal, worst first, and draws the evidence of the first twelve.

    Parameters
    ----------
    ranking : Ranking
        From ``diagnose_all``.
    path : path or URL
        The HTML file to write.
    title : str
        The page's heading.

    Examples
    --------
    >>> fleet = ff.datasets.simulated(labels=["outer"], n_bearings=1, duration=2)
    >>> write_diagnosis(ff.diagnose_all(fleet), "diagnosis.html")
    """
    check_overwrite(path, HTML)
    names = ranking._short_names()
    several = names.duplicated(keep=False)
    rows = []
    for signal, name, shared in zip(ranking.table.to_dict("records"), names, several, strict=True):
        source = f"{name}, channel {signal['channel']}" if shared else name
        place, (state, tone) = _place(signal), STATES[signal["verdict"]]
        reason, flags = signal["reason"], signal["flags"].replace("+", ", ").replace("_", " ")
        if reason in (STANDS, NOT_VIBRATION):
            state, tone = "not judged", "grey"
        reason += f" The recording is flagged: {flags}." * bool(flags)
        rows.append(RankedRow(place or source, state, tone, reason, detail=source * bool(place)))
    for number, (row, found) in enumerate(zip(rows, ranking.diagnoses, strict=False)):
        with figure_style():
            row.add_figures(f"signal{number}", diagnosis_panels(found))
    write_page("ranking.html", path, title=title, rows=rows, failures=ranking.failures)


def _place(signal: dict[Any, Any]) -> str:
    """Where and when it was recorded, as far as the manifest says."""
    known = {
        name: cell_text(signal[name])
        for name in ("machine", "point", "bearing")
        if pd.notna(signal.get(name))
    }
    words = [f"{name} {text}" if text.isdecimal() else text for name, text in known.items()]
    if words and isinstance(time := signal.get("time"), pd.Timestamp):
        words.append(time_text(time))
    return ", ".join(words)
