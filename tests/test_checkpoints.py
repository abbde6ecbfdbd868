"""Checking all columns at only some points of a stretch lets no violation through."""

from types import SimpleNamespace

import numpy as np
import pytest
from optimality import Judge
from random_problems import check, draw_traits

from lars_bregman import bregman_lars
from lars_bregman.engine import checkpoints
from lars_bregman.engine.problem import Point


@pytest.mark.parametrize("seed", range(5))
def test_no_score_leaves_its_line_by_more_than_the_margin(seed):
    rng = np.random.default_rng(seed)
    n, count = 30, 60
    weights = rng.dirichlet(np.ones(n))
    lambdas = np.sort(rng.uniform(0.6, 1.0, count))[::-1]
    velocities = np.cumsum(0.2 * rng.standard_normal((count, n)), axis=0)
    row_scores = weights * np.cumsum(velocities * np.diff(lambdas, prepend=1.0)[:, None], axis=0)
    problem = SimpleNamespace(
        design=SimpleNamespace(n_columns=10_000),
        penalty=SimpleNamespace(lightest_level=1.0),
        rows=SimpleNamespace(weights=weights),
    )
    points = [Point(lam, None, None, None) for lam in lambdas]
    keys, margins = checkpoints.choose_checkpoints(problem, points, row_scores)
    assert keys[0] == 0 and keys[-1] == count - 1 and len(keys) < count / 2

    lines = np.column_stack([np.interp(-lambdas, -lambdas[keys], row[keys]) for row in row_scores.T])
    for i in np.setdiff1d(np.arange(count), keys):
        worst_column = (row_scores[i] - lines[i]) / weights
        worst_column /= np.sqrt(weights @ worst_column**2)
        after = keys.searchsorted(i)
        assert worst_column @ (row_scores[i] - lines[i]) <= margins[after - 1 : after + 1].min() * (1 + 1e-9)


@pytest.mark.parametrize("loss", ["gaussian", "deviance"])
@pytest.mark.parametrize("correlation", [0.0, 0.95])
def test_wide_path_is_optimal_at_and_between_knots(loss, correlation):
    rng = np.random.default_rng(0)
    X = (1 - correlation) ** 0.5 * rng.standard_normal((80, 1500)) + correlation**0.5 * rng.standard_normal((80, 1))
    y = X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(80)
    y, weights = y if loss == "gaussian" else 1.0 * (y > 0), rng.exponential(size=80)
    path = bregman_lars(X, y, loss, sample_weight=weights, lambda_min_ratio=0.02)
    Judge(X, y, loss, sample_weight=weights).check_path(path, shares=(0.5,))


@pytest.mark.parametrize("seed", range(20))
def test_awkward_problems_with_checkpoints(seed, monkeypatch):
    monkeypatch.setattr(checkpoints, "FEWEST_COLUMNS", 0)
    check(seed, **draw_traits(seed) | {"p": 400})
