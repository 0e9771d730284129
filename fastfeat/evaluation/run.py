"""Score a model on bearings that it has never seen."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

import fastfeat
from fastfeat._arguments import whole
from fastfeat._threads import Progress
from fastfeat.evaluation.checks import Audit, run_audit
from fastfeat.evaluation.experiments import curve_sizes, run_curve, run_ladder
from fastfeat.evaluation.fitting import fit_rows, prepare
from fastfeat.evaluation.plan import Plan, make_plan
from fastfeat.evaluation.protocols import Protocol
from fastfeat.evaluation.result import Evaluation
from fastfeat.evaluation.roc import SplitScores, score_rows
from fastfeat.evaluation.splits import Split
from fastfeat.evaluation.study import DROP_FLAGS, Study, Table, as_table
from fastfeat.evaluation.tuning import (
    Settings,
    candidates_of,
    tune_inside,
    tune_once,
    unpack_search,
    with_settings,
)
from fastfeat.evaluation.workers import Workers
from fastfeat.tables.schema import stored_settings

# The experiments refit the model several times a split.
EXPERIMENT_SPLITS = 20


def evaluate(
    table: Table,
    model: Any = None,
    cv: Any = None,
    *,
    n_splits: int | None = None,
    features: str | Sequence[str] | None = None,
    X: ArrayLike | None = None,
    tune: Any = None,
    nested: bool = False,
    ladder: bool = False,
    curve: bool = False,
    false_alarm_rate: float = 0.05,
    drop_flags: Sequence[str] = DROP_FLAGS,
    name: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Audit a table, then fit and score a model on each of many bearing-wise splits.

    Each fault is a yes/no label. The whole model, with any scaling, selection or PCA in its
    pipeline, is fitted anew on each training side.

    Parameters
    ----------
    table : DataFrame or path
        One row a window, with ``bearing``, ``label`` and features named ``family__name``.
    model : str or classifier, optional
        A name from ``fastfeat.models.names.MODELS``, or any scikit-learn classifier. A search
        inside it gets bearing-wise splits. The default is logistic regression, on the ``faults``
        scores alone where the table has them.
    cv : optional
        By default, the protocol of the table's data set, or else ``BearingSplit``. Also a scheme
        ("bearing", "cwru", "uored", "paderborn", "hust", or the leaky "window", "recording" and
        "condition"), any splitter, (train, test) pairs of row positions, or a saved .json file.
        Splits that leak are marked.
    n_splits : int, optional
        The number of splits of the default or a named scheme, 100 by default.
    features : str or list of str, optional
        Families ("stats"), columns or patterns ("stats__*_factor") for the model to read.
    X : array, optional
        Replaces the feature columns: anything with one leading row for each row of the table.
    tune : True or dict, optional
        A grid of the model's parameters, or True for a named model's own. The best setting on a
        few splits set aside for tuning is scored on the others.
    nested : bool
        Tune anew inside each training side, so that no test bearing has a say in the choice.
    ladder, curve : bool
        Also run the leakage ladder, or the score against the number of training bearings. Models
        that are slow to fit run them on the first 20 splits.
    false_alarm_rate : float
        Where to read the detection rate off each ROC curve.
    drop_flags : list of str
        Windows with one of these quality flags are left out.
    name : str, optional
        What to call the model in the output.
    seed : int
        Seeds the splits of a named scheme, and every ``random_state`` that the model leaves unset.
    n_jobs : int, optional
    progress : callable, optional
        Called with the fits done and their total.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> evaluate(table, cv=ff.BearingSplit(n_splits=20)).macro_auroc.shape
    (20,)
    """
    check_options(false_alarm_rate, seed)
    table = as_table(table)
    study, estimator = prepare(table, model, features, X, drop_flags, seed)
    plan = make_plan(study.layout, cv, n_splits, seed)
    findings = run_audit(table, study, plan.layout)
    notes = [*study.notes, *plan.notes]

    if (ladder or curve) and plan.leak:
        ladder = curve = False
        notes.append("The ladder and the curve were not run: they need bearing-wise splits.")

    candidates = candidates_of(tune, model)
    if nested and not candidates:
        raise ValueError("nested=True needs settings to choose from: pass tune=True or a grid")
    on_cwru = isinstance(plan.splitter, Protocol) and plan.splitter.name == "cwru"
    if on_cwru and not candidates:
        estimator, candidates = unpack_search(estimator)
        nested = bool(candidates)
    if on_cwru and nested:
        nested = False
        notes.append("CWRU trains on one healthy bearing, so tuning used its published folds.")
    tuning_splits: list[Split] = []
    if candidates and not nested:
        plan, tuning_splits = plan.set_aside_tuning()

    workers = Workers(study, n_jobs, progress)
    brief = (
        plan
        if workers.is_quick(estimator)
        else replace(plan, splits=plan.splits[:EXPERIMENT_SPLITS])
    )
    workers.total = len(plan.splits) + len(candidates) * len(tuning_splits)
    workers.total += len(brief.splits) * (ladder + (len(curve_sizes(plan)) if curve else 0))

    tuning = None
    if tuning_splits:
        tuning = tune_once(workers, estimator, candidates, tuning_splits)
        estimator = with_settings(estimator, tuning["settings"][0])
        notes.append(f"Tuned on {len(tuning_splits)} other splits: {tuning['settings'][0]}.")
    job = partial(_run_split, study, estimator, candidates if nested else [], false_alarm_rate)
    scores, losses, choices = zip(*workers.map(job, plan.splits, estimator), strict=True)
    settings = {"model": _spell_out(estimator), "columns": list(study.columns)}
    if nested:
        tuning = pd.DataFrame({"split": range(len(choices)), "settings": choices})
        usual = max(choices, key=choices.count)
        estimator = with_settings(estimator, usual)
        notes.append(f"Tuned inside each training side, most often to {usual}.")

    return Evaluation(
        model=name or _name_of(model),
        plan=plan,
        split_scores=list(scores),
        false_alarm_rate=false_alarm_rate,
        audit=findings,
        rows=study.rows,
        notes=notes,
        settings=settings | run_settings(table, plan, seed),
        tuning=tuning,
        ladder=run_ladder(workers, estimator, brief, seed) if ladder else None,
        curve=run_curve(workers, estimator, brief, seed) if curve else None,
        loss_curves=list(losses) if any(losses) else [],
    )


def audit(table: Table) -> Audit:
    """Check a table as ``evaluate`` does, without fitting anything."""
    table = as_table(table)
    study = Study.of(table, [])
    return run_audit(table, study, study.layout)


def check_options(false_alarm_rate: float, seed: int) -> None:
    """Refuse a bad rate or seed before any work is done."""
    whole("seed", seed, minimum=0)
    if not 0 <= false_alarm_rate < 1:
        raise ValueError(
            f"false_alarm_rate must be a share from 0 to 1, such as 0.05, got {false_alarm_rate!r}"
        )


def run_settings(table: pd.DataFrame, plan: Plan, seed: int) -> dict[str, Any]:
    """What it takes to repeat a run, besides the model."""
    libraries = {
        "fastfeat": fastfeat,
        "numpy": np,
        "scipy": scipy,
        "pandas": pd,
        "sklearn": sklearn,
    }
    return {
        "splitter": repr(plan.splitter) if plan.splitter else plan.name,
        "splits_digest": plan.digest(),
        "seed": int(seed),
        "extraction": stored_settings(table),
        "versions": {name: module.__version__ for name, module in libraries.items()}
        | {"python": platform.python_version()},
    }


def _run_split(
    study: Study, estimator: Any, candidates: list[Settings], false_alarm_rate: float, split: Split
) -> tuple[SplitScores, dict[str, list[float]], Settings]:
    train, test = split.rows(study.layout)
    choice = tune_inside(study, estimator, candidates, train) if candidates else {}
    model = fit_rows(study, with_settings(estimator, choice) if choice else estimator, train)
    scores = model.decision_function(study.take(test))
    return score_rows(study.layout, test, scores, false_alarm_rate), model.loss_curves, choice


def _name_of(model: Any) -> str:
    while isinstance(model, Pipeline):
        model = model[-1]
    if model is None:
        return "default"
    return model if isinstance(model, str) else type(model).__name__


def _spell_out(estimator: Any) -> str:
    return " ".join(repr(estimator).split())
