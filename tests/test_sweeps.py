"""Grids on large sparse matrices, which coordinate descent solves."""

import numpy as np
import pytest
import random_problems
from optimality import Judge
from scipy import sparse, special

from lars_bregman import bregman_lars, penalties
from lars_bregman.engine import sweeps

N_ROWS, N_COLUMNS = 1500, 600
WEIGHTS = np.resize([1, 0.5, 2, np.inf, 1, 1], N_COLUMNS) * (np.arange(N_COLUMNS) != 1)


@pytest.fixture
def solved(monkeypatch):
    """Whether each λ that the sweeps tried was reached."""
    outcomes, solve = [], sweeps._Descent.solve
    monkeypatch.setattr(sweeps._Descent, "solve", lambda *given: outcomes.append(solve(*given)) or outcomes[-1])
    return outcomes


def words(loss):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.015, (N_ROWS, N_COLUMNS)).astype(float)
    eta = X[:, :100] @ rng.standard_normal(100)
    y = {"gaussian": rng.normal(eta), "deviance": rng.binomial(1, special.expit(eta)), "poisson": rng.poisson(2**eta)}
    return X, y[loss]


def grid(X, y, loss, ratio, **options):
    return bregman_lars(X, y, loss, lambda_min_ratio=1, **options).lambda_max * np.geomspace(1, ratio, 25)


@pytest.mark.parametrize("loss", ["gaussian", "deviance", "poisson"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": penalties.L1(weights=WEIGHTS, l1_ratio=0.5)},
        {"penalty": penalties.L1(lower=0, upper=0.3), "standardize": False},
        {"fit_intercept": False, "sample_weight": np.arange(N_ROWS) % 3, "offset": np.linspace(-1, 1, N_ROWS)},
    ],
)
def test_sweeps_give_the_dense_path(solved, loss, options):
    X, y = words(loss)
    lambdas = grid(X, y, loss, 0.05, **options)
    path, dense = (bregman_lars(data, y, loss, lambdas=lambdas, **options) for data in (sparse.csr_array(X), X))
    assert solved == [True] * 24
    Judge(X, y, loss, **options).check_points(path)
    np.testing.assert_allclose(path.coefficients, dense.coefficients, atol=1e-5)
    assert list(map(set, path.supports)) == list(map(set, dense.supports))


def test_of_duplicates_the_first_is_used(solved):
    X, y = words("gaussian")
    X = sparse.csc_array(np.hstack([X, X[:, :50], -3 * X[:, 50:100]]))
    path = bregman_lars(X, y, "gaussian", lambdas=grid(X, y, "gaussian", 0.05))
    assert solved == [True] * 24
    assert np.count_nonzero(path.coefficients[-1, :100]) > 50
    assert not path.coefficients[:, N_COLUMNS:].any()


def test_newton_steps_take_over_where_sweeps_are_slow(solved):
    X, y = words("gaussian")
    X[:, 300:] = X[:, :300] * np.random.default_rng(1).normal(1, 1e-3, (N_ROWS, 300))
    lambdas = np.append(grid(X, y, "gaussian", 1e-4), 0)
    path = bregman_lars(sparse.csc_array(X), y, "gaussian", lambdas=lambdas)
    assert not solved[-1]
    assert path.lambdas[-1] == 0
    Judge(X, y, "gaussian").check_points(path)


def test_max_features_ends_the_sweeps(solved):
    X, y = words("gaussian")
    path = bregman_lars(sparse.csc_array(X), y, "gaussian", lambdas=grid(X, y, "gaussian", 1e-3), max_features=500)
    assert solved[-1]
    assert "max_features" in path.stop_reason
    assert 400 < len(path.supports[-1]) <= 500


@pytest.mark.parametrize("seed", range(60))
def test_awkward_problems_forced_through_the_sweeps(monkeypatch, seed):
    monkeypatch.setattr(sweeps, "LARGE_FACTOR", 0)
    monkeypatch.setattr(sweeps, "SHORT", np.inf)
    penalty = ("l1", "weighted", "elastic net", "bounds")[seed % 4]
    random_problems.check(
        seed, **random_problems.draw_traits(seed) | {"sparse": True, "grid": True, "penalty": penalty}
    )
