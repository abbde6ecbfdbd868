"""Kernels for one fixed λ: minimize the local quadratic plus the penalty by an active-set method."""

import numpy as np
from numba import int64, uint64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.acceleration import LAST_UPDATE, accelerate
from lars_bregman.engine.conditions import bend, limit, locate, residuals, slope
from lars_bregman.engine.factor import append, synchronize
from lars_bregman.engine.model import (
    ABSENT,
    CHANGE,
    DEFECT,
    HEALTH,
    POSITIVE,
    PREDICTED,
    REMEMBERED,
    RESIDUAL,
    ROOM,
    SIZE,
    STEP,
    Model,
)
from lars_bregman.engine.quadratic import newton

WORK_LIMIT = 3e9  # entries read in one call, so that an interrupt is soon noticed
MOST_PLAIN_STEPS = 10  # one is enough unless the factor is inexact, and then the caller should renew it


@subroutine
def _admit(model: Model, m: int, lam: float, worst: float, tolerance: float, budget: float) -> float:
    """Free the slots that violate their limits most, lowest column first.

    One in the span of the active set waits, unless nothing else enters: then it is let in to displace another.
    Returns what is left of the budget of work.
    """
    _, _, _, listed, slots, pieces, state, work = model
    least = 0.1 * worst if 0.1 * worst > 0.25 * tolerance else 0.25 * tolerance
    count = int64(0)
    for j in range(m):
        if abs(work[RESIDUAL, j]) > least and pieces[j, slots[j].piece].pinned:
            place, count = count, count + 1
            while place and slots[listed[place - 1]].column > slots[j].column:
                listed[place], place = listed[place - 1], place - 1
            listed[place] = j
    each = 0.5 * (state[SIZE] + count / 2) ** 2
    count = count if count * each < budget else int64(budget / each) + 1
    for i in range(count):
        j = listed[i]
        work[ROOM, j], pinned = slots[j].piece, pieces[j, slots[j].piece]
        slots[j].piece = pinned.above if work[RESIDUAL, j] < 0 else pinned.below
    for i in range(0 if append(model, count, lam, int64(-1)) else 1, count):
        if slots[listed[i]].placed == ABSENT:
            slots[listed[i]].piece = work[ROOM, listed[i]]
    return budget - count * each


@subroutine
def _within(piece: np.record, lam: float, value: float) -> float:
    """The nearest coefficient that the piece holds."""
    low, high = limit(piece, -1.0, lam), limit(piece, 1.0, lam)
    return piece.value if piece.pinned else low if value < low else high if value > high else value


@subroutine
def _move(model: Model, lam: float, radius: float, beta: Floats, gradient: Floats) -> tuple[float, bool]:
    """Go along STEP to the first minimum or to `radius`. A coefficient that is pinned on the way stays behind.

    Returns the largest move of a coefficient, and whether any changed piece.
    """
    gram, _, order, _, slots, pieces, state, work = model
    m, travelled, remaining, changed = len(beta), 0.0, 1.0, False
    while True:
        descent = of_loss = of_penalty = of_diagonal = widest = 0.0
        room = np.inf
        for i in range(state[SIZE]):
            j = uint64(order[i])
            piece, step = pieces[j, slots[j].piece], work[STEP, j]
            descent -= (gradient[j] + slope(piece, lam, beta[j])) * step
            of_loss += step * work[CHANGE, j]
            of_penalty += bend(piece, lam) * step * step
            of_diagonal += abs(gram[j, j]) * step * step
            widest = abs(step) if abs(step) > widest else widest
            work[ROOM, j] = (limit(piece, step, lam) - beta[j]) / step if step != 0.0 else np.inf
            room = work[ROOM, j] if work[ROOM, j] < room else room
        curvature = of_loss * (abs(of_loss) > 1e-15 * of_diagonal) + of_penalty  # less is rounding error
        length = descent / curvature if curvature > 0.0 else np.inf if room < np.inf else remaining
        length = (radius - travelled) / widest if length * widest > radius - travelled else length
        blocked = length > room
        length = room if blocked else length if length > 0.0 else 0.0
        travelled, remaining = travelled + length * widest, remaining - length
        for j in range(uint64(m)):
            gradient[j] += length * work[CHANGE, j]
        stopped = False
        for i in range(state[SIZE]):
            j = uint64(order[i])
            piece, step = pieces[j, slots[j].piece], work[STEP, j]
            if blocked and work[ROOM, j] <= room:
                slots[j].piece = piece.above if step > 0 else piece.below
                piece, changed = pieces[j, slots[j].piece], True
                if piece.pinned:
                    stopped, work[STEP, j] = state[HEALTH] != POSITIVE, 0.0
                    for other in range(uint64(m)):
                        work[CHANGE, other] -= step * gram[j, other]
            beta[j] = _within(piece, lam, beta[j] + length * step)
        if stopped or not blocked:
            return travelled, changed


@kernel
def descend(
    model: Model,
    lam: float,
    tolerance: float,
    beta: Floats,
    gradient: Floats,
    ahead: float,
    radius: float,
    update: Floats,
) -> None:
    """Set `update` to the minimum of the local quadratic, which has `gradient` at `beta`, plus the penalty.

    It expects the quadratic to err as in the last step, over a step of length `ahead`.
    The search goes downhill all the way, and gives up once it has travelled `radius`.
    """
    _, _, _, _, slots, pieces, state, work = model
    m = len(beta)
    predicted = work[PREDICTED, :m]
    for j in range(m):
        update[j], predicted[j] = beta[j], gradient[j] + ahead * work[DEFECT, j]
    changed = locate(model, lam, beta)
    outdated, may_admit, plain_steps = True, True, 0
    budget = WORK_LIMIT
    while budget > 0.0:
        budget -= 3e5 + 3.0 * m * state[SIZE]
        if outdated:
            synchronize(model, m, lam)
        free, pinned = residuals(model, lam, update, predicted)
        solved = pinned <= 0.25 * tolerance and (state[HEALTH] == POSITIVE or free <= 0.25 * tolerance)
        if (solved and plain_steps) or plain_steps > MOST_PLAIN_STEPS or free == np.inf:
            break
        if may_admit and pinned > 0.25 * tolerance and free <= 0.01 * pinned:
            # Some work is held back for the steps that must follow.
            budget = 0.5 * budget + _admit(model, m, lam, pinned, tolerance, 0.5 * abs(budget) + 1.0)
            changed, outdated, may_admit, plain_steps = True, True, False, 0
            continue
        newton(model, m)
        length, outdated = _move(model, lam, radius, update, predicted)
        changed, may_admit = changed or outdated, length > 0.0 or not outdated
        plain_steps = 0 if outdated else plain_steps + 1
        if length > 0.999 * radius:
            changed = True
            break
        radius -= length
    if changed or state[HEALTH] != POSITIVE:
        state[REMEMBERED] = 0
    accelerate(work, state, beta, update, lam)
    if ahead != 0.0:  # this was no plain iterate
        state[REMEMBERED] = 0
    if state[REMEMBERED] <= 1:
        return
    for j in range(m):
        piece = pieces[j, slots[j].piece]
        if not piece.pinned and not limit(piece, -1.0, lam) <= update[j] <= limit(piece, 1.0, lam):
            for i in range(m):
                update[i] = work[LAST_UPDATE, i]
            break


@kernel
def assess(
    model: Model, lam: float, beta: Floats, gradient: Floats, trial: Floats, trial_gradient: Floats
) -> tuple[float, bool]:
    """The error of a trial point, and whether it lies lower than `beta`, with the loss by the trapezoid rule."""
    _, _, _, _, slots, pieces, _, _ = model
    free, pinned = residuals(model, lam, trial, trial_gradient)
    error = free if free > pinned else pinned
    rise = 0.0
    for j in range(len(beta)):
        index, here, side = slots[j].piece, trial[j], beta[j] - trial[j]
        while here != beta[j] and error < np.inf:  # back through the pieces, each with its mean slope
            piece = pieces[j, index]
            if not piece.pinned:
                there = limit(piece, side, lam)
                there = beta[j] if (there >= beta[j]) == (side > 0) else there
                rise += (0.5 * (gradient[j] + trial_gradient[j]) + slope(piece, lam, 0.5 * (here + there))) * (
                    here - there
                )
                here = there
            index = piece.above if side > 0 else piece.below
    return error, error < np.inf and rise < 0.0
