"""Flag the windows whose features cannot be trusted."""

import numpy as np
from numpy.typing import ArrayLike

from fastfeat import _kernels
from fastfeat._batch import as_signals, for_each_block

FLAGS = ("nonfinite", "flat", "clipped", "dropout")
"""Flag ``FLAGS[i]`` is the bit ``1 << i``."""

_TEXTS = np.array(
    [
        "+".join(name for bit, name in enumerate(FLAGS) if mask >> bit & 1)
        for mask in range(2 ** len(FLAGS))
    ],
    dtype=object,
)


def quality_flags(x: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
    """What is wrong with each window, as bits in the order of ``FLAGS``. A clean window has 0.

    - ``nonfinite``: it holds a NaN or an infinity. Nothing else is then tested.
    - ``flat``: all its samples are equal.
    - ``clipped``: more samples sit at its extremes than a smooth peak or chance would put there.
      It takes at least three.
    - ``dropout``: one value repeats 32 times or more, in a signal that is otherwise lively.

    Parameters
    ----------
    x : array, shape (..., n)
        As recorded: filtering, resampling or removing the mean hides clipping.
    n_jobs : int, optional

    Returns
    -------
    uint8 array, shape (...)

    Examples
    --------
    >>> sine = np.sin(np.arange(1000) / 10)
    >>> flag_text(quality_flags([sine, sine.clip(-0.8, 0.8), 0 * sine])).tolist()
    ['', 'clipped', 'flat']
    """
    signals = as_signals(x)
    flags = np.empty(signals.shape[:-1], np.uint8)
    flat = flags.reshape(-1)
    for_each_block(
        lambda block, rows: _kernels.for_dtype(block.dtype).quality.flag(block, flat[rows]),
        signals,
        n_jobs,
    )
    return flags


def flag_text(flags: ArrayLike) -> np.ndarray:
    """The text of a table's ``flags`` column: empty, or names joined by ``+``."""
    return _TEXTS[np.asarray(flags)]
