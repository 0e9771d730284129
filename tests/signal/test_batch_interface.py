"""What holds for every kernel, whatever it computes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastfeat as ff
from tests.signal.inputs import ANALYSES, KERNELS, LAYOUTS, N, mix, noise


@pytest.fixture(params=KERNELS)
def kernel(request, simd):
    return KERNELS[request.param]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("count", "n"), [(3, 1500), (330, 1000)])
def test_same_bits_for_any_threads_and_place(kernel, dtype, count, n):
    x = noise(count, n).astype(dtype)
    options = {"n_imfs": 2} if kernel in map(KERNELS.get, ["emd", "eemd", "ceemdan"]) else {}
    expected = kernel(x, n_jobs=1, **options)
    assert_array_equal(kernel(x, n_jobs=2, **options), expected)
    assert_array_equal(kernel(x[::-1], n_jobs=3, **options)[::-1], expected)
    for row in (0, 1, -1):
        assert_array_equal(kernel(x[row], n_jobs=2, **options), expected[row])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", KERNELS | ANALYSES)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.slow
def test_any_layout_gives_the_contiguous_result(name, layout, simd, tmp_path):
    function, x = (KERNELS | ANALYSES)[name], noise(3, 200 if name in KERNELS else N)
    given = LAYOUTS[layout](x, tmp_path)
    first, second = function(given), function(given)
    assert_array_equal(first, function(x))
    assert_array_equal(np.asarray(given, dtype=float), x)
    assert not np.shares_memory(first, second)


def test_leading_axes_pass_through(kernel):
    views = ff.windows(noise(2, 3, 400), 128, hop=50)
    for x in (views, views[:1], views[:1, :1], views[:, :, :1], views.transpose(2, 0, 1, 3)):
        flat = kernel(x.reshape(-1, 128).copy())
        assert_array_equal(kernel(x), flat.reshape(*x.shape[:-1], *flat.shape[1:]), strict=True)
    assert_array_equal(kernel(pd.Series(mix())), kernel(mix()))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [0, 77, 200])
@pytest.mark.filterwarnings("error")
def test_a_bad_sample_spoils_only_its_window(kernel, bad, place):
    x = noise(3, 201)
    clean = kernel(x)
    x[1, place] = bad
    got = kernel(x)
    assert np.isnan(got[1]).all()
    assert_array_equal(got[::2], clean[::2])


def test_masked_samples_are_missing(kernel):
    x = np.ma.masked_array(noise(2, 64))
    x[0, 5] = np.ma.masked
    assert [np.isnan(row).all() for row in kernel(x)] == [True, False]


@pytest.mark.parametrize("name", KERNELS)
def test_the_shortest_windows(name, simd):
    shortest = {"statistics": 1, "sample entropy": 8, "permutation entropy": 6}
    shortest |= {"dispersion entropy": 4, "wavelet packets": 8}
    kernel, least = KERNELS[name], shortest.get(name, 2)
    with pytest.raises(ValueError, match="0 samples"):
        kernel(np.zeros(0))
    for n in range(1, least):
        with pytest.raises(ValueError, match=f"at least {least}"):
            kernel(noise(n))
    assert name != "statistics" or kernel([2.0])[0] == 2
    # So few samples can lack a matching pair, or a third peak.
    some = np.any if name in ("sample entropy", "spectrum") else np.all
    for n in range(max(2, least), 10):
        assert some(np.isfinite(kernel(noise(4, n))))


def test_an_empty_batch(kernel):
    assert kernel(np.zeros((0, 64))).shape == (0, *kernel(noise(64)).shape)
    assert kernel(np.zeros((2, 0, 64))).shape[:2] == (2, 0)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.zeros((100, 1)), "time is the last axis"),
        (3.0, "time is the last axis"),
        (np.zeros(100, complex), "must be real"),
        (["1", "2"], "must be real"),
        (np.array([1, "a", None], dtype=object), "must be real"),
    ],
)
def test_what_is_no_signal_is_refused(kernel, x, message):
    with pytest.raises(ValueError, match=message):
        kernel(x)


@pytest.mark.parametrize("name", ["statistics", "envelope"])
@pytest.mark.parametrize("fs", [0, -1, np.nan, np.inf, None, "12k"])
def test_a_bad_rate_is_refused(name, fs):
    with pytest.raises(ValueError, match="fs must be"):
        KERNELS[name](mix(), fs=fs)


def test_bad_options_are_refused_by_name(kernel):
    with pytest.raises(TypeError, match="njobs"):
        kernel(mix(), njobs=2)
    with pytest.raises(ValueError, match="n_jobs"):
        kernel(mix(), n_jobs=0)
