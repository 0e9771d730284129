"""The work of one run: the rows of a manifest, with the settings to apply to them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from fastfeat.extraction import parts
from fastfeat.extraction.rows import window_rows
from fastfeat.extraction.settings import Settings
from fastfeat.extraction.task import Signal
from fastfeat.extraction.versions import canonical, digest
from fastfeat.manifest.signals import sources_of
from fastfeat.tables.files import is_table
from fastfeat.tables.schema import (
    WINDOW_COLUMNS,
    feature_columns,
    provenance,
    to_arrow,
    with_provenance,
)


@dataclass(frozen=True)
class Job:
    settings: Settings
    sources: np.ndarray
    """A path or an array for each row."""
    described: pa.Table
    """The columns that the table takes from the manifest, with the table's provenance."""
    identities: np.ndarray
    """What a folder of parts knows each row by. Zeros until ``identified``."""
    begun: Mapping[int, tuple[int, int, int]] = field(default_factory=dict)
    """For a row that an earlier run began: its windows done, their total, the file's version."""

    @classmethod
    def of(cls, manifest: pd.DataFrame, settings: Settings) -> Self:
        carried = manifest.drop(columns="signal", errors="ignore")
        if is_table(carried):
            raise ValueError("the source is a table of features already: name the recordings")
        if taken := [*feature_columns(carried), *WINDOW_COLUMNS.intersection(carried)]:
            raise ValueError(
                f"the manifest has a column {taken[0]!r}, but 'start', 'flags' and names with "
                "'__' are the table's own: rename it"
            )
        described = to_arrow(carried)
        for name, kind in (("channel", pa.string()), ("fs", pa.float64())):
            if name not in carried:
                described = described.append_column(name, pa.nulls(len(carried), kind))
        described = with_provenance(described, provenance(settings.to_dict()))
        identities = np.zeros(len(manifest), parts.IDENTITY)
        return cls(settings, sources_of(manifest), described, identities)

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def schema(self) -> pa.Schema:
        """The table's."""
        computed = window_rows([], self.settings.columns)
        return pa.schema([*self.described.schema, *computed.schema], self.described.schema.metadata)

    def name(self, row: int) -> str:
        source = self.sources[row]
        return (
            source if isinstance(source, str) else f"recording {self.described['recording'][row]}"
        )

    def metadata(self, rows: range) -> pa.Table:
        # A slice would bring the whole manifest with it when pickled.
        return self.described.take(np.arange(rows.start, rows.stop))

    def signals(self, rows: range) -> list[Signal]:
        some = slice(rows.start, rows.stop)
        described = self.described[some]
        known = [
            described[name].to_pylist() if name in described.column_names else [None] * len(rows)
            for name in ("channel", "fs", "rpm", "geometry")
        ]
        fields = zip(rows, self.sources[some], *known, self.identities[some].tolist(), strict=True)
        return [Signal(*values, *self.begun.get(values[0], ())) for values in fields]

    def identified(self) -> Self:
        """The job with hashes that tell, in a later run, which rows are new or have changed."""
        identities = np.empty(len(self), parts.IDENTITY)
        identities["file"] = _digests(canonical(map(self.name, range(len(self)))))
        channels = self.described["channel"].fill_null("").to_pylist()
        signals = pd.DataFrame({"file": identities["file"], "channel": _digests(channels)})
        signals["repeat"] = signals.groupby(["file", "channel"]).cumcount()
        identities["signal"] = pd.util.hash_pandas_object(signals, index=False)

        names = sorted(set(self.described.column_names) - {"path"})
        values = self.described.select(names).to_pandas(use_threads=False)
        values["column names"] = np.uint64(digest(json.dumps(names).encode()))
        values["samples held"] = np.fromiter(map(_contents, self.sources), np.uint64, len(self))
        identities["described"] = pd.util.hash_pandas_object(values, index=False)
        return replace(self, identities=identities)

    def alongside(self, schemas: Sequence[pa.Schema]) -> Self:
        """The job with columns and types that also hold the rows of earlier runs."""
        earlier = [pa.schema(list(schema)[: schema.names.index("start")]) for schema in schemas]
        try:
            shared = pa.unify_schemas(
                [*earlier, self.described.schema], promote_options="permissive"
            )
            shared = shared.with_metadata(self.described.schema.metadata)
            return replace(self, described=parts.conform(self.described, shared))
        except pa.ArrowException as error:
            raise ValueError(
                f"the manifest does not fit the table in the folder ({error}): "
                "mend that column, or choose another folder"
            ) from error

    def only(self, rows: np.ndarray, begun: Mapping[int, tuple[int, int, int]]) -> Self:
        """The job for some of its rows, given in ascending order."""
        return replace(
            self,
            sources=self.sources[rows],
            described=self.described.take(rows),
            identities=self.identities[rows],
            begun={int(np.searchsorted(rows, row)): state for row, state in begun.items()},
        )


def _digests(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter((digest(text.encode()) for text in texts), np.uint64)


def _contents(source: str | np.ndarray) -> int:
    if isinstance(source, str):
        return 0
    array = np.ascontiguousarray(source)
    return digest(f"{array.dtype.str} {array.shape}".encode(), array.data)
