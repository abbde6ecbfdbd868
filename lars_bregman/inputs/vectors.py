"""Arguments with one value for each row of X: y, weights, offsets and groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.columns import (
    Column,
    as_coded,
    as_floats,
    read_array_column,
    read_narwhals_column,
    read_pandas_column,
)
from lars_bregman.inputs.matrix import is_instance
from lars_bregman.inputs.messages import bad_value_error, row_number
from lars_bregman.inputs.tables import as_array, as_narwhals


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that the user passed, and which of them are in use.

    Attributes
    ----------
    n_input : int
        The number of rows passed.
    kept : ndarray of int or None
        The original numbers of the rows in use; None means all.
    index : pandas.Index or None
        The index that the pandas arguments share, if there were any.
    """

    n_input: int
    kept: Indices | None = None
    index: Any = None

    def read(self, values: Any, argument: str) -> Column:
        """Check that `values` has one entry for each row passed, and return the entries of the rows in use."""
        column, _ = read_vector(values, argument)
        return self.align(column, argument)

    def align(self, column: Column, argument: str) -> Column:
        if len(column) != self.n_input:
            raise ValueError(
                f"{argument} has {len(column)} values but X has {self.n_input} rows. "
                "Their lengths must agree: give one value for each row."
            )
        return column if self.kept is None else column[self.kept]

    def numbers(self, values: Any, argument: str) -> Floats:
        """Read finite numbers for the rows in use. A scalar stands for every row."""
        if (np.isscalar(values) or getattr(values, "ndim", None) == 0) and not isinstance(values, str):
            values = np.full(self.n_input, values)
        return finite_floats(self.read(values, argument), argument, self.kept)

    def groups(self, values: Any, argument: str) -> Indices:
        """Read group labels of any type for the rows in use, numbered from 0 in category or sorted order."""
        _check_index(values, argument, self.index, "the data")
        coded = as_coded(self.read(values, argument)).stripped().seen()
        coded.check_complete(argument, self.kept)
        return coded.codes


def shared_index(**arguments: Any) -> Any:
    """Return the index of the pandas objects among the arguments, which must all have the same one."""
    index, owner = None, ""
    for argument, values in arguments.items():
        _check_index(values, argument, index, owner)
        if index is None and is_instance(values, "pandas", "Series", "DataFrame"):
            index, owner = values.index, argument
    return index


def read_vector(values: Any, argument: str) -> tuple[Column, str | None]:
    """Read a vector, a column vector or a one-column frame. Also return its name, if it has one."""
    if not isinstance(values, np.ndarray | list | tuple):
        if is_instance(values, "pandas", "Categorical", "Index"):
            import pandas as pd

            values = pd.Series(values)
        if is_instance(values, "pandas", "Series", "DataFrame"):
            _check_one_column(values.shape, argument)
            series = values if values.ndim == 1 else values.iloc[:, 0]
            return read_pandas_column(series, argument), _name(series)
        if (wrapped := as_narwhals(values, argument)) is not None:
            _check_one_column(wrapped.shape, argument)
            series = wrapped if len(wrapped.shape) == 1 else wrapped[:, 0]
            return read_narwhals_column(series, argument), _name(series)
    array = values if sparse.issparse(values) else as_array(values, argument)
    if array.ndim == 0:
        raise ValueError(f"{argument} must hold one value for each row, but is {values!r}. Pass an array or a column.")
    _check_one_column(array.shape, argument)
    return read_array_column((array.toarray() if sparse.issparse(array) else array).reshape(-1), argument), None


def finite_floats(column: Column, argument: str, rows: Indices | None) -> Floats:
    """Return a float64 copy of a column that must hold finite numbers."""
    values = as_floats(column, argument, rows)
    finite = np.isfinite(values)
    if not finite.all():
        first = int(finite.argmin())
        raise bad_value_error(argument, row_number(first, rows), values[first])
    return values


def read_weights(sample_weight: Any, n_rows: int) -> tuple[Floats, Indices | None]:
    """Return the positive weights, scaled to sum to 1, and the rows that have them (None if all do)."""
    if sample_weight is None:
        return np.full(n_rows, 1 / n_rows), None
    weights = Rows(n_rows).numbers(sample_weight, "sample_weight")
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight is negative ({weights[row]:g}) in row {row}. Weights must be 0 or more.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give at least one row a positive weight.")
    weights /= weights.max()  # So that the sum cannot overflow.
    weights /= weights.sum()
    kept = None if weights.all() else np.flatnonzero(weights)
    return (weights if kept is None else weights[kept]), kept


def _check_index(values: Any, argument: str, index: Any, owner: str) -> None:
    if index is None or not is_instance(values, "pandas", "Series", "DataFrame"):
        return
    # Lengths that differ get their own, plainer error. Equal labels may be held in different dtypes.
    if len(values) == len(index) and not values.index.equals(index) and values.index.tolist() != index.tolist():
        raise ValueError(
            f"The pandas index of {argument} differs from that of {owner}, so their rows may not correspond. Put both "
            f"in one order with .loc or .reindex, or pass {argument}.to_numpy() to pair the rows by position."
        )


def _check_one_column(shape: tuple[int, ...], argument: str) -> None:
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"{argument} must hold one value for each row, but has shape {shape}. Pass a single column.")


def _name(series: Any) -> str | None:
    return series.name if isinstance(series.name, str) and series.name else None
