"""MATLAB files: version 4 through SciPy, 7.3 through h5py, and 5 to 7 in ``mat5``."""

import io
import math
from typing import Any, BinaryIO

import numpy as np

from fastfeat.io import mat5, variables
from fastfeat.io.channel import Contents, Lazy, Samples, Unusable, why_unusable
from fastfeat.io.variables import MAX_VARIABLES, Variable

NUMERIC = {"double", "single", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))}


def contents(file: BinaryIO) -> Contents:
    return variables.contents(load(file))


def load(file: BinaryIO) -> dict[str, Variable]:
    header = file.read(128)
    if header[124:] in (b"\0\1IM", b"\1\0MI"):
        return mat5.load(file, "<" if header[126:] == b"IM" else ">")
    if header[124:] in (b"\0\2IM", b"\2\0MI"):
        import h5py

        return _Hdf5().struct(h5py.File(file, "r"), 0)
    if 0 in header[:4] and any(header[4:20]):
        import scipy.io

        # From a file, SciPy would allocate whatever a damaged header claims.
        arrays = scipy.io.loadmat(io.BytesIO(header + file.read()))
        return {k: variables.from_array(v) for k, v in arrays.items() if isinstance(v, np.ndarray)}
    if header.lstrip().startswith(b"<"):
        raise ValueError("it is a web page, not a MAT file: download it again")
    raise ValueError("it is not a MAT file" + ("" if any(header) else ": it starts with zeros"))


class _Hdf5:
    """A walk over a version 7.3 file. References can form cycles, so it is bounded."""

    def __init__(self) -> None:
        self.visited = 0

    def struct(self, group: Any, depth: int) -> dict[str, Variable]:
        import h5py

        return {
            name: self.variable(group[name], depth + 1)
            for name in group
            if not name.startswith("#") and isinstance(group.get(name, getlink=True), h5py.HardLink)
        }

    def variable(self, node: Any, depth: int) -> Variable:
        self.visited += 1
        variables.require_within_limits(depth, self.visited)
        kind = np.bytes_(node.attrs.get("MATLAB_class", b"double")).decode()
        if "MATLAB_empty" in node.attrs or "MATLAB_sparse" in node.attrs:
            return []
        if not hasattr(node, "shape"):
            return self.struct(node, depth)
        if node.external or node.is_virtual:
            return Unusable(node.size, "its samples are in another file")
        if node.size and not node.id.get_storage_size():
            raise ValueError(f"its header claims {node.size:,} values that the file does not hold")
        if node.dtype.kind == "O" and node.size <= MAX_VARIABLES:
            cells = [self.variable(node.file[ref], depth + 1) for ref in node[()].ravel()]
            return variables.from_cells(cells)
        if kind == "char" and node.size <= MAX_VARIABLES:
            return variables.from_texts(["".join(map(chr, row)) for row in node[()].T])
        if kind not in NUMERIC:
            return Unusable(0, f"it is a MATLAB {kind}")
        return why_unusable(node.shape, node.dtype) or _columns(node)


def _columns(dataset: Any) -> list[Samples]:
    """HDF5 holds MATLAB's axes in reverse."""
    shape = dataset.shape
    n = max(shape, default=1)
    time = len(shape) - 1 - shape[::-1].index(n)
    across = (*shape[:time], *shape[time + 1 :])

    def column(at: tuple[int, ...]) -> Lazy:
        return Lazy(n, dataset.dtype, lambda a, b: dataset[*at[:time], a:b, *at[time:]])

    return [column(at) for at in np.ndindex(across)] if math.prod(shape) else []
