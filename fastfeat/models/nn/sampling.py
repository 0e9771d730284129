"""Which windows validate a network, and which stretches of a window it sees."""

import math

import numpy as np

from fastfeat.signal.windowing import windows


def hold_out(
    targets: np.ndarray, groups: np.ndarray | None, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about ``fraction`` of the rows of a 0/1 matrix: whole groups, if they are given.

    Classes take turns to give up a group, and each keeps at least one for training.
    """
    rows = np.arange(len(targets))
    _, unit, sizes = np.unique(
        rows if groups is None else groups.astype(str), return_inverse=True, return_counts=True
    )
    _, kind = np.unique(targets, axis=0, return_inverse=True)
    counts = np.zeros((len(sizes), kind.max() + 1), dtype=np.intp)
    np.add.at(counts, (unit, kind), 1)

    shuffled = rng.permutation(len(sizes))
    main_kind = counts.argmax(axis=1)[shuffled]
    turn = np.empty(len(sizes))
    for value in np.unique(main_kind):
        members = main_kind == value
        turn[members] = np.arange(members.sum()) / members.sum()

    left, wanted = counts.sum(axis=0), fraction * len(targets)
    held = np.zeros(len(sizes), dtype=bool)
    for candidate in shuffled[np.argsort(turn, kind="stable")]:
        if wanted <= 0:
            break
        if (left > counts[candidate]).all():
            held[candidate] = True
            left -= counts[candidate]
            wanted -= sizes[candidate]
    return held[unit]


def random_crops(
    signals: np.ndarray, rows: np.ndarray, length: int, rng: np.random.Generator
) -> np.ndarray:
    """One stretch of each of ``rows``, as (rows, channels, length)."""
    starts = rng.integers(signals.shape[-1] - length + 1, size=len(rows))
    return windows(signals, length, hop=1)[rows, :, starts]


def covering_crops(signals: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
    """The fewest evenly spaced stretches that cover a row, as (rows, crops, channels, length)."""
    n = signals.shape[-1]
    starts = np.linspace(0, n - length, math.ceil(n / length)).astype(np.intp)
    return windows(signals, length, hop=1)[rows[:, None], :, starts]
