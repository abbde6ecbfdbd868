"""Watch only the columns likely to enter over a stretch of λ, then check all of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._compile import kernel
from lars_bregman._types import Floats, Mask
from lars_bregman.engine.checkpoints import choose_checkpoints
from lars_bregman.engine.null import Start
from lars_bregman.engine.problem import Point
from lars_bregman.engine.working_set import WorkingSet

ROUGH = 1e-3  # the share of its limit by which an unwatched score may be wrong, and so must stay clear
DOUBT = 0.5  # how much faster than its trend a score may close on its limit, relative to the fall in λ


class Scores(NamedTuple):
    """Every column's score at one λ."""

    lam: float
    values: Floats


class Screen:
    def __init__(self, start: Start, last: float, max_features: int) -> None:
        self._working = working = start.working
        self._latest = Scores(start.point.lam, start.scores)
        self._other: Scores | None = None  # a second point, from which each score's trend is taken
        self._missed = np.empty(0, np.intp)
        self._last_anchor = np.nan
        self._boldness = 1.0  # how far past the cautious horizon a stretch runs
        self._levels = working.problem.penalty.entry_levels
        self._eligible = int(np.isfinite(np.minimum(*self._levels)).sum())
        due_by_the_end = np.count_nonzero(np.abs(start.scores) > last * working.problem.penalty.levels)
        self._needless = _screening_is_needless(working, self._eligible, min(int(due_by_the_end), max_features))

    @property
    def watches_all(self) -> bool:
        return self._working.size >= self._eligible

    def choose(self, anchor: Point, next_lambda: float) -> tuple[Point, float]:
        """Fill the working set for a stretch from `anchor`. Returns that point on the new slots, and where to stop."""
        working = self._working
        working.pieces[:] = anchor.pieces
        working.synchronize(anchor.lam)
        distance = np.empty(len(self._latest.values))
        _distance_to_entry(*self._latest, *(self._other or self._latest), *self._levels, distance)
        kept = anchor.pieces != working.problem.penalty.zero
        if len(self._missed) and anchor.lam == self._last_anchor:  # evicting nothing guarantees progress
            kept[:] = True
        distance[self._missed], self._last_anchor = -np.inf, anchor.lam
        distance[working.columns[kept]] = np.inf
        due, n_kept = int(np.count_nonzero(distance <= anchor.lam - next_lambda)), int(kept.sum())
        wanted = len(self._missed) if len(self._missed) and n_kept == working.size else self._candidates(due)
        room, left = max(wanted, working.size - n_kept), self._eligible - n_kept
        chosen, horizon = _nearest(distance, left if self._needless or left < room + 0.1 * self._eligible else room)
        evicted = np.flatnonzero(~(kept | chosen[working.columns]))
        chosen[working.columns] = False
        new = np.flatnonzero(chosen)
        working.assign(np.concatenate([evicted, working.size + np.arange(len(new) - len(evicted))]), new)
        return working.restart(anchor.lam, anchor.beta), anchor.lam - self._boldness * horizon

    def _candidates(self, due: int) -> int:
        """How many inactive columns to watch: more make each step dearer, and fewer call for more checks."""
        design, active = self._working.problem.design, len(self._working.active)
        usual = int(max(8 + design.n_columns**0.5, 800 / design.n_rows**0.5) + 0.1 * active)
        return usual + min(due, 4 * usual + active)

    def count_valid(self, points: list[Point]) -> int:
        """How many of the points, from the first, are optimal for the unwatched columns too."""
        if self.watches_all:
            return len(points)
        design = self._working.problem.design
        batch = max(1, design.batch_entries // max(design.n_rows, design.n_columns))
        start, self._missed = self._latest, np.empty(0, np.intp)
        for first in range(0, len(points), batch):
            part = points[first : first + batch]
            if (valid := self._check(part, start)) < len(part):
                self._boldness = max(0.6 * self._boldness, 0.8)
                return first + valid
        self._boldness = min(1.3 * self._boldness, 2.0)
        return len(points)

    def _check(self, points: list[Point], start: Scores) -> int:
        """`count_valid` in one pass over X. It notes the trend of the scores since `start`, and any columns missed."""
        working, problem = self._working, self._working.problem
        down, up = self._levels[0].copy(), self._levels[1].copy()
        down[working.columns] = up[working.columns] = np.inf
        row_scores = problem.rows.scores(working.block.combine(np.array([point.beta for point in points])))
        keys, detours = choose_checkpoints(problem, points, row_scores)
        checked, allowed = [points[key] for key in keys], ROUGH * points[-1].lam * problem.penalty.lightest_level
        scores = problem.design.rough_scores(row_scores[keys] if len(keys) < len(points) else row_scores, allowed)
        margins = np.array([(point.lam, point.bow, problem.tolerance.at(point.lam)) for point in checked])
        margins[:, 2] -= detours
        excess = np.empty(scores.shape[1])
        valid = _count_valid(scores, margins, down, up, excess)
        if valid:
            self._other, self._latest = start, Scores(checked[valid - 1].lam, scores[valid - 1].astype(float))
        if points[-1].jumped:
            self._other = None  # a jump is no trend
        if valid < len(checked):
            beyond = Scores(checked[valid].lam, scores[valid].astype(float))
            self._latest, self._other = (beyond, None) if checked[valid].jumped else (self._latest, beyond)
            worst = min(int((excess > 0).sum()), self._candidates(0))
            self._missed = np.flatnonzero(_nearest(-excess, worst)[0])
        return int(keys[valid - 1]) + 1 if valid else 0


def _screening_is_needless(working: WorkingSet, eligible: int, may_enter: int) -> bool:
    """Whether many of the columns may enter, and watching them all costs less than the checks would."""
    problem, n_rows = working.problem, working.problem.design.n_rows
    if working.block.dense is None or 2 * min(may_enter, n_rows) < eligible:
        return False
    if problem.rows.loss.is_quadratic:  # one Gram matrix serves the whole path
        return eligible <= 1024 and eligible * n_rows <= 2**26
    return problem.is_convex and eligible * n_rows <= 2**16


def _nearest(distance: Floats, count: int) -> tuple[Mask, float]:
    """The `count` columns of least distance, the lowest on a tie; and the least distance left out."""
    cut = np.partition(distance, count)[count] if count < len(distance) else np.inf
    chosen = distance < cut
    if short := count - np.count_nonzero(chosen):
        chosen[np.flatnonzero(distance == cut)[:short]] = True
    return chosen, float(cut)


@kernel
def _distance_to_entry(
    lam: float, scores: Floats, other_lam: float, other: Floats, down: Floats, up: Floats, distance: Floats
) -> None:
    """A cautious fall in λ before each column enters, from its slack and the trend of its score."""
    per_fall = 1.0 / (other_lam - lam) if other_lam != lam else 0.0
    for j in range(len(scores)):
        trend = (scores[j] - other[j]) * per_fall
        falling, rising = down[j] + trend, up[j] - trend
        to_down = (lam * down[j] - scores[j]) / ((falling if falling > 0.0 else 0.0) + DOUBT * down[j])
        to_up = (lam * up[j] + scores[j]) / ((rising if rising > 0.0 else 0.0) + DOUBT * up[j])
        to_down, to_up = to_down if down[j] < np.inf else np.inf, to_up if up[j] < np.inf else np.inf
        distance[j] = -np.inf if down[j] == 0.0 or up[j] == 0.0 else to_down if to_down < to_up else to_up


@kernel
def _count_valid(scores: NDArray[np.floating], margins: Floats, down: Floats, up: Floats, excess: Floats) -> int:
    """The first row in which a score passes its limit, or comes so near that it may have on the way there."""
    for i in range(len(scores)):
        lam, bow, tolerance = margins[i, 0], margins[i, 1], margins[i, 2]
        missed = 0
        for j in range(scores.shape[1]):
            threshold = lam * (down[j] if scores[i, j] > 0.0 else up[j])
            clear = (1.0 - ROUGH) * threshold - (bow if bow < 0.1 * threshold else 0.1 * threshold)
            excess[j] = abs(scores[i, j]) - clear - tolerance
            missed += excess[j] > 0.0
        if missed:
            return i
    return len(scores)
