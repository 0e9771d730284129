"""Universal File Format, data set 58 (text or binary), through pyuff."""

import tempfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastfeat.errors import import_extra
from fastfeat.io.channels import Channel, Contents, Unusable, require_within_limit, size_of
from fastfeat.io.rates import SECONDS, roundest

FUNCTION, UNITS = 58, 164
GENERAL, TIME_RESPONSE = 0, 1
TIME_AXIS = 17
AXES = {1: "X", 2: "Y", 3: "Z"}
LENGTHS = {1: "m", 100: "cm", 1000: "mm", 39: "in", 3: "ft"}
"""By how many make a metre, rounded."""
PER_TIME = {8: "", 11: "/s", 12: "/s²"}
"""Displacement, velocity and acceleration."""


def contents(file: BinaryIO) -> Contents:
    found = Contents([])
    length = None
    for record in _data_sets(file):
        if record["type"] == UNITS:
            length = LENGTHS.get(round(record["length"]))
            continue
        name, count = _name(record), record["num_pts"]
        if len(record["data"]) < count:
            raise ValueError(
                f"it is cut off: {name} claims {count:,} values, and has {len(record['data']):,}"
            )
        if not _is_time_signal(record):
            reason = f"it is a spectrum or another function (UFF type {record['func_type']})"
            found.unusable[name] = Unusable(count, reason)
            continue
        channel = Channel(name, record["data"][:count], _text(record["ordinate_axis_units_lab"]))
        time_unit = _time_unit(record) if _time_unit(record) in SECONDS else "s"
        if record["abscissa_spacing"] == 0:
            channel.axes = [Channel(f"time of {name}", record["x"][:count], time_unit)]
        elif record["abscissa_inc"] > 0:  # printed with six digits
            channel.fs = roundest(1 / (record["abscissa_inc"] * SECONDS[time_unit]), 5e-6)
        if length and not channel.unit and record["ordinate_spec_data_type"] in PER_TIME:
            channel.unit = length + PER_TIME[record["ordinate_spec_data_type"]]
        found.channels.append(channel)
    return found


def _data_sets(file: BinaryIO) -> list[dict[str, Any]]:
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
        kinds = uff.get_dataset_types()
        if FUNCTION not in kinds:
            raise ValueError("it holds no data set 58")
        return [
            uff.read_datasets(int(i)) for i in np.flatnonzero(np.isin(kinds, (FUNCTION, UNITS)))
        ]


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
