"""What monitoring reads: patterns, manifests, tables and a growing folder."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from fastfeat.cli import main
from tests.monitoring.runs import alone, day, levels, run
from tests.report.pages import Page

KNOWN = ["--fs", "12000", "--rpm", "1480", "--geometry", "6205", "--unit", "g"]


def save(folder, recordings):
    for row in recordings.itertuples():
        (folder / row.point).mkdir(parents=True, exist_ok=True)
        np.save(folder / row.point / f"{row.time:%Y-%m-%d_%H-%M}.npy", row.signal)


def test_recordings_and_their_tables_give_the_same_alarms(tmp_path):
    expected = ff.monitor(run()).alarms
    assert len(expected) == 2
    table = levels(run())
    for name in ("levels.parquet", "levels.csv"):
        ff.tables.write_table(table, tmp_path / name)
        pd.testing.assert_frame_equal(ff.monitor(tmp_path / name).alarms, expected)
    pd.testing.assert_frame_equal(ff.monitor(table.sample(frac=1, random_state=0)).alarms, expected)
    with pytest.raises(ValueError, match="table already: leave out fs"):
        ff.monitor(table, fs=12_000)


def test_a_snapshot_of_several_windows_counts_once():
    result = ff.monitor(ff.extract(alone(), ff.Levels(), window="0.25s"))
    assert len(result.trends) == 80
    assert result.status["fault"][0] == "outer"


def test_short_and_long_snapshots_go_together():
    long = alone(duration=1.5, n_snapshots=30, machine="fan")
    result = ff.monitor(pd.concat([alone(), long]))
    assert (len(result.trends), result.failures) == (110, [])


def test_a_table_without_levels_is_watched_by_its_rms():
    with pytest.warns(UserWarning, match="no levels"):
        result = ff.monitor(ff.extract(alone(), "stats"))
    assert result.alarms["indicator"][0] == "steady_rms"
    with pytest.raises(ValueError, match="--features levels"):
        ff.monitor(ff.extract(alone(), "faults"))


def test_a_daily_run_computes_only_new_files_and_outlives_the_old(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recordings, computed, compute = run(), [], ff.Levels.compute

    def counted(self, block):
        computed.append(len(block.samples))
        return compute(self, block)

    monkeypatch.setattr(ff.Levels, "compute", counted)
    job = ["monitor", "plant/{machine}/{point}/{time}.npy", *KNOWN, "-o", "levels/"]
    job += ["--json", "plant.json", "--report", "plant.html"]
    found = []
    for first, last, status in ((0, 39, 0), (40, 57, 4), (58, 79, 5)):
        if first == 58:
            shutil.rmtree("plant")
        save(tmp_path / "plant/pump", recordings[recordings["time"].between(day(first), day(last))])
        computed.clear()
        assert main(job) == status
        assert sum(computed) == 2 * (last - first + 1)
        found.append(json.loads((tmp_path / "plant.json").read_text()))
    assert [one["state"] for one in found] == ["normal", "warning", "danger"]
    assert found[2]["alarms"][:1] == found[1]["alarms"]
    assert found[2]["alarms"][0]["cleared"] is None
    assert found[2]["counts"] == {"danger": 1, "hears": 1}
    assert "Damage to the outer race" in capsys.readouterr().out


def test_a_bad_file_is_listed_and_the_rest_go_on(tmp_path):
    save(tmp_path, alone("healthy", n_snapshots=20))
    (tmp_path / "A/2025-02-01_06-00.npy").write_text("cut off")
    job = ["monitor", f"{tmp_path}/{{point}}/{{time}}.npy", *KNOWN]
    assert main([*job, "--report", f"{tmp_path}/a.html"]) == 3
    assert "2025-02-01_06-00.npy" in (tmp_path / "a.html").read_text()


def test_the_time_may_be_a_number_or_in_two_columns():
    recordings, expected = alone(), ff.monitor(alone()).alarms["raised"]
    split = recordings.assign(Date=recordings["time"].dt.strftime("%d.%m.%Y"), time="6:00")
    assert ff.monitor(split).alarms["raised"].tolist() == expected.tolist()
    packed = ff.monitor(split.assign(time=["001500", "060000"] * 40)).trends["time"]
    assert packed.dt.strftime("%H:%M").tolist() == ["00:15", "06:00"] * 40
    numbered = ff.monitor(recordings.assign(time=[str(n) for n in range(80)])).alarms
    assert numbered["raised"].map(day).tolist() == expected.tolist()
    assert numbered["cleared"].isna().all()


def test_channels_that_are_named_after_their_files_make_one_trend():
    recordings = alone().assign(channel=[f"X{number}_DE_time" for number in range(80)])
    assert ff.monitor(recordings).status["fault"][0] == "outer"


def test_channels_that_are_not_vibration_are_left_out():
    recordings = run().assign(channel=["acc", "Motor current"] * 80).drop(columns="point")
    with pytest.warns(UserWarning, match="not vibration: Motor current"):
        assert ff.monitor(recordings).status["point"].tolist() == ["acc"]


def test_what_cannot_be_put_in_order_is_refused():
    recordings = run(n_snapshots=5)
    with pytest.raises(ValueError, match="needs the time"):
        ff.monitor(recordings.drop(columns="time"))
    with pytest.raises(ValueError, match="'morning' is no date"):
        ff.monitor(recordings.assign(time="morning"))
    with pytest.raises(ValueError, match=r"drive end-0 and .*free end-0 are both of point 0"):
        ff.monitor(recordings.drop(columns="point"))
    with pytest.raises(ValueError, match="machine_class must be one of"):
        ff.monitor(recordings, machine_class="II")
    with pytest.raises(ValueError, match="both be dates"):
        ff.monitor(recordings, repairs={"free end": 3})
    with pytest.warns(UserWarning, match="point free ned, which no recording has"):
        ff.monitor(recordings, repairs={"free ned": day(3)})
    with pytest.warns(UserWarning, match="have no time: pump-drive end-0"):
        ff.monitor(recordings.assign(time=recordings["time"][1:]))


def test_the_page_is_offline_worst_first_and_keeps_names_as_text(tmp_path):
    name = '<script>alert("$x$")</script>'
    recordings = run().replace({"point": {"drive end": name}}).assign(machine="<img src=a>")
    ff.report.write_monitoring(ff.monitor(recordings[::-1]), tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert page.is_offline
    assert page.text.index(name) < page.text.index("free end")
    for words in ("Damage to the outer race", "Impacts on the outer race (g)", "Envelope spectrum"):
        assert words in page.text


def test_the_page_of_a_table_goes_without_spectra_and_draws_the_chosen_points(tmp_path):
    result = ff.monitor(levels(run()))
    ff.report.write_monitoring(result, tmp_path / "a.html", points="Free End")
    page = Page(tmp_path / "a.html")
    assert page.tags.count("section") == 1
    assert "No spectra" in page.text
    with pytest.raises(ValueError, match="no point or machine 'fan'"):
        ff.report.write_monitoring(result, tmp_path / "a.html", points="fan")


@pytest.mark.parametrize("n_snapshots", [1, 20])
def test_a_page_is_written_of_points_that_show_nothing(tmp_path, n_snapshots):
    signals = {"flat": np.zeros(2000), "nan": np.full(2000, np.nan), "tiny": np.arange(9.0) % 4}
    signals["tone"] = np.sin(np.arange(2000.0))
    rows = [(x, point, time) for point, x in signals.items() for time in range(n_snapshots)]
    result = ff.monitor(pd.DataFrame(rows, columns=["signal", "point", "time"]), fs=1000)
    assert result.counts["no signal"] == 2
    assert result.alarms.empty
    ff.report.write_monitoring(result, tmp_path / "a.html")
    assert "No alarm stands" in Page(tmp_path / "a.html").text
