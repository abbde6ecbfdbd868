"""Solve at given values of λ, without locating knots."""

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.engine.problem import Point
from lars_bregman.engine.separation import Destination
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet


class GridWalk:
    """Yields the solution at each of `lambdas`, and waypoints where they are too far apart for a warm start."""

    def __init__(self, working: WorkingSet, lam_max: float, lambdas: Floats, max_features: int) -> None:
        self._working = working
        self._destination = Destination(working, lam_max)
        self._rising = lambdas[::-1].copy()
        self._max_features = max_features
        # A concave penalty has many local minima, and short steps keep to the branch that the exact path takes.
        self._reach = 0.4 if working.problem.is_convex else 0.1
        self._recent: list[Point] = []

    def _target(self, point: Point) -> float:
        return float(self._rising[max(self._rising.searchsorted(point.lam) - 1, 0)])

    def next_lambda(self, point: Point) -> float:
        """A λ that screening must cover, whatever else it does."""
        return max(self._target(point), (1 - self._reach) * point.lam)

    def advance(self, point: Point) -> Point:
        """The next point below `point`."""
        working, target = self._working, self._target(point)
        if point.lam <= target:
            raise PathEnds(Reason.COMPLETE)
        if working.is_overdue:
            working.refresh(point.lam, point.beta, exact=False)
        lam = self._destination.floor(point, target, self._reach, eventless=True)
        end = settle(working, point, lam, working.problem.tolerance.at(lam), self._guess(point, lam))
        if np.count_nonzero(end.beta) > self._max_features:
            penalized = working.problem.penalty.weights[working.columns] > 0
            if np.count_nonzero(end.beta[penalized]) > self._max_features:
                raise PathEnds(Reason.MAX_FEATURES)
        self._recent = [point, end]
        return end

    def _guess(self, point: Point, lam: float) -> Floats | None:
        """The gradient, plus the error that the local quadratic made over the last step, scaled to the next."""
        working = self._working
        if working.rows.loss.is_quadratic or not self._recent or self._recent[1] is not point or lam == 0:
            return None
        before = self._recent[0]
        scale = min(np.log(point.lam / lam) / np.log(before.lam / point.lam), 1.5)
        missed = point.gradient - before.gradient - working.hessian @ (point.beta - before.beta)
        return point.gradient + scale * missed
