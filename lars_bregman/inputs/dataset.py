"""Checked data, ready for the engine."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.labels import Labels
from lars_bregman.inputs.matrix import Matrix, check_finite, is_out_of_core, row_blocks, submatrix
from lars_bregman.inputs.messages import column_of_x
from lars_bregman.inputs.schema import Schema
from lars_bregman.inputs.vectors import Rows


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The rows of positive weight, as numbers.

    Attributes
    ----------
    X : Matrix
        The expanded columns. It may be the caller's own array, so it must never be written to.
    x_rows : ndarray of int or None
        The rows of `X` that belong to the data; None means all. Set only for memory maps and dask arrays.
    y : ndarray
        The response, with labels coded as 0 and 1.
    weights : ndarray
        Positive, and summing to 1.
    offset : ndarray or None
    schema : Schema
    labels : Labels or None
        None unless the loss is binary.
    origin : Rows
        Where the rows came from. It aligns further per-row arguments without holding `X`.
    columns : ndarray of int or None
        The features that `X` holds; None means all.
    """

    X: Matrix
    x_rows: Indices | None
    y: Floats
    weights: Floats
    offset: Floats | None
    schema: Schema
    labels: Labels | None
    origin: Rows
    columns: Indices | None = None

    def __repr__(self) -> str:
        return f"Dataset({len(self.y)} of {self.n_input_rows} rows, {self.X.shape[1]} columns)"

    @property
    def rows(self) -> Indices:
        """The original number of each row."""
        return np.arange(self.n_input_rows) if self.origin.kept is None else self.origin.kept

    @property
    def n_input_rows(self) -> int:
        return self.origin.n_input

    @property
    def is_zero_or_one(self) -> bool:
        """Whether y holds nothing else, as labels do and proportions do not."""
        return bool(((self.y == 0) | (self.y == 1)).all())

    @property
    def holds_response(self) -> bool:
        """Whether X has a column with the name of y and its values, as when a whole frame is passed."""
        names, response = self.schema.names or (), self.schema.response
        if response not in names:
            return False
        x = submatrix(self.X, None, np.flatnonzero(self.schema.sources == names.index(response)))
        if x.shape[1] != 1:
            return False
        x = (x.toarray() if sparse.issparse(x) else x).ravel()
        codings = [self.y] if self.labels is None else [self.y, 1 - self.y, self.labels.decode(self.y == 1)]
        return any(np.array_equal(x, coding) for coding in codings)

    def take(self, indices: Any) -> "Dataset":
        """Return some of the rows, given by position in this dataset or as a mask, with weights that sum to 1."""
        indices = np.arange(len(self.y))[indices]
        if is_out_of_core(self.X):
            X, x_rows = self.X, indices if self.x_rows is None else self.x_rows[indices]
        else:
            X, x_rows = submatrix(self.X, indices), None
        weights = self.weights[indices]
        return replace(
            self,
            X=X,
            x_rows=x_rows,
            y=self.y[indices],
            weights=weights / weights.sum(),
            offset=None if self.offset is None else self.offset[indices],
            origin=replace(self.origin, kept=self.rows[indices]),
        )

    def groups(self, values: Any, argument: str) -> Indices:
        """Read one group label for each input row, and return codes from 0 for the rows of this dataset."""
        return self.origin.groups(values, argument)

    def raise_non_finite(self) -> NoReturn:
        """Explain why the moments of `X` are not finite: a missing or infinite value, or else overflow."""
        check_finite(self.X, self._name, self.origin.kept, self.x_rows)
        largest = np.zeros(self.X.shape[1])
        for _, block in row_blocks(self.X, self.x_rows):
            in_block = abs(block).max(axis=0)
            largest = np.maximum(largest, in_block.toarray().ravel() if sparse.issparse(in_block) else in_block)
        j = int(largest.argmax())
        raise ValueError(
            f"{column_of_x(self._name(j))} has values as large as {largest[j]:.3g}, whose squares overflow. Rescale it."
        )

    def _name(self, j: int) -> str:
        return self.schema.input_name(self.schema.sources[j if self.columns is None else self.columns[j]])
