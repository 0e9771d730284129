"""Repeat the study of Panić, Klemenc and Nagode (2020), by window as they did and by bearing.

python -m bench.panic
python -m bench.panic --dataset ottawa --root FOLDER
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fastfeat as ff
from bench.timing import cpu_name, data_folder
from fastfeat.models import MDA, make_model
from fastfeat.tables import feature_columns

FOLDS = 5
# The paper's Table 5, on CWRU: mean and standard deviation of the error in %, and of the seconds.
TABLE_5 = {
    "mda": (23.22, 2.67, 0.42, 0.41),
    "mclust": (24.34, 2.80, 0.48, 0.45),
    "rebmix": (34.85, 2.78, 0.05, 0.05),
    "rebmix&em": (9.89, 3.15, 0.27, 0.35),
    "knn": (23.97, 1.88, 0.36, 0.33),
    "svm": (21.77, 2.19, 0.09, 0.08),
    "nnet": (10.32, 2.61, 0.10, 0.10),
}


class LeastTrainingError(ClassifierMixin, BaseEstimator):
    """The paper's way to tune: the first of the candidates that fit the training rows best."""

    def __init__(self, candidates: list[BaseEstimator]) -> None:
        self.candidates = candidates

    def fit(self, X: np.ndarray, y: np.ndarray) -> LeastTrainingError:
        fitted = [clone(candidate).fit(X, y) for candidate in self.candidates]
        self.best_ = max(fitted, key=lambda model: model.score(X, y))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.best_.predict(X)


def methods() -> dict[str, BaseEstimator]:
    neighbours = [KNeighborsClassifier(k) for k in (2, 5, 10, 15, 20)]
    # R's nnet: one logistic layer and 100 quasi-Newton steps. The paper gives no width.
    network = MLPClassifier(
        (10,), activation="logistic", solver="lbfgs", alpha=0, max_iter=100, random_state=0
    )
    return {
        "mda": LeastTrainingError([MDA(count, covariance="diag") for count in range(1, 10)]),
        "mclust": make_model("mclust"),
        "rebmix": make_model("rebmix"),
        "rebmix&em": make_model("rebmix-em"),
        "knn": make_pipeline(StandardScaler(), LeastTrainingError(neighbours)),
        "svm": make_pipeline(StandardScaler(), SVC(gamma="auto")),
        "nnet": make_pipeline(StandardScaler(), network),
        "knn, unscaled": LeastTrainingError(neighbours),
        "majority": DummyClassifier(),
    }


def features(dataset: str, root: Path) -> pd.DataFrame:
    if dataset == "cwru":
        # The one 48 kHz baseline would be told apart by its rate alone.
        recordings = ff.datasets.cwru(root).query("fs == 12_000")
    else:
        recordings = ff.datasets.ottawa(root).query("label in ['healthy', 'inner', 'outer']")
    return ff.extract(recordings, [ff.Statistics(convention="panic2020")], demean=False)


def study(table: pd.DataFrame, repeats: int) -> pd.DataFrame:
    """One row for each kind of split, method and split, with the error and CPU seconds."""
    X, y = table[feature_columns(table)].to_numpy(), table["label"].to_numpy(str)
    folds = RepeatedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0)
    splits = {"by window": list(folds.split(X))}
    try:
        splits["by bearing"] = list(ff.BearingSplit(FOLDS * repeats).split(X, y, groups=table))
    except ValueError as error:
        print(f"No split by bearing: {error}")
    results = []
    for kind, cv in splits.items():
        for name, model in methods().items():
            for train, test in cv:
                start = time.process_time()
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    accuracy = model.fit(X[train], y[train]).score(X[test], y[test])
                results.append((kind, name, 100 * (1 - accuracy), time.process_time() - start))
    return pd.DataFrame(results, columns=["split", "method", "error", "seconds"])


def summary(results: pd.DataFrame, published: dict[str, tuple[float, ...]]) -> pd.DataFrame:
    """Mean (standard deviation) for each method."""
    columns = {}
    for measure, unit, digits, first in ("error", "%", 1, 0), ("seconds", "s", 3, 2):
        cell = f"{{:.{digits}f}} ({{:.{digits}f}})".format
        if published:
            cells = {name: cell(*row[first : first + 2]) for name, row in published.items()}
            columns[f"paper, {unit}"] = pd.Series(cells)
        for kind, runs in results.groupby("split", sort=False):
            by_method = runs.groupby("method", sort=False)[measure]
            columns[f"{kind}, {unit}"] = by_method.mean().combine(by_method.std(), cell)
    return pd.DataFrame(columns, index=results["method"].unique()).fillna("")


def box_plots(results: pd.DataFrame, published: dict[str, tuple[float, ...]]) -> Figure:
    kinds = results["split"].unique()
    figure = Figure(figsize=(6 * len(kinds), 7), layout="constrained")
    grid = figure.subplots(2, len(kinds), sharex=True, sharey="row", squeeze=False)
    for (errors, times), kind in zip(grid.T, kinds, strict=True):
        runs = dict(list(results[results["split"] == kind].groupby("method", sort=False)))
        for axes, measure, first in (errors, "error", 0), (times, "seconds", 2):
            axes.boxplot([run[measure] for run in runs.values()], medianprops={"color": "C0"})
            axes.grid(axis="y", alpha=0.3)
            if published and kind == "by window":
                means = [published[name][first] if name in published else np.nan for name in runs]
                axes.plot(range(1, len(runs) + 1), means, "C3D", label="the paper's mean")
                axes.legend()
        errors.set(title=f"Split {kind}", ylabel="Error, %")
        times.set(yscale="log", ylabel="Training and testing, CPU s")
        times.set_xticks(range(1, len(runs) + 1), list(runs), rotation=30, ha="right")
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=["cwru", "ottawa"], default="cwru")
    parser.add_argument("--root", type=Path, help="by default, $FASTFEAT_DATA/DATASET")
    parser.add_argument("--repeats", type=int, default=10, help="of the 5-fold cross-validation")
    parser.add_argument("--plot", type=Path, default=Path("panic.png"))
    options = parser.parse_args(arguments)
    table = features(options.dataset, options.root or data_folder() / options.dataset)
    print(f"{len(table)} windows {table['label'].value_counts().to_dict()}, on {cpu_name()}")
    with threadpool_limits(1):
        results = study(table, options.repeats)
    published = TABLE_5 if options.dataset == "cwru" else {}
    print(summary(results, published).to_string())
    box_plots(results, published).savefig(options.plot, dpi=120)
    print(f"Box plots are in {options.plot}")


if __name__ == "__main__":
    main()
