"""Inference after selection."""

import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from lars_bregman import bregman_lars, infer, losses, penalties
from lars_bregman.inference import columns, held_out
from lars_bregman.paths import read_problem


def counts(n=200, p=40, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, rng.negative_binomial(np.exp(2 + 0.4 * X[:, 0] - 0.4 * X[:, 1]), 0.5)


def labels(n=300, p=40, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, rng.binomial(1, special.expit(2 * X[:, 0] - 2 * X[:, 1]))


def found(result):
    return np.flatnonzero(result.pvalues < 0.05).tolist()


def assert_same(result, expected, rtol=1e-5):
    assert_allclose(result.pvalues, expected.pvalues, rtol=rtol)
    assert_allclose(result.intervals, expected.intervals, rtol=rtol, atol=rtol / 10)


@pytest.fixture(scope="module")
def on_counts():
    return infer(*counts(), "poisson", n_splits=4)


@pytest.mark.parametrize("penalty", ["l1", "adaptive", "scad", "mcp"])
@pytest.mark.parametrize(
    ("draw", "loss", "effect"), [(counts, "poisson", 0.4), (labels, "deviance", 2), (labels, "exponential", 2)]
)
def test_finds_the_true_columns_among_more_columns_than_rows(draw, loss, effect, penalty):
    result, truth = infer(*draw(p=400), loss, penalty, n_splits=6), np.pad([effect, -effect], (0, 398))
    assert found(result) == [0, 1]
    covered = (result.intervals[:, 0] < truth) & (truth < result.intervals[:, 1])
    assert covered[:2].all()
    assert covered.mean() > 0.95
    assert np.ptp(result.intervals, axis=1).max() < 2.5 * effect
    assert result.loss == (losses.Poisson() if loss == "poisson" else losses.Deviance())


@pytest.mark.parametrize(
    ("draw", "loss", "family"),
    [(counts, "poisson", sm.families.Poisson()), (labels, "deviance", sm.families.Binomial())],
)
def test_few_columns_get_score_tests_and_intervals_from_all_rows(draw, loss, family, monkeypatch):
    monkeypatch.setattr(held_out, "AGREEMENT", 2.0)
    monkeypatch.setattr(held_out, "DOUBTFUL", (0, np.inf))
    X, y = draw(n=60, p=3)
    result, Z = infer(X, y, loss), sm.add_constant(X)
    robust = sm.GLM(y, Z, family).fit(cov_type="HC0", tol=1e-13)
    classical = sm.GLM(y, Z, family).fit(scale="X2" if loss == "poisson" else None, tol=1e-13)
    margins = stats.t.ppf(0.975, 56) * np.maximum(robust.bse, classical.bse)[1:]
    assert result.n_splits == 0
    assert_allclose(result.intervals, robust.params[1:, None] + np.outer(margins, [-1, 1]), rtol=1e-6)
    for j in range(3):
        others = np.delete(Z, j + 1, axis=1)
        mean = sm.GLM(y, others, family).fit(tol=1e-13).fittedvalues
        left = sm.WLS(X[:, j], others, family.variance(mean)).fit().resid
        variance = left**2 @ np.array([(y - mean) ** 2, classical.scale * family.variance(mean)]).T
        expected = 3 * stats.chi2.sf((left @ (y - mean)) ** 2 / variance.max(), 1)
        assert_allclose(result.pvalues[j], min(expected, 1), rtol=1e-5)


def test_approximate_scores_are_close_to_exact_ones(monkeypatch):
    data, options = read_problem(*labels(n=100, p=6), "deviance")
    half = held_out.HeldOutFit(data, None, np.arange(6), options.loss, True)
    approximate = half.score_statistics()
    monkeypatch.setattr(held_out, "AGREEMENT", 2.0)
    monkeypatch.setattr(held_out, "DOUBTFUL", (0, np.inf))
    assert_allclose(approximate, half.score_statistics(), rtol=0.05, atol=0.05)


def test_untested_column_gets_the_estimate_that_adding_it_would_give():
    (X, y), groups = counts(n=120, p=5), np.arange(120) // 4
    X[:, 4] += X[:, 0]
    data, options = read_problem(X, y, "gaussian")
    half = held_out.HeldOutFit(data, groups, np.arange(2), options.loss, True)
    estimates, errors = half.estimates_and_errors(np.random.default_rng(0))
    Z = sm.add_constant(X[:, :2])
    base = sm.OLS(y, Z).fit()
    for j in 2, 3, 4:
        left = sm.OLS(X[:, j], Z).fit().resid
        variance = max((np.bincount(groups, left * base.resid) ** 2).sum(), base.scale * left @ left)
        assert_allclose(estimates[j], sm.OLS(y, np.column_stack([Z, X[:, j]])).fit().params[-1])
        assert_allclose(errors[j], np.sqrt(variance) / (left @ left))


def test_pure_noise_gives_no_discoveries():
    rng = np.random.default_rng(0)
    for loss, y in ("exponential", rng.random(100) < 0.25), ("poisson", rng.negative_binomial(0.2, 0.05, 100)):
        assert not any(found(infer(rng.standard_normal((100, 200)), y, loss, n_splits=6)) for _ in range(10))


def test_groups_stop_the_false_discoveries_of_repeated_rows():
    rng, groups = np.random.default_rng(0), np.arange(600) // 20
    X, y = rng.standard_normal((30, 60))[groups], rng.standard_normal(30)[groups] + rng.normal(0, 0.5, 600)
    X += rng.normal(0, 0.2, X.shape)
    with pytest.warns(UserWarning, match="did not select"):
        assert found(infer(X, y, "gaussian", max_features=8, n_splits=6, unpenalized=range(5)))
    assert not found(infer(X, y, "gaussian", max_features=8, n_splits=6, unpenalized=range(5), groups=groups))


@pytest.mark.parametrize("loss", ["deviance", "exponential"])
def test_separated_halves_make_no_false_discovery(loss):
    for seed in range(5):
        X, _ = labels(n=120, seed=seed)
        assert found(infer(X, X[:, 0] > 0, loss, n_splits=6)) == [0]


@pytest.mark.parametrize("p", [3, 40])
def test_a_level_without_events_leaves_the_other_columns_their_power(p):
    X, y = counts(p=p)
    X[:, 2] = np.arange(200) < 30
    result = infer(X, y * (1 - X[:, 2]), "poisson", n_splits=6)
    assert found(result) == [0, 1, 2]
    assert np.ptp(result.intervals[:2], axis=1).max() < 0.5


def test_exact_fit_makes_no_discovery_of_rounding_errors():
    X, _ = counts()
    assert found(infer(X, 3 * X[:, 0] + X[:, 1], "gaussian", n_splits=4)) == [0, 1]


def test_no_signal_at_all():
    assert (infer(counts()[0], np.full(200, 3), "poisson", n_splits=2).pvalues == 1).all()


def test_warns_when_the_selection_is_too_small():
    with pytest.warns(UserWarning, match=r"did not select 'x[01]'.*Raise max_features"):
        infer(*counts(n=600), "poisson", max_features=1, n_splits=5)


def test_constant_duplicated_and_excluded_columns():
    X, y = counts()
    X[:, 5], X[:, 6] = 7.0, -X[:, 0]
    result = infer(X, y, "poisson", penalties.L1(weights={8: np.inf}), unpenalized=[9], n_splits=4)
    assert found(result) == [0, 1]
    assert_array_equal(result.intervals[[5, 6]], [[-np.inf, np.inf]] * 2)
    assert_array_equal(result.estimates[[5, 6]], 0)
    assert_array_equal(result.selection_rates[[5, 6, 8, 9]], [0, 0, 0, 1])


def test_one_column():
    X, y = counts()
    assert found(infer(X[:, :1], y, "poisson")) == [0]


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e8)])
def test_extreme_columns_change_only_the_units(on_counts, scale, shift):
    X, y = counts()
    result = infer(X * scale + shift, y, "poisson", n_splits=4)
    assert_allclose(result.pvalues, on_counts.pvalues, rtol=1e-4)
    assert_allclose(result.intervals * scale, on_counts.intervals, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_scale_of_y_changes_nothing(on_counts, scale):
    X, y = counts()
    assert_same(infer(X, y * scale, "poisson", n_splits=4), on_counts)


def test_a_count_of_a_billion_makes_no_discovery_of_its_own():
    X, y = counts()
    y[0] = 10**9
    result = infer(X, y, "poisson", n_splits=4)
    assert set(found(result)) <= {0, 1}
    assert not np.isnan(result.intervals).any()


def test_weight_zero_removes_a_row_and_a_common_factor_changes_nothing(on_counts):
    X, y = counts()
    weights = np.append(np.full(200, 7.0), np.zeros(20))
    assert_same(
        infer(np.vstack([X, X[:20]]), np.append(y, 9 * y[:20]), "poisson", n_splits=4, sample_weight=weights), on_counts
    )


def test_offset_takes_away_its_effect():
    X, y = counts()
    assert found(infer(X, y, "poisson", offset=0.4 * X[:, 0], n_splits=4)) == [1]
    assert found(infer(X, y, "poisson", offset=2.0, fit_intercept=False, n_splits=4)) == [0, 1]


def test_frame_with_a_factor_and_text_labels():
    X, y = labels()
    area = pd.Categorical(["A", "C", "A"] * 100, categories=list("ABCD"))
    area[[y.argmin(), y.argmax()]] = "B"  # one row in each half, which it separates
    frame = pd.DataFrame(X).add_prefix("v").assign(area=area)
    result = infer(frame, np.array(["case", "control"])[y], "exponential", unpenalized="area", n_splits=4)
    assert result.feature_names[-3:] == ("area[B]", "area[C]", "area[D]")
    assert found(result) == [0, 1]
    table = result.table(exponentiate=True)
    assert (table.heading, table.ratio, table.names) == ('P(y = "control")', "odds ratio", result.feature_names)
    assert_allclose(np.log(table.lower[:40]), result.intervals[:40, 0])
    assert "adjusted for all 43 columns" in repr(result)


def test_long_table_starts_with_the_discoveries():
    X, y = counts(p=300)
    table = infer(X[:, ::-1], y, "poisson", n_splits=4).table()
    assert (len(table), set(table.names[:2])) == (300, {"x298", "x299"})


@pytest.mark.parametrize("form", [sparse.csr_array, np.asfortranarray, np.ndarray.tolist])
def test_forms_of_x(on_counts, form):
    X, y = counts()
    assert_same(infer(form(X), y, "poisson", n_splits=4), on_counts)


def test_memory_map(on_counts, tmp_path):
    X, y = counts()
    np.save(tmp_path / "X.npy", X)
    assert_same(infer(np.load(tmp_path / "X.npy", mmap_mode="r"), y, "poisson", n_splits=4), on_counts)


def test_dask_array():
    (X, y), da = counts(p=15), pytest.importorskip("dask.array")
    assert_same(*(infer(each, y, "poisson", n_splits=1, max_features=3) for each in (da.from_array(X, 100), X)))


def test_small_blocks_give_the_same_result(on_counts, monkeypatch):
    monkeypatch.setattr(columns, "BLOCK_ENTRIES", 400)
    monkeypatch.setattr(columns, "HELD_ENTRIES", 400)
    monkeypatch.setattr(held_out, "HELD_ENTRIES", 1200)
    assert_same(infer(*counts(), "poisson", n_splits=4), on_counts)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_result_depends_on_the_seed_but_not_on_n_jobs(on_counts, backend):
    with joblib.parallel_config(backend):
        assert_same(infer(*counts(), "poisson", n_splits=4, n_jobs=2, progress=False), on_counts, rtol=0)
    assert (infer(*counts(), "poisson", n_splits=4, random_state=1).intervals != on_counts.intervals).all()


def test_dask_backend(on_counts):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None),
        joblib.parallel_config("dask"),
    ):
        assert_same(infer(*counts(), "poisson", n_splits=4, n_jobs=2), on_counts, rtol=0)


def test_pickle_holds_no_rows(on_counts):
    assert len(stored := pickle.dumps(on_counts)) < 4000
    assert repr(pickle.loads(stored)) == repr(on_counts)


def test_two_cases_of_a_class_find_nothing_and_one_is_an_error():
    X, _ = labels(n=100)
    assert not found(infer(X, np.arange(100) < 2, "deviance", n_splits=4))
    with pytest.raises(ValueError, match=r"4 of 4 splits.*too thin.*one class"):
        infer(X, np.arange(100) < 1, "deviance", n_splits=4)


def test_separating_unpenalized_column_is_the_same_error_as_in_a_path():
    X, _ = labels()
    for entry in bregman_lars, infer:
        with pytest.raises(ValueError, match="separated by 'x0'"):
            entry(X, X[:, 0] > 0, "deviance", unpenalized=[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_splits": 0}, "n_splits must be"),
        ({"level": 95}, "level must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": "a"}, "random_state must be"),
        ({"max_features": 99}, "99 columns on only 100 rows"),
        ({"max_features": 300}, "300 columns on only 200 rows"),
        ({"groups": np.arange(200) % 3}, "at least 8 groups"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"sample_weight": np.arange(200) < 2}, "at least 8 rows"),
        ({"y": np.zeros(200)}, "^Every y is 0"),
        ({"X": np.full((200, 3), np.nan)}, "^column 'x0' of X has a missing value"),
    ],
)
def test_bad_arguments(options, message):
    X, y = counts(p=300)
    with pytest.raises(ValueError, match=message):
        infer(**{"X": X, "y": y, "loss": "poisson"} | options)


def test_study_script_prints_every_row():
    script = Path(__file__).parent.parent / "plots" / "inference_study.py"
    printed = subprocess.run([sys.executable, script, "--quick"], capture_output=True, text=True, check=True).stdout
    assert sum(line.endswith("| 1 |") for line in printed.splitlines()) == 18 + 3 + 12
