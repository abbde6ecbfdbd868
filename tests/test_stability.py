"""Stability selection."""

import joblib
import numpy as np
import pytest
from sklearn.linear_model import lars_path

from lars_bregman import stability_selection


def draw(seed, n=100, p=60, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, rng.normal(strength * X[:, :3] @ [1.2, -1.0, 1.0])


def test_probabilities_count_the_first_entries_of_scikit_learns_lars():
    X, y = draw(0)
    groups = np.arange(100) % 2  # two groups leave only one way to halve the rows
    found = stability_selection(X, y, "gaussian", groups=groups, n_pairs=1, max_features=6, standardize=False)
    expected = np.zeros((len(found.lambdas), 60))
    for half in groups == 0, groups == 1:
        alphas, _, coefs = lars_path(X[half] - X[half].mean(axis=0), y[half] - y[half].mean(), method="lasso")
        entries = np.where(coefs.any(axis=1), alphas[(coefs != 0).argmax(axis=1) - 1], 0)
        first = np.argsort(-entries)[:6]
        expected[:, first] += (entries[first] * (1 + 1e-9) >= found.lambdas[:, None]) / 2
    np.testing.assert_array_equal(found.columns, np.flatnonzero(expected[-1]))
    np.testing.assert_array_equal(found.probabilities, expected[:, found.columns])
    assert found.error_bound == pytest.approx(6**2 / (0.5 * 60))


@pytest.mark.parametrize(("loss", "penalty"), [("gaussian", "l1"), ("exponential", "adaptive"), ("deviance", "mcp")])
def test_the_signal_is_stable(loss, penalty):
    X, y = draw(1, n=240)
    found = stability_selection(X, y if loss == "gaussian" else y > 0, loss, penalty, n_pairs=10)
    assert found.support.tolist() == [0, 1, 2]
    assert found.error_bound <= 1


def test_noise_stays_within_the_bound():
    results = [stability_selection(*draw(seed, strength=0), "gaussian", n_pairs=10) for seed in range(12)]
    assert np.mean([len(found.support) for found in results]) <= min(found.error_bound for found in results)


def test_unpenalized_columns_are_not_candidates():
    found = stability_selection(*draw(2), "gaussian", n_pairs=5, unpenalized=[0], max_features=2)
    assert 0 not in found.columns
    assert found.support.tolist() == [1, 2]
    assert found.error_bound == pytest.approx(4 / (0.5 * 59))


def test_the_result_is_the_same_for_any_n_jobs():
    with joblib.parallel_config("threading"):
        one, two = (stability_selection(*draw(3), "gaussian", n_pairs=4, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.probabilities, two.probabilities)


def test_no_signal_selects_nothing():
    found = stability_selection(draw(4)[0], np.ones(100), "gaussian", n_pairs=2)
    assert (len(found.support), found.error_bound, found.probabilities.shape) == (0, 0, (1, 0))


@pytest.mark.parametrize("options", [{"threshold": 0.5}, {"false_selections": 0}, {"n_pairs": 0}, {"n_jobs": 1.5}])
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        stability_selection(*draw(5), "gaussian", **options)
