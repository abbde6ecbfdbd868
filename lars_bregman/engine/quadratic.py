"""Kernels on the local quadratic: what a step does to the gradient, and what the Hessian missed of it."""

from numba import int64

from lars_bregman._compile import kernel, subroutine
from lars_bregman.engine.factor import solve
from lars_bregman.engine.model import (
    ABSENT,
    CHANGE,
    DEFECT,
    HEALTH,
    LAST_DEFECT,
    POSITIVE,
    RESIDUAL,
    SIZE,
    STEP,
    Model,
    Solution,
)
from lars_bregman.engine.products import combine, project


@subroutine
def newton(model: Model, m: int) -> None:
    """`solve`, and set CHANGE to the step's effect on the gradient. On the active slots, a sound factor tells that."""
    gram, _, _, listed, slots, _, state, work = model
    solve(model, m)
    if 2 * state[SIZE] < m or state[HEALTH] != POSITIVE:
        combine(gram, work[STEP, :m], listed, m, work, int64(CHANGE))
        return
    count = int64(0)
    for j in range(m):
        work[CHANGE, j] = -work[RESIDUAL, j] - slots[j].ridge * work[STEP, j]
        listed[count] = j
        count += slots[j].placed == ABSENT
    project(gram, listed, count, m, work, int64(STEP), work[CHANGE])


@kernel
def learn_defect(model: Model, length: float, start: Solution, end: Solution, growth: float) -> None:
    """Set DEFECT from a step of this length between two points, plus `growth` times its change since the last step."""
    work, m = model.work, len(start[1])
    for j in range(m):
        work[STEP, j] = end[1][j] - start[1][j]
    combine(model.gram, work[STEP, :m], model.listed, m, work, int64(CHANGE))
    for j in range(m):
        defect = (end[2][j] - start[2][j] - work[CHANGE, j]) / length
        work[DEFECT, j], work[LAST_DEFECT, j] = defect + growth * (defect - work[LAST_DEFECT, j]), defect
