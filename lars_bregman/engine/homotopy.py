"""Follow the path from knot to knot: predict on the local quadratic, correct on the true loss, verify."""

import numpy as np

from lars_bregman.engine.corrector import FIRST_FALL, LANDED, NEEDS_GRADIENT, correct
from lars_bregman.engine.events import NEEDS_EXACT_HESSIAN, PASSED, pass_events
from lars_bregman.engine.inspection import inspect_step
from lars_bregman.engine.model import HEALTH, INDEFINITE, NO_EVENT, NOTES, TANGENT, TARGET, Solution
from lars_bregman.engine.problem import Point, Tolerance
from lars_bregman.engine.separation import Destination
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

REACH = 0.35  # the largest share of λ that one curved step gives up
SHORTEST = 5e-7  # a share of λ below which following the curve is given up for a hop
HOP = 2e-6
STRICT = 1e-3
JUMP = 300  # a hop that moves this many times farther than the fall in λ explains is a jump
MOST_HOPS = 100
MOST_SETBACKS = 16


class Homotopy:
    """Yields every knot, and waypoints where knots are far apart."""

    def __init__(self, working: WorkingSet, lam_max: float, last: float, max_features: int) -> None:
        self._working = working
        self._destination = Destination(working, lam_max)
        self._last = float(last)
        self._max_features = max_features
        self._linear, self._convex = working.problem.is_linear, working.problem.is_convex
        self._longest = np.inf  # limit on the next fall in λ, set by the last trouble
        levels = working.problem.penalty.levels
        self._resolution = 20 * working.problem.tolerance.floor / float(levels[np.isfinite(levels)].max())
        self._eventless = False
        self._tied = False  # whether events have ever shared a knot
        self._hops = 0  # in a row
        self._setbacks = 0  # since the last event
        self._tolerance = working.problem.tolerance
        self._present = lam_max, 0.0  # λ and the tangent's squared length at the start of this step
        self._previous: tuple[float, float] | None = None  # the same for the step before, if on the same segment

    def next_lambda(self, point: Point) -> float:
        """A λ that screening must cover, whatever else it does."""
        return point.lam

    def advance(self, point: Point, horizon: float) -> list[Point]:
        return [self._step(point)]

    def _step(self, point: Point) -> Point:
        working = self._working
        if point.lam <= self._last:
            raise PathEnds(Reason.COMPLETE)
        tolerance = self._tolerance.at(point.lam)
        if working.is_overdue:
            working.refresh(point.lam, point.beta)
        floor = self._last if self._linear else self._destination.floor(point, self._last, REACH, self._eventless)
        first_failure, refreshed = True, working.is_fresh(point.beta, exact=self._convex)
        while self._pass_events(point, tolerance):
            if working.size > self._max_features and self._selected() > self._max_features:
                raise PathEnds(Reason.MAX_FEATURES)
            longest = self._longest if self._convex else min(self._longest, self._distance_to_fold(point))
            if longest < SHORTEST * point.lam:
                break
            end = self._correct(point, max(floor, point.lam - longest))
            share, bow = (0.0, 0.0) if end is None else self._verify(point, end, tolerance)
            if end is not None and share == 1:
                return self._arrive(end, bow)
            self._setbacks += 1
            if self._setbacks == MOST_SETBACKS:
                return self._tighten(point)
            try_shorter_first = first_failure and share > 0
            if refreshed or try_shorter_first:
                self._longest = min(max(share, 0.3), 0.7) * float(working.model.work[NOTES, FIRST_FALL])
            if not try_shorter_first and not working.is_fresh(point.beta, exact=self._convex):
                working.refresh(point.lam, point.beta, exact=self._convex)
            first_failure, refreshed = False, refreshed or not try_shorter_first
        return self._hop(point) if self._tolerance is working.problem.tolerance else self._tighten(point)

    def _arrive(self, end: Solution, bow: float) -> Point:
        self._longest *= 2 if self._eventless else 8
        self._setbacks *= self._eventless
        self._previous, self._hops = self._present if self._eventless else None, 0
        return self._working.point(*end, bow)

    def _selected(self) -> int:
        """How many penalized columns the present pieces select."""
        penalty, working = self._working.problem.penalty, self._working
        return int(np.count_nonzero((working.pieces != penalty.zero) & (penalty.weights[working.columns] > 0)))

    def _pass_events(self, point: Point, tolerance: float) -> bool:
        """Pass every limit that is due at `point`. Returns whether a curve leads on from there."""
        working, (lam, beta, gradient) = self._working, point[:3]
        while True:
            exact = working.is_fresh(beta, exact=True)
            outcome, passed = pass_events(working.model, lam, tolerance, beta, gradient, exact)
            if passed:
                self._previous, self._tied = None, self._tied or passed > 1
            if outcome != NEEDS_EXACT_HESSIAN:
                return outcome == PASSED
            suspect = working.model.state[HEALTH] == INDEFINITE  # single precision is enough to confirm that
            if (suspect and working.is_fresh(beta)) or working.refresh(lam, beta, exact=not suspect) == INDEFINITE:
                return False

    def _distance_to_fold(self, point: Point) -> float:
        """Most of the way to where a local minimum ends. Near there, the inverse squared speed is linear in λ."""
        tangent = self._working.model.work[TANGENT, : self._working.size]
        self._present = _, speed = point.lam, float(tangent @ tangent)
        if self._linear or self._previous is None or not speed > 1.2 * self._previous[1]:
            return np.inf
        lam, earlier = self._previous
        return 0.9 * (lam - point.lam) * earlier / (speed - earlier)

    def _correct(self, start: Point, floor: float) -> Solution | None:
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
        self._eventless = working.model.state[TARGET] == NO_EVENT
        working.charge(turn)
        return lam, beta, gradient

    def _verify(self, start: Point, end: Solution, tolerance: float) -> tuple[float, float]:
        """The share of the step that can be trusted, and how far a score curved on the way."""
        if self._linear:
            return 1.0, 0.0
        share, strayed, bow = inspect_step(self._working.model, tolerance, start[:3], end)
        # Far from the tangent, the point may lie on another branch or be a saddle. Where columns are interchangeable,
        # a minimum can also turn into a saddle without any bend in the path.
        strayed *= bow > tolerance
        doubtful = not self._convex and share == 1 and (strayed > 0.15 or self._tied)
        if doubtful and (strayed > 0.6 or self._working.refresh(end[0], end[1]) == INDEFINITE):
            return 0.0, bow
        return share, bow

    def _tighten(self, point: Point) -> Point:
        """Hop, and go on, under a stricter tolerance.

        Along a direction of hardly any curvature, an error within the tolerance can put a coefficient on the wrong side
        of its limit. Only very short steps then succeed, because they need no correction.
        """
        usual = self._working.problem.tolerance
        self._tolerance = Tolerance(STRICT * usual.rate, STRICT * usual.floor)
        try:
            return self._hop(point)
        except PathEnds as ending:
            if ending.reason is not Reason.STALLED:
                raise
        self._tolerance = usual  # rounding error is larger than the strict one
        self._working.pieces[:] = point.pieces
        return self._hop(point)

    def _hop(self, point: Point) -> Point:
        """Where no curve leads on, go downhill to the minimum at a slightly smaller λ."""
        working = self._working
        tolerance = self._tolerance
        self._hops += 1
        if self._hops > MOST_HOPS:
            raise PathEnds(Reason.STALLED)
        lam = max(self._last, point.lam - max(HOP * point.lam, 4 * tolerance.at(point.lam) / self._heaviest_level))
        working.model.state[TARGET] = NO_EVENT
        end = settle(working, point, lam, 0.5 * tolerance.at(lam))
        self._longest, self._previous, self._eventless, self._setbacks = np.inf, None, True, 0
        moved = np.abs((end.beta - point.beta) * working.hessian.diagonal()).max()
        is_jump = not self._convex and moved > JUMP * (point.lam - lam) * self._heaviest_level
        return end._replace(hopped=True, jumped=bool(is_jump))

    @property
    def _heaviest_level(self) -> float:
        """The level of the most heavily penalized active column, which is the first to feel a change in λ."""
        levels = self._working.problem.penalty.levels[self._working.columns]
        return float(levels[self._working.active].max(initial=0.0) or levels.max())
