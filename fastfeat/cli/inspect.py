"""``fastfeat inspect``."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table

from fastfeat._files import shared_folder, write_json
from fastfeat.cli.options import NOTHING_KNOWN, Known
from fastfeat.cli.output import check_outputs, progress_bar, save_figure
from fastfeat.errors import BatchLog, printable

if TYPE_CHECKING:
    from fastfeat.inspection import SignalSummary

MAX_ROWS = 40


def inspect(
    source: str,
    /,
    *,
    plot: Path | None = None,
    zoom: tuple[float, float] | None = None,
    seconds: tuple[float, float] | None = None,
    json: Path | None = None,
    known: Known = NOTHING_KNOWN,
) -> None:
    """Show what was read: channels, rate, length, units and flags.

    Flags are counted over windows of one second. The exit status is 3 if only some files were read.

    Example: `fastfeat inspect pump.wav --plot pump.png`

    Parameters
    ----------
    source
        A file, a folder, a pattern or a manifest.
    plot
        Draw one file's waveform, spectrum and envelope spectrum to this .png, .svg or .pdf file.
        With a speed and a geometry, the fault frequencies are marked.
    zoom
        Draw both spectra from LOW to HIGH in Hz.
    seconds
        Draw only this stretch of the recording, given as START STOP.
    json
        Write every signal's summary to this file.
    """
    from fastfeat.datasets import resolve_source
    from fastfeat.inspection import inspect_recordings

    check_outputs([source, known.assets], plot=plot, json=json)
    if (zoom or seconds) and not plot:
        raise ValueError("--zoom and --seconds choose what is drawn: give --plot too")
    manifest = resolve_source(source, **vars(known))
    n_files = manifest["path"].nunique() if "signal" not in manifest else 0
    if plot and n_files != 1:
        raise ValueError(f"--plot draws one recording, but {source} has several")
    with progress_bar("Reading") as progress:
        signals = inspect_recordings(manifest, log := BatchLog(), progress)
    if json:
        write_json(json, {"signals": list(map(dataclasses.asdict, signals)), **vars(log)})
    if signals:
        _show(signals, log.notes)
    BatchLog(log.failures).conclude(any_usable=bool(signals))
    if plot:
        from fastfeat.report.signals import plot_file

        save_figure(plot_file(manifest, seconds, zoom), plot)


def _show(signals: list[SignalSummary], left_out: dict[str, list[str]]) -> None:
    # File and channel names are the user's text, not markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    folder = len(shared_folder([signal.path for signal in signals]))
    many = len(signals) > MAX_ROWS
    shown = [signal for signal in signals if signal.flags or not many]
    if shown:
        console.print(_table(shown[:MAX_ROWS], folder))
    notes = [f"{path[folder:]}: {note}" for path, notes in left_out.items() for note in notes]
    lines = notes if len(notes) <= 10 else [*notes[:10], "(--json lists the other notes)"]
    lines += _totals(signals)
    if many:
        lines.append(f"The table has {min(len(shown), MAX_ROWS)} flagged signals: --json has all.")
    console.print(printable("\n".join(lines)), soft_wrap=True)


def _table(signals: list[SignalSummary], folder: int) -> Table:
    texts = [Column(name, overflow="fold") for name in ("file", "channel", "unit")]
    numbers = [Column(name, justify="right") for name in ("Hz", "samples", "s", "mean", "rms")]
    table = Table(*texts, *numbers, "flagged windows", box=None, pad_edge=False)
    for signal in signals:
        table.add_row(
            *map(printable, (signal.path[folder:], signal.channel, signal.unit)),
            f"{signal.fs:,.10g}" if signal.fs else "?",
            f"{signal.n_samples:,}",
            f"{signal.n_samples / signal.fs:,.2f}" if signal.fs else "?",
            f"{signal.mean:.3g}",
            f"{signal.rms:.3g}",
            ", ".join(f"{name} {n}/{signal.n_windows}" for name, n in signal.flags.items()),
        )
    return table


def _totals(signals: list[SignalSummary]) -> list[str]:
    rates = Counter(signal.fs for signal in signals)
    n_files, lines = len({signal.path for signal in signals}), []
    if n_files > 1:
        lengths = [signal.n_samples for signal in signals]
        flagged = Counter(name for signal in signals for name in signal.flags)
        by_rate = (f"{n:,} at {fs:,.10g} Hz" for fs, n in rates.most_common(10) if fs)
        lines += [
            f"{len(signals):,} signals in {n_files:,} files, "
            f"of {min(lengths):,} to {max(lengths):,} samples.",
            f"Rates: {', '.join(by_rate) or 'none stated'}.",
            f"Flagged: {', '.join(f'{n:,} {name}' for name, n in flagged.items()) or 'none'}.",
        ]
    if rates[None]:
        lines.append(f"No sample rate for {rates[None]:,} signal(s): give --fs, or an fs column.")
    return lines
