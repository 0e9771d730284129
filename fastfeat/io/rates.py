"""What counts as a stated sample rate, and when two of them are the same."""

import math
import re
from collections.abc import Iterable

RATE_TOLERANCE = 1e-3
"""Rates that differ by a smaller share are one rate, rounded in two ways."""
RATE_NAME = r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|srate|sr|fs)"
MIN_BARE_FS = 1000.0
"""Some data sets call the shaft's frequency ``fs``. A value this high cannot be one."""


def agreed_rate(first: float | None, second: float | None, one: str, other: str) -> float | None:
    """The second rate if there is one, else the first. They may differ only by rounding."""
    if first and second and not math.isclose(first, second, rel_tol=RATE_TOLERANCE):
        raise ValueError(
            f"the sample rate is {first:.10g} Hz by {one}, but {second:.10g} Hz by {other}"
        )
    return second or first


def roundest(fs: float, tolerance: float) -> float:
    """Rounded times leave a range of rates, of which the one with the fewest digits is meant."""
    roundings = (float(f"{fs:.{digits}g}") for digits in range(1, 18))
    return next(rate for rate in roundings if math.isclose(rate, fs, rel_tol=tolerance))


def is_sample_rate(name: str, value: float) -> bool:
    if not re.fullmatch(RATE_NAME + "(?:_?hz)?", name, re.IGNORECASE):
        return False
    return 0 < value < math.inf and (value >= MIN_BARE_FS or not name.lower().startswith("fs"))


def only_rate(stated: Iterable[float]) -> float | None:
    """The rate that a file states, in however many places."""
    rates = sorted(set(stated))
    if len(rates) > 1:
        raise ValueError(f"it states more than one sample rate: {rates}")
    return rates[0] if rates else None
