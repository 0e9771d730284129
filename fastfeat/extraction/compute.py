"""Cut a signal into windows, compute their features, and lay them out as rows of the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastfeat._batch import BLOCK_SAMPLES, for_each_block, working_dtype
from fastfeat._fft import SharedSpectra
from fastfeat.extraction.settings import MIN_WINDOW, WHOLE, Settings
from fastfeat.manifest.signals import Signal
from fastfeat.manifest.tasks import NEVER_SPLIT, Workload
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.evidence import shaft_speeds
from fastfeat.signal.geometry import as_geometry
from fastfeat.signal.quality import FLAGS, SHORT, flag_text, gap_flags, quality_flags
from fastfeat.signal.speed import follow_tachometer, speed_range, stated_ranges
from fastfeat.signal.windowing import windows

# For sizing tasks before any file is opened.
USUAL_RATE, LOWEST_USUAL_RATE = 25_600.0, 1000.0
WORK_PER_ROW = 256
_FLAG_TEXTS = pa.array(flag_text(np.arange(2 ** len(FLAGS))).tolist(), pa.string())


@dataclass(slots=True)
class Windows:
    """Consecutive windows of a signal or a stack, numbered by start and then by channel."""

    position: Any
    channels: Sequence[str]
    fs: float
    length: int
    hop: int
    numbers: range
    total: int
    flags: np.ndarray
    features: np.ndarray
    """Shape (signals * numbers, columns), after a first column with the speed that was used."""


def workload(settings: Settings, manifest: pd.DataFrame) -> Workload:
    cost = 0.25 + sum(family.cost for family in settings.families)
    if settings.window == WHOLE:
        return Workload(cost, NEVER_SPLIT)
    stated = manifest["fs"].median() if "fs" in manifest and manifest["fs"].notna().any() else None
    fs = stated or USUAL_RATE
    window, hop = (max(1, length.samples(fs)) for length in (settings.window, settings.hop))
    # Pieces with no window are cheap, so in doubt a file is cut too finely.
    least = max(1, settings.hop.samples(stated or LOWEST_USUAL_RATE) // 2)
    return Workload(max(0.25, (cost * window + WORK_PER_ROW) / hop), least)


def compute(settings: Settings, done: Mapping[int, int], signal: Signal) -> Windows:
    """The windows of a signal's piece. ``done`` counts those that are stored already, by row."""
    fs, width = signal.known_fs, len(signal.channels)
    if settings.window == WHOLE:
        length = hop = signal.length
        n_starts = 1
    else:
        length, hop = settings.in_samples(fs)
        n_starts = 1 + (signal.length - length) // hop
    if n_starts < 1:
        raise ValueError(
            f"a window of {length} samples is longer than the signal, which has {signal.length} "
            f"({signal.length / fs:.4g} s): choose a shorter window, or 'whole'"
        )
    index, count = signal.piece
    first, stop = (n_starts * end // count for end in (index, index + 1))
    stored = 0
    if done and done.keys() & set(rows := signal.rows.index[np.ravel(signal.position)]):
        if len(rows) > 1:  # This has the stack taken apart.
            raise ValueError("the signals of a stack have different windows left")
        stored = done[rows[0]]
        first = min(max(first, stored // width), stop)

    shape = (np.size(signal.position), stop - first, width)
    features = np.empty((*shape, 1 + len(settings.columns)))
    flags = np.empty(shape, np.uint8)
    if length < MIN_WINDOW:
        features[:], flags[:] = np.nan, SHORT
    else:
        step = max(1, _block_samples(settings) // (max(length, hop) * width))
        for start in range(first, stop, step):
            some = slice(start - first, min(start + step, stop) - first)
            span = start * hop, (first + some.stop - 1) * hop + length
            cut = _cut(signal.read(*span), length, hop)
            followed = _followed(settings, signal, cut, span, hop)
            _fill(settings, signal, cut, followed, features[:, some], flags[:, some])
    if len(signal.gaps):
        flags |= gap_flags(signal.gaps, hop * np.arange(first, stop), length)[:, np.newaxis]

    numbers = range(min(max(first * width, stored), stop * width), stop * width)
    new = slice(numbers.start - first * width, None)
    return Windows(
        signal.position,
        signal.channels,
        fs,
        length,
        hop,
        numbers,
        n_starts * width,
        flags.ravel()[new],
        features.reshape(flags.size, features.shape[-1])[new],
    )


def _cut(samples: np.ndarray, length: int, hop: int) -> np.ndarray:
    """A view shaped (signals, channels, starts, length)."""
    stack = samples.reshape(-1, *samples.shape[-2:])
    return (
        stack.reshape(*stack.shape[:2], -1, length)
        if hop == length
        else windows(stack, length, hop=hop)
    )


def _block_samples(settings: Settings) -> int:
    return min((family.block_samples for family in settings.families), default=BLOCK_SAMPLES)


def _followed(
    settings: Settings, signal: Signal, cut: np.ndarray, span: tuple[int, int], hop: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """With a tachometer: each window as it would be at its mean speed, and that speed."""
    if signal.tachometer is None or not settings.families:
        return None
    steady, speeds = np.empty(cut.shape[1:], working_dtype(cut)), np.empty(cut.shape[1:3])
    pulses = windows(signal.tachometer.read(*span), cut.shape[-1], hop=hop)
    for start, own in enumerate(pulses):
        steady[:, start], speeds[:, start] = follow_tachometer(
            cut[0, :, start], own, signal.known_fs, signal.tachometer.pulses_per_turn
        )
    return steady.reshape(speeds.size, -1), speeds.ravel()


def _speed_ranges(settings: Settings, signal: Signal, rpm: np.ndarray) -> np.ndarray | None:
    """Where to search for each window's speed."""
    if not settings.uses_speed:
        return None
    if signal.tachometer:
        return np.column_stack([rpm, rpm])
    if signal.rpm_range:
        return np.tile(speed_range(signal.rpm_range), (len(rpm), 1))
    return stated_ranges(rpm) if settings.find_speed else None


def _fill(
    settings: Settings,
    signal: Signal,
    cut: np.ndarray,
    followed: tuple[np.ndarray, np.ndarray] | None,
    features: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Write the features and flags of ``cut`` to arrays shaped (signals, starts, channels)."""
    count = cut.size // cut.shape[-1]
    speeds = followed[1] if followed else np.repeat(np.array(signal.rpm, float), count // len(cut))
    units = np.broadcast_to(np.array(signal.units, str)[:, None], cut.shape[:3]).ravel()
    geometry = as_geometry(signal.geometry) if signal.geometry and settings.uses_speed else None
    values, bits = np.empty((count, features.shape[-1])), np.empty(count, np.uint8)

    def fill(samples: np.ndarray, rows: slice) -> None:
        rpm = None if np.isnan(speeds[rows]).all() else speeds[rows]
        spectra = SharedSpectra(samples.dtype.type) if len(settings.families) > 1 else None
        block = WindowBlock(samples, signal.known_fs, rpm, geometry, settings.demean, spectra)
        block.units = units[rows]
        block.rpm_range = None if rpm is None else _speed_ranges(settings, signal, rpm)
        # Only the families that cannot do without the speed get windows tracked by order.
        steady = block
        if followed:
            steady = replace(block, samples=followed[0][rows], spectra=None, shared={})
        bits[rows] = quality_flags(samples, n_jobs=1)
        computed = [f.compute(steady if "rpm" in f.needs else block) for f in settings.families]
        used = speeds[rows] if rpm is None or followed else shaft_speeds(block)
        np.concatenate([used[:, np.newaxis], *computed], axis=1, out=values[rows])

    for_each_block(fill, cut, 1, block_samples=_block_samples(settings))
    features[:] = values.reshape(*cut.shape[:3], values.shape[1]).swapaxes(1, 2)
    flags[:] = bits.reshape(cut.shape[:3]).swapaxes(1, 2)


def window_columns(
    computed: Sequence[Windows], settings: Settings
) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """For each window, its signal's position, and the columns that the manifest does not give."""
    layout = [
        (len(w.flags), len(w.numbers), w.numbers.start, len(w.channels), w.hop, np.size(w.position))
        for w in computed
    ]
    sizes, counts, firsts, widths, hops, stacked = np.array(layout, np.int64).reshape(-1, 6).T
    which = np.repeat(np.arange(len(computed)), sizes)
    within = np.arange(len(which)) - (sizes.cumsum() - sizes)[which]
    signal, number = np.divmod(within, counts[which])
    start, channel = np.divmod(number + firsts[which], widths[which])
    positions = np.concatenate([np.ravel(w.position) for w in computed] or [which])
    positions = positions[(stacked.cumsum() - stacked)[which] + signal]

    features, flags = (
        np.empty((1 + len(settings.columns), len(which))),
        np.empty(len(which), np.uint8),
    )
    if computed:
        np.concatenate([w.features for w in computed], out=features.T)
        np.concatenate([w.flags for w in computed], out=flags)
    channels = pa.array([name for w in computed for name in w.channels], pa.string())
    lengths = np.array([w.length for w in computed], np.int64)
    columns = {
        "channel": channels.take((widths.cumsum() - widths)[which] + channel),
        "fs": pa.array(np.array([w.fs for w in computed], float)[which]),
        **({"n_samples": pa.array(lengths[which])} if settings.window == WHOLE else {}),
        "start": pa.array(start * hops[which]),
        "flags": _FLAG_TEXTS.take(flags),
        **({"rpm_used": pa.array(features[0])} if settings.reports_speed else {}),
        **dict(zip(settings.columns, map(pa.array, features[1:]), strict=True)),
    }
    if (np.diff(positions) < 0).any():  # Stacks gather rows from all over their task.
        order = np.argsort(positions, kind="stable")
        return positions[order], {name: column.take(order) for name, column in columns.items()}
    return positions, columns
