"""Solve at one fixed λ from a nearby start, by damped Newton steps on the local quadratic."""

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
    guess: Floats | None = None,
    reweighted: bool = False,
) -> Point:
    """The minimum at `lam` that lies downhill from `start`.

    `guess` replaces the gradient in the first step, to carry what is known of the quadratic's error ahead.
    `reweighted` tells that `start` was solved under other penalty weights.
    """
    problem = working.problem
    may_diverge = problem.rows.can_diverge and (lam == 0 or reweighted or not problem.penalty.is_convex)
    unpenalized_before = _unpenalized(working, start.lam) & (start.beta != 0) if may_diverge else None
    beta, gradient, failure = _iterate(working, start, lam, tolerance, guess, may_diverge)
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
    working: WorkingSet, start: Point, lam: float, tolerance: float, guess: Floats | None, may_diverge: bool
) -> tuple[Floats, Floats, Reason | None]:
    model, beta, gradient = working.model, start.beta, start.gradient
    convex, quadratic = working.problem.is_convex, working.rows.loss.is_quadratic
    model.state[REMEMBERED] = 0
    best, since_refresh, failure = np.inf, 0, Reason.STALLED
    for iteration in range(1, MOST_ITERATIONS):
        # Where the criterion curves downwards, the quadratic is to be trusted for one straight move only.
        cautious = not (convex or quadratic) and since_refresh < iteration - 1 and model.state[HEALTH] != POSITIVE
        trial = descend(model, lam, tolerance, beta, gradient if guess is None else guess, cautious)
        trial_gradient = working.gradient(trial)
        error, downhill = assess(model, lam, beta, gradient, trial, trial_gradient)
        if error <= tolerance and (convex or _is_minimum(working, lam, trial, iteration)):
            working.charge(iteration)
            return trial, trial_gradient, None
        accepted = downhill or (error < 0.7 * best < np.inf) or (quadratic and guess is None)
        if not accepted and guess is None and working.is_fresh(beta):
            failure = Reason.DOMAIN if error == np.inf else failure
            trial, trial_gradient, error = _backtrack(working, lam, tolerance, beta, gradient)
            if trial is beta:
                break
        elif not accepted:
            trial, trial_gradient = beta, gradient
            locate(model, lam, beta)
        beta, gradient, guess, since_refresh = trial, trial_gradient, None, since_refresh + 1
        slow = error > 0.3 * best and since_refresh > 0.3 * working.refresh_cost
        if not accepted or slow or since_refresh > 5 + working.refresh_cost:
            working.refresh(lam, beta)
            since_refresh = 0
            if may_diverge and len(columns := separating_columns(working, beta * _unpenalized(working, lam))):
                raise PathEnds(Reason.DIVERGED, columns)
        best = min(best, error) if accepted else best
    return beta, gradient, failure


def _is_minimum(working: WorkingSet, lam: float, beta: Floats, iterations: int) -> bool:
    """Whether a stationary point is no saddle. Quick convergence shows that the stale Hessian can be believed."""
    health = working.model.state[HEALTH]
    if not working.problem.is_linear and (iterations > 3 or health != POSITIVE):
        health = working.refresh(lam, beta)
    return bool(health != INDEFINITE)


def _backtrack(
    working: WorkingSet, lam: float, tolerance: float, beta: Floats, gradient: Floats
) -> tuple[Floats, Floats, float]:
    """Shorten one straight move until it goes downhill. Returns `beta` itself if none does."""
    model = working.model
    for _ in range(working.size + 1):  # moves of length 0 only change pieces
        move = descend(model, lam, tolerance, beta, gradient, True) - beta
        if move.any():
            break
    for _ in range(200):
        trial = beta + move
        if (trial == beta).all():
            break
        locate(model, lam, trial)
        trial_gradient = working.gradient(trial)
        error, downhill = assess(model, lam, beta, gradient, trial, trial_gradient)
        if downhill:
            return trial, trial_gradient, error
        move *= 0.4 if error < np.inf else 0.1
    return beta, gradient, np.inf
