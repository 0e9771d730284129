"""The labelled data set that every model reads: its features, and each row's bearing and class.

Rows that agree on bearing, recording, channel and class form a *group*. Splits are drawn over
groups, so their cost does not grow with the number of windows.
"""

import fnmatch
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastfeat._files import PathLike
from fastfeat._validation import as_names
from fastfeat.errors import abbreviate
from fastfeat.features import FAMILIES, is_invariant
from fastfeat.manifest.names import HEALTHY, name_key, standard_label
from fastfeat.models.multilabel import Classes
from fastfeat.signal.quality import DROP_FLAGS, FLAGS
from fastfeat.tables import feature_columns, read_table
from fastfeat.tables.schema import stored_settings

Table = pd.DataFrame | PathLike
FeatureChoice = str | Iterable[Hashable] | None

RECORDING_COLUMNS = ("path", "recording")
GROUP_COLUMNS = ("channel", "condition", "load", "fs")
# In two tables that were joined, this column marks the rows of the one to test on.
TEST_SET = "in the test table"
NEVER_FEATURES = ("bearing", "label", "flags", *RECORDING_COLUMNS)
# These are features only when they are listed by name.
METADATA_COLUMNS = (*GROUP_COLUMNS, "start", "n_samples", "rpm", "geometry", "dataset")
MAX_CLASSES = 256

# Copies are compared to this fraction of a column's spread, so that one in float32 still matches.
COPY_RESOLUTION = 1e-4
# With fewer varying columns than this, two windows could agree by chance.
MIN_COPY_COLUMNS = 4
MAX_COPY_COLUMNS = 12
SPREAD_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class RowGroups:
    """Which group each row is in (-1 if it is unused), and what each group belongs to.

    ``bearing``, ``recording`` and ``target`` are codes, and ``details`` has each group's first row.
    """

    of_row: np.ndarray
    n_windows: np.ndarray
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
        """The groups of a table. ``y`` replaces its labels, and only ``usable`` rows count."""
        require_columns(table, labelled=y is None)
        bearing, bearings = encode_bearings(table["bearing"])
        target, classes = encode_targets(table["label"] if y is None else y)
        if len(target) != len(table):
            raise ValueError(f"there are {len(target)} targets for {len(table)} rows")
        used = (bearing >= 0) & (target >= 0) & (True if usable is None else usable)
        if not used.any():
            raise ValueError(
                f"none of the table's {len(table)} rows has a bearing, a label and usable features"
            )
        recording = _encode_recordings(table, bearing)
        key = combine_codes(combine_codes(recording, bearing), target)
        for name in GROUP_COLUMNS:
            if name in table:
                key = combine_codes(key, pd.factorize(table[name])[0])
        of_row = np.full(len(table), -1, dtype=np.int32)
        of_row[used] = pd.factorize(key[used])[0]
        # Groups are numbered as they appear, so each starts where the running maximum rises.
        first = np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1))
        kept, target = np.unique(target[first], return_inverse=True)
        present = classes.has[kept].any(axis=0)
        return cls(
            of_row=of_row,
            n_windows=np.bincount(of_row[used]),
            bearing=bearing[first],
            recording=pd.factorize(recording[first])[0],
            target=target,
            details=table.loc[:, ["__" not in str(name) for name in table]].iloc[first],
            bearings=bearings,
            classes=Classes(
                [classes.names[index] for index in kept],
                [label for label, found in zip(classes.labels, present, strict=True) if found],
                classes.has[kept][:, present],
            ),
        )

    def only(self, groups: np.ndarray) -> Self:
        """The same rows, with only the groups that a mask picks in use."""
        return replace(self, n_windows=self.n_windows * groups)

    def take(self, rows: np.ndarray) -> Self:
        """The groups of some used rows."""
        of_row = self.of_row[rows]
        n_windows = np.bincount(of_row, minlength=len(self.target))
        return replace(self, of_row=of_row, n_windows=n_windows)

    def per_row(self, values: np.ndarray) -> np.ndarray:
        """A value per group as a value per row, with zero in unused rows."""
        return np.append(values, values.dtype.type(0))[self.of_row]

    def indicators(self, rows: np.ndarray) -> np.ndarray:
        """The labels of some rows, shaped (rows, labels)."""
        return self.classes.has[self.target][self.of_row[rows]]

    @cached_property
    def active(self) -> np.ndarray:
        """Which groups are in use."""
        return self.n_windows > 0

    @cached_property
    def membership(self) -> pd.DataFrame:
        """Whether each group has each label and, where some are healthy, whether it is."""
        has = pd.DataFrame(self.classes.has[self.target], columns=self.classes.labels)
        healthy = self.classes.healthy[self.target]
        return has.assign(**{HEALTHY: healthy}) if healthy[self.active].any() else has

    @cached_property
    def strata(self) -> dict[str, np.ndarray]:
        """Bearings in use, by the faults that they ever have: one that fails later is faulty."""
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
    def case(self) -> np.ndarray:
        """A code for each group's case, which is one bearing in one class, in order of class."""
        key = self.target.astype(np.int64) * len(self.bearings) + self.bearing
        return np.unique(key, return_inverse=True)[1]

    @cached_property
    def cases(self) -> np.ndarray:
        """The bearing and the class that each code in ``case`` stands for, shaped (cases, 2)."""
        first = np.unique(self.case, return_index=True)[1]
        return np.column_stack([self.bearing[first], self.target[first]])

    @cached_property
    def conditions(self) -> np.ndarray | None:
        """A code for each group's operating condition, if the table gives several."""
        for name in ("condition", "load"):
            if name in self.details and self.details[name][self.active].nunique() > 1:
                return pd.factorize(self.details[name], use_na_sentinel=False)[0]
        return None

    @cached_property
    def tables(self) -> list[Self]:
        """These groups or, if two tables were joined, those of each."""
        if TEST_SET not in self.details:
            return [self]
        tested = self.details[TEST_SET].to_numpy()
        return [self.only(~tested), self.only(tested)]

    def lacking(self, groups: np.ndarray) -> str | None:
        """A label for which the groups that a mask picks have no positives or no negatives."""
        found = np.bincount(self.target[groups], minlength=len(self.classes.names)) > 0
        has = self.classes.has[found]
        for word, missing in (("with", ~has.any(axis=0)), ("without", has.all(axis=0))):
            if missing.any():
                return f"{word} {self.classes.labels[missing.argmax()]!r}"
        return None

    def require_two_classes(self) -> None:
        """Refuse groups that leave nothing to tell apart."""
        present = np.unique(self.target[self.active])
        if len(present) < 2:
            only = self.classes.names[present[0]]
            raise ValueError(f"every row is {only!r}: a model needs at least two classes")

    def bearing_names(self, groups: np.ndarray) -> list[str]:
        """The bearings of the groups that a mask picks."""
        return [self.bearings[code] for code in np.unique(self.bearing[groups])]


@dataclass(frozen=True)
class Copies:
    """Pairs of groups that repeat each other, and the kind of copy that could be sought."""

    pairs: np.ndarray
    sought: Literal["scaled", "exact"] | None


@dataclass(frozen=True)
class LabelledWindows:
    """A table made ready for a model.

    Attributes
    ----------
    groups
        Each row's bearing, recording and class.
    columns, array
        The features: views of the table's columns, or else an array with a row per window.
    copies
        Signals that repeat each other, which ``groups`` already keeps together.
    metadata
        Per group, what could give its class away without any fault: its sample rate and so on.
    counts, notes
        What was left out or filled in, as numbers and as sentences.
    extraction
        The settings that the table records, if any.
    steps
        If fastfeat read ``array`` at one sample rate: the model's steps that it has been through.
    """

    groups: RowGroups
    columns: dict[str, np.ndarray]
    array: np.ndarray | None
    copies: Copies
    metadata: pd.DataFrame
    counts: dict[str, Any]
    notes: list[str]
    extraction: dict[str, Any] | None
    steps: list[Any] | None = None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        columns: Sequence[str],
        X: ArrayLike | None = None,
        drop_flags: Sequence[str] = DROP_FLAGS,
    ) -> Self:
        """From the ``columns`` of a table, or ``X`` in their place."""
        array = None if X is None else np.asarray(X)
        if array is not None and (array.ndim < 2 or len(array) != len(table)):
            raise ValueError(
                f"X has shape {array.shape}, and needs one row of features or samples for each of "
                f"the table's {len(table)} rows"
            )
        values, empty = {}, []
        has_features = np.full(len(table), not columns) if array is None else _finite_rows(array)
        has_gaps = np.zeros(len(table), dtype=bool)
        for name in columns:
            column = column_values(table, name)
            if (present := np.isfinite(column)).any():
                values[name] = column
                has_features |= present
                has_gaps |= ~present
            else:
                empty.append(name)
        if empty and not values:
            raise ValueError(f"these feature columns hold no number: {abbreviate(empty, 3)}")
        flag_counts, dropped = _flagged(table, drop_flags)
        usable = has_features & ~dropped
        groups = RowGroups.of(table, usable=usable)
        counts = {
            "total": len(table),
            "usable": int(groups.n_windows.sum()),
            **flag_counts,
            "without_features": int((~has_features & ~dropped).sum()),
            "without_bearing_or_label": int((usable & (groups.of_row < 0)).sum()),
            "filled": int((has_gaps & (groups.of_row >= 0)).sum()),
        }
        copies = _find_copies(groups, _fingerprints(table, values, array))
        return cls(
            groups=_join_copies(groups, copies.pairs),
            columns=values,
            array=array,
            copies=copies,
            metadata=_metadata(table, groups, has_gaps),
            counts=counts,
            notes=[*_notes(counts, empty), *_spelling_notes(groups)],
            extraction=stored_settings(table),
        )

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the features of some rows."""
        if self.array is not None:
            return self.array[rows]
        taken = np.empty((len(self.columns), len(rows)), np.result_type(*self.columns.values()))
        for out, column in zip(taken, self.columns.values(), strict=True):
            out[:] = column[rows]
        return taken.T

    @property
    def nbytes(self) -> int:
        """The size of the features."""
        arrays = self.columns.values() if self.array is None else [self.array]
        return sum(array.nbytes for array in arrays)


def as_table(table: Table) -> pd.DataFrame:
    """Whatever ``read_table`` takes as a DataFrame, with text for the name of every column."""
    is_frame = isinstance(table, pd.DataFrame) or hasattr(table, "__arrow_c_stream__")
    if not is_frame and not isinstance(table, str | os.PathLike):
        raise ValueError(
            f"table must be a DataFrame or a path, got {type(table).__name__}: pass an array of "
            "features as X=, beside a table with 'bearing' and 'label' columns"
        )
    return read_table(table).rename(columns=str)


def require_columns(table: pd.DataFrame, *, labelled: bool = True, name: str = "table") -> None:
    if "bearing" not in table:
        raise ValueError(
            f"the {name} has no 'bearing' column, so one bearing could end up in both training "
            "and test: add a column that names the physical part (never the file)"
        )
    if labelled and "label" not in table:
        raise ValueError(
            f"the {name} has no 'label' column: add one that holds 'healthy', a fault's name, "
            "or several joined by '+'"
        )


def family_of(column: str) -> str:
    """What stands before ``__`` in a column's name. Columns without one count as "other"."""
    prefix, separator, _ = column.partition("__")
    return prefix if separator else "other"


def select_columns(table: pd.DataFrame, features: FeatureChoice) -> list[str]:
    """The columns that families, names or patterns pick. None picks those named family__name."""
    named = feature_columns(table)
    if features is None:
        if not named:
            raise ValueError(
                "the table has no columns named family__name (stats__rms): run extract first, or "
                "list your own columns with --features (features=)"
            )
        return named
    others = [str(name) for name in table if name not in NEVER_FEATURES]
    chosen: set[str] = set()
    for entry in as_names(features if isinstance(features, str) else map(str, features)):
        if entry in NEVER_FEATURES:
            raise ValueError(f"features: {entry!r} cannot be a feature, as it gives the label away")
        found = (
            [name for name in named if family_of(name) == entry]
            or [name for name in others if name.strip() == entry]
            or fnmatch.filter(named, entry)
            or [name for name in fnmatch.filter(others, entry) if name not in METADATA_COLUMNS]
        )
        if not found:
            kind, known = ("families", map(family_of, named)) if named else ("columns", others)
            shown = abbreviate(list(dict.fromkeys(known)), 20)
            raise ValueError(f"features: no column matches {entry!r}; the {kind} are {shown}")
        chosen.update(found)
    if not chosen:
        raise ValueError("features is empty: name a family, a column or a pattern")
    return [name for name in dict.fromkeys(table) if name in chosen]


def describe_columns(columns: Sequence[str]) -> str:
    """Columns in a few words: by name if a family has few of them, and otherwise counted."""
    families: dict[str, list[str]] = {}
    for name in columns:
        families.setdefault(family_of(name), []).append(name)
    return ", ".join(
        f"{len(own)} of {family}" if len(own) > 5 and family != "other" else abbreviate(own, 8)
        for family, own in families.items()
    )


def column_values(table: pd.DataFrame, name: str) -> np.ndarray:
    """A feature column as floats, without a copy where it holds those."""
    column = table[name]
    if column.ndim > 1:
        raise ValueError(f"the table has several columns named {name!r}")
    if column.dtype in (np.float32, np.float64):
        return column.to_numpy()
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the feature column {name!r} must hold numbers: {error}") from error


def combine_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One code for each distinct pair of codes. Either may be -1."""
    return pd.factorize((first.astype(np.int64) + 1) * (int(second.max()) + 2) + second)[0]


def encode_bearings(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each row (-1 if blank), and each bearing's name as the table first spells it."""
    codes, cells = pd.factorize(column)
    keys = [name_key(cell) for cell in cells.tolist()]
    spellings: dict[str, list[str]] = {}
    for key, cell in zip(keys, cells.tolist(), strict=True):
        if key:
            spellings.setdefault(key, []).append(str(cell).strip())
    # Seeded splits and the digest of saved ones depend on this order.
    ordered = sorted(spellings, key=lambda key: min(map(str.casefold, spellings[key])))
    position = {key: index for index, key in enumerate(ordered)}
    recode = np.array([*(position.get(key, -1) for key in keys), -1], dtype=np.int32)
    return recode[codes], [spellings[key][0] for key in ordered]


def encode_targets(y: Any) -> tuple[np.ndarray, Classes]:
    """A class code for each row (-1 if blank), from names, numbers or an indicator matrix."""
    shape = np.shape(y)
    if len(shape) == 2 and shape[1] > 1:
        matrix = np.asarray(y)
        if not np.isin(matrix, (0, 1)).all():
            raise ValueError("a target with a column per label must hold only 0 and 1")
        labels = getattr(y, "columns", [f"label {index}" for index in range(shape[1])])
        return _merge_equal_targets(matrix.astype(bool), [str(label) for label in labels])
    codes, cells = pd.factorize(y if isinstance(y, pd.Series) else pd.Series(np.ravel(y)))
    spelled = pd.Series([standard_label(cell) or None for cell in cells.tolist()], dtype=object)
    standard, names = pd.factorize(spelled)
    if len(names) > MAX_CLASSES:
        raise ValueError(
            f"there are {len(names):,} different labels, and the limit is {MAX_CLASSES}: a label "
            "is a class such as 'healthy' or 'inner', not a measurement or an id"
        )
    labels = sorted({part for name in names for part in name.split("+")} - {HEALTHY})
    merged, classes = _merge_equal_targets(Classes.from_names(list(names), labels).has, labels)
    unlabelled = np.int32(-1)
    return np.append(np.append(merged, unlabelled)[standard], unlabelled)[codes], classes


def _merge_equal_targets(has: np.ndarray, labels: list[str]) -> tuple[np.ndarray, Classes]:
    """Make a class of equal rows, with healthy first and compound faults last."""
    keys = np.column_stack([has.sum(axis=1), ~has])
    _, first, codes = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    names = ["+".join(np.compress(row, labels)) or HEALTHY for row in has[first]]
    return codes.ravel().astype(np.int32), Classes(names, labels, has[first])


def _encode_recordings(table: pd.DataFrame, bearing: np.ndarray) -> np.ndarray:
    """A code for each row's recording. A bearing's rows that name none count as one recording."""
    recording = np.full(len(table), -1, dtype=np.int64)
    for name in RECORDING_COLUMNS:
        if name in table:
            codes, distinct = pd.factorize(table[name])
            named = np.append(np.asarray(distinct.astype(str) != ""), False)[codes]
            recording = np.where(named & (recording < 0), codes + recording.max() + 1, recording)
    return np.where(recording < 0, bearing + recording.max() + 2, recording)


def _finite_rows(array: np.ndarray) -> np.ndarray:
    """Which rows are usable. A sum is NaN or infinite if any of its terms is."""
    if array.dtype.kind not in "fiub":
        raise ValueError(f"X must hold real numbers, got {array.dtype}")
    with np.errstate(invalid="ignore", over="ignore"):
        return np.isfinite(array.sum(axis=tuple(range(1, array.ndim)), dtype=np.float64))


def _flagged(table: pd.DataFrame, drop_flags: Sequence[str]) -> tuple[dict[str, Any], np.ndarray]:
    """Counts of the flagged windows, and which of them to leave out."""
    drop_flags = as_names(drop_flags)
    codes, texts = pd.factorize(table["flags"] if "flags" in table else np.full(len(table), np.nan))
    flags = [[flag for flag in str(text).split("+") if flag.strip()] for text in texts]
    known = dict.fromkeys([*FLAGS, *(flag for own in flags for flag in own)])
    if unknown := [flag for flag in drop_flags if flag not in known]:
        raise ValueError(f"drop_flags: there is no flag {unknown[0]!r}, only {', '.join(known)}")
    drops = np.array([*(any(flag in drop_flags for flag in own) for own in flags), False])
    counts = np.bincount(codes[codes >= 0], minlength=len(flags)).tolist()
    kept: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for own, count, drop in zip(flags, counts, drops, strict=False):
        if own:
            (left_out if drop else kept)["+".join(own)] += count
    summary = {
        "flagged": kept.total() + left_out.total(),
        "flagged_left_out": dict(left_out),
        "flagged_kept": dict(kept),
    }
    return summary, drops[codes]


def _notes(counts: dict[str, Any], empty: list[str]) -> list[str]:
    actions = [
        f"{action} {', '.join(f'{count:,} {flag}' for flag, count in counts[key].items())}"
        for action, key in (("left out", "flagged_left_out"), ("kept", "flagged_kept"))
        if counts[key]
    ]
    flagged = f"Flagged windows: {counts['flagged']:,} of {counts['total']:,}"
    notes = [f"{'; '.join([flagged, *actions])}."]
    for key, text in (
        ("without_features", "Windows left out because their features are missing"),
        ("without_bearing_or_label", "Windows left out because they have no bearing or no label"),
        ("filled", "Windows with gaps in their features, filled with the training mean"),
    ):
        if counts[key]:
            notes.append(f"{text}: {counts[key]:,}.")
    if empty:
        notes.append(f"Columns left out because they hold no number: {describe_columns(empty)}.")
    return notes


def _spelling_notes(groups: RowGroups) -> list[str]:
    spelled = pd.Series([str(cell).strip() for cell in groups.details["bearing"].tolist()])
    pairs = pd.DataFrame({"bearing": groups.bearing, "name": spelled}).drop_duplicates()
    several = pairs[pairs["bearing"].duplicated(keep=False)].groupby("bearing")["name"]
    joined = [" = ".join(names) for _, names in several]
    return [f"Names that count as one bearing: {abbreviate(joined, 3, '; ')}."] if joined else []


def _metadata(table: pd.DataFrame, groups: RowGroups, has_gaps: np.ndarray) -> pd.DataFrame:
    """Each group's rate, lengths, speed and missing values, as far as the table tells them."""
    used = groups.of_row >= 0
    group = groups.of_row[used]

    def mean_of(column: str) -> np.ndarray:
        values = pd.to_numeric(table[column], errors="coerce").to_numpy(float, na_value=np.nan)
        return np.bincount(group, values[used]) / groups.n_windows

    found = {"sample rate": mean_of("fs")} if "fs" in table else {}
    if "n_samples" in table:
        found["window length"] = mean_of("n_samples")
    # Without the names of the recordings, a group may be any number of them.
    if groups.details.reindex(columns=RECORDING_COLUMNS).notna().any(axis=1).all():
        found["recording length"] = groups.n_windows.astype(float)
        # A table that records its settings has one window. In another, the hop is all that shows.
        if not stored_settings(table) and "start" in table and table["start"].dtype.kind in "iu":
            found.setdefault("window length", _hops(table["start"].to_numpy(float)[used], group))
    if "rpm" in table:
        found["speed"] = mean_of("rpm")
    found["missing features"] = 1.0 + (np.bincount(group, has_gaps[used]) > groups.n_windows / 2)
    return pd.DataFrame(found)


def _hops(starts: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each group's least step between windows. One with a single window gets the commonest."""
    order = np.lexsort((starts, group))
    steps, group = np.diff(starts[order]), group[order]
    within = (np.diff(group) == 0) & (steps > 0)
    hops = pd.Series(steps[within]).groupby(group[1:][within]).min()
    usual = hops.mode()[0] if len(hops) else 1.0
    return hops.reindex(range(group[-1] + 1), fill_value=usual).to_numpy()


def _fingerprints(
    table: pd.DataFrame, values: dict[str, np.ndarray], array: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Every feature that may give a copy away, whether or not the model reads it."""
    floats = [name for name in feature_columns(table) if table[name].dtypes == np.float64]
    columns = {name: table[name].to_numpy() for name in floats} | values
    if array is None or columns:
        return columns
    while array.ndim > 2:
        array = array[:, 0]
    leading = array[:, :MAX_COPY_COLUMNS]
    return {str(index): column.astype(np.float64) for index, column in enumerate(leading.T)}


def _find_copies(groups: RowGroups, columns: Mapping[str, np.ndarray]) -> Copies:
    """Groups that share windows. Scaled copies show in columns that do not depend on the gain."""
    rows = np.flatnonzero(groups.of_row >= 0)
    sample = rows[:: max(1, len(rows) // SPREAD_SAMPLE_ROWS)]
    # A copy may be filed under another speed or geometry, so usual families that need neither lead.
    families = sorted(FAMILIES, key=lambda own: (not FAMILIES[own].by_default, FAMILIES[own].needs))
    gain_invariant = [name for name in columns if is_invariant(name, "gain")]
    choices = [[name for name in gain_invariant if family_of(name) == own] for own in families]
    for names in (*choices, list(columns)):
        varied = [name for name in names if _varies(columns[name][sample])][:MAX_COPY_COLUMNS]
        if len(varied) >= MIN_COPY_COLUMNS:
            break
    else:
        return Copies(np.empty((0, 2), dtype=np.intp), None)
    scaled = any(names is choice for choice in choices)

    digest = np.zeros(len(groups.of_row), dtype=np.uint64)
    informative = np.zeros(len(groups.of_row), dtype=np.int8)
    for name in varied:
        # A negative gain flips the sign of some, such as the skewness.
        values = np.abs(columns[name]) if scaled else columns[name]
        low, high = np.nanpercentile(values[sample], (25, 75))
        with np.errstate(invalid="ignore", over="ignore"):
            step = COPY_RESOLUTION * (high - low) or 1.0
            steps = np.rint(values / step, dtype=np.float64) + 0.0
        digest = pd.util.hash_array(digest ^ steps.view(np.uint64))
        informative += np.isfinite(steps) & (steps != 0)
    rows = rows[informative[rows] >= MIN_COPY_COLUMNS]
    codes = pd.factorize(digest[rows])[0]
    group = groups.of_row[rows]
    original = np.empty(len(rows), dtype=group.dtype)
    original[codes[::-1]] = group[::-1]
    copied = original[codes] != group
    pairs = np.sort(np.column_stack([original[codes[copied]], group[copied]]), axis=1)
    pairs, shared = np.unique(pairs, axis=0, return_counts=True)
    # Among millions of windows a stray pair can agree, but a copy repeats a good part of a signal.
    pairs = pairs[shared >= groups.n_windows[pairs].min(axis=1) / 10]
    return Copies(pairs, "scaled" if scaled else "exact")


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > len(values) / 4


def _join_copies(groups: RowGroups, pairs: np.ndarray) -> RowGroups:
    """Count a signal and its copy as one recording, so that no split parts them.

    A signal filed twice came from one physical bearing, so its two bearings become one too. That
    does not hold for two channels of one recording, where one merely echoes the other.
    """
    if not len(pairs):
        return groups
    recordings = groups.recording[pairs]
    refiled = pairs[recordings[:, 0] != recordings[:, 1]]
    bearing = _connected(groups.bearing[refiled], len(groups.bearings))
    names = pd.Series(groups.bearings).groupby(bearing).agg(" = ".join).tolist()
    recording = _connected(recordings, groups.recording.max() + 1)[groups.recording]
    return replace(groups, recording=recording, bearing=bearing[groups.bearing], bearings=names)


def _connected(pairs: np.ndarray, size: int) -> np.ndarray:
    """A new code for each of ``size`` codes, equal for those that ``pairs`` link."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (size, size))
    return connected_components(links, directed=False)[1]
