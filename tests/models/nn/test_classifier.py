import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

from fastfeat.models import storage
from fastfeat.models.nn import BiGRUClassifier, WDCNNClassifier

SmallGRU = partial(BiGRUClassifier, n_layers=1, hidden_size=16, step=16, crop=96, batch_size=16)
SmallCNN = partial(WDCNNClassifier, crop=128, batch_size=16, learning_rate=0.01)
TONES = np.array([0.03, 0.11, 0.29])
CLASSES = np.array(["low", "middle", "high"])


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(params=[SmallGRU, SmallCNN], ids=["gru", "wdcnn"])
def network(request):
    return request.param


def tones(present, seed=0, n=256):
    """A window for each row of a 0/1 matrix, with those tones at random phases, in noise."""
    rng = np.random.default_rng(seed)
    waves = np.sin(2 * np.pi * (TONES[:, None] * np.arange(n) + rng.random((len(present), 3, 1))))
    return (present[..., None] * waves).sum(axis=1) + 0.2 * rng.standard_normal((len(present), n))


def three_classes(seed=0, rows=60):
    codes = np.arange(rows) % 3
    return tones(np.eye(3)[codes], seed), CLASSES[codes]


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_learns_classes(network, loss):
    model = network(epochs=8, loss=loss).fit(*three_classes())
    X, y = three_classes(seed=1)
    assert model.score(X, y) > 0.95
    assert list(model.classes_) == sorted(CLASSES)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    losses = model.loss_curves_["training"]
    assert len(losses) == 8
    assert losses[-1] < losses[0] / 2


def test_learns_labels_that_occur_together_or_not_at_all(network):
    labels = np.random.default_rng(0).integers(2, size=(200, 3))
    model = network(epochs=10).fit(tones(labels), labels)
    assert (model.predict(tones(labels, seed=1)) == labels).mean() > 0.95


def test_a_single_label_stays_a_column():
    labels = np.eye(3, dtype=int)[np.arange(30) % 3]
    model = SmallCNN(epochs=4).fit(tones(labels), labels[:, :1])
    np.testing.assert_array_equal(model.predict(tones(labels, seed=1)), labels[:, :1])


def test_reads_every_channel_whatever_its_units(network):
    def with_loud_noise(X, y):
        noise = 1e4 + 1e3 * np.random.default_rng(2).standard_normal(X.shape)
        return np.stack([noise, 1e-6 * X], axis=1), y

    model = network(epochs=12).fit(*with_loud_noise(*three_classes(rows=150)))
    assert model.score(*with_loud_noise(*three_classes(seed=1))) > 0.9


def test_the_seed_alone_decides_the_result_also_on_threads(network):
    X, y = three_classes()

    def fit(seed):
        return network(epochs=2, random_state=seed).fit(X, y).predict_proba(X)

    before, state = X.copy(), torch.get_rng_state()
    alone = fit(1)
    with ThreadPoolExecutor(3) as pool:
        first, other, second = pool.map(fit, [1, 2, 1])
    np.testing.assert_array_equal(first, alone)
    np.testing.assert_array_equal(second, alone)
    assert not np.allclose(other, alone)
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(X, before)


def test_a_window_is_judged_alone_and_to_its_last_sample(network):
    X, y = three_classes()
    model = network(epochs=1).fit(X, y)
    together = model.predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X[7:8]), together[7:8], atol=1e-5)
    X[:, -1] += 50
    assert not np.allclose(model.predict_proba(X), together, atol=1e-3)


def test_held_out_bearings_do_not_touch_the_weights():
    X, y = three_classes()
    bearings = np.array([f"b{row % 12}" for row in range(len(y))])
    model = SmallCNN(epochs=2, validation_fraction=0.25).fit(X, y, groups=bearings)
    held = model.validation_rows_
    assert sorted(set(y[held])) == sorted(CLASSES)
    assert not set(bearings[held]) & set(np.delete(bearings, held))

    X[held] = 100 * X[held] + 7
    again = clone(model).fit(X, y, groups=bearings)
    np.testing.assert_equal(again.weights_, model.weights_)
    assert again.loss_curves_["validation"] != model.loss_curves_["validation"]


def test_early_stopping_goes_back_to_the_best_epoch():
    X, y = three_classes()
    y = np.random.default_rng(0).permutation(y)
    model = SmallCNN(epochs=40, patience=3).fit(X, y)
    losses, held = model.loss_curves_["validation"], model.validation_rows_
    assert len(losses) == np.argmin(losses) + 1 + 3 < 40
    assert log_loss(y[held], model.predict_proba(X[held])) == pytest.approx(min(losses), rel=1e-4)


def test_early_stopping_never_falls_back_on_seen_bearings():
    X, y = three_classes()
    with pytest.raises(ValueError, match="a class with two bearings"):
        SmallCNN(patience=3).fit(X, y, groups=y)


def test_progress(capsys):
    calls = []
    model = SmallCNN(epochs=2, verbose=True)
    model.fit(*three_classes(), progress=lambda *done: calls.append(done))
    assert calls == [(1, 2), (2, 2)]
    last = model.loss_curves_["training"][-1]
    assert capsys.readouterr().err.endswith(f"epoch 2/2: training loss {last:.4f}\n")


def test_saved_and_loaded(network, tmp_path):
    X, y = three_classes()
    model = network(epochs=1).fit(X, y)
    storage.save(model, tmp_path / "network")
    loaded = storage.load(tmp_path / "network")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.loss_curves_ == model.loss_curves_


def test_works_inside_scikit_learn():
    assert cross_val_score(SmallCNN(epochs=5), *three_classes(), cv=2).min() > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"cell": "rnn"},
        {"loss": "hinge"},
        {"n_layers": 0},
        {"dropout": 1},
        {"epochs": 2.5},
        {"batch_size": 1},
        {"crop": 0},
        {"gain": -1},
        {"learning_rate": 0},
        {"validation_fraction": 1},
        {"patience": 0},
        {"device": "abacus"},
        {"device": "cuda:99"},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SmallGRU(**options).fit(*three_classes())


def test_bad_input_is_refused():
    X, y = three_classes()
    model = SmallCNN(epochs=1)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match="time on the last axis"):
        model.fit(X[..., None], y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.where(X > 1, np.nan, X), y)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[::3], y[::3])
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.fit(X, y, groups=y[1:])
    with pytest.raises(ValueError, match=r"shape \(1, 256\), got \(1, 200\)"):
        model.fit(X[:, None], y).predict(X[:, None, :200])


def test_without_torch_only_the_networks_are_missing():
    script = """
import sys

class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, NoTorch())
import fastfeat as ff, fastfeat.models.steps
ff.train, ff.predict, ff.models.make_model("forest")
try:
    ff.models.WDCNNClassifier
except ImportError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install '.[nn]'" in done.stdout, done.stderr
