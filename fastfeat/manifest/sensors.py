"""The channels of a recording that are not vibration: a tachometer, or anything else."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from fastfeat.io import RATE_TOLERANCE, RecordingReader

# Volts and pascals are missing, since accelerometers and microphones are recorded in them.
_OTHER_UNITS = re.compile(
    r"m?A|k?W|[°º]\s?[CF]|(?i:deg\s?[CF]|rpm|1/min|Hz|m?bar|psi)|K|k?N|N[ .·*]?m|[kM]Pa|%"
)
_OTHER_WORDS = re.compile(
    r"\b(tach(o(meter)?)?|key ?phasor|encoder|trigger|current|temp(erature)?|torque)\b"
    # These also stand in the names of accelerometers, as in "load side" and "run at 1800 rpm".
    r"|^((shaft|motor|rotor|radial|axial|oil) )?(rpm|speed|load|force|pressure)$"
)
_VIBRATION_WORDS = re.compile(r"\b(acc|vib)")


def is_vibration(name: str, unit: str = "") -> bool:
    """Whether a channel may be vibration, as far as its name and unit tell."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    if _OTHER_UNITS.fullmatch(unit.strip()):
        return False
    return bool(_VIBRATION_WORDS.search(words)) or not _OTHER_WORDS.search(words)


class Tachometer(NamedTuple):
    """Pulses, or the speed in rpm, at the rate of the vibration that it was recorded with."""

    read: Callable[[int, int], np.ndarray]
    pulses_per_turn: float

    @classmethod
    def of(
        cls, channel: RecordingReader, vibration: RecordingReader, pulses_per_turn: float
    ) -> Self:
        """A slower channel is interpolated. A faster one's pulses would be lost."""
        to_rpm = 60 if channel.units[0].lower() in ("hz", "rps") else 1
        if channel.n_samples == vibration.n_samples:
            return cls(lambda start, stop: to_rpm * channel.read(start, stop)[0], pulses_per_turn)
        step = (channel.fs or np.inf) / (vibration.fs or 1)
        if step > 1 + RATE_TOLERANCE or channel.n_samples < 0.99 * step * vibration.n_samples:
            raise ValueError(
                f"its tachometer has {channel.n_samples:,} samples and its vibration "
                f"{vibration.n_samples:,}: a tachometer needs the same, or a stated lower rate"
            )

        def read(start: int, stop: int) -> np.ndarray:
            first = min(int(start * step), channel.n_samples - 1)
            own = to_rpm * channel.read(first, int(stop * step) + 2)[0]
            return np.interp(np.arange(start, stop) * step - first, np.arange(len(own)), own)

        return cls(read, pulses_per_turn)
