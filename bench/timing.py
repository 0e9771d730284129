"""Time rivals side by side, and print each ratio beside its target."""

import os
import platform
import time
from collections.abc import Callable
from pathlib import Path


def least_seconds(rivals: dict[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """The best wall time of each rival. They take turns, so that a slow spell hits them all."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        for name, run in rivals.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def show(
    what: str, measured: float, target: float, *, unit: str = "x", at_most: bool = False
) -> bool:
    """Print a measurement beside its target, and return whether it met it."""
    met = measured <= target if at_most else measured >= target
    bound = f"{'<=' if at_most else '>='} {target:g}"
    print(f"{what:<66}{measured:>9.3g} {unit:<3} target {bound:<9}{'met' if met else 'MISSED'}")
    return met


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def data_folder() -> Path:
    """The folder that holds cwru/ and samples/."""
    if "FASTFEAT_DATA" not in os.environ:
        raise SystemExit("set FASTFEAT_DATA to the folder that holds cwru/")
    return Path(os.environ["FASTFEAT_DATA"])
