"""What makes a feature family a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fastfeat._arguments import positive
from fastfeat._batch import as_signals, for_each_block
from fastfeat.features.core import CONTEXT, Family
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


class FeatureFamily(Stateless, Family):
    """A transformer from windows, shaped (..., n), to columns named ``prefix__name``.

    A family learns nothing, so it works unfitted. ``extract`` calls ``compute`` with the rate,
    speed and geometry of the manifest, and ``transform`` with the family's own parameters.
    """

    fs: float | None
    n_jobs: int | None

    def options(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        return {name: parameters[name] for name in parameters if name not in (*CONTEXT, "n_jobs")}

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
        return np.array(self.columns(), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
