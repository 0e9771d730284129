"""Save and load fitted estimators without pickle.

A model file is a skops archive, which is a zip file, with one more entry: ``fastfeat.json``.
"""

import importlib
import io
import json
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
import skops.io

import fastfeat
from fastfeat._storage import locate, replacing
from fastfeat.errors import ReadError
from fastfeat.io.files import PathLike

FORMAT = 1
HEADER = "fastfeat.json"
MAX_BYTES = 2**31

_OWN_MODULE = re.compile(r"fastfeat\.(models|evaluation|features)(\.[a-z]\w*)+")
_TREE = "sklearn.tree._tree.Tree"


def save(
    estimator: object,
    path: PathLike,
    *,
    about: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write an estimator of fastfeat or scikit-learn, with ``about`` as JSON, atomically.

    A file that is no model is replaced only with ``overwrite``.
    """
    check_destination(path, overwrite=overwrite)
    buffer = io.BytesIO(skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED))
    _trusted_types(buffer.getvalue())
    header = {"format": FORMAT, "version": fastfeat.__version__, "about": about}
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(HEADER, json.dumps(header, indent=2))
    fs, name = locate(path)
    fs.makedirs(posixpath.dirname(name), exist_ok=True)
    with replacing(fs, name) as file:
        file.write(buffer.getbuffer())


def check_destination(path: PathLike, *, overwrite: bool) -> None:
    """Refuse a place where ``save`` would destroy something other than an earlier model."""
    fs, name = locate(path)
    if fs.isdir(name):
        raise IsADirectoryError(f"{path} is a folder: choose another name")
    if overwrite or not fs.exists(name):
        return
    try:
        with fs.open(name, "rb") as file:
            _header(file)
    except (ValueError, zipfile.BadZipFile):
        raise FileExistsError(
            f"{path} exists and is not a model file that this version can read: "
            "choose another name, or replace it with --overwrite (overwrite=True)"
        ) from None


def load(path: PathLike) -> Any:
    """The estimator that ``save`` wrote. No code from the file is run."""
    return read(path)[0]


def read(path: PathLike) -> tuple[Any, Any]:
    """The estimator and the ``about`` that ``save`` wrote."""
    fs, name = locate(path)
    if not fs.isfile(name):
        raise ReadError(path, "no such model file")
    with fs.open(name, "rb") as file:
        try:
            about = _header(file)["about"]
            file.seek(0)
            content = file.read()
            estimator = skops.io.loads(content, trusted=_trusted_types(content))
            for part in _parts(estimator, set()):
                _check_tree(part)
        except ImportError:
            raise
        except ValueError as error:
            raise ReadError(path, str(error)) from error
        # skops lets through whatever a damaged archive makes it trip over.
        except Exception as error:
            raise ReadError(path, f"the model file is damaged ({error!r:.200})") from error
    return estimator, about


def _header(file: IO[bytes]) -> dict[str, Any]:
    if not zipfile.is_zipfile(file):
        raise ValueError("it is not a fastfeat model file, or it is cut short")
    with zipfile.ZipFile(file) as archive:
        if HEADER not in archive.namelist():
            raise ValueError("it is not a fastfeat model file")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        header = json.loads(archive.read(HEADER))
    if not isinstance(header, dict) or not isinstance(header.get("format"), int):
        raise ValueError(f"its {HEADER} is damaged")
    if header["format"] > FORMAT:
        raise ValueError(
            f"it has model format {header['format']}, from fastfeat {header.get('version')}, "
            f"and this version reads format {FORMAT}: upgrade fastfeat"
        )
    return header


def _trusted_types(content: bytes) -> list[str]:
    """The types that skops does not vouch for. Only trees and fastfeat's own classes may be."""
    names = skops.io.get_untrusted_types(data=content)
    if foreign := [name for name in names if name != _TREE and not _is_own_class(name)]:
        raise ValueError(
            "a model file holds only fastfeat's and scikit-learn's own estimators, "
            f"so that loading it runs no code, but this model has {', '.join(foreign)}"
        )
    return names


def _is_own_class(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    if not _OWN_MODULE.fullmatch(module):
        return False
    found = getattr(importlib.import_module(module), attribute, None)
    return isinstance(found, type) and found.__module__ == module


def _parts(value: object, seen: set[int]) -> Iterator[object]:
    """Every object inside ``value``."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, dict):
        children = list(value.values())
    elif isinstance(value, list | tuple | set):
        children = list(value)
    elif isinstance(value, np.ndarray):
        children = list(value.flat) if value.dtype == object else []
    else:
        yield value
        children = [] if isinstance(value, type) else list(getattr(value, "__dict__", {}).values())
    for child in children:
        yield from _parts(child, seen)


def _check_tree(estimator: Any) -> None:
    """scikit-learn follows a tree's indices unchecked, so a wrong one would crash or hang it."""
    tree = getattr(estimator, "__dict__", {}).get("tree_")
    if tree is None:
        return
    if 0 < tree.node_count <= tree.capacity:
        branches = np.flatnonzero(tree.children_left != -1)
        children = np.stack([tree.children_left[branches], tree.children_right[branches]])
        features = tree.feature[branches]
        in_order = ((branches < children) & (children < tree.node_count)).all()
        if in_order and ((features >= 0) & (features < estimator.n_features_in_)).all():
            return
    raise ValueError("one of its decision trees is damaged")
