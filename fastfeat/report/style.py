"""The look of the figures."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes

# From Okabe and Ito's palette, whose colours stay apart for colour-blind readers.
BLUE, VERMILION, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#8a8f98"
PALETTE = (BLUE, VERMILION, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "black")
PANEL = (4.6, 2.5)
"""In inches. Two fit side by side on a desk, and one is legible on a phone."""


class Figure(matplotlib.figure.Figure):
    """A figure that embeds TrueType fonts in PDF and PostScript, as publishers ask.

    matplotlib looks that setting up when a figure is saved, which is outside ``figure_style``.
    """

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def figure_style() -> AbstractContextManager[None]:
    """Draw inside this. Names from users' files stay text: a "$" does not start a formula."""
    return mpl.rc_context(
        {
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "font.size": 9,
            "grid.color": "#e6e8eb",
            "legend.frameon": False,
            "text.parse_math": False,
            "text.usetex": False,
        }
    )


def panel(title: str, caption: str) -> tuple[Figure, Axes]:
    """A small figure of a page, with the words that go under it."""
    # Fixed margins line the panels up, and take a third of the time of a computed layout.
    figure = Figure(PANEL, label=caption)
    figure.set_layout_engine("none")
    ax = figure.add_axes((0.115, 0.17, 0.845, 0.72))
    ax.set_title(title, loc="left", fontweight="bold")
    return figure, ax


def compact_legend(ax: Axes) -> None:
    tight = {"borderpad": 0, "borderaxespad": 0.4, "handlelength": 0.8, "handletextpad": 0.3}
    ax.legend(loc="upper left", ncols=6, columnspacing=0.7, fontsize=7, **tight)


def thinned(x: np.ndarray, y: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A long series as the extremes of about ``count`` stretches, so that no peak is lost."""
    if len(y) <= 2 * count:
        return x, y
    starts = np.arange(0, len(y), len(y) // count)
    extremes = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
    return x[starts].repeat(2), np.column_stack(extremes).ravel()
