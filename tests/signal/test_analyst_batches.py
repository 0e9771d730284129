"""What holds for every array function of fault analysis, whatever it computes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastfeat as ff
from tests.signal.inputs import ANALYSES, N, noise

PROPORTIONAL = ("paper", "velocity", "orders")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=ANALYSES)
def name(request):
    return request.param


@pytest.fixture
def function(name):
    return ANALYSES[name]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_same_bits_for_any_threads_and_place(function, dtype):
    x = noise(560, N).astype(dtype)
    expected = function(x, n_jobs=1)
    assert_array_equal(function(x[::-1], n_jobs=3)[::-1], expected)
    assert_array_equal(function(x[7]), expected[7])


def test_leading_axes_pass_through(function):
    views = ff.windows(noise(2, 2 * N), N, hop=700)
    assert_array_equal(function(views), [function(channel) for channel in views], strict=True)
    assert function(np.zeros((0, N))).shape == (0, len(function(noise(N))))


@pytest.mark.parametrize("gain", [2.0**-20, 2.0**20])
def test_gain_changes_only_what_has_a_unit(name, function, gain):
    x = noise(2, N)
    assert_array_equal(function(gain * x), function(x) * (gain if name in PROPORTIONAL else 1))


def test_integers_give_the_float_result(function):
    x = (4000 * noise(N)).astype(np.int16)
    x[5] = -32768
    assert_array_equal(function(x), function(x.astype(float)))


def test_float32_on_a_large_offset(name, function):
    x = (1000 + 0.01 * noise(N)).astype(np.float32)
    got = function(x) - (1000 if name == "orders" else 0)
    assert_allclose(got, function(x.astype(float) - 1000), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_sample_spoils_only_its_window(name, function, bad, simd):
    x = noise(3, N)
    clean = function(x)
    x[1, 77] = bad
    got = function(x)
    assert_array_equal(got[::2], clean[::2])
    if name == "orders":
        assert 0 < (~np.isfinite(got[1])).sum() < 50
    else:
        assert np.isnan(got[1]).all()


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_has_no_ratios(name, function, value):
    expected = {"paper": 0, "velocity": 0, "orders": value}.get(name, np.nan)
    assert_allclose(function(np.full(N, value)), expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore:a window of")
@pytest.mark.parametrize("n", range(9))
def test_the_shortest_windows(name, function, n):
    if n < 2 or name in ("kurtogram", "spectral kurtosis", "velocity"):
        with pytest.raises(ValueError, match=r"last axis|needs windows of"):
            function(noise(2, n))
    elif name == "orders":
        assert np.isfinite(function(noise(2, n))).all()
    else:
        assert np.isnan(function(noise(2, n))).all()


def test_bad_input_is_refused_by_name(function):
    with pytest.raises(ValueError, match="time is the last axis"):
        function(noise(N, 1))
    with pytest.raises(ValueError, match="must be real"):
        function(noise(N).astype(complex))
    with pytest.raises(TypeError, match="njobs"):
        function(noise(N), njobs=2)
    for fs in (0, np.nan):
        with pytest.raises(ValueError, match="fs must be"):
            function(noise(N), fs=fs)
