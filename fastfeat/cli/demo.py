"""``fastfeat demo``."""

import shlex
from pathlib import Path
from typing import Annotated

import pandas as pd
from cyclopts import Parameter

import fastfeat as ff

NOTE = "`fastfeat demo` simulated these recordings. Running it again replaces what it wrote here.\n"


def demo(
    *, out: Annotated[Path, Parameter(name=("--out", "-o"))] = Path("fastfeat-demo"), seed: int = 0
) -> int:
    """Simulate bearings, evaluate a model on them, and monitor a failing pump.

    It writes a page for each. Nothing is downloaded.

    Example: `fastfeat demo -o my-demo`

    Parameters
    ----------
    out
        The folder for the recordings, their manifests, the table and the pages.
    seed
        Another seed gives other bearings.
    """
    from fastfeat.cli import main
    from fastfeat.cli.monitor import EXIT_STATUS

    note = out / "README.txt"
    ours = note.is_file() and note.read_bytes() == NOTE.encode()
    if not ours and out.exists() and any(out.iterdir()):
        raise FileExistsError(f"{out} holds other files: choose another folder with --out")
    (out / "recordings").mkdir(parents=True, exist_ok=True)
    note.write_bytes(NOTE.encode())

    manifest, table, plant = (out / n for n in ("manifest.csv", "features.parquet", "plant.csv"))
    fleet = ff.datasets.simulated(seed=seed)
    _write(fleet, manifest, ["bearing", "label", "rpm", "geometry"])
    machines = [
        ff.datasets.simulated_run(fault, machine=name, n_snapshots=60, seed=2 * seed + number)
        for number, (name, fault) in enumerate({"pump": "outer", "fan": "healthy"}.items())
    ]
    _write(pd.concat(machines), plant, ["machine", "point", "time", "rpm", "geometry", "unit"])
    print(
        f"Simulated {fleet['bearing'].nunique()} bearings, and 60 days of a fan and a failing "
        f"pump, in {out}"
    )
    for command in (
        ["extract", manifest, "-o", table],
        ["evaluate", table, "--n-splits", 10, "--report", out / "report.html"],
        ["monitor", plant, "--report", out / "plant.html"],
    ):
        arguments = list(map(str, command))
        print(f"\n$ fastfeat {shlex.join(arguments)}", flush=True)
        if (status := main(arguments)) not in (0, *EXIT_STATUS.values()):
            return status
    return 0


def _write(recordings: pd.DataFrame, manifest: Path, columns: list[str]) -> None:
    """Write WAV files and a manifest, so that the rest runs as it would on real recordings."""
    from scipy.io import wavfile

    paths = "recordings/" + recordings["recording"].str.replace(" ", "-") + ".wav"
    for path, fs, signal in zip(paths, recordings["fs"], recordings["signal"], strict=True):
        wavfile.write(manifest.parent / path, round(fs), signal.astype("float32"))
    recordings.assign(path=paths)[["path", *columns]].to_csv(manifest, index=False)
