"""``evaluate``: score a model on bearings that it has never seen."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastfeat._threads import Progress, native_threads
from fastfeat._validation import check_integer
from fastfeat.evaluation.checks import refuse_confounds, run_audit
from fastfeat.evaluation.data import (
    TEST_SET,
    FeatureChoice,
    LabelledWindows,
    Table,
    as_table,
    column_values,
    describe_columns,
    encode_targets,
    require_columns,
    select_columns,
)
from fastfeat.evaluation.experiments import (
    RUNGS,
    curve_scores,
    curve_sizes,
    importance_tables,
    ladder_scores,
    n_permutations,
    permutation_losses,
    selected_columns,
    selection_table,
)
from fastfeat.evaluation.fitting import (
    INNER_SPLITS,
    MAX_PARALLEL_BYTES,
    Parameters,
    candidates_of,
    fit_rows,
    inner_splits,
    run_fits,
    score_settings,
    tune_inside,
    unpack_search,
    with_settings,
)
from fastfeat.evaluation.metrics import FALSE_ALARM_RATE, check_false_alarm_rate, score_rows
from fastfeat.evaluation.result import Evaluation, run_settings
from fastfeat.evaluation.splits import Splits, make_splits
from fastfeat.evaluation.splitters import N_SPLITS, BearingSplit, Protocol, Split
from fastfeat.evaluation.transfer import (
    check_comparable,
    join_tables,
    shared_columns,
    transfer_split,
)
from fastfeat.extraction import Settings
from fastfeat.extraction.raw import RawInput
from fastfeat.extraction.run import table_of
from fastfeat.features import FeatureFamily
from fastfeat.models.default import default_columns, default_model
from fastfeat.models.multilabel import MultiLabelModel, nested_parts
from fastfeat.models.names import (
    DEFAULT,
    checked_model,
    is_network,
    make_model,
    name_of,
    reads_raw_windows,
    relative_cost,
)
from fastfeat.signal.quality import DROP_FLAGS
from fastfeat.tables import is_table

NETWORK_SPLITS = 10
# The ladder and the curve refit the model several times per split.
EXPERIMENT_SPLITS = 20


def evaluate(
    table: Table,
    model: Any = None,
    cv: Any = None,
    *,
    test: Table | None = None,
    n_splits: int | None = None,
    features: FeatureChoice = None,
    X: ArrayLike | None = None,
    window: int | str | None = None,
    tune: Any = None,
    nested: bool | None = None,
    ladder: bool = False,
    curve: bool = False,
    importance: bool = False,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    drop_flags: Sequence[str] = DROP_FLAGS,
    allow_confounds: bool = False,
    name: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Audit a table, then fit and score a model on each of many bearing-wise splits.

    Each fault is a yes/no label. The whole model, with any scaling, selection or PCA in its
    pipeline, is fitted anew on each training side [1]_.

    Parameters
    ----------
    table : DataFrame or path
        One row per window, with ``bearing``, ``label`` and features. A model that takes samples
        reads the windows again from the table's files, or takes the recordings themselves.
    model : str or classifier, optional
        A name from ``fastfeat.models.names.MODELS``, or any scikit-learn classifier. A search
        inside it gets bearing-wise splits. The default is logistic regression. Where the table
        has fault scores, it reads those and any columns of your own.
    cv : optional
        By default, the protocol of the table's data set, or else ``BearingSplit``. Also a scheme
        ("bearing", "cwru", "uored", "paderborn", "hust", or the leaky "window", "recording" and
        "condition"), any splitter, (train, test) pairs of row positions, or a saved .json file.
        Splits that leak are marked.
    test : DataFrame or path, optional
        Another data set, in place of ``cv``: the model is fitted once on ``table`` and scored on
        this, for the faults and the columns that both have. They may share no bearing.
    n_splits : int, optional
        The number of splits of the default or a named scheme: 100, or 10 for a network.
    features : str or list of str, optional
        Families ("stats"), columns or patterns ("stats__*_factor") for the model to read. By
        default the features are the columns named ``family__name``.
    X : array, optional
        Replaces the feature columns: anything with one leading row for each row of the table.
    window : int or str, default "1s"
        For a network on recordings, as in ``extract``.
    tune : True or dict, optional
        A grid of the model's parameters, or True for a named model's own.
    nested : bool, optional
        True tunes anew inside each training side, so that no test bearing has a say in the choice.
        False tunes once, on a few splits set aside, as the paper does. By default tuning is
        nested, except under a published protocol or with too few bearings.
    ladder, curve : bool
        Also run the leakage ladder, or the score against the number of training bearings. Models
        that are slow to fit run them on the first 20 splits.
    importance : bool
        Also measure how much the score on the test bearings falls when a column, or a whole
        family, is shuffled among their windows [2]_.
    false_alarm_rate : float
        Where to read the detection rate off each ROC curve.
    drop_flags : list of str
        Windows with one of these quality flags are left out.
    allow_confounds : bool
        Go on, with the audit's warning, where the sample rate, the window length or missing
        features give the label away to the model. By default that is refused.
    name : str, optional
        What to call the model in the output.
    seed : int
        Seeds the splits of a named scheme, and every ``random_state`` that the model leaves unset.
    n_jobs : int, optional
        How many CPUs to use.
    progress : callable, optional
        Called with the work done and its total, for each of reading, tuning and the splits.

    Returns
    -------
    Evaluation
        The scores per split, their interval, the audit, and the columns that were read.

    References
    ----------
    .. [1] Vieira, Bauler, Rosa and Silva, "Towards a more realistic evaluation of machine learning
       models for bearing fault diagnosis", arXiv:2509.22267, 2025.
    .. [2] L. Breiman, "Random forests", Machine Learning 45(1), 2001.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> evaluate(table, cv=ff.BearingSplit(n_splits=20)).macro_auroc.shape
    (20,)
    """
    check_false_alarm_rate(false_alarm_rate)
    model = checked_model(model)
    running: dict[str, Any] = {"seed": seed, "n_jobs": n_jobs, "progress": progress}
    if test is not None and not (cv is n_splits is X is None):
        raise ValueError("test is the one set to score on: leave out cv, n_splits and X")
    raw = reads_raw_windows(model, columns_chosen=features is not None)
    if importance and (raw or X is not None):
        raise ValueError("importance is for feature columns, and this model reads samples or X")
    reading: dict[str, Any] = {"features": features, "X": X, "drop_flags": drop_flags}
    data, estimator = prepare(table, model, test=test, window=window, **reading, **running)
    if test is None:
        splits = make_splits(data.groups, cv, n_splits, seed, usual_splits(model))
    else:
        splits = transfer_split(data.groups)
    # Leaky splits are asked for to show what flatters a model, and are marked as such.
    if not allow_confounds and not splits.leak:
        refuse_confounds(replace(data, groups=splits.groups))
    return cross_validate(
        data,
        estimator,
        splits,
        name=name or name_of(model),
        candidates=candidates_of(tune, name_of(model)),
        nested=nested,
        ladder=ladder,
        curve=curve,
        importance=importance,
        false_alarm_rate=false_alarm_rate,
        **running,
    )


def fit_model(
    table: Table,
    model: Any = None,
    *,
    features: FeatureChoice = None,
    X: ArrayLike | None = None,
    drop_flags: Sequence[str] = DROP_FLAGS,
    allow_confounds: bool = False,
    seed: int = 0,
) -> MultiLabelModel:
    """Fit on every usable row, just as ``evaluate`` fits on each training side.

    Parameters
    ----------
    table, model, features, X, drop_flags, allow_confounds, seed
        As for ``evaluate``. A network needs its windows as ``X``.

    Returns
    -------
    MultiLabelModel
        It has ``labels``, ``columns``, and ``decision_function`` and ``predict_proba`` for an
        array of those columns.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> model = fit_model(table, "logistic", features="stats")
    >>> model.labels, model.predict_proba(table[model.columns]).shape
    (['ball', 'inner', 'outer'], (24, 3))
    """
    model = checked_model(model)
    if X is None and reads_raw_windows(model, columns_chosen=features is not None):
        raise ValueError("this model reads raw windows: pass them as X, or use train")
    data, estimator = prepare(
        table, model, features=features, X=X, drop_flags=drop_flags, seed=seed
    )
    if not allow_confounds:
        refuse_confounds(data)
    return fit_all(data, estimator)


def fit_all(data: LabelledWindows, estimator: Any, n_jobs: int | None = None) -> MultiLabelModel:
    """Fit on every usable row."""
    data.groups.require_two_classes()
    with native_threads(n_jobs):
        return fit_rows(data, estimator, np.flatnonzero(data.groups.of_row >= 0))


def usual_splits(model: Any) -> int:
    """How many splits a checked model is scored on by default."""
    return NETWORK_SPLITS if is_network(model) else N_SPLITS


def prepare(
    source: Any,
    model: Any,
    *,
    features: FeatureChoice,
    test: Any = None,
    X: ArrayLike | None = None,
    drop_flags: Sequence[str] = DROP_FLAGS,
    seed: int,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> tuple[LabelledWindows, Any]:
    """The data that a checked model reads, and the seeded estimator to fit on it.

    The parameters are those of ``evaluate``. ``options`` go to ``extract``, for raw windows.
    """
    estimator = _seeded(model, check_integer("seed", seed, minimum=0))
    raw = reads_raw_windows(model, columns_chosen=features is not None)
    if features is not None and (raw or X is not None):
        reads = "this model reads raw windows" if X is None else "X replaces the feature columns"
        raise ValueError(f"{reads}: leave out features")
    if raw and X is None:
        steps, estimator = _stateless_steps(estimator)
        sources = [table_of(source, [], n_jobs=n_jobs, **options)]
        if test is not None:
            same_windows: Any = [] if is_table(test) else Settings.windows_of(sources[0][0])
            sources.append(table_of(test, same_windows, n_jobs=n_jobs))
        table, notes = _joined([own for own, _ in sources])
        reader = RawInput.of(table, steps)
        _match_rates([*steps, estimator], reader.fs)
        parts = [reader.read(own, recordings, n_jobs, progress) for own, recordings in sources]
        X = parts[0] if test is None else np.concatenate(parts)[table.index]
        data = LabelledWindows.of(table, [], X, drop_flags)
        return replace(data, steps=steps, notes=[*notes, *data.notes]), estimator

    if given := [name for name, value in options.items() if value is not None]:
        raise ValueError(f"{given[0]} is for a network on recordings: a table has its windows")
    tables = [as_table(source)] if test is None else [as_table(source), as_table(test)]
    table, notes = _joined(tables)
    if X is not None:
        return LabelledWindows.of(table, [], X, drop_flags), estimator
    offered = select_columns(tables[0], features)
    if test is not None:
        offered, lacking = shared_columns(
            tables[0], tables[1], offered, required=features is not None
        )
        notes += lacking
    columns = offered
    is_default = isinstance(model, str) and model == DEFAULT
    if is_default and features is None:
        known, empty = _known_and_empty(table, offered)
        columns = list(dict.fromkeys([*default_columns(known or offered), *empty]))
    if test is not None:
        notes += check_comparable(tables[0], tables[1], columns)
    data = LabelledWindows.of(table, columns, None, drop_flags)
    if is_default:
        estimator = default_model(list(data.columns), data.groups.classes.labels)
    read = f"Columns read: {describe_columns(list(data.columns))}."
    if unread := [name for name in offered if name not in columns]:
        read += f" The default model leaves out {describe_columns(unread)}."
    return replace(data, notes=[read, *notes, *data.notes]), estimator


def _joined(tables: list[pd.DataFrame]) -> tuple[pd.DataFrame, list[str]]:
    """One table as it is, or the training and the test table as one, with notes."""
    require_columns(tables[0])
    if len(tables) == 1:
        return tables[0], []
    require_columns(tables[1], name="test table")
    return join_tables(*tables)


def _seeded(model: Any, seed: int) -> Any:
    if isinstance(model, str):
        return make_model(model, seed)
    estimator = clone(model)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else estimator


def _stateless_steps(estimator: Any) -> tuple[list[Any], Any]:
    """The leading steps of a model that need no fitting, and the rest of it."""
    steps = []
    while isinstance(estimator, Pipeline) and len(estimator) > 1:
        first = estimator[0]
        if not hasattr(first, "__sklearn_tags__") or get_tags(first).requires_fit:
            break
        steps.append(first)
        estimator = estimator[1:]
    return steps, estimator


def _match_rates(estimators: list[Any], fs: float) -> None:
    """Give the feature families in a model the rate of the windows that they will get."""
    for part in (part for estimator in estimators for part in nested_parts(estimator)):
        if isinstance(part, FeatureFamily):
            if part.fs is not None and not np.isclose(part.fs, fs, rtol=1e-3):
                raise ValueError(f"{part} would get windows at {fs:g} Hz: leave out its fs")
            part.fs = fs


def _known_and_empty(table: pd.DataFrame, columns: list[str]) -> tuple[list[str], list[str]]:
    """The columns that most windows of every class have, and those that no window has.

    A model on any but the first would lose a class, or learn which one lacks them.
    """
    target = encode_targets(table["label"])[0] + 1
    if TEST_SET in table:
        target = target + (target > 0) * table[TEST_SET].to_numpy() * target.max()
    counts = pd.DataFrame(
        {name: np.bincount(target, np.isfinite(column_values(table, name))) for name in columns}
    )
    known = counts.ge(counts.max(axis=1) / 2, axis=0)[1:].all()
    return list(counts.columns[known]), list(counts.columns[counts.sum() == 0])


def cross_validate(
    data: LabelledWindows,
    estimator: Any,
    splits: Splits,
    *,
    name: str,
    seed: int,
    n_jobs: int | None,
    progress: Progress | None,
    candidates: Sequence[Parameters] = (),
    nested: bool | None = None,
    ladder: bool = False,
    curve: bool = False,
    importance: bool = False,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> Evaluation:
    """Audit the data, then tune, fit and score a model on each split, as ``evaluate`` says."""
    data = replace(data, groups=splits.groups)
    run = partial(run_fits, data=data, n_jobs=n_jobs, progress=progress)
    notes = [*data.notes, *splits.notes]
    if nested and not candidates:
        raise ValueError("nested=True needs settings to choose from: pass tune=True or a grid")
    if isinstance(splits.splitter, Protocol) and splits.splitter.name == "cwru":
        if not candidates:
            estimator, candidates = unpack_search(estimator)
            nested = bool(candidates)
        if nested:
            notes.append("CWRU trains on one healthy bearing, so tuning used its published folds.")
        nested = False
    if candidates and nested is None:
        nested = not isinstance(splits.splitter, Protocol) and _can_nest(splits)

    tuning = None
    if candidates and not nested:
        splits, aside = splits.set_aside_tuning()
        rows = [split.rows(data.groups) for split in aside]
        jobs = [partial(score_settings, data, estimator, own, rows) for own in candidates]
        means = run(jobs, estimator=estimator, n_fits=len(jobs) * len(rows))
        tuning = pd.DataFrame({"settings": candidates, "macro_auroc": means})
        tuning = tuning.sort_values(
            "macro_auroc", ascending=False, kind="stable", ignore_index=True
        )
        estimator, candidates = with_settings(estimator, tuning["settings"][0]), []
        notes.append(
            f"Tuned on {len(aside)} other splits: {tuning['settings'][0]}. They share bearings "
            "with the scored ones, so the score is optimistic."
        )

    if (ladder or curve) and splits.leak:
        ladder = curve = False
        notes.append("The ladder and the curve were not run: they need bearing-wise splits.")
    sizes = curve_sizes(splits) if curve else []
    quick = relative_cost(estimator) == 1 and data.nbytes <= MAX_PARALLEL_BYTES
    n_experiments = len(splits) if quick else min(len(splits), EXPERIMENT_SPLITS)
    shuffles = n_permutations(len(splits)) if importance else 0
    fit_and_score = partial(
        _fit_and_score, data, estimator, list(candidates), false_alarm_rate, shuffles
    )
    fits = [
        partial(fit_and_score, split, [seed, number], ladder=ladder, sizes=sizes)
        if number < n_experiments
        else partial(fit_and_score, split, [seed, number])
        for number, split in enumerate(splits.items)
    ]
    n_fits = len(fits) * (1 + len(candidates) * INNER_SPLITS)
    n_fits += n_experiments * (ladder + len(sizes))
    found = run(fits, estimator=estimator, n_fits=n_fits)

    def collect(key: str) -> list[Any]:
        return [own[key] for own in found if key in own]

    def by_split(key: str, columns: Any) -> pd.DataFrame | None:
        table = pd.DataFrame(collect(key), columns=columns).dropna(axis=1, how="all")
        return table.rename_axis("split") if len(table) else None

    if choices := collect("settings"):
        tuning = pd.DataFrame({"split": range(len(choices)), "settings": choices})
        usual = max(choices, key=choices.count)
        notes.append(f"Tuned inside each training side, most often to {usual}.")
    by_column, by_family = importance_tables(data, collect("permuted"))
    settings = {"model": " ".join(repr(estimator).split()), "columns": list(data.columns)}
    return Evaluation(
        model=name,
        splits=splits,
        split_scores=collect("scores"),
        false_alarm_rate=false_alarm_rate,
        audit=run_audit(data),
        rows=data.counts,
        notes=notes,
        settings=settings | run_settings(data, splits, seed),
        tuning=tuning,
        ladder=by_split("ladder", RUNGS),
        curve=by_split("curve", pd.Index(sizes, name="training bearings per class")),
        loss_curves=collect("losses") if any(collect("losses")) else [],
        importance=by_column,
        family_importance=by_family,
        selected=selection_table(collect("selected")),
        fit_seconds=np.array(collect("seconds")),
    )


def _can_nest(splits: Splits) -> bool:
    """Whether every training side has enough bearings to be split again."""
    try:
        return all(inner_splits(BearingSplit(1), splits.groups.take(rows)) for rows, _ in splits)
    except ValueError:
        return False


def _fit_and_score(
    data: LabelledWindows,
    estimator: Any,
    candidates: list[Parameters],
    false_alarm_rate: float,
    shuffles: int,
    split: Split,
    seed: list[int],
    *,
    ladder: bool = False,
    sizes: Sequence[int] = (),
) -> dict[str, Any]:
    """Everything that one split gives."""
    train, test = split.rows(data.groups)
    found: dict[str, Any] = {}
    start = time.perf_counter()
    if candidates:
        found["settings"] = tune_inside(data, estimator, candidates, train)
        estimator = with_settings(estimator, found["settings"])
    model = fit_rows(data, estimator, train)
    found["seconds"] = time.perf_counter() - start
    scores = model.decision_function(data.take(test))
    found["scores"] = score_rows(data.groups, test, scores, false_alarm_rate)
    found["losses"] = model.loss_curves
    found["selected"] = selected_columns(model)
    if shuffles:
        rng = np.random.default_rng(seed)
        found["permuted"] = permutation_losses(data, model, test, shuffles, rng)
    if ladder:
        found["ladder"] = ladder_scores(data, estimator, split, np.random.default_rng(seed))
    if sizes:
        found["curve"] = curve_scores(data, estimator, split, sizes, np.random.default_rng(seed))
    return found
