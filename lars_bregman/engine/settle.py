"""Solve at one fixed λ from a nearby start, by Newton steps on the local quadratic within a trust region."""

import numpy as np

from lars_bregman._types import Floats, Mask
from lars_bregman.engine.conditions import locate
from lars_bregman.engine.descent import assess, descend
from lars_bregman.engine.model import DAMPED, DEFECT, HEALTH, INDEFINITE, POSITIVE, REMEMBERED
from lars_bregman.engine.problem import Point
from lars_bregman.engine.separation import growing_columns, separating_columns
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

MOST_ITERATIONS = 400
ROUGH_ITERATIONS = 30  # a search that takes more may be held up by a Hessian in single precision
MOST_SADDLES = 14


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
    search = _Search(working, start, lam, may_diverge)
    failure = search.run(tolerance, ahead)
    beta, gradient = search.beta, search.gradient
    if search.saddles:
        working.model.work[DEFECT] = 0.0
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


class _Search:
    """The state of one solve: the best point so far, and how far from it the local quadratic is trusted."""

    def __init__(self, working: WorkingSet, start: Point, lam: float, may_diverge: bool) -> None:
        self._working, self._lam, self._may_diverge = working, lam, may_diverge
        self.beta, self.gradient = start.beta, start.gradient
        # Where a fit can diverge, the link is like a logarithm, and a step of many units in η only invites underflow.
        self._radius = 10.0 if may_diverge else np.inf
        self._least_error = np.inf
        self._exact = False
        self._since_refresh = self.saddles = 0

    def run(self, tolerance: float, ahead: float) -> Reason | None:
        """Iterate until `beta` is a minimum. Returns why not, if it fails."""
        working, lam, failure = self._working, self._lam, Reason.STALLED
        working.model.state[REMEMBERED] = 0
        for iteration in range(1, MOST_ITERATIONS):
            trial = np.empty(working.size)
            descend(working.model, lam, tolerance, self.beta, self.gradient, ahead, self._radius, trial)
            gradient = working.gradient(trial, tolerance)
            error, lower = assess(working.model, lam, self.beta, self.gradient, trial, gradient)
            guessed, ahead, self._exact = ahead != 0, 0.0, iteration > ROUGH_ITERATIONS
            if error <= tolerance:
                self.beta, self.gradient = trial, gradient
                if self.saddles == MOST_SADDLES or _is_minimum(working, lam, trial, iteration):
                    working.charge(iteration)
                    return None
                ahead = self._tilt_saddle(tolerance)
            elif self._is_progress(trial, gradient, error, lower, wary=iteration > 3):
                self._accept(trial, gradient, error)
            else:
                failure = Reason.DOMAIN if error == np.inf and _leaves_domain(working, trial) else Reason.STALLED
                if not self._reject(trial, error, guessed):
                    break
        return failure

    def _is_progress(self, trial: Floats, gradient: Floats, error: float, lower: bool, wary: bool) -> bool:
        if self._working.rows.loss.is_quadratic or error < 0.7 * self._least_error < np.inf:
            return True
        if error > 1e8 * self._working.rows.score_size:  # so far uphill that rounding decides the estimate
            return False
        if lower and wary:  # the trapezoid rule may be leading in a circle: use Simpson's
            start = (self.gradient + 4 * self._working.gradient(0.5 * (self.beta + trial)) - 2 * gradient) / 3
            _, lower = assess(self._working.model, self._lam, self.beta, start, trial, gradient)
        return lower

    def _accept(self, beta: Floats, gradient: Floats, error: float) -> None:
        working, slow = self._working, error > 0.3 * self._least_error
        self.beta, self.gradient, self._least_error = beta, gradient, min(self._least_error, error)
        self._radius *= 2
        self._since_refresh += 1
        stale = (slow or self._since_refresh > 5) and self._since_refresh > (0.3 if slow else 1) * working.refresh_cost
        if (stale and not working.problem.is_linear) or working.needs_precision:
            if self._may_diverge and len(
                columns := separating_columns(working, beta * _unpenalized(working, self._lam))
            ):
                raise PathEnds(Reason.DIVERGED, columns)
            working.refresh(self._lam, beta, self._exact)
            self._since_refresh = 0

    def _reject(self, trial: Floats, error: float, guessed: bool) -> bool:
        """Drop the guess, or else renew the quadratic, or else shrink the radius. Returns whether any hope is left."""
        working, exact = self._working, self._exact or self._working.problem.is_convex
        locate(working.model, self._lam, self.beta)
        working.model.state[REMEMBERED] = 0
        if guessed:
            return True
        if not working.is_fresh(self.beta, exact):
            working.refresh(self._lam, self.beta, exact)
            return True
        self._radius = (0.3 if error < np.inf else 0.03) * float(np.fmin(self._radius, np.abs(trial - self.beta).max()))
        return bool(1e-15 * np.abs(self.beta).max() < self._radius < np.inf)

    def _tilt_saddle(self, tolerance: float) -> float:
        """Give the next step a slope along the negative curvature, each way in turn. Returns its `ahead`.

        If no tilt leads away, limits block that direction and the point is a minimum after all.
        """
        model = self._working.model
        self.saddles += 1
        model.work[DEFECT, : len(model.slots)] = (-1) ** self.saddles * tolerance * (model.slots["placed"] == DAMPED)
        self._radius = float(np.abs(self.beta).max() or 1.0) * 0.15**self.saddles
        return 1.0


def _leaves_domain(working: WorkingSet, beta: Floats) -> bool:
    """Whether the loss is undefined at `beta`, as opposed to overflowing."""
    return bool(np.isfinite(beta).all() and np.isnan(working.rows.scores(working.block.combine(beta))).any())


def _is_minimum(working: WorkingSet, lam: float, beta: Floats, iterations: int) -> bool:
    """Whether a stationary point is no saddle. Quick convergence shows that the stale Hessian can be believed."""
    if working.problem.is_convex:
        return True
    health = working.model.state[HEALTH]
    if not working.problem.is_linear and (iterations > 3 or health != POSITIVE):
        health = working.refresh(lam, beta)
    return bool(health != INDEFINITE)
