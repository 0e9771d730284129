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

    # The families are raced against a part of their own work, and nobody runs the Numba peer.
    shown = [
        r for r in ratios if "float32" not in r.job and r.peer != "Numba" and "alone" not in r.peer
    ]
    fastest: dict[tuple[str, int], Ratio] = {}
    for ratio in sorted(shown, key=lambda r: -r.speedup):
        name, length = ratio.job.split(", ")[:2]
        fastest[name, int(length.replace(",", ""))] = ratio
    names = [ratio.job.split(", ")[0] for ratio in shown]
    jobs = sorted(fastest, key=lambda job: (names.index(job[0]), job[1]))

    figure = Figure(figsize=(7.5, 0.9 + 0.24 * len(jobs)), layout="constrained")
    axes = figure.subplots()
    speedups = [fastest[job].speedup for job in jobs]
    labels = [f"{name}, {length:,}" for name, length in jobs]
    bars = axes.barh(labels, [speedup - 1 for speedup in speedups], left=1, color="#2b6cb0")
    texts = [
        f"{r.speedup:,.{int(r.speedup < 20)}f} x {r.peer}" for r in map(fastest.__getitem__, jobs)
    ]
    axes.bar_label(bars, texts, padding=4)
    axes.set(xscale="log", xlim=(1, 30 * max(speedups)))
    axes.set(xlabel=f"Speed over the fastest peer's: one thread, float64, {_kernels.level} build")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("--chart", type=Path, help="draw the ratios to this image")
    parser.add_argument("--repeat", type=int, default=1, help="for a machine with slow spells")
    options, for_pytest = parser.parse_known_args()
    os.environ["RAYON_NUM_THREADS"] = "1"  # modewise's pool.
    races = str(Path(__file__).with_name("test_kernels.py"))
    again = ["--keep-duplicates", *[races] * (options.repeat - 1)]
    ratios = run_races(races, "build/kernels.json", "--benchmark-max-time=0.3", *again, *for_pytest)
    print(f"{cpu_name()}, {_kernels.level} build, one thread. Our time a window, then the peer's:")
    print(*ratios, sep="\n")
    if options.chart:
        draw(ratios, options.chart)


if __name__ == "__main__":
    main()
