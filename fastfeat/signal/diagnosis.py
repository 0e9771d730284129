"""Name a bearing's fault from one recording, its speed and its geometry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._batch import as_signals, for_each_block, slices
from fastfeat._validation import check_choice, check_positive
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.conclusion import (
    HIGHEST_HERTZ,
    SEGMENT,
    SUSPECT,
    Diagnosis,
    Picture,
    conclude,
    skipped,
)
from fastfeat.signal.evidence import (
    EVIDENCE,
    clarity,
    find_evidence,
    thorough_bands,
)
from fastfeat.signal.faults import (
    HARMONICS,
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
    segment_block,
    segment_lengths,
    speed_range,
)
from fastfeat.signal.velocity import MM_PER_S2, standard_unit
from fastfeat.signal.windowing import windows

Read = Callable[[int, int], np.ndarray]
"""From a start and a stop to those samples."""

# Lines that score this much are not blurred.
_SHARP_SCORE = 4.5
_PIECE_SAMPLES = 2**22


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
    possible = stated < min(HIGHEST_HERTZ, fastest_rpm(recording.fs, recording.geometry) / 60)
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
        segments = np.zeros((n_channels, len(starts)), SEGMENT)
        pictures: list[dict[int, Picture]] = [{} for _ in self.to_g]
        for piece in slices(len(starts), _PIECE_SAMPLES // (n_channels * length)):
            segments[:, piece], drawn = self._examine(starts[piece], length)
            for channel, fault, picture in drawn:
                best = pictures[channel].get(fault, picture)
                pictures[channel][fault] = picture if picture.clarity > best.clarity else best
        segments["start"], segments["seconds"] = np.array(starts) / self.fs, length / self.fs
        flags = flag_text(np.bitwise_or.reduce(segments["flags"], axis=1))
        verdict_on = partial(
            conclude,
            given_rpm=self.rpm,
            geometry=self.geometry,
            turns=self.turns,
            has_tachometer=self.read_tachometer is not None,
        )
        return [
            replace(
                verdict_on(own, pictures[channel], channel, to_g=self.to_g[channel]),
                flags=flags[channel],
            )
            for channel, own in enumerate(segments)
        ]

    def _examine(
        self, starts: range, length: int
    ) -> tuple[np.ndarray, list[tuple[int, int, Picture]]]:
        """The segments at ``starts`` of each channel, and each one's channel, fault and picture."""
        first, stop = starts[0], starts[-1] + length
        cut = windows(as_signals(self.read(first, stop)), length, hop=starts.step)
        pulses = self.read_tachometer(first, stop) if self.read_tachometer else None
        found = np.zeros(cut.shape[:2], SEGMENT)
        drawn: list[list[tuple[int, int, Picture]]] = [[] for _ in range(found.size)]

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
    segments = np.zeros(count, SEGMENT)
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
) -> list[tuple[int, int, Picture]]:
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
                drawn.append((row, series, Picture(clear[row, series], edges, spectrum)))
    return drawn
