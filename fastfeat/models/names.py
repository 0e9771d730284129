"""Models by name, and what a model reads and costs. PyTorch is imported only for a network."""

import sys
from collections.abc import Callable
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import get_tags

from fastfeat import models
from fastfeat.features.family import FeatureFamily
from fastfeat.models.logistic import Logistic
from fastfeat.models.multilabel import last_step, nested_parts
from fastfeat.models.steps import WindowStep

DEFAULT = "default"
"""Stands for ``default_model``, which depends on the table's columns."""

Makers = dict[str, Callable[[int], Any]]
"""For each name, a function from a seed to an unfitted classifier."""

CLASSIC: Makers = {
    "logistic": lambda _: Logistic(),
    "forest": lambda seed: RandomForestClassifier(
        200, criterion="log_loss", max_depth=46, min_samples_split=19, random_state=seed
    ),
    "svm": lambda _: _scaled(SVC()),
    "knn": lambda _: _scaled(KNeighborsClassifier(weights="distance", algorithm="brute")),
    "mlp": lambda seed: _scaled(
        MLPClassifier((64,), solver="lbfgs", alpha=1.0, max_iter=1000, random_state=seed)
    ),
}
MIXTURES: Makers = {
    "mclust": lambda seed: models.MixtureClassifier(models.Mclust(random_state=seed)),
    "mda": lambda seed: models.MDA(random_state=seed),
    "rebmix": lambda _: models.MixtureClassifier(models.Rebmix(9, em=None)),
    "rebmix-em": lambda _: models.MixtureClassifier(models.Rebmix(9)),
    "lda": lambda _: models.MDA(1),
    "qda": lambda _: models.MixtureClassifier(models.Mclust(1, structures="VVV")),
}
NETWORKS: Makers = {
    "kumar": lambda seed: models.kumar_pipeline(seed),
    "bigru": lambda seed: models.BiGRUClassifier(random_state=seed),
    "gru": lambda seed: models.BiGRUClassifier(bidirectional=False, random_state=seed),
    "bilstm": lambda seed: models.BiGRUClassifier(cell="lstm", random_state=seed),
    "lstm": lambda seed: models.BiGRUClassifier(
        cell="lstm", bidirectional=False, random_state=seed
    ),
    "wdcnn": lambda seed: models.WDCNNClassifier(random_state=seed),
    "wdcnn-spectrum": lambda seed: models.WDCNNClassifier("spectrum", random_state=seed),
    "wdcnn-envelope": lambda seed: models.WDCNNClassifier("envelope", random_state=seed),
}
MODELS = CLASSIC | MIXTURES | NETWORKS

# What ``tune=True`` tries.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "logistic": {"C": [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]},
    "forest": {"max_features": ["sqrt", 0.5], "min_samples_split": [2, 19, 60]},
    "svm": {"svc__C": [0.1, 1.0, 10.0, 100.0], "svc__gamma": ["scale", 0.001]},
    "knn": {"kneighborsclassifier__n_neighbors": [1, 3, 7, 15]},
    "mlp": {"mlpclassifier__alpha": [0.001, 0.1, 10.0]},
}

# About how long a fit takes beside a logistic regression, by the start of the class's full name.
COSTS = {
    "fastfeat.models.logistic": 1,
    "sklearn.discriminant_analysis": 1,
    "sklearn.dummy": 1,
    "sklearn.linear_model": 1,
    "sklearn.naive_bayes": 1,
    "sklearn.neighbors": 2,
    "sklearn.tree": 2,
    "sklearn.svm": 5,
    "fastfeat.models.mixture.classifiers.MDA": 5,
}
USUAL_COST = 100


def make_model(name: str, seed: int = 0) -> Any:
    """An unfitted scikit-learn classifier, which scales its own features where that matters.

    Parameters
    ----------
    name : str
        "logistic", "forest", "svm", "knn" or "mlp"; a mixture ("mclust", "mda", "rebmix",
        "rebmix-em", "lda", "qda"); or a network ("kumar", "bigru", "gru", "bilstm", "lstm",
        "wdcnn", "wdcnn-spectrum", "wdcnn-envelope"). "forest" has the settings that Vieira et al.
        tuned on CWRU.
    seed : int
        The seed of whatever is random in it.

    Returns
    -------
    classifier
        A new object on each call.

    Examples
    --------
    >>> make_model("svm")
    Pipeline(steps=[('standardscaler', StandardScaler()), ('svc', SVC())])
    """
    name = checked_model(name)
    return Logistic() if name == DEFAULT else MODELS[name](seed)


def checked_model(model: Any) -> Any:
    """A classifier as it is, or a name as ``MODELS`` spells it. None is ``DEFAULT``."""
    if model is None or isinstance(model, str):
        name = DEFAULT if model is None else model.strip().lower()
        if name != DEFAULT and name not in MODELS:
            raise ValueError(f"there is no model {model!r}: choose from {', '.join(MODELS)}")
        return name
    if _is_torch_module(model) and not hasattr(model, "get_params"):
        raise ValueError(
            "a torch module needs a training loop: pass fastfeat.models.NetworkClassifier("
            "make_module), where make_module(n_channels, n_outputs) builds the module"
        )
    if isinstance(model, type) or not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise ValueError(f"model must be a name or a scikit-learn classifier object, got {model!r}")
    return model


def name_of(model: Any) -> str:
    """What to call a checked model."""
    if isinstance(model, str):
        return model
    last = last_step(model)[1]
    module_name = getattr(getattr(last, "make_module", None), "__name__", "")
    return module_name if module_name.isidentifier() else type(last).__name__


def reads_raw_windows(model: Any, *, columns_chosen: bool = False) -> bool:
    """Whether a checked model, or anything inside it, takes samples and not feature columns.

    Another library's wrapper around a torch module could take either. It gets columns only if the
    caller has chosen some.
    """
    if isinstance(model, str):
        return model in NETWORKS
    return any(
        isinstance(part, FeatureFamily | WindowStep)
        or _takes_channels(part)
        or (_is_torch_module(part) and not columns_chosen)
        for part in nested_parts(model)
    )


def is_network(model: Any) -> bool:
    """Whether a checked model has a neural network in it, which uses every core for one fit."""
    if isinstance(model, str):
        return model in NETWORKS
    return any(_takes_channels(part) or _is_torch_module(part) for part in nested_parts(model))


def relative_cost(estimator: Any) -> int:
    """About how many logistic regressions could be fitted in the time of one fit of this."""
    lineage = [f"{kind.__module__}.{kind.__name__}" for kind in type(last_step(estimator)[1]).mro()]
    # A subclass of one of ours costs as much. Another library's may only share a mixin.
    names = [lineage[0], *(name for name in lineage if name.startswith("fastfeat."))]
    known = (cost for name in names for start, cost in COSTS.items() if name.startswith(start))
    return next(known, USUAL_COST)


def _takes_channels(part: Any) -> bool:
    """Whether it is a classifier of arrays shaped (windows, channels, samples)."""
    if isinstance(part, type) or not hasattr(part, "__sklearn_tags__"):
        return False
    return hasattr(part, "predict") and get_tags(part).input_tags.three_d_array


def _is_torch_module(part: Any) -> bool:
    """Whether it is a module or a module's class. Either needs torch to be imported already."""
    torch = sys.modules.get("torch")
    kind = part if isinstance(part, type) else type(part)
    return torch is not None and issubclass(kind, torch.nn.Module)


def _scaled(classifier: Any) -> Pipeline:
    return make_pipeline(StandardScaler(), classifier)
