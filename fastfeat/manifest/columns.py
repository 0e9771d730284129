"""Give a manifest's columns their standard names, types and spellings."""

import contextlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fastfeat.io.sheet import column_name, numbers, where
from fastfeat.manifest.names import cell_text, standard_label
from fastfeat.signal.geometry import Geometry

ALIASES = {
    "path": ["file_path", "filepath", "file_name", "filename", "file"],
    "fs": ["fs_hz", "sample_rate", "sample_rate_hz", "sampling_rate", "sampling_rate_hz"],
    "rpm": ["speed_rpm", "shaft_speed_rpm"],
    "rpm_low": [],
    "rpm_high": [],
    "tachometer": [],
    "pulses_per_turn": [],
    "bearing": ["bearing_id"],
    "channel": [],
    "geometry": [],
    "label": [],
    "dataset": [],
    "unit": [],
    "skip_rows": ["skiprows"],
}
PATH_NAMES = ["path", *ALIASES["path"]]
KNOWN_NAMES = [*ALIASES, *(name for others in ALIASES.values() for name in others)]
RANGE = ["rpm_low", "rpm_high"]
UNITS: dict[str, dict[str, float]] = {
    "fs": {"hz": 1.0, "khz": 1e3},
    **{name: {"rpm": 1.0} for name in ("rpm", *RANGE)},
    "pulses_per_turn": {},
}
DIMENSIONS = ["n_balls", "ball_diameter", "pitch_diameter", "contact_angle"]
_BETWEEN_ENDS = re.compile(r"(?<=\d)\s*(?:rpm\s*)?(?:[-\u2013~]|\.{2,3}|to)\s*(?=\d)", re.I)


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """A copy with the known columns checked. Messages name rows by the table's index."""
    table = _with_ranges(_renamed(table))
    for name, units in UNITS.items():
        if name in table:
            table[name] = _amounts(table[name], units)
    if set(RANGE) <= set(table.columns):
        middle = table[RANGE].mean(axis=1, skipna=False)
        table["rpm"] = table["rpm"].fillna(middle) if "rpm" in table else middle
    if "skip_rows" in table:
        table["skip_rows"] = _counts(table["skip_rows"])
    if "geometry" not in table and set(DIMENSIONS[:3]) <= set(table.columns):
        table["geometry"] = _joined_dimensions(table)
    spellings = dict.fromkeys(["channel", "tachometer", "bearing", "dataset"], cell_text)
    for name, spell in (spellings | {"label": standard_label, "geometry": _geometry}).items():
        if name in table:
            table[name] = _respelled(table[name], spell)
    if "bearing" in table:
        # B1 and b1 as two bearings would put one part on both sides of a split.
        first: dict[str, str] = {}
        table["bearing"] = _respelled(table["bearing"], lambda b: first.setdefault(b.lower(), b))
    return table


def is_known_column(name: str) -> bool:
    """Whether ``tidy`` reads a column, as opposed to carrying it along."""
    return column_name(name) in (*KNOWN_NAMES, *DIMENSIONS, "recording")


def with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the other columns of typed text into numbers where that loses nothing, unlike 007."""
    for name in table.columns.difference(list(ALIASES)):
        column = table[name]
        if column.dtype == "str" and not column.str.match(r"0\d|\d{16}|\d+[eE]\d").any():
            with contextlib.suppress(ValueError):
                values = numbers(column)
                whole = column.str.fullmatch(r"-?\d+").all()
                table[name] = values.astype(int) if whole else values
    return table


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    spelled = {column_name(name): name for name in table.columns}
    renames: dict[str, str] = {}
    for standard, others in ALIASES.items():
        if standard not in table and not (standard == "path" and "signal" in table):
            found = [spelled[name] for name in (standard, *others) if name in spelled]
            renames |= dict.fromkeys(found[:1], standard)
    return table.rename(columns=renames) if renames else table.copy(deep=False)


def _with_ranges(table: pd.DataFrame) -> pd.DataFrame:
    """A speed such as "1400-1550" or (1400, 1550) moves to the columns of a range."""
    if "rpm" not in table or pd.api.types.is_numeric_dtype(table["rpm"]):
        return table
    cells = table["rpm"].astype(object)
    ends = [_BETWEEN_ENDS.split(cell) if isinstance(cell, str) else cell for cell in cells]
    is_range = np.array([np.shape(own) == (2,) for own in ends], bool)
    if is_range.any():
        for index, name in enumerate(RANGE):
            column = table[name].astype(object).tolist() if name in table else [None] * len(table)
            for row in np.flatnonzero(is_range):
                column[row] = ends[row][index]
            table[name] = pd.Series(column, table.index)
        table["rpm"] = cells.mask(is_range)
    return table


def _amounts(column: pd.Series, units: dict[str, float]) -> pd.Series:
    values = numbers(column, units)
    # A machine can stand still, but nothing is sampled at 0 Hz.
    wrong = np.isinf(values) | (values < 0 if column.name == "rpm" else values <= 0)
    if wrong.any():
        cell = column[wrong].iloc[0]
        raise ValueError(f"{where(column, cell)}: {column.name} must be positive, got {cell}")
    return values


def _counts(column: pd.Series) -> pd.Series:
    values = numbers(column)
    if (wrong := (values < 0) | (values % 1 > 0) | np.isinf(values)).any():
        cell = column[wrong].iloc[0]
        raise ValueError(f"{where(column, cell)}: {column.name} must be a count, got {cell}")
    return values


def _joined_dimensions(table: pd.DataFrame) -> pd.Series:
    sizes = pd.DataFrame({name: numbers(table[name]) for name in DIMENSIONS if name in table})
    known = sizes[DIMENSIONS[:3]].notna().all(axis=1)
    texts = ["/".join(f"{size:.10g}" for size in row) for row in sizes.fillna(0).to_numpy()]
    return pd.Series(texts, table.index).where(known)


def _respelled(column: pd.Series, spell: Callable[[Any], str]) -> pd.Series:
    codes, cells = pd.factorize(column)
    spelled = []
    for cell in cells.tolist():
        try:
            spelled.append(spell(cell) or None)
        except ValueError as error:
            raise ValueError(f"{where(column, cell)}: {error}") from None
    texts = pd.array(spelled, dtype="str").take(codes, allow_fill=True)
    return pd.Series(texts, column.index, name=column.name)


def _geometry(cell: Any) -> str:
    return str(cell) if isinstance(cell, Geometry) else cell_text(cell).removesuffix(".0")
