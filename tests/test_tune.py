"""Cross-validation, against folds that are fitted one by one."""

import joblib
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from matplotlib.figure import Figure
from scipy import sparse, special
from sklearn import metrics
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, RepeatedStratifiedKFold, TimeSeriesSplit

import lars_bregman
from lars_bregman import SeparationError, bregman_lars, losses, penalties, tune
from lars_bregman.paths import read_problem
from lars_bregman.tuning.folds import read_splits

ignore_edge = pytest.mark.filterwarnings("ignore:The best λ")


def draw(loss, seed=0, n=90, p=15):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    eta = X[:, :3] @ [1.2, -1.0, 0.6]
    if loss == "gaussian":
        return X, rng.normal(eta)
    return X, rng.poisson(np.exp(eta / 2)) if loss == "poisson" else rng.binomial(1, special.expit(eta))


def splits_of(y, loss="deviance", cv=10, groups=None, seed=0):
    X = np.arange(len(y))[:, None]
    data, options = read_problem(X, y, loss)
    return read_splits(cv, X, y, groups, data, options.loss, seed)


def assert_same(one, other, rtol=0.0):
    for name in "lambdas", "scores", "standard_errors", "lam", "out_of_fold":
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), rtol=rtol, atol=rtol)
    np.testing.assert_allclose(one.fit.coef, other.fit.coef, rtol=rtol, atol=rtol)


def test_the_curve_is_that_of_scikit_learns_lasso():
    X, y = draw("gaussian")
    ours = tune(X, y, "gaussian", cv=KFold(5), standardize=False)
    theirs = LassoCV(alphas=ours.lambdas, cv=KFold(5), tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.scores, theirs.mse_path_.mean(axis=1) / 2, rtol=1e-4)
    np.testing.assert_allclose(ours.standard_errors, theirs.mse_path_.std(axis=1, ddof=1) / 2 / 5**0.5, rtol=1e-3)
    assert ours.lam == theirs.alpha_
    np.testing.assert_allclose(ours.fit.coef, theirs.coef_, atol=1e-7)
    limit = ours.scores.min() + ours.standard_errors[ours.scores.argmin()]
    assert ours.lam_1se == ours.lambdas[ours.scores <= limit].max() > ours.lam


@ignore_edge
@pytest.mark.parametrize("relax", [False, True])
@pytest.mark.parametrize("penalty", ["l1", "scad", penalties.AdaptiveL1(kappa=0.05)], ids=str)
def test_each_fold_is_a_fit_of_its_own_with_its_weights_and_offsets(penalty, relax):
    X, y = draw("poisson")
    rng = np.random.default_rng(1)
    weights, offset, labels = rng.integers(0, 4, len(y)), rng.normal(0, 0.3, len(y)), np.arange(len(y)) % 3
    lambdas, options = [0.3, 0.1, 0.05, 0.02], {"loss": "poisson", "penalty": penalty, "unpenalized": [4]}
    found = tune(X, y, cv=labels, sample_weight=weights, offset=offset, lambdas=lambdas, relax=relax, **options)
    means = np.empty((len(lambdas), len(y)))
    for test in labels == np.arange(3)[:, None]:
        rows = {"sample_weight": weights[~test], "offset": offset[~test]}
        path = bregman_lars(X[~test], y[~test], lambdas=lambdas, **rows, **options)
        for row, fit in zip(means, map(path.at, lambdas), strict=True):
            row[test] = (fit.refit() if relax else fit).predict(X[test], offset[test])
    expected = [metrics.mean_poisson_deviance(y, mu, sample_weight=weights) / 2 for mu in means]
    np.testing.assert_allclose(found.scores, expected, rtol=1e-4)
    np.testing.assert_allclose(found.out_of_fold, np.where(weights, means[lambdas.index(found.lam)], np.nan), rtol=1e-3)
    whole = bregman_lars(X, y, sample_weight=weights, offset=offset, **options).at(found.lam)
    np.testing.assert_allclose(found.fit.coef, (whole.refit() if relax else whole).coef, atol=1e-6)


@ignore_edge
@pytest.mark.parametrize(
    ("criterion", "metric"),
    [
        ("auc", metrics.roc_auc_score),
        ("misclassification", lambda y, mu: np.mean(y != (mu > 0.5))),
        ("quadratic", metrics.brier_score_loss),
        (metrics.mean_absolute_error, metrics.mean_absolute_error),
    ],
)
def test_criteria_are_averaged_over_the_folds(criterion, metric):
    X, y = draw("deviance")
    found = tune(X, y, "exponential", cv=KFold(3), criterion=criterion, lambdas=[0.1, 0.03])
    expected = [
        [
            metric(y[test], mu)
            for mu in bregman_lars(X[train], y[train], "exponential", lambdas=[0.1, 0.03]).predict(X[test]).T
        ]
        for train, test in KFold(3).split(X)
    ]
    np.testing.assert_allclose(found.scores, np.mean(expected, axis=0), rtol=1e-4)
    assert found.tuning_score == (max if criterion == "auc" else min)(found.scores)


@ignore_edge
@pytest.mark.parametrize("penalty", ["l1", "scad", "mcp", "adaptive"])
def test_noise_is_predicted_at_chance(penalty):
    errors = []
    for seed in range(6):
        X, y = np.random.default_rng(seed).standard_normal((60, 5000)), np.arange(60) % 2
        options = {"lambdas": [0.01], "kappas": [0.12]} if penalty == "adaptive" else {"lambdas": [0.2]}
        errors.append(tune(X, y, "deviance", penalty, cv=3, criterion="misclassification", **options).tuning_score)
    # Three standard errors. Adaptive weights from all rows would give an error near 0.25.
    assert np.mean(errors) == pytest.approx(0.5, abs=0.1)


def test_kappa_and_lambda_are_searched_jointly():
    X, y = draw("deviance")
    found = tune(X, y, "deviance", "adaptive", cv=4)
    row, column = np.unravel_index(np.nanargmin(found.surface_scores), found.surface_scores.shape)
    assert (found.kappa, found.lam) == (found.kappas[row], found.surface_lambdas[row, column])
    assert_same(found, tune(X, y, "deviance", penalties.AdaptiveL1(kappa=found.kappa), cv=4))


@pytest.mark.parametrize("penalty", ["l1", "mcp", "adaptive"])
def test_a_validation_set_is_searched_between_the_knots(penalty):
    (X, y), (X1, y1) = draw("poisson", 1), draw("poisson", 2)
    rows = {"sample_weight": np.arange(len(y1)) % 4, "offset": 0.1}
    found = tune(X, y, "poisson", penalty, offset=0.0, validation={"X": X1, "y": y1, **rows})
    penalty = penalties.AdaptiveL1(kappa=found.kappa) if found.kappa else penalty
    expected = bregman_lars(X, y, "poisson", penalty, offset=0.0).select(X1, y1, **rows)
    assert found.tuning_score == pytest.approx(expected.tuning_score, rel=1e-7)
    assert found.out_of_fold is None


def test_integer_weights_are_repeated_rows_and_zero_is_removal():
    X, y = draw("deviance")
    counts, labels = np.random.default_rng(0).integers(0, 4, len(y)), np.arange(len(y)) % 5
    weighted = tune(X, y, "deviance", cv=labels, sample_weight=7.5 * counts)
    repeated = tune(X.repeat(counts, axis=0), y.repeat(counts), "deviance", cv=labels.repeat(counts))
    assert (weighted.lam, weighted.lam_1se) == pytest.approx((repeated.lam, repeated.lam_1se))
    np.testing.assert_allclose(weighted.scores, repeated.scores, rtol=1e-3)
    kept = counts > 0
    np.testing.assert_allclose(
        tune(X, y, "deviance", sample_weight=kept).scores, tune(X[kept], y[kept], "deviance").scores
    )


def test_default_folds_are_stratified_even_and_seeded():
    y = (np.arange(103) < 23).astype(int)
    splits = splits_of(y)
    assert {y[split.test].sum() for split in splits} == {2, 3}
    assert {len(split.test) for split in splits} == {10, 11}
    np.testing.assert_array_equal(np.sort(np.concatenate([split.test for split in splits])), np.arange(103))
    assert splits[0].test.tolist() == splits_of(y)[0].test.tolist() != splits_of(y, seed=1)[0].test.tolist()


def test_groups_stay_whole_and_rare_cases_are_spread():
    groups = np.repeat(list("abcdefghijkl"), 4)
    y = np.isin(groups, ["a", "e", "i"])
    for split in splits_of(y, cv=3, groups=groups):
        assert not set(groups[split.train]) & set(groups[split.test])
        assert y[split.test].sum() == 4
    assert len(splits_of(y, cv=GroupKFold(4), groups=groups)) == 4
    with pytest.raises(ValueError, match="same group"):
        splits_of(y, cv=np.arange(48) % 2, groups=groups)


def test_splitters_may_skip_or_repeat_rows():
    X, y = draw("deviance")
    forward = tune(X, y, "deviance", cv=TimeSeriesSplit(2))
    np.testing.assert_array_equal(np.isnan(forward.out_of_fold), np.arange(90) < 30)
    repeated = tune(X, y, "deviance", cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0))
    assert ((repeated.out_of_fold > 0) & (repeated.out_of_fold < 1)).all()
    single = tune(X, y, "deviance", cv=[(np.arange(60), np.arange(60, 90))])
    assert (single.standard_errors > 0).all()
    with pytest.raises(ValueError, match="AUC needs both classes"):
        tune(X[:20], y[:20], "deviance", cv=LeaveOneOut(), criterion="auc")


@ignore_edge
@pytest.mark.parametrize("loss", ["deviance", "poisson"])
def test_two_rare_cases_tune_and_one_is_explained(loss):
    X, _ = draw("gaussian")
    assert np.isfinite(tune(X, (np.arange(90) < 2) * 1, loss).scores).all()
    with pytest.raises(ValueError, match=r"In fold 1 of 10.*no finite intercept"):
        tune(X, (np.arange(90) < 1) * 1, loss)


def test_levels_and_columns_that_a_fold_lacks_are_known():
    X, y = draw("gaussian")
    area = pd.Categorical(["rare"] + ["A", "B"] * 44 + ["A"], categories=["A", "B", "rare", "unseen"])
    frame = pd.DataFrame({"x": X[:, 0], "spike": (np.arange(90) == 5) * 1.0, "constant": 3.0, "area": area})
    found = tune(frame, y, "gaussian")
    assert found.fit.feature_names == ("x", "spike", "constant", "area[B]", "area[rare]", "area[unseen]")
    assert found.fit.coef[2] == found.fit.coef[5] == 0
    assert np.isfinite(found.out_of_fold).all()


def test_folds_that_stop_early_are_compared_on_their_common_range():
    X, y = draw("deviance", n=60, p=40)
    found = tune(X, y, "deviance", "mcp", cv=KFold(4))
    grid = found.lambdas[0] * 10 ** (-np.arange(51) / 25)
    parts = [train for train, _ in KFold(4).split(X)] + [np.arange(60)]
    reached = [len(bregman_lars(X[rows], y[rows], "deviance", "mcp", lambdas=grid).lambdas) for rows in parts]
    assert len(found.lambdas) == min(reached) < max(reached)
    assert np.isfinite(found.scores).all()


def test_the_grid_goes_only_as_deep_as_it_pays():
    X, y = draw("gaussian", n=60, p=200)
    shallow = tune(X, y, "gaussian", cv=4)
    assert shallow.lambdas[-1] == pytest.approx(0.01 * shallow.lambdas[0])
    X, noise = draw("gaussian", n=60, p=20)
    y = 500 * X[:, 5] + noise
    deep = tune(X, y, "gaussian", cv=4)
    assert deep.lambdas[-1] < deep.lam < 1e-3 * deep.lambdas[0]
    assert_same(deep, tune(X, y, "gaussian", cv=4, lambdas=deep.lambdas), rtol=1e-3)


def test_a_best_lambda_at_either_edge_is_warned_of():
    X, y = draw("gaussian")
    with pytest.warns(UserWarning, match="smallest that was scored"):
        tune(X, y, "gaussian", lambdas=[1, 0.8, 0.6])
    with pytest.warns(UserWarning, match="largest of lambdas"):
        tune(X, y, "gaussian", lambdas=[0.02, 0.01])
    with pytest.warns(UserWarning, match="reached max_features"):
        assert len(tune(X, y, "gaussian", max_features=2).fit.support) == 2
    with pytest.warns(UserWarning, match="reached max_features"):
        assert len(tune(X, y, "gaussian", "adaptive", max_features=2).fit.support) == 2


def test_separation_ends_the_relaxed_curve_and_is_named_for_unpenalized_columns():
    X, _ = draw("gaussian")
    y = X[:, 0] + 0.5 * X[:, 1] > 0
    with pytest.warns(UserWarning, match="no relaxed fit"):
        assert tune(X, y, "deviance", relax=True).fit.support.tolist() == [0]
    with pytest.raises(SeparationError, match="'x0', 'x1'"):
        tune(X, y, "deviance", unpenalized=[0, 1])


@pytest.mark.parametrize(
    "penalty", ["l1", "scad", "adaptive", penalties.L1(weights=np.inf), penalties.L1(weights=0)], ids=str
)
def test_a_path_of_one_point_tunes(penalty):
    X, y = np.array([[1.0], [1], [-1], [-1]] * 3), np.array([1.0, -1] * 6)  # orthogonal, although not in the folds
    found = tune(X, y, "gaussian", penalty, cv=3, rule="1se")
    assert found.lambdas.tolist() == [0]
    np.testing.assert_allclose(found.fit.predict(X), 0, atol=1e-12)


@pytest.mark.parametrize("form", ["sparse", "memmap", "dask", "fortran"])
@pytest.mark.parametrize("criterion", ["loss", "ebic"])
def test_every_form_of_x_gives_the_same_result(form, criterion, tmp_path):
    import dask.array as da

    X, y = draw("deviance", n=60, p=4)
    np.save(tmp_path / "X.npy", X)
    other = {
        "sparse": lambda: sparse.csr_array(X),
        "memmap": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
        "dask": lambda: da.from_array(X, chunks=(40, 4)),
        "fortran": lambda: np.asfortranarray(X),
    }[form]()
    options = {"sample_weight": np.arange(60) % 5, "lambdas": [0.5, 0.03, 0.001], "criterion": criterion}
    options |= {"cv": 2} if criterion == "loss" else {}
    found, expected = (tune(rows, y, "deviance", **options) for rows in (other, X))
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-4)
    np.testing.assert_allclose(found.fit.coef, expected.fit.coef, atol=1e-6)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_result_is_the_same_for_any_n_jobs(backend):
    X, y = draw("poisson", n=100, p=1500)  # large enough for joblib to share it as a memory map
    options = {"loss": losses.Quasi(lambda mu: mu, link="log"), "cv": 4, "lambda_min_ratio": 0.1}
    with threadpoolctl.threadpool_limits(2), joblib.parallel_config(backend):
        before = threadpoolctl.threadpool_info()
        assert_same(tune(X, y, n_jobs=2, **options), tune(X, y, n_jobs=1, **options))
        assert threadpoolctl.threadpool_info() == before


def test_folds_run_on_a_dask_cluster():
    from distributed import Client, LocalCluster

    X, y = draw("deviance")
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, joblib.parallel_config("dask"):
        found = tune(X, y, "deviance", n_jobs=-1)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert_same(found, tune(X, y, "deviance"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be an integer of at least 2"),
        ({"cv": 2.5}, "cv must be an integer"),
        ({"cv": 91}, "more folds than"),
        ({"cv": "loo"}, "cv must be a number of folds"),
        ({"cv": [0, 1, 0]}, "cv has 3 values"),
        ({"cv": np.zeros(90)}, "both to train on and to test on"),
        ({"cv": [([0, 1], [500])]}, "row numbers below 90"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "same row"),
        ({"groups": np.arange(90) % 3}, "than the 3 groups"),
        ({"validation": np.zeros((5, 15))}, "validation must be"),
        ({"validation": (np.zeros((5, 14)), np.zeros(5))}, "In validation: X has 14 columns"),
        ({"validation": (np.zeros((5, 15)), np.zeros(5)), "cv": 3}, "takes the place of folds"),
        ({"criterion": "bic", "rule": "1se"}, "holds out no rows"),
        ({"kappas": [0.1]}, "kappas applies only"),
        ({"penalty": "adaptive", "kappas": [-1]}, "kappas must be finite"),
        ({"lambdas": [0.001], "max_features": 1}, "No λ can be scored"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": "seed"}, "random_state must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        tune(*draw("gaussian"), "gaussian", **options)


def test_a_fold_that_diverges_before_any_model_helps_is_reported():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 20))
    with pytest.warns(UserWarning, match="diverges"):
        tune(X, X[:, 0] > 0, "deviance", "scad", cv=3, criterion="misclassification", standardize=False)


def nearly_separated():
    """The first column separates the classes but for row 0, so the fold that holds out that row diverges early."""
    rng = np.random.default_rng(0)
    y = (np.arange(2050) % 5 == 0) * 1
    X = rng.standard_normal((len(y), 30))
    X[:, 0] += 5 * y
    X[0, 0] = np.sort(X[:50, 0][y[:50] == 0])[-3]
    return X[:50], y[:50], X[50:], y[50:]


@pytest.mark.filterwarnings("ignore:The best λ", "ignore:The score had not")
@pytest.mark.parametrize(
    "options",
    [{"penalty": "scad"}, {"penalty": "mcp"}, {"penalty": "mcp", "standardize": False}, {"relax": True}],
    ids=str,
)
def test_one_separated_fold_does_not_veto_the_useful_models(options):
    X, y, X_new, y_new = nearly_separated()
    found = tune(X, y, "exponential", **options)
    assert np.mean(found.fit.classify(X_new) != y_new) < 0.03
    assert found.separated_folds[found.lambdas == found.lam] > 0
    assert np.isfinite(found.out_of_fold).all()


@pytest.mark.filterwarnings("ignore:The best λ", "ignore:The score had not")
def test_a_separated_fold_counts_with_its_last_finite_fit():
    X, y, _, _ = nearly_separated()
    grid = bregman_lars(X, y, "deviance").lambda_max * 0.95 ** np.arange(30)
    found = tune(X, y, "deviance", "scad", cv=KFold(5), lambdas=grid)
    scores, separated = np.zeros((2, len(found.lambdas)))
    for train, test in KFold(5).split(X):
        path = bregman_lars(X[train], y[train], "deviance", "scad", lambdas=grid)
        fits = [path.at(max(lam, path.lambdas[-1])) for lam in found.lambdas]
        scores += [metrics.log_loss(y[test], fit.predict(X[test])) / 5 for fit in fits]
        separated += found.lambdas < path.lambdas[-1]
    assert separated.any()
    np.testing.assert_array_equal(found.separated_folds, separated)
    assert "some folds separated" in found.plot(ax=Figure().subplots()).get_legend_handles_labels()[1]
    np.testing.assert_allclose(found.scores, scores, rtol=1e-3)


def test_where_all_rows_are_separated_the_grid_runs_up_to_the_divergence():
    X, y, _, _ = nearly_separated()
    path = bregman_lars(X[1:], y[1:], "exponential", "scad")
    with pytest.warns(UserWarning, match="diverges.*'x0'"):
        found = tune(X[1:], y[1:], "exponential", "scad")
    assert found.lam == pytest.approx(path.lambdas[-1], rel=2e-3)
    np.testing.assert_allclose(found.fit.coef, path.at(found.lam).coef, atol=1e-4)


def test_a_model_that_separation_leaves_empty_is_warned_of():
    X, y, _, _ = nearly_separated()
    with pytest.warns(UserWarning, match="No penalized column was selected.*separates.*relax=False"):
        assert not len(tune(X[1:], y[1:], "deviance", relax=True).fit.support)


def test_a_backend_that_cannot_stream_its_results():
    X, y = draw("gaussian")
    with joblib.parallel_config("multiprocessing"):
        found = tune(X, y, "gaussian", cv=2, n_jobs=1)
    assert_same(found, tune(X, y, "gaussian", cv=2))


def test_a_warning_points_to_a_script_whose_name_begins_like_the_package():
    script = f"{lars_bregman.__path__[0]}_study.py"
    X, y = draw("gaussian")
    with pytest.warns(UserWarning, match="smallest") as caught:
        exec(compile("tune(X, y, 'gaussian', lambdas=[1, 0.8])", script, "exec"), {"tune": tune, "X": X, "y": y})
    assert caught[0].filename == script
