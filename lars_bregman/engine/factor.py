"""The Cholesky factor on the active set: updated on entry and exit, and solved for Newton steps.

Inner loops count with unsigned integers, which spares them the test for negative indices and lets them vectorize.
"""

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.conditions import bend
from lars_bregman.engine.model import (
    ABSENT,
    CHANGE,
    DAMPED,
    DEFECT,
    HEALTH,
    INDEFINITE,
    LAST_DEFECT,
    PACKED,
    POSITIVE,
    REMEMBERED,
    RESIDUAL,
    ROUGH,
    SINGULAR,
    SIZE,
    STEP,
    Model,
    Solution,
)


@subroutine
def _least_pivot(model: Model) -> float:
    """The share of the diagonal below which a pivot may be rounding error."""
    return 1e-4 if model.state[ROUGH] else 1e-12


@subroutine
def _solve_lower(upper: Floats, size: int, work: Floats) -> None:
    for i in range(size):
        x = work[PACKED, i] / upper[i, i]
        work[PACKED, i] = x
        if x != 0.0:
            for j in range(uint64(i + 1), uint64(size)):
                work[PACKED, j] -= x * upper[i, j]


@subroutine
def _solve_upper(upper: Floats, size: int, work: Floats) -> None:
    for i in range(size - 1, -1, -1):
        known = 0.0
        for j in range(uint64(i + 1), uint64(size)):
            known += upper[i, j] * work[PACKED, j]
        work[PACKED, i] = (work[PACKED, i] - known) / upper[i, i]


@subroutine
def solve(model: Model, m: int) -> None:
    """Set STEP to the move that cancels RESIDUAL on the active set."""
    _, upper, order, _, _, state, work = model
    size = state[SIZE]
    for i in range(size):
        work[PACKED, i] = -work[RESIDUAL, order[i]]
    _solve_lower(upper, size, work)
    _solve_upper(upper, size, work)
    for j in range(uint64(m)):
        work[STEP, j] = 0.0
    for i in range(size):
        work[STEP, order[i]] = work[PACKED, i]


@subroutine
def change_of(model: Model, m: int, slot: int) -> float:
    """The effect of STEP on one slot's gradient."""
    gram, work, change = model.gram, model.work, 0.0
    for j in range(uint64(m)):
        change += gram[slot, j] * work[STEP, j]
    return change


@subroutine
def find_change(model: Model, m: int) -> None:
    """Set CHANGE to the effect of STEP on the gradient."""
    gram, work = model.gram, model.work
    for j in range(uint64(m)):
        work[CHANGE, j] = 0.0
    for slot in range(m):
        move = work[STEP, slot]
        if move != 0.0:
            for j in range(uint64(m)):
                work[CHANGE, j] += move * gram[slot, j]


@subroutine
def newton(model: Model, m: int) -> None:
    """`solve`, then `find_change`; by way of the factor and the inactive rows of the Hessian, if those are fewer."""
    _, _, _, slots, _, state, work = model
    solve(model, m)
    if 2 * state[SIZE] < m or state[HEALTH] != POSITIVE:
        find_change(model, m)
        return
    for j in range(m):
        absent = slots[j].placed == ABSENT
        work[CHANGE, j] = change_of(model, m, j) if absent else -work[RESIDUAL, j] - slots[j].ridge * work[STEP, j]


@kernel
def hessian_times(model: Model, beta: Floats) -> Floats:
    """The product as a view of CHANGE. It reads only the rows where `beta` is not 0."""
    for j in range(len(beta)):
        model.work[STEP, j] = beta[j]
    find_change(model, len(beta))
    return model.work[CHANGE, : len(beta)]


@kernel
def learn_defect(model: Model, length: float, start: Solution, end: Solution, growth: float) -> None:
    """Set DEFECT from a step of this length between two points, plus `growth` times its change since the last step."""
    work, m = model.work, len(start[1])
    for j in range(m):
        work[STEP, j] = end[1][j] - start[1][j]
    find_change(model, m)
    for j in range(m):
        defect = (end[2][j] - start[2][j] - work[CHANGE, j]) / length
        work[DEFECT, j], work[LAST_DEFECT, j] = defect + growth * (defect - work[LAST_DEFECT, j]), defect


@subroutine
def append(model: Model, slot: int, lam: float, sound: int) -> bool:
    """Add a slot to the factor, unless it has no positive pivot. A ridge vouches for one that is tiny.

    With `sound` at least 0, add it in any case, with a small pivot and no tie to any but the first `sound` slots.
    Newton steps then run mostly along its direction of no or negative curvature.
    """
    gram, upper, order, slots, pieces, state, work = model
    size, entry = state[SIZE], slots[slot]
    tied = size if sound < 0 else sound
    for i in range(size):
        work[PACKED, i] = gram[slot, order[i]] if i < tied else 0.0
    _solve_lower(upper, tied, work)
    entry.ridge = bend(pieces[slot, entry.piece], lam)
    scale = abs(gram[slot, slot]) + abs(entry.ridge) + 1e-300
    pivot = gram[slot, slot] + entry.ridge
    for i in range(size):
        upper[i, size] = work[PACKED, i]
        pivot -= work[PACKED, i] * work[PACKED, i]
    if sound >= 0:
        if state[HEALTH] != INDEFINITE:
            state[HEALTH] = SINGULAR if pivot > -(1e-8 + _least_pivot(model)) * scale else INDEFINITE
        entry.placed, pivot = DAMPED, 1e-4 * scale
    elif pivot > _least_pivot(model) * scale or (pivot > 0.5 * entry.ridge > 0.0 and not state[ROUGH]):
        entry.placed = entry.piece
    else:
        return False
    upper[size, size] = pivot**0.5
    order[size] = slot
    state[SIZE] = size + 1
    return True


@subroutine
def _remove(upper: Floats, size: int, position: int) -> None:
    """Close up a column, then rotate the rows back to a triangle."""
    for i in range(position + 1):
        for j in range(uint64(position), uint64(size - 1)):
            upper[i, j] = upper[i, j + uint64(1)]
    for i in range(position, size - 1):
        radius = (upper[i, i] * upper[i, i] + upper[i + 1, i + 1] * upper[i + 1, i + 1]) ** 0.5
        cosine, sine = upper[i, i] / radius, upper[i + 1, i + 1] / radius
        for j in range(uint64(i), uint64(size - 1)):
            top, bottom = upper[i, j], upper[i + 1, j + uint64(1)]
            upper[i, j] = cosine * top + sine * bottom
            upper[i + 1, j] = cosine * bottom - sine * top


@kernel
def synchronize(model: Model, m: int, lam: float) -> int:
    """Make the factor hold exactly the free slots, each with its present piece. Returns its health."""
    _, upper, order, slots, pieces, state, _ = model
    for position in range(state[SIZE] - 1, -1, -1):
        entry = slots[order[position]]
        if entry.placed != entry.piece:
            _remove(upper, state[SIZE], position)
            state[SIZE] -= 1
            for i in range(position, state[SIZE]):
                order[i] = order[i + 1]
            entry.placed = ABSENT
    state[HEALTH] = POSITIVE
    refused, sound = False, int64(-1)
    for _ in range(2):  # slots without a positive pivot go last
        for slot in range(m):
            if slots[slot].placed == ABSENT and not pieces[slot, slots[slot].piece].pinned:
                refused |= not append(model, slot, lam, sound)
        if not refused:
            break
        sound = state[SIZE]
    return state[HEALTH]


@kernel
def gather(model: Model, m: int, lam: float) -> Floats:
    """Empty the factor, list the free slots in `order`, and return the matrix to be factored."""
    gram, _, order, slots, pieces, state, _ = model
    size = 0
    for slot in range(m):
        slots[slot].placed, slots[slot].ridge = ABSENT, bend(pieces[slot, slots[slot].piece], lam)
        if not pieces[slot, slots[slot].piece].pinned:
            order[size] = slot
            size += 1
    state[SIZE] = state[REMEMBERED] = 0
    matrix = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            matrix[i, j] = gram[order[i], uint64(order[j])]
        matrix[i, i] += slots[order[i]].ridge
    return matrix


@kernel
def adopt(model: Model, factor: NDArray[np.floating]) -> None:
    """Take the upper factor of the matrix from `gather`, as far as its pivots are sound."""
    gram, upper, order, slots, _, state, _ = model
    for i in range(len(factor)):
        entry = slots[order[i]]
        if not factor[i, i] ** 2 > _least_pivot(model) * (abs(gram[order[i], order[i]]) + abs(entry.ridge)):
            break
        for j in range(uint64(i), uint64(len(factor))):
            upper[i, j] = factor[i, j]
        entry.placed, state[SIZE] = entry.piece, i + 1
