import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import fastfeat as ff
from fastfeat.cli import main

MACHINE = ["--rpm", "1800", "--geometry", "6205"]


@pytest.fixture(autouse=True)
def plant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plant").mkdir()
    write("a_1800", ff.simulate(duration=2))
    write("b_1800", ff.simulate("inner", duration=2, severity=0.6))
    write(
        "c_1800", ff.simulate(duration=2, bearing=1), ff.simulate("outer", duration=2, severity=3)
    )


def write(name, *channels):
    wavfile.write(f"plant/{name}.wav", 12_000, np.float32(channels).T)


def run(*arguments):
    status = main(["diagnose", *arguments, "--json", "out.json"])
    result = json.loads(Path("out.json").read_text())
    return status, result, [(Path(s["path"]).stem, s["verdict"]) for s in result["signals"]]


def test_one_file_gives_a_verdict_scores_and_a_plot(capsys):
    status, result, _ = run("plant/b_1800.wav", *MACHINE, "--plot", "b.png")
    expected = ff.diagnose(ff.read("plant/b_1800.wav").data, fs=12_000, rpm=1800, geometry="6205")
    assert (status, result["verdict"], result["scores"]) == (0, "inner", expected.scores)
    assert expected.reason in capsys.readouterr().out
    assert Path("b.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_is_ranked_and_a_bad_file_is_listed(capsys):
    Path("plant/broken.wav").write_text("<html>")
    write("dead", np.zeros(24_000))
    status, result, ranked = run("plant", *MACHINE)
    assert status == 3
    assert ranked[:3] == [("c_1800", "outer"), ("b_1800", "inner"), ("dead", "inconclusive")]
    assert [verdict for _, verdict in ranked[3:]] == ["healthy", "healthy"]
    assert [Path(failure["path"]).name for failure in result["failures"]] == ["broken.wav"]
    assert "broken.wav" in capsys.readouterr().err


def test_a_pattern_and_a_manifest_give_each_file_its_speed():
    write("d_900", ff.simulate("ball", rpm=900, duration=4, geometry="IMS"))
    assert run("plant/d_{rpm}.wav", "--geometry", "IMS")[2] == [("d_900", "ball")]
    rows = ["path,rpm,geometry", "d_900.wav,900,IMS", "a_1800.wav,1800,6205", "b_1800.wav,,6205"]
    Path("plant/list.csv").write_text("\n".join(rows))
    status, result, ranked = run("plant/list.csv")
    assert (status, ranked) == (3, [("d_900", "ball"), ("a_1800", "healthy")])
    assert "rpm is not known" in result["failures"][0]["cause"]


def test_a_channel_and_a_band_can_be_chosen():
    assert run("plant/c_1800.wav", *MACHINE, "--channel", "0")[2] == [("c_1800", "healthy")]
    assert run("plant/c_1800.wav", *MACHINE, "--kurtogram")[1]["verdict"] == "outer"
    assert run("plant/c_1800.wav", *MACHINE, "--band", "500", "6000")[1]["verdict"] == "outer"


def test_a_data_set_keeps_each_channels_own_geometry(data):
    recordings = ff.datasets.cwru(data / "cwru").query("file == 278")
    table = ff.diagnose_all(recordings, channel="fe").table
    assert table[["geometry", "verdict"]].to_numpy().tolist() == [["6203", "inner"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plant", "--geometry", "6205"], "--rpm"),
        (["plant", "--rpm", "1800"], "--geometry"),
        (["plant/a_1800.wav", *MACHINE, "--band", "100", "9000"], "band must be"),
        (["plant", *MACHINE, "--band", "100", "900", "--kurtogram"], "one of them"),
        (["nowhere.wav", *MACHINE], "nowhere.wav"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys):
    assert main(["diagnose", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_plot_marks_each_faults_harmonics():
    found = ff.diagnose(ff.simulate("outer"), fs=12_000, rpm=1800, geometry="6205")
    figure = ff.report.plot_diagnosis(found, title="$x^{ pump")
    figure.savefig("plot.svg")
    marks = {line.get_label().split()[0]: line.get_xdata() for line in figure.axes[0].lines}
    assert marks["ball"] == pytest.approx(141.4 * np.arange(1, 5), rel=1e-3)
    assert marks["outer"] == pytest.approx(107.5 * np.arange(1, 5), rel=0.01)
    empty = ff.diagnose(np.zeros(12_000), fs=12_000, rpm=1800, geometry="6205")
    assert ff.report.plot_diagnosis(empty).get_suptitle() == "Inconclusive"


def test_a_channel_is_found_under_the_longer_name_that_some_rows_give_it(data):
    recordings = ff.datasets.cwru(data / "cwru").query("file in (174, 278)")
    recordings.loc[recordings["file"] == 278, "channel"] = ["X278_DE_time", "X278_FE_time"]
    table = ff.diagnose_all(recordings, channel="FE").table
    assert sorted(table["channel"]) == ["FE", "X278_FE_time"]


def test_python_is_told_of_bad_files_and_prints_the_ranking():
    Path("plant/broken.wav").write_text("<html>")
    with pytest.warns(ff.FailedFilesWarning, match="broken.wav: it is not a WAV file"):
        ranking = ff.diagnose_all("plant", rpm=1800, geometry="6205")
    assert str(ranking).splitlines()[1].split()[:3] == ["c_1800.wav", "1", "outer"]
    with pytest.raises(ff.ReadError, match=r"broken\.wav"):
        ff.diagnose_all("plant/broken.wav", rpm=1800, geometry="6205")


def test_a_position_is_not_looked_for_inside_names():
    manifest = pd.DataFrame({"path": "plant/c_1800.wav", "channel": ["acc 1", "acc 2"]})
    with pytest.raises(ValueError, match="name one of acc 1, acc 2"):
        ff.diagnose_all(manifest, channel=1, rpm=1800, geometry="6205")


def test_each_cause_is_given_if_no_file_can_be_used(capsys):
    Path("plant/x1.wav").write_text("<html>")
    Path("plant/x2.wav").touch()
    assert main(["diagnose", "plant/x*.wav", *MACHINE]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "x1.wav: it is not a WAV file" in line
    assert "x2.wav: the file is empty" in line


def test_a_pattern_that_the_shell_expanded_gets_a_hint(capsys):
    with pytest.raises(SystemExit):
        main(["diagnose", "plant/a_1800.wav", "plant/b_1800.wav", *MACHINE])
    assert "in quotes" in " ".join(capsys.readouterr().err.split())
