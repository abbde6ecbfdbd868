"""Each penalty against a closed form or another solver."""

import numpy as np
import pytest
from optimality import LOSSES, Judge
from scipy import linalg, optimize, special
from sklearn.linear_model import ElasticNet, Lasso
from test_path import simulate

from lars_bregman import SeparationError, bregman_lars, penalties


def soft(z, lam):
    return np.sign(z) * np.maximum(np.abs(z) - lam, 0)


def scad_rule(z, lam, a=3.7):
    return np.select(
        [abs(z) <= 2 * lam, abs(z) <= a * lam], [soft(z, lam), soft(z, a * lam / (a - 1)) * (a - 1) / (a - 2)], z
    )


def mcp_rule(z, lam, gamma=3):
    return np.where(abs(z) <= gamma * lam, soft(z, lam) / (1 - 1 / gamma), z)


def scad_slope(size, lam):
    return np.clip((3.7 * lam - size) / 2.7, 0, lam)


@pytest.mark.parametrize(("penalty", "rule", "breaks"), [("scad", scad_rule, (1, 2, 3.7)), ("mcp", mcp_rule, (1, 3))])
def test_orthogonal_design_gives_the_thresholding_rule(penalty, rule, breaks):
    X, z = linalg.hadamard(16)[:, 1:6], np.array([3.1, -2.3, 1.3, 0.7, -0.29])
    path = bregman_lars(X, X @ z, "gaussian", penalty)
    np.testing.assert_allclose(path.knots, np.sort(np.abs(z)[:, None] / breaks, axis=None)[::-1], rtol=1e-12)
    for lam in np.linspace(0, 3.5, 50):
        np.testing.assert_allclose(path.at(lam).coef, rule(z, lam), atol=1e-12)


def test_a_jump_is_where_a_fine_sweep_finds_it():
    gram, target = np.array([[1, 0.8], [0.8, 1]]), np.array([1.0, 0.93])
    X = linalg.hadamard(4)[:, 1:3] @ linalg.cholesky(gram)
    path = bregman_lars(X, X @ linalg.solve(gram, target), "gaussian", "scad")
    jumps = [event for event in path.events if event.kind == "jumps"]

    beta, sweep = np.zeros(2), np.arange(1, 0.01, -1e-3)
    solutions = []
    for lam in sweep:  # the local linear approximation, one coordinate at a time
        for _ in range(10_000):
            before = beta.copy()
            for j in 0, 1:
                beta[j] = soft(target[j] - 0.8 * beta[1 - j], scad_slope(abs(beta[j]), lam))
            if np.abs(beta - before).max() < 1e-9:
                break
        solutions.append(beta.copy())
    np.testing.assert_allclose([path.at(lam).coef for lam in sweep], solutions, atol=1e-5)
    breaks = np.flatnonzero(np.abs(np.diff(solutions, axis=0)).max(axis=1) > 0.05)
    assert len(breaks) > 0
    for k, jump in zip(breaks, jumps, strict=True):
        assert sweep[k] >= jump.lam >= sweep[k + 1]
        np.testing.assert_allclose(path.at(jump.lam).coef, solutions[k], atol=0.02)
        np.testing.assert_allclose(jump.fit.coef, solutions[k + 1], atol=0.02)


def test_scad_selects_the_same_models_whatever_the_scale_of_the_loss():
    X, y = simulate("gaussian", 60, 20)
    half, whole = (bregman_lars(X, y, loss, "scad") for loss in ("gaussian", "quadratic"))
    np.testing.assert_allclose(whole.knots, 2 * half.knots)
    np.testing.assert_allclose(whole.coefficients, half.coefficients, atol=1e-8)


def test_divergence_names_the_separating_column():
    X, y = simulate("deviance", 80, 5)
    X[:, 4] = (y == 1) & (np.arange(80) < 30)
    assert "diverges" in (reason := bregman_lars(X, y, "deviance", "mcp").stop_reason)
    assert "(columns 'x4')" in reason


@pytest.mark.parametrize("steps", [1, 3])
def test_steps_from_the_lasso_are_weighted_lassos(steps):
    X, y = simulate("gaussian", 50, 80)
    lambdas = [5, 0.3, 0.15]
    path = bregman_lars(X, y, "gaussian", penalties.SCAD(steps=steps), lambdas=lambdas, standardize=False)
    for lam, coef in zip(lambdas, path.coefficients, strict=True):
        expected = np.zeros(80)
        for _ in range(steps + 1):
            weights = np.maximum(scad_slope(np.abs(expected), lam) / lam, 1e-8)
            expected = Lasso(lam, tol=1e-14, max_iter=100_000).fit(X / weights, y).coef_ / weights
        np.testing.assert_allclose(coef, expected, atol=1e-6)


def test_steps_without_lambdas_use_a_grid():
    path = bregman_lars(*simulate("poisson", 100, 10), "poisson", penalties.MCP(steps=1))
    np.testing.assert_allclose(path.lambdas, path.lambda_max * np.geomspace(1, 1e-3, 100))


def test_elastic_net_is_scikit_learns():
    X, y = simulate("gaussian", 30, 100)
    path = bregman_lars(X, y, "gaussian", penalties.L1(l1_ratio=0.3), standardize=False, lambda_min_ratio=0.01)
    for lam in 0.5, 0.05:
        expected = ElasticNet(lam, l1_ratio=0.3, tol=1e-14, max_iter=100_000).fit(X, y).coef_
        np.testing.assert_allclose(path.at(lam).coef, expected, atol=1e-6)


@pytest.mark.parametrize("lam", [0.05, 0.005, 0])
def test_bounds_agree_with_a_general_solver(lam):
    X, y = simulate("deviance", 150, 6)
    lower, upper = np.array([-1, -0.3, 0, -np.inf, 0, -0.02]), np.array([0.5, 0, np.inf, 0.01, 1, np.inf])
    penalty = penalties.L1(lower=lower, upper=upper)
    path = bregman_lars(X, y, "deviance", penalty, standardize=False)
    Judge(X, y, "deviance", penalty, standardize=False).check_path(path)
    Z, levels = np.column_stack([np.ones(150), X, -X]), np.append(0, np.full(12, lam))

    def criterion(parts):
        eta = Z @ parts
        return np.mean(np.logaddexp(0, eta) - y * eta) + levels @ parts, (special.expit(eta) - y) @ Z / 150 + levels

    bounds = [(None, None), *((0, limit) for limit in (*upper, *-lower))]
    parts = optimize.minimize(criterion, np.zeros(13), jac=True, bounds=bounds, tol=1e-15).x
    np.testing.assert_allclose(path.at(lam).coef, parts[1:7] - parts[7:], atol=1e-6)
    assert path.at(lam).coef[0] == 0.5


@pytest.mark.parametrize("loss", ["gaussian", "deviance", "exponential", "poisson", "gamma"])
@pytest.mark.parametrize(("intercept", "standardize"), [(True, True), (False, False)])
def test_componentwise_weights_are_separate_one_column_fits(loss, intercept, standardize):
    X, y = simulate(loss, 120, 8)
    X, kappa, v = X * np.linspace(0.5, 2, 8) + 0.3, 0.04, np.random.default_rng(2).dirichlet(np.full(120, 9))
    penalty = penalties.AdaptiveL1(kappa, intercept)
    path = bregman_lars(X, y, loss, penalty, sample_weight=v, standardize=standardize)
    derivative = LOSSES[loss][1]

    def score(slope, z):
        level = optimize.brentq(lambda a: v @ derivative(y, a + slope * z), -60, 60, xtol=1e-14) if intercept else 0
        return v * z @ derivative(y, level + slope * z)

    expected = []
    for x in X.T:
        z = x / np.sqrt(np.cov(x, aweights=v, ddof=0)) if standardize else x
        pull = np.sign(score(0, z)) * kappa
        moves = abs(score(0, z)) > kappa
        expected.append(1 / abs(optimize.brentq(lambda b, z=z, c=pull: score(b, z) - c, -5, 5)) if moves else np.inf)
    np.testing.assert_allclose(path.penalty_weights, expected, rtol=1e-7)
    Judge(X, y, loss, penalties.L1(path.penalty_weights), v, standardize=standardize).check_path(path)


def test_kappa_zero_with_a_separating_column_is_refused():
    X, y = simulate("deviance", 50, 3)
    X[:, 1] += 20 * y
    with pytest.raises(SeparationError, match=r"'x1'.*Raise kappa"):
        bregman_lars(X, y, "deviance", penalties.AdaptiveL1(kappa=0))


def test_a_factor_shares_the_scale_of_its_base():
    rng = np.random.default_rng(0)
    levels = rng.choice(4, 300, p=[0.2, 0.6, 0.15, 0.05])
    y, share = rng.poisson(1 + levels), np.mean(levels == 1)
    path = bregman_lars(levels[:, None], y, "poisson", categorical=[0])
    penalty = penalties.L1(np.full(3, np.sqrt(share * (1 - share))))
    Judge(levels[:, None] == [0, 2, 3], y, "poisson", penalty, standardize=False).check_path(path)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (penalties.SCAD, {"a": 2}),
        (penalties.MCP, {"gamma": 1}),
        (penalties.L1, {"l1_ratio": 0}),
        (penalties.MCP, {"steps": 0}),
    ],
)
def test_parameters_are_checked(kind, parameters):
    for make in kind, kind().set_params:
        with pytest.raises(ValueError, match=f"{min(parameters)} must be"):
            make(**parameters)
