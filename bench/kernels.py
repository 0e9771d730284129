"""Race each kernel against its peers, and print the ratios beside the targets."""

import argparse
import os
from pathlib import Path

from bench.races import Ratio, run_races
from bench.timing import cpu_name
from fastfeat import _kernels


def draw(ratios: list[Ratio], path: Path) -> None:
    """A bar for each float64 job, against the fastest peer that people run."""
    from matplotlib.figure import Figure

    shown = [r for r in ratios if "float32" not in r.job and r.peer != "Numba"]
    fastest = {
        r.job: min((s for s in shown if s.job == r.job), key=lambda s: s.speedup) for r in shown
    }
    figure = Figure(figsize=(7.5, 0.9 + 0.27 * len(fastest)), layout="constrained")
    axes = figure.subplots()
    jobs = [job.removesuffix(", float64") for job in fastest]
    bars = axes.barh(jobs, [r.speedup for r in fastest.values()], color="#2b6cb0")
    axes.bar_label(bars, [f"{r.speedup:.1f} x {r.peer}" for r in fastest.values()], padding=4)
    axes.axvline(1, color="white", linewidth=1)
    axes.set(xlabel=f"Speed over the peer's: one thread, float64, {_kernels.level} build")
    axes.margins(x=0.25, y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("--chart", type=Path, help="draw the ratios to this image")
    options, for_pytest = parser.parse_known_args()
    os.environ["RAYON_NUM_THREADS"] = "1"  # modewise's pool.
    races = str(Path(__file__).with_name("test_kernels.py"))
    ratios = run_races(races, "build/kernels.json", "--benchmark-max-time=0.5", *for_pytest)
    print(f"{cpu_name()}, {_kernels.level} build, one thread. Our time a window, then the peer's:")
    print(*ratios, sep="\n")
    if options.chart:
        draw(ratios, options.chart)


if __name__ == "__main__":
    main()
