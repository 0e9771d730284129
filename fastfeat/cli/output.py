"""What every verb shows and writes."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

SOME_FILES_FAILED = 3


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """A ``progress(done, total)`` callback that draws a bar if stderr is a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def write_json(path: Path, result: object) -> None:
    """Write ``result`` as strict JSON, with null for NaN and infinity."""
    strict = json.loads(json.dumps(result), parse_constant=lambda _: None)
    path.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")


def list_failures(failures: Sequence[dict[str, str]], *, any_used: bool = True) -> int:
    """Name each file that could not be used, and return the exit status."""
    for failure in failures:
        print(f"fastfeat: skipped {failure['path']}: {failure['cause']}", file=sys.stderr)
    return 0 if not failures else SOME_FILES_FAILED if any_used else 1
