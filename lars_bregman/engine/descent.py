"""Kernels for one fixed λ: minimize the local quadratic plus the penalty by an active-set method."""

import numpy as np

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.acceleration import LAST_UPDATE, accelerate
from lars_bregman.engine.conditions import holder, limit, locate, residuals, slope
from lars_bregman.engine.factor import append, newton, synchronize
from lars_bregman.engine.model import (
    CHANGE,
    HEALTH,
    POSITIVE,
    PREDICTED,
    REMEMBERED,
    RESIDUAL,
    SIZE,
    STEP,
    Model,
)

WORK_LIMIT = 3e8  # entries of the factor read in one call, so that an interrupt is soon noticed


@subroutine
def _admit(model: Model, m: int, lam: float, worst: float, tolerance: float) -> None:
    """Free the slots that violate their limits most, lowest column first.

    One in the span of the active set waits, unless nothing else enters: then it is let in to displace another.
    """
    _, _, _, slots, pieces, _, work = model
    least = 0.25 * (worst if worst > tolerance else tolerance)
    entered, waiting, waiting_piece, previous = False, -1, 0, -1
    while True:
        slot = -1
        for j in range(m):
            column = slots[j].column
            if abs(work[RESIDUAL, j]) > least and column > previous and (slot < 0 or column < slots[slot].column):
                slot = j
        if slot < 0:
            break
        entry, previous = slots[slot], slots[slot].column
        pinned_at = entry.piece
        entry.piece = pieces[slot, pinned_at].above if work[RESIDUAL, slot] < 0 else pieces[slot, pinned_at].below
        if append(model, slot, lam, 0.0):
            entered = True
            continue
        if waiting < 0:
            waiting, waiting_piece = slot, entry.piece
        entry.piece = pinned_at
    if not entered and waiting >= 0:
        slots[waiting].piece = waiting_piece


@subroutine
def _move(model: Model, lam: float, beta: Floats, gradient: Floats) -> bool:
    """Go along STEP to the minimum of the quadratic, or to the first limit and past it. Returns whether it met one."""
    _, _, order, slots, pieces, state, work = model
    descent = curvature = 0.0
    room, blocker = np.inf, -1
    for i in range(state[SIZE]):
        j = order[i]
        piece, step = pieces[j, slots[j].piece], work[STEP, j]
        descent -= work[RESIDUAL, j] * step
        curvature += step * (work[CHANGE, j] + (piece.bend + piece.bend_rate * lam) * step)
        distance = (limit(piece, step, lam) - beta[j]) / step
        if step != 0.0 and distance < room:
            room, blocker = distance, j
    length = descent / curvature if curvature > 1e-14 * descent else np.inf if blocker >= 0 else 1.0
    blocked = room < length
    length = room if blocked else length
    for j in range(len(beta)):
        beta[j] += length * work[STEP, j]
        gradient[j] += length * work[CHANGE, j]
    for i in range(state[SIZE]):
        j = order[i]
        piece, step = pieces[j, slots[j].piece], work[STEP, j]
        if step != 0.0 and ((blocked and j == blocker) or (beta[j] - limit(piece, step, lam)) * step >= 0.0):
            beta[j] = limit(piece, step, lam)
            if blocked:
                slots[j].piece = piece.above if step > 0 else piece.below
    return blocked


@kernel
def descend(model: Model, lam: float, tolerance: float, beta: Floats, gradient: Floats, cautious: bool) -> Floats:
    """The coefficients that minimize the local quadratic, which has `gradient` at `beta`, plus the penalty.

    If `cautious`, stop after one straight move, which is downhill for the true criterion too.
    """
    _, _, _, slots, pieces, state, work = model
    m = len(beta)
    update, predicted = np.empty(m), work[PREDICTED, :m]
    for j in range(m):
        update[j], predicted[j] = beta[j], gradient[j]
    changed = locate(model, lam, beta)
    outdated, settled = True, False
    for _ in range(int(2 + WORK_LIMIT / (m * m + 3e4))):
        if outdated:
            synchronize(model, m, lam)
        free, pinned = residuals(model, lam, update, predicted)
        if settled and pinned <= 0.25 * tolerance and (state[HEALTH] == POSITIVE or free <= 0.25 * tolerance):
            break
        if pinned > 0.25 * tolerance and free <= 0.01 * pinned:
            _admit(model, m, lam, pinned, tolerance)
            changed, outdated, settled = True, True, False
            continue
        newton(model, m)
        outdated = _move(model, lam, update, predicted)
        changed, settled = changed or outdated, not outdated
        if cautious and outdated:
            break
    if changed or cautious or state[HEALTH] != POSITIVE:
        state[REMEMBERED] = 0
    accelerate(work, state, beta, update, lam)
    for j in range(m):
        piece = pieces[j, slots[j].piece]
        if not piece.pinned and not limit(piece, -1.0, lam) <= update[j] <= limit(piece, 1.0, lam):
            for i in range(m):
                update[i] = work[LAST_UPDATE, i]
            break
    return update


@kernel
def assess(
    model: Model, lam: float, beta: Floats, gradient: Floats, trial: Floats, trial_gradient: Floats
) -> tuple[float, bool]:
    """The error of a trial point, and whether the move to it was downhill, by the trapezoid rule on its slopes."""
    _, _, _, slots, pieces, _, _ = model
    free, pinned = residuals(model, lam, trial, trial_gradient)
    error = free if free > pinned else pinned
    start = end = 0.0
    for j in range(len(beta)):
        move = trial[j] - beta[j]
        if move != 0.0:
            last = pieces[j, slots[j].piece]
            if last.pinned:
                last = pieces[j, last.below if move > 0 else last.above]
            first = pieces[j, holder(pieces, j, slots[j].piece, lam, beta[j])]
            start += (gradient[j] + slope(first, lam, beta[j])) * move
            end += (trial_gradient[j] + slope(last, lam, trial[j])) * move
    return error, error < np.inf and end <= -0.8 * start
