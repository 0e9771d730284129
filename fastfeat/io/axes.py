"""Tell time and index columns from signals, and give each signal its own."""

import itertools
import operator
import re
from collections import defaultdict
from itertools import pairwise, starmap

import numpy as np

from fastfeat.io.channels import Channel, Contents, Lazy, Samples
from fastfeat.io.rates import RATE_NAME, SECONDS, rate_among

_TIME = (
    r"time|times|time[ _]?stamps?|date[ _&/]*time|zeit|zeitstempel|temps|tiempo|tijd|czas|elapsed"
    r"|epoch?|x_value|时间|時間|时刻|時刻|время|시간"
)
TIME_NAME = re.compile(rf"(?:{_TIME})(?:[ _]?\d+|[ _]?[(\[].*)?")
"""Such a column is never a signal."""
TIME_IN_NAME = re.compile(rf"(?:^|[\W_])(?:t\d?|ts|secs?|seconds|tempo|tid)(?:$|[\W_])|{_TIME}")
"""Such a column is a time if it rises. ``X105_DE_time`` is a signal."""
INDEX_NAME = re.compile(
    r"|#|i|n|id|idx|index|no\.?|nr\.?|number|row|record|point|scan|seq(?:uence)?|unnamed: 0"
    r"|(?:sample|packet|frame)s?[ _]?(?:#|id|index|no\.?|nr|num|number|count|counter)?"
    r"|count|counter|__index.*"
)
NO_NAMES = {"x", "x-axis", "x axis"}
"""Above an axis, these say no more than no name does."""
DATE_PARTS = {"year", "month", "day", "date"}
SENSOR_NAME = re.compile(
    r"(?:asset|sensor|channel|device|machine|bearing|motor|pump|node|point|axis|tag|file|recording"
    r"|equipment|turbine|location|serial|variable)"
    r"(?:[ _]?(?:id|name|no\.?|number|type))?|id",
    re.IGNORECASE,
)
SPECTRUM_AXIS = re.compile(r"[km]?hz|cpm|orders?|freq\w*(?: -.*)?", re.IGNORECASE)
UNITS = (1.0, 1e-3, 1e-6, 1e-9)
UNIX_TIMES = (1.26e9, 2.2e9)
"""The years 2010 to 2039."""
WORD_BREAK = re.compile(r"[\W_]|(?<=[a-z])(?=[A-Z])")
N_PROBED = 2**14


def set_axes_apart(found: Contents) -> None:
    """Leave only signals in ``found.channels``, each with its ``axes``."""
    by_length = defaultdict(list)
    for channel in found.channels:
        by_length[channel.samples.size].append(channel)
    apart: set[Channel] = set()
    for columns in by_length.values():
        by_group = defaultdict(list)
        for channel in columns:
            by_group[channel.group].append(channel)
        axes = [axis for group in by_group.values() for axis in _axes_among(group)]
        if len(axes) == len(columns):  # ramps with nothing beside them are the signals
            axes = [axis for axis in axes if axis.named and is_time(axis)]
        apart.update(axes, _rate_columns(columns))
        for group in by_group.values():
            _pair(group, axes, apart)
        _check_axes(axes, [channel for channel in columns if channel not in apart], found)
    if apart and len(apart) == len(found.channels) and not found.unusable:
        raise ValueError(f"it holds times and no signal: {[c.name for c in found.channels]}")
    found.channels = [channel for channel in found.channels if channel not in apart]


def seconds_per_unit(channel: Channel) -> float | None:
    """The length of the column's unit of time, which may be a word of its name."""
    if channel.unit:
        return SECONDS.get(channel.unit.lower())
    words = WORD_BREAK.split(channel.name.removeprefix(channel.group + "."))
    known = [word for word in map(str.lower, words) if word in SECONDS and word not in ("h", "min")]
    is_unit = known and (
        len(words) == 1 + (words[0] == "in") or TIME_IN_NAME.search(channel.word)
    )  # unlike vel_mm_s
    return SECONDS[known[-1]] if is_unit else None


def is_time(channel: Channel) -> bool:
    """Whether the column holds times, given that it is an axis."""
    name = channel.word
    if channel.is_time or seconds_per_unit(channel) or TIME_NAME.fullmatch(name):
        return True
    return not channel.unit and (not channel.named or bool(TIME_IN_NAME.search(name)))


def unix_unit(channel: Channel) -> float | None:
    """The unit in which the column's first value is a recent Unix time, if there is one."""
    start = channel.samples[:1].item()
    return next((unit for unit in UNITS if UNIX_TIMES[0] < start * unit < UNIX_TIMES[1]), None)


def is_index(channel: Channel) -> bool:
    return channel.named and bool(INDEX_NAME.fullmatch(channel.word))


def rises(samples: Samples, *, evenly: bool = False) -> bool:
    """Whether a column runs upward as times do: with few steps back, or in blocks of even steps."""
    head = samples[:24].tolist()
    if sum(starmap(operator.gt, pairwise(head))) > 3:
        return False
    probed = samples[:N_PROBED]
    if not evenly and len(head) > 16 and all(starmap(operator.lt, pairwise(head))):
        spread = probed[:: len(probed) // 17].tolist()
        if all(starmap(operator.lt, pairwise(spread))):
            return True
    with np.errstate(all="ignore"):
        steps = np.diff(probed.astype(float))
    up, n_down = steps[steps > 0], np.count_nonzero(steps < 0)
    if len(up) >= 16 and not evenly and 100 * len(up) >= len(steps) and 100 * n_down <= len(up):
        return True
    if len(up) < 2 or (len(up) < 16 and len(up) < len(steps)):
        return False
    usual = np.sort(up)[len(up) // 2]
    return bool(np.count_nonzero(abs(up - usual) <= 0.05 * usual) >= 0.85 * len(steps))


def _axes_among(columns: list[Channel]) -> list[Channel]:
    """An axis rises. Unless its name says what it is, it also stands before every signal."""
    axes: list[Channel] = []
    leading = True
    for position, column in enumerate(columns):
        name = column.word
        if column.is_time or TIME_NAME.fullmatch(name) or name in DATE_PARTS:
            found = True
        elif name and (is_index(column) or (is_time(column) and (leading or column.name != "T"))):
            found = rises(column.samples) or (name in SECONDS and leading and _whole(column))
        elif column.samples.size < 8:
            found = False
        elif leading and any(axis.named and is_time(axis) for axis in axes):
            found = _counts(column) and rises(column.samples, evenly=True)
        elif leading:  # After an index, or with a unit, a run-up or a drift is a signal.
            evenly = bool(axes or column.unit or name in NO_NAMES) and not name.startswith("freq")
            found = rises(column.samples, evenly=evenly)
            column.named = column.named and not (found and name in NO_NAMES and not column.unit)
        elif not name and unix_unit(column):
            found = rises(column.samples)
        else:  # pairs of times and values, side by side
            paired = axes and not name and position < len(columns) - 1
            found = bool(paired) and rises(column.samples, evenly=True)
        if found:
            axes.append(column)
        elif leading and len(columns) > position + 2:  # a sensor's number may stand before the time
            leading = len(set(column.samples[:24].tolist())) == 1
        else:
            leading = False
    return axes


def _vibrates(column: Channel) -> bool:
    """Restarting times and parts of dates fall often too, but have few values or whole ones."""
    head = column.samples[:64].tolist()
    falls = sum(starmap(operator.gt, pairwise(head)))
    varied = len(set(head)) > 8 and (min(head) < 0 or not _whole(column))
    return varied and 4 * falls > len(head)


def _counts(column: Channel) -> bool:
    return all(b - a == 1 for a, b in itertools.pairwise(column.samples[:8].tolist()))


def _whole(column: Channel) -> bool:
    return not any(value % 1 for value in column.samples[:16].tolist())


def _rate_columns(columns: list[Channel]) -> list[Channel]:
    """Columns that repeat the sample rate on every row. It is given to the others."""
    stating = []
    for column in columns:
        if RATE_NAME.fullmatch(column.name):
            values = {value for value in column.samples[:N_PROBED].tolist() if value == value}
            if len(values) == 1 and (fs := rate_among({column.name: values.pop()})):
                stating.append(column)
                for channel in columns:
                    channel.fs = channel.fs or fs
    return stating


def _pair(group: list[Channel], axes: list[Channel], apart: set[Channel]) -> None:
    """Give each signal the axes that stand before it, or after it if the group ends in some.

    A group with one time column, or none of its own, shares all.
    """
    if not axes:
        return
    is_axis = set(axes).__contains__
    runs = [list(run) for _, run in itertools.groupby(group, is_axis)]
    runs = runs[::-1] if is_axis(group[-1]) and not is_axis(group[0]) else runs
    timed = [run for run in runs[:-1] if is_axis(run[0]) and any(map(is_time, run))]
    current = _combined(timed[0] if timed[1:] else [*filter(is_axis, group)] or axes)
    for run in runs:
        if timed[1:] and run in timed:
            current = _combined(run)
        for channel in run:
            channel.axes = () if channel in apart else current


def _combined(axes: list[Channel]) -> list[Channel]:
    """Add up a time that is spread over columns, such as whole seconds and microseconds."""
    combined = axes[:1]
    for part in axes[1:]:
        clock = combined[-1]
        coarse = seconds_per_unit(clock) or SECONDS.get(clock.word)
        fine = SECONDS.get(part.word)
        if (
            coarse
            and fine
            and fine < coarse
            and _whole(clock)
            and _stays_below(part, coarse / fine)
        ):
            combined[-1] = _added(clock, coarse / fine, part)
        else:
            combined.append(part)
    return combined


def _stays_below(part: Channel, limit: float) -> bool:
    return bool(part.samples[: 2**20].max() <= limit)


def _added(clock: Channel, factor: float, part: Channel) -> Channel:
    def fetch(start: int, stop: int) -> np.ndarray:
        elapsed = clock.samples[start:stop] - clock.samples[:1].astype(float)
        return elapsed * round(factor) + part.samples[start:stop]

    times = Lazy(clock.samples.size, np.dtype(float), fetch)
    return Channel(clock.name, times, part.word, is_time=True)


def _check_axes(axes: list[Channel], signals: list[Channel], found: Contents) -> None:
    for axis in axes:
        if not (is_time(axis) or is_index(axis) or axis.word in DATE_PARTS or _counts(axis)):
            found.left_out.append(f"left out {axis.name!r}, which rises as a time or an index does")
        if _vibrates(axis):
            found.doubts.append(f"{axis.name!r} is named like a time, but its values do not rise")
    in_decibels = signals and all(signal.unit[:2] == "dB" for signal in signals)
    if in_decibels and not any(map(seconds_per_unit, axes)):
        found.doubts.append("it is in decibels and has no times, as if it were a spectrum")
    for label, rows in found.labels.items():
        found.breaks = [*found.breaks, *rows]
        if not any(map(is_time, axes)):
            found.doubts.append(f"{label} changes, as if it held one recording after another")
        for axis in filter(is_time, axes):
            if all(any(axis.samples[row : row + 1] < axis.samples[row - 1 : row]) for row in rows):
                raise long_table_error(label, len(rows) + 1)
    for signal in signals if len(signals) > 1 else ():
        by_name = bool(SENSOR_NAME.fullmatch(signal.word))
        could_be = by_name or (signal is signals[0] and (axes or not signal.named))
        if not could_be or not _whole(signal):
            continue
        labels = signal.samples[: None if by_name else N_PROBED]
        if names_sensors(labels, by_name=by_name):
            if by_name:
                raise long_table_error(repr(signal.name), len(np.unique(labels)))
            found.doubts.append("a column counts round and round, as if sensors took turns")


def names_sensors(labels: np.ndarray, *, by_name: bool) -> bool:
    """Whether a few labels take turns, or come in runs if the column is known to name sensors."""
    count = len(np.unique(labels))
    if not 1 < count <= len(labels) // 8:
        return False
    n_blocks = np.count_nonzero(labels[1:] != labels[:-1]) + 1
    cycles = np.array_equal(labels[count:], labels[:-count])
    return bool(cycles or (by_name and (n_blocks == count or count <= 16)))


def long_table_error(column: str, count: int) -> ValueError:
    return ValueError(
        f"its rows are those of {count} sensors or assets, as {column} shows: "
        "give each its own column or file"
    )
