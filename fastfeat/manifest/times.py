"""Read a manifest's times: dates in their usual spellings, or running numbers."""

import re
from contextlib import suppress

import pandas as pd

from fastfeat.io.sheet import numbers, where

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = "|".join(f"{name}[a-z]*" for name in _MONTHS)
_SPELLED = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?
    (?: (?P<packed>\d{{8}})
      | (?P<a>\d{{1,4}}|{_MONTH}) [-./_ ,]+ (?P<b>\d\d?|{_MONTH}) [-./_ ,]+ (?P<c>\d{{4}}|\d\d?)
        (?!\d)\.? )
    (?: [-._ ,t]* (?P<hour>\d\d?)
        (?: [-.:_h]?(?P<minute>\d\d) (?: [-.:_m]?(?P<second>\d\d(?:[.,]\d+)?) s? )? )?
        \ ?(?:(?P<half>[ap])\.?m\.?)?
        \ ?(?P<zone>(?:utc|gmt)?[-+]\d\d(?::?\d\d)?|z|utc|gmt)? )?""",
    re.VERBOSE,
)
_ORDERS = {"ymd": "year first", "dmy": "day first", "mdy": "month first"}
_ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
# Whole numbers in this range count the seconds since 1970: it runs from 2001 to 2065.
_UNIX_SECONDS = (10**9, 3 * 10**9)


class AmbiguousTime(ValueError):
    """Times that could be put in order in two ways."""


def with_times(manifest: pd.DataFrame) -> pd.DataFrame:
    """The manifest with typed times as dates or numbers. Other text, such as "morning", stays."""
    if "time" not in manifest or pd.api.types.infer_dtype(manifest["time"]) != "string":
        return manifest
    try:
        return manifest.assign(time=as_times(manifest["time"]))
    except AmbiguousTime:
        raise
    except ValueError:
        return manifest


def as_times(column: pd.Series) -> pd.Series:
    """Dates, in UTC if they state an offset, or else running numbers. Blanks stay blank."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.dt.as_unit("us")
    codes, distinct = pd.factorize(column)
    cells = pd.Series(distinct.astype(object), dtype=object)
    texts = cells.map(lambda cell: str(cell).strip().removesuffix(".0"))
    typed = pd.Series(texts.to_numpy(), cells, dtype="str")
    try:
        times = _dates(typed, column)
    except AmbiguousTime:
        raise
    except ValueError:
        if not typed.str.fullmatch(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?").all():
            raise
        times = _running_numbers(typed, column)
    values = pd.api.extensions.take(times.array, codes, allow_fill=True)
    return pd.Series(values, column.index, name=column.name)


def spelled_as(times: pd.Series, stored: pd.Series) -> pd.Series:
    """Times as text: as the ``stored`` texts spell them, and the others in full."""
    spelled = times.astype(object).map(str, na_action="ignore").astype("str")
    with suppress(ValueError):
        known = pd.Series(stored.to_numpy(), as_times(stored)).dropna()
        same = times.map(known[~known.index.duplicated()]).astype("str")
        return same.where(same.notna(), spelled)
    return spelled


def _running_numbers(typed: pd.Series, column: pd.Series) -> pd.Series:
    if typed.str.fullmatch(r"[-+]?\d{1,18}").all():
        counts = typed.astype("int64")
        for unit, factor in (("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)):
            if len(counts) and (counts // factor).between(*_UNIX_SECONDS).all():
                return pd.to_datetime(counts, unit=unit, utc=True).dt.as_unit("us")  # type: ignore[call-overload]
        return counts
    if pd.api.types.is_numeric_dtype(column):
        return typed.astype(float)
    return numbers(column.dropna().drop_duplicates())


def _dates(typed: pd.Series, column: pd.Series) -> pd.Series:
    """One order of year, month and day must fit every date, and no other may give other dates."""
    if len(typed) and typed.str.fullmatch(_ISO).all():
        readings = {"ymd": _parsed(typed)}
    else:
        found = [_SPELLED.fullmatch(_plain(text)) for text in typed]
        if None in found or not found:
            raise _not_a_time(column, typed.index[found.index(None)] if found else None)
        parts = [match.groupdict("") for match in found if match]
        zoned = [bool(one["zone"]) for one in parts]
        if any(zoned) and not all(zoned):
            cell = typed.index[zoned.index(False)]
            raise AmbiguousTime(
                f"{where(column, cell)}: time {cell!r} has no time zone, but "
                f"{typed.index[zoned.index(True)]!r} has: give one for every time, or for none"
            )
        readings = {
            order: _parsed(pd.Series([_iso(one, order) for one in parts], typed.index), all(zoned))
            for order in _ORDERS
        }
    whole = {order: dates for order, dates in readings.items() if dates.notna().all()}
    if not whole:
        best = max(readings.values(), key=pd.Series.count)
        raise _not_a_time(column, best.index[best.isna()][0])
    (order, dates), *others = whole.items()
    for other_order, other in others:
        if (differ := dates != other).any():
            cell, one, two = (x[differ].to_numpy()[0] for x in (typed.index, dates, other))
            raise AmbiguousTime(
                f"{where(column, cell)}: time {cell!r} could be {str(one)[:10]} "
                f"({_ORDERS[order]}) or {str(two)[:10]} ({_ORDERS[other_order]}): write dates "
                "as 2024-12-31, or state the order in a pattern, as in {time:%d-%m-%Y}"
            )
    return dates


def _plain(text: str) -> str:
    return re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", " ".join(text.lower().split()))


def _parsed(texts: pd.Series, utc: bool = False) -> pd.Series:
    return pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=utc).dt.as_unit("us")


def _iso(parts: dict[str, str], order: str) -> str | None:
    """The time in ISO 8601, if its date can be read in this order."""
    fields = [parts["a"], parts["b"], parts["c"]]
    if re.fullmatch(r"\d{4}", parts["a"]):  # This can stand among dates in any other order.
        order = "ymd"
    if packed := parts["packed"]:
        cut = 4 if order == "ymd" else 2
        fields = [packed[:cut], packed[cut : cut + 2], packed[cut + 2 :]]
    year, month, day = (fields[order.index(name)] for name in "ymd")
    if not re.fullmatch(r"(?:19|20)?\d\d-\d\d?", f"{year}-{day}"):
        return None
    if len(year) == 2:
        # Nobody writes the year first, in two digits, before a month's name.
        if order == "ymd" and month.isalpha():
            return None
        year = f"{19 if year >= '69' else 20}{year}"
    month = str(_MONTHS.index(month[:3]) + 1) if month.isalpha() else month
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p") if 1 <= hour <= 12 else 99
    clock = f"{hour:02}:{parts['minute'] or '00'}:{parts['second'].replace(',', '.') or '00'}"
    offset = parts["zone"] and (re.sub("[a-z]", "", parts["zone"]) or "Z")
    return f"{year}-{month:0>2}-{day:0>2}T{clock}{offset}"


def _not_a_time(column: pd.Series, cell: object) -> ValueError:
    if cell is None:
        return ValueError("the time column is empty")
    return ValueError(
        f"{where(column, cell)}: time {cell!r} is no date, or not one like the others: write it as "
        "2024-12-31 23:59 or as a running number, and keep the rest of a file's name outside "
        "the braces, as in acc_{time}.csv"
    )
