"""The numeric matrices that the engine accepts: dense, sparse, memory-mapped and dask."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from lars_bregman._types import Indices
from lars_bregman.inputs.messages import bad_value_error, column_of_x, row_number

# A real 2-D ndarray, a canonical float64 csc_array, or a dask array, which cannot be named without importing dask.
Matrix: TypeAlias = Any

REAL_KINDS = "fiub"
_BLOCK_ENTRIES = 1 << 22


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """Test for a class of an optional library, which is already imported if the user holds one of its objects."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name, ()) for name in classes))


def is_dask(X: Any) -> bool:
    return is_instance(X, "dask.array.core", "Array")


def is_out_of_core(X: Any) -> bool:
    """Tell whether X may be too large to copy: a memory map or a dask array."""
    return isinstance(X, np.memmap) or is_dask(X)


def canonical_csc(X: Any) -> sparse.csc_array:
    """Convert any sparse matrix to float64 columns with sorted, distinct indices, leaving its arrays as they are."""
    matrix = sparse.csc_array(X)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return sparse.csc_array((matrix.data.astype(np.float64, copy=False), matrix.indices, matrix.indptr), matrix.shape)


def submatrix(X: Matrix, rows: Indices | None = None, columns: Indices | None = None) -> Matrix:
    """Select rows and columns (None means all), keeping the format and the memory order."""
    if isinstance(X, np.memmap) and rows is not None and columns is not None:
        return X[np.ix_(rows, columns)]
    if columns is not None:
        X = X[:, columns]
    if rows is None:
        return X
    if isinstance(X, np.ndarray) and X.flags.f_contiguous:
        return X.T.take(rows, axis=1).T
    return canonical_csc(X[rows]) if sparse.issparse(X) else X[rows]


def row_blocks(X: Matrix, x_rows: Indices | None = None) -> Iterator[tuple[int, Matrix]]:
    """Yield pieces of X that fit in memory, each with the position of its first row."""
    if sparse.issparse(X):
        yield 0, submatrix(X, x_rows)
        return
    height = max(1, _BLOCK_ENTRIES // max(1, X.shape[1]))
    if is_dask(X):
        height = max(height, X.chunksize[0])
    for start in range(0, X.shape[0] if x_rows is None else len(x_rows), height):
        block = X[start : start + height] if x_rows is None else X[x_rows[start : start + height]]
        yield start, np.asarray(block)


def check_finite(X: Matrix, name: Callable[[int], str], rows: Any = None, x_rows: Indices | None = None) -> None:
    """Raise for the first row of X that holds NaN or infinity. `rows` are the row numbers to report."""
    for start, block in row_blocks(X, x_rows):
        if np.isfinite(block.data if sparse.issparse(block) else block).all():
            continue
        if sparse.issparse(block):
            entries = block.tocsr().tocoo()
            first = np.argmin(np.isfinite(entries.data))
            i, j = entries.row[first], entries.col[first]
        else:
            i, j = np.unravel_index(np.argmin(np.isfinite(block)), block.shape)
        raise bad_value_error(column_of_x(name(int(j))), row_number(start + i, rows), block[i, j])


def check_finite_lazily(X: Matrix, name: Callable[[int], str], rows: Indices | None) -> Matrix:
    """Return a dask array that checks each of its blocks when it is computed."""

    def checked(block: Any, block_info: Any = None) -> Any:
        (top, bottom), (left, _) = block_info[0]["array-location"]
        check_finite(block, lambda j: name(left + j), range(top, bottom) if rows is None else rows[top:bottom])
        return block

    return X.map_blocks(checked, dtype=np.float64, meta=np.empty((0, 0)))
