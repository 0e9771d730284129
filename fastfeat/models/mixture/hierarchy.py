"""Starting partitions for EM, cut from one model-based hierarchy."""

from collections.abc import Iterable

import numpy as np

from fastfeat import _kernels
from fastfeat.models.mixture.em import Moments

# The hierarchy costs rows squared times directions cubed, so it sees no more than these.
MAX_ROWS = 2000
MAX_DIRECTIONS = 20


def partitions(rows: np.ndarray, counts: Iterable[int]) -> dict[int, np.ndarray]:
    """For each count of clusters, every row's cluster. A cluster goes by its first row."""
    merges = _kernels.hierarchy.merges(_scaled_svd(rows))
    wanted, clusters, cuts = set(counts), np.arange(len(rows)), {}
    for count in range(len(rows), 0, -1):
        if count in wanted:
            cuts[count] = clusters.copy()
        if count > 1:
            kept, joined = merges[len(rows) - count]
            clusters[clusters == joined] = kept
    return cuts


def starts(
    rows: np.ndarray, counts: list[int], random: np.random.RandomState
) -> dict[int, Moments]:
    """The moments of each partition, of a sample if there are many rows."""
    if counts == [1]:
        return {1: Moments.of([rows], [np.zeros(len(rows))])}
    if len(rows) > MAX_ROWS:
        rows = rows[random.choice(len(rows), MAX_ROWS, replace=False)]
    return {count: Moments.of([rows], [cut]) for count, cut in partitions(rows, counts).items()}


def _scaled_svd(rows: np.ndarray) -> np.ndarray:
    """Halfway between standardising and sphering, as Scrucca and Raftery (2015) advise."""
    spread = rows.std(axis=0) * np.sqrt(len(rows) / max(len(rows) - 1, 1))
    standard = (rows - rows.mean(axis=0)) / np.where(spread > 0, spread, 1)
    left, singular, _ = np.linalg.svd(standard, full_matrices=False)
    return (left * np.sqrt(singular))[:, :MAX_DIRECTIONS]
