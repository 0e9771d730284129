"""Splits as JSON, so that other frameworks can train and test on the same rows."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fastfeat.errors import ReadError
from fastfeat.evaluation.layout import Layout
from fastfeat.evaluation.splits import TEST, TRAIN, Split

FORMAT = 1


def write_splits(
    path: str | os.PathLike[str], layout: Layout, splits: list[Split], name: str, leak: str | None
) -> None:
    """Write each side as its bearings and as [start, stop) ranges of the table's rows."""
    header = {
        "fastfeat_splits": FORMAT,
        "scheme": name,
        "leaky": leak is not None,
        "n_rows": len(layout.signal),
        "table": _digest(layout),
        "labels": layout.classes.labels,
    }
    lines = []
    for split in splits:
        train, test = split.rows(layout)
        entry = {
            "train_bearings": layout.bearing_names(split.windows(layout, TRAIN) > 0),
            "test_bearings": layout.bearing_names(split.windows(layout, TEST) > 0),
            "train": _ranges(train),
            "test": _ranges(test),
        }
        lines.append(json.dumps(entry))
    body = ",\n".join(lines)
    Path(path).write_text(
        f'{json.dumps(header)[:-1]}, "splits": [\n{body}\n]}}\n', encoding="utf-8"
    )


def read_splits(
    path: str | os.PathLike[str], layout: Layout
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of each split's training and test rows, if the file was made for this table."""
    content = Path(path).read_bytes()
    try:
        stored = json.loads(content)
        version = stored["fastfeat_splits"]
        if version > FORMAT:
            raise ReadError(
                path, f"it has format {version}, and this version reads {FORMAT}: upgrade fastfeat"
            )
        if stored["table"] != _digest(layout):
            raise ReadError(
                path,
                f"it was made for another table ({stored['n_rows']} rows; this one has "
                f"{len(layout.signal)}), or its order, bearings, labels or flags have changed",
            )
        n_rows = len(layout.signal)
        for split in stored["splits"]:
            yield _mask(split["train"], n_rows), _mask(split["test"], n_rows)
    except ReadError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ReadError(
            path, f"it is not a file of splits that fastfeat saved ({error})"
        ) from error


def _digest(layout: Layout) -> str:
    """Changes with the bearing or the class of any row."""
    digest = hashlib.sha256(json.dumps([layout.bearings, layout.classes.names]).encode())
    digest.update(layout.spread(layout.unit + 1).astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def _ranges(rows: np.ndarray) -> list[list[int]]:
    breaks = np.flatnonzero(np.diff(rows) > 1)
    starts, lasts = rows[np.append(0, breaks + 1)], rows[np.append(breaks, -1)]
    return np.column_stack([starts, lasts + 1]).tolist()


def _mask(ranges: list[list[int]], n_rows: int) -> np.ndarray:
    mask = np.zeros(n_rows, dtype=bool)
    for start, stop in ranges:
        if not 0 <= start <= stop <= n_rows:
            raise ValueError(f"the range [{start}, {stop}) is outside the table's {n_rows} rows")
        mask[start:stop] = True
    return mask
