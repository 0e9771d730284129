import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastfeat as ff


def test_windows_are_read_only_views():
    x = np.arange(1200.0).reshape(2, 600)
    cut = ff.windows(x, 120, hop=60)
    assert cut.shape == (2, 9, 120)
    assert np.shares_memory(cut, x)
    assert not cut.flags.writeable


@given(st.integers(1, 50), st.integers(0, 100), st.none() | st.integers(1, 70))
def test_windows_are_the_full_slices(length, extra, hop):
    x = np.arange(length + extra)
    expected = [x[start : start + length] for start in range(0, extra + 1, hop or length)]
    assert_array_equal(ff.windows(x, length, hop=hop), expected)


def test_a_window_longer_than_the_signal_gives_both_lengths():
    with pytest.raises(ValueError, match=r"601 .* 600"):
        ff.windows(np.zeros(600), 601)


@pytest.mark.parametrize(
    ("length", "hop", "name"), [(0, 1, "length"), (2.5, 1, "length"), (4, 0, "hop")]
)
def test_bad_sizes_are_refused(length, hop, name):
    with pytest.raises(ValueError, match=name):
        ff.windows(np.zeros(10), length, hop=hop)
