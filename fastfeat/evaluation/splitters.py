"""scikit-learn splitters: by bearing, the published protocols, and leaky ones for comparison."""

import itertools
import math
import numbers
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from fastfeat._validation import check_choice, check_integer
from fastfeat.evaluation.data import RECORDING_COLUMNS, RowGroups, combine_codes
from fastfeat.manifest.names import name_key

N_SPLITS = 100
N_TUNING = 5
# LEFT_OUT is for a group whose bearing is on one side while its recording is on the other.
UNUSED, TRAIN, TEST, LEFT_OUT = np.arange(4, dtype=np.int8)
# Up to this many choices of test bearings are all tried, so that none is missed.
MAX_ENUMERATED = 20_000
# Among more, the search ends after this many useless draws in a row.
PATIENCE = 2_000

LEAKY = ("window", "recording", "condition")
LEAKY_TEST_FRACTION = 1 / 3

PROTOCOLS = {"cwru": "CWRU", "uored": "UORED", "paderborn": "Paderborn", "hust": "HUST"}
CWRU_FILES = [
    *(first + load for first in (105, 118, 130, 169, 185, 197, 209, 222, 234) for load in range(4)),
    *range(270, 298),
    *(309, 311, 312, 313, 315, 316, 317, 318),
]
CWRU_SIZES = (7, 14, 21)
CWRU_FAULTS = list(itertools.product(("DE", "FE"), ("ball", "inner", "outer")))
# The size that is tested for each of CWRU_FAULTS.
CWRU_TUNING = [(14, 7, 14, 21, 14, 7), (21, 21, 7, 14, 21, 21), (7, 14, 21, 7, 7, 14)]

PADERBORN_BEARINGS = [
    *("K001", "K002", "K003", "K004", "K005", "K006"),
    *("KA04", "KA15", "KA16", "KA22", "KA30"),
    *("KI04", "KI14", "KI16", "KI17", "KI18", "KI21"),
]
# The number of bearings in each class.
CLASS_SIZES = {
    "uored": {"ball": 5, "cage": 5, "inner": 5, "outer": 5},
    "paderborn": {"healthy": 6, "inner": 6, "outer": 5},
    "hust": {"healthy": 5, "ball": 4, "inner": 5, "outer": 5}
    | {"ball+inner": 4, "ball+outer": 5, "inner+outer": 5},
}


@dataclass(frozen=True)
class Split:
    """The side of each group or, if ``by_row``, of each row."""

    sides: np.ndarray
    by_row: bool = False

    def rows(self, groups: RowGroups) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the training rows and of the test rows."""
        sides = self.sides if self.by_row else groups.per_row(self.sides)
        return np.flatnonzero(sides == TRAIN), np.flatnonzero(sides == TEST)

    def n_windows(self, groups: RowGroups, side: np.int8) -> np.ndarray:
        """How many windows of each group are on ``side``."""
        if self.by_row:
            return np.bincount(groups.of_row[self.sides == side], minlength=len(groups.n_windows))
        return groups.n_windows * (self.sides == side)

    def leak(self, groups: RowGroups) -> str | None:
        """What this split has on both sides, if anything."""
        train, test = self.n_windows(groups, TRAIN) > 0, self.n_windows(groups, TEST) > 0
        for name, codes in (("bearings", groups.bearing), ("recordings", groups.recording)):
            if np.isin(codes[test], codes[train]).any():
                return name
        return None

    def unscorable(self, groups: RowGroups) -> str | None:
        """Why this split cannot be scored, if it cannot."""
        for side, name in ((TRAIN, "training"), (TEST, "test")):
            if missing := groups.lacking(self.n_windows(groups, side) > 0):
                return f"its {name} side has no rows {missing}"
        return None


class Splitter(BaseCrossValidator):
    """A scikit-learn splitter that draws its splits over a table's groups of rows."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012
    n_splits: int

    @abstractmethod
    def draw(self, groups: RowGroups) -> list[Split]:
        """The splits of a table's groups."""

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training rows and the test rows of each split.

        Parameters
        ----------
        X
            The features. A whole table may be passed alone.
        y
            Label names, class numbers or an indicator matrix. By default, the table's ``label``.
        groups
            The table itself, which tells the recordings too, or each row's bearing.
        """
        row_groups = _groups_of(X, y, groups)
        for split in self.draw(row_groups):
            yield split.rows(row_groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """``n_splits`` or, given the data, the number of distinct splits if that is smaller."""
        if groups is None and "bearing" not in getattr(X, "columns", ()):
            return self.n_splits
        return len(self.draw(_groups_of(X, y, groups)))


class BearingSplit(Splitter):
    """Random, distinct splits that test only on bearings which training has never seen.

    Each class gives some of its bearings to the test side, and a bearing that is healthy first
    and faulty later counts under its fault. Where one recording holds bearings of both sides, it
    follows the bearing that has the fewest recordings, and its other rows are left out. Every
    label has positives and negatives on both sides, or the data is refused.

    Parameters
    ----------
    n_splits : int
        The number of splits. If fewer distinct ones exist, each is given once.
    test_size : int or float
        Test bearings per class: a number, or a fraction that is rounded to leave at least one
        bearing on each side.
    random_state : int
        The seed. The splits do not depend on the order of the rows.

    References
    ----------
    .. [1] Vieira, Bauler, Rosa and Silva, "Towards a more realistic evaluation of machine learning
       models for bearing fault diagnosis", arXiv:2509.22267, 2025.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> train, test = next(BearingSplit().split(table))
    >>> table["bearing"][train].nunique(), table["bearing"][test].nunique()
    (8, 4)
    """

    def __init__(
        self, n_splits: int = N_SPLITS, *, test_size: float = 1 / 3, random_state: int | None = 0
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits)
        self.test_size = test_size
        self.random_state = random_state
        counted = isinstance(test_size, numbers.Integral) and test_size >= 1
        if not counted and not (isinstance(test_size, float) and 0 < test_size < 1):
            raise ValueError(
                "test_size must be a number of bearings per class, or a fraction between 0 and 1, "
                f"got {test_size!r}"
            )

    def draw(self, groups: RowGroups) -> list[Split]:
        """The splits of a table's groups."""
        return self.draw_covering(groups, groups.membership.columns.tolist())

    def draw_covering(self, groups: RowGroups, classes: list[str]) -> list[Split]:
        """Splits that have each of ``classes`` (labels, or healthy) on both sides."""
        _require_bearings(groups, classes)
        rng = np.random.default_rng(self.random_state)
        wanted = groups.membership[classes].to_numpy()
        n_recordings = _recordings_per_bearing(groups)
        found: dict[bytes, Split] = {}
        failures = 0
        for tested in self._choices(groups, rng):
            split = Split(_assign_sides(groups, tested, n_recordings, rng))
            covered = all(wanted[split.sides == side].any(axis=0).all() for side in (TRAIN, TEST))
            if covered and split.sides.tobytes() not in found and not split.unscorable(groups):
                found[split.sides.tobytes()] = split
                failures = 0
            failures += 1
            if len(found) == self.n_splits or failures > PATIENCE:
                break
        if not found:
            raise ValueError(
                "no split has every class on both sides while each bearing and each recording "
                "stays on one: record more bearings, in recordings of their own (bearings per "
                f"class: {', '.join(f'{name} {len(own)}' for name, own in groups.strata.items())})"
            )
        return list(found.values())

    def _test_counts(self, name: str, size: int) -> tuple[int, ...]:
        """How many of a class's ``size`` bearings may be tested."""
        if size == 1:
            return (0, 1)
        if isinstance(self.test_size, float):
            return (min(max(round(self.test_size * size), 1), size - 1),)
        if self.test_size >= size:
            raise ValueError(
                f"class {name!r} has {size} bearings, so test_size={self.test_size} leaves none "
                "for training: lower it, or record more bearings"
            )
        return (self.test_size,)

    def _choices(self, groups: RowGroups, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Sets of test bearings in random order: each once if there are few, else without end."""
        strata = [(own, self._test_counts(name, len(own))) for name, own in groups.strata.items()]
        sizes = [sum(math.comb(len(own), count) for count in counts) for own, counts in strata]
        if math.prod(sizes) > MAX_ENUMERATED:
            while True:
                yield np.concatenate(
                    [rng.permutation(own)[: rng.choice(counts)] for own, counts in strata]
                )
        options = [
            [chosen for count in counts for chosen in itertools.combinations(own, count)]
            for own, counts in strata
        ]
        for rank in rng.permutation(math.prod(sizes)):
            tested: list[int] = []
            for option in options:
                rank, pick = divmod(rank, len(option))
                tested.extend(option[pick])
            yield np.array(tested, dtype=np.intp)


class Protocol(Splitter):
    """A data set's published splits. ``split`` takes the table, as ``X`` or as ``groups``.

    Parameters
    ----------
    name : str
        "cwru", "uored", "paderborn" or "hust".
    n_splits : int
        The number of evaluation splits.
    tuning : bool
        Give the few splits that are set aside for tuning (6 for CWRU, otherwise 5) instead. None
        of them is an evaluation split.
    random_state : int
        The seed that picks the test bearings.

    References
    ----------
    .. [1] Vieira, Bauler, Rosa and Silva, "Towards a more realistic evaluation of machine learning
       models for bearing fault diagnosis", arXiv:2509.22267, 2025.

    Examples
    --------
    >>> faults = ["inner", "outer", "ball", "cage"]
    >>> table = ff.extract(ff.datasets.simulated(labels=faults, n_bearings=5, duration=1))
    >>> train, test = next(Protocol("uored").split(table))
    >>> table["bearing"][test].nunique()
    8
    """

    def __init__(
        self, name: str, n_splits: int = N_SPLITS, *, tuning: bool = False, random_state: int = 0
    ) -> None:
        self.name = check_choice("the protocol", name, PROTOCOLS)
        self.n_splits = check_integer("n_splits", n_splits)
        self.tuning = tuning
        self.random_state = random_state

    def draw(self, groups: RowGroups) -> list[Split]:
        """The splits of a table's groups."""
        if missing := self.missing(groups):
            raise ValueError(f"the {PROTOCOLS[self.name]} protocol needs {missing}")
        groups = groups.only(self.covers(groups))
        if self.name == "cwru":
            return self._draw_cwru(groups)
        count = N_TUNING + (0 if self.tuning else self.n_splits)
        splits = BearingSplit(count, test_size=2, random_state=self.random_state).draw(groups)
        return splits if self.tuning else splits[N_TUNING:]

    def covers(self, groups: RowGroups) -> np.ndarray:
        """Which groups the protocol uses."""
        if self.name == "cwru":
            return groups.active & groups.details["file"].astype(int).isin(CWRU_FILES).to_numpy()
        if self.name == "paderborn":
            wanted = set(map(name_key, PADERBORN_BEARINGS))
            listed = np.array([name_key(name) in wanted for name in groups.bearings])
            return groups.active & listed[groups.bearing]
        return groups.active

    def missing(self, groups: RowGroups) -> str | None:
        """What the protocol needs and the table lacks, if anything."""
        if self.name != "cwru":
            strata = groups.only(self.covers(groups)).strata
            found = {name: len(own) for name, own in strata.items()}
            wanted = CLASS_SIZES[self.name]
            for name in wanted | found:
                if found.get(name) != wanted.get(name):
                    return (
                        f"{wanted.get(name, 0)} bearings of class {name!r}, and the table has "
                        f"{found.get(name, 0)}"
                    )
            return None
        for column in ("file", "sensor_end", "fault_end", "fault", "fault_size"):
            if column not in groups.details:
                return f"the column {column!r}, which datasets.cwru gives"
        columns = groups.details[["fault_end", "fault", "fault_size", "sensor_end"]]
        columns = columns[self.covers(groups)].astype({"fault_size": int})
        recorded = set(columns.itertuples(index=False, name=None))
        for (end, fault), size, sensor in itertools.product(CWRU_FAULTS, CWRU_SIZES, ("DE", "FE")):
            if (end, fault, size, sensor) not in recorded:
                return f"the {sensor} channel of the {size} mil {fault} fault at the {end} end"
        return None

    def _draw_cwru(self, groups: RowGroups) -> list[Split]:
        choices = CWRU_TUNING
        if not self.tuning:
            every = [c for c in itertools.product(CWRU_SIZES, repeat=6) if c not in CWRU_TUNING]
            order = np.random.default_rng(self.random_state).permutation(len(every))
            choices = [every[index] for index in order[: (self.n_splits + 1) // 2]]
        details = groups.details
        faults = zip(details["fault_end"], details["fault"], strict=True)
        fault = np.array([CWRU_FAULTS.index(f) if f in CWRU_FAULTS else 0 for f in faults])
        size = details["fault_size"].to_numpy(dtype=int)
        sensor = details["sensor_end"].to_numpy()
        healthy = sensor != details["fault_end"].to_numpy()
        splits = []
        for sizes, healthy_test_end in itertools.product(choices, ("DE", "FE")):
            tested = size == np.array(sizes)[fault]
            sides = np.where(tested, TEST, TRAIN)
            sides[healthy & (tested != (sensor == healthy_test_end))] = LEFT_OUT
            splits.append(Split(sides * groups.active))
        return splits if self.tuning else splits[: self.n_splits]


class LeakySplit(Splitter):
    """Splits that put a bearing on both sides. Every output of ``evaluate`` marks them as leaky.

    Parameters
    ----------
    by : str
        "window" and "recording" test a random third of each class's windows or recordings.
        "condition" tests each value of the ``condition`` (or ``load``) column in turn.
    n_splits : int
        The number of splits. If fewer distinct ones exist, each is given once.
    random_state : int
        The seed.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=2))
    >>> ff.evaluate(table, cv=LeakySplit("window", 5)).leaky
    True
    """

    def __init__(self, by: str, n_splits: int = N_SPLITS, *, random_state: int | None = 0) -> None:
        self.by = check_choice("by", by, LEAKY)
        self.n_splits = check_integer("n_splits", n_splits)
        self.random_state = random_state

    def draw(self, groups: RowGroups) -> list[Split]:
        """The splits of a table's groups."""
        groups.require_two_classes()
        rng = np.random.default_rng(self.random_state)
        if self.by == "condition":
            if groups.conditions is None:
                raise ValueError("a split by condition needs a 'condition' column with two values")
            candidates = (
                Split(np.where(groups.conditions == code, TEST, TRAIN) * groups.active)
                for code in np.unique(groups.conditions[groups.active])
            )
        else:
            draw = _by_window if self.by == "window" else _by_recording
            candidates = (draw(groups, rng) for _ in range(self.n_splits + PATIENCE))
        found: dict[int, Split] = {}
        for split in candidates:
            if not split.unscorable(groups):
                found.setdefault(hash(split.sides.tobytes()), split)
            if len(found) == self.n_splits:
                break
        if not found:
            raise ValueError(f"no split by {self.by} has every label on both sides")
        return list(found.values())


def _require_bearings(groups: RowGroups, classes: list[str]) -> None:
    groups.require_two_classes()
    for name in classes:
        bearings = groups.bearing_names(groups.membership[name].to_numpy() & groups.active)
        if len(bearings) < 2:
            found = f"one bearing ({bearings[0]})" if bearings else "no bearing"
            raise ValueError(
                f"class {name!r} has {found}, and needs at least two, one to train on and one to "
                "test: record another, or leave the class out"
            )


def _recordings_per_bearing(groups: RowGroups) -> np.ndarray:
    """For each group, how many recordings its bearing has. The fewer, the more it needs each."""
    _, first = np.unique(combine_codes(groups.bearing, groups.recording), return_index=True)
    first = first[groups.active[first]]
    return np.bincount(groups.bearing[first], minlength=len(groups.bearings))[groups.bearing]


def _assign_sides(
    groups: RowGroups, tested: np.ndarray, n_recordings: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each group's side, given the test bearings, with no recording left on both."""
    bearing_sides = np.full(len(groups.bearings), TRAIN)
    bearing_sides[tested] = TEST
    sides = bearing_sides[groups.bearing] * groups.active
    need = np.full((3, groups.recording.max() + 1), np.inf)
    np.minimum.at(need, (sides, groups.recording), n_recordings)
    to_test = need[TEST] < need[TRAIN]
    tied = (need[TEST] == need[TRAIN]) & np.isfinite(need[TEST])
    to_test[tied] = rng.random(tied.sum()) < len(tested) / sum(map(len, groups.strata.values()))
    sides[groups.active & (to_test[groups.recording] != (sides == TEST))] = LEFT_OUT
    return sides


def _groups_of(X: Any, y: Any, groups: Any) -> RowGroups:
    """The groups of rows that scikit-learn's three arguments describe."""
    if isinstance(groups, pd.DataFrame):
        table = groups
    elif groups is not None:
        if np.ndim(groups) != 1:
            raise ValueError(
                "groups must be each row's bearing, or a table with a 'bearing' column"
            )
        known = [
            name for name in (*RECORDING_COLUMNS, "label") if name in getattr(X, "columns", ())
        ]
        table = (X[known] if known else pd.DataFrame()).assign(bearing=np.asarray(groups))
    elif isinstance(X, pd.DataFrame) and "bearing" in X:
        table = X
    else:
        raise ValueError("a bearing-wise split needs each row's bearing: pass groups=table")
    found = RowGroups.of(table, y)
    if blank := np.count_nonzero(found.of_row < 0):
        raise ValueError(f"{blank} rows have no bearing or no label: fill them in, or drop them")
    if not any(name in table for name in RECORDING_COLUMNS) and _spans_cwru(found.bearings):
        raise ValueError(
            "each CWRU recording holds two bearings, and bearing names alone cannot keep its "
            "channels on one side: pass groups=table"
        )
    return found


def _spans_cwru(bearings: list[str]) -> bool:
    """Whether they include one end's healthy bearing and a bearing of the rig's other end."""
    ends = {name.partition("-")[0] for name in bearings}
    return {"DE", "FE"} <= ends and not {"DE-healthy", "FE-healthy"}.isdisjoint(bearings)


def _by_window(groups: RowGroups, rng: np.random.Generator) -> Split:
    classes = groups.per_row((groups.target + 1) * groups.active)
    return Split(_thirds(classes, rng), by_row=True)


def _by_recording(groups: RowGroups, rng: np.random.Generator) -> Split:
    classes = np.zeros(groups.recording.max() + 1, dtype=np.intp)
    np.maximum.at(classes, groups.recording, (groups.target + 1) * groups.active)
    return Split(_thirds(classes, rng)[groups.recording] * groups.active)


def _thirds(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sides with a random third of each class tested. Class 0 is unused."""
    sides = TRAIN * (classes > 0)
    for code in range(1, classes.max() + 1):
        members = np.flatnonzero(classes == code)
        count = min(max(1, round(LEAKY_TEST_FRACTION * len(members))), len(members))
        sides[rng.choice(members, count, replace=False)] = TEST
    return sides
