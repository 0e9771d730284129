"""Sparse histograms in many dimensions, and the search for their number of bins."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

GOLDEN = (math.sqrt(5) - 1) / 2


class Histogram(NamedTuple):
    """The occupied cells, in the order in which the rows first reach them."""

    centres: np.ndarray
    counts: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, bins: int) -> "Histogram":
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
