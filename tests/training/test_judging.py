"""A trained model's verdicts need evidence, for a fault and for health."""

import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from fastfeat.models.default import part_of
from tests.signal import real_cases
from tests.signal.rigs import random_case

FS = 12_000
MACHINE = {"fs": FS, "rpm": 1800, "geometry": "6205"}


@pytest.fixture(scope="module")
def table():
    return ff.extract(ff.datasets.simulated(duration=2))


@pytest.fixture(scope="module")
def model(table):
    return ff.train(table, n_splits=0)


@pytest.fixture(scope="module")
def cwru_table(data):
    return ff.extract(ff.datasets.cwru(data / "cwru"))


@pytest.fixture(scope="module")
def cwru_model(cwru_table):
    return ff.train(cwru_table, n_splits=0)


def judge(model, x, **options):
    return ff.predict(model, x, **MACHINE | options).recordings.iloc[0]


def outcomes(model, cases, error=0):
    rows = [
        {"signal": x, "truth": fault, **known, "rpm": known["rpm"] * (1 + error)}
        for fault, x, known in cases
    ]
    found = ff.predict(model, pd.DataFrame(rows)).recordings
    right = found["verdict"] == found["truth"]
    return right.mean(), (~right & (found["verdict"] != "inconclusive")).mean()


@pytest.mark.parametrize("error", [-0.05, 0, 0.05])
@pytest.mark.slow
def test_a_model_of_cwru_holds_on_other_rigs(cwru_model, data, error):
    assert outcomes(cwru_model, real_cases.harbin(data), error) == (1, 0)
    right, wrong = outcomes(cwru_model, real_cases.ims(data), error)
    assert right > 0.95
    assert wrong < 0.01
    faults = ["healthy", "inner", "outer", "ball"] * 25
    rigs = [(fault, *random_case([3, seed], fault)) for seed, fault in enumerate(faults)]
    right, wrong = outcomes(cwru_model, rigs, error)
    assert right >= 0.95
    assert wrong <= 0.02


@pytest.mark.parametrize("features", [None, "faults"])
def test_noise_is_no_fault(cwru_table, features):
    model = ff.train(cwru_table, features=features, n_splits=0)
    found = ff.predict(model, np.random.default_rng(0).normal(size=(10, 5 * FS)), **MACHINE)
    assert set(found.windows["verdict"]) == {"healthy" if features else "inconclusive"}
    assert found.windows["score"].max() < 0.5


def test_faint_lines_name_a_fault_only_on_the_rig_of_the_training_data(model, data):
    fleet = ff.datasets.simulated(seed=1, duration=2)
    faint = ff.diagnose_all(fleet).table.query("verdict == 'healthy' and label != 'healthy'")
    table = ff.extract(fleet[fleet["recording"].isin(faint["recording"])])
    found = ff.predict(model, table).windows
    named = found["verdict"] == found["label"]
    assert named.sum() >= 5
    elsewhere = ff.predict(model, table.assign(geometry="6203")).windows
    assert elsewhere["reason"][named].str.contains("too faint").mean() > 0.5
    assert outcomes(model, real_cases.harbin(data))[1] == 0
    assert outcomes(model, real_cases.ims(data))[1] < 0.01


def test_a_fault_that_training_lacked_or_another_bearing_is_not_healthy(table, model):
    races = ff.train(table[table["label"] != "ball"], n_splits=0)
    assert "does not name" in judge(races, ff.simulate("ball", duration=3))["reason"]
    found = judge(model, ff.simulate("outer", duration=3), geometry="IMS")
    assert found["verdict"] == "inconclusive"


def test_with_no_healthy_class_a_sound_bearing_gets_no_fault(table):
    faults = ff.train(table[table["label"] != "healthy"], n_splits=0)
    assert "knows no healthy" in judge(faults, ff.simulate(duration=3))["reason"]


@pytest.mark.parametrize("stated", [1330, 1500, 1555, (1000, 2000)])
def test_a_misstated_speed(model, stated):
    found = judge(model, ff.simulate("outer", duration=3, rpm=1440), rpm=stated)
    assert (found["verdict"], found["rpm_used"]) == ("outer", pytest.approx(1440, rel=0.003))


def test_a_run_up_is_never_healthy_and_a_tachometer_names_its_fault(model):
    x = ff.simulate("inner", duration=6, rpm=(900, 1800))
    assert judge(model, x, rpm=(900, 1800))["verdict"] in ("inner", "inconclusive")
    both = np.array([x, np.linspace(900, 1800, len(x))])
    assert judge(model, both, rpm=None, tachometer=1)["verdict"] == "inner"


@pytest.mark.parametrize("stated", [24, 300])
def test_a_speed_in_hertz_or_too_low_for_the_window(model, stated):
    assert judge(model, ff.simulate(duration=3, rpm=300), rpm=stated)["verdict"] == "inconclusive"


def test_an_inner_race_line_beside_the_fifth_shaft_harmonic(cwru_model):
    known = {"rpm": 780, "geometry": ff.Geometry(8, 6.7, 28.8)}
    assert known["geometry"].bpfi == pytest.approx(4.93, abs=0.005)
    assert (
        judge(cwru_model, ff.simulate("inner", duration=8, **known), **known)["verdict"] == "inner"
    )


@pytest.mark.parametrize(
    ("seconds", "verdict", "onset"), [(40, "outer", 36), (10, "inconclusive", np.nan)]
)
def test_a_fault_in_the_last_tenth(model, seconds, verdict, onset):
    sound, faulty = (ff.simulate(f, duration=seconds, bearing=3) for f in ("healthy", "outer"))
    cut = len(sound) * 9 // 10
    found = ff.predict(model, np.array([np.r_[sound[:cut], faulty[cut:]], sound]), **MACHINE)
    assert found.recordings["verdict"].tolist() == [verdict, "healthy"]
    np.testing.assert_equal(found.recordings["onset"].to_numpy(), [onset, np.nan])


@pytest.mark.parametrize("rest", [0, 1e-4])
def test_a_sensor_that_dies(model, rest):
    x = ff.simulate(duration=10)
    x[2 * FS :] = rest * np.random.default_rng(0).normal(size=8 * FS)
    assert judge(model, x)["verdict"] == "inconclusive"


def test_other_sensors_and_stopped_machines_come_last(model):
    fault, sound = ff.simulate("outer", duration=2), ff.simulate(duration=2)
    pulses = 5.0 * (np.arange(len(sound)) % 400 < 80) + 0.01 * sound
    rows = pd.DataFrame({"signal": [fault, pulses, fault, sound], "rpm": [1800, 1800, 0, 1800]})
    rows["channel"] = ["current", "b", "c", "d"]
    found = ff.predict(model, rows, fs=FS, geometry="6205").recordings
    assert found["verdict"].tolist() == ["healthy", *["inconclusive"] * 3]


@pytest.mark.parametrize("name", ["default", "forest"])
@pytest.mark.slow
def test_statistics_unlike_any_in_training(table, name, tmp_path):
    ff.train(table, name, features="stats", n_splits=0, out=tmp_path / "m")
    x = ff.simulate("outer", duration=3)
    assert judge(tmp_path / "m", x)["verdict"] != "inconclusive"
    assert "unlike any in training" in judge(tmp_path / "m", 1000 * x)["reason"]
    with pytest.warns(UserWarning, match="never saw"):
        assert judge(tmp_path / "m", x, fs=2 * FS)["verdict"] == "inconclusive"


def test_lines_that_a_sound_machine_always_has_are_learned():
    """A neighbour's comb, which would cast doubt on health anywhere else."""
    fleet = ff.datasets.simulated(labels=["healthy", "inner"], duration=2)
    fleet["signal"] = [
        row.signal + ff.simulate("outer", duration=2, rpm=row.rpm, seed=row.Index)
        for row in fleet.itertuples()
    ]
    found = ff.predict(ff.train(fleet, n_splits=0), fleet).recordings
    assert (found["verdict"][found["label"] == "healthy"] == "healthy").mean() > 0.8


@pytest.mark.parametrize(
    ("label", "part"),
    [
        ("inner race", "inner"),
        ("or007", "outer"),
        ("roller_fault", "ball"),
        ("inner or outer", None),
        ("motor", None),
        ("imbalance", None),
    ],
)
def test_labels_that_name_a_part(label, part):
    assert part_of(label) == part
