import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose
from scipy.stats import entropy

import fastfeat as ff
from tests.signal.inputs import mix, noise


@pytest.mark.parametrize("demean", [True, False])
@pytest.mark.parametrize(
    ("wavelet", "level", "mode"),
    [("db4", 3, "symmetric"), ("haar", 1, "zero"), ("sym8", 5, "periodization")],
)
def test_matches_the_tree_of_pywavelets(wavelet, level, mode, demean):
    x = mix()[:501] + 1
    tree = pywt.WaveletPacket(x - demean * x.mean(), wavelet, mode, maxlevel=level)
    energies = np.array([(node.data**2).sum() for node in tree.get_level(level, order="freq")])
    got = ff.WaveletPackets(wavelet=wavelet, level=level, mode=mode, demean=demean).transform(x)
    assert_allclose(got, [*energies / energies.sum(), entropy(energies)], rtol=1e-10)


def test_a_tone_lands_in_the_band_of_its_frequency():
    tones = np.sin(np.pi * np.outer((np.arange(16) + 0.5) / 16, np.arange(4096)))
    shares = ff.WaveletPackets(wavelet="db10", level=4).transform(tones)[:, :-1]
    assert shares.argmax(axis=1).tolist() == list(range(16))


@pytest.mark.parametrize("gain", [1e-200, 9.80665, 1e200])
def test_any_unit_gives_the_same_shares(gain):
    family = ff.WaveletPackets()
    assert_allclose(family.transform(gain * mix()), family.transform(mix()), rtol=1e-12)


@pytest.mark.filterwarnings("error")
def test_a_constant_has_no_shares():
    assert np.isnan(ff.WaveletPackets().transform(np.full(100, 0.1))).all()


@pytest.mark.parametrize(
    "options",
    [{"wavelet": "db0"}, {"wavelet": "morl"}, {"wavelet": 4}, {"mode": "mirror"}]
    + [{"level": level} for level in (0, 7, 13)],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ff.WaveletPackets(**options).transform(noise(100))
