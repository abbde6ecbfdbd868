"""The optimality conditions on the working set: residuals, slack to each limit, and which piece holds a value."""

import numpy as np
from numba import uint64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.model import MARGIN, MARGIN_RATE, ON_BETA, ON_GRADIENT, RESIDUAL, Model


@subroutine
def bend(piece: np.record, lam: float) -> float:
    """The penalty's second derivative on a free piece."""
    return piece.bend + piece.bend_rate * lam


@subroutine
def slope(piece: np.record, lam: float, value: float) -> float:
    """The penalty's derivative on a free piece."""
    return piece.level * lam + bend(piece, lam) * value


@subroutine
def limit(piece: np.record, side: float, lam: float) -> float:
    """The upper limit of a piece if `side` is positive, else the lower."""
    return piece.high + piece.high_rate * lam if side > 0 else piece.low + piece.low_rate * lam


@subroutine
def residuals(model: Model, lam: float, beta: Floats, gradient: Floats) -> tuple[float, float]:
    """Set RESIDUAL to the criterion's smallest subgradient. Returns its largest free and pinned entries."""
    _, _, _, _, slots, pieces, _, work = model
    free = pinned = total = 0.0
    for j in range(len(beta)):
        piece = pieces[j, slots[j].piece]
        total += gradient[j] + beta[j]
        if piece.pinned:
            over, under = gradient[j] + limit(piece, 1.0, lam), gradient[j] + limit(piece, -1.0, lam)
            residual = over if over < 0.0 else under if under > 0.0 else 0.0
            pinned = abs(residual) if abs(residual) > pinned else pinned
        else:
            residual = gradient[j] + slope(piece, lam, beta[j])
            free = abs(residual) if abs(residual) > free else free
        work[RESIDUAL, j] = residual
    return (free if abs(total) < np.inf else np.inf), pinned


@subroutine
def describe_limits(model: Model, m: int) -> None:
    """Lay the limits of the present pieces out in rows, in the gradient's units, so that `slacks` vectorizes."""
    gram, _, _, _, slots, pieces, _, work = model
    for j in range(m):
        piece = pieces[j, slots[j].piece]
        unit = 1.0 if piece.pinned else abs(gram[j, j]) + 1e-300
        work[ON_BETA, j], work[ON_GRADIENT, j] = (0.0, -1.0) if piece.pinned else (unit, 0.0)
        work[MARGIN, j], work[MARGIN + 1, j] = -unit * piece.low, unit * piece.high
        work[MARGIN_RATE, j], work[MARGIN_RATE + 1, j] = -unit * piece.low_rate, unit * piece.high_rate


@subroutine
def slacks(work: Floats, lam: float, beta: Floats, gradient: Floats, row: int) -> None:
    """Write the room left to the lower and the upper limits to two work rows."""
    for side in range(2):
        for j in range(uint64(len(beta))):
            watched = work[ON_BETA, j] * beta[j] + work[ON_GRADIENT, j] * gradient[j]
            work[row + side, j] = (1 - 2 * side) * watched + work[MARGIN + side, j] + work[MARGIN_RATE + side, j] * lam


@kernel
def locate(model: Model, lam: float, beta: Floats) -> bool:
    """Move each slot to the nearest piece that holds its coefficient. Returns whether any moved."""
    _, _, _, _, slots, pieces, _, _ = model
    moved = False
    for j in range(len(beta)):
        for _ in range(pieces.shape[1]):
            piece = pieces[j, slots[j].piece]
            if beta[j] > (piece.value if piece.pinned else limit(piece, 1.0, lam)):
                slots[j].piece = piece.above
            elif beta[j] < (piece.value if piece.pinned else limit(piece, -1.0, lam)):
                slots[j].piece = piece.below
            else:
                break
            moved = True
    return moved
