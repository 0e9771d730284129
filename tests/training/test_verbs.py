import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from fastfeat.cli import main

PLANT = "plant/{bearing}/{label}_{rpm}.wav"


@pytest.fixture(autouse=True)
def files(known, unseen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [f"plant/{row.bearing}/{row.label}_1800.wav" for row in known.itertuples()]
    paths += [f"today/{bearing}.wav" for bearing in unseen["bearing"]]
    for path, signal in zip(paths, [*known["signal"], *unseen["signal"]], strict=True):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(path, 12_000, signal.astype(np.float32))


def run(command):
    return main(command.split())


def test_from_files_to_a_ranking(tmp_path, capsys):
    assert run(f"extract {PLANT} --geometry 6205 -o plant.parquet") == 0
    assert run("train plant.parquet -o plant.model --n-splits 5 --json model.json") == 0
    assert "over 5 splits" in capsys.readouterr().out
    described = json.loads((tmp_path / "model.json").read_text())
    assert described["score"]["macro_auroc"]["mean"] > 0.95

    (tmp_path / "today" / "broken.wav").write_text("<html>")
    command = "predict plant.model today --rpm 1800 --geometry 6205 --json result.json"
    for _ in range(2):
        assert run(f"{command} -o today/windows.csv --summary today/ranking.csv") == 3
        shown = capsys.readouterr()
        assert len(shown.err.splitlines()) == 1
        assert "broken.wav" in shown.err
    lines = [line.split() for line in shown.out.splitlines()[1:7]]
    assert [line[2] for line in lines] == [line[0].split("-")[0] for line in lines]
    assert lines[-1][2] == "healthy"
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["model"] == described
    ranking = pd.read_csv("today/ranking.csv")
    assert [row["path"] for row in result["recordings"]] == list(ranking["path"])
    assert len(pd.read_csv("today/windows.csv")) == 12


def test_a_network_trains_from_a_tables_files():
    pytest.importorskip("torch")
    assert run(f"extract {PLANT} --features stats -o plant.parquet") == 0
    assert run("train plant.parquet -o net.model --model wdcnn-envelope --n-splits 0") == 0
    assert run("predict net.model today --summary ranking.csv") == 0
    ranking = pd.read_csv("ranking.csv")
    assert list(ranking["verdict"]) == list(ranking["path"].str.extract(r"(\w+)-\d.wav")[0])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"train {PLANT} -o today/inner-1.wav", "not a model file"),
        ("train today -o plant.model", "no 'bearing' column"),
        ("predict plant.model today", "no such model file"),
        ("predict today/inner-1.wav today", "not a fastfeat model file"),
    ],
)
def test_a_mistake_gets_one_line(command, cause, capsys):
    assert run(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
