"""Feature families by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastfeat._arguments import refuse_unknown
from fastfeat.features.core import Family, FaultBandsCore, ModesCore, StatisticsCore

Features = str | Family | Sequence[str | Family]
FAMILIES: dict[str, type[Family]] = {
    core.prefix: core for core in (StatisticsCore, FaultBandsCore, ModesCore)
}


def as_families(features: Features) -> tuple[Family, ...]:
    """Families from instances, names, or one text such as ``"stats,faults"``."""
    if isinstance(features, str):
        features = features.replace(",", " ").split() or [features]
    listed = features if isinstance(features, Iterable) else [features]
    return tuple(f if isinstance(f, Family) else make_family(f, {}) for f in listed)


def make_family(name: object, options: Mapping[str, Any]) -> Family:
    """The family with the prefix ``name``."""
    if not isinstance(name, str) or name.strip().lower() not in FAMILIES:
        raise ValueError(
            f"features must be among {', '.join(FAMILIES)}, or instances such as "
            f"fastfeat.Statistics(), got {name!r}"
        )
    core = FAMILIES[name.strip().lower()]
    refuse_unknown(options, core().options(), f"the options of {name}")
    return core(
        **{key: tuple(own) if isinstance(own, list) else own for key, own in options.items()}
    )
