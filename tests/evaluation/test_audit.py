import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from bench.toy import toy_table
from fastfeat.evaluation import audit
from tests.evaluation.tables import shared, uored_like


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
    for train, test in result.splits:
        assert not shared(table, "source", train, test)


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
    table = ff.extract(noise_recordings(**change), "stats")
    result = ff.evaluate(table, n_splits=1, allow_confounds=culprit == "sample rate")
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


def fleet_at_two_rates(**options):
    """Sound bearings, of which those at 24 kHz are labelled "outer"."""
    fleets = [
        ff.datasets.simulated(
            **{"labels": ["healthy"], "n_bearings": 4, "duration": 1, "fs": fs, "seed": fs}
            | options
        ).assign(label=label, bearing=lambda t, fs=fs: t["bearing"] + f"-{fs}")
        for fs, label in ((12_000, "healthy"), (24_000, "outer"))
    ]
    return pd.concat(fleets, ignore_index=True).drop(columns="recording")


@pytest.mark.parametrize("call", [ff.evaluate, ff.train, ff.evaluation.fit_model])
def test_a_rate_that_gives_the_label_away_is_refused_if_the_model_can_read_it(call):
    table = ff.extract(fleet_at_two_rates())
    with pytest.raises(
        ValueError, match=r"sample rate alone gives away outer.*13 of stats.*resample"
    ):
        call(table, "logistic")
    few = {} if call is ff.evaluation.fit_model else {"n_splits": 2}
    call(table, "logistic", features="faults", **few)
    call(table, "logistic", allow_confounds=True, **few)


def test_what_cannot_read_the_rate_is_scored_with_the_warning():
    table = ff.extract(fleet_at_two_rates())
    assert "sample rate alone" in ff.evaluate(table, n_splits=2).audit.warnings[0]
    assert "sample rate alone" in str(ff.evaluate(table, "logistic", "window", n_splits=2))
    with pytest.raises(ValueError, match="reads X"):
        ff.evaluate(table, X=table.filter(like="stats__"))
    with pytest.raises(ValueError, match="reads own__level"):
        ff.evaluate(table.assign(own__level=table["stats__rms"]))


def test_one_healthy_bearing_at_a_rate_of_its_own_is_not_trained_on():
    table = ff.extract(fleet_at_two_rates(n_bearings=1), "stats")
    with pytest.raises(ValueError, match="sample rate alone"):
        ff.train(table, n_splits=0)


def test_a_window_length_that_gives_the_label_away_is_refused():
    recordings = noise_recordings()
    inner = recordings["label"] == "inner"
    parts = [
        ff.extract(recordings[rows], "stats", window=window)
        for rows, window in ((inner, 250), (~inner, 1000))
    ]
    with pytest.raises(ValueError, match=r"window length alone gives away inner.*same window"):
        ff.evaluate(pd.concat(parts))


def test_thinning_one_class_is_no_other_window_length():
    table = ff.extract(noise_recordings(), "stats", window=250)
    thinned = table[(table["label"] != "healthy") | (table["start"] % 1000 == 0)]
    assert "window length" not in str(ff.evaluate(thinned, n_splits=2))


def test_the_whole_of_cwru_has_no_confound(data):
    table = ff.extract(ff.datasets.cwru(data / "cwru"), "stats")
    assert set(table["fs"]) == {12_000, 48_000}
    for cv in ("cwru", "bearing"):
        assert "Metadata predicts" not in str(ff.evaluate(table, cv=cv, n_splits=1))


def test_without_recordings_a_bearings_rows_are_not_taken_for_one_long_recording():
    table = uored_like().drop(columns="path")
    assert audit(table).warnings == []


@pytest.fixture(scope="module")
def simulated():
    return ff.extract(ff.datasets.simulated(n_bearings=4, duration=2))


def without_fault_features(table, rows):
    table = table.copy()
    table.loc[rows, table.filter(regex="faults__|evidence__").columns] = np.nan
    return table


def test_one_recording_without_fault_features_costs_only_its_own_rows(simulated):
    blank = simulated["recording"] == "inner-1-1"
    result = ff.evaluate(without_fault_features(simulated, blank), n_splits=5)
    assert result.macro_auroc.tolist() == (
        ff.evaluate(simulated[~blank], n_splits=5).macro_auroc.tolist()
    )
    assert "features are missing: 2." in str(result)


@pytest.mark.parametrize("labels", [["healthy"], ["healthy", "inner", "outer", "ball"]])
def test_the_default_reads_the_statistics_if_a_class_has_no_fault_features(simulated, labels):
    table = without_fault_features(simulated, simulated["label"].isin(labels))
    result = ff.evaluate(table, n_splits=3)
    expected = ff.evaluate(simulated, "logistic", features="stats", n_splits=3)
    assert result.columns == expected.columns
    assert result.macro_auroc.tolist() == expected.macro_auroc.tolist()


def test_gaps_that_give_the_label_away_are_refused(simulated):
    table = without_fault_features(simulated, simulated["label"] == "healthy")
    with pytest.raises(ValueError, match="lack of some features alone gives away healthy"):
        ff.evaluate(table, "forest")
