import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score, roc_curve
from sklearn.pipeline import make_pipeline

import fastfeat as ff
from bench.toy import toy_table
from fastfeat.evaluation import compare, score_predictions
from fastfeat.evaluation.metrics import Roc

LABELS = ["inner", "outer"]


def predictions_of(table, cv):
    """The toy table's own fault features, as scores."""
    parts = [
        table.iloc[test][["toy__inner", "toy__outer"]]
        .set_axis(LABELS, axis=1)
        .assign(split=n, row=test)
        for n, (_, test) in enumerate(cv.split(table))
    ]
    return pd.concat(parts, ignore_index=True)


@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), max_size=40), st.floats(0, 0.99))
def test_roc_agrees_with_scikit_learn_and_with_counting_pairs(rows, rate):
    truth, scores = map(np.array, zip(*rows, (True, 0), (False, 1), strict=True))
    roc = Roc.of(truth, scores)
    assert roc.area == pytest.approx(roc_auc_score(truth, scores))
    false_alarms, detections, _ = roc_curve(truth, scores, drop_intermediate=False)
    assert roc.detection_rate(rate) == detections[false_alarms <= rate].max()
    wins = (np.sign(scores[truth][:, None] - scores[~truth]) + 1) / 2
    np.testing.assert_allclose(roc.placement[truth], wins.mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(roc.placement[~truth], wins.mean(axis=0), atol=1e-12)


def test_scores_match_a_plain_loop():
    table = toy_table(("healthy", "inner", "outer", "inner+outer"), fingerprints=0, spread=1)
    X, cv = table.filter(like="__").to_numpy(), ff.BearingSplit(4)
    Y = np.column_stack([table["label"].str.contains(label) for label in LABELS])
    result = ff.evaluate(table, LogisticRegression(), cv, false_alarm_rate=0.1)
    right = 0
    for number, (train, test) in enumerate(cv.split(table)):
        fitted = [LogisticRegression().fit(X[train], y[train]) for y in Y.T]
        scores = np.column_stack([model.decision_function(X[test]) for model in fitted])
        areas = roc_auc_score(Y[test], scores, average=None)
        np.testing.assert_allclose(result.auroc.loc[number, LABELS], areas)
        assert result.macro_auroc[number] == pytest.approx(areas.mean())
        detection = Y[test].any(axis=1), scores.max(axis=1)
        assert result.detection_auroc[number] == pytest.approx(roc_auc_score(*detection))
        false_alarms, found, _ = roc_curve(*detection, drop_intermediate=False)
        assert result.detection_rate[number] == found[false_alarms <= 0.1].max()
        true, predicted = Y[test] @ [1, 2], (scores > 0) @ [1, 2]
        assert result.accuracy[number] == pytest.approx(accuracy_score(true, predicted))
        assert result.macro_f1[number] == pytest.approx(f1_score(true, predicted, average="macro"))
        right += ((scores > 0) == Y[test]).all(axis=1).sum()
    assert np.trace(result.confusion) == right
    assert result.confusion.sum(axis=1).tolist() == [4 * 20] * 4
    summary = json.loads(json.dumps(result.to_dict()))
    assert summary["n_splits"] == 4
    assert summary["macro_auroc"]["mean"] == result.macro_auroc.mean()
    assert summary["macro_auroc"]["std"] == result.macro_auroc.std()


def test_fingerprints_score_one_by_window_and_chance_by_bearing():
    honest = []
    for seed in range(8):
        table = toy_table(fault=0, seed=seed)
        leaky = ff.evaluate(table, "knn", "window", n_splits=2)
        assert leaky.macro_auroc.mean() > 0.99
        assert leaky.interval[0] > 0.7
        honest.append(ff.evaluate(table, "knn", n_splits=12))
    assert np.mean([result.macro_auroc for result in honest]) == pytest.approx(0.5, abs=0.08)
    assert sum(result.interval[0] < 0.5 < result.interval[1] for result in honest) >= 7


def test_a_model_that_knows_only_the_prior_scores_a_half():
    table = toy_table().sample(frac=0.7, random_state=0)
    result = ff.evaluate(table, DummyClassifier(), n_splits=10)
    assert result.macro_auroc.tolist() == [0.5] * 10
    assert result.interval == pytest.approx((0.5, 0.5))


@pytest.mark.slow
def test_the_interval_covers_the_truth_in_simulation():
    tables = (toy_table(bearings=5, recordings=1, spread=1, seed=seed) for seed in range(60))
    results = [ff.evaluate(table, n_splits=15) for table in tables]
    means = [result.macro_auroc.mean() for result in results]
    low, high = np.transpose([result.interval for result in results])
    assert np.mean((low < np.mean(means)) & (np.mean(means) < high)) >= 0.9
    assert np.mean(high - low) < 2 * np.ptp(np.percentile(means, (2.5, 97.5)))


def test_more_bearings_narrow_the_interval_and_more_windows_do_not():
    def width(**sizes):
        table = toy_table(spread=1.5, fingerprints=0, **sizes)
        return np.ptp(ff.evaluate(table, n_splits=20).interval)

    assert width(bearings=6, windows=200) > 0.8 * width(bearings=6, windows=10)
    assert width(bearings=60, windows=10) < 0.5 * width(bearings=6, windows=10)


def test_a_perfect_score_on_few_bearings_leaves_doubt():
    result = ff.evaluate(toy_table(fault=50, fingerprints=0), n_splits=20)
    assert result.macro_auroc.min() == 1
    assert result.interval == pytest.approx((0.5 + 0.5 * 0.05 ** (1 / 8), 1))


def test_the_jackknife_is_the_shift_from_really_dropping_a_bearing():
    table, cv = toy_table(bearings=6, spread=1), ff.BearingSplit(1, test_size=3)
    predictions = predictions_of(table, cv)
    result = score_predictions(table, predictions, cv)
    tested = table.iloc[predictions["row"]]
    shifts = [
        roc_auc_score(rest["label"] == "inner", rest["toy__inner"]) - result.auroc["inner"][0]
        for rest in (tested[tested["bearing"] != name] for name in sorted(set(tested["bearing"])))
    ]
    np.testing.assert_allclose(np.concatenate(result.jackknife(0).shifts), shifts, atol=1e-12)


def test_the_table_by_bearing_shows_the_one_that_fails():
    table = toy_table(bearings=6, fault=6, fingerprints=0)
    table.loc[table["bearing"] == "outer-2", "toy__outer"] -= 6
    bearings = ff.evaluate(table, n_splits=30).by_bearing
    worst = bearings.iloc[0]
    assert (worst["bearing"], worst["called"], worst["windows"]) == ("outer-2", "healthy", 20)
    assert worst["auroc"] < 0.7 < bearings["auroc"][1]
    assert bearings["splits"].sum() == 30 * 6


def test_without_healthy_rows_there_is_no_detection_score():
    result = ff.evaluate(toy_table(("inner", "outer")), n_splits=3)
    assert result.to_dict()["detection"] is None
    assert list(result.roc) == LABELS
    assert "No row is labelled 'healthy'" in str(result)


def test_models_are_compared_in_pairs():
    table = toy_table(bearings=10, fault=3, fingerprints=3, spread=0.5)
    blind = ff.evaluate(table, features="toy__?", n_splits=20, name="blind")
    sighted = ff.evaluate(table, features="toy__inner,toy__outer", n_splits=20, name="sighted")
    gain = compare(blind, sighted).loc["sighted"]
    assert gain["difference"] == pytest.approx((sighted.macro_auroc - blind.macro_auroc).mean())
    assert 0 < gain["low"] < gain["difference"] < gain["high"]
    assert gain["wins"] == 1
    assert compare(blind, blind).iloc[1][["low", "high"]].tolist() == [0, 0]
    with pytest.raises(ValueError, match="different splits"):
        compare(blind, ff.evaluate(table, n_splits=20, seed=1))


def test_other_window_lengths_are_compared_on_the_same_bearings_under_other_names():
    recordings = ff.datasets.simulated(n_bearings=3, duration=1)
    tables = [ff.extract(recordings, window=window) for window in ("1s", "500ms")]
    long, short = (ff.evaluate(table, n_splits=5) for table in tables)
    found = compare(long, short)
    assert found.index.tolist() == ["default (window 1s)", "default (window 0.5s)"]
    assert found["difference"].iloc[1] == pytest.approx(
        (short.macro_auroc - long.macro_auroc).mean()
    )
    assert found["accuracy"].tolist() == [long.accuracy.mean(), short.accuracy.mean()]
    assert (found["fit_seconds"] > 0).all()
    with pytest.raises(ValueError, match="different splits"):
        compare(*(ff.evaluate(table, cv="window", n_splits=2) for table in tables))


def test_models_of_one_name_are_told_apart_by_their_settings():
    plain = LogisticRegression()
    models = [plain, LogisticRegression(alpha=10), make_pipeline(SelectKBest(k=2), plain), plain]
    results = [ff.evaluate(toy_table(fingerprints=1), model, n_splits=2) for model in models]
    assert [name.removeprefix("LogisticRegression ") for name in compare(*results).index] == [
        "1",
        "(alpha=10)",
        "(SelectKBest, k=2)",
        "2",
    ]


@pytest.mark.parametrize("form", ["csv", "spreadsheet", "probabilities", "parquet"])
def test_predictions_from_a_file_are_scored_like_our_own(tmp_path, form):
    table, cv = toy_table(), ff.BearingSplit(3)
    predictions = predictions_of(table, cv).sample(frac=1, random_state=0)
    expected = [
        roc_auc_score(
            np.column_stack([table["label"][own["row"]] == n for n in LABELS]), own[LABELS]
        )
        for _, own in predictions.groupby("split")
    ]
    path = tmp_path / ("scores.parquet" if form == "parquet" else "scores.csv")
    if form == "spreadsheet":
        text = predictions.rename(columns=str.title).to_csv(sep=";", decimal=",", index=False)
        path.write_text("My network\n\n" + text, encoding="utf-8-sig")
    elif form == "parquet":
        predictions.to_parquet(path)
    elif form == "probabilities":
        predictions.assign(**(1 / (1 + np.exp(-predictions[LABELS])))).to_csv(path, index=False)
    else:
        predictions.to_csv(path, index=False)
    result = score_predictions(table[["bearing", "label"]], path, cv)
    np.testing.assert_allclose(result.macro_auroc, expected)
    assert result.confusion.equals(score_predictions(table, predictions, cv).confusion)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p[1:], "split 0 has no prediction for 1 of its 60 test rows"),
        (lambda p: pd.concat([p, p[:1]]), "several predictions"),
        (lambda p: p.assign(split=p["split"] + 1), "numbered 0 to 2"),
        (lambda p: p.drop(columns="outer"), "no column 'outer'"),
        (lambda p: p.assign(inner=p["inner"].mask(p.index == 4)), "line 6: inner must be a finite"),
    ],
)
def test_predictions_that_do_not_fit_the_splits_are_refused(tmp_path, change, message):
    table, cv = toy_table(), ff.BearingSplit(3)
    change(predictions_of(table, cv)).to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(ff.ReadError, match=message):
        score_predictions(table, tmp_path / "scores.csv", cv)
