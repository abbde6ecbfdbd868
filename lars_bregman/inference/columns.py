"""A few columns of X, centred and scaled, with the products that inference needs."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.design import standardized
from lars_bregman.inputs import Dataset
from lars_bregman.inputs.matrix import row_blocks

BLOCK_ENTRIES = 2**22
HELD_ENTRIES = 2**24


class Columns:
    """Z: a column of ones if there is an intercept, then the standardized columns of a data set.

    A large Z is never held whole, but made anew in blocks of rows for each product.
    """

    def __init__(self, data: Dataset, fit_intercept: bool) -> None:
        design = standardized(data, centered=fit_intercept)
        self.data, self.first = data, int(fit_intercept)
        self.center = np.append(np.zeros(self.first), design.center)
        self.spread = np.append(np.ones(self.first), np.where(design.spread > 0, design.spread, 1.0))

    def __len__(self) -> int:
        return len(self.center)

    @cached_property
    def to_user_units(self) -> Floats:
        """The matrix that turns coefficients of Z into the intercept and the coefficients of X."""
        matrix = np.diag(1 / self.spread)
        matrix[: self.first] -= self.center / self.spread
        return matrix

    def coefficients(self, intercept: float, values: Floats) -> Floats:
        """The coefficients of Z that give the same η."""
        level = intercept + self.center[self.first :] @ values
        return np.append([level] * self.first, values) * self.spread

    def linear_predictor(self, beta: Floats) -> Floats:
        return self.combine(beta) + (0.0 if self.data.offset is None else self.data.offset)

    def combine(self, beta: Floats) -> Floats:
        """Zβ, for one vector of coefficients or for each row of a matrix."""
        return np.concatenate([beta @ block.T for _, block in self._blocks()], axis=-1)

    def project(self, values: Floats) -> Floats:
        """Zᵀr, for one vector or for each row of a matrix."""
        return np.asarray(sum(values[..., rows] @ block for rows, block in self._blocks()))

    def gram(self, weights: Floats) -> Floats:
        """Zᵀ diag(weights) Z."""
        return np.asarray(sum((block.T * weights[rows]) @ block for rows, block in self._blocks()))

    def quadratic_forms(self, matrix: Floats) -> Floats:
        """zᵀMz for each row z."""
        return np.concatenate([((block @ matrix) * block).sum(axis=1) for _, block in self._blocks()])

    def group_sums(self, values: Floats, groups: Indices) -> Floats:
        """For each group, the sum of its rows of Z times their values."""
        totals = group_matrix(values, groups)
        return np.asarray(sum(totals[:, rows] @ block for rows, block in self._blocks()))

    def _blocks(self) -> Iterable[tuple[slice, Floats]]:
        return self._held if len(self) * len(self.data.y) <= HELD_ENTRIES else self._read()

    @cached_property
    def _held(self) -> list[tuple[slice, Floats]]:
        return list(self._read())

    def _read(self) -> Iterator[tuple[slice, Floats]]:
        height = max(1, BLOCK_ENTRIES // max(1, len(self)))
        for top, piece in row_blocks(self.data.X, self.data.x_rows):
            piece = piece.tocsr() if sparse.issparse(piece) else piece
            for start in range(0, piece.shape[0], height):
                part = piece[start : start + height]
                block = np.ones((part.shape[0], len(self)))
                block[:, self.first :] = part.toarray() if sparse.issparse(part) else part
                yield slice(top + start, top + start + len(block)), (block - self.center) / self.spread


def group_matrix(values: Floats, groups: Indices) -> sparse.csc_array:
    """The matrix that multiplies each row by its value and then sums over each group."""
    return sparse.csc_array((values, groups, np.arange(len(groups) + 1)))
