import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfeat as ff
from fastfeat._fft import SharedSpectra
from fastfeat.signal.block import WindowBlock
from tests.reference.envelope import envelope_spectrum as twin
from tests.signal.inputs import FS, mix, noise

pytestmark = pytest.mark.usefixtures("simd")


def check(x, tolerance, **options):
    frequencies, amplitudes = ff.envelope_spectrum(x, fs=FS, **options)
    expected_frequencies, expected = twin(x, FS, **options)
    assert_allclose(frequencies, expected_frequencies)
    atol = tolerance * max(expected.max(), 1 / x.shape[-1] ** 2)
    assert_allclose(amplitudes, expected, rtol=0, atol=atol, err_msg=f"{x.shape} {options}")


@pytest.mark.parametrize("band", [None, (0, 256), (85, 170), (200, 256), (10, 70)])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("prewhiten", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-3)])
def test_matches_the_twin(band, squared, prewhiten, dtype, tolerance):
    for n in [*range(18, 50), 856, 1009, 2048, 2050, 12_000]:
        x = (0.3 + noise(2, n, seed=n)).astype(dtype)
        check(x, tolerance, band=band, squared=squared, prewhiten=prewhiten)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(64, 3000), st.integers(0, 230), st.integers(20, 256), st.booleans())
def test_any_length_and_band(n, low, width, squared):
    check(noise(n, seed=n), 1e-10, band=(low, min(256, low + width)), squared=squared)


def test_a_prime_length_is_not_padded():
    check(noise(49_999), 1e-10)


def test_closed_form_of_a_modulated_tone():
    t = np.arange(12_000) / 12_000
    x = (1 + 0.5 * np.cos(2 * np.pi * 100 * t)) * np.cos(2 * np.pi * 3000 * t)
    for squared, lines in ((False, {100: 0.5}), (True, {100: 1.0, 200: 0.125})):
        _, got = ff.envelope_spectrum(x, fs=12_000, band=(2_000, 4_000), squared=squared)
        assert {k: got[k] for k in np.flatnonzero(got > 1e-9)} == pytest.approx(lines)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize(("top", "count"), [(0.5, 1), (100, 101), (100.9, 101), (1e6, 257)])
def test_max_frequency_only_cuts(top, count, squared):
    frequencies, whole = ff.envelope_spectrum(mix(), fs=FS, squared=squared)
    kept = ff.envelope_spectrum(mix(), fs=FS, squared=squared, max_frequency=top)
    assert_array_equal(kept, [frequencies[:count], whole[:count]])


def test_types_and_scale():
    counts = (mix() * 15_000).astype(np.int16)
    _, expected = ff.envelope_spectrum(counts.astype(float), fs=FS)
    assert_array_equal(ff.envelope_spectrum(counts, fs=FS)[1], expected, strict=True)
    assert_array_equal(ff.envelope_spectrum(counts * 2.0**-20, fs=FS)[1], expected * 2.0**-20)
    assert ff.envelope_spectrum(counts.astype(np.float32), fs=FS)[1].dtype == np.float32


@pytest.mark.parametrize("prewhiten", [False, True])
@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_has_no_lines(level, prewhiten):
    assert not ff.envelope_spectrum(np.full(100, level), fs=FS, prewhiten=prewhiten)[1].any()


@pytest.mark.parametrize("band", [(100, 300), (-1, 10), (20, 10), (np.nan, 10), 5, (10.2, 10.8)])
def test_a_bad_band_is_refused(band):
    with pytest.raises(ValueError, match="band"):
        ff.envelope_spectrum(mix(), fs=FS, band=band)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [31, 500])
@pytest.mark.parametrize("step", [1, -1])
def test_sharing_spectra_changes_no_bit(n, dtype, step):
    x = (2 + noise(5, n)).astype(dtype)
    x[3, 7] = np.nan
    block = WindowBlock(x, FS, demean=True, spectra=SharedSpectra(dtype))
    options = {"band": (0, 200), "squared": True, "prewhiten": True}
    pairs = [
        (block.statistics, ff.statistics(x, fs=FS, demean=True)),
        (lambda: block.envelope_spectrum()[1], ff.envelope_spectrum(x, fs=FS)[1]),
        (
            lambda: block.envelope_spectrum(**options)[1],
            ff.envelope_spectrum(x, fs=FS, **options)[1],
        ),
    ]
    for shared, alone in pairs[::step]:
        assert_array_equal(shared(), alone)
