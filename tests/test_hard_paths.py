"""Ties, dependent columns, separation and wild values: the path is optimal throughout and says why it ends."""

import numpy as np
import pytest
import statsmodels.api as sm
from entry_points import ENTRIES, problem, respond, run
from numpy.testing import assert_allclose, assert_array_equal
from optimality import LOSSES, Judge
from scipy import linalg

from lars_bregman import bregman_lars, losses, penalties

PENALTIES = {"l1": penalties.L1(), "scad": penalties.SCAD(), "mcp": penalties.MCP()}
every_penalty = pytest.mark.parametrize("penalty", PENALTIES)
every_loss = pytest.mark.parametrize("loss", ["gaussian", "deviance", "exponential", "poisson", "gamma"])


def judged(X, y, loss, penalty="l1", **options):
    path = bregman_lars(X, y, LOSSES[loss][0], PENALTIES[penalty], **options)
    Judge(X, y, loss, PENALTIES[penalty], **options).check_path(path, shares=(0.5,))
    return path


def events(path, kind):
    """The columns with an event of this kind, for each knot that has one."""
    found = [[e.column for e in path.events if e.kind == kind and e.lam == lam] for lam in path.knots]
    return [columns for columns in found if columns]


def leaving_problem(loss):
    """Column 2 stands in for the other two, and so enters first, leaves, and returns with the other sign."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 3))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.5 * X[:, 2]
    return X, respond(X @ [1.3, 1.3, -0.6], loss, rng)


@every_penalty
def test_equal_scores_share_a_knot(penalty):
    X = linalg.hadamard(16)[:, 1:6].astype(float)
    path = judged(X, X @ [2, -2, 1, 1, -1], "gaussian", penalty)
    assert events(path, "enters") == [[0, 1], [2, 3, 4]]
    assert_allclose(sorted({event.lam for event in path.events if event.kind == "enters"}), [1, 2])
    assert_allclose(path.coefficients[-1], [2, -2, 1, 1, -1])


@every_loss
def test_twin_blocks_enter_and_leave_together(loss):
    X, y = leaving_problem(loss)
    single = judged(X, y, loss, fit_intercept=False)
    twins = judged(linalg.block_diag(X, X), np.r_[y, y], loss, fit_intercept=False)
    assert_allclose(twins.knots, single.knots / np.sqrt(2), rtol=1e-4)
    assert events(twins, "leaves") == [[2, 5]]
    assert events(twins, "enters") == [[j, j + 3] for (j,) in events(single, "enters")]


@pytest.mark.parametrize(
    ("loss", "family"), [("gaussian", "Gaussian"), ("deviance", "Binomial"), ("poisson", "Poisson")]
)
def test_a_column_returns_with_the_other_sign_and_the_end_is_unpenalized(loss, family):
    X, y = leaving_problem(loss)
    path = judged(X, y, loss)
    assert len(path.knots) == 5 and path.coefficients[1, 2] > 0 > path.coefficients[-1, 2]
    plain = sm.GLM(y, sm.add_constant(X), getattr(sm.families, family)()).fit(tol=1e-13)
    assert_allclose(np.r_[path.intercepts[-1], path.coefficients[-1]], plain.params, atol=1e-6)


@every_loss
@every_penalty
@pytest.mark.parametrize("copy", [(1, 0), (-1, 0), (-3e-4, 7)], ids=["equal", "negated", "in other units"])
def test_of_duplicates_the_first_is_used(loss, penalty, copy):
    X, y = problem(loss)
    plain, doubled = judged(X, y, loss, penalty), judged(np.hstack([X, copy[0] * X + copy[1]]), y, loss, penalty)
    assert not doubled.coefficients[:, 5:].any()
    assert_allclose(doubled.lambdas, plain.lambdas, rtol=1e-4)
    assert_allclose(doubled.coefficients[-1, :5], plain.coefficients[-1], atol=1e-6)


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry != "infer"])
def test_the_rule_for_duplicates_holds_on_grids(entry):
    X, y = problem(n=300)
    coef = run(entry, np.hstack([X, -X, X]), y).coef
    assert coef[:2].all() and not coef[5:].any()


@every_loss
def test_a_duplicate_of_a_column_that_leaves(loss):
    X, y = leaving_problem(loss)
    plain, doubled = judged(X, y, loss), judged(np.column_stack([X, X[:, 2]]), y, loss)
    assert_allclose(doubled.knots, plain.knots, rtol=1e-4)
    assert not doubled.coefficients[:, 3].any()


@every_loss
@every_penalty
@pytest.mark.parametrize("standardize", [True, False])
def test_a_sum_of_columns_and_a_full_set_of_dummies(loss, penalty, standardize):
    X, y = problem(loss)
    dummies = np.eye(3)[np.digitize(X[:, 1], [-0.5, 0.5])]
    independent = np.column_stack([X[:, [0, 2]], dummies[:, 1:]])
    full = np.column_stack([independent, X[:, 0] + X[:, 2], dummies[:, 0]])
    path = judged(full, y, loss, penalty, standardize=standardize)
    assert path.stop_reason == "reached λ = 0" and max(map(len, path.supports)) == 4
    assert_allclose(path.predict(full)[:, -1], bregman_lars(independent, y, loss).at(0).predict(independent), atol=1e-5)


def separated(kind, loss):
    X, y = problem(loss)
    if kind == "complete":
        y = 1.0 * (X[:, 3] > 0)
    elif kind == "by a pair":
        y = 1.0 * (X[:, 3] > X[:, 4])
    elif kind == "on a boundary":
        X[:, 3] = np.round(X[:, 3])
        y = np.where(X[:, 3] == 0, y, X[:, 3] > 0)
    else:
        X[:, 3] = (y == 0) & (np.cumsum(y == 0) <= {"a level": 10, "one row": 1}[kind])
    return X, y


SEPARATIONS = [
    *[(k, loss) for k in ("complete", "by a pair", "on a boundary", "a level") for loss in ("deviance", "exponential")],
    ("complete", "probit"),
    ("one row", "deviance"),
    ("a level", "poisson"),
    ("one row", "poisson"),
]


@every_penalty
@pytest.mark.parametrize(("kind", "loss"), SEPARATIONS)
def test_separation_ends_the_path_and_is_named(kind, loss, penalty):
    path = judged(*separated(kind, "deviance" if loss == "probit" else loss), loss, penalty)
    assert "separate" in path.stop_reason and "'x3'" in path.stop_reason
    if kind in ("on a boundary", "a level", "one row"):
        assert path.stop_reason.endswith("(columns 'x3')")
    assert 0 < path.lambdas[-1] <= (1e-3 if penalty == "l1" else 1) * path.lambda_max
    with pytest.raises(ValueError, match="below the path's end"):
        path.at(0)


@every_penalty
@pytest.mark.parametrize("loss", ["gaussian", "poisson", "gamma", "deviance", "exponential"])
def test_a_perfect_finite_fit_is_not_separation(loss, penalty):
    X, coef = problem()[0], np.array([3, -2, 0, 0, 1.0])
    y = {"gaussian": X @ coef, "poisson": np.exp(X @ coef), "gamma": np.exp(X @ coef)}.get(loss)
    path = judged(X, 1 / (1 + np.exp(-X @ coef)) if y is None else y, loss, penalty)
    assert path.stop_reason == "reached λ = 0"
    assert_allclose(path.coefficients[-1], coef, atol=1e-5)


@every_penalty
@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_one_value_of_a_billion(loss, penalty):
    X, y = problem("gamma" if loss == "gamma" else "poisson")
    y[7] = 1e9
    assert judged(X, y, loss, penalty).stop_reason == "reached λ = 0"


@every_penalty
def test_a_count_of_a_billion_under_the_negative_binomial(penalty):
    X, y = problem("poisson")
    y[7] = 1e9
    path = bregman_lars(X, y, losses.NegativeBinomial(size=3), penalty)
    Judge(X, y, lambda y, eta: 3 * (np.exp(eta) - y) / (np.exp(eta) + 3), PENALTIES[penalty]).check_path(path)
    assert path.stop_reason == "reached λ = 0"


@every_penalty
@pytest.mark.parametrize("loss", ["poisson", "deviance", "exponential"])
def test_slopes_of_five_with_far_more_columns_than_rows(loss, penalty):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 600))
    eta = 5 * (X[:, 0] - X[:, 1])
    path = judged(X, rng.poisson(np.exp(eta)) if loss == "poisson" else respond(eta, loss, rng), loss, penalty)
    assert "separate" in path.stop_reason or path.stop_reason == "reached λ = 0"


@every_penalty
@pytest.mark.parametrize("distance", [30, 1e4])
@pytest.mark.parametrize("label", [0, 1])
def test_an_outlier_under_the_exponential_loss(penalty, distance, label):
    X, y = problem()
    X[7, 0], y[7] = distance, label
    assert judged(X, y, "exponential", penalty).stop_reason == "reached λ = 0"


@every_loss
@pytest.mark.parametrize("penalty", ["l1", "scad", "adaptive"])
def test_integer_weights_are_repeated_rows(loss, penalty):
    X, y = problem(loss)
    counts = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = bregman_lars(X, y, loss, penalty, sample_weight=counts)
    repeated = bregman_lars(X.repeat(counts, axis=0), y.repeat(counts), loss, penalty)
    assert_allclose(weighted.lambdas, repeated.lambdas, rtol=1e-5)
    assert_allclose(weighted.coefficients, repeated.coefficients, atol=1e-5)


def test_proportions_with_weights_are_single_cases():
    X, y = problem()
    cells, cell, trials = np.unique(X[:, :3] > 0, axis=0, return_inverse=True, return_counts=True)
    grouped = bregman_lars(cells, np.bincount(cell.ravel(), y) / trials, "deviance", sample_weight=trials)
    assert_allclose(grouped.coefficients, bregman_lars(X[:, :3] > 0, y, "deviance").coefficients, atol=1e-5)


@pytest.mark.parametrize("entry", ["bregman_lars", "tune"])
def test_lambdas_in_any_order_and_out_of_range(entry):
    X, y = problem()
    given = np.array([0.01, 50, 0.1, 0.01])
    path = (
        bregman_lars(X, y, "deviance", lambdas=given)
        if entry != "tune"
        else run(entry, X, y, lambdas=given).result.path
    )
    assert_array_equal(path.lambdas, [50, 0.1, 0.01])
    assert_array_equal(given, [0.01, 50, 0.1, 0.01])
    Judge(X, y, "deviance").check_points(path)
    assert_allclose(path.predict(X)[:, 0], y.mean())


@pytest.mark.parametrize("options", [{"lambda_min_ratio": 0.5}, {"max_features": 1}])
def test_below_the_end_the_error_says_how_to_go_on(options):
    with pytest.raises(ValueError, match=f"To go further, .* {next(iter(options))}"):
        bregman_lars(*problem(), "deviance", **options).at(1e-4)
