"""Diagnose every signal of a folder or a manifest, and put the worst first."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fastfeat._threads import Progress, ordered_map, thread_count
from fastfeat.errors import ReadError
from fastfeat.extraction.manifest import describe, require_machine, sources_of
from fastfeat.extraction.source import Signal, Source
from fastfeat.signal.diagnosis import Diagnosis, diagnose
from fastfeat.signal.faults import BandChoice
from fastfeat.signal.geometry import FAULTS


@dataclass(frozen=True, eq=False)
class Ranking:
    """What :func:`diagnose_all` found."""

    table: pd.DataFrame
    """One row a channel, worst first: the manifest's columns, verdict, scores and reason."""
    failures: list[dict[str, str]]
    """The ``path`` and ``cause`` of each row that could not be diagnosed."""
    worst: Diagnosis | None
    """The first row in full, for ``fastfeat.report.plot_diagnosis``."""

    def to_dict(self) -> dict[str, Any]:
        """Plain values: the worst signal's verdict, then every signal's, then the failures."""
        signals = [
            {key: row.get(key) for key in ("path", "channel", "fs", "rpm", "geometry", "verdict")}
            | {
                "scores": {fault: row[f"score_{fault}"] for fault in FAULTS},
                "reason": row["reason"],
            }
            for row in self.table.to_dict("records")
        ]
        worst = {key: row[key] for row in signals[:1] for key in ("verdict", "scores", "reason")}
        return worst | {"signals": signals, "failures": self.failures}


def diagnose_all(
    source: Any,
    *,
    channel: str | None = None,
    band: BandChoice = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Ranking:
    """Run :func:`fastfeat.diagnose` on each channel of each recording, and rank them.

    Faults come first, then inconclusive signals, then healthy ones, each by their highest score.
    A bad file is listed, and does not stop the rest.

    Parameters
    ----------
    source : DataFrame or path
        A manifest, a file, a folder or a pattern.
    channel : str, optional
        Look at this channel alone: a name, or a position from 0.
    band : (low, high) or "kurtogram", optional
    n_jobs : int, optional
    progress : callable, optional
        Called with the rows done and their total.
    **options
        ``dataset``, ``assets``, ``fs``, ``rpm`` and ``geometry``, as in :func:`fastfeat.extract`.

    Examples
    --------
    >>> import fastfeat as ff
    >>> fleet = ff.datasets.simulated(labels=["healthy", "outer"], n_bearings=1, severity=(1, 2))
    >>> diagnose_all(fleet).table["verdict"].tolist()
    ['outer', 'outer', 'healthy', 'healthy']
    """
    manifest = describe(source, **options)
    require_machine(manifest)
    if channel is not None:
        manifest = _with_channel(manifest, str(channel))
    rows = manifest.drop(columns="signal", errors="ignore").to_dict("records")
    threads = min(thread_count(n_jobs), len(rows))

    def attempt(job: tuple[dict[Any, Any], Any]) -> list[tuple[dict[str, Any], Diagnosis]] | str:
        try:
            return _diagnose_row(*job, band, 1 if threads > 1 else n_jobs)
        except (ValueError, ImportError) as error:
            return error.cause if isinstance(error, ReadError) else str(error)

    ranked, failures, worst = [], [], None
    results = ordered_map(attempt, zip(rows, sources_of(manifest), strict=True), threads)
    for done, (row, result) in enumerate(zip(rows, results, strict=True), start=1):
        if isinstance(result, str):
            name = row["path"] if pd.notna(row.get("path")) else row["recording"]
            failures.append({"path": name, "cause": result})
        else:
            for signal, found in result:
                ranked.append((found.urgency, signal | _columns(found)))
                worst = found if worst is None or found.urgency > worst.urgency else worst
        if progress:
            progress(done, len(rows))
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    return Ranking(pd.DataFrame([row for _, row in ranked]), failures, worst)


def _with_channel(manifest: pd.DataFrame, channel: str) -> pd.DataFrame:
    """Rows that name a channel keep their own speed and geometry, so only matching ones stay."""
    named = manifest.reindex(columns=["channel"])["channel"].astype("string")
    kept = manifest[named.fillna(channel).str.casefold() == channel.casefold()]
    if kept.empty:
        known = ", ".join(named.unique()[:10])
        raise ValueError(f"the manifest has no channel {channel!r}: it lists {known}")
    return kept.assign(channel=channel)


def _diagnose_row(
    row: dict[str, Any], samples: Any, band: BandChoice, n_jobs: int | None
) -> list[tuple[dict[str, Any], Diagnosis]]:
    known = {
        key: row[key] for key in ("channel", "fs", "rpm", "geometry") if pd.notna(row.get(key))
    }
    for name in ("rpm", "geometry"):
        if name not in known:
            raise ValueError(f"its {name} is not known: give it with --{name}, or in the manifest")
    opened = Source(Signal(0, samples, known.get("channel"), known.get("fs")))
    return [
        (
            row | {"channel": name, "fs": opened.fs},
            diagnose(
                x, fs=opened.fs, rpm=row["rpm"], geometry=row["geometry"], band=band, n_jobs=n_jobs
            ),
        )
        for name, x in zip(opened.channels, opened.read(0, opened.length), strict=True)
    ]


def _columns(found: Diagnosis) -> dict[str, Any]:
    scores = {f"score_{fault}": score for fault, score in found.scores.items()}
    return {"verdict": found.verdict, **scores, "reason": found.reason}
