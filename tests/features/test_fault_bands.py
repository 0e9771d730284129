import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastfeat as ff
from fastfeat._fft import SharedSpectra
from fastfeat.signal.block import WindowBlock
from fastfeat.signal.geometry import CATALOGUE
from tests.reference import faults as twin
from tests.signal.inputs import noise
from tests.signal.rigs import random_case

MACHINE = {"fs": 12_000, "rpm": 1800, "geometry": CATALOGUE["6205"]}
STRUCK = ("inner", "outer", "ball")


def features(x, **options):
    family = ff.FaultBands(**MACHINE | options)
    return dict(zip(family.names(), family.transform(x), strict=True))


def strengths(x, **options):
    found = features(x, **options)
    return {fault: found[f"{fault}_strength_white"] for fault in STRUCK}


@pytest.mark.parametrize("seed", range(12))
def test_features_match_the_twin(seed, simd):
    x, machine = random_case(seed, ("healthy", *STRUCK)[seed % 4], seconds=(1, 2))
    x = x[: len(x) - seed]
    got, expected = features(x, **machine), twin.fault_bands(x, **machine)
    assert got == pytest.approx({name: expected[name] for name in got}, abs=1e-3)


@pytest.mark.filterwarnings("ignore:a window of")
@pytest.mark.parametrize(("fs", "n"), [(700, 1400), (2000, 2000), (12_000, 1300), (12_000, 49_999)])
def test_low_rates_and_odd_lengths_match_the_twin(fs, n, simd):
    got, expected = features(noise(n), fs=fs), twin.fault_bands(noise(n), **MACHINE | {"fs": fs})
    assert got == pytest.approx({name: expected[name] for name in got}, abs=1e-3)


@given(
    fault=st.sampled_from(STRUCK),
    fs=st.sampled_from([12_000, 25_600.5, 100_000]),
    rpm=st.sampled_from([600, 1000, 1500, 1797]),
    error=st.floats(-0.015, 0.015),
    bearing=st.integers(0, 1000),
)
def test_one_scale_serves_every_machine(fault, fs, rpm, error, bearing):
    options = {"fs": fs, "rpm": rpm, "duration": 30 * 60 / rpm, "bearing": bearing}
    stated = {"fs": fs, "rpm": rpm * (1 + error)}
    found = strengths(ff.simulate(fault, **options), **stated)
    assert max(found, key=found.get) == fault
    assert found[fault] > 3
    assert max(strengths(ff.simulate(**options), **stated).values()) < 2.5


def test_only_the_ratio_of_rate_to_speed_matters():
    x = ff.simulate("ball")
    assert features(x, fs=48_000, rpm=7200) == features(x)


def test_a_spike_and_a_gear_tone_do_not_hide_a_fault():
    x = ff.simulate("outer", severity=0.5)
    spoilt = x + 30 * x.std() * np.sin(2 * np.pi * 2711.3 / 12_000 * np.arange(len(x)))
    spoilt[5000] += 100 * x.std()
    assert strengths(spoilt)["outer"] > 0.75 * strengths(x)["outer"] > 2.5


def test_each_window_has_its_own_speed():
    speeds = [900, 1800, np.nan, 1790, 0]
    x = np.array([ff.simulate("outer", rpm=rpm if rpm > 0 else 1800) for rpm in speeds])
    for recipe in ("comb", "vieira2025"):
        family = ff.FaultBands(**MACHINE | {"rpm": speeds, "recipe": recipe})
        got = family.transform(x)
        assert np.isnan(got[[2, 4]]).all()
        for row in (0, 1, 3):
            assert_array_equal(
                got[row], clone(family).set_params(rpm=speeds[row]).transform(x[row])
            )


def test_a_shared_transform_changes_no_bit():
    x = noise(3, 12_000)
    block = WindowBlock(
        x, 12_000, np.full(3, 1800.0), MACHINE["geometry"], spectra=SharedSpectra(x.dtype.type)
    )
    statistics = ff.Statistics().compute(block)
    assert_array_equal(ff.FaultBands().compute(block), ff.FaultBands(**MACHINE).transform(x))
    assert_array_equal(ff.Statistics().compute(block), statistics)


def test_a_chosen_band_is_the_only_one_looked_at():
    t = np.arange(12_000) / 12_000
    x = noise(12_000) + 8 * np.exp(-1500 * (t % (1 / 107.5))) * np.sin(2 * np.pi * 4500 * t)
    assert strengths(x, band=(3500, 5500))["outer"] > 3
    assert strengths(x, band="kurtogram")["outer"] > 3
    assert strengths(x, band=(500, 1500))["outer"] < 2


def test_it_says_when_lines_cannot_be_resolved():
    with pytest.warns(UserWarning, match="0.171 s is too short.*below 2812 rpm"):
        assert np.isfinite(list(features(noise(2048)).values())).all()
    with pytest.warns(UserWarning, match="too short"):
        assert np.isnan(list(features(noise(1024)).values())).all()
    with pytest.warns(UserWarning, match="500 Hz is too low"):
        assert np.isnan(list(features(noise(1024), fs=500).values())).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rpm": None}, "rpm="),
        ({"rpm": 0}, "rpm must be"),
        ({"geometry": None}, "geometry="),
        ({"recipe": "paper"}, "recipe must be"),
        ({"band": "best"}, "band must be"),
        ({"band": (2000, 7000)}, "band must be"),
        ({"band": (2000, 2050)}, "narrower than"),
        ({"band": (2000, 4000), "recipe": "vieira2025"}, "band of its own"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        features(noise(12_000), **options)


@pytest.mark.parametrize("fs", [12_000, 48_000])
def test_the_papers_peaks_match_the_twin(fs, simd):
    x = ff.simulate("inner", fs=fs)
    _, amplitudes = ff.envelope_spectrum(x, fs=fs, band=(500, min(10_000, fs / 2)))
    expected = twin.paper_peaks(amplitudes, MACHINE["geometry"].frequencies(1800).values())
    assert_allclose(list(features(x, fs=fs, recipe="vieira2025").values()), expected)


def test_the_ideal_filter_stands_in_for_the_papers(data):
    lines, errors = MACHINE["geometry"].frequencies(1797).values(), []
    for file in (105, 118, 130):
        x = ff.read(data / "cwru" / f"{file}.mat", channels=["DE"]).data[0, :12_000]
        got = list(features(x, rpm=1797, recipe="vieira2025").values())
        errors += list(np.abs(got / twin.paper_peaks(twin.paper_spectrum(x, 12_000), lines) - 1))
    assert np.median(errors) < 0.02
