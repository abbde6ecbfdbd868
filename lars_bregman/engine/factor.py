"""The Cholesky factor on the active set: updated on entry and exit, and solved for Newton steps.

Inner loops count with unsigned integers, which spares them the test for negative indices and lets them vectorize.
"""

from numba import uint64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.model import (
    ABSENT,
    CHANGE,
    DAMPED,
    HEALTH,
    INDEFINITE,
    PACKED,
    POSITIVE,
    RESIDUAL,
    SINGULAR,
    SIZE,
    STEP,
    Model,
)

DEPENDENT = 1e-13  # a pivot below this share of the diagonal is rounding error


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
def newton(model: Model, m: int) -> None:
    """Set STEP to the move that cancels RESIDUAL on the active set, and CHANGE to its effect on the gradient."""
    gram, upper, order, slots, _, state, work = model
    size = state[SIZE]
    for i in range(size):
        work[PACKED, i] = -work[RESIDUAL, order[i]]
    _solve_lower(upper, size, work)
    _solve_upper(upper, size, work)
    for j in range(uint64(m)):
        work[STEP, j] = work[CHANGE, j] = 0.0
    for i in range(size):
        work[STEP, order[i]] = work[PACKED, i]
    if 2 * size < m:  # read whichever rows of the Hessian are fewer
        for i in range(size):
            row, x = order[i], work[PACKED, i]
            for j in range(uint64(m)):
                work[CHANGE, j] += x * gram[row, j]
        return
    for row in range(m):
        change = 0.0
        if slots[row].placed == ABSENT:
            for j in range(uint64(m)):
                change += gram[row, j] * work[STEP, j]
        else:
            change = -work[RESIDUAL, row] - slots[row].ridge * work[STEP, row]
        work[CHANGE, row] = change


@subroutine
def append(model: Model, slot: int, lam: float, damping: float) -> bool:
    """Add a slot to the factor. If it has no positive pivot, refuse it, or give it `damping` times its diagonal."""
    gram, upper, order, slots, pieces, state, work = model
    size, entry = state[SIZE], slots[slot]
    for i in range(size):
        work[PACKED, i] = gram[slot, order[i]]
    _solve_lower(upper, size, work)
    piece = pieces[slot, entry.piece]
    ridge = piece.bend + piece.bend_rate * lam
    scale = abs(gram[slot, slot]) + abs(ridge) + 1e-300
    pivot = gram[slot, slot] + ridge
    for i in range(size):
        upper[i, size] = work[PACKED, i]
        pivot -= work[PACKED, i] * work[PACKED, i]
    if pivot > DEPENDENT * scale:
        entry.placed = entry.piece
    elif damping == 0.0:
        return False
    else:
        if state[HEALTH] != INDEFINITE:
            state[HEALTH] = SINGULAR if pivot > -1e-8 * scale else INDEFINITE
        entry.placed = DAMPED
        ridge += damping * scale - pivot
        pivot = damping * scale
    entry.ridge = ridge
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
    """Make the factor hold exactly the free slots, each with its present piece. Returns its health.

    Slots without a positive pivot go last and are damped. The very last gets a small pivot, so that the next Newton
    step runs along the direction of no or negative curvature.
    """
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
    refused = 0
    for attempt in range(2):
        for slot in range(m if attempt == 0 or refused else 0):
            if slots[slot].placed == ABSENT and not pieces[slot, slots[slot].piece].pinned:
                damping = 0.0 if attempt == 0 else 1e-4 if refused == 1 else 1.0
                if not append(model, slot, lam, damping):
                    refused += 1
                elif attempt:
                    refused -= 1
    return state[HEALTH]
