"""A dense matrix in memory, of any type and layout. It is read in tiles and never converted whole."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from lars_bregman._compile import kernel
from lars_bregman._types import Floats, Indices
from lars_bregman.design.base import Design, center_and_spread

TILE = 2**16  # entries, so that a tile's temporaries stay in the cache
SINGLE_ERROR = 4e-6  # of a product in single precision, relative to its factors' lengths, with a wide margin


def tiles(X: NDArray, entries: int = TILE) -> Iterator[tuple[slice, slice]]:
    """Cover X with rectangles that run along its memory."""
    by_rows = abs(X.strides[1]) <= abs(X.strides[0])
    lines, length = X.shape if by_rows else X.shape[::-1]
    run = max(1, min(length, entries // 32))
    count = entries // run
    for line in range(0, lines, count):
        for start in range(0, length, run):
            across, along = slice(line, line + count), slice(start, start + run)
            yield (across, along) if by_rows else (along, across)


def shifted_moments(X: NDArray, weights: Floats, origin: Floats) -> Floats:
    """The weighted sums of x - origin and of its square, as two rows."""
    sums = np.zeros((2, X.shape[1]))
    for rows, columns in tiles(X):
        tile = X[rows, columns] - origin[columns]
        sums[0, columns] += weights[rows] @ tile
        tile *= tile
        sums[1, columns] += weights[rows] @ tile
    return sums


class DenseDesign(Design):
    @classmethod
    def standardize(cls, X: NDArray, weights: Floats, centered: bool) -> "DenseDesign":
        # Measuring from one of the rows keeps the spread accurate under any mean, and exactly 0 for a constant.
        origin = X[weights.argmax()].astype(float) if centered else np.zeros(X.shape[1])
        return cls(X, *center_and_spread(origin, *shifted_moments(X, weights, origin), centered))

    @cached_property
    def _multiplies_in_place(self) -> bool:
        """Whether BLAS can take X as it is, and centring afterwards loses few digits."""
        near_zero = (np.abs(self.center) * self.inverse_spread).max(initial=0.0) < 100
        return bool(near_zero and self.X.dtype == float and self.X.flags.forc and self.X.flags.aligned)

    def _centered_products(self, row_scores: Floats, totals: Floats, out: Floats) -> None:
        if self._multiplies_in_place:
            np.matmul(row_scores, self.X, out=out)
            if np.abs(totals).max() > 0:
                out -= totals[:, None] * self.center
            return
        out[:] = 0.0
        for rows, columns in tiles(self.X, 4 * TILE):
            out[:, columns] += row_scores[:, rows] @ (self.X[rows, columns] - self.center[columns])

    def rough_scores(self, row_scores: Floats, error: float) -> NDArray[np.floating]:
        size = np.sqrt(np.vecdot(row_scores, row_scores).max() * self.n_rows)
        if not 1e-25 < size < min(error / SINGLE_ERROR, 1e25):
            return self.scores(row_scores)
        return row_scores.astype(np.float32) @ self._single

    @cached_property
    def _single(self) -> NDArray[np.float32]:
        """The standardized matrix in single precision, which halves the time of a pass."""
        single = np.empty((self.n_rows, self.n_columns), np.float32, "F" if self.X.flags.f_contiguous else "C")
        for rows, columns in tiles(self.X):
            tile = self.X[rows, columns] - self.center[columns]
            tile *= self.inverse_spread[columns]
            single[:, :-1][rows, columns] = tile
        single[:, -1] = 1.0
        return single

    def copy_columns(self, columns: Indices, slots: Indices, out: Floats) -> None:
        """Write standardized columns, the column of ones included, to rows of `out`."""
        real = columns < len(self.center)
        out[slots[~real]] = 1.0
        columns, slots = columns[real], slots[real]
        center, scale = self.center[columns, None], self.inverse_spread[columns, None]
        height = max(64, TILE // max(1, len(columns)))
        for start in range(0, self.n_rows, height):
            tile = self.X[start : start + height].T[columns] - center
            tile *= scale
            out[slots, start : start + height] = tile

    def dense_columns(self, columns: Indices) -> Floats:
        out = np.empty((len(columns), self.n_rows))
        self.copy_columns(columns, np.arange(len(columns)), out)
        return out

    def empty_block(self) -> "DenseBlock":
        return DenseBlock(self)

    def restricted(self, columns: Indices) -> "DenseDesign":
        by_columns = self.X.flags.f_contiguous
        X = self.X.T.take(columns, axis=0).T if by_columns else self.X.take(columns, axis=1)
        return DenseDesign(X, self.center[columns], self.spread[columns])


class DenseBlock:
    """One contiguous row for each slot."""

    def __init__(self, design: DenseDesign) -> None:
        self._design = design
        self._room = np.empty((min(design.n_columns, 256), design.n_rows))
        self._rows = self._room[:0]

    @property
    def entries(self) -> float:
        return self._rows.size

    @property
    def gram_cost(self) -> float:
        return self._rows.size * (2 + len(self._rows) / 10)

    def assign(self, slots: Indices, columns: Indices) -> None:
        size = max(len(self._rows), int(slots.max(initial=-1)) + 1)
        if size > len(self._room):
            self._room = np.empty((min(2 * size, self._design.n_columns), self._design.n_rows))
            self._room[: len(self._rows)] = self._rows
        self._rows = self._room[:size]
        self._design.copy_columns(columns, slots, self._rows)

    def combine(self, beta: Floats) -> Floats:
        return beta.dot(self._rows)

    def project(self, scores: Floats) -> Floats:
        return self._rows.dot(scores)

    def gram(self, weights: Floats, slots: Indices | None = None, rough: bool = False) -> Floats:
        size, n_rows = self._rows.shape
        symmetric = (slots is None or 2 * len(slots) > size) and weights.min() >= 0
        wanted = slice(None) if slots is None else slots
        unit = np.abs(weights).max() or 1.0  # keeps any weights within single precision's range
        factors = np.sqrt(weights / unit) if symmetric else weights
        width = min(n_rows, max(2048, 8 * TILE // max(1, size)))
        total = np.empty(0)
        for start in range(0, n_rows, width):
            rows = slice(start, min(start + width, n_rows))
            if symmetric:  # a matrix times its own transpose takes half the work
                part = np.empty((size, rows.stop - start), np.float32 if rough else float)
                _scale_rows(self._rows, factors, start, part)
                product = np.multiply((part @ part.T)[wanted], unit, dtype=float)
            else:
                product = (self._rows[wanted, rows] * factors[rows]) @ self._rows[:, rows].T
            total = np.add(product, total, out=product) if start else product
        return total


@kernel
def _scale_rows(block: Floats, factors: Floats, start: int, out: NDArray[np.floating]) -> None:
    for i in range(len(out)):
        for j in range(uint64(out.shape[1])):
            out[i, j] = block[i, uint64(start) + j] * factors[uint64(start) + j]
