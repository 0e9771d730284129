"""Arrange a table of levels as the history of each point: one row per snapshot and channel."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastfeat.errors import abbreviate, as_read_error
from fastfeat.features.levels import Levels
from fastfeat.io.sheet import column_name, read_sheet
from fastfeat.manifest.names import cell_text, name_key
from fastfeat.manifest.rows import names_of
from fastfeat.manifest.sensors import is_vibration
from fastfeat.manifest.times import as_times
from fastfeat.signal.quality import DROP_FLAGS

LEVELS = Levels().names()
PLACES = ["machine", "point", "bearing"]
TIME_NAMES = ["time", "timestamp", "datetime", "date_time", "date"]
UNSTATED = -1
"""The group of points that are only the channels of each file, with no name or machine."""


def snapshots_of(table: pd.DataFrame, repairs: Any, machine_class: str | None) -> pd.DataFrame:
    """The snapshots of each sensor in turn, in order of time, indexed by their rows in ``table``.

    A *sensor* is one channel of a point at one sample rate, in g or not. Its ``life`` changes at
    each repair. The levels are the medians over a snapshot's windows, and NaN if all are flagged.
    """
    table = table.reset_index(drop=True)
    rows = _places(table).assign(time=times_of(table), **_speeds(table))
    classes = _names(table, "machine_class")
    if machine_class is not None:
        classes = classes.astype("str").fillna(machine_class).astype("category")
    rows["machine_class"] = classes
    flags = _names(table, "flags")
    sound = ~flags.isin([text for text in flags.cat.categories if _is_dropped(text)])
    levels = _levels(table)
    in_g = levels["in_g"].groupby(rows["place"]).ffill().groupby(rows["place"]).bfill()
    levels = levels if sound.all() else levels.where(sound, axis=0)
    if (undated := rows["time"].isna()).any():
        names = abbreviate(names_of(table[undated]).dropna().unique().tolist(), 3)
        warnings.warn(f"left out the recordings that have no time: {names}", stacklevel=3)
    rows["rate"] = (20 * np.log(table["fs"])).round() if "fs" in table else 0
    rows = _sorted_by_sensor(rows.assign(in_g=in_g)[~undated & _is_vibration(rows["channel"])])
    levels = levels.loc[rows.index]

    first = ~rows.duplicated(["sensor", "time"])
    if not first.all():
        snapshot = first.cumsum()
        _check_one_recording(rows, snapshot, names_of(table).loc[rows.index])
        speeds = rows[["rpm", "rpm_used"]].groupby(snapshot).median()
        rows = rows[first].assign(**speeds.set_axis(rows.index[first]))
        levels = levels.groupby(snapshot).median().set_axis(rows.index)
    return pd.concat([rows.assign(life=_lives(rows, repairs)), levels], axis=1)


def times_of(table: pd.DataFrame) -> pd.Series:
    """From a column of times, or from a date and a time of day."""
    spelled = {column_name(name): name for name in table.columns}
    columns = [table[spelled[name]].rename("time") for name in TIME_NAMES if name in spelled]
    if not columns:
        raise ValueError(
            "monitoring needs the time of each recording: give the manifest a time column, or "
            'mark it in a pattern, as in "plant/{point}/{time}.wav"'
        )
    times = columns[0]
    if "date" in spelled and len(columns) > 1 and times.dtype.kind != "M":
        days, clock = as_times(columns[-1]), times.astype("str")
        if times.dtype.kind == "i":  # 001500 has lost its zeros.
            clock = clock.str.zfill(6 if times.max() > 2359 else 4)
        if days.dtype.kind == "M" and clock.str.len().max() < len("2024-12-31 23"):
            times = days.dt.strftime("%Y-%m-%d ") + clock
    if "path" in table:
        times = times.set_axis(pd.Index(table["path"], name="file"))
    return as_times(times).set_axis(table.index)


def _is_dropped(flags: str) -> bool:
    return not set(flags.split("+")).isdisjoint(DROP_FLAGS)


def _levels(table: pd.DataFrame) -> pd.DataFrame:
    if "levels__steady_rms" in table:
        levels = table.reindex(columns=[f"levels__{name}" for name in LEVELS])
        return levels.set_axis(LEVELS, axis=1).astype(float)
    if "stats__rms" not in table:
        raise ValueError(
            "the table has no levels: extract it with --features levels (ff.Levels()), "
            "or monitor the recordings themselves"
        )
    warnings.warn(
        "the table has no levels, so only a large rise of its RMS raises an alarm, and no fault is "
        "named: extract it with --features levels (ff.Levels())",
        stacklevel=4,
    )
    rms = table["stats__rms"]
    return pd.DataFrame({"rms": rms, "steady_rms": rms}).reindex(columns=LEVELS)


def _speeds(table: pd.DataFrame) -> pd.DataFrame:
    """The ``rpm`` that chooses the baseline, and the ``rpm_used`` that the signal shows.

    One stated speed is the steadier guide, since the found one comes and goes with the noise.
    """
    known = table.reindex(columns=["rpm", "rpm_used", "rpm_low"]).astype(float)
    used = known["rpm_used"].fillna(known["rpm"])
    varies = known["rpm_low"].notna() | _names(table, "tachometer").notna()
    return pd.DataFrame({"rpm": known["rpm"].mask(varies).fillna(used), "rpm_used": used})


def _is_vibration(channels: pd.Series) -> pd.Series:
    """A temperature or a tachometer beside the accelerometers is not watched."""
    others = [name for name in channels.cat.categories if not is_vibration(name)]
    chosen = ~channels.isin(others)
    if others and chosen.any():
        names = abbreviate(others, 5)
        warnings.warn(f"left out the channels that are not vibration: {names}", stacklevel=4)
    return chosen if chosen.any() else ~chosen


def _names(table: pd.DataFrame, column: str) -> pd.Series:
    """A column as categories of text, in which each name has its first spelling."""
    spelled = {column_name(name): name for name in table.columns}
    if column not in spelled:
        return pd.Series(
            pd.Categorical.from_codes(np.full(len(table), -1), pd.Index([], dtype="str"))
        )
    codes, cells = pd.factorize(table[spelled[column]])
    first: dict[str, str] = {}
    texts = [first.setdefault(name_key(cell), cell_text(cell)) or None for cell in cells]
    return pd.Series(pd.Categorical(pd.array(texts, dtype="str")).take(codes, allow_fill=True))


def _places(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's machine, point, bearing and channel, and the number of its ``place``.

    Points of one ``group`` may hear each other. It is the number of their machine, if any.
    """
    places = pd.DataFrame({name: _names(table, name) for name in (*PLACES, "channel")})
    groups = places["machine"].cat.codes.where(places["machine"].notna())
    places["group"] = groups.mask(places[PLACES].isna().all(axis=1), UNSTATED)
    for fallback in ("bearing", "channel"):
        if places["point"].isna().any():
            places["point"] = places["point"].astype("str").fillna(places[fallback].astype("str"))
    places["point"] = places["point"].astype("str").fillna("0").astype("category")
    return places.assign(place=_numbers(places, "machine", "point"))


def _numbers(rows: pd.DataFrame, *columns: str) -> pd.Series:
    return rows.groupby(list(columns), sort=False, dropna=False, observed=True).ngroup()


def _sorted_by_sensor(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty:
        raise ValueError("no recording has a time")
    rows = rows.assign(sensor=_numbers(rows, "place", "channel", "rate", "in_g"))
    # Some files name their channel after themselves, as in X105_DE_time. Its position is then used.
    once = rows.groupby("sensor")["time"].agg(["min", "max"]).pipe(lambda t: t["min"] == t["max"])
    if once.any():
        renamed = rows["sensor"].map(once).groupby(rows["place"]).transform("all")
        position = rows[renamed].groupby(["place", "time"])["sensor"].rank(method="dense")
        rows["sensor"] = rows["sensor"].mask(renamed, -position)
        rows["sensor"] = _numbers(rows, "place", "sensor", "rate", "in_g")
    rows = rows.drop(columns=["rate", "in_g"])
    return rows.sort_values(["place", "sensor", "time"], kind="stable")


def _check_one_recording(rows: pd.DataFrame, snapshot: pd.Series, names: pd.Series) -> None:
    """Two recordings at one time are most likely two sensors, which must not be blended."""
    clash = (snapshot == snapshot.shift()) & (names != names.shift()) & names.notna()
    if clash.any():
        at = int(clash.to_numpy().argmax())
        raise ValueError(
            f"{names.iloc[at - 1]} and {names.iloc[at]} are both of point "
            f"{rows['point'].iloc[at]} at {rows['time'].iloc[at]}: tell them apart by a point "
            "column or a {point} in the pattern, or give each its own time"
        )


def _lives(rows: pd.DataFrame, repairs: Any) -> np.ndarray:
    """A number that changes at each repair: where the bearing does, and at each listed one."""
    bearings = rows["bearing"].cat.codes.where(rows["bearing"].notna())
    bearings = bearings.groupby(rows["sensor"]).ffill().groupby(rows["sensor"]).bfill()
    lives = bearings.fillna(0).to_numpy(int, copy=True)
    if repairs is None:
        return lives
    with as_read_error("repairs" if isinstance(repairs, Mapping | pd.DataFrame) else repairs):
        sheet = _read_repairs(repairs, rows["time"])
    columns = [name for name in PLACES if name in sheet]
    kinds = rows.groupby(columns, dropna=False, observed=True).indices
    keyed = [(kind if len(columns) > 1 else [kind], found) for kind, found in kinds.items()]
    known = pd.DataFrame([kind for kind, _ in keyed], columns=columns).map(name_key)
    for repair in sheet.to_dict("records"):
        named = {name: name_key(repair[name]) for name in columns if pd.notna(repair[name])}
        fits = np.flatnonzero((known[list(named)] == pd.Series(named)).all(axis=1))
        if not len(fits):
            shown = " ".join(f"{name} {repair[name]}" for name in named)
            warnings.warn(f"the repairs list {shown}, which no recording has", stacklevel=4)
        for found in (keyed[index][1] for index in fits):
            after = (rows["time"].iloc[found] >= repair["time"]).to_numpy()
            lives[found] += after * len(rows)  # More than any bearing's number.
    return lives


def _read_repairs(repairs: Any, times: pd.Series) -> pd.DataFrame:
    if isinstance(repairs, Mapping):
        sheet = pd.DataFrame(repairs.items(), columns=["point", "time"]).explode("time")
    elif isinstance(repairs, pd.DataFrame):
        sheet = repairs.rename(columns=column_name)
    else:
        sheet = read_sheet(repairs, [*PLACES, *TIME_NAMES])
    if sheet.columns.intersection(PLACES).empty or sheet.columns.intersection(TIME_NAMES).empty:
        raise ValueError("it needs a time column, and one that names the point or the machine")
    if sheet.empty:
        return sheet
    sheet = sheet.assign(time=times_of(sheet))
    blank = sheet["time"].isna() | sheet[sheet.columns.intersection(PLACES)].isna().all(axis=1)
    if blank.any():
        raise ValueError(
            f"{sheet.index.name or 'row'} {blank.idxmax()} lacks its time or its place"
        )
    if (sheet["time"].dtype.kind == "M") != (times.dtype.kind == "M"):
        raise ValueError("its times and the recordings' must both be dates, or both be numbers")
    if times.dtype.kind == "M" and (sheet["time"].dt.tz is None or times.dt.tz is None):
        if sheet["time"].dt.tz is not None:
            raise ValueError("its times have a time zone, but the recordings' have none")
        sheet["time"] = sheet["time"].dt.tz_localize(times.dt.tz)
    return sheet
