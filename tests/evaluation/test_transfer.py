import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fastfeat as ff
from bench.toy import toy_table


def renamed(table):
    return table.assign(bearing="rig " + table["bearing"])


def fleet(seed, **options):
    return ff.datasets.simulated(
        **{"labels": ["healthy", "outer"], "n_bearings": 3, "duration": 1, "seed": seed} | options
    )


def test_it_is_one_fit_on_the_faults_and_columns_that_both_tables_have():
    table = toy_table(("healthy", "inner", "outer", "ball"), fingerprints=1)
    other = renamed(toy_table(("healthy", "inner", "outer", "cage", "cage+inner"), seed=1))
    result = ff.evaluate(table, LogisticRegression(), test=other.iloc[::-1, ::-1])
    assert (result.labels, result.columns) == (
        ["inner", "outer"],
        ["toy__inner", "toy__outer", "toy__0"],
    )
    seen, unseen = (own.query("label in ['healthy', 'inner', 'outer']") for own in (table, other))
    for label in result.labels:
        fitted = LogisticRegression().fit(seen[result.columns], seen["label"] == label)
        scores = fitted.decision_function(unseen[result.columns])
        assert result.auroc[label].tolist() == pytest.approx(
            [roc_auc_score(unseen["label"] == label, scores)]
        )
    assert result.by_bearing["bearing"].str.startswith("rig").all()
    assert not result.leaky
    for told in ("has no ball: 80.", "has no cage: 160.", "one table lacks them: toy__ball"):
        assert told in str(result)


def test_tuning_and_the_experiments_stay_on_the_training_table():
    table, other = toy_table(bearings=5), renamed(toy_table(seed=1))
    options = {"tune": {"C": [1e-3, 1e3]}, "ladder": True, "curve": True}
    result = ff.evaluate(table, test=other, **options)
    flipped = ff.evaluate(table, test=other.assign(toy__inner=-other["toy__inner"]), **options)
    assert result.tuning.equals(flipped.tuning)
    assert result.ladder.iloc[:, 1:].equals(flipped.ladder.iloc[:, 1:])
    assert result.curve[5].tolist() == result.macro_auroc.tolist()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.replace({"rig inner-1": "Inner-01"}), {}, "both have the bearing Inner-01"),
        (lambda t: renamed(toy_table()), {}, "repeats recordings of the training table"),
        (lambda t: t.replace({"inner": "ir", "outer": "or"}), {}, "share no fault.*has ir, or"),
        (lambda t: t.query("label == 'outer'"), {}, "test side has no rows without 'outer'"),
        (lambda t: t.drop(columns="label"), {}, "test table has no 'label'"),
        (lambda t: t[["bearing", "label"]], {}, "none of the features"),
        (lambda t: t.drop(columns="toy__0"), {"features": "toy"}, "no column toy__0"),
        (lambda t: t, {"n_splits": 3}, "leave out cv, n_splits"),
    ],
)
def test_a_test_table_that_would_mislead_is_refused(change, options, message):
    with pytest.raises(ValueError, match=message):
        ff.evaluate(toy_table(), test=change(renamed(toy_table(seed=1))), **options)


def test_a_file_in_both_tables_is_refused():
    table = toy_table().assign(path=lambda t: t["recording"] + ".wav")
    with pytest.raises(ValueError, match="repeats recordings"):
        ff.evaluate(table, test=renamed(toy_table(seed=1)).assign(path=table["path"]))


def test_columns_that_were_computed_in_another_way_are_refused():
    other = ff.extract(renamed(fleet(1)), [ff.Statistics(convention="panic2020"), "faults"])
    table = ff.extract(fleet(0))
    with pytest.raises(ValueError, match=r"stats=.*standard.*panic2020"):
        ff.evaluate(table, "logistic", test=other)
    assert ff.evaluate(table, features="faults", test=other).n_splits == 1


def test_another_rate_is_told_and_only_a_rate_within_a_table_is_a_confound():
    table, other = ff.extract(fleet(0)), ff.extract(renamed(fleet(1, fs=24_000)))
    result = ff.evaluate(table, "logistic", test=other)
    assert "sample rate is 12000 Hz in training and 24000 Hz in the test" in str(result)
    assert result.audit.warnings == []
    slow = ff.extract(renamed(fleet(2)))
    mixed = pd.concat([other.query("label == 'healthy'"), slow.query("label == 'outer'")])
    with pytest.raises(ValueError, match="sample rate alone gives away"):
        ff.evaluate(table, "logistic", test=mixed)


def test_a_rig_without_speeds_is_scored_on_its_statistics():
    other = ff.extract(renamed(fleet(1)).drop(columns=["rpm", "geometry"]))
    assert ff.evaluate(ff.extract(fleet(0)), test=other).columns == ff.Statistics().columns()


@pytest.mark.slow
def test_a_network_gets_both_rigs_windows_at_one_rate():
    pytest.importorskip("torch")
    network = ff.models.WDCNNClassifier("envelope", epochs=6, batch_size=16, learning_rate=0.01)
    clear = {"severity": (0.8, 1), "rpms": [1800], "n_bearings": 6}
    other = renamed(fleet(1, fs=24_000, labels=["ball", "outer", "healthy"], **clear))
    result = ff.evaluate(fleet(0, **clear), network, test=other, window="500ms")
    assert result.confusion.sum(axis=1).to_dict() == {"healthy": 12, "outer": 12}
    assert np.mean(result.macro_auroc) > 0.8  # Training moves it with the number of threads.
