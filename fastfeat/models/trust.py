"""What a model file may hold, so that loading and using it runs no code of its own."""

import importlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import skops.io

_OWN_MODULE = re.compile(r"fastfeat\.(models|evaluation|features)(\.[a-z]\w*)+")
_TREE = "sklearn.tree._tree.Tree"


def trusted_types(content: bytes) -> list[str]:
    """The types that skops does not vouch for. Only trees and fastfeat's own classes may be."""
    names = skops.io.get_untrusted_types(data=content)
    if foreign := [name for name in names if name != _TREE and not _is_own_class(name)]:
        raise ValueError(
            "a model file holds only fastfeat's and scikit-learn's own estimators, "
            f"so that loading it runs no code, but this model has {', '.join(foreign)}"
        )
    return names


def check_trees(estimator: object) -> None:
    """scikit-learn follows a tree's indices unchecked, so a wrong one would crash or hang it."""
    for part in _parts(estimator, set()):
        _check_tree(part)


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
