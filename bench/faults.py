"""The fault tools beside their targets: ``python -m bench.faults [speed] [scores] [verdicts]``.

With no argument it runs all three, which takes a few minutes.
"""

import sys
from collections import Counter

import numpy as np

import fastfeat as ff
from bench.recordings import FS, cwru_windows
from bench.timing import cpu_name, data_folder, least_seconds, show
from fastfeat.signal.geometry import CATALOGUE, FAULTS
from tests.reference.faults import paper_peaks, paper_spectrum
from tests.signal import real_cases
from tests.signal.rigs import random_case

MACHINE = {"fs": FS, "rpm": 1797, "geometry": "6205", "n_jobs": 1}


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
    show("Macro AUROC of the defaults", macro.mean(), 0.93, unit="")


def verdicts() -> None:
    data = data_folder()
    for what, cases, target in (
        ("CWRU records graded Y1", real_cases.graded(data, "Y1"), 100),
        ("CWRU race faults graded Y2", real_cases.graded(data, "Y2"), 90),
        ("MFPT, IMS failing, IMS new and CWRU's baseline", real_cases.samples(data), 100),
    ):
        right = [ff.diagnose(x, **options).verdict == fault for fault, x, options in cases]
        show(
            f"Right on {what}: {sum(right)} of {len(right)}", 100 * np.mean(right), target, unit="%"
        )

    def tally(fault: str, count: int, **spread: tuple[float, float]) -> Counter[str]:
        cases = (random_case([2, seed], fault, **spread) for seed in range(count))
        return Counter(ff.diagnose(x, **options).verdict for x, options in cases)

    misses = 1000 - tally("healthy", 1000)["healthy"]
    show("1,000 healthy simulated rigs: any other verdict", misses / 10, 1, unit="%", at_most=True)
    for fault in FAULTS:
        clear, weak = tally(fault, 200), tally(fault, 200, levels=(0.3, 1))
        show(f"200 simulated rigs, clear {fault} fault: right", clear[fault] / 2, 95, unit="%")
        print(f"  {dict(clear)}; at 0.3 to 1 times the noise: {dict(weak)}")


if __name__ == "__main__":
    parts = {"speed": speed, "scores": scores, "verdicts": verdicts}
    for part in sys.argv[1:] or parts:
        parts[part]()
