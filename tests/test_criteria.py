"""AIC, BIC and extended BIC."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LassoLarsIC
from sklearn.metrics import log_loss

from lars_bregman import bregman_lars, penalties, select_by_information, tune


def sparse_problem(seed, n, p):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return rng, X, X[:, :3] @ [1.2, -1.0, 0.8]


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_least_squares_agrees_with_scikit_learn(criterion):
    X, y = load_diabetes(return_X_y=True)
    ours = select_by_information(bregman_lars(X, y, "gaussian", standardize=False), criterion)
    theirs = LassoLarsIC(criterion).fit(X, y)
    assert (ours.lam, ours.dispersion) == pytest.approx((theirs.alpha_, theirs.noise_variance_))
    np.testing.assert_allclose(ours.fit.coef, theirs.coef_, atol=1e-6)


def test_a_constant_factor_in_the_loss_or_in_y_changes_nothing():
    rng, X, eta = sparse_problem(0, 60, 100)
    y = rng.normal(eta)
    one, other = tune(X, y, "gaussian", criterion="ebic"), tune(X, 1e-8 * y, "quadratic", criterion="ebic")
    np.testing.assert_allclose(one.fit.coef, 1e8 * other.fit.coef, atol=1e-6)
    assert one.tuning_score == pytest.approx(other.tuning_score)


@pytest.mark.parametrize("loss", ["deviance", "exponential"])
def test_labels_are_judged_by_their_likelihood(loss):
    rng, X, eta = sparse_problem(1, 150, 20)
    y = rng.binomial(1, special.expit(eta))
    path = bregman_lars(X, y, loss, unpenalized=[7], lambdas=[0.2, 0.06, 0.03, 0.001])
    deviances = np.array([2 * log_loss(y, mu, normalize=False) for mu in path.predict(X).T])
    counts = 1 + np.count_nonzero(path.coefficients, axis=1)
    for criterion, cost in ("aic", 2), ("bic", np.log(150)), ("ebic", np.log(150) + 0.6 * np.log(19)):
        found = select_by_information(path, criterion, gamma=0.3)
        np.testing.assert_allclose(found.scores, deviances + cost * counts)
        assert (found.dispersion, found.standard_errors, found.lam_1se) == (1, None, None)


def test_overdispersion_is_pearsons_and_keeps_noise_out():
    rng, X, eta = sparse_problem(2, 400, 25)
    offset = rng.normal(0, 0.3, 400)
    y, weights = 8 * rng.poisson(np.exp(eta / 2 + offset)), rng.uniform(0.5, 1.5, 400)
    path = bregman_lars(X, y, "poisson", offset=offset, sample_weight=weights)
    model = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), offset=offset, var_weights=weights / weights.mean())
    found = select_by_information(path, "bic")
    assert found.dispersion == pytest.approx(model.fit(scale="X2").scale, rel=1e-5)
    assert len(found.fit.support) <= 6 < len(select_by_information(path, "bic", dispersion=1).fit.support)


@pytest.mark.parametrize("penalty", ["l1", "scad", "adaptive"])
def test_with_more_columns_than_rows_the_dispersion_is_that_of_the_noise(penalty):
    estimates = []
    for seed in range(5):
        rng, X, eta = sparse_problem(seed, 80, 300)
        found = tune(X, rng.normal(2 * eta), "gaussian", penalty, criterion="ebic")  # the variance of y is 13
        assert {0, 1, 2} <= set(found.fit.support)
        assert len(found.fit.support) <= 10
        estimates.append(found.dispersion)
    assert 0.7 < np.median(estimates) < 1.5


def test_kappa_is_searched_with_one_dispersion():
    rng, X, eta = sparse_problem(3, 100, 12)
    y = rng.normal(eta)
    found = tune(X, y, "gaussian", "adaptive", criterion="bic", kappas=[1.0, 0.3, 0.0])
    paths = [bregman_lars(X, y, "gaussian", penalties.AdaptiveL1(kappa)) for kappa in found.kappas]
    scores = [select_by_information(path, "bic", dispersion=found.dispersion).tuning_score for path in paths]
    np.testing.assert_allclose(np.nanmin(found.surface_scores, axis=1), scores)
    assert found.kappa == found.kappas[np.argmin(scores)]


def test_relaxed_bic_is_that_of_statsmodels():
    rng, X, eta = sparse_problem(4, 200, 10)
    y = rng.binomial(1, special.expit(eta))
    found = select_by_information(bregman_lars(X, y, "deviance"), "bic", relax=True)
    assert found.fit.support.tolist() == [0, 1, 2]
    assert found.tuning_score == pytest.approx(sm.Logit(y, sm.add_constant(X[:, :3])).fit(disp=0).bic)


def test_copies_of_wide_rows_are_no_evidence():
    rng, X, eta = sparse_problem(5, 40, 100)
    y = rng.normal(eta)
    once, thrice = (tune(X.repeat(k, axis=0), y.repeat(k), "gaussian", criterion="ebic") for k in (1, 3))
    assert (thrice.lam, thrice.dispersion) == pytest.approx((once.lam, once.dispersion))


def test_an_exact_fit_and_a_constant_response():
    _, X, eta = sparse_problem(6, 50, 10)
    np.testing.assert_allclose(tune(X, eta, "gaussian", criterion="bic").fit.predict(X), eta, atol=1e-5)
    assert not len(tune(X, np.ones(50), "gaussian", criterion="bic").fit.support)


@pytest.mark.parametrize("options", [{"criterion": "loss"}, {"gamma": -1}, {"dispersion": 0}, {"relax": 1}])
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        select_by_information(bregman_lars(*load_diabetes(return_X_y=True), "gaussian"), **options)
