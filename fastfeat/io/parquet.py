"""Parquet, with one column a channel. Pieces are decoded as they are asked for."""

import bisect
import itertools
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from fastfeat.io.channel import MAX_CHANNELS, Channel, Contents, Lazy
from fastfeat.io.headings import named_channels

BATCH_ROWS = 2**16


def contents(file: BinaryIO) -> Contents:
    parquet = pa.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    schema = parquet.schema_arrow
    if "path" in schema.names or len(set(schema.names)) < len(schema.names):
        raise ValueError("it has a path column or a column named twice, so it is no recording")
    if len(schema) > MAX_CHANNELS:
        raise ValueError(f"it has {len(schema):,} columns, and the limit is {MAX_CHANNELS:,}")
    found = Contents([])
    numeric = [f for f in schema if pa.types.is_floating(f.type) or pa.types.is_integer(f.type)]
    times = [f for f in schema if pa.types.is_timestamp(f.type) or pa.types.is_duration(f.type)]
    found.channels += [Channel(f.name, _Column(parquet, f), f.type.unit) for f in times]
    # pandas stores an index with no name after the columns.
    numeric.sort(key=lambda field: not field.name.startswith("__index"))
    found.channels += named_channels(
        ["" if field.name.startswith("__index") else field.name for field in numeric],
        [(field.metadata or {}).get(b"unit", b"").decode() for field in numeric],
        [_Column(parquet, field) for field in numeric],
    )
    if others := [field.name for field in schema if field not in numeric + times]:
        found.notes.append(f"left out columns that are not numbers: {', '.join(others)}")
    if not numeric:
        raise ValueError(f"it has no column of numbers, only {', '.join(schema.names)}")
    return found


class _Column(Lazy):
    """Keeps its place, since a row group can only be decoded from its start."""

    def __init__(self, parquet: pa.parquet.ParquetFile, field: pa.Field) -> None:
        self.parquet, self.name = parquet, field.name
        sizes = [parquet.metadata.row_group(i).num_rows for i in range(parquet.num_row_groups)]
        self.group_starts = [0, *itertools.accumulate(sizes)]
        self.is_time = pa.types.is_temporal(field.type)
        dtype = np.dtype("i8" if self.is_time else "f4" if field.type == pa.float32() else "f8")
        super().__init__(self.group_starts[-1], dtype, self._fetch)
        self.batches: Iterator[pa.RecordBatch] = iter(())
        self.held, self.held_start = np.empty(0, dtype), self.size + 1

    def _fetch(self, start: int, stop: int) -> np.ndarray:
        if start == stop:
            return self.held[:0]
        group = bisect.bisect_right(self.group_starts, start) - 1
        position = self.held_start + len(self.held)
        if start < self.held_start or position < self.group_starts[group]:
            groups = range(group, self.parquet.num_row_groups)
            self.batches = self.parquet.iter_batches(BATCH_ROWS, groups, [self.name], False)
            self.held = self.held[:0]
            self.held_start = position = self.group_starts[group]
        parts = [self.held[start - self.held_start :]]
        while position < stop:
            column = next(self.batches).column(0)
            values = (column.cast(pa.int64()) if self.is_time else column).to_numpy(False)
            if start < position + len(values):
                parts.append(values[max(0, start - position) :])
            position += len(values)
        self.held, self.held_start = np.concatenate(parts), start
        return self.held[: stop - start]
