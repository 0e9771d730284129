"""Join a sheet of assets, such as one row for each bearing, to a manifest."""

import re
import warnings

import pandas as pd

from fastfeat.errors import abbreviate
from fastfeat.manifest.columns import RANGE

FACTS = ("fs", "rpm", *RANGE, "tachometer", "pulses_per_turn", "geometry", "label")
"""Columns that say something about a recording, and do not identify it."""


def join_assets(manifest: pd.DataFrame, assets: pd.DataFrame, *, partial: bool) -> pd.DataFrame:
    """Add the columns of ``assets``, matching rows on the other columns that the two share.

    The assets must list some row of the manifest, unless that is only a ``partial`` one.
    """
    keys = [name for name in assets.columns if name in manifest and name not in FACTS]
    if not keys:
        raise ValueError(
            f"it needs one of the recordings' columns ({', '.join(map(str, manifest.columns))}) "
            "to match rows on: a pattern such as {bearing}.wav or {bearing}/*.wav makes one"
        )
    keys = ["path"] if "path" in keys else keys
    assets = assets.dropna(subset=keys).drop_duplicates()
    if assets.empty:
        raise ValueError(f"it has no row with a {keys[0]}")
    ours, theirs = _keys(manifest, assets, keys)
    facts = assets.drop(columns=keys).assign(_key=theirs)
    twice = facts.duplicated(["_key", *({"channel"} & set(facts.columns))])
    if twice.any():
        raise ValueError(f"it lists {_shown(assets[twice], keys)} twice, with different values")
    unlisted = manifest[~ours.isin(theirs)]
    if len(unlisted) == len(manifest) and not partial:
        raise ValueError(f"it lists {_shown(assets, keys)}, but not {_shown(unlisted, keys)}")
    if len(unlisted):
        warnings.warn(f"the assets do not list {_shown(unlisted, keys)}", stacklevel=4)
    joined = manifest.assign(_key=ours).merge(facts, "left", "_key", suffixes=("", "_listed"))
    for name in facts.columns.intersection(list(manifest.columns)):
        joined[name] = filled(joined[name], joined.pop(f"{name}_listed"), "the assets")
    return joined.drop(columns="_key")


def filled(column: pd.Series, others: pd.Series, source: str) -> pd.Series:
    """``column`` with its blanks taken from ``others``, which must not contradict it."""
    differ = column.notna() & others.notna() & (column != others)
    if differ.any():
        raise ValueError(
            f"{column.name} is {column[differ].iloc[0]} by the manifest or the file names, "
            f"but {others[differ].iloc[0]} by {source}: give it in one place"
        )
    return column.fillna(others)


def _keys(
    manifest: pd.DataFrame, assets: pd.DataFrame, keys: list[str]
) -> tuple[pd.Series, pd.Series]:
    """Text to match on. Spreadsheets turn 007 into 7, so those match unless both are in use."""
    sides = []
    for table in (manifest, assets):
        cells = table[keys].astype(object).itertuples(index=False)
        sides.append(pd.Series(["\0".join(map(str, row)) for row in cells], table.index, str))
    for loosen in (str.casefold, lambda key: re.sub(r"(?<![^\0])0+(?=\d)|\.0(?![^\0])", "", key)):
        looser = [side.map(loosen) for side in sides]
        if all(new.nunique() == old.nunique() for new, old in zip(looser, sides, strict=True)):
            sides = looser
    return sides[0], sides[1]


def _shown(rows: pd.DataFrame, keys: list[str]) -> str:
    names = [" ".join(map(str, row)) for row in rows[keys].drop_duplicates().to_numpy()]
    return f"{' and '.join(keys)} {abbreviate(names, 5)}"
