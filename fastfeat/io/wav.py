"""WAV, RF64 included. Full scale is 1 at every depth.

``scipy.io.wavfile`` cannot read 24 bits in pieces, and returns a cut-off file as a shorter signal.
"""

import os
import struct
from typing import BinaryIO

import numpy as np

from fastfeat.io.channel import MAX_CHANNELS, Channel, Contents, Lazy, Stored, deinterleave
from fastfeat.io.files import require_bytes

PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
UNKNOWN_SIZE = 0xFFFFFFFF
MAX_CHUNKS = 1000


def contents(file: BinaryIO) -> Contents:
    riff = file.read(12)
    if riff[:4] not in (b"RIFF", b"RIFX", b"RF64") or riff[8:] != b"WAVE":
        raise ValueError("it is not a WAV file")
    order = ">" if riff[:4] == b"RIFX" else "<"
    fmt, offset, n_bytes = _find_data(file, order)
    held = file.seek(0, os.SEEK_END) - offset
    n_bytes = held if n_bytes == UNKNOWN_SIZE else n_bytes  # a recorder that wrote to a pipe
    require_bytes(n_bytes, held)

    encoding, count, fs, _, frame_bytes = struct.unpack_from(order + "HHIIH", fmt)
    if encoding == EXTENSIBLE:
        (encoding,) = struct.unpack_from(order + "I", fmt, 24)
    if not 0 < count <= MAX_CHANNELS or not fs or frame_bytes % count:
        raise ValueError(f"its header is damaged: it states {count} channels at {fs} Hz")
    width = frame_bytes // count
    if width not in {PCM: (1, 2, 3, 4, 8), FLOAT: (4, 8)}.get(encoding, ()):
        raise ValueError(
            f"its encoding is {encoding:#x} at {8 * width} bits: save it as PCM or floating point"
        )

    n = n_bytes // frame_bytes * count
    flat: Lazy
    if encoding == FLOAT:
        flat, scale = Stored(file, offset, n, np.dtype(f"{order}f{width}")), 1.0
    elif width in (1, 3):
        flat = _odd_width(Stored(file, offset - 1, n * width + 1, np.dtype("u1")), n, width, order)
        scale = 2.0 ** (1 - 8 * width)
    else:
        flat, scale = Stored(file, offset, n, np.dtype(f"{order}i{width}")), 2.0 ** (1 - 8 * width)
    channels = [
        Channel(str(index), samples, "", float(fs), scale, False)
        for index, samples in enumerate(deinterleave(flat, count))
    ]
    return Contents(channels, {}, [], False)


def _find_data(file: BinaryIO, order: str) -> tuple[bytes, int, int]:
    """The format chunk, and the offset and length of the samples."""
    fmt, offset, long_size = b"", 12, UNKNOWN_SIZE
    for _ in range(MAX_CHUNKS):
        file.seek(offset)
        chunk = file.read(48)
        if len(chunk) < 8:
            break
        name, length = struct.unpack_from(order + "4sI", chunk)
        offset += 8
        if name == b"fmt ":
            fmt = chunk[8 : 8 + length]
        elif name == b"ds64":
            (long_size,) = struct.unpack_from("<Q", chunk, 16)
        elif name == b"data" and fmt:
            return fmt, offset, long_size if length == UNKNOWN_SIZE else length
        offset += length + length % 2
    raise ValueError("the file is cut off or damaged: it has no format and data chunks")


def _odd_width(stored: Stored, n: int, width: int, order: str) -> Lazy:
    """8-bit samples, which are unsigned, or 24-bit ones. ``stored`` starts one byte early."""

    def fetch(start: int, stop: int) -> np.ndarray:
        raw = stored[start * width : stop * width + 1]
        if width == 1:
            return raw[1:].astype(np.int32) - 128
        # Overlapping 32-bit words each hold a sample, and the byte before it.
        words = np.ndarray(stop - start, order + "i4", raw, strides=3)
        return (words if order == "<" else words << 8) >> 8

    return Lazy(n, np.dtype(np.int32), fetch)
