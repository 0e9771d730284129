"""The fault tools beside their targets: ``python -m bench.faults [speed] [scores] [verdicts]``.

With no argument it runs all three, which takes a few minutes.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

import fastfeat as ff
from bench.recordings import FS, cwru_windows
from bench.timing import cpu_name, data_folder, least_seconds, show
from fastfeat.signal.geometry import CATALOGUE
from tests.reference.faults import paper_peaks, paper_spectrum
from tests.signal import real_cases
from tests.signal.rigs import random_case

MACHINE = {"fs": FS, "rpm": 1797, "geometry": "6205", "n_jobs": 1}
SPEED_ERRORS = (-0.08, -0.05, 0, 0.05, 0.08)


def scipy_recipe(windows: np.ndarray) -> list[np.ndarray]:
    """The paper's envelope features, filtered and transformed 16 windows at a time."""
    lines = CATALOGUE["6205"].frequencies(1797).values()
    blocks = np.array_split(windows, -(-len(windows) // 16))
    return [paper_peaks(row, lines) for block in blocks for row in paper_spectrum(block, FS)]


def speed() -> None:
    from pysdkit.utils import fast_kurtogram

    print(f"One thread of {cpu_name()}")
    windows = np.tile(cwru_windows(FS), (2, 1))
    families = {
        recipe: ff.FaultBands(**MACHINE, recipe=recipe) for recipe in ("comb", "vieira2025")
    }
    rivals = {name: lambda f=family: f.transform(windows) for name, family in families.items()}
    seconds = least_seconds(rivals | {"SciPy": lambda: scipy_recipe(windows)}, rounds=9)
    print(", ".join(f"{name} {1e6 * s / len(windows):.0f} µs" for name, s in seconds.items()))
    show("FaultBands against the paper's recipe in SciPy", seconds["SciPy"] / seconds["comb"], 5)

    for n in (12_000, 120_000):
        x = windows.ravel()[:n]
        seconds = least_seconds(
            {
                "ours": lambda x=x: ff.kurtogram(x, fs=FS, levels=6, n_jobs=1),
                "PySDKit": lambda x=x: fast_kurtogram(x, nlevel=6, fs=FS),
            }
        )
        what = f"Kurtogram of {n:,} samples ({1e3 * seconds['ours']:.2f} ms) against PySDKit"
        show(what, seconds["PySDKit"] / seconds["ours"], 3)

    others = {
        "diagnose": lambda: ff.diagnose(x, **MACHINE),
        "order_track": lambda: ff.order_track(x, fs=FS, rpm=(1500, 1800), n_jobs=1),
        "spectral_kurtosis": lambda: ff.spectral_kurtosis(x, fs=FS, n_jobs=1),
        "velocity_rms": lambda: ff.velocity_rms(x, fs=FS, unit="g", n_jobs=1),
    }
    for name, taken in least_seconds(others).items():
        print(f"{name} of 10 s at 12 kHz: {1e3 * taken:.1f} ms")


def scores() -> None:
    table = ff.extract(ff.datasets.cwru(data_folder() / "cwru"))
    for tuning in (True, False):
        result = ff.evaluate(table, cv=ff.evaluation.Protocol("cwru", tuning=tuning))
        macro = result.macro_auroc
        labels = ", ".join(f"{name} {mean:.3f}" for name, mean in result.auroc.mean().items())
        print(f"{len(macro)} CWRU splits: {macro.mean():.3f} ± {macro.std():.3f} ({labels})")
    show("Macro AUROC of the defaults", macro.mean(), 0.92, unit="")


def judged_sets() -> dict[str, list[tuple[str, np.ndarray, dict]]]:
    data = data_folder()
    ims = real_cases.ims(data)
    fault, x, options = next(real_cases.samples(data))

    def simulated(faults: Sequence[str], count: int, **spread: Any) -> list:
        return [
            (fault, *random_case([11, seed, index], fault, **spread))
            for index, fault in enumerate(faults)
            for seed in range(count)
        ]

    struck = ("inner", "outer", "ball")
    return {
        "CWRU race faults": [*real_cases.graded(data, "Y1"), *real_cases.graded(data, "Y2")],
        "Harbin and MFPT": [*real_cases.harbin(data), (fault, x[0], options)],
        "IMS, failing": [case for case in ims if case[0] != "healthy"],
        "IMS, sound": [case for case in ims if case[0] == "healthy"],
        "Rigs, faulty": simulated(struck, 100),
        "Rigs, sound": simulated(["healthy"], 300),
        "Plants, faulty": simulated(struck, 100, in_plant=True),
        "Plants, sound": simulated(["healthy"], 300, in_plant=True),
        "Rigs, cage": simulated(["cage"], 100),
        "Rigs, faint": simulated(struck, 50, levels=(0.3, 1)),
    }


def verdicts() -> None:
    model = ff.train(ff.datasets.cwru(data_folder() / "cwru"), n_splits=0)
    verbs = {
        "diagnose": lambda rows: ff.diagnose_all(rows).table,
        "predict": lambda rows: ff.predict(model, rows).recordings,
    }
    print("Per cent right / confidently wrong, with the stated speed off by")
    print(f"{'':32}", *(f"{error:>+11.0%}" for error in SPEED_ERRORS))
    for name, cases in judged_sets().items():
        rows = pd.DataFrame([{"signal": x, "truth": fault, **known} for fault, x, known in cases])
        for verb, judge in verbs.items():
            cells = []
            for error in SPEED_ERRORS:
                found = judge(rows.assign(rpm=rows["rpm"] * (1 + error)))
                right = found["verdict"] == found["truth"]
                wrong = ~right & (found["verdict"] != "inconclusive")
                cells.append(f"{100 * right.mean():6.1f}/{100 * wrong.mean():4.1f}")
            print(f"{name:17}{len(rows):5} {verb:9}", *cells, flush=True)


if __name__ == "__main__":
    parts = {"speed": speed, "scores": scores, "verdicts": verdicts}
    for part in sys.argv[1:] or parts:
        parts[part]()
