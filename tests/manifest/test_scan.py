import fsspec
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastfeat as ff
from fastfeat.manifest.pattern import Pattern

NAMES = ["007/inner_race_1797.5.wav", "007/healthy_900.WAV", "B3/outer_1800.wav"]
PATTERN = "{bearing}/{label}_{rpm}.wav"


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture
def plant(tmp_path):
    touch(tmp_path / "plant [old]", NAMES)
    return tmp_path / "plant [old]"


def test_a_pattern_makes_columns(plant, monkeypatch):
    monkeypatch.chdir(plant)
    assert ff.scan(PATTERN).to_dict("list") == {
        "path": [str(plant / name) for name in sorted(NAMES)],
        "bearing": ["007", "007", "B3"],
        "label": ["healthy", "inner_race", "outer"],
        "rpm": [900, 1797.5, 1800],
    }
    assert len(ff.scan(plant.parent / "**/*er_*.wav")) == 2


def test_a_folder_leaves_out_what_is_no_recording(plant):
    touch(plant, ["README.txt", "Thumbs.db", "~$a.xlsx", ".git/x", "B3/._a.wav", "a.tdms_index"])
    touch(plant, ["2004.02.12.10.32.39"])
    (plant / "B3/loop").symlink_to(plant)
    expected = sorted(str(plant / name) for name in [*NAMES, "2004.02.12.10.32.39"])
    assert ff.scan(plant)["path"].tolist() == expected


def test_so_does_a_pattern_that_leaves_the_type_open(plant):
    touch(plant, ["B3/desktop.ini", "B3/Thumbs.db", "B3/notes.txt"])
    assert ff.scan(plant / "B3/{name}.*")["name"].tolist() == ["outer_1800"]
    assert ff.scan(plant / "B3/{name}.txt")["name"].tolist() == ["notes"]


def test_files_that_do_not_fit_are_named(plant):
    touch(plant, ["B3/outer-1800.wav"])
    with pytest.warns(UserWarning, match="B3/outer-1800.wav"):
        assert len(ff.scan(plant / PATTERN)) == 3


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{bearing}/{label}.csv", "no file fits .* such as 007/healthy"),
        ("{bearing}/{label}_{load}.wav", "in two ways"),
        ("{bearing}/*_{note}.wav", "in two ways"),
        ("{bearing}/{rpm}.wav", "a number alone"),
        ("{bearing}/", "must reach the files"),
        ("*/*.{wav,csv}", r"or \* for any text"),
        ("007/*{rpm}.wav", "in two ways"),
        ("{bearing}/{label.wav", "brace"),
        ("{bearing}/{rpm:d}.wav", "cannot be a field"),
        ("*a" * 17, "at most 16"),
    ],
)
def test_faulty_patterns(plant, pattern, cause):
    with pytest.raises(ValueError, match=cause):
        ff.scan(plant / pattern)


def test_a_url():
    for name in NAMES:
        fsspec.filesystem("memory").pipe(f"/scanning/{name}", b"")
    paths = [f"memory://scanning/{name}" for name in sorted(NAMES)]
    assert ff.scan("memory://scanning")["path"].tolist() == paths
    assert ff.scan(f"memory://scanning/{PATTERN}")["rpm"].tolist() == [900, 1797.5, 1800]


def test_assets_match_as_a_spreadsheet_left_them(plant):
    (plant / "list.csv").write_text("Assets\nBearing;Geometry;Load\n7;6205;1,5\nb3;6203;2\n")
    manifest = ff.scan(plant / PATTERN, assets=plant / "list.csv")
    assert manifest["bearing"].tolist() == ["007", "007", "B3"]
    assert manifest["geometry"].tolist() == ["6205", "6205", "6203"]
    assert manifest["load"].tolist() == [1.5, 1.5, 2]


def test_assets_by_path_and_channel(plant):
    rows = [f"{name},{channel},{end}" for name in NAMES for channel, end in enumerate("DF")]
    (plant / "list.csv").write_text("\n".join(["file,channel,bearing", *rows]))
    assert ff.scan(plant, assets=plant / "list.csv")["bearing"].tolist() == ["D", "F"] * 3


def test_an_unlisted_bearing_keeps_its_rows(plant):
    with pytest.warns(UserWarning, match="do not list bearing B3"):
        manifest = ff.scan(plant / PATTERN, assets=pd.DataFrame({"bearing": ["007"], "fs": [99]}))
    assert manifest["fs"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("assets", "cause"),
    [
        ({"bearing": ["007", "007", "B3"], "fs": [1, 2, 3]}, "bearing 007 twice"),
        ({"bearing": ["007", "B3"], "rpm": [900, 1800]}, "1797.5 by the manifest"),
        ({"bearing": ["X"]}, "lists bearing X, but not bearing 007, B3"),
        ({"machine": ["X"]}, "to match rows on"),
    ],
)
def test_faulty_assets(plant, assets, cause):
    with pytest.raises(ff.ReadError, match=cause):
        ff.scan(plant / PATTERN, assets=pd.DataFrame(assets))


@given(st.lists(st.sampled_from([*"{}*?/_.[(\\", "**/", "{a}", "{rpm}", "{1}", "wav"]), max_size=9))
def test_any_pattern_gives_files_or_a_stated_cause(tmp_path_factory, parts):
    root = tmp_path_factory.getbasetemp() / "patterns"
    touch(root, NAMES)
    try:
        paths = ff.scan(f"{root}/*{''.join(parts)}")["path"].tolist()
    except ValueError:
        paths = []
    assert set(paths) <= {str(root / name) for name in NAMES}


@pytest.mark.parametrize("pattern", ["*_" * 12 + "{rpm}.wav", "{a}{b}{c}{d}{e}{f}{g}{h}{i}.wav"])
def test_a_search_that_would_take_hours_is_refused(tmp_path, pattern):
    touch(tmp_path, ["x_" * 60 + ".pdf"])
    with pytest.raises(ValueError, match="no file fits"):
        ff.scan(tmp_path / pattern)
    touch(tmp_path, ["x_" * 60 + ".wav"])
    with pytest.raises(ValueError, match="too many ways"):
        ff.scan(tmp_path / pattern)


def test_a_folder_that_was_unpacked_into_one_of_its_own_name(tmp_path):
    touch(tmp_path, ["b1/b1/x.wav"])
    assert ff.scan(tmp_path / "**/{bearing}/**/*.wav")["bearing"].tolist() == ["b1"]


def test_a_name_with_many_fields_is_not(tmp_path):
    fields = [f"f{number}" for number in range(16)]
    touch(tmp_path, ["_".join(fields) + ".wav", "_".join(fields) + "_more_notes.json"])
    manifest = ff.scan(tmp_path / ("_".join(f"{{{name}}}" for name in fields) + ".wav"))
    assert manifest[fields].to_numpy().tolist() == [fields]


def readings(parts, name):
    """Every way to read ``name``, by trying each cut from the earliest on."""
    if not parts:
        return [] if name else [()]
    part, *rest = parts
    if part[0] not in "*{":
        return readings(rest, name[1:]) if name[:1] == part else []
    return [
        (name[:end],) * (part != "*") + others
        for end in range(part != "*", len(name) + 1)
        for others in readings(rest, name[end:])
    ]


@settings(max_examples=300)
@given(st.lists(st.sampled_from("F*_x"), min_size=1, max_size=6), st.text("x_", max_size=7))
def test_a_name_whose_first_and_last_readings_differ_is_refused(kinds, name):
    parts = [f"{{f{at}}}" if kind == "F" else kind for at, kind in enumerate(kinds)]
    pattern, expected = Pattern("".join(parts)), readings(parts, name)
    if expected[:1] != expected[-1:]:
        with pytest.raises(ValueError, match="in two ways"):
            pattern.match(name)
    else:
        assert pattern.match(name) == next(iter(expected), None)
