"""Stored files: each appears whole or not at all, replaces only its own kind, and has a version."""

import json
import os
import posixpath
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from fastfeat._paths import PathLike, listing, locate


def check_destination(
    path: PathLike, kind: str, is_kind: Callable[[AbstractFileSystem, str], bool], overwrite: bool
) -> None:
    """Refuse to replace a folder or, without ``overwrite``, a file of another kind."""
    fs, name = locate(path)
    if fs.isdir(name):
        raise IsADirectoryError(f"{path} is a folder: choose another name")
    if not overwrite and fs.exists(name) and not is_kind(fs, name):
        raise FileExistsError(
            f"{path} exists and is not {kind}: "
            "choose another name, or replace it with --overwrite (overwrite=True)"
        )


def check_format(kind: str, found: object, newest: int, writer: object = None) -> None:
    """Refuse a format that this version cannot be sure to understand."""
    if not isinstance(found, int):
        raise ValueError(f"its record of the {kind} format is damaged")
    if found > newest:
        origin = f", from fastfeat {writer}" if writer else ""
        raise ValueError(
            f"it has {kind} format {found}{origin}, "
            f"and this version reads format {newest}: upgrade fastfeat"
        )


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
    fs.makedirs(posixpath.dirname(name), exist_ok=True)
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
