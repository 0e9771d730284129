"""REBMIX, alone or as the start of EM, and the sparse histograms that it reads."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, gammaln

from fastfeat import _kernels
from fastfeat._threads import checkpoint
from fastfeat._validation import as_list, check_choice, check_integer
from fastfeat.models.mixture.density import MixtureDensity
from fastfeat.models.mixture.em import EM, Fit, Gaussians, log_sum, n_parameters

GOLDEN = (math.sqrt(5) - 1) / 2
STRATEGIES = (None, "exhaustive", "best", "single")
MAX_PASSES = 1000
# More rows admit more bin counts, so time would grow faster than the rows. A sample chooses.
SEARCH_ROWS = 5000
OUTLIER_SHARE = 0.0002
LOG_TINY = math.log(np.finfo(float).tiny)


class Histogram(NamedTuple):
    """The occupied cells, in the order in which the rows first reach them."""

    centres: np.ndarray
    counts: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, bins: int) -> Histogram:
        low, span = rows.min(axis=0), np.ptp(rows, axis=0)
        widths = np.where(span > 0, span, 1) / bins
        cells = np.minimum((rows - low) / widths, bins - 1).astype(np.min_scalar_type(bins))
        keys = cells.view(np.dtype((np.void, cells[0].nbytes)))
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        order = np.argsort(firsts)
        centres = low + (cells[firsts[order]] + 0.5) * widths
        return cls(centres, counts[order].astype(np.float64), widths)

    def knuth(self, bins: int) -> float:
        """Minus the log-posterior of this number of bins under Knuth's rule, up to a constant."""
        share = float(bins) ** -len(self.widths)
        spread = np.log1p(2 * share * np.arange(self.counts.sum())).sum()
        return float(spread - (gammaln(self.counts + 0.5) - gammaln(0.5)).sum())


def bin_counts(first: int, n: int) -> list[int]:
    """Candidates that grow by a third, from ``first`` to twice the root of ``n``."""
    counts, last = [first], math.ceil(2 * math.sqrt(n))
    while counts[-1] < last:
        counts.append(min(math.ceil(counts[-1] / 0.75), last))
    return counts


def search_bins(
    rows: np.ndarray, candidates: Sequence[int], cost: Callable[[Histogram, int], float]
) -> int:
    """The bin count of least cost: the best candidate, refined by a golden-section search.

    After the first, counts that leave nearly every row in a cell of its own are not tried.
    """
    n, d = rows.shape
    too_many = math.floor((1 + 1 / d) * n ** (d / (d + 1)))
    costs: dict[int, float] = {}

    @functools.cache
    def tried(bins: int) -> float:
        histogram = Histogram.of(rows, bins)
        if not costs or len(histogram.counts) < too_many:
            costs[bins] = cost(histogram, bins)
        return costs.get(bins, math.inf)

    for bins in candidates:
        if tried(bins) == math.inf:
            break
    usable = list(costs)
    best = usable.index(min(costs, key=tried))
    low, high = usable[max(best - 1, 0)], usable[min(best + 1, len(usable) - 1)]
    while high - low >= 2:
        step = math.ceil(GOLDEN * (high - low)) if high - low > 2 else 1
        left, right = high - step, low + step
        if tried(left) <= tried(right):
            high = right if left < right else low
        else:
            low = left
    return min(costs, key=tried)


class Rebmix(MixtureDensity):
    """A mixture of free Gaussians, peeled off a histogram mode by mode. It needs no seed.

    Parameters
    ----------
    max_components : int
        The largest mixture to try.
    em : {"exhaustive", "best", "single", None}
        Which mixtures EM refines: the likeliest of each size at every bin count, the likeliest
        of each size over all bin counts, or those at one bin count (by Knuth's rule, unless
        ``bins`` is an int). None is REBMIX alone.
    bins : "auto", int or sequence of int
        Bins on each axis. The search also looks between the best candidate's neighbours.
        On more than 5,000 rows it runs on a fixed sample, and all rows are fitted at its choice.
    criterion, standardize, tol, max_iter
        As in :class:`Mclust`.

    Attributes
    ----------
    n_components_, weights_, means_, covariances_
        As in :class:`Mclust`.
    bins_ : int
    scores_ : dict
        ``scores_[bins][count]`` is the criterion before EM, on the columns as fitted, of the
        best pass that found ``count`` components.

    References
    ----------
    .. [1] B. Panić, J. Klemenc and M. Nagode, "Gaussian mixture model based classification
       revisited: application to the bearing fault classification", Strojniški vestnik 66(4), 2020.

    Examples
    --------
    >>> levels = np.random.default_rng(0).normal([0, 10, 20], size=(200, 3)).reshape(-1, 1)
    >>> Rebmix(em="best").fit(levels).n_components_
    3
    """

    def __init__(
        self,
        max_components: int = 15,
        *,
        em: str | None = "exhaustive",
        bins: str | int | Sequence[int] = "auto",
        criterion: str = "bic",
        standardize: bool = True,
        tol: float = 1e-4,
        max_iter: int = 1000,
    ) -> None:
        self.max_components = max_components
        self.em = em
        self.bins = bins
        self.criterion = criterion
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter

    def _search(self, rows: np.ndarray) -> Fit:
        check_choice("em", self.em, STRATEGIES)
        check_integer("max_components", self.max_components)
        if len(rows) <= SEARCH_ROWS:
            return self._best(rows, self._candidates(rows))
        sample = np.random.default_rng(0).choice(rows, SEARCH_ROWS, replace=False)
        candidates = self._candidates(sample)
        if len(candidates) > 1:
            self._best(sample, candidates)
            candidates = [self.bins_]
        return self._best(rows, candidates)

    def _best(self, rows: np.ndarray, candidates: list[int]) -> Fit:
        loop = EM([rows], "VVV", self.tol, self.max_iter)
        found: list[tuple[int, Fit]] = []
        self.scores_: dict[int, dict[int, float]] = {}

        def score(fit: Fit) -> float:
            return fit.score(self.criterion, len(rows))

        def cost(histogram: Histogram, bins: int) -> float:
            fits = passes(rows, histogram, self.max_components)
            self.scores_[bins] = {len(fit.gaussians): score(fit) for fit in fits}
            if self.em in ("exhaustive", "single"):
                fits += [loop.run(fit.gaussians) for fit in fits]
            found.extend((bins, fit) for fit in fits)
            return min(map(score, fits))

        search_bins(rows, candidates, cost)
        if self.em == "best":
            found.sort(key=lambda pair: pair[1].log_likelihood)
            likeliest = {len(fit.gaussians): (bins, fit) for bins, fit in found}
            found = [(bins, loop.run(fit.gaussians)) for bins, fit in likeliest.values()]
        self.bins_, best = min(found, key=lambda pair: score(pair[1]))
        return best

    def _candidates(self, rows: np.ndarray) -> list[int]:
        n = len(rows)
        if not isinstance(self.bins, str):
            candidates = sorted(
                {check_integer("bins", bins) for bins in as_list("bins", self.bins)}
            )
        elif self.bins == "auto":
            candidates = bin_counts(2 if self.em == "single" else math.ceil(1 + math.log2(n)), n)
        else:
            raise ValueError(f'bins must be "auto", an integer or integers, got {self.bins!r}')
        if self.em == "single":
            return [search_bins(rows, candidates, Histogram.knuth)]
        return candidates


def passes(rows: np.ndarray, histogram: Histogram, max_components: int) -> list[Fit]:
    """The likeliest mixture of each size, from passes that tolerate less and less misfit."""
    d = rows.shape[1]
    peeler = _kernels.rebmix.Peeler(histogram.centres, histogram.widths, chdtri(d, OUTLIER_SHARE))
    likeliest: dict[int, Fit] = {}
    tolerance = 1.0
    for n_iter in range(1, MAX_PASSES + 1):
        checkpoint()
        weights, means, covariances, deviation, last = peeler.run(
            histogram.counts, tolerance, max_components
        )
        count = len(weights)
        whiteners, log_peaks = _kernels.mixture.factorise(covariances, _kernels.rebmix.PIVOT_FLOOR)
        gaussians = Gaussians(weights, means, whiteners, log_peaks, np.zeros(count, np.intp))
        log_likelihood = float(np.maximum(log_sum(gaussians.log_joint(rows)), LOG_TINY).sum())
        if count not in likeliest or log_likelihood > likeliest[count].log_likelihood:
            free = n_parameters("VVV", count, d)
            likeliest[count] = Fit(gaussians, log_likelihood, free, n_iter)
        tolerance = min(deviation, count * tolerance) / (count + 1)
        if last or tolerance == 0:
            break
    return list(likeliest.values())
