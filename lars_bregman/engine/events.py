"""Kernels of the homotopy: the tangent, the first event along it, and what may hide inside a step.

An event is a slot reaching a limit of its piece. It is coded as `2 * slot + side`, with side 0 for the lower limit.
"""

import numpy as np

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.acceleration import accelerate
from lars_bregman.engine.conditions import limit, residuals, slacks
from lars_bregman.engine.factor import newton
from lars_bregman.engine.model import (
    CHANGE,
    OLD_SLACK,
    RATE,
    REMEMBERED,
    RESIDUAL,
    SIZE,
    SLACK,
    STEP,
    TANGENT,
    TARGET,
    Model,
)

NO_EVENT = -1
SNAP = 0.1  # share of the tolerance within which a coefficient is put exactly on its limit


@kernel
def find_tangent(model: Model, beta: Floats) -> float:
    """Find how coefficients and slacks move as λ falls: the least-angle direction. Returns its squared length."""
    gram, _, _, slots, pieces, _, work = model
    for j in range(len(beta)):
        piece = pieces[j, slots[j].piece]
        work[RESIDUAL, j] = -piece.level - piece.bend_rate * beta[j]
    newton(model, len(beta))
    length = 0.0
    for j in range(len(beta)):
        piece = pieces[j, slots[j].piece]
        rate, unit = (-work[CHANGE, j], 1.0) if piece.pinned else (work[STEP, j], abs(gram[j, j]))
        work[TANGENT, j] = work[STEP, j]
        work[RATE, j] = unit * (rate + piece.low_rate)
        work[RATE + 1, j] = -unit * (rate + piece.high_rate)
        length += work[STEP, j] * work[STEP, j]
    return length


@kernel
def due_event(model: Model, lam: float, tolerance: float, beta: Floats, gradient: Floats) -> int:
    """The event of the lowest column that is at a limit and would pass it. Taking them in this order ends ties."""
    _, _, _, slots, pieces, _, work = model
    slacks(model, lam, beta, gradient, SLACK)
    due = NO_EVENT
    for j in range(len(beta)):
        for side in range(2):
            slack, drift = work[SLACK + side, j], work[RATE + side, j] * lam
            if slack > tolerance or (due != NO_EVENT and slots[due // 2].column <= slots[j].column):
                continue
            piece = pieces[j, slots[j].piece]
            if piece.pinned:
                passes = drift < -0.5 * tolerance
            else:  # a coefficient that merely rests at 0 or on a bound is pinned there
                rests = pieces[j, piece.above if side else piece.below].pinned
                passes = slack <= 0.0 and drift < (SNAP if rests else -SNAP) * tolerance
            if passes:
                due = 2 * j + side
    return due


@subroutine
def _first_event(model: Model, m: int, lam: float, longest: float, tolerance: float) -> tuple[int, float]:
    """The first limit met along the tangent, and the fall in λ to it.

    A limit that would not be passed by the tolerance before λ = 0 is no event. That sets aside duplicates of active
    columns and all else in their span.
    """
    _, _, _, slots, pieces, _, work = model
    event, fall = NO_EVENT, longest
    for side in range(2):
        for j in range(m):
            slack, rate = work[SLACK + side, j], work[RATE + side, j]
            if slack + rate * fall < 0.0 and rate < 0.0:
                allowed = (0.5 if pieces[j, slots[j].piece].pinned else SNAP) * tolerance
                if slack + rate * lam < -allowed and rate * lam < -allowed:
                    event, fall = 2 * j + side, -slack / rate
    return event, fall


@kernel
def aim(
    model: Model,
    lam: float,
    floor: float,
    resolution: float,
    tolerance: float,
    beta: Floats,
    gradient: Floats,
    update: Floats,
    turn: int,
) -> tuple[float, float]:
    """One reweighted least-angle step: correct to the path, then move along it to the first event or to `floor`.

    Returns the error of the given point as a solution on the previous turn's event, and the λ of `update`. Nothing
    is updated once that error is within the tolerance. Turn 0 starts on the path and only predicts.
    """
    _, _, _, slots, pieces, state, work = model
    m, error = len(beta), np.inf
    slacks(model, lam, beta, gradient, SLACK)
    if turn:
        error, _ = residuals(model, lam, beta, gradient)
        for side in range(2):
            for j in range(m):
                slack = work[SLACK + side, j]
                miss = abs(slack) if 2 * j + side == state[TARGET] else -slack
                if slack < 0.0 and not pieces[j, slots[j].piece].pinned:
                    miss += tolerance
                error = miss if miss > error else error
        if error < tolerance or error == np.inf:
            return error, lam
        newton(model, m)
        for j in range(m):
            update[j] = beta[j] + work[STEP, j]
            gradient[j] += work[CHANGE, j]
        slacks(model, lam, update, gradient, SLACK)
    event, fall = _first_event(model, m, lam, lam - floor, tolerance)
    if lam - fall < resolution:  # such a knot could not be told from λ = 0
        event, fall = NO_EVENT, lam - floor
    for j in range(m):
        update[j] = (update[j] if turn else beta[j]) + fall * work[TANGENT, j]
    if turn == 0 or event != state[TARGET]:
        state[TARGET], state[REMEMBERED] = event, 0
    lam = accelerate(work, state, beta, update, floor if event == NO_EVENT else lam - fall)
    lam = floor if lam < floor else lam
    slacks(model, lam, update, gradient, SLACK)
    for side in range(2):
        for j in range(m):
            slack = work[SLACK + side, j]
            close = abs(slack) <= SNAP * tolerance and (slack < 0.0 or work[RATE + side, j] < 0.0)
            if (close or 2 * j + side == event) and not pieces[j, slots[j].piece].pinned:
                update[j] = limit(pieces[j, slots[j].piece], side - 0.5, lam)
    return error, lam


@kernel
def inspect_step(
    model: Model, tolerance: float, start: tuple[float, Floats, Floats], end: tuple[float, Floats, Floats]
) -> tuple[float, float, float]:
    """Look between two solved points, through the parabola that each slack's values and first rate define.

    Returns the share of the step at which a limit may have been passed and regained (1 if nowhere), how far the
    coefficients strayed from the tangent relative to their move, and the largest bow of a score.
    """
    _, _, _, slots, pieces, _, work = model
    m, fall = len(start[1]), start[0] - end[0]
    slacks(model, start[0], start[1], start[2], OLD_SLACK)
    slacks(model, end[0], end[1], end[2], SLACK)
    strayed = moved = largest = free_squares = pinned_squares = 0.0
    n_free = model.state[SIZE]
    for j in range(m):
        move = end[1][j] - start[1][j]
        stray = move - fall * work[TANGENT, j]
        strayed += stray * stray
        moved += move * move
        side = 0 if work[SLACK, j] < work[SLACK + 1, j] else 1
        bow = abs(work[SLACK + side, j] - work[OLD_SLACK + side, j] - fall * work[RATE + side, j])
        if bow < np.inf and pieces[j, slots[j].piece].pinned:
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
            usual = usual_pinned if pieces[j, slots[j].piece].pinned else usual_free
            bow += 0.5 * abs(bow) + (usual if usual < own else own)
            if bow > abs(rise):
                lowest = (bow - rise) / (2.0 * bow)
                if first - bow * lowest * lowest < -2.0 * tolerance and lowest < share:
                    share = lowest
    return share, (strayed / (moved + 1e-300)) ** 0.5, largest
