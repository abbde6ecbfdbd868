"""A penalty as the engine sees it: for each column, a chain of pieces on which the slope is linear."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices

# On a free piece the slope is level·λ + (bend + bend_rate·λ)·β, and β lies between the limits.
# On a pinned piece β equals `value`, and minus the gradient lies between the limits.
# A limit is `low + low_rate·λ` or `high + high_rate·λ`; past it lies the piece `below` or `above`.
PIECE = np.dtype(
    [(name, "f8") for name in ("level", "bend", "bend_rate", "value", "low", "low_rate", "high", "high_rate")]
    + [("below", "i2"), ("above", "i2"), ("pinned", "?")],
    align=True,
)

FEW_COLUMNS = 2048  # for which making all pieces at once is quicker than a few at a time


class Stretch(NamedTuple):
    """P′(t) = level·ℓ + (bend·h + ridge·ℓ)·t, from the previous stretch's end to t = end·ℓ/h."""

    level: float
    bend: float = 0.0
    ridge: float = 0.0
    end: float = np.inf


@dataclass(frozen=True)
class PiecewisePenalty:
    """The penalty of every column, on coefficients of columns with unit spread.

    Attributes
    ----------
    shape
        The slope for positive coefficients, from 0 outwards.
    weights
        Penalty weights; 0 leaves a column unpenalized and infinity excludes it.
    units
        The size t that the penalty sees when the coefficient is 1.
    lower, upper
        Bounds on the coefficients. Only a shape of one stretch may have them.
    curvature
        The factor h.
    """

    shape: tuple[Stretch, ...]
    weights: Floats
    units: Floats
    lower: Floats
    upper: Floats
    curvature: float = 1.0

    @cached_property
    def zero(self) -> int:
        """The index of the piece at which a coefficient is 0."""
        return len(self.shape) + 1

    @cached_property
    def is_convex(self) -> bool:
        return all(stretch.bend >= 0 for stretch in self.shape)

    @property
    def has_ridge(self) -> bool:
        return any(stretch.ridge for stretch in self.shape)

    @cached_property
    def levels(self) -> Floats:
        """The slope at 0, over λ."""
        return self.shape[0].level * self.weights * self.units

    @cached_property
    def lightest_level(self) -> float:
        """The least of `levels` among penalized columns."""
        return float(self.levels.min(where=self.weights > 0, initial=np.inf))

    @cached_property
    def entry_levels(self) -> tuple[Floats, Floats]:
        """The size of gradient, over λ, at which a column enters downwards and upwards."""
        return np.where(self.lower < 0, self.levels, np.inf), np.where(self.upper > 0, self.levels, np.inf)

    def restricted(self, columns: Indices) -> "PiecewisePenalty":
        arrays = (self.weights, self.units, self.lower, self.upper)
        weights, units, lower, upper = (values[columns] for values in arrays)
        return PiecewisePenalty(self.shape, weights, units, lower, upper, self.curvature)

    def derivatives(self, lam: float, beta: Floats) -> tuple[Floats, Floats]:
        """P′ and P″ at the size t of each coefficient."""
        size = self.units * np.abs(beta)
        level = lam * np.where(np.isinf(self.weights), 0.0, self.weights)
        ends = np.array([stretch.end for stretch in self.shape[:-1]])
        at, bend, ridge, _ = np.array(self.shape)[(self.curvature * size > ends[:, None] * level).sum(axis=0)].T
        second = (bend * self.curvature + ridge * level) * (level > 0)
        return np.maximum(at * level + second * size, 0.0), second

    def linearized_weights(self, lam: float, beta: Floats) -> Floats:
        """The weights of the L1 penalty that has this penalty's slope at `beta`."""
        return np.where((beta == 0) | (lam == 0), self.weights, self.derivatives(lam, beta)[0] / lam)

    def pieces(self, columns: Indices) -> NDArray[np.void]:
        """One row of pieces for each column: lower bound, negative stretches, zero, positive stretches, upper bound."""
        return self._all_pieces[columns] if len(self.weights) <= FEW_COLUMNS else self._make_pieces(columns)

    @cached_property
    def _all_pieces(self) -> NDArray[np.void]:
        with np.errstate(invalid="ignore"):  # the pieces of an excluded column are never asked for
            return self._make_pieces(np.arange(len(self.weights)))

    def _make_pieces(self, columns: Indices) -> NDArray[np.void]:
        weights, units = self.weights[columns, None], self.units[columns, None]
        lower, upper = self.lower[columns], self.upper[columns]
        table = np.repeat(self._template[None], len(columns), axis=0)
        slope = weights * units
        limit = np.where(self._template["pinned"], slope, weights / (units * self.curvature))
        table["level"] *= slope
        table["bend"] *= (weights > 0) * self.curvature * units**2
        table["bend_rate"] *= slope * units
        table["low_rate"] *= limit
        table["high_rate"] *= limit
        if self.is_bounded:
            self._bound(table, lower, upper)
        self._join_unpenalized(table, np.flatnonzero(weights == 0), lower, upper)
        return table

    @cached_property
    def is_bounded(self) -> bool:
        return bool(self.lower.max() > -np.inf or self.upper.min() < np.inf)

    @cached_property
    def _template(self) -> NDArray[np.void]:
        """The pieces of an unbounded column whose weight and unit are 1."""
        rows = [(0.0, 0.0, 0.0, 0.0, 0.0, -self.shape[0].level, 0.0, self.shape[0].level, 0, 0, True)]
        start = 0.0
        for level, bend, ridge, end in self.shape:
            far, rate = (np.inf, 0.0) if np.isinf(end) else (0.0, end)
            rows.append((level, bend, ridge, 0.0, 0.0, start, far, rate, 0, 0, False))
            rows.insert(0, (-level, bend, ridge, 0.0, -far, -rate, 0.0, -start, 0, 0, False))
            start = end
        rows.insert(0, (0.0, 0.0, 0.0, -np.inf, -np.inf, 0.0, 0.0, 0.0, 0, 0, True))
        rows.append((0.0, 0.0, 0.0, np.inf, 0.0, 0.0, np.inf, 0.0, 0, 0, True))
        template = np.array(rows, dtype=PIECE)
        template["below"], template["above"] = np.arange(len(rows)) - 1, np.arange(len(rows)) + 1
        return template

    def _bound(self, table: NDArray[np.void], lower: Floats, upper: Floats) -> None:
        for bound, last, inner, near, far in ((lower, 0, 1, "high", "low"), (upper, -1, -2, "low", "high")):
            finite = np.where(np.isinf(bound), 0.0, bound)
            table["value"][:, last] = table[far][:, inner] = bound
            table[f"{near}_rate"][:, last] = table["level"][:, inner] + table["bend_rate"][:, inner] * finite
            table[far][bound == 0, self.zero] = -np.inf if far == "low" else np.inf

    def _join_unpenalized(self, table: NDArray[np.void], rows: Indices, lower: Floats, upper: Floats) -> None:
        """Let an unpenalized coefficient, once it has entered, cross 0 without an event."""
        for row in rows:
            below, above = 0 if lower[row] else self.zero, table.shape[1] - 1 if upper[row] else self.zero
            whole_range = (0, 0, 0, 0, lower[row], 0, upper[row], 0, below, above, False)
            table[row, 1 : self.zero] = table[row, self.zero + 1 : -1] = whole_range
