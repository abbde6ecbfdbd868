"""The L1 path and its results, against other libraries and the optimality conditions."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm
from optimality import Judge
from scipy import special
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import lars_path

from lars_bregman import bregman_lars, losses, penalties
from lars_bregman.paths import training


def simulate(loss, n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.6 * rng.standard_normal((n, 1))
    eta = X[:, :3] @ [0.8, -0.6, 0.4]
    if loss in ("deviance", "exponential", "probit"):
        return X, 1.0 * (rng.random(n) < special.expit(2 * eta))
    if loss == "gaussian":
        return X, eta + rng.standard_normal(n)
    return X, rng.gamma(2, np.exp(eta) / 2) if loss == "gamma" else rng.poisson(np.exp(eta))


@pytest.mark.parametrize("data", [load_diabetes(return_X_y=True), simulate("gaussian", 60, 400)])
def test_least_squares_knots_are_those_of_lars(data):
    X, y = data
    alphas, _, coefs = lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso", max_iter=1000)
    path = bregman_lars(X, y, "gaussian", standardize=False)
    real = alphas > 1e-6 * alphas[0]
    np.testing.assert_allclose(path.knots[: real.sum()], alphas[real], rtol=1e-8)
    np.testing.assert_allclose(path.coefficients[: real.sum()], coefs.T[real], atol=1e-7 * np.abs(coefs).max())
    assert "leaves" in {event.kind for event in path.events}


@pytest.mark.parametrize(
    ("name", "loss", "family"),
    [
        ("gaussian", "quadratic", sm.families.Gaussian()),
        ("deviance", "deviance", sm.families.Binomial()),
        ("probit", losses.Deviance("probit"), sm.families.Binomial(sm.families.links.Probit())),
        ("poisson", "poisson", sm.families.Poisson()),
        ("poisson", losses.Tweedie(1.3), sm.families.Tweedie(var_power=1.3)),
        ("poisson", losses.NegativeBinomial(size=2), sm.families.NegativeBinomial(alpha=0.5)),
        ("gamma", "gamma", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_the_end_is_the_unpenalized_fit(name, loss, family):
    X, y = simulate(name, 300, 8)
    weights, offset = np.random.default_rng(1).uniform(0.5, 2, (2, 300))
    path = bregman_lars(X, y, loss, sample_weight=weights, offset=offset)
    expected = sm.GLM(y, sm.add_constant(X), family, var_weights=weights, offset=offset).fit(tol=1e-14).params
    assert path.lambdas[-1] == 0
    np.testing.assert_allclose([path.intercepts[-1], *path.coefficients[-1]], expected, atol=1e-6)


@pytest.mark.parametrize("loss", ["deviance", "exponential", "poisson"])
@pytest.mark.parametrize("shape", [(60, 3000), (1500, 120)])
def test_screened_paths_are_optimal(loss, shape):
    X, y = simulate(loss, *shape)
    judge, path = Judge(X, y, loss), bregman_lars(X, y, loss, lambda_min_ratio=0.02)
    judge.check_path(path, shares=(0.5,))
    judge.check_points(bregman_lars(X, y, loss, lambdas=np.geomspace(1, 0.02, 30) * path.lambda_max))


@pytest.mark.parametrize("tol", [1e-3, 1e-10])
def test_tol_is_honoured(tol):
    X, y = simulate("deviance", 150, 40)
    Judge(X, y, "deviance", tol=tol).check_points(bregman_lars(X, y, "deviance", tol=tol, lambda_min_ratio=0.01))


def test_the_judge_rejects_a_slightly_wrong_point():
    X, y = simulate("deviance", 150, 40)
    fit = bregman_lars(X, y, "deviance").at(0.02)
    assert Judge(X, y, "deviance").error(0.02, fit.intercept, fit.coef * (1 + 1e-6)) > 1


@pytest.mark.parametrize("loss", [losses.Deviance(), losses.Exponential(), losses.Poisson()])
def test_compiled_derivatives_equal_the_losses(loss):
    y, eta = np.array([0, 1, 0.3, 1, 0]), np.array([-2.0, 0.5, 3.0, -40.0, 40.0])
    np.testing.assert_allclose(list(map(loss.scalar_gradient, y, eta)), loss.gradient(y, eta), rtol=1e-14)


def test_events_rebuild_the_supports():
    path, selected = bregman_lars(*load_breast_cancer(return_X_y=True), "exponential"), set()
    for lam, support in zip(path.lambdas[:-1], path.supports, strict=False):
        for event in (event for event in path.events if event.lam == lam):
            (selected.add if event.kind == "enters" else selected.remove)(event.column)
        assert selected == set(support)


def test_predictions_agree_with_the_fits():
    X, y = simulate("poisson", 80, 10)
    path = bregman_lars(X, y, "poisson", offset=0.1 * X[:, 9])
    expected = np.exp(X @ path.coefficients.T + path.intercepts + 2)
    np.testing.assert_allclose(path.predict(X, offset=2), expected)
    np.testing.assert_allclose(path.at(path.lambdas[4]).predict(X, offset=2), expected[:, 4])
    np.testing.assert_array_equal(path.to_frame().to_numpy(), path.coefficients)


def test_a_pickled_path_still_solves_and_a_pickled_fit_holds_no_rows():
    X, y = simulate("deviance", 2000, 10)
    path = bregman_lars(X, y, "deviance")
    lam = path.knots[2:4].mean()
    fit = pickle.loads(pickle.dumps(path)).at(lam)
    np.testing.assert_array_equal(fit.coef, path.at(lam).coef)
    assert len(pickle.dumps(fit)) < 3000
    with pytest.raises(ValueError, match="holds no training rows"):
        pickle.loads(pickle.dumps(fit)).refit()


@pytest.mark.parametrize("grid", [None, np.geomspace(0.3, 0.001, 50)])
def test_max_features(grid, monkeypatch):
    X, y = simulate("gaussian", 100, 50)
    path = bregman_lars(X, y, "gaussian", max_features=12, unpenalized=[40], lambdas=grid)
    assert 10 <= max(map(len, path.supports)) <= 13
    assert path.stop_reason == "reached max_features"
    monkeypatch.setattr(training, "DEFAULT_MAX_FEATURES", 12)
    with pytest.warns(UserWarning, match="raise max_features"):
        bregman_lars(X, y, "gaussian", lambdas=grid)


def test_a_link_that_leaves_its_domain_stops_the_path():
    x = np.linspace(0, 1, 40)
    path = bregman_lars(x[:, None], np.floor(8 * x**4), losses.Poisson(link="identity"))
    assert "domain" in path.stop_reason
    assert 0 < path.predict(x[:, None])[:, -1].min() < 1e-4


def test_a_loss_that_is_not_convex_follows_a_local_minimum():
    X, y = simulate("deviance", 200, 6)

    def derivative(y, eta):
        return 2 * (special.expit(eta) - y) * special.expit(eta) * special.expit(-eta)

    path, judge = bregman_lars(X, y, losses.Quadratic(link="logit")), Judge(X, y, derivative)
    judge.check_path(path)
    assert path.lambdas[-1] == 0
    assert all(map(judge.is_local_minimum, path.lambdas, path.intercepts, path.coefficients))


def test_nearly_duplicate_columns_swap_without_crawling():
    X, y = simulate("deviance", 100, 6)
    X = np.column_stack([X, X + 1e-6 * np.random.default_rng(5).standard_normal(X.shape)])
    path = bregman_lars(X, y, "deviance", lambda_min_ratio=1e-3)
    Judge(X, y, "deviance").check_points(path)
    assert path.stop_reason == "reached the last λ"
    assert len(path.curve.lambdas) < 200


def test_the_progress_bar_shows_only_when_asked_or_slow(capsys):
    X, y = simulate("gaussian", 30, 5)
    bregman_lars(X, y, "gaussian")
    assert not capsys.readouterr().err
    bregman_lars(X, y, "gaussian", progress=True)
    assert "%" in capsys.readouterr().err


def test_importing_stays_light():
    heavy = "matplotlib", "pandas", "sklearn", "scipy.stats", "dask", "joblib"
    subprocess.run(
        [sys.executable, "-c", f"import sys, lars_bregman; assert not {set(heavy)} & set(sys.modules)"], check=True
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tol": 0}, "tol must be"),
        ({"lambdas": [0.1, -1]}, "entry 1 is -1"),
        ({"lambdas": [0.1], "lambda_min_ratio": 0.1}, "only one"),
        ({"lambda_min_ratio": 2}, "between 0 and 1"),
        ({"max_features": 2.5}, "integer"),
        ({"standardize": "no"}, "True or False"),
        ({"penalty": "lasso"}, 'lasso is "l1"'),
        ({"penalty": penalties.L1(weights=[1, -1, 1])}, "weights must be at least 0, but is not for 'x1'"),
        ({"penalty": penalties.L1(lower=1)}, "lower must be at most 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        bregman_lars(*simulate("gaussian", 30, 3), "gaussian", **options)
