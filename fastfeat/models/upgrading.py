"""Bring what an older scikit-learn fitted up to date, so that a stored model keeps working.

scikit-learn itself promises nothing between versions. ``tests/stored`` holds models that show
when a new one needs another step here.
"""

import inspect
import io
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegressionCV
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import NODE_DTYPE

NUMERIC_SPLIT, LEAF = 0, -1
NO_CATEGORIES = -1
MAX_FEATURES = 2**24


def upgrade_node(node: dict[str, Any], entries: dict[str, bytes]) -> None:
    """Change one node of a skops schema, and the archive's ``entries`` that hold its arrays."""
    if node.get("__module__") == "_loss":  # as 1.7 spelled it
        node["__module__"] = "sklearn._loss._loss"
    if node.get("__loader__") == "TreeNode":
        arguments = node["__reduce__"]["args"]["content"]
        if len(arguments) == 3:  # Since 1.10, a tree may split on categories.
            n_features = int(arguments[0]["content"])
            if n_features > MAX_FEATURES:
                raise ValueError("one of its decision trees is damaged")
            name = f"categories-{n_features}.npy"
            entries[name] = _npy(np.full(n_features, NO_CATEGORIES, np.intp))
            arguments.append(arguments[1] | {"file": name, "__id__": name})
            nodes = node["content"]["content"]["nodes"]["file"]
            entries[nodes] = _npy(_with_split_kinds(np.load(io.BytesIO(entries[nodes]))))


def upgrade_estimator(estimator: BaseEstimator) -> None:
    """Give it the parameters that it lacks, without which it cannot be printed or cloned."""
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        if parameter.default is not parameter.empty:
            vars(estimator).setdefault(name, parameter.default)
    if isinstance(estimator, BaseDecisionTree) and hasattr(estimator, "tree_"):
        vars(estimator).setdefault("is_categorical_", None)
    if isinstance(estimator, LogisticRegressionCV) and estimator.l1_ratios is None:
        estimator.l1_ratios = (float(getattr(estimator, "penalty", None) == "l1"),)


def _with_split_kinds(old: np.ndarray) -> np.ndarray:
    nodes = np.zeros(len(old), NODE_DTYPE)
    for field in old.dtype.names or ():
        nodes[field] = old[field]
    nodes["split_kind"] = np.where(old["left_child"] == -1, LEAF, NUMERIC_SPLIT)
    return nodes


def _npy(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()
