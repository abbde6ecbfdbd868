"""Follow the path from knot to knot: predict on the local quadratic, correct on the true loss, verify."""

import numpy as np

from lars_bregman.engine.events import NO_EVENT, aim, due_event, find_tangent, inspect_step
from lars_bregman.engine.model import INDEFINITE, POSITIVE, TARGET
from lars_bregman.engine.problem import Point
from lars_bregman.engine.separation import Destination
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

REACH = 0.35  # the largest share of λ that one curved step gives up
SHORTEST = 5e-7  # a share of λ below which following the curve is given up for a hop
HOP = 2e-6
JUMP = 300  # a hop that moves this many times farther than the fall in λ explains is a jump
MOST_TURNS = 25
MOST_HOPS = 100


class Homotopy:
    """Yields every knot, and waypoints where knots are far apart."""

    def __init__(self, working: WorkingSet, lam_max: float, last: float, max_features: int) -> None:
        self._working = working
        self._destination = Destination(working, lam_max)
        self._last = last
        self._max_features = max_features
        self._linear = working.problem.is_linear
        self._longest = np.inf  # limit on the next fall in λ, set by the last trouble
        levels = working.problem.penalty.levels
        self._resolution = 20 * working.problem.tolerance.floor / levels[np.isfinite(levels)].max()
        self._eventless = False
        self._hops = 0  # in a row
        self._previous: tuple[float, float] | None = None  # λ and squared speed, earlier on this segment

    def next_lambda(self, point: Point) -> float:
        """A λ that screening must cover, whatever else it does."""
        return point.lam

    def advance(self, point: Point) -> Point:
        """The next point below `point`."""
        working = self._working
        if point.lam <= self._last:
            raise PathEnds(Reason.COMPLETE)
        tolerance = working.problem.tolerance.at(point.lam)
        if working.is_overdue:
            working.refresh(point.lam, point.beta, exact=False)
        floor = self._last if self._linear else self._destination.floor(point, self._last, REACH, self._eventless)
        first_failure, refreshed = True, working.is_fresh(point.beta)
        while (speed := self._apply_events(point, tolerance)) is not None:
            if len(working.active) > self._max_features and self._selected(point) > self._max_features:
                raise PathEnds(Reason.MAX_FEATURES)
            longest = min(self._longest, self._distance_to_fold(point, speed))
            if longest < SHORTEST * point.lam:
                break
            end, fall = self._correct(point, max(floor, point.lam - longest))
            share, end = (0.0, None) if end is None else self._verify(point, end, tolerance)
            if end is not None:
                self._eventless = bool(working.model.state[TARGET] == NO_EVENT)
                self._previous = (point.lam, speed) if self._eventless else None
                self._hops = 0
                self._longest *= 2 if self._eventless else 8
                return end
            try_shorter_first = first_failure and share > 0
            if refreshed or try_shorter_first:
                self._longest = min(max(share, 0.3), 0.7) * fall
            if not try_shorter_first and not working.is_fresh(point.beta):
                working.refresh(point.lam, point.beta)
            first_failure, refreshed = False, refreshed or not try_shorter_first
        return self._hop(point)

    def _selected(self, point: Point) -> int:
        """How many penalized columns the segment below `point` selects."""
        penalty, working = self._working.problem.penalty, self._working
        return np.count_nonzero((working.pieces != penalty.zero) & (penalty.weights[working.columns] > 0))

    def _apply_events(self, point: Point, tolerance: float) -> float | None:
        """Pass every limit that is due at `point`. Returns the tangent's squared length, or None if none exists."""
        working, lam, beta = self._working, point.lam, point.beta
        model = working.model
        health, speed = working.synchronize(lam), None
        for passed in range(4 * working.size + 20):
            if health != POSITIVE or passed > 1:  # ties and turning points are decided on the true Hessian
                if not working.is_fresh(beta):
                    health = working.refresh(lam, beta)
                if health == INDEFINITE:
                    break
            speed = find_tangent(model, beta)
            event = due_event(model, lam, tolerance, beta, point.gradient)
            if event == NO_EVENT:
                return speed
            slot, side = divmod(event, 2)
            working.pieces[slot] = model.pieces[slot, working.pieces[slot]]["above" if side else "below"]
            health, self._previous = working.synchronize(lam), None
        return None

    def _distance_to_fold(self, point: Point, speed: float) -> float:
        """Most of the way to where a local minimum ends. Near there, the inverse squared speed is linear in λ."""
        if self._working.problem.is_convex or self._previous is None or not speed > 1.2 * self._previous[1]:
            return np.inf
        lam, earlier = self._previous
        return 0.9 * (lam - point.lam) * earlier / (speed - earlier)

    def _correct(self, start: Point, floor: float) -> tuple[Point | None, float]:
        """Land on the first event below `start`, or on `floor`. Also returns the fall in λ that was predicted."""
        working = self._working
        model, tolerance_at = working.model, working.problem.tolerance.at
        lam, beta, gradient = start.lam, start.beta, start.gradient
        resolution = self._resolution if floor == 0 else -np.inf
        fall, errors = 0.0, [np.inf, np.inf, np.inf]
        for turn in range(MOST_TURNS):
            update, tolerance = np.empty(len(beta)), tolerance_at(lam)
            error, next_lam = aim(model, lam, floor, resolution, tolerance, beta, gradient, update, turn)
            if turn == 0:
                fall = lam - next_lam
            elif error < tolerance:
                working.charge(turn)
                return working.point(lam, beta, gradient), fall
            if not next_lam < start.lam or (turn and not error < 0.7 * errors[-3]):
                break
            errors.append(error)
            lam, beta, gradient = next_lam, update, working.gradient(update)
        return None, fall

    def _verify(self, start: Point, end: Point, tolerance: float) -> tuple[float, Point | None]:
        """`end` if nothing can have happened on the way to it; else the share of the step to try."""
        if self._linear:
            return 1.0, end
        working = self._working
        share, strayed, bow = inspect_step(working.model, tolerance, start[:3], end[:3])
        if share < 1:
            return share, None
        # Far from the tangent, the point may lie on another branch or be a saddle.
        doubtful = strayed > 0.15 and not working.problem.is_convex and bow > tolerance
        if doubtful and (strayed > 0.6 or working.refresh(end.lam, end.beta) == INDEFINITE):
            return 0.0, None
        return 1.0, end._replace(bow=bow)

    def _hop(self, point: Point) -> Point:
        """Where no curve leads on, go downhill to the minimum at a slightly smaller λ."""
        working = self._working
        tolerance = working.problem.tolerance
        self._hops += 1
        if self._hops > MOST_HOPS:
            raise PathEnds(Reason.STALLED)
        lam = max(self._last, point.lam - max(HOP * point.lam, 4 * tolerance.at(point.lam) / self._heaviest_level))
        end = settle(working, point, lam, 0.5 * tolerance.at(lam))
        self._longest, self._previous, self._eventless = np.inf, None, True
        moved = np.abs((end.beta - point.beta) * working.hessian.diagonal()).max()
        is_jump = not working.problem.is_convex and moved > JUMP * (point.lam - lam) * self._heaviest_level
        return end._replace(jumped=bool(is_jump))

    @property
    def _heaviest_level(self) -> float:
        """The level of the most heavily penalized active column, which is the first to feel a change in λ."""
        levels = self._working.problem.penalty.levels[self._working.columns]
        return float(levels[self._working.active].max(initial=0.0) or levels.max())
