"""Assemble numeric columns and indicators into one matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lars_bregman._types import Indices
from lars_bregman.inputs.columns import as_floats
from lars_bregman.inputs.matrix import Matrix, canonical_csc
from lars_bregman.inputs.messages import column_of_x
from lars_bregman.inputs.tables import InputTable

# Sparse storage costs more for each entry, so it needs many indicators and few nonzeros to pay off.
_FEWEST_SPARSE_INDICATORS = 100
_HIGHEST_SPARSE_DENSITY = 0.2


class Indicators(NamedTuple):
    """Column `slots[k]` of the result is 1 in the rows where `codes` equals `wanted[k]`."""

    slots: Indices
    wanted: Indices
    codes: Indices
    n_levels: int

    def to_sparse(self) -> sparse.csc_array:
        n_rows = len(self.codes)
        by_row = sparse.csr_array((np.ones(n_rows), self.codes, np.arange(n_rows + 1)), (n_rows, self.n_levels))
        return by_row.tocsc()[:, self.wanted]


def read_numbers(table: InputTable, positions: Indices, name: Callable[[int], str], rows: Indices | None) -> Matrix:
    """Convert the columns at `positions`, which must hold numbers. `name` gives the name of the k-th of them."""
    if not len(positions):
        return np.empty((table.n_rows, 0))
    if not np.array_equal(positions, np.arange(table.n_columns)):
        table = table.select(columns=positions)
    one_by_one = table.non_numeric()
    if not one_by_one:
        return table.matrix()
    numbers = np.empty((table.n_rows, table.n_columns), order="F")
    for k in one_by_one:
        subject = column_of_x(name(k))
        numbers[:, k] = as_floats(table.column(k, subject), subject, rows)
    if len(together := np.delete(np.arange(table.n_columns), one_by_one)):
        block = table.select(columns=together).matrix()
        numbers[:, together] = block.toarray() if sparse.issparse(block) else block
    return numbers


def assemble(numbers: Matrix, number_slots: Indices, factors: list[Indicators]) -> Matrix:
    """Put the numeric columns and the indicators in their slots, as a sparse matrix if that saves much room."""
    if not factors:
        return numbers
    n_indicators = sum(len(factor.slots) for factor in factors)
    width = len(number_slots) + n_indicators
    density = (len(number_slots) + len(factors)) / max(width, 1)
    if sparse.issparse(numbers) or (n_indicators >= _FEWEST_SPARSE_INDICATORS and density <= _HIGHEST_SPARSE_DENSITY):
        blocks = [sparse.csc_array(numbers.astype(np.float64, copy=False)), *(each.to_sparse() for each in factors)]
        slots = np.concatenate([number_slots, *(factor.slots for factor in factors)])
        return canonical_csc(sparse.hstack(blocks, format="csc")[:, np.argsort(slots)])
    expanded = np.empty((numbers.shape[0], width), order="F")
    expanded.T[number_slots] = numbers.T
    for factor in factors:
        expanded.T[factor.slots] = factor.wanted[:, None] == factor.codes
    return expanded
