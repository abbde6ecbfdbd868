"""Properties of every path, on problems drawn by Hypothesis. `random_problems.py` runs many more."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_problems import TRAITS, check, draw_traits, fit_or_refusal, make_case

SEEDS = st.integers(0, 2**32 - 1)
QUICK = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def traits(**fixed):
    return st.fixed_dictionaries({name: st.sampled_from(fixed.get(name, values)) for name, values in TRAITS.items()})


# Where the solution is unique, so that two fits can be compared coefficient by coefficient.
UNIQUE = {
    "penalty": ["l1", "elastic net", "scad", "mcp"],
    "n": [30, 60, 150],
    "p": [1, 5, 30, 80],
    "columns": ["normal", "correlated", "heavy tails"],
    "signal": [0.5, 1.0],
    "sparse": [False],
}


def fit_pair(case, changed):
    assume(fit_or_refusal(case) is not None)
    path, other = case.fit(lambda_min_ratio=0.2), changed.fit(lambda_min_ratio=0.2)
    np.testing.assert_allclose(other.lambdas, path.lambdas, rtol=1e-4)
    return path, other


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-3 * np.abs(expected).max())


@settings(QUICK, max_examples=300)
@given(SEEDS, traits(p=TRAITS["p"][:-1]))
def test_paths_are_optimal_at_and_between_knots(seed, traits):
    check(seed, **traits)


@QUICK
@given(SEEDS, traits(**UNIQUE))
def test_order_of_rows_and_columns(seed, traits):
    case, rng = make_case(seed, **traits), np.random.default_rng(seed)
    rows, columns = rng.permutation(traits["n"]), rng.permutation(traits["p"])
    options = {name: value[rows] if isinstance(value, np.ndarray) else value for name, value in case.options.items()}
    if options["penalty"].weights is not None:
        options["penalty"] = type(options["penalty"])(weights=options["penalty"].weights[columns])
    path, other = fit_pair(case, case._replace(X=case.X[np.ix_(rows, columns)], y=case.y[rows], options=options))
    assert_close(other.coefficients, path.coefficients[:, columns])


@QUICK
@given(SEEDS, traits(**UNIQUE, standardize=[True]))
def test_rescaling_and_negating_columns(seed, traits):
    case, rng = make_case(seed, **traits), np.random.default_rng(seed)
    factors = rng.choice([-1, 1], traits["p"]) * 10 ** rng.uniform(-6, 6, traits["p"])
    path, other = fit_pair(case, case._replace(X=case.X * factors))
    assert_close(other.coefficients * factors, path.coefficients)


@QUICK
@given(SEEDS, traits(**UNIQUE, weighted=[True]))
def test_weights_are_repeated_rows(seed, traits):
    case = make_case(seed, **traits)
    rows = np.repeat(np.arange(traits["n"]), case.options["sample_weight"])
    options = {name: value[rows] if isinstance(value, np.ndarray) else value for name, value in case.options.items()}
    path, other = fit_pair(
        case, case._replace(X=case.X[rows], y=case.y[rows], options=options | {"sample_weight": None})
    )
    assert_close(other.coefficients, path.coefficients)


@pytest.mark.parametrize("seed", [4093, 4277, 6816, 15868, 18077, 18709])
def test_problems_with_a_nearly_singular_hessian(seed):
    check(seed, **draw_traits(seed))


@pytest.mark.parametrize("seed", [8184, 15238, 15992])
def test_a_flat_direction_does_not_make_the_path_crawl(seed):
    path = make_case(seed, **draw_traits(seed)).fit()
    assert len(path.curve.lambdas) < 1000
