"""Diagnose every signal of a folder or a manifest, and put the worst first."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fastfeat._threads import Progress
from fastfeat.datasets import resolve_source
from fastfeat.errors import BatchLog, Failure, printable
from fastfeat.manifest.rows import require_columns
from fastfeat.manifest.sensors import is_vibration
from fastfeat.manifest.signals import Signal, map_signals
from fastfeat.manifest.waveforms import described_rows
from fastfeat.signal.conclusion import Diagnosis, skipped
from fastfeat.signal.diagnosis import diagnose_in_pieces
from fastfeat.signal.faults import BandChoice
from fastfeat.signal.geometry import FAULTS, as_geometry
from fastfeat.signal.speed import SEGMENT_TURNS
from fastfeat.signal.velocity import MM_PER_S2, standard_unit
from fastfeat.verdicts import NOT_VIBRATION, STANDS, Verdicts, without_clashes

KEPT_IN_FULL = 12


class Ranking(Verdicts):
    """What :func:`diagnose_all` found.

    Attributes
    ----------
    table : DataFrame
        One row per channel, worst first: the manifest's columns, ``verdict``, ``severity``, the
        scores, ``rpm_used``, ``onset``, ``flags`` and ``reason``, as in a ``Diagnosis``.
    failures : list of dict
        The ``path`` and ``cause`` of each row that could not be diagnosed.
    diagnoses : list of Diagnosis
        The first 12 rows in full, for ``fastfeat.report.plot_diagnosis``.
    worst : Diagnosis
        The first of them.
    """

    _digits = 1

    def __init__(
        self, table: pd.DataFrame, failures: list[Failure], diagnoses: list[Diagnosis]
    ) -> None:
        self._table, self.failures, self.faults = table, failures, list(FAULTS)
        self.diagnoses, self.worst = diagnoses, diagnoses[0]

    @property
    def table(self) -> pd.DataFrame:
        return self._table

    @property
    def worst_name(self) -> str:
        return f"{self._short_names().iloc[0]}, channel {self.table['channel'].iloc[0]}"

    def to_dict(self) -> dict[str, Any]:
        """Plain values: the worst signal's verdict, then every signal's, then the failures."""
        signals = self._records()
        for row in signals:
            row["scores"] = {fault: row.pop(f"score_{fault}") for fault in FAULTS}
        worst = {key: signals[0][key] for key in ("verdict", "severity", "scores", "reason")}
        return worst | {"signals": signals, "failures": self.failures}

    def _more_columns(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {"severity": rows["severity"].map(lambda size: f"{size:.2g}" if size else "-")}

    def __str__(self) -> str:
        verdict = f"{self.worst_name}: {self.worst.verdict}. {self.worst.reason}"
        return f"{super().__str__()}\n{printable(verdict)}"


def diagnose_all(
    source: Any,
    *,
    band: BandChoice = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Ranking:
    """Run :func:`fastfeat.diagnose` on each channel of each recording, and rank them.

    Faults come first, by severity, then inconclusive signals and then healthy ones. Channels that
    are not vibration and machines that stand are not judged, and come last.
    A bad file is listed and named in a warning. If no file can be used, that is an error.

    Parameters
    ----------
    source : DataFrame or path
        A manifest, a file, a folder or a pattern.
    band : (low, high) or "kurtogram", optional
        As in :func:`fastfeat.diagnose`.
    n_jobs : int, optional
        Threads to use.
    progress : callable, optional
        Called with the rows done and their total.
    **options
        What is known about the recordings, as in :func:`fastfeat.extract`: ``rpm`` or
        ``tachometer``, ``geometry``, ``fs``, ``unit``, ``channel``, ``assets`` and so on.

    Returns
    -------
    Ranking
        With ``table``, ``worst`` and ``failures``.

    Examples
    --------
    >>> import fastfeat as ff
    >>> fleet = ff.datasets.simulated(labels=["healthy", "outer"], n_bearings=1, severity=(1, 2))
    >>> diagnose_all(fleet).table["verdict"].tolist()
    ['outer', 'outer', 'healthy', 'healthy']
    """
    manifest = resolve_source(source, **options)
    require_columns(described_rows(manifest), ("rpm", "geometry"), "fault lines")

    def diagnose_channels(signal: Signal) -> list[tuple[dict[str, Any], Diagnosis]]:
        row = without_clashes(signal.row, ["severity", "onset", "flags"]) | {"fs": signal.known_fs}
        diagnoses = _diagnose(signal, band, n_jobs if len(manifest) == 1 else 1)
        return [
            (row | {"channel": channel} | _columns(found), found)
            for channel, found in zip(signal.channels, diagnoses, strict=True)
        ]

    log, ranked, worst = BatchLog(), [], list[Diagnosis]()
    for result in map_signals(diagnose_channels, manifest, log, n_jobs=n_jobs, progress=progress):
        for row, found in chain.from_iterable(result.values):
            ranked.append((found.urgency, row))
            worst.append(found)
        worst = sorted(worst, key=lambda found: found.urgency, reverse=True)[:KEPT_IN_FULL]
    log.conclude(any_usable=bool(worst))
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    return Ranking(pd.DataFrame([row for _, row in ranked]), log.failures, worst)


def _diagnose(signal: Signal, band: BandChoice, n_jobs: int | None) -> list[Diagnosis]:
    """One diagnosis for each channel."""
    for name, fact in {"rpm": signal.tachometer or signal.rpm, "geometry": signal.geometry}.items():
        if fact is None:
            raise ValueError(f"its {name} is not known: give it with --{name}, or in the manifest")
    geometry, tachometer = as_geometry(signal.geometry or ""), signal.tachometer
    stands = signal.rpm == 0 and not tachometer
    reason, rpm = STANDS if stands else NOT_VIBRATION, signal.rpm or 0.0
    found = [skipped(reason, rpm, geometry, index) for index in range(len(signal.channels))]
    sensors = zip(signal.channels, signal.units, strict=True)
    chosen = [index for index, sensor in enumerate(sensors) if is_vibration(*sensor)]
    if stands or not chosen:
        return found
    rows = slice(None) if len(chosen) == len(found) else chosen
    judged = diagnose_in_pieces(
        lambda start, stop: signal.read(start, stop)[rows],
        signal.length,
        [signal.units[i] if standard_unit(signal.units[i]) in MM_PER_S2 else None for i in chosen],
        fs=signal.known_fs,
        rpm=signal.rpm_range or signal.rpm,
        geometry=geometry,
        read_tachometer=tachometer.read if tachometer else None,
        pulses_per_turn=tachometer.pulses_per_turn if tachometer else 1,
        band=band,
        n_jobs=n_jobs,
    )
    for index, own in zip(chosen, judged, strict=True):
        found[index] = replace(_with_gaps(own, signal), channel=index)
    return found


def _with_gaps(found: Diagnosis, signal: Signal) -> Diagnosis:
    """Gaps blur lines, so they cast doubt on health, but not on a fault."""
    if not len(signal.gaps):
        return found
    found = replace(found, flags=f"{found.flags}+gap".lstrip("+"))
    unbroken = np.diff(signal.gaps, prepend=0, append=signal.length).max() / signal.known_fs
    if found.verdict != "healthy" or unbroken * found.rpm / 60 >= SEGMENT_TURNS / 4:
        return found
    reason = f"No fault's lines stand out, but gaps may blur them: {unbroken:.2g} s is the longest"
    return replace(found, verdict="inconclusive", reason=f"{reason} stretch without one.")


def _columns(found: Diagnosis) -> dict[str, Any]:
    return {
        "verdict": found.verdict,
        "severity": found.severity,
        **{f"score_{fault}": score for fault, score in found.scores.items()},
        "rpm_used": found.rpm,
        "onset": np.nan if found.onset is None else found.onset,
        "flags": found.flags,
        "reason": found.reason,
    }
