"""The other solvers. Each gets the same λ values, in its own memory layout, with early stopping off."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from . import timing
from .optimality import lambda_grid, optimality_error
from .problems import Problem
from .timing import Measure, best_time

HERE = Path(__file__).parent
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
ADELIE_PYTHON = os.environ.get("ADELIE_PYTHON", "python")
ADELIE_LOSSES = ("gaussian", "deviance", "poisson")


def succeeds(program: str, *arguments: str) -> bool:
    return bool(shutil.which(program)) and subprocess.run([program, *arguments], capture_output=True).returncode == 0


# For each peer: whether it is there, and the remedy if not.
PEERS = {
    "glmnet": (lambda: succeeds(RSCRIPT, "-e", "stopifnot(packageVersion('glmnet') >= '5.0')"), "set RSCRIPT"),
    "adelie": (lambda: succeeds(ADELIE_PYTHON, "-c", "import adelie"), "set ADELIE_PYTHON"),
    "sklearn": (lambda: importlib.util.find_spec("sklearn"), "install the benchmark extra"),
    "skglm": (lambda: importlib.util.find_spec("skglm"), "install the benchmark extra"),
}


@cache
def found(peer: str) -> bool:
    return bool(PEERS[peer][0]())


def require(peer: str) -> None:
    if not found(peer):
        raise LookupError(f"{peer} not found: {PEERS[peer][1]} (see benchmarks/README.md)")


def write_problem(problem: Problem, folder: Path) -> None:
    X = problem.X
    arrays = {"X": X.data, "indices": X.indices, "indptr": X.indptr} if sparse.issparse(X) else {"X": X.ravel("F")}
    arrays |= {"shape": X.shape, "y": problem.y, "lambdas": lambda_grid(problem), "offset": problem.offset}
    arrays["weights"] = None if problem.weights is None else problem.shares
    for name, values in arrays.items():
        if values is not None:
            np.asarray(values, dtype=float).tofile(folder / name)


def run_outside(label: str, problem: Problem, program: str, script: str, *options: str) -> Measure:
    """Run a script that times a peer in its own process, and judge the path that it leaves."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_problem(problem, folder)
        timing.let_threads_sleep()
        process = subprocess.run([program, HERE / script, folder, *options], capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{label} failed: {process.stderr.strip()[-300:]}")
        measure = Measure(label, np.fromfile(folder / "seconds").item())
        if not (folder / "intercepts").exists():
            return measure
        intercepts = np.fromfile(folder / "intercepts")
        coefficients = np.fromfile(folder / "coefficients").reshape(len(intercepts), -1)
    lambdas = lambda_grid(problem)
    error = optimality_error(problem, lambdas[: len(intercepts)], intercepts, coefficients)
    note = f"{label} stopped after {len(intercepts)} λ" if len(intercepts) < len(lambdas) else ""
    return replace(measure, error=error, note=note)


def run_r(label: str, problem: Problem, **options) -> Measure:
    require("glmnet")
    rule = {"min_runs": timing.MIN_RUNS, "max_runs": timing.MAX_RUNS, "budget": timing.BUDGET_SECONDS}
    pairs = (f"{name}={value}" for name, value in (rule | options | {"loss": problem.loss}).items())
    return run_outside(label, problem, RSCRIPT, "run_glmnet.R", *pairs)


@cache
def glmnet(problem: Problem) -> Measure:
    return run_r("glmnet", problem, job="path", thresh=1e-7)


def tight_glmnet(problem: Problem) -> Measure:
    """Can take minutes, so it is repeated only while the runs stay within the time budget."""
    return run_r("glmnet 1e-14", problem, job="path", thresh=1e-14, min_runs=1)


def cv_glmnet(problem: Problem) -> Measure:
    return run_r("cv.glmnet", problem, job="cv")


@cache
def adelie(problem: Problem) -> Measure:
    require("adelie")
    return run_outside("adelie", problem, ADELIE_PYTHON, "run_adelie.py", problem.loss)


def faster_default(problem: Problem) -> Measure:
    """The faster of glmnet and adelie at their default accuracy; the note gives the other's time."""
    solvers = {"glmnet": glmnet} | ({"adelie": adelie} if problem.loss in ADELIE_LOSSES else {})
    if not any(map(found, solvers)):
        require("glmnet")
    best, *rest = sorted((solve(problem) for name, solve in solvers.items() if found(name)), key=lambda m: m.value)
    notes = [f"{other.label} {other.value:.3g} s" for other in rest] + [m.note for m in (best, *rest) if m.note]
    notes += [f"{name} not found" for name in solvers if not found(name)]
    return replace(best, note="; ".join(notes))


def lars_path(problem: Problem) -> Measure:
    """scikit-learn's least-squares knots. The columns are centred already, so the intercept is the mean."""
    require("sklearn")
    from sklearn import linear_model

    X, y, last = np.asfortranarray(problem.X), problem.y - problem.y.mean(), lambda_grid(problem)[-1]
    seconds, (knots, _, coefficients) = best_time(
        lambda: linear_model.lars_path(X, y, method="lasso", alpha_min=last, max_iter=100_000)
    )
    # A variable that leaves keeps a rounding residue of either sign, which would be judged as selected.
    coefficients[np.abs(coefficients) < 1e-12 * np.abs(coefficients).max()] = 0
    intercepts = np.full(len(knots), problem.y.mean())
    return Measure("lars_path", seconds, optimality_error(problem, knots, intercepts, coefficients.T))


def skglm_mcp(problem: Problem) -> Measure:
    require("skglm")
    from skglm import MCPRegression

    X, y, lambdas = np.asfortranarray(problem.X), problem.y - problem.y.mean(), lambda_grid(problem)
    model = MCPRegression(gamma=3, fit_intercept=False)
    seconds, (_, coefficients, *_) = best_time(lambda: model.path(X, y, lambdas))
    intercepts = np.full(len(lambdas), problem.y.mean())
    return Measure("skglm", seconds, optimality_error(problem, lambdas, intercepts, coefficients.T, "mcp"))
