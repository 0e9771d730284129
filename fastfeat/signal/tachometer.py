"""How the shaft turned, from a speed profile or the pulses of a tachometer or an encoder."""

import numpy as np
from numpy.typing import ArrayLike

_FEWEST_PULSES = 4


def turning_rates(rpm: ArrayLike, n: int, fs: float) -> np.ndarray:
    """Turns a sample at each of ``n`` samples, from speeds at equal steps over them."""
    speeds = np.atleast_1d(np.asarray(rpm, dtype=np.float64).squeeze())
    if speeds.ndim != 1 or not (np.isfinite(speeds) & (speeds >= 0)).all() or not speeds.any():
        raise ValueError(
            "rpm must be one series of finite speeds that are not negative and not all zero, "
            f"got {np.array2string(speeds, threshold=6)}"
        )
    return np.interp(np.arange(n), np.linspace(0, n - 1, len(speeds)), speeds / (60 * fs))


def pulse_times(channel: np.ndarray, fs: float) -> tuple[np.ndarray, np.ndarray]:
    """The rising edges' places in samples, and their numbers, which count missing pulses too."""
    from scipy.ndimage import median_filter

    if not np.isfinite(channel).all():
        raise ValueError("tachometer has a NaN or an infinity")
    times = _rising_edges(channel.astype(np.float64))
    if len(times) < _FEWEST_PULSES:
        raise ValueError(
            f"tachometer has {len(times)} pulses, and needs at least {_FEWEST_PULSES}: "
            "if it holds the speed itself, pass it as rpm"
        )
    gaps = np.diff(times)
    usual = median_filter(gaps, 5, mode="nearest")
    steps = np.maximum(np.round(gaps / usual), 1)
    # An edge is only known to a sample, which matters for a fast encoder.
    uneven = np.abs(gaps - steps * usual) > 0.3 * usual + 1
    if uneven.any():
        raise ValueError(
            f"tachometer has pulses out of step, first at {times[uneven.argmax()] / fs:.4g} s: "
            "check that it is the pulse channel, and filter out its noise"
        )
    return times, np.concatenate([[0], np.cumsum(steps)])


def _rising_edges(x: np.ndarray) -> np.ndarray:
    """Where ``x`` last passes the middle of its range on its way from the low to the high third."""
    if len(x) < 2 * _FEWEST_PULSES:
        return np.empty(0)
    # Not the very extremes, which may be glitches.
    ranks = [_FEWEST_PULSES - 1, len(x) - _FEWEST_PULSES]
    low, high = np.partition(x, ranks)[ranks]
    middle, third = (low + high) / 2, (high - low) / 3
    settled = np.flatnonzero((x < low + third) | (x > high - third))
    is_high = x[settled] > middle
    arrivals = settled[1:][is_high[1:] & ~is_high[:-1]]
    passes = np.flatnonzero((x[:-1] <= middle) & (x[1:] > middle))
    before = passes[np.searchsorted(passes, arrivals) - 1]
    return before + (middle - x[before]) / (x[before + 1] - x[before])
