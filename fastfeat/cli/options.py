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
    fs
        The sample rate in Hz, for files that do not state it.
    rpm
        The shaft speed, to within 2%, where the manifest gives none.
    geometry
        A bearing (6205) or balls/ball diameter/pitch diameter/angle, where the manifest gives none.
    """

    dataset: str | None = None
    assets: str | None = None
    fs: float | None = None
    rpm: float | None = None
    geometry: str | None = None


NOTHING_KNOWN = Known()
