"""Checks of options. Each error gives the option's name, what it takes, and the value received."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np


def check_positive(name: str, value: float) -> float:
    """``value`` as a float, if it is finite and above zero."""
    if not isinstance(value, int | float | numbers.Real) or not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, got {value!r}")
    return float(value)


def check_integer(name: str, value: int, minimum: int = 1) -> int:
    """``value`` as an int, if it is an integer of at least ``minimum``."""
    if not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)


def check_choice[Choice](name: str, value: Choice, choices: Iterable[object]) -> Choice:
    """``value``, if it is among ``choices``."""
    known = tuple(choices)
    if value not in known:
        raise ValueError(f"{name} must be one of {', '.join(map(str, known))}, got {value!r}")
    return value


def as_list(name: str, value: object) -> list[Any]:
    """One value or several, as a list that is not empty."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise ValueError(f"{name} must hold at least one value, got {value!r}")
    return values


def as_names(value: str | Iterable[str]) -> list[str]:
    """The names in a list, or in one text such as ``"stats, faults"``."""
    names = value.split(",") if isinstance(value, str) else value
    return [name.strip() for name in names if name.strip()]


def check_keys(given: Iterable[str], known: Iterable[str], where: str) -> None:
    """Refuse a misspelt key, and suggest the nearest one."""
    import difflib

    known = list(known)
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
            raise ValueError(f"unknown key {key!r} in {where}: {hint}")
