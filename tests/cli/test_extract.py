import json
import subprocess
import sys

import pandas as pd
import pytest

from fastfeat.cli import main
from fastfeat.tables import read_table
from tests.extraction.helpers import write_wav


@pytest.fixture(autouse=True)
def plant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["007/healthy_1500.wav", "=2+2/inner_1800.wav"]):
        write_wav(tmp_path / "plant" / name, seed=seed)


def test_a_pattern_to_a_csv_keeps_ids_as_text(tmp_path, capsys):
    pattern = "plant/{bearing}/{label}_{rpm}.wav"
    assert main(["extract", pattern, "--geometry", "6205", "-o", "t.csv"]) == 0
    assert "8 windows" in capsys.readouterr().out
    table = read_table("t.csv")
    assert table["bearing"].unique().tolist() == ["007", "=2+2"]
    assert list(table.attrs["fastfeat"]["settings"]["features"]) == ["stats", "faults", "evidence"]
    assert pd.read_csv("t.csv", dtype=str)["bearing"].unique().tolist() == ["007", "'=2+2"]


@pytest.mark.parametrize("out", ["t.parquet", "parts/"])
def test_a_bad_file_is_listed_and_the_exit_status_says_so(tmp_path, capsys, out):
    (tmp_path / "plant" / "bad.wav").write_text("<html>")
    assert main(["extract", "plant", "-o", out, "--json", "run.json"]) == 3
    assert "bad.wav: it is not a WAV file" in capsys.readouterr().err
    summary = json.loads((tmp_path / "run.json").read_text())
    assert summary["rows"] == len(pd.read_parquet(out)) == 8
    assert [failure["cause"] for failure in summary["failures"]] == ["it is not a WAV file"]


def test_the_command_line_comes_before_the_config_file(tmp_path):
    (tmp_path / "job.toml").write_text('window = 500\nhop = "2s"\ndemean = false\n')
    assert main(["extract", "plant", "-o", "t.parquet", "--config", "job.toml", "--hop", "1s"]) == 0
    settings = read_table("t.parquet").attrs["fastfeat"]["settings"]
    assert (settings["window"], settings["hop"], settings["demean"]) == ("500", "1s", False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no such file"),
        (["plant", "--window", "0.5"], "duration with its unit"),
        (["plant", "--features", "faults"], "need the rpm"),
        (["plant", "--fs", "12000"], "12000"),
        (["plant", "--jobs", "0"], "n_jobs"),
        (["plant", "-o", "t.xlsx"], "ends in .parquet or .csv"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, capsys, arguments, cause):
    out = [] if "-o" in arguments else ["-o", "t.parquet"]
    assert main(["extract", *arguments, *out]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line.replace(",000", "000")
    assert [path.name for path in tmp_path.iterdir()] == ["plant"]


def test_it_starts_without_scikit_learn():
    command = "extract plant --rpm 1800 --geometry 6205 --features stats,faults -o t.parquet"
    code = f"import sys, fastfeat.cli as c; c.main({command.split()}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "27 features" in done.stdout
    assert "sklearn" not in done.stdout.split()
