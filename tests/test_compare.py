import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastfeat as ff
from fastfeat import _kernels
from fastfeat.cli import main
from fastfeat.features import FAMILIES
from fastfeat.tables import compare
from tests.extraction.helpers import write_wav

FLEET = ff.datasets.simulated(n_bearings=1, duration=2)


@pytest.fixture(scope="module")
def table():
    return ff.extract(FLEET)


@given(data=st.data(), factor=st.sampled_from([1.0001, 0.99, np.nan, np.inf]))
@pytest.mark.slow
def test_one_changed_cell_is_found_in_any_order_of_rows(table, data, factor):
    row = data.draw(st.integers(0, len(table) - 1))
    column = data.draw(st.sampled_from(["stats__rms", "stats__kurtosis", "rpm"]))
    changed = table.copy()
    changed.loc[row, column] *= factor
    found = compare(table, changed.sample(frac=1, random_state=row))
    assert not found.same
    assert found.columns[["column", "rows"]].to_numpy().tolist() == [[column, 1]]
    keys = ["recording", "start"]
    assert found.rows[keys].to_numpy().tolist() == [table.loc[row, keys].tolist()]
    assert compare(table, changed, rtol=0.02).same == np.isfinite(factor)


def test_rows_columns_labels_and_settings(table):
    other = ff.extract(FLEET[1:].assign(label="x", site="A"), "stats", hop="0.5s")
    found = compare(table, other)
    assert set(found.settings["setting"]) >= {"hop", "faults"}
    assert found.rows["difference"].value_counts().to_dict() == {
        "changed": 14,
        "extra": 7,
        "missing": 2,
    }
    differences = found.columns.set_index("column")["difference"]
    assert differences[["site", "label", "faults__outer_strength_white"]].tolist() == [
        "extra",
        "changed",
        "missing",
    ]
    assert "Setting hop: expected 1s, got 0.5s" in str(found)
    with pytest.raises(TypeError, match="same"):
        bool(found)


def test_a_row_that_is_there_twice_is_extra(table):
    assert compare(table, pd.concat([table, table[:1]])).rows["difference"].tolist() == ["extra"]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_default_passes_between_builds(monkeypatch, dtype):
    fleet = FLEET[::3].assign(signal=[x[:12_000].astype(dtype) for x in FLEET["signal"][::3]])
    tables = []
    for level in _kernels.LEVELS:
        monkeypatch.setattr(_kernels, "level", level)
        tables.append(ff.extract(fleet.assign(unit="g"), list(FAMILIES)))
    for other in tables:
        assert (found := compare(tables[0], other)).same, found


def test_the_verb_ignores_where_the_recordings_are_and_how_the_table_is_stored(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for seed, bearing in enumerate("ab"):
        write_wav(tmp_path / "here" / bearing / "x.wav", seed=seed)
    shutil.copytree("here", "ci/there")
    ff.extract("here", out="expected.csv")
    ff.extract("ci/there", out="actual/")
    assert main(["compare", "expected.csv", "actual"]) == 0
    write_wav(tmp_path / "ci/there/b/x.wav", seed=5)
    ff.extract("ci/there", out="actual/")
    assert main(["compare", "expected.csv", "actual", "--json", "r.json"]) == 4
    assert "b/x.wav, channel 0, start" in capsys.readouterr().out
    assert {row["path"] for row in json.loads((tmp_path / "r.json").read_text())["rows"]} == {
        "b/x.wav"
    }
    assert main(["compare", "expected.csv", "nothing.csv"]) == 1
