"""Apart from CWRU, the files are written here in the layouts that the publishers document."""

import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal

import fastfeat as ff
from fastfeat.signal.geometry import as_geometry

SIGNAL = np.random.default_rng(0).normal(size=5000)


def save(path, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    scipy.io.savemat(path, variables, oned_as="column")


def signal_of(row):
    return ff.read(row.path, row.fs, channels=[row.channel]).data[0]


def facts(manifest, *columns):
    return list(manifest[list(columns)].itertuples(index=False, name=None))


def test_cwru(data):
    manifest = ff.datasets.resolve_source(data / "cwru", "CWRU")
    chosen = manifest[manifest["file"].isin([97, 144, 174, 189, 279, 3001])]
    assert facts(chosen, "file", "channel", "fs", "rpm", "geometry", "bearing", "label") == [
        (97, "DE", 48_000, 1797, "6205", "DE-healthy", "healthy"),
        (97, "FE", 48_000, 1797, "6203", "FE-healthy", "healthy"),
        (144, "DE", 12_000, 1797, "6205", "DE-outer-007", "outer"),
        (144, "FE", 12_000, 1797, "6203", "FE-healthy", "healthy"),
        (174, "DE", 48_000, 1797, "6205", "DE-inner-014", "inner"),
        (174, "FE", 48_000, 1797, "6203", "FE-healthy", "healthy"),
        (189, "DE", 48_000, 1797, "6205", "DE-ball-014", "ball"),
        (279, "DE", 12_000, 1772, "6205", "DE-healthy", "healthy"),
        (279, "FE", 12_000, 1772, "6203", "FE-inner-007", "inner"),
        (3001, "DE", 12_000, 1797, "6205", "DE-inner-028", "inner"),
    ]
    assert manifest["bearing"].nunique() == 21
    assert all(len(signal_of(row)) > 60_000 for row in manifest.itertuples())


def test_cwru_takes_a_files_own_record(tmp_path):
    other = {f"X098_{end}_time": -SIGNAL for end in ("DE", "FE")}
    save(tmp_path / "normal/99.mat", **other, X099_DE_time=SIGNAL, X099_FE_time=SIGNAL)
    assert_array_equal(
        [signal_of(r) for r in ff.datasets.cwru(tmp_path).itertuples()], [SIGNAL] * 2
    )


def test_cwru_downloads_are_checked(data, tmp_path):
    served, real = tmp_path / "served", (data / "cwru/3001.mat").read_bytes()
    served.mkdir()
    (served / "3001.mat").write_bytes(real)
    (served / "105.mat").write_text("<html>Sign in</html>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    root = tmp_path / "cwru"
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            assert ff.datasets.download_cwru(root, [3001], url=url)["file"].tolist() == [3001]
            (root / "3001.mat").write_bytes(real[:999])
            with pytest.raises(ValueError, match="SHA256"):
                ff.datasets.download_cwru(root, [3001, 105], url=url)
            with pytest.raises(ValueError, match=r"got \[1\]"):
                ff.datasets.download_cwru(root, [1], url=url)
        finally:
            server.shutdown()
    assert [path.read_bytes() == real for path in root.iterdir()] == [True]


def test_uored(tmp_path):
    matrix = np.zeros((5000, 5))
    matrix[:, 0], matrix[:, 1], matrix[0, 2:4] = SIGNAL, -SIGNAL, (1785, 400)
    save(tmp_path / "3_MatLab_Raw_Data_Files (.mat)/1_Healthy/H_12_0.mat", H_12_0=matrix)
    folder = tmp_path / "1_CSV_Raw_Data_Files (.csv)"
    folder.mkdir()
    names = ["Accelerometer", "Acoustic", "Speed", "Load", "Temperature Difference"]
    for name in ("H_12_0.csv", "B_12_2.csv"):
        pd.DataFrame(matrix, columns=names).to_csv(folder / name, index=False, encoding="utf-8-sig")
    manifest = ff.datasets.uored(tmp_path)
    assert facts(manifest, "bearing", "label", "fault", "stage", "rpm", "fs") == [
        ("12", "ball", "ball", 2, 1785, 42_000),
        ("12", "healthy", "ball", 0, 1785, 42_000),
    ]
    assert as_geometry(manifest["geometry"][0]).bpfo == pytest.approx(3.0498, abs=1e-4)
    assert_array_equal([signal_of(row) for row in manifest.itertuples()], [SIGNAL] * 2)


def test_paderborn(tmp_path):
    fields = [(name, object) for name in ("Name", "Data", "Raster", "Unit")]
    channels = [
        ("force", SIGNAL[:313], "Mech_4kHz", ""),
        ("phase_current_1", -SIGNAL, "HostService", ""),
        ("vibration_1", SIGNAL, "HostService", ""),
    ]
    axes = [("", np.arange(5000) ** 1.5, "HostService", "")]
    struct = {"Info": {"Revision": 1}, "X": np.array(axes, fields), "Y": np.array(channels, fields)}
    for name in ("N09_M07_F10_KA04_3", "N15_M07_F04_K001_20", "N15_M01_F10_KB23_1"):
        save(tmp_path / name.split("_")[3] / f"{name}.mat", **{name: struct})
    manifest = ff.datasets.paderborn(tmp_path)
    assert facts(manifest, "bearing", "label", "damage", "rpm", "condition", "repetition") == [
        ("KA04", "outer", "real", 900, "N09_M07_F10", 3),
        ("KB23", "inner+outer", "real", 1500, "N15_M01_F10", 1),
        ("K001", "healthy", "none", 1500, "N15_M07_F04", 20),
    ]
    assert [round(as_geometry(g).bpfo, 4) for g in manifest["geometry"]] == [3.0543, 3.0706, 3.0706]
    assert_array_equal([signal_of(row) for row in manifest.itertuples()], [SIGNAL] * 3)


def test_hust_keeps_a_bad_file_for_the_batch_to_list(tmp_path):
    save(tmp_path / "IO502.mat", data=SIGNAL, fs=24.5, ru=SIGNAL[:3000], rpm=np.arange(3000.0))
    (tmp_path / "N800.mat").write_bytes(b"\0" * 999)
    manifest = ff.datasets.hust(tmp_path)
    assert facts(manifest.fillna(0), "bearing", "label", "rpm", "fs", "load") == [
        ("IO-6205", "inner+outer", 1470, 51_200, 200),
        ("N-6208", "healthy", 0, 51_200, 0),
    ]
    assert [round(as_geometry(g).bpfo, 4) for g in manifest["geometry"]] == [3.5883, 3.6]
    assert_array_equal(signal_of(manifest.iloc[0]), SIGNAL)


def test_ottawa_takes_its_speed_from_the_encoder(tmp_path):
    pulses = 5.0 * (np.arange(5000) / 200_000 * 20 * 1024 % 1 > 0.5)
    save(tmp_path / "5 Data collected/C-B-2.mat", Channel_1=SIGNAL, Channel_2=pulses)
    (row,) = ff.datasets.ottawa(tmp_path).itertuples()
    assert (row.label, row.condition, row.repetition) == ("inner+outer+ball", "falling", 2)
    assert row.rpm == pytest.approx(1200, rel=0.003)
    assert_array_equal(signal_of(row), SIGNAL)


def test_a_wrong_name_or_folder(tmp_path):
    with pytest.raises(ValueError, match="one of cwru, uored"):
        ff.datasets.resolve_source(tmp_path, "cwr")
    with pytest.raises(ValueError, match=r"no file named like 105\.mat"):
        ff.datasets.cwru(tmp_path)
