import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastfeat as ff
from tests.signal.inputs import noise

FS = 12_000


def sine(hertz, seconds=1.0):
    return np.sin(2 * np.pi * hertz * np.arange(int(seconds * FS)) / FS + 1)


@pytest.mark.parametrize(
    ("unit", "one_g"), [("g", 1), ("m/s²", 9.80665), ("mm/s2", 9806.65), ("in/s^2", 386.089)]
)
def test_one_g_at_100_hz_on_an_offset(unit, one_g, simd):
    x = one_g * (0.5 + sine(100))
    assert ff.velocity_rms(x, fs=FS, unit=unit) == pytest.approx(11.04, abs=0.005)


@given(st.floats(20, 990), st.floats(1, 9))
def test_any_tone_in_the_band_beside_strong_ones_outside(hertz, seconds):
    x = sine(hertz, seconds) + 0.02 * sine(2.3, seconds) + 10 * sine(1100.4, seconds)
    expected = 9806.65 / (2 * np.pi * hertz) / np.sqrt(2)
    assert ff.velocity_rms(x, fs=FS, unit="g") == pytest.approx(expected, rel=0.01)


def test_white_noise_gives_its_integral():
    expected = 1000 / (2 * np.pi) * np.sqrt(2 / FS * (1 / 10 - 1 / 1000))
    assert ff.velocity_rms(noise(100 * FS), fs=FS, unit="m/s^2") == pytest.approx(
        expected, rel=0.03
    )


def test_a_long_window_weighs_its_parts_alike():
    x = sine(100, 100)
    x[: 75 * FS] = 0
    assert ff.velocity_rms(x, fs=FS, unit="g") == pytest.approx(11.036 / 2, rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "V"}, "unit must be"),
        ({"fs": 1500}, "band must be"),
        ({"band": (0, 1000)}, "low end of band"),
        ({"band": (1, 1000)}, "needs windows of 2 s"),
    ],
)
def test_what_cannot_be_measured_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ff.velocity_rms(sine(100), **{"fs": FS, "unit": "g", **options})
