"""Feature families by name. Each one's module is imported when it is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import fastfeat
from fastfeat._arguments import refuse_unknown
from fastfeat.features.family import FeatureFamily

Features = str | FeatureFamily | Sequence[str | FeatureFamily]
FAMILIES = {"stats": "Statistics", "faults": "FaultBands", "modes": "Modes"}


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
    refuse_unknown(options, family.get_params(), f"the options of {name}")
    return family.set_params(
        **{
            key: tuple(value) if isinstance(value, list) else value
            for key, value in options.items()
        }
    )
