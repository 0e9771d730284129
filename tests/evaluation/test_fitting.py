import os
import re
import tracemalloc
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import fastfeat as ff
from bench.toy import toy_experiment, toy_table
from fastfeat.evaluation import Protocol, fit_model
from fastfeat.evaluation.experiments import RUNGS
from fastfeat.models.logistic import Logistic
from fastfeat.models.names import CLASSIC
from tests.evaluation.tables import cwru_like, paderborn_like, shared


class Spy(ClassifierMixin, BaseEstimator):
    """Reads each row's position from its first feature, and logs what it trains and tests on."""

    log: ClassVar[list] = []

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, y, groups=None):
        self.classes_, self.rows_, self.groups_ = np.unique(y), X[:, 0].astype(int), groups
        self.loss_curves_ = {"training": [2.0, 1.0]}
        self.direction_ = X[y == 1, 1:].mean(axis=0) - X[y == 0, 1:].mean(axis=0)
        return self

    def decision_function(self, X):
        self.log.append((self.rows_, X[:, 0].astype(int), self.groups_))
        return self.sign * X[:, 1:] @ self.direction_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def spy_on(table, model, **options):
    Spy.log.clear()
    X = np.column_stack([np.arange(len(table)), table.filter(like="__")])
    return ff.evaluate(table, model, X=X, n_jobs=1, **options), list(Spy.log)


@pytest.mark.parametrize("name", CLASSIC)
def test_named_models_learn_features_of_any_scale_with_gaps(name):
    table = toy_table(fault=5, fingerprints=0)
    table["toy__inner"] *= 1e-3
    table["toy__outer"] = (1e4 + 1e3 * table["toy__outer"]).mask(table.index % 50 == 0, np.inf)
    result = ff.evaluate(table, name, n_splits=1)
    assert result.macro_auroc[0] > 0.95
    assert result.rows["filled"] == 5


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        make_pipeline(SelectKBest(k=1), RandomForestClassifier(5)),
        make_pipeline(SelectKBest(k=1), Logistic()),
        make_pipeline(StandardScaler(), PCA(2), Logistic()),
        MultiOutputClassifier(LogisticRegression()),
    ],
)
def test_any_classifier_works_repeatably_and_is_left_unfitted(model):
    table, before = toy_table(fault=4, fingerprints=0), repr(model)
    first, second = (ff.evaluate(table, model, n_splits=2).macro_auroc for _ in range(2))
    assert first.min() > 0.9
    assert first.tolist() == second.tolist()
    assert repr(model) == before
    assert not hasattr(model, "classes_")


def test_selection_is_fitted_on_training_bearings_only():
    table = toy_table(bearings=10, recordings=1, windows=1, fault=0, fingerprints=1000)
    model = make_pipeline(SelectKBest(k=10), Logistic())
    assert ff.evaluate(table, model, n_splits=20).macro_auroc.mean() < 0.7
    peeked = SelectKBest(k=10).fit_transform(table.filter(like="__"), table["label"])
    assert ff.evaluate(table, Logistic(), X=peeked, n_splits=20).macro_auroc.mean() > 0.85


def test_a_pipelines_last_step_gets_the_bearings_and_gives_its_losses():
    table = toy_table()
    result, log = spy_on(table, make_pipeline(FunctionTransformer(), Spy()), n_splits=2)
    train, _, groups = log[0]
    assert pd.factorize(groups)[0].tolist() == pd.factorize(table["bearing"][train])[0].tolist()
    assert result.loss_curves == [{"training": [2.0, 1.0]}] * 2


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Spy(), {"sign": [1, -1]}),
        GridSearchCV(Spy(), {"sign": [1, -1]}, cv=KFold(3, shuffle=True)),
        GridSearchCV(Spy(), {"sign": [1, -1]}, cv=ff.BearingSplit(2)),
        make_pipeline(FunctionTransformer(), GridSearchCV(Spy(), {"sign": [1, -1]}, cv=3)),
        CalibratedClassifierCV(Spy(), ensemble=False),
    ],
)
@pytest.mark.parametrize(
    "table", [toy_table(bearings=5).sample(frac=1, random_state=0), cwru_like()]
)
def test_splits_inside_a_model_are_bearing_wise_with_no_set_up(model, table):
    _, log = spy_on(table, model, cv=ff.BearingSplit(1))
    assert len({len(train) for train, _, _ in log}) > 1
    for train, test, _ in log:
        assert not shared(table, "bearing", train, test)


@pytest.mark.parametrize("bearings", [3, 6])
def test_the_papers_tuning_uses_splits_that_are_not_scored(bearings):
    table = toy_table(("healthy", "inner"), bearings=bearings, fault=4, fingerprints=0)
    result, log = spy_on(table, Spy(), tune={"sign": [-1, 1]}, nested=False, n_splits=10)
    tests = [test.tobytes() for _, test, _ in log]
    assert result.n_splits == (5 if bearings == 3 else 10)
    assert not set(tests[: -result.n_splits]) & set(tests[-result.n_splits :])
    assert result.tuning["settings"].tolist() == [{"sign": 1}, {"sign": -1}]
    assert result.macro_auroc.min() > 0.9
    assert "optimistic" in str(result)


def test_tuning_never_sees_the_test_bearings_by_default():
    table = toy_table(("healthy", "inner"), bearings=6, fault=4, fingerprints=0)
    result, log = spy_on(table, Spy(), tune={"sign": [-1, 1]}, n_splits=1)
    *inner, (_, test, _) = log
    assert len(inner) == 10
    assert not any(shared(table, "bearing", [*train, *held], test) for train, held, _ in inner)
    assert result.tuning["settings"].tolist() == [{"sign": 1}]
    with pytest.raises(ValueError, match="too few bearings to be split again"):
        ff.evaluate(toy_table(bearings=2), tune=True, nested=True)


@pytest.mark.parametrize("table", [toy_table(bearings=2), paderborn_like()])
def test_few_bearings_and_published_protocols_are_tuned_as_in_the_paper(table):
    result = ff.evaluate(table, tune={"C": [0.1, 1]}, n_splits=2)
    assert list(result.tuning) == ["settings", "macro_auroc"]
    assert "the score is optimistic" in str(result)


@pytest.mark.parametrize(
    ("model", "options"),
    [(Spy(), {"tune": {"sign": [1]}, "nested": True}), (GridSearchCV(Spy(), {"sign": [1]}), {})],
)
def test_cwru_tunes_on_its_published_folds(model, options):
    table = cwru_like()
    result, log = spy_on(table, model, n_splits=2, **options)
    folds = [test.tolist() for _, test in Protocol("cwru", tuning=True).split(table)]
    assert [test.tolist() for _, test, _ in log[:18:3]] == folds
    assert "published folds" in str(result)


@pytest.mark.parametrize("name", ["default", "logistic", "svm", "knn"])
def test_named_models_have_grids(name):
    result = ff.evaluate(toy_table(windows=4), name, tune=True, nested=False, n_splits=2)
    assert result.tuning["macro_auroc"].nunique() > 1


def test_the_ladder_keeps_the_model_and_changes_only_the_test_set():
    table = paderborn_like().assign(run=lambda t: t["bearing"] + t["condition"])
    result, log = spy_on(table, Spy(), ladder=True, n_splits=1)
    assert tuple(result.ladder) == RUNGS
    rungs = log[2::2]
    assert len({train.tobytes() for train, _, _ in rungs}) == 1
    seen = [
        [table[c][test].isin(table[c][train]).mean() for c in ("bearing", "run", "path")]
        for train, test, _ in rungs
    ]
    assert seen == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]
    assert not any(set(train) & set(test) for train, test, _ in rungs)


def test_the_ladder_leaves_out_rungs_that_the_table_cannot_give():
    ladder = ff.evaluate(toy_table(recordings=1, fault=0), "knn", ladder=True, n_splits=8).ladder
    assert list(ladder) == [RUNGS[0], RUNGS[-1]]
    assert ladder[RUNGS[0]].mean() < 0.75 < 0.99 < ladder[RUNGS[-1]].mean()


def test_the_curve_keeps_the_test_set_and_rises_with_training_bearings():
    table = toy_table(("healthy", "inner"), bearings=5)
    _, log = spy_on(table, Spy(), curve=True, n_splits=1)
    assert [table["bearing"][train].nunique() for train, _, _ in log] == [6, 2, 4, 6]
    assert len({test.tobytes() for _, test, _ in log}) == 1
    result = ff.evaluate(toy_table(bearings=45, recordings=1), curve=True, n_splits=5)
    assert list(result.curve) == [1, 2, 4, 8, 15, 30]
    np.testing.assert_allclose(result.curve[30], result.macro_auroc)
    assert result.curve[30].mean() > result.curve[1].mean() + 0.15


def test_in_the_toy_experiment_a_leak_hides_the_need_for_bearings():
    found = toy_experiment(sizes=(2, 32), repeats=3)
    tree, logistic = found["decision tree"], found["logistic regression"]
    assert tree["leaky"].min() > 0.9 > 0.7 > tree["clean"].max()
    assert logistic["clean"][32] > logistic["clean"][2] + 0.1


def test_worker_processes_give_the_same_result():
    calls, model = [], RandomForestClassifier(3)
    options = {"n_splits": 4, "ladder": True, "curve": True}
    one = ff.evaluate(toy_table(), model, n_jobs=1, **options)
    two = ff.evaluate(toy_table(), model, n_jobs=2, progress=lambda *c: calls.append(c), **options)
    assert str(one.to_dict()) == str(two.to_dict())
    assert calls == [(done, 4) for done in range(1, 5)]


@pytest.mark.parametrize(("n_splits", "here"), [(2, True), (12, False)])
def test_only_much_work_goes_to_worker_processes(n_splits, here):
    class ProcessSpy(DummyClassifier):
        def fit(self, X, y):
            self.loss_curves_ = {"process": [os.getpid()]}
            return super().fit(X, y)

    curves = ff.evaluate(toy_table(), ProcessSpy(), n_splits=n_splits, n_jobs=2).loss_curves
    assert {own["process"] == [os.getpid()] for own in curves} == {here}


def test_memory_does_not_grow_with_the_number_of_splits():
    table = toy_table(bearings=10, windows=400, fingerprints=18)
    peaks = []
    for n_splits in (2, 12):
        tracemalloc.start()
        ff.evaluate(table, "logistic", n_splits=n_splits, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
    assert peaks[1] < 3 * table.filter(like="__").memory_usage().sum()


def test_the_default_model_counts_as_quick_so_its_ladder_has_every_split():
    table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=2))
    assert len(ff.evaluate(table, n_splits=22, ladder=True).ladder) == 22


def test_the_default_model_reads_the_users_own_columns_and_says_what_it_read():
    table = ff.extract(ff.datasets.simulated(n_bearings=3, duration=1, severity=(0.01, 0.02)))
    noise = np.random.default_rng(0).normal(0, 0.01, len(table))
    own = {f"mine__{name}": (table["label"] == name) + noise for name in ("inner", "outer", "ball")}
    plain, result = (ff.evaluate(rows, n_splits=5) for rows in (table, table.assign(**own)))
    assert result.columns == [*plain.columns, *own]
    assert result.macro_auroc.mean() > plain.macro_auroc.mean() + 0.2
    assert re.search("Columns read: .*, mine__inner, mine__outer, mine__ball", str(result))
    assert "leaves out 13 of stats" in str(result)


@pytest.mark.parametrize(
    "features", [["RMS, in g", 7], pd.Index(["RMS, in g", 7], dtype=object), "RMS*,7", "*"]
)
def test_listed_columns_need_no_renaming(features):
    table = toy_table(fingerprints=0)
    own = table.rename(columns={"toy__inner": "RMS, in g", "toy__outer": 7})
    result = ff.evaluate(own, features=features, n_splits=3)
    assert result.columns == ["RMS, in g", "7"]
    assert result.macro_auroc.tolist() == ff.evaluate(table, n_splits=3).macro_auroc.tolist()
    with pytest.raises(ValueError, match="list your own columns"):
        ff.evaluate(own)


@pytest.mark.parametrize(
    "step",
    [
        make_column_transformer(("passthrough", ["toy__inner", "toy__outer"])),
        FunctionTransformer(lambda X: X.filter(regex="inner|outer")),
        FunctionTransformer(lambda X: X[:, :2]),
    ],
)
def test_a_pipeline_picks_columns_by_name_or_by_position(step):
    result = ff.evaluate(toy_table(), make_pipeline(step, Logistic()), n_splits=3)
    expected = ff.evaluate(toy_table(), features="toy__inner,toy__outer", n_splits=3)
    np.testing.assert_allclose(result.macro_auroc, expected.macro_auroc)


def test_a_pipeline_with_a_feature_family_gets_the_samples():
    recordings = ff.datasets.simulated(n_bearings=3, duration=1)
    result = ff.evaluate(recordings, make_pipeline(ff.Statistics(), Logistic()), n_splits=3)
    expected = ff.evaluate(ff.extract(recordings, "stats"), n_splits=3)
    np.testing.assert_allclose(result.macro_auroc, expected.macro_auroc)
    with pytest.raises(ValueError, match="would get windows at 12000 Hz"):
        ff.evaluate(recordings, make_pipeline(ff.Statistics(fs=100), Logistic()))


def test_metadata_routing_changes_nothing():
    table, model = toy_table(), make_pipeline(FunctionTransformer(), Spy())
    with sklearn.config_context(enable_metadata_routing=True):
        routed, log = spy_on(table, model, n_splits=2)
    assert log[0][2] is not None
    assert routed.macro_auroc.tolist() == spy_on(table, model, n_splits=2)[0].macro_auroc.tolist()


def test_a_fit_that_fails_names_its_label():
    table = toy_table()
    table = table[(table["label"] != "outer") | (table["start"] == 0)]
    with pytest.raises(ValueError, match="the fit for the label 'outer' failed"):
        ff.evaluate(table, QuadraticDiscriminantAnalysis(), n_splits=1)


def test_the_default_model_reads_the_fault_scores_and_calls_clear_faults():
    table = toy_table(recordings=1, windows=3, fault=8, fingerprints=2)
    names = {"toy__inner": "faults__inner_white", "toy__outer": "faults__outer_white"}
    table = table.rename(columns=names | {"toy__0": "stats__rms", "toy__1": "stats__sra"})
    model = fit_model(table)
    assert (model.labels, model.columns) == (
        ["inner", "outer"],
        ["faults__inner_white", "faults__outer_white"],
    )
    called = model.predict_proba([[8, 0], [0, 8], [0, 0], [np.nan, 8]]) > 0.5
    assert called.tolist() == [[1, 0], [0, 1], [0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "frest"}, "no model 'frest'"),
        ({"model": LogisticRegression}, "classifier object"),
        ({"model": "wdcnn", "features": "stats"}, "raw windows"),
        ({"features": "bearing"}, "cannot be a feature"),
        ({"window": "1s"}, "window is for a network"),
        ({"model": "mda", "tune": True}, "grid of their own"),
        ({"features": "stats"}, "no column matches 'stats'"),
        ({"cv": "bearings"}, "cv must be"),
        ({"cv": ff.BearingSplit(), "n_splits": 3}, "n_splits"),
        ({"n_splits": 0}, "n_splits"),
        ({"X": np.ones((3, 2))}, r"shape \(3, 2\)"),
        ({"false_alarm_rate": 5}, "false_alarm_rate"),
        ({"drop_flags": "cliped"}, "no flag 'cliped'"),
        ({"nested": True}, "tune"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        ff.evaluate(toy_table(), **options)


@pytest.mark.parametrize("cv", [None, "window"])
def test_labels_that_are_no_classes_are_refused(cv):
    table = toy_table(windows=20)
    with pytest.raises(ValueError, match="every row is 'healthy'"):
        ff.evaluate(table.assign(label="healthy"), cv=cv)
    with pytest.raises(ValueError, match="480 different labels"):
        ff.evaluate(table.assign(label=table["toy__0"]), cv=cv)


def test_an_arrow_table_scores_like_a_data_frame():
    found, expected = (ff.evaluate(t, n_splits=2) for t in (pa.table(toy_table()), toy_table()))
    assert found.to_dict() == expected.to_dict()
