"""The sandwich covariance and its tests, against statsmodels and against the formulas written out."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

from lars_bregman import bregman_lars, losses, penalties
from lars_bregman.inference import columns

N = 300
families, links = sm.families, sm.families.links
MODELS = {
    "gaussian": ("gaussian", families.Gaussian()),
    "quadratic": ("quadratic", families.Gaussian()),
    "deviance": ("deviance", families.Binomial()),
    "probit": (losses.Deviance(link="probit"), families.Binomial(links.Probit())),
    "poisson": ("poisson", families.Poisson()),
    "gamma": ("gamma", families.Gamma(links.Log())),
    "tweedie": (losses.Tweedie(1.5), families.Tweedie(links.Log(), var_power=1.5)),
    "negative binomial": (losses.NegativeBinomial(size=2), families.NegativeBinomial(alpha=0.5)),
    "quasi": (losses.Quasi(lambda mu: mu**2, link="log"), families.Gamma(links.Log())),
}
# statsmodels warns of every robust covariance with weights, since not all of its kinds use them.
pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")


def draw(model, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((N, 4)) * [1, 3, 0.2, 1] + [0, 1, 0, 2]
    eta = 0.3 + X @ [0.6, -0.1, 0.5, 0]
    if model in ("gaussian", "quadratic"):
        return X, rng.normal(eta, 1 + abs(X[:, 0]))
    if model in ("deviance", "probit", "exponential"):
        return X, rng.binomial(1, special.expit(eta))
    if model in ("gamma", "quasi"):
        return X, rng.gamma(2, np.exp(eta) / 2)
    return X, rng.negative_binomial(np.exp(eta), 0.5)


def glm(X, y, family, cov_type="HC0", cov_kwds=None, **rows):
    model = sm.GLM(y, np.column_stack([np.ones(len(y)), X]), family, **rows)
    return model.fit(tol=1e-13, tol_criterion="params", cov_type=cov_type, cov_kwds=cov_kwds)


def unpenalized(X, y, loss, **options):
    return bregman_lars(X, y, loss, **options).at(0)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_errors_and_wald_statistics_equal_statsmodels(model, weighted, clustered):
    (loss, family), (X, y), rng = MODELS[model], draw(model), np.random.default_rng(1)
    weights, offset = (rng.uniform(0.2, 3, N), rng.normal(0, 0.3, N)) if weighted else (None, None)
    clusters = rng.integers(40, size=N) if clustered else None
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": clusters}} if clustered else {}
    expected = glm(X, y, family, var_weights=weights, offset=offset, **robust)
    fit = unpenalized(X, y, loss, sample_weight=weights, offset=offset)
    ours = fit.sandwich(clusters=clusters)
    assert_allclose(ours.standard_errors, expected.bse, rtol=1e-6)
    A, value = np.array([[1, 0, 2, 0, 0], [0, 1, 0, -1, 0.0]]), np.array([0.1, 0.2])
    test, reference = ours.wald(A, value), expected.wald_test((A, value), scalar=True)
    assert_allclose([test.statistic, test.df, test.pvalue], [reference.statistic, 2, reference.pvalue], rtol=1e-6)
    table = ours.table(level=0.9)
    assert_allclose(np.column_stack([table.lower, table.upper]), expected.conf_int(0.1), atol=1e-6)
    assert_allclose(table.pvalues, expected.pvalues, atol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("kind", "theirs"), [("HC0", "HC0"), ("HC3", "HC3"), ("model", "nonrobust")])
def test_each_kind_equals_weighted_least_squares(kind, theirs, intercept):
    (X, y), weights = draw("gaussian"), np.random.default_rng(1).uniform(0.2, 3, N)
    expected = sm.WLS(y, sm.add_constant(X) if intercept else X, weights).fit(cov_type=theirs)
    fit = unpenalized(X, y, "quadratic", sample_weight=weights, fit_intercept=intercept)
    assert_allclose(fit.sandwich(kind=kind).covariance, expected.cov_params(), rtol=1e-6)


@pytest.mark.parametrize(("model", "scale"), [("deviance", None), ("poisson", "X2")])
def test_model_kind_is_the_classical_covariance(model, scale):
    (loss, family), (X, y) = MODELS[model], draw(model)
    expected = sm.GLM(y, sm.add_constant(X), family).fit(scale=scale, tol=1e-13)
    assert_allclose(unpenalized(X, y, loss).sandwich(kind="model").standard_errors, expected.bse, rtol=1e-6)


def test_exponential_loss_defaults_to_the_variance_of_labels():
    X, y = draw("exponential")
    fit = unpenalized(X, y, "exponential")
    Z, margin = sm.add_constant(X), np.exp((0.5 - y) * fit.linear_predictor(X))
    bread = np.linalg.inv(Z.T * margin / 4 @ Z)
    # The expected squared score is 1/4 in every row.
    assert_allclose(fit.sandwich().covariance, bread @ Z.T @ Z @ bread / 4, rtol=1e-8)
    assert_allclose(fit.sandwich(kind="HC0").covariance, bread @ (Z.T * margin**2 / 4) @ Z @ bread, rtol=1e-8)
    clustered = fit.sandwich(clusters=np.arange(N))
    assert_allclose(clustered.covariance, fit.sandwich(kind="HC3").covariance * N / (N - 1))


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("penalty", "bend", "start", "end"), [("scad", -1 / 2.7, 1, 3.7), ("mcp", -1 / 3, 0, 3)])
def test_covariance_has_the_penalty_curvature_and_wald_does_not(penalty, bend, start, end, standardize):
    (X, y), lam = draw("gaussian"), 0.25
    fit = bregman_lars(X, y, "gaussian", penalty, standardize=standardize).at(lam)
    scales = X.std(axis=0)[fit.support] if standardize else 1
    sizes = abs(fit.values) * scales
    sigma = np.diag([0, *np.where((start * lam < sizes) & (sizes < end * lam), bend * scales**2, 0)])
    assert sigma.any()
    Z = sm.add_constant(X[:, fit.support])
    hessian, omega = Z.T @ Z / N, Z.T * (y - fit.predict(X)) ** 2 @ Z / N
    with_sigma, without = (np.linalg.inv(H) @ omega @ np.linalg.inv(H) / N for H in (hessian + sigma, hessian))
    assert_allclose(fit.sandwich().covariance, with_sigma, rtol=1e-8)
    assert_allclose(fit.sandwich().wald("x0").statistic, fit.coef[0] ** 2 / without[1, 1])
    assert "oracle property" in " ".join(fit.sandwich().table().notes)


def test_curvature_that_outweighs_the_hessian_is_left_out():
    fit = bregman_lars(*draw("gaussian"), "gaussian", "scad").at(0.25)
    at_jump, flat = (replace(fit, penalty_curvature=np.full(len(fit.support), bend)).sandwich() for bend in (-99, 0))
    assert_allclose(at_jump.covariance, flat.covariance)
    assert "jumps here" in at_jump.table().notes[0]


@pytest.mark.parametrize("model", ["deviance", "probit", "poisson", "gamma", "quadratic"])
def test_divergence_ratio_is_the_scaled_rise_in_deviance(model):
    (loss, family), (X, y) = MODELS[model], draw(model)
    on_labels = isinstance(family, families.Binomial)
    weights = None if on_labels else np.random.default_rng(1).uniform(0.2, 3, N)
    full = glm(X, y, family, var_weights=weights)
    scale = 1 if on_labels else full.pearson_chi2 / full.df_resid
    ours = unpenalized(X, y, loss, sample_weight=weights).sandwich()

    def rise(restricted):
        return (restricted.deviance - full.deviance) / scale

    test = ours.divergence_ratio(["x2", "x3"])
    assert_allclose(test.statistic, rise(glm(X[:, :2], y, family, var_weights=weights)), rtol=1e-6)
    assert_allclose(test.pvalue, stats.chi2.sf(test.statistic, 2))
    tied = glm(np.column_stack([X[:, 0] + X[:, 2], X[:, [1, 3]]]), y, family, var_weights=weights, offset=X[:, 0] / 4)
    assert_allclose(ours.divergence_ratio({"x0": 1, "x2": -1}, 0.25).statistic, rise(tied), rtol=1e-6)
    no_intercept = sm.GLM(y, X, family, var_weights=weights, offset=np.full(N, 0.1)).fit(tol=1e-13)
    assert_allclose(ours.divergence_ratio("(intercept)", 0.1).statistic, rise(no_intercept), rtol=1e-6)
    null = glm(X[:, :0], y, family, var_weights=weights)
    assert_allclose(ours.divergence_ratio(np.eye(5)[1:]).statistic, rise(null), rtol=1e-6)
    assert ours.divergence_ratio(np.eye(5), ours.estimates).statistic < 1e-8
    assert_allclose(ours.divergence_ratio(["x2", "x3"], dispersion=2 * test.dispersion).statistic, test.statistic / 2)


def test_divergence_ratio_of_a_scad_fit_compares_unpenalized_fits():
    X, y = draw("gaussian")
    fit = bregman_lars(X, y, "gaussian", "scad").at(0.25)
    assert_allclose(*(each.sandwich().divergence_ratio("x0").statistic for each in (fit, fit.refit())))


@pytest.mark.parametrize(
    ("loss", "weights", "clusters"),
    [
        ("exponential", None, None),
        ("quadratic", None, None),
        (losses.Quadratic(link="logit"), None, None),
        ("deviance", np.arange(1, N + 1), None),
        ("deviance", None, np.arange(N) // 3),
    ],
)
def test_divergence_ratio_points_to_wald_where_the_bartlett_identity_fails(loss, weights, clusters):
    ours = unpenalized(*draw("deviance"), loss, sample_weight=weights).sandwich(clusters=clusters)
    with pytest.raises(ValueError, match=r"Bartlett.*wald"):
        ours.divergence_ratio("x0")
    assert ours.wald("x0").pvalue < 0.05


@pytest.mark.parametrize(
    ("penalty", "lam"), [("l1", 0.01), (penalties.L1(l1_ratio=0.5), 0.01), (penalties.L1(upper=0.1), 0)]
)
def test_shrunken_lasso_points_to_infer(penalty, lam):
    ours = bregman_lars(*draw("poisson"), "poisson", penalty).at(lam).sandwich()
    assert (ours.standard_errors > 0).all()
    assert "HC0" in repr(ours)
    for refused in ours.table, ours.plot, lambda: ours.wald("x0"), lambda: ours.divergence_ratio("x0"):
        with pytest.raises(ValueError, match="infer"):
            refused()


@pytest.mark.parametrize("kept", [[], [0, 3]])
def test_null_fit_of_a_lasso_is_not_shrunken(kept):
    X, y = draw("poisson")
    table = bregman_lars(X, y, "poisson", unpenalized=kept).at(100).sandwich().table()
    assert_allclose(table.standard_errors, glm(X[:, kept], y, families.Poisson()).bse, rtol=1e-6)
    assert "fixed in advance" in " ".join(table.notes)


@pytest.fixture(scope="module")
def with_factor():
    X, y = draw("poisson")
    area = pd.Categorical(np.random.default_rng(2).choice(list("AABC"), N), categories=list("ABCD"))
    return unpenalized(pd.DataFrame({"age": X[:, 0], "area": area}), y, "poisson").sandwich()


def test_factor_name_tests_all_its_seen_levels(with_factor):
    assert with_factor.names == ("(intercept)", "age", "area[B]", "area[C]")
    for test in with_factor.wald, with_factor.divergence_ratio:
        assert (
            test("area") == test(np.eye(4)[2:]) == test(["area[B]", "area"]) == test([{"area[B]": 1}, {"area[C]": 1}])
        )
        assert test("area").df == 2


@pytest.mark.parametrize(
    ("A", "value", "message"),
    [
        ("aera", 0, "Did you mean 'area'"),
        ("area[A]", 0, "base level"),
        ("area[D]", 0, "not in the support"),
        ([1, 2], 0, "4 columns"),
        (1, 0, "give their names"),
        ([], 0, "at least one row"),
        ([[0, 1, 0, 0], [0, 2, 0, 0]], 0, "follows from the others"),
        ([0, 0, 0, 0], 0, "zero"),
        ([0, np.nan, 0, 0], 0, "A must be"),
        ({"age": "one"}, 0, "A must be"),
        ("area", [1, 2, 3], "2 restrictions"),
        ("age", np.inf, "value must be"),
    ],
)
def test_bad_hypotheses(with_factor, A, value, message):
    with pytest.raises(ValueError, match=message):
        with_factor.wald(A, value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "HC1"}, "kind must be"),
        ({"kind": "model", "clusters": np.arange(N)}, "independent"),
        ({"clusters": np.zeros(N)}, "two clusters"),
        ({"clusters": np.arange(5)}, "clusters has 5 values"),
    ],
)
def test_bad_options(with_factor, options, message):
    with pytest.raises(ValueError, match=message):
        with_factor.fit.sandwich(**options)


def test_more_restrictions_than_clusters(with_factor):
    with pytest.raises(ValueError, match="too few clusters"):
        with_factor.fit.sandwich(clusters=np.arange(N) % 2).wald(["age", "area"])


def test_a_level_of_one_row():
    X, y = draw("gaussian")
    fit = unpenalized(np.column_stack([X, np.arange(N) == 7]), y, "gaussian")
    with pytest.raises(ValueError, match="row 7 alone"):
        fit.sandwich(kind="HC3")
    assert "too small" in fit.sandwich().table().notes[-1]


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e8)])
def test_extreme_columns_change_only_the_units(scale, shift):
    X, y = draw("poisson")
    moved = X * [scale, 1, 1, 1] + [shift, 0, 0, 0]
    plain, ours = (unpenalized(each, y, "poisson").sandwich() for each in (X, moved))
    assert_allclose(ours.standard_errors[1:] * [scale, 1, 1, 1], plain.standard_errors[1:], rtol=1e-6)
    for A in ["x0", "x3"], np.eye(5):
        assert_allclose(ours.wald(A).statistic, plain.wald(A).statistic, rtol=1e-6)
        assert_allclose(ours.divergence_ratio(A).statistic, plain.divergence_ratio(A).statistic, rtol=1e-6)


def test_weight_zero_removes_a_row_and_a_common_factor_changes_nothing():
    (X, y), clusters = draw("poisson"), np.arange(N) // 5
    ours = unpenalized(X, y, "poisson", sample_weight=7.0 * (np.arange(N) >= 50)).sandwich(clusters=clusters)
    expected = unpenalized(X[50:], y[50:], "poisson").sandwich(clusters=clusters[50:])
    assert_allclose(ours.covariance, expected.covariance, rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_blocks_of_rows_give_the_same_result(form, monkeypatch):
    (X, y), options = draw("poisson"), {"kind": "HC3", "clusters": np.arange(N) % 30}
    expected = unpenalized(X, y, "poisson").sandwich(**options).covariance
    monkeypatch.setattr(columns, "BLOCK_ENTRIES", 64)
    monkeypatch.setattr(columns, "HELD_ENTRIES", 64)
    assert_allclose(unpenalized(form(X), y, "poisson").sandwich(**options).covariance, expected, rtol=1e-6)


def test_shipped_fit_asks_for_its_own_data():
    (X, y), weights = draw("poisson"), np.arange(1.0, N + 1)
    fit = unpenalized(X, y, "poisson", sample_weight=weights)
    shipped = pickle.loads(pickle.dumps(fit))
    assert_allclose(shipped.sandwich(X, y, sample_weight=weights).covariance, fit.sandwich().covariance)
    with pytest.raises(ValueError, match="no training rows"):
        shipped.sandwich()
    with pytest.raises(ValueError, match="not the data of this fit"):
        shipped.sandwich(X, y)
