"""Classifiers with a Gaussian mixture for each class, after Panić, Klemenc and Nagode (2020)."""

from fastfeat._arguments import one_of
from fastfeat.models.mixture.bayes import MixtureClassifier
from fastfeat.models.mixture.mclust import Mclust
from fastfeat.models.mixture.mda import MDA
from fastfeat.models.mixture.rebmix import Rebmix

__all__ = ["MDA", "Mclust", "MixtureClassifier", "Rebmix", "named"]


def named(name: str, seed: int = 0) -> MixtureClassifier | MDA:
    """The classifier that ``--model name`` stands for."""
    models: dict[str, MixtureClassifier | MDA] = {
        "mclust": MixtureClassifier(Mclust(random_state=seed)),
        "mda": MDA(random_state=seed),
        "rebmix": MixtureClassifier(Rebmix(9, em=None)),
        "rebmix-em": MixtureClassifier(Rebmix(9)),
        "lda": MDA(1),
        "qda": MixtureClassifier(Mclust(1, structures="VVV")),
    }
    one_of("name", name, tuple(models))
    return models[name]
