import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastfeat as ff
from fastfeat.manifest import source
from fastfeat.manifest.times import as_times

MOMENT = pd.Timestamp("2004-02-16 15:12:39")


def times(*cells):
    return as_times(pd.Series(cells, name="time")).tolist()


def touch(folder, *names):
    for name in names:
        (folder / name).touch()


@pytest.mark.parametrize(
    "text",
    [
        "2004.02.16.15.12.39",
        "2004-02-16 15:12:39",
        "2004-02-16T15:12:39.000",
        "2004-02-16_15-12-39",
        "2004/2/16  15:12:39",
        "20040216_151239",
        "20040216T151239",
        "20040216151239",
        "16.02.2004 15:12:39",
        "16/02/2004, 15:12:39",
        "2/16/2004 3:12:39 PM",
        "2/16/04 3:12:39 p.m.",
        "16-Feb-04 15:12:39",
        "Monday, February 16th, 2004 15h12m39s",
        20040216151239,
        dt.datetime(2004, 2, 16, 15, 12, 39),
    ],
)
def test_the_usual_spellings_give_one_time(text):
    assert times(text) == [MOMENT]


def test_offsets_and_unix_times_become_utc():
    utc = MOMENT.tz_localize("UTC")
    assert times("2004-02-16T16:12:39+01:00", "2004-02-16 10:12:39 -0500") == [utc, utc]
    assert times("20040216T151239Z") == times(1076944359) == times("1076944359000") == [utc]
    with pytest.raises(ValueError, match="no time zone"):
        times("2004-02-16T16:12:39+01:00", "2004-02-16T16:12:39")


@given(
    st.lists(st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2060, 1, 1)), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%Y%m%d", "%d%m%Y"]),
)
def test_a_date_is_read_right_or_refused(moments, form):
    typed = [moment.strftime(f"{form} %H:%M") for moment in moments]
    try:
        found = times(*typed)
    except ValueError as error:
        found = str(error)
    right = [moment.replace(second=0, microsecond=0) for moment in moments]
    assert found == right or "could be" in found


def test_one_late_day_settles_the_order_of_a_column():
    assert times("01/02/2024", "13/02/2024")[0] == pd.Timestamp("2024-02-01")
    assert times("01/02/2024", "02/13/2024")[0] == pd.Timestamp("2024-01-02")
    with pytest.raises(ValueError, match=r"'02/13/2024' is no date, or not one like the others"):
        times("13/02/2024", "14/02/2024", "02/13/2024")


def test_running_numbers_are_numbers():
    assert times("00010", "00009") == [10, 9]
    assert times("0,5", "1,25") == times(0.5, 1.25) == [0.5, 1.25]


def test_a_sheet_s_times_are_read_and_ambiguous_ones_refused_with_their_line(tmp_path):
    sheet = tmp_path / "list.csv"
    sheet.write_text("Path;Time\na.wav;16.02.2004 15:12:39\nb.wav;\n")
    assert ff.read_manifest(sheet)["time"].tolist() == [MOMENT, pd.NaT]
    sheet.write_text("path,time\na.wav,01/01/2024\nb.wav,01/02/2024\n")
    with pytest.raises(ValueError, match=r"line 3: .* could be 2024-02-01 .* or 2024-01-02"):
        ff.read_manifest(sheet)
    book = openpyxl.Workbook()
    book.active.append(["path", "time"])
    book.active.append(["a.wav", dt.datetime(2024, 1, 2, 3, 4)])
    book.save(tmp_path / "list.xlsx")
    assert ff.read_manifest(tmp_path / "list.xlsx")["time"][0] == pd.Timestamp("2024-01-02 03:04")


def test_a_pattern_can_state_the_order(tmp_path):
    touch(tmp_path, "fan_2_01-02-2024.wav", "fan_2_02-02-2024.wav")
    with pytest.raises(ValueError, match=r"could be .* \{time:%d-%m-%Y\}"):
        ff.scan(f"{tmp_path}/fan_2_{{time}}.wav")
    found = ff.scan(f"{tmp_path}/{{point}}_{{time:%d-%m-%Y}}.wav")
    assert found["time"].tolist() == list(pd.date_range("2024-02-01", periods=2))
    assert found["point"].tolist() == ["fan_2"] * 2
    with pytest.raises(ValueError, match="cannot have %q"):
        ff.scan(f"{tmp_path}/{{time:%q}}.wav")
    touch(tmp_path, "fan_2_31-02-2024.wav")
    with pytest.raises(ValueError, match=r"31-02-2024 in .* is no time of the form"):
        ff.scan(f"{tmp_path}/{{point}}_{{time:%d-%m-%Y}}.wav")


def test_the_marks_in_a_timestamp_do_not_end_a_field(tmp_path):
    touch(tmp_path, "pump_12_20040216_151239.wav")
    found = ff.scan(f"{tmp_path}/{{point}}_{{time}}.wav")
    assert (found["point"][0], found["time"][0]) == ("pump_12", MOMENT)


def test_a_column_that_holds_no_times_is_carried_along():
    recordings = pd.DataFrame({"signal": [np.arange(100.0)] * 2, "time": ["morning", "2024-01-02"]})
    assert ff.extract(recordings, fs=100)["time"].tolist() == ["morning", "2024-01-02"]


@pytest.mark.parametrize(
    "names",
    [
        ["2004.02.16", "2004.02.17", "2004.02.18"],
        ["16.02.2004", "17.02.2004", "01.03.2004"],
        ["08", "09", "10"],
    ],
)
def test_a_folder_that_holds_times_as_text_resumes(tmp_path, monkeypatch, names):
    pattern, out = f"{tmp_path}/{{time}}.npy", tmp_path / ".table"
    for name in names[:2]:
        np.save(tmp_path / f"{name}.npy", np.sin(np.arange(100)))
    with monkeypatch.context() as patch:
        patch.setattr(source, "with_times", lambda manifest: manifest)
        ff.extract(pattern, fs=100, out=f"{out}/")
    np.save(tmp_path / f"{names[2]}.npy", np.sin(np.arange(100)))
    for computed in (1, 0):
        assert ff.extract(pattern, fs=100, out=f"{out}/").computed == computed
    stored = ff.tables.read_table(out)["time"]
    assert stored[:2].tolist() == names[:2]
    assert as_times(stored).tolist() == times(*names)
