"""Ottawa's bearings under time-varying speed: Huang and Baddour, Data in Brief 21:1745."""

import numpy as np
import pandas as pd

from fastfeat._files import PathLike
from fastfeat.datasets.published import find, manifest_of, stored_rpm
from fastfeat.io import read

FS = 200_000
PULSES_PER_TURN = 1024
LABELS = {"H": "healthy", "I": "inner", "O": "outer", "B": "ball", "C": "inner+outer+ball"}
PROFILES = {"A": "rising", "B": "falling", "C": "rising-falling", "D": "falling-rising"}


def ottawa(root: PathLike) -> pd.DataFrame:
    """A manifest of the Ottawa time-varying speed files under ``root``.

    The encoder in ``Channel_2`` is the ``tachometer``, so each window gets its own speed, and
    ``rpm`` is the record's mean. The files do not identify their bearings, so each class counts as
    one, which is too few for a bearing-wise split.

    Parameters
    ----------
    root : path or URL
        A folder that holds files such as ``I-A-1.mat``, at any depth.

    Returns
    -------
    DataFrame
        One row per file.

    Examples
    --------
    >>> table = ff.extract(ottawa("data/ottawa"))  # doctest: +SKIP
    """
    rows = [
        {
            "path": path,
            "channel": "Channel_1",
            "fs": FS,
            "rpm": stored_rpm(_mean_rpm, path),
            "tachometer": "Channel_2",
            "pulses_per_turn": PULSES_PER_TURN,
            "geometry": "ER16K",
            "bearing": name[1],
            "label": LABELS[name[1]],
            "condition": PROFILES[name[2]],
            "repetition": int(name[3]),
        }
        for path, name in find(root, r"([HIOBC])-([A-D])-([1-3])\.MAT", "I-A-1.mat")
    ]
    return manifest_of("ottawa", rows)


def _mean_rpm(path: str) -> float:
    encoder = read(path, channels=["Channel_2"]).data[0]
    high = encoder > encoder.mean()
    turns = np.count_nonzero(high[1:] & ~high[:-1]) / PULSES_PER_TURN
    return float(60 * turns * FS / len(encoder))
