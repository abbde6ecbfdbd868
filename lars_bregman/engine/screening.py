"""Watch only the columns likely to enter over a stretch of λ, then check all of them."""

from typing import NamedTuple

import numpy as np

from lars_bregman._compile import kernel
from lars_bregman._types import Floats, Indices
from lars_bregman.engine.problem import Point
from lars_bregman.engine.working_set import WorkingSet

CHECK_ENTRIES = 2**21  # scores held at once during a check
FEW_ENTRIES = 2**16  # a design this small is cheaper to watch whole


class Scores(NamedTuple):
    """Every column's score at one λ."""

    lam: float
    values: Floats


class Screen:
    def __init__(self, working: WorkingSet, start: Scores) -> None:
        self._working = working
        self._latest = start
        self._other: Scores | None = None  # a second point, from which each score's trend is taken
        self._missed = np.empty(0, np.intp)
        self._levels = working.problem.penalty.entry_levels
        self._eligible = int(np.isfinite(np.minimum(*self._levels)).sum())
        self._unwatched_levels = self._levels

    @property
    def watches_all(self) -> bool:
        return self._working.size >= self._eligible

    def choose(self, anchor: Point, next_lambda: float) -> tuple[Point, float]:
        """Fill the working set for a stretch from `anchor`. Returns that point on the new slots, and the λ to stop at."""
        working = self._working
        working.pieces[:] = anchor.pieces
        working.synchronize(anchor.lam)
        distance = self._distance_to_entry()
        kept = anchor.pieces != working.problem.penalty.zero
        if len(self._missed):  # evicting nothing after a miss guarantees progress
            kept[:] = True
            distance[self._missed] = -np.inf
        distance[working.columns[kept]] = np.inf
        due = np.count_nonzero(distance <= anchor.lam - next_lambda)
        room = max(self._candidates(due), np.count_nonzero(~kept))
        chosen, horizon = _nearest(distance, min(room, self._eligible - np.count_nonzero(kept)))
        evicted = np.flatnonzero(~kept & ~np.isin(working.columns, chosen, kind="table"))
        new = chosen[~np.isin(chosen, working.columns, kind="table")]
        slots = np.concatenate([evicted, working.size + np.arange(len(new) - len(evicted))])
        if len(new):
            working.assign(slots, new)
        self._unwatched_levels = down, up = self._levels[0].copy(), self._levels[1].copy()
        down[working.columns] = up[working.columns] = np.inf
        return working.restart(anchor.lam, anchor.beta, anchor.jumped), anchor.lam - horizon

    def _candidates(self, due: int) -> int:
        """How many inactive columns to watch: more make each step dearer, and fewer call for more checks."""
        design, active = self._working.problem.design, len(self._working.active)
        if design.n_rows * design.n_columns <= FEW_ENTRIES and design.n_columns <= 256:
            return design.n_columns
        usual = int(16 + design.n_columns**0.5 + 0.15 * active)
        return usual + min(due, 4 * usual + active)

    def _distance_to_entry(self) -> Floats:
        """A cautious fall in λ before each column enters, from its slack and the trend of its score."""
        lam, scores = self._latest
        trend = 0.0 if self._other is None else (scores - self._other.values) / (self._other.lam - lam)
        down, up = self._levels
        distances = []
        for level, sign in (down, 1.0), (up, -1.0):
            closing = np.maximum(1 + sign * trend / level, 0.0) + 0.5
            distances.append((lam - sign * scores / level) / closing + np.where(np.isinf(level), np.inf, 0.0))
        return np.where(np.minimum(down, up) == 0, -np.inf, np.minimum(*distances))

    def count_valid(self, points: list[Point]) -> int:
        """How many of the points, from the first, are optimal for the unwatched columns too."""
        if self.watches_all:
            return len(points)
        working, problem = self._working, self._working.problem
        batch = max(1, CHECK_ENTRIES // max(problem.design.n_rows, problem.design.n_columns))
        start, self._missed = self._latest, np.empty(0, np.intp)
        for first in range(0, len(points), batch):
            part = points[first : first + batch]
            fitted = working.block.combine(np.array([point.beta for point in part]))
            scores = problem.design.scores(problem.rows.scores(fitted))
            margins = np.array([(point.lam, point.bow, problem.tolerance.at(point.lam)) for point in part])
            excess = np.empty(scores.shape[1])
            valid = _count_valid(scores, margins, *self._unwatched_levels, excess)
            if valid:
                self._other, self._latest = start, Scores(part[valid - 1].lam, scores[valid - 1].copy())
            if valid < len(part):
                self._other = Scores(part[valid].lam, scores[valid].copy())
                worst = min(np.count_nonzero(excess > 0), self._candidates(0))
                self._missed, _ = _nearest(-excess, worst)
                return first + valid
        return len(points)


def _nearest(distance: Floats, count: int) -> tuple[Indices, float]:
    """The `count` columns of least distance, the lowest on a tie, in order; and the least distance left out."""
    cut = np.partition(distance, count)[count] if count < len(distance) else np.inf
    chosen = distance < cut
    chosen[np.flatnonzero(distance == cut)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen), float(cut)


@kernel
def _count_valid(scores: Floats, margins: Floats, down: Floats, up: Floats, excess: Floats) -> int:
    """The first row in which a score passes its limit, or comes so near that it may have on the way there."""
    for i in range(len(scores)):
        lam, bow, tolerance = margins[i, 0], margins[i, 1], margins[i, 2]
        missed = 0
        for j in range(scores.shape[1]):
            threshold = lam * (down[j] if scores[i, j] > 0.0 else up[j])
            excess[j] = abs(scores[i, j]) - threshold + (bow if bow < 0.1 * threshold else 0.1 * threshold) - tolerance
            missed += excess[j] > 0.0
        if missed:
            return i
    return len(scores)
