"""Save and load fitted estimators, without pickle and without running code from the file.

A model file is a skops archive, which is a zip file, with one more entry: ``fastfeat.json``.
"""

import copy
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import IO, Any

import numpy as np
import skops.io
from fsspec import AbstractFileSystem
from sklearn.base import BaseEstimator
from skops.io.exceptions import UnsupportedTypeException

import fastfeat
from fastfeat import _files
from fastfeat._files import PathLike, locate
from fastfeat.errors import ReadError, as_read_error
from fastfeat.features import FAMILIES, FeatureFamily
from fastfeat.models.upgrading import upgrade_estimator, upgrade_node

# In format 1, a feature family never removed the mean of a window.
FORMAT = 2
HEADER = "fastfeat.json"
SCHEMA = "schema.json"
MAX_BYTES = 2**31

CLASSES = {
    "BearingSplit": "evaluation.splitters.BearingSplit",
    "BiGRUClassifier": "models.nn.bigru.BiGRUClassifier",
    "Columns": "models.mixture.density.Columns",
    "EEMD": "models.steps.EEMD",
    "EvidenceLogistic": "models.default.EvidenceLogistic",
    "Gaussians": "models.mixture.em.Gaussians",
    "Geometry": "signal.geometry.Geometry",
    "LabelModel": "models.multilabel.MultiLabelModel",
    "LeakySplit": "evaluation.splitters.LeakySplit",
    "Logistic": "models.logistic.Logistic",
    "MDA": "models.mixture.classifiers.MDA",
    "Mclust": "models.mixture.mclust.Mclust",
    "MixtureClassifier": "models.mixture.classifiers.MixtureClassifier",
    "ModePCA": "models.steps.ModePCA",
    "ModeSelector": "models.steps.ModeSelector",
    "MultiLabelModel": "models.multilabel.MultiLabelModel",
    "NetworkClassifier": "models.nn.classifier.NetworkClassifier",
    "Protocol": "evaluation.splitters.Protocol",
    "Rebmix": "models.mixture.rebmix.Rebmix",
    "UnitRange": "models.steps.UnitRange",
    "WDCNNClassifier": "models.nn.wdcnn.WDCNNClassifier",
}
"""Each name that a file may give one of fastfeat's classes, and where that class is now.

The module that a file names is ignored, so a class may move. Feature families need no entry.
"""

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


def save(
    estimator: object,
    path: PathLike,
    *,
    about: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write an estimator to a file, whole or not at all.

    Parameters
    ----------
    estimator : estimator
        Made of the classes of fastfeat and scikit-learn. Of a ``NetworkClassifier``, the weights
        are stored and ``make_module`` is not: give it to ``load`` again.
    path : path or URL
        The file to write.
    about : dict, optional
        Plain values to keep beside it, as JSON.
    overwrite : bool
        Replace a file that is no model.

    Examples
    --------
    >>> save(ff.models.make_model("logistic").fit([[0], [1]], ["ok", "worn"]), "pump.model")
    """
    check_destination(path, overwrite=overwrite)
    buffer = io.BytesIO(serialise(estimator))
    header = {"format": FORMAT, "version": fastfeat.__version__, "about": about}
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(HEADER, json.dumps(header, indent=2))
    with _files.atomic_write(path) as file:
        file.write(buffer.getbuffer())


def load(path: PathLike, *, make_module: Callable[[int, int], Any] | None = None) -> Any:
    """Read the estimator that ``save`` wrote. No code from the file is run.

    Parameters
    ----------
    path : path or URL
        The model file.
    make_module : callable, optional
        For a ``NetworkClassifier``: the function that it was trained with.

    Returns
    -------
    estimator
        Fitted, if it was when it was saved.

    Examples
    --------
    >>> save(ff.models.make_model("logistic").fit([[0], [1]], ["ok", "worn"]), "pump.model")
    >>> load("pump.model").predict([[0.9]])
    array(['worn'], dtype='<U4')
    """
    return read(path, make_module)[0]


def read(path: PathLike, make_module: Callable[[int, int], Any] | None = None) -> tuple[Any, Any]:
    """The estimator and the ``about`` that ``save`` wrote."""
    fs, name = locate(path)
    if not fs.isfile(name):
        raise ReadError(path, "no such model file")
    with as_read_error(path), fs.open(name, "rb") as file:
        header = _header(file)
        content = _up_to_date(file)
        estimator = skops.io.loads(content, trusted=_trusted_types(content))
        for part in _parts(estimator, set()):
            if isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn."):
                upgrade_estimator(part)
        check_trees(estimator)
        if header["format"] == 1:
            _keep_means(estimator)
        for network in _own_networks(estimator):
            if make_module is None:
                raise ValueError(
                    "it holds the weights of a torch module of your own, and a model file holds "
                    "no code: load it in Python, with make_module= as in training"
                )
            network.make_module = make_module
    return estimator, header["about"]


def serialise(estimator: object) -> bytes:
    """An estimator as a skops archive. One that could not be loaded again is refused."""
    if _own_networks(estimator):
        estimator = copy.deepcopy(estimator)
        for network in _own_networks(estimator):
            network.make_module = None
    try:
        content = skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED)
    except (UnsupportedTypeException, TypeError) as error:
        raise ValueError(f"a model file cannot hold this model: {error}") from error
    _trusted_types(content)
    check_trees(estimator)
    return content


def check_destination(path: PathLike, *, overwrite: bool) -> None:
    """Refuse a place where ``save`` would destroy something other than an earlier model."""
    kind = _files.FileKind("a model file that this version can read", _is_model)
    _files.check_overwrite(path, kind, overwrite=overwrite)


def _is_model(fs: AbstractFileSystem, name: str) -> bool:
    try:
        with fs.open(name, "rb") as file:
            return bool(_header(file))
    except ValueError, zipfile.BadZipFile:
        return False


def _header(file: IO[bytes]) -> dict[str, Any]:
    if not zipfile.is_zipfile(file):
        raise ValueError("it is not a fastfeat model file, or it is cut short")
    with zipfile.ZipFile(file) as archive:
        if HEADER not in archive.namelist():
            raise ValueError("it is not a fastfeat model file")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        header = json.loads(archive.read(HEADER))
    if not isinstance(header, dict):
        raise ValueError(f"its {HEADER} is damaged")
    _files.check_format("model", header.get("format"), FORMAT, header.get("version"))
    return header


def _class_paths() -> dict[str, str]:
    families = {kind.__name__: f"{kind.__module__}.{kind.__name__}" for kind in FAMILIES.values()}
    return families | {name: f"fastfeat.{path}" for name, path in CLASSES.items()}


def _up_to_date(file: IO[bytes]) -> bytes:
    """The archive, with each class under the module and name that it has now, and in its form."""
    paths = _class_paths()
    with zipfile.ZipFile(file) as stored:
        entries = {name: stored.read(name) for name in stored.namelist()}

    def update(node: dict[str, Any]) -> dict[str, Any]:
        module = node.get("__module__")
        if isinstance(module, str) and module.startswith("fastfeat."):
            path = paths.get(node["__class__"], f"{module}.{node['__class__']}")
            node["__module__"], _, node["__class__"] = path.rpartition(".")
        upgrade_node(node, entries)
        return node

    entries[SCHEMA] = json.dumps(json.loads(entries[SCHEMA], object_hook=update)).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as updated:
        for name, content in entries.items():
            updated.writestr(name, content)
    return buffer.getvalue()


def _trusted_types(content: bytes) -> list[str]:
    """The types in a skops archive that skops does not vouch for, if we can."""
    names, own = skops.io.get_untrusted_types(data=content), _class_paths().values()
    if foreign := [n for n in names if n not in own and not _SKLEARN_PARTS.fullmatch(n)]:
        raise ValueError(
            "a model file holds only types that are known to be safe, so that loading it runs no "
            f"code, but this model has {', '.join(foreign)}: choose an estimator without them"
        )
    return names


def _keep_means(model: object) -> None:
    for part in _parts(model, set()):
        if isinstance(part, FeatureFamily) and "demean" in part.get_params():
            part.demean = False


def _own_networks(model: object) -> list[Any]:
    """The parts of a model that build a torch module with a function of the user's."""
    return [part for part in _parts(model, set()) if "make_module" in getattr(part, "__dict__", {})]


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
