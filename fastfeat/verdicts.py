"""Signals with their verdicts, worst first: what ``diagnose_all`` and ``predict`` both give."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from fastfeat._files import shared_folder
from fastfeat.errors import Failure, printable
from fastfeat.manifest.columns import RANGE
from fastfeat.manifest.rows import names_of
from fastfeat.manifest.source import OPTIONS
from fastfeat.manifest.waveforms import GAPS

MAX_ROWS = 40
MAX_OWN_COLUMNS = 4
STANDS = "Not judged: the machine stands."
NOT_VIBRATION = "Not judged: by its name or its unit, this channel is no vibration."

# The manifest's columns that say how a signal was read, and not whose it is.
_TECHNICAL = {"path", "recording", "channel", "dataset", *OPTIONS, *RANGE, GAPS, "n_samples"}
_FINDINGS = {"flags", "rpm_used", "windows", "judged"}


def without_clashes(given: Mapping[str, Any], findings: Iterable[str]) -> dict[str, Any]:
    """A manifest's columns, with ``_given`` after the names that a finding would overwrite."""
    taken = {"verdict", "reason", *findings}
    return {f"{name}_given" if name in taken else name: cells for name, cells in given.items()}


class Verdicts(ABC):
    """A ``table`` with a ``verdict`` and a ``score_NAME`` per fault, and the ``failures``."""

    faults: list[str]
    failures: list[Failure]
    _digits = 2

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """One row per channel of each recording, worst first, with the manifest's columns."""

    def _more_columns(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """What the text shows after the scores."""
        return {}

    @property
    def own_columns(self) -> list[str]:
        """The columns that the user gave to tell signals apart, such as a bearing or a machine."""
        given = self.table.columns[: self.table.columns.tolist().index("verdict")]
        return [name for name in given if name not in _TECHNICAL | _FINDINGS]

    def _records(self) -> list[dict[str, Any]]:
        rows = self.table.astype(object).where(self.table.notna(), None).to_dict("records")
        return json.loads(
            json.dumps(rows, default=lambda cell: getattr(cell, "isoformat", cell.__str__)())
        )

    def _short_names(self) -> pd.Series:
        """Each row's path or name, without the folder that all of them share."""
        names = names_of(self.table)
        return names.str[len(shared_folder(names.tolist())) :]

    def _tally(self) -> str:
        return ", ".join(
            f"{n:,} {name}" for name, n in self.table["verdict"].value_counts().items()
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._tally()}>"

    def __str__(self) -> str:
        rows = self.table.head(MAX_ROWS)
        columns = [
            ("path" if "path" in rows else "recording", self._short_names().head(MAX_ROWS)),
            *((name, rows[name]) for name in self.own_columns[:MAX_OWN_COLUMNS]),
            *((name, rows[name]) for name in ("channel", "verdict")),
            *((fault, rows[f"score_{fault}"]) for fault in self.faults),
            *self._more_columns(rows).items(),
        ]
        if "rpm_used" in rows:
            columns.append(("rpm", rows["rpm_used"].map("{:.0f}".format, na_action="ignore")))
        if (rows["flags"] != "").any():
            columns.append(("flags", rows["flags"]))
        shown = pd.concat([column.rename(name) for name, column in columns], axis=1)
        shown = shown.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
        text = shown.to_string(
            index=False, float_format=f"{{:.{self._digits}f}}".format, na_rep="-"
        )
        cut = f"The worst {MAX_ROWS} are shown. " if len(self.table) > MAX_ROWS else ""
        lines = [*map(str.rstrip, text.splitlines()), "", f"{cut}Verdicts: {self._tally()}."]
        return printable("\n".join(lines))
