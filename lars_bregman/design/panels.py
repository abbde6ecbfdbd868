"""Passes over a dense matrix of any type and layout, in panels that kernels can read."""

from collections.abc import Iterator

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from lars_bregman._compile import kernel
from lars_bregman._types import Floats, Indices

PANEL = 2**18  # entries converted at a time


def runs_by_columns(X: NDArray) -> bool:
    return not X.flags.c_contiguous and (X.flags.f_contiguous or abs(X.strides[0]) < abs(X.strides[1]))


def _is_readable(X: NDArray) -> bool:
    return X.dtype in (np.float64, np.float32) and X.flags.forc and X.flags.aligned


def _panels(X: NDArray) -> Iterator[tuple[slice, slice, NDArray]]:
    """Cover X with contiguous panels of floats, transposed if it runs by columns. If it can, X is the one panel."""
    by_columns = runs_by_columns(X)
    lines = X.T if by_columns else X
    usable = _is_readable(X)
    run = max(1, lines.shape[1] if usable else min(lines.shape[1], PANEL // 32))
    count = max(1, len(lines) if usable else PANEL // run)
    for line in range(0, len(lines), count):
        for start in range(0, lines.shape[1], run):
            across, along = slice(line, line + count), slice(start, start + run)
            panel = np.require(lines[across, along], X.dtype if usable else float, ["C", "A", "E"]).view()
            panel.flags.writeable = False  # so that one compiled version serves all input
            yield (along, across, panel) if by_columns else (across, along, panel)


def shifted_moments(X: NDArray, weights: Floats, origin: Floats) -> Floats:
    """The weighted sums of x - origin and of its square, as two rows."""
    first, second = sums = np.zeros((2, X.shape[1]))
    for rows, columns, panel in _panels(X):
        _add_moments(panel, runs_by_columns(X), weights[rows], origin[columns], first[columns], second[columns])
    return sums


def centered_products(row_scores: Floats, X: NDArray, center: Floats) -> Floats:
    """row_scores @ (X - center), with one tile centred at a time."""
    products = np.zeros((len(row_scores), X.shape[1]))
    width = max(1, min(X.shape[1], PANEL // min(max(len(X), 1), 256)))
    height = PANEL // width
    for left in range(0, X.shape[1], width):
        for top in range(0, len(X), height):
            rows, columns = slice(top, top + height), slice(left, left + width)
            products[:, columns] += row_scores[:, rows] @ (X[rows, columns] - center[columns])
    return products


def standardize_into(out: NDArray, X: NDArray, center: Floats, scale: Floats) -> None:
    """Write (X - center) * scale to the first columns of a contiguous array that runs the same way as X."""
    by_columns = runs_by_columns(X)
    for rows, columns, panel in _panels(X):
        corner = (columns.start, rows.start) if by_columns else (rows.start, columns.start)
        _standardize(panel, by_columns, center[columns], scale[columns], out.T if by_columns else out, *corner)


def gather_into(out: Floats, slots: Indices, X: NDArray, columns: Indices, center: Floats, scale: Floats) -> None:
    """Write some columns of X, less their `center` and times their `scale`, to the rows `slots` of `out`."""
    if _is_readable(X):
        for _, _, panel in _panels(X):
            _gather(panel, runs_by_columns(X), columns, center, scale, out, slots, 0)
        return
    height = max(1, PANEL // max(1, len(columns)))
    for top in range(0, len(X), height):
        for _, _, panel in _panels(part := np.ascontiguousarray(X[top : top + height, columns], float)):
            _gather(panel, runs_by_columns(part), np.arange(len(columns)), center, scale, out, slots, top)


@kernel
def _add_moments(
    panel: Floats, by_columns: bool, weights: Floats, origin: Floats, first: Floats, second: Floats
) -> None:
    for line in range(len(panel)):
        if by_columns:
            total = squares = 0.0
            for i in range(uint64(panel.shape[1])):
                deviation = panel[line, i] - origin[line]
                total += weights[i] * deviation
                squares += weights[i] * deviation * deviation
            first[line] += total
            second[line] += squares
        else:
            weight = weights[line]
            for j in range(uint64(panel.shape[1])):
                deviation = panel[line, j] - origin[j]
                first[j] += weight * deviation
                second[j] += weight * deviation * deviation


@kernel
def _standardize(
    panel: Floats, by_columns: bool, center: Floats, scale: Floats, out: NDArray, top: int, left: int
) -> None:
    for line in range(len(panel)):
        for k in range(uint64(panel.shape[1])):
            j = uint64(line) if by_columns else k
            out[top + line, uint64(left) + k] = (panel[line, k] - center[j]) * scale[j]


@kernel
def _gather(
    panel: Floats,
    by_columns: bool,
    columns: Indices,
    center: Floats,
    scale: Floats,
    out: Floats,
    slots: Indices,
    top: int,
) -> None:
    n = panel.shape[1] if by_columns else len(panel)
    height = n if by_columns else 128  # rows that stay in the cache while every column is read from them
    for start in range(0, n, height):
        for k in range(len(columns)):
            j, slot, middle, factor = columns[k], slots[k], center[k], scale[k]
            for i in range(uint64(start), uint64(min(start + height, n))):
                out[slot, uint64(top) + i] = ((panel[j, i] if by_columns else panel[i, j]) - middle) * factor
