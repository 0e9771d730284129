"""What decides a table's values, in a form that can be stored and compared."""

import difflib
import json
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import fastfeat
from fastfeat.extraction.length import Length
from fastfeat.features.family import FeatureFamily

Features = str | FeatureFamily | Sequence[str | FeatureFamily]

FAMILIES = {"stats": "Statistics", "faults": "FaultBands", "modes": "Modes"}
MIN_WINDOW = 8
# These describe a recording and belong in the manifest. A family's own are only a fallback.
CONTEXT = ("fs", "rpm", "geometry")


@dataclass(frozen=True, eq=False)
class Settings:
    """The families and the windows of an extraction. ``extract`` takes it as ``features``."""

    families: tuple[FeatureFamily, ...]
    window: Length
    hop: Length
    demean: bool

    @classmethod
    def of(
        cls,
        features: "Features | Settings",
        window: int | str | None = None,
        hop: int | str | None = None,
        demean: bool | None = None,
    ) -> "Settings":
        """Check the arguments of ``extract``, and fill in their defaults."""
        if isinstance(features, Settings):
            if not (window is hop is demean is None):
                raise ValueError("window, hop and demean are part of the Settings: leave them out")
            return features
        if not isinstance(demean, bool | np.bool_ | None):
            raise ValueError(f"demean must be true or false, got {demean!r}")
        length = Length.parse("window", "1s" if window is None else window)
        step = length if hop is None else Length.parse("hop", hop)
        settings = cls(as_families(features), length, step, demean is None or bool(demean))
        if not length.in_seconds and length.amount < MIN_WINDOW:
            raise ValueError(
                f"window must be at least {MIN_WINDOW} samples, got {length}: "
                f"for seconds write '{length}s'"
            )
        if twice := [name for name, count in Counter(settings.columns).items() if count > 1]:
            raise ValueError(f"features gives the column {twice[0]} twice: list each family once")
        return settings

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Settings":
        """The settings that ``to_dict`` described. Only fastfeat's own families can be rebuilt."""
        families = [make_family(name, options) for name, options in stored["features"].items()]
        return cls.of(families, stored["window"], stored["hop"], stored["demean"])

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as kept in ``table.attrs["fastfeat"]["settings"]``."""
        features = {
            family.prefix: {
                name: value
                for name, value in family.get_params(deep=False).items()
                if name not in (*CONTEXT, "n_jobs")
            }
            for family in self.families
        }
        return {
            "features": json.loads(json.dumps(features, default=_plain)),
            "window": str(self.window),
            "hop": str(self.hop),
            "demean": self.demean,
        }

    @cached_property
    def columns(self) -> list[str]:
        """The table's feature columns."""
        return [name for family in self.families for name in family.get_feature_names_out()]

    def context(self, **given: object) -> dict[str, Any]:
        """The rate, speed and geometry that are ``given``, or else that a family was given."""
        own = [(name, getattr(f, name, None)) for f in self.families for name in CONTEXT]
        return {name: value for name, value in [*own, *given.items()] if value is not None}

    def in_samples(self, fs: float) -> tuple[int, int]:
        """The window and the hop at ``fs``."""
        window, hop = self.window.samples(fs), self.hop.samples(fs)
        if window < MIN_WINDOW or hop < 1:
            raise ValueError(
                f"at {fs:g} Hz a window of {self.window} has {window} samples and a hop of "
                f"{self.hop} has {hop}: they need at least {MIN_WINDOW} and 1"
            )
        return window, hop


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise ValueError(f"a family's parameters must be numbers, text or lists, got {value!r}")


def as_families(features: Features) -> tuple[FeatureFamily, ...]:
    """Families from instances, names, or one text such as ``"stats,faults"``."""
    if isinstance(features, str):
        features = features.replace(",", " ").split() or [features]
    listed = features if isinstance(features, Iterable) else [features]
    return tuple(f if isinstance(f, FeatureFamily) else make_family(f, {}) for f in listed)


def make_family(name: object, options: Mapping[str, Any]) -> FeatureFamily:
    """The family with the prefix ``name``."""
    if not isinstance(name, str) or name.strip().lower() not in FAMILIES:
        raise ValueError(
            f"features must be among {', '.join(FAMILIES)}, or instances such as "
            f"fastfeat.Statistics(), got {name!r}"
        )
    family = getattr(fastfeat, FAMILIES[name.strip().lower()])()
    _refuse_unknown(options, family.get_params(), f"the options of {name}")
    return family.set_params(
        **{
            key: tuple(value) if isinstance(value, list) else value
            for key, value in options.items()
        }
    )


def read_config(path: str | Path) -> dict[str, Any]:
    """Arguments for ``extract`` from a TOML file. An unknown key is an error.

    ``features`` is a list of names, or one table of options for each family, such as
    ``[features.modes]``.
    """
    try:
        config = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        known = ("features", "window", "hop", "demean", "dataset", *CONTEXT)
        _refuse_unknown(config, known, "the settings")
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


def _refuse_unknown(given: Iterable[str], known: Iterable[str], where: str) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
            raise ValueError(f"unknown key {key!r} in {where}: {hint}")
