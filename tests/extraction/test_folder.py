import errno
import json
import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor

import fsspec
import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from fastfeat import _lock as lock
from fastfeat import tables
from fastfeat.errors import FailedFilesWarning
from fastfeat.extraction import run
from fastfeat.extraction.folder import LOCK
from tests.extraction.helpers import Slow, assert_same, part_files, write_wav


@pytest.fixture
def out(tmp_path):
    return tmp_path / "parts"


def assert_rows_of(out, source, **options):
    """The folder holds what a fresh run gives, apart from the order."""
    expected = ff.extract(source, **options)
    table = pd.read_parquet(out).sort_values(["path", "start", "channel"], ignore_index=True)
    assert_same(table[expected.columns], expected)


def contents(folder):
    return {path.name: path.read_bytes() for path in part_files(folder)}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_pandas_opens_the_folder_and_finds_its_provenance(fleet, out):
    ff.extract(fleet, out=out, window=500)
    table = pd.read_parquet(out)
    assert_same(table, ff.extract(fleet, window=500))
    assert table.attrs["fastfeat"]["settings"]["window"] == "500"


def test_slow_work_is_saved_as_it_goes(tmp_path, out, monkeypatch):
    monkeypatch.setattr(run, "PART_SECONDS", 0.1)
    ff.extract(write_wav(tmp_path / "one.wav", n=20_000), [Slow(0.03)], out=out, n_jobs=1)
    assert len(part_files(out)) >= 3


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("after", [1, 5])
def test_a_stopped_run_is_finished_by_the_same_call(fleet, out, small_parts, how, after):
    def job():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        return ff.extract(fleet, ["stats", Slow(0.04)], window=400, out=out, n_jobs=2)

    def stopped_job():
        # From inside, since on a busy machine the job could end before a signal from outside.
        commit = run.Folder.commit

        def commit_then_stop(folder, part):
            commit(folder, part)
            if len(part_files(out)) >= after:
                os.kill(os.getpid(), how)

        run.Folder.commit = commit_then_stop
        job()

    child = multiprocessing.get_context("fork").Process(target=stopped_job)
    child.start()
    child.join()
    saved = len(pd.read_parquet(out))
    assert 0 < saved < 60
    for use in (tables.read_table, ff.evaluate, ff.train):
        with pytest.raises(ff.ReadError, match=r"unfinished.*run extract on .*fleet again"):
            use(out)
    summary = job()
    assert (summary.reused, summary.computed) == (saved, 60 - saved)
    assert_same(pd.read_parquet(out), ff.extract(fleet, ["stats", Slow(0)], window=400))
    assert not list(out.glob(".*.draft"))


def test_workers_that_outlive_a_killed_run_neither_hold_nor_change_the_folder(
    fleet, out, small_parts, tmp_path
):
    log = tmp_path / "log"
    features = [Slow(0.05, str(log))]

    def job():
        os.setpgid(0, 0)
        ff.extract(fleet, features, out=out, executor=ProcessPoolExecutor(2))

    child = multiprocessing.get_context("fork").Process(target=job)
    child.start()
    try:
        wait_until(lambda: part_files(out))
        os.kill(child.pid, signal.SIGKILL)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        ff.extract(fleet, features, out=out)
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.join()
    assert_same(pd.read_parquet(out), ff.extract(fleet, [Slow(0)]))


@pytest.mark.parametrize("name", ["parts", "table.parquet", "table.csv"])
def test_a_full_disk_loses_nothing(fleet, tmp_path, small_parts, monkeypatch, name):
    out, sync = tmp_path / "out" / name, os.fsync
    ff.extract(fleet / "000.wav", out=out)
    before, room = tables.read_table(out), iter(range(3 if name == "parts" else 0))

    def fill_up(file):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space left"):
            ff.extract(fleet, out=out)
    assert_same(tables.read_table(out, unfinished=True)[:4], before)
    assert not list(tmp_path.rglob(".*.draft"))
    ff.extract(fleet, out=out)
    assert_same(tables.read_table(out), ff.extract(fleet))


def test_a_nightly_run_computes_only_new_and_changed_files(fleet, out):
    ff.extract(fleet, out=out)
    before = contents(out)
    assert ff.extract(fleet, out=out).computed == 0
    assert contents(out) == before

    write_wav(fleet / "002.wav", seed=20)
    write_wav(fleet / "003.wav", n=1000, seed=21)
    write_wav(fleet / "000a.wav", n=2000, channels=2)
    summary = ff.extract(fleet, out=out)
    assert (summary.reused, summary.computed) == (16, 4 + 1 + 4)
    assert_rows_of(out, fleet)


def test_the_spelling_of_a_path_does_not_double_its_rows(fleet, out, monkeypatch):
    ff.extract(fleet, out=out)
    monkeypatch.chdir(fleet)
    (link := fleet.parent / "link").symlink_to(fleet)
    for source in (".", "../fleet/*.wav", f"file://{fleet}", link):
        assert ff.extract(source, out=out).rows == 24


def test_rows_outlive_their_files_if_the_user_says_so(fleet, out):
    manifest = ff.scan(fleet)
    ff.extract(fleet, out=out)
    before = contents(out)
    (fleet / "001.wav").unlink()
    with pytest.raises(ValueError, match=r"001\.wav.*--missing keep.*--missing drop"):
        ff.extract(fleet, out=out)
    assert contents(out) == before
    summary = ff.extract(fleet, out=out, missing="keep")
    assert (summary.rows, summary.retired) == (24, 1)
    (fleet / "002.wav").unlink()
    assert ff.extract(fleet, out=out).retired == 2
    with pytest.warns(FailedFilesWarning, match="001.wav: no such file"):
        assert ff.extract(manifest.assign(site="A"), out=out).outdated == 2
    assert len(tables.read_table(out)) == 24


@pytest.mark.parametrize("in_many_parts", [False, True])
def test_a_renamed_or_moved_file_is_there_once(fleet, out, in_many_parts, request):
    if in_many_parts:
        request.getfixturevalue("small_parts")
    write_wav(fleet / "stereo.wav", channels=2, seed=9)
    ff.extract(fleet / "{label}.wav", out=out)
    (fleet / "001.wav").rename(fleet / "outer.wav")
    for source in (fleet / "{label}.wav", ff.scan(fleet / "{label}.wav")):
        with pytest.raises(ValueError, match=r"001\.wav"):
            ff.extract(source, out=out)
    summary = ff.extract(fleet / "{label}.wav", out=out, missing="drop")
    assert (summary.reused, summary.computed, summary.retired, summary.dropped) == (28, 4, 0, 1)
    assert_rows_of(out, fleet / "{label}.wav")
    moved = fleet.rename(fleet.with_name("archive"))
    with pytest.raises(ValueError, match="no longer"):
        ff.extract(moved / "{label}.wav", out=out)
    assert ff.extract(moved / "{label}.wav", out=out, missing="drop").rows == 32
    assert_rows_of(out, moved / "{label}.wav")


def test_a_file_that_is_held_out_of_a_manifest_is_asked_about(fleet, out, tmp_path):
    ff.scan(fleet).to_csv(sheet := tmp_path / "list.csv", index=False)
    ff.extract(sheet, out=out)
    ff.scan(fleet)[1:].to_csv(sheet, index=False)
    with pytest.raises(ValueError, match=r"000\.wav"):
        ff.extract(sheet, out=out)
    assert ff.extract(sheet, out=out, missing="drop").rows == 20


def test_another_source_appends(tmp_path, out):
    for day in (1, 2, 3):
        os.utime(path := write_wav(tmp_path / f"day{day}.wav", seed=day), ns=(0, 0))
        assert ff.extract(tmp_path / f"day{day}.*", out=out).rows == 4 * day
        path.unlink()


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_run_that_can_compute_nothing_removes_nothing(tmp_path, out, overwrite):
    np.save(path := tmp_path / "a.npy", np.random.default_rng(0).normal(size=3000))
    ff.extract(path, fs=1000, out=out)
    before = contents(out)
    with pytest.raises(ff.ReadError, match="sample rate is not known"):
        ff.extract(path, out=out, overwrite=overwrite)
    assert contents(out) == before
    assert len(tables.read_table(out)) == 3


def test_one_channel_s_rows_never_replace_another_s(tmp_path, out):
    path = write_wav(tmp_path / "stereo.wav", channels=2)
    ff.extract(path, channel=0, out=out)
    with pytest.raises(ValueError, match=r"stereo\.wav \(channel 0\)"):
        ff.extract(path, channel=1, out=out)
    assert ff.extract(path, channel=1, out=out, missing="keep").rows == 8
    assert ff.extract(path, out=out).rows == 8
    with pytest.raises(ValueError, match="more channels"):
        ff.extract(path, channel=1, out=out, missing="keep")
    ff.extract(path, channel=1, out=out, missing="drop")
    assert_rows_of(out, path, channel=1)


def test_a_changed_manifest_row_is_computed_again(fleet, out):
    manifest = ff.scan(fleet).assign(label="healthy", load=1)
    ff.extract(manifest, out=out)
    manifest.loc[2, "label"] = "inner"
    assert ff.extract(manifest, out=out).computed == 4
    assert_rows_of(out, manifest)
    renamed = manifest.rename(columns={"load": "loading"}).assign(channel="0")
    assert ff.extract(renamed, out=out).rows == 24
    assert_rows_of(out, renamed)


def test_new_columns_and_wider_types_reach_the_earlier_parts(fleet, out):
    manifest = ff.scan(fleet)
    ff.extract(manifest[:3].assign(load=1, note=None), out=out)
    ff.extract(manifest[3:].assign(load=0.5, note="new", site="B"), out=out)
    table = pd.read_parquet(out).iloc[[0, -1]]
    assert table[["load", "note", "site"]].fillna("").to_numpy().tolist() == [
        [1, "", ""],
        [0.5, "new", "B"],
    ]
    with pytest.raises(ValueError, match=r"does not fit.*load"):
        ff.extract(manifest.assign(load="heavy"), out=out)


def test_signals_in_memory_are_known_by_their_samples(out):
    signals = [*np.random.default_rng(0).normal(size=(4, 2000)), np.zeros(2000), np.zeros(2000)]
    everything = pd.DataFrame({"asset": list("abcdef"), "signal": signals, "fs": 1000})
    for rows in ([0, 1, 4], [2, 3, 5], [2, 3, 5], [5, 3, 1, 0]):
        summary = ff.extract(everything.iloc[rows], out=out)
    assert (summary.computed, summary.rows) == (0, 12)
    ff.extract(everything[1:2].assign(asset="B"), out=out)
    table = tables.read_table(out)
    assert sorted(table["asset"].unique()) == list("Bacdef")
    assert table["recording"].nunique() == 6


def test_a_named_signal_in_memory_is_replaced_when_it_changes(out):
    signals = list(np.random.default_rng(0).normal(size=(3, 2000)))
    manifest = pd.DataFrame({"signal": signals, "fs": 1000, "recording": list("abc")})
    ff.extract(manifest, out=out)
    signals[1][5] += 1
    summary = ff.extract(manifest, out=out)
    assert (summary.computed, summary.rows) == (2, 6)


def test_failed_files_are_listed_and_tried_again(fleet, out):
    good = (fleet / "004.wav").read_bytes()
    (fleet / "004.wav").write_bytes(good[:100])
    for _ in range(2):
        with pytest.warns(FailedFilesWarning):
            summary = ff.extract(fleet, out=out)
        assert [failure["path"] for failure in summary.failures] == [str(fleet / "004.wav")]
        assert json.loads((out / "_failures.json").read_text()) == summary.failures
        assert len(pd.read_parquet(out)) == 20
    (fleet / "004.wav").write_bytes(good)
    assert ff.extract(fleet, out=out).computed == 4
    assert not (out / "_failures.json").exists()
    assert_rows_of(out, fleet)


def test_a_file_that_changes_during_the_run_is_not_mixed(tmp_path, out, small_parts):
    path = write_wav(tmp_path / "growing.wav", n=8000)

    def rewrite(*_):
        write_wav(path, n=9000, seed=1)

    with ProcessPoolExecutor(1) as pool, pytest.warns(FailedFilesWarning, match="it changed"):
        ff.extract(path, out=out, executor=pool, progress=rewrite)
    ff.extract(path, out=out)
    assert_rows_of(out, path)


@pytest.mark.parametrize("lost", [0, 1, -1])
def test_a_deleted_part_is_made_good(tmp_path, out, small_parts, lost):
    path = write_wav(tmp_path / "one.wav", n=9000)
    ff.extract(path, out=out)
    part_files(out)[lost].unlink()
    with pytest.raises(ff.ReadError, match="rows are gone"):
        tables.read_table(out)
    ff.extract(path, out=out)
    assert_rows_of(out, path)


def test_a_damaged_part_is_named_and_left_alone(fleet, out):
    ff.extract(fleet, out=out)
    part_files(out)[0].write_bytes(b"mine")
    with pytest.raises(ff.ReadError, match=r"part-000000000.*move it away"):
        ff.extract(fleet, out=out, overwrite=True)
    assert part_files(out)[0].read_bytes() == b"mine"


@pytest.mark.parametrize(
    "other",
    [
        {"window": 500},
        {"hop": 500},
        {"demean": False},
        {"features": [ff.Statistics(convention="panic2020")]},
        {"features": []},
    ],
)
def test_other_settings_are_refused(fleet, out, other):
    ff.extract(fleet, out=out)
    before = contents(out)
    with pytest.raises(ValueError, match="other settings"):
        ff.extract(fleet, out=out, **other)
    assert contents(out) == before
    ff.extract(fleet, out=out, overwrite=True, **other)
    assert_rows_of(out, fleet, **other)


def test_another_spelling_of_the_same_settings_is_accepted(fleet, out):
    ff.extract(fleet, "stats,faults", out=out, rpm=1800, geometry="6205")
    families = [ff.FaultBands(rpm=1800, geometry="6205"), ff.Statistics(n_jobs=1)]
    write_wav(fleet / "new.wav")
    assert ff.extract(fleet, families, window="1000 ms", out=out).computed == 4
    assert_rows_of(out, fleet, features="stats,faults", rpm=1800, geometry="6205")


def test_a_newer_format_is_refused(fleet, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fastfeat.tables.schema.FORMAT", 2)
        ff.extract(fleet, out=out)
    for use in (lambda: ff.extract(fleet, out=out), lambda: tables.read_table(out)):
        with pytest.raises(ff.ReadError, match=r"format 2.*upgrade"):
            use()


@pytest.mark.parametrize("name", ["parts", "table.parquet"])
@pytest.mark.parametrize("remote", [False, True])
def test_a_second_run_at_the_same_time_is_refused(fleet, tmp_path, remote, name):
    out = tmp_path / "run[1]" / name
    out, tried = f"memory://{out}" if remote else out, []

    def meanwhile(*_):
        with pytest.raises(OSError, match="another run is writing"):
            ff.extract(fleet, out=out)
        tried.append(True)

    ff.extract(fleet, out=out, progress=meanwhile)
    assert tried
    assert len(tables.read_table(out)) == 24


def test_a_lease_expires_and_its_old_owner_can_commit_nothing(fleet, out):
    memory, url = fsspec.filesystem("memory"), f"memory://{out}"

    def take_over(*_):
        memory.pipe_file(f"{url}/{LOCK}", f"other {time.time() - 1}".encode())

    with pytest.raises(OSError, match="taken over"):
        ff.extract(fleet, out=url, progress=take_over)
    assert ff.extract(fleet, out=url).computed == 24


def test_a_lease_is_renewed_while_the_run_lasts(out, monkeypatch):
    memory = fsspec.filesystem("memory")
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.05)
    with lock.exclusive(memory, f"{out}/{LOCK}", out):
        first = memory.cat_file(f"{out}/{LOCK}")
        wait_until(lambda: memory.cat_file(f"{out}/{LOCK}") != first)
    assert not memory.exists(f"{out}/{LOCK}")


def test_files_that_are_not_ours_are_left_alone(fleet, out):
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match=r"notes\.txt"):
        ff.extract(fleet, out=out, overwrite=True)
    with pytest.raises(FileExistsError, match="is a file"):
        ff.extract(fleet, out=out / "notes.txt")
    assert [path.name for path in out.iterdir()] == ["notes.txt"]

    ff.extract(fleet, out=out / "table")
    (out / "table" / "report.html").write_text("mine")
    ff.extract(fleet, out=out / "table", overwrite=True)
    assert (out / "table" / "report.html").read_text() == "mine"
    assert len(tables.read_table(out / "table")) == 24
