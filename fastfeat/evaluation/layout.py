"""Which bearing, recording and class each row belongs to.

Rows that agree on all of those form a *signal*. Splits are drawn over signals, so their cost does
not grow with the number of windows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastfeat.evaluation.labels import HEALTHY, Classes, encode_names, encode_targets

RECORDING_COLUMNS = ("path", "recording")
SIGNAL_COLUMNS = ("channel", "condition", "load", "fs")


@dataclass(frozen=True)
class Layout:
    """``signal`` has an entry for each row, -1 where unused. The others have one a signal."""

    signal: np.ndarray
    windows: np.ndarray
    bearing: np.ndarray
    recording: np.ndarray
    target: np.ndarray
    details: pd.DataFrame
    bearings: list[str]
    classes: Classes

    @classmethod
    def of(
        cls, table: pd.DataFrame, y: ArrayLike | None = None, usable: np.ndarray | None = None
    ) -> Self:
        """The layout of a table. ``y`` replaces its labels, and only ``usable`` rows count."""
        require_columns(table, labelled=y is None)
        bearing, bearings = encode_names(table["bearing"])
        target, classes = encode_targets(table["label"] if y is None else y)
        if len(target) != len(table):
            raise ValueError(f"there are {len(target)} targets for {len(table)} rows")
        used = (bearing >= 0) & (target >= 0) & (True if usable is None else usable)
        if not used.any():
            raise ValueError(
                f"none of the table's {len(table)} rows has a bearing, a label and usable features"
            )
        recording = _recordings(table, bearing)
        extras = (pd.factorize(table[name])[0] for name in SIGNAL_COLUMNS if name in table)
        key = combine(combine(recording, bearing), target)
        for extra in extras:
            key = combine(key, extra)
        signal = np.full(len(table), -1, dtype=np.int32)
        signal[used] = pd.factorize(key[used])[0]
        # Signals are numbered as they appear, so each starts where the running maximum rises.
        first = np.flatnonzero(np.diff(np.maximum.accumulate(signal), prepend=-1))
        kept, target = np.unique(target[first], return_inverse=True)
        present = classes.has[kept].any(axis=0)
        classes = Classes(
            [classes.names[index] for index in kept],
            [label for label, found in zip(classes.labels, present, strict=True) if found],
            classes.has[kept][:, present],
        )
        return cls(
            signal=signal,
            windows=np.bincount(signal[used]),
            bearing=bearing[first],
            recording=pd.factorize(recording[first])[0],
            target=target,
            details=table[[name for name in table if "__" not in str(name)]].iloc[first],
            bearings=bearings,
            classes=classes,
        )

    def only(self, signals: np.ndarray) -> Self:
        """The same rows, with only the signals that a mask picks in use."""
        return replace(self, windows=self.windows * signals)

    def take(self, rows: np.ndarray) -> Self:
        """The layout of some used rows."""
        signal = self.signal[rows]
        return replace(self, signal=signal, windows=np.bincount(signal, minlength=len(self.target)))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each signal as a value for each row, with zero in unused rows."""
        return np.append(values, values.dtype.type(0))[self.signal]

    def indicators(self, rows: np.ndarray) -> np.ndarray:
        """The labels of some rows, shaped (rows, labels)."""
        return self.classes.has[self.target][self.signal[rows]]

    @cached_property
    def active(self) -> np.ndarray:
        """Which signals are in use."""
        return self.windows > 0

    @cached_property
    def states(self) -> pd.DataFrame:
        """Whether each signal has each label and, where some are healthy, whether it is."""
        states = pd.DataFrame(self.classes.has[self.target], columns=self.classes.labels)
        healthy = self.classes.healthy[self.target]
        return states.assign(**{HEALTHY: healthy}) if healthy[self.active].any() else states

    @cached_property
    def strata(self) -> dict[str, np.ndarray]:
        """Bearings in use, grouped by the faults they ever have: one that fails later is faulty."""
        ever = np.zeros((len(self.bearings), len(self.classes.labels)), dtype=bool)
        np.logical_or.at(
            ever, self.bearing[self.active], self.classes.has[self.target[self.active]]
        )
        strata: dict[str, list[int]] = {}
        for bearing in np.unique(self.bearing[self.active]):
            name = "+".join(np.compress(ever[bearing], self.classes.labels)) or HEALTHY
            strata.setdefault(name, []).append(bearing)
        return {name: np.array(strata[name]) for name in sorted(strata)}

    @cached_property
    def unit(self) -> np.ndarray:
        """A code for each signal's bearing and class, in order of class."""
        key = self.target.astype(np.int64) * len(self.bearings) + self.bearing
        return np.unique(key, return_inverse=True)[1]

    @cached_property
    def units(self) -> np.ndarray:
        """The bearing and the class that each code in ``unit`` stands for, shaped (units, 2)."""
        first = np.unique(self.unit, return_index=True)[1]
        return np.column_stack([self.bearing[first], self.target[first]])

    @cached_property
    def conditions(self) -> np.ndarray | None:
        """A code for each signal's operating condition, if the table gives several."""
        for name in ("condition", "load"):
            if name in self.details and self.details[name][self.active].nunique() > 1:
                return pd.factorize(self.details[name], use_na_sentinel=False)[0]
        return None

    def require_two_classes(self) -> None:
        """Refuse a layout that leaves nothing to tell apart."""
        present = np.unique(self.target[self.active])
        if len(present) < 2:
            only = self.classes.names[present[0]]
            raise ValueError(f"every row is {only!r}: a model needs at least two classes")

    def bearing_names(self, signals: np.ndarray) -> list[str]:
        """The bearings of the signals that a mask picks."""
        return [self.bearings[code] for code in np.unique(self.bearing[signals])]


def require_columns(table: pd.DataFrame, *, labelled: bool = True) -> None:
    if "bearing" not in table:
        raise ValueError(
            "the table has no 'bearing' column, so one bearing could end up in both training "
            "and test: add a column that names the physical part (never the file)"
        )
    if labelled and "label" not in table:
        raise ValueError(
            "the table has no 'label' column: add one that holds 'healthy', a fault's name, "
            "or several joined by '+'"
        )


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One code for each distinct pair of codes. Either may be -1."""
    return pd.factorize((first.astype(np.int64) + 1) * (int(second.max()) + 2) + second)[0]


def _recordings(table: pd.DataFrame, bearing: np.ndarray) -> np.ndarray:
    """A code for each row's recording. A bearing's rows that name none count as one recording."""
    recording = np.full(len(table), -1, dtype=np.int64)
    for name in RECORDING_COLUMNS:
        if name in table:
            codes, distinct = pd.factorize(table[name])
            named = np.append(np.asarray(distinct.astype(str) != ""), False)[codes]
            recording = np.where(named & (recording < 0), codes + recording.max() + 1, recording)
    return np.where(recording < 0, bearing + recording.max() + 2, recording)
