"""Files of every format that fastfeat has written still open, whole. Each folder is one format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastfeat as ff
from tests.stored.write import FEATURE_MODELS, scores


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def folder(request):
    return request.param


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "parts"])
def test_tables(folder, expected, name):
    table = ff.tables.read_table(folder / name)
    assert list(table.shape) == expected["shape"]
    assert table.filter(like="__").sum().to_dict() == pytest.approx(expected["sums"], rel=1e-12)
    assert table.attrs["fastfeat"]["settings"]["window"] == "1s"


def test_a_folder_of_parts_takes_new_recordings(folder, expected, tmp_path):
    new = ff.datasets.simulated(labels=["ball"], n_bearings=1, rpms=[1800])
    summary = ff.extract(new, out=shutil.copytree(folder / "parts", tmp_path / "parts"))
    assert (summary.reused, summary.computed) == (expected["shape"][0], 4)


def test_splits(folder, expected):
    splits = folder / "splits.json"
    result = ff.evaluate(folder / "table.parquet", "logistic", splits, features="stats")
    assert result.macro_auroc.tolist() == expected["macro_auroc"]


# scikit-learn warns if it has been upgraded since.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", [*FEATURE_MODELS, "kumar"])
def test_models(folder, expected, name):
    if name == "kumar":
        pytest.importorskip("torch")
    model = ff.load_model(folder / f"{name}.model")
    found = scores(model, ff.tables.read_table(folder / "table.parquet"))
    np.testing.assert_allclose(found, expected["scores"][name], atol=1e-5)
