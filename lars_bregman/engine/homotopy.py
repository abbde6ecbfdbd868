"""Follow the path from knot to knot: predict on the local quadratic, correct on the true loss, verify."""

import numpy as np

from lars_bregman.engine.corrector import LANDED, NEEDS_GRADIENT, correct
from lars_bregman.engine.events import NEEDS_EXACT_HESSIAN, PASSED, pass_events
from lars_bregman.engine.hops import Hops
from lars_bregman.engine.inspection import inspect_step
from lars_bregman.engine.model import HEALTH, INDEFINITE, Solution
from lars_bregman.engine.problem import Point
from lars_bregman.engine.separation import Destination
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.stride import Stride
from lars_bregman.engine.working_set import WorkingSet

REACH = 0.35  # the largest share of λ that one curved step gives up


class Homotopy:
    """Yields every knot, and waypoints where knots are far apart."""

    def __init__(self, working: WorkingSet, lam_max: float, last: float, max_features: int) -> None:
        self._working = working
        self._destination, self._stride = Destination(working, lam_max), Stride(working)
        self._last, self._max_features = float(last), max_features
        self._linear, self._convex = working.problem.is_linear, working.problem.is_convex
        self.hops = Hops(working, self._destination, self._last, max_features)
        levels = working.problem.penalty.levels
        self._resolution = 20 * working.problem.tolerance.floor / float(levels[np.isfinite(levels)].max())
        self._tied = False  # whether events have ever shared a knot

    def next_lambda(self, point: Point) -> float:
        """A λ that screening must cover, whatever else it does."""
        return point.lam

    def advance(self, point: Point, horizon: float) -> list[Point]:
        """The next point below `point`."""
        if point.unfinished:
            return [self.hops.finish_jump(point)]
        floor = self._begin_step(point)
        if leap := self.hops.leap(point, floor):
            return [leap]
        while self._apply_events(point) and (longest := self._stride.longest(point)):
            end = self._correct_onto_next_event(point, max(floor, point.lam - longest))
            trusted, bow = self._verify(point, end) if end else (0.0, 0.0)
            if end and trusted == 1:
                self._stride.succeed()
                self.hops.in_a_row = 0
                return [self._working.point(*end, bow)]
            self._stride.retreat(point, trusted)
        return [self.hops.hop(point, self._stride.give_up())]

    def _begin_step(self, point: Point) -> float:
        """Renew the local quadratic if that is due, and return the lowest λ that the step may reach."""
        if point.lam <= self._last:
            raise PathEnds(Reason.COMPLETE)
        if self._working.is_overdue:
            self._working.refresh(point.lam, point.beta)
        floor = (
            self._last if self._linear else self._destination.floor(point, self._last, REACH, self._stride.eventless)
        )
        self._stride.begin(point)
        return floor

    def _apply_events(self, point: Point) -> bool:
        """Pass every limit that is due at `point`, and find the tangent. Returns whether a curve leads on."""
        working, (lam, beta, gradient) = self._working, point[:3]
        while True:
            exact = working.is_fresh(beta, exact=True)
            outcome, passed = pass_events(working.model, lam, self.hops.tolerance.at(lam), beta, gradient, exact)
            if passed:
                self._stride.begin_segment()
                self._tied |= passed > 1
            if outcome == PASSED and working.size > self._max_features:
                working.require_at_most(self._max_features, working.pieces - working.problem.penalty.zero)
            if outcome != NEEDS_EXACT_HESSIAN:
                return outcome == PASSED
            # Going downhill is right whether or not a stale Hessian is to be believed.
            if working.model.state[HEALTH] == INDEFINITE or working.refresh(lam, beta, exact=True) == INDEFINITE:
                return False

    def _correct_onto_next_event(self, start: Point, floor: float) -> Solution | None:
        """Land on the first event below `start`, or on `floor`."""
        working, lam, beta = self._working, start.lam, start.beta.copy()
        span = lam, floor, self._resolution if floor == 0 else -np.inf, *self.hops.tolerance
        gradient, turn = start.gradient.copy(), 0
        while True:
            outcome, lam, turn = correct(working.model, working.inline, span, lam, beta, gradient, turn)
            if outcome != NEEDS_GRADIENT:
                break
            gradient = working.gradient(beta, self.hops.tolerance.at(lam))
        if outcome != LANDED:
            return None
        working.charge(turn)
        return lam, beta, gradient

    def _verify(self, start: Point, end: Solution) -> tuple[float, float]:
        """The share of the step that can be trusted, and how far a score curved on the way."""
        if self._linear:
            return 1.0, 0.0
        tolerance = self.hops.tolerance.at(start.lam)
        share, strayed, bow = inspect_step(self._working.model, tolerance, start[:3], end)
        # Far from the tangent, the point may lie on another branch or be a saddle. Where columns are interchangeable,
        # a minimum can also turn into a saddle without any bend in the path.
        strayed *= bow > tolerance
        doubtful = not self._convex and share == 1 and (strayed > 0.15 or self._tied)
        if doubtful and (strayed > 0.6 or self._working.refresh(end[0], end[1]) == INDEFINITE):
            return 0.0, bow
        return share, bow
