"""What the engine needs of a design matrix, whatever its storage."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Matrix

SINGLE_ERROR = 4e-6  # of a product in single precision, relative to its factors' lengths, with a wide margin
CONSTANT = 1e-13  # a spread below this share of the mean is rounding error


class Compressed(NamedTuple):
    """Standardized column j is `values` in `rows`, both from `starts[j]` to `starts[j + 1]`, less `means[j]` in all."""

    starts: Indices
    rows: NDArray[np.uint32]
    values: Floats
    means: Floats


class Block(Protocol):
    """Standardized columns in numbered slots, ready for many products."""

    @property
    def dense(self) -> Floats | None:
        """The columns as the rows of one array, if they are held so."""

    @property
    def single(self) -> NDArray[np.float32] | None:
        """`dense` in single precision, if it is large enough to be bound by memory."""

    @property
    def entries(self) -> float:
        """The cost of one product with a vector, in dense entries read."""

    @property
    def gram_cost(self) -> float:
        """The cost of the whole Gram matrix, in the same unit."""

    def assign(self, slots: Indices, columns: Indices) -> None:
        """Load columns of the design into slots, which may be new ones at the end."""

    def combine(self, beta: Floats) -> Floats:
        """Zβ, for one vector of coefficients or for each row of a matrix."""

    def project(self, scores: Floats) -> Floats:
        """Zᵀr."""

    def gram(self, weights: Floats, slots: Indices | None, rough: bool, out: Floats) -> None:
        """Write the given rows, or all, of Zᵀ diag(weights) Z. If `rough`, single precision will do."""


@dataclass(frozen=True, eq=False)
class Design(ABC):
    """X with each column centred and given unit spread, never explicitly, followed by a column of ones.

    A constant column has spread 0 and counts as a column of zeros.
    """

    X: Matrix
    center: Floats
    spread: Floats

    batch_entries = 2**21  # how many scores a pass should compute at once

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_columns(self) -> int:
        return len(self.center) + 1

    @cached_property
    def inverse_spread(self) -> Floats:
        return np.divide(1.0, self.spread, out=np.zeros(len(self.spread)), where=self.spread > 0)

    def scores(self, row_scores: Floats) -> Floats:
        """Zᵀr for each row r of a matrix."""
        scores = np.empty((len(row_scores), self.n_columns))
        scores[:, -1] = row_scores.sum(axis=1)
        self._centered_products(row_scores, scores[:, -1], scores[:, :-1])
        scores[:, :-1] *= self.inverse_spread
        return scores

    def rough_scores(self, row_scores: Floats, error: float) -> NDArray[np.floating]:
        """`scores`, each wrong by at most `error` if that is quicker."""
        return self.scores(row_scores)

    def compressed(self, longest_mean: float) -> Compressed | None:
        """The columns by their nonzeros, if they are held so and have at most this many on average."""
        return None

    @abstractmethod
    def _centered_products(self, row_scores: Floats, totals: Floats, out: Floats) -> None:
        """Write row_scores @ (X - center) to `out`. `totals` are the sums of the rows of `row_scores`."""

    @abstractmethod
    def empty_block(self) -> Block: ...

    @abstractmethod
    def restricted(self, columns: Indices) -> "Design":
        """A design of these columns alone, which no change to the caller's X in memory can affect."""

    @abstractmethod
    def copy_columns(self, columns: Indices, slots: Indices, out: Floats) -> None:
        """Write a few standardized columns to the rows `slots` of `out`."""


def placed(held: Indices, slots: Indices, columns: Indices) -> Indices:
    """The column in each slot after an assignment."""
    held = np.resize(held, max(len(held), int(slots.max(initial=-1)) + 1))
    held[slots] = columns
    return held


def center_and_spread(origin: Floats, moments: Floats, centered: bool) -> tuple[Floats, Floats]:
    """Finish standardizing, from the weighted means of x - origin and of its square."""
    mean, square = moments
    if not centered:
        return np.zeros(len(mean)), np.sqrt(square)
    center, spread = origin + mean, np.sqrt(np.maximum(square - mean**2, 0.0))
    spread[spread <= CONSTANT * np.abs(center)] = 0.0
    return center, spread
