import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import estimator_checks_generator

import fastfeat as ff
from fastfeat.models import MDA, Mclust, MixtureClassifier, Rebmix, make_model
from tests.models.mixture.samples import blobs

NAMES = ["mclust", "mda", "rebmix", "rebmix-em", "lda", "qda"]


@pytest.mark.parametrize(
    "estimator",
    [
        Mclust((1, 2)),
        Rebmix(3),
        Rebmix(3, em=None),
        MDA(),
        MDA(covariance="diag"),
        MixtureClassifier(Mclust((1, 2), structures=("EEI", "VVV"))),
        MixtureClassifier(Rebmix(3)),
    ],
    ids=repr,
)
def test_the_checks_of_scikit_learn(estimator):
    for instance, check in estimator_checks_generator(estimator):
        # That one runs only if SciPy was imported in its array-API mode.
        if check.func.__name__ != "check_array_api_input":
            check(instance)


def test_one_diagonal_gaussian_a_class_is_naive_bayes():
    X, y = blobs(gap=1)
    expected = GaussianNB(var_smoothing=0).fit(X, y).predict_log_proba(X)
    for density in (
        Mclust(1, structures="VVI"),
        GaussianMixture(covariance_type="diag", reg_covar=0),
    ):
        logs = MixtureClassifier(density).fit(X, y).predict_log_proba(X)
        np.testing.assert_allclose(logs, expected, atol=1e-9)


def test_lda_is_that_of_scikit_learn():
    X, y = blobs(gap=1)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(make_model("lda").fit(X, y).predict_proba(X), expected, atol=1e-9)


def test_qda_is_bayes_rule_over_the_sample_moments():
    X, y = blobs(gap=1)
    normals = [
        multivariate_normal(X[y == k].mean(0), np.cov(X[y == k].T, ddof=0)) for k in range(3)
    ]
    logs = np.column_stack([normal.logpdf(X) for normal in normals]) + np.log(np.bincount(y))
    np.testing.assert_allclose(
        make_model("qda").fit(X, y).predict_proba(X), softmax(logs, 1), atol=1e-9
    )


@pytest.mark.parametrize("covariance", ["full", "diag"])
def test_mda_ends_at_a_fixed_point_of_its_em_equations(simd, covariance):
    X, part = blobs(sizes=(100, 80, 60, 90), gap=2.5)
    y = part % 2
    model = MDA(2, covariance=covariance, tol=1e-13).fit(X, y)
    assert model.subclass_of_.tolist() == [0, 0, 1, 1]
    joint = np.array([multivariate_normal(mean, model.covariance_).pdf(X) for mean in model.means_])
    joint *= model.weights_[:, None]
    posterior = joint.reshape(2, 2, -1).sum(axis=1).T * model.priors_
    np.testing.assert_allclose(
        model.predict_proba(X), posterior / posterior.sum(axis=1, keepdims=True), atol=1e-9
    )
    shares = joint * (model.subclass_of_[:, None] == y)
    shares /= shares.sum(axis=0)
    offsets = X - model.means_[:, None]
    pooled = np.einsum("kn,kni,knj->ij", shares, offsets, offsets) / len(X)
    expected = pooled if covariance == "full" else np.diag(pooled.diagonal())
    np.testing.assert_allclose(model.covariance_, expected, atol=1e-5)
    np.testing.assert_allclose(model.means_, shares @ X / shares.sum(1)[:, None], atol=1e-5)


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_class_on_both_sides_of_another_needs_a_mixture(name):
    X, part = blobs(sizes=(300, 300, 300, 300), d=2)
    y = part % 2
    assert make_model(name).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97
    assert make_model("qda").fit(X[::2], y[::2]).score(X[1::2], y[1::2]) < 0.8


@pytest.mark.parametrize("model", [MixtureClassifier(GaussianMixture(2, random_state=0)), "mda"])
def test_evaluate_scores_compound_faults_with_one_classifier_a_label(model):
    labels = np.repeat(["healthy", "inner", "outer", "inner+outer"], 120)
    noise = np.random.default_rng(0).normal(size=(2, len(labels)))
    table = pd.DataFrame({"label": labels, "bearing": np.arange(len(labels)) // 40})
    for fault, jitter in zip(("inner", "outer"), noise, strict=True):
        table[f"stats__{fault}"] = jitter + 6 * table["label"].str.contains(fault)
    assert np.min(ff.evaluate(table, model, cv=ff.BearingSplit(3)).macro_auroc) > 0.99


def test_log_odds_rank_rows_whose_posteriors_all_round_to_one():
    X, y = blobs(sizes=(100, 100))
    model = make_model("lda").fit(X, y)
    assert np.all(model.predict_proba(X + 100)[:, 1] == 1)
    assert roc_auc_score(y, model.decision_function(X + 100)) == 1


@pytest.mark.parametrize("name", NAMES)
def test_a_fitted_model_is_stored_by_skops_as_our_own_classes(name):
    X, y = blobs()
    table = pd.DataFrame(X, columns=list("abcd"))
    model = make_model(name, 3).fit(table, np.array(["ball", "inner", "outer"])[y])
    stored = skops.io.dumps(model)
    unknown = skops.io.get_untrusted_types(data=stored)
    assert all(kind.startswith("fastfeat.models.mixture.") for kind in unknown)
    loaded = skops.io.loads(stored, trusted=unknown)
    np.testing.assert_array_equal(loaded.decision_function(table), model.decision_function(table))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MDA(0), "n_subclasses must be an integer of at least 1, got 0"),
        (MDA(covariance="tied"), "covariance must be one of full, diag, got 'tied'"),
        (Mclust(structures="vvv"), "structures must be one of EII.*got 'vvv'"),
        (Mclust([]), "components must hold at least one value"),
        (Mclust(2.5), "components must be an integer"),
        (Mclust(criterion="icl"), "criterion must be one of"),
        (Rebmix(em=True), "em must be one of None"),
        (Rebmix(bins="knuth"), 'bins must be "auto"'),
        (Rebmix(tol=0), "tol must be a positive"),
        (MixtureClassifier(Mclust), "density must be an estimator"),
        (MixtureClassifier(MDA()), "density must be an estimator"),
    ],
)
def test_bad_parameters_are_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*blobs())


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"no model 'gmm'.*mclust"):
        make_model("gmm")
