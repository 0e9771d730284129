import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastfeat as ff
from fastfeat.signal.quality import flag_text

NOISE = np.random.default_rng(0).normal(size=2051)


def text(x):
    return flag_text(ff.quality_flags(x))


def with_run(x, at, length, value):
    x = x.copy()
    x[at : at + length] = value
    return x


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_flag(simd, dtype):
    cases = [
        (NOISE, ""),
        (np.full(2051, 0.1), "flat"),
        (NOISE.clip(-2, 2), "clipped"),
        (NOISE.clip(None, 2.5) + 100, "clipped"),
        (with_run(NOISE, 700, 32, 0), "dropout"),
        (with_run(NOISE, 700, 31, 0), ""),
        (with_run(NOISE, 700, 99, NOISE[699]), "dropout"),
        (with_run(NOISE + 100, 1900, 999, 0), "dropout"),
        (with_run(NOISE.clip(-2, 2), 0, 64, 0), "clipped+dropout"),
    ]
    signals, expected = zip(*cases, strict=True)
    assert text(np.array(signals, dtype)).tolist() == list(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_sample_is_found_in_any_position(simd, dtype, value):
    x = np.tile(NOISE[:131].astype(dtype), (132, 1))
    np.fill_diagonal(x, value)
    assert text(x).tolist() == ["nonfinite"] * 131 + [""]


@given(
    period=st.integers(3, 5000),
    drift=st.sampled_from([0, 1e-7, 3e-5, 0.0137]),
    amplitude=st.floats(2, 30_000),
    phase=st.sampled_from([0, np.pi / 2, 1.234]),
    dtype=st.sampled_from(["f8", "f4", "i2"]),
)
def test_a_clean_sine_is_clean(period, drift, amplitude, phase, dtype):
    x = amplitude * np.sin(2 * np.pi * np.arange(6000) / period / (1 + drift) + phase)
    assert text((x.round() if dtype == "i2" else x).astype(dtype)) == ""


@given(period=st.floats(100, 1000), level=st.floats(0.2, 0.85))
@example(period=20, level=0.8)
def test_a_clipped_sine_is_clipped(period, level):
    assert text(np.sin(2 * np.pi * np.arange(4096) / period).clip(-level, level)) == "clipped"


@pytest.mark.parametrize("steps", [0.3, 1, 3, 30, 3000])
def test_quantised_noise_is_clean(steps):
    x = (np.random.default_rng(1).normal(size=(2000, 512)) * steps).round().astype(np.int16)
    assert not ff.quality_flags(x).any()


def test_only_the_cwru_files_that_hit_the_rails_are_flagged(data):
    flagged = {
        path.stem: set(names) - {""}
        for path in (data / "cwru").glob("*.mat")
        if any(names := text(ff.windows(ff.read(path).data, 12_000)).ravel())
    }
    assert flagged == {"200": {"clipped"}, "236": {"clipped"}, "237": {"clipped"}}


def test_a_stopped_machine_and_a_recorded_sine_are_clean(data):
    for path in [*(data / "samples/ims").iterdir(), data / "samples/uff/binary8byte.uff"]:
        x = ff.read(path).data
        assert not ff.quality_flags(x).any()
        assert not ff.quality_flags(ff.windows(x, 250)).any()


def test_shapes_threads_and_short_windows():
    x = np.random.default_rng(0).normal(size=(3, 400, 1024)).clip(-3, 3)
    assert_array_equal(ff.quality_flags(x, n_jobs=1), ff.quality_flags(x[::-1], n_jobs=3)[::-1])
    assert ff.quality_flags(np.empty((0, 9))).shape == (0,)
    assert [text(NOISE[:n]) for n in (1, 2, 3, 8)] == ["flat", "", "", ""]
