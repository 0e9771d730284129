"""The base class of feature families, and their registry."""

from __future__ import annotations

import inspect
import json
import sys
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._batch import BLOCK_SAMPLES, as_signals, for_each_block
from fastfeat._validation import check_keys, check_positive
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.geometry import as_geometry

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

CONTEXT = ("fs", "rpm", "geometry", "unit")
"""These describe a recording and belong in the manifest. A family's own are only a fallback."""

FAMILIES: dict[str, type[FeatureFamily]] = {}
"""fastfeat's families by prefix."""


class FeatureFamily(ABC):
    """A scikit-learn transformer from windows, shaped (..., n), to columns ``prefix__name``.

    A subclass gives ``prefix``, ``names`` and ``compute``. It learns nothing, so it works unfitted.
    ``extract`` calls ``compute`` with the rate, speed and geometry of the manifest, and
    ``transform`` with the family's own parameters.

    It follows scikit-learn's protocol without inheriting from it, because importing scikit-learn
    would add half to the start-up of ``extract``.

    Attributes
    ----------
    prefix : str
        What the names of its columns start with.
    needs : tuple of str
        The manifest's columns that it cannot do without, besides ``fs``.
    uses_rate : bool
        Whether its values depend on ``fs``. If not, ``transform`` does without.
    by_default : bool
        Whether ``extract`` computes it unasked, wherever its needs are met.
    gain_invariant, rate_invariant : tuple of str
        Patterns of the names whose values do not depend on the sensor's gain, or on the sample
        rate and the window's length.
    cost : float
        Its time per sample, as a multiple of that of the statistics. ``extract`` sizes its tasks
        by it.
    block_samples : int
        About how many samples one call of ``compute`` should get.
    """

    prefix: str
    needs: ClassVar[tuple[str, ...]] = ()
    uses_rate: ClassVar[bool] = True
    by_default: ClassVar[bool] = False
    gain_invariant: ClassVar[tuple[str, ...]] = ()
    rate_invariant: ClassVar[tuple[str, ...]] = ()
    block_samples: ClassVar[int] = BLOCK_SAMPLES

    fs: float | None = None
    demean: bool = True
    n_jobs: int | None = None

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith(f"{__package__}.") and "prefix" in vars(cls):
            FAMILIES[cls.prefix] = cls

    @property
    def cost(self) -> float:
        return 4

    @abstractmethod
    def names(self) -> list[str]:
        """Column names without the prefix. They depend on the parameters alone."""

    @abstractmethod
    def compute(self, block: WindowBlock) -> np.ndarray:
        """Features shaped (windows, names), computed on the calling thread."""

    def columns(self) -> list[str]:
        """Column names, as ``prefix__name``."""
        return [f"{self.prefix}__{name}" for name in self.names()]

    def options(self) -> dict[str, Any]:
        """The parameters that are this family's alone, which a table records."""
        shared = (*CONTEXT, "demean", "n_jobs")
        return {name: value for name, value in self.get_params().items() if name not in shared}

    @property
    def origin(self) -> str | None:
        """How a user would pass it, if its code is not fastfeat's and so cannot be rebuilt."""
        return None if type(self) is FAMILIES.get(self.prefix) else f"{type(self).__name__}(...)"

    def as_stored(self, options: Mapping[str, Any]) -> Self:
        """Itself, if it is the family whose ``options`` a table or a model recorded."""
        if (own := json.loads(json.dumps(self.options(), default=plain_value))) != options:
            raise ValueError(f"{self.origin} had the parameters {options}, and now has {own}")
        return self

    def transform(self, X: ArrayLike, rpm: ArrayLike | None = None) -> Any:
        """The features of a batch of windows.

        Parameters
        ----------
        X : array, shape (..., n)
            The windows.
        rpm : float or array, optional
            The shaft speed of these windows, for a family that needs it: one, or one for each.

        Returns
        -------
        array, shape (..., columns)
            Or a data frame, after ``set_output``.
        """
        signals = as_signals(X)
        known, unit = self._context(), self._parameter("unit")
        speeds = self._speeds(signals, rpm)
        features = np.empty((*signals.shape[:-1], len(self.names())))
        flat = features.reshape(-1, features.shape[-1])

        def fill(samples: np.ndarray, rows: slice) -> None:
            speed = None if speeds is None else speeds[rows]
            block = WindowBlock(samples, rpm=speed, demean=self.demean, **known)
            block.units = None if unit is None else np.full(len(samples), str(unit))
            flat[rows] = self.compute(block)

        for_each_block(fill, signals, self.n_jobs, block_samples=self.block_samples)
        return self._in_container(features, X)

    def _parameter(self, name: str) -> Any:
        value = getattr(self, name, None)
        if value is None and name in ("fs", *self.needs):
            family = type(self).__name__
            raise ValueError(f"{family} needs {name} outside extract: pass {family}({name}=...)")
        return value

    def _context(self) -> dict[str, Any]:
        """What ``transform`` tells a block about its windows, but for their speeds."""
        geometry = self._parameter("geometry")
        return {
            "fs": check_positive("fs", self._parameter("fs")) if self.uses_rate else np.nan,
            "geometry": None if geometry is None else as_geometry(geometry),
        }

    def _speeds(self, signals: np.ndarray, given: ArrayLike | None) -> np.ndarray | None:
        """One speed per window. Those among the parameters describe one batch, and no other."""
        rpm = self._parameter("rpm") if given is None else given
        if rpm is None:
            return None
        speeds, shape = np.asarray(rpm), signals.shape[:-1]
        if not speeds.ndim:
            return np.full(shape, check_positive("rpm", speeds.item())).ravel()
        speeds = speeds.astype(np.float64)
        if given is None:
            batches = vars(self).setdefault("_batch_of_speeds", {})
            batch = zlib.crc32(signals[..., :: max(1, signals.shape[-1] // 16)].tobytes())
            if batches.setdefault(zlib.crc32(speeds.tobytes()), batch) != batch:
                raise ValueError(
                    "the speeds in rpm belong to other windows: "
                    "pass each batch's own, as transform(X, rpm=...)"
                )
        try:
            return np.broadcast_to(speeds, shape).ravel()
        except ValueError:
            raise ValueError(
                f"rpm has shape {speeds.shape}, but the batch of windows has {shape}: "
                "pass each batch's own speeds, as transform(X, rpm=...)"
            ) from None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """There is nothing to learn, so later windows may have another length."""
        if hasattr(X, "toarray"):
            raise TypeError("windows must be dense, but these are sparse: pass X.toarray()")
        return self

    def fit_transform(self, X: ArrayLike, y: object = None, rpm: ArrayLike | None = None) -> Any:
        """The same as ``transform``."""
        return self.transform(X) if rpm is None else self.transform(X, rpm)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Column names, as ``prefix__name``."""
        return np.array(self.columns(), dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters."""
        names = sorted(inspect.signature(type(self)).parameters)
        return {name: getattr(self, name) for name in names}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters of the constructor."""
        check_keys(parameters, self.get_params(), f"the parameters of {type(self).__name__}")
        vars(self).update(parameters)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have ``transform`` return a "pandas" or "polars" data frame, or its "default" array."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # The name that clone copies.
        return self

    def _in_container(self, features: np.ndarray, X: Any) -> Any:
        # scikit-learn's global choice can only have been made if it is imported.
        sklearn = sys.modules.get("sklearn")
        usual = sklearn.get_config()["transform_output"] if sklearn else "default"
        container = getattr(self, "_sklearn_output_config", {}).get("transform", usual)
        if container == "default":
            return features
        from sklearn.preprocessing import FunctionTransformer

        wrapper = FunctionTransformer(
            lambda _: features, feature_names_out=lambda *_: self.columns()
        )
        return wrapper.set_output(transform=container).transform(X)

    def get_metadata_routing(self) -> MetadataRequest:
        """With scikit-learn's metadata routing, a pipeline hands ``rpm`` on to ``transform``."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        if "rpm" in self.needs:
            request.transform.add_request(param="rpm", alias=True)
        return request

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            requires_fit=False,
            no_validation=True,
            input_tags=InputTags(allow_nan=True),
        )

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


def plain_value(value: object) -> object:
    """For ``json.dumps``, to record a family's parameters."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise ValueError(f"a family's parameters must be numbers, text or lists, got {value!r}")
