"""Solve at given values of λ, without locating knots."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.engine.glide import glide
from lars_bregman.engine.problem import Point
from lars_bregman.engine.quadratic import learn_defect
from lars_bregman.engine.separation import Destination
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

# The largest share of λ that a step gives up. Under a concave penalty, short steps keep to the exact path's branch.
CONVEX_REACH, CONCAVE_REACH = 0.4, 0.1
FARTHEST_AHEAD = 1.5  # how far the last step's defect is extrapolated, in lengths of that step


class GridWalk:
    """Yields the solution at each of `lambdas`, and waypoints where they are too far apart for a warm start."""

    def __init__(self, working: WorkingSet, lam_max: float, lambdas: Floats, max_features: int) -> None:
        self._working = working
        self._destination = Destination(working, lam_max)
        self._rising = lambdas[::-1].tolist()
        self._max_features = max_features
        self._reach = CONVEX_REACH if working.problem.is_convex else CONCAVE_REACH
        self._last_length = 0.0
        lengths = np.append(np.inf, np.log(lambdas[:-1] / lambdas[1:]))
        tolerance = working.problem.tolerance
        tolerances = np.maximum(tolerance.rate * lambdas, tolerance.floor)
        self._steps = np.zeros((len(lambdas), 4))
        self._steps[:, 0], self._steps[:, 1] = lambdas, tolerances
        if not working.rows.loss.is_quadratic:  # or else the Hessian misses nothing
            self._steps[:, 2], self._steps[1:, 3] = lengths, np.minimum(lengths[1:], FARTHEST_AHEAD * lengths[:-1])
        # For each λ, the first from it on that is too far below the one before to be reached without waypoints.
        gaps = np.append(np.flatnonzero(lengths > -math.log(1 - self._reach)), len(lambdas))
        self._next_gap = gaps[gaps.searchsorted(np.arange(len(lambdas)))]

    def _target(self, point: Point) -> float:
        return self._rising[max(bisect_left(self._rising, point.lam) - 1, 0)]

    def next_lambda(self, point: Point) -> float:
        """A λ that screening must cover, whatever else it does."""
        return max(self._target(point), (1 - self._reach) * point.lam)

    def advance(self, point: Point, horizon: float) -> list[Point]:
        """One or more next points below `point`, of which only the first may lie below `horizon`."""
        working, target = self._working, self._target(point)
        if point.lam <= target:
            raise PathEnds(Reason.COMPLETE)
        if working.is_overdue:
            working.refresh(point.lam, point.beta)
        may_glide = working.inline[0] and working.problem.is_convex and working.size <= self._max_features
        return (may_glide and self._glide(point, horizon)) or [self._step(point, target)]

    def _glide(self, point: Point, horizon: float) -> list[Point]:
        working, size = self._working, self._working.size
        first = len(self._rising) - bisect_left(self._rising, point.lam)
        if first == 0 or self._steps[first - 1, 0] != point.lam:
            return []
        most = 1 + 2**22 // (size + 180) ** 2  # few enough that an interrupt is soon noticed
        last = min(len(self._rising) - bisect_right(self._rising, horizon), self._next_gap[first], first + most)
        if last <= first:
            return []
        steps = self._steps[first:last]
        solutions, pieces = np.empty((len(steps) + 1, 2, size)), np.empty((len(steps), size), np.int32)
        solutions[0], iterations = point[1:3], np.empty(len(steps), np.intp)
        count = glide(working.model, working.inline, steps, working.allowance, solutions, pieces, iterations)
        working.pieces[:] = pieces[count - 1] if count else point.pieces
        for used in iterations[:count].tolist():
            working.charge(used)
        self._last_length = steps[max(count - 1, 0), 2]
        return list(map(Point, steps[:count, 0].tolist(), solutions[1:, 0], solutions[1:, 1], pieces))

    def _step(self, point: Point, target: float) -> Point:
        working = self._working
        lam = self._destination.floor(point, target, self._reach, eventless=True)
        length = math.log(point.lam / lam) if lam > 0 and not working.rows.loss.is_quadratic else 0.0
        ahead = min(length, FARTHEST_AHEAD * self._last_length)
        end = settle(working, point, lam, working.problem.tolerance.at(lam), ahead)
        working.require_at_most(self._max_features, end.beta)
        if length:
            learn_defect(working.model, length, point[:3], end[:3], 1.0)
        self._last_length = length
        return end
