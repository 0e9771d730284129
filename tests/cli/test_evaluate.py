import json

import pandas as pd
import pytest

import fastfeat as ff
from bench.toy import toy_table
from fastfeat.cli import main


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_table().to_parquet("t.parquet")


def run(options, source="t.parquet"):
    return main(["evaluate", source, *options.split()])


def test_it_prints_and_writes_what_python_gives(tmp_path, capsys):
    assert run("--n-splits 4 --model logistic,KNN --report out/r.html --json r.json") == 0
    expected = ff.evaluate(toy_table(), "logistic", n_splits=4)
    found = json.loads((tmp_path / "r.json").read_text())
    assert expected.headline in capsys.readouterr().out
    assert found["macro_auroc"]["values"] == expected.macro_auroc.tolist()
    assert [row["model"] for row in found["comparison"]] == ["logistic", "knn"]
    assert list(found["curve"]) == ["1", "2", "3"]
    assert "Leakage ladder" in (tmp_path / "out/r.html").read_text(encoding="utf-8")


def test_another_data_set_with_a_ranking(tmp_path):
    other = toy_table(seed=1).assign(bearing=lambda t: "rig " + t["bearing"])
    other.to_parquet("other.parquet")
    assert (
        run("--test other.parquet --model logistic,knn --importance --json r.json --report r.html")
        == 0
    )
    expected = ff.evaluate(toy_table(), "logistic", test=other, importance=True)
    found = json.loads((tmp_path / "r.json").read_text())
    assert found["macro_auroc"]["values"] == expected.macro_auroc.tolist()
    assert list(found["importance"]) == list(expected.importance.index)
    assert "another data set" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("option", "told"), [("", "inside each"), ("--no-nested", "optimistic")])
def test_tuning_is_nested_unless_told_otherwise(option, told, capsys):
    assert run(f"--tune --n-splits 2 {option}") == 0
    assert told in capsys.readouterr().out


@pytest.mark.slow
def test_a_network_reads_signals_that_are_stored_in_a_table(capsys):
    pytest.importorskip("torch")
    fleet = ff.datasets.simulated(labels=["healthy", "outer"], n_bearings=2, duration=0.01)
    fleet.to_parquet("signals.parquet")
    assert run("--model wdcnn --window 32 --n-splits 1 --json r.json", "signals.parquet") == 0
    assert "Flagged windows: 0 of 24" in capsys.readouterr().out


def test_saved_splits_score_outside_predictions(tmp_path, capsys):
    assert run("--n-splits 2 --test-bearings 2 --save-splits s.json") == 0
    splits = json.loads((tmp_path / "s.json").read_text())["splits"]
    assert len(splits[0]["test_bearings"]) == 6
    labels = toy_table()["label"]
    pd.DataFrame(
        {"split": n, "row": row, "inner": int(labels[row] == "inner"), "outer": 0.5}
        for n, split in enumerate(splits)
        for ends in split["test"]
        for row in range(*ends)
    ).to_csv("p.csv", index=False)
    assert run("--cv s.json --predictions p.csv") == 0
    assert "Macro AUROC 0.750 ± 0.000" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model frest", "no model 'frest'"),
        ("--json t.parquet", "already an input"),
        ("--json a --report ./a", "already an input or an output"),
        ("--report .", "is a folder"),
        ("--cv bearings", "cv must be bearing, cwru"),
        ("--cv cwru", "the column 'file'"),
        ("--cv window --test-bearings 1", "--test-bearings"),
        ("--test t.parquet", "both have the bearing"),
        ("--test t.parquet --n-splits 3", "leave out the options for splits"),
        ("--dataset cwru", "fastfeat extract"),
        ("--predictions p.csv --model svm", "takes the place of a model"),
        ("--predictions p.csv", "p.csv"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(options, message, capsys):
    assert run(options) == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
