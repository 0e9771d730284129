"""Races under pytest-benchmark: our function and its peers on one job, and the ratios of them."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from threadpoolctl import threadpool_limits

from bench import older

OURS = "fastfeat"


@dataclass(frozen=True)
class Ratio:
    job: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float | None

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.our_seconds

    @property
    def met(self) -> bool:
        return self.target is None or self.speedup >= self.target

    def __str__(self) -> str:
        verdict = (
            f"target {self.target:<5g}{'met' if self.met else 'MISSED'}" if self.target else ""
        )
        times = "".join(
            f"{seconds * 1e6:>14,.1f}" for seconds in (self.our_seconds, self.peer_seconds)
        )
        return f"{self.job:<44}{self.peer:<16}{times} µs{self.speedup:>8.2f} x  {verdict}"


def race(
    benchmark: Any, job: str, runner: str, function: Callable, x: Any, target: float | None = None
) -> Any:
    """Time and return ``function(x)``. We mean to be ``target`` times as fast as a peer."""
    benchmark.group = job
    benchmark.extra_info.update(runner=runner, target=target, windows=len(x))
    return benchmark(function, x)


def race_older(
    benchmark: Any, job: str, runner: str, function: Callable, x: Any, target: float | None = None
) -> Any:
    """The same for a peer that runs in another interpreter. Returns ``function(x)``."""
    if not older.is_available():
        pytest.skip("no FASTFEAT_PEER_PYTHON")
    benchmark.group = job
    result, seconds = benchmark.pedantic(older.timed, [partial(function, x)])
    benchmark.extra_info.update(runner=runner, target=target, windows=len(x), seconds=seconds)
    return result


def ratios(benchmarks: Iterable[dict[str, Any]]) -> list[Ratio]:
    """Least times a window, from the benchmarks of pytest-benchmark's JSON."""
    seconds, targets = {}, {}
    for run in benchmarks:
        info = run["extra_info"]
        key, each = (run["group"], info["runner"]), info.get("seconds", run["stats"]["min"])
        seconds[key] = min(each / info["windows"], seconds.get(key, math.inf))
        targets[key] = info["target"]
    return [
        Ratio(job, runner, seconds[job, OURS], seconds[job, runner], target)
        for (job, runner), target in targets.items()
        if runner != OURS and (job, OURS) in seconds
    ]


def run_races(path: str, report: str, *options: str) -> list[Ratio]:
    """Run a file of races on one thread, and keep pytest-benchmark's JSON in ``report``."""
    Path(report).parent.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        status = pytest.main(
            [path, "-q", "--benchmark-quiet", f"--benchmark-json={report}", *options]
        )
    if status != 0:
        raise SystemExit(status)
    return ratios(json.loads(Path(report).read_text())["benchmarks"])
