"""Names, units and the sample rate, from the lines above a block of numbers."""

import re
from collections.abc import Sequence

from fastfeat.io.axes import SECONDS
from fastfeat.io.channel import Channel, Samples
from fastfeat.io.layout import NUMBER, SPACES, TextLayout
from fastfeat.io.rates import RATE_NAME, is_sample_rate, only_rate

NAME_AND_UNIT = re.compile(r"(.+?)(?:[ _]?[(\[\uff08]([^()\[\]]+)[)\]\uff09]| / (\S+)| in (\S+))")
UNIT = re.compile(
    r"|-|[(\[].*[)\]]|units?:?|[muµμnk]?(?:[sgva]|m(?:/s(?:\^?2|²)?)?|sec(?:ond)?s?|volts?|pa|nm?)"
    r"|in/s|ips|mils?|rpm|hz|1/min|°c|degc|%|counts?|lsb|eu",
    re.IGNORECASE,
)
STATED_RATE = re.compile(
    rf"(?<![a-z])({RATE_NAME}|abtast(?:rate|frequenz))([\W_]{{1,40}}(?:k?(?:hz|s/s)\W{{1,40}})?)"
    r"(\d+(?:[.,' ]\d{3})*(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s\",;]*([km]?(?:hz|s/s|sps))?",
    re.IGNORECASE,
)
# Above a single column, these are as likely to be its first sample as its name.
SPOILT_SAMPLE = re.compile(
    r"err|overload|overflow|(?:about|approx\.?|ca\.?) ?-?\d+[.,]\d+"
    r"|-?\d+[.,]\d{3,} (?!(?:rpm|k?hz|m?s|sec|in|inch|mm)\b)\D+",
    re.IGNORECASE,
)
MAX_UNIT_ROWS = 3


def column_headings(titles: str, layout: TextLayout) -> tuple[list[str], list[str]]:
    """A name and a unit for each column. Either is empty where the file has none."""
    width = len(layout.kinds)
    units = blank = [""] * width
    lines = [line.strip("\r ") for line in titles.split("\n") if re.search(r"\w", line)]
    rows = [_cells(line, layout) for line in lines[-MAX_UNIT_ROWS - 1 :]]
    while rows:
        row = rows.pop()
        cells = (row + blank)[:width]
        are_units = cells[0] in SECONDS or all(map(UNIT.fullmatch, row))
        if are_units and units is blank and rows and len(rows[-1]) >= width:
            units = [cell.strip("()[]- ") for cell in cells]
        elif _names_columns(row, layout):
            return cells, units
    return blank, units


def named_channels(
    names: Sequence[str], units: Sequence[str], columns: Sequence[Samples]
) -> list[Channel]:
    """Channels whose units may stand in their names, as in ``acc (g)``."""
    if {"path", "bearing"} & set(names) and any("__" in name for name in names):
        raise ValueError("it is a table of features, not a recording")
    matches = [NAME_AND_UNIT.fullmatch(name[:200]) for name in names]
    stems = [match[1] if match else name for match, name in zip(matches, names, strict=True)]
    channels = []
    for position, (name, unit, match) in enumerate(zip(names, units, matches, strict=True)):
        if match and stems.count(match[1]) == 1:
            name, unit = match[1], unit or match[match.lastindex or 0]
        channels.append(Channel(name or str(position), columns[position], unit, named=bool(name)))
    return channels


def stated_rate(titles: str, notes: list[str]) -> float | None:
    """The rate in a line such as ``Sample rate: 25.6 kHz``."""
    rates = set()
    for name, between, digits, unit in STATED_RATE.findall(titles):
        factor = 1e3 if "k" in (between + unit).lower() else 1e6 if unit[:1] == "M" else 1.0
        if factor == 1 and re.fullmatch(r"\d{1,3}[.,]\d{3}", digits):
            notes.append(f"the sample rate {digits!r} could mean two numbers, so it is not used")
            continue
        whole, fraction = re.fullmatch(r"(.*?)([.,]\d+(?:e.*)?)?", digits.lower()).groups("")  # type: ignore[union-attr]
        rate = factor * float(re.sub(r"[.,' ]", "", whole) + fraction.replace(",", "."))
        if is_sample_rate(name.lower().replace("abtast", "sample").replace("enz", "ency"), rate):
            rates.add(rate)
    return only_rate(rates)


def _cells(line: str, layout: TextLayout) -> list[str]:
    line = re.sub(r"^(?:#|%|//) *(?=\w)", "", line)
    if layout.separator != SPACES:
        cells = layout.cells(line)
        return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]
    if len(layout.kinds) == 1:
        return [line.strip().strip('"')]
    # Names may hold spaces. The split that gives one name a column is the right one.
    ways = (layout.cells(line), re.split(r"\s+(?![(\[\s])", line), re.split(r"\s{2,}|\t", line))
    return next((cells for cells in ways if len(cells) == len(layout.kinds)), ways[0])


def _names_columns(row: list[str], layout: TextLayout) -> bool:
    if len(row) < len(layout.kinds) or (
        layout.separator == SPACES and len(row) > len(layout.kinds)
    ):
        return False
    setting = r":$" if len(row) > 1 else r"[:=]"
    is_setting = re.search(setting, row[0]) and not NAME_AND_UNIT.fullmatch(row[0][:200])
    one_value = len(row) == 2 and row[0] and NUMBER.fullmatch(row[1])
    is_numbering = all(cell.isdecimal() for cell in row if cell)
    return not (is_setting or one_value or is_numbering or STATED_RATE.search(" ".join(row)))
