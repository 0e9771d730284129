"""Every kind of plan, seen through the spectrum of an envelope."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfeat as ff
from tests.reference.envelope import envelope_spectrum as twin
from tests.signal.inputs import noise

pytestmark = pytest.mark.usefixtures("simd")


def check(n):
    x = noise(2, n, seed=n)
    expected = twin(x, fs=n, band=(0, n / 2))[1]
    for dtype, tolerance in ((np.float64, 1e-12), (np.float32, 2e-5)):
        got = ff.envelope_spectrum(x.astype(dtype), fs=n, band=(0, n / 2))[1]
        assert_allclose(got, expected, rtol=0, atol=tolerance * expected.max(), err_msg=f"{n=}")
        alone = ff.envelope_spectrum(x[1].astype(dtype), fs=n, band=(0, n / 2))[1]
        assert_array_equal(alone, got[1])


@pytest.mark.parametrize(
    "lengths",
    [
        pytest.param([20_480, 25_600, 44_100, 48_000, 51_200], id="one second"),
        pytest.param([2**15, 3**9, 5**6, 7**5, 2 * 11**4], id="powers"),
        pytest.param(
            [17, 34, 61, 37**2, 4 * 37**2, 199 * 16, 45_543, 17 * 2**13], id="middling primes"
        ),
        pytest.param([67, 199 * 3, 17 * 211, 48_828, 257 * 2**10], id="large primes"),
    ],
)
def test_each_kind_of_length(lengths):
    for n in lengths:
        check(n)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.sampled_from([2, 3, 4, 5, 7, 13, 16, 17, 25, 59, 101, 211]), min_size=5))
def test_any_product_of_factors(factors):
    products = np.cumprod([4, *factors[:8]], dtype=float)
    check(int(products[products < 60_000][-1]))
