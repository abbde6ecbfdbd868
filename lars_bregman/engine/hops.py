"""Where no curve can be followed, go downhill to the minimum at a smaller λ."""

import numpy as np

from lars_bregman.engine.model import HEALTH, INDEFINITE
from lars_bregman.engine.problem import Point, Tolerance
from lars_bregman.engine.separation import Destination
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

HOP = 2e-6  # the share of λ that a hop gives up
LONGEST_LEAP = 0.05
JUMP = 300  # a hop that moves this many times farther than its fall in λ explains is a jump
MOST_HOPS = 100
STRICT = 1e-3


class Hops:
    """Takes over at jumps, and where steps along the curve get stuck.

    They get stuck along a direction of hardly any curvature, where an error within the tolerance can put a coefficient
    on the wrong side of its limit. The first remedy is a stricter `tolerance`. The second is to leap: to hop farther
    and farther, as long as no event is passed.
    """

    def __init__(self, working: WorkingSet, destination: Destination, last: float, max_features: int) -> None:
        self._working, self._destination, self._last, self._max_features = working, destination, last, max_features
        self.tolerance = working.problem.tolerance
        self.in_a_row = 0
        self._leap = 0.0  # the share of λ that the next leap gives up

    def hop(self, point: Point, stuck: bool) -> Point:
        """The minimum just below `point`."""
        usual = self._working.problem.tolerance
        self.in_a_row += 1
        if self.in_a_row > MOST_HOPS:
            raise self._destination.explain_stall(point)
        if stuck:
            self._leap = 4 * HOP * (self.tolerance is not usual and self._working.problem.is_convex)
            self.tolerance = Tolerance(STRICT * usual.rate, STRICT * usual.floor)
        while True:
            try:
                return self._descend_from(point)
            except PathEnds as ending:
                if ending.reason is not Reason.STALLED:
                    raise
            self._working.pieces[:] = point.pieces
            if self.tolerance is usual:
                raise self._destination.explain_stall(point)
            self.tolerance = usual  # rounding error is larger than the strict one

    def leap(self, point: Point, floor: float) -> Point | None:
        """The end of the next leap; None if the path is not leaping, or has come within a hop of an event."""
        while self._leap >= HOP:
            lam = max(floor, (1 - self._leap) * point.lam)
            try:
                end = self._settle(point, lam)
                if np.array_equal(end.pieces, point.pieces):
                    self._leap, self.in_a_row = min(4 * self._leap, LONGEST_LEAP if floor else 1.0), 0
                    return end
            except PathEnds:  # ordinary steps will come to the same ending, and locate it
                self._leap = 0.0
            self._leap /= 8
            self._working.pieces[:] = point.pieces
            self._working.refresh(point.lam, point.beta, exact=True)
        return None

    def finish_jump(self, point: Point) -> Point:
        """Go on downhill from the end of a jump that was made on too few columns."""
        return self._settle(point, point.lam)._replace(jumped=True)

    def _descend_from(self, point: Point) -> Point:
        working = self._working
        levels = working.problem.penalty.levels[working.columns]
        heaviest = float(levels[working.active].max(initial=0.0) or levels.max())  # the first to feel a change in λ
        lam = max(self._last, point.lam - max(HOP * point.lam, 4 * self.tolerance.at(point.lam) / heaviest))
        unstable = working.model.state[HEALTH] == INDEFINITE
        end = self._settle(point, lam)
        far = np.abs((end.beta - point.beta) * working.hessian.diagonal()).max() > JUMP * (point.lam - lam) * heaviest
        cut_short = unstable and ((end.beta == 0) & (point.beta != 0)).any()  # a jump that soon met a limit
        return end._replace(jumped=bool((far or cut_short) and not working.problem.is_convex))

    def _settle(self, point: Point, lam: float) -> Point:
        self._working.forget_last_step()
        end = settle(self._working, point, lam, 0.5 * self.tolerance.at(lam))
        self._working.require_at_most(self._max_features, end.beta)
        return end._replace(hopped=True)
