"""The figures of an evaluation, and of a comparison of several."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fastfeat.evaluation.experiments import rung_names
from fastfeat.evaluation.metrics import FALSE_ALARM_GRID
from fastfeat.evaluation.result import Evaluation, compare
from fastfeat.report.style import BLUE, GREEN, GREY, PALETTE, VERMILION, Figure, figure_style

WIDTH = 9.0
MAX_NAME = 36
SHOWN_FEATURES = 15
# The band around a mean curve holds these percentiles of the splits.
BAND = (10, 90)


def figures(result: Evaluation) -> dict[str, Figure]:
    """The report's figures, as matplotlib objects.

    Parameters
    ----------
    result : Evaluation
        From ``evaluate``.

    Returns
    -------
    dict of Figure
        "roc", "spread" and "confusion" and, where the result has them, "ladder", "curve", "loss"
        and "importance". Saved as PDF, they embed TrueType fonts.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> figures(ff.evaluate(table))["roc"].savefig("roc.pdf")
    """
    with figure_style():
        drawn = {"roc": _roc(result), "spread": _spread(result), "confusion": _confusion(result)}
        if result.ladder is not None:
            drawn["ladder"] = ladder_figure(result.ladder)
        if result.curve is not None:
            drawn["curve"] = _curve(result.curve)
        if result.loss_curves:
            drawn["loss"] = _loss(result.loss_curves)
        if result.importance is not None and result.family_importance is not None:
            drawn["importance"] = _importance(result.importance, result.family_importance, result)
        if result.leaky:
            for figure in drawn.values():
                _mark_leaky(figure)
    return drawn


def plot_comparison(baseline: Evaluation, *others: Evaluation) -> Figure:
    """Draw several results in one figure: ROC curves, AUROC, accuracy, macro F1 and fit time.

    Parameters
    ----------
    baseline, *others : Evaluation
        As for ``evaluation.compare``, whose names they get.

    Returns
    -------
    matplotlib.figure.Figure
        Above, each label's mean ROC curves. Below, a dot per split and a diamond for their mean.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> results = [ff.evaluate(table, name, n_splits=5) for name in ("default", "svm")]
    >>> plot_comparison(*results).savefig("comparison.pdf")
    """
    results = [baseline, *others]
    names = [textwrap.fill(name, MAX_NAME) for name in compare(*results).index]
    colours = [PALETTE[index % len(PALETTE)] for index in range(len(results))]
    curves = [result.roc for result in results]
    n_rows, n_columns, side = _roc_grid(len(curves[0]))
    lines = max(name.count("\n") for name in names)
    heights = [(side + 0.3) * n_rows + 0.25, 0.7 + (0.32 + 0.13 * lines) * len(results)]
    with figure_style():
        figure = Figure((WIDTH, sum(heights)))
        grid = figure.add_gridspec(2, height_ratios=heights)
        top, bottom = map(figure.add_subfigure, (grid[0], grid[1]))
        for index, task in enumerate(curves[0]):
            ax = top.add_subplot(n_rows, n_columns, index + 1, aspect="equal")
            for number, (own, colour) in enumerate(zip(curves, colours, strict=True)):
                dashes = ("-", "--", ":")[number // len(PALETTE) % 3]
                _mean_curve(ax, own[task], color=colour, linestyle=dashes)
            _label_roc(ax, task, leftmost=index % n_columns == 0)
        measures = {
            "Macro AUROC": [result.macro_auroc for result in results],
            "Accuracy": [result.accuracy for result in results],
            "Macro F1": [result.macro_f1 for result in results],
            "Fit time, s": [result.fit_seconds for result in results],
        }
        axes = bottom.subplots(1, len(measures), sharey=True, gridspec_kw={"wspace": 0.1})
        for ax, (title, values) in zip(axes, measures.items(), strict=True):
            _strips(ax, names, values, colours, is_score=ax is not axes[-1])
            ax.set_xlabel(title)
        _chance_line(axes[0])
        for label, colour in zip(axes[0].get_yticklabels(), colours, strict=True):
            label.set_color(colour)
        if baseline.leaky:
            _mark_leaky(figure)
    return figure


def _mark_leaky(figure: Figure) -> None:
    figure.suptitle("LEAKY SPLITS", color=VERMILION, fontweight="bold")


def _roc(result: Evaluation) -> Figure:
    curves = result.roc
    n_rows, n_columns, side = _roc_grid(len(curves))
    figure = Figure((side * n_columns, (side + 0.3) * n_rows + 0.25))
    colour = _colour(result)
    areas = result.scores.iloc[1:].itertuples()
    for index, ((name, rates), area) in enumerate(zip(curves.items(), areas, strict=True)):
        ax = figure.add_subplot(n_rows, n_columns, index + 1, aspect="equal")
        band = np.percentile(rates, BAND, axis=0)
        ax.fill_between(FALSE_ALARM_GRID, *band, color=colour, alpha=0.18, linewidth=0)
        _mean_curve(ax, rates, color=colour)
        _label_roc(ax, name, leftmost=index % n_columns == 0)
        spread = f" ± {area.std:.3f}" if result.n_splits > 1 else ""
        ax.text(1, 0.03, f"{area.auroc:.3f}{spread}", ha="right")
    return figure


def _roc_grid(n_panels: int) -> tuple[int, int, float]:
    """The rows and columns of square panels, and their side in inches."""
    n_rows = math.ceil(n_panels / 5)
    n_columns = math.ceil(n_panels / n_rows)
    return n_rows, n_columns, min(3.0, WIDTH / n_columns)


def _label_roc(ax: Axes, title: str, *, leftmost: bool) -> None:
    ax.plot((0, 1), (0, 1), color=GREY, linestyle=":", linewidth=1)
    ax.set(title=_short(title), xlabel="False-alarm rate", xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if leftmost:
        ax.set_ylabel("Detection rate")


def _mean_curve(ax: Axes, rates: np.ndarray, **style: Any) -> None:
    ax.plot(np.append(0, FALSE_ALARM_GRID), np.append(0, rates.mean(axis=0)), **style)


def _importance(columns: pd.DataFrame, families: pd.DataFrame, result: Evaluation) -> Figure:
    cut = f"The first {SHOWN_FEATURES} of {len(columns)} columns"
    tables = {
        cut if len(columns) > SHOWN_FEATURES else "Columns": columns.head(SHOWN_FEATURES),
        "Whole families": families.head(SHOWN_FEATURES),
    }
    heights = [0.2 + 0.24 * len(table) for table in tables.values()]
    figure = Figure((7.0, 1.4 + sum(heights)))
    axes = figure.subplots(2, height_ratios=heights)
    for ax, (title, table) in zip(axes, tables.items(), strict=True):
        rows = range(len(table))
        ax.barh(rows, table["importance"], 0.7, color=_colour(result))
        ax.errorbar(table["importance"], rows, xerr=table["std"], fmt="none", color="black", lw=1)
        ax.axvline(0, color=GREY, linewidth=1)
        _name_rows(ax, [_short(name) for name in table.index])
        ax.set_title(title, loc="left")
    axes[-1].set_xlabel("Macro AUROC lost by shuffling, mean ± sd")
    return figure


def _spread(result: Evaluation) -> Figure:
    scores = result.scores
    values = [result.macro_auroc, *result.auroc.to_numpy().T, result.detection_auroc]
    figure = Figure((WIDTH, 0.9 + 0.42 * len(scores)))
    ax = figure.add_subplot(xlabel="AUROC")
    ax.hlines(range(len(scores)), scores["low"], scores["high"], "black", linewidth=1.2, zorder=3)
    _strips(ax, [_short(name) for name in scores.index], values, [_colour(result)] * len(scores))
    _chance_line(ax)
    return figure


def ladder_figure(ladder: pd.DataFrame) -> Figure:
    names = rung_names(ladder)
    colours = [BLUE, *[VERMILION] * (len(names) - 1)]
    with figure_style():
        figure = Figure((WIDTH, 0.9 + 0.5 * ladder.shape[1]))
        ax = figure.add_subplot(xlabel="Macro AUROC")
        _strips(ax, names, list(ladder.to_numpy().T), colours)
        _chance_line(ax)
    return figure


def _strips(
    ax: Axes,
    names: list[str],
    values: list[np.ndarray],
    colours: list[str],
    *,
    is_score: bool = True,
) -> None:
    """For each name, a row with a dot per split, their mean, and the mean in figures."""
    jitter = np.random.default_rng(0)
    for row, (own, colour) in enumerate(zip(values, colours, strict=False)):
        if np.isnan(own).all():
            continue
        heights = row + jitter.uniform(-0.25, 0.25, len(own)) * (len(own) > 1)
        ax.plot(own, heights, "o", color=colour, alpha=0.35, markersize=3.5, markeredgewidth=0)
        mean = np.nanmean(own)
        ax.plot(mean, row, "D", color="black", markersize=4.5, zorder=3, clip_on=False)
        shown = f"{mean:.3f}" if is_score else f"{float(f'{mean:.2g}'):g}"
        place = ax.get_yaxis_transform()
        ax.annotate(shown, (1, row), (6, 0), place, textcoords="offset points", va="center")
    _name_rows(ax, names)
    if is_score:
        ax.set_xlim(right=1.01)
    elif ax.lines:
        ax.set_xscale("log")
        low, high = np.log10(ax.dataLim.intervalx)
        decades = 10.0 ** np.arange(np.floor(low), np.floor(high) + 2)
        ax.set(xlim=decades[[0, -1]], xticks=decades[:: math.ceil(len(decades) / 4)])
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set(ylim=(len(names) - 0.5, -0.5), axisbelow=True)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")


def _chance_line(ax: Axes) -> None:
    ax.axvline(0.5, color=GREY, linestyle=":", linewidth=1)
    ax.set_xlim(left=min(0.47, ax.get_xlim()[0]))


def _curve(curve: pd.DataFrame) -> Figure:
    figure = Figure((5.5, 3.0))
    ax = figure.add_subplot(xlabel="Training bearings per class", ylabel="Macro AUROC")
    sizes = curve.columns.to_numpy()
    low, high = np.nanpercentile(curve, BAND, axis=0)
    ax.fill_between(sizes, low, high, color=BLUE, alpha=0.18, linewidth=0)
    ax.plot(sizes, curve.mean(), "o-", color=BLUE)
    for size, mean in curve.mean().items():
        ax.annotate(f"{mean:.3f}", (size, mean), (0, -13), textcoords="offset points", ha="center")
    if sizes[-1] > 2 * len(sizes):
        ax.set_xscale("log")
        ax.minorticks_off()
    ax.set_xticks(sizes, map(str, sizes))
    ax.set(ylim=(min(0.5, low.min() - 0.05), 1.01), xmargin=0.08, axisbelow=True)
    ax.grid(axis="y")
    return figure


def _confusion(result: Evaluation) -> Figure:
    counts = result.confusion
    fractions = counts.to_numpy() / np.maximum(1, counts.to_numpy().sum(axis=1, keepdims=True))
    names = [_short(name) for name in counts.columns]
    side = min(WIDTH, 1.5 + 0.6 * len(names) + 0.04 * max(map(len, names)))
    figure = Figure((side + 0.3, side))
    ax = figure.add_subplot(xlabel="Predicted class", ylabel="True class", aspect="equal")
    edges = np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(
        edges, edges, fractions, cmap="Oranges" if result.leaky else "Blues", vmin=0, vmax=1
    )
    for row, column in np.argwhere(counts.to_numpy()).tolist():
        ink = "white" if fractions[row, column] > 0.6 else "black"
        cell = f"{counts.to_numpy()[row, column]:,}\n{fractions[row, column]:.0%}"
        ax.text(column, row, cell, ha="center", va="center", color=ink)
    ax.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure


def _loss(splits: list[dict[str, list[float]]]) -> Figure:
    figure = Figure((5.5, 3.0))
    ax = figure.add_subplot(xlabel="Epoch", ylabel="Loss")
    names = list(dict.fromkeys(name for curves in splits for name in curves))
    handles = {}
    for curves in splits:
        for name, values in curves.items():
            colour = (BLUE, VERMILION, GREEN, GREY)[names.index(name) % 4]
            epochs = range(1, len(values) + 1)
            alpha = max(0.25, len(splits) ** -0.5)
            (handles[name],) = ax.plot(epochs, values, color=colour, alpha=alpha, linewidth=1.2)
    ax.legend(list(handles.values()), list(handles))
    ax.locator_params(axis="x", integer=True)
    ax.set_ylim(bottom=0)
    return figure


def _colour(result: Evaluation) -> str:
    return VERMILION if result.leaky else BLUE


def _short(name: str) -> str:
    return textwrap.wrap(name, MAX_NAME)[0] + "…" if len(name) > MAX_NAME else name
