"""What every verb shows and writes."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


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
