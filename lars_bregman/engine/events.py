"""Kernels at a knot: the least-angle direction, and the events that are due."""

from numba import int64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.conditions import describe_limits, limit, slacks
from lars_bregman.engine.factor import synchronize
from lars_bregman.engine.model import (
    ASIDE,
    CHANGE,
    DEFECT,
    HEALTH,
    INDEFINITE,
    MARGIN_RATE,
    NO_EVENT,
    ON_BETA,
    ON_GRADIENT,
    POSITIVE,
    RATE,
    RESIDUAL,
    SINGULAR,
    SLACK,
    STEP,
    TANGENT,
    TARGET,
    Model,
)
from lars_bregman.engine.quadratic import newton

SNAP = 0.1  # share of the tolerance within which a coefficient is put exactly on its limit
PASSED, NEEDS_EXACT_HESSIAN, NO_TANGENT = range(3)


@subroutine
def _keep_tangent(work: Floats, m: int) -> None:
    """From the Newton step for a unit fall in λ, set how coefficients and slacks move."""
    for j in range(m):
        rate = work[ON_BETA, j] * work[STEP, j] + work[ON_GRADIENT, j] * (work[CHANGE, j] + work[DEFECT, j])
        work[TANGENT, j] = work[STEP, j]
        work[RATE, j], work[RATE + 1, j] = rate - work[MARGIN_RATE, j], -rate - work[MARGIN_RATE + 1, j]
        if work[ASIDE, j]:  # its rates are rounding error
            work[RATE, j] = work[RATE + 1, j] = 0.0


@subroutine
def _due_event(model: Model, lam: float, tolerance: float, beta: Floats, gradient: Floats) -> int:
    """The event of the lowest column that is at a limit and would pass it. Taking them in this order ends ties."""
    _, _, _, _, slots, pieces, _, work = model
    slacks(work, lam, beta, gradient, int64(SLACK))
    due = NO_EVENT
    for side in range(2):
        for j in range(len(beta)):
            if work[SLACK + side, j] > tolerance or (due != NO_EVENT and slots[due // 2].column <= slots[j].column):
                continue
            piece, drift = pieces[j, slots[j].piece], work[RATE + side, j] * lam
            if piece.pinned:
                passes = drift < -0.5 * tolerance
            else:  # a coefficient that merely rests at 0 or on a bound is pinned there
                rests = pieces[j, piece.above if side else piece.below].pinned
                passes = beta[j] == limit(piece, side - 0.5, lam) and drift < (SNAP if rests else -SNAP) * tolerance
            if passes:
                due = 2 * j + side
    return due


@kernel
def pass_events(
    model: Model, lam: float, tolerance: float, beta: Floats, gradient: Floats, exact: bool
) -> tuple[int, int]:
    """Move slots past every limit that is due, and leave the tangent below. Returns the outcome and their number.

    Ties and turning points are decided only on the `exact` Hessian.
    """
    _, _, _, _, slots, pieces, state, work = model
    known = state[TARGET] != NO_EVENT  # the step that landed on this event has left its tangent
    state[TARGET] = NO_EVENT
    for passed in range(4 * len(beta) + 20):
        if not exact and (passed > 1 or state[HEALTH] != POSITIVE):
            return NEEDS_EXACT_HESSIAN, passed
        if state[HEALTH] == INDEFINITE:
            return NO_TANGENT, passed
        if passed or not known:
            for j in range(len(beta)):
                piece = pieces[j, slots[j].piece]
                work[RESIDUAL, j] = work[DEFECT, j] - piece.level - piece.bend_rate * beta[j]
            newton(model, len(beta))
            describe_limits(model, len(beta))
            _keep_tangent(work, len(beta))
        event = _due_event(model, lam, tolerance, beta, gradient)
        if event == NO_EVENT:
            return PASSED, passed
        slot, was_sound = event // 2, state[HEALTH] == POSITIVE
        index = slots[slot].piece
        left = pieces[slot, index]
        slots[slot].piece = left.above if event % 2 else left.below
        if synchronize(model, len(beta), lam) == SINGULAR and was_sound and left.pinned:
            slots[slot].piece, work[ASIDE, slot] = index, 1.0
            synchronize(model, len(beta), lam)
            if not exact:
                return NEEDS_EXACT_HESSIAN, passed
        elif not left.pinned:  # the span may have shrunk
            for j in range(len(beta)):
                work[ASIDE, j] = 0.0
    return NO_TANGENT, passed
