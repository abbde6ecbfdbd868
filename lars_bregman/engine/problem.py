"""The loss on the rows of a design, as a function of coefficients on standardized columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices
from lars_bregman.design import Design
from lars_bregman.losses import Loss
from lars_bregman.penalties.pieces import PiecewisePenalty


@dataclass(frozen=True)
class Rows:
    """The loss of each row. `base` is the offset plus a first guess at the intercept; `fitted` is the rest of η."""

    loss: Loss
    y: Floats
    weights: Floats
    base: Floats

    def scores(self, fitted: Floats) -> Floats:
        """Weighted derivatives of the loss. Overwrites `fitted`, which may hold one row for each of several points."""
        if self.loss.is_quadratic:  # adding a large base would round away a small fit
            at_base, curvature = self._expansion
            fitted *= curvature
            fitted += at_base
            return fitted
        fitted += self.base
        scores = self._gradient(fitted)
        scores *= self.weights
        return scores

    def curvatures(self, fitted: Floats | float) -> Floats:
        return self.weights * self.loss.curvature(self.y, fitted + self.base)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Rows, (self.loss, self.y, self.weights, self.base)  # without what is cached

    @cached_property
    def _gradient(self) -> Callable[[Floats], Floats]:
        return self.loss.gradient_for(self.y)

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats]:
        return self.weights * self.loss.gradient(self.y, self.base), self.curvatures(0.0)

    @cached_property
    def score_size(self) -> float:
        """The sum of the absolute scores at `base`."""
        return float(np.abs(self.scores(np.zeros(len(self.y)))).sum())

    @cached_property
    def escape(self) -> NDArray[np.int8]:
        """For each row, the direction of η in which its loss falls for ever, or 0."""
        return self.loss.escape(self.y)

    @cached_property
    def can_diverge(self) -> bool:
        return bool(self.escape.any())


class Tolerance(NamedTuple):
    """The largest error allowed in a standardized column's score."""

    rate: float
    floor: float

    def at(self, lam: float) -> float:
        return max(self.rate * lam, self.floor)


@dataclass(frozen=True)
class Problem:
    """All that defines a path. The design's last column is the intercept, excluded by the penalty if there is none."""

    design: Design
    rows: Rows
    penalty: PiecewisePenalty
    tolerance: Tolerance

    @cached_property
    def is_convex(self) -> bool:
        return self.rows.loss.is_convex and self.penalty.is_convex

    @cached_property
    def is_linear(self) -> bool:
        """Whether the path is straight between knots."""
        return self.rows.loss.is_quadratic and not self.penalty.has_ridge

    def restricted(self, columns: Indices) -> "Problem":
        """The problem on its own copy of some columns, of which the last must be the intercept."""
        return replace(self, design=self.design.restricted(columns[:-1]), penalty=self.penalty.restricted(columns))


class Point(NamedTuple):
    """A solution on the working set's slots.

    `pieces` are those with which the path arrived. `bow` bounds how far a score curved on the way. `hopped` tells
    that the point was reached by going downhill and not along a curve, and `jumped` that this led far.
    An `unfinished` point is part of the way down a jump, and no solution.
    """

    lam: float
    beta: Floats
    gradient: Floats
    pieces: NDArray[np.int32]
    bow: float = 0.0
    hopped: bool = False
    jumped: bool = False
    unfinished: bool = False
