"""What every verb shows and writes."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

# How a result is told from a file that matters: by its suffix or, failing that, its start.
_KINDS = {
    "json": ((".json",), b"{"),
    "save_splits": ((".json",), b"{"),
    "report": ((".html", ".htm"), b"<!DOCTYPE html>"),
    "plot": (
        (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".tif", ".tiff", ".eps", ".webp"),
        b"\x89PNG",
    ),
}


def check_outputs(others: Iterable[str | Path | None], **outputs: Path | None) -> None:
    """Before any work, refuse a result that would replace ``others`` or another kind of file."""
    taken = [Path(path).resolve() for path in others if path]
    for option, path in outputs.items():
        if path is None:
            continue
        suffixes, start = _KINDS[option]
        if path.resolve() in taken:
            raise ValueError(f"{path} is already an input or an output: choose another name")
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder: choose another name")
        if path.is_file() and path.suffix.lower() not in suffixes:
            with path.open("rb") as file:
                if file.read(len(start)) not in (b"", start):
                    raise FileExistsError(
                        f"{path} exists, and --{option.replace('_', '-')} would replace it: "
                        f"give a name that ends in {suffixes[0]}"
                    )
        taken.append(path.resolve())
        path.parent.mkdir(parents=True, exist_ok=True)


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


def write_result(path: Path, result: object) -> None:
    """Write ``result`` as strict JSON, with null for NaN and infinity."""
    strict = json.loads(json.dumps(result), parse_constant=lambda _: None)
    path.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")
