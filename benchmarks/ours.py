"""Measures lars_bregman through its public functions, input checks and standardizing included."""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special

import lars_bregman

from .optimality import lambda_grid, optimality_error
from .problems import Problem, load
from .timing import Measure, best_time

DEFAULT_TOL = 1e-7
SMALL_FIT = """
import numpy as np
from lars_bregman import bregman_lars
rng = np.random.default_rng(0)
X = rng.standard_normal((100, 20))
bregman_lars(X, X[:, 0] > rng.logistic(size=100), loss="deviance")
"""


def fit(problem: Problem, **options):
    loss = lars_bregman.losses.Tweedie(1.5) if problem.loss == "tweedie" else problem.loss
    settings = {"loss": loss, "sample_weight": problem.weights, "offset": problem.offset, "progress": False}
    return lars_bregman.bregman_lars(problem.X, problem.y, **settings | options)


def judged(measure: Measure, problem: Problem, path, options: dict) -> Measure:
    penalty = options.get("penalty", "l1")
    error = optimality_error(problem, path.lambdas, path.intercepts, path.coefficients, penalty)
    note = f"{len(path.lambdas)} points to {path.lambdas[-1] / path.lambdas[0]:.2g} λ_max"
    return replace(measure, error=error, tol=options.get("tol", DEFAULT_TOL), note=note)


def timed(problem: Problem, label: str = "ours", must_finish: bool = False, **options) -> Measure:
    seconds, path = best_time(lambda: fit(problem, **options))
    # A path that stops short has done less work than its peer, so its time proves nothing.
    if must_finish and path.lambdas[-1] > lambda_grid(problem)[-1] * (1 + 1e-6):
        raise RuntimeError(f"stopped above the last λ: {path.stop_reason}")
    return judged(Measure(label, seconds), problem, path, options)


def grid(problem: Problem) -> Measure:
    return timed(problem, must_finish=True, lambdas=lambda_grid(problem), tol=1e-4)


@cache
def knots(problem: Problem) -> Measure:
    return timed(problem, "our L1 path", must_finish=True, lambda_min_ratio=problem.ratio)


@cache
def concave(problem: Problem, penalty: str) -> Measure:
    return timed(problem, f"our {penalty.upper()}", penalty=penalty, lambda_min_ratio=problem.ratio)


def l1_over_range_of(problem: Problem, penalty: str) -> Measure:
    """The L1 path down to where the concave penalty's path ends, which is early if its fit diverges."""
    lambdas = fit(problem, penalty=penalty, lambda_min_ratio=problem.ratio).lambdas
    return timed(problem, "our L1 path", lambda_min_ratio=lambdas[-1] / lambdas[0])


def from_callables(problem: Problem) -> Measure:
    if problem.loss == "poisson":
        loss = lars_bregman.losses.Quasi(lambda mu: mu, link="log")
    else:
        loss = lars_bregman.losses.Bregman(
            lambda mu: special.entr(mu) + special.entr(1 - mu),
            lambda mu: -special.logit(mu),
            lambda mu: -1 / (mu * (1 - mu)),
            link="logit",
        )
    return timed(problem, "our callables", must_finish=True, loss=loss, lambda_min_ratio=problem.ratio)


def componentwise_weights(problem: Problem) -> Measure:
    """An adaptive path that ends as it starts: the weights, the input checks and the null fit."""
    return Measure("our weights", best_time(lambda: fit(problem, penalty="adaptive", lambda_min_ratio=0.999))[0])


def tune(problem: Problem) -> Measure:
    return Measure("our tune", best_time(lambda: lars_bregman.tune(problem.X, problem.y, problem.loss))[0])


def select(problem: Problem) -> Measure:
    path = fit(problem, lambda_min_ratio=problem.ratio)
    held_out = load(replace(problem.source, seed=problem.source.seed + 1))
    return Measure("our select", best_time(lambda: path.select(held_out.X, held_out.y))[0])


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def memory_in_this_process(problem: Problem, label: str, whole_process: bool, options: dict) -> Measure:
    fit(problem.corner(len(problem.y) // 10, 20), max_features=3)  # loads the compiled kernels
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present use
    before = 0.0 if whole_process else megabytes("VmRSS")
    path = fit(problem, **options)
    return judged(Measure(label, megabytes("VmHWM") - before, unit="MB"), problem, path, options)


def memory(problem: Problem, label: str = "ours", whole_process: bool = False, **options) -> Measure:
    """Peak resident memory of one fit in a new process, by default beyond the data and the imports. Linux only."""
    fit(problem, **options)  # fills the disk cache, so that the new process compiles nothing
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(memory_in_this_process, problem, label, whole_process, options).result()


@cache
def startup() -> dict[str, Measure]:
    """Whole processes that import the package and fit a small path, the first with no compiled kernels on disk."""
    with tempfile.TemporaryDirectory() as folder:
        times = []
        for _ in range(4):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", SMALL_FIT], env=os.environ | {"NUMBA_CACHE_DIR": folder}, check=True)
            times.append(time.perf_counter() - start)
    return {"first": Measure("ours", times[0]), "later": Measure("ours", float(np.median(times[1:])))}
