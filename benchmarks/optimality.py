"""Judges any solver's path by the optimality conditions, sharing no code with the library."""

from functools import cache

import numpy as np
from scipy import optimize, special

from .problems import Problem

# The derivative of each loss in the linear predictor. Tweedie has power 1.5.
DERIVATIVES = {
    "gaussian": lambda y, eta: eta - y,
    "deviance": lambda y, eta: special.expit(eta) - y,
    "exponential": lambda y, eta: ((1 - y) * np.exp(eta / 2) - y * np.exp(-eta / 2)) / 2,
    "poisson": lambda y, eta: np.exp(eta) - y,
    "gamma": lambda y, eta: 1 - y / np.exp(eta),
    "tweedie": lambda y, eta: (np.exp(eta) - y) / np.exp(eta / 2),
}

# The slope of each penalty at level λ, where `size` is |β| times the null fit's curvature.
SLOPES = {
    "l1": lambda lam, size: lam,
    "scad": lambda lam, size: np.clip((3.7 * lam - size) / 2.7, 0, lam),
    "mcp": lambda lam, size: np.maximum(lam - size / 3, 0),
}


def row_scores(problem: Problem, eta) -> np.ndarray:
    offset = 0.0 if problem.offset is None else problem.offset
    return problem.shares * DERIVATIVES[problem.loss](problem.y, eta + offset)


def null_intercept(problem: Problem) -> float:
    bound = 1 + np.abs(problem.y).max() if problem.loss == "gaussian" else 50
    return optimize.brentq(lambda intercept: row_scores(problem, intercept).sum(), -bound, bound, xtol=1e-14)


@cache
def lambda_grid(problem: Problem) -> np.ndarray:
    """100 log-spaced values from λ_max down to the problem's last λ."""
    largest = np.abs(row_scores(problem, null_intercept(problem)) @ problem.X).max()
    return np.geomspace(largest, largest * problem.ratio, 100)


def optimality_error(problem: Problem, lambdas, intercepts, coefficients, penalty="l1") -> float:
    """The largest error in the optimality conditions over the path, relative to λ."""
    null = null_intercept(problem)
    curvature = (row_scores(problem, null + 1e-5) - row_scores(problem, null - 1e-5)).sum() / 2e-5
    means = problem.shares @ problem.X
    errors = []
    for start in range(0, len(lambdas), 50):
        block = slice(start, start + 50)
        lam, beta = np.asarray(lambdas)[block, None], coefficients[block]
        scores = row_scores(problem, np.asarray(intercepts)[block, None] + beta @ problem.X.T)
        intercept_score = scores.sum(axis=1, keepdims=True)
        gradient = scores @ problem.X - intercept_score * means
        slope = SLOPES[penalty](lam, curvature * np.abs(beta))
        excess = np.where(beta == 0, np.abs(gradient) - slope, np.abs(gradient + slope * np.sign(beta)))
        errors.append((np.maximum(excess, np.abs(intercept_score)) / lam).max())
    return float(np.max(errors))
