import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from bench.toy import toy_table
from fastfeat.evaluation import audit
from tests.evaluation.tables import shared


def noise_recordings(**inner):
    """Twelve bearings with two recordings each. ``inner`` changes that class alone."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(24):
        label = ("healthy", "inner", "outer")[number // 8]
        row = {"fs": 1000, "rpm": (1500, 1800)[number % 2] + rng.normal(), "seconds": 4}
        row |= inner if label == "inner" else {}
        signal = rng.normal(size=row["fs"] * row.pop("seconds"))
        rows.append(row | {"signal": signal, "label": label, "bearing": f"b{number // 2}"})
    return pd.DataFrame(rows).assign(recording=[f"r{number}" for number in range(24)])


def test_a_clean_table_has_no_warnings():
    found = audit(ff.extract(noise_recordings(), "stats"))
    assert found.warnings == []
    assert found.classes.loc["inner"].tolist() == [4, 8, 32]
    assert "No signal is a duplicate or a scaled copy" in str(found)


@pytest.mark.parametrize(
    "copy",
    [np.copy, lambda x: -9.81 * x + 2, lambda x: (3 * x).astype(np.float32), lambda x: x[2000:]],
)
def test_one_signal_under_two_names_is_reported_and_kept_on_one_side(copy):
    recordings = noise_recordings()
    recordings.at[10, "signal"] = copy(recordings["signal"][8])
    table = ff.extract(recordings, "stats")
    result = ff.evaluate(table, n_splits=20)
    assert result.audit.copies[["signal_bearing", "copy_bearing"]].to_numpy().tolist() == [
        ["b4", "b5"]
    ]
    assert "scaled-copy signals: r10" in str(result)
    table["source"] = table["bearing"].replace("b5", "b4")
    assert "b4 = b5" in result.by_bearing["bearing"].tolist()
    for split in result.plan.splits:
        assert not shared(table, "source", *split.rows(result.plan.layout))


def test_the_scaled_channel_of_cwru_189_is_found(data):
    rows = [
        {"path": data / "cwru" / f"{file}.mat", "channel": end, "bearing": f"{file}{end}"}
        for file in (174, 189)
        for end in ("DE", "FE")
    ]
    table = ff.extract(pd.DataFrame(rows).assign(fs=48_000, label="ball"), "stats")
    assert audit(table).copies[["signal", "copy"]].to_numpy().tolist() == [
        ["cwru/189.mat DE", "cwru/189.mat FE"]
    ]


def test_exact_copies_are_found_in_any_features_but_constants_are_no_copies():
    table = toy_table()
    copy = table[table["recording"] == "inner-0/0"].assign(recording="copy", bearing="inner-1")
    assert audit(pd.concat([table, copy])).copies["copy"].tolist() == ["copy"]
    table[table.filter(like="__").columns] = 1.0
    assert "too few varying features" in str(audit(table))
    assert ff.evaluate(table, n_splits=2).macro_auroc.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("change", "culprit"),
    [({"fs": 2000}, "sample rate"), ({"seconds": 7}, "recording length"), ({"rpm": 1650}, "speed")],
)
def test_metadata_that_gives_a_class_away_is_reported(change, culprit):
    result = ff.evaluate(ff.extract(noise_recordings(**change), "stats"), n_splits=1)
    assert f"Metadata predicts the label: {culprit} alone gives away inner (AUROC 1.00)" in str(
        result
    )


def test_bearings_named_after_their_files_are_reported():
    table = toy_table().assign(path=lambda t: "/data/" + t["bearing"] + ".wav")
    assert "named after its file" in audit(table).warnings[0]


def test_flagged_windows_are_counted_and_the_unusable_ones_left_out():
    recordings = noise_recordings()
    recordings["signal"][0][5] = np.nan
    recordings["signal"][1][:2000] = 0.25
    recordings["signal"][9][1000:1200] = 0
    recordings.at[20, "signal"] = recordings["signal"][20].clip(-1, 1)
    table = ff.extract(recordings, "stats")
    result = ff.evaluate(table, n_splits=2)
    told = "Flagged windows: 8 of 96; left out 1 nonfinite, 2 flat, 1 dropout; kept 4 clipped."
    assert told in str(result)
    assert result.audit.classes["windows"].tolist() == [29, 31, 32]
    clean = ff.evaluate(table[table["flags"].isin(["", "clipped"])], n_splits=2)
    assert result.macro_auroc.tolist() == clean.macro_auroc.tolist()
    strict = ff.evaluate(table, n_splits=2, drop_flags=["nonfinite", "flat", "dropout", "clipped"])
    assert strict.rows["usable"] == 88


def test_rows_and_columns_that_cannot_be_used_are_told():
    table = toy_table().assign(toy__empty=np.nan)
    table.loc[:2, "label"] = None
    table.loc[30:33, "bearing"] = " "
    table.loc[50:51, table.filter(like="__").columns] = np.nan
    text = str(ff.evaluate(table, n_splits=2))
    assert "no bearing or no label: 7." in text
    assert "features are missing: 2." in text
    assert "hold no number: toy__empty." in text
