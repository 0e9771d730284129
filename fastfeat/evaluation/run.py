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

import fastfeat
from fastfeat._threads import Progress
from fastfeat.evaluation.checks import run_audit
from fastfeat.evaluation.experiments import curve_sizes, run_curve, run_ladder
from fastfeat.evaluation.fitting import fit_rows
from fastfeat.evaluation.parallel import Fits
from fastfeat.evaluation.plan import Plan, make_plan
from fastfeat.evaluation.result import Evaluation
from fastfeat.evaluation.roc import (
    FALSE_ALARM_RATE,
    SplitScores,
    check_false_alarm_rate,
    score_rows,
)
from fastfeat.evaluation.splits import Split
from fastfeat.evaluation.study import Study, Table
from fastfeat.evaluation.trial import Trial, prepare, usual_splits
from fastfeat.evaluation.tuning import (
    Parameters,
    plan_search,
    tune_inside,
    tune_once,
    with_settings,
)
from fastfeat.signal.quality import DROP_FLAGS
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
    window: int | str | None = None,
    tune: Any = None,
    nested: bool = False,
    ladder: bool = False,
    curve: bool = False,
    false_alarm_rate: float = FALSE_ALARM_RATE,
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
        One row a window, with ``bearing``, ``label`` and features named ``family__name``. A
        network reads the windows again from the table's files, or takes the recordings themselves.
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
        The number of splits of the default or a named scheme: 100, or 10 for a network.
    features : str or list of str, optional
        Families ("stats"), columns or patterns ("stats__*_factor") for the model to read.
    X : array, optional
        Replaces the feature columns: anything with one leading row for each row of the table.
    window : int or str, default "1s"
        For a network on recordings, as in ``extract``.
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
    check_false_alarm_rate(false_alarm_rate)
    trial = prepare(
        table,
        model,
        features=features,
        X=X,
        drop_flags=drop_flags,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        window=window,
    )
    plan = make_plan(trial.study.layout, cv, n_splits, seed, usual_splits(trial.estimator))
    result = score(
        trial,
        plan,
        Fits(trial.study, n_jobs, progress),
        tune,
        nested,
        ladder,
        curve,
        false_alarm_rate,
    )
    return replace(result, model=name) if name else result


def score(
    trial: Trial,
    plan: Plan,
    fits: Fits,
    tune: Any = None,
    nested: bool = False,
    ladder: bool = False,
    curve: bool = False,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> Evaluation:
    """Audit a trial, and fit and score its model on each split of ``plan``."""
    study, seed = trial.study, trial.seed
    findings = run_audit(trial.table, study, plan.layout)
    search, plan = plan_search(trial.estimator, trial.name, plan, tune, nested)
    estimator, notes = search.estimator, [*study.notes, *plan.notes]
    if (ladder or curve) and plan.leak:
        ladder = curve = False
        notes.append("The ladder and the curve were not run: they need bearing-wise splits.")
    brief = replace(
        plan, splits=plan.splits[: None if fits.is_quick(estimator) else EXPERIMENT_SPLITS]
    )
    fits.total = len(plan.splits) + len(search.candidates) * len(search.splits)
    fits.total += len(brief.splits) * (ladder + (len(curve_sizes(plan)) if curve else 0))

    tuning, inside = None, search.candidates
    if search.splits:
        tuning, inside = tune_once(fits, search), []
        estimator = with_settings(estimator, tuning["settings"][0])
        notes.append(f"Tuned on {len(search.splits)} other splits: {tuning['settings'][0]}.")
    job = partial(_run_split, study, estimator, inside, false_alarm_rate)
    scores, losses, choices = zip(*fits.map(job, plan.splits, estimator), strict=True)
    settings = {"model": " ".join(repr(estimator).split()), "columns": list(study.columns)}
    if inside:
        tuning = pd.DataFrame({"split": range(len(choices)), "settings": choices})
        usual = max(choices, key=choices.count)
        estimator = with_settings(estimator, usual)
        notes.append(f"Tuned inside each training side, most often to {usual}.")

    return Evaluation(
        model=trial.name,
        plan=plan,
        split_scores=list(scores),
        false_alarm_rate=false_alarm_rate,
        audit=findings,
        rows=study.rows,
        notes=notes,
        settings=settings | run_settings(trial.table, plan, seed),
        tuning=tuning,
        ladder=run_ladder(fits, estimator, brief, seed) if ladder else None,
        curve=run_curve(fits, estimator, brief, seed) if curve else None,
        loss_curves=list(losses) if any(losses) else [],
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
    study: Study,
    estimator: Any,
    candidates: list[Parameters],
    false_alarm_rate: float,
    split: Split,
) -> tuple[SplitScores, dict[str, list[float]], Parameters]:
    train, test = split.rows(study.layout)
    choice = tune_inside(study, estimator, candidates, train) if candidates else {}
    model = fit_rows(study, with_settings(estimator, choice) if choice else estimator, train)
    scores = model.decision_function(study.take(test))
    return score_rows(study.layout, test, scores, false_alarm_rate), model.loss_curves, choice
