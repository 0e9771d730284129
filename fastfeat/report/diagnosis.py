"""Draw a diagnosis: the envelope spectrum with each fault's lines marked, and their measures."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from fastfeat.report.style import (
    BLUE,
    GREEN,
    GREY,
    PANEL,
    VERMILION,
    Figure,
    compact_legend,
    figure_style,
    panel,
    thinned,
)
from fastfeat.signal.conclusion import Diagnosis
from fastfeat.signal.evidence import FAULT_DEPTH, FAULT_SCORES
from fastfeat.signal.faults import HARMONICS

COLOURS = {"inner": BLUE, "outer": VERMILION, "ball": GREEN, "cage": "#cc79a7"}


def plot_diagnosis(diagnosis: Diagnosis, title: str = "") -> Figure:
    """Draw what :func:`fastfeat.diagnose` saw.

    Parameters
    ----------
    diagnosis : Diagnosis
        The result of ``diagnose``, or the ``worst`` of ``diagnose_all``.
    title : str
        What to call the recording.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``.savefig(path)``.

    Examples
    --------
    >>> import fastfeat as ff
    >>> found = ff.diagnose(ff.simulate("outer"), fs=12_000, rpm=1800, geometry="6205")
    >>> plot_diagnosis(found, "pump").get_suptitle()
    'pump: outer'
    """
    heading = f"{title}: {diagnosis.verdict}" if title else diagnosis.verdict.capitalize()
    reason = textwrap.fill(diagnosis.reason, 125)
    with figure_style():
        figure = Figure((11, 1 if diagnosis.spectrum is None else 4.8), dpi=120)
        figure.suptitle(heading, x=0.01, ha="left", fontweight="bold")
        if diagnosis.spectrum is None:
            figure.text(0.01, 0.65, reason, va="top", fontsize=10)
            return figure
        panels = [["spectrum", "score"], ["spectrum", "depth"]]
        axes = figure.subplot_mosaic(panels, width_ratios=(4.5, 1))  # type: ignore[arg-type]
        _draw_spectrum(spectrum := axes["spectrum"], diagnosis)
        spectrum.set_title(reason, loc="left")
        spectrum.set_xlabel(f"frequency (Hz). {_method(diagnosis)}")
        spectrum.set_ylabel("amplitude over local median")
        spectrum.legend(loc="upper right", ncols=5, borderaxespad=0)
        _draw_measures(axes["score"], axes["depth"], diagnosis)
        axes["score"].set_title("A fault passes both limits", loc="left")
    return figure


def diagnosis_panels(diagnosis: Diagnosis) -> list[Figure]:
    """The same in small figures for a page, with the speed if it changed. None if unjudged."""
    if diagnosis.spectrum is None:
        return []
    caption = f"Peaks under the marks of one part show damage to it. {_method(diagnosis)}"
    spectrum, ax = panel("Envelope spectrum (times the noise)", caption)
    _draw_spectrum(ax, diagnosis)
    ax.set_xlabel("Hz", labelpad=1)
    compact_legend(ax)
    measures = Figure(PANEL, label="A fault is named if its bars pass both dashed limits.")
    measures.suptitle("Evidence for each part", x=0.115, ha="left", size=10, weight="bold")
    score, depth = measures.subplots(1, 2)
    _draw_measures(score, depth, diagnosis)
    figures, (seconds, speeds) = [spectrum, measures], diagnosis.speeds
    if (np.abs(speeds / diagnosis.rpm - 1) > 0.01).any():
        figure, ax = panel("Shaft speed (rpm)", "The spectrum is of the clearest few seconds.")
        ax.plot(seconds, speeds, ".-", color="#222222", linewidth=0.8)
        ax.set_xlabel("s", labelpad=1)
        figures.append(figure)
    return figures


def _method(diagnosis: Diagnosis) -> str:
    assert diagnosis.band is not None
    low, high = diagnosis.band
    speed = f"{diagnosis.rpm:,.0f} rpm, as {'measured' if diagnosis.speed_shown else 'stated'}"
    return f"The envelope is that of {low:,.0f} to {high:,.0f} Hz. The shaft's speed is {speed}."


def _draw_spectrum(ax: Axes, diagnosis: Diagnosis) -> None:
    assert diagnosis.spectrum is not None
    frequencies, ratios = diagnosis.spectrum
    ax.plot(*thinned(frequencies, np.sqrt(ratios), 1000), color="#222222", linewidth=0.8)
    top = np.sqrt(max(ratios.max(), np.expm1(FAULT_SCORES[0] + 1)))
    for row, (fault, line) in enumerate(diagnosis.lines.items()):
        found = (
            diagnosis.scores[fault] >= FAULT_SCORES[row] and diagnosis.depths[fault] >= FAULT_DEPTH
        )
        marks, height = line * np.arange(1, HARMONICS + 1), top * (1.2 - 0.05 * row)
        colour, alpha = COLOURS[fault], 0.3 if found else 0.45
        ax.vlines(marks, 0, height, colour, linewidth=4 if found else 0.7, alpha=alpha, zorder=1)
        style = {"color": colour, "markersize": 5, "label": f"{fault} {line:.1f} Hz"}
        ax.plot(marks, [height] * HARMONICS, "v", **style)  # type: ignore[arg-type]
    shaft = diagnosis.rpm / 60
    right = min(frequencies[-1], (HARMONICS + 0.3) * max(diagnosis.lines.values()))
    ticks = np.arange(shaft, right, shaft)
    ax.plot(ticks, 0 * ticks, "|", color=GREY, clip_on=False, label="shaft")
    ax.set(xlim=(0, right), ylim=(0, 1.4 * top))


def _draw_measures(score: Axes, depth: Axes, diagnosis: Diagnosis) -> None:
    _draw_bars(score, diagnosis.scores, FAULT_SCORES[: len(COLOURS)], "score", ".1f")
    _draw_bars(depth, diagnosis.depths, np.full(len(COLOURS), FAULT_DEPTH), "depth", ".2f")


def _draw_bars(
    ax: Axes, by_fault: dict[str, float], limits: np.ndarray, name: str, style: str
) -> None:
    values, places = np.nan_to_num(list(by_fault.values())), np.arange(len(by_fault))
    bars = ax.bar(list(by_fault), values, color=[COLOURS[fault] for fault in by_fault])
    ax.bar_label(bars, [format(value, style) if value else "" for value in values])
    ax.hlines(limits, places - 0.5, places + 0.5, GREY, "dashed", linewidth=1, zorder=0)
    ax.set(ylim=(0, 1.2 * max(1.5 * limits[0], *values)), ylabel=name)
