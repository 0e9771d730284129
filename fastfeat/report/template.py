"""Write a page as one HTML file that needs no network and runs no script."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from fastfeat._files import PathLike, atomic_write

# Longer tables are cut. A result's ``to_dict`` has every row.
MAX_ROWS = 200


@dataclass
class RankedRow:
    """An entry of a list with the worst first, and its own section if it has figures."""

    name: str
    state: str
    tone: str
    """A colour of the style sheet."""
    reason: str
    spark: str = ""
    """The SVG path of a small trend."""
    detail: str = ""
    """Small print under the name."""
    anchor: str = ""
    figures: Sequence[tuple[Markup, str]] = ()
    """Each with its caption."""
    note: str = ""

    def add_figures(self, anchor: str, figures: Sequence[Figure]) -> None:
        self.anchor = anchor
        self.figures = [
            (inline_svg(figure, f"{anchor}-{i}"), str(figure.get_label()))
            for i, figure in enumerate(figures)
        ]


def write_page(template: str, path: PathLike, **values: object) -> None:
    """Fill a template of this package. Every value stays text, unless it is ``Markup``."""
    environment = Environment(
        loader=PackageLoader("fastfeat.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["fixed"] = lambda value, digits=3: f"{value:.{digits}f}"
    environment.filters["percent"] = "{:.0%}".format
    environment.filters["count"] = "{:,}".format
    page = environment.get_template(template).render(max_rows=MAX_ROWS, **values)
    with atomic_write(path) as file:
        file.write(page.lstrip().encode(errors="backslashreplace"))


def inline_svg(figure: Figure, name: str) -> Markup:
    """The figure as an ``<svg>`` element. ``name`` keeps its ids apart from other figures'."""
    buffer = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        undated = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=undated)
    svg = buffer.getvalue()
    return Markup(svg[svg.index("<svg") :])
