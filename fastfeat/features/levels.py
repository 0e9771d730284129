"""Vibration levels in physical units, as a feature family for trending."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fastfeat import _fft, _kernels
from fastfeat.features.family import FeatureFamily
from fastfeat.signal.block import WindowBlock, without_mean
from fastfeat.signal.evidence import find_evidence
from fastfeat.signal.geometry import FAULTS, Geometry
from fastfeat.signal.speed import segment_lengths, stated_ranges
from fastfeat.signal.velocity import MM_PER_S2, standard_unit, velocity_rms
from fastfeat.signal.windowing import windows

ZONES = "ABCD"
ZONE_LIMITS = {
    "large rigid": (2.3, 4.5, 7.1),
    "large flexible": (3.5, 7.1, 11.0),
    "medium rigid": (1.4, 2.8, 4.5),
    "medium flexible": (2.3, 4.5, 7.1),
}
"""The velocities in mm/s at which ISO 20816-3's zones B, C and D begin."""

SERIES = (*FAULTS, "impacts")
"""Harmonic series in the envelope: each fault's, and the clearest one, whatever its cause."""
OCTAVES = [f"floor{octave}" for octave in range(1, 6)]
HARMONICS = 3

_PARTS = 16
# A part with this many times the power of the median one holds a spike.
_SPIKE = 3.0
# In bins: a tone is four wide under a Hann taper.
_WIDER_THAN_A_TONE = 5
# A sensor's own noise has octaves within the first factor, and an RMS within the second of theirs.
_FLAT, _TONAL = 1.6, 1.25
# Lines that are fewer bins apart than this run into each other.
_CLOSEST_LINES = 3
_IMPACT_RATES = (5.0, 1000.0)
_USUAL_RPM = 1800.0
# How far a line may be from where the speed puts it, if the fault search has not found it.
_TOLERANCE = 0.04
# Below this, the score of the fault search says that the lines are absent or have another cause.
_FAINT_SCORE = 2.5


@dataclass(kw_only=True, eq=False, repr=False)
class Levels(FeatureFamily):
    """How strongly a machine vibrates: the levels that :func:`fastfeat.monitor` trends.

    Accelerations are in g if the unit is known, which ``levels__in_g`` says, and otherwise in the
    signal's own. A level that cannot be computed is NaN, and the others are not affected.

    - ``rms`` and ``peak``, about the mean. ``steady_rms`` leaves out stray spikes, and ``drift`` is
      the RMS of the means of the window's quarters, which a settling or failing sensor raises.
    - ``velocity_rms``, in mm/s from 10 to 1000 Hz, or from 2 Hz below 600 rpm. It needs the unit.
    - ``shaft1`` to ``shaft3``: the amplitudes at 1, 2 and 3 times shaft speed.
    - ``floor1`` to ``floor5``: the noise between the tones, in the top five octaves, rising.
    - ``inner``, ``outer``, ``ball`` and ``cage``: the envelope's amplitude at the fault's first
      three lines. ``outer_score`` says how far they stand out, where 3 is clearly, and
      ``outer_hz`` where they are. The stated speed may be 8% off.
    - ``impacts``: the same for the envelope's clearest lines. It needs no speed and no geometry.
    - ``running``: 1 if a machine can be heard, and 0 for a sensor's own flat noise.

    Parameters
    ----------
    machine_class : str, optional
        "medium" (15 to 300 kW) or "large", and "rigid" or "flexible" for its support, as in
        "medium rigid". It adds ``zone``: 1 to 4 for the zones A to D of ISO 20816-3.
    fs : float, optional
        Sample rate in Hz. ``extract`` takes this and the next three from the manifest.
    rpm : float or array, optional
        Shaft speed: one for all windows, or one for each window of one batch.
    geometry : Geometry or str, optional
        The bearing, as for :func:`fastfeat.diagnose`.
    unit : {"g", "m/s^2", "mm/s^2", "in/s^2"}, optional
        Of the samples.
    n_jobs : int, optional
        Threads to use.

    Examples
    --------
    >>> x = np.sin(2 * np.pi * 100 * np.arange(12_000) / 12_000)
    >>> family = Levels(fs=12_000, rpm=6000, unit="g", machine_class="medium rigid")
    >>> levels = family.set_output(transform="pandas").transform(x[np.newaxis]).round(2)
    >>> levels[["levels__shaft1", "levels__velocity_rms", "levels__zone"]].to_numpy().tolist()
    [[1.0, 11.04, 4.0]]
    """

    prefix = "levels"
    gain_invariant = ("*_score", "*_hz", "running")
    block_samples = 2**19

    machine_class: str | None = None
    fs: float | None = None
    rpm: ArrayLike | None = None
    geometry: Geometry | str | None = None
    unit: str | None = None
    n_jobs: int | None = None

    @property
    def cost(self) -> float:
        return 25

    def names(self) -> list[str]:
        overall = ["rms", "peak", "drift", "steady_rms", *OCTAVES, "shaft1", "shaft2", "shaft3"]
        lines = [name + ending for ending in ("", "_score", "_hz") for name in SERIES]
        zoned = self.machine_class is not None and bool(zone_limits(self.machine_class))
        return [*overall, *lines, "running", "velocity_rms", "in_g", *["zone"] * zoned]

    def compute(self, block: WindowBlock) -> np.ndarray:
        count = len(block.samples)
        speeds = np.full(count, np.nan) if block.rpm is None else block.rpm
        units = [""] * count if block.units is None else block.units.tolist()
        to_g = np.array([MM_PER_S2.get(standard_unit(u), np.nan) for u in units]) / MM_PER_S2["g"]
        with np.errstate(all="ignore"):
            x = without_mean(block.samples, np.float64) * np.nan_to_num(to_g, nan=1)[:, np.newaxis]
            finite = np.isfinite(x).all(axis=1)
            x[~finite] = 0
            velocity = _velocity(x, block.fs, speeds, np.isfinite(to_g))
            steady = _without_spikes(x)
            own = replace(block, samples=x, rpm=speeds, spectra=None, shared={})
            lines, running = np.split(_lines_by_segment(own), [-1], axis=1)
            columns = [
                np.sqrt((x * x).mean(axis=1)),
                np.abs(x).max(axis=1),
                windows(x, max(1, x.shape[1] // 4)).mean(axis=2).std(axis=1),
                steady,
                lines,
                np.where(np.isnan(running[:, 0]), ~_is_flat_noise(steady), running[:, 0]),
                velocity,
                np.isfinite(to_g),
            ]
        if self.machine_class is not None:
            columns.append(zone_numbers(velocity, zone_limits(self.machine_class)))
        return np.where(finite[:, np.newaxis], np.column_stack(columns), np.nan)


def zone_limits(machine_class: object) -> tuple[float, float, float]:
    """Those of a class such as "medium rigid", or "group 2, rigid" as the standard calls it."""
    words = re.findall(r"[a-z]+|\d+", str(machine_class).lower())
    sizes = {"1": "large", "2": "medium"}
    named = sorted(sizes.get(word, word) for word in words if word != "group")
    for name, limits in ZONE_LIMITS.items():
        if sorted(name.split()) == named:
            return limits
    raise ValueError(
        f"machine_class must be one of {', '.join(map(repr, ZONE_LIMITS))}, got {machine_class!r}: "
        "medium is 15 to 300 kW, and the second word describes the support"
    )


def zone_numbers(velocity: np.ndarray, limits: tuple[float, ...]) -> np.ndarray:
    """1 to 4 for the zones A to D."""
    return np.where(np.isnan(velocity), np.nan, 1 + np.searchsorted(np.array(limits), velocity))


def envelope_band(fs: float) -> tuple[float, float]:
    """Above a machine's strongest tones, and below the edge of the anti-aliasing filter."""
    return min(2000.0, fs / 10), 0.45 * fs


def amplitude_spectrum(x: np.ndarray) -> np.ndarray:
    """Under a Hann taper, scaled so that a tone on a bin has its amplitude there."""
    return np.abs(_fft.rfft(x * _taper(x.shape[-1])))


@functools.lru_cache(8)
def _taper(n: int) -> np.ndarray:
    return np.sin(np.pi * np.arange(n) / n) ** 2 * (4 / n)


def _velocity(x: np.ndarray, fs: float, speeds: np.ndarray, known: np.ndarray) -> np.ndarray:
    velocity, slow = np.full(len(x), np.nan), (speeds > 0) & (speeds < 600)
    for low, rows in ((10.0, known & ~slow), (2.0, known & slow)):
        if rows.any() and fs >= 2000 and x.shape[1] >= 2 * fs / low:
            velocity[rows] = velocity_rms(x[rows], fs=fs, unit="g", band=(low, 1000), n_jobs=1)
    return velocity


def _without_spikes(x: np.ndarray) -> np.ndarray:
    """The steady RMS and the OCTAVES, from those parts of each window that hold no spike."""
    length = max(x.shape[1] // _PARTS, min(x.shape[1], 128))
    parts = windows(x, length)
    power = (parts * parts).mean(axis=2)
    kept = power <= _SPIKE * np.median(power, axis=1, keepdims=True)
    weights = kept / kept.sum(axis=1, keepdims=True)
    levels = np.full((len(x), 1 + len(OCTAVES)), np.nan)
    levels[:, 0] = (weights * power).sum(axis=1)
    if length >= 128:
        # A Hann taper spreads a tone over 1.5 bins, and its power is half its amplitude squared.
        floor = (weights[..., np.newaxis] * amplitude_spectrum(parts) ** 2).sum(axis=1) / 3
        for extreme in (np.minimum, np.maximum):
            padded = np.pad(floor, [(0, 0), (_WIDER_THAN_A_TONE // 2,) * 2], "edge")
            floor = extreme.reduce(
                sliding_window_view(padded, floor.shape[1], axis=1).swapaxes(0, 1)
            )
        edges = [length // 2 >> octave for octave in range(len(OCTAVES), 0, -1)]
        levels[:, 1:] = np.add.reduceat(floor, edges, axis=1)
    return np.sqrt(levels)


def _is_flat_noise(steady: np.ndarray) -> np.ndarray:
    """From ``_without_spikes``, for windows in which no shaft's lines can be looked for."""
    rms, octaves = steady[:, 0], steady[:, 1:]
    # Each octave is twice as wide as the one before.
    density = octaves / np.sqrt(2 ** np.arange(len(OCTAVES)))
    flat = density.max(axis=1) <= _FLAT * density.min(axis=1)
    return flat & (rms <= _TONAL * np.linalg.norm(octaves, axis=1))


def _lines_by_segment(block: WindowBlock) -> np.ndarray:
    """The shaft's and the envelope's lines. A long window gets the median over its segments.

    A drifting speed would smear the lines of the whole, and a score grows with the length.
    """
    assert block.rpm is not None
    n, groups = block.samples.shape[1], defaultdict(list)
    for row, rpm in enumerate(block.rpm.tolist()):
        length, hop = segment_lengths(n, block.fs, rpm if rpm > 0 else _USUAL_RPM)
        groups[(length, hop) if 2 * length <= n else (n, n)].append(row)
    ranges = stated_ranges(block.rpm) if block.rpm_range is None else block.rpm_range
    found = np.empty((len(block.samples), HARMONICS + 3 * len(SERIES) + 1))
    for (length, hop), rows in groups.items():
        segments = windows(block.samples[rows], length, hop=hop)
        each = np.repeat(rows, segments.shape[1])
        samples = np.ascontiguousarray(segments).reshape(-1, length)
        own = WindowBlock(
            samples, block.fs, block.rpm[each], block.geometry, rpm_range=ranges[each]
        )
        # The lower median is a value that some segment has, which matters for a frequency.
        ranked = np.sort(_lines(own).reshape(*segments.shape[:2], -1), axis=1)
        found[rows] = ranked[:, (segments.shape[1] - 1) // 2]
    return found


def _lines(block: WindowBlock) -> np.ndarray:
    """The shaft's amplitudes, the amplitudes, scores and frequencies of SERIES, and ``running``."""
    assert block.rpm is not None
    count, seconds = len(block.samples), block.samples.shape[1] / block.fs
    shaft = np.where(block.rpm > 0, block.rpm, np.nan) * (seconds / 60)
    orders = list(block.geometry.orders.values()) if block.geometry else [np.nan] * len(FAULTS)
    searched = hertz = np.full((count, len(FAULTS)), np.nan)
    running = np.full(count, np.nan)
    if np.isfinite(shaft).any():
        evidence = find_evidence(block, thorough=True)
        running = np.where(np.isnan(evidence["kurtosis"]), np.nan, evidence["running"])
        shaft = np.where(evidence["speed_shown"], evidence["rpm"] * (seconds / 60), shaft)
        searched, hertz = (evidence[name][:, : len(FAULTS)] for name in ("score", "hertz"))
    # In bins: where each fault's first line is expected, and how far off it may be.
    expected = np.where(searched >= _FAINT_SCORE, hertz * seconds, np.outer(shaft, orders))
    slack = np.where(searched >= _FAINT_SCORE, 0.25, _TOLERANCE * expected)

    lines = np.full((3, count, len(SERIES)), np.nan)
    rates = np.array(_IMPACT_RATES) * seconds
    highest = max(rates[1], np.nan_to_num(expected + slack).max()) + 1
    if block.samples.shape[1] >= 128:
        low = np.column_stack([expected - slack, np.full(count, max(rates[0], 2 * _CLOSEST_LINES))])
        high = np.column_stack([expected + slack, np.full(count, rates[1])])
        lines = _clearest_series(block, low, high, highest)
    scores = lines[1, :, : len(FAULTS)]
    scores[:] = np.where(searched < _FAINT_SCORE, searched, np.fmax(searched, scores))
    lines[1][np.isnan(lines[0])] = np.nan
    lines[2] /= seconds
    return np.column_stack([_shaft_amplitudes(block.samples, shaft), *lines, running])


def _shaft_amplitudes(x: np.ndarray, shaft: np.ndarray) -> np.ndarray:
    amplitudes = np.full((len(x), HARMONICS), np.nan)
    rows = np.flatnonzero(shaft >= _CLOSEST_LINES)
    for row, power in zip(rows, amplitude_spectrum(x[rows]) ** 2, strict=True):
        for index, line in enumerate(shaft[row] * np.arange(1, HARMONICS + 1)):
            first, last = (round(line * (1 + side * _TOLERANCE)) for side in (-1, 1))
            if last + 1 < len(power):
                top = first + power[first : last + 1].argmax()
                amplitudes[row, index] = np.sqrt(power[top - 1 : top + 2].sum() / 1.5)
    return amplitudes


def _clearest_series(
    block: WindowBlock, low: np.ndarray, high: np.ndarray, highest: float
) -> np.ndarray:
    """The amplitude, score and first bin of the best series between each ``low`` and ``high``."""
    n = block.samples.shape[1]
    top = min(HARMONICS * highest * block.fs / n, block.fs / 4)
    _, amplitudes = block.envelope_spectrum(band=envelope_band(block.fs), max_frequency=top)
    power, background = amplitudes**2, np.empty_like(amplitudes)
    _kernels.for_dtype(power.dtype).combs.fit_background(
        power, np.full(len(power), 25.0), background
    )
    # A line lies between two bins, and has most of its power in them.
    ratios = power / background
    scores = np.log1p(np.maximum(ratios[:, :-1], ratios[:, 1:]))
    power = power[:, :-1] + power[:, 1:]
    # Candidates are so close that their last lines are one bin apart.
    bins = np.outer(np.arange(scores.shape[1]), np.arange(1, HARMONICS + 1)) // HARMONICS
    series = scores[:, bins].mean(axis=2)
    found = np.full((3, *low.shape), np.nan)
    usable = (low >= _CLOSEST_LINES) & (HARMONICS * low < len(bins) - 1) & (series[:, :1] >= 0)
    for row, column in np.argwhere(usable):
        first, last = (int(HARMONICS * end[row, column]) for end in (low, high))
        best = first + series[row, first : last + 1].argmax()
        amplitude = np.sqrt(power[row, bins[best]].sum())
        found[:, row, column] = amplitude, series[row, best], (best + 0.5) / HARMONICS
    return found
