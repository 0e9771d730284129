"""Real windows for the kernels' benchmarks."""

import functools

import numpy as np

import fastfeat as ff
from bench.timing import data_folder

FS = 12_000
# One drive-end recording of each fault and size.
FILES = (105, 118, 130, 169, 185, 197, 209, 222, 234)


@functools.cache
def _signal() -> np.ndarray:
    paths = [data_folder() / "cwru" / f"{number}.mat" for number in FILES]
    return np.concatenate([ff.read(path, channels=["DE"]).data[0, : 10 * FS] for path in paths])


def cwru_windows(n: int, count: int | None = None) -> np.ndarray:
    """All windows of ``n`` samples, or ``count`` of them spread over the recordings."""
    windows = ff.windows(_signal(), n)
    return np.array(windows if count is None else windows[:: len(windows) // count][:count])
