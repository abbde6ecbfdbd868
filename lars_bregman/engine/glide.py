"""Run down a grid of λ without leaving compiled code, for as long as plain Newton steps converge quickly."""

import numpy as np
from numpy.typing import NDArray

from lars_bregman._compile import kernel
from lars_bregman._types import Floats, Indices
from lars_bregman.engine.conditions import residuals
from lars_bregman.engine.descent import descend
from lars_bregman.engine.inline import Inline, evaluate
from lars_bregman.engine.model import HEALTH, POSITIVE, REMEMBERED, TANGENT, Model
from lars_bregman.engine.quadratic import learn_defect

QUICK = 0.5  # each iteration must shrink the error by this factor


@kernel
def glide(
    model: Model,
    inline: Inline,
    steps: Floats,
    allowance: float,
    solutions: Floats,
    pieces: NDArray[np.int32],
    iterations: Indices,
) -> int:
    """Solve at each of `steps`, whose rows are λ, the tolerance, the step's length and how far to look ahead.

    Row 0 of `solutions` holds the starting coefficients and gradient, and the others receive the results. Returns how
    many were solved before trouble, or before the iterations beyond the fewest had used up `allowance`.
    """
    fewest, trial = np.inf, model.work[TANGENT, : pieces.shape[1]]
    for i in range(len(steps)):
        lam, tolerance, length, ahead = steps[i, 0], steps[i, 1], steps[i, 2], steps[i, 3]
        start, end = (lam, solutions[i, 0], solutions[i, 1]), (lam, solutions[i + 1, 0], solutions[i + 1, 1])
        _, beta, gradient = start
        model.state[REMEMBERED], iterations[i], error = 0, 0, np.inf
        while error > tolerance:
            descend(model, lam, tolerance, beta, gradient, 0.0 if iterations[i] else ahead, np.inf, trial)
            _, beta, gradient = end
            for j in range(len(beta)):
                beta[j], pieces[i, j] = trial[j], model.slots[j].piece
            evaluate(inline, model.listed, beta, gradient)
            free, pinned = residuals(model, lam, beta, gradient)
            if not free + pinned < QUICK * error or model.state[HEALTH] != POSITIVE:
                return i
            error, iterations[i] = free if free > pinned else pinned, iterations[i] + 1
        if length:
            learn_defect(model, length, start, end, 1.0)
        fewest = iterations[i] if iterations[i] < fewest else fewest
        allowance -= iterations[i] - fewest
        if allowance < 0:
            return i + 1
    return len(steps)
