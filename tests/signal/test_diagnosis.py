import numpy as np
import pytest

import fastfeat as ff
from tests.signal import real_cases
from tests.signal.inputs import noise
from tests.signal.rigs import NEARLY_WHOLE, random_case

FS = 12_000
MACHINE = {"fs": FS, "rpm": 1800, "geometry": "6205"}
FAULTS = ("inner", "outer", "ball", "cage")
pytestmark = pytest.mark.filterwarnings("error")


def diagnose(x, **options):
    return ff.diagnose(x, **MACHINE | options)


def knocks(hertz, seconds=2):
    t = np.arange(seconds * FS) / FS
    since = t % (1 / hertz)
    return noise(len(t)) + 15 * np.exp(-1200 * since) * np.sin(2 * np.pi * 3300 * since)


@pytest.mark.parametrize(("grade", "share"), [("Y1", 1), ("Y2", 0.9)])
def test_cwru_records_that_analysts_can_diagnose(data, grade, share):
    right = [ff.diagnose(x, **o).verdict == fault for fault, x, o in real_cases.graded(data, grade)]
    assert np.mean(right) >= share


def test_other_real_rigs(data):
    for fault, x, options in real_cases.samples(data):
        assert ff.diagnose(x, **options).verdict == fault


def test_the_hum_of_a_stopped_machine_is_no_fault(data):
    x = ff.read(data / "samples" / "ims" / "2004.02.19.06.22.39").data
    assert ff.diagnose(x, **real_cases.IMS).verdict not in FAULTS


def test_under_one_percent_of_healthy_recordings_get_a_fault():
    speeds = np.random.default_rng(0).choice([600, 900, 1500, 1797, 3600], 1000)
    verdicts = [
        diagnose(ff.simulate(rpm=rpm, bearing=bearing), rpm=rpm).verdict
        for bearing, rpm in enumerate(speeds)
    ]
    assert verdicts.count("healthy") > 990


@pytest.mark.parametrize("fault", ["healthy", "inner", "outer", "ball"])
def test_clear_cases_from_varied_rigs(fault):
    cases = (random_case([1, seed], fault, seconds=(1, 2)) for seed in range(60))
    assert np.mean([ff.diagnose(x, **options).verdict == fault for x, options in cases]) >= 0.95


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("geometry", ["6205", "6203", "6208", "IMS", NEARLY_WHOLE])
def test_a_strong_fault_leaves_the_other_scores_low(fault, geometry):
    x = ff.simulate(fault, duration=4, severity=3, geometry=geometry)
    found = diagnose(x, rpm=1825, geometry=geometry)
    assert found.verdict == fault
    assert [name for name, score in found.scores.items() if score >= 3] == [fault]
    assert found.lines[fault] == pytest.approx(found.geometry.frequencies(1800)[fault], rel=0.012)


@pytest.mark.parametrize("geometry", ["6205", "6203", NEARLY_WHOLE])
@pytest.mark.parametrize("per_turn", [1, 2])
def test_a_knock_in_step_with_the_shaft_is_no_fault(geometry, per_turn):
    assert diagnose(knocks(per_turn * 29.7), geometry=geometry).verdict == "healthy"


@pytest.mark.parametrize(("fault", "hertz"), [("outer", 215), ("inner", 325), ("ball", 283)])
def test_impacts_with_no_jitter_at_all(fault, hertz):
    assert diagnose(knocks(hertz), rpm=3600).verdict == fault


def test_two_faults_are_both_reported():
    found = diagnose(ff.simulate("inner+outer", duration=4))
    assert min(found.scores["inner"], found.scores["outer"]) > 3
    assert "inner race" in found.reason
    assert "outer race" in found.reason


def test_strong_lines_that_fit_no_fault_are_not_called_healthy():
    found = diagnose(knocks(77.7))
    assert found.verdict == "inconclusive"
    assert "77.7 Hz" in found.reason


def test_lines_at_twice_the_mains_frequency():
    assert diagnose(knocks(100), rpm=1350).verdict == "healthy"
    assert "electrical" in diagnose(knocks(100), rpm=1674).reason


def test_the_verdict_does_not_drift_with_length_or_speed():
    x = ff.simulate("outer", duration=60, rpm=(1775, 1825), severity=0.5)
    short, long = diagnose(x[: 2 * FS]), diagnose(x)
    assert long.scores["outer"] == pytest.approx(short.scores["outer"], abs=0.6)
    assert long.scores == diagnose(2.0**20 * x, n_jobs=3).scores


def test_a_gap_costs_only_its_stretch():
    x = ff.simulate("inner", duration=6)
    x[100] = np.nan
    assert diagnose(x).verdict == "inner"


@pytest.mark.parametrize(
    ("x", "reason"),
    [
        *((noise(n), "too few") for n in (1, 2, 8, 1000, 2500)),
        (np.zeros(FS), "constant"),
        (np.full(FS, np.nan), "NaN"),
    ],
)
def test_too_little_signal_is_inconclusive(x, reason):
    found = diagnose(x)
    assert found.verdict == "inconclusive"
    assert reason in found.reason


def test_the_worst_channel_is_reported():
    x = np.array([ff.simulate(), np.zeros(FS), ff.simulate("ball")])
    found = diagnose(x[::-1].copy()[::-1].astype(">f8"))
    assert (found.verdict, found.channel, found.scores) == ("ball", 2, diagnose(x[2]).scores)


def test_a_band_can_be_chosen():
    x = knocks(107.5)
    assert diagnose(x, band=(3000, 4000)).band == pytest.approx((3000, 4000), abs=1)
    assert diagnose(x, band="kurtogram").verdict == "outer"


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (noise(FS, 3), {}, "time on the last axis"),
        (noise(FS, 1), {}, "time is the last axis"),
        (noise(2, 2, FS), {}, "one recording"),
        (np.zeros((0, FS)), {}, "one recording"),
        (noise(FS), {"fs": 12}, "at least 650 Hz"),
        (noise(FS), {"rpm": np.nan}, "rpm must be"),
        (noise(FS), {"geometry": "6305"}, "catalogue"),
    ],
)
def test_bad_input_is_refused_by_name(x, options, message):
    with pytest.raises(ValueError, match=message):
        diagnose(x, **options)
