import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import hilbert, welch

import fastfeat as ff


def envelope_lines(x):
    """Amplitudes at steps of 0.25 Hz, for 4 s at 12 kHz."""
    envelope = np.abs(hilbert(x))
    return np.abs(np.fft.rfft(envelope - envelope.mean()))


@pytest.mark.parametrize(
    ("fault", "line", "modulation"),
    [("outer", 107.5, None), ("inner", 162.5, 30), ("ball", 141.4, 11.9)],
)
def test_a_fault_has_its_line_and_its_modulation(fault, line, modulation):
    amplitudes = envelope_lines(ff.simulate(fault, duration=4, severity=3))
    assert 80 + amplitudes[320:].argmax() / 4 == pytest.approx(line, rel=0.01)
    if modulation:
        assert amplitudes[:200].argmax() / 4 == pytest.approx(modulation, abs=0.3)


def test_a_bearing_keeps_its_fingerprint_across_recordings():
    one, again, other = (
        np.log(welch(ff.simulate(duration=4, bearing=bearing, seed=seed))[1])
        for bearing, seed in [(1, 0), (1, 1), (2, 0)]
    )
    assert 0 < np.abs(one - again).mean() < np.abs(one - other).mean() / 3
    assert_array_equal(ff.simulate("inner+outer", seed=3), ff.simulate("inner+outer", seed=3))


@pytest.mark.parametrize(
    "options", [{"fault": "race"}, {"fs": 0}, {"rpm": (900, -1)}, {"rpm": ()}, {"severity": -1}]
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ff.simulate(**options)


def test_a_fleet_is_a_manifest_of_distinct_bearings():
    fleet = ff.datasets.simulated(labels=["healthy", "inner"], n_bearings=3, duration=0.5)
    assert fleet.groupby("label")["bearing"].nunique().to_dict() == {"healthy": 3, "inner": 3}
    assert fleet["recording"].is_unique
    assert len({signal.tobytes() for signal in fleet["signal"]}) == len(fleet) == 12
