"""A dense matrix in memory, of any type and layout."""

from functools import cached_property

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from lars_bregman._compile import aligned, kernel
from lars_bregman._types import Floats, Indices
from lars_bregman.design.base import SINGLE_ERROR, Design, center_and_spread
from lars_bregman.design.panels import (
    PANEL,
    centered_products,
    gather_into,
    runs_by_columns,
    shifted_moments,
    standardize_into,
)

LARGE_BLOCK = 2**17  # entries, from which a copy in single precision pays


class DenseDesign(Design):
    @classmethod
    def standardize(cls, X: NDArray, weights: Floats, centered: bool) -> "DenseDesign":
        # Measuring from one of the rows keeps the spread accurate under any mean, and exactly 0 for a constant.
        origin = X[weights.argmax()].astype(float) if centered else np.zeros(X.shape[1])
        return cls(X, *center_and_spread(origin, shifted_moments(X, weights, origin), centered))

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
        out[:] = centered_products(row_scores, self.X, self.center)

    def rough_scores(self, row_scores: Floats, error: float) -> NDArray[np.floating]:
        size = np.sqrt(np.vecdot(row_scores, row_scores).max() * self.n_rows)
        if not 1e-25 < size < min(error / SINGLE_ERROR, 1e25):
            return self.scores(row_scores)
        return row_scores.astype(np.float32) @ self._single

    @cached_property
    def _single(self) -> NDArray[np.float32]:
        """The standardized matrix in single precision, which halves the time of a pass."""
        single = np.empty((self.n_rows, self.n_columns), np.float32, "F" if runs_by_columns(self.X) else "C")
        standardize_into(single, self.X, self.center, self.inverse_spread)
        single[:, -1] = 1.0
        return single

    def copy_columns(self, columns: Indices, slots: Indices, out: Floats) -> None:
        real = columns < len(self.center)
        out[slots[~real]] = 1.0
        columns, slots = columns[real], slots[real]
        gather_into(out, slots, self.X, columns, self.center[columns], self.inverse_spread[columns])

    def empty_block(self) -> "DenseBlock":
        return DenseBlock(self)

    def restricted(self, columns: Indices) -> "DenseDesign":
        by_columns = runs_by_columns(self.X)
        X = self.X.T.take(columns, axis=0).T if by_columns else self.X.take(columns, axis=1)
        return DenseDesign(X, self.center[columns], self.spread[columns])


class DenseBlock:
    """One contiguous row for each slot."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._room = aligned(min(design.n_columns, 256, 2**24 // design.n_rows), design.n_rows)
        self.dense = self._room[:0]
        self._single_room: NDArray[np.float32] = np.empty((0, design.n_rows), np.float32)
        self._outdated = np.empty(0, np.intp)  # slots that `single` has yet to copy

    @property
    def single(self) -> NDArray[np.float32] | None:
        if self.dense.size < LARGE_BLOCK:
            return None
        if len(self._single_room) < len(self.dense):
            self._single_room, self._outdated = np.empty(self._room.shape, np.float32), np.arange(len(self.dense))
        if len(self._outdated):
            _copy_rows(self.dense, self._outdated, self._single_room)
            self._outdated = self._outdated[:0]
        return self._single_room[: len(self.dense)]

    @property
    def entries(self) -> float:
        return self.dense.size

    @property
    def gram_cost(self) -> float:
        return self.dense.size * (2 + len(self.dense) / 10)

    def assign(self, slots: Indices, columns: Indices) -> None:
        size = max(len(self.dense), int(slots.max(initial=-1)) + 1)
        if size > len(self._room):
            self._room = aligned(min(2 * size, self._design.n_columns), self._design.n_rows)
            self._room[: len(self.dense)] = self.dense
        self.dense = self._room[:size]
        self._design.copy_columns(columns, slots, self.dense)
        self._outdated = np.concatenate([self._outdated, slots])

    def combine(self, beta: Floats) -> Floats:
        return beta.dot(self.dense)

    def project(self, scores: Floats) -> Floats:
        return self.dense.dot(scores)

    def gram(self, weights: Floats, slots: Indices | None, rough: bool, out: Floats) -> None:
        size, n_rows = self.dense.shape
        symmetric = slots is None and weights.min() >= 0
        wanted = slice(None) if slots is None else slots
        unit = np.abs(weights).max() or 1.0  # keeps any weights within single precision's range
        single = self.single if rough else None
        columns: NDArray[np.floating] = self.dense if single is None else single
        factors = (np.sqrt(weights / unit) if symmetric else weights / unit).astype(columns.dtype)
        width = min(n_rows, max(2048, 2 * PANEL // max(1, size)))
        for start in range(0, n_rows, width):
            rows = slice(start, start + width)
            if symmetric:  # a matrix times its own transpose takes half the work
                part = np.multiply(columns[:, rows], factors[rows], dtype=np.float32 if rough else float)
                product = part @ part.T
            else:
                product = (columns[wanted, rows] * factors[rows]) @ columns[:, rows].T
            if start:
                out += np.multiply(product, unit, dtype=float)
            else:
                np.multiply(product, unit, out=out, dtype=float)


@kernel
def _copy_rows(block: Floats, rows: Indices, out: NDArray[np.float32]) -> None:
    for row in rows:
        for i in range(uint64(block.shape[1])):
            out[row, i] = block[row, i]
