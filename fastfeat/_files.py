"""Local paths and fsspec URLs, and outputs that are written atomically and destroy nothing.

fsspec is slow to import, so reading a local path avoids it.
"""

import glob
import hashlib
import json
import os
import posixpath
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

PathLike = str | os.PathLike[str]


def is_url(path: str) -> bool:
    return "://" in path


def is_local(fs: AbstractFileSystem) -> bool:
    return "local" in fs.protocol


def absolute(path: PathLike) -> str:
    name = os.fspath(path)
    return name if is_url(name) else os.path.abspath(os.path.expanduser(name))  # noqa: PTH100, PTH111


def utf8_name(path: str) -> str:
    """A path that a table can hold: bytes that are not UTF-8 are spelled as in ``L%FCfter``."""
    if path.isascii():
        return path
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:X}", path)


def native_name(path: str) -> str:
    """The path that ``utf8_name`` spelled, unless a file has that very spelling."""
    if "%" not in path or is_url(path) or os.path.lexists(path):
        return path
    return re.sub("%([89A-F][0-9A-F])", lambda byte: chr(0xDC00 + int(byte[1], 16)), path)


def split_url(path: str) -> tuple[str, str, str]:
    """What stands before the file's own path, that path, and what stands after it.

    In ``simplecache::zip://day1/a.wav::s3://plant/all.zip`` the middle is ``zip://day1/a.wav``.
    A web address ends at its query.
    """
    found = re.fullmatch(r"((?:\w+::)*)(https?://[^?]*?|.*?://.*?)((?:::|\?.*=).*)?", path)
    return (found[1], found[2], found[3] or "") if found else ("", path, "")


def base_name(path: str) -> str:
    return split_url(path)[1].replace(os.sep, "/").rpartition("/")[2]


def suffix(path: str) -> str:
    return posixpath.splitext(base_name(path))[1].lower()


def shared_folder(paths: list[str]) -> str:
    """The folder that the paths or URLs start with, up to and with its last separator."""
    start = os.path.commonprefix(paths)  # noqa: RUF071 (commonpath would spoil a URL's "//")
    before, inner, _ = split_url(start)
    return before + inner[: inner.replace(os.sep, "/").rfind("/") + 1]


def locate(path: PathLike) -> tuple[AbstractFileSystem, str]:
    """The file system of a path or URL, and the absolute name on it."""
    import fsspec
    from fsspec.implementations.local import LocalFileSystem

    if is_url(os.fspath(path)):
        return fsspec.url_to_fs(os.fspath(path))
    # A plain path may hold "::", which fsspec would take for a chain of file systems.
    return LocalFileSystem(), LocalFileSystem._strip_protocol(os.fspath(path))


def is_folder(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)  # noqa: PTH112
    fs, name = locate(path)
    return fs.isdir(name)


def digest(*pieces: bytes | memoryview) -> int:
    """64 bits that stay the same between processes and releases."""
    state = hashlib.blake2b(digest_size=8)
    for piece in pieces:
        state.update(piece)
    return int.from_bytes(state.digest(), "little")


def listing(fs: AbstractFileSystem, folder: str) -> list[str]:
    """The names in a folder as it is now, in order."""
    fs.invalidate_cache(folder)
    try:
        return sorted(posixpath.basename(name) for name in fs.ls(folder, detail=False))
    except FileNotFoundError:  # An object store has no empty folders.
        return []


@dataclass(frozen=True)
class FileKind:
    """A kind of output, which may replace an earlier file of the same kind."""

    description: str
    matches: Callable[[AbstractFileSystem, str], bool]
    remedy: str = "choose another name, or replace it with --overwrite (overwrite=True)"


def _kind_by_suffix(description: str, suffixes: str, magic: bytes) -> FileKind:
    def matches(fs: AbstractFileSystem, name: str) -> bool:
        return suffix(name) in suffixes.split() or fs.head(name, len(magic)) in (b"", magic)

    return FileKind(description, matches, f"give a name that ends in {suffixes.split()[0]}")


JSON = _kind_by_suffix("a JSON file", ".json", b"{")
HTML = _kind_by_suffix("a web page", ".html .htm", b"<!DOCTYPE html>")
FIGURE = _kind_by_suffix("a picture", ".png .svg .pdf .jpg .jpeg .tif .tiff .eps .webp", b"\x89PNG")


def check_overwrite(
    path: PathLike,
    kind: FileKind,
    *,
    overwrite: bool = False,
    in_use: Iterable[PathLike | None] = (),
) -> None:
    """Refuse an output that would replace a folder, a file ``in_use`` or another kind of file."""
    fs, name = locate(path)
    if resolved(path) in {resolved(other) for other in in_use if other}:
        raise ValueError(f"{path} is already an input or an output: choose another name")
    if fs.isdir(name):
        raise IsADirectoryError(f"{path} is a folder: choose another name")
    if not overwrite and fs.isfile(name) and not kind.matches(fs, name):
        raise FileExistsError(f"{path} exists and is not {kind.description}: {kind.remedy}")


def resolved(path: PathLike) -> str:
    """One spelling for a file, whichever link or relative path leads to it."""
    name = absolute(os.fspath(path).removeprefix("file://"))
    return name if is_url(name) else os.path.realpath(name)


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


@contextmanager
def atomic_write(path: PathLike, fs: AbstractFileSystem | None = None) -> Iterator[IO[bytes]]:
    """A file that appears whole, or not at all. With ``fs``, the path is a name on that."""
    fs, name = locate(path) if fs is None else (fs, str(path))
    if is_local(fs) and Path(name).exists() and not Path(name).is_file():
        with Path(name).open("wb") as stream:  # Such as /dev/stdout, which cannot be replaced.
            yield stream
        return
    with draft_for(fs, name) as draft, synced(fs, draft) as file:
        yield file


def write_json(path: PathLike, value: object, fs: AbstractFileSystem | None = None) -> None:
    """Write strict JSON atomically, with null for NaN and infinity."""
    strict = json.loads(json.dumps(value), parse_constant=lambda _: None)
    with atomic_write(path, fs) as file:
        file.write(json.dumps(strict, indent=2).encode() + b"\n")


@contextmanager
def draft_for(fs: AbstractFileSystem, name: str) -> Iterator[str]:
    """The name of a draft to write, which becomes ``name`` when the block ends well."""
    name = os.path.realpath(name).replace(os.sep, "/") if is_local(fs) else name
    fs.makedirs(posixpath.dirname(name), exist_ok=True)
    draft = draft_name(name)
    with _removed_on_failure(fs, draft):
        yield draft
        rename(fs, draft, name)


@contextmanager
def synced(fs: AbstractFileSystem, draft: str) -> Iterator[IO[bytes]]:
    """A new file that is on the disk when the block ends well, and gone when it does not."""
    with _removed_on_failure(fs, draft), fs.open(draft, "wb") as file:
        yield file
        if is_local(fs):
            file.flush()
            os.fsync(file.fileno())


def rename(fs: AbstractFileSystem, draft: str, name: str) -> None:
    """Put a draft in the place of ``name``, in one step on a local disk."""
    if is_local(fs):
        with suppress(OSError):
            shutil.copymode(name, draft)  # A private file stays private.
        Path(draft).replace(name)
    elif glob.has_magic(draft):  # mv would take the brackets for a pattern.
        fs.cp_file(draft, name)
        fs.rm_file(draft)
    else:
        fs.mv(draft, name)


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
def _removed_on_failure(fs: AbstractFileSystem, draft: str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):
            fs.rm_file(draft)
        raise
