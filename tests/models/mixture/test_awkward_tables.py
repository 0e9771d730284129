import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from fastfeat.models import MDA, Mclust, MixtureClassifier, Rebmix, make_model
from fastfeat.models.mixture.em import STRUCTURES
from tests.models.mixture.samples import blobs

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ["mclust", "mda", "rebmix", "rebmix-em", "lda", "qda"]
each_model = pytest.mark.parametrize("name", NAMES)
each_density = pytest.mark.parametrize("density", [Mclust((1, 2, 3)), Rebmix()], ids=repr)


@each_density
def test_float32_values_near_9999_and_0(density):
    noise = np.random.default_rng(0).normal(size=(400, 3))
    X = (0.1 * noise + np.repeat([[9999], [0]], 200, axis=0)).astype(np.float32)
    density.fit(X)
    assert density.covariances_.dtype == np.float64
    np.testing.assert_allclose(np.sort(density.means_[:, 0]), [0, 9999], atol=0.03)
    np.testing.assert_allclose(np.linalg.eigvalsh(density.covariances_), 0.01, rtol=0.35)


@each_density
def test_constant_and_collinear_columns_are_modelled_beside_the_rest(density):
    X, _ = blobs()
    wide = np.column_stack([X, np.full(len(X), 0.1), X[:, 0] * 1000 + 5])
    expected = density.fit(X).predict_proba(X)
    np.testing.assert_allclose(density.fit(wide).predict_proba(wide), expected, atol=1e-6)
    np.testing.assert_allclose(density.means_[:, 4], 0.1)
    np.testing.assert_allclose(density.means_[:, 5], density.means_[:, 0] * 1000 + 5)
    units = wide.std(axis=0) + 1
    parts = zip(density.weights_, density.means_, density.covariances_, strict=True)
    heights = sum(
        weight * multivariate_normal(mean / units, cov / np.outer(units, units)).pdf(wide / units)
        for weight, mean, cov in parts
    )
    np.testing.assert_allclose(density.score_samples(wide), np.log(heights / units.prod()))


@each_model
def test_units_and_redundant_columns_change_no_posterior(name):
    X, y = blobs(gap=1.5)
    expected = make_model(name).fit(X, y).predict_proba(X)
    scaled = X * [1e-150, 1, 1e9, 1e160]
    wide = np.column_stack([scaled, np.full(len(X), 0.1), X[:, 1] + 5])
    model = make_model(name).fit(wide, y)
    wide[:, 4] = 1e6
    np.testing.assert_allclose(model.predict_proba(wide), expected, atol=1e-4)


@each_model
def test_a_column_that_spans_many_decades(name):
    X, y = blobs()
    X[:, 0] = 10.0 ** (X[:, 0] * 0.6)
    assert make_model(name).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


@each_model
def test_fewer_rows_than_columns(name):
    X, y = blobs(sizes=(100, 100), d=30, gap=3)
    model = make_model(name).fit(X[::12], y[::12])
    assert model.score(X, y) > 0.9
    for density in getattr(model, "densities_", []):
        assert np.linalg.eigvalsh(density.covariances_).min() > 0.01


def test_barely_more_rows_than_columns_are_not_memorised():
    X, y = blobs(sizes=(100, 100), d=30, gap=3)
    assert make_model("mclust").fit(X[::3], y[::3]).score(X, y) > 0.95


@each_model
def test_a_class_of_one_row_and_a_column_that_is_the_label(name):
    X, y = blobs(sizes=(60, 60, 1))
    X = np.column_stack([X, y])
    assert make_model(name).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "density", [Mclust(2, structures="VVV"), Mclust(2, structures="VVI"), Rebmix()], ids=repr
)
def test_a_component_that_collapses_on_repeated_rows_is_dropped(density):
    X = np.concatenate([blobs(sizes=(200,))[0], np.full((30, 4), 6.0)])
    assert np.linalg.eigvalsh(density.fit(X).covariances_).min() > 0.01


@each_model
def test_rows_far_from_every_class_get_posteriors(name):
    X, y = blobs()
    shares = make_model(name).fit(X, y).predict_proba([[1e4] * 4, [1e300, -1e300, 0, 0]])
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@settings(max_examples=25)
@given(
    st.integers(2, 40), st.integers(1, 6), st.sampled_from([1, 2, 3, 1000]), st.integers(0, 10**6)
)
@pytest.mark.slow
def test_small_coarse_tables_never_give_nan(n, d, levels, seed):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(n, d)) * 10.0 ** random.integers(-6, 7, d)
    y = np.arange(n) % 2
    standardize = bool(seed % 2)
    densities = [Mclust(3, structures=name, standardize=standardize) for name in STRUCTURES]
    densities += [Rebmix(standardize=standardize), Rebmix(em=None, standardize=standardize)]
    for density in densities:
        assert np.isfinite(density.fit(X).score_samples(X + 1)).all()
        assert np.isfinite(density.covariances_).all()
        assert density.weights_.sum() == pytest.approx(1)
    for model in MDA(), MDA(covariance="diag"), MixtureClassifier():
        assert np.isfinite(model.fit(X, y).decision_function(X + 1)).all()
