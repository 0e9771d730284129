"""Checks of the estimators' parameters."""

from collections.abc import Iterable
from typing import Any


def one_of(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def as_list(name: str, value: object) -> list[Any]:
    """One value or several, as a list."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise ValueError(f"{name} must hold at least one value, got {value!r}")
    return values
