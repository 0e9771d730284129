"""Match file names against a pattern such as ``plant/{bearing}/{label}_{rpm}.wav``."""

import os
import re
import warnings

import pandas as pd

from fastfeat._paths import absolute
from fastfeat.errors import some_of
from fastfeat.io.sheet import column_name
from fastfeat.manifest.folders import list_files

WILDCARD = re.compile(r"(\{[^{}/]*\}|\*\*/|\*+|\?)")
MAX_WILDCARDS = 16
NUMERIC_FIELDS = {"rpm", "fs"}


def is_pattern(text: str) -> bool:
    return bool(WILDCARD.search(text))


def match_files(pattern: str) -> pd.DataFrame:
    """One row for each file that fits, with its path and the text of each field."""
    pattern = pattern.replace("\\", "/")
    start = pattern.rfind("/", 0, WILDCARD.search(pattern).start()) + 1  # type: ignore[union-attr]
    root, tail = absolute(pattern[:start] or "."), pattern[start:]
    shortest, longest = _compile(tail, "?"), _compile(tail, "")
    paths = list_files(root, None if "**" in tail else tail.count("/") + 1)
    skip = len(root if root.endswith(("/", os.sep)) else root + "/")
    suffix = WILDCARD.split(tail)[-1].rpartition(".")[2].lower()
    rows, misfits = [], []
    for path in paths:
        name = path[skip:].replace(os.sep, "/")
        if match := shortest.fullmatch(name):
            fields = match.groups()
            if (other := longest.fullmatch(name)) and other.groups() != fields:
                raise ValueError(
                    f"{name} fits {tail} in two ways, {match.groupdict()} and {other.groupdict()}: "
                    "spell out more of the pattern"
                )
            rows.append((path, *fields))
        elif shortest.groups and name.lower().endswith("." + suffix):
            misfits.append(name)
    if not rows:
        example = misfits[0] if misfits else paths[0][skip:] if paths else None
        holds = f"files such as {example}" if example else "no files at that depth"
        raise ValueError(f"no file fits {tail} in {root}, which holds {holds}")
    if misfits:
        warnings.warn(
            f"left out {len(misfits):,} .{suffix} file(s) that do not fit {tail}: "
            + some_of(misfits, 5),
            stacklevel=3,
        )
    return pd.DataFrame(rows, columns=["path", *shortest.groupindex], dtype="str")


def _compile(pattern: str, lazy: str) -> re.Pattern[str]:
    """Fields take as little as they can if ``lazy`` is "?", and otherwise as much."""
    parts = WILDCARD.split(pattern)
    if len(parts) // 2 > MAX_WILDCARDS:
        raise ValueError(f"a pattern may have at most {MAX_WILDCARDS} fields and wildcards")
    expression, names = "", set()
    for position, part in enumerate(parts):
        if position % 2 == 0:
            if "{" in part or "}" in part:
                raise ValueError(f"the pattern {pattern} has a brace without its partner")
            expression += re.escape(part)
        elif part == "?":
            expression += "[^/]"
        elif part == "**/":
            expression += "(?:[^/]+/)*"
        elif not part.startswith("{"):
            expression += "[^/]*"
        else:
            name = column_name(part)
            if not name.isidentifier() or name == "path" or re.search("[:,]", part):
                raise ValueError(f"{part} cannot be a field: use a column's name, as in {{rpm}}")
            text = r"(?<!\d)\d+(?:[.,]\d+)?(?!\d)" if name in NUMERIC_FIELDS else f"[^/]+{lazy}"
            expression += f"(?P={name})" if name in names else f"(?P<{name}>{text})"
            names.add(name)
    return re.compile(expression, re.IGNORECASE)
