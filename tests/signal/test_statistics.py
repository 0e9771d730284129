import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfeat as ff
from tests.reference.statistics import statistics as twin
from tests.signal.inputs import FS, mix, noise

pytestmark = pytest.mark.usefixtures("simd")


def named(x, **options):
    return dict(zip(ff.STATISTICS, ff.statistics(x, fs=FS, **options), strict=True))


@pytest.mark.parametrize("convention", ["standard", "panic2020"])
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_matches_the_twin_at_every_length(convention, dtype, rtol):
    for n in [*range(4, 70), 214, 1009, 1023, 1024, 1025, 2048, 2050, 12_000, 49_999]:
        x = np.exp(noise(3, n, seed=n)).astype(dtype) - 1
        got = ff.statistics(x, fs=FS, convention=convention)
        assert got.dtype == np.float64
        assert_allclose(got, twin(x, FS, convention), rtol=rtol, atol=rtol / 10, err_msg=f"{n=}")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(8, 3000), st.floats(-1e3, 1e3), st.integers(-40, 40), st.booleans())
def test_any_offset_and_scale(n, offset, exponent, demean):
    x = (np.exp(noise(n, seed=n)) + offset) * 10.0**exponent
    expected = twin(x - x.mean() if demean else x, FS)
    assert_allclose(ff.statistics(x, fs=FS, demean=demean), expected, rtol=1e-7)


def test_closed_forms_of_a_sine():
    got = named(3 * np.sin(2 * np.pi * 8 * np.arange(512) / FS))
    expected = {
        "rms": 3 / np.sqrt(2),
        "kurtosis": 1.5,
        "skewness": 0,
        "peak_to_peak": 6,
        "crest_factor": np.sqrt(2),
        "frequency_center": 8,
        "rms_frequency": 8,
        "root_variance_frequency": 0,
    }
    assert {name: got[name] for name in expected} == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [2.0**-20, 2.0**20, 2.0**-60, 2.0**60])
def test_dimensionless_statistics_ignore_the_scale(scale, dtype):
    power = np.array([1, 1, 0, 0, 1, 0, 0, 0, 0, -4, 0, 0, 0])
    x = mix().astype(dtype)
    expected = ff.statistics(x, fs=FS) * scale**power
    assert_allclose(ff.statistics(x * dtype(scale), fs=FS), expected, rtol=1e-13)


@pytest.mark.parametrize("n", [512, 70_000])
def test_int16_does_not_overflow(n):
    x = (20_000 * np.sin(np.arange(n) / 7)).astype(np.int16)
    x[100] = -32768
    assert_array_equal(ff.statistics(x, fs=FS), ff.statistics(x.astype(float), fs=FS))
    assert_allclose(ff.statistics(x, fs=FS), twin(x, FS), rtol=1e-9)


@pytest.mark.parametrize("n", [2048, 2_000_000])
def test_float32_noise_on_a_large_offset(n):
    x = (1000 + 0.01 * noise(n)).astype(np.float32)
    assert_allclose(ff.statistics(x, fs=FS), twin(x, FS), rtol=1e-4, atol=1e-6)
    exact = twin(x - x.mean(dtype=np.float64), FS)
    assert_allclose(ff.statistics(x, fs=FS, demean=True), exact, rtol=1e-4, atol=1e-6)


def test_clipped_and_square_waves():
    sine = np.sin(np.arange(512) / 5)
    for x in (np.clip(sine, -0.5, 0.7), np.sign(sine)):
        assert_allclose(ff.statistics(x, fs=FS), twin(x, FS), rtol=1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_undefined_ratios_are_nan(dtype):
    def defined(x, **options):
        return {k: v for k, v in named(x.astype(dtype), **options).items() if not np.isnan(v)}

    nothing = {"rms": 0, "sra": 0, "peak_to_peak": 0}
    ones = dict.fromkeys(["crest_factor", "impulse_factor", "margin_factor", "shape_factor"], 1)
    assert defined(np.zeros(100)) == nothing
    assert defined(np.full(100, 0.1), demean=True) == nothing
    for n in (1, 100):
        expected = nothing | ones | {"rms": 0.1, "sra": 0.1}
        assert defined(np.full(n, 0.1)) == pytest.approx(expected, rel=1e-5)
    assert "shape_factor" not in defined(np.tile([1, -1], 50), convention="panic2020")


@pytest.mark.parametrize("fs", [0.5, 25_600.5])
def test_fractional_rates_are_kept(fs):
    assert_allclose(ff.statistics(mix(), fs=fs), twin(mix(), fs), rtol=1e-10)


def test_an_unknown_convention_is_refused():
    with pytest.raises(ValueError, match=r"convention.*'panic'"):
        ff.statistics(mix(), fs=FS, convention="panic")
