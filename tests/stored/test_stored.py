"""Files of every format that fastfeat has written still open, whole. Each folder is one format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import fastfeat as ff
from tests.stored import write_pipelines, write_sklearn
from tests.stored.write import FEATURE_MODELS, scores


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]")), ids=lambda path: path.name)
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
    assert result.macro_auroc == pytest.approx(expected["macro_auroc"], abs=1e-3)


# scikit-learn warns if it has been upgraded since.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", [*FEATURE_MODELS, "kumar"])
def test_models(folder, expected, name):
    if name == "kumar":
        pytest.importorskip("torch")
    model = ff.load_model(folder / f"{name}.model")
    found = scores(model, ff.tables.read_table(folder / "table.parquet"))
    np.testing.assert_allclose(found, expected["scores"][name], atol=1e-5)


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("*-pipelines")), ids=lambda path: path.name
)
def pipelines(request):
    return request.param


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", [*write_pipelines.pipelines(), "wdcnn"])
def test_pipelines_give_their_old_results_also_when_saved_again(pipelines, name, tmp_path):
    expected = json.loads((pipelines / "expected.json").read_text())[name]
    windows, path = write_pipelines.WINDOWS, pipelines / f"{name}.model"
    if name == "wdcnn":
        pytest.importorskip("torch")
        model, windows = ff.load_model(path).estimator, windows - windows.mean(axis=1)[:, None]
    else:
        model = ff.models.load(path)
    ff.models.save(model, tmp_path / "again")
    # These windows have no noise, so the floor under their fault lines is float32's rounding. That
    # moves a probability by up to 3e-5 between SIMD builds, in the version that stored it too.
    atol = 1e-4 if name in ("fault-bands", "union") else 1e-5
    for own in (model, ff.models.load(tmp_path / "again")):
        np.testing.assert_allclose(own.predict_proba(windows), expected, atol=atol)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", write_sklearn.estimators())
def test_estimators_of_an_older_scikit_learn(name, tmp_path):
    folder = Path(__file__).parent / "sklearn-1.9"
    model = ff.models.load(folder / f"{name}.model")
    expected = json.loads((folder / "expected.json").read_text())[name]
    assert clone(model).get_params().keys() == write_sklearn.estimators()[name].get_params().keys()
    assert type(model).__name__ in repr(model)
    ff.models.save(model, tmp_path / "again")
    for own in (model, ff.models.load(tmp_path / "again")):
        np.testing.assert_allclose(own.predict_proba(write_sklearn.UNSEEN), expected, atol=1e-12)


def test_splitters(pipelines):
    protocol, leaky = ff.models.load(pipelines / "splitters.model")
    assert repr(protocol) == repr(ff.evaluation.Protocol("cwru", 4))
    assert repr(leaky) == repr(ff.evaluation.LeakySplit("window", 3))


def test_splits_of_a_table_with_typed_labels():
    folder = Path(__file__).parent / "1-typed-labels"
    table = ff.tables.read_table(folder / "table.csv")
    stored = json.loads((folder / "splits.json").read_text())["splits"]
    result = ff.evaluate(table, cv=folder / "splits.json")
    assert result.labels == ["inner"]
    for entry, (_, test) in zip(stored, result.splits, strict=True):
        assert [row for ends in entry["test"] for row in range(*ends)] == test.tolist()
    with pytest.raises(ff.ReadError, match="another table"):
        ff.evaluate(table[::-1], cv=folder / "splits.json")
