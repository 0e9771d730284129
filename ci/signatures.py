"""Write each name's real signature into the tables of docs/api.md. With --check, only compare."""

import inspect
import re
import sys
from operator import attrgetter
from pathlib import Path

import fastfeat as ff

PAGE = Path(__file__).parents[1] / "docs/api.md"
CALL = re.compile(r"^\| `([\w.]+)\([^`]*\)`", re.MULTILINE)


def with_signature(call: re.Match[str]) -> str:
    own = inspect.signature(attrgetter(call[1])(ff))
    bare = [p.replace(annotation=p.empty) for p in own.parameters.values()]
    return f"| `{call[1]}{inspect.Signature(bare)}`"


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    current = CALL.sub(with_signature, page)
    if "--check" not in sys.argv:
        PAGE.write_text(current, encoding="utf-8")
    elif current != page:
        sys.exit("docs/api.md has outdated signatures: run python ci/signatures.py")
