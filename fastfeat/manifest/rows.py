"""Name a manifest's rows, choose among them, and check that they say enough."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastfeat.errors import abbreviate
from fastfeat.io import has_words
from fastfeat.manifest.waveforms import is_lake


def with_names(manifest: pd.DataFrame, first: int = 0) -> pd.DataFrame:
    """The manifest, in which every signal in memory has a recording and a channel.

    One with no recording is named by its position, counted from ``first``.
    """
    if "signal" not in manifest or is_lake(manifest):
        return manifest
    signals, count = manifest["signal"], len(manifest)
    n_axes = np.ones(count, int)
    if signals.dtype == object:
        n_axes[:] = [getattr(x, "ndim", None) or np.ndim(x) for x in signals.to_numpy()]
    in_file = (n_axes == 0) & ("path" in manifest and manifest["path"].notna().to_numpy())
    recording = _filled(manifest, "recording", first + np.arange(count), in_file)
    place = np.zeros(count, int)
    if "recording" in manifest:
        place = pd.Series(place).groupby(recording, dropna=False).cumcount().to_numpy()
    channel = _filled(manifest, "channel", place, in_file | (n_axes > 1))
    return manifest.assign(recording=recording, channel=channel)


def _filled(manifest: pd.DataFrame, name: str, numbers: np.ndarray, blank: np.ndarray) -> Any:
    """A column as text, with ``numbers`` where it gives none, unless those rows stay ``blank``."""
    texts = pa.array(numbers, mask=blank).cast(pa.large_string())  # Ten times as fast as pandas.
    if name in manifest:
        texts = pc.coalesce(pa.array(manifest[name].astype("str"), pa.large_string()), texts)
    return pd.array(texts, dtype="str")


def with_channel(manifest: pd.DataFrame, channel: str | int | None) -> pd.DataFrame:
    """Only this channel. A row that names one has its own speed and geometry, so it must match."""
    if channel is None:
        return manifest
    wanted = str(channel)
    named = manifest.reindex(columns=["channel"])["channel"].astype("str").fillna(wanted)
    exact = named.str.casefold() == wanted.casefold()
    file = names_of(manifest).fillna(manifest.index.to_series().astype("str"))
    # A number is a position, and so is never looked for inside a name.
    loose = named.map(lambda name: not wanted.isdecimal() and has_words(name, wanted))
    loose &= ~file.isin(file[exact])
    if not (exact | loose).any():
        known = abbreviate(named.unique().tolist(), 10)
        raise ValueError(f"the manifest has no channel {channel!r}: name one of {known}")
    return manifest.assign(channel=named)[exact | loose].reset_index(drop=True)


def names_of(rows: pd.DataFrame) -> pd.Series:
    """Each row's path, or its recording's name if it is in memory."""
    known = rows.reindex(columns=["path", "recording"]).astype("str")
    return known["path"].fillna(known["recording"])


def rows_giving(manifest: pd.DataFrame, name: str) -> np.ndarray:
    """Which rows give a fact. A tachometer gives the rpm."""
    columns = [own for own in (name, *["tachometer"] * (name == "rpm")) if own in manifest]
    given = (manifest[own].notna().to_numpy() for own in columns)
    return np.logical_or.reduce([np.zeros(len(manifest), bool), *given])


def require_columns(manifest: pd.DataFrame, needs: Iterable[str], purpose: str) -> None:
    """Refuse, before anything is read, if no row gives one of the ``needs``."""
    for name in needs:
        if not rows_giving(manifest, name).any():
            raise ValueError(
                f"{purpose} need the {name}: give it with --{name}, "
                f"or in a column called {name} in the manifest or the --assets sheet"
            )
