"""Solve at given values of λ, without locating knots."""

import math
from bisect import bisect_left

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.engine.factor import learn_defect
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
        self._rising = lambdas[::-1].tolist()
        self._max_features = max_features
        # A concave penalty has many local minima, and short steps keep to the branch that the exact path takes.
        self._reach = 0.4 if working.problem.is_convex else 0.1
        self._last_length = 0.0

    def _target(self, point: Point) -> float:
        return self._rising[max(bisect_left(self._rising, point.lam) - 1, 0)]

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
        length = math.log(point.lam / lam) if lam > 0 and not working.rows.loss.is_quadratic else 0.0
        end = settle(working, point, lam, working.problem.tolerance.at(lam), min(length, 1.5 * self._last_length))
        if working.size > self._max_features and np.count_nonzero(end.beta) > self._max_features:
            penalized = working.problem.penalty.weights[working.columns] > 0
            if np.count_nonzero(end.beta[penalized]) > self._max_features:
                raise PathEnds(Reason.MAX_FEATURES)
        if length:
            learn_defect(working.model, length, point[:3], end[:3])
        self._last_length = length
        return end
