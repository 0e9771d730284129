"""The mixture classifiers beside R's, on one thread. Needs Rscript with mclust and mda.

python -m bench.mixtures [speed] [growth] [likelihood]
"""

import functools
import io
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

import fastfeat as ff
from bench.timing import cpu_name, data_folder, show
from fastfeat.models import MDA, Mclust, MixtureClassifier, Rebmix
from fastfeat.tables import feature_columns

WINDOWS_A_CLASS = 475
# R's rebmix is not in Debian. These are its times as shares of MclustDA's, taken on one machine.
REBMIX_SHARES = {"rebmix": 0.057 / 23, "rebmix-em": 0.63 / 23}


def classifiers() -> dict[str, BaseEstimator]:
    return {
        "mclust": MixtureClassifier(Mclust(range(1, 6), n_jobs=1)),
        "rebmix-em": MixtureClassifier(Rebmix()),
        "rebmix": MixtureClassifier(Rebmix(em=None)),
        "mda": MDA(),
    }


def cwru_statistics(windows_a_class: int, hop: int = 2048) -> tuple[np.ndarray, np.ndarray]:
    """Standardised statistics of as many windows from each of the four classes, and the classes."""
    table = _all_windows(hop).groupby("label").sample(windows_a_class, random_state=0)
    X = table[feature_columns(table)].to_numpy()
    return (X - X.mean(axis=0)) / X.std(axis=0), table["label"].to_numpy(str)


@functools.cache
def _all_windows(hop: int) -> pd.DataFrame:
    recordings = ff.datasets.cwru(data_folder() / "cwru").query("fs == 12_000")
    return ff.extract(recordings, [ff.Statistics()], window=2048, hop=hop)


def ask_r(job: str, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    if not shutil.which("Rscript"):
        raise SystemExit("this needs R: apt-get install r-cran-mclust r-cran-mda")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pd.DataFrame(X).assign(label=y).to_csv(path, index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), job, path]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return pd.read_csv(io.StringIO(output), header=None)


def fit_seconds(model: BaseEstimator, X: np.ndarray, y: np.ndarray, rounds: int) -> float:
    """The least CPU time, which is also what R reports."""
    return min(
        timeit.repeat(lambda: model.fit(X, y), timer=time.process_time, number=1, repeat=rounds)
    )


def speed() -> None:
    X, y = cwru_statistics(WINDOWS_A_CLASS)
    models, r = classifiers(), ask_r("speed", X, y).set_index(0)
    ours = {name: fit_seconds(model, X, y, rounds=3) for name, model in models.items()}
    theirs = dict(r[1]) | {name: share * r[1]["mclust"] for name, share in REBMIX_SHARES.items()}
    for name, model in models.items():
        print(
            f"{name:<10} {ours[name]:.3f} s, training error {1 - model.score(X, y):.1%}; "
            f"R {theirs[name]:.3f} s, " + (f"{r[2][name]:.1%}" if name in r.index else "scaled")
        )
    for name, target in ("mclust", 10), ("rebmix-em", 2), ("mda", 1):
        show(f"{name}, 1,900 x 13, against R", theirs[name] / ours[name], target)


def growth() -> None:
    """Overlapping windows give as many distinct rows as it takes."""
    sizes = 2_000, 20_000, 200_000
    times = [
        {name: fit_seconds(model, X, y, rounds=1) for name, model in classifiers().items()}
        for X, y in (cwru_statistics(size // 4, hop=32) for size in sizes)
    ]
    print("seconds to fit, by rows", pd.DataFrame(times, sizes).round(3).to_string(), sep="\n")
    for name in times[0]:
        exponent = np.log(times[-1][name] / times[0][name]) / np.log(sizes[-1] / sizes[0])
        show(f"{name}: time grows as rows to the power", exponent, 1.1, unit="", at_most=True)


def likelihood() -> None:
    """Each side starts from its own hierarchy, so this checks those as well."""
    X, y = cwru_statistics(WINDOWS_A_CLASS)
    gains = []
    for label, structure, count, theirs in ask_r("likelihood", X, y).dropna().to_numpy():
        rows = X[y == label]
        model = Mclust(count, structures=structure, standardize=False).fit(rows)
        gains.append((structure, model.score_samples(rows).sum() - theirs))
    table = pd.DataFrame(gains, columns=["structure", "gain"])
    print("our log-likelihood less R's, over 4 classes and 2 to 5 components")
    print(table.groupby("structure", sort=False)["gain"].agg(["count", "min", "max"]).round(2))
    show("fits more than 0.1 below R's", (table["gain"] < -0.1).sum(), 0, unit="", at_most=True)


if __name__ == "__main__":
    jobs = {"speed": speed, "growth": growth, "likelihood": likelihood}
    print(cpu_name())
    with threadpool_limits(1):
        for job in sys.argv[1:] or jobs:
            jobs[job]()
