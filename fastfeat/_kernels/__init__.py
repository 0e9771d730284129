"""The compiled kernels. ``_kernels.NAME`` is NAME.pyx as built for the SIMD level in use."""

import functools
import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fastfeat._kernels.cpu import supported_levels

if TYPE_CHECKING:
    from fastfeat._kernels import envelope as envelope
    from fastfeat._kernels import sifting as sifting
    from fastfeat._kernels import statistics as statistics

LEVELS = [name for name in supported_levels() if (Path(__file__).parent / name).is_dir()]
level = os.environ.get("FASTFEAT_SIMD") or LEVELS[-1]
if level not in LEVELS:
    raise ImportError(f"FASTFEAT_SIMD is {level!r}, but this machine runs {', '.join(LEVELS)}")


@functools.cache
def _build(level: str, name: str) -> ModuleType:
    try:
        return importlib.import_module(f"{__name__}.{level}.{name}")
    except ModuleNotFoundError as error:
        raise AttributeError(f"no kernel {name!r} is built for {level}") from error


def __getattr__(name: str) -> ModuleType:
    return _build(level, name)
