import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastfeat.errors import ReadError
from fastfeat.tables import feature_columns, read_table, write_table
from fastfeat.tables.schema import provenance


@pytest.fixture
def table():
    frame = pd.DataFrame(
        {
            "bearing": ["007", "7", "1e3"],
            "note": ["=1+1", None, "-x"],
            "start": [0, 100, 200],
            "flags": ["", "flat", ""],
            "stats__rms": [0.1 + 0.2, np.nan, -1.234],
        }
    )
    frame.attrs["fastfeat"] = provenance({"window": "1s"})
    return frame


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "new folder/[a]::*.CSV"])
def test_a_table_comes_back_as_it_was(table, tmp_path, name):
    write_table(table, tmp_path / name)
    back = read_table(tmp_path / name)
    pd.testing.assert_frame_equal(back, table, check_exact=True)
    assert back.attrs == table.attrs


TEXT = st.text("=+-@'\t\r\n\",;0 7aé") | st.sampled_from(["NA", "nan", "true", "2024-01-02"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(TEXT, min_size=1, max_size=4), name=TEXT, number=st.floats())
def test_text_in_a_csv_is_never_a_formula_and_comes_back_unchanged(tmp_path, texts, name, number):
    table = pd.DataFrame({f"{name}.": texts, "stats__rms": number})
    write_table(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert not [row for row in csv.reader(file) if row[0].startswith(tuple("=+-@\t\r"))]
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table, check_exact=True)


def test_a_csv_needs_no_sidecar(table, tmp_path):
    write_table(table, tmp_path / "t.csv")
    (tmp_path / "t.csv.meta.json").unlink()
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table, check_exact=True)


@pytest.mark.parametrize(
    "style", [{"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}, {"encoding": "utf-16"}]
)
def test_a_csv_that_a_spreadsheet_saved_again(table, tmp_path, style):
    write_table(table, tmp_path / "t.csv")
    table.to_csv(tmp_path / "t.csv", index=False, lineterminator="\r\n", **style)
    back = read_table(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(back, table, check_exact=True)
    assert back.attrs == table.attrs


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_only_our_own_untouched_files_are_replaced(table, tmp_path, name):
    path = tmp_path / name
    write_table(table, path)
    write_table(table[:2], path)
    edited = read_table(path).assign(label="mine")
    (edited.to_csv if name == "t.csv" else edited.to_parquet)(path, index=False)
    with pytest.raises(FileExistsError, match="--overwrite"):
        write_table(table, path)
    assert read_table(path)["label"].tolist() == ["mine"] * 2
    write_table(table, path, overwrite=True)
    assert len(read_table(path)) == 3


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_newer_format_is_refused(table, tmp_path, name):
    table.attrs["fastfeat"] |= {"format": 2, "version": "9.0"}
    write_table(table, tmp_path / name)
    with pytest.raises(ReadError, match=r"format 2, from fastfeat 9\.0.*upgrade"):
        read_table(tmp_path / name)


def test_what_is_no_table_is_named(table, tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("page.parquet", "page.csv", "t.txt"):
        (tmp_path / name).write_text("<html>")
    write_table(table, tmp_path / "t.csv")
    (tmp_path / "t.csv.meta.json").write_text(json.dumps({"fastfeat": 1}))
    for name in ("gone.csv", "empty", "page.parquet", "page.csv", "t.txt", "t.csv"):
        with pytest.raises(ReadError, match=name):
            read_table(tmp_path / name)


def test_a_flipped_bit_in_a_feature_is_noticed(table, tmp_path):
    write_table(table, path := tmp_path / "t.parquet")
    value = np.float64(-1.234).tobytes()
    path.write_bytes(path.read_bytes().replace(value, np.float64(1.234).tobytes()))
    with pytest.raises(ReadError, match="checksum"):
        read_table(path)


def test_only_family_names_are_features():
    names = ["stats__rms", "rms", "__index_level_0__", "a__", 3, "modes__imf1_rms"]
    assert feature_columns(pd.DataFrame(columns=names)) == ["stats__rms", "modes__imf1_rms"]


def test_an_edit_that_keeps_the_size_of_a_csv_is_noticed(table, tmp_path):
    write_table(table, path := tmp_path / "t.csv")
    path.write_bytes(path.read_bytes().replace(b"007", b"008"))
    with pytest.raises(FileExistsError):
        write_table(table, path)


def test_the_draft_of_a_killed_run_is_removed_by_the_next(table, tmp_path):
    for name in (".t.parquet.0123456789abcdef.draft", ".u.parquet.0123456789abcdef.draft"):
        (tmp_path / name).touch()
    write_table(table, tmp_path / "t.parquet")
    assert sorted(path.name[:3] for path in tmp_path.iterdir()) == [".u.", "t.p"]


def test_a_start_with_a_thousands_separator_is_a_number(tmp_path):
    (tmp_path / "t.csv").write_text("start;stats__rms\n12 000;0,5\n")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"start": [12000], "stats__rms": [0.5]}
