import gzip
import io
import pickle
import shutil
import tracemalloc

import fsspec
import numpy as np
import pandas as pd
import pytest
import pyuff
import scipy.io
from nptdms import ChannelObject, GroupObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

import fastfeat as ff
from fastfeat.io import open_recording
from tests.io.writers import X, write_hdf5, write_mat73, write_tdms

WRITERS = {
    "a.wav": lambda path, x: wavfile.write(path, 1000, x.T),
    "a.npy": lambda path, x: np.save(path, x),
    "tall.npy": lambda path, x: np.save(path, x.T.astype(">f8", order="C")),
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "a.npz": lambda path, x: np.savez_compressed(path, a=x[0], b=x[1]),
    "a.mat": lambda path, x: scipy.io.savemat(path, {"x": x.T}),
    "wide.mat": lambda path, x: scipy.io.savemat(path, {"x": x}, do_compression=True),
    "v4.mat": lambda path, x: scipy.io.savemat(path, {"x": x.T}, format="4"),
    "v73.mat": lambda path, x: write_mat73(path, lambda file: file.create_dataset("x", data=x)),
    "a.h5": write_hdf5,
    "a.parquet": lambda path, x: pd.DataFrame(x.T, columns=["a", "b"]).to_parquet(
        path, row_group_size=x.shape[1] // 3 + 7
    ),
    "a.tdms": lambda path, x: write_tdms(path, np.array_split(x, 30, axis=1), {}),
    "a.csv": lambda path, x: np.savetxt(path, x.T, delimiter=","),
    "a.xlsx": lambda path, x: pd.DataFrame(x.T, columns=["a", "b"]).to_excel(path, index=False),
}


@pytest.fixture(params=WRITERS)
def written(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param, X)
    return tmp_path / request.param


def test_pieces_in_any_order_equal_the_whole(written):
    assert_array_equal(ff.read(written).data, X)
    with open_recording(written) as reader:
        assert reader.n_samples == 300
        for start, stop in [(0, 50), (40, 130), (290, 999), (5, 6), (7, 7), (250, 260)]:
            assert_array_equal(reader.read(start, stop), X[:, start:stop])
        assert_array_equal(reader.reselect([1]).read(100, 200), X[1:, 100:200])


def test_a_url_reads_as_the_file_does(written):
    fsspec.filesystem("memory").pipe(f"/reading/{written.name}", written.read_bytes())
    assert_array_equal(ff.read(f"memory://reading/{written.name}").data, X)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_member_of_an_archive(written, kind, tmp_path_factory):
    archive = shutil.make_archive(
        tmp_path_factory.mktemp(kind) / "all", kind, written.parent, written.name
    )
    assert_array_equal(ff.read(f"{kind}://{written.name}::file://{archive}").data, X)


def test_bytes_and_open_files_read_as_the_file_does(written):
    raw = written.read_bytes()
    if written.name != "v4.mat":  # which only its name shows
        for source in (raw, memoryview(raw), gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(raw)))):
            assert_array_equal(ff.read(source).data, X)
        inside = io.BytesIO(b"preamble" + raw)
        inside.seek(8)
        assert_array_equal(ff.read(inside).data, X)
    with written.open("rb") as file:
        for _ in range(2):
            assert_array_equal(ff.read(file).data, X)
        assert file.read() == raw


def test_what_is_no_source(tmp_path):
    for source in (io.StringIO("1\n2\n"), np.ones(3), None):
        with pytest.raises(ValueError, match="a path, bytes or a file opened in binary mode"):
            ff.read(source)
    with pytest.raises(ff.ReadError, match="<BytesIO>: it is a web page"):
        ff.read(file := io.BytesIO(b"<html>"))
    assert not file.closed


@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
def test_a_cut_off_file_is_refused(written, kept):
    raw = written.read_bytes()
    # Text is cut inside its first column, and TDMS inside a segment: at an edge, nothing shows.
    size = int(kept * len(raw))
    size = raw.rfind(b"\n", 0, size) + 5 if written.suffix == ".csv" else size - 3
    written.write_bytes(raw[: size if kept else 0])
    with pytest.raises(ff.ReadError, match=written.name):
        ff.read(written)


def test_damage_gives_a_read_error_or_a_recording(written):
    raw, rng = written.read_bytes(), np.random.default_rng(0)
    outcomes = set()
    for _ in range(60):
        damaged = np.frombuffer(raw, np.uint8).copy()
        damaged[rng.integers(0, min(len(raw), 700), 3)] = rng.integers(0, 256, 3)
        written.write_bytes(damaged.tobytes())
        try:
            outcomes.add(ff.read(written).data.ndim)
        except ff.ReadError as error:
            outcomes.add(error.path)
    assert outcomes <= {2, str(written)}


@pytest.mark.parametrize(
    "name", ["a.wav", "tall.npy", "a.mat", "v73.mat", "a.h5", "a.parquet", "a.tdms"]
)
def test_a_piece_does_not_load_the_file(tmp_path, name):
    x = np.random.default_rng(0).normal(size=(2, 1_000_000))
    WRITERS[name](tmp_path / name, x)
    ff.read(tmp_path / name)  # imports its library
    tracemalloc.start()
    with open_recording(tmp_path / name) as reader:
        piece = reader.read(900_000, 901_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(piece, x[:, 900_000:901_000])
    assert peak < x.nbytes / 2


def test_content_decides_when_the_name_does_not(tmp_path):
    wavfile.write(tmp_path / "2024.01.05", 1000, X.T)
    assert ff.read(tmp_path / "2024.01.05").fs == 1000


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(ff.ReadError, match="no such file") as caught:
        ff.read(tmp_path / "none.wav")
    assert pickle.loads(pickle.dumps(caught.value)).path == str(tmp_path / "none.wav")
    with pytest.raises(ff.ReadError):
        ff.read(tmp_path)


def test_rates_may_disagree_only_by_rounding(tmp_path):
    np.savez(tmp_path / "a.npz", x=X[0], sample_rate=51_199.87)
    assert ff.read(tmp_path / "a.npz", fs=51_200).fs == 51_200
    with pytest.raises(ff.ReadError, match=r"51199.87 Hz by the file, but 48000 Hz"):
        ff.read(tmp_path / "a.npz", fs=48_000)
    with pytest.raises(ValueError, match="fs must be a positive"):
        ff.read(tmp_path / "a.npz", fs=0)


def test_a_header_that_claims_terabytes(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ff.ReadError, match="claims 8,000,000,000,000 bytes"):
        ff.read(tmp_path / "a.npy")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([Trap()]), "pickled"),
        (np.ones(9, complex), "complex"),
        (np.ones((3, 4, 5)), r"shape is \(3, 4, 5\)"),
        (np.ones(0), "no samples"),
    ],
)
def test_arrays_that_are_no_signal(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", x=array)
    for name in ("a.npy", "a.npz"):
        with pytest.raises(ff.ReadError, match=cause):
            ff.read(tmp_path / name)


def test_a_structured_array_of_two_axes_with_any_names(tmp_path):
    array = np.zeros((300, 2), [("振动", "f8")])
    array["振动"] = X.T
    with pytest.warns(UserWarning, match="format 3.0"):
        np.save(tmp_path / "a.npy", array)
    recording = ff.read(tmp_path / "a.npy")
    assert recording.channels == ("振动[0]", "振动[1]")
    assert_array_equal(recording.data, X)


def test_numpy_dates_are_times(tmp_path):
    np.savez(tmp_path / "a.npz", x=X[0], at=np.arange(0, 600, 2).astype("M8[ms]"))
    recording = ff.read(tmp_path / "a.npz")
    assert (recording.channels, recording.fs) == (("x",), 500)


def test_a_structured_array_has_named_channels(tmp_path):
    np.save(tmp_path / "a.npy", np.rec.fromarrays([np.arange(300) / 500, *X], names="t,x,y"))
    recording = ff.read(tmp_path / "a.npy")
    assert (recording.channels, recording.fs) == (("x", "y"), 500)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=300, freq="500us", unit="ns"),
        pd.to_timedelta(np.arange(300) * 500, "us"),
        pd.Index(np.arange(300) / 2, name="time [ms]"),
    ],
)
def test_a_parquet_index_gives_the_rate(tmp_path, index):
    table = pd.DataFrame({"acc (g)": X[0].astype("f4"), "state": "ok"}, index)
    table.to_parquet(tmp_path / "a.parquet")
    recording = ff.read(tmp_path / "a.parquet")
    assert (recording.fs, recording.channels, recording.units) == (2000, ("acc",), ("g",))
    assert recording.data.dtype == np.float32


def test_tdms_scalings_are_chained(tmp_path):
    properties = {"NI_Number_Of_Scales": 2, "unit_string": "g", "wf_increment": 1 / 25_600}
    for i, (slope, intercept, source) in enumerate([(2.0, 1.0, 0xFFFFFFFF), (10.0, 0.5, 0)]):
        scale = f"NI_Scale[{i}]_"
        properties[scale + "Scale_Type"] = "Linear"
        properties[scale + "Linear_Slope"] = slope
        properties[scale + "Linear_Y_Intercept"] = intercept
        properties[scale + "Linear_Input_Source"] = source
    write_tdms(tmp_path / "a.tdms", [X], properties)
    recording = ff.read(tmp_path / "a.tdms")
    assert_allclose(recording.data, 10 * (2 * X + 1) + 0.5)
    assert (recording.fs, recording.units) == (25_600, ("g", "g"))
    write_tdms(tmp_path / "a.tdms", [X], properties | {"NI_Scale[1]_Scale_Type": "Novel"})
    with pytest.raises(ff.ReadError, match="Novel, is not supported"):
        ff.read(tmp_path / "a.tdms")


def test_tdms_that_claims_a_billion_scalings(tmp_path):
    write_tdms(tmp_path / "a.tdms", [X], {"NI_Number_Of_Scales": 10**9})
    with pytest.raises(ff.ReadError, match="claims 1,000,000,000"):
        ff.read(tmp_path / "a.tdms")


def test_the_default_tdms_step_is_no_rate(tmp_path):
    write_tdms(tmp_path / "a.tdms", [X], {"wf_increment": 1.0})
    assert ff.read(tmp_path / "a.tdms").fs is None


@pytest.mark.parametrize(
    ("name", "shape", "fs", "unit", "first"),
    [
        ("femto/acc_00002.csv", (2, 2560), 25_600, "", 0.57),
        ("ims/2004.02.12.10.32.39", (4, 20_480), None, "", -0.049),
        ("mfpt/OuterRaceFault_vload_7.mat", (1, 146_484), 48_828, "", 0.7525849),
        ("tdms/raw1.tdms", (7, 2000), 50_000, "Volts", -0.18402661),
        ("uff/Sample_UFF58b_bin.uff", (1, 79_292), 65_536, "Pa", -0.01475526),
        ("uff/binary8byte.uff", (1, 250), 100, "g", 0),
        ("uff/time-history-not-all-columns-filled.uff", (1, 13), 20_000, "m/s²", -3.81956),
    ],
)
def test_real_files(data, name, shape, fs, unit, first):
    recording = ff.read(data / "samples" / name)
    assert (recording.data.shape, recording.fs, recording.units[0]) == (shape, fs, unit)
    assert recording.data[0, 0] == pytest.approx(first)


def test_a_uff_spectrum_is_refused(data):
    with pytest.raises(ff.ReadError, match="not a time signal"):
        ff.read(data / "samples/uff/sample_dataset58_psd.uff")


@pytest.mark.parametrize("ending", [b"", b"    -1\n"])
def test_a_cut_off_uff_invents_no_samples(data, tmp_path, ending):
    raw = (data / "samples/uff/Sample_UFF58b_bin.uff").read_bytes()
    (tmp_path / "a.uff").write_bytes(raw[:100_000] + ending)
    with pytest.raises(ff.ReadError, match="cut off"):
        ff.read(tmp_path / "a.uff")


def tdms(*objects):
    with TdmsWriter(file := io.BytesIO()) as writer:
        writer.write_segment(objects)
    return file.getvalue()


def test_each_tdms_group_has_its_own_times():
    times = np.arange(300) / 2000
    columns = [
        ("a", "Time", times),
        ("a", "acc", X[0]),
        ("b", "Time", 10 * times),
        ("b", "vel", X[1]),
    ]
    content = tdms(*(ChannelObject(*column) for column in columns))
    assert [ff.read(content, channels=name).fs for name in ("acc", "vel")] == [2000, 200]


def test_a_tdms_axis_that_is_not_time():
    def spaced(**properties):
        return ff.read(tdms(ChannelObject("g", "a", X[0], {"wf_increment": 0.01, **properties})))

    assert spaced(wf_xunit_string="ms").fs == 100_000
    assert "spaced in 'deg'" in spaced(wf_xunit_string="deg").notes[0]
    for axis in (
        {"wf_xunit_string": "kHz"},
        {"wf_xunit_string": "Order"},
        {"wf_xname": "Frequency"},
    ):
        with pytest.raises(ff.ReadError, match="spectrum"):
            spaced(**axis)


def test_a_tdms_group_states_the_rate_or_a_scaling():
    channel = ChannelObject("g", "a", X[0])
    assert ff.read(tdms(GroupObject("g", {"Sample Rate (Hz)": 800.0}), channel)).fs == 800
    scaling = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Reciprocal"}
    with pytest.raises(ff.ReadError, match="Reciprocal, is not supported"):
        ff.read(tdms(GroupObject("g", scaling), channel))


def test_each_uff_function_has_its_own_times_and_the_units_of_the_file(tmp_path):
    def function(name, times, unit):
        kinds = {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
        points = {"rsp_node": 1, "rsp_dir": 3, "ref_node": 0, "ref_dir": 0, "rsp_ent_name": name}
        return kinds | points | {
            "type": 58, "binary": 0, "func_type": 1, "orddenom_spec_data_type": 0, "data": X[0],
            "x": times, "abscissa_spacing": 0, "abscissa_axis_units_lab": unit, "ord_data_type": 2,
        }  # fmt: skip

    units = {"type": 164, "units_code": 5, "length": 1e3, "force": 1e3, "temp": 1, "temp_offset": 0}
    functions = [function("a", np.arange(300) / 2, "ms"), function("b", np.arange(300) / 50, "s")]
    pyuff.UFF(str(tmp_path / "a.uff")).write_datasets([units, *functions], "add")
    first, second = (ff.read((tmp_path / "a.uff").read_bytes(), channels=name) for name in "ab")
    assert (first.fs, second.fs, first.units) == (2000, 50, ("mm/s²",))
