import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastfeat as ff
from tests.extraction.helpers import assert_same


def batch_rows(x, fs, **options):
    return ff.extract(pd.DataFrame({"signal": [x], "fs": fs}), **options).loc[:, "start":]


@given(
    cuts=st.lists(st.integers(0, 500), max_size=12),
    window=st.integers(8, 200),
    hop=st.integers(3, 300),
    dtype=st.sampled_from(["f8", "f4", "i2"]),
)
def test_any_chunks_give_the_batch_result(cuts, window, hop, dtype):
    x = np.random.default_rng(0).normal(50, 1000, 500).astype(dtype)
    live = ff.LiveExtractor(fs=1000, window=window, hop=hop)
    rows = [live.push(chunk) for chunk in np.split(x, sorted(cuts))]
    assert_same(pd.concat(rows, ignore_index=True), batch_rows(x, 1000, window=window, hop=hop))


def test_a_driver_may_reuse_its_buffer_and_the_speed_may_change():
    x, buffer = ff.simulate("inner", duration=2.0), np.empty(4000)
    live = ff.LiveExtractor(fs=12_000, rpm=1800, geometry="6205")
    for second, rpm in enumerate((1800, 1500)):
        live.rpm = rpm
        for chunk in x.reshape(2, 3, -1)[second]:
            buffer[:] = chunk
            row = live.push(buffer)
        expected = batch_rows(x, 12_000, rpm=rpm, geometry="6205")
        assert_same(row, expected.iloc[[second]].reset_index(drop=True))


def test_bad_input_is_named_and_leaves_the_stream_as_it_was():
    with pytest.raises(ValueError, match="fs"):
        ff.LiveExtractor()
    live = ff.LiveExtractor(fs=10)
    live.push(np.arange(6))
    with pytest.raises(ValueError, match=r"shape \(n,\)"):
        live.push(np.ones((2, 8)))
    assert live.push(np.arange(6, 10))["stats__peak_to_peak"].tolist() == [9]
