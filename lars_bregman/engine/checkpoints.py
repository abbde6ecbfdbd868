"""Choose the few points of a stretch at which to check every column, so that the others are vouched for.

Between two checkpoints, the rows' scores stay near the straight line that joins them. By the Cauchy-Schwarz
inequality, no standardized column's score leaves its own line by more than the length of that detour.
"""

import numpy as np
from numba import uint64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats, Indices
from lars_bregman.engine.problem import Point, Problem

FEWEST_POINTS, FEWEST_COLUMNS = 6, 900  # below which checking every point is as quick
WIDEST_GAP = 12  # points
DETOUR, DETOUR_IN_FALLS = 0.02, 0.5  # the longest allowed, relative to λ and to its fall over the stretch


def choose_checkpoints(problem: Problem, points: list[Point], row_scores: Floats) -> tuple[Indices, Floats]:
    """The positions of the checkpoints, and how far from its limit each score must stay at each of them."""
    keys, detours = np.arange(len(points)), np.zeros(len(points))
    if len(points) < FEWEST_POINTS or problem.design.n_columns < FEWEST_COLUMNS:
        return keys, detours
    lambdas, bows = np.array([point.lam for point in points]), np.array([point.bow for point in points])
    allowed = min(DETOUR * lambdas[-1], DETOUR_IN_FALLS * (lambdas[0] - lambdas[-1])) * problem.penalty.lightest_level
    weights = problem.rows.weights
    metric = np.divide(1.0, weights, out=np.zeros(len(weights)), where=weights > 0)
    last_on_curve = len(points) - 1 - points[-1].jumped
    count = _choose(lambdas, bows, row_scores, metric, allowed, last_on_curve, keys, detours)
    return keys[:count], detours[:count]


@subroutine
def _detour(lambdas: Floats, bows: Floats, row_scores: Floats, metric: Floats, start: int, end: int) -> float:
    """How far a score can be from its line at the points between two, and on the way from each to the next."""
    longest = bow = 0.0
    for i in range(start + 1, end):
        share, squares = (lambdas[start] - lambdas[i]) / (lambdas[start] - lambdas[end]), 0.0
        for j in range(uint64(len(metric))):
            gap = row_scores[i, j] - row_scores[start, j] - share * (row_scores[end, j] - row_scores[start, j])
            squares += gap * gap * metric[j]
        if not squares < np.inf:
            return np.inf
        longest, bow = max(longest, squares), max(bow, bows[i])
    return longest**0.5 + bow


@kernel
def _choose(
    lambdas: Floats,
    bows: Floats,
    row_scores: Floats,
    metric: Floats,
    allowed: float,
    last_on_curve: int,
    keys: Indices,
    detours: Floats,
) -> int:
    count, gap = 1, WIDEST_GAP
    while keys[count - 1] < len(lambdas) - 1:
        start = keys[count - 1]
        end = max(min(start + gap, last_on_curve), start + 1)
        detour = _detour(lambdas, bows, row_scores, metric, start, end)
        if detour > allowed:
            gap = (end - start) * 2 // 3
        else:
            keys[count], detours[count - 1], detours[count] = end, max(detours[count - 1], detour), detour
            count, gap = count + 1, min(2 * gap, WIDEST_GAP)
    return count
