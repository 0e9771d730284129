import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastfeat.models.logistic import Logistic


def problem(rows, columns, gap, seed=0):
    """Heavy tails, far-off means, a repeated column and a constant one."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 4 == 0
    X = rng.standard_t(3, (rows, columns)) + gap * y[:, None]
    X = X * 10 ** rng.uniform(-6, 6, columns) + rng.normal(size=columns)
    return np.column_stack([X, X[:, 0], np.full(rows, 0.1)]), y


def assert_matches_scikit_learn(X, y, C):
    solver = LogisticRegression(alpha=1 / C, solver="newton-cholesky", tol=1e-12, max_iter=500)
    expected = make_pipeline(StandardScaler(), solver).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(Logistic(C).fit(X, y).predict_proba(X), expected, atol=1e-3)


@given(
    st.integers(5, 300),
    st.sampled_from([1, 3, 20, 60, 170]),
    st.sampled_from([0, 1, 30]),
    st.sampled_from([0.001, 1, 100]),
    st.integers(0, 99),
)
def test_it_finds_scikit_learns_optimum(rows, columns, gap, C, seed):
    assert_matches_scikit_learn(*problem(rows, columns, gap, seed), C)


def test_a_large_table_has_the_same_optimum():
    assert_matches_scikit_learn(*problem(80_000, 52, 0.1), C=1)


def test_labels_are_fitted_independently():
    X, y = problem(100, 3, 1)
    Y = np.column_stack([y, np.arange(100) % 3 == 0])
    alone = np.column_stack([Logistic().fit(X, own).decision_function(X) for own in Y.T])
    np.testing.assert_allclose(Logistic().fit(X, Y).decision_function(X), alone, atol=1e-6)


def test_calibration_keeps_the_ranking_and_recovers_the_true_odds():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.2
    X = (rng.normal(size=4000) + 2 * y)[:, None]
    shrunk = Logistic(1e-4).fit(X, y)
    calibrated = Logistic(1e-4, calibrate=True).fit(X, y)
    assert not shrunk.predict(X).any()
    assert (calibrated.coef_[0, 0], calibrated.intercept_[0]) == pytest.approx(
        (2, np.log(0.25) - 2), abs=0.2
    )


@pytest.mark.parametrize("gap", [0.5, 1e6])
@pytest.mark.parametrize("n_positive", [1, 500])
def test_calibration_equals_scikit_learns(gap, n_positive):
    y = np.arange(1000) < n_positive
    X = (np.random.default_rng(0).normal(size=1000) + gap * y)[:, None]
    plain = FrozenEstimator(Logistic().fit(X, y))
    rows = np.arange(1000)
    expected = CalibratedClassifierCV(plain, cv=[(rows, rows)]).fit(X, y).predict_proba(X)
    found = Logistic(calibrate=True).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@parametrize_with_checks([Logistic(), Logistic(calibrate=True)])
def test_it_is_a_scikit_learn_classifier(estimator, check):
    if check.func.__name__ != "check_array_api_input":
        check(estimator)
