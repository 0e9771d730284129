"""The row of names and the row of units above a table, lined up with its columns."""

import re
from collections.abc import Sequence

from fastfeat.io.axes import INDEX_NAME, SPECTRUM_AXIS, TIME_IN_NAME, TIME_NAME
from fastfeat.io.layout import DIGIT, LINE, SPACES, Layout, is_number, kind_of
from fastfeat.io.rates import SECONDS, STATEMENT
from fastfeat.io.settings import COMMENT_MARK, NAMES, UNIT, UNITS, Settings, setting_key

NAME_AND_UNIT = re.compile(
    r"(.+?)(?:[ _]?[(\uff08]((?:[^()]|\([^()]*\))+)[)\uff09]"
    r"|[ _]?\[([^\[\]]+)\]| ?/ ?(\S+)| in (\S+))"
)
# Above a single column, these are as likely to be its first sample as its name.
SPOILT_SAMPLE = re.compile(
    r"err|overload|overflow|(?:about|approx\.?|ca\.?) ?-?\d+[.,]\d+"
    r"|-?\d+[.,]\d{3,} (?!(?:rpm|k?hz|m?s|sec|in|inch|mm)\b)\D+",
    re.IGNORECASE,
)
# What may follow the last column's name: a setting, or a column that is usually empty.
AFTER_NAMES = re.compile(r"start|increment|comments?|events?|mark(?:er)?s?|notes?|.*=.*", re.I)
SETTING_CELL = re.compile(r":$|^\W*\w+=|^[-+]?\d+(?:[.,]\d+ ?| )[^\d\s]{1,5}$")
# Above two columns, these start a line such as "Operator,Smith", and name no signal.
USUAL_SETTING = re.compile(
    r"operator|user(?:name)?|author|company|customer|project|title|comments?|notes?|description"
    r"|(?:model|serial)(?:number|no|name)|sensor(?:type|model)|instrument|firmware|software"
    r"|version|file(?:name)?|location|site|coupling|created"
)
# These may name a signal too, but hardly beside a code such as "352C33".
SETTING_OF_A_CODE = re.compile(r"sensor|channel|model|device|machine|serial|test")
MAX_ROWS_ABOVE = 4
"""How far above the numbers a row of names may stand, if nothing but its place shows it."""

Row = list[str]


class Header:
    """The lines above a table."""

    def __init__(self, text: str, layout: Layout) -> None:
        self.layout = layout
        self.lines = [line for line in LINE.findall(text) if line.strip(' \t,;|"')]
        self.rows = [self._cells(line) for line in self.lines]

    def read(self, first_rises: bool, notes: list[str]) -> tuple[Row, Row, Settings]:
        """The columns' names and units, which are empty if it has none, and its other lines."""
        kinds = self.layout.kinds
        if not self.lines:
            return [], [], Settings([], self.layout)
        if len(kinds) == 1 and SPOILT_SAMPLE.fullmatch("".join(self.rows[-1])):
            raise ValueError(
                f"{self.lines[-1]!r} above its numbers could be a heading or a spoilt sample: "
                "mend it, or put the column's name below it"
            )
        # LabVIEW and others keep an empty first column for the times that they leave out.
        empty_axis = kinds[0] == "-" != kinds[1]
        self.axis = 0 if empty_axis else self.layout.used[0] if first_rises else None
        rows = [self._lined_up(row) for row in self.rows]
        names_at = self._row_of_names(rows)
        below = range(len(rows))[-1:] if names_at is None else range(names_at + 1, len(rows))
        units_at = next((at for at in below if self._are_units(rows, at)), None)
        names, units = ([] if at is None else rows[at] for at in (names_at, units_at))
        lone = self.rows[0] if len(rows) == 1 and not names + units else []
        if len(lone) > 1 and self._is_text(lone) and not self._is_key_and_value(lone):
            notes.append(f"{self.lines[0][:60]!r} does not line up, so the channels are numbered")

        others = [line for at, line in enumerate(self.lines) if at not in (names_at, units_at)]
        others += names[len(kinds) :]
        for upper, lower in zip(self.rows, self.rows[1:], strict=False):  # values below their names
            if not any(map(is_number, upper)):
                pairs = zip(upper, lower, strict=False)
                others += [f"{key}\t{value}" for key, value in pairs if is_number(value)]
        for line, row in zip(self.lines, self.rows, strict=True):
            if len(row) > 1 and all(map(is_number, row)) and re.search(r"\d[.,]\d", " ".join(row)):
                notes.append(f"left out numbers above the table, such as {line[:60]!r}")
                break
        units = [re.sub(r"(?i)^[(\[](.*)[)\]]$|^-$|^value$", r"\1", cell) for cell in units]
        return names, units, Settings(others, self.layout)

    def _cells(self, line: str) -> Row:
        layout = self.layout
        if layout.separator != line[0]:
            line = COMMENT_MARK.sub("", line)
        if layout.separator != SPACES:
            cells = layout.cells(line)
            while cells and not cells[-1]:
                cells.pop()
            return cells
        if len(layout.kinds) == 1:
            return [line.strip(' \t,;"')]
        # Names may hold spaces. The split that gives one name per column is the right one.
        wider = (re.split(gap, line.strip()) for gap in (r"\s+(?![(\[\s])", r"\s{2,}|\t"))
        ways = (layout.cells(line), *wider)
        return next((cells for cells in ways if len(cells) == len(layout.kinds)), ways[0])

    def _is_text(self, row: Row) -> bool:
        return all(kind_of(cell) in "x-" and not SETTING_CELL.search(cell) for cell in row)

    def _lined_up(self, row: Row) -> Row:
        """The row's cells over the columns, or none if it cannot be their names or units."""
        kinds, used = self.layout.kinds, self.layout.used
        key = setting_key(row[0]) if row else ""
        if len(row) == len(kinds) + 1 > 2 and NAMES.fullmatch(key):
            row = row[1:]
        elif len(row) == len(kinds) - 1 and self.axis is not None and len(self.rows) == 1:
            # R names no index, and a space parts a date from its time of day.
            unnamed = kinds[0] == "x" or not _names_time(row[0])
            row = ["", *row] if unnamed else row
        if len(row) <= used[-1] or (len(row) > len(kinds) and not self._starts_over_table(row)):
            return []
        cells = [row[at] for at in used]
        if self.axis is not None and row[self.axis] and _names_axis(row[self.axis]):
            cells = [cell for cell in cells if not re.fullmatch(r"[1-9]\d?", cell)]  # channel 1
        elif STATEMENT.search(" ".join(row[: len(kinds)])):
            return []
        is_setting = len(kinds) == 1 and re.search(r"[:=\t,;]|^\W*\d", row[0])
        if is_setting or row[0].endswith(":") or not self._is_text(cells):
            return []
        return [] if self._is_key_and_value(row) else row + [""] * (len(kinds) - len(row))

    def _is_key_and_value(self, row: Row) -> bool:
        """Whether a setting only happens to have a cell above each of two columns."""
        if len(row) != 2 or self.layout.kinds != "nn":
            return False
        key, value = map(setting_key, row)
        if UNITS.fullmatch(key):
            return bool(UNIT.fullmatch(row[1]))
        if all(cells[0].isdigit() for cells in self.layout.probes):
            return False  # The first column may well hold the number of a site or a sensor.
        if key == "date":
            return value[:1].isdigit()
        is_code = bool(DIGIT.search(value)) and not value.startswith(key)
        return bool(USUAL_SETTING.fullmatch(key) or (is_code and SETTING_OF_A_CODE.fullmatch(key)))

    def _starts_over_table(self, row: Row) -> bool:
        """Whether a row with more cells than the table has columns starts over the first."""
        extras = row[len(self.layout.kinds) :]
        if self.layout.separator == SPACES:
            return False
        if self.axis is not None:
            return _names_axis(row[self.axis]) and not _names_time(row[self.axis + 1])
        could_be_setting = row is not self.rows[-1] or (len(row) == 2 and len(self.rows) > 1)
        over_empty_columns = len(self.layout.probes[0]) >= len(row) and not could_be_setting
        values_of_settings = len(extras) == 2 and all(map(is_number, extras))
        return over_empty_columns or values_of_settings or bool(AFTER_NAMES.fullmatch(extras[0]))

    def _row_of_names(self, rows: list[Row]) -> int | None:
        nearest_first = [at for at in range(len(rows))[::-1] if rows[at]]
        nearest_first = [at for at in nearest_first if not self._are_units(rows, at)]
        if self.axis is not None:
            for at in nearest_first:
                name = rows[at][self.axis]
                over_units = _names_axis(name) and self._are_units(rows, at + 1)
                if TIME_NAME.fullmatch(name.lower()) or over_units or (at, name) == (0, ""):
                    return at
        for at in nearest_first:
            between = len(rows) - 1 - at - self._are_units(rows, at + 1)
            if between >= (MAX_ROWS_ABOVE if len(self.layout.kinds) > 1 else 1):
                break
            if self.axis is None or _names_axis(rows[at][self.axis]):
                return at
            # Above the times, an unknown word in a run of like lines is a setting's name.
            key, width = setting_key(rows[at][0]), len(self.rows[at])
            alike = sum(len(row) == width for row in self.rows) - self._are_units(rows, at + 1)
            if alike == 1 and not between and not NAMES.fullmatch(key):
                return at
        return None

    def _are_units(self, rows: list[Row], at: int) -> bool:
        if at >= len(rows) or not rows[at]:
            return False
        above = rows[at - 1] if at else []
        first = "" if self.axis is None else rows[at][self.axis].strip("()[]").lower()
        if TIME_NAME.fullmatch(first) or (
            first and UNITS.fullmatch(setting_key(first)) and not above
        ):
            return False
        if first in SECONDS and above and _names_time(above[self.axis or 0]):
            return True
        cells = [rows[at][i] for i in self.layout.used if i != self.axis and rows[at][i]]
        n_units = sum(bool(c[0] in "([-" or c == "Value" or UNIT.fullmatch(c)) for c in cells)
        repeated = n_units == len(cells) > len(set(cells))
        return 2 * n_units >= max(len(cells), 1) and (bool(above) or first in SECONDS or repeated)


def names_and_units(names: Sequence[str], units: Sequence[str]) -> tuple[list[str], list[str]]:
    """Take the units out of names such as ``acc (g)``, unless they alone tell two names apart."""
    if {"path", "bearing"} & set(names) and any("__" in name for name in names):
        raise ValueError("it is a table of features, not a recording")
    parted = [_name_and_unit(name, unit) for name, unit in zip(names, units, strict=True)]
    stems = [stem for stem, _ in parted]
    if len(set(stems)) < len(set(names)):
        pairs = zip(stems, names, strict=True)
        stems = [stem if stems.count(stem) == names.count(name) else name for stem, name in pairs]
    return stems, [unit for _, unit in parted]


def _name_and_unit(name: str, unit: str) -> tuple[str, str]:
    if name.isalnum() or not (match := NAME_AND_UNIT.fullmatch(name[:200])):
        return name, unit
    inner = match[match.lastindex or 0].strip()
    # Round brackets hold other things too, as in "X (100g)" or "tip (Filtered)".
    is_unit = match.lastindex == 3 or UNIT.fullmatch(inner) or inner.lower() in SECONDS
    if (is_unit and not inner.isdecimal()) or inner == unit:
        return match[1].strip(), unit or inner
    return name, unit


def _names_time(cell: str) -> bool:
    return bool(TIME_IN_NAME.search(cell.lower()))


def _names_axis(cell: str) -> bool:
    """Whether the cell could stand above a time, an index or a frequency."""
    name = cell.strip("()[]").lower().removeprefix("in ")
    if name in SECONDS or name in ("x", "x-axis", "x axis") or name.startswith("date"):
        return True
    if SPECTRUM_AXIS.fullmatch(name):
        return True
    return _names_time(name) or bool(INDEX_NAME.fullmatch(name) or _name_and_unit(cell, "")[1])
