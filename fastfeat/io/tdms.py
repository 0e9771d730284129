"""National Instruments' TDMS, through npTDMS, in physical units."""

import math
import re
import struct
from collections import Counter
from typing import Any, BinaryIO

from fastfeat.errors import import_extra
from fastfeat.io.axes import SECONDS
from fastfeat.io.channel import Channel, Contents, Lazy, Unusable, why_unusable
from fastfeat.io.files import require_bytes, size_of
from fastfeat.io.rates import roundest

LEAD_IN_BYTES = 28
BIG_ENDIAN = 1 << 6
NEVER_CLOSED = 2**64 - 1
# npTDMS answers any other scaling with the raw numbers.
SCALINGS = {"Linear", "Polynomial", "Table", "RTD", "Strain", "Thermistor", "Thermocouple"}
SCALINGS |= {"Add", "Subtract", "AdvancedAPI"}


def contents(file: BinaryIO) -> Contents:
    nptdms = import_extra("nptdms", "tdms")
    found, size = Contents([]), size_of(file)
    if not _was_closed(file, size):
        found.notes.append("its logger stopped without closing it, so its end may be missing")
    file.seek(0)
    channels = [c for group in nptdms.TdmsFile.open(file).groups() for c in group.channels()]
    uses = Counter(channel.name for channel in channels)
    for channel in channels:
        name = channel.name if uses[channel.name] == 1 else f"{channel.group_name}/{channel.name}"
        # npTDMS allocates for both counts without a check.
        require_bytes(max(len(channel), channel.properties.get("NI_Number_Of_Scales", 0)), size)
        if channel.dtype.kind == "M":
            times = Lazy(len(channel), channel.dtype, lambda a, b, c=channel: c[a:b].view("i8"))  # type: ignore[misc]
            found.channels.append(Channel(name, times, "us"))
        elif unusable := _why_unusable(channel):
            found.unusable[name] = unusable
        else:
            found.channels.append(_signal(name, channel))
    return found


def _was_closed(file: BinaryIO, size: int) -> bool:
    """Also refuses a cut-off file, of which npTDMS would return a part."""
    offset = 0
    while offset < size:
        file.seek(offset)
        lead_in = file.read(LEAD_IN_BYTES)
        if not b"TDSm".startswith(lead_in[:4]):
            raise ValueError("it is damaged" if offset else "it is not a TDMS file")
        require_bytes(LEAD_IN_BYTES, len(lead_in))
        (length,) = struct.unpack_from(">Q" if lead_in[4] & BIG_ENDIAN else "<Q", lead_in, 12)
        if length == NEVER_CLOSED:
            return False
        require_bytes(length, size - offset - LEAD_IN_BYTES)
        offset += LEAD_IN_BYTES + length
    return True


def _why_unusable(channel: Any) -> Unusable | None:
    properties = channel.properties
    scalings = {v for k, v in properties.items() if re.fullmatch(r"NI_Scale\[\d+\]_Scale_Type", k)}
    if scalings - SCALINGS and properties.get("NI_Scaling_Status") != "scaled":
        return Unusable(len(channel), f"its scaling, {min(scalings - SCALINGS)}, is not supported")
    if str(properties.get("wf_xunit_string", "")).lower() == "hz":
        return Unusable(len(channel), "it is a spectrum")
    if channel.dtype.kind in "OV":
        return Unusable(0, "it holds text or nothing")
    return why_unusable([len(channel)], channel.dtype)


def _signal(name: str, channel: Any) -> Channel:
    step = float(channel.properties.get("wf_increment", 0))
    step *= SECONDS.get(str(channel.properties.get("wf_xunit_string")).lower(), 1)
    # LabVIEW writes a step of 1 when it was given none.
    fs = roundest(1 / step, 1e-12) if 0 < step < math.inf and step != 1 else None
    samples = Lazy(len(channel), channel.dtype, lambda start, stop: channel[start:stop])
    return Channel(name, samples, str(channel.properties.get("unit_string", "")), fs)
