"""What a model file may hold, so that loading and using it runs no code of its own."""

import importlib
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import skops.io

_OWN_MODULE = re.compile(r"fastfeat\.(models|evaluation|features)(\.[a-z]\w*)+")
# What fitted estimators hold besides the types that skops vouches for: functions of numbers,
# plain holders of values, and the two kinds of tree that ``check_trees`` checks.
_SKLEARN_PARTS = re.compile(
    r"""sklearn\.(
        feature_selection\._\w+\.(f_classif|chi2|mutual_info_classif)
      | metrics\._(ranking|classification)\.[a-z]\w*_(score|loss)
      | metrics\._scorer\._(Passthrough|Multimetric)?Scorer
      | model_selection\._split\.(_CVIterableWrapper|[A-Za-z]*(KFold|ShuffleSplit))
      | utils\._metadata_requests\.(Method)?MetadataRequest
      | calibration\._(CalibratedClassifier|SigmoidCalibration)
      | neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer
      | tree\._tree\.Tree
      | ensemble\._hist_gradient_boosting\.predictor\.TreePredictor
    )""",
    re.VERBOSE,
)
_DAMAGED = "one of its decision trees is damaged"


def trusted_types(content: bytes) -> list[str]:
    """The types in a skops archive that skops does not vouch for, if we can."""
    names = skops.io.get_untrusted_types(data=content)
    if foreign := [n for n in names if not _SKLEARN_PARTS.fullmatch(n) and not _is_own_class(n)]:
        raise ValueError(
            "a model file holds only types that are known to be safe, so that loading it runs no "
            f"code, but this model has {', '.join(foreign)}: choose an estimator without them"
        )
    return names


def check_trees(model: object) -> None:
    """scikit-learn follows a tree's indices unchecked, so a wrong one would crash or hang it."""
    for part in _parts(model, set()):
        fitted = getattr(part, "__dict__", {})
        if (tree := fitted.get("tree_")) is not None:
            if tree.node_count > tree.capacity:
                raise ValueError(_DAMAGED)
            left, right = tree.children_left, tree.children_right
            _check_nodes(left != -1, left, right, tree.feature, fitted["n_features_in_"])
        for boosted in chain.from_iterable(fitted.get("_predictors", ())):
            nodes = boosted.nodes
            if fitted.get("_preprocessor") is not None or nodes["is_categorical"].any():
                raise ValueError(
                    "boosted trees over categories cannot be checked, and so are not loaded"
                )
            branching = nodes["is_leaf"] == 0
            _check_nodes(
                branching,
                nodes["left"],
                nodes["right"],
                nodes["feature_idx"],
                fitted["n_features_in_"],
            )


def _check_nodes(
    branching: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, n_features: int
) -> None:
    """Each branch must read a feature that exists, and lead to two later nodes."""
    branches = np.flatnonzero(branching)
    children, read = np.stack([left[branches], right[branches]]), feature[branches]
    in_order = ((branches < children) & (children < len(branching))).all()
    if not (len(branching) and in_order and ((read >= 0) & (read < n_features)).all()):
        raise ValueError(_DAMAGED)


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
