"""From the evidence in a recording's segments to a verdict, a severity and a reason."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fastfeat.signal.evidence import (
    EVIDENCE,
    FAULT_SCORES,
    SERIES,
    clarity,
    is_mains,
)
from fastfeat.signal.faults import (
    TURNS_TO_RESOLVE,
)
from fastfeat.signal.geometry import FAULTS, Geometry
from fastfeat.signal.speed import (
    SEGMENT_TURNS,
    StatedSpeed,
    middle_speed,
    overall_speed,
    speed_range,
)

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
# A stated speed below this may be in Hz.
HIGHEST_HERTZ = 250
_PARTS = {"inner": "inner race", "outer": "outer race", "ball": "ball", "cage": "cage"}
_GRADES = (
    (1.0, "an advanced fault"),
    (0.5, "a developed fault"),
    (0.0, "an early fault, to be watched"),
)
SEGMENT = np.dtype(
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


class Picture(NamedTuple):
    """The envelope spectrum of a segment's highest-scoring fault."""

    clarity: float
    band: tuple[float, float]
    spectrum: tuple[np.ndarray, np.ndarray]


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


def conclude(
    segments: np.ndarray,
    pictures: dict[int, Picture],
    channel: int,
    *,
    given_rpm: StatedSpeed,
    geometry: Geometry,
    to_g: float | None,
    turns: float,
    has_tachometer: bool,
) -> Diagnosis:
    """The verdict on one channel, which holds so many ``turns`` of the shaft."""
    stated = middle_speed(given_rpm)
    measured = ~np.isnan(segments["score"][:, 0])
    too_short = turns < TURNS_TO_RESOLVE and (
        f"The recording holds {turns:.2g} turns of the shaft, too few to resolve fault "
        f"lines. At {stated:g} rpm it needs {TURNS_TO_RESOLVE * 60 / stated:.3g} s, "
        f"and {SEGMENT_TURNS * 60 / stated:.3g} s is better."
        + f" If {stated:g} is in Hz, give {60 * stated:g} rpm."
        * (stated < HIGHEST_HERTZ)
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
    low, high = speed_range(given_rpm)
    steady = segments["speed_shown"].all() and np.ptp(segments["rpm"]) < 0.01 * rpm
    may_vary = high > WIDE_RANGE * low and not steady
    verdict, reason = _name_fault(series, geometry, to_g) or (
        "inconclusive",
        _doubt_of_lines(series) or too_short or _doubt_of_signal(segments, to_g, may_vary),
    )
    if not reason:
        verdict, reason = "healthy", _healthy_reason(series, turns, stated)
    if shown and not np.ndim(given_rpm) and abs(rpm / stated - 1) > 0.02:
        reason += "" if has_tachometer else f" The shaft turned at {rpm:.0f} rpm."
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
