"""The command line: parsing, progress and exit codes. Each verb is a module of its own."""

import sys
import warnings

from cyclopts import App

import fastfeat

VERBS = {
    "demo": "Simulate bearings, extract features, evaluate them and write a report.",
    "inspect": "Show what was read: channels, rate, length, units and flags.",
    "extract": "Turn recordings into a table of features.",
    "evaluate": "Score a model on bearings that it has never seen.",
    "diagnose": "Name the fault in a recording, with no training.",
    "train": "Fit a model and save it with its settings and its score.",
    "predict": "Apply a saved model to recordings.",
}


def main(arguments: list[str] | None = None) -> int:
    """Run a verb and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    summary = fastfeat.__doc__.splitlines()[0]
    app = App(name="fastfeat", help=summary, version=fastfeat.__version__)
    for position, (verb, summary) in enumerate(VERBS.items()):
        # Only the verb that is called is imported, and its docstring is its help.
        listed = None if arguments[:1] == [verb] else summary
        app.command(f"fastfeat.cli.{verb}:{verb}", name=verb, help=listed, sort_key=position)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            return app(arguments, result_action="return_int_as_exit_code_else_zero")
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        return 1
    except (ValueError, OSError, ImportError) as error:
        _say(str(error))
        return 1


def _say(message: str) -> None:
    print("fastfeat:", *message.split(), file=sys.stderr)
