"""Local paths and fsspec URLs. fsspec is slow to import, so a local path avoids it if it can."""

import os
import posixpath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

PathLike = str | os.PathLike[str]


def is_url(path: str) -> bool:
    return "://" in path


def shared_folder(paths: list[str]) -> str:
    """The folder that the paths or URLs start with, up to and with its last separator."""
    start = os.path.commonprefix(paths)  # noqa: RUF071 (commonpath would spoil a URL's "//")
    return start[: start.replace(os.sep, "/").rfind("/") + 1]


def absolute(path: PathLike) -> str:
    name = os.fspath(path)
    return name if is_url(name) else os.path.abspath(os.path.expanduser(name))  # noqa: PTH100, PTH111


def base_name(path: str) -> str:
    return path.partition("::")[0].replace(os.sep, "/").rpartition("/")[2]


def is_folder(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)  # noqa: PTH112
    fs, name = locate(path)
    return fs.isdir(name)


def locate(path: PathLike) -> tuple["AbstractFileSystem", str]:
    """The file system of a path or URL, and the absolute name on it."""
    import fsspec
    from fsspec.implementations.local import LocalFileSystem

    if is_url(os.fspath(path)):
        return fsspec.url_to_fs(os.fspath(path))
    # A plain path may hold "::", which fsspec would take for a chain of file systems.
    return LocalFileSystem(), LocalFileSystem._strip_protocol(os.fspath(path))


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def listing(fs: "AbstractFileSystem", folder: str) -> list[str]:
    """The names in a folder as it is now, in order."""
    fs.invalidate_cache(folder)
    try:
        return sorted(posixpath.basename(name) for name in fs.ls(folder, detail=False))
    except FileNotFoundError:  # An object store has no empty folders.
        return []
