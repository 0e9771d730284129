"""Universal File Format, data set 58 (text or binary), through pyuff."""

import tempfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastfeat.errors import import_extra
from fastfeat.io.axes import SECONDS
from fastfeat.io.channel import Channel, Contents, Unusable, require_within_limit
from fastfeat.io.files import size_of
from fastfeat.io.rates import roundest

FUNCTION = 58
GENERAL, TIME_RESPONSE = 0, 1
TIME_AXIS = 17
AXES = {1: "X", 2: "Y", 3: "Z"}


def contents(file: BinaryIO) -> Contents:
    found = Contents([])
    for record in _functions(file):
        name, count = _name(record), record["num_pts"]
        if name in found.unusable or any(channel.name == name for channel in found.channels):
            name += f" #{len(found.channels) + len(found.unusable)}"
        if len(record["data"]) < count:
            raise ValueError(
                f"it is cut off: {name} claims {count:,} values, and has {len(record['data']):,}"
            )
        if not _is_time_signal(record):
            reason = f"it is a spectrum or another function (UFF type {record['func_type']})"
            found.unusable[name] = Unusable(count, reason)
            continue
        fs = None
        if record["abscissa_spacing"] == 0:
            found.channels.append(Channel(f"time of {name}", record["x"][:count], "s"))
        elif record["abscissa_inc"] > 0:  # printed with six digits
            step = record["abscissa_inc"] * SECONDS.get(_time_unit(record), 1)
            fs = roundest(1 / step, 5e-6)
        unit = _text(record["ordinate_axis_units_lab"])
        found.channels.append(Channel(name, record["data"][:count], unit, fs))
    return found


def _functions(file: BinaryIO) -> list[dict[str, Any]]:
    pyuff = import_extra("pyuff", "uff")
    require_within_limit(size_of(file), "export fewer channels")
    raw = file.read().rstrip()
    if not raw.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"-1"):
        raise ValueError("it is not a UFF file")
    # pyuff passes over a data set that does not end.
    if not raw.endswith(b"    -1") or raw[:-6].rstrip().endswith(b"    -1"):
        raise ValueError("it is cut off: its last data set does not end")
    with tempfile.TemporaryDirectory() as folder:  # pyuff takes only a local path
        copy = Path(folder, "copy.uff")
        copy.write_bytes(raw + b"\n")
        uff = pyuff.UFF(str(copy))
        records = [uff.read_sets(int(i)) for i in np.flatnonzero(uff.get_set_types() == FUNCTION)]
    if not records:
        raise ValueError("it holds no data set 58")
    return records


def _is_time_signal(record: dict[str, Any]) -> bool:
    over_time = record["abscissa_spec_data_type"] == TIME_AXIS or _time_unit(record) in SECONDS
    kind = record["func_type"]
    return np.isrealobj(record["data"]) and (
        kind == TIME_RESPONSE or (kind == GENERAL and over_time)
    )


def _time_unit(record: dict[str, Any]) -> str:
    return _text(record["abscissa_axis_units_lab"]).lower()


def _name(record: dict[str, Any]) -> str:
    point = _text(record["rsp_ent_name"]) or _text(record["id1"]) or str(record["rsp_node"])
    return f"{point} {AXES.get(abs(record['rsp_dir']), '')}".strip()


def _text(field: str) -> str:
    return "" if field.strip() == "NONE" else field.strip()
