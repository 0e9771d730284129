"""Whole models over raw windows, and their names."""

from collections.abc import Callable
from functools import partial

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from fastfeat.models.nn.bigru import BiGRUClassifier
from fastfeat.models.nn.wdcnn import WDCNNClassifier
from fastfeat.models.steps import EEMD, ModePCA, ModeSelector, UnitRange


def kumar_pipeline(random_state: int = 0) -> Pipeline:
    """The pipeline of Kumar et al. (2025), from raw windows to classes or labels."""
    return Pipeline(
        [
            ("scale", UnitRange()),
            ("eemd", EEMD(seed=random_state)),
            ("select", ModeSelector(8)),
            ("pca", ModePCA(2)),
            ("network", BiGRUClassifier.preset("kumar2025", random_state=random_state)),
        ]
    )


NETWORKS: dict[str, Callable[..., BaseEstimator]] = {
    "kumar": kumar_pipeline,
    "bigru": BiGRUClassifier,
    "gru": partial(BiGRUClassifier, bidirectional=False),
    "bilstm": partial(BiGRUClassifier, cell="lstm"),
    "lstm": partial(BiGRUClassifier, cell="lstm", bidirectional=False),
    "wdcnn": WDCNNClassifier,
    "wdcnn-spectrum": partial(WDCNNClassifier, "spectrum"),
    "wdcnn-envelope": partial(WDCNNClassifier, "envelope"),
}


def named(name: str, seed: int = 0) -> BaseEstimator:
    """The unfitted network called ``name``."""
    if name not in NETWORKS:
        raise ValueError(f"the network must be one of {', '.join(NETWORKS)}, got {name!r}")
    return NETWORKS[name](random_state=seed)
