"""``predict``: a saved model's scores for each window, and its verdict on each recording."""

import warnings
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from fsspec import AbstractFileSystem

from fastfeat._files import FileKind, PathLike, check_overwrite, locate
from fastfeat._threads import Progress, native_threads
from fastfeat._validation import check_keys, check_positive
from fastfeat.errors import BatchLog, Failure
from fastfeat.extraction.compute import compute
from fastfeat.extraction.raw import RawInput
from fastfeat.extraction.run import ABOUT_RECORDINGS, table_of
from fastfeat.extraction.settings import WHOLE, Length, Settings
from fastfeat.features import Features
from fastfeat.io import RATE_TOLERANCE
from fastfeat.manifest.columns import RANGE
from fastfeat.manifest.rows import names_of
from fastfeat.manifest.sensors import is_vibration
from fastfeat.manifest.signals import array_signal
from fastfeat.models.default import EvidenceLogistic
from fastfeat.signal.conclusion import WIDE_RANGE, urgency_of
from fastfeat.signal.geometry import as_geometry
from fastfeat.signal.quality import DROP_BITS, flag_text
from fastfeat.tables.files import check_name, is_ours, is_table, read_table, write_table
from fastfeat.tables.schema import differences, feature_columns, is_sound, required_settings
from fastfeat.training.judging import (
    Conditions,
    Judged,
    at_new_rate,
    judge_recordings,
    judge_windows,
)
from fastfeat.training.model import TrainedModel, load_model
from fastfeat.verdicts import Verdicts, without_clashes

SIGNAL = ("path", "recording", "channel")

Columns = Mapping[str, Any]


class Prediction(Verdicts):
    """Both tables have the manifest's columns, a ``verdict``, and a ``score_NAME`` for each fault.

    Scores run from 0 to 1, and ``score`` is the highest of them. A table takes longer to build
    than a window takes to score, so each is built when it is first read.

    Attributes
    ----------
    windows : DataFrame
        A row for each window. An "inconclusive" one has a ``reason``, and NaN scores if it could
        not be scored at all.
    recordings : DataFrame
        A row for each channel of each recording, worst first. Its scores are the means over the
        ``judged`` of its ``windows``, and ``flags`` names any flag that one of them has. A fault
        that starts within it has its ``onset`` in seconds, and the scores of those windows.
    failures : list of dict
        The ``path`` and ``cause`` of each file that could not be used.
    faults : list of str
        The faults that have a score.
    """

    def __init__(
        self,
        model: TrainedModel,
        columns: Columns,
        signals: np.ndarray,
        X: np.ndarray,
        scores: np.ndarray,
        failures: list[Failure],
    ) -> None:
        self._model, self._signals, self._X, self._scores = model, signals, X, scores
        self._columns = without_clashes(columns, ["score", "windows", "judged", "onset"])
        self.failures, self.faults = failures, model.estimator.labels

    @cached_property
    def _judged(self) -> Judged:
        rates = np.asarray(self._columns["fs"], float)
        window = Length.parse("window", self._model.settings["window"])
        seconds = float(window.amount) / (1 if window.in_seconds else rates)
        if window == WHOLE:
            seconds = np.asarray(self._columns["n_samples"]) / rates
        rpm, low, high = (
            np.asarray(self._columns.get(name, np.nan), float) for name in ("rpm_used", *RANGE)
        )
        geometries = np.asarray(self._columns.get("geometry", [""] * len(rates)), str)
        conditions = Conditions(rates, geometries, rpm / 60 * seconds, high > WIDE_RANGE * low)
        return judge_windows(self._model, self._scores, self._X, conditions)

    @cached_property
    def windows(self) -> pd.DataFrame:
        return pd.DataFrame({**self._columns, **self._verdict_columns(self._judged)})

    @cached_property
    def recordings(self) -> pd.DataFrame:
        signals = self._signals
        first, windows = np.unique(signals, return_index=True, return_counts=True)[1:]
        judged, onsets = judge_recordings(self._model, self._judged, signals)
        flags: list[set[str]] = [set() for _ in first]
        texts = np.asarray(self._columns["flags"], object)
        for signal, text in zip(signals[texts != ""], texts[texts != ""], strict=True):
            flags[signal].update(text.split("+"))

        columns = {name: values[first] for name, values in self._columns.items() if name != "start"}
        columns["flags"] = np.array(["+".join(sorted(own)) for own in flags], object)
        if "rpm_used" in columns:
            by_signal = np.lexsort((np.asarray(self._columns["rpm_used"]), signals))
            medians = by_signal[windows.cumsum() - windows // 2 - 1]
            columns["rpm_used"] = self._columns["rpm_used"][medians]
        n_judged = np.bincount(signals, ~np.isnan(self._scores[:, 0])).astype(int)
        columns |= {"windows": windows, "judged": n_judged, **self._verdict_columns(judged)}
        seconds = np.asarray(self._columns["start"] / self._columns["fs"], float)
        columns["onset"] = np.where(onsets >= 0, seconds[onsets], np.nan)
        urgency = np.array(list(map(urgency_of, judged.verdicts, n_judged == 0, strict=True)))
        order = np.lexsort((-columns["score"], -urgency))
        return pd.DataFrame({name: values[order] for name, values in columns.items()}, copy=False)

    @property
    def table(self) -> pd.DataFrame:
        return self.recordings

    def to_dict(self) -> dict[str, Any]:
        """The recordings and the failures, as plain values."""
        return {"recordings": self._records(), "failures": self.failures}

    def _verdict_columns(self, judged: Judged) -> dict[str, np.ndarray]:
        scores, verdicts, reasons = judged
        each = {f"score_{fault}": own for fault, own in zip(self.faults, scores.T, strict=True)}
        return {"verdict": verdicts, "score": scores.max(axis=1), **each, "reason": reasons}

    def _more_columns(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {"windows": rows["judged"].astype("str") + "/" + rows["windows"].astype("str")}

    def __str__(self) -> str:
        reasons = self.table["reason"][self.table["reason"] != ""].value_counts()
        return "\n".join(
            [super().__str__(), *(f"{n:,} inconclusive: {why}" for why, n in reasons.items())]
        )


def predict(
    model: TrainedModel | PathLike,
    source: Any,
    *,
    features: Features = (),
    out: PathLike | None = None,
    summary: PathLike | None = None,
    overwrite: bool = False,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Prediction:
    """Apply a model to recordings, with the windows and the features that it was trained on.

    Parameters
    ----------
    model : TrainedModel or path
        From ``train``.
    source : path, URL, DataFrame, Arrow table or array
        Recordings, as for ``extract``, or a table that it made with the model's settings. An array
        is one recording, shaped (n,) or (channels, n).
    features : list of functions or families, optional
        Those of your own whose columns the model reads. No code is stored in a model.
    out, summary : path, optional
        Also write the windows, or the recordings, to this ``.csv`` or ``.parquet`` file.
    overwrite : bool
        Replace a file that is no earlier result of ``predict``.
    n_jobs, progress
        As for ``extract``.
    **options
        What is known about the recordings, as for ``extract``: ``fs``, ``rpm`` or ``tachometer``,
        ``geometry``, ``channel``, ``assets`` and so on.

    Returns
    -------
    Prediction
        With a verdict on each of its ``windows`` and ``recordings``.

    Examples
    --------
    >>> model = ff.train(ff.datasets.simulated(duration=2), n_splits=0)
    >>> x = ff.simulate("outer", fs=12_000, rpm=1800)
    >>> predict(model, x, fs=12_000, rpm=1800, geometry="6205").recordings["verdict"].item()
    'outer'
    """
    check_keys(options, ABOUT_RECORDINGS, "the options of predict")
    outputs = [path for path in (out, summary) if path is not None]
    for path in outputs:
        check_name(path)
        check_overwrite(path, FileKind("a result of predict", _is_prediction), overwrite=overwrite)
    if len({locate(path)[1] for path in outputs}) < len(outputs):
        raise ValueError(f"out and summary are both {out}: give each a name of its own")
    trained = model if isinstance(model, TrainedModel) else load_model(model)
    if isinstance(source, np.ndarray) and trained.estimator.columns and _are_plain(options):
        result = _predict_array(trained, _settings(trained, features), source, **options)
    else:
        running = {"n_jobs": n_jobs, "progress": progress}
        result = _predict_source(trained, features, source, outputs, running, options)
    if out is not None:
        write_table(result.windows, out, overwrite=overwrite)
    if summary is not None:
        write_table(result.recordings, summary, overwrite=overwrite)
    return result


def _is_prediction(fs: AbstractFileSystem, name: str) -> bool:
    return is_ours(fs, name) and "verdict" in read_table(fs.unstrip_protocol(name))


def _settings(model: TrainedModel, own: Features) -> Settings:
    return Settings.from_dict(model.settings, own) if own else _stored_settings(model)


@lru_cache(8)
def _stored_settings(model: TrainedModel) -> Settings:
    return Settings.from_dict(model.settings)


def _are_plain(options: Mapping[str, Any]) -> bool:
    """Whether an array needs no manifest to describe it."""
    numbers = (options.get("fs"), options.get("rpm", 1))
    return options.keys() <= {"fs", "rpm", "geometry"} and all(
        isinstance(n, int | float) and n > 0 for n in numbers
    )


def _predict_array(
    model: TrainedModel, settings: Settings, x: np.ndarray, fs: float, **machine: Any
) -> Prediction:
    """A service's call, for which a manifest and a table would take far longer than the scores."""
    machine = {name: value for name, value in machine.items() if value is not None}
    if unknown := [name for name in settings.needs if name not in machine]:
        raise ValueError(f"the model's features need the {unknown[0]}: pass {unknown[0]}=")
    if "rpm" in machine:
        machine["rpm"] = check_positive("rpm", machine["rpm"])
    if "geometry" in machine:
        as_geometry(machine["geometry"])
        machine["geometry"] = str(machine["geometry"])
    found = compute(settings, {}, array_signal(x, check_positive("fs", fs), **machine))
    X = found.features[:, [1 + settings.columns.index(name) for name in model.estimator.columns]]
    scores = _scores(model, X, found.flags & DROP_BITS == 0, np.array([found.fs]))
    start, channel = np.divmod(np.arange(len(X)), len(found.channels))
    described = {"fs": found.fs, **machine, "recording": "0"}
    columns = {name: np.full(len(X), value) for name, value in described.items()}
    columns["channel"] = np.array(found.channels)[channel]
    if settings.window == WHOLE:
        columns["n_samples"] = np.full(len(X), found.length)
    columns |= {"start": start * found.hop, "flags": flag_text(found.flags)}
    if settings.reports_speed:
        columns["rpm_used"] = found.features[:, 0]
    return Prediction(model, columns, channel, X, scores, [])


def _predict_source(
    model: TrainedModel,
    own: Features,
    source: Any,
    outputs: list[PathLike],
    running: dict[str, Any],
    options: dict[str, Any],
) -> Prediction:
    raw, settings = None, None if is_table(source) else _settings(model, own)
    if not model.estimator.columns:
        trained_on, rate = _stored_settings(model), model.rates[0]
        raw = RawInput(rate, trained_on.window.samples(rate), model.steps)
        window, hop = (f"{samples / rate:.9f}s" for samples in trained_on.in_samples(rate))
        settings = Settings.of([], window, hop, trained_on.demean)
    table, recordings = table_of(source, settings, outputs, **running, **options)
    if recordings is None:
        _require_same_settings(required_settings(table), model.settings)
    failures = [] if recordings is None else list(table.attrs["failures"])

    if raw is None:
        X = table[model.estimator.columns].to_numpy(dtype=np.float64)
        scores = _scores(model, X, _is_usable(table), table["fs"].unique())
    else:
        table = _without_slow_recordings(table, raw.fs, failures)
        scores = np.full((len(table), len(model.estimator.labels)), np.nan)
        sound = np.flatnonzero(_is_usable(table))
        X = np.empty((len(table), 0))
        with native_threads(running["n_jobs"]):
            for positions, samples in raw.chunks(table.iloc[sound], recordings, **running):
                scores[sound[positions]] = model.estimator.predict_proba(samples)

    rows = table.drop(columns=feature_columns(table)).fillna({"flags": ""})
    keys = [name for name in SIGNAL if name in rows]
    signals = rows.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    columns = {str(name): column.array for name, column in rows.items()}
    return Prediction(model, columns, signals, X, scores, failures)


def _is_usable(table: pd.DataFrame) -> np.ndarray:
    """The windows that are sound, and not of a channel such as a tachometer or a temperature."""
    codes, names = pd.factorize(table["channel"], use_na_sentinel=False)
    return is_sound(table) & np.array([is_vibration(str(name)) for name in names])[codes]


def _require_same_settings(found: dict[str, Any], wanted: dict[str, Any]) -> None:
    for name, theirs, ours in differences(found, wanted):
        if name != "hop" and ours is not None:
            raise ValueError(
                f"the table was extracted with {name}={theirs}, and the model needs {ours}: "
                "give predict the recordings"
            )


def _scores(model: TrainedModel, X: np.ndarray, sound: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """NaN for a window that is not ``sound``, or has no features."""
    if len(new := rates[at_new_rate(model, rates)]):
        warnings.warn(
            f"the model never saw a sample rate of {new[0]:g} Hz, and its features "
            "depend on the rate, so those recordings are inconclusive",
            stacklevel=4,
        )
    # The default model's evidence is all there, or else the window is no vibration.
    needs = np.all if isinstance(model.estimator.estimator, EvidenceLogistic) else np.any
    usable = sound & needs(np.isfinite(X), axis=1)
    scores = np.full((len(X), len(model.estimator.labels)), np.nan)
    if usable.any():
        scores[usable] = model.estimator.predict_proba(X[usable])
    return scores


def _without_slow_recordings(
    table: pd.DataFrame, fs: float, failures: list[Failure]
) -> pd.DataFrame:
    """Resampling cannot restore a band that was never recorded."""
    slow = table["fs"] < fs * (1 - RATE_TOLERANCE)
    too_slow = [
        Failure(
            path=name,
            cause=f"it is sampled at {rate:g} Hz, and the network needs at least {fs:g} Hz",
        )
        for name, rate in dict(zip(names_of(table[slow]), table["fs"][slow], strict=True)).items()
    ]
    BatchLog(too_slow).conclude(any_usable=not slow.all())
    failures += too_slow
    return table[~slow]
