import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastfeat as ff
from bench import monitoring as bench
from tests.monitoring.runs import after, alone, changed, day, days_of, levels, run, spike, stop


def states(result):
    return dict(zip(result.status["point"], result.status["state"], strict=True))


@pytest.mark.parametrize("error", [0.95, 1, 1.05])
@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
def test_a_fault_is_named_at_its_bearing_and_heard_at_the_next(fault, error):
    result = ff.monitor(run(fault).assign(rpm=1480 * error))
    assert states(result) == {"drive end": "danger", "free end": "hears"}
    assert result.status["source"][1] == "drive end"
    assert result.trends["rpm_used"].median() == pytest.approx(1480, rel=0.005)
    alarms = result.alarms
    assert set(alarms["point"]) == {"drive end"}
    assert alarms[["fault", "level"]].dropna().to_numpy().tolist() == [
        [fault, "warning"],
        [fault, "danger"],
    ]
    assert day(48) < alarms["raised"][0] == result.status["since"][0] < day(62)
    assert alarms["cleared"].isna().all()


@pytest.mark.parametrize("unknown", [["geometry"], ["geometry", "rpm", "unit"]])
def test_without_the_bearing_s_data_the_source_is_still_found(unknown):
    result = ff.monitor(run().drop(columns=unknown))
    assert states(result) == {"drive end": "danger", "free end": "hears"}
    assert result.alarms["fault"].isna().all()
    assert "repeat at 88 Hz" in result.status["reason"][0]


def test_only_points_of_one_machine_hear_each_other():
    apart = run().assign(machine=lambda rows: rows["point"])
    for recordings in (apart, apart.drop(columns="machine")):
        assert set(ff.monitor(recordings).alarms["point"]) == {"drive end", "free end"}


def test_two_different_faults_on_one_machine_both_alarm():
    weaker = alone("inner", seed=1).assign(point="B", recording=lambda r: r["recording"] + "B")
    weaker["signal"] *= 0.1
    status = ff.monitor(pd.concat([alone("outer"), weaker])).status.set_index("point")
    assert status["fault"].to_dict() == {"A": "outer", "B": "inner"}


@pytest.mark.parametrize("unnamed", [[], ["machine", "point"]])
def test_a_second_fault_of_the_same_kind_is_not_put_down_to_the_first(unnamed):
    first, second = alone("outer", onset=0.3), alone("outer", onset=0.8, seed=1)
    first["signal"] *= 5 * second["signal"][79].std() / first["signal"][79].std()
    first = changed(first, range(55, 80), lambda x, rng: first["signal"][79])
    both = pd.concat([first.assign(channel="A"), second.assign(channel="B", point="B")])
    status = ff.monitor(both.drop(columns=unnamed)).status.set_index("point")
    assert status["fault"].to_dict() == {"A": "outer", "B": "outer"}


def test_points_on_a_route_hear_each_other_though_recorded_in_turn():
    recordings = run()
    recordings.loc[recordings["point"] == "drive end", "time"] += pd.Timedelta(minutes=10)
    assert states(ff.monitor(recordings)) == {"drive end": "danger", "free end": "hears"}


def test_the_channels_of_one_bearing_share_its_alarms():
    recordings = run().rename(columns={"point": "channel"}).assign(bearing="B7")
    result = ff.monitor(recordings)
    assert states(result) == {"B7": "danger"}
    assert result.alarms["level"].tolist() == ["warning", "danger"]


EVENTS = {
    "spikes": spike,
    "stop": stop,
    "faint": lambda x, rng: x / 100,
    "flat": lambda x, rng: 0 * x,
    "drift": lambda x, rng: x + 50 * x.std() * np.exp(-4 * np.arange(len(x)) / len(x)),
    "nan": lambda x, rng: x * np.nan,
    "hum": lambda x, rng: stop(x, rng) + np.sin(2 * np.pi * 50 / 12_000 * np.arange(len(x))),
}


@functools.cache
def event_levels(fault, event):
    return levels(changed(alone(fault), range(80), EVENTS.get(event, lambda x, rng: x)))


def with_events(fault, spells):
    table = event_levels(fault, None).copy()
    for event, first, count in spells:
        table.iloc[first : first + count] = event_levels(fault, event).iloc[first : first + count]
    return table


def spells(first, last):
    spell = st.tuples(st.sampled_from(list(EVENTS)), st.integers(first, last), st.integers(1, 25))
    return st.lists(spell, min_size=1, max_size=4)


@given(spells(12, 79))
def test_spikes_stops_and_dead_sensors_raise_no_alarm(spells):
    assert ff.monitor(with_events("healthy", spells)).alarms.empty


@given(spells(62, 79))
def test_nor_do_they_clear_one(spells):
    result = ff.monitor(with_events("outer", spells))
    assert result.alarms["cleared"].isna().all()
    assert result.status["fault"][0] == "outer"


@pytest.mark.parametrize("days", [range(3), range(10), range(25), range(0, 80, 2), range(2, 20)])
@pytest.mark.parametrize("event", ["stop", "faint", "flat"])
def test_stops_do_not_become_the_baseline(days, event):
    spells = [(event, number, 1) for number in days]
    assert ff.monitor(with_events("healthy", spells)).alarms.empty
    alarms = ff.monitor(with_events("outer", spells)).alarms
    assert alarms["fault"][0] == "outer"
    assert alarms["raised"][0] > day(48)


def plain_machine(x, rng):
    """White noise and the shaft's tones: as near to a standstill as a running machine sounds."""
    turns = 1480 / 60 / 12_000 * np.arange(len(x))
    return rng.normal(0, 0.05, len(x)) + sum(np.sin(2 * np.pi * k * turns) / 20 for k in (1, 2, 3))


@pytest.mark.parametrize("unknown", [[], ["geometry", "rpm"]])
def test_a_sudden_failure_is_not_taken_for_a_start(unknown):
    def roar(x, rng):
        return plain_machine(x, rng) + np.convolve(rng.normal(0, 0.3, len(x)), [1, 1, 1], "same")

    sound = changed(alone("healthy"), range(80), plain_machine).drop(columns=unknown)
    assert ff.monitor(changed(sound, range(50, 80), roar)).alarms["raised"].tolist() == [day(53)]
    assert ff.monitor(changed(sound, range(30), stop)).alarms.empty


def test_a_standby_machine_is_judged_when_it_runs():
    idle = [number for number in range(160) if number % 7 < 5]
    assert ff.monitor(changed(alone("healthy", n_snapshots=160), idle, stop)).alarms.empty
    result = ff.monitor(changed(alone("outer", n_snapshots=160), idle, stop))
    assert result.status["fault"][0] == "outer"
    assert set(result.trends["state"].iloc[idle[20:]]) == {"stopped"}


def test_a_stop_and_a_dead_sensor_are_told_apart():
    sound, last = run("healthy"), range(75, 80)
    assert set(states(ff.monitor(changed(sound, last, stop))).values()) == {"stopped"}
    for event in ("stop", "flat", "nan", "drift"):
        status = ff.monitor(changed(sound, last, EVENTS[event], "free end")).status
        assert status["state"].tolist() == ["no signal", "normal"]
        assert (status["point"][0], status["since"][0]) == ("free end", day(75))
    silent = sound[(sound["point"] == "drive end") | (days_of(sound) < 60)]
    assert "Nothing has been recorded since 1 Mar" in ff.monitor(silent).status["reason"][0]


def test_a_few_loud_snapshots_raise_no_alarm():
    knocked = changed(alone("healthy"), [30, 31, 32, 50], lambda x, rng: 8 * x)
    assert ff.monitor(knocked).alarms.empty


SPEEDS = {
    "faster": [1000] * 30 + [1900] * 50,
    "slower": [1900] * 30 + [1000] * 50,
    "alternating": [900, 1800, 1800] * 26 + [900] * 2,
    "wind": np.random.default_rng(0).uniform(1100, 1800, 80).tolist(),
}


@pytest.mark.parametrize("speeds", SPEEDS.values(), ids=SPEEDS)
def test_another_speed_raises_no_alarm_and_hides_no_fault(speeds):
    assert ff.monitor(alone("healthy", rpm=tuple(speeds))).alarms.empty
    alarms = ff.monitor(alone("inner", rpm=tuple(speeds))).alarms
    assert set(alarms["fault"].dropna()) == {"inner"}
    assert alarms["raised"][0] > day(48)
    assert alarms["cleared"].isna().all()


@pytest.mark.parametrize("how", ["range", "tachometer"])
def test_the_speed_may_come_from_a_range_or_a_tachometer(how):
    speeds = np.array([1100, 1800] * 40)
    recordings = alone("inner", rpm=tuple(speeds), duration=1).drop(columns="rpm")
    options = {"rpm": (1000, 1900)}
    if how == "tachometer":
        pulses = np.sin(2 * np.pi * np.outer(speeds / 60, np.arange(12_000) / 12_000)) > 0.9
        recordings["signal"] = list(np.stack([np.stack(recordings["signal"]), pulses], axis=1))
        options = {"tachometer": 1}
    result = ff.monitor(recordings, **options)
    assert np.median(np.abs(result.trends["rpm_used"] / speeds - 1)) < 0.005
    assert set(result.alarms["fault"].dropna()) == {"inner"}
    assert result.alarms["raised"][0] > day(48)
    # Each speed has its own baseline, and the vibration grows with its square.
    slow, fast = result.trends["steady_rms_baseline"].to_numpy().reshape(-1, 2)[30]
    assert fast / slow == pytest.approx((1800 / 1100) ** 2, rel=0.15)


@pytest.mark.parametrize("rpm", [1800, 2400])
def test_a_speed_that_is_not_stated_raises_no_alarm(rpm):
    faster = alone("healthy", rpm=tuple([1480] * 40 + [rpm] * 40))
    assert ff.monitor(faster.assign(rpm=1480)).alarms.empty


def test_a_gear_s_tone_may_grow_with_load():
    def gear(size):
        t = np.arange(6000) / 12_000
        tone = size * np.sin(2 * np.pi * 270 * t) * (1 + 0.3 * np.sin(2 * np.pi * 1480 / 60 * t))
        return lambda x, rng: plain_machine(x, rng) + tone

    light = changed(alone("healthy"), range(50), gear(0.2))
    assert ff.monitor(changed(light, range(50, 80), gear(0.36))).alarms.empty


def test_levels_in_g_are_not_compared_with_those_of_no_known_unit():
    recordings = changed(alone("healthy"), range(80), lambda x, rng: 9.81 * x)
    assert ff.monitor(recordings.assign(unit=["m/s^2"] * 40 + [None] * 40)).alarms.empty


def hiss(x, rng):
    return x + 0.8 * x.std() * np.diff(rng.standard_normal(len(x) + 1))


def test_wear_with_no_lines_raises_an_alarm_that_clears_with_its_cause():
    result = ff.monitor(changed(alone("healthy"), range(40, 60), hiss))
    (alarm,) = result.alarms.itertuples()
    assert (alarm.raised, alarm.cleared, alarm.indicator) == (day(43), day(67), "steady_rms")
    assert pd.isna(alarm.fault)
    assert (result.status["state"][0], result.status["since"][0]) == ("normal", day(67))


def test_a_baseline_learned_during_an_alarm_does_not_clear_it():
    recordings = alone("healthy", rpm=tuple([1480] * 45 + [1000] * 35))
    alarms = ff.monitor(changed(recordings, range(35, 80), hiss)).alarms
    assert alarms["cleared"].isna().tolist() == [True]


def test_a_step_that_a_whole_machine_shares_is_no_alarm():
    sound = run("healthy", points=("A", "B", "C"))
    assert ff.monitor(changed(sound, range(50, 80), hiss)).alarms.empty
    assert set(ff.monitor(changed(sound, range(50, 80), hiss, "B")).alarms["point"]) == {"B"}


def test_a_fault_that_goes_away_clears():
    result = ff.monitor(after(alone("outer"), alone("healthy")))
    assert set(result.alarms["cleared"]) == {day(87)}
    assert states(result) == {"A": "normal"}


@pytest.mark.parametrize("how", ["bearing", "dict", "sheet"])
def test_a_repair_clears_and_starts_a_new_baseline(how, tmp_path):
    louder = alone("inner", seed=1).assign(bearing="new")
    louder["signal"] *= 6
    recordings, repairs = after(alone("outer").assign(bearing="old"), louder), None
    if how != "bearing":
        recordings, repairs = recordings.drop(columns="bearing"), {"a": "2025-03-22"}
    if how == "sheet":
        (repairs := tmp_path / "repairs.csv").write_text("Machine;Date\nPump;22.03.2025\n")
    result = ff.monitor(recordings, repairs=repairs)
    old, new = (result.alarms[result.alarms["fault"] == fault] for fault in ("outer", "inner"))
    assert len(old) + len(new) == len(result.alarms)
    assert set(old["cleared"]) == {day(80)}
    assert new["raised"].min() > day(128)
    assert set(result.trends["state"].iloc[80:92]) == {"learning"}


def test_a_repair_clears_the_alarm_of_a_sensor_that_was_replaced_too():
    recordings = after(alone("outer"), alone("healthy", fs=20_000))
    assert ff.monitor(recordings).alarms["cleared"].isna().all()
    assert set(ff.monitor(recordings, repairs={"A": day(85)}).alarms["cleared"]) == {day(85)}


def test_too_little_history_says_so():
    (row,) = ff.monitor(alone(n_snapshots=10)).status.itertuples()
    assert row.state == "learning"
    assert row.reason.startswith("Too little history to say what has changed: 10 snapshots")


def test_a_fault_that_was_always_there_is_not_passed_over():
    always = changed(
        alone("healthy"),
        range(80),
        lambda x, rng: ff.simulate(
            "outer", rpm=1480, duration=0.5, severity=3, seed=int(rng.integers(999))
        ),
    )
    assert "outer race stand out, though" in ff.monitor(always).status["reason"][0]


def test_unbalance_alarms_by_its_velocity_and_by_its_zone():
    def unbalance(x, rng):
        return x + 0.12 * np.sin(2 * np.pi * 1480 / 60 / 12_000 * np.arange(len(x)))

    smooth = changed(alone("healthy"), range(80), lambda x, rng: np.diff(x))
    recordings = changed(smooth, range(50, 80), unbalance)
    assert ff.monitor(recordings).alarms["indicator"][0] == "velocity_rms"
    # 0.12 g at 24.7 Hz is 5.4 mm/s.
    for machine_class, zone, state in [
        ("large flexible", "B", "warning"),
        ("large rigid", "C", "warning"),
        ("Group 2, rigid", "D", "danger"),
    ]:
        status = ff.monitor(recordings.assign(machine_class=machine_class)).status
        assert (status["zone"][0], status["state"][0]) == (zone, state)
    slight = changed(smooth, range(50, 80), lambda x, rng: 0.8 * x + 0.2 * unbalance(x, rng))
    assert not ff.monitor(slight).alarms.empty
    assert ff.monitor(slight, machine_class="large flexible").alarms.empty


@functools.cache
def eventful_plant():
    points = ("A", "B", "C")
    speeds = tuple(np.random.default_rng(1).choice([1100, 1480, 1550, 1900], 80))
    recordings = after(run(points=points, rpm=speeds), run("inner", points=points, seed=1))
    recordings = changed(recordings, [*range(15), 40, 41, 70, 100], stop)
    recordings = changed(recordings, range(105, 118), hiss, "C")
    return levels(changed(recordings, range(140, 146), EVENTS["flat"], "A"))


@settings(max_examples=40)
@given(st.integers(1, 159), st.integers(0, 5))
def test_later_snapshots_never_change_the_past(n_days, seed):
    table = eventful_plant().sample(frac=0.85 if seed else 1, random_state=seed)
    options = {"repairs": pd.DataFrame({"machine": ["pump"], "time": [day(80)]})}
    whole = ff.monitor(table, **options)
    early = ff.monitor(table[table["time"] <= day(n_days)], **options)
    assert whole.alarms["cleared"].count() > 1

    known = whole.alarms[whole.alarms["raised"] <= day(n_days)]
    known = known.assign(cleared=known["cleared"].where(known["cleared"] <= day(n_days)))
    past = whole.trends[whole.trends["time"] <= day(n_days)]
    for ours, theirs, time in ((early.alarms, known, "raised"), (early.trends, past, "time")):
        ours, theirs = (
            t.astype({"point": "str"}).sort_values(
                ["point", time], ignore_index=True, kind="stable"
            )
            for t in (ours, theirs)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_categorical=False)


def test_a_fault_is_not_taken_for_impacts_of_its_strength_that_were_always_there():
    assert bench.rig_run(2001, "inner") == "named"


def test_sound_points_under_changing_load_stay_quiet():
    assert bench.sound_points(8, 300) == 0


@pytest.mark.usefixtures("data")
def test_the_real_runs_meet_their_targets():
    assert bench.ims()
    assert bench.femto()
