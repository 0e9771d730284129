"""Open a local path or an fsspec URL, and blame the file for what goes wrong with it."""

import os
from types import TracebackType
from typing import BinaryIO

from fastfeat.errors import ReadError

PathLike = str | os.PathLike[str]


def is_url(path: str) -> bool:
    return "://" in path


def shared_folder(paths: list[str]) -> str:
    """The folder that the paths or URLs start with, up to and with its last separator."""
    start = os.path.commonprefix(paths)  # noqa: RUF071 (commonpath would spoil a URL's "//")
    return start[: start.replace(os.sep, "/").rfind("/") + 1]


def open_binary(path: PathLike) -> BinaryIO:
    name = os.fspath(path)
    if not is_url(name):
        # A stated buffer size saves a system call, which shows on many tiny files.
        return open(os.path.expanduser(name), "rb", 4096)  # noqa: PTH111, PTH123 (pathlib is slower)
    import fsspec

    filesystem, inner = fsspec.url_to_fs(name)
    return filesystem.open(inner, "rb")


def size_of(file: BinaryIO) -> int:
    """The file's length in bytes. It is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def require_bytes(claimed: int, held: int) -> None:
    if claimed > held:
        raise ValueError(
            f"the file is cut off or damaged: a header claims {claimed:,} bytes, "
            f"and {max(held, 0):,} are there"
        )


class blame:
    """Turn any failure inside the block into a ``ReadError`` that names ``path``.

    The libraries behind the formats raise nearly every type of exception on a damaged file.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        if not isinstance(error, Exception) or isinstance(error, ReadError | ImportError):
            return
        if isinstance(error, FileNotFoundError):
            cause = "no such file"
        elif isinstance(error, OSError):
            cause = error.strerror or str(error)
        elif isinstance(error, ValueError):
            cause = str(error)
        elif isinstance(error, MemoryError):
            cause = "it does not fit in memory"
        else:
            cause = f"the file is damaged ({type(error).__name__}: {error})"
        raise ReadError(self.path, cause) from error
