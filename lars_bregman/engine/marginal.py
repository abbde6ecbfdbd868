"""Penalized one-column fits, for all columns at once."""

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.design import Design
from lars_bregman.engine.problem import Rows

BATCH_ENTRIES = 2**16
MOST_ITERATIONS = 200
PRECISION = 1e-5  # of a Newton step that is taken without looking again; the error after it is about its square


@np.errstate(all="ignore")
def marginal_fits(
    design: Design, rows: Rows, columns: Indices, shifts: Floats, pulls: Floats, with_intercept: bool
) -> Floats:
    """For each column z, the b that minimizes loss(base + a + b·(z + shift)) + pull·b, with a = 0 unless asked for.

    `pulls` are the penalty levels with the sign that each b is known to have. A fit that has no finite minimum is NaN.
    """
    slopes = np.empty(len(columns))
    group = max(1, 16 * BATCH_ENTRIES // design.n_rows)
    batch = max(1, BATCH_ENTRIES // design.n_rows)
    for first in range(0, len(columns), group):
        chosen = columns[first : first + group]
        values = np.empty((len(chosen), design.n_rows))
        design.copy_columns(chosen, np.arange(len(chosen)), values)
        for start in range(0, len(values), batch):
            part = slice(first + start, first + min(start + batch, len(values)))
            shifted = values[start : start + batch] + shifts[part, None]
            slopes[part] = _newton(rows, shifted, pulls[part], with_intercept)
    return slopes


def _newton(rows: Rows, values: Floats, pulls: Floats, with_intercept: bool) -> Floats:
    """Damped Newton steps on (a, b), for each row of `values`. Finished rows drop out."""
    result, left = np.full(len(values), np.nan), np.arange(len(values))
    squares, ones = values * values, np.ones(values.shape[1])
    scores, curvatures = rows.scores(np.zeros(len(ones))), rows.curvatures(0.0)
    point = np.zeros((2, len(values)))
    gradient = np.array([np.full(len(values), scores.sum()), values @ scores + pulls])
    hessian = np.array([np.full(len(values), curvatures.sum()), values @ curvatures, squares @ curvatures])
    step = _newton_step(gradient, hessian, with_intercept)
    if rows.loss.is_quadratic:
        return step[1]
    for _ in range(MOST_ITERATIONS):
        trial = point + step
        fitted = values * trial[1, :, None]
        fitted += trial[0, :, None]
        curvatures, scores = rows.curvatures(fitted), rows.scores(fitted)
        trial_gradient = np.array([scores @ ones, np.vecdot(scores, values) + pulls])
        hessian = np.array([curvatures @ ones, np.vecdot(curvatures, values), np.vecdot(curvatures, squares)])
        downhill = (trial_gradient * step).sum(axis=0) <= -0.8 * (gradient * step).sum(axis=0)
        point, gradient = np.where(downhill, trial, point), np.where(downhill, trial_gradient, gradient)
        step = np.where(downhill, _newton_step(gradient, hessian, with_intercept), 0.3 * step)
        done = np.abs(step).sum(axis=0) <= PRECISION * np.abs(point).sum(axis=0)
        result[left[done]] = (point + step)[1, done]
        if done.all():
            break
        if done.any():
            left, values, squares, pulls = left[~done], values[~done], squares[~done], pulls[~done]
            point, gradient, step = point[:, ~done], gradient[:, ~done], step[:, ~done]
    return result


def _newton_step(gradient: Floats, hessian: Floats, with_intercept: bool) -> Floats:
    """Taking absolute pivots keeps the step downhill where the loss is not convex."""
    level, cross, square = hessian
    if not with_intercept:
        return np.array([np.zeros(len(level)), -gradient[1] / np.abs(square)])
    mean = cross / level
    slope = -(gradient[1] - mean * gradient[0]) / np.abs(square - mean * cross)
    return np.array([-gradient[0] / np.abs(level) - mean * slope, slope])
