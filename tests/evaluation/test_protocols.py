import pytest

import fastfeat as ff
from bench.vieira import FEATURES
from fastfeat.evaluation import Protocol
from tests.evaluation.tables import cwru_like, hust_like, paderborn_like, shared, uored_like


@pytest.fixture(scope="module")
def cwru(data):
    families = [ff.Statistics(), ff.FaultBands(recipe="vieira2025")]
    return ff.extract(ff.datasets.cwru(data / "cwru"), families)


def bearings_tested(table, protocol):
    return [frozenset(table["bearing"].iloc[test]) for _, test in protocol.split(table)]


def test_cwru_has_72_training_and_36_test_signals_in_100_splits(cwru):
    splits = list(Protocol("cwru").split(cwru))
    assert len({test.tobytes() for _, test in splits}) == 100
    signals = cwru.assign(signal=cwru["path"] + cwru["channel"])
    for train, test in splits:
        assert [signals["signal"].iloc[rows].nunique() for rows in (train, test)] == [72, 36]
        assert not shared(cwru, "bearing", train, test) | shared(cwru, "path", train, test)
        assert set(cwru["fs"].iloc[[*train, *test]]) == {12_000}


def test_cwru_tunes_on_the_published_folds_and_never_scores_on_them():
    table = cwru_like()
    tuning = bearings_tested(table, Protocol("cwru", tuning=True))
    first = {
        "DE-ball-014",
        "DE-inner-007",
        "DE-outer-014",
        "FE-ball-021",
        "FE-inner-014",
        "FE-outer-007",
    }
    assert len(tuning) == 6
    assert tuning[:2] == [first | {"DE-healthy"}, first | {"FE-healthy"}]
    assert len(frozenset.union(*tuning)) == 20
    every = bearings_tested(table, Protocol("cwru", 2000))
    assert len(every) == 2 * (729 - 3)
    assert not set(every) & set(tuning)


@pytest.mark.parametrize(
    ("name", "table", "n_tested", "n_used"),
    [
        ("uored", uored_like(), 8, 20),
        ("paderborn", paderborn_like(), 6, 17),
        ("hust", hust_like(), 14, 33),
    ],
)
def test_other_protocols_test_two_bearings_per_class(name, table, n_tested, n_used):
    scored = bearings_tested(table, Protocol(name))
    tuning = bearings_tested(table, Protocol(name, tuning=True))
    assert (len(scored), len(tuning), len({*scored, *tuning})) == (100, 5, 105)
    assert {len(bearings) for bearings in scored} == {n_tested}
    train, test = next(Protocol(name).split(table))
    assert table["bearing"].iloc[[*train, *test]].nunique() == n_used
    assert ff.evaluate(table, n_splits=2).splits.name.lower() == f"{name} protocol"


def test_a_partial_data_set_falls_back_and_says_so():
    table = cwru_like().query("bearing != 'FE-ball-021'")
    result = ff.evaluate(table, n_splits=2)
    assert result.splits.name == "split by bearing"
    assert "protocol was not used, because it needs the FE channel of the 21 mil ball" in str(
        result
    )
    with pytest.raises(ValueError, match="5 bearings of class 'inner', and the table has 4"):
        ff.evaluate(uored_like().query("bearing != '1'"), cv="uored")


@pytest.mark.slow
def test_the_papers_forest_is_near_its_published_score_and_a_leak_makes_it_perfect(cwru):
    # A tenth of the trees and a fifth of the splits; bench.vieira runs it in full.
    forest = ff.models.make_model("forest").set_params(n_estimators=20)
    result = ff.evaluate(cwru, forest, n_splits=20, features=FEATURES, ladder=True, n_jobs=1)
    assert result.splits.name == "CWRU protocol"
    assert result.macro_auroc.mean() == pytest.approx(0.855, abs=0.05)
    assert result.ladder["seen recordings, other windows"].mean() > 0.99
    assert result.ladder["unseen bearings"].mean() < 0.9
