"""Targets as yes/no labels: each fault is a label of its own, and healthy is all zeros."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

HEALTHY = "healthy"
MAX_CLASSES = 256


@dataclass(frozen=True)
class Classes:
    """The distinct targets: class ``names[i]`` has label ``labels[j]`` where ``has[i, j]``."""

    names: list[str]
    labels: list[str]
    has: np.ndarray

    @property
    def healthy(self) -> np.ndarray:
        """Which classes have no label."""
        return self.has.sum(axis=1) == 0

    def likeliest(self, log_odds: np.ndarray) -> np.ndarray:
        """The class that best fits each row of scores, shaped (rows, labels)."""
        return (log_odds @ self.has.T.astype(np.float64)).argmax(axis=1)


def encode_names(values: ArrayLike) -> tuple[np.ndarray, list[str]]:
    """A code for each value (-1 if blank), and the sorted names that the codes stand for.

    Letter case and outer spaces do not count, or "B1" and "b1 " could land on opposite sides.
    """
    column = values if isinstance(values, pd.Series) else pd.Series(np.asarray(values))
    codes, distinct = pd.factorize(column)
    spellings = [str(value).strip() for value in distinct.tolist()]
    shown = {spelling.casefold(): spelling for spelling in reversed(spellings) if spelling}
    position = {key: index for index, key in enumerate(sorted(shown))}
    recode = [position.get(spelling.casefold(), -1) for spelling in spellings]
    return np.array([*recode, -1], dtype=np.int32)[codes], [shown[key] for key in position]


def encode_targets(y: ArrayLike) -> tuple[np.ndarray, Classes]:
    """A class code for each row (-1 if blank), from names, numbers or an indicator matrix."""
    shape = np.shape(y)
    if len(shape) == 2 and shape[1] > 1:
        return _encode_indicators(y)
    codes, names = encode_names(np.ravel(y) if len(shape) == 2 else y)
    if len(names) > MAX_CLASSES:
        raise ValueError(
            f"there are {len(names):,} different labels, and the limit is {MAX_CLASSES}: a label "
            "is a class such as 'healthy' or 'inner', not a measurement or an id"
        )
    parts = [[part.strip() for part in name.split("+")] for name in names]
    shown = {part.casefold(): part for name in reversed(parts) for part in name if part}
    keys = sorted(set(shown) - {HEALTHY})
    has = np.array([[key in map(str.casefold, name) for key in keys] for name in parts], dtype=bool)
    recode, classes = _distinct(has.reshape(len(names), len(keys)), [shown[key] for key in keys])
    return np.append(recode, -1).astype(np.int32)[codes], classes


def _encode_indicators(y: ArrayLike) -> tuple[np.ndarray, Classes]:
    matrix = np.asarray(y)
    if not np.isin(matrix, (0, 1)).all():
        raise ValueError("a target with several columns must hold only 0 and 1, one column a label")
    labels = getattr(y, "columns", [f"label {index}" for index in range(matrix.shape[1])])
    return _distinct(matrix.astype(bool), [str(label) for label in labels])


def _distinct(has: np.ndarray, labels: list[str]) -> tuple[np.ndarray, Classes]:
    """Merge equal rows into classes, with healthy first and compound faults last."""
    keys = np.column_stack([has.sum(axis=1), ~has])
    _, first, codes = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    names = ["+".join(np.compress(row, labels)) or HEALTHY for row in has[first]]
    return codes.ravel().astype(np.int32), Classes(names, labels, has[first])
