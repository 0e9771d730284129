"""Write to a local path or an fsspec URL, so that a file appears whole or not at all."""

import json
import os
import posixpath
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem


def locate(path: str | os.PathLike[str]) -> tuple[AbstractFileSystem, str]:
    """The file system of a path or URL, and the absolute name on it."""
    if "://" in os.fspath(path):
        return fsspec.url_to_fs(os.fspath(path))
    # A plain path may hold "::", which fsspec would take for a chain of file systems.
    return LocalFileSystem(), LocalFileSystem._strip_protocol(os.fspath(path))


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def listing(fs: AbstractFileSystem, folder: str) -> list[str]:
    """The names in a folder as it is now, in order."""
    fs.invalidate_cache(folder)
    try:
        return sorted(posixpath.basename(name) for name in fs.ls(folder, detail=False))
    except FileNotFoundError:  # An object store has no empty folders.
        return []


def draft_name(name: str) -> str:
    """A unique name beside ``name``. Its leading dot hides it from readers of the folder."""
    folder, base = posixpath.split(name)
    return posixpath.join(folder, f".{base}.{secrets.token_hex(8)}.draft")


def remove_drafts(fs: AbstractFileSystem, folder: str, base: str) -> None:
    """Remove the drafts of the file ``base`` that killed runs have left."""
    draft = re.compile(rf"\.{re.escape(base)}\.[0-9a-f]{{16}}\.draft")
    for name in filter(draft.fullmatch, listing(fs, folder)):
        with suppress(FileNotFoundError):
            fs.rm_file(f"{folder}/{name}")


@contextmanager
def synced(fs: AbstractFileSystem, draft: str) -> Iterator[IO[bytes]]:
    """A new file that is on the disk when the block ends well, and gone when it does not."""
    with _removed_on_failure(fs, draft), fs.open(draft, "wb") as file:
        yield file
        if isinstance(fs, LocalFileSystem):
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def drafted(fs: AbstractFileSystem, name: str) -> Iterator[str]:
    """The name of a draft to write, which becomes ``name`` when the block ends well."""
    draft = draft_name(name)
    with _removed_on_failure(fs, draft):
        yield draft
        fs.mv(draft, name)


@contextmanager
def replacing(fs: AbstractFileSystem, name: str) -> Iterator[IO[bytes]]:
    """A file that appears whole, or not at all."""
    with drafted(fs, name) as draft, synced(fs, draft) as file:
        yield file


def write_json(fs: AbstractFileSystem, name: str, value: object) -> None:
    with replacing(fs, name) as file:
        file.write(json.dumps(value, indent=1).encode())


@contextmanager
def _removed_on_failure(fs: AbstractFileSystem, draft: str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):
            fs.rm_file(draft)
        raise
