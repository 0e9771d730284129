"""Each window's speed: found near a stated one or in a range, or measured by a tachometer."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io

import fastfeat as ff
from fastfeat.manifest import as_manifest

FS = 12_000
MACHINE = {"fs": FS, "geometry": "6205"}
STRENGTH = "faults__outer_strength_white"


@pytest.fixture(scope="module")
def run_up():
    """An outer race fault from 900 to 1800 rpm in 6 s, and its shaft's speed and turns."""
    rpm = np.linspace(900, 1800, 6 * FS)
    return ff.simulate("outer", duration=6, rpm=(900, 1800)), rpm, np.cumsum(rpm / 60) / FS


@pytest.mark.parametrize("stated", [1330, 1400, 1440, 1500, 1550, (1000, 2000), "1000-2000"])
def test_the_speed_is_found_and_reported(stated):
    x = ff.simulate("outer", duration=3, rpm=1440)
    table, exact = (ff.extract(x, rpm=rpm, **MACHINE) for rpm in (stated, 1440))
    np.testing.assert_allclose(table["rpm_used"], 1440, rtol=0.005)
    np.testing.assert_allclose(table[STRENGTH], exact[STRENGTH], rtol=0.1)


def test_each_window_has_its_own_speed():
    speeds = [1400, 1480, 1560]
    x = np.concatenate([ff.simulate("outer", duration=1, rpm=rpm) for rpm in speeds])
    np.testing.assert_allclose(ff.extract(x, rpm=1480, **MACHINE)["rpm_used"], speeds, rtol=0.005)


def test_at_the_true_speed_the_columns_are_those_of_the_transformer():
    x = ff.simulate("inner", duration=3, rpm=1440)
    table = ff.extract(x, "faults", rpm=1440, **MACHINE).filter(like="__")
    expected = ff.FaultBands(rpm=1440, **MACHINE).transform(ff.windows(x, FS))
    np.testing.assert_array_equal(table, expected)


def test_statistics_alone_report_no_speed():
    assert "rpm_used" not in ff.extract(ff.simulate(), "stats", rpm=1800, **MACHINE)


def test_a_stored_folder_keeps_the_stated_speed(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/1/parts", tmp_path / "parts")
    x = ff.simulate("outer", duration=1, rpm=1700)
    ff.extract(x, rpm=1800, out=stored, **MACHINE)
    table = ff.tables.read_table(stored)
    exact = ff.FaultBands(rpm=1800, **MACHINE).set_output(transform="pandas").transform([x])
    assert "rpm_used" not in table
    assert table[STRENGTH].iloc[-1] == exact[STRENGTH].item()


@pytest.mark.parametrize(
    "typed", ["1400-1550", "1400 \u2013 1550 rpm", "1400..1550", "1400 to 1550", (1400, 1550)]
)
def test_a_range_as_users_type_it(typed):
    rows = pd.DataFrame({"path": ["a.wav", "b.wav", "c.wav"], "rpm": [typed, "900", None]})
    manifest = as_manifest(rows, rpm=(100, 200))
    expected = [[1475, 1400, 1550], [900, np.nan, np.nan], [150, 100, 200]]
    np.testing.assert_array_equal(manifest[["rpm", "rpm_low", "rpm_high"]], expected)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
def test_short_signals_keep_their_own_ranges(container):
    speeds = [1200, 2400, 1200]
    signals = [ff.simulate("outer", duration=1, rpm=rpm) for rpm in speeds]
    rows = container({"signal": signals, "rpm": ["1100-1500", "2000-2500", "1250"]})
    np.testing.assert_allclose(ff.extract(rows, **MACHINE)["rpm_used"], speeds, rtol=0.005)


@pytest.mark.parametrize("kind", ["pulses", "rpm", "Hz"])
def test_a_tachometer_channel(run_up, tmp_path, kind):
    x, rpm, turns = run_up
    tachometer = {"pulses": 5.0 * (4 * turns % 1 < 0.3), "rpm": rpm, "Hz": rpm / 60}[kind]
    columns = {"acc (g)": x, f"shaft ({kind.replace('pulses', 'V')})": tachometer}
    pd.DataFrame(columns).to_csv(path := tmp_path / "run.csv", index=False)
    options = {"tachometer": "shaft", "pulses_per_turn": 4, **MACHINE}
    table = ff.extract(path, **options)
    assert table["channel"].unique().tolist() == ["acc"]
    np.testing.assert_allclose(table["rpm_used"], rpm.reshape(6, -1).mean(axis=1), rtol=0.002)
    assert table[STRENGTH].min() > 3.5
    # Order tracking is for the fault lines alone.
    np.testing.assert_allclose(table["stats__rms"], x.reshape(6, -1).std(axis=1))
    assert ff.diagnose_all(path, **options).table["verdict"].tolist() == ["outer"]


def test_a_row_of_an_array_as_the_tachometer(run_up):
    x, rpm, _ = run_up
    table = ff.extract(np.array([rpm, x, -x]), tachometer=0, **MACHINE)
    assert table["channel"].tolist() == ["1", "2"] * 6
    np.testing.assert_allclose(table["rpm_used"][::2], np.arange(975, 1800, 150), rtol=0.002)
    with pytest.raises(ValueError, match="a tachometer is a channel"):
        ff.extract(x, tachometer=0, **MACHINE)


def test_a_slower_channel_of_speeds(run_up, tmp_path):
    import h5py

    x, rpm, _ = run_up
    with h5py.File(path := tmp_path / "run.h5", "w") as file:
        for name, samples, rate in (("acc", x, FS), ("speed", rpm[::12], FS / 12)):
            file.create_dataset(name, data=samples).attrs["sample_rate"] = rate
    table = ff.extract(path, channel="acc", tachometer="speed", geometry="6205")
    np.testing.assert_allclose(table["rpm_used"], np.arange(975, 1800, 150), rtol=0.002)
    with pytest.raises(ValueError, match="a stated lower rate"):
        ff.extract(path, channel="speed", tachometer="acc", geometry="6205")


def test_ottawa_follows_its_encoder(tmp_path):
    hertz = np.linspace(14, 20, 600_000)
    pulses = 4.0 * (np.cumsum(hertz) / 200_000 * 1024 % 1 < 0.5)
    x = ff.simulate("outer", fs=200_000, duration=3, rpm=(840, 1200), geometry="ER16K")
    scipy.io.savemat(tmp_path / "O-A-1.mat", {"Channel_1": x, "Channel_2": pulses})
    table = ff.extract(ff.datasets.ottawa(tmp_path))
    np.testing.assert_allclose(table["rpm_used"], [900, 1020, 1140], rtol=0.002)
    assert table[STRENGTH].min() > 3


@pytest.mark.parametrize("verb", [ff.extract, lambda rows: ff.diagnose_all(rows).table])
def test_an_unknown_designation_fails_only_its_rows(verb):
    rows = pd.DataFrame({"geometry": ["6205", "22216 E", "bpfo=8.2,bpfi=10.72,ball_spin=3.84"]})
    rows = rows.assign(signal=[ff.simulate(duration=1)] * 3, fs=FS, rpm=1800)
    with pytest.warns(UserWarning, match="recording 1: geometry '22216 E'.*bpfo="):
        assert sorted(verb(rows)["recording"]) == ["0", "2"]
    assert len(ff.extract(rows, "stats")) == 3
