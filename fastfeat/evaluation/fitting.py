"""Fit and tune a model on some rows so that nothing inside it can leak, and run many such fits."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
    StratifiedGroupKFold,
)
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from fastfeat._threads import Progress, native_threads, thread_count
from fastfeat.evaluation.data import LabelledWindows, RowGroups
from fastfeat.evaluation.metrics import label_aurocs
from fastfeat.evaluation.splitters import BearingSplit, Splitter
from fastfeat.models.multilabel import MultiLabelModel
from fastfeat.models.names import DEFAULT, GRIDS, is_network, relative_cost

Parameters = dict[str, Any]
Rows = tuple[np.ndarray, np.ndarray]
"""The positions of the training rows and of the test rows."""

INNER_SPLITS = 5
# These predict every training row once, so their test sides must not overlap.
NEED_FOLDS = (CalibratedClassifierCV, StackingClassifier)
# Each running fit holds a copy of its training rows, so larger tables take one at a time.
MAX_PARALLEL_BYTES = 64 * 2**20
# Worker processes take about as long to start as logistic regressions on this many rows in all.
MIN_PARALLEL_WORK = 10**6
# A fit of fewer rows takes about as long as one of this many.
OVERHEAD_ROWS = 1000


def run_fits[Value](
    jobs: Sequence[Callable[[], Value]],
    data: LabelledWindows,
    estimator: Any,
    *,
    n_fits: int,
    n_jobs: int | None,
    progress: Progress | None,
) -> list[Value]:
    """The result of each job. Between them, they fit ``estimator`` about ``n_fits`` times.

    Most estimators hold the GIL, and some draw from NumPy's global generator, so workers are
    processes. A network spreads one fit over the cores, or has the GPU to itself.
    """
    work = n_fits * max(data.groups.n_windows.sum(), OVERHEAD_ROWS) * relative_cost(estimator)
    alone = is_network(estimator) or data.nbytes > MAX_PARALLEL_BYTES
    workers = 1 if alone or work <= MIN_PARALLEL_WORK else min(thread_count(n_jobs), len(jobs))
    # One thread per fit gives the same bits in this process as in a worker.
    threads = native_threads(n_jobs) if alone else threadpool_limits(1)
    results = []
    with threads, parallel_config("loky", inner_max_num_threads=1):
        for result in Parallel(workers, return_as="generator")(delayed(job)() for job in jobs):
            results.append(result)
            if progress:
                progress(len(results), len(jobs))
    return results


def fit_rows(data: LabelledWindows, estimator: Any, rows: np.ndarray) -> MultiLabelModel:
    """Fit on some rows. Whatever cross-validates inside the estimator gets bearing-wise splits."""
    groups = data.groups
    if inner := _cross_validators(estimator):
        training = groups.take(rows)
        splits = {name: _inner_cv(owner, training) for name, owner in inner.items()}
        estimator = clone(estimator).set_params(**splits)
    model = MultiLabelModel(estimator, groups.classes.labels, list(data.columns))
    return model.fit(data.take(rows), groups.indicators(rows), groups.bearing[groups.of_row[rows]])


def score_fit(data: LabelledWindows, model: MultiLabelModel, rows: np.ndarray) -> float:
    """The macro AUROC of a fitted model on some rows."""
    scores = model.decision_function(data.take(rows))
    return float(label_aurocs(data.groups.indicators(rows), scores).mean())


def with_settings(estimator: Any, settings: Parameters) -> Any:
    """A copy of ``estimator`` with some settings changed."""
    return clone(estimator).set_params(**clone(settings, safe=False))


def score_settings(
    data: LabelledWindows, estimator: Any, settings: Parameters, splits: Sequence[Rows]
) -> float:
    """The mean macro AUROC over some splits, with these settings."""
    tried = with_settings(estimator, settings)
    scores = [score_fit(data, fit_rows(data, tried, train), test) for train, test in splits]
    return float(np.mean(scores))


def tune_inside(
    data: LabelledWindows, estimator: Any, candidates: list[Parameters], rows: np.ndarray
) -> Parameters:
    """The best candidate on bearing-wise splits of the training ``rows`` alone."""
    inner = inner_splits(BearingSplit(INNER_SPLITS), data.groups.take(rows))
    splits = [(rows[train], rows[test]) for train, test in inner]
    return max(candidates, key=lambda settings: score_settings(data, estimator, settings, splits))


def inner_splits(splitter: BearingSplit, training: RowGroups) -> list[Rows]:
    """Splits of a training side. A lone healthy bearing is allowed: other faults are negatives."""
    try:
        splits = splitter.draw_covering(training, training.classes.labels)
    except ValueError as error:
        raise ValueError(
            f"the training side has too few bearings to be split again for tuning ({error})"
        ) from error
    return [split.rows(training) for split in splits]


def candidates_of(tune: Any, name: str) -> list[Parameters]:
    """The settings that ``tune`` stands for: none, a named model's own grid, or the caller's."""
    if tune is None or tune is False:
        return []
    if tune is True:
        name = "logistic" if name == DEFAULT else name
        if name not in GRIDS:
            raise ValueError(
                f"only {', '.join(GRIDS)} have a grid of their own: for another model, pass "
                "tune={'parameter': [values]}"
            )
        tune = GRIDS[name]
    if isinstance(tune, ParameterSampler | ParameterGrid):
        return list(tune)
    if not isinstance(tune, Mapping | Sequence) or isinstance(tune, str):
        raise ValueError(f"tune must be True or a grid such as {{'C': [0.1, 1]}}, got {tune!r}")
    return list(ParameterGrid(tune))


def unpack_search(search: Any) -> tuple[Any, list[Parameters]]:
    """The estimator inside a grid or random search and its candidates. Others have none."""
    if isinstance(search, GridSearchCV):
        return search.estimator, list(ParameterGrid(search.param_grid))
    if isinstance(search, RandomizedSearchCV):
        seed = search.random_state
        drawn = ParameterSampler(search.param_distributions, search.n_iter, random_state=seed)
        return search.estimator, list(drawn)
    return search, []


def _cross_validators(estimator: Any) -> dict[str, Any]:
    """The outermost parts of an estimator that split their data, by the name of their ``cv``."""
    parameters = estimator.get_params()
    routes = [name.removesuffix("cv") for name in parameters if name.rpartition("__")[2] == "cv"]
    owners = {
        f"{route}cv": parameters[route.removesuffix("__")] if route else estimator
        for route in routes
        if not any(route != outer and route.startswith(outer) for outer in routes)
    }
    return {name: owner for name, owner in owners.items() if not isinstance(owner.cv, str)}


def _inner_cv(owner: Any, training: RowGroups) -> list[Rows]:
    asked = owner.cv
    if isinstance(asked, BearingSplit):
        return inner_splits(asked, training)
    count = asked if isinstance(asked, int) else getattr(asked, "n_splits", INNER_SPLITS)
    if isinstance(asked, Splitter):
        count = INNER_SPLITS
    if not isinstance(owner, NEED_FOLDS):
        return inner_splits(BearingSplit(count), training)
    fewest = min(len(own) for own in training.strata.values())
    folds = StratifiedGroupKFold(max(2, min(count, fewest)))
    target, bearing = training.target[training.of_row], training.bearing[training.of_row]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return list(folds.split(target, target, bearing))
