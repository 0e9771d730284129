import json

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier

import fastfeat as ff
from bench.toy import toy_table
from fastfeat.evaluation import LeakySplit
from tests.evaluation.tables import cwru_like, paderborn_like, shared, uored_like, with_features


def bearings_tested(table, splits):
    return [frozenset(table["bearing"].iloc[test]) for _, test in splits]


def test_nine_bearings_put_every_class_on_both_sides_for_any_seed():
    table = toy_table(bearings=3, windows=2)
    for seed in range(100):
        for train, test in ff.BearingSplit(2, random_state=seed).split(table):
            assert shared(table, "label", train, test) == {"healthy", "inner", "outer"}
            assert not shared(table, "bearing", train, test)
            assert len(train) + len(test) == len(table)


@pytest.mark.parametrize("label", ["healthy", "outer"])
def test_a_class_with_one_bearing_is_refused_by_name(label):
    table = toy_table(bearings=3).query(f"bearing not in ('{label}-1', '{label}-2')")
    with pytest.raises(ValueError, match=rf"class '{label}' has one bearing \({label}-0\)"):
        ff.evaluate(table)


def test_a_compound_fault_needs_no_second_bearing_of_its_own():
    table = toy_table(("healthy", "inner", "outer", "outer+inner"), bearings=2)
    table = table[table["bearing"] != "outer+inner-1"]
    tested = bearings_tested(table, ff.BearingSplit().split(table))
    assert len(tested) == 16
    assert sum("outer+inner-0" in bearings for bearings in tested) == 8


def test_splits_are_distinct_and_say_when_there_are_no_more():
    table = toy_table(bearings=3)
    assert len(set(bearings_tested(table, ff.BearingSplit().split(table)))) == 27
    assert ff.BearingSplit().get_n_splits(table) == 27
    assert ff.BearingSplit().get_n_splits() == 100
    assert "Only 27 distinct splits exist" in str(ff.evaluate(table))
    many = toy_table(bearings=30, windows=1)
    assert len(set(bearings_tested(many, ff.BearingSplit().split(many)))) == 100


def test_splits_depend_on_the_seed_and_not_on_the_order_of_rows():
    table = toy_table(bearings=6)
    shuffled = table.sample(frac=1, random_state=0)
    first = bearings_tested(table, ff.BearingSplit(9).split(table))
    assert first == bearings_tested(shuffled, ff.BearingSplit(9).split(shuffled))
    assert first != bearings_tested(table, ff.BearingSplit(9, random_state=1).split(table))


@pytest.mark.parametrize(
    ("test_size", "expected"), [(1, 1), (4, 4), (0.4, 2), (0.01, 1), (0.99, 4)]
)
def test_the_number_of_test_bearings_can_be_chosen(test_size, expected):
    table = toy_table(bearings=5)
    for _, test in ff.BearingSplit(3, test_size=test_size).split(table):
        assert table.iloc[test].groupby("label")["bearing"].nunique().tolist() == [expected] * 3


@pytest.mark.parametrize("test_size", [0, 1.0, -1, "2", 4])
def test_an_impossible_test_size_is_refused(test_size):
    with pytest.raises(ValueError, match="test_size"):
        list(ff.BearingSplit(test_size=test_size).split(toy_table(bearings=4)))


def test_a_bearing_that_fails_later_stays_on_one_side():
    table = uored_like()
    for y in (table["label"], pd.factorize(table["label"])[0]):
        for train, test in ff.BearingSplit(10).split(table[["x__ball"]], y, table["bearing"]):
            assert not shared(table, "bearing", train, test)
            assert len(shared(table, "label", train, test)) == 5


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("b{}", " B{} "),
        ("{}", "00{}"),
        ("{}", "{}.0"),
        ("L\u00fcfter {}", "Lu\u0308fter  {}"),
        ("b{}", "b\u200b{}"),
    ],
)
def test_spellings_of_one_bearing_stay_on_one_side(one, other):
    table = toy_table()
    numbers = pd.factorize(table["bearing"])[0] + 1
    spelled = [
        (other if c else one).format(n) for n, c in zip(numbers, table["condition"], strict=True)
    ]
    X, typed = table.filter(like="__"), table.assign(bearing=spelled)
    result = ff.evaluate(typed, n_splits=20)
    by_groups = ff.BearingSplit(20).split(X, table["label"], groups=np.array(spelled))
    for train, test in [*result.splits, *by_groups]:
        assert not shared(table, "bearing", train, test)
    assert len(result.by_bearing) == 12
    assert f"count as one bearing: {one.format(1)} = {other.format(1).strip()}" in str(result)


def test_labels_are_read_as_in_a_manifest():
    table = toy_table(("healthy", "inner", "outer", "inner+outer"))
    typed = {"healthy": "Normal", "inner": " INNER", "inner+outer": "Outer + inner"}
    respelled = table["label"].where(table["condition"] == 0, table["label"].replace(typed))
    found, expected = (ff.evaluate(t, n_splits=3) for t in (table.assign(label=respelled), table))
    assert found.to_dict() == expected.to_dict()


@pytest.mark.parametrize("table", [uored_like(), paderborn_like()])
def test_protocols_take_any_spelling(table):
    typed = table.assign(label=table["label"].str.title(), bearing=table["bearing"].str.lower())
    found, expected = (ff.evaluate(rows, n_splits=2) for rows in (typed, table))
    assert found.splits.name.endswith("protocol")
    assert found.macro_auroc.tolist() == expected.macro_auroc.tolist()


def test_channels_of_one_recording_stay_on_one_side_and_the_cost_is_told():
    table = cwru_like()
    splits = list(ff.BearingSplit(20).split(table))
    for train, test in splits:
        assert not shared(table, "path", train, test)
        assert not shared(table, "bearing", train, test)
        assert len(shared(table, "label", train, test)) == 4
        assert set(table["label"].drop([*train, *test])) == {"healthy"}
    result = ff.evaluate(table, cv=ff.BearingSplit(20))
    left_out = [len(table) - len(train) - len(test) for train, test in splits]
    assert result.to_dict()["rows"]["left_out_per_split"] == left_out
    assert f"{np.mean(left_out):.0f} per split" in str(result)


def test_cwru_bearings_without_their_recordings_are_refused_where_they_could_leak():
    def split(table):
        return next(ff.BearingSplit().split(table[["x__ball"]], table["label"], table["bearing"]))

    table = cwru_like()
    with pytest.raises(ValueError, match="groups=table"):
        split(table)
    faulty = table[table["label"] != "healthy"].reset_index(drop=True)
    assert not shared(faulty, "path", *split(faulty))


def test_bearings_that_share_their_only_recording_are_refused():
    with pytest.raises(ValueError, match="recordings of their own"):
        ff.evaluate(toy_table().assign(recording="rig"))


@given(
    st.lists(
        st.tuples(
            st.integers(0, 9),
            st.integers(0, 14),
            st.sampled_from(["healthy", "inner", "outer", "inner+outer"]),
        ),
        min_size=12,
        max_size=30,
    )
)
def test_any_table_is_split_without_a_leak_or_refused(signals):
    table = with_features(pd.DataFrame(signals, columns=["bearing", "path", "label"]), windows=1)
    refusal = None
    try:
        splits = list(ff.BearingSplit(4).split(table))
    except ValueError as error:
        splits, refusal = [], str(error)
    assert splits or "class" in refusal
    for train, test in splits:
        assert not shared(table, "bearing", train, test) | shared(table, "path", train, test)
        for fault in ("inner", "outer"):
            has = table["label"].str.contains(fault)
            assert not has.any() or has[train].nunique() == has[test].nunique() == 2


@pytest.mark.parametrize("target", ["names", "numbers", "indicators"])
@pytest.mark.parametrize("grouping", ["bearings", "table"])
def test_it_works_in_scikit_learn(target, grouping):
    table = toy_table(bearings=2, fingerprints=0, fault=6)
    X = table.filter(like="__")
    y = {
        "names": table["label"],
        "numbers": pd.factorize(table["label"])[0],
        "indicators": np.column_stack([table["label"] == "inner", table["label"] == "outer"]),
    }[target]
    groups = table if grouping == "table" else table["bearing"].to_numpy()
    model, cv = KNeighborsClassifier(), ff.BearingSplit()
    found = cross_validate(model, X, y, groups=groups, cv=cv, return_indices=True)
    assert found["test_score"].min() > 0.9
    for train, test in zip(*found["indices"].values(), strict=True):
        assert not shared(table, "bearing", train, test)
    search = GridSearchCV(model, {"n_neighbors": [1, 3]}, cv=cv).fit(X, y, groups=groups)
    assert search.n_splits_ == 8


def test_it_gets_its_groups_through_metadata_routing():
    table = toy_table(fingerprints=0)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            LogisticRegression(),
            table.filter(like="__"),
            table["label"],
            cv=ff.BearingSplit(3),
            params={"groups": table["bearing"]},
        )
    assert len(found["test_score"]) == 3


def test_nothing_is_split_without_bearings():
    table = toy_table().drop(columns="bearing")
    with pytest.raises(ValueError, match="no 'bearing' column"):
        ff.evaluate(table, cv="window")
    with pytest.raises(ValueError, match="pass groups"):
        next(ff.BearingSplit().split(table, table["label"]))


@pytest.mark.parametrize("by", ["window", "recording", "condition"])
def test_leaky_splits_are_marked_in_every_output(by, tmp_path):
    table = toy_table()
    for train, test in LeakySplit(by, 3).split(table):
        assert shared(table, "bearing", train, test)
        assert by == "window" or not shared(table, by, train, test)
    result = ff.evaluate(table, cv=by, n_splits=3)
    result.save_splits(tmp_path / "splits.json")
    assert "LEAKY" in str(result)
    assert "LEAKY" in repr(result)
    assert result.to_dict()["leaky"]
    assert json.loads((tmp_path / "splits.json").read_text())["leaky"]
    assert ff.evaluate(table, cv=tmp_path / "splits.json").leaky


def test_other_splitters_are_checked_for_leaks():
    table = toy_table(bearings=6)
    assert ff.evaluate(table, cv=KFold(3, shuffle=True, random_state=0)).leaky
    assert not ff.evaluate(table, cv=GroupKFold(2)).leaky
    assert not ff.evaluate(table, cv=ff.BearingSplit(2).split(table)).leaky
    assert "same recordings" in ff.evaluate(cwru_like(), cv=GroupKFold(2)).leak_warning
    with pytest.raises(ValueError, match="test side has no rows with"):
        ff.evaluate(table, cv=LeaveOneGroupOut())
    with pytest.raises(ValueError, match="same row"):
        ff.evaluate(table, cv=[(np.arange(200), np.arange(100, 300))])


def test_saved_splits_give_the_same_rows_and_scores(tmp_path):
    table, path = cwru_like(), tmp_path / "splits.json"
    result = ff.evaluate(table, cv=ff.BearingSplit(4))
    result.save_splits(path)
    stored = json.loads(path.read_text())["splits"]
    for entry, (train, test) in zip(stored, ff.BearingSplit(4).split(table), strict=True):
        assert [row for ends in entry["train"] for row in range(*ends)] == train.tolist()
        assert set(entry["test_bearings"]) == set(table["bearing"].iloc[test])
    again = ff.evaluate(table, cv=path)
    assert ff.evaluation.compare(result, again)["difference"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"fastfeat_splits": 1', '"fastfeat_splits": 2'), "upgrade"),
        (lambda text: text.replace('"table": "', '"table": "0'), "another table"),
        (lambda text: text.replace('"test": [[', '"test": [[0, 999999], ['), "outside the table"),
        (lambda text: text[:300], "not a file of splits"),
        (lambda text: "[]", "not a file of splits"),
    ],
)
def test_a_wrong_file_of_splits_is_refused(tmp_path, change, message):
    path = tmp_path / "splits.json"
    ff.evaluate(toy_table(), n_splits=2).save_splits(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(ff.ReadError, match=message):
        ff.evaluate(toy_table(), cv=path)


def test_saved_splits_are_whole_or_untouched(tmp_path, monkeypatch):
    path, result = tmp_path / "splits.json", ff.evaluate(toy_table(), n_splits=2)
    path.write_text("{}")

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        result.save_splits(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["{}"]


def test_saved_splits_never_replace_a_table(tmp_path):
    toy_table().to_parquet(tmp_path / "table.parquet")
    with pytest.raises(FileExistsError, match="not a JSON file"):
        ff.evaluate(toy_table(), n_splits=2).save_splits(tmp_path / "table.parquet")
