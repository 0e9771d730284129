import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastfeat as ff
from fastfeat.errors import FailedFilesWarning
from fastfeat.extraction import Settings, read_windows
from fastfeat.io import open_recording
from fastfeat.manifest import signals as mapping
from fastfeat.manifest import tasks
from fastfeat.tables import feature_columns, read_table
from tests.extraction.helpers import (
    STATS,
    Slow,
    assert_same,
    expected_statistics,
    write_fleet,
    write_wav,
)


@pytest.fixture
def mixed(tmp_path):
    shapes = [(4000, 1, 1000), (2500, 3, 500), (1000, 1, 1000), (90_000, 2, 8000), (3000, 1, 1000)]
    for seed, (n, channels, fs) in enumerate(shapes):
        write_wav(tmp_path / "mixed" / f"{seed}.wav", n, channels, fs, seed)
    return tmp_path / "mixed"


def in_memory(*signals, **columns):
    return pd.DataFrame({"signal": list(signals), "fs": 1000, **columns})


def noise(*shape):
    return np.random.default_rng(0).normal(5, 1, shape)


@pytest.mark.parametrize(("window", "hop"), [(None, None), (300, 70), (100, 450)])
def test_mixed_rates_lengths_and_channels_give_the_array_functions_bits(mixed, window, hop):
    table = ff.extract(mixed, window=window, hop=hop)
    expected = expected_statistics(sorted(mixed.iterdir()), window, hop)
    assert_same(table[expected.columns], expected)


@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "parts"])
@pytest.mark.parametrize("pool", [None, ThreadPoolExecutor, ProcessPoolExecutor])
def test_every_output_and_executor_gives_the_same_table(mixed, tmp_path, request, name, pool):
    options = {"rpm": 1200, "geometry": "6205", "window": "2s"}
    write_wav(mixed / "2.wav", 2000)
    expected = ff.extract(mixed, n_jobs=1, **options)
    request.getfixturevalue("small_parts")
    executor = pool and pool(2)
    summary = ff.extract(mixed, out=tmp_path / name, executor=executor, n_jobs=3, **options)
    if executor:
        executor.shutdown()
    assert summary.rows == summary.computed == len(expected)
    assert_same(read_table(tmp_path / name), expected)
    assert read_table(tmp_path / name).attrs["fastfeat"] == expected.attrs["fastfeat"]


@settings(max_examples=25)
@given(
    shapes=st.lists(st.tuples(st.integers(1, 4), st.integers(64, 400)), min_size=1, max_size=5),
    window=st.integers(8, 64),
    hop=st.integers(5, 90),
    task_work=st.integers(1, 20_000),
    stack_below=st.integers(1, 500),
    n_jobs=st.integers(1, 3),
)
def test_how_the_work_is_cut_changes_nothing(shapes, window, hop, task_work, stack_below, n_jobs):
    signals = [noise(*shape).astype("f4" if shape[1] % 2 else "f8") for shape in shapes]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "TASK_WORK", task_work)
        patch.setattr(mapping, "STACK_BELOW", stack_below)
        table = ff.extract(in_memory(*signals), window=window, hop=hop, n_jobs=n_jobs)
    each = [ff.statistics(ff.windows(x, window, hop=hop), fs=1000, demean=True) for x in signals]
    expected = np.concatenate([values.swapaxes(0, 1).reshape(-1, 13) for values in each])
    np.testing.assert_array_equal(table[STATS], expected)


def test_each_family_gives_what_it_gives_as_a_transformer():
    signals = [ff.simulate("outer", rpm=rpm, duration=1.0) for rpm in (1500, 1800)]
    manifest = in_memory(*signals, rpm=[1500, 1800], geometry="6205").assign(fs=12_000)
    families = [
        ff.Statistics(fs=12_000),
        ff.FaultBands(fs=12_000, rpm=[1500, 1500, 1800, 1800], geometry="6205"),
        ff.Modes(fs=12_000, n_members=2, n_imfs=2),
    ]
    cut = np.reshape(signals, (4, 6000))
    table = ff.extract(manifest, ["stats", "faults", families[2]], window="0.5s")
    for family in families:
        np.testing.assert_array_equal(table[family.get_feature_names_out()], family.transform(cut))


def test_the_mean_is_removed_unless_asked():
    manifest = in_memory(np.tile([4.0, 6.0], 500))
    assert ff.extract(manifest)["stats__rms"].item() == 1
    assert ff.extract(manifest, demean=False)["stats__rms"].item() == pytest.approx(26**0.5)


def test_manifest_columns_are_carried_and_bad_windows_are_flagged():
    signal = noise(3000)
    signal[:1000], signal[2500] = 0.1, np.nan
    table = ff.extract(in_memory(signal, bearing="007", load=3, notes=[["a", 1]]))
    assert list(table.columns[-15:]) == ["start", "flags", *STATS]
    assert table[["bearing", "load", "recording"]].to_numpy().tolist() == [["007", 3, "0"]] * 3
    assert table["flags"].tolist() == ["flat", "", "nonfinite"]
    assert table["stats__rms"].isna().tolist() == [False, False, True]


def test_rows_that_name_channels_of_one_file(tmp_path):
    path = tmp_path / "rig.csv"
    pd.DataFrame(noise(100, 3), columns=["x", "y", "z"]).to_csv(path, index=False)
    whole = ff.extract(path, fs=100).set_index("channel")
    manifest = pd.DataFrame({"path": str(path), "channel": ["z", "w", "x"], "fs": 100})
    with pytest.warns(FailedFilesWarning, match="no channel 'w'"):
        named = ff.extract(manifest).set_index("channel")
    assert_same(named[STATS], whole.loc[["z", "x"], STATS])


def test_fault_features_are_the_default_where_speed_and_geometry_are_known():
    def prefixes(manifest, **options):
        return {name.split("__")[0] for name in feature_columns(ff.extract(manifest, **options))}

    manifest = in_memory(noise(1000), noise(1000))
    assert prefixes(manifest, rpm=1800) == {"stats"}
    assert prefixes(manifest, rpm=1800, geometry="6205") == {"stats", "faults", "evidence"}
    with pytest.warns(UserWarning, match="1 of 2 signals lack rpm"):
        table = ff.extract(manifest.assign(rpm=[1800, None]), geometry="6205")
    assert table["faults__outer_strength_white"].isna().tolist() == [False, True]
    with pytest.raises(ValueError, match="need the geometry"):
        ff.extract(manifest, "faults", rpm=1800)


def test_a_family_that_refuses_one_signal_spares_the_others_in_its_block():
    class Picky(ff.Statistics):
        def compute(self, block):
            if (block.samples == 0).all(axis=1).any():
                raise ValueError("it is silent")
            return super().compute(block)

    signals = [noise(1000)] * 20
    signals[10] = np.zeros(1000)
    with pytest.warns(FailedFilesWarning, match="recording 10: it is silent"):
        assert len(ff.extract(in_memory(*signals), [Picky()])) == 19


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_bad_files_are_listed_and_the_run_goes_on(fleet, n_jobs):
    good = sorted(fleet.iterdir())
    (fleet / "cut.wav").write_bytes(good[0].read_bytes()[:3000])
    (fleet / "page.mat").write_text("<html>" * 100)
    write_wav(fleet / "short.wav", n=999)
    write_wav(fleet / "other.wav", fs=2000)
    np.save(fleet / "bare.npy", noise(2000))
    causes = {
        "cut.wav": "cut off",
        "page.mat": "MAT",
        "short.wav": "window of 1000 samples is longer than the signal, which has 999",
        "other.wav": "2000",
        "bare.npy": "sample rate is not known",
        "gone.wav": "no such file",
    }
    paths = [path for pair in zip(good, causes, strict=True) for path in (pair[0], fleet / pair[1])]
    rates = [None if path.suffix == ".npy" else 1000 for path in paths]
    with pytest.warns(FailedFilesWarning, match="6 of the recordings"):
        table = ff.extract(pd.DataFrame({"path": map(str, paths), "fs": rates}), n_jobs=n_jobs)
    assert_same(table[STATS], expected_statistics(good, None)[STATS])
    for failure, (name, cause) in zip(table.attrs["failures"], causes.items(), strict=True):
        assert failure["path"] == str(fleet / name)
        assert cause in failure["cause"].replace(",000", "000")


@pytest.mark.parametrize("name", [None, "table.parquet", "table.csv", "parts"])
def test_nothing_usable_is_an_error_that_leaves_no_table(fleet, tmp_path, name):
    with pytest.raises(ff.ReadError, match=r"000\.wav.*5000 samples.*4000.*other 5"):
        ff.extract(fleet, window="5s", out=name and tmp_path / "out" / name)
    assert not [path for path in tmp_path.glob("out/**/*") if path.suffix in (".parquet", ".csv")]


@pytest.mark.parametrize("column", ["start", "flags", "stats__rms", "my__note"])
def test_no_manifest_column_can_pass_for_one_of_the_tables(column):
    with pytest.raises(ValueError, match=column):
        ff.extract(in_memory(noise(1000), **{column: 1}))


def test_a_table_of_features_is_no_source(fleet):
    with pytest.raises(ValueError, match="table of features already"):
        ff.extract(ff.extract(fleet))


def test_calls_from_many_threads_agree(mixed):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: ff.extract(mixed, n_jobs=2), range(8))
    for table in others:
        assert_same(table, first)


def test_a_recording_is_never_the_output(tmp_path):
    path = tmp_path / "signal.csv"
    np.savetxt(path, noise(100))
    with pytest.raises(ValueError, match="one of the recordings"):
        ff.extract(path, fs=10, out=path, overwrite=True)


@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "parts"])
def test_a_table_among_the_recordings_is_not_read_as_one(fleet, name):
    ff.extract(fleet, out=fleet / name)
    again = ff.extract(fleet, out=fleet / name)
    assert (again.rows, again.failures) == (24, [])


def write_long(path, x):
    if path.suffix == ".npy":
        np.save(path, x)
    elif path.suffix == ".parquet":
        pd.DataFrame({"x": x}).to_parquet(path, row_group_size=300_000, use_dictionary=False)
    elif path.suffix == ".wav":
        from scipy.io import wavfile

        wavfile.write(path, 10_000, x)
    else:
        from nptdms import ChannelObject, TdmsWriter

        with TdmsWriter(path) as writer:
            for piece in np.array_split(x, 30):
                writer.write_segment([ChannelObject("rig", "x", piece)])


@pytest.mark.parametrize("suffix", [".npy", ".wav", ".tdms", ".parquet"])
def test_a_long_recording_is_read_in_pieces(tmp_path, suffix):
    x = np.random.default_rng(0).random(8_000_000, np.float32)
    write_long(path := tmp_path / f"long{suffix}", x)
    expected = ff.statistics(ff.windows(x, 10_000, hop=9000), fs=10_000, demean=True)
    np.testing.assert_array_equal(ff.extract(path, fs=10_000, hop=9000, n_jobs=2)[STATS], expected)
    tracemalloc.start()
    ff.extract(path, fs=10_000, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 3


def test_tiny_files_share_kernel_calls(tmp_path):
    sizes = []

    class Counting(ff.Statistics):
        def compute(self, block):
            sizes.append(len(block.samples))
            return super().compute(block)

    ff.extract(write_fleet(tmp_path / "tiny", 200, n=1000), [Counting()], out=tmp_path / "parts")
    assert sum(sizes) == 200
    assert len(sizes) < 25


def test_a_slow_family_on_one_file_is_shared_out_and_shows_progress(tmp_path):
    calls, log = [], tmp_path / "log"
    path = write_wav(tmp_path / "one.wav", n=6000, channels=4)
    ff.extract(path, [Slow(0.03)], n_jobs=2, progress=lambda *call: calls.append(call))
    done, totals = zip(*calls, strict=True)
    assert list(done) == sorted(done)
    assert len(set(done)) >= 6
    assert totals[-1] == done[-1] == 24
    with ProcessPoolExecutor(2) as pool:
        ff.extract(path, [Slow(0.03, str(log))], executor=pool)
    assert len(set(log.read_text().split())) == 2


def test_tasks_in_flight_are_bounded(tmp_path, small_parts):
    submitted, waiting = [], []

    class Watched(ThreadPoolExecutor):
        def submit(self, *arguments):
            submitted.append(1)
            return super().submit(*arguments)

    def progress(*_):
        waiting.append(len(submitted) - len(waiting))

    with Watched(2) as pool:
        ff.extract(write_fleet(tmp_path, 60), executor=pool, progress=progress)
    assert len(submitted) > 100
    assert 2 < max(waiting) <= 13


def test_input_and_output_may_be_urls(fleet, tmp_path):
    memory, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    for path in fleet.iterdir():
        memory.pipe_file(f"{root}/in/{path.name}", path.read_bytes())
    for name in ("table.parquet", "table.csv", "parts"):
        ff.extract(f"{root}/in", out=f"{root}/{name}")
        assert_same(read_table(f"{root}/{name}")[STATS], ff.extract(fleet)[STATS])
    memory.pipe_file(f"{root}/in/000.wav", write_wav(tmp_path / "new.wav", n=2000).read_bytes())
    again = ff.extract(f"{root}/in", out=f"{root}/parts")
    assert (again.reused, again.computed) == (20, 2)
    memory.rm(root, recursive=True)


def test_stored_settings_repeat_an_extraction(fleet):
    families = [ff.Statistics(convention="panic2020"), ff.Modes(n_members=2, n_imfs=1)]
    table = ff.extract(fleet, families, window="250ms", hop=900, demean=False)
    record = table.attrs["fastfeat"]
    assert (record["format"], record["version"]) == (1, ff.__version__)
    assert_same(ff.extract(fleet, Settings.from_dict(record["settings"])), table)


def test_raw_windows_match_their_rows(mixed):
    manifest = in_memory(noise(2, 700), noise(900), noise(500) * 2, recording=["a", "b", "b"])
    for source, recordings in ((mixed, None), (manifest, manifest)):
        table = ff.extract(source, window=200, hop=150).sample(12, random_state=0)
        raw = read_windows(table, recordings)
        np.testing.assert_allclose(np.sqrt((raw**2).mean(axis=1)), table["stats__rms"], rtol=1e-5)
    with pytest.raises(ValueError, match="pass the manifest"):
        read_windows(table)


def test_raw_windows_of_mixed_rates_are_resampled_to_the_lowest():
    tones = [np.sin(2 * np.pi * 50 * np.arange(fs) / fs) for fs in (4000, 1000)]
    recordings = in_memory(*tones).assign(fs=[4000, 1000])
    table = ff.extract(recordings, [])
    np.testing.assert_allclose(read_windows(table, recordings), [tones[1]] * 2, atol=1e-6)
    np.testing.assert_allclose(read_windows(table, recordings, fs=4000), [tones[0]] * 2, atol=1e-6)
    with pytest.raises(ValueError, match="as a duration"):
        read_windows(ff.extract(recordings, [], window="whole").assign(fs=[2000, 1000]), recordings)


def test_cwru(data):
    manifest = ff.datasets.cwru(data / "cwru")
    table = ff.extract(manifest, n_jobs=2)
    assert table.attrs["failures"] == []
    assert len(table.groupby(["path", "channel"])) == len(manifest)
    assert not table[feature_columns(table)].isna().any(axis=None)
    from scipy.io import loadmat

    x = loadmat(data / "cwru" / "105.mat")["X105_DE_time"][:120_000].reshape(10, -1)
    rows = table[(table["file"] == 105) & (table["sensor_end"] == "DE")]
    np.testing.assert_allclose(rows["stats__rms"], x.std(axis=1), rtol=1e-12)


def test_a_file_is_parsed_once_for_all_the_rows_that_name_it(tmp_path, monkeypatch):
    opened = []

    def counting(path, *arguments, **options):
        opened.append(path)
        return open_recording(path, *arguments, **options)

    monkeypatch.setattr("fastfeat.manifest.signals.open_recording", counting)
    files = ff.scan(write_fleet(tmp_path, 3, channels=4))
    ff.extract(files.merge(pd.DataFrame({"channel": range(4)}), how="cross"), window="1s", n_jobs=2)
    assert sorted(opened) == files["path"].tolist()
