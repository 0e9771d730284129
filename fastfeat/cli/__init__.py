"""The command line: parsing, progress and exit codes. Each verb is a module of its own."""

import sys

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

app = App(name="fastfeat", help=fastfeat.__doc__.splitlines()[0], version=fastfeat.__version__)
for position, (verb, summary) in enumerate(VERBS.items()):
    app.command(f"fastfeat.cli.{verb}:{verb}", name=verb, help=summary, sort_key=position)


def main(arguments: list[str] | None = None) -> int:
    """Run a verb and return its exit status."""
    try:
        return app(arguments, result_action="return_int_as_exit_code_else_zero")
    except (ValueError, OSError, ImportError) as error:
        print(f"fastfeat: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
