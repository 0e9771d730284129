"""What monitoring found, as tables and in plain words."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastfeat.errors import Failure, abbreviate, printable
from fastfeat.features.levels import ZONES, zone_limits, zone_numbers
from fastfeat.monitoring.alarms import ALARM_LEVELS, CALM, SHARED, Episode, list_alarms
from fastfeat.monitoring.baseline import (
    FAULTY_SCORE,
    IMPACTS,
    INDICATORS,
    JUDGED,
    LEARNING,
    NO_SIGNAL,
    RMS,
    STOPPED,
    VELOCITY,
    Comparison,
    stretches,
)
from fastfeat.monitoring.snapshots import LEVELS, UNSTATED
from fastfeat.signal.geometry import FAULTS

STATES = ("danger", "warning", "no signal", "hears", "learning", "stopped", "normal")
"""Worst first."""
PARTS = {"inner": "inner race", "outer": "outer race", "ball": "rolling elements", "cage": "cage"}
MAX_PRINTED = 20

_STATE_OF = {NO_SIGNAL: "no signal", STOPPED: "stopped", LEARNING: "learning", JUDGED: "normal"}
# A point is overdue after this many times the longest gap that it has had.
_OVERDUE = 5


@dataclass(frozen=True, eq=False)
class Monitoring:
    """What :func:`fastfeat.monitor` found. ``fastfeat.report.write_monitoring`` makes it a page.

    Attributes
    ----------
    status : DataFrame
        One row per point, worst first: its ``state``, the ``fault``, ``since`` when, the
        ``source`` that it hears, the ``rise`` of its ``indicator`` over the baseline, its ISO
        ``zone``, its ``last`` snapshot and the ``reason`` in words.
    alarms : DataFrame
        One row per alarm, in order of time: ``point``, ``raised``, ``cleared`` (empty while it
        stands), ``fault`` (empty if no part can be named), ``level`` and ``indicator``.
    trends : DataFrame
        One row per snapshot and channel: its ``state``, ``rpm_used`` and levels, and each
        indicator's baseline and limits, as in ``outer_baseline``, ``outer_warning`` and
        ``outer_danger``. Its index is the snapshot's first row in ``table``.
    table : DataFrame
        The table of levels that all this was read from.
    failures : list of dict
        The ``path`` and ``cause`` of each file that could not be used.
    manifest : DataFrame or None
        The recordings, unless the source was a table.
    """

    status: pd.DataFrame
    alarms: pd.DataFrame
    trends: pd.DataFrame
    table: pd.DataFrame
    failures: list[Failure]
    manifest: pd.DataFrame | None

    @property
    def counts(self) -> dict[str, int]:
        """The number of points in each state that occurs, worst first."""
        return {str(k): int(n) for k, n in self.status["state"].value_counts(sort=False).items()}

    def to_dict(self) -> dict[str, Any]:
        """Plain values: the worst state, the counts, ``status``, ``alarms`` and ``failures``."""
        tables = {
            name: json.loads(table.to_json(orient="records", date_format="iso", date_unit="s"))
            for name, table in (("status", self.status), ("alarms", self.alarms))
        }
        worst = {"state": self.status["state"].iloc[0], "counts": self.counts}
        return worst | tables | {"failures": self.failures}

    def __repr__(self) -> str:
        shown = self.status.head(MAX_PRINTED)
        names = [full_name(row) for row in shown.to_dict("records")]
        width = min(max(map(len, names)), 40)
        lines = [
            f"{name:<{width}}  {row.state:<9}  {row.reason}"
            for name, row in zip(names, shown.itertuples(), strict=True)
        ]
        counts = ", ".join(f"{count:,} {state}" for state, count in self.counts.items())
        cut = f" The first {len(shown)} are shown." * (len(shown) < len(self.status))
        total = f"{len(self.status):,} point{'s' * (len(self.status) > 1)}: {counts}.{cut}"
        return printable("\n".join([*lines, total]))


def full_name(row: Any) -> str:
    """A point's name, after that of its machine."""
    name = f"point {row['point']}" if row["point"].isdecimal() else row["point"]
    return name if pd.isna(row["machine"]) else f"{row['machine']}, {name}"


def time_text(time: Any, *, clock: bool = True) -> str:
    if not isinstance(time, pd.Timestamp):
        return f"no. {time:.12g}"
    day = f"{time.day} {time:%b %Y}"
    if not clock or time == time.normalize():
        return day
    return f"{day} {time:%H:%M} {time.tzname() or ''}".rstrip()


def _rounded(factor: float) -> str:
    return f"{float(f'{factor:.2g}'):,g}"


@dataclass
class Findings:
    """The steps' results, row by row of ``snapshots``, from which the tables are made."""

    snapshots: pd.DataFrame
    compared: Comparison
    sources: np.ndarray
    episodes: list[Episode]
    first_size: int
    persistence: int

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The status, the alarms and the trends."""
        trends, listed = self._trends(), list_alarms(self.snapshots, self.episodes)
        at = self.snapshots.iloc[listed["raised"]].reset_index(drop=True)
        times = self.snapshots["time"].array
        alarms = listed.assign(
            raised=at["time"], cleared=times.take(listed["cleared"].to_numpy(), allow_fill=True)
        )
        alarms.insert(0, "point", at["point"].astype("str"))
        alarms["machine"] = at["machine"].astype("str")
        standing = listed.assign(place=at["place"])[listed["cleared"] < 0]
        status = _Status(self, trends, standing).table()
        return status, alarms.sort_values("raised", kind="stable", ignore_index=True), trends

    def _trends(self) -> pd.DataFrame:
        snapshots, compared = self.snapshots, self.compared
        states = np.array([STATES.index(state) for state in _STATE_OF.values()])[compared.condition]
        for episode in self.episodes:
            if episode.hears_from is not None:
                states[episode.hears_from : episode.stop] = STATES.index("hears")
            for row, level, _ in sorted(episode.events, key=lambda event: event.level):
                states[row : episode.stop] = STATES.index(ALARM_LEVELS[level])
        for condition in (NO_SIGNAL, STOPPED):
            states[compared.condition == condition] = STATES.index(_STATE_OF[condition])
        zones = np.full(len(snapshots), -1)
        for name, rows in snapshots.groupby("machine_class", observed=True).indices.items():
            found = zone_numbers(snapshots["velocity_rms"].to_numpy()[rows], zone_limits(name))
            zones[rows] = np.nan_to_num(found) - 1
        limits = {
            f"{name}_{kind}": getattr(compared, kind)[:, index]
            for index, name in enumerate(INDICATORS)
            for kind in ("baseline", *ALARM_LEVELS)
        }
        return snapshots[["point", "machine", "channel", "time", "rpm_used", *LEVELS]].assign(
            state=pd.Categorical.from_codes(states, pd.Index(STATES)),
            zone=pd.Categorical.from_codes(zones, pd.Index(list(ZONES))),
            **limits,
        )


class _Status:
    """Says how each point stands now, and why."""

    def __init__(self, findings: Findings, trends: pd.DataFrame, standing: pd.DataFrame) -> None:
        self.findings, self.compared, snapshots = findings, findings.compared, findings.snapshots
        self.times, self.places = snapshots["time"].array, snapshots["place"].to_numpy()
        self.moments = pd.factorize(snapshots["time"], sort=True)[0]
        self.latest = self.times[int(self.moments.argmax())]
        self.levels = snapshots[list(INDICATORS)].to_numpy()
        self.scores = snapshots[[f"{fault}_score" for fault in FAULTS]].to_numpy()
        self.hertz = snapshots["impacts_hz"].to_numpy()
        self.states, self.zones = (trends[name].cat.codes.to_numpy() for name in ("state", "zone"))
        self.names = snapshots.drop_duplicates("place").set_index("place")[["point", "machine"]]
        self.lives: dict[int, dict[int, slice]] = {}
        sensors = snapshots["sensor"].to_numpy()
        for life in stretches(snapshots, "sensor", "life"):
            self.lives.setdefault(self.places[life.start], {})[sensors[life.start]] = life
        self.groups = snapshots["group"].to_numpy()
        ends = (life.stop - 1 for lives in self.lives.values() for life in lives.values())
        self.running = {
            (self.groups[row], self.moments[row])
            for row in ends
            if self.compared.condition[row] == JUDGED and self.groups[row] >= UNSTATED
        }
        self.alarms: dict[int, list[Any]] = {}
        for alarm in standing.itertuples():
            self.alarms.setdefault(alarm.place, []).append(alarm)  # type: ignore[arg-type]
        self.hearing = {
            self.places[episode.start]: episode
            for episode in findings.episodes
            if episode.cleared is None and episode.hears_from is not None
        }

    def table(self) -> pd.DataFrame:
        rows = [self._row(place, list(lives.values())) for place, lives in self.lives.items()]
        found = pd.DataFrame(rows, list(self.lives))
        for name in ("since", "last"):
            found[name] = self.times.take(found[name].to_numpy())
        columns = ["point", "machine", "state", "fault", "since", "source", "indicator", "rise"]
        status = self.names.join(found).reindex(columns=[*columns, "zone", "last", "reason"])
        texts = status.columns.difference(["since", "last", "rise"])
        status = status.astype(dict.fromkeys(texts, "str"))
        status["rank"] = status["state"].map(STATES.index)
        status = status.sort_values(["rank", "rise"], ascending=[True, False], kind="stable")
        return status.drop(columns="rank").reset_index(drop=True)

    def _row(self, place: int, lives: list[slice]) -> dict[str, Any]:
        """``lives`` has the rows of each of the point's sensors since its last repair."""
        last = max(self.moments[life.stop - 1] for life in lives)
        current = [life for life in lives if self.moments[life.stop - 1] == last]
        life = min(current, key=lambda life: self.states[life.stop - 1])
        row = self._unalarmed(life)
        if place in self.alarms or place in self.hearing:
            lost = f" {row['reason']}" * (row["state"] in ("stopped", "no signal"))
            row = self._alarmed(place, lives) if place in self.alarms else self._hearing(place)
            row["reason"] += lost
        zone = max(self.zones[self._recent(life)[-1:]].max(initial=-1) for life in current)
        if zone >= 0:
            row["zone"] = ZONES[zone]
            row["reason"] += f" Its velocity is in ISO zone {ZONES[zone]}." * (ZONES[zone] >= "C")
        return row | {"last": life.stop - 1}

    def _recent(self, life: slice, least: int = LEARNING) -> np.ndarray:
        """The last few rows in which the machine ran."""
        rows = life.start + np.flatnonzero(self.compared.condition[life] >= least)
        return rows[-self.findings.persistence :]

    def _rises(self, life: slice) -> np.ndarray:
        """Each indicator over its baseline, at the last snapshots that have one."""
        rows = life.start + np.flatnonzero((self.compared.baseline[life] > 0).any(axis=1))
        rows = rows[-self.findings.persistence :]
        if not len(rows):
            return np.full(len(INDICATORS), np.nan)
        return np.sort(self.levels[rows] / self.compared.baseline[rows], axis=0)[
            (len(rows) - 1) // 2
        ]

    def _when(self, row: int) -> str:
        return time_text(self.times[row])

    def _alarmed(self, place: int, lives: list[slice]) -> dict[str, Any]:
        alarms = self.alarms[place]
        first, latest = alarms[0], alarms[-1]
        rises = np.fmax.reduce([self._rises(life) for life in lives])
        named = [alarm for alarm in alarms if alarm.indicator in FAULTS]
        lead = max(
            named or alarms, key=lambda a: np.nan_to_num(rises[INDICATORS.index(a.indicator)])
        )
        index = INDICATORS.index(lead.indicator)
        since = self._when(next(a for a in alarms if a.indicator == lead.indicator).raised)
        what = {
            IMPACTS: f"Impacts that repeat at {self.hertz[lead.raised]:.0f} Hz, from no part that "
            "can be named,",
            RMS: "Raised vibration, from no part that can be named,",
            VELOCITY: "Raised velocity, as from unbalance, misalignment or looseness,",
        }.get(index) or f"Damage to the {PARTS[lead.indicator]},"
        reason = f"{what} since {since}."
        if index < RMS:
            reason += f" The impacts are {_rounded(rises[index])} times their baseline"
            overall = f", and the overall vibration {_rounded(rises[RMS])} times"
            reason += overall * bool(rises[RMS] > 0) + "."
        else:
            reason += f" It is {_rounded(rises[index])} times its baseline."
        if self._when(first.raised) != since:
            reason += f" The first alarm came on {self._when(first.raised)}."
        danger = next((alarm for alarm in alarms if alarm.level == "danger"), None)
        if danger and self._when(danger.raised) != since:
            reason += f" It passed the danger limit on {self._when(danger.raised)}."
        others = dict.fromkeys(PARTS[a.fault] for a in named if a.fault != lead.fault)
        if others:
            reason += f" The {' and the '.join(others)} showed damage too."
        recent = np.concatenate([self._recent(life, JUDGED) for life in lives])
        if not named:
            reason += max(map(self._old_lines, lives))
        elif len(recent) and not (self.compared.progress[recent, index] >= CALM).any():
            reason += " Those impacts no longer stand out: if it was repaired, list the repair."
        found = {"state": latest.level, "fault": lead.fault if named else None}
        return found | {
            "since": first.raised,
            "indicator": lead.indicator,
            "rise": rises[index],
            "reason": reason.replace(" on no. ", " at no. "),
        }

    def _hearing(self, place: int) -> dict[str, Any]:
        episode = self.hearing[place]
        since = episode.hears_from or episode.start
        heard = self.findings.sources[since : episode.stop]
        source = self.names.loc[np.bincount(heard[heard >= 0]).argmax()]
        rises = self._rises(slice(episode.start, episode.stop))
        index = int((heard >= 0).sum(axis=0).argmax())
        name = full_name({"point": source["point"], "machine": None})
        return {
            "state": "hears",
            "since": since,
            "source": source["point"],
            "indicator": INDICATORS[index],
            "rise": rises[index],
            "reason": f"Since {self._when(since)} it has picked up vibration from {name}, "
            "where that is stronger.",
        }

    def _unalarmed(self, life: slice) -> dict[str, Any]:
        last, conditions = life.stop - 1, self.compared.condition[life]
        state = _STATE_OF[conditions[-1]]
        # Stops and gaps do not interrupt a normal spell.
        kinds = STATES.index("hears") + 1 if state == "normal" else len(STATES)
        unlike = (self.states[life] != self.states[last]) & (self.states[life] < kinds)
        unlike &= (state != "normal") | (conditions != NO_SIGNAL)
        since = min(life.start + np.flatnonzero(unlike).max(initial=-1) + 1, last)
        if self._is_overdue(life):
            reason = f"Nothing has been recorded since {self._when(last)}."
            return {"state": "no signal", "since": last, "reason": reason}
        if state == "stopped" and (self.groups[last], self.moments[last]) in self.running:
            reason = f"Quiet since {self._when(since)}, while its machine runs: check the sensor."
            return {"state": "no signal", "since": since, "reason": reason}
        rise = self._rises(life)[RMS] if state == "normal" else np.nan
        high = (self.compared.progress[last] >= 1).any()
        count = int((conditions >= LEARNING).sum())
        reason = {
            "no signal": f"No usable signal since {self._when(since)}: check the sensor.",
            "stopped": f"Quiet since {self._when(since)}: it has stopped, or the sensor is off.",
            "learning": "Too little history at this speed to say what has changed."
            if count > 2 * self.findings.first_size
            else f"Too little history to say what has changed: {count} snapshot{'s' * (count != 1)}"
            f", where the baseline takes {self.findings.first_size} at one speed.",
            "normal": f"The last snapshot is high, but an alarm takes {self.findings.persistence} "
            "in a row."
            if high
            else f"Within its limits. The vibration is {rise:.0%} of its baseline.",
        }[state]
        if state == "normal" and self.findings.sources[last, RMS] == SHARED:
            reason = f"The vibration is {rise:.0%} of its baseline, like the rest of the machine's."
        if state in ("learning", "normal") and not high:
            reason += self._old_lines(life)
        indicator = INDICATORS[RMS] if state == "normal" else None
        return {
            "state": state,
            "since": since,
            "indicator": indicator,
            "rise": rise,
            "reason": reason,
        }

    def _old_lines(self, life: slice) -> str:
        """Words on a fault that raised no alarm, as it was there while the baseline was learned."""
        recent = self._recent(life)
        clear = (self.scores[recent] >= FAULTY_SCORE).all(axis=0) & bool(len(recent))
        parts = abbreviate([PARTS[fault] for fault in np.array(FAULTS)[clear]], 2, " and the ")
        return f" Impacts on the {parts} stand out, though: run diagnose." * bool(clear.any())

    def _is_overdue(self, life: slice) -> bool:
        """Running numbers of different points need not count alike, so only dates can tell."""
        times = self.times[life]
        if times.dtype.kind != "M" or len(times) <= self.findings.first_size:
            return False
        behind = self.latest - times[-1]
        return behind > pd.Timedelta(0) and behind > _OVERDUE * (times[1:] - times[:-1]).max()
