"""Raise and clear alarms, at the point where the vibration starts and not where it is heard."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastfeat.features.levels import SERIES
from fastfeat.monitoring.baseline import (
    BEYOND_LOAD,
    IMPACTS,
    INDICATORS,
    JUDGED,
    LEARNING,
    LINES,
    RMS,
    Comparison,
    in_a_row,
    stretches,
)
from fastfeat.monitoring.snapshots import UNSTATED
from fastfeat.signal.geometry import FAULTS

ALARM_LEVELS = ("warning", "danger")
# The progress below which a level is back to normal. A limit of its own keeps alarms from flapping.
CALM = 0.5
# In place of a source: a level is the point's own, or most points of its machine rose as much.
OWN, SHARED = -1, -2

# Where nothing says that the channels of a file are on one machine, a source must lead by this.
_CLEAR_LEAD = 2.0
# A point's share of a source's lines varies, but this many times its least is a fault of its own.
_OUTGROWN = 10.0
# Series are the same if their frequencies, or one and twice the other, are this near.
_SAME_LINES = 0.02
# Two points may well be on one bearing.
_MANY_POINTS = 3


class Event(NamedTuple):
    """An indicator that has been high for long enough, at a row of the snapshots."""

    row: int
    level: int
    indicator: int


class Episode(NamedTuple):
    """A sensor's rows from when a level is high to when all are calm, or its life ends."""

    start: int
    stop: int
    cleared: int | None
    """The row at which it clears, unless it stands."""
    events: list[Event]
    """It has none if all that it shows comes from elsewhere."""
    hears_from: int | None
    """The row from which it has shown another point's vibration."""


def find_sources(snapshots: pd.DataFrame, compared: Comparison) -> np.ndarray:
    """For each snapshot and indicator, the place that it hears, or OWN or SHARED."""
    sources = np.full(compared.progress.shape, OWN, np.int32)
    growth = snapshots[list(INDICATORS)].to_numpy() - compared.baseline
    # A source's lines may not have reached its own limit yet. Its RMS counts only once they have.
    lines = compared.progress[:, LINES]
    counts = np.column_stack([lines >= CALM, (lines >= 1).any(axis=1)])
    strength = np.where(counts, growth[:, : RMS + 1], 0)
    hertz = snapshots[[f"{name}_hz" for name in SERIES]].to_numpy()
    places, sensors = snapshots["place"].to_numpy(), snapshots["sensor"].to_numpy()
    moments = pd.factorize(snapshots["time"], sort=True)[0]
    high = np.fmax.reduce(compared.progress, axis=1) >= 1

    machines = snapshots["group"].where(compared.condition >= LEARNING)
    sources[_is_shared(snapshots, compared, machines), RMS] = SHARED
    rows_of: dict[Any, Any] = machines.groupby(machines).indices
    loudest, loudest_at = np.zeros(len(places)), np.full(len(places), OWN)
    for machine, rows in rows_of.items():
        if not high[rows].any():
            continue
        # The strongest point of each series when each was recorded, by the latest snapshots.
        times, when = np.unique(moments[rows], return_inverse=True)
        best, where = np.zeros((len(times), RMS + 1)), np.zeros((len(times), RMS + 1), int)
        for own in np.split(rows, np.flatnonzero(np.diff(sensors[rows])) + 1):
            if strength[own].any():
                latest = np.searchsorted(moments[own], times, "right") - 1
                theirs = np.where(latest[:, np.newaxis] >= 0, strength[own[latest]], 0)
                where = np.where(theirs > best, own[latest, np.newaxis], where)
                best = np.maximum(theirs, best)
        lead = np.arange(len(times)), best[:, LINES].argmax(axis=1)
        loudest[rows], loudest_at[rows] = best[lead][when], places[where[lead]][when]
        when, listeners = when[high[rows]], rows[high[rows]]
        best, where = best[when] / (_CLEAR_LEAD if machine == UNSTATED else 1), where[when]
        other = (places[where] != places[listeners, np.newaxis]) & (best > 0)
        for series in range(len(SERIES)):
            ratio = np.abs(np.log2(hertz[listeners] / hertz[where[:, series], series, np.newaxis]))
            same = np.minimum(ratio, np.abs(ratio - 1)) < np.log2(1 + _SAME_LINES)
            # The clearest series at a distance may be any of those that a named fault brings.
            same[:, IMPACTS] |= series < IMPACTS
            heard = same & other[:, [series]] & (best[:, [series]] > growth[listeners, LINES])
            sources[listeners, LINES] = np.where(
                heard, places[where[:, [series]]], sources[listeners, LINES]
            )
        heard = other[:, RMS] & (best[:, RMS] > growth[listeners, RMS])
        sources[listeners[heard], RMS:] = places[where[heard, RMS], np.newaxis]
    outgrown = _has_outgrown(snapshots, loudest, loudest_at)[:, np.newaxis]
    sources[:, LINES][outgrown & (sources[:, LINES] == loudest_at[:, np.newaxis])] = OWN
    return sources


def _has_outgrown(snapshots: pd.DataFrame, loudest: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Where a point shows far more of its machine's loudest lines than once reached it."""
    share = snapshots[list(SERIES)].max(axis=1) / np.where(loudest > 0, loudest, np.nan)
    # Of two snapshots in a row, so that one odd snapshot of the source does not set it.
    twice = np.maximum(share, share.groupby(snapshots["sensor"]).shift())
    least = pd.Series(twice).groupby([snapshots["sensor"], snapshots["life"], at]).cummin()
    return (share > _OUTGROWN * least).to_numpy()


def _is_shared(snapshots: pd.DataFrame, compared: Comparison, machines: pd.Series) -> np.ndarray:
    """Where the RMS is high only by what a whole machine shows, as it does after a restart."""
    baseline, warning = compared.baseline[:, RMS], compared.warning[:, RMS]
    rms, together = snapshots["steady_rms"], [machines, snapshots["time"]]
    if not (high := (compared.progress[:, RMS] >= 1) & machines.notna().to_numpy()).any():
        return high
    usual = (rms / baseline).groupby(together).transform("median").clip(upper=BEYOND_LOAD)
    many = snapshots["place"].groupby(together).transform("nunique") >= _MANY_POINTS
    return high & (many & (rms < usual * warning)).to_numpy()


def find_episodes(
    snapshots: pd.DataFrame, compared: Comparison, sources: np.ndarray, persistence: int
) -> Iterator[Episode]:
    """Those of every sensor. Snapshots that are not judged neither raise nor clear anything."""
    levels, sensors = snapshots[list(INDICATORS)].to_numpy(), snapshots["sensor"].to_numpy()
    high = compared.progress >= 1
    own = _leading_fault_only(high & (sources == OWN), levels)
    by_level = np.stack([own, own & (levels >= compared.danger)], axis=1)
    highest = np.fmax.reduce(compared.progress, axis=1)
    calm = ~(highest >= CALM)
    judged = (compared.condition == JUDGED) | ~np.isnan(highest)
    for life in stretches(snapshots, "sensor", "life"):
        if not high[life].any():
            continue
        rows = life.start + np.flatnonzero(judged[life])
        unknown = np.isnan(compared.progress[rows])
        starts = rows[in_a_row(high[rows], persistence, unknown).any(axis=1)]
        lasting = in_a_row(by_level[rows], persistence, unknown[:, np.newaxis])
        hearing = in_a_row((high[rows] & (sources[rows] >= 0)).any(axis=1), persistence)
        while len(starts):
            # A baseline that was learned during an alarm would take the damage for normal.
            valid = (compared.condition[rows] == JUDGED) & (compared.learned_at[rows] <= starts[0])
            later = rows[valid & (rows > starts[0])]
            stop = next(iter(later[in_a_row(calm[later], 2 * persistence)]), life.stop)
            during = slice(*np.searchsorted(rows, [starts[0], stop]))
            firsts = rows[during][lasting[during].argmax(axis=0)]
            found = np.argwhere(lasting[during].any(axis=0)).tolist()
            events = [Event(int(firsts[level, which]), level, which) for level, which in found]
            cleared: int | None = int(stop)
            if stop == len(sensors) or sensors[stop] != sensors[life.start]:
                cleared = _next_repair(snapshots, stop - 1)
            heard = rows[during][hearing[during]].tolist()
            yield Episode(int(starts[0]), int(stop), cleared, events, next(iter(heard), None))
            starts = starts[starts > stop]


def _next_repair(snapshots: pd.DataFrame, last: int) -> int | None:
    """Where a point's other sensors show a repair, after the ``last`` row of one that has gone."""
    places, lives = snapshots["place"].to_numpy(), snapshots["life"].to_numpy()
    times = snapshots["time"].array
    rows = np.arange(*np.searchsorted(places, [places[last], places[last] + 1]))
    rows = rows[np.asarray(times[rows] > times[last]) & (lives[rows] != lives[last])]
    return int(rows[times[rows].argmin()]) if len(rows) else None


def _leading_fault_only(high: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A strong fault's sidebands reach the others' lines, and any fault may bring the cage's."""
    faults = slice(len(FAULTS))
    amplitudes = np.where(high[:, faults], levels[:, faults], 0)
    cage = FAULTS.index("cage")
    amplitudes[np.delete(amplitudes, cage, axis=1).any(axis=1), cage] = 0
    high[:, faults] &= np.arange(len(FAULTS)) == amplitudes.argmax(axis=1, keepdims=True)
    return high


def list_alarms(snapshots: pd.DataFrame, episodes: list[Episode]) -> pd.DataFrame:
    """The events that are news at their point: a higher level, or a fault not named before.

    ``raised`` and ``cleared`` are rows of the snapshots, and -1 while the alarm stands. A point's
    alarms clear together, once none of its channels has one left.
    """
    places, moments = snapshots["place"].to_numpy(), pd.factorize(snapshots["time"], sort=True)[0]
    groups: list[tuple[list[Event], list[int]]] = []
    place, end = -1, 0.0
    alarmed = [episode for episode in episodes if episode.events]
    for episode in sorted(alarmed, key=lambda e: (places[e.start], moments[min(e.events).row])):
        if places[episode.start] != place or moments[min(episode.events).row] > end:
            place, end = places[episode.start], -1
            groups.append(([], [-1]))
        events, cleared = groups[-1]
        events += episode.events
        if episode.cleared is None:
            end, cleared[0] = np.inf, -1
        elif moments[episode.cleared] > end:
            end, cleared[0] = moments[episode.cleared], episode.cleared

    alarms = []
    for events, (cleared_at,) in groups:
        fault, reached, named_before = None, -1, set()
        ranked = sorted(events, key=lambda e: (moments[e.row], e.indicator >= IMPACTS, -e.level))
        for row, level, indicator in ranked:
            named = FAULTS[indicator] if indicator < IMPACTS else None
            if level > reached or (named and named not in named_before):
                fault, reached = named or fault, max(level, reached)
                named_before.add(named)
                alarms.append(
                    (row, cleared_at, fault, ALARM_LEVELS[reached], INDICATORS[indicator])
                )
    table = pd.DataFrame(alarms, columns=["raised", "cleared", "fault", "level", "indicator"])
    return table.astype(dict.fromkeys(table.columns, "str") | {"raised": int, "cleared": int})
