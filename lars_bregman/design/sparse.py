"""A sparse matrix, centred and scaled only through the algebra of each product."""

from functools import cached_property

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.design.base import Block, Compressed, Design, center_and_spread, placed
from lars_bregman.design.dense import DenseBlock

DENSE_SHARE = 0.25  # of nonzeros, from which the watched columns are quicker and hardly larger held dense
FAR = 10.0  # a mean this many spreads from 0 belongs to a column with hardly any zeros


class SparseDesign(Design):
    """`X` is in CSC format."""

    @classmethod
    def standardize(cls, X: sparse.csc_array, weights: Floats, centered: bool) -> "SparseDesign":
        mean = X.T @ weights if centered else np.zeros(X.shape[1])
        deviations = X.data - np.repeat(mean, np.diff(X.indptr))

        def total(values: Floats) -> Floats:
            return sparse.csc_array((values, X.indices, X.indptr), X.shape).T @ weights

        absent = np.where(np.diff(X.indptr) == X.shape[0], 0.0, np.maximum(1 - total(np.ones(X.nnz)), 0.0))
        moments = np.array([total(deviations) - absent * mean, total(deviations**2) + absent * mean**2])
        return cls(X, *center_and_spread(mean, moments, centered))

    @cached_property
    def shift(self) -> Floats:
        """The centres that are subtracted outright, because algebra would cancel most digits of their columns."""
        return np.where(np.abs(self.center) * self.inverse_spread > FAR, self.center, 0.0)

    @cached_property
    def shifted(self) -> sparse.csc_array:
        if not self.shift.any():
            return self.X
        return (self.X - sparse.csc_array(np.ones((self.n_rows, 1))) @ sparse.csc_array(self.shift[None])).tocsc()

    def _centered_products(self, row_scores: Floats, totals: Floats, out: Floats) -> None:
        np.multiply(totals[:, None], self.shift - self.center, out=out)
        out += (self.shifted.T @ row_scores.T).T

    def compressed(self, longest_mean: float) -> Compressed | None:
        X, scale = self.shifted, self.inverse_spread
        if X.nnz > longest_mean * X.shape[1]:
            return None
        values, means = X.data * np.repeat(scale, np.diff(X.indptr)), (self.center - self.shift) * scale
        return Compressed(X.indptr.astype(np.intp), X.indices.astype(np.uint32), values, means)

    def copy_columns(self, columns: Indices, slots: Indices, out: Floats) -> None:
        real = columns < len(self.center)
        out[slots[~real]], columns = 1.0, columns[real]
        out[slots[real]] = (self.X[:, columns].T.toarray() - self.center[columns, None]) * self.inverse_spread[
            columns, None
        ]

    def empty_block(self) -> Block:
        return DenseBlock(self) if self.X.nnz > DENSE_SHARE * self.X.shape[0] * self.X.shape[1] else SparseBlock(self)

    def restricted(self, columns: Indices) -> "SparseDesign":
        return SparseDesign(self.X[:, columns], self.center[columns], self.spread[columns])


class SparseBlock:
    """Slot j stands for row j of a sparse matrix, less `_means[j]`. The column of ones is an empty row less -1."""

    dense = single = None

    def __init__(self, design: SparseDesign) -> None:
        self._design = design
        self._columns = np.empty(0, np.intp)
        self.assign(self._columns, self._columns)

    @property
    def entries(self) -> float:
        return 8 * self._rows.nnz + 4 * self._design.n_rows

    @property
    def gram_cost(self) -> float:
        return 40 * self._rows.nnz * (1 + self._rows.nnz / self._design.n_rows) + 20 * len(self._means) ** 2

    def assign(self, slots: Indices, columns: Indices) -> None:
        design = self._design
        self._columns = placed(self._columns, slots, columns)
        real = self._columns < len(design.center)
        chosen = self._columns[real]
        part, scale = design.shifted[:, chosen], design.inverse_spread[chosen]
        counts = np.zeros(len(real), part.indptr.dtype)
        counts[real] = np.diff(part.indptr)
        layout = part.data * np.repeat(scale, counts[real]), part.indices, np.insert(counts.cumsum(), 0, 0)
        self._rows = sparse.csr_array(layout, (len(real), design.n_rows))
        self._transposed = self._rows.T
        self._means = np.full(len(real), -1.0)
        self._means[real] = (design.center - design.shift)[chosen] * scale

    def combine(self, beta: Floats) -> Floats:
        fitted = self._transposed @ beta.T
        fitted -= beta @ self._means
        return fitted.T

    def project(self, scores: Floats) -> Floats:
        return self._rows @ scores - scores.sum() * self._means

    def gram(self, weights: Floats, slots: Indices | None, rough: bool, out: Floats) -> None:
        wanted = slice(None) if slots is None else slots
        weighted = self._rows[wanted]
        weighted = sparse.csr_array(
            (weighted.data * weights[weighted.indices], weighted.indices, weighted.indptr), weighted.shape
        )
        totals, means = self._rows @ weights, self._means
        np.matmul(np.column_stack([means, totals])[wanted], [weights.sum() * means - totals, -means], out=out)
        products = (weighted @ self._transposed).tocoo()
        out[products.row, products.col] += products.data
