"""Choosing λ on held-out rows, against brute force on exact fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats
from sklearn import metrics

from lars_bregman import bregman_lars, losses

pytestmark = pytest.mark.filterwarnings("ignore:The best λ")


def draw(loss, seed, n=80, m=120, p=12):
    """Training and held-out rows."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n + m, p)) + 0.6 * rng.standard_normal((n + m, 1))
    eta = X[:, :3] @ [1.2, -1.0, 0.6]
    if loss == "gaussian":
        y = rng.normal(eta)
    else:
        y = rng.poisson(np.exp(eta / 2)) if loss == "poisson" else rng.binomial(1, special.expit(eta))
    return (X[:n], y[:n]), (X[n:], y[n:])


def dense_fits(path, count=400):
    grid = np.geomspace(path.lambda_max, max(path.lambdas[-1], 1e-4 * path.lambda_max), count)
    solve = path.curve.solver()
    return [solve(lam) for lam in np.unique(np.append(grid, path.lambdas).clip(path.lambdas[-1], path.lambda_max))]


LOSS_OF_MEANS = {
    "gaussian": lambda y, mu: np.mean((y - mu) ** 2) / 2,
    "poisson": lambda y, mu: np.mean(special.xlogy(y, y / mu) - y + mu),
    "deviance": lambda y, mu: -np.mean(special.xlogy(y, mu) + special.xlog1py(1 - y, -mu)),
    "exponential": lambda y, mu: np.mean(np.exp((0.5 - y) * special.logit(mu))),
}


@pytest.mark.parametrize("penalty", ["l1", "scad"])
@pytest.mark.parametrize("loss", LOSS_OF_MEANS)
def test_no_lambda_has_a_smaller_loss(loss, penalty):
    train, (X, y) = draw(loss, 1)
    path = bregman_lars(*train, loss, penalty, lambda_min_ratio=0.01)
    selection, measure = path.select(X, y), LOSS_OF_MEANS[loss]
    assert selection.tuning_score == pytest.approx(measure(y, selection.fit.predict(X)), rel=1e-7)
    assert selection.tuning_score <= min(measure(y, fit.predict(X)) for fit in dense_fits(path)) * (1 + 1e-7)
    assert selection.fit.lam == selection.lam
    assert (np.diff(selection.lambdas) < 0).all()


@pytest.mark.parametrize(("loss", "seed", "p"), [("exponential", 222, 15), ("deviance", 252, 4)])
def test_a_minimum_on_a_sharply_bent_stretch_is_found(loss, seed, p):
    train, (X, y) = draw(loss, seed, n=70, m=200, p=p)
    path = bregman_lars(*train, loss, "mcp", lambda_min_ratio=0.01)
    least = min(LOSS_OF_MEANS[loss](y, fit.predict(X)) for fit in dense_fits(path))
    assert path.select(X, y).tuning_score <= least * (1 + 1e-7)


def test_the_minimum_between_two_knots_has_its_closed_form():
    x = np.array([[-1.0], [1.0]])
    path = bregman_lars(x, [-2, 2], "gaussian")  # the slope is 2 − λ
    selection = path.select(x, [-0.7, 0.7])
    assert selection.lam == pytest.approx(1.3, rel=1e-9)
    assert selection.sizes[selection.lambdas == selection.lam] == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("penalty", ["l1", "mcp"])
def test_no_lambda_misclassifies_less_or_as_little_with_fewer_columns(seed, penalty):
    train, (X, y) = draw("deviance", seed)
    path = bregman_lars(*train, "deviance", penalty, lambda_min_ratio=0.01)
    selection = path.select(X, y, "misclassification")

    def key(fit):
        return np.count_nonzero(fit.classify(X) != y), len(fit.support)

    assert key(selection.fit) <= min(map(key, dense_fits(path)))
    assert selection.tuning_score == pytest.approx(key(selection.fit)[0] / len(y))
    assert path.select(X, y, "hinge").tuning_score == pytest.approx(2 * selection.tuning_score)


def test_both_sides_of_a_jump_count():
    train, (X, _) = draw("deviance", 1, n=60, p=40)
    path = bregman_lars(*train, "deviance", "mcp", lambda_min_ratio=0.01)
    jumps = [event for event in path.events if event.kind == "jumps"]
    assert jumps
    for event in jumps:
        for fit in event.fit, path.at(event.lam):  # rows that this fit predicts perfectly
            assert path.select(X, fit.predict(X)).tuning_score < 1e-9


def test_auc_and_functions_agree_with_scikit_learn():
    train, (X, y) = draw("deviance", 2)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    path = bregman_lars(*train, "deviance", lambda_min_ratio=0.01)
    predictions = [fit.predict(X) for fit in dense_fits(path, 40)]
    for criterion, metric, sign in ("auc", metrics.roc_auc_score, -1), (*[metrics.brier_score_loss] * 2, 1):
        selection = path.select(X, y, criterion, sample_weight=weights)
        assert selection.tuning_score == pytest.approx(metric(y, selection.fit.predict(X), sample_weight=weights))
        assert selection.greater_is_better == (sign < 0)
        best_on_grid = min(sign * metric(y, mu, sample_weight=weights) for mu in predictions)
        assert sign * selection.tuning_score <= best_on_grid + 1e-14


def test_the_standard_error_of_auc_is_that_of_the_placements():
    train, (X, y) = draw("deviance", 2)
    selection = bregman_lars(*train, "deviance", lambdas=[0.05]).select(X, y, "auc")
    mu = selection.fit.predict(X)
    wins = mu[y == 1, None] > mu[y == 0]
    variance = wins.mean(axis=1).var() / wins.shape[0] + wins.mean(axis=0).var() / wins.shape[1]
    assert selection.standard_errors[0] == pytest.approx(np.sqrt(variance))


def test_another_divergence_judges_the_means():
    train, (X, y) = draw("deviance", 3)
    selection = bregman_lars(*train, losses.Deviance("probit")).select(X, y, "quadratic")
    assert selection.tuning_score == pytest.approx(metrics.brier_score_loss(y, selection.fit.predict(X)))


def test_one_standard_error_rule_lands_on_its_limit():
    train, (X, y) = draw("poisson", 4)
    path = bregman_lars(*train, "poisson")
    best, sparser = path.select(X, y), path.select(X, y, rule="1se")
    mu = best.fit.predict(X)
    error = stats.sem(special.xlogy(y, y / mu) - y + mu)
    assert sparser.lam == best.lam_1se > best.lam
    assert 0.998 * error <= LOSS_OF_MEANS["poisson"](y, sparser.fit.predict(X)) - best.tuning_score <= 1.00001 * error


def test_weights_are_repeats_and_offsets_count():
    train, (X, y) = draw("poisson", 5)
    rng = np.random.default_rng(0)
    counts, offset = rng.integers(0, 4, len(y)), rng.normal(0, 0.2, len(y))
    path = bregman_lars(*train, "poisson", offset=0.1)
    weighted = path.select(X, y, sample_weight=counts, offset=offset)
    X, y, offset = (np.repeat(values, counts, axis=0) for values in (X, y, offset))
    assert weighted.lam == pytest.approx(path.select(X, y, offset=offset).lam, rel=1e-4)
    assert weighted.tuning_score == pytest.approx(LOSS_OF_MEANS["poisson"](y, weighted.fit.predict(X, offset)))
    with pytest.raises(ValueError, match="offset is missing"):
        path.select(X, y)


def test_a_grid_path_offers_only_its_points():
    train, (X, y) = draw("gaussian", 6)
    path = bregman_lars(*train, "gaussian", lambdas=[5, 0.5, 0.1, 0.01])
    selection = path.select(X, y)
    np.testing.assert_array_equal(selection.lambdas, path.lambdas)
    np.testing.assert_allclose(selection.scores, np.mean((y[:, None] - path.predict(X)) ** 2, axis=0) / 2)
    np.testing.assert_array_equal(selection.sizes, [len(support) for support in path.supports])


def test_relaxed_selection_compares_least_squares_on_each_support():
    (X0, y0), (X, y) = draw("gaussian", 7)
    path = bregman_lars(X0, y0, "gaussian")
    selection = path.select(X, y, relax=True)
    expected = []
    for coef in path.coefficients:
        old, new = (np.column_stack([np.ones(len(rows)), rows[:, coef != 0]]) for rows in (X0, X))
        expected.append(np.mean((y - new @ np.linalg.lstsq(old, y0)[0]) ** 2) / 2)
    np.testing.assert_allclose(selection.scores, expected)
    assert LOSS_OF_MEANS["gaussian"](y, selection.fit.predict(X)) == pytest.approx(min(expected))


@pytest.mark.parametrize("form", ["sparse", "memmap", "dask", "frame"])
@pytest.mark.parametrize("criterion", ["loss", "misclassification", "auc"])
def test_every_form_of_held_out_rows_gives_the_same_choice(form, criterion, tmp_path):
    import dask.array as da

    (X0, y0), (X, y) = draw("deviance", 8)
    names, weights = list("abcdefghijkl"), np.arange(len(y)) % 3
    path = bregman_lars(pd.DataFrame(X0, columns=names), y0, "deviance", lambda_min_ratio=0.05)
    np.save(tmp_path / "X.npy", X)
    other = {
        "sparse": lambda: sparse.csr_array(X),
        "memmap": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
        "dask": lambda: da.from_array(X, chunks=(50, 5)),
        "frame": lambda: pd.DataFrame(X, columns=names)[names[::-1]],
    }[form]()
    found, expected = (path.select(rows, y, criterion, sample_weight=weights) for rows in (other, X))
    assert (found.lam, found.tuning_score) == pytest.approx((expected.lam, expected.tuning_score), rel=1e-5)


def test_a_missing_value_on_disk_is_named(tmp_path):
    train, (X, y) = draw("gaussian", 9)
    X[7, 1] = np.nan
    np.save(tmp_path / "X.npy", X)
    with pytest.raises(ValueError, match=r"'x1' of X has a missing value.*row 7"):
        bregman_lars(*train, "gaussian").select(np.load(tmp_path / "X.npy", mmap_mode="r"), y)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_units_of_y_change_nothing(scale):
    (X0, y0), (X, y) = draw("gaussian", 10)
    plain, scaled = (bregman_lars(X0, k * y0, "gaussian").select(X, k * y) for k in (1, scale))
    assert (scaled.lam / scale, scaled.lam_1se / scale) == pytest.approx((plain.lam, plain.lam_1se), rel=1e-6)


def test_a_path_of_one_point_and_a_pickled_path_still_select():
    (X0, y0), (X, y) = draw("gaussian", 11)
    assert bregman_lars(X0, np.ones(len(X0)), "gaussian").select(X, y, rule="1se").lam == 0
    path = bregman_lars(X0, y0, "gaussian")
    assert pickle.loads(pickle.dumps(path)).select(X, y).lam == pickle.loads(pickle.dumps(path.select(X, y))).lam


def test_the_end_of_a_short_path_is_warned_of():
    train, held_out = draw("gaussian", 12)
    with pytest.warns(UserWarning, match="smallest that was scored.*lower lambda_min_ratio") as caught:
        bregman_lars(*train, "gaussian", lambda_min_ratio=0.6).select(*held_out)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "misclasification"}, "Did you mean 'misclassification'"),
        ({"criterion": "auc"}, "needs two classes"),
        ({"criterion": "poisson"}, "does not suit this response"),
        ({"criterion": "bic"}, "select_by_information"),
        ({"criterion": metrics.r2_score}, "is minimized"),
        ({"criterion": lambda y, mu: y - mu}, "one number"),
        ({"criterion": lambda y, mu: 0.0, "sample_weight": np.arange(120)}, "sample_weight="),
        ({"criterion": metrics.mean_absolute_error, "rule": "1se"}, "needs a standard error"),
        ({"rule": "max"}, "rule must be"),
    ],
)
def test_bad_arguments(options, message):
    train, held_out = draw("gaussian", 13)
    with pytest.raises(ValueError, match=message):
        bregman_lars(*train, "gaussian").select(*held_out, **options)
