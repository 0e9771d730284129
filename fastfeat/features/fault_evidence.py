"""What speaks for each bearing fault, and for health, as a feature family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fastfeat.features.family import FeatureFamily
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.evidence import SERIES, clarity, window_evidence
from fastfeat.signal.geometry import Geometry
from fastfeat.signal.speed import stated_ranges


@dataclass(kw_only=True, eq=False, repr=False)
class FaultEvidence(FeatureFamily):
    """The evidence that :func:`fastfeat.diagnose` judges by, for each window.

    Unlike those of :class:`FaultBands`, each line here counts for one cause only, and the speed
    is searched for within 8% of the stated one. No column depends on the gain or the sample rate.

    ``evidence__outer_score`` is how far the outer race's lines stand out, and
    ``evidence__outer_depth`` how deeply they modulate the vibration. A clear fault has 3 and 0.3.
    There is such a pair for each fault, and for the strongest ``unexplained`` harmonic series.
    ``kurtosis`` measures impacts that the shaft and the mains do not explain, and ``running`` is
    1 if a machine can be heard and 0 if not.

    All are NaN for a window that is constant, not finite, shorter than 3 turns of the shaft, or
    has only two levels, as a tachometer's pulses do.

    Parameters
    ----------
    fs : float, optional
        Sample rate in Hz. ``extract`` takes this and the next two from the manifest.
    rpm : float or array, optional
        Shaft speed: one for all windows, or one for each window of one batch. With several
        batches, pass the speeds to ``transform``.
    geometry : Geometry or str, optional
        The bearing, as for :func:`fastfeat.diagnose`.
    n_jobs : int, optional
        Threads to use.

    Examples
    --------
    >>> import fastfeat as ff
    >>> w = ff.windows(ff.simulate("outer", fs=12_000, rpm=1720, duration=3), 12_000)
    >>> family = FaultEvidence(fs=12_000, rpm=1800, geometry="6205").set_output(transform="pandas")
    >>> bool(family.transform(w)["evidence__outer_score"].gt(3).all())
    True
    """

    prefix = "evidence"
    needs = ("rpm", "geometry")
    by_default = True
    gain_invariant = rate_invariant = ("*",)
    block_samples = 2**20

    fs: float | None = None
    rpm: ArrayLike | None = None
    geometry: Geometry | str | None = None
    n_jobs: int | None = None

    @property
    def cost(self) -> float:
        return 2

    def names(self) -> list[str]:
        pairs = [f"{series}_{measure}" for measure in ("score", "depth") for series in SERIES]
        return [*pairs, "kurtosis", "running"]

    def compute(self, block: WindowBlock) -> np.ndarray:
        if block.rpm is None or block.geometry is None:
            return np.full((len(block.samples), len(self.names())), np.nan)
        if block.rpm_range is None:
            block = replace(block, rpm_range=stated_ranges(block.rpm))
        found = window_evidence(block)
        features = np.column_stack(
            [found[name] for name in ("score", "depth", "kurtosis", "running")]
        )
        features[found["two_level"] | np.isnan(features[:, 0])] = np.nan
        return features


def clarities(X: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """The clarity of each of SERIES in a table's rows, or NaN where its columns do not tell.

    Without this family's columns, a fault's strength from ``FaultBands`` stands in.
    """
    scores, depths = np.full((2, len(X), len(SERIES)), [[[np.nan]], [[np.inf]]])
    places = {name: index for index, name in enumerate(columns)}
    for index, series in enumerate(SERIES):
        for measure, name in (
            (scores, f"faults__{series}_strength_white"),
            (scores, f"evidence__{series}_score"),
            (depths, f"evidence__{series}_depth"),
        ):
            if name in places:
                measure[:, index] = X[:, places[name]]
    return clarity(scores, depths)
