"""Kernels for one fixed λ: minimize the local quadratic plus the penalty by an active-set method."""

import numpy as np
from numba import int64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.acceleration import LAST_UPDATE, accelerate
from lars_bregman.engine.conditions import bend, limit, locate, residuals, slope
from lars_bregman.engine.factor import append, newton, synchronize
from lars_bregman.engine.model import (
    CHANGE,
    DEFECT,
    HEALTH,
    PACKED,
    POSITIVE,
    PREDICTED,
    REMEMBERED,
    RESIDUAL,
    SIZE,
    STEP,
    Model,
)

WORK_LIMIT = 3e9  # entries read in one call, so that an interrupt is soon noticed
MOST_PLAIN_STEPS = 10  # one is enough unless the factor is inexact, and then the caller should renew it


@subroutine
def _admit(model: Model, m: int, lam: float, worst: float, tolerance: float, budget: float) -> float:
    """Free the slots that violate their limits most, lowest column first.

    One in the span of the active set waits, unless nothing else enters: then it is let in to displace another.
    Returns what is left of the budget of work.
    """
    _, _, _, slots, pieces, _, work = model
    least = 0.1 * worst if 0.1 * worst > 0.25 * tolerance else 0.25 * tolerance
    entered, waiting, waiting_piece, previous = False, -1, 0, -1
    while budget > 0.0:
        budget -= 0.5 * model.state[SIZE] ** 2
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
        if append(model, slot, lam, int64(-1)):
            entered = True
            continue
        if waiting < 0:
            waiting, waiting_piece = slot, entry.piece
        entry.piece = pinned_at
    if not entered and waiting >= 0:
        slots[waiting].piece = waiting_piece
    return budget


@subroutine
def _within(piece: np.record, lam: float, value: float) -> float:
    """The nearest coefficient that the piece holds."""
    low, high = limit(piece, -1.0, lam), limit(piece, 1.0, lam)
    return piece.value if piece.pinned else low if value < low else high if value > high else value


@subroutine
def _move(model: Model, lam: float, radius: float, beta: Floats, gradient: Floats) -> tuple[float, bool]:
    """Go along STEP to the first minimum, to `radius`, or until a coefficient is pinned.

    The slope is continuous between two free pieces, so the search runs on across such limits. Returns the largest
    move of a coefficient, and whether any changed piece.
    """
    gram, _, order, slots, pieces, state, work = model
    descent = of_loss = of_diagonal = length = widest = 0.0
    for i in range(state[SIZE]):
        j = order[i]
        descent -= work[RESIDUAL, j] * work[STEP, j]
        widest = abs(work[STEP, j]) if abs(work[STEP, j]) > widest else widest
        of_loss += work[STEP, j] * work[CHANGE, j]
        of_diagonal += abs(gram[j, j]) * work[STEP, j] * work[STEP, j]
    of_loss *= abs(of_loss) > 1e-15 * of_diagonal  # less is rounding error
    changed = stopped = False
    while not stopped:
        room, of_penalty = np.inf, 0.0
        for i in range(state[SIZE]):
            j = order[i]
            of_penalty += bend(pieces[j, slots[j].piece], lam) * work[STEP, j] * work[STEP, j]
            work[PACKED, i] = (limit(pieces[j, slots[j].piece], work[STEP, j], lam) - beta[j]) / work[STEP, j]
            room = work[PACKED, i] if work[STEP, j] != 0.0 and work[PACKED, i] < room else room
        curvature = of_loss + of_penalty
        further = descent / curvature if curvature > 0.0 else np.inf if room < np.inf else 1.0
        further = radius / widest - length if (length + further) * widest > radius else further
        if not length + further > room:
            length += further if further > 0.0 else 0.0
            break
        length, changed, descent = room, True, 0.0
        for i in range(state[SIZE]):
            j, step = order[i], work[STEP, order[i]]
            if step != 0.0 and work[PACKED, i] <= room:
                left = pieces[j, slots[j].piece]
                slots[j].piece = left.above if step > 0 else left.below
                stopped |= pieces[j, slots[j].piece].pinned
            piece = pieces[j, slots[j].piece]
            reached = _within(piece, lam, beta[j] + length * step)
            descent -= (gradient[j] + length * work[CHANGE, j] + slope(piece, lam, reached)) * step
    for j in range(len(beta)):
        gradient[j] += length * work[CHANGE, j]
    for i in range(state[SIZE]):
        j = order[i]
        beta[j] = _within(pieces[j, slots[j].piece], lam, beta[j] + length * work[STEP, j])
    return length * widest, changed


@kernel
def descend(
    model: Model, lam: float, tolerance: float, beta: Floats, gradient: Floats, ahead: float, radius: float
) -> Floats:
    """The coefficients that minimize the local quadratic, which has `gradient` at `beta`, plus the penalty.

    It expects the quadratic to err as in the last step, over a step of length `ahead`.
    The search goes downhill all the way, and gives up once it has travelled `radius`.
    """
    _, _, _, slots, pieces, state, work = model
    m = len(beta)
    update, predicted = np.empty(m), work[PREDICTED, :m]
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
        for j in range(m):  # the forward solve skips exact zeros
            work[RESIDUAL, j] *= abs(work[RESIDUAL, j]) > 1e-4 * tolerance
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
        return update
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
    """The error of a trial point, and whether it lies lower than `beta`, with the loss by the trapezoid rule."""
    _, _, _, slots, pieces, _, _ = model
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
