"""What decides a table's values, in a form that can be stored and compared."""

import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fastfeat._validation import check_keys
from fastfeat.features import Features, as_families, make_family
from fastfeat.features.family import CONTEXT, FeatureFamily, plain_value
from fastfeat.features.function import Function
from fastfeat.manifest.source import OPTIONS
from fastfeat.tables.schema import required_settings

MIN_WINDOW = 8
_SECONDS = {"us": "1e-6", "µs": "1e-6", "ms": "1e-3", "s": "1", "sec": "1", "min": "60"}
_LENGTH = re.compile(r"([0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15}) ?([a-zµ]{0,7})")


@dataclass(frozen=True)
class Length:
    """A number of samples, a duration that each signal's rate turns into one, or ``WHOLE``."""

    amount: Decimal
    in_seconds: bool

    @classmethod
    def parse(cls, name: str, value: object) -> Self:
        """Read ``4096``, ``"4096"``, ``"1s"`` or ``"250 ms"``. Errors call it ``name``."""
        if isinstance(value, cls):
            return value
        if name == "window" and isinstance(value, str) and value.strip().lower() == "whole":
            return cls(Decimal(0), in_seconds=False)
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
        if self == WHOLE:
            raise ValueError("this needs windows of one length: give a window in place of 'whole'")
        return math.floor(float(self.amount) * fs + 0.5) if self.in_seconds else int(self.amount)

    def __str__(self) -> str:
        number = f"{self.amount.normalize():f}"
        return "whole" if self == WHOLE else number + "s" * self.in_seconds


WHOLE = Length(Decimal(0), in_seconds=False)
"""Each signal is one window, whatever its length."""


@dataclass(frozen=True, eq=False)
class Settings:
    """The families and the windows of an extraction. ``extract`` takes it as ``features``.

    Parameters
    ----------
    families : tuple of FeatureFamily
        What to compute.
    window, hop : Length
        In samples or in seconds.
    demean : bool
        Whether each window's mean is removed first.
    find_speed : bool
        Whether each window's speed is searched for around a stated one, which is otherwise exact.

    Examples
    --------
    >>> Settings.of("stats", window="250ms").in_samples(12_000)
    (3000, 3000)
    """

    families: tuple[FeatureFamily, ...]
    window: Length
    hop: Length
    demean: bool
    find_speed: bool = True

    @classmethod
    def of(
        cls,
        features: Features | Settings,
        window: int | str | None = None,
        hop: int | str | None = None,
        demean: bool | None = None,
    ) -> Settings:
        """Check the arguments of ``extract``, and fill in their defaults."""
        if isinstance(features, Settings):
            if not (window is hop is demean is None):
                raise ValueError("window, hop and demean are part of the Settings: leave them out")
            return features
        if not isinstance(demean, bool | np.bool_ | None):
            raise ValueError(f"demean must be true or false, got {demean!r}")
        length = Length.parse("window", "1s" if window is None else window)
        if length == WHOLE and hop not in (None, "whole"):
            raise ValueError("with window='whole' each signal is one window: leave out hop")
        step = length if hop is None or length == WHOLE else Length.parse("hop", hop)
        families = as_families(features)
        if kept := [family.prefix for family in families if not family.demean]:
            if demean or (demean is None and len(kept) < len(families)):
                raise ValueError(
                    f"{kept[0]} has demean=False, but a table has one rule for all its columns: "
                    "pass demean=False to extract"
                )
            demean = False
        settings = cls(families, length, step, demean is None or bool(demean))
        if not length.in_seconds and 0 < length.amount < MIN_WINDOW:
            raise ValueError(
                f"window must be at least {MIN_WINDOW} samples, got {length}: "
                f"for seconds write '{length}s'"
            )
        named = (
            name for family in families if not _is_unfitted(family) for name in family.columns()
        )
        if twice := [name for name, count in Counter(named).items() if count > 1]:
            raise ValueError(f"features gives the column {twice[0]} twice: list each family once")
        return settings

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], own: Features = ()) -> Settings:
        """The settings that ``to_dict`` described.

        No code is stored, so the user's ``own`` functions and families must be given again.
        """
        given = {family.prefix: family for family in as_families(own)}
        families = []
        for name, options in stored["features"].items():
            if (code := stored.get("own", {}).get(name)) is None:
                families.append(make_family(name, options))
            elif name not in given or given[name].origin != code:
                raise ValueError(
                    f"the columns {name}__* come from {code}, which is not stored with them: "
                    f"pass it again from Python, as features=[{code}]"
                )
            else:
                families.append(given[name].as_stored(options))
        return cls.of(families, stored["window"], stored["hop"], stored["demean"]).like(stored)

    def like(self, stored: Mapping[str, Any]) -> Settings:
        """With the rule for speeds of a stored table or model, so that its values stay valid."""
        return replace(self, find_speed=stored.get("find_speed", False))

    @classmethod
    def windows_of(cls, table: pd.DataFrame) -> Settings:
        """How a table's windows were cut, with no families."""
        return cls.from_dict(required_settings(table) | {"features": {}})

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as kept in ``table.attrs["fastfeat"]["settings"]``."""
        features = {family.prefix: family.options() for family in self.families}
        own = {family.prefix: family.origin for family in self.families if family.origin}
        return {
            "features": json.loads(json.dumps(features, default=plain_value)),
            **({"own": own} if own else {}),
            "window": str(self.window),
            "hop": str(self.hop),
            "demean": self.demean,
            **({"find_speed": True} if self.reports_speed else {}),
        }

    @cached_property
    def columns(self) -> list[str]:
        """The table's feature columns."""
        return [name for family in self.families for name in family.columns()]

    @cached_property
    def uses_speed(self) -> bool:
        """Whether some family's values depend on the shaft's speed."""
        return any("rpm" in family.get_params() for family in self.families)

    @property
    def reports_speed(self) -> bool:
        """Whether the table has the column ``rpm_used``."""
        return self.find_speed and self.uses_speed

    @property
    def is_fitted(self) -> bool:
        return not any(map(_is_unfitted, self.families))

    @property
    def needs(self) -> list[str]:
        """The manifest's columns that some family cannot do without."""
        return list(dict.fromkeys(name for family in self.families for name in family.needs))

    def context(self, **given: object) -> dict[str, Any]:
        """The rate, speed and geometry that are ``given``, or else that a family was given."""
        own = [(name, getattr(f, name, None)) for f in self.families for name in CONTEXT]
        return {name: value for name, value in [*own, *given.items()] if value is not None}

    def fitted_to(self, length: int, fs: float) -> Settings:
        """The settings in which plain functions know their columns, from a window of noise."""
        window = length if self.window == WHOLE else self.window.samples(fs)
        families = [
            f.fitted_to(window, fs) if isinstance(f, Function) else f for f in self.families
        ]
        fitted = Settings.of(families, str(self.window), str(self.hop), self.demean)
        return replace(fitted, find_speed=self.find_speed)

    def in_samples(self, fs: float) -> tuple[int, int]:
        """The window and the hop at ``fs``."""
        window, hop = self.window.samples(fs), self.hop.samples(fs)
        if window < MIN_WINDOW or hop < 1:
            raise ValueError(
                f"at {fs:g} Hz a window of {self.window} has {window} samples and a hop of "
                f"{self.hop} has {hop}: they need at least {MIN_WINDOW} and 1"
            )
        return window, hop


def read_config(path: str | Path) -> dict[str, Any]:
    """Arguments for ``extract`` from a TOML file. An unknown key is an error.

    Parameters
    ----------
    path : path
        Its ``features`` is a list of names, or one table of options for each family, such as
        ``[features.modes]``.

    Returns
    -------
    dict
        Keyword arguments.

    Examples
    --------
    >>> _ = Path("job.toml").write_text('window = "0.5s"')
    >>> read_config("job.toml")
    {'window': '0.5s'}
    """
    try:
        config = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        known = ("features", "window", "hop", "demean", "dataset", "channel", *OPTIONS)
        check_keys(config, known, "the settings")
        if isinstance(features := config.get("features"), dict):
            for name, options in features.items():
                if not isinstance(options, dict):
                    raise ValueError(
                        f"features.{name} must be a table of options, got {options!r}: "
                        "other settings go above the first [table]"
                    )
            config["features"] = [make_family(*item) for item in features.items()]
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error
    return config


def _is_unfitted(family: FeatureFamily) -> bool:
    return isinstance(family, Function) and family.outputs is None
