"""Interrupts, threads and pickles."""

import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from entry_points import ENTRIES, problem, run
from numpy.testing import assert_allclose, assert_array_equal

import lars_bregman
from lars_bregman import bregman_lars, infer, losses, tune, weighted_score_lasso

PACKAGE = Path(lars_bregman.__file__).parent

INTERRUPTED = """
import signal
import numpy as np
from lars_bregman import bregman_lars, infer, tune, weighted_score_lasso

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits a handler that ignores it
rng = np.random.default_rng(0)
X = rng.standard_normal((4000, 2000))
y = rng.logistic(size=4000) < X[:, :500].sum(axis=1) / 10
before = bregman_lars(X[:200, :50], y[:200], "deviance").coefficients
for fit in (
    lambda: bregman_lars(X, y, "deviance"),
    lambda: tune(X, y, "deviance", cv=100),
    lambda: infer(X, y, "deviance", n_splits=1000),
    lambda: weighted_score_lasso(X, y, n_permutations=10**7),
):
    try:
        print("started", flush=True)
        fit()
        print("finished", flush=True)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
print(np.allclose(before, bregman_lars(X[:200, :50], y[:200], "deviance").coefficients))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_stops_each_entry_point_and_leaves_the_library_usable():
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED], cwd=PACKAGE.parent, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            for _ in range(4):
                assert child.stdout.readline() == "started\n"
                time.sleep(0.5)
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == "interrupted\n"
            assert child.stdout.readline() == "True\n"
        finally:
            child.kill()


def test_threads_that_fit_at_once_get_their_own_results():
    fits = [
        lambda X, y: bregman_lars(X, y, "deviance").coefficients,
        lambda X, y: bregman_lars(X, y, "exponential", "scad").coefficients,
        lambda X, y: bregman_lars(X, y, losses.Quasi(lambda mu: mu * (1 - mu), link="logit")).coefficients,
        lambda X, y: tune(X, y, "deviance", cv=3).scores,
        lambda X, y: infer(X, y, "deviance", n_splits=4).pvalues,
        lambda X, y: weighted_score_lasso(X, y).coef,
    ]
    jobs = [(fit, *problem(n=300, p=40, seed=seed)) for fit in fits for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda job: job[0](*job[1:]), jobs))
    for (fit, X, y), result in zip(jobs, together, strict=True):
        assert_allclose(result, fit(X, y), rtol=1e-4, atol=1e-6)


def test_threads_may_share_a_path():
    path = bregman_lars(*problem(n=400, p=60), "deviance")
    lambdas = np.random.default_rng(0).uniform(0, path.lambda_max / 4, 60)
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal([fit.coef for fit in pool.map(path.at, lambdas)], [path.at(lam).coef for lam in lambdas])


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry != "infer"])
def test_a_pickled_model_predicts_alike_and_holds_no_rows(entry):
    X, y = problem(n=2000)
    X = pd.DataFrame({"a": X[:, 0], "g": np.where(X[:, 1] > 0, "up", "down")})
    fit = run(entry, X, np.where(y, "ill", "well"), offset=0.1 * X.a).fit
    pickled = pickle.dumps(fit)
    assert len(pickled) < len(y)
    assert_array_equal(pickle.loads(pickled).predict(X, offset=0), fit.predict(X, offset=0))
    assert_array_equal(pickle.loads(pickled).classify(X, offset=0), fit.classify(X, offset=0))


@pytest.mark.parametrize("penalty", ["l1", "adaptive", "scad"])
def test_a_pickled_path_is_whole(penalty):
    path = bregman_lars(*problem(p=20), "deviance", penalty)
    events, copy, lam = path.events, pickle.loads(pickle.dumps(path)), path.lambdas[2:4].mean()
    assert copy.events == events and repr(copy) == repr(path)
    assert_array_equal(copy.at(lam).coef, path.at(lam).coef)
    assert_array_equal(copy.at(lam).refit().coef, path.at(lam).refit().coef)


@pytest.mark.parametrize("options", [{}, {"criterion": "bic"}, {"criterion": lambda y, mean: np.abs(y - mean).mean()}])
def test_a_pickled_selection_is_whole(options):
    X, y = problem(p=20)
    selection = tune(X, y, "deviance", "adaptive", **options)
    copy = pickle.loads(pickle.dumps(selection))
    assert repr(copy) == repr(selection)
    assert_array_equal(copy.scores, selection.scores)
    assert_array_equal(copy.path.at(copy.lam).coef, selection.fit.coef)
    assert_array_equal(copy.fit.refit(X, y).coef, selection.fit.refit().coef)
