"""Fail if a kernel got slower or a feature's value moved."""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import fastfeat
from bench.gate.instructions import compare, count_instructions
from bench.gate.values import drifted, feature_values
from bench.races import run_races

HERE = Path(__file__).parent
BUDGETS, FROZEN = HERE / "budgets.json", HERE / "frozen.json"


def toolchain() -> str:
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))[0]
    version = subprocess.check_output([compiler, "--version"], text=True).splitlines()[0]
    return f"{version}, Python {'.'.join(platform.python_version_tuple()[:2])}"


def counts_at(ref: str) -> dict[str, int]:
    """Build another commit with this compiler, and count today's workloads on it."""
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(folder, "source.tar"), Path(folder, "built")
        subprocess.run(["git", "archive", "--prefix=source/", "-o", source, ref], check=True)
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", built]
        subprocess.run(
            [*install, source], check=True, env=os.environ | {"FASTFEAT_BUILD_LEVELS": "avx2"}
        )
        return count_instructions(built)


def read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text())


def write(path: Path, content: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/perf", description=__doc__)
    parser.add_argument("--accept", choices=["budgets", "values"], help="keep today's as the norm")
    parser.add_argument(
        "--ref", default="HEAD~1", help="for a compiler with no budgets (%(default)s)"
    )
    parser.add_argument("--json", type=Path, default=Path("build/perf.json"), help="%(default)s")
    options = parser.parse_args()
    if options.accept == "values":
        write(FROZEN, feature_values())
        return 0
    counts = count_instructions(Path(fastfeat.__file__).parents[1])
    compiler, budgets = toolchain(), read(BUDGETS)
    if options.accept == "budgets":
        write(BUDGETS, budgets | {compiler: counts})
        return 0

    against = f"the budgets for {compiler}" if compiler in budgets else options.ref
    changes = compare(budgets.get(compiler) or counts_at(options.ref), counts)
    # CPU time, which another busy process does not add to.
    timing = ["--benchmark-timer=time.process_time", "--benchmark-max-time=0.5"]
    ratios = run_races(str(HERE / "test_twins.py"), "build/twins.json", *timing)
    drift = drifted(read(FROZEN), feature_values())
    slower = any(change.verdict.startswith("FAILED") for change in changes)
    passed = not (slower or drift) and all(ratio.met for ratio in ratios)

    print(f"\nInstructions against {against}:", *changes, sep="\n")
    print("\nTime a window, ours and the twin's:", *ratios, sep="\n")
    print(f"\nFeature values that drifted: {len(drift)}", *drift, sep="\n")
    print("\nThe gate passed." if passed else "\nThe gate FAILED. If that is meant, see --accept.")
    result = {
        "passed": passed,
        "against": against,
        "instructions": [asdict(change) | {"verdict": change.verdict} for change in changes],
        "ratios": [asdict(ratio) | {"met": ratio.met} for ratio in ratios],
        "drifted": drift,
    }
    write(options.json, result)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
