"""List the recordings under a folder or an fsspec URL."""

import os
import re
from collections.abc import Iterator

from fastfeat.io.files import PathLike, is_url

NOT_A_RECORDING = re.compile(
    r"""(readme|licen[sc]e|notes|manifest|assets|labels|metadata)(\.(txt|csv|tsv|xlsx))?
    | .*\.(tdms_index|md|rst|pdf|docx?|pptx?|html?|png|jpe?g|gif|svg|json|ya?ml|toml|xml|ini|db
           |py|pyc|ipynb|m|sh|bak|lock|zip|rar|7z|tar|tgz|xz|skops)
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def absolute(path: PathLike) -> str:
    name = os.fspath(path)
    return name if is_url(name) else os.path.abspath(os.path.expanduser(name))  # noqa: PTH100, PTH111


def is_folder(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)  # noqa: PTH112
    import fsspec

    filesystem, inner = fsspec.url_to_fs(path)
    return filesystem.isdir(inner)


def list_files(folder: PathLike, depth: int | None = None) -> list[str]:
    """The absolute paths of the files at most ``depth`` levels down, but for hidden ones."""
    root = absolute(folder)
    if not is_folder(root):
        raise FileNotFoundError(f"{os.fspath(folder)} is not a folder")
    if not is_url(root):
        return sorted(_walk(root, depth, set()))
    import fsspec

    filesystem, inner = fsspec.url_to_fs(root)
    below = (path[len(inner) :].lstrip("/") for path in filesystem.find(inner, maxdepth=depth))
    # In a chained URL, such as zip://day1::file://all.zip, the path is in the first link.
    start, link, rest = root.partition("::")
    start = start if start.endswith("/") else start + "/"
    return sorted(
        start + path + link + rest for path in below if not any(map(_is_hidden, path.split("/")))
    )


def list_recordings(folder: str) -> list[str]:
    return [path for path in list_files(folder) if not NOT_A_RECORDING.fullmatch(base_name(path))]


def base_name(path: str) -> str:
    return path.partition("::")[0].replace(os.sep, "/").rpartition("/")[2]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__", "$RECYCLE.BIN")


def _walk(folder: str, depth: int | None, seen: set[str]) -> Iterator[str]:
    """Follows links, and visits each folder once."""
    real = os.path.realpath(folder)
    if real in seen or depth == 0:
        return
    seen.add(real)
    with os.scandir(folder) as entries:
        folders = []
        for entry in entries:
            if _is_hidden(entry.name):
                continue
            if entry.is_dir():
                folders.append(entry.path)
            elif entry.is_file() or entry.is_symlink():
                yield entry.path
    for inner in sorted(folders):
        yield from _walk(inner, depth and depth - 1, seen)
