"""List the variables of a MAT file of version 5 to 7, and leave their samples where they are.

``scipy.io.loadmat`` loads every array, trusts each size in the file, and crashes the process on a
damaged type code, which would end a whole batch.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from fastfeat.io import variables
from fastfeat.io.channel import Unusable, require_within_limit, stored_matrix
from fastfeat.io.files import require_bytes, size_of
from fastfeat.io.variables import Variable

HEADER_BYTES = 128
MATRIX, COMPRESSED = 14, 15
NUMBERS = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
TEXTS = {1: "latin-1", 2: "latin-1", 4: "utf-16", 16: "utf-8", 17: "utf-16", 18: "utf-32"}
CELL, STRUCT, CHAR, DOUBLE, OPAQUE = 1, 2, 4, 6, 17
NUMERIC_CLASSES = range(DOUBLE, 16)
COMPLEX, LOGICAL = 0x800, 0x200


class Element(NamedTuple):
    kind: int
    offset: int
    size: int


def load(file: BinaryIO, order: str) -> dict[str, Variable]:
    found, unpacked = {}, 0
    top = _Walk(file, order)
    for element in top.elements(HEADER_BYTES, size_of(file)):
        walk = top
        if element.kind == COMPRESSED:
            packed = top.bytes(element)
            _, size = struct.unpack(order + "II", zlib.decompressobj().decompress(packed[:999], 8))
            unpacked += size
            require_within_limit(unpacked, "save it with -v7.3")
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(packed, size + 16)
            if not inflater.eof:  # where the checksum is
                raise ValueError("the file is cut off or damaged: a variable does not unpack")
            walk = _Walk(io.BytesIO(inflated), order)
            element = next(walk.elements(0, len(inflated)))
        name, variable = walk.matrix(element, 0)
        if name:  # MATLAB's own workspace has no name
            found[name] = variable
    return found


class _Walk:
    def __init__(self, file: BinaryIO, order: str) -> None:
        self.file, self.order, self.visited = file, order, 0

    def elements(self, offset: int, end: int) -> Iterator[Element]:
        while offset + 8 <= end:
            self.file.seek(offset)
            kind, size = struct.unpack(self.order + "II", self.file.read(8))
            if kind >> 16:  # up to four bytes share the tag
                yield Element(kind & 0xFFFF, offset + 4, min(kind >> 16, 4))
                size = 0
            else:
                require_bytes(size, end - offset - 8)
                yield Element(kind, offset + 8, size)
            offset += 8 + size + (0 if kind == COMPRESSED else -size % 8)

    def bytes(self, element: Element) -> bytes:
        self.file.seek(element.offset)
        return self.file.read(element.size)

    def integers(self, element: Element) -> tuple[int, ...]:
        return struct.unpack(f"{self.order}{element.size // 4}I", self.bytes(element))

    def matrix(self, element: Element, depth: int) -> tuple[str, Variable]:
        self.visited += 1
        variables.require_within_limits(depth, self.visited)
        if element.kind != MATRIX:
            raise ValueError("the file is damaged: there is no variable where one should start")
        if element.size == 0:
            return "", []
        parts = self.elements(element.offset, element.offset + element.size)
        flags = self.integers(next(parts))[0]
        kind = flags & 0xFF
        shape = () if kind == OPAQUE else self.integers(next(parts))
        name = self.bytes(next(parts)).decode("latin-1")
        count = math.prod(shape)
        if kind in NUMERIC_CLASSES:
            return name, self.numbers(next(parts), shape, flags)
        if kind == CHAR:
            return name, self.text(next(parts), shape[0]) if count else ""
        if kind == CELL:
            return name, variables.from_cells([self.matrix(cell, depth + 1)[1] for cell in parts])
        if kind == STRUCT:
            return name, self.struct(parts, depth)
        return name, Unusable(0, "it is a MATLAB object, such as a table: save it as an array")

    def numbers(self, element: Element, shape: tuple[int, ...], flags: int) -> Variable:
        if flags & (COMPLEX | LOGICAL):
            kind = "complex numbers" if flags & COMPLEX else "true and false"
            return Unusable(math.prod(shape), f"it holds {kind}")
        dtype = np.dtype(self.order + NUMBERS[element.kind])
        if math.prod(shape) * dtype.itemsize != element.size:
            raise ValueError(f"the file is damaged: {element.size:,} bytes claim the shape {shape}")
        return stored_matrix(self.file, element.offset, shape, dtype, fortran=True)

    def text(self, element: Element, n_rows: int) -> Variable:
        codec = TEXTS[element.kind]
        if codec in ("utf-16", "utf-32"):
            codec += "-le" if self.order == "<" else "-be"
        text = self.bytes(element).decode(codec, "replace")
        return variables.from_texts([text[row::n_rows] for row in range(min(n_rows, len(text)))])

    def struct(self, parts: Iterator[Element], depth: int) -> Variable:
        (width,) = self.integers(next(parts))
        names = self.bytes(next(parts)).decode("latin-1")
        fields = [names[at : at + width].split("\0")[0] for at in range(0, len(names), width or 1)]
        values = [self.matrix(part, depth + 1)[1] for part in parts]
        records: list[Variable] = [
            dict(zip(fields, values[at : at + len(fields)], strict=True))
            for at in range(0, len(values), len(fields) or 1)
        ]
        return records[0] if len(records) == 1 else variables.from_cells(records)
