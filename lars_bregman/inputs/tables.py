"""One view of X, whether it came as an array, a sparse matrix or a data frame."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lars_bregman._types import Indices
from lars_bregman.inputs.columns import Column, read_array_column, read_narwhals_column, read_pandas_column
from lars_bregman.inputs.matrix import REAL_KINDS, Matrix, canonical_csc, is_dask, is_instance, submatrix


class InputTable(ABC):
    """Rows and columns of any type, addressed by position."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """The column names, or None for an array."""
        return tuple(map(str, self.data.columns))

    @abstractmethod
    def select(self, rows: Indices | None = None, columns: Indices | None = None) -> "InputTable":
        """Return the given rows and columns; None means all."""

    @abstractmethod
    def non_numeric(self) -> list[int]:
        """Return the positions of the columns that `matrix` cannot convert."""

    @abstractmethod
    def column(self, position: int, subject: str) -> Column:
        """Read one column, which errors call `subject`."""

    @abstractmethod
    def matrix(self) -> Matrix:
        """Convert a numeric table in one piece, with NaN for missing values."""


class ArrayTable(InputTable):
    names = None

    def select(self, rows: Indices | None = None, columns: Indices | None = None) -> InputTable:
        return ArrayTable(submatrix(self.data, rows, columns))

    def non_numeric(self) -> list[int]:
        return [] if self.data.dtype.kind in REAL_KINDS else list(range(self.n_columns))

    def column(self, position: int, subject: str) -> Column:
        if is_dask(self.data):
            raise ValueError(
                f"{subject} cannot be expanded as a factor, because X is a dask array. "
                "Build the indicator columns beforehand, or load X with X.compute()."
            )
        if sparse.issparse(self.data):
            return self.data[:, [position]].toarray().ravel()
        return read_array_column(self.data[:, position], subject)

    def matrix(self) -> Matrix:
        if not isinstance(self.data, np.ma.MaskedArray):
            return self.data
        return np.ma.filled(self.data.astype(np.float64), np.nan) if np.ma.is_masked(self.data) else self.data.data


class PandasTable(InputTable):
    """Goes to pandas directly, for its object and sparse columns and to convert whole blocks without a copy."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.data.columns.tolist()))

    @cached_property
    def _dtypes(self) -> list[Any]:
        return self.data.dtypes.tolist()

    def select(self, rows: Indices | None = None, columns: Indices | None = None) -> InputTable:
        frame = self.data if columns is None else self.data.take(columns, axis=1)
        return PandasTable(frame if rows is None else frame.take(rows))

    def non_numeric(self) -> list[int]:
        return [position for position, dtype in enumerate(self._dtypes) if dtype.kind not in REAL_KINDS]

    def column(self, position: int, subject: str) -> Column:
        return read_pandas_column(self.data.iloc[:, position], subject)

    def matrix(self) -> Matrix:
        if self._dtypes and all(_is_sparse_about_zero(dtype) for dtype in self._dtypes):
            return canonical_csc(self.data.sparse.to_coo())
        if all(isinstance(dtype, np.dtype) for dtype in self._dtypes):  # Giving na_value would force a copy.
            return np.asfortranarray(self.data.to_numpy(dtype=np.float64))
        return np.asfortranarray(self.data.to_numpy(dtype=np.float64, na_value=np.nan))


class NarwhalsTable(InputTable):
    """A polars frame, an Arrow table, or any other eager frame that narwhals supports."""

    @cached_property
    def _dtypes(self) -> list[Any]:
        return self.data.schema.dtypes()

    def select(self, rows: Indices | None = None, columns: Indices | None = None) -> InputTable:
        frame = self.data if columns is None else self.data[:, columns.tolist()]
        return NarwhalsTable(frame if rows is None else frame[rows])

    def non_numeric(self) -> list[int]:
        return [j for j, dtype in enumerate(self._dtypes) if not (dtype.is_numeric() or dtype.is_boolean())]

    def column(self, position: int, subject: str) -> Column:
        return read_narwhals_column(self.data[:, position], subject)

    def matrix(self) -> Matrix:
        import narwhals as nw

        all_floats = all(dtype.is_float() for dtype in self._dtypes)
        frame = self.data if all_floats else self.data.select(nw.all().cast(nw.Float64))
        return np.asfortranarray(frame.to_numpy(), dtype=np.float64)


def read_table(X: Any) -> InputTable:
    """Wrap X without copying or scanning it."""
    if not isinstance(X, np.ndarray | list | tuple) and not sparse.issparse(X) and not is_dask(X):
        if is_instance(X, "pandas", "DataFrame"):
            return PandasTable(X)
        frame = as_narwhals(X, "X")
        if frame is not None and len(frame.shape) == 2:
            return NarwhalsTable(frame)
    return ArrayTable(_two_dimensional(X))


def as_narwhals(values: Any, argument: str) -> Any:
    """Wrap a frame or series in narwhals, or return None for anything else."""
    import narwhals as nw

    wrapped = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(f"{argument} is a lazy frame. Load it first, with .collect() or .compute().")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def as_array(values: Any, argument: str) -> Any:
    """Convert to a NumPy array, keeping masks and memory maps, and keeping numbers that are listed beside text."""
    if isinstance(values, np.ndarray):
        return values if isinstance(values, np.memmap | np.ma.MaskedArray) else np.asarray(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{argument} has rows of different lengths. Give every row the same length.") from error
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def _two_dimensional(X: Any) -> Any:
    array = X if sparse.issparse(X) or is_dask(X) else as_array(X, "X")
    if array.ndim == 0 or array.dtype.names:
        remedy = "Wrap it in a data frame." if isinstance(X, Mapping) or array.dtype.names else "Pass the data itself."
        raise ValueError(f"X must be a 2-D array, a sparse matrix or a data frame, not {type(X).__name__}. {remedy}")
    if array.ndim != 2:
        raise ValueError(
            f"X must be 2-D, with a row for each observation, but has shape {array.shape}. Reshape your data: "
            "X.reshape(-1, 1) is one column and X.reshape(1, -1) is one row; from a frame, select with a list."
        )
    if array.dtype.kind == "c":
        raise ValueError("X holds complex numbers. Pass the real and imaginary parts as separate columns.")
    if is_dask(array) and np.isnan(array.shape).any():
        raise ValueError("X is a dask array of unknown shape. Call X.compute_chunk_sizes() first.")
    return canonical_csc(array) if sparse.issparse(array) else array


def _is_sparse_about_zero(dtype: Any) -> bool:
    return is_instance(dtype, "pandas", "SparseDtype") and (dtype.fill_value == 0) is True
