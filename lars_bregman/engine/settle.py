"""Solve at one fixed λ from a nearby start, by Newton steps on the local quadratic within a trust region."""

import numpy as np

from lars_bregman._types import Floats, Mask
from lars_bregman.engine.conditions import locate
from lars_bregman.engine.descent import assess, descend
from lars_bregman.engine.model import HEALTH, INDEFINITE, POSITIVE, REMEMBERED
from lars_bregman.engine.problem import Point
from lars_bregman.engine.separation import growing_columns, separating_columns
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

MOST_ITERATIONS = 400


def settle(
    working: WorkingSet,
    start: Point,
    lam: float,
    tolerance: float,
    ahead: float = 0.0,
    reweighted: bool = False,
) -> Point:
    """The minimum at `lam` that lies downhill from `start`.

    `ahead` is the length of this step, in the units in which the last one's defect was learnt.
    `reweighted` tells that `start` was solved under other penalty weights.
    """
    problem = working.problem
    may_diverge = problem.rows.can_diverge and (lam == 0 or reweighted or not problem.penalty.is_convex)
    unpenalized_before = _unpenalized(working, start.lam) & (start.beta != 0) if may_diverge else None
    beta, gradient, failure = _iterate(working, start, lam, tolerance, ahead, may_diverge)
    if unpenalized_before is not None:
        unpenalized = _unpenalized(working, lam)
        suspect = failure or reweighted or (unpenalized & ~unpenalized_before).any()
        slots = np.flatnonzero(unpenalized)
        if suspect and len(slots) and len(columns := growing_columns(working, lam, beta, gradient, slots)):
            raise PathEnds(Reason.DIVERGED, columns)
    if failure:
        raise PathEnds(failure)
    return working.point(lam, beta, gradient)


def _unpenalized(working: WorkingSet, lam: float) -> Mask:
    pieces = working.present_pieces()
    return ~pieces["pinned"] & (lam * pieces["level"] == 0)


def _iterate(
    working: WorkingSet, start: Point, lam: float, tolerance: float, ahead: float, may_diverge: bool
) -> tuple[Floats, Floats, Reason | None]:
    model, beta, gradient = working.model, start.beta, start.gradient
    convex, quadratic = working.problem.is_convex, working.rows.loss.is_quadratic
    model.state[REMEMBERED] = 0
    # Where a fit can diverge, the link is like a logarithm, and a step of many units in η only invites underflow.
    best, radius = np.inf, 10.0 if may_diverge else np.inf
    since_refresh, failure = 0, Reason.STALLED
    for iteration in range(1, MOST_ITERATIONS):
        trial = descend(model, lam, tolerance, beta, gradient, ahead, radius)
        trial_gradient = working.gradient(trial)
        error, lower = assess(model, lam, beta, gradient, trial, trial_gradient)
        if error <= tolerance and (convex or _is_minimum(working, lam, trial, iteration)):
            working.charge(iteration)
            return trial, trial_gradient, None
        progress = quadratic or error < 0.7 * best < np.inf
        if lower and not progress and iteration > 3:  # the trapezoid rule may be leading in a circle: use Simpson's
            midway = working.gradient(0.5 * (beta + trial))
            _, lower = assess(model, lam, beta, (gradient + 4 * midway - 2 * trial_gradient) / 3, trial, trial_gradient)
        if lower or progress:
            beta, gradient, radius, since_refresh = trial, trial_gradient, 2 * radius, since_refresh + 1
            slow, best = error > 0.3 * best, min(best, error)
            stale = (slow or since_refresh > 5) and since_refresh > (0.3 if slow else 1.0) * working.refresh_cost
            if (stale and not working.problem.is_linear) or working.needs_precision:
                if may_diverge and len(columns := separating_columns(working, beta * _unpenalized(working, lam))):
                    raise PathEnds(Reason.DIVERGED, columns)
                working.refresh(lam, beta)
                since_refresh = 0
        else:
            failure = Reason.DOMAIN if error == np.inf else Reason.STALLED
            locate(model, lam, beta)
            model.state[REMEMBERED] = 0
            if not ahead and working.is_fresh(beta, exact=convex):
                radius = (0.3 if error < np.inf else 0.03) * float(np.fmin(radius, np.abs(trial - beta).max()))
                if not 1e-15 * np.abs(beta).max() < radius < np.inf:
                    break
            elif not ahead:
                working.refresh(lam, beta, exact=convex)
        ahead = 0.0
    return beta, gradient, failure


def _is_minimum(working: WorkingSet, lam: float, beta: Floats, iterations: int) -> bool:
    """Whether a stationary point is no saddle. Quick convergence shows that the stale Hessian can be believed."""
    health = working.model.state[HEALTH]
    if not working.problem.is_linear and (iterations > 3 or health != POSITIVE):
        health = working.refresh(lam, beta)
    return bool(health != INDEFINITE)
