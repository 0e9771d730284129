"""Read every signal of a manifest once, and say what was found."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fastfeat._threads import Progress
from fastfeat.errors import FILE_ERRORS, Failure, cause_of
from fastfeat.io import RecordingReader, open_recording
from fastfeat.manifest.signals import known_facts
from fastfeat.signal.quality import flag_text, quality_flags
from fastfeat.signal.windowing import windows

PIECE_SAMPLES = 2**21
WINDOW_WITHOUT_RATE = 2**14
SHORTEST_WINDOW, LONGEST_WINDOW = 256, 2**20


@dataclass(slots=True)
class SignalSummary:
    path: str
    channel: str
    unit: str
    fs: float | None
    n_samples: int
    mean: float
    rms: float
    """About the mean. Like the mean, it leaves out samples that are not finite."""
    n_windows: int
    flags: dict[str, int]
    """How many windows, of one second each, have each flag."""


@dataclass
class Inspection:
    signals: list[SignalSummary] = field(default_factory=list)
    notes: dict[str, list[str]] = field(default_factory=dict)
    """What was left out of each file, by path."""
    failures: list[Failure] = field(default_factory=list)


def inspect_recordings(manifest: pd.DataFrame, progress: Progress | None = None) -> Inspection:
    """Summarise each signal, in pieces. A bad file is listed, and does not stop the rest."""
    found = Inspection()
    rows = manifest.to_dict("records")
    done = 0
    for path, group in itertools.groupby(rows, key=lambda row: row["path"]):
        wanted = [
            (None if row["channel"] is None else [row["channel"]], row["fs"])
            for row in map(known_facts, group)
        ]
        try:
            with open_recording(path, wanted[0][1], channels=wanted[0][0]) as first:
                for reader in (first, *(first.reselect(*choice) for choice in wanted[1:])):
                    found.signals += _summaries(path, reader)
                if first.notes:
                    found.notes[path] = list(first.notes)
        except FILE_ERRORS as error:
            found.failures.append(Failure(path=path, cause=cause_of(error)))
        done += len(wanted)
        if progress:
            progress(done, len(manifest))
    return found


def _summaries(path: str, reader: RecordingReader) -> Iterator[SignalSummary]:
    n, k = reader.n_samples, len(reader.channels)
    length = min(max(round(reader.fs or WINDOW_WITHOUT_RATE), SHORTEST_WINDOW), LONGEST_WINDOW, n)
    step = length * max(1, PIECE_SAMPLES // (length * k))
    masks, moments = [], []
    for start in range(0, n, step):
        # The last window overlaps the one before it, so that every sample is looked at.
        first = min(start, n - length)
        piece = reader.read(first, start + step)
        masks.append(quality_flags(windows(piece, length)))
        if piece.shape[1] % length:
            masks.append(quality_flags(piece[:, None, -length:]))
        moments.append([_moments(row) for row in piece[:, start - first :]])
    by_channel = zip(np.hstack(masks), np.transpose(moments, (1, 2, 0)), strict=True)
    for index, (mask, (counts, means, variances)) in enumerate(by_channel):
        mean = variance = np.nan
        if counts.any():
            mean = counts @ means / counts.sum()
            variance = counts @ (variances + (means - mean) ** 2) / counts.sum()
        flags = Counter(name for text in flag_text(mask[mask > 0]) for name in text.split("+"))
        name, unit, rms = reader.channels[index], reader.units[index], float(np.sqrt(variance))
        yield SignalSummary(path, name, unit, reader.fs, n, float(mean), rms, len(mask), {**flags})


def _moments(samples: np.ndarray) -> tuple[float, float, float]:
    """The count, mean and variance of the finite samples."""
    finite = samples[np.isfinite(samples)].astype(float, copy=False)
    return (len(finite), finite.mean(), finite.var()) if len(finite) else (0, 0, 0)
