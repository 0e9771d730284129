import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfeat as ff
from tests.reference import kurtogram as twin
from tests.signal.inputs import noise

FS = 12_000


def bursts(carrier, n=24_000):
    t = np.arange(n) / FS
    return noise(n) + 6 * np.exp(-300 * (t % 0.047)) * np.sin(2 * np.pi * carrier * t)


@pytest.mark.parametrize(("n", "levels"), [(96, 1), (1001, 4), (3072, 6), (12_000, 6)])
def test_the_kurtogram_matches_its_twin(n, levels, simd):
    x = bursts(2100, n) + 5
    got = ff.kurtogram(x, fs=FS, levels=levels).kurtosis
    assert_allclose(got, twin.kurtogram(x, levels), atol=1e-10)


@pytest.mark.parametrize("frame", [8, 33, 128])
def test_spectral_kurtosis_matches_its_twin(frame, simd):
    x = bursts(2100, 3003) + 5
    frequencies, got = ff.spectral_kurtosis(x, fs=25_600.5, frame=frame)
    assert_allclose(got, twin.spectral_kurtosis(x, frame), atol=1e-10)
    assert_allclose(frequencies, np.fft.rfftfreq(frame, 1 / 25_600.5))


@given(st.floats(400, 5600))
def test_both_point_at_the_resonance(carrier):
    x = bursts(carrier)
    low, high = ff.kurtogram(x, fs=FS).best_band()
    assert low - 100 < carrier < high + 100
    assert high - low <= 2000
    frequencies, kurtosis = ff.spectral_kurtosis(x, fs=FS)
    assert frequencies[kurtosis.argmax()] == pytest.approx(carrier, abs=250)


def test_noise_gives_zero_and_a_tone_minus_one():
    x = noise(400_000)
    assert_allclose(ff.spectral_kurtosis(x, fs=FS)[1], 0, atol=0.25)
    assert np.median(np.abs(ff.kurtogram(x, fs=FS).kurtosis)) < 0.05
    toned = x + 100 * np.sin(2 * np.pi * 3000 / FS * np.arange(len(x)))
    assert ff.spectral_kurtosis(toned, fs=FS)[1][32] == pytest.approx(-1, abs=0.01)


def test_the_best_band_of_each_window_can_be_kept_wide():
    found = ff.kurtogram([bursts(700), bursts(5000), np.zeros(24_000)], fs=FS)
    assert_array_equal(found.best_band(min_width=2000), [[0, 2000], [4000, 6000], [0, 6000]])


def test_the_image_repeats_each_band_over_its_width():
    found = ff.kurtogram(bursts(2100), fs=FS, levels=2)
    rows = np.split(found.kurtosis, [1, 3, 6])
    assert_array_equal(found.image(), [np.repeat(row, 12 // len(row)) for row in rows])


def test_too_many_levels_are_refused():
    with pytest.raises(ValueError, match="at most 4 for 1000 samples"):
        ff.kurtogram(noise(1000), fs=FS, levels=5)
