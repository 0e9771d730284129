import itertools

import numpy as np
import pytest

from fastfeat.models import make_model

pytest.importorskip("torch")

import torch
from scipy.signal import hilbert

from fastfeat.models.names import NETWORKS
from fastfeat.models.nn import BiGRUClassifier, WDCNNClassifier
from fastfeat.models.nn.bigru import Dropout
from fastfeat.models.nn.wdcnn import WideKernelNetwork

NOISE = np.random.default_rng(0).standard_normal((4, 2, 64))
CLASSES = [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("cell", "directions", "batch_norm", "n_layers"),
    list(itertools.product(["gru", "lstm"], [1, 2], [False, True], [1, 4])),
)
@pytest.mark.slow
def test_each_baseline_has_the_textbook_number_of_weights(cell, directions, batch_norm, n_layers):
    model = BiGRUClassifier(
        cell=cell,
        bidirectional=directions == 2,
        batch_norm=batch_norm,
        n_layers=n_layers,
        hidden_size=5,
        step=32,
        epochs=1,
        batch_size=2,
    ).fit(NOISE, CLASSES)
    gates, width = {"gru": 3, "lstm": 4}[cell], 5 * directions
    inputs = [2 * 32] + [width] * (n_layers - 1)
    recurrent = sum(gates * width * (size + 5 + 2) for size in inputs)
    # Scale, shift, running mean and variance, and a count of batches.
    norms = batch_norm * n_layers * (4 * width + 1)
    assert sum(w.size for w in model.weights_.values()) == recurrent + norms + 3 * (width + 1)


def test_wdcnn_has_the_published_layer_sizes():
    values, sizes = torch.zeros(2, 1, 1, 2048), []
    for layer in WideKernelNetwork(1, 2048, 10).features:
        values = layer(values)
        if isinstance(layer, torch.nn.MaxPool2d):
            sizes.append((values.shape[3], values.shape[1]))
    assert sizes == [(64, 16), (32, 32), (16, 64), (8, 64), (3, 64)]


@pytest.mark.parametrize("points", [16, 17, 100, 511, 769, 1025, 6000])
def test_wdcnn_takes_any_length(points):
    assert WideKernelNetwork(2, points, 3)(torch.zeros(2, 2, points)).shape == (2, 3)


def test_wdcnn_sees_the_spectrum_or_the_envelope_spectrum():
    def seen(*arguments, **options):
        model = WDCNNClassifier(*arguments, **options, epochs=1, batch_size=2).fit(NOISE, CLASSES)
        return model._represent(NOISE)

    np.testing.assert_allclose(seen("spectrum"), abs(np.fft.rfft(NOISE))[..., 1:])
    spectrum = np.fft.rfft(NOISE)
    spectrum[..., :8] = spectrum[..., 25:] = 0
    envelope = abs(hilbert(np.fft.irfft(spectrum)))
    expected = abs(np.fft.rfft(envelope))[..., 1:] * 2 / 64
    np.testing.assert_allclose(seen("envelope", band=(1 / 8, 3 / 8))[..., :-1], expected[..., :-1])
    with pytest.raises(ValueError, match="representation must be"):
        seen("cepstrum")
    with pytest.raises(ValueError, match="at least 32 samples, got 20"):
        seen(crop=20)


def test_random_gain_covers_its_range():
    model = WDCNNClassifier(gain=4, epochs=1).fit(NOISE, CLASSES)
    model.offset_[:], model.scale_[:] = 0, 1
    batches = model._batches(np.ones((4, 2, 64)), np.eye(4), np.arange(4), np.random.default_rng(0))
    gains = torch.cat([inputs[:, 0, 0] for inputs, _ in batches])
    np.testing.assert_allclose(np.quantile(gains, [0, 0.5, 1]), [1 / 4, 1, 4], rtol=0.15)


def test_vieiras_preset_draws_a_normal_gain():
    model = WDCNNClassifier.preset("vieira2025", epochs=1).fit(NOISE, CLASSES)
    assert (model.learning_rate, model.batch_size, model.crop) == (1e-4, 32, 12_000)
    model.offset_[:], model.scale_[:] = 0, 1
    rows, rng = np.zeros(5000, dtype=int), np.random.default_rng(0)
    batches = model._batches(np.ones((4, 2, 64)), np.eye(4), rows, rng)
    gains = torch.cat([inputs[:, 0, 0] for inputs, _ in batches])
    assert (gains.mean(), gains.std()) == pytest.approx((1, 0.7), abs=0.03)


def test_dropout_drops_its_share_and_keeps_the_mean_in_training_only():
    dropout, ones = Dropout(0.2), torch.ones(100_000)
    assert (dropout(ones) == 0).double().mean() == pytest.approx(0.2, abs=0.01)
    assert dropout(ones).mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)


def test_the_preset_is_the_papers():
    network = make_model("kumar", seed=3)[-1]
    assert (network.learning_rate, network.loss, network.epochs) == (0.01, "squared_error", 50)
    assert (network.batch_size, network.dropout, network.validation_fraction) == (50, 0.2, 0.02)
    assert network.random_state == 3
    assert BiGRUClassifier.preset("kumar2025", epochs=2).epochs == 2
    with pytest.raises(ValueError, match="kumar2025"):
        BiGRUClassifier.preset("kumar")


def test_every_name_is_a_different_model():
    assert len({repr(make_model(name)) for name in NETWORKS}) == len(NETWORKS)
    with pytest.raises(ValueError, match="wdcnn-envelope"):
        make_model("resnet")
