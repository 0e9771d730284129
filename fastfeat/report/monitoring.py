"""The page of a plant: its points worst first, their trends, and their spectra then and now."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from fastfeat._files import HTML, PathLike, check_overwrite
from fastfeat._validation import as_list
from fastfeat.errors import FILE_ERRORS, abbreviate, cause_of
from fastfeat.extraction.raw import read_windows
from fastfeat.features.levels import HARMONICS, SERIES, amplitude_spectrum, envelope_band
from fastfeat.manifest.names import name_key
from fastfeat.monitoring.baseline import CLEAR_SCORE, STOP
from fastfeat.monitoring.result import PARTS, STATES, Monitoring, full_name, time_text
from fastfeat.report.diagnosis import COLOURS
from fastfeat.report.style import GREY, Figure, compact_legend, figure_style, panel, thinned
from fastfeat.report.template import RankedRow, write_page
from fastfeat.signal.envelope import envelope_spectrum
from fastfeat.signal.geometry import as_geometry
from fastfeat.signal.windowing import windows

TONES = dict(zip(STATES, ("red", "amber", "violet", "blue", "grey", "grey", "green"), strict=True))
TITLES = {fault: f"Impacts on the {part}" for fault, part in PARTS.items()} | {
    "impacts": "Repeating impacts",
    "steady_rms": "Overall vibration",
    "velocity_rms": "Velocity",
}
SHADES = {"warning": "#e69f00", "danger": "#c62828", "hears": "#56b4e9"}
INK = "#1c2024"
MAX_DRAWN = 12

_CAPTIONS = dict.fromkeys(PARTS, "They rise early when this part is damaged.") | {
    "impacts": "The clearest that repeat at a steady rate, whatever their cause.",
    "steady_rms": "The RMS acceleration, without stray spikes. It rises with wear, and with load.",
    "velocity_rms": "It rises with unbalance, misalignment and looseness.",
}
_HEARD = "Its limits raise no alarm while the same vibration is stronger at the point it hears. "
_DATE_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"]
_NOT_RUNNING = ["stopped", "no signal"]
_SPARK_POINTS = 40
_DRAWN_SAMPLES = 2**18
_SHAFT_ORDERS = 10.5


class _Snapshot(NamedTuple):
    """A recording to draw, with its row of the trends."""

    samples: np.ndarray
    fs: float
    row: Any
    label: str
    colour: str


def write_monitoring(
    result: Monitoring,
    path: PathLike,
    *,
    points: str | Iterable[str] | None = None,
    title: str = "Machine condition",
) -> None:
    """Write what :func:`fastfeat.monitor` found as one page that needs no network.

    It lists every point, worst first, and draws the trends of some. Their spectra then and now
    are drawn too, where the recordings are still at hand.

    Parameters
    ----------
    result : Monitoring
        From ``monitor``.
    path : path or URL
        The HTML file to write.
    points : str or list of str, optional
        The points or machines to draw. By default the twelve worst points.
    title : str
        The page's heading.

    Examples
    --------
    >>> write_monitoring(ff.monitor(ff.datasets.simulated_run(n_snapshots=30)), "plant.html")
    """
    check_overwrite(path, HTML)
    status, trends = result.status, _with_early_stops(result.trends)
    drawn = _chosen(status, points)
    places: dict[Any, Any] = trends.groupby(["machine", "point"], dropna=False).indices
    rows_of = {(str(machine), point): rows for (machine, point), rows in places.items()}
    channels, running = trends["channel"].cat.codes.to_numpy(), ~trends["state"].isin(_NOT_RUNNING)
    ranking = []
    for number, point in enumerate(status.to_dict("records")):
        indicator = point["indicator"] if point["indicator"] in TITLES else "steady_rms"
        rows = rows_of[str(point["machine"]), point["point"]]
        levels, baselines = (trends[indicator + end].to_numpy() for end in ("", "_baseline"))
        # Of several channels, the one that has risen most.
        rises = np.nan_to_num(levels[rows] / baselines[rows])
        rows = rows[channels[rows] == channels[rows[rises.argmax()]]]
        spark = _spark(levels[rows][running.to_numpy()[rows]])
        row = RankedRow(
            full_name(point), point["state"], TONES[point["state"]], point["reason"], spark
        )
        if drawn[number]:
            with figure_style():
                own = trends.iloc[rows].sort_values("time", kind="stable")
                figures, note = _figures(result, own, indicator)
                row.note = _HEARD * (row.state == "hears") + note
                row.add_figures(f"point{number}", figures)
        ranking.append(row)
    alarms = [
        {
            "name": full_name(alarm),
            "level": alarm["level"],
            "what": TITLES[alarm["indicator"]].lower(),
            "raised": time_text(alarm["raised"]),
            "cleared": None if pd.isna(alarm["cleared"]) else time_text(alarm["cleared"]),
        }
        for alarm in result.alarms[::-1].to_dict("records")
    ]
    write_page(
        "monitoring.html",
        path,
        title=title,
        rows=ranking,
        alarms=alarms,
        failures=result.failures,
        numbered=_are_channels(trends),
        first=time_text(trends["time"].min()),
        last=time_text(trends["time"].max()),
    )


def _with_early_stops(trends: pd.DataFrame) -> pd.DataFrame:
    """Stops before the first baseline show only in hindsight, and would squash the charts."""
    silent = (trends["state"] == "learning") & (trends["running"] == 0)
    usual = trends.groupby(["machine", "point", "channel"], dropna=False)["steady_rms_baseline"]
    stood = silent & (trends["steady_rms"] < usual.bfill() / STOP)
    return trends.assign(state=trends["state"].mask(stood, "stopped"))


def _are_channels(trends: pd.DataFrame) -> bool:
    """Whether the points are only the numbers of several channels, counted from 0."""
    points, channels = (trends[name].cat.categories.tolist() for name in ("point", "channel"))
    return points == channels and points[:2] == ["0", "1"]


def _chosen(status: pd.DataFrame, points: str | Iterable[str] | None) -> np.ndarray:
    if points is None:
        return np.arange(len(status)) < MAX_DRAWN
    names = status[["point", "machine"]].map(name_key, na_action="ignore")
    wanted = {name_key(name): name for name in as_list("points", points)}
    for key, name in wanted.items():
        if not (names == key).any(axis=None):
            known = abbreviate(status["point"].unique().tolist(), 5)
            raise ValueError(f"there is no point or machine {name!r}: the points are {known}")
    return names.isin(list(wanted)).any(axis=1).to_numpy()


def _spark(levels: np.ndarray) -> str:
    """A path in a box of 120 by 30, on a log scale that spans a factor of 4 at least."""
    heights = np.log(levels[levels > 0])
    if len(heights) < 2:
        return ""
    step = -(-len(heights) // _SPARK_POINTS)
    heights = np.median(heights[len(heights) % step :].reshape(-1, step), axis=1)
    y = 28 - 26 * (heights - heights.min()) / max(np.ptp(heights), np.log(4))
    return "M" + " ".join(f"{a:.0f},{b:.1f}" for a, b in np.c_[np.linspace(0, 120, len(y)), y])


def _figures(result: Monitoring, trends: pd.DataFrame, lead: str) -> tuple[list[Figure], str]:
    """The panels of one channel, and a note on them."""
    scores = {name: trends[f"{name}_score"].tail(10).median() for name in SERIES}
    # Lines that do not stand out would only suggest a culprit.
    clear = [name for name in SERIES if scores[name] >= CLEAR_SCORE]
    names = [lead, "steady_rms", *clear[: lead not in SERIES]]
    names += ["velocity_rms"] * bool(lead not in SERIES or trends["zone"].notna().any())
    figures = [_trend(trends, name) for name in dict.fromkeys(names) if (trends[name] > 0).any()]
    channel = trends["channel"].iloc[0]
    note = f"Channel {channel}. " * (
        pd.notna(channel) and channel not in ("0", trends["point"].iloc[0])
    )
    try:
        snapshots = _then_and_now(result, trends)
    except FILE_ERRORS as error:
        return figures, f"{note}No spectra, as the recording could not be read: {cause_of(error)}."
    if snapshots:
        geometry = result.table.iloc[snapshots[-1].row.name].get("geometry")
        figures += [_envelopes(snapshots, geometry, lead), _spectra(snapshots, lead)]
    return figures, note


def _unit(row: Any) -> str:
    return " (g)" if row["in_g"] == 1 else ""


def _plain_log_scale(ax: Axes) -> None:
    ax.set_yscale("log")
    decades = np.ptp(np.log10(ax.get_ylim()))
    steps = (1, 1.5, 2, 3, 5, 7) if decades < 1 else (1, 2, 5) if decades < 2.5 else (1,)
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=steps))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_locator(ticker.NullLocator())


def _trend(trends: pd.DataFrame, name: str) -> Figure:
    running = trends[~trends["state"].isin(_NOT_RUNNING)]
    unit = " (mm/s)" if name == "velocity_rms" else _unit(trends.max(numeric_only=True))
    figure, ax = panel(TITLES[name] + unit, _CAPTIONS[name])
    x, ticks = trends["time"].to_numpy(), ax.xaxis
    if trends["time"].dtype.kind == "M":
        x, zone = dates.date2num(trends["time"].array), trends["time"].dt.tz
        ticks.set_major_locator(locator := dates.AutoDateLocator(zone, minticks=3, maxticks=7))
        zeros, offsets = (
            ["", "%Y", "%d %b", *_DATE_TICKS[2:5]],
            ["", *["%Y"] * 3, *["%d %b %Y"] * 2],
        )
        formatter = dates.ConciseDateFormatter(locator, zone, _DATE_TICKS, offsets, zeros)
        ticks.set_major_formatter(formatter)
    else:
        ax.set_xlabel("running number", labelpad=1)
    ran = trends.index.isin(running.index)
    ax.plot(*thinned(x[ran], running[name].to_numpy(), 300), color=INK, lw=0.8, zorder=3)
    ax.plot(x[ran][-1:], running[name].iloc[-1:], "o", color=INK, markersize=3)
    for kind in ("danger", "warning", "baseline"):
        if (limits := running[f"{name}_{kind}"].to_numpy()).size and (limits > 0).any():
            style: dict[str, Any] = {
                "color": SHADES.get(kind, GREY),
                "ls": "-" if kind == "baseline" else "--",
            }
            ax.plot(*thinned(x[ran], limits, 300), lw=1, label=kind, **style)
    states = trends["state"].astype("str").where(ran).ffill().to_numpy()
    changes = np.flatnonzero(np.r_[True, states[1:] != states[:-1]])
    for start, stop in zip(changes, [*changes[1:], len(x) - 1], strict=True):
        if states[start] in SHADES:
            ax.axvspan(x[start], x[stop], color=SHADES[states[start]], alpha=0.13, lw=0)
    if not ran.all():
        gaps = x[~ran][:: len(x) // 300 + 1]
        at_bottom: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": GREY}
        ax.plot(gaps, np.full(len(gaps), 0.02), "|", label="off", **at_bottom)
    ax.margins(x=0.01)
    _plain_log_scale(ax)
    if ax.get_legend_handles_labels()[0]:
        low, high = ax.get_ylim()
        ax.set_ylim(low, high * (high / low) ** 0.12)
        _plain_log_scale(ax)
        ax.legend(loc="upper left", ncols=4, borderpad=0, columnspacing=1, fontsize="small")
    return figure


def _then_and_now(result: Monitoring, trends: pd.DataFrame) -> list[_Snapshot]:
    """One of the baseline's snapshots, if it is still at hand, and one of the last."""
    running = trends[~trends["state"].isin(_NOT_RUNNING)]
    if running.empty:
        return []
    spikes = (running["rms"] / running["steady_rms"]).round(1)
    now = running.iloc[-1 - int(spikes.iloc[:-4:-1].argmin())]
    learned = running[(running["state"] == "learning") & (running["time"] < now["time"])]
    alike = learned[np.isclose(learned["rpm_used"], now["rpm_used"], rtol=0.15, equal_nan=True)]
    earlier = (alike if len(alike) else learned).index[::-1][:5]
    then = [running.loc[spikes[earlier].idxmin()]] if len(earlier) else []
    snapshots = []
    for row, word, colour in [(row, "then", "#56b4e9") for row in then] + [(now, "now", INK)]:
        window = result.table.iloc[[row.name]]
        try:
            samples = read_windows(window, result.manifest)[0, :_DRAWN_SAMPLES].astype(float)
        except FILE_ERRORS:
            if row is now:
                raise
            continue
        if samples.std() > 0:
            samples *= row["rms"] / samples.std()  # In the unit of the levels.
            label = f"{word}: {time_text(row['time'], clock=False)}"
            snapshots.append(_Snapshot(samples, window["fs"].item(), row, label, colour))
    return snapshots


def _draw_orders(ax: Axes, snapshot: _Snapshot, hertz: np.ndarray, amplitudes: np.ndarray) -> None:
    """Over multiples of the shaft's speed, if that is known. The later one lies behind."""
    shaft = snapshot.row["rpm_used"] / 60
    x = hertz / shaft if shaft > 0 else hertz
    style: dict[str, Any] = {
        "color": snapshot.colour,
        "lw": 0.8,
        "zorder": 2 if snapshot.colour == INK else 3,
    }
    ax.plot(*thinned(x, amplitudes, 400), label=snapshot.label, **style)
    ax.set_xlabel("multiples of shaft speed" if shaft > 0 else "Hz", labelpad=1)
    ax.margins(x=0)


def _envelopes(snapshots: list[_Snapshot], geometry: Any, lead: str) -> Figure:
    now = snapshots[-1].row
    shaft = now["rpm_used"] / 60
    orders = as_geometry(geometry).orders if pd.notna(geometry) and shaft > 0 else {}
    caption = (
        "Damage shows as evenly spaced peaks" + ", under its part's marks" * bool(orders) + "."
    )
    figure, ax = panel("Envelope spectrum" + _unit(now), caption)
    if lead in orders and now[f"{lead}_score"] >= CLEAR_SCORE:
        # The marks go where the lines were found, since the signal may not show the speed.
        orders = {f: o * now[f"{lead}_hz"] / shaft / orders[lead] for f, o in orders.items()}
    top = shaft * max(orders.values()) if orders else 300
    if lead == "impacts" and now["impacts_hz"] > 0:
        top = max(top * bool(orders), now["impacts_hz"])
    for snapshot in snapshots:
        reach = (
            (HARMONICS + 0.3)
            * top
            * np.nan_to_num(snapshot.row["rpm_used"] / now["rpm_used"], nan=1)
        )
        band = envelope_band(snapshot.fs)
        found = envelope_spectrum(snapshot.samples, fs=snapshot.fs, band=band, max_frequency=reach)
        _draw_orders(ax, snapshot, *found)
    ax.set_ylim(0, 1.45 * ax.get_ylim()[1])
    for place, (fault, order) in enumerate(orders.items()):
        marks, height = order * np.arange(1, HARMONICS + 1), 0.86 - 0.035 * place
        style: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": COLOURS[fault]}
        ax.plot(marks, [height] * HARMONICS, "v", markersize=4, label=fault, **style)
        if fault == lead:
            ax.vlines(marks, 0, height, lw=4, alpha=0.25, zorder=1, **style)
    compact_legend(ax)
    return figure


def _spectra(snapshots: list[_Snapshot], lead: str) -> Figure:
    """The shaft's orders if it is the velocity that rose, and else all frequencies, averaged."""
    figure, ax = panel(
        "Spectrum" + _unit(snapshots[-1].row),
        "The vibration at each frequency" + ", then and now" * (len(snapshots) > 1) + ".",
    )
    for snapshot in snapshots:
        n = len(snapshot.samples)
        length = n if lead == "velocity_rms" else min(n, max(256, min(n // 16, 1024)))
        amplitudes = np.sqrt((amplitude_spectrum(windows(snapshot.samples, length)) ** 2).mean(0))
        hertz = np.arange(len(amplitudes)) * snapshot.fs / length
        if lead == "velocity_rms":
            shown = hertz <= (_SHAFT_ORDERS * np.nan_to_num(snapshot.row["rpm_used"]) / 60 or 1000)
            _draw_orders(ax, snapshot, hertz[shown], amplitudes[shown])
        else:
            ax.plot(hertz[1:], amplitudes[1:], color=snapshot.colour, lw=0.8, label=snapshot.label)
            ax.set_xlabel("Hz", labelpad=1)
            ax.margins(x=0, y=0.15)
    if lead == "velocity_rms":
        ax.set_ylim(0, 1.15 * ax.get_ylim()[1])
    else:
        _plain_log_scale(ax)
    compact_legend(ax)
    return figure
