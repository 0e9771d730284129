"""What every feature family shares."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fastfeat._arguments import positive
from fastfeat._batch import BLOCK_SAMPLES, as_signals, for_each_block
from fastfeat.signal.block import WindowBlock


class Stateless(TransformerMixin, BaseEstimator):
    """A transformer that treats each window on its own, and so may run once, before any split."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Do nothing: there is nothing to learn."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class FeatureFamily(Stateless, ABC):
    """A transformer from windows, shaped (..., n), to columns named ``prefix__name``.

    A family learns nothing, so it works unfitted. ``extract`` calls ``compute`` with the rate,
    speed and geometry of the manifest, and ``transform`` with the family's own parameters.
    """

    prefix: ClassVar[str]
    block_samples: ClassVar[int] = BLOCK_SAMPLES
    fs: float | None
    n_jobs: int | None

    @abstractmethod
    def names(self) -> list[str]:
        """Column names without the prefix. They depend on the settings alone."""

    @abstractmethod
    def compute(self, block: WindowBlock) -> np.ndarray:
        """Features shaped (windows, names), computed on the calling thread."""

    def _context(self) -> dict[str, Any]:
        """What ``transform`` tells a block about its windows. ``rpm`` may be one number."""
        if self.fs is None:
            name = type(self).__name__
            raise ValueError(f"{name} needs the sample rate outside extract: pass {name}(fs=...)")
        return {"fs": positive("fs", self.fs)}

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Features of windows shaped (..., n), as (..., columns)."""
        signals, context = as_signals(X), self._context()
        features = np.empty((*signals.shape[:-1], len(self.names())))
        flat = features.reshape(-1, features.shape[-1])
        rpm = context.pop("rpm", None)
        speeds = None if rpm is None else np.broadcast_to(rpm, signals.shape[:-1]).reshape(-1)

        def fill(samples: np.ndarray, rows: slice) -> None:
            speed = None if speeds is None else speeds[rows].astype(np.float64)
            flat[rows] = self.compute(WindowBlock(samples, rpm=speed, **context))

        for_each_block(fill, signals, self.n_jobs, block_samples=self.block_samples)
        return features

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Column names, as ``prefix__name``."""
        return np.array([f"{self.prefix}__{name}" for name in self.names()], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
