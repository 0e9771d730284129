"""Find signals that are copies of each other, from their features alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastfeat.evaluation.layout import Layout
from fastfeat.models.names import is_fault_score

# A gain, positive or negative, changes the size of none of these.
SCALE_FREE = ("kurtosis", "skewness", "crest_factor", "impulse_factor", "margin_factor")
# Values are compared to this share of their spread, so that a copy in float32 still matches.
RESOLUTION = 1e-4
# With fewer varying columns than this, two windows could agree by chance.
MIN_COLUMNS = 4
MAX_COLUMNS = 12
SAMPLE = 2000


@dataclass(frozen=True)
class Copies:
    """Pairs of signals that repeat each other, and the kind of copy that could be sought."""

    pairs: np.ndarray
    sought: Literal["scaled", "exact"] | None


def find_copies(layout: Layout, columns: Mapping[str, np.ndarray]) -> Copies:
    """Signals that share windows. Scaled copies show in the statistics or the fault scores."""
    rows = np.flatnonzero(layout.signal >= 0)
    sample = rows[:: max(1, len(rows) // SAMPLE)]
    statistics = [name for name in columns if name.removeprefix("stats__") in SCALE_FREE]
    scores = [name for name in columns if is_fault_score(name)]
    for names in (statistics, scores, list(columns)):
        varied = [name for name in names if _varies(columns[name][sample])][:MAX_COLUMNS]
        if len(varied) >= MIN_COLUMNS:
            break
    else:
        return Copies(np.empty((0, 2), dtype=np.intp), None)

    digest = np.zeros(len(layout.signal), dtype=np.uint64)
    informative = np.zeros(len(layout.signal), dtype=np.int8)
    for name in varied:
        values = np.abs(columns[name]) if name == "stats__skewness" else columns[name]
        low, high = np.nanpercentile(values[sample], (25, 75))
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.rint(values / (RESOLUTION * (high - low) or 1.0), dtype=np.float64) + 0.0
        digest = pd.util.hash_array(digest ^ steps.view(np.uint64))
        informative += np.isfinite(steps) & (steps != 0)
    rows = rows[informative[rows] >= MIN_COLUMNS]
    codes = pd.factorize(digest[rows])[0]
    signal = layout.signal[rows]
    original = np.empty(len(rows), dtype=signal.dtype)
    original[codes[::-1]] = signal[::-1]
    copied = original[codes] != signal
    pairs = np.sort(np.column_stack([original[codes[copied]], signal[copied]]), axis=1)
    pairs, shared = np.unique(pairs, axis=0, return_counts=True)
    # Among millions of windows a stray pair can agree, but a copy repeats a good part of a signal.
    pairs = pairs[shared >= layout.windows[pairs].min(axis=1) / 10]
    return Copies(pairs, "scaled" if names is statistics or names is scores else "exact")


def join_copies(layout: Layout, copies: np.ndarray) -> Layout:
    """The layout with a signal and its copy counted as one recording, so no split parts them.

    A signal filed twice came from one physical bearing, so its two bearings become one too. That
    does not hold for two channels of one recording, where one merely echoes the other.
    """
    if not len(copies):
        return layout
    recordings = layout.recording[copies]
    refiled = copies[recordings[:, 0] != recordings[:, 1]]
    bearing = _joined(layout.bearing[refiled], len(layout.bearings))
    names = pd.Series(layout.bearings).groupby(bearing).agg(" = ".join).tolist()
    recording = _joined(recordings, layout.recording.max() + 1)[layout.recording]
    return replace(layout, recording=recording, bearing=bearing[layout.bearing], bearings=names)


def _joined(pairs: np.ndarray, size: int) -> np.ndarray:
    """A new code for each of ``size`` codes, equal for those that ``pairs`` link."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (size, size))
    return connected_components(links, directed=False)[1]


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > len(values) / 4
