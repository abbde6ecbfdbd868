"""Look for events that begin and end inside one step."""

import numpy as np
from numba import int64

from lars_bregman._compile import kernel
from lars_bregman.engine.conditions import slacks
from lars_bregman.engine.model import OLD_SLACK, ON_GRADIENT, RATE, SIZE, SLACK, TANGENT, Model, Solution
from lars_bregman.engine.quadratic import learn_defect


@kernel
def inspect_step(model: Model, tolerance: float, start: Solution, end: Solution) -> tuple[float, float, float]:
    """Look between two solved points, through the parabola that each slack's values and first rate define.

    Returns the share of the step at which a limit may have been passed and regained (1 if nowhere), how far the
    coefficients strayed from the tangent relative to their move, and the largest bow of a score.
    """
    work = model.work
    m, fall = len(start[1]), start[0] - end[0]
    slacks(work, start[0], start[1], start[2], int64(OLD_SLACK))
    slacks(work, end[0], end[1], end[2], int64(SLACK))
    strayed = moved = largest = free_squares = pinned_squares = 0.0
    n_free = model.state[SIZE]
    for j in range(m):
        move = end[1][j] - start[1][j]
        stray = move - fall * work[TANGENT, j]
        strayed += stray * stray
        moved += move * move
        side = 0 if work[SLACK, j] < work[SLACK + 1, j] else 1
        bow = abs(work[SLACK + side, j] - work[OLD_SLACK + side, j] - fall * work[RATE + side, j])
        if bow < np.inf and work[ON_GRADIENT, j] != 0.0:
            pinned_squares += bow * bow
            largest = bow if bow > largest else largest
        elif bow < np.inf:
            free_squares += bow * bow
    usual_free, usual_pinned = (free_squares / (n_free + 1e-9)) ** 0.5, (pinned_squares / (m - n_free + 1e-9)) ** 0.5
    share = 1.0
    for side in range(2):
        for j in range(m):
            first, drift = work[OLD_SLACK + side, j], fall * work[RATE + side, j]
            rise = work[SLACK + side, j] - first
            bow = rise - drift
            # Allow for cubic terms and a stale tangent, except where a slack stays put, as a duplicate's does.
            own = 3.0 * (abs(bow) + abs(drift))
            usual = usual_pinned if work[ON_GRADIENT, j] != 0.0 else usual_free
            bow += 0.5 * abs(bow) + (usual if usual < own else own)
            if bow > abs(rise):
                lowest = (bow - rise) / (2.0 * bow)
                if first - bow * lowest * lowest < -1.1 * tolerance and lowest < share:
                    share = lowest
    if share == 1.0 and fall > 1e-5 * start[0]:  # a shorter step is mostly correction
        learn_defect(model, fall, start, end, 0.0)
    return share, (strayed / (moved + 1e-300)) ** 0.5, largest
