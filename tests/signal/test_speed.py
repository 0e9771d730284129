import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastfeat as ff
from fastfeat.signal.speed import estimate_speed
from tests.signal import real_cases
from tests.signal.inputs import noise
from tests.signal.rigs import random_case

FS = 12_000
TIME = np.arange(2 * FS) / FS
pytestmark = pytest.mark.filterwarnings("error")


def tones(*hertz):
    return np.sin(2 * np.pi * np.outer(hertz, TIME) + np.arange(len(hertz))[:, None]).sum(axis=0)


def found(x, rpm=1500, **options):
    return tuple(estimate_speed(x + noise(len(TIME)), fs=FS, rpm=rpm, **options))


@given(rpm=st.floats(700, 2900), error=st.floats(-0.08, 0.08), bearing=st.integers(0, 1000))
def test_a_stated_speed_may_be_eight_percent_off(rpm, error, bearing):
    x = ff.simulate(rpm=rpm, duration=4, bearing=bearing)
    speed = estimate_speed(x, fs=FS, rpm=rpm * (1 + error))
    assert tuple(speed) == (pytest.approx(rpm, rel=0.003), True)


@pytest.mark.parametrize(
    "x",
    [
        tones(24.63),
        tones(2 * 24.63, 3 * 24.63, 5 * 24.63),
        3 * (1 + tones(24.63, 2 * 24.63) / 3) * noise(len(TIME), seed=1),
        3 * (1 + tones(131.7, 131.7, 131.7 - 24.63, 131.7 + 24.63) / 5) * noise(len(TIME), seed=1),
        tones(24.63, 2 * 24.63, 3 * 24.63) / 3 + 3 * tones(*range(50, 600, 50)),
    ],
    ids=["unbalance", "no fundamental", "envelope", "sidebands", "under hum"],
)
def test_each_kind_of_line_shows_the_speed(x):
    assert found(x) == (pytest.approx(60 * 24.63, rel=0.003), True)


@pytest.mark.parametrize(
    "x",
    [0 * TIME, tones(*range(50, 600, 50)), tones(77, 154, 231), tones(23.5, 26.5), TIME * np.nan],
)
def test_it_says_when_the_signal_does_not_show_it(x):
    assert found(x, rpm=1510) == (1510, False)
    assert found(x, rpm=(1400, 1600)) == (1500, False)


def test_a_two_pole_motor_is_not_taken_for_the_mains():
    x = tones(*48.7 * np.arange(1, 6)) + 5 * tones(*range(50, 600, 50))
    assert found(x, rpm=3000) == (pytest.approx(60 * 48.7, rel=0.002), True)


@pytest.mark.slow
def test_a_speed_that_shows_is_right_on_varied_rigs():
    errors = []
    for seed in range(150):
        x, options = random_case([3, seed], ("healthy", "inner", "outer")[seed % 3], in_plant=True)
        speed = estimate_speed(x, fs=options["fs"], rpm=options["rpm"] * 1.05)
        errors += [abs(speed.rpm / options["rpm"] - 1)] * bool(speed.shown)
    assert len(errors) > 70
    assert np.mean(np.array(errors) < 0.015) >= 0.98


def test_each_window_gets_its_own_speed_and_the_same_bits():
    w = ff.windows(ff.simulate(duration=30, rpm=(1400, 1550)), FS).reshape(2, 15, FS)
    speed = estimate_speed(w, fs=FS, rpm=(1350, 1600), n_jobs=1)
    true = 1402.5 + 5 * np.arange(30).reshape(2, 15)
    assert speed.shown.mean() > 0.9
    assert speed.rpm[speed.shown] == pytest.approx(true[speed.shown], rel=0.003)
    again = estimate_speed(2.0**20 * w[::-1], fs=FS, rpm=(1350, 1600), n_jobs=3)
    assert_array_equal(again.rpm[::-1], speed.rpm)
    assert estimate_speed(w[1, 3], fs=FS, rpm=(1350, 1600)).rpm == speed.rpm[1, 3]
    assert estimate_speed(np.zeros((0, FS)), fs=FS, rpm=1500).rpm.shape == (0,)


@pytest.mark.parametrize("n", [1, 2, 8, 100, 1500])
def test_too_short_a_signal_shows_nothing(n, simd):
    assert tuple(estimate_speed(noise(n), fs=FS, rpm=1500)) == (1500, False)


def test_real_rigs(data):
    for _, x, options in [*real_cases.harbin(data), *real_cases.graded(data, "Y2")]:
        speed = estimate_speed(x, fs=options["fs"], rpm=0.94 * options["rpm"])
        assert tuple(speed) == (pytest.approx(options["rpm"], rel=0.01), True)


def test_only_a_fault_shows_the_speed_of_the_ims_rig(data):
    x = ff.read(data / "samples" / "ims" / "2004.02.17.23.52.39").data[0]
    assert not estimate_speed(x, fs=20_480, rpm=2100).shown
    speed = estimate_speed(x, fs=20_480, rpm=2100, geometry="IMS")
    assert tuple(speed) == (pytest.approx(2000, rel=0.005), True)


def test_a_rate_that_is_too_low_is_refused():
    with pytest.raises(ValueError, match="at least 300 Hz"):
        estimate_speed(noise(100), fs=12, rpm=1500)
