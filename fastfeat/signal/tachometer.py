"""When the pulses of a tachometer or an encoder came."""

import numpy as np

_FEWEST_PULSES = 4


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
