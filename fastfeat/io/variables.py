"""Find the signals and the sample rate among the named, nested variables of a MAT or NPZ file."""

from collections.abc import Iterator

import numpy as np

from fastfeat.io.channel import Channel, Contents, Samples, Unusable, numbered, why_unusable
from fastfeat.io.rates import is_sample_rate, only_rate

Variable = dict[str, "Variable"] | list[Samples] | str | Unusable
"""A struct or cell array, the columns of a matrix, text, or something else."""

MAX_DEPTH = 32
MAX_VARIABLES = 1_000_000


def contents(variables: dict[str, Variable]) -> Contents:
    found = Contents([])
    found.channels += _channels("", variables, None, found)
    return found


def require_within_limits(depth: int, visited: int) -> None:
    if depth > MAX_DEPTH or visited > MAX_VARIABLES:
        raise ValueError(f"it nests over {MAX_DEPTH} deep or has over {MAX_VARIABLES:,} parts")


def from_array(array: np.ndarray) -> Variable:
    if array.dtype.kind == "U":
        return from_texts(array.ravel().tolist())
    if unusable := why_unusable(array.shape, array.dtype):
        return unusable
    matrix = np.atleast_2d(array.squeeze())
    return list(matrix.T if len(matrix) >= matrix.shape[1] else matrix)


def from_texts(texts: list[str]) -> Variable:
    """Numbers stored as strings are numbers."""
    try:
        cells = texts[0].replace(";", " ").split() if len(texts) == 1 else texts
        return [np.array([float(cell) for cell in cells])] if cells else ""
    except ValueError:
        return "\n".join(texts).strip()


def from_cells(cells: list[Variable]) -> Variable:
    """A cell array, which is a signal if each cell is one number."""
    numbers = [scalar(cell) for cell in cells]
    if cells and None not in numbers:
        return [np.array(numbers, dtype=float)]
    return {str(position): cell for position, cell in enumerate(cells, start=1)}


def scalar(variable: Variable) -> float | None:
    if isinstance(variable, list) and len(variable) == 1 and variable[0].size == 1:
        return float(variable[0][:][0])
    return None


def _channels(
    path: str, variable: Variable, fs: float | None, found: Contents
) -> Iterator[Channel]:
    if isinstance(variable, Unusable):
        found.unusable[path or "the array"] = variable
    elif isinstance(variable, list):
        for channel in numbered([column for column in variable if column.size > 1]):
            if path:
                channel.named = len(variable) == 1
                channel.name = path if channel.named else f"{path}[{channel.name}]"
            channel.fs = fs
            yield channel
    elif isinstance(variable, dict):
        fs = _stated_rate(variable) or fs
        texts = {key.lower(): text for key, text in variable.items() if isinstance(text, str)}
        for key, child in variable.items():
            is_data = key.lower() in ("data", "values")
            name = (is_data and texts.get("name")) or (f"{path}.{key}" if path else key)
            for channel in _channels(name, child, fs, found):
                if is_data:
                    channel.unit = channel.unit or texts.get("unit") or texts.get("units", "")
                yield channel


def _stated_rate(struct: dict[str, Variable]) -> float | None:
    values = {name: scalar(child) for name, child in struct.items()}
    return only_rate(rate for name, rate in values.items() if rate and is_sample_rate(name, rate))
