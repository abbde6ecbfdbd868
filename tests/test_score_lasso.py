import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats

from lars_bregman import SeparationError, bregman_lars, weighted_score_lasso


def signal(n=300, p=20, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, rng.logistic(size=n) < 1.5 * X[:, 0] - 1.5 * X[:, 1]


def quantile(p, epsilon=0.05):
    return stats.norm.isf(epsilon / (2 * p))


def test_normal_calibration_is_the_published_formula_and_the_fit_is_optimal():
    X, y = signal()
    fit = weighted_score_lasso(X, y, calibration="normal", epsilon=0.1, c=0.8)
    assert fit.lam == pytest.approx(quantile(20, 0.1) / (2 * 0.8 * np.sqrt(300)), rel=1e-12)
    eta = fit.linear_predictor(X)
    residual = np.cosh(eta / 2) * (y - 1 / (1 + np.exp(-eta)))
    scores = residual @ stats.zscore(X) / 300
    assert fit.support.tolist() == [0, 1]
    assert_allclose(scores[:2], [fit.lam, -fit.lam], rtol=1e-6)
    assert np.abs(scores[2:]).max() < fit.lam
    assert abs(residual.mean()) < 1e-7


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_normal_calibration_uses_the_noisiest_score(standardize, fit_intercept):
    X, y = signal(p=5)
    X = (X + 1) * [1, 2, 3, 4, 50]
    v = np.exp(X[:, 2] / 3)
    v /= v.sum()
    options = {"standardize": standardize, "fit_intercept": fit_intercept, "unpenalized": [4]}
    fit = weighted_score_lasso(X, y, calibration="normal", c=1, sample_weight=v, **options)
    Z = (X - v @ X * fit_intercept)[:, :4]
    Z /= np.sqrt(v @ Z**2) if standardize else 1
    assert fit.lam == pytest.approx(quantile(4) * np.sqrt(v**2 @ Z**2).max() / 2, rel=1e-10)


def test_indicators_are_judged_on_their_factors_scale():
    _, y = signal()
    X = pd.DataFrame({"site": np.repeat(["a", "b", "c"], [30, 120, 150])})
    fit = weighted_score_lasso(X, y, calibration="normal", c=1, categorical={"site": "a"})
    assert fit.lam == pytest.approx(quantile(2) / (2 * np.sqrt(300)) * 0.5 / 0.3, rel=1e-10)


def largest_score(X, y, weights, free, offset):
    """The largest standardized score at the null fit, by a general optimizer."""

    def loss(beta):
        terms = weights * np.exp((0.5 - y) * (offset + free @ beta))
        return terms.sum(), (terms * (0.5 - y)) @ free

    beta = optimize.minimize(loss, np.zeros(free.shape[1]), jac=True).x if free.size else np.empty(0)
    Z = X - weights @ X * bool(free.size)
    residual = weights * (0.5 - y) * np.exp((0.5 - y) * (offset + free @ beta))
    return np.abs(residual @ Z / np.sqrt(weights @ Z**2)).max()


def test_permutation_quantile_matches_the_full_enumeration():
    rng = np.random.default_rng(1)
    X, weights = rng.exponential(size=(12, 6)), rng.dirichlet(np.full(12, 5))
    labels = [np.isin(np.arange(12), events) for events in itertools.combinations(range(12), 3)]
    exact = np.array([largest_score(X, y, weights, np.ones((12, 1)), 0) for y in labels])
    options = {"calibration": "permutation", "epsilon": 0.2, "c": 0.5, "n_permutations": 20_000}
    level = 0.5 * weighted_score_lasso(X, labels[0], sample_weight=weights, **options).lam
    assert np.abs(exact - level).min() < 1e-4
    assert np.mean(exact > level) == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize("null", ["offset", "covariate", "no intercept"])
def test_simulated_quantile_matches_independent_refits(null):
    rng = np.random.default_rng(2)
    n = 120
    age = rng.standard_normal(n)
    X = rng.standard_normal((n, 5)) + 3 * age[:, None] + 2
    y = rng.logistic(size=n) < 1.2 * age - 1
    free = {"offset": np.ones((n, 1)), "covariate": np.c_[np.ones(n), age], "no intercept": np.empty((n, 0))}[null]
    offset = 1.2 * age * (null == "offset")
    data = np.c_[X, age] if null == "covariate" else X
    options = {"offset": offset, "unpenalized": [5] if null == "covariate" else None, "fit_intercept": bool(free.size)}
    probability = bregman_lars(data, y, "exponential", lambdas=[1e3], **options).at(1e3).predict(data, offset)
    draws = [largest_score(X, rng.random(n) < probability, np.full(n, 1 / n), free, offset) for _ in range(500)]
    fit = weighted_score_lasso(data, y, calibration="permutation", epsilon=0.3, c=1, n_permutations=4000, **options)
    assert np.mean(np.array(draws) > fit.lam) == pytest.approx(0.3, abs=0.065)  # three standard errors


def test_default_holds_its_level_for_rare_outcomes_where_the_formula_fails():
    rng = np.random.default_rng(3)
    X = rng.random((200, 100)) < 0.02
    draws = [rng.permutation(200) < 6 for _ in range(100)]

    def false_alarms(**options):
        return sum(len(weighted_score_lasso(X, y, n_permutations=200, **options).support) > 0 for y in draws)

    assert false_alarms(calibration="normal") > 30
    assert false_alarms() <= 9


def test_default_takes_the_larger_and_is_reproducible():
    X, y = signal()
    for design in (X, X > 2):
        normal, permutation = (weighted_score_lasso(design, y, calibration=k).lam for k in ("normal", "permutation"))
        assert weighted_score_lasso(design, y).lam == max(normal, permutation)
    assert weighted_score_lasso(X > 2, y, calibration="permutation", random_state=1).lam != permutation


SAME_PROBLEM = {
    "sparse": lambda X, y: (sparse.csr_array(X), y, {}),
    "lists": lambda X, y: (X.tolist(), y.tolist(), {}),
    "tiny units": lambda X, y: (1e-8 * X, y, {}),
    "far from 0": lambda X, y: (X + 1e8, y, {}),
    "text labels": lambda X, y: (X, np.where(y, "yes", "no"), {}),
    "signs": lambda X, y: (X, 2 * y - 1, {}),
    "constant column": lambda X, y: (np.c_[X, np.full(300, 7)], y, {}),
    "constant offset": lambda X, y: (X, y, {"offset": 2.0}),
    "common weight": lambda X, y: (X, y, {"sample_weight": np.full(300, 9)}),
    "weight 0": lambda X, y: (np.r_[X, X], np.r_[y, ~y], {"sample_weight": np.repeat([1, 0], 300)}),
}


@pytest.mark.parametrize("form", SAME_PROBLEM)
@pytest.mark.parametrize("unpenalized", [None, [1]])
@pytest.mark.parametrize("calibration", ["normal", "permutation"])
def test_other_forms_of_one_problem_give_one_fit(form, unpenalized, calibration):
    X, y = signal()
    shared = {"unpenalized": unpenalized, "calibration": calibration, "n_permutations": 200}
    other_X, other_y, options = SAME_PROBLEM[form](X, y)
    plain, other = weighted_score_lasso(X, y, **shared), weighted_score_lasso(other_X, other_y, **shared, **options)
    assert other.lam == pytest.approx(plain.lam, rel=1e-6)
    assert_array_equal(other.support, [0, 1])
    assert_allclose(other.predict(other_X, options.get("offset"))[:300], plain.predict(X), atol=1e-6)


def test_a_tie_with_the_threshold_selects_nothing():
    fit = weighted_score_lasso([[0.1], [0.7]], ["a", "b"], calibration="permutation", c=1)
    assert len(fit.support) == 0
    assert fit.predict([[0.3]]) == pytest.approx(0.5)


def test_without_penalized_columns_it_is_the_null_fit():
    X, y = signal(p=2)
    assert weighted_score_lasso(np.ones((300, 2)), y).predict(X) == pytest.approx(y.mean())
    assert_allclose(weighted_score_lasso(X, y, unpenalized=[0, 1]).coef, bregman_lars(X, y, "exponential").at(0).coef)


def test_draws_that_a_thin_unpenalized_level_separates_do_no_harm():
    X, y = signal()
    y[:3] = True, False, False
    frame = pd.DataFrame(X).add_prefix("g").assign(site=["thin"] * 3 + ["wide"] * 297)
    fit = weighted_score_lasso(frame, y, unpenalized="site", calibration="permutation")
    assert fit.support.tolist() == [0, 1, 20]
    assert fit.lam == pytest.approx(weighted_score_lasso(X, y, calibration="permutation").lam, rel=0.1)


def test_proportions_count_as_single_cases_with_a_warning():
    X, _ = signal()
    with pytest.warns(UserWarning, match="one row for each"):
        fit = weighted_score_lasso(X, np.round(stats.norm.cdf(2 * X[:, 4]), 1), sample_weight=np.full(300, 10))
    assert fit.support.tolist() == [4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 5}, "epsilon must be"),
        ({"epsilon": np.nan}, "epsilon must be"),
        ({"c": 1.1}, "c must be"),
        ({"calibration": "exact"}, "calibration must be"),
        ({"n_permutations": 10.5}, "n_permutations must be"),
        ({"epsilon": 1e-4}, "at least 9999"),
        ({"random_state": "a"}, "random_state must be"),
        ({"y": np.ones(300)}, "only one class"),
        ({"y": np.arange(300) % 3}, "3 classes"),
    ],
)
def test_bad_arguments(options, message):
    X, y = signal()
    with pytest.raises(ValueError, match=message):
        weighted_score_lasso(**{"X": X, "y": y} | options)


def test_a_separating_unpenalized_column_is_named():
    X, y = signal()
    with pytest.raises(SeparationError, match="x20"):
        weighted_score_lasso(np.c_[X, y], y, unpenalized=[20])
