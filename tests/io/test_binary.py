import pickle
import struct
import tracemalloc

import fsspec
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

import fastfeat as ff
from fastfeat.io import open_recording
from tests.io.writers import X, write_mat73, write_tdms, write_wav24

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


@pytest.mark.parametrize("name", ["a.wav", "tall.npy", "a.mat", "v73.mat", "a.parquet", "a.tdms"])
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


@pytest.mark.parametrize(
    ("dtype", "full", "zero"), [("u1", 128, 128), ("i2", 2**15, 0), ("i4", 2**31, 0), ("f4", 1, 0)]
)
def test_wav_full_scale_is_one(tmp_path, dtype, full, zero):
    x = np.array([-1, -0.5, 0, 0.25])
    wavfile.write(tmp_path / "a.wav", 44_100, (x * full + zero).astype(dtype))
    recording = ff.read(tmp_path / "a.wav")
    assert_array_equal(recording.data, [x])
    assert recording.fs == 44_100


@pytest.mark.parametrize(("order", "extensible"), [("<", False), ("<", True), (">", False)])
def test_wav_of_24_bits(tmp_path, order, extensible):
    counts = np.random.default_rng(0).integers(-(2**23), 2**23, (101, 3))
    write_wav24(tmp_path / "a.wav", counts, 8000, order, extensible)
    assert_array_equal(wavfile.read(tmp_path / "a.wav")[1], counts * 256)
    with open_recording(tmp_path / "a.wav") as reader:
        assert_array_equal(reader.read(), counts.T / 2**23)
        assert_array_equal(reader.read(7, 50), counts.T[:, 7:50] / 2**23)


def test_wav_whose_length_is_in_ds64_or_unknown(tmp_path):
    path = tmp_path / "a.wav"
    wavfile.write(path, 8000, np.arange(4, dtype="i2"))
    raw = path.read_bytes()
    piped = raw[:40] + b"\xff" * 4 + raw[44:]
    ds64 = b"ds64" + struct.pack("<IQQQI", 28, 0, 8, 4, 0)
    for content in (piped, b"RF64" + piped[4:12] + ds64 + piped[12:] + b"LIST\0\0\0\0"):
        path.write_bytes(content)
        assert_array_equal(ff.read(path).data * 2**15, [[0, 1, 2, 3]])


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
