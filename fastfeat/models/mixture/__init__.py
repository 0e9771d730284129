"""Classifiers with a Gaussian mixture for each class, after Panić, Klemenc and Nagode (2020)."""

from fastfeat.models.mixture.bayes import MixtureClassifier
from fastfeat.models.mixture.mclust import Mclust
from fastfeat.models.mixture.mda import MDA
from fastfeat.models.mixture.rebmix import Rebmix

__all__ = ["MDA", "Mclust", "MixtureClassifier", "Rebmix"]
