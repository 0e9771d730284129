"""Lay computed segments out as rows of the table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastfeat.extraction.batch import Segment
from fastfeat.signal.quality import FLAGS, flag_text

_FLAG_TEXTS = pa.array(flag_text(np.arange(2 ** len(FLAGS))).tolist(), pa.string())


def window_rows(segments: Sequence[Segment], names: Sequence[str]) -> pa.Table:
    """The ``start``, the ``flags`` and the features of each window."""
    return pa.table(_computed(segments, _positions(segments)[0], names))


def table_rows(
    segments: Sequence[Segment], names: Sequence[str], described: pa.Table, first_row: int
) -> pa.Table:
    """The same, after the manifest's columns. ``described`` has those from ``first_row`` on."""
    starts, which = _positions(segments)
    listed = [(s.row - first_row, channel, s.fs) for s in segments for channel in s.channels]
    rows, channels, rates = zip(*listed, strict=True)
    columns = dict(zip(described.column_names, described.take(np.array(rows)).columns, strict=True))
    columns["channel"] = pa.array(channels, pa.string())
    columns["fs"] = pa.array(rates, pa.float64())
    repeated, computed = pa.table(columns).take(which), _computed(segments, starts, names)
    return pa.table(
        [*repeated.columns, *computed.values()],
        names=[*columns, *computed],
        metadata=described.schema.metadata,
    )


def _positions(segments: Sequence[Segment]) -> tuple[np.ndarray, np.ndarray]:
    """For each row of the table, its start, and its place among the channels of all segments."""
    layout = [(len(s), len(s.channels), s.starts.start, s.starts.step) for s in segments]
    counts, widths, firsts, hops = np.array(layout, dtype=np.int64).reshape(-1, 4).T
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    window, channel = np.divmod(within, np.repeat(widths, counts))
    starts = np.repeat(firsts, counts) + window * np.repeat(hops, counts)
    return starts, channel + np.repeat(widths.cumsum() - widths, counts)


def _computed(
    segments: Sequence[Segment], starts: np.ndarray, names: Sequence[str]
) -> dict[str, pa.Array]:
    features = np.empty((len(names), len(starts)))
    flags = np.empty(len(starts), dtype=np.uint8)
    if segments:
        np.concatenate([segment.features for segment in segments], out=features.T)
        np.concatenate([segment.flags for segment in segments], out=flags)
    return {
        "start": pa.array(starts),
        "flags": _FLAG_TEXTS.take(flags),
        **{name: pa.array(column) for name, column in zip(names, features, strict=True)},
    }
