"""The gradient near a point where it is known. Single precision serves for the change, and halves the memory read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats
from lars_bregman.design import SINGLE_ERROR
from lars_bregman.engine.problem import Rows

ROUNDING = 1e-7  # of one number in single precision
SHARE = 0.1  # of the tolerance, which leaves twice that free


class Anchor(NamedTuple):
    """A point evaluated in double precision. `curvature` is about the largest entry of the Hessian there."""

    beta: Floats
    fitted: Floats
    scores: Floats
    gradient: Floats
    curvature: float

    def gradient_at(self, beta: Floats, rows: Rows, columns: NDArray[np.float32], tolerance: float) -> Floats | None:
        """The gradient, or None if `beta` is too far away for it to be accurate."""
        move = beta - self.beta
        length, widest = move.dot(move) ** 0.5, np.abs(move).max()
        room = SHARE * tolerance - ROUNDING * self.curvature * length
        if not (SINGLE_ERROR * self.curvature * widest < room and 1e-25 < min(widest, self.curvature * widest) < 1e25):
            return None
        scores = rows.scores(self.fitted + move.astype(np.float32).dot(columns))
        scores -= self.scores
        change = columns.dot(scores.astype(np.float32))
        return self.gradient + change if SINGLE_ERROR * np.abs(change).max() < room else None
