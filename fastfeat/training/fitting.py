"""``train``: score a model on unseen bearings, then fit it on all of them."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastfeat._files import PathLike
from fastfeat._threads import Progress
from fastfeat._validation import as_list, as_names, check_integer
from fastfeat.evaluation.checks import refuse_confounds
from fastfeat.evaluation.cross_validation import cross_validate, fit_all, prepare, usual_splits
from fastfeat.evaluation.data import LabelledWindows, describe_columns, family_of
from fastfeat.evaluation.splits import make_splits
from fastfeat.extraction.run import table_of
from fastfeat.features import FAMILIES, Features, as_families, make_family
from fastfeat.models import storage
from fastfeat.models.names import DEFAULT, checked_model, name_of, reads_raw_windows
from fastfeat.tables import feature_columns
from fastfeat.tables.schema import NO_SETTINGS, stored_settings
from fastfeat.training.doubts import experience
from fastfeat.training.model import TrainedModel

SCORE_KEYS = (
    "scheme",
    "n_splits",
    "macro_auroc",
    "auroc",
    "detection",
    "confusion",
    "false_alarm_rate",
)


def train(
    source: Any,
    model: Any = None,
    *,
    features: Features | None = None,
    n_splits: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    allow_confounds: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> TrainedModel:
    """Score a model on bearing-wise splits, as ``evaluate`` does, then fit it on every bearing.

    Parameters
    ----------
    source : DataFrame, path or URL
        A table from ``extract``, or recordings to extract one from, with ``bearing`` and ``label``.
    model : str or classifier, optional
        As for ``evaluate``. A network gets the raw windows.
    features : str or list, optional
        Families ("stats"), columns or patterns for the model to read, as for ``evaluate``. The list
        may also hold functions and family objects, as for ``extract``. ``predict`` then asks for
        those that are your own again.
    n_splits : int, optional
        Splits to score on: by default 100, or 10 for a network. With 0 the model has no score.
    out : path or URL, optional
        Save the model here. One that a file cannot hold is then refused before it is scored.
        Without ``out`` it gets a warning at that point, and can still predict.
    overwrite : bool
        Replace a file that is no model.
    allow_confounds : bool
        As for ``evaluate``.
    seed : int
        Seeds the splits and the model.
    n_jobs : int, optional
        How many CPUs to use.
    progress : callable, optional
        Called with the work done and its total: first in windows, then in splits.
    **options
        For recordings: ``dataset``, ``fs``, ``geometry``, ``window`` and so on, as for ``extract``.

    Returns
    -------
    TrainedModel
        The fitted model, with its feature settings and its score.

    Examples
    --------
    >>> table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1))
    >>> train(table, n_splits=5, out="plant.model").classes
    ['healthy', 'ball', 'inner', 'outer']
    """
    model = checked_model(model)
    n_splits = (
        usual_splits(model) if n_splits is None else check_integer("n_splits", n_splits, minimum=0)
    )
    check_integer("seed", seed, minimum=0)
    if out is not None:
        storage.check_destination(out, overwrite=overwrite)
    # Named models can all be saved. Another shows most of its types now, and the rest once fitted.
    savable = not isinstance(model, str) and _check_savable(model, required=out is not None)

    running: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}
    families, features = _families_and_names(features)
    if not reads_raw_windows(model, columns_chosen=features is not None):
        source, options = table_of(source, families, **running, **options)[0], {}
        if isinstance(model, str) and model == DEFAULT and features is None:
            source = _without_added_columns(source)
    data, estimator = prepare(source, model, features=features, seed=seed, **running, **options)
    groups = data.groups
    groups.require_two_classes()
    settings = _settings_for(list(data.columns), data.extraction)
    if not allow_confounds:
        refuse_confounds(data)
    try:
        splits = make_splits(groups, None, n_splits, seed) if n_splits else None
    except ValueError as error:
        raise _unscored(error) from error

    fitted = fit_all(data, estimator, n_jobs)
    if savable:
        _check_savable(fitted, required=out is not None)
    score = None
    if splits is not None:
        try:
            result = cross_validate(
                data, estimator, splits, name=name_of(model), seed=seed, **running
            )
        except ValueError as error:
            raise _unscored(error) from error
        score = {key: value for key, value in result.to_dict().items() if key in SCORE_KEYS}
        score |= {"headline": result.headline, "audit": {"warnings": result.audit.warnings}}
    trained = TrainedModel(
        name=name_of(model),
        classes=groups.classes.names,
        settings=settings,
        rates=sorted(groups.details["fs"].astype(float).unique().tolist()),
        trained_on={
            "windows": int(groups.n_windows.sum()),
            "bearings": len(np.unique(groups.bearing)),
        },
        score=score,
        estimator=fitted,
        steps=data.steps or [],
        experience=_experience(data) if data.columns else None,
    )
    if out is not None:
        trained.save(out, overwrite=overwrite)
    return trained


def _experience(data: LabelledWindows) -> dict[str, Any]:
    groups, rows = data.groups, np.flatnonzero(data.groups.of_row >= 0)
    is_healthy = groups.classes.healthy[groups.target[groups.of_row[rows]]]
    geometries = groups.details.reindex(columns=["geometry"])["geometry"].dropna().astype("str")
    found = experience({name: own[rows] for name, own in data.columns.items()}, is_healthy)
    return found | {"geometries": sorted(set(geometries))}


def _check_savable(estimator: Any, *, required: bool) -> bool:
    try:
        storage.serialise(estimator)
    except ValueError as error:
        if required:
            raise
        warnings.warn(f"this model can be used, but not saved: {error}", stacklevel=3)
        return False
    return True


def _without_added_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The default model would read these, but ``predict`` could not compute them."""
    columns = feature_columns(table)
    extracted = _repeatable(stored_settings(table) or {"features": FAMILIES})
    own = [name for name in columns if family_of(name) not in extracted]
    if not own or own == columns:
        return table
    warnings.warn(
        f"the model leaves out {describe_columns(own)}, which extract did not compute, and so "
        "predict could not",
        stacklevel=3,
    )
    return table.drop(columns=own)


def _families_and_names(features: Features | None) -> tuple[Features | None, list[str] | None]:
    """The families to extract, and the names that pick the model's columns among theirs."""
    if features is None:
        return None, None
    listed = as_names(features) if isinstance(features, str) else as_list("features", features)
    names = as_names(entry for entry in listed if isinstance(entry, str))
    given = {f.prefix: f for f in as_families([one for one in listed if not isinstance(one, str)])}
    prefixes = [p for p in dict.fromkeys(n.partition("__")[0] for n in names) if p not in given]
    if not FAMILIES.keys() >= set(prefixes):  # Patterns may match any of the usual families.
        prefixes = (
            [prefix for prefix, family in FAMILIES.items() if family.by_default] if given else []
        )
    return [*prefixes, *given.values()] or None, [*names, *given]


def _repeatable(stored: Mapping[str, Any]) -> set[str]:
    """The families of a table that ``predict`` can rebuild, or ask for by name."""
    return stored["features"].keys() & (FAMILIES.keys() | stored.get("own", {}).keys())


def _settings_for(columns: list[str], stored: dict[str, Any] | None) -> dict[str, Any]:
    """The stored settings, less the families that the model does not read."""
    if not stored:
        raise ValueError(NO_SETTINGS)
    read = {column.partition("__")[0] for column in columns} & _repeatable(stored)
    families = {name: options for name, options in stored["features"].items() if name in read}
    own = {name: code for name, code in stored.get("own", {}).items() if name in read}
    built_in = (make_family(name, families[name]) for name in read - own.keys())
    computed = {column for family in built_in for column in family.columns()}
    if foreign := [c for c in columns if c not in computed and family_of(c) not in own]:
        raise ValueError(
            f"extract did not compute the column {foreign[0]!r}, and so predict could not: give "
            "extract a function for it, or choose the model's columns with features"
        )
    kept = {name: value for name, value in stored.items() if name != "own"}
    return kept | {"features": families} | ({"own": own} if own else {})


def _unscored(error: ValueError) -> ValueError:
    return ValueError(
        f"the model could not be scored on unseen bearings: {error}. "
        "To train it without a score, pass --n-splits 0 (n_splits=0)"
    )
