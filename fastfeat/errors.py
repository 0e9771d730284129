"""What goes wrong outside the program: a bad file, or an extra that is not installed."""

import importlib
from types import ModuleType


class ReadError(ValueError):
    """A file that cannot be used, with its ``path`` and the ``cause``."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(str(path), cause)
        self.path = str(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module}: install fastfeat's '{extra}' extra, "
            f"with pip install '.[{extra}]' in its source folder",
            name=error.name,
        ) from error
