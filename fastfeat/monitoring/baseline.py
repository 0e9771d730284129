"""Compare each snapshot of a sensor with a baseline that was learned from earlier ones."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from fastfeat.features.levels import OCTAVES, SERIES, zone_limits
from fastfeat.signal.geometry import FAULTS

INDICATORS = (*SERIES, "steady_rms", "velocity_rms")
LINES, IMPACTS, RMS, VELOCITY = slice(len(SERIES)), len(FAULTS), len(SERIES), len(SERIES) + 1
NO_SIGNAL, STOPPED, LEARNING, JUDGED = range(4)

# A level is high once it has risen by both this factor and this many standard deviations.
LEAST_RISE = np.array([*[1.5] * len(SERIES), 1.15, 2.5])
DEVIATIONS = np.array([*[4] * len(SERIES), 3, 4])
DANGER = np.array([*[5] * len(SERIES), 2.5, 2.5])
"""The danger limit over the warning limit."""
# Load scales the whole signal. Damage also makes lines stand out further, or tilts the spectrum.
LEAST_SCORE_RISE, SCORE_DEVIATIONS = 0.5, 3
# The lowest octave may hold harmonics of the shaft that are too close to be told from noise.
LEAST_TILT, TILT_DEVIATIONS = np.array([1.5, *[1.25] * (len(OCTAVES) - 1)]), 3
# Load may raise a gear's tones alone. Damage gives the noise at least this share of the RMS's rise.
FLOOR_SHARE = 0.5
CLEAR_SCORE = 3.0
# Sound bearings stay below this. Such lines count even where a gear's tones hide their amplitude.
FAULTY_SCORE = 4.0
# With a machine class, a velocity that has grown by less than this share of zone C's is no matter.
ZONE_SHARE = 0.25
# This far above the warning limit, a level counts even if it looks like load.
BEYOND_LOAD = 2.0

# The baseline's size, and the snapshots after which it is used, as multiples of its first size.
# It lags, since a baseline that keeps up with a slow rise would never show it.
_STAGES = ((1, 1), (2, 3), (4, 6), (8, 12))
# The scatter of fewer snapshots than this is uncertain, so limits are wider.
_ENOUGH_SNAPSHOTS = 48
# A baseline serves the speeds within this factor. A fault's lines depend less on the speed.
_SAME_SPEED, _SAME_SPEED_FOR_LINES = 1.12, 1.5
# The noise floor of a machine that stands is lower by at least this factor. A step up by the second
# factor is a start whatever came before, and by the first if that was a sensor's flat noise.
STOP, START = 5, 30
# Damage never takes the shaft's tone away. If that falls by this factor, the speed has changed.
_MOVED = 3
# A sensor has failed if its drift is this share of the RMS, and more than any RMS at first.
_DRIFTING = 0.5
# Impacts are the same if their rates are this near, in Hz or in multiples of the stated speed.
_SAME_RATE = 0.04
# Spikes that raise the RMS by this factor may be most of the velocity.
_SPIKED = 1.2

# The columns of the values that are compared: logs, but for the scores, which are logs already.
_FAULTS, _LEVELS = slice(len(FAULTS)), slice(len(INDICATORS))
_RATE, _FLOOR, _SPEED = -3, -2, -1
_SCORES = slice(_LEVELS.stop, _LEVELS.stop + len(SERIES))
_TILTS = slice(_SCORES.stop, _SCORES.stop + len(OCTAVES))


@dataclass
class Comparison:
    """Arrays with a row for each snapshot and, but for the first two, a column per indicator."""

    condition: np.ndarray
    """NO_SIGNAL, STOPPED, LEARNING or JUDGED."""
    learned_at: np.ndarray
    """The row from which its baseline was first used."""
    baseline: np.ndarray
    warning: np.ndarray
    danger: np.ndarray
    progress: np.ndarray
    """0 at the baseline and 1 where every condition of a warning is met. NaN if not judged."""

    @classmethod
    def empty(cls, n: int) -> Self:
        tables = (np.full((n, len(INDICATORS)), np.nan, np.float32) for _ in range(4))
        return cls(np.full(n, LEARNING, np.int8), np.zeros(n, int), *tables)


def stretches(snapshots: pd.DataFrame, *columns: str) -> list[slice]:
    """The runs of rows in which these columns of numbers stay the same."""
    changes = np.flatnonzero(np.diff(snapshots[list(columns)].to_numpy(), axis=0).any(axis=1))
    return [slice(*ends) for ends in pairwise([0, *(changes + 1).tolist(), len(snapshots)])]


def in_a_row(holds: np.ndarray, count: int, unknown: np.ndarray | bool = False) -> np.ndarray:
    """Where something has held for the last ``count`` rows, not counting the ``unknown`` ones."""
    total = holds.cumsum(axis=0)
    at_last_break = np.maximum.accumulate(np.where(holds | unknown, 0, total), axis=0)
    return holds & (total - at_last_break >= count)


def compare(snapshots: pd.DataFrame, first_size: int, persistence: int) -> Comparison:
    """Every snapshot against its sensor's baseline, which starts anew with each life."""
    result = Comparison.empty(len(snapshots))
    rpm, rms = snapshots["rpm"].to_numpy(), snapshots["steady_rms"].to_numpy()
    result.condition[~(rms > 0)] = NO_SIGNAL
    result.condition[rpm == 0] = STOPPED
    classes = snapshots["machine_class"].cat
    zones = np.array([*map(zone_limits, classes.categories), [np.nan] * 3])[classes.codes]
    with np.errstate(divide="ignore", invalid="ignore"):
        octaves = np.log(snapshots[OCTAVES].to_numpy())
        floor = np.sqrt(np.exp(2 * octaves).sum(axis=1))
        floor = np.where(floor > 0, floor, rms)
        columns = [
            np.log(snapshots[list(INDICATORS)].to_numpy()),
            snapshots[[f"{name}_score" for name in SERIES]].to_numpy(),
            octaves - octaves[:, 1:].mean(axis=1, keepdims=True),
            np.log(snapshots["impacts_hz"].to_numpy()),
            np.log(floor),
            np.log(rpm),
        ]
        values = np.column_stack(columns)
        values[np.isinf(values)] = np.nan
        values[snapshots["rms"].to_numpy() > _SPIKED * rms, VELOCITY] = np.nan
        whole, drift = snapshots["rms"].to_numpy(), snapshots["drift"].to_numpy()
        shaft = snapshots[["shaft1", "shaft2"]].to_numpy()
        silent = snapshots["running"].to_numpy() == 0
        judge = _Judge(
            values, floor, whole, drift, shaft, silent, zones, first_size, persistence, result
        )
        for life in stretches(snapshots, "sensor", "life"):
            judge.life(life.start + np.flatnonzero(result.condition[life] == LEARNING))
    return result


@dataclass
class _Judge:
    """Fills ``result``. Its methods take the numbers of some rows, in order of time."""

    values: np.ndarray
    floor: np.ndarray
    rms: np.ndarray
    drift: np.ndarray
    shaft: np.ndarray
    """The amplitudes at once and twice the stated speed."""
    silent: np.ndarray
    """Where no machine can be heard."""
    zones: np.ndarray
    first_size: int
    persistence: int
    result: Comparison
    compared: dict[tuple[bytes, bytes], tuple[np.ndarray, ...]] = field(default_factory=dict)
    """At a steady speed, the faults and the other indicators ask for the same comparisons."""

    def life(self, rows: np.ndarray) -> None:
        self.compared.clear()
        condition, size = self.result.condition, self.first_size
        usual = self.rms[rows[:size]].max(initial=0)
        drifting = self.drift[rows] > np.maximum(_DRIFTING * self.rms[rows], usual)
        condition[rows[drifting]] = NO_SIGNAL
        rows = rows[~drifting]
        while len(rows):
            rows, later = np.split(rows, [self._first_start(rows)])
            for alike in self._by_speed(rows, _SAME_SPEED):
                # Until the first snapshots are all in, nothing says that some of them are stops.
                condition[alike[size:]] = STOPPED
                for running in self._by_shaft_tone(self._running(alike)):
                    condition[running] = LEARNING
                    condition[running[size:]] = JUDGED
                    self.result.learned_at[running] = running[min(size, len(running) - 1)]
                    self._learn_and_judge(running, slice(IMPACTS, None))
            for alike in self._by_speed(rows, _SAME_SPEED_FOR_LINES):
                running = self._running(alike)
                self._learn_and_judge(running[condition[running] != STOPPED], _FAULTS)
            # A standby machine may stand for most of the snapshots after its start too.
            stops = self.silent[later] & (self.floor[later] < self.floor[later[:1]] / STOP)
            condition[later[stops]] = STOPPED
            rows = later[~stops]

    def _running_floor(self, rows: np.ndarray) -> float:
        """The upper quartile of the first snapshots, since many of them may be stops."""
        first = np.sort(self.floor[rows[: self.first_size]])
        return first[3 * len(first) // 4]

    def _first_start(self, rows: np.ndarray) -> int:
        """Where it turns out that the machine has only stood so far, or else the end."""
        rise, n = self.floor[rows] / self._running_floor(rows), max(1, self.persistence - 1)
        if not (rise > STOP).any():
            return len(rows)
        stood = self.silent[rows] & (np.mean(self.silent[rows[: self.first_size]]) > 0.5)
        loud = rise > np.where(stood[: self.first_size].any() & ~stood, STOP, START)
        scores = self.values[rows, _SCORES]
        # With no geometry, any impacts may be a fault's.
        faults = np.fmax.reduce(scores[:, _FAULTS], axis=1)
        loud &= ~(np.where(np.isnan(faults), scores[:, IMPACTS], faults) >= CLEAR_SCORE)
        # One snapshot may have caught the run-up, so this must take one fewer than an alarm.
        sudden = loud & ~in_a_row(rise >= 2, n + 2)
        starts = np.flatnonzero(in_a_row(sudden, n, stood))
        return next(iter(starts[starts >= self.first_size]), len(rows))

    def _by_speed(self, rows: np.ndarray, factor: float) -> list[np.ndarray]:
        """Each group is the first snapshot that is in none yet, and all at about its speed."""
        groups = []
        while len(rows):
            speeds = np.nan_to_num(self.values[rows, _SPEED], nan=-1e9)
            alike = np.abs(speeds - speeds[0]) <= np.log(factor)
            groups.append(rows[alike])
            rows = rows[~alike]
        return groups

    def _by_shaft_tone(self, rows: np.ndarray) -> list[np.ndarray]:
        """The snapshots at the first ones' speed, and any at another that was not stated."""
        least = self.shaft[rows[: self.first_size]].min(axis=0)
        tone = self.shaft[rows, least.argmax()] / least.max()
        gone, back = (np.where(at, rows, -1) for at in (tone < 1 / _MOVED, tone > 2 / _MOVED))
        moved = np.maximum.accumulate(gone) > np.maximum.accumulate(back)
        return [rows[~moved], rows[moved]] if moved.any() else [rows]

    def _running(self, rows: np.ndarray) -> np.ndarray:
        loud = self.floor[rows] >= self._running_floor(rows) / STOP
        return rows[loud | self._shows_a_fault(rows, FAULTY_SCORE)]

    def _shows_a_fault(self, rows: np.ndarray, score: float) -> np.ndarray:
        return np.fmax.reduce(self.values[rows, _SCORES][:, _FAULTS], axis=1) >= score

    def _learn_and_judge(self, rows: np.ndarray, columns: slice) -> None:
        stages = [(size * self.first_size, start * self.first_size) for size, start in _STAGES]
        result, known = self.result, rows[: self.first_size]
        for (size, start), (_, stop) in pairwise([*stages, (0, len(rows))]):
            if start >= len(rows):
                return
            # Once a level has been high, the baseline stays as it is.
            if not in_a_row(result.progress[rows[:start], columns] >= 1, self.persistence).any():
                known = rows[:size]
            now = rows[start:stop]
            if (key := (known.tobytes(), now.tobytes())) not in self.compared:
                baseline = _Baseline.of(self.values[known])
                self.compared[key] = baseline.compare(self.values[now], self.zones[now])
            found = self.compared[key]
            tables = (result.baseline, result.warning, result.danger, result.progress)
            for table, new in zip(tables, found, strict=True):
                table[now, columns] = new[:, columns]


@dataclass
class _Baseline:
    """Of the columns of ``_Judge.values``: their medians, and the rises that count."""

    centre: np.ndarray
    margin: np.ndarray
    learned: np.ndarray
    """The rows that it was learned from."""

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        centre = _median(values)
        # The first is blind to spikes. The second is the smaller after a run-in.
        scatter = np.fmin(1.4826 * _median(np.abs(values - centre)), values.std(axis=0, ddof=1))
        margin = np.zeros_like(centre)
        margin[_LEVELS] = np.fmax(np.log(LEAST_RISE), np.log1p(DEVIATIONS * scatter[_LEVELS]))
        margin[:VELOCITY] *= max(1, np.sqrt(_ENOUGH_SNAPSHOTS / len(values)))
        margin[_SCORES] = np.fmax(LEAST_SCORE_RISE, SCORE_DEVIATIONS * scatter[_SCORES])
        # A tilt only has to be more than noise, so a drift during the run-in does not count.
        noise = 1.4826 / np.sqrt(2) * _median(np.abs(np.diff(values[:, _TILTS], axis=0)))
        margin[_TILTS] = np.fmax(np.log(LEAST_TILT), TILT_DEVIATIONS * noise)
        return cls(centre, margin, values)

    def compare(self, values: np.ndarray, zones: np.ndarray) -> tuple[np.ndarray, ...]:
        """The baseline, the warning and danger limits, and the progress of each snapshot."""
        # Forces from unbalance and impacts grow with up to the square of the speed.
        expected = self.centre[_LEVELS] + 2 * np.fmax(values[:, [_SPEED]] - self.centre[_SPEED], 0)
        rise, margin = values[:, _LEVELS] - expected, self.margin[_LEVELS]
        warning = np.exp(expected + margin)
        danger, progress = warning * DANGER, rise / margin

        beyond_load = rise / (margin + np.log(BEYOND_LOAD))
        tilts = np.abs(values[:, _TILTS] - self.centre[_TILTS]) / self.margin[_TILTS]
        least = FLOOR_SHARE * np.maximum(rise[:, RMS], margin[RMS])
        noisier = (values[:, _FLOOR] - self.centre[_FLOOR]) / least
        reshaped = np.minimum(np.fmax.reduce(tilts, axis=1), noisier)
        unlike_load = np.fmax(reshaped, beyond_load[:, RMS])
        progress[:, RMS] = np.minimum(progress[:, RMS], unlike_load)
        progress[:, LINES] = self._of_lines(values, progress[:, LINES], beyond_load[:, LINES])

        if (zoned := np.isfinite(zones[:, 0])).any():
            usual, velocity = expected[zoned, VELOCITY], values[zoned, VELOCITY]
            zone_c, danger[zoned, VELOCITY] = zones[zoned, 1:].T
            changed = np.maximum(warning[zoned, VELOCITY], np.exp(usual) + ZONE_SHARE * zone_c)
            warning[zoned, VELOCITY] = np.fmin(changed, zone_c)
            # An alarm holds down to a half: for the zone that is 10% below its limit.
            in_zone = 1 + 5 * (velocity - np.log(zone_c))
            grown = (velocity - usual) / (np.log(changed) - usual)
            progress[zoned, VELOCITY] = np.fmax(in_zone, grown)
        return np.exp(expected), warning, danger, progress

    def _of_lines(
        self, values: np.ndarray, amplitude: np.ndarray, beyond_load: np.ndarray
    ) -> np.ndarray:
        """The progress of each series, given that of its amplitude: it must also stand out."""
        scores = values[:, _SCORES]
        clearer = (scores - self.centre[_SCORES]) / self.margin[_SCORES]
        progress = np.minimum(amplitude, np.fmax(clearer, beyond_load))
        progress = np.minimum(progress, scores - CLEAR_SCORE + 1)
        unmistakable = np.minimum(clearer / 2, scores - FAULTY_SCORE + 1)
        faults = np.maximum(progress, unmistakable)[:, _FAULTS]
        if self.centre[_SCORES][IMPACTS] >= CLEAR_SCORE:
            # A drive's or a gear's lines, as strong as they always were, may pass for a fault's.
            usual = (np.abs(amplitude[:, [IMPACTS]]) < 1) & (clearer[:, [IMPACTS]] < 1)
            same = np.abs(values[:, _FAULTS] - values[:, [IMPACTS]]) < 0.1
            doubted = usual & same & (faults > 0.9)
            rows = doubted.any(axis=1)
            doubted[rows] &= self._knows_rate(values[rows])[:, np.newaxis]
            faults[doubted] = 0.9
        return np.column_stack([faults, progress[:, IMPACTS]])

    def _knows_rate(self, values: np.ndarray) -> np.ndarray:
        """Whether the clearest impacts repeat as some in the baseline did."""
        apart = values[:, [_RATE]] - self.learned[:, _RATE]
        faster = values[:, [_SPEED]] - self.learned[:, _SPEED]
        return (np.fmin(np.abs(apart), np.abs(apart - faster)) < _SAME_RATE).any(axis=1)


def _median(values: np.ndarray) -> np.ndarray:
    """Of each column's numbers. ``nanmedian`` takes many times as long on a small table."""
    count = (values == values).sum(axis=0)
    ranked, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    middle = (ranked[(count - 1) // 2, columns] + ranked[count // 2, columns]) / 2
    return np.where(2 * count >= len(values), middle, np.nan)
