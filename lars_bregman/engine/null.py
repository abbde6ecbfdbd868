"""The null fit, from which λ_max, the tolerance and the penalty's curvature factor all come."""

from dataclasses import dataclass, replace

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.design import Design
from lars_bregman.engine.problem import Point, Problem, Rows, Tolerance
from lars_bregman.engine.settle import settle
from lars_bregman.engine.working_set import WorkingSet
from lars_bregman.penalties.pieces import PiecewisePenalty

SAFETY = 0.8  # leaves room for rounding to the user's units
EPSILON = float(np.finfo(float).eps)
LOWEST_LEVEL = 1e-3  # of the largest score: below this level the tolerance stops shrinking with λ


@dataclass(frozen=True)
class Start:
    """A point from which a path can be followed, on its working set, with every column's score there."""

    working: WorkingSet
    point: Point
    scores: Floats


@np.errstate(all="ignore")
def fit_null(design: Design, rows: Rows, penalty: PiecewisePenalty, tol: float, scaled: bool) -> Start:
    """The point at λ_max: the intercept, then the unpenalized columns. If `scaled`, set the penalty's curvature."""
    size, noise = rows.score_size, _score_noise(rows)
    working = WorkingSet(Problem(design, rows, penalty, Tolerance(0.0, 0.0)))
    unpenalized = np.flatnonzero(penalty.weights == 0)
    intercept = unpenalized[unpenalized == design.n_columns - 1]
    point = _add_and_solve(working, np.empty(0), intercept, 1e-12 * size + 10 * noise, start_free=True)
    if scaled and not penalty.is_convex:
        curvatures = rows.curvatures(working.block.combine(point.beta))
        penalty = replace(penalty, curvature=abs(float(curvatures.sum())))
    scores = working.all_scores(point.beta)
    tolerance = _tolerance(penalty, scores, tol, max(noise, 4 * EPSILON * size * max(1, len(rows.y) ** 0.5 / 10)))
    working.problem = Problem(design, rows, penalty, tolerance)
    others = unpenalized[: len(unpenalized) - len(intercept)]
    if len(others) or np.abs(point.gradient).max(initial=0.0) > tolerance.floor:
        point = _add_and_solve(working, point.beta, others, tolerance.floor)
        scores = working.all_scores(point.beta)
    down, up = penalty.entry_levels
    resolution = 4 * tolerance.floor + 1e-13 * size + 4 * EPSILON * np.abs(rows.curvatures(0.0) * rows.base).sum()
    entering = (np.abs(scores) > resolution) & (penalty.weights > 0)
    lam_max = (np.abs(scores) / np.where(scores > 0, down, up))[entering].max(initial=0.0)
    return Start(working, point._replace(lam=float(lam_max)), scores)


def _score_noise(rows: Rows) -> float:
    """How much the rounding of η and of the mean can change the scores."""
    if rows.loss.is_quadratic:
        return 1e-300
    nudged = rows.scores(1e-8 * rows.base), rows.weights * rows.loss.gradient(rows.y * (1 - 1e-8), rows.base)
    return float(np.abs(nudged - rows.scores(np.zeros(len(rows.y)))).sum()) * 1e8 * EPSILON + 1e-300


def _add_and_solve(
    working: WorkingSet, beta: Floats, columns: Indices, tolerance: float, start_free: bool = False
) -> Point:
    slots = working.size + np.arange(len(columns))
    working.assign(slots, columns)
    working.pieces[slots] += start_free
    point = working.restart(0.0, beta)
    if start_free and np.abs(point.gradient).max(initial=0.0) <= tolerance:
        return point
    return settle(working, point, 0.0, tolerance)


def _tolerance(penalty: PiecewisePenalty, scores: Floats, tol: float, rounding: float) -> Tolerance:
    """`tol` times the lightest penalty, in the units of whichever column makes that strictest."""
    usable = np.isfinite(penalty.weights[:-1])
    units, weights = penalty.units[:-1][usable], penalty.weights[:-1][usable]
    if not len(units):
        return Tolerance(0.0, 10 * rounding)
    finest = units.min()
    finest = min(finest, max(1.0, 0.01 * finest))  # the intercept's unit, unless the columns' are far from it
    lightest = weights[weights > 0].min() if weights.any() else 0.0
    largest = (np.abs(scores[:-1][usable]) / units).max()
    share = SAFETY * tol * finest
    return Tolerance(float(share * lightest), float(max(share * LOWEST_LEVEL * largest, rounding)))
