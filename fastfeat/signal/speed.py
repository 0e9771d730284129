"""The shaft's speed: as it is stated, as a signal shows it, and as a tachometer measures it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._batch import as_signals, for_each_block
from fastfeat._validation import check_positive
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.evidence import EVIDENCE, find_evidence
from fastfeat.signal.faults import fastest_rpm
from fastfeat.signal.geometry import Geometry, as_geometry
from fastfeat.signal.orders import pulse_times, resample
from fastfeat.signal.windowing import windows

STATED_ERROR = 0.08
# Steady lines grow with a recording's length, a sound bearing's faint ones too. Segments of one
# length keep a score's meaning, and follow a speed that drifts.
SEGMENT_TURNS = 60

StatedSpeed = float | tuple[float, float]

_LONGEST_SEGMENT = 2**22
_WIDEST_RANGE = 10


class Speed(NamedTuple):
    """What :func:`estimate_speed` found.

    Attributes
    ----------
    rpm : float or array, shape (...)
        The speed. Where the signal does not show it, the stated one, or the middle of the range.
    shown : bool or array, shape (...)
        Whether the signal shows it.
    """

    rpm: np.ndarray
    shown: np.ndarray


def estimate_speed(
    x: ArrayLike,
    *,
    fs: float,
    rpm: StatedSpeed,
    geometry: Geometry | str | None = None,
    n_jobs: int | None = None,
) -> Speed:
    """Find the shaft's speed from its harmonics and sidebands.

    Peaks of the spectrum and of the envelope spectra vote for the speeds that they are harmonics
    of, and so do the sidebands of the envelope's highest line. The signal shows the speed if one
    clearly leads. A signal of over 60 turns is cut into segments, and gets their median.

    Parameters
    ----------
    x : array, shape (..., n)
        Acceleration. Each row gets its own speed, so pass windows to follow one that changes.
    fs : float
        Sample rate in Hz.
    rpm : float or (low, high)
        A stated speed, which may be 8% off, or the range to search.
    geometry : Geometry or str, optional
        With the bearing known, a clear fault's lines show the speed too, to within their slip.
    n_jobs : int, optional
        Threads to use.

    Returns
    -------
    Speed
        With ``rpm`` and ``shown``.

    Examples
    --------
    >>> import fastfeat as ff
    >>> x = ff.simulate(fs=12_000, rpm=1470, duration=2)
    >>> found = estimate_speed(x, fs=12_000, rpm=(1400, 1550))
    >>> int(round(found.rpm, -1)), bool(found.shown)
    (1470, True)
    """
    signals, fs, span = as_signals(x), check_positive("fs", fs), speed_range(rpm)
    bearing = None if geometry is None else as_geometry(geometry)
    check_rate(fs, middle_speed(rpm), bearing)
    length, hop = segment_lengths(signals.shape[-1], fs, middle_speed(rpm))
    segments = windows(signals, length, hop=hop)
    evidence = np.zeros(segments.shape[:-1], EVIDENCE)

    def fill(samples: np.ndarray, rows: slice) -> None:
        block = segment_block(samples, fs, np.tile(span, (len(samples), 1)), bearing)
        evidence.reshape(-1)[rows] = find_evidence(block, thorough=False)

    for_each_block(fill, segments, n_jobs)
    found, shown = overall_speed(evidence)
    return Speed(np.where(shown, found, middle_speed(rpm))[()], shown[()])


def overall_speed(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median over the segments on the last axis that show their speed, and if enough do."""
    count = evidence["speed_shown"].sum(axis=-1, keepdims=True)
    ranked = np.sort(np.where(evidence["speed_shown"], evidence["rpm"], np.inf), axis=-1)
    middle = np.take_along_axis(ranked, np.concatenate([count - 1, count], -1) // 2, axis=-1)
    return middle.mean(axis=-1), 3 * count[..., 0] >= evidence.shape[-1]


def stated_ranges(rpm: ArrayLike) -> np.ndarray:
    """Shape (..., 2). The error may be a fraction of the stated speed, or of the true one."""
    return np.multiply.outer(np.asarray(rpm), [1 - STATED_ERROR, 1 / (1 - STATED_ERROR)])


def speed_range(rpm: StatedSpeed) -> tuple[float, float]:
    """The speeds that a stated one, or a range, allows."""
    if np.ndim(rpm) == 0:
        low, high = stated_ranges(check_positive("rpm", rpm)).tolist()  # type: ignore[arg-type]
        return low, high
    if np.shape(rpm) != (2,):
        raise ValueError(f"rpm must be one speed or a range (low, high), got shape {np.shape(rpm)}")
    low, high = sorted(check_positive("rpm", end) for end in rpm)  # type: ignore[union-attr]
    if high > _WIDEST_RANGE * low:
        raise ValueError(
            f"a range of rpm can span a factor of {_WIDEST_RANGE} at most, got {low:g} to "
            f"{high:g}: narrow it, or use a tachometer"
        )
    return low, high


def middle_speed(rpm: StatedSpeed) -> float:
    """A stated speed itself, or the middle of a range."""
    return float(np.mean(rpm))


def check_rate(fs: float, rpm: float, geometry: Geometry | None) -> None:
    if rpm > fastest_rpm(fs, geometry):
        lines = "the shaft's harmonics" if geometry is None else "this bearing's fault lines"
        raise ValueError(
            f"fs is {fs:g} Hz, but {lines} need at least {fs * rpm / fastest_rpm(fs, geometry):.0f}"
            f" Hz at {rpm:g} rpm: check that fs is in Hz"
        )


def segment_lengths(n: int, fs: float, rpm: float, turns: float = SEGMENT_TURNS) -> tuple[int, int]:
    """The length and the hop of segments that overlap just enough to cover ``n`` samples."""
    length = max(1, int(min(n, turns * 60 / rpm * fs, _LONGEST_SEGMENT)))
    # Its top six bits make a length that transforms quickly, and that nearby speeds share.
    length -= length % 2 ** max(0, length.bit_length() - 6)
    # A last twentieth of a segment is not worth another.
    gaps = math.ceil(n / length - 1.05)
    return length, (n - length) // gaps if gaps > 0 else length


def segment_block(
    samples: np.ndarray, fs: float, ranges: np.ndarray, geometry: Geometry | None
) -> WindowBlock:
    """A block whose envelope spectra reach the lines of the highest speed in each range."""
    highest = np.minimum(ranges[:, 1], fastest_rpm(fs, geometry))
    return WindowBlock(samples, fs, highest, geometry, rpm_range=ranges)


def follow_tachometer(
    samples: np.ndarray, tachometer: np.ndarray, fs: float, pulses_per_turn: float
) -> tuple[np.ndarray, float]:
    """One window's channels as they would be at its mean speed, and that speed in rpm.

    The speed is 0 if the tachometer shows no steady turning.
    """
    n = len(tachometer)
    turns = _shaft_turns(tachometer, fs, pulses_per_turn)
    if turns is None:
        return samples, 0.0
    knots, even = np.linspace(0, n - 1, len(turns)), np.linspace(turns[0], turns[-1], len(turns))
    rpm = 60 * fs * (turns[-1] - turns[0]) / (n - 1)
    # So small a lead or lag blurs no line, and resampling takes longer than all the rest.
    if np.abs(turns - even).max() > 0.003:
        positions = np.interp(np.linspace(turns[0], turns[-1], n), turns, knots)
        samples = resample(samples, positions, n_jobs=1)
    return samples, float(rpm)


def _shaft_turns(tachometer: np.ndarray, fs: float, pulses_per_turn: float) -> np.ndarray | None:
    """The shaft's angle at equal steps from the first sample to the last, from a smooth fit."""
    channel = tachometer.astype(np.float64)
    n, level = len(channel), np.median(channel)
    if n < 8 or not np.isfinite(channel).all():
        return None
    if level > 10 and np.abs(np.diff(channel)).max() < level / 10:
        # No pulses, but the speed itself, in rpm.
        times, turns = np.arange(n, dtype=np.float64), np.cumsum(channel) / (60 * fs)
    else:
        try:
            times, counts = pulse_times(channel, fs)
        except ValueError:
            return None
        turns = counts / pulses_per_turn
        # The shaft stood, or the pickup failed, for part of the window.
        if max(times[0], n - times[-1]) > n / 10 + 2 * np.diff(times).max():
            return None
    step, degree = max(1, len(times) // 256), min(len(times) // 3, 7)
    fit = np.polynomial.Chebyshev.fit(times[::step], turns[::step], degree)
    smooth = fit(np.linspace(0, n - 1, 1024))
    return smooth if (np.diff(smooth) > 0).all() else None
