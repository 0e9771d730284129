"""The length of a window or a hop, in samples or in seconds."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np

_SECONDS = {"us": "1e-6", "µs": "1e-6", "ms": "1e-3", "s": "1", "sec": "1", "min": "60"}
_LENGTH = re.compile(r"([0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15}) ?([a-zµ]{0,7})")


@dataclass(frozen=True)
class Length:
    """A number of samples, or a duration that each signal's rate turns into one."""

    amount: Decimal
    in_seconds: bool

    @classmethod
    def parse(cls, name: str, value: object) -> Self:
        """Read ``4096``, ``"4096"``, ``"1s"`` or ``"250 ms"``. Errors call it ``name``."""
        if isinstance(value, cls):
            return value
        readable = isinstance(value, str | int | np.integer)
        found = _LENGTH.fullmatch(" ".join(str(value).lower().split())) if readable else None
        if found:
            number, unit = found.groups()
            if unit in _SECONDS:
                # Whole nanoseconds, so that the stored text reads back as the same length.
                seconds = round(Decimal(number) * Decimal(_SECONDS[unit]), 9)
                if 0 < seconds < 10**15:
                    return cls(seconds, in_seconds=True)
            elif unit in ("", "samples") and number.isdigit() and int(number) > 0:
                return cls(Decimal(number), in_seconds=False)
        raise ValueError(
            f"{name} must be a whole number of samples, such as 4096, or a duration with its "
            f"unit, such as '0.5s' or '250ms', got {value!r:.60}"
        )

    def samples(self, fs: float) -> int:
        """The nearest whole number of samples at ``fs``."""
        return math.floor(float(self.amount) * fs + 0.5) if self.in_seconds else int(self.amount)

    def __str__(self) -> str:
        return f"{self.amount.normalize():f}{'s' if self.in_seconds else ''}"
