"""Simulated bearing vibration: impacts that ring a resonance, over a machine's own sounds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastfeat import _fft
from fastfeat._validation import check_integer, check_positive
from fastfeat.signal.geometry import FAULTS, Geometry, as_geometry
from fastfeat.signal.orders import turning_rates

_SHAFT_HARMONICS = 8
# Standard deviation of the time from one impact to the next, as a fraction of its mean.
_JITTER = 0.008


@dataclass(frozen=True)
class _Fingerprint:
    """What one physical bearing and its mounting give to each of its recordings."""

    gain: float
    slip: float
    resonances: np.ndarray
    """In cycles per sample. Impacts ring the first, and noise rings them all."""
    damping: np.ndarray
    noise_slope: float
    shaft_amplitudes: np.ndarray

    @classmethod
    def of(cls, bearing: int) -> _Fingerprint:
        rng = np.random.default_rng([0, bearing])
        return cls(
            gain=rng.lognormal(-2.3, 0.5),
            slip=rng.uniform(0, 0.008),
            resonances=np.array([rng.uniform(0.15, 0.38), *rng.uniform(0.03, 0.45, 2)]),
            damping=rng.uniform(0.02, 0.06, 3),
            noise_slope=rng.uniform(0, 0.7),
            shaft_amplitudes=rng.lognormal(-0.5, 0.7, _SHAFT_HARMONICS)
            / np.arange(1, _SHAFT_HARMONICS + 1),
        )

    def responses(self, frequencies: np.ndarray) -> np.ndarray:
        """Each resonance's frequency response, with a peak of 1."""
        ratio = frequencies / self.resonances[:, None]
        loss = 2j * self.damping[:, None] * ratio
        return loss / (1 - ratio**2 + loss)


def simulate(
    fault: str = "healthy",
    *,
    fs: float = 12_000,
    duration: float = 1.0,
    rpm: ArrayLike = 1800,
    geometry: Geometry | str = "6205",
    severity: float = 1.0,
    bearing: int = 0,
    seed: int = 0,
) -> np.ndarray:
    """One recording of a bearing's acceleration.

    A defect gives impacts, with slip and jitter, that ring a resonance. They swell and fade as
    an inner race or ball defect goes through the load zone. Shaft harmonics and coloured noise
    are always there.

    Parameters
    ----------
    fault : str
        "healthy", "inner", "outer", "ball", "cage", or several joined by "+".
    fs : float
        Sample rate in Hz.
    duration : float
        In seconds.
    rpm : float or sequence of float
        The speed, or speeds at equal steps from the start to the end: (900, 1800) is a ramp.
    geometry : Geometry or str
        The bearing, as for :func:`fastfeat.diagnose`.
    severity : float
        RMS of each fault's vibration over that of the noise.
    bearing : int
        Which physical bearing. It fixes the gain, slip, resonances and noise colour.
    seed : int
        Which recording of that bearing.

    Returns
    -------
    array, shape (round(fs * duration),)
        Acceleration, in no particular unit.

    References
    ----------
    R. B. Randall, J. Antoni and S. Chobsaard, "The relationship between spectral correlation and
    envelope analysis in the diagnostics of bearing faults and other cyclostationary machine
    signals", Mechanical Systems and Signal Processing 15(5), 2001.

    Examples
    --------
    >>> simulate("outer", fs=12_000, duration=2, rpm=1797, geometry="6205").shape
    (24000,)
    """
    faults = [] if fault == "healthy" else str(fault).split("+")
    if not set(faults) <= set(FAULTS):
        raise ValueError(
            f"fault must be healthy, or any of {', '.join(FAULTS)} joined by '+', got {fault!r}"
        )
    n = check_integer(
        "fs * duration", round(check_positive("fs", fs) * check_positive("duration", duration)), 8
    )
    severity, parts = check_positive("severity", severity), as_geometry(geometry)
    fingerprint = _Fingerprint.of(check_integer("bearing", bearing, 0))
    rng = np.random.default_rng([1, bearing, check_integer("seed", seed, 0)])

    turns_per_sample = turning_rates(rpm, n, fs)
    turns = np.cumsum(turns_per_sample)
    frequencies = np.arange(n // 2 + 1) / n
    responses = fingerprint.responses(frequencies)

    colour = (0.02 / (frequencies + 0.02)) ** fingerprint.noise_slope
    vibration = _filtered(rng.standard_normal(n), colour * (1 + 2 * np.abs(responses).sum(axis=0)))
    for harmonic, amplitude in enumerate(fingerprint.shaft_amplitudes, 1):
        if harmonic * turns_per_sample.max() < 0.5:
            vibration += amplitude * np.cos(2 * np.pi * (harmonic * turns + rng.uniform()))
    for name in faults:
        impacts = _impacts(name, parts, fingerprint.slip, turns, rng)
        vibration += severity * _filtered(impacts, responses[0])
    return fingerprint.gain * vibration


def _impacts(
    fault: str, geometry: Geometry, slip: float, turns: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A train of impulses, one each time the defect is struck."""
    # Slip holds the cage back, so balls pass the outer race less often and the inner more.
    cage = geometry.ftf * (1 - slip)
    order, load_zone_order = {
        "inner": (geometry.bpfi + geometry.bpfo * slip, 1.0),
        "outer": (geometry.bpfo * (1 - slip), 0.0),
        "ball": (geometry.ball_defect * (1 - slip), cage),
        "cage": (cage, 0.0),
    }[fault]
    gaps = rng.normal(1, _JITTER, int(1.1 * order * turns[-1]) + 2)
    struck_at = (np.cumsum(gaps) - rng.uniform()) / order
    struck_at = struck_at[struck_at < turns[-1]]
    load = 1 + 0.8 * np.cos(2 * np.pi * (load_zone_order * struck_at + rng.uniform()))
    sizes = load * rng.lognormal(0, 0.15, len(struck_at))
    if fault == "ball":
        sizes[::2] *= 0.7  # Strikes on the inner race reach the sensor through the ball.
    return np.bincount(np.searchsorted(turns, struck_at), sizes, len(turns)).astype(np.float64)


def _filtered(x: np.ndarray, response: np.ndarray) -> np.ndarray:
    """``x`` through a filter, scaled to an RMS of 1."""
    filtered = _fft.irfft(_fft.rfft(x) * response, len(x))
    return filtered / (filtered.std() or 1.0)
