"""A folder of Parquet parts that a later run can finish or bring up to date.

New rows are only ever appended. Old ones go at the end of a run, once their replacement is whole
or the user has said so. Until then the folder's state marks it as unfinished.
"""

import base64
import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from fsspec import AbstractFileSystem

from fastfeat import _files
from fastfeat._files import PathLike, listing, locate, suffix
from fastfeat._lock import exclusive
from fastfeat.errors import Failure, abbreviate
from fastfeat.extraction import parts, resume
from fastfeat.extraction.settings import Settings
from fastfeat.manifest.rows import names_of
from fastfeat.manifest.tasks import stat
from fastfeat.manifest.times import spelled_as
from fastfeat.manifest.waveforms import is_lake
from fastfeat.tables.files import PART, STATE, read_state
from fastfeat.tables.schema import FORMAT, attrs, differences, feature_columns

FAILURES = "_failures.json"
LOCK = ".fastfeat.lock"
MISSING_CHOICES = ("keep", "drop")


@contextmanager
def open_folder(path: PathLike, source: Any, *, overwrite: bool) -> Iterator[Folder]:
    """Hold a folder for one run. Drafts of runs that died are removed before and after it."""
    fs, name = locate(path)
    if fs.isfile(name):
        raise FileExistsError(
            f"{path} is a file: name a folder, or a file that ends in .parquet or .csv"
        )
    named_like_a_file = re.search(r"\.[a-z][a-z0-9]{1,6}$", str(path), re.IGNORECASE)
    if named_like_a_file and not fs.isdir(name):
        raise ValueError(
            f"{path}: the name of a table ends in .parquet or .csv, and a folder's may end in /"
        )
    fs.makedirs(name, exist_ok=True)
    _check_only_part_files(path, listing(fs, name))
    is_path = isinstance(source, str | os.PathLike)
    with exclusive(fs, f"{name}/{LOCK}", path) as check_held:
        source_name = _files.utf8_name(_files.resolved(source)) if is_path else ""
        folder = Folder(fs, name, source_name, overwrite, check_held)
        folder.remove_drafts()
        try:
            yield folder
        finally:
            with suppress(OSError):
                folder.remove_drafts()


def _check_only_part_files(path: PathLike, names: list[str]) -> None:
    """Notes beside our parts do no harm, but another table would be read as one of them."""
    others = [name for name in names if name[:1] not in "._" and not PART.fullmatch(name)]
    if STATE in names or any(map(PART.fullmatch, names)):
        others = [name for name in others if suffix(name) == ".parquet"]
    if others:
        raise FileExistsError(
            f"{path} holds {others[0]}, which is not a part that fastfeat wrote: "
            "choose an empty folder"
        )


@dataclass(frozen=True)
class Work:
    """The rows of a manifest that are left to compute."""

    manifest: pd.DataFrame
    status: pd.DataFrame
    done: dict[Any, int]
    """The windows that are stored already, of the rows that an earlier run began."""


class Folder:
    """Parts are numbered as they are committed, so that their names sort in the table's order.

    The state file holds the ``rows`` from each source, which show a lost part; the sources whose
    missing files the user chose to ``keep``; and the runs that are ``unfinished``.
    """

    schema: pa.Schema
    """Of the table, with the columns of this run and of the earlier ones."""

    def __init__(
        self,
        fs: AbstractFileSystem,
        name: str,
        source: str,
        overwrite: bool,
        check_held: Callable[[], None],
    ) -> None:
        self.fs, self.name, self.source, self.check_held = fs, name, source, check_held
        numbers = [int(found[1]) for found in map(PART.fullmatch, listing(fs, name)) if found]
        self.first_new = self.next_number = max(numbers, default=-1) + 1
        self.state = read_state(fs, name)
        self.schemas: dict[int, pa.Schema] = {}
        records, sources = [np.empty(0, parts.RECEIPT)], [""]
        for number in numbers:
            schema, own, origin = parts.read_footer(fs, self._part(number))
            if not overwrite:
                last = next(reversed(self.schemas.values()), schema)
                self.schemas[number] = last if last.equals(schema, check_metadata=True) else schema
                records.append(own)
                sources.append(origin)
        # They stay until the first new part is ready, in case the run has nothing to give.
        self.to_overwrite = numbers if overwrite else None
        which = np.repeat(np.arange(len(records)), list(map(len, records)))
        self.receipts = pd.DataFrame(np.concatenate(records)).assign(
            part=np.array([0, *self.schemas])[which], source=pd.array(sources, "str")[which]
        )
        self.new_receipts: list[pd.DataFrame] = []

    @property
    def settings(self) -> dict[str, Any] | None:
        """Those of the stored table."""
        schema = next(iter(self.schemas.values()), None)
        return None if schema is None else attrs(schema)["fastfeat"]["settings"]

    def resume(
        self, manifest: pd.DataFrame, settings: Settings, schema: pa.Schema, missing: str | None
    ) -> Work:
        """Find what is left to do, and mark the folder as unfinished. No row is removed."""
        manifest, schema = self._with_stored_times(manifest, schema)
        self.schema, self.missing = self._shared_schema(settings, schema), missing
        contents, versions = resume.content_hashes(manifest)
        manifest = resume.named_by_content(manifest, contents, versions, self.receipts, self._names)
        status = stat(manifest)
        self.keys = resume.row_keys(manifest, contents).assign(
            version=versions | status["version"].to_numpy(), in_memory=contents > 0
        )
        self._settle_unlisted(manifest)
        stored = resume.stored_windows(self.receipts, self.keys)
        self.up_to_date = manifest.index.isin(stored.index[stored["share"] == 1])
        todo = manifest[~self.up_to_date]
        self.lasting_failures = self._failed_waveforms() if is_lake(manifest) else []
        if len(todo) and is_lake(todo):
            todo = resume.numbered_after(todo, self._names(self.receipts)["recording"])

        self.earlier_runs = self._earlier_unfinished_runs()
        pending = _encoded(self._signal_keys()[~self.up_to_date])
        self.run = {"source": self.source, "command": _command(), "pending": pending}
        self._write_state(unfinished=[*self.earlier_runs, self.run])
        done = stored["windows"][stored["share"] < 1].to_dict()
        return Work(todo, status[~self.up_to_date], done)

    def commit(self, part: parts.Part) -> None:
        self.check_held()
        if not self.new_receipts:
            self._make_room()
        rows, first, stop, total = part.spans.T
        receipts = self.keys.take(rows).assign(
            first=first, stop=stop, total=total, part=self.next_number, source=self.source
        )
        parts.write(self.fs, self._part(self.next_number), part.rows, receipts, self.source)
        self.new_receipts.append(receipts[self.receipts.columns])
        self.next_number += 1

    def finish(self, failures: list[Failure]) -> dict[str, int]:
        """Remove the rows that are replaced or dropped. Returns the counts of a ``Summary``."""
        self._list_failures(failures)
        if not self.new_receipts and not self.up_to_date.any():
            self._write_state(unfinished=self.earlier_runs)
            return {}
        receipts = pd.concat([self.receipts, *self.new_receipts], ignore_index=True)
        keep, best = resume.most_complete(receipts)
        fresh = best["signal"][(best["part"] >= self.first_new) & (best["share"] == 1)]
        failed = self.keys[~self.up_to_date & ~self.keys["signal"].isin(fresh)]
        dropped = receipts["signal"].isin(self.to_drop)
        replaced = receipts["signal"].isin(self.to_replace) & ~receipts["file"].isin(failed["file"])
        keep &= ~dropped & ~replaced
        for number in receipts["part"][~keep].unique():
            own = (receipts["part"] == number).to_numpy()
            self._rewrite(number, receipts[own], np.asarray(keep)[own])

        left = receipts[keep]
        windows, old = left["stop"] - left["first"], left["part"] < self.first_new
        self._write_state(
            rows=windows.groupby(left["source"]).sum().to_dict(),
            keep=self._sources_to_keep(),
            unfinished=list(self._still_unfinished()),
        )
        return {
            "computed": int(windows[~old].sum()),
            "reused": int(windows[old].sum()),
            "retired": left["signal"][~left["signal"].isin(self.keys["signal"])].nunique(),
            "outdated": int(failed["signal"].isin(left["signal"][old]).sum()),
            "dropped": receipts["file"][dropped].nunique(),
        }

    def remove_drafts(self) -> None:
        self.check_held()
        for base in ("part", FAILURES, STATE):
            _files.remove_drafts(self.fs, self.name, base)

    def _part(self, number: int) -> str:
        return f"{self.name}/part-{number:09}.parquet"

    def _with_stored_times(
        self, manifest: pd.DataFrame, schema: pa.Schema
    ) -> tuple[pd.DataFrame, pa.Schema]:
        """A table that holds its times as text goes on doing so, so that its rows still match."""
        text = pa.field("time", pa.string())
        if "time" not in manifest or text in schema:
            return manifest, schema
        numbers = [number for number, one in self.schemas.items() if text in one]
        if not numbers:
            return manifest, schema
        rows = pa.concat_tables(parts.read_rows(self.fs, self._part(n), ["time"]) for n in numbers)
        spelled = spelled_as(manifest["time"], rows["time"].unique().to_pandas())
        return manifest.assign(time=spelled), schema.set(schema.get_field_index("time"), text)

    def _shared_schema(self, settings: Settings, schema: pa.Schema) -> pa.Schema:
        """Columns and types that hold the new rows and the stored ones, if their settings agree."""
        earlier = list({id(one): one for one in self.schemas.values()}.values())
        for one in earlier:
            found = differences(attrs(one)["fastfeat"]["settings"], settings.to_dict())
            changes = [f"{name} is {there} there and {here} now" for name, there, here in found]
            if not changes and set(feature_columns(one.names)) != set(settings.columns):
                changes = ["its feature columns are not those of this version"]
            if changes:
                raise ValueError(
                    f"{self.name} was written with other settings ({'; '.join(changes)}): repeat "
                    "them, choose another folder, or start again with --overwrite (overwrite=True)"
                )
        carried = [pa.schema(list(one)[: one.names.index("start")]) for one in (*earlier, schema)]
        try:
            shared = pa.unify_schemas(carried, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(
                f"the manifest does not fit the table in the folder ({error}): "
                "correct that column, or choose another folder"
            ) from error
        return pa.schema([*shared, *list(schema)[len(carried[-1]) :]], schema.metadata)

    def _names(self, receipts: pd.DataFrame) -> pd.DataFrame:
        """As ``resume.StoredNames``, beside the receipts' own columns."""
        columns = ["path", "recording", "channel"]
        found = [pd.DataFrame(columns=columns, index=pd.Index([], dtype=int), dtype="str")]
        for number in receipts["part"].unique():
            own = self.receipts[self.receipts["part"] == number]
            rows = parts.read_rows(self.fs, self._part(number), columns).to_pandas()
            rows = rows.reindex(columns=columns).astype("str")
            rows["receipt"] = own.index.repeat(own["stop"] - own["first"])
            found.append(rows.drop_duplicates().set_index("receipt"))
        return receipts.join(pd.concat(found), how="inner")

    def _settle_unlisted(self, manifest: pd.DataFrame) -> None:
        """Choose which of the stored signals that the manifest lacks will go, or else ask."""
        receipts, keys = self.receipts, self.keys
        unlisted = receipts[~receipts["signal"].isin(keys["signal"])]
        self.to_replace = self.to_drop = unlisted["signal"][:0]
        if unlisted.empty:
            return
        relisted = unlisted[unlisted["file"].isin(keys["file"])]
        replaced, gone = resume.replaced_channels(relisted, manifest, keys, self._names)
        self.to_replace = replaced["signal"]
        if self.missing != "drop" and gone["overlap"].any():
            raise ValueError(
                f"{self.name} holds more channels of {names_of(gone[gone['overlap']]).iloc[0]} "
                "than are listed now: list them all, or remove the others' rows with "
                "--missing drop (missing='drop')"
            )
        if self.missing != "drop" and self.source in self._sources_to_keep():
            return
        files = resume.missing_files(receipts, manifest, keys, self.source, self._names)
        self.to_drop = pd.concat([gone["signal"], files["signal"]])
        if len(self.to_drop) and self.missing is None:
            channels = names_of(gone) + " (channel " + gone["channel"] + ")"
            names = pd.concat([files["path"], channels]).unique().tolist()
            raise ValueError(
                f"{self.name} has rows from {abbreviate(names, 5)}, which the source no longer "
                "has. Nothing was changed. If they were archived, pass --missing keep "
                "(missing='keep'). If they were renamed, relabelled or held out, --missing drop"
            )

    def _sources_to_keep(self) -> list[str]:
        kept = set(self.state.get("keep", ()))
        chosen = {"keep": kept | {self.source}, "drop": kept - {self.source}, None: kept}
        return sorted(chosen[self.missing])

    def _signal_keys(self) -> np.ndarray:
        """A signal in memory gets its name only as it is stored, so here it goes by its content."""
        return np.where(self.keys["in_memory"], self.keys["version"], self.keys["signal"])

    def _earlier_unfinished_runs(self) -> list[dict[str, str]]:
        """Those of the state, and one for each source of which rows are lost."""
        runs = self.state.get("unfinished", [])
        stored = (
            (self.receipts["stop"] - self.receipts["first"]).groupby(self.receipts["source"]).sum()
        )
        known = {run["source"] for run in runs if run["source"]}
        lost = [
            {"source": source, "command": "", "pending": ""}
            for source, count in self.state.get("rows", {}).items()
            if stored.get(source, 0) < count and source not in known and self.to_overwrite is None
        ]
        return [*runs, *lost]

    def _still_unfinished(self) -> Iterator[dict[str, str]]:
        """Earlier runs on other sources, with the signals that this one did not cover either."""
        for run in self.earlier_runs if self.missing is None else ():
            pending = np.frombuffer(base64.b64decode(run["pending"]), np.uint64)
            left = pending[~np.isin(pending, self._signal_keys())]
            if run["source"] == self.source and (self.source or not len(pending)):
                continue
            if len(left) or not len(pending):
                yield run | {"pending": _encoded(left)}

    def _write_state(self, **changes: Any) -> None:
        self.check_held()
        self.state |= {"format": FORMAT, **changes}
        _files.write_json(f"{self.name}/{STATE}", self.state, self.fs)

    def _make_room(self) -> None:
        """Before the first new part: start again if asked to, and give old parts new columns."""
        if self.to_overwrite is not None:
            for number in self.to_overwrite:
                self.fs.rm_file(self._part(number))
            self.earlier_runs = []
            self._write_state(rows={}, keep=[], unfinished=[self.run])
        for number, schema in self.schemas.items():
            if not schema.equals(self.schema):
                own = self.receipts[self.receipts["part"] == number]
                self._rewrite(number, own, np.ones(len(own), bool))

    def _rewrite(self, number: int, receipts: pd.DataFrame, keep: np.ndarray) -> None:
        self.check_held()
        name = self._part(number)
        if not keep.any():
            self.fs.rm_file(name)
            return
        rows = parts.read_rows(self.fs, name)
        rows = rows.filter(np.repeat(keep, receipts["stop"] - receipts["first"]))
        schema = self.schema if self.new_receipts or keep.all() else self.schemas[number]
        parts.write(
            self.fs, name, parts.conform(rows, schema), receipts[keep], receipts["source"].iloc[0]
        )

    def _failed_waveforms(self) -> list[Failure]:
        """A row group is not read again for a waveform that failed, so that stays on the list."""
        if not self.up_to_date.any() or not self.fs.exists(name := f"{self.name}/{FAILURES}"):
            return []
        return [
            one
            for one in json.loads(self.fs.cat_file(name))
            if one["path"].startswith("recording ")
        ]

    def _list_failures(self, failures: list[Failure]) -> None:
        name = f"{self.name}/{FAILURES}"
        failures = list(
            {one["path"] + one["cause"]: one for one in self.lasting_failures + failures}.values()
        )
        if failures:
            _files.write_json(name, failures, self.fs)
        elif self.fs.exists(name):
            self.fs.rm_file(name)


def _encoded(keys: np.ndarray) -> str:
    return base64.b64encode(keys.astype("<u8").tobytes()).decode()


def _command() -> str:
    """The command line of this run, if it has one. Repeating it must not start the table again."""
    program, *arguments = sys.argv or [""]
    if (
        "fastfeat" not in (Path(program).stem, Path(program).parent.name)
        or "extract" not in arguments[:1]
    ):
        return ""
    return shlex.join(["fastfeat", *(word for word in arguments if word != "--overwrite")])
