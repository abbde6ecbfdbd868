"""Reweighted least-angle steps, repeated until they land on the next knot."""

import numpy as np
from numba import int64, uint64

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats
from lars_bregman.engine.acceleration import accelerate
from lars_bregman.engine.conditions import limit, slacks, slope
from lars_bregman.engine.events import SNAP
from lars_bregman.engine.factor import solve
from lars_bregman.engine.inline import Inline, evaluate
from lars_bregman.engine.model import (
    CHANGE,
    NO_EVENT,
    NOTES,
    ON_BETA,
    ON_GRADIENT,
    PREDICTED,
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
from lars_bregman.engine.products import project

LANDED, NEEDS_GRADIENT, FAILED = range(3)
MOST_TURNS = 25
FIRST_FALL = 3  # its place in the row NOTES


@subroutine
def _error(model: Model, lam: float, tolerance: float, beta: Floats, gradient: Floats) -> float:
    """How far the point is from being a solution that lies on the event aimed at. Sets RESIDUAL."""
    _, _, order, _, slots, pieces, state, work = model
    error = total = 0.0
    if state[TARGET] != NO_EVENT:
        error = abs(work[SLACK + state[TARGET] % 2, state[TARGET] // 2])
    for side in range(2):
        for j in range(uint64(len(beta))):
            if -work[SLACK + side, j] > error:
                error = -work[SLACK + side, j]
    for i in range(state[SIZE]):
        j = order[i]
        piece = pieces[j, slots[j].piece]
        residual = work[RESIDUAL, j] = gradient[j] + slope(piece, lam, beta[j])
        inside = limit(piece, -1.0, lam) <= beta[j] <= limit(piece, 1.0, lam)
        miss = abs(residual) if inside else abs(residual) + tolerance
        error = miss if miss > error else error
    for j in range(uint64(len(beta))):
        total += gradient[j] + beta[j]
    return error if abs(total) < np.inf else np.inf


@subroutine
def _correct_slacks(model: Model, m: int, error: float) -> None:
    """Take STEP, which leads back to the path, into SLACK, leaving out scores too far from a limit for it to matter."""
    work, count = model.work, int64(0)
    for j in range(m):
        work[CHANGE, j], model.listed[count] = 0.0, j
        count += (work[ON_GRADIENT, j] != 0.0) & ((work[SLACK, j] < 10 * error) | (work[SLACK + 1, j] < 10 * error))
    project(model.gram, model.listed, count, m, work, int64(STEP), work[CHANGE])
    for j in range(uint64(m)):
        shift = work[ON_BETA, j] * work[STEP, j] - work[CHANGE, j]
        work[SLACK, j] += shift
        work[SLACK + 1, j] -= shift


@subroutine
def _first_event(work: Floats, m: int, lam: float, longest: float, tolerance: float) -> tuple[int, float]:
    """The first limit met along the tangent, and the fall in λ to it.

    A limit that would not be passed by the tolerance before λ = 0 is no event. That sets aside duplicates of active
    columns and all else in their span.
    """
    event, fall = NO_EVENT, longest
    for side in range(2):
        for j in range(uint64(m)):
            slack, rate = work[SLACK + side, j], work[RATE + side, j]
            if slack + rate * fall < 0.0:
                allowed = (0.5 if work[ON_GRADIENT, j] != 0.0 else SNAP) * tolerance
                if slack + rate * lam < -allowed and rate * lam < -allowed:
                    event, fall = 2 * int64(j) + side, -slack / rate
    return event, fall


@subroutine
def _snap(model: Model, lam: float, tolerance: float, update: Floats, beta: Floats) -> None:
    """Copy `update` to `beta`, with coefficients that have reached a limit exactly on it."""
    _, _, order, _, slots, pieces, state, work = model
    for i in range(state[SIZE]):
        j = order[i]
        beta[j] = update[j]
        for side in range(2):
            edge = limit(pieces[j, slots[j].piece], side - 0.5, lam)
            slack = (1 - 2 * side) * (update[j] - edge) * work[ON_BETA, j]
            close = abs(slack) <= SNAP * tolerance and (slack < 0.0 or work[RATE + side, j] < 0.0)
            if close or 2 * j + side == state[TARGET]:
                beta[j] = edge


@kernel
def correct(
    model: Model, inline: Inline, span: tuple[float, ...], lam: float, beta: Floats, gradient: Floats, turn: int
) -> tuple[int, float, int]:
    """Move `beta` and `gradient` from a point on the path to its next event, or to the floor if that comes first.

    Each turn corrects back to the path on the local quadratic, and then moves along the tangent to the first event.
    `span` is the starting λ, the floor, the λ below which no knot can be told from 0, and the tolerance's rate and
    floor. Returns an outcome, λ and the turn; on NEEDS_GRADIENT, call again with these and the gradient at `beta`.
    """
    top, floor, resolution, tolerance_rate, tolerance_floor = span
    state, work, m = model.state, model.work, len(beta)
    update = work[PREDICTED, :m]
    while True:
        tolerance = tolerance_rate * lam if tolerance_rate * lam > tolerance_floor else tolerance_floor
        slacks(work, lam, beta, gradient, int64(SLACK))
        if turn:
            error = _error(model, lam, tolerance, beta, gradient)
            if error < tolerance:
                return LANDED, lam, turn
            if turn == MOST_TURNS or not error < (0.7 * work[NOTES, turn % 3] if turn > 3 else np.inf):
                return FAILED, lam, turn
            work[NOTES, turn % 3] = error
            solve(model, m)
            _correct_slacks(model, m, error)
        event, fall = _first_event(work, m, lam, lam - floor, tolerance)
        if lam - fall < resolution:
            event, fall = NO_EVENT, lam - floor
        for j in range(uint64(m)):
            update[j] = beta[j] + (work[STEP, j] if turn else 0.0) + fall * work[TANGENT, j]
        if turn == 0:
            work[NOTES, FIRST_FALL] = fall
        if turn == 0 or event != state[TARGET]:
            state[TARGET], state[REMEMBERED] = event, 0
        lam = accelerate(work, state, beta, update, floor if event == NO_EVENT else lam - fall)
        lam, turn = floor if lam < floor else lam, turn + 1
        if not lam < top:
            return FAILED, lam, turn
        _snap(model, lam, tolerance, update, beta)
        if not inline[0]:
            return NEEDS_GRADIENT, lam, turn
        evaluate(inline, model.listed, beta, gradient)
