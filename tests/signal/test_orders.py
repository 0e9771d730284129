import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastfeat as ff
from tests.reference.resample import interpolate
from tests.signal.inputs import noise

FS, N = 20_000, 60_001
# From 600 to 1800 rpm in 3 s.
TIME = np.arange(N) / FS
TURNS = 10 * TIME + 10 / 3 * TIME**2


def order_amplitudes(tracked):
    """At steps of a fiftieth of an order."""
    whole_turns = tracked.signal[: 50 * tracked.samples_per_turn]
    return 2 * np.abs(np.fft.rfft(whole_turns)) / len(whole_turns)


def pulses(per_turn, duty=0.5):
    return 5.0 * ((per_turn * TURNS + 0.3) % 1 < duty)


@pytest.mark.parametrize("samples_per_turn", [None, 1000, 100])
def test_resampling_matches_its_twin(samples_per_turn, simd):
    x = noise(2001)
    got = ff.order_track(x, fs=FS, rpm=(600, 1800), samples_per_turn=samples_per_turn)
    turns = np.arange(len(got.signal)) / got.samples_per_turn
    places = FS * (np.sqrt(100 + 400 * turns) - 10) / 200
    assert_allclose(got.signal, interpolate(x, places), atol=1e-3)


@pytest.mark.parametrize("rpm", [(600, 1800), np.linspace(600, 1800, 31), 600 + 400 * TIME])
def test_a_ramp_becomes_its_closed_form(rpm):
    got = ff.order_track(np.cos(2 * np.pi * 251.3 * TURNS), fs=FS, rpm=rpm)
    assert (got.rpm, got.fs) == pytest.approx((1200, 20 * got.samples_per_turn))
    expected = np.cos(2 * np.pi * 251.3 * np.arange(len(got.signal)) / got.samples_per_turn)
    assert_allclose(got.signal[50:-50], expected[50:-50], atol=1e-3)


def with_a_gap(channel):
    return np.where((TURNS > 20.5) & (TURNS < 21.5), 0, channel)


@pytest.mark.parametrize(
    ("channel", "per_turn"),
    [
        (pulses(1, duty=0.01), 1),
        (-pulses(2, duty=0.02) + 0.2 * noise(N), 2),
        (with_a_gap(pulses(1, duty=0.1)), 1),
        (np.sin(2 * np.pi * 60 * TURNS) + 0.05 * noise(N), 60),
        (pulses(128).astype(bool), 128),
    ],
    ids=["narrow", "inverted and noisy", "one missing", "toothed wheel", "encoder"],
)
def test_a_tachometer_keeps_the_line_sharp(channel, per_turn):
    x = np.cos(2 * np.pi * 7.2 * TURNS)
    got = ff.order_track(x, fs=FS, tachometer=channel, pulses_per_turn=per_turn)
    assert order_amplitudes(got)[360] == pytest.approx(1, abs=0.01)
    assert got.rpm == pytest.approx(1200, rel=0.02)


def test_orders_that_do_not_fit_are_filtered_out():
    x = np.cos(2 * np.pi * 10 * TURNS) + np.cos(2 * np.pi * 44 * TURNS)
    amplitudes = order_amplitudes(ff.order_track(x, fs=FS, rpm=(600, 1800), samples_per_turn=64))
    assert amplitudes[[500, 1000]] == pytest.approx([1, 0], abs=0.002)


@pytest.mark.parametrize("rpm", [(900, 1800), (0, 1800, 1000)])
def test_a_fault_that_a_ramp_hides_is_found_again(rpm):
    x = ff.simulate("inner", duration=3, rpm=rpm, severity=0.5)
    steady = ff.order_track(x, fs=12_000, rpm=rpm)
    assert ff.diagnose(x, fs=12_000, rpm=steady.rpm, geometry="6205").scores["inner"] < 3
    found = ff.diagnose(steady.signal, fs=steady.fs, rpm=steady.rpm, geometry="6205")
    assert found.verdict == "inner"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give rpm or tachometer"),
        ({"rpm": 600, "tachometer": pulses(1)}, "give rpm or tachometer"),
        ({"rpm": (600, np.nan)}, "rpm must be"),
        ({"rpm": (0, 0)}, "rpm must be"),
        ({"rpm": 600, "samples_per_turn": 10**9}, "samples_per_turn"),
        ({"tachometer": pulses(1)[:100]}, "60001 samples"),
        ({"tachometer": 600 + 400 * TIME}, "pass it as rpm"),
        ({"tachometer": np.zeros(N)}, "0 pulses"),
        ({"tachometer": noise(N)}, "out of step"),
        ({"tachometer": pulses(1, 0.1) + 5 * (abs(TURNS - 20.2) < 0.01)}, r"step, first at 1\.3"),
    ],
)
def test_a_speed_that_cannot_be_followed_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ff.order_track(noise(N), fs=FS, **options)
