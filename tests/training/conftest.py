import pytest

import fastfeat as ff


def fleet(seed, n_bearings, **options):
    return ff.datasets.simulated(
        **{"labels": ("healthy", "inner", "outer"), "rpms": (1800,), "duration": 2.0} | options,
        n_bearings=n_bearings,
        severity=(0.8, 1.0),
        seed=seed,
    )


@pytest.fixture(scope="session")
def known():
    """Labelled recordings in memory."""
    return fleet(seed=0, n_bearings=6)


@pytest.fixture(scope="session")
def unseen():
    """Recordings of other bearings."""
    return fleet(seed=1, n_bearings=2)


@pytest.fixture(scope="session")
def table(known):
    return ff.extract(known, window="500ms")


@pytest.fixture(scope="session")
def model(table):
    return ff.train(table, n_splits=4)


@pytest.fixture(scope="session")
def network(known):
    pytest.importorskip("torch")
    estimator = ff.models.WDCNNClassifier("envelope", epochs=8, batch_size=16, learning_rate=0.01)
    return ff.train(known, estimator, window=6000, n_splits=0)
