"""Count instructions with callgrind, and compare them with a budget.

Counts repeat where times do not, so a few per cent can fail the gate on a busy machine.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

TOLERANCE = 0.03
# Under this many instructions, a kernel is only being called, and Python's noise would show.
SMALLEST_KERNEL = 200_000
ENVIRONMENT = {
    "FASTFEAT_SIMD": "avx2",  # Valgrind has no AVX-512.
    "FASTFEAT_FFT": "fftw",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}


@dataclass(frozen=True)
class Change:
    name: str
    budget: int | None
    count: int

    @property
    def growth(self) -> float | None:
        return self.count / self.budget - 1 if self.budget else None

    @property
    def verdict(self) -> str:
        if self.count == 0:
            return "FAILED: nothing was counted"
        if self.growth is None:
            return "FAILED: no budget"
        if abs(self.growth) <= TOLERANCE:
            return "ok"
        return "FAILED: slower" if self.growth > 0 else "faster"

    def __str__(self) -> str:
        growth = "" if self.growth is None else f"{self.growth:+.1%}"
        return f"{self.name:<44}{self.budget or 0:>14,}{self.count:>14,}{growth:>9}  {self.verdict}"


def compare(budgets: dict[str, int], counts: dict[str, int]) -> list[Change]:
    return [Change(name, budgets.get(name), counts.get(name, 0)) for name in counts | budgets]


def count_instructions(package_folder: Path) -> dict[str, int]:
    """Each workload's total, and each kernel's own part, for the fastfeat in ``package_folder``."""
    if not (shutil.which("valgrind") and shutil.which("callgrind_control")):
        raise SystemExit("the gate needs valgrind: install it, for example with apt-get")
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/out"]
        callgrind += ["--instr-atstart=no", "--dump-before=getppid", "--compress-strings=no"]
        names = subprocess.check_output(
            [*callgrind, sys.executable, Path(__file__).with_name("counted.py"), folder],
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": str(package_folder)},
            text=True,
        ).splitlines()
        counts = {}
        for part, name in enumerate(names, start=2):
            by_library = own_costs(Path(f"{folder}/out.{part}").read_text().splitlines())
            counts[name] = by_library.total()
            for library, count in sorted(by_library.items()):
                if "_kernels/avx2" in library and count >= SMALLEST_KERNEL:
                    counts[f"{name} / {Path(library).name.split('.')[0]}.pyx"] = count
    return counts


def own_costs(profile: Iterable[str]) -> Counter[str]:
    """Instructions by library, from the lines of a callgrind file."""
    costs: Counter[str] = Counter()
    library, previous = "", ""
    for line in profile:
        if line.startswith("ob="):
            library = line.removeprefix("ob=")
        # The line after a call gives the callee's cost, which is also listed under the callee.
        elif line and line[0] in "0123456789+-*" and not previous.startswith("calls="):
            costs[library] += sum(map(int, line.split()[1:2]))
        previous = line
    return costs
