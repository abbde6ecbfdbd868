"""How long a step of the homotopy may be, and what to change when one fails."""

import numpy as np

from lars_bregman.engine.corrector import FIRST_FALL
from lars_bregman.engine.model import NO_EVENT, NOTES, TANGENT, TARGET
from lars_bregman.engine.problem import Point
from lars_bregman.engine.working_set import WorkingSet

SHORTEST = 5e-7  # a share of λ below which following the curve is given up
MOST_SETBACKS = 16


class Stride:
    """Limits the fall in λ by the last trouble, and by the approach of a fold."""

    def __init__(self, working: WorkingSet) -> None:
        self._working = working
        self._convex = working.problem.is_convex
        self._may_fold = not (self._convex or working.problem.is_linear)
        self._present = 0.0, 0.0  # λ and the tangent's squared length at the start of this step
        self._failed = self._refreshed = False  # in this step
        self._start_over()

    def give_up(self) -> bool:
        """Forget the steps that were tried. Returns whether they were stuck, as opposed to meeting the curve's end."""
        stuck = self._setbacks >= MOST_SETBACKS
        self._start_over()
        return stuck

    def _start_over(self) -> None:
        self._limit = np.inf
        self._setbacks = 0  # since the last event
        self._previous: tuple[float, float] | None = None  # as `_present`, for an earlier step on this segment
        self.eventless = True  # whether the last step ended without an event

    def begin(self, point: Point) -> None:
        self._failed, self._refreshed = False, self._working.is_fresh(point.beta, exact=self._convex)

    def begin_segment(self) -> None:
        self._previous = None

    def longest(self, point: Point) -> float:
        """The largest fall in λ to try, or 0 if no step is worth trying."""
        longest = min(self._limit, self._distance_to_fold(point)) if self._may_fold else self._limit
        return 0.0 if longest < SHORTEST * point.lam or self._setbacks >= MOST_SETBACKS else longest

    def succeed(self) -> None:
        self.eventless = self._working.model.state[TARGET] == NO_EVENT
        if self.eventless:
            self._limit, self._previous = 2 * self._limit, self._present
        else:
            self._limit, self._previous, self._setbacks = 8 * self._limit, None, 0

    def retreat(self, point: Point, share: float) -> None:
        """Prepare another try, after a step of which only `share` could be trusted."""
        working = self._working
        shortening_may_do = share > 0 and not self._failed
        if self._refreshed or shortening_may_do:
            self._limit = min(max(share, 0.3), 0.7) * float(working.model.work[NOTES, FIRST_FALL])
        if not shortening_may_do and not working.is_fresh(point.beta, exact=self._convex):
            working.refresh(point.lam, point.beta, exact=self._convex)
        self._failed, self._refreshed = True, self._refreshed or not shortening_may_do
        self._setbacks += 1

    def _distance_to_fold(self, point: Point) -> float:
        """Most of the way to where a local minimum ends. Near there, the inverse squared speed is linear in λ."""
        tangent = self._working.model.work[TANGENT, : self._working.size]
        self._present = _, speed = point.lam, float(tangent @ tangent)
        if self._previous is None or not speed > 1.2 * self._previous[1]:
            return np.inf
        lam, earlier = self._previous
        return 0.9 * (lam - point.lam) * earlier / (speed - earlier)
