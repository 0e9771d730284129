"""Time columns as real clocks write them: the rate that they give, and the gaps that they show."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastfeat as ff
from fastfeat.io import clock

N = 4000


def timed(times, name="time (s)", form="%r", title="", **options):
    noise = np.random.default_rng(1).normal(size=len(times))
    lines = (
        f"{form % t},{x:.3f}\n" for t, x in zip(np.asarray(times).tolist(), noise, strict=True)
    )
    return ff.read(f"{title}{name and name + ',x'}\n{''.join(lines)}".encode(), **options)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("fs", [6400, 7000, 9600, 12_000, 16_000, 25_600, 48_000, 51_200])
@pytest.mark.parametrize("form", ["%.3f", "%.4f", "%.5f", "%.6g", "%r"])
@pytest.mark.parametrize("start", [0, 9.9])
def test_rounded_times_give_the_rate(fs, form, start):
    recording = timed(start + np.arange(8192) / fs, form=form)
    assert (recording.fs, recording.gaps.size) == (fs, 0)


@pytest.mark.parametrize("fs", [25_600, 51_200])
def test_times_in_single_precision(fs, rng):
    file = io.BytesIO()
    np.savez(file, t=(127 + np.arange(10**5) / fs).astype("f4"), x=rng.normal(size=10**5))
    recording = ff.read(file.getvalue())
    assert (recording.fs, recording.gaps.size) == (fs, 0)


@settings(max_examples=60)
@given(
    st.sets(st.integers(20, N - 20), min_size=1, max_size=30),
    st.sampled_from([0, 0.01, 0.05]),
    st.sampled_from(["time (s)", "t", ""]),
)
def test_every_lost_sample_is_found(lost, jitter, name):
    kept = np.setdiff1d(np.arange(N), list(lost))
    times = (kept + np.random.default_rng(0).normal(0, jitter, len(kept))) / 2560
    recording = timed(times, name)
    assert recording.gaps.tolist() == (np.flatnonzero(np.diff(kept) > 1) + 1).tolist()
    assert recording.fs == pytest.approx(2560, rel=1e-3 if jitter else 0)


@pytest.mark.parametrize("jitter", [0.1, 0.3, 1])
def test_jitter_gives_the_mean_rate_and_only_real_gaps(rng, jitter):
    times = (np.arange(N) + rng.uniform(-jitter, jitter, N)) / 403.7
    assert (timed(times).fs, timed(times).gaps.size) == (pytest.approx(403.7, rel=1e-3), 0)
    times[1234:] += 0.1
    assert (timed(times).fs, [*timed(times).gaps]) == (pytest.approx(403.7, rel=1e-3), [1234])


def test_late_rows_that_catch_up_are_no_gap():
    times = np.arange(N) / 500
    for start in (100, 900, 2500):
        times[start : start + 40] = times[start + 40] - 1e-5 * np.arange(40, 0, -1)
    assert (timed(times).fs, timed(times).gaps.size) == (500, 0)


@pytest.mark.parametrize("within", [0, 2e-5])
def test_rows_that_are_stamped_in_bursts(rng, within):
    arrivals = np.arange(N // 20) / 50 + rng.uniform(0, 0.002, N // 20)
    times = (arrivals[:, None] + np.cumsum(within * rng.uniform(0.3, 2, (N // 20, 20)), 1)).ravel()
    times[2000:] += 0.5
    assert (timed(times).fs, [*timed(times).gaps]) == (pytest.approx(1000, rel=2e-3), [2000])


def test_whole_seconds_give_a_rate_once_they_tick_twice():
    assert timed(np.floor(0.3 + np.arange(N) / 1000)).fs == 1000
    recording = timed(np.floor(0.3 + np.arange(900) / 1000))
    assert (recording.fs, "too coarse" in recording.notes[0]) == (None, True)


def test_snapshots_and_restarts_are_gaps():
    block = np.arange(512) / 25_600
    for starts in ([0, 10, 20, 30], [0, 0, 0, 0]):
        for name in ("time", ""):
            recording = timed(np.add.outer(starts, block).ravel(), name, "%.6f")
            assert (recording.fs, [*recording.gaps]) == (25_600, [512, 1024, 1536])


def test_a_rate_that_changes_is_never_averaged():
    recording = timed(np.cumsum([0.001] * 3000 + [0.0005] * 1000))
    assert (recording.fs, "uneven" in recording.notes[0]) == (None, True)


def test_regular_skips_are_rounding_unless_the_times_are_printed_finer():
    times = np.flatnonzero(np.arange(N) % 10 < 9) / 1000
    assert (timed(times, form="%.6f").fs, timed(times, form="%.6f").gaps.size) == (1000, 399)
    coarse = timed(times, form="%.3f")
    assert (coarse.fs, coarse.gaps.size) == (900, 0)
    assert "too coarse to show lost samples" in coarse.notes[0]


def test_a_counter_shows_lost_samples_but_may_overflow():
    counts = np.delete(np.arange(1000), 700) % 256
    recording = timed(counts, "counter", "%d")
    assert (recording.channels, recording.fs, [*recording.gaps]) == (("x",), None, [700])


def test_a_counter_shows_a_loss_that_jitter_hides(rng):
    counts = np.delete(np.arange(1000), 700)
    times = (counts + rng.uniform(0, 0.9, 999)) / 400
    table = pd.DataFrame({"time": times, "packet": counts, "x": rng.normal(size=999)})
    assert ff.read(table.to_csv(index=False).encode()).gaps.tolist() == [700]


def test_a_measured_rate_beats_a_nominal_one():
    recording = timed(np.arange(N) / 49.3, title="SampleRate, 50,Hz\n")
    assert (recording.fs, "50 Hz by its header" in recording.notes[0]) == (49.3, True)
    with pytest.raises(ff.ReadError, match="2000 Hz by its time column, but 1000 Hz by its header"):
        timed(np.arange(N) / 2000, title="Sample rate: 1 kHz\n")
    for fs in (1000, 2000):
        assert timed(np.arange(N) / 2000, title="Sample rate: 1 kHz\n", fs=fs).fs == fs


def test_a_given_rate_must_fit_the_times():
    with pytest.raises(ff.ReadError, match="2000 Hz by the file, but 2010 Hz"):
        timed(np.arange(N) / 2000, fs=2010)
    assert timed(np.arange(N) / 2, "time", fs=2000).fs == 2000


@pytest.mark.parametrize("per_second", [1, 1e3, 1e6, 1e9])
def test_times_since_1970_show_their_unit(per_second):
    assert timed((1.7e9 + np.arange(N) / 50) * per_second, "timestamp").fs == 50


@pytest.mark.parametrize("today", [45_293.5, 739_253.5])
def test_times_in_the_days_of_excel_and_matlab(today):
    assert timed(today + np.arange(N) / 100 / 86_400, "time").fs == 100


def test_a_day_between_two_rows_is_a_gap(rng):
    stamps = pd.date_range("2024-03-05 23:59:59.9", periods=300, freq="1ms").to_numpy().copy()
    stamps[200:] += np.timedelta64(1, "D")
    table = pd.DataFrame({"x": rng.normal(size=300)}, stamps)
    for content in (table.to_csv().encode(), table.to_parquet()):
        assert (ff.read(content).fs, [*ff.read(content).gaps]) == (1000, [200])


@pytest.mark.parametrize("form", ["%H:%M:%S.%f", "%d/%m/%Y %I:%M:%S.%f %p", "%M:%S.%f"])
@pytest.mark.parametrize("start", ["23:59:59.9", "12:59:59.9"])
def test_a_clock_runs_on_past_the_hour(rng, form, start):
    stamps = pd.date_range(f"2024-03-05 {start}", periods=300, freq="1ms").strftime(form)
    recording = ff.read(pd.DataFrame({"x": rng.normal(size=300)}, stamps).to_csv().encode())
    assert (recording.fs, recording.gaps.size) == (1000, 0)


def test_gaps_in_a_column_that_is_read_in_pieces(monkeypatch):
    monkeypatch.setattr(clock, "PIECE", 1000)
    kept = np.delete(np.arange(N), [799, 801, 2400])
    recording = timed(kept / 2560)
    assert (recording.fs, [*recording.gaps]) == (2560, [799, 800, 2398])


@pytest.mark.parametrize("title", ["Date,last Monday", "Time,start of test"])
def test_a_signal_under_a_title_that_names_a_time_is_not_dropped(rng, title):
    text = pd.DataFrame(rng.normal(size=(300, 2))).to_csv(header=title.split(","), index=False)
    with pytest.raises(ff.ReadError, match="named like a time"):
        ff.read(text.encode())
    assert ff.read(text.encode(), skip_rows=1).data.shape == (2, 300)
