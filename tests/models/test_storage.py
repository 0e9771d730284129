import json
import pickle
import pkgutil
import warnings
import zipfile

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastfeat as ff
from fastfeat.errors import ReadError
from fastfeat.features import FAMILIES
from fastfeat.models import storage
from fastfeat.models.steps import UnitRange

X = np.random.default_rng(0).standard_normal((40, 4))


@pytest.fixture
def forest():
    return make_pipeline(UnitRange(), RandomForestClassifier(3, random_state=0)).fit(X, X[:, 0] > 0)


@pytest.fixture
def saved(forest, tmp_path):
    storage.save(forest, tmp_path / "new" / "forest.model", about={"pump": 7})
    return tmp_path / "new" / "forest.model"


def edit(path, entry, old, new):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in entries[entry]
    entries[entry] = entries[entry].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def save_unchecked(estimator, path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage, "check_trees", lambda _: None)
        storage.save(estimator, path)


def test_round_trip(forest, saved):
    loaded, about = storage.read(saved)
    np.testing.assert_array_equal(loaded.predict_proba(X), forest.predict_proba(X))
    assert about == {"pump": 7}
    assert json.loads(zipfile.ZipFile(saved).read("fastfeat.json"))["format"] == 2


def test_a_newer_format_is_refused_before_its_types_are_looked_at(saved):
    edit(saved, "fastfeat.json", '"format": 2', '"format": 3')
    edit(saved, "schema.json", "UnitRange", "StepOfTheFuture")
    with pytest.raises(ReadError, match=r"model format 3.*upgrade fastfeat"):
        storage.load(saved)


def test_a_foreign_module_is_not_even_imported(saved, tmp_path, monkeypatch):
    (tmp_path / "plugin.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    edit(saved, "schema.json", "fastfeat.models.steps", "plugin")
    with pytest.raises(ReadError, match=r"plugin\.UnitRange"):
        storage.load(saved)
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize("name", ["_as_modes", "Iterator"])
def test_functions_and_imported_names_of_our_modules_are_not_trusted(saved, name):
    edit(saved, "schema.json", "UnitRange", name)
    with pytest.raises(ReadError, match="runs no code"):
        storage.load(saved)


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match=r"this model has .*\.edit"):
        storage.save(FunctionTransformer(edit), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**6), ("feature", 4)]
)
def test_a_tree_that_points_outside_itself_is_refused(forest, tmp_path, field, value):
    getattr(forest[-1].estimators_[2].tree_, field)[0] = value
    save_unchecked(forest, tmp_path / "model")
    with pytest.raises(ReadError, match="decision trees is damaged"):
        storage.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("field", "value"), [("left", 0), ("right", 10**6), ("feature_idx", 4), ("is_categorical", 1)]
)
def test_so_is_a_boosted_one(tmp_path, field, value):
    boosted = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2).fit(
        X, X[:, 0] > X[0, 0]
    )
    boosted._predictors[1][0].nodes[field][0] = value
    with pytest.raises(ValueError, match="trees"):
        storage.save(boosted, tmp_path / "model")
    save_unchecked(boosted, tmp_path / "model")
    with pytest.raises(ReadError, match="trees"):
        storage.load(tmp_path / "model")


def test_other_files_are_refused_by_name(forest, saved):
    good = saved.read_bytes()
    holed = good[:200] + bytes(200) + good[400:]
    for content in (b"", pickle.dumps(forest), good[: len(good) // 2], holed):
        saved.write_bytes(content)
        with pytest.raises(ReadError, match=r"forest\.model"):
            storage.load(saved)
    with pytest.raises(ReadError, match="no such model file"):
        storage.load(saved.parent)


def test_the_size_limit(saved, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 1000)
    with pytest.raises(ReadError, match="limit of 1,000 bytes"):
        storage.load(saved)


def test_only_a_model_is_replaced_unasked(forest, saved):
    storage.save(forest, saved, about={"pump": 8})
    assert storage.read(saved)[1] == {"pump": 8}
    saved.write_text("a recording")
    with pytest.raises(FileExistsError, match="--overwrite"):
        storage.save(forest, saved)
    assert saved.read_text() == "a recording"
    storage.save(forest, saved, overwrite=True)
    assert storage.read(saved)[1] is None


def test_a_class_is_found_wherever_the_file_says_it_was(forest, saved):
    edit(saved, "schema.json", "fastfeat.models.steps", "fastfeat.long.gone")
    np.testing.assert_array_equal(storage.load(saved).predict_proba(X), forest.predict_proba(X))


def test_the_table_of_classes_is_right_and_has_every_public_estimator():
    pytest.importorskip("torch")
    listed = [pkgutil.resolve_name(f"fastfeat.{path}") for path in storage.CLASSES.values()]
    for kind, path in zip(listed, storage.CLASSES.values(), strict=True):
        assert f"{kind.__module__}.{kind.__name__}" == f"fastfeat.{path}"
        assert storage.CLASSES[kind.__name__] == path
    public = [getattr(ff.models, name) for name in ff.models.__all__]
    assert {kind for kind in public if isinstance(kind, type)} <= set(listed)


@pytest.mark.parametrize("family", FAMILIES.values())
def test_every_family_survives_its_file(family, tmp_path):
    known = {"fs": 4096, "rpm": 1800, "geometry": ff.Geometry(9, 7.94, 39.04), "n_members": 2}
    step = family()
    step.set_params(**{name: known[name] for name in step.get_params() if name in known})
    storage.save(step, tmp_path / "model")
    windows = 5 + np.random.default_rng(0).standard_normal((2, 4096))
    np.testing.assert_array_equal(
        storage.load(tmp_path / "model").transform(windows), step.transform(windows)
    )


def test_a_cross_validated_regression_of_scikit_learn_1_7_still_scores(tmp_path):
    from sklearn.linear_model import LogisticRegressionCV

    X = np.random.default_rng(0).normal(size=(40, 2))
    with warnings.catch_warnings(action="ignore"):
        fitted = LogisticRegressionCV(Cs=2, cv=2).fit(X, X[:, 0] > 0)
    expected, fitted.l1_ratios = fitted.predict_proba(X), None  # That version's default.
    ff.models.save(fitted, tmp_path / "old")
    np.testing.assert_array_equal(ff.models.load(tmp_path / "old").predict_proba(X), expected)
