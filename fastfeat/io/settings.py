"""What the settings above, beside or below a table state: names, units, rates and lengths."""

import math
import re

from fastfeat.io.axes import SPECTRUM_AXIS, is_time, seconds_per_unit
from fastfeat.io.channels import Channel
from fastfeat.io.layout import CLOCK, SPACES, Layout, is_number, plain_number, split
from fastfeat.io.rates import RATE_TOLERANCE, SECONDS, STATEMENT, Rate, rates_in

UNIT = re.compile(
    r"(?:[muµμnkc]?(?:[sgvamntw]|sec(?:ond)?s?|volts?|amp(?:ere)?s?|pa|nm|hz|bar|rad|ohms?)"
    r"|(?:milli|micro|nano)\w+|met(?:er|re)s?|in|ips|mils?|ft|lbf?|psi|rpm|cpm|dps|db\w?|[°ﾟº℃]\w?"
    r"|deg ?\w*|%|counts?|lsb|e\.?u\.?|adc|raw|g'?s|gal|gauss|strain|[µμu]ε|1|min|a\.u\.)"
    r"(?:[/ ·*]?\(?(?:ss?|sec|min|h|m|v|g)(?:\^?-?2|²|⁻²)?\)?){0,3}(?:[ _]?(?:rms|pk|peak|pp|ac))?",
    re.IGNORECASE,
)
COMMENT_MARK = re.compile(r"^(?:#|%|//|;) *(?=[\w\"])")
PLACEHOLDER_NAME = re.compile(r"(?:waveform ?)?data|values?|ampl|\[.*\]|<.*>|\*.*", re.IGNORECASE)

# The names of settings, as ``setting_key`` spells them.
NAMES = re.compile(r"headers?|legend|source|names?|(?:signal|channel|trace|column)(?:name)?s?")
UNITS = re.compile(r"(?:v|y|yaxis|vertical|signal|channel|engineering)?units?(?:label)?")
AXIS_UNIT = re.compile(r"(?:h|x|xaxis|horizontal|time)units?(?:label)?|xdimension")
LENGTH = re.compile(r"recordlength|totaldatarows|xaxissize|numberofsamples|samplecount")
START = re.compile(r"[xt]0|time|starttime")


def setting_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


class Settings:
    """Lines such as ``Unit,g,g``, ``Unit: g`` or ``Source,CH1,,Source,CH2``."""

    def __init__(self, lines: list[str], layout: Layout) -> None:
        self.layout = layout
        self.lines: list[str] = []
        self.values: dict[str, list[str]] = {}
        self.add(lines)

    def add(self, lines: list[str]) -> None:
        self.lines += lines
        for line in lines:
            first, *rest = cells = self._cells(line)
            name, *value = re.split(r"[:=]", first, maxsplit=1)
            if first in rest:
                rest = [cells[at + 1] for at, cell in enumerate(cells[:-1]) if cell == first]
            values = [cell.strip() for cell in value + rest if cell.strip()]
            if values and re.match(r"CH\d:", values[0]):  # CH1:V CH2:V
                values = re.findall(r"CH\d: ?(\S+)", " ".join(values))
            if values and values != self.values.setdefault(setting_key(name), []):
                self.values[setting_key(name)] += values  # It may stand once for each channel.

    def describe(self, signals: list[Channel], notes: list[str]) -> None:
        """Give the signals and their axes what is stated of them."""
        if not self.lines or not signals:
            return
        for names in self._stated(NAMES):
            fits = len(set(names)) == len(names) == len(signals) and not any(map(is_number, names))
            fits = fits and (len(names) > 1 or names != self.values.get("name"))  # the file's own
            if fits and all(not s.named or PLACEHOLDER_NAME.fullmatch(s.name) for s in signals):
                for signal, name in zip(signals, names, strict=True):
                    signal.name, signal.named = name, True
        self._give_units(signals)
        self._give_rates(signals, notes)
        held = max(signal.samples.size for signal in signals)
        for length, *_ in self._stated(LENGTH)[:1]:
            if is_number(length) and _value(length) > held + 1:
                notes.append(f"it may be cut off: it states {length} samples, and has {held:,}")

    def same_signals(self, later: Settings) -> bool:
        """Whether a later block's header contradicts nothing in this one."""
        stated = [(self._stated(key), later._stated(key)) for key in (NAMES, UNITS, AXIS_UNIT)]
        same = all(theirs == ours for ours, theirs in stated if theirs)
        return same and all(rates in self._rates([]) for rates in later._rates([]))

    def runs_on(self, later: Settings, n_samples: int) -> bool:
        """Whether a later block starts where this one ends, by their stated times."""
        ours, theirs = self._start_times(), later._start_times()
        return any(
            abs((theirs[key] - ours[key]) * fs - n_samples) < 0.5 + n_samples * rounding
            for key in ours.keys() & theirs.keys()
            for (fs, rounding), *_ in self._rates([])
        )

    def _cells(self, line: str) -> list[str]:
        """Above a single or aligned column, settings may have a separator of their own."""
        line, layout = COMMENT_MARK.sub("", line), self.layout
        marks = (layout.separator.strip(SPACES), "\t", ";", "," * (layout.decimal != ","))
        return split(line, next((mark for mark in marks if mark and mark in line), "\t"))

    def _stated(self, key: re.Pattern[str]) -> list[list[str]]:
        return [values for name, values in self.values.items() if key.fullmatch(name)]

    def _time_unit(self) -> str:
        units = [values[0].lower() for values in self._stated(AXIS_UNIT)]
        if spectral := [unit for unit in units if SPECTRUM_AXIS.fullmatch(unit)]:
            raise ValueError(f"it is a spectrum, not a time signal: its axis is in {spectral[0]!r}")
        units += re.findall(r"^time \((\w+)\)", "\n".join(self.lines).lower(), re.MULTILINE)
        return next((unit for unit in units if unit in SECONDS), "s" if "time" in units else "")

    def _give_units(self, signals: list[Channel]) -> None:
        for units in self._stated(UNITS):
            if len(units) == 1 and UNIT.fullmatch(units[0]) and units[0].lower() not in SECONDS:
                units = units * len(signals)
            if len(units) == len(signals) and not any(map(is_number, units)):
                for signal, unit in zip(signals, units, strict=True):
                    # Oscilloscopes state volts above raw counts too.
                    counts = unit.lower().startswith("v") and not (signal.samples[:256] % 1).any()
                    signal.unit = signal.unit or ("" if counts else unit)
        time_unit = self._time_unit()
        for axis in {axis for signal in signals for axis in signal.axes}:
            counter = not axis.named and not (axis.samples[:8] % 1).any()
            if is_time(axis) and not seconds_per_unit(axis) and not counter:
                axis.unit = time_unit

    def _rates(self, notes: list[str]) -> list[list[Rate]]:
        """The rates of each line that states any. It may have one for each channel."""
        found, unit = [], self._time_unit()
        for line in filter(STATEMENT.search, self.lines):
            first, *rest = self._cells(line)
            values = [cell for cell in rest if cell]
            if len(values) > 1 and all(is_number(v) and _value(v) for v in values):
                each = "\n".join(f"{first}\t{value}" for value in values)
                found.append(rates_in(each, unit, notes))
            else:
                found += [[rate] for rate in rates_in(line, unit, notes)]
        return list(filter(None, found))

    def _give_rates(self, signals: list[Channel], notes: list[str]) -> None:
        lines = self._rates(notes)
        rates = [rate for line in lines for rate in line]
        if not rates:
            return
        best = min(rates, key=lambda rate: rate.rounding)
        if all(math.isclose(fs, best.fs, rel_tol=RATE_TOLERANCE + off) for fs, off in rates):
            lines = [[best] * len(signals)]
        if all(len(line) == len(signals) for line in lines) and (len(signals) > 1 or not lines[1:]):
            for signal, rate in zip(signals, lines[0], strict=True):
                signal.fs, signal.fs_rounding = rate
        elif not any(is_time(axis) for signal in signals for axis in signal.axes):
            listed = ", ".join(dict.fromkeys(f"{rate.fs:g}" for rate in rates))
            notes.append(f"it states several sample rates ({listed} Hz), so none is used")

    def _start_times(self) -> dict[str, float]:
        times = {}
        for key, (*_, value) in self.values.items():
            if START.fullmatch(key) and is_number(value):
                times[key] = _value(value)
            elif START.fullmatch(key) and (clock := CLOCK.search(value)):
                hours, minutes, seconds, fraction, _ = clock.groups("0")
                times[key] = 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        return times


def _value(cell: str) -> float:
    return float(plain_number(cell).replace(",", "."))
