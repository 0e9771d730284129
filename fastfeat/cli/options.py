"""Options that several verbs take."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

OUT = Parameter(name=("--out", "-o"))
Flag = Annotated[bool, Parameter(negative=())]
Jobs = Annotated[int | None, Parameter(help="Threads to use. By default one for each CPU.")]


@Parameter(name="*", group="Recordings")
@dataclass(frozen=True, kw_only=True)
class Known:
    """What is known about the recordings in SOURCE.

    Parameters
    ----------
    dataset
        The public data set that SOURCE holds: cwru, uored, paderborn, hust or ottawa.
    assets
        A sheet of bearings or machines, joined on the columns that it shares with SOURCE.
    channel
        This channel alone: a name, a position from 0, or a table's column of waveforms.
    fs
        The sample rate in Hz, for files that do not state it.
    rpm
        The shaft speed to within 8%, or a range such as 1400-1550, where the manifest gives none.
    tachometer
        The channel that holds a tachometer's pulses, or the speed. It takes the place of --rpm.
    pulses_per_turn
        Of the tachometer. By default 1.
    geometry
        A bearing (6205), its balls/ball diameter/pitch diameter/angle, or its maker's orders
        (bpfo=3.585,bpfi=5.415,ball_spin=2.357,ftf=0.398), where the manifest gives none.
    unit
        The unit of the samples, such as g or m/s^2, for files that do not state it.
    skip_rows
        Lines to ignore at the top of each text file.
    """

    dataset: str | None = None
    assets: str | None = None
    channel: str | None = None
    fs: float | None = None
    rpm: str | None = None
    tachometer: str | None = None
    pulses_per_turn: float | None = None
    geometry: str | None = None
    unit: str | None = None
    skip_rows: int | None = None


NOTHING_KNOWN = Known()
