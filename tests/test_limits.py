"""Requests that cannot fit are refused at once, with the remedy."""

import itertools
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import LeaveOneOut, LeavePOut, RepeatedKFold

from lars_bregman import Table, bregman_lars, infer, penalties, stability_selection, tune, weighted_score_lasso

ROWS = 20_000


@pytest.fixture
def tall():
    return np.random.default_rng(0).standard_normal((2, ROWS, 1))


@pytest.mark.parametrize("cv", [ROWS, LeaveOneOut(), np.arange(ROWS)], ids=["number", "splitter", "labels"])
def test_leaving_out_each_of_many_rows(tall, cv):
    with pytest.raises(ValueError, match=r"at most 12,500 splits.*cv=10"):
        tune(*tall, "gaussian", cv=cv)


def test_too_many_subsamples(tall):
    with pytest.raises(ValueError, match="Lower n_pairs"):
        stability_selection(*tall, "gaussian", n_pairs=10**9)


@pytest.mark.parametrize("categorical", [None, "policy"])
def test_an_identifier_is_refused_without_a_remedy_that_would_fail(tall, categorical):
    X = pd.DataFrame({"policy": [f"P{k}" for k in range(ROWS)]})
    with pytest.raises(ValueError, match=r"'policy'.*identifier.*rop it") as error:
        bregman_lars(X, tall[1], "gaussian", categorical=categorical)
    assert "categorical=" not in str(error.value)


def test_a_dense_view_of_a_huge_path():
    y, width = np.arange(1.0, 11), 500_000
    X = sparse.eye_array(10, width, format="csc")
    path = bregman_lars(X, y, "gaussian", fit_intercept=False, lambdas=np.geomspace(0.1, 3, 1001))
    for view in (lambda: path.coefficients, path.to_frame):
        with pytest.raises(ValueError, match=r"4 GB.*sparse_coefficients"):
            view()
    assert path.sparse_coefficients.shape == (1001, width)
    with pytest.raises(ValueError, match=r"4 GB.*path.at\(lam\).predict"):
        path.predict(sparse.csr_array((width, width)))
    narrow = bregman_lars(y[:, None], y, "gaussian", lambdas=path.lambdas)
    with pytest.raises(ValueError, match=r"4 GB.*path.at\(lam\).predict"):
        narrow.predict([[0.0]] * width)


def test_too_many_unpenalized_columns(tall):
    X = pd.DataFrame({"postcode": np.arange(ROWS) % 15_000})
    with pytest.raises(ValueError, match=r"14,999 columns are unpenalized.*merge"):
        bregman_lars(X, tall[1], "gaussian", categorical="postcode", unpenalized="postcode")


SMALL_X, SMALL_Y = np.random.default_rng(0).standard_normal((40, 30)), np.arange(40) % 2
PAIR = np.arange(30), np.arange(30, 40)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (tune, {"cv": 10**12}, "Lower cv"),
        (tune, {"cv": RepeatedKFold(n_repeats=10**5)}, "at most 20,000 splits.*cv=10"),
        (tune, {"cv": LeavePOut(20)}, "at most 20,000 splits"),
        (tune, {"cv": [PAIR] * 20_001}, "at most 20,000 splits"),
        (tune, {"cv": itertools.cycle([PAIR])}, "at most 20,000 splits"),
        (tune, {"cv": itertools.cycle([0, 1])}, "more values than the 40 rows"),
        (tune, {"cv": range(10**12)}, "more values than the 40 rows"),
        (tune, {"penalty": "adaptive", "kappas": np.linspace(0.1, 1, 1001)}, "kappas is above the limit of 1,000"),
        (tune, {"lambdas": np.linspace(0.1, 1, 100_001)}, "lambdas is above the limit of 100,000"),
        (tune, {"n_jobs": 10**6}, "limit of 1,024.*n_jobs=-1"),
        (bregman_lars, {"lambdas": range(10**12)}, r"limit of 100,000.*path.at\(lam\)"),
        (stability_selection, {"n_pairs": 10**6}, "at most 20,000 splits.*Lower n_pairs"),
        (infer, {"n_splits": 10**12}, "at most 20,000 splits.*Lower n_splits"),
        (weighted_score_lasso, {"n_permutations": 10**12}, "limit of 10,000,000.*50 / epsilon"),
        (weighted_score_lasso, {"epsilon": 1e-320}, 'limit of 10,000,000.*calibration="normal"'),
    ],
)
def test_absurd_counts_are_refused_before_anything_large_is_made(function, options, message):
    arguments = (SMALL_X, SMALL_Y) if function is weighted_score_lasso else (SMALL_X, SMALL_Y, "deviance")
    bregman_lars(SMALL_X, SMALL_Y, "deviance", "adaptive", max_features=1)  # so that compiling is not measured
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            function(*arguments, **options)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_the_limit_on_splits_falls_with_the_columns_that_each_reports_on():
    with pytest.raises(ValueError, match="1,000,000 columns, at most 250 splits"):
        infer(sparse.eye_array(40, 10**6, format="csc"), SMALL_Y, "deviance", n_splits=251)


@pytest.mark.parametrize("penalty", [penalties.SCAD, penalties.MCP])
def test_too_many_steps(penalty):
    assert penalty(steps=1000).steps == 1000
    with pytest.raises(ValueError, match=r"limit of 1,000.*fixed point"):
        penalty(steps=1001)


def test_too_many_names_in_a_plot():
    with pytest.raises(ValueError, match=r"features in a plot is above the limit of 1,000.*to_frame"):
        Table("E(y)", tuple(f"x{j}" for j in range(1001)), np.ones(1001)).plot(features=10**9)


def test_no_more_workers_start_than_there_are_folds():
    class Counting(joblib.parallel.ThreadingBackend):
        def configure(self, n_jobs=1, **options):
            requested.add(n_jobs)
            return super().configure(n_jobs, **options)

    requested = set()
    with joblib.parallel_config(Counting()):
        tune(SMALL_X, SMALL_Y, "deviance", cv=3, n_jobs=500)
    assert requested == {3}


def test_fold_labels_may_come_from_an_iterator():
    labels = np.arange(40) // 10
    found, expected = (tune(SMALL_X, SMALL_Y, "deviance", cv=cv) for cv in (iter(labels), labels))
    np.testing.assert_array_equal(found.scores, expected.scores)
