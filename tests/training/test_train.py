import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fastfeat as ff
from fastfeat.evaluation import cross_validation, fit_model
from fastfeat.models import steps
from fastfeat.models.names import MODELS, NETWORKS, make_model
from fastfeat.tables import write_table


@pytest.fixture
def brief_networks(monkeypatch):
    def make_brief(name, seed):
        pytest.importorskip("torch")
        model = make_model(name, seed)
        changes = {"epochs": 1, "batch_size": 4, "n_members": 2}
        names = {key: key.rpartition("__")[2] for key in model.get_params()}
        return model.set_params(**{k: changes[v] for k, v in names.items() if v in changes})

    monkeypatch.setattr(cross_validation, "make_model", make_brief)


def test_the_stored_score_is_that_of_evaluate(table):
    trained = ff.train(table, "knn", features="stats", n_splits=5, seed=3)
    expected = ff.evaluate(table, "knn", features="stats", n_splits=5, seed=3)
    assert trained.score["macro_auroc"]["values"] == expected.macro_auroc.tolist()
    assert expected.headline in str(trained)
    assert trained.trained_on == {"windows": 72, "bearings": 18}
    assert list(trained.settings["features"]) == ["stats"]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_every_named_model_survives_its_file(name, known, unseen, tmp_path, brief_networks):
    features = None if name in NETWORKS else "stats__kurtosis,stats__rms"
    trained = ff.train(known, name, features=features, window="500ms", n_splits=0)
    trained.save(tmp_path / "pump.model")
    loaded = ff.load_model(tmp_path / "pump.model")
    assert loaded.to_dict() == trained.to_dict()
    windows = ff.predict(tmp_path / "pump.model", unseen).windows
    pd.testing.assert_frame_equal(windows, ff.predict(trained, unseen).windows, check_exact=True)
    assert windows["score"].between(0, 1).all()


def test_predict_repeats_the_extraction_of_training(known, unseen, tmp_path):
    families = [ff.Statistics(convention="panic2020"), ff.FaultBands(recipe="vieira2025")]
    options = {"window": 4096, "hop": 3000, "demean": False}
    table, new = (ff.extract(signals, families, **options) for signals in (known, unseen))
    ff.train(table, "logistic", n_splits=0).save(tmp_path / "model")
    direct = fit_model(table, "logistic")
    np.testing.assert_allclose(
        ff.predict(tmp_path / "model", unseen).windows[["score_inner", "score_outer"]],
        direct.predict_proba(new[direct.columns].to_numpy()),
    )


@pytest.mark.parametrize("name", ["table.csv", "table.parquet", "parts"])
def test_a_stored_table_gives_the_model_of_its_recordings(name, known, model, tmp_path):
    ff.extract(known, window="500ms", out=tmp_path / name)
    assert ff.train(tmp_path / name, n_splits=4).to_dict() == model.to_dict()
    with pytest.raises(ValueError, match="a table already: leave out window"):
        ff.train(tmp_path / name, window="1s")


@pytest.mark.slow
def test_eemd_runs_once_whatever_the_splits(known, brief_networks, monkeypatch):
    decomposed = []

    def counted(x, **options):
        decomposed.append(len(x))
        return ff.eemd(x, **options)

    monkeypatch.setattr(steps, "eemd", counted)
    trained = ff.train(known, "kumar", window=2048, n_splits=2)
    assert sum(decomposed) == trained.trained_on["windows"] == 18 * 11
    assert trained.score["n_splits"] == 2


@pytest.mark.slow
def test_a_network_is_evaluated_on_the_splits_of_any_other_model(known, table, brief_networks):
    result = ff.evaluate(known, "Kumar", window="500ms", n_splits=2)
    assert result.splits.digest() == ff.evaluate(table, n_splits=2).splits.digest()
    assert [set(curves) for curves in result.loss_curves] == [{"training", "validation"}] * 2


def test_mixed_rates_are_resampled_to_the_lowest():
    def tones(fs, *frequencies):
        return sum(np.sin(2 * np.pi * f * np.arange(2 * fs) / fs) for f in frequencies)

    recordings = pd.DataFrame(
        {"signal": [tones(4000, 50, 900), tones(1000, 50), tones(2560, 50)], "fs": [4e3, 1e3, 2560]}
    )
    pytest.importorskip("torch")
    recordings = recordings.assign(bearing=["a", "b", "c"], label=["healthy", "inner", "inner"])
    seen = []
    watcher = FunctionTransformer(lambda X: seen.append(X) or X)
    model = make_pipeline(watcher, ff.models.WDCNNClassifier(epochs=1))
    with pytest.warns(UserWarning, match="not saved"):
        ff.train(recordings, model, n_splits=0)
    X = np.concatenate(seen)
    np.testing.assert_allclose(X, np.tile(tones(1000, 50)[:1000], (6, 1)), atol=1e-5)
    with pytest.raises(ValueError, match=r"as a duration, such as '0\.5s'"):
        ff.evaluate(recordings, "wdcnn", window=500)


def test_the_real_recordings_by_their_data_sets_name(data):
    trained = ff.train(data / "cwru", dataset="cwru", n_splits=10)
    assert trained.score["scheme"] == "CWRU protocol"
    assert trained.score["macro_auroc"]["mean"] > 0.85


def test_a_score_is_never_taken_on_seen_bearings(table):
    lone = table[table["bearing"].str.endswith("-1")]
    with pytest.raises(ValueError, match=r"could not be scored.*--n-splits 0"):
        ff.train(lone)
    assert "Not scored" in str(ff.train(lone, n_splits=0))


def test_what_predict_could_not_repeat_is_refused(table, tmp_path):
    with pytest.raises(ValueError, match="did not compute the column 'plant__load'"):
        ff.train(table.assign(plant__load=1.0), "logistic")
    bare = table.copy()
    bare.attrs = {}
    write_table(bare, tmp_path / "bare.parquet")
    table.assign(path="pump.wav").to_csv(tmp_path / "bare.csv", index=False)
    for source in (bare, tmp_path / "bare.parquet", tmp_path / "bare.csv"):
        with pytest.raises(ValueError, match="does not record how it was extracted"):
            ff.train(source)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forrest"}, "no model 'forrest'"),
        ({"model": "wdcnn", "features": "stats"}, "leave out features"),
        ({"n_splits": -1}, "n_splits"),
    ],
)
def test_bad_options_are_refused_before_anything_is_read(options, message):
    with pytest.raises(ValueError, match=message):
        ff.train("no/such/folder", **options)


def test_a_bare_estimator_is_no_trained_model(tmp_path):
    ff.models.save(ff.models.UnitRange(), tmp_path / "step")
    with pytest.raises(ff.ReadError, match="no model from train"):
        ff.load_model(tmp_path / "step")


def test_a_name_means_one_model_in_any_letter_case(table):
    expected = ff.evaluate(table, n_splits=2, tune=True).to_dict()
    assert ff.evaluate(table, " Default", n_splits=2, tune=True).to_dict() == expected


@pytest.mark.filterwarnings("ignore:this model can be used")
def test_n_jobs_limits_a_networks_threads(known):
    torch = pytest.importorskip("torch")
    seen = set()

    class Watched(ff.models.WDCNNClassifier):
        def _represent(self, crops):
            seen.add(torch.get_num_threads())
            return crops

    with threadpool_limits(2):
        trained = ff.train(known, Watched(epochs=1, crop=64), n_splits=1, n_jobs=1)
        ff.predict(trained, known[:1], n_jobs=1)
        assert (seen, torch.get_num_threads()) == ({1}, 2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=5),
        GridSearchCV(SVC(), {"C": [1, 10]}),
        GridSearchCV(SVC(), {"C": [1, 10]}, scoring="roc_auc", cv=StratifiedKFold(2)),
        make_pipeline(SelectKBest(k=3), MLPClassifier(4, max_iter=5)),
        CalibratedClassifierCV(SVC()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_common_scikit_learn_models_survive_their_file(estimator, table, tmp_path):
    trained = ff.train(table, estimator, n_splits=0)
    trained.save(tmp_path / "model")
    windows = ff.predict(tmp_path / "model", table).windows
    pd.testing.assert_frame_equal(windows, ff.predict(trained, table).windows, check_exact=True)


def test_a_model_says_how_often_each_class_was_called_right(table):
    confusion = ff.evaluate(table, features="stats", n_splits=5).confusion
    share = confusion.loc["healthy", "healthy"] / confusion.loc["healthy"].sum()
    assert 0 < share < 1
    assert f"healthy {share:.0%}" in str(ff.train(table, features="stats", n_splits=5))


def test_scores_name_the_likeliest_class_seen_in_training(model):
    scores = [[0.1, 0.4], [0.9, 0.2], [0.6, 1.0], [0.0, 0.0]]
    assert model.likeliest(scores).tolist() == ["healthy", "inner", "outer", "healthy"]


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(FunctionTransformer(lambda X: X), SVC()),
        KNeighborsClassifier(algorithm="kd_tree"),
    ],
)
def test_a_model_that_no_file_can_hold_is_refused_before_it_is_scored(estimator, table, tmp_path):
    calls = []
    with pytest.raises(ValueError, match="a model file"):
        ff.train(table, estimator, out=tmp_path / "model", progress=lambda *c: calls.append(c))
    assert (calls, list(tmp_path.iterdir())) == ([], [])
    with pytest.warns(UserWarning, match="can be used, but not saved"):
        trained = ff.train(table, estimator, n_splits=0)
    assert ff.predict(trained, table).windows["score"].notna().all()


def test_the_default_model_says_which_columns_it_reads_and_leaves_out(table, model):
    with pytest.warns(UserWarning, match="leaves out plant__load"):
        trained = ff.train(table.assign(plant__load=1.0), n_splits=4)
    assert trained.to_dict() == model.to_dict()
    assert "Columns read: " in str(trained)


def test_a_pipeline_that_computes_its_own_features_predicts_from_its_file(known, unseen, tmp_path):
    pipeline = make_pipeline(ff.Statistics(), make_model("logistic"))
    ff.train(known, pipeline, n_splits=0, out=tmp_path / "model")
    expected = ff.predict(ff.train(known, "logistic", features="stats", n_splits=0), unseen)
    found = ff.predict(tmp_path / "model", unseen)
    np.testing.assert_allclose(found.windows["score"], expected.windows["score"], atol=1e-3)
