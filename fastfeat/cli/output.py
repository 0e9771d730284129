"""What every verb shows and writes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from fastfeat._files import FIGURE, HTML, JSON, atomic_write, check_overwrite
from fastfeat.errors import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KIND_OF_OPTION = {"json": JSON, "save_splits": JSON, "report": HTML, "plot": FIGURE}


def check_outputs(others: Iterable[str | Path | None], **outputs: Path | None) -> None:
    """Before any work, refuse a result that would replace ``others`` or another kind of file."""
    in_use = list(others)
    for option, path in outputs.items():
        if path is not None:
            check_overwrite(path, KIND_OF_OPTION[option], in_use=in_use)
            in_use.append(path)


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


def show(*texts: object) -> None:
    """Print text that holds the user's names and labels, without their control characters."""
    print(*(printable(str(text)) for text in texts))


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower() or "png")
