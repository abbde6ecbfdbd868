"""The inverse of the Hessian on the active set, as MᵀM with M lower triangular: the inverse of its Cholesky factor.

Unlike substitution, applying it takes one pass in which no row waits for another. Each row is followed by `PADDING`
zeros, so that four can be read to one length.
"""

from numba import int64, uint64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.conditions import bend
from lars_bregman.engine.model import (
    ABSENT,
    BATCH,
    DAMPED,
    HEALTH,
    INDEFINITE,
    PACKED,
    PADDING,
    POSITIVE,
    RESIDUAL,
    ROUGH,
    SINGULAR,
    SIZE,
    SOLVED,
    STEP,
    Model,
)
from lars_bregman.engine.products import add_four, dot_four, four_from


@subroutine
def _apply(inverse: Floats, start: int, stop: int, work: Floats, first: int, last: int) -> None:
    """For each vector b in PACKED from `first` to `last`, add MᵀMb to SOLVED, with the rows of M in a range.

    The last entry of each SOLVED row gains bᵀMᵀMb.
    """
    for i in range(start, stop, 4):
        rows = _, i1, i2, i3 = four_from(i, stop)
        length = (i3 + 8) & -8
        for vector in range(first, last):
            a, b, c, d = dot_four(inverse, rows, length, work, PACKED + vector)
            b, c, d = b * (i1 > i), c * (i2 > i1), d * (i3 > i2)
            add_four(inverse, rows, (a, b, c, d), length, work, SOLVED + vector)
            work[SOLVED + vector, -1] += a * a + b * b + c * c + d * d


@subroutine
def _clear(work: Floats, vector: int, size: int) -> None:
    for i in range(uint64(size + PADDING)):
        work[PACKED + vector, i] = work[SOLVED + vector, i] = 0.0
    work[SOLVED + vector, -1] = 0.0


@subroutine
def solve(model: Model, m: int) -> None:
    """Set STEP to the move that cancels RESIDUAL on the active set."""
    _, inverse, order, _, _, _, state, work = model
    size = state[SIZE]
    _clear(work, int64(0), size)
    for i in range(size):
        work[PACKED, i] = -work[RESIDUAL, uint64(order[i])]
    _apply(inverse, int64(0), size, work, int64(0), int64(1))
    for j in range(uint64(m)):
        work[STEP, j] = 0.0
    for i in range(size):
        work[STEP, uint64(order[i])] = work[SOLVED, i]


@subroutine
def append(model: Model, count: int, lam: float, sound: int) -> int:
    """Add the first `count` listed slots to the factor, except those without a positive pivot. Returns how many.

    A ridge vouches for a pivot that is tiny. With `sound` at least 0, add them in any case, with a small pivot and no
    tie to any but the first `sound` slots. Newton steps then run mostly along their directions of no or negative
    curvature.
    """
    gram, inverse, order, listed, slots, pieces, state, work = model
    least = 1e-4 if state[ROUGH] else 1e-12  # the share of the diagonal below which a pivot may be rounding error
    before = state[SIZE]
    for first in range(0, count, BATCH):  # a batch shares one pass over the rows that are there already
        batch, shared = min(BATCH, count - first), state[SIZE] if sound < 0 else sound
        for vector in range(batch):
            _clear(work, vector, state[SIZE] + batch)
            for i in range(shared):
                work[PACKED + vector, i] = gram[listed[first + vector], uint64(order[i])]
        _apply(inverse, int64(0), shared, work, int64(0), batch)
        for vector in range(batch):
            slot, size = listed[first + vector], state[SIZE]
            entry, tied = slots[slot], size if sound < 0 else sound
            for i in range(shared, tied):
                work[PACKED + vector, i] = gram[slot, order[i]]
            _apply(inverse, shared, tied, work, vector, vector + 1)
            entry.ridge = bend(pieces[slot, entry.piece], lam)
            scale = abs(gram[slot, slot]) + abs(entry.ridge) + 1e-300
            pivot = gram[slot, slot] + entry.ridge - work[SOLVED + vector, -1]
            if sound >= 0:
                doubt = (1e-8 + least) * scale
                for i in range(tied if state[ROUGH] else 0):  # nearly dependent slots magnify the rounding
                    doubt += 1e-6 * abs(gram[order[i], order[i]]) * work[SOLVED + vector, i] ** 2
                if state[HEALTH] != INDEFINITE:
                    state[HEALTH] = SINGULAR if pivot > -doubt else INDEFINITE
                entry.placed, pivot = DAMPED, 1e-4 * scale
            elif pivot > least * scale or (pivot > 0.5 * entry.ridge > 0.0 and not state[ROUGH]):
                entry.placed = entry.piece
            else:
                continue
            work[SOLVED + vector, size], factor = -1.0, -(pivot**-0.5)
            for j in range(uint64(size + 1 + PADDING)):
                inverse[size, j] = factor * work[SOLVED + vector, j]
            order[size], state[SIZE] = slot, size + 1
    return state[SIZE] - before


@subroutine
def _remove(inverse: Floats, size: int, position: int, work: Floats) -> None:
    """Rotate all of one column into a single row, which is dropped; the other rows close up as they are passed."""
    _clear(work, int64(0), size)
    for j in range(uint64(position)):
        work[PACKED, j] = inverse[position, j]
    carried = inverse[position, position]
    for i in range(position + 1, size):
        radius = (carried * carried + inverse[i, position] * inverse[i, position]) ** 0.5
        cosine, sine, carried = carried / radius, inverse[i, position] / radius, radius
        for shift in range(uint64(2)):
            for j in range(uint64(position) * shift, uint64(i + PADDING if shift else position)):
                old, new = work[PACKED, j], inverse[uint64(i), j + shift]
                work[PACKED, j], inverse[uint64(i - 1), j] = cosine * old + sine * new, cosine * new - sine * old


@kernel
def synchronize(model: Model, m: int, lam: float) -> int:
    """Make the factor hold exactly the free slots, each with its present piece. Returns its health."""
    _, inverse, order, listed, slots, pieces, state, work = model
    for position in range(state[SIZE] - 1, -1, -1):
        entry = slots[order[position]]
        if entry.placed != entry.piece:
            _remove(inverse, state[SIZE], position, work)
            state[SIZE] -= 1
            for i in range(position, state[SIZE]):
                order[i] = order[i + 1]
            entry.placed = ABSENT
    state[HEALTH], sound = POSITIVE, int64(-1)
    while True:  # slots without a positive pivot go last
        count = int64(0)
        for slot in range(m):
            if slots[slot].placed == ABSENT and not pieces[slot, slots[slot].piece].pinned:
                listed[count] = slot
                count += 1
        if append(model, count, lam, sound) == count:
            return state[HEALTH]
        sound = state[SIZE]
