"""Follow the path from knot to knot: predict on the local quadratic, correct on the true loss, verify."""

import numpy as np

from lars_bregman.engine.corrector import LANDED, NEEDS_GRADIENT, correct
from lars_bregman.engine.events import NEEDS_EXACT_HESSIAN, PASSED, pass_events
from lars_bregman.engine.inspection import inspect_step
from lars_bregman.engine.model import HEALTH, INDEFINITE, Solution
from lars_bregman.engine.problem import Point, Tolerance
from lars_bregman.engine.separation import Destination, growing_columns
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.stride import Stride
from lars_bregman.engine.working_set import WorkingSet

REACH = 0.35  # the largest share of λ that one curved step gives up
HOP = 2e-6  # the share of λ that a hop gives up
JUMP = 300  # a hop that moves this many times farther than its fall in λ explains is a jump
MOST_HOPS = 100
STRICT = 1e-3


class Homotopy:
    """Yields every knot, and waypoints where knots are far apart."""

    def __init__(self, working: WorkingSet, lam_max: float, last: float, max_features: int) -> None:
        self._working = working
        self._destination, self._stride = Destination(working, lam_max), Stride(working)
        self._last, self._max_features = float(last), max_features
        self._linear, self._convex = working.problem.is_linear, working.problem.is_convex
        self._tolerance, levels = working.problem.tolerance, working.problem.penalty.levels
        self._resolution = 20 * self._tolerance.floor / float(levels[np.isfinite(levels)].max())
        self._tied = False  # whether events have ever shared a knot
        self._hops = 0  # in a row

    def next_lambda(self, point: Point) -> float:
        """A λ that screening must cover, whatever else it does."""
        return point.lam

    def advance(self, point: Point, horizon: float) -> list[Point]:
        """The next point below `point`."""
        floor = self._begin_step(point)
        while self._apply_events(point) and (longest := self._stride.longest(point)):
            end = self._correct_onto_next_event(point, max(floor, point.lam - longest))
            trusted, bow = self._verify(point, end) if end else (0.0, 0.0)
            if end and trusted == 1:
                self._stride.succeed()
                self._hops = 0
                return [self._working.point(*end, bow)]
            self._stride.retreat(point, trusted)
        return [self._hop(point)]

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
            outcome, passed = pass_events(working.model, lam, self._tolerance.at(lam), beta, gradient, exact)
            if passed:
                self._stride.begin_segment()
                self._tied |= passed > 1
            if outcome == PASSED and working.size > self._max_features:
                working.require_at_most(self._max_features, working.pieces - working.problem.penalty.zero)
            if outcome != NEEDS_EXACT_HESSIAN:
                return outcome == PASSED
            suspect = working.model.state[HEALTH] == INDEFINITE  # single precision is enough to confirm that
            if (suspect and working.is_fresh(beta)) or working.refresh(lam, beta, exact=not suspect) == INDEFINITE:
                return False

    def _correct_onto_next_event(self, start: Point, floor: float) -> Solution | None:
        """Land on the first event below `start`, or on `floor`."""
        working, lam, beta = self._working, start.lam, start.beta.copy()
        span = lam, floor, self._resolution if floor == 0 else -np.inf, *self._tolerance
        gradient, turn = start.gradient.copy(), 0
        while True:
            outcome, lam, turn = correct(working.model, working.inline, span, lam, beta, gradient, turn)
            if outcome != NEEDS_GRADIENT:
                break
            gradient = working.gradient(beta)
        if outcome != LANDED:
            return None
        working.charge(turn)
        return lam, beta, gradient

    def _verify(self, start: Point, end: Solution) -> tuple[float, float]:
        """The share of the step that can be trusted, and how far a score curved on the way."""
        if self._linear:
            return 1.0, 0.0
        tolerance = self._tolerance.at(start.lam)
        share, strayed, bow = inspect_step(self._working.model, tolerance, start[:3], end)
        # Far from the tangent, the point may lie on another branch or be a saddle. Where columns are interchangeable,
        # a minimum can also turn into a saddle without any bend in the path.
        strayed *= bow > tolerance
        doubtful = not self._convex and share == 1 and (strayed > 0.15 or self._tied)
        if doubtful and (strayed > 0.6 or self._working.refresh(end[0], end[1]) == INDEFINITE):
            return 0.0, bow
        return share, bow

    def _hop(self, point: Point) -> Point:
        """Where no curve leads on, go downhill to the minimum at a slightly smaller λ.

        Along a direction of hardly any curvature, an error within the tolerance can put a coefficient on the wrong side
        of its limit. Steps then get stuck, and the path goes on under a stricter tolerance.
        """
        self._hops += 1
        if self._hops > MOST_HOPS:
            columns = growing_columns(self._working, *point[:3], self._working.active.copy())
            raise PathEnds(Reason.SEPARATED if len(columns) else Reason.STALLED, columns)
        usual = self._working.problem.tolerance
        if self._stride.is_stuck:
            self._tolerance = Tolerance(STRICT * usual.rate, STRICT * usual.floor)
        self._stride.start_over()
        try:
            return self._descend_from(point)
        except PathEnds as ending:
            if ending.reason is not Reason.STALLED or self._tolerance is usual:
                raise
        self._tolerance = usual  # rounding error is larger than the strict one
        self._working.pieces[:] = point.pieces
        return self._descend_from(point)

    def _descend_from(self, point: Point) -> Point:
        working, tolerance = self._working, self._tolerance
        levels = working.problem.penalty.levels[working.columns]
        heaviest = float(levels[working.active].max(initial=0.0) or levels.max())  # the first to feel a change in λ
        lam = max(self._last, point.lam - max(HOP * point.lam, 4 * tolerance.at(point.lam) / heaviest))
        working.forget_last_step()
        end = settle(working, point, lam, 0.5 * tolerance.at(lam))
        working.require_at_most(self._max_features, end.beta)
        moved = np.abs((end.beta - point.beta) * working.hessian.diagonal()).max()
        return end._replace(hopped=True, jumped=bool(not self._convex and moved > JUMP * (point.lam - lam) * heaviest))
