"""Name a bearing's fault from one recording, its speed and its geometry."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._batch import as_signals, for_each_block, slices
from fastfeat._validation import check_choice, check_positive
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.evidence import (
    EVIDENCE,
    FAULT_SCORES,
    SERIES,
    clarity,
    find_evidence,
    is_mains,
    thorough_bands,
)
from fastfeat.signal.faults import (
    HARMONICS,
    TURNS_TO_RESOLVE,
    BandChoice,
    fastest_rpm,
    line_searches,
)
from fastfeat.signal.geometry import FAULTS, Geometry, as_geometry
from fastfeat.signal.quality import flag_text, quality_flags
from fastfeat.signal.speed import (
    SEGMENT_TURNS,
    StatedSpeed,
    check_rate,
    follow_tachometer,
    middle_speed,
    overall_speed,
    segment_block,
    segment_lengths,
    speed_range,
)
from fastfeat.signal.velocity import MM_PER_S2, standard_unit
from fastfeat.signal.windowing import windows

Read = Callable[[int, int], np.ndarray]
"""From a start and a stop to those samples."""

# Lines whose clarity is between this and 1 are too near a fault's to call the bearing healthy.
SUSPECT = 0.88
# A band's kurtosis is 0 for noise, and seldom above 2 on a sound bearing.
IMPULSIVE = 5.0
# A speed that may change, and cannot be followed, hides the lines of milder impacts too.
MILDER_IF_VARYING = 3
WIDE_RANGE = 1.2
LOUD_G = 2.0
NOT_RUNNING = (
    "No running machine can be heard: the signal has no shaft lines and no resonances, or "
    "next to nothing above 200 Hz. Check the channel, the sensor and that the machine runs."
)

# By how much an unexplained series must outscore a fault to cast doubt on it.
_UNEXPLAINED_LEAD = 1.5
# Lines that score this much are not blurred.
_SHARP_SCORE = 4.5
# A stated speed below this may be in Hz.
_HIGHEST_HERTZ = 250
_PIECE_SAMPLES = 2**22
_PARTS = {"inner": "inner race", "outer": "outer race", "ball": "ball", "cage": "cage"}
_GRADES = (
    (1.0, "an advanced fault"),
    (0.5, "a developed fault"),
    (0.0, "an early fault, to be watched"),
)
_SEGMENT = np.dtype(
    [
        *EVIDENCE.descr,
        ("start", float),  # In seconds.
        ("seconds", float),
        ("impact_rms", float, len(SERIES)),
        ("flags", np.uint8),
        ("levels", float, 8),  # The RMS of each eighth.
    ]
)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What :func:`diagnose` found. ``fastfeat.report.plot_diagnosis`` draws it.

    Attributes
    ----------
    verdict : str
        One of healthy, inner, outer, ball, cage and inconclusive.
    scores : dict
        How far each fault's lines stand out: the mean over four harmonics of log(1 + power /
        local median), without the lines that something else explains. A fault needs 3.
    depths : dict
        How deeply each fault's lines modulate the vibration. A fault needs 0.3.
    unexplained_score : float
        The score of the strongest harmonic series that has no known cause.
    severity : float
        The RMS of the named fault's impacts, in g if the unit is known and else in the signal's
        own. It is 0 if no fault is named.
    reason : str
        The verdict in words.
    rpm : float
        The speed that was used: the median over the segments.
    speed_shown : bool
        Whether that speed was measured, by a tachometer or from the signal. If not, it is the
        stated one.
    speeds : (array, array)
        The middle of each segment in seconds, and its speed in rpm, or NaN if that does not show.
    onset : float or None
        The second at which a fault starts, if the recording begins without it.
    flags : str
        The quality flags of any segment, joined by ``+``, as in a table from ``extract``.
    skipped : bool
        Whether there was no bearing to judge: the signal is no vibration, or the machine stands.
    lines : dict
        Each fault's frequency in Hz: as found if it scores as a fault, else as expected.
    geometry : Geometry
        The bearing.
    channel : int
        The row of the signal that this describes.
    band : (low, high) or None
        The band in Hz that shows the highest-scoring fault best.
    spectrum : (array, array) or None
        That band's envelope spectrum: frequencies in Hz, and power over local median.
    """

    verdict: str
    scores: dict[str, float]
    reason: str
    rpm: float
    severity: float
    depths: dict[str, float] = field(repr=False)
    geometry: Geometry = field(repr=False)
    lines: dict[str, float] = field(repr=False)
    unexplained_score: float = field(default=0.0, repr=False)
    speed_shown: bool = field(default=False, repr=False)
    speeds: tuple[np.ndarray, np.ndarray] = field(default=(np.empty(0),) * 2, repr=False)
    onset: float | None = field(default=None, repr=False)
    flags: str = field(default="", repr=False)
    skipped: bool = field(default=False, repr=False)
    channel: int = field(default=0, repr=False)
    band: tuple[float, float] | None = field(default=None, repr=False)
    spectrum: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)

    @property
    def urgency(self) -> tuple[int, float, float]:
        """Sorts faults above doubts, healthy bearings and skipped ones, then by severity."""
        rank = urgency_of(self.verdict, self.skipped)
        return rank, self.severity, float(np.nan_to_num(max(self.scores.values())))


def urgency_of(verdict: str, skipped: bool) -> int:
    return -1 if skipped else {"healthy": 0, "inconclusive": 1}.get(verdict, 2)


def diagnose(
    x: ArrayLike,
    *,
    fs: float,
    rpm: StatedSpeed | None = None,
    geometry: Geometry | str,
    tachometer: ArrayLike | None = None,
    pulses_per_turn: float = 1,
    unit: str | None = None,
    band: BandChoice = None,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Look for each fault's lines in a recording's envelope spectra. Nothing is trained.

    A fault is named if its lines stand out and are deep enough. The bearing is healthy if a
    machine can be heard running, with no such lines and no impacts. Anything else is
    inconclusive, and the reason says why. Each segment of 60 turns gets its own speed.

    Parameters
    ----------
    x : array, shape (n,) or (channels, n)
        Acceleration, in any unit. Of several channels, the worst is reported.
    fs : float
        Sample rate in Hz.
    rpm : float or (low, high), optional
        The shaft's speed, which may be 8% off, or a range that it stays in.
    geometry : Geometry or str
        The bearing: a name such as "6205", dimensions such as "9/7.94/39.04/0", or a maker's
        orders such as "bpfo=3.585,bpfi=5.415,ball_spin=2.357,ftf=0.398".
    tachometer : array, shape (n,), optional
        Pulses, or the speed in rpm, recorded with ``x``. It takes the place of ``rpm``, and the
        speed may then change quickly.
    pulses_per_turn : float
        Of the tachometer.
    unit : {"g", "m/s^2", "mm/s^2", "in/s^2"}, optional
        Of ``x``. With it the severity is in g, and vibration above 2 g RMS is never healthy.
    band : (low, high) or "kurtogram", optional
        Demodulate only this band in Hz, or the kurtogram's. By default every octave is tried.
    n_jobs : int, optional
        Threads to use.

    Returns
    -------
    Diagnosis
        With ``verdict``, ``reason``, ``severity``, ``scores`` and the ``rpm`` that was used.

    References
    ----------
    R. B. Randall and J. Antoni, "Rolling element bearing diagnostics: a tutorial", Mechanical
    Systems and Signal Processing 25(2), 2011.

    Examples
    --------
    >>> import fastfeat as ff
    >>> x = ff.simulate("inner", fs=12_000, rpm=1730, duration=2)
    >>> found = diagnose(x, fs=12_000, rpm=1800, geometry="6205")
    >>> found.verdict, round(found.rpm)
    ('inner', 1730)
    """
    signals = as_signals(x)
    if signals.ndim > 2 or not 0 < len(np.atleast_2d(signals)) <= signals.shape[-1]:
        raise ValueError(
            "diagnose takes one recording shaped (n,) or (channels, n), with time on the last "
            f"axis, got shape {signals.shape}"
        )
    channels, n = np.atleast_2d(signals), signals.shape[-1]
    pulses = None if tachometer is None else as_signals(np.squeeze(tachometer))
    if pulses is not None and pulses.shape != (n,):
        raise ValueError(f"tachometer must have the {n} samples of x, got shape {pulses.shape}")
    found = diagnose_in_pieces(
        lambda start, stop: channels[:, start:stop],
        n,
        [unit] * len(channels),
        fs=fs,
        rpm=rpm,
        geometry=geometry,
        read_tachometer=None if pulses is None else lambda start, stop: pulses[start:stop],
        pulses_per_turn=pulses_per_turn,
        band=band,
        n_jobs=n_jobs,
    )
    return max(found, key=lambda diagnosis: diagnosis.urgency)


def diagnose_in_pieces(
    read: Read,
    n_samples: int,
    units: Sequence[str | None],
    *,
    fs: float,
    rpm: StatedSpeed | None,
    geometry: Geometry | str,
    read_tachometer: Read | None = None,
    pulses_per_turn: float = 1,
    band: BandChoice = None,
    n_jobs: int | None = None,
) -> list[Diagnosis]:
    """:func:`diagnose` each channel of a recording that is never held whole.

    ``read`` gives samples shaped (channels, n), and ``units`` has an entry for each channel.
    """
    fs, bearing = check_positive("fs", fs), as_geometry(geometry)
    spelled = [u and check_choice("unit", standard_unit(u), MM_PER_S2) for u in units]
    to_g = [MM_PER_S2[unit] / MM_PER_S2["g"] if unit else None for unit in spelled]
    if read_tachometer:
        check_positive("pulses_per_turn", pulses_per_turn)
        rpm = _tachometer_speed(read_tachometer, n_samples, fs, pulses_per_turn)
        if not rpm:
            reason = "The tachometer shows no turning: the machine stands, or the pickup failed."
            return [skipped(reason, 0.0, bearing, channel) for channel in range(len(units))]
    elif rpm is None:
        raise ValueError("diagnose needs the speed: give rpm, or a tachometer")
    speed_range(rpm)
    check_rate(fs, middle_speed(rpm), bearing)
    recording = _Recording(
        read, n_samples, fs, rpm, bearing, to_g, read_tachometer, pulses_per_turn, band, n_jobs
    )
    found = recording.diagnose(SEGMENT_TURNS)
    if not read_tachometer:
        for rule_out in (_rule_out_harmonics, _rule_out_speed_changes, _rule_out_hertz):
            found = rule_out(recording, found)
    return found


def _tachometer_speed(read: Read, n_samples: int, fs: float, pulses_per_turn: float) -> float:
    """A typical speed, to set the length of the segments, or 0."""
    for seconds in (1, 20):
        length = int(min(n_samples, seconds * fs, _PIECE_SAMPLES))
        starts = np.unique(np.linspace(0, n_samples - length, 9).astype(int)).tolist()
        pieces = (read(start, start + length) for start in starts)
        speeds = [
            follow_tachometer(np.empty((0, length)), p, fs, pulses_per_turn)[1] for p in pieces
        ]
        if turning := [speed for speed in speeds if speed]:
            return float(np.median(turning))
    return 0.0


def _rule_out_harmonics(recording: _Recording, found: list[Diagnosis]) -> list[Diagnosis]:
    """In a wide range a strong harmonic can pass for the speed, and leave a fault unexplained."""
    lowest, found = speed_range(recording.rpm)[0], found.copy()
    for channel, own in enumerate(found):
        for rpm in (own.rpm / harmonic for harmonic in (2, 3, 4)):
            if rpm >= lowest and own.speed_shown and found[channel].verdict == "inconclusive":
                slower = replace(recording, rpm=(0.995 * rpm, 1.005 * rpm))
                again = slower.diagnose(SEGMENT_TURNS)[channel]
                found[channel] = again if again.verdict in FAULTS else own
    return found


def _rule_out_speed_changes(recording: _Recording, found: list[Diagnosis]) -> list[Diagnosis]:
    """A changing speed blurs lines with the square of a segment's length, so try short ones.

    If they show how it changes, also track the orders with that.
    """

    def top_score(own: Diagnosis) -> float:
        return max(*own.scores.values(), own.unexplained_score)

    def may_be_blurred(own: Diagnosis) -> bool:
        if own.verdict in FAULTS or not top_score(own) < _SHARP_SCORE:
            return False
        changing = own.speed_shown and np.nanmax(own.speeds[1]) > 1.01 * np.nanmin(own.speeds[1])
        return bool(np.ndim(recording.rpm) or changing)

    def is_sharper(again: Diagnosis, own: Diagnosis) -> bool:
        # Steady lines would score 1.4 less in segments a quarter as long.
        return again.verdict in FAULTS and again.scores[again.verdict] > top_score(own) - 0.3

    if recording.turns < SEGMENT_TURNS / 3 or not any(map(may_be_blurred, found)):
        return found
    attempts = [recording.diagnose(SEGMENT_TURNS / 4)]
    if profile := _speed_profile(attempts[0], recording.fs):
        attempts.append(replace(recording, read_tachometer=profile).diagnose(SEGMENT_TURNS))
    return [
        max([own, *(a for a in again if is_sharper(a, own))], key=lambda d: d.urgency[::2])
        if may_be_blurred(own)
        else own
        for own, *again in zip(found, *attempts, strict=True)
    ]


def _speed_profile(found: list[Diagnosis], fs: float) -> Read | None:
    """A changing speed that short segments show, in the form of a tachometer's channel."""
    from scipy.signal import savgol_filter

    times, speeds = max((own.speeds for own in found), key=lambda own: np.isfinite(own[1]).sum())
    shown = np.isfinite(speeds)
    if shown.sum() < max(3, len(shown) / 2) or np.ptp(speeds[shown]) < 0.01 * speeds[shown][0]:
        return None
    smooth = savgol_filter(np.interp(times, times[shown], speeds[shown]), min(5, len(times)), 1)
    # The speeds are those of the segments' middles, so carry the trend on to both ends.
    smooth, times = (np.pad(own, 1, "reflect", reflect_type="odd") for own in (smooth, times))
    return lambda start, stop: np.interp(np.arange(start, stop) / fs, times, smooth)


def _rule_out_hertz(recording: _Recording, found: list[Diagnosis]) -> list[Diagnosis]:
    """Where a low stated speed does not show, see whether 60 times that does."""
    stated = middle_speed(recording.rpm)
    possible = stated < min(_HIGHEST_HERTZ, fastest_rpm(recording.fs, recording.geometry) / 60)
    if not possible or all(own.speed_shown and own.verdict != "inconclusive" for own in found):
        return found
    n_samples = min(recording.n_samples, int(8 * SEGMENT_TURNS / stated * recording.fs))
    faster = replace(recording, rpm=60 * np.asarray(recording.rpm)[()], n_samples=n_samples)
    hint = f"The signal fits {60 * stated:g} rpm: if {stated:g} is in Hz, give that as the speed."
    return [
        replace(own, verdict="inconclusive", severity=0.0, onset=None, reason=hint)
        if again.speed_shown and (own.verdict == "inconclusive" or not own.speed_shown)
        else own
        for own, again in zip(found, faster.diagnose(SEGMENT_TURNS), strict=True)
    ]


class _Picture(NamedTuple):
    """The envelope spectrum of a segment's highest-scoring fault."""

    clarity: float
    band: tuple[float, float]
    spectrum: tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Recording:
    read: Read
    n_samples: int
    fs: float
    rpm: StatedSpeed
    geometry: Geometry
    to_g: list[float | None]
    """For each channel, if its unit is known."""
    read_tachometer: Read | None
    pulses_per_turn: float
    band: BandChoice
    n_jobs: int | None

    @property
    def turns(self) -> float:
        return self.n_samples / self.fs * middle_speed(self.rpm) / 60

    def diagnose(self, turns: float) -> list[Diagnosis]:
        """Each channel, from segments of so many turns."""
        length, hop = segment_lengths(self.n_samples, self.fs, middle_speed(self.rpm), turns)
        starts, n_channels = range(0, self.n_samples - length + 1, hop), len(self.to_g)
        segments = np.zeros((n_channels, len(starts)), _SEGMENT)
        pictures: list[dict[int, _Picture]] = [{} for _ in self.to_g]
        for piece in slices(len(starts), _PIECE_SAMPLES // (n_channels * length)):
            segments[:, piece], drawn = self._examine(starts[piece], length)
            for channel, fault, picture in drawn:
                best = pictures[channel].get(fault, picture)
                pictures[channel][fault] = picture if picture.clarity > best.clarity else best
        segments["start"], segments["seconds"] = np.array(starts) / self.fs, length / self.fs
        flags = flag_text(np.bitwise_or.reduce(segments["flags"], axis=1))
        return [
            replace(_conclude(self, channel, own, pictures[channel]), flags=flags[channel])
            for channel, own in enumerate(segments)
        ]

    def _examine(
        self, starts: range, length: int
    ) -> tuple[np.ndarray, list[tuple[int, int, _Picture]]]:
        """The segments at ``starts`` of each channel, and each one's channel, fault and picture."""
        first, stop = starts[0], starts[-1] + length
        cut = windows(as_signals(self.read(first, stop)), length, hop=starts.step)
        pulses = self.read_tachometer(first, stop) if self.read_tachometer else None
        found = np.zeros(cut.shape[:2], _SEGMENT)
        drawn: list[list[tuple[int, int, _Picture]]] = [[] for _ in range(found.size)]

        def examine(samples: np.ndarray, rows: slice) -> None:
            ranges = np.tile(speed_range(self.rpm), (len(samples), 1))
            flags = quality_flags(samples, n_jobs=1) if length >= 8 else 0
            if pulses is not None:
                own = pulses[starts[rows.start % len(starts)] - first :][:length]
                samples, ranges[:] = follow_tachometer(samples, own, self.fs, self.pulses_per_turn)
            block = segment_block(samples, self.fs, ranges, self.geometry)
            found.reshape(-1)[rows] = segments = _examine(block, self.band)
            found["flags"].flat[rows] = flags
            if pulses is not None:
                found["rpm"].flat[rows], found["speed_shown"].flat[rows] = (
                    ranges[0, 0],
                    ranges.all(),
                )
            for row, fault, picture in _pictures(block, self.band, segments):
                drawn[rows.start + row] = [((rows.start + row) // len(starts), fault, picture)]

        for_each_block(examine, cut, self.n_jobs, block_samples=2**17 if pulses is None else 1)
        return found, [entry for own in drawn for entry in own]


def _examine(block: WindowBlock, band: BandChoice) -> np.ndarray:
    """The evidence in each segment, its levels, and the RMS of each series' impacts."""
    count, n = block.samples.shape
    segments = np.zeros(count, _SEGMENT)
    segments[list(EVIDENCE.names or ())] = find_evidence(block, band, thorough=True)
    if n >= 16:
        with np.errstate(invalid="ignore", over="ignore"):
            segments["levels"] = block.samples[:, : n - n % 8].reshape(count, 8, -1).std(axis=2)
    for row in np.flatnonzero((clarity(segments["score"], segments["depth"]) >= SUSPECT).any(1)):
        segments["impact_rms"][row] = _impact_rms(block.samples[row], block.fs, segments[row])
    return segments


def _impact_rms(samples: np.ndarray, fs: float, segment: np.ndarray) -> np.ndarray:
    """Short impacts of power P give lines of 4 P in the squared envelope, whatever else sounds."""
    hertz = np.outer(segment["hertz"], range(1, HARMONICS + 1))
    # Its square would overflow float32 in a large unit.
    block = WindowBlock(samples[np.newaxis].astype(np.float64), fs)
    frequencies, amplitudes = block.envelope_spectrum(
        band=(min(500, fs / 20), fs / 2), squared=True, max_frequency=1.1 * hertz.max()
    )
    near = np.round(hertz / frequencies[1]).astype(int)[..., np.newaxis] + np.arange(-2, 3)
    lines = np.linalg.norm(amplitudes[0, near.clip(1, len(frequencies) - 1)], axis=-1)
    return np.sqrt(lines.max(axis=1) / 4)


def _pictures(
    block: WindowBlock, band: BandChoice, segments: np.ndarray
) -> list[tuple[int, int, _Picture]]:
    """The row, the clearest series and the picture of each segment that has lines."""
    drawn, bin_width = [], block.fs / block.samples.shape[1]
    clear = clarity(segments["score"], segments["depth"])
    for rows, search in line_searches(block, band):
        bands = thorough_bands(search, block.fs)
        for index, row in enumerate(rows):
            if not np.isnan(clear[row, 0]):
                series = int(clear[row].argmax())
                best = bands[int(segments["band"][row, series])]
                ratios = search.envelope(best, oversampling=2).ratios[index].copy()
                spectrum = np.arange(len(ratios)) * bin_width, ratios
                edges = best.low * bin_width, best.high * bin_width
                drawn.append((row, series, _Picture(clear[row, series], edges, spectrum)))
    return drawn


def telling_segments(clear: np.ndarray) -> tuple[np.ndarray, int | None]:
    """The segments to judge a series by, given its clarity in each, and where it starts if late.

    They are the clearer half, as a fault may come and go while one odd segment is no fault. But a
    run of segments that are well past the limit counts, however short: Page's cumulative sum.
    """
    clearer = np.sort(np.argsort(clear, kind="stable")[len(clear) // 2 :])
    sums = np.concatenate([[0], np.cumsum(np.minimum(clear, 2) - 1.05)])
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    start = stop - int(sums[: stop + 1][::-1].argmin())
    if sums[stop] - sums[start] < 0.4:
        return clearer, None
    if start and clear[:start].mean() < SUSPECT:
        return np.arange(start, stop), start
    return (clearer if clear[clearer].mean() >= 1 else np.arange(start, stop)), None


def _unjudged(reason: str, rpm: float, geometry: Geometry, channel: int) -> Diagnosis:
    nothing = dict.fromkeys(FAULTS, math.nan)
    lines = {fault: order * rpm / 60 for fault, order in geometry.orders.items()}
    return Diagnosis(
        "inconclusive", nothing, reason, rpm, 0.0, nothing, geometry, lines, channel=channel
    )


def skipped(reason: str, rpm: float, geometry: Geometry, channel: int) -> Diagnosis:
    """For a signal that is no vibration, or a machine that stands."""
    return replace(_unjudged(reason, rpm, geometry, channel), skipped=True)


class _Series(NamedTuple):
    """One of SERIES over a whole recording."""

    score: float
    depth: float
    clarity: float
    n_clear: int
    hertz: float
    rpm: float
    impact_rms: float
    onset: float | None


def _summarise(segments: np.ndarray) -> dict[str, _Series]:
    clear, summary = clarity(segments["score"], segments["depth"]), {}
    for index, name in enumerate(SERIES):
        chosen, start = telling_segments(clear[:, index])
        own, best = segments[chosen], segments[clear[:, index].argmax()]
        summary[name] = _Series(
            float(own["score"][:, index].mean()),
            float(own["depth"][:, index].mean()),
            float(clear[chosen, index].mean()),
            int((clear[:, index] >= 1).sum()),
            float(best["hertz"][index]),
            float(best["rpm"]),
            float(own["impact_rms"][:, index].mean()),
            None if start is None else float(segments["start"][start]),
        )
    return summary


def _conclude(
    recording: _Recording, channel: int, segments: np.ndarray, pictures: dict[int, _Picture]
) -> Diagnosis:
    stated, geometry, to_g = (
        middle_speed(recording.rpm),
        recording.geometry,
        recording.to_g[channel],
    )
    measured = ~np.isnan(segments["score"][:, 0])
    too_short = recording.turns < TURNS_TO_RESOLVE and (
        f"The recording holds {recording.turns:.2g} turns of the shaft, too few to resolve fault "
        f"lines. At {stated:g} rpm it needs {TURNS_TO_RESOLVE * 60 / stated:.3g} s, "
        f"and {SEGMENT_TURNS * 60 / stated:.3g} s is better."
        + f" If {stated:g} is in Hz, give {60 * stated:g} rpm."
        * (stated < _HIGHEST_HERTZ)
    )
    if not measured.any():
        unusable = "The signal is constant, or has a NaN or an infinity in every segment."
        return _unjudged(too_short or unusable, stated, geometry, channel)
    if segments["two_level"][measured].mean() > 0.5:
        reason = (
            "The signal jumps between two levels, as a tachometer's does, so it is no vibration: "
            "check the channel, and that the machine runs."
        )
        return skipped(reason, stated, geometry, channel)

    series = _summarise(segments[measured])
    found_rpm, shown = overall_speed(segments[measured])
    rpm = float(found_rpm) if shown else stated
    low, high = speed_range(recording.rpm)
    steady = segments["speed_shown"].all() and np.ptp(segments["rpm"]) < 0.01 * rpm
    may_vary = high > WIDE_RANGE * low and not steady
    verdict, reason = _name_fault(series, geometry, to_g) or (
        "inconclusive",
        _doubt_of_lines(series) or too_short or _doubt_of_signal(segments, to_g, may_vary),
    )
    if not reason:
        verdict, reason = "healthy", _healthy_reason(series, recording.turns, stated)
    if shown and not np.ndim(recording.rpm) and abs(rpm / stated - 1) > 0.02:
        reason += "" if recording.read_tachometer else f" The shaft turned at {rpm:.0f} rpm."
    worst = series[verdict] if verdict in FAULTS else None
    drawn = pictures.get(SERIES.index(verdict)) if worst else None
    drawn = drawn or max(pictures.values(), key=lambda picture: picture.clarity)
    return Diagnosis(
        verdict,
        {fault: series[fault].score for fault in FAULTS},
        reason,
        rpm,
        severity=worst.impact_rms * (to_g or 1) if worst else 0.0,
        depths={fault: series[fault].depth for fault in FAULTS},
        geometry=geometry,
        lines={
            fault: series[fault].hertz if series[fault].score >= limit else expected
            for (fault, expected), limit in zip(
                geometry.frequencies(rpm).items(), FAULT_SCORES, strict=False
            )
        },
        unexplained_score=series["unexplained"].score,
        speed_shown=bool(shown),
        speeds=(
            segments["start"] + segments["seconds"] / 2,
            np.where(segments["speed_shown"], segments["rpm"], np.nan),
        ),
        onset=worst.onset if worst else None,
        skipped=reason.startswith(NOT_RUNNING),
        channel=channel,
        band=drawn.band,
        spectrum=drawn.spectrum,
    )


def _name_fault(
    series: dict[str, _Series], geometry: Geometry, to_g: float | None
) -> tuple[str, str] | None:
    """The verdict and its reason, if a fault's lines are clear."""
    named = sorted((f for f in FAULTS if series[f].clarity >= 1), key=lambda f: -series[f].score)
    if not named:
        return None
    worst, other = series[named[0]], series["unexplained"]
    # A few segments that misjudge the speed must not turn another bearing's lines into a fault.
    same_lines = abs(other.hertz / worst.hertz - 1) < 0.02 and other.n_clear > worst.n_clear
    if other.clarity >= 1 and (same_lines or other.score > worst.score + _UNEXPLAINED_LEAD):
        return None
    size = float(f"{worst.impact_rms * (to_g or 1):.2g}")
    grade = next(words for depth, words in _GRADES if worst.depth >= depth)
    reason = (
        f"The {_PARTS[named[0]]}'s lines stand out, at {worst.hertz:.1f} Hz and its harmonics"
        f"{'' if worst.onset is None else f', from about {worst.onset:.0f} s on'}. "
        f"Its impacts have an RMS of {size:g}{' g' if to_g else ''} "
        f"and a modulation depth of {worst.depth:.2f}: {grade}."
    )
    for fault in named[1:2]:
        reason += f" The {_PARTS[fault]}'s lines stand out too, at {series[fault].hertz:.1f} Hz."
    if is_mains(worst.hertz):
        reason += " Mains hum has the same frequency, so rule out an electrical cause."
    return named[0], reason


def _doubt_of_lines(series: dict[str, _Series]) -> str:
    other = series["unexplained"]
    if other.clarity >= 1:
        lines = (
            f"Strong lines at {other.hertz:.1f} Hz ({60 * other.hertz / other.rpm:.2f} times "
            "shaft speed) and its harmonics"
        )
        if is_mains(other.hertz):
            return f"{lines} may be electrical, or a fault. Record again at another speed."
        return (
            f"{lines} fit no single fault of this bearing. Check the speed and the geometry, or "
            "look at the parts nearby."
        )
    suspect = max(FAULTS, key=lambda fault: series[fault].clarity)
    if series[suspect].clarity >= SUSPECT:
        return (
            f"The {_PARTS[suspect]}'s lines are there, at {series[suspect].hertz:.1f} Hz, but fall "
            "just short of a fault's. Record again, for longer if you can."
        )
    return ""


def _doubt_of_signal(segments: np.ndarray, to_g: float | None, may_vary: bool) -> str:
    """Why the lack of fault lines says nothing of the bearing, if it does not."""
    measured = ~np.isnan(segments["score"][:, 0])
    levels = segments["levels"].ravel()
    # The loudest eighth of a segment may hold a spike.
    alive = levels > np.sort(segments["levels"][measured])[:, -2].max() / 10
    if alive.mean() < 0.8 or not alive[-(len(alive) // 20 + 1) :].any():
        times = segments["start"][:, None] + np.outer(segments["seconds"], np.arange(8) / 8)
        return (
            f"The signal is lost for {1 - alive.mean():.0%} of the time, first at about "
            f"{times.flat[alive.argmin()]:.4g} s: the sensor failed, or the machine stood."
        )
    if segments["running"].mean() < 0.5:
        return NOT_RUNNING
    kurtosis = np.quantile(segments["kurtosis"][measured], 0.6)
    if kurtosis > IMPULSIVE / (MILDER_IF_VARYING if may_vary else 1):
        return (
            f"The vibration is impulsive (kurtosis {kurtosis + 3:.0f}), but shows no fault's "
            "lines. Spread-out damage, poor lubrication, looseness or a changing speed can do that."
        )
    if to_g and (level := to_g * np.median(levels[alive])) > LOUD_G:
        return (
            f"The vibration is loud ({level:.2g} g RMS), but shows no fault's lines. Advanced "
            "damage can blur them, so inspect the bearing."
        )
    return ""


def _healthy_reason(series: dict[str, _Series], turns: float, rpm: float) -> str:
    faint = max(FAULTS, key=lambda fault: series[fault].score)
    reason = "No fault's lines stand out."
    if series[faint].score >= FAULT_SCORES[0]:
        reason = f"The {_PARTS[faint]}'s lines show, but as shallow as on a sound bearing."
    if turns < SEGMENT_TURNS / 2:
        reason += f" A recording of {SEGMENT_TURNS * 60 / rpm:.3g} s would show fainter faults."
    return reason + " Only the bearing was judged, not balance, alignment or gears."
