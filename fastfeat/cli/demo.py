"""``fastfeat demo``."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fastfeat as ff

NOTE = "`fastfeat demo` simulated these recordings. Running it again replaces what it wrote here.\n"


def demo(
    *, out: Annotated[Path, Parameter(name=("--out", "-o"))] = Path("fastfeat-demo"), seed: int = 0
) -> int:
    """Simulate bearings, extract features, evaluate them and write a report. Nothing is downloaded.

    Example: `fastfeat demo -o my-demo`

    Parameters
    ----------
    out
        The folder for the recordings, their manifest, the table and the report.
    seed
        Another seed gives other bearings.
    """
    from fastfeat.cli import main

    manifest, table, report = (out / n for n in ("manifest.csv", "features.parquet", "report.html"))
    _simulate(manifest, seed)
    for command in (["extract", manifest, "-o", table], ["evaluate", table, "--report", report]):
        arguments = list(map(str, command))
        print(f"\n$ fastfeat {shlex.join(arguments)}", flush=True)
        if status := main(arguments):
            return status
    return 0


def _simulate(manifest: Path, seed: int) -> None:
    """Write WAV files and a manifest, so that the rest runs as it would on real recordings."""
    from scipy.io import wavfile

    folder = manifest.parent
    note = folder / "README.txt"
    ours = note.is_file() and note.read_bytes() == NOTE.encode()
    if not ours and folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} holds other files: choose another folder with --out")
    fleet = ff.datasets.simulated(seed=seed)
    fleet["path"] = "recordings/" + fleet["recording"] + ".wav"
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    note.write_bytes(NOTE.encode())
    for path, fs, signal in zip(fleet["path"], fleet["fs"], fleet["signal"], strict=True):
        wavfile.write(folder / path, round(fs), signal.astype("float32"))
    fleet[["path", "bearing", "label", "rpm", "geometry"]].to_csv(manifest, index=False)
    print(f"Simulated {len(fleet)} recordings of {fleet['bearing'].nunique()} bearings in {folder}")
