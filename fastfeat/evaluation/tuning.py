"""Choose a model's settings on bearing-wise splits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)

from fastfeat.evaluation.fitting import INNER_SPLITS, fit_rows, inner_rows
from fastfeat.evaluation.parallel import Fits
from fastfeat.evaluation.plan import Plan
from fastfeat.evaluation.protocols import Protocol
from fastfeat.evaluation.roc import macro_auroc
from fastfeat.evaluation.splits import BearingSplit, Split
from fastfeat.evaluation.study import Study
from fastfeat.models.names import DEFAULT, GRIDS

Parameters = dict[str, Any]


class Search(NamedTuple):
    """Where the ``candidates`` are tried: on ``splits`` set aside, or else inside each split."""

    estimator: Any
    candidates: list[Parameters]
    splits: list[Split]


def plan_search(
    estimator: Any, name: str, plan: Plan, tune: Any, nested: bool
) -> tuple[Search, Plan]:
    """The search that ``evaluate``'s options stand for, and the plan without its splits."""
    candidates = _candidates(tune, name)
    if nested and not candidates:
        raise ValueError("nested=True needs settings to choose from: pass tune=True or a grid")
    if isinstance(plan.splitter, Protocol) and plan.splitter.name == "cwru":
        if not candidates:
            estimator, candidates = _unpacked(estimator)
            nested = bool(candidates)
        if nested:
            note = "CWRU trains on one healthy bearing, so tuning used its published folds."
            nested, plan = False, replace(plan, notes=[*plan.notes, note])
    if nested or not candidates:
        return Search(estimator, candidates, []), plan
    plan, splits = plan.set_aside_tuning()
    return Search(estimator, candidates, splits), plan


def with_settings(estimator: Any, settings: Parameters) -> Any:
    """A copy of ``estimator`` with some settings changed."""
    return clone(estimator).set_params(**clone(settings, safe=False))


def tune_once(fits: Fits, search: Search) -> pd.DataFrame:
    """Each candidate's mean macro AUROC over the tuning splits, best first."""
    estimator, candidates, splits = search
    jobs = [(settings, split) for settings in candidates for split in splits]
    scores = fits.map(partial(_score_split, fits.study, estimator), jobs, estimator)
    means = np.reshape(scores, (len(candidates), -1)).mean(axis=1)
    ranking = pd.DataFrame({"settings": candidates, "macro_auroc": means})
    return ranking.sort_values("macro_auroc", ascending=False, kind="stable", ignore_index=True)


def tune_inside(
    study: Study, estimator: Any, candidates: list[Parameters], rows: np.ndarray
) -> Parameters:
    """The best candidate on bearing-wise splits of the training ``rows`` alone."""
    inner = inner_rows(BearingSplit(INNER_SPLITS), study.layout.take(rows))

    def mean_score(settings: Parameters) -> float:
        tried = with_settings(estimator, settings)
        return float(np.mean([holdout_score(study, tried, rows[a], rows[b]) for a, b in inner]))

    return max(candidates, key=mean_score)


def holdout_score(study: Study, estimator: Any, train: np.ndarray, test: np.ndarray) -> float:
    """The macro AUROC on the ``test`` rows of a fit on the ``train`` rows."""
    scores = fit_rows(study, estimator, train).decision_function(study.take(test))
    return macro_auroc(study.layout.indicators(test), scores)


def _score_split(study: Study, estimator: Any, job: tuple[Parameters, Split]) -> float:
    settings, split = job
    return holdout_score(study, with_settings(estimator, settings), *split.rows(study.layout))


def _candidates(tune: Any, name: str) -> list[Parameters]:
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


def _unpacked(search: Any) -> tuple[Any, list[Parameters]]:
    """The estimator inside a grid or random search and its candidates. Others have none."""
    if isinstance(search, GridSearchCV):
        return search.estimator, list(ParameterGrid(search.param_grid))
    if isinstance(search, RandomizedSearchCV):
        seed = search.random_state
        drawn = ParameterSampler(search.param_distributions, search.n_iter, random_state=seed)
        return search.estimator, list(drawn)
    return search, []
