import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fastfeat as ff
from fastfeat.io.sheet import numbers
from fastfeat.manifest import as_manifest

CLEAN = """path,fs,rpm,geometry,bearing,label,site
a/1.wav,12000,1797.5,6205,007,inner+outer,Köln
b/2.wav,25600,900,6203,B3,healthy,Lyon
"""
TYPED = {
    "semicolons": CLEAN.replace(",", ";").replace("7.5", "7,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "case and spaces": CLEAN.replace("path,fs", " Path , FS").replace("inner+", " Inner + "),
    "title and empty rows": "Bearing\nPlant 7,2024\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "excel's hint": "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", ";\r\n"),
    "backslashes": CLEAN.replace("a/1", ".\\a\\1"),
    "other names": CLEAN.replace("path,fs", "File name,Sample rate (Hz)").replace("healthy", "OK"),
    "units": CLEAN.replace("25600", "25.6 kHz").replace("12000", "12 000").replace("900", "900rpm"),
    "total": CLEAN + "Total,37600,2697.5\n",
    "header again": CLEAN + CLEAN.splitlines()[0],
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
}


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return as_manifest(tmp_path / "m.csv")

    return load


@pytest.fixture
def expected(tmp_path):
    return pd.DataFrame(
        {
            "path": [str(tmp_path / "a/1.wav"), str(tmp_path / "b/2.wav")],
            "fs": [12_000.0, 25_600.0],
            "rpm": [1797.5, 900.0],
            "geometry": ["6205", "6203"],
            "bearing": ["007", "B3"],
            "label": ["inner+outer", "healthy"],
            "site": ["Köln", "Lyon"],
        }
    )


@pytest.mark.parametrize("text", [CLEAN, *TYPED.values()], ids=["clean", *TYPED])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_typed_manifest_equals_the_clean_one(load, expected, text, encoding):
    assert_frame_equal(load(text, encoding), expected)


def test_a_workbook_and_parquet(tmp_path, expected):
    book = openpyxl.Workbook()
    book.active.append(["Plant 7"])
    book.active.append(list(expected.columns))
    book.active.append(["a/1.wav", 12_000, 1797.5, 6205, 7, "inner+outer", "Köln"])
    book.active.append(["b/2.wav", 25_600, 900, 6203, "B3", "healthy", "Lyon"])
    book.active["E3"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    expected.to_parquet(tmp_path / "m.parquet")
    for name in ("m.xlsx", "m.parquet"):
        assert_frame_equal(as_manifest(tmp_path / name), expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("900", "fast", "line 3: rpm 'fast' is not a number"),
        ("25600", "0", "line 3: fs must be positive"),
        ("25600", '"25,600"', "line 3: fs '25,600' could mean two numbers"),
        ("1797.5", "1797,5", "line 2 has 8 cells"),
        ("900", "900-fast", "line 3: rpm '900-fast' is not a number"),
        ("b/2.wav", "", "line 3 has no path"),
        ("site", "RPM", "'rpm' twice"),
        ("Köln", '"Köln', "line 2 opens a quote"),
    ],
)
def test_a_faulty_manifest_names_the_line(load, old, new, cause):
    with pytest.raises(ff.ReadError, match=f"m.csv: .*{cause}"):
        load(CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,797", "1772.5"], [1797, 1772.5]),
        (["1.797", "1772,5"], [1797, 1772.5]),
        (["1,797", "0,5"], [1.797, 0.5]),
        (["1.234.567,5", None], [1_234_567.5, np.nan]),
    ],
)
def test_neighbours_settle_the_decimal_mark(cells, values):
    np.testing.assert_array_equal(numbers(pd.Series(cells)), values)


def test_bearings_that_differ_only_in_case_are_one(load):
    assert load("path,bearing\na,B1\nb,b1 \n")["bearing"].tolist() == ["B1", "B1"]


def test_dimensions_make_a_geometry(load):
    manifest = load("Path;N balls;Ball diameter;Pitch diameter\na.wav;9;7,94;39,04\n")
    assert manifest["geometry"].tolist() == ["9/7.94/39.04"]


def test_a_recording_with_a_file_name_in_its_titles_is_no_manifest(load, tmp_path):
    manifest = load("File name,run1\nx,y\n" + "0.5,1.5\n" * 50)
    assert manifest["path"].tolist() == [str(tmp_path / "m.csv")]


def test_names_that_are_dates_are_paths(load):
    assert len(load("path,fs\n2004.02.12.10.32.39,20480\n2004.02.12.10.42.39,20480\n")) == 2


def test_a_data_frame_is_checked_and_left_unchanged():
    typed = pd.DataFrame({"path": ["a", "b"], "bearing": [7.0, None], "rpm": [None, 900]})
    manifest = as_manifest(typed, rpm=1800, geometry=ff.Geometry(9, 7.94, 39.04))
    assert manifest["rpm"].tolist() == [1800, 900]
    assert (manifest["bearing"][0], manifest["geometry"][1]) == ("7", "9/7.94/39.04/0")
    assert typed["path"].tolist() == ["a", "b"]
    with pytest.raises(ValueError, match=r"but 1500\.0 by the option rpm"):
        as_manifest(manifest, rpm=1500)
    with pytest.raises(ValueError, match="needs a path column"):
        as_manifest(typed.drop(columns="path"))


SCRAPS = [
    *',,;;\t\n\n\r" #',
    "path",
    "rpm",
    "label",
    "geometry",
    "a.wav",
    "1,5",
    "1.797",
    "6205",
    "+",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join))
def test_any_text_gives_a_manifest_or_a_stated_cause(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "scraps.csv"
    path.write_bytes(("path" + text).encode())
    try:
        outcome = f"{ff.read_manifest(path)['path'].isna().sum()} lack a path"
    except ff.ReadError as error:
        outcome = error.cause
    assert outcome == "0 lack a path" or not ("damaged" in outcome or "lack" in outcome)
