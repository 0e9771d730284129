"""Reading files and flagging windows, each beside its peer: ``python -m bench.reading``."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
from scipy.io import wavfile

import fastfeat as ff
from bench.timing import cpu_name, data_folder, least_seconds, show


def compare(
    what: str, ours: Callable[[], object], theirs: Callable[[], object], target: float, rounds: int
) -> bool:
    seconds = least_seconds({"ours": ours, "theirs": theirs}, rounds)
    what = f"{what} ({1e3 * seconds['ours']:.3g} ms)"
    return show(what, seconds["ours"] / seconds["theirs"], target, at_most=True)


def text(folder: Path, rng: np.random.Generator) -> list[bool]:
    def against_pandas(what: str, path: Path, target: float, rounds: int) -> bool:
        what = f"{what} / pandas.read_csv"
        return compare(what, lambda: ff.read(path), lambda: pd.read_csv(path), target, rounds)

    rows = pd.DataFrame(rng.normal(size=(26_400, 4)), columns=list("abcd"))
    block = rows.to_csv(index=False, header=False, float_format="%.6f")
    (folder / "large.csv").write_text("a,b,c,d\n" + block * 100)
    small = rows[:2560].round(3)
    small.to_csv(folder / "small.csv", index=False)
    timed = small[["a", "b"]].set_axis(np.arange(2560) / 25_600).rename_axis("time")
    timed.to_csv(folder / "timed.csv")
    femto = data_folder() / "samples/femto/acc_00002.csv"
    return [
        against_pandas("CSV, 100 MB", folder / "large.csv", 1.0, 3),
        against_pandas("CSV, 2,560 rows", folder / "small.csv", 1.5, 200),
        against_pandas("CSV, 2,560 rows with times", folder / "timed.csv", 1.5, 200),
        against_pandas("CSV, FEMTO's 2,560 rows", femto, 1.5, 200),
    ]


def matlab() -> list[bool]:
    files = {
        "MAT, CWRU": data_folder() / "cwru/105.mat",
        "MAT, MFPT's compressed struct": data_folder() / "samples/mfpt/OuterRaceFault_vload_7.mat",
    }
    return [
        compare(f"{what} / SciPy", lambda p=p: ff.read(p), lambda p=p: scipy.io.loadmat(p), 1.2, 50)
        for what, p in files.items()
    ]


def wav(folder: Path, rng: np.random.Generator) -> list[bool]:
    met, path = [], folder / "signal.wav"
    for n, channels in ((2048, 1), (48_000, 1), (48_000, 2), (2_880_000, 2)):
        wavfile.write(path, 48_000, rng.integers(-9999, 9999, (n, channels), dtype=np.int16))
        what = f"WAV, {n:,} x {channels} / SciPy and scaling"
        rounds = 20 if n > 10**6 else 1000
        met.append(
            compare(what, lambda: ff.read(path), lambda: wavfile.read(path)[1] / 32768, 1.2, rounds)
        )
    return met


def flags(rng: np.random.Generator) -> list[bool]:
    noise = rng.normal(size=(400, 12_000))
    cwru = ff.windows(ff.read(data_folder() / "cwru/105.mat").data, 2048).copy()
    ims = ff.windows(ff.read(data_folder() / "samples/ims/2004.02.12.10.32.39").data, 2048).copy()
    met = []
    for what, x in (("noise", noise), ("CWRU", cwru), ("IMS, coarsely quantised", ims)):
        seconds = least_seconds(
            {
                "flags": lambda x=x: ff.quality_flags(x, n_jobs=1),
                "statistics": lambda x=x: ff.statistics(x, fs=12_000, n_jobs=1),
            },
            rounds=20,
        )
        what = f"Flags / statistics, {what} ({1e9 * seconds['flags'] / x.size:.2f} ns a sample)"
        met.append(show(what, seconds["flags"] / seconds["statistics"], 0.2, at_most=True))
    return met


def main() -> int:
    print(f"{cpu_name()}. Each figure is fastfeat's time over the other's.")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        met = [*text(Path(name), rng), *matlab(), *wav(Path(name), rng), *flags(rng)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
