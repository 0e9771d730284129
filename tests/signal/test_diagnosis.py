import numpy as np
import pytest
from scipy.stats import spearmanr

import fastfeat as ff
from fastfeat.signal.diagnosis import diagnose_in_pieces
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


def test_a_stopped_machine_is_not_judged(data):
    for x in ff.read(data / "samples" / "ims" / "2004.02.19.06.22.39").data:
        assert ff.diagnose(x, **real_cases.IMS).verdict == "inconclusive"


@pytest.mark.parametrize("error", [-0.08, -0.05, 0, 0.05, 0.08])
def test_real_rigs_with_a_misstated_speed(data, error):
    for fault, x, options in [*real_cases.harbin(data), *real_cases.graded(data, "Y1")]:
        found = ff.diagnose(x, **options | {"rpm": options["rpm"] * (1 + error)})
        assert found.verdict == fault
        # Harbin's sound bearing ran at 1,203 rpm, which is just beyond the range of the lowest.
        if not (fault == "healthy" and error == -0.08 and not found.speed_shown):
            assert found.rpm == pytest.approx(options["rpm"], rel=0.01)


@pytest.mark.parametrize("rpm", [1850, 2000, 2100])
def test_the_ims_run_to_failure(data, rpm):
    """It shows no shaft lines, so only the fault can tell the speed."""
    verdicts = [
        (fault, ff.diagnose(x, **options | {"rpm": rpm}).verdict)
        for fault, x, options in real_cases.ims(data)[::3]
    ]
    sound = [verdict for fault, verdict in verdicts if fault == "healthy"]
    assert set(sound) <= {"healthy", "inconclusive"}
    assert sound.count("healthy") >= 0.9 * len(sound)
    assert np.mean([verdict == fault for fault, verdict in verdicts if fault == "outer"]) >= 0.95


def test_severity_follows_the_ims_fault_to_its_end(data):
    faulty = [x for fault, x, _ in real_cases.ims(data) if fault == "outer"]
    severity = [ff.diagnose(x, **real_cases.IMS).severity for x in faulty]
    assert spearmanr(severity, np.std(faulty, axis=1)).statistic > 0.9
    assert min(severity[-3:]) > max(severity[:-8])


@pytest.mark.slow
def test_under_one_percent_of_healthy_recordings_get_a_fault():
    speeds = np.random.default_rng(0).choice([600, 900, 1500, 1797, 3600], 1000)
    verdicts = [
        diagnose(ff.simulate(rpm=rpm, bearing=bearing), rpm=rpm).verdict
        for bearing, rpm in enumerate(speeds)
    ]
    assert verdicts.count("healthy") > 990


@pytest.mark.parametrize("in_plant", [False, True])
@pytest.mark.parametrize("fault", ["healthy", "inner", "outer", "ball"])
@pytest.mark.slow
def test_clear_cases_from_varied_rigs_with_any_error_of_speed(fault, in_plant):
    verdicts = []
    for seed, error in enumerate(np.linspace(-0.08, 0.08, 60)):
        x, options = random_case([1, seed], fault, seconds=(1, 2), in_plant=in_plant)
        verdicts.append(ff.diagnose(x, **options | {"rpm": options["rpm"] * (1 + error)}).verdict)
    assert verdicts.count(fault) >= (51 if fault == "healthy" else 54)
    assert verdicts.count(fault) + verdicts.count("inconclusive") >= 58


def test_severity_is_the_rms_of_the_impacts():
    sound, reasons = ff.simulate(duration=4), []
    for size in (0.3, 0.5, 2, 8):
        x = ff.simulate("outer", duration=4, severity=size)
        found = diagnose(x)
        assert found.severity == pytest.approx((x - sound).std(), rel=0.1)
        reasons.append(found.reason)
    for reason, grade in zip(reasons, ["early", "developed", "advanced", "advanced"], strict=True):
        assert grade in reason
    assert diagnose(9.80665 * x, unit="m/s²").severity == pytest.approx(found.severity, rel=1e-4)
    assert diagnose(sound).severity == 0
    assert "Only the bearing" in diagnose(sound).reason


def test_shallow_lines_are_no_fault():
    x = ff.simulate(fs=48_000, duration=4)
    phases = 2 * np.pi * 107.5 * np.outer(range(1, 5), np.arange(len(x)) / 48_000)
    found = diagnose(x * (1 + 0.04 * np.cos(phases).sum(axis=0)), fs=48_000)
    assert found.scores["outer"] > 3
    assert found.verdict == "healthy"
    assert "shallow" in found.reason


def test_an_inner_race_line_beside_the_fifth_shaft_harmonic():
    machine = {"rpm": 780, "geometry": "8/6.75/29.05"}
    for bearing in range(20):
        x = ff.simulate("inner", bearing=bearing, **machine)
        assert diagnose(x, **machine).verdict == "inner"


@pytest.mark.parametrize("seconds", [10, 100])
def test_a_fault_in_the_last_tenth_and_when_it_starts(seconds):
    sound, faulty = (ff.simulate(fault, duration=seconds) for fault in ("healthy", "outer"))
    change = len(sound) * 9 // 10
    found = diagnose(np.r_[sound[:change], faulty[change:]])
    assert found.verdict == "outer"
    assert found.onset == pytest.approx(0.9 * seconds, abs=2)
    assert f"from about {found.onset:.0f} s on" in found.reason
    assert diagnose(faulty).onset is None


@pytest.mark.parametrize("rest", [0, 1e-4, np.nan])
@pytest.mark.parametrize(("alive", "seconds"), [(1, 10), (9, 10), (1, 2)])
def test_a_sensor_that_dies(rest, alive, seconds):
    x = ff.simulate(duration=seconds)
    x[alive * FS :] = rest * noise((seconds - alive) * FS)
    assert diagnose(x).verdict == "inconclusive"


TIME = np.arange(5 * FS) / FS
NO_VIBRATION = {
    "tachometer": 5.0 * (TIME * 29.95 % 1 < 0.2) + 0.01 * noise(len(TIME)),
    "narrow pulses": 5.0 * (TIME * 107.5 % 1 < 0.01) + 0.05 * noise(len(TIME)),
    "current": 10 * np.sin(2 * np.pi * 50.02 * TIME) + 0.05 * noise(len(TIME)),
    "temperature": 40 + TIME / 10 + 0.01 * noise(len(TIME)),
    "sensor noise": noise(len(TIME)),
}


@pytest.mark.parametrize("rpm", [1800, 2950])
@pytest.mark.parametrize("name", NO_VIBRATION)
def test_what_is_no_vibration_is_not_judged(name, rpm):
    assert diagnose(NO_VIBRATION[name], rpm=rpm).verdict == "inconclusive"


def test_loud_or_impulsive_vibration_with_no_lines_is_not_healthy():
    x = ff.simulate(duration=4)
    ring = np.exp(-np.arange(60) / 12) * np.sin(1.7 * np.arange(60))
    impacts = np.convolve(noise(len(x), seed=1) > 2.6, ring)[: len(x)]
    for found, word in [
        (diagnose(x + 2 * impacts), "impulsive"),
        (diagnose(50 * x, unit="g"), "loud"),
    ]:
        assert found.verdict == "inconclusive"
        assert word in found.reason


@pytest.mark.parametrize("fault", ["healthy", "outer"])
@pytest.mark.parametrize("seconds", [1, 60])
def test_a_speed_typed_in_hertz(fault, seconds):
    found = diagnose(ff.simulate(fault, duration=seconds), rpm=30)
    assert found.verdict == "inconclusive"
    assert "1800 rpm" in found.reason


def test_a_shaft_that_is_really_slow():
    assert diagnose(ff.simulate("outer", duration=30, rpm=90), rpm=94).verdict == "outer"
    assert diagnose(ff.simulate(duration=30, rpm=90), rpm=94).verdict == "healthy"


@pytest.mark.parametrize("rpm", [900, 1500, 3600])
def test_a_speed_that_is_far_off_names_nothing(rpm):
    assert diagnose(ff.simulate("outer", duration=4), rpm=rpm).verdict == "inconclusive"


@pytest.mark.parametrize("fault", ["healthy", "inner", "outer", "ball"])
def test_a_range_with_a_steady_or_a_changing_speed(fault):
    found = diagnose(ff.simulate(fault, duration=4, rpm=1130), rpm=(800, 1600))
    assert (found.verdict, found.rpm) == (fault, pytest.approx(1130, rel=0.003))
    found = diagnose(ff.simulate(fault, duration=10, rpm=(1400, 1550)), rpm=(1400, 1550))
    times, speeds = found.speeds
    assert found.verdict == fault
    assert np.nanmax(np.abs(speeds / (1400 + 15 * times) - 1)) < 0.015
    assert (
        diagnose(ff.simulate(fault, duration=3, rpm=(1400, 1550)), rpm=(1400, 1550)).verdict
        == fault
    )


RUN_UP = np.linspace(900, 1800, 4 * FS)
TURNS = np.cumsum(RUN_UP) / 60 / FS


@pytest.mark.parametrize("fault", ["healthy", "inner"])
@pytest.mark.parametrize(
    ("tachometer", "per_turn"),
    [(5.0 * (TURNS % 1 < 0.1), 1), (np.sin(2 * np.pi * 60 * TURNS), 60), (RUN_UP.round(), 1)],
    ids=["pulses", "toothed wheel", "speed"],
)
def test_a_tachometer_follows_a_run_up(fault, tachometer, per_turn):
    x = ff.simulate(fault, duration=4, rpm=RUN_UP)
    found = diagnose(x, rpm=None, tachometer=tachometer, pulses_per_turn=per_turn)
    assert found.verdict == fault
    assert found.speeds[1] == pytest.approx(900 + 225 * found.speeds[0], rel=0.003)


def test_a_tachometer_that_stands():
    found = diagnose(ff.simulate("outer"), tachometer=0.01 * noise(FS))
    assert (found.verdict, found.rpm) == ("inconclusive", 0)


def test_a_recording_is_read_in_pieces():
    x, lengths = np.array([ff.simulate(f, duration=20) for f in ("healthy", "outer")]), []

    def read(start, stop):
        lengths.append(stop - start)
        return x[:, np.arange(start, stop) % x.shape[1]]

    found = diagnose_in_pieces(read, 600 * FS, [None, None], **MACHINE)
    assert [own.verdict for own in found] == ["healthy", "outer"]
    assert max(lengths) < 200 * FS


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
    running = 10 * ff.simulate(duration=2, rpm=1350)
    assert diagnose(running + knocks(100), rpm=1350).verdict == "healthy"
    assert "No running machine" in diagnose(knocks(100), rpm=1350).reason
    assert "electrical" in diagnose(knocks(100), rpm=1674).reason


def test_the_verdict_does_not_drift_with_length_or_speed():
    x = ff.simulate("outer", duration=60, rpm=(1775, 1825), severity=0.5)
    short, long = diagnose(x[: 2 * FS]), diagnose(x)
    assert long.scores["outer"] == pytest.approx(short.scores["outer"], abs=0.6)
    assert long.scores == diagnose(2.0**20 * x, n_jobs=3).scores


def test_a_gap_costs_only_its_segment():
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
        (noise(FS), {"rpm": None}, "give rpm, or a tachometer"),
        (noise(FS), {"rpm": (1, 2, 3)}, "one speed or a range"),
        (noise(FS), {"rpm": (100, 1800)}, "factor of 10"),
        (noise(FS), {"tachometer": noise(9)}, "12000 samples of x"),
        (noise(FS), {"unit": "V"}, "unit must be"),
        (noise(FS), {"geometry": "6305"}, "catalogue"),
    ],
)
def test_bad_input_is_refused_by_name(x, options, message):
    with pytest.raises(ValueError, match=message):
        diagnose(x, **options)


def test_a_range_that_holds_a_strong_harmonic_of_the_speed(data):
    for fault, x, options in real_cases.harbin(data):
        found = ff.diagnose(x, **options | {"rpm": (500, 1300)})
        assert (found.verdict, found.rpm) == (fault, pytest.approx(options["rpm"], rel=0.02))


def test_a_neighbours_weak_lines_just_beyond_the_range_of_speeds(data):
    """The fan end's sensor hears the drive end's inner race, 9.5% above its own bearing's."""
    x = ff.read(data / "cwru" / "107.mat", channels=["FE"]).data[0]
    table = ff.extract(x, **MACHINE | {"rpm": 1748, "geometry": "6203"})
    assert table["evidence__inner_score"].max() < 3
    np.testing.assert_allclose(table["rpm_used"], 1748, rtol=0.02)
