"""Anderson acceleration, which makes up for a stale Hessian with what earlier iterates have shown."""

from numba import int64, uint64

from lars_bregman._compile import subroutine
from lars_bregman._types import Floats, Indices
from lars_bregman.engine.model import HISTORY, MEMORY, REMEMBERED

LAST_STEP, LAST_UPDATE, PAIRS = HISTORY, HISTORY + 1, HISTORY + 2


@subroutine
def _dot(work: Floats, first: int, second: int, m: int) -> float:
    total = 0.0
    for j in range(uint64(m)):
        total += work[first, j] * work[second, j]
    return total


@subroutine
def accelerate(work: Floats, state: Indices, beta: Floats, update: Floats, lam: float) -> float:
    """Improve `update`, the plain iterate after `beta`, in place; `lam` is carried along and returned.

    The history holds orthonormal differences of steps, each with the matching difference of updates. Setting
    `state[REMEMBERED]` to 0 forgets it.
    """
    m, remembered = len(beta), state[REMEMBERED]
    pairs = remembered - 1 if 0 < remembered <= MEMORY else 0
    new = PAIRS + 2 * pairs
    for j in range(m + 1):
        step, value = (update[j] - beta[j], update[j]) if j < m else (0.0, lam)
        work[new, j], work[new + 1, j] = step - work[LAST_STEP, j], value - work[LAST_UPDATE, j]
        work[LAST_STEP, j], work[LAST_UPDATE, j] = step, value
    state[REMEMBERED] = 1
    if remembered == 0:
        return lam
    whole = _dot(work, new, new, m)
    for old in range(PAIRS, new, 2):
        overlap = _dot(work, old, new, m)
        for part in range(2):
            for j in range(uint64(m + 1)):
                work[new + part, j] -= overlap * work[old + part, j]
    fresh = _dot(work, new, new, m)
    if not fresh > 1e-3 * whole:  # it would mostly amplify what is not linear
        return lam
    state[REMEMBERED] = pairs + 2
    for part in range(2):
        for j in range(uint64(m + 1)):
            work[new + part, j] *= fresh**-0.5
    for row in range(PAIRS, new + 2, 2):
        share = _dot(work, row, int64(LAST_STEP), m)
        for j in range(uint64(m)):
            update[j] -= share * work[row + 1, j]
        lam -= share * work[row + 1, m]
    return lam
