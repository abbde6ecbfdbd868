"""Read the data arguments of fitting, validation and prediction."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.columns import Coded, is_number_text, not_numbers_error
from lars_bregman.inputs.dataset import Dataset
from lars_bregman.inputs.features import learn_features
from lars_bregman.inputs.labels import Labels, learn_labels
from lars_bregman.inputs.schema import Schema
from lars_bregman.inputs.tables import InputTable, read_table
from lars_bregman.inputs.vectors import Rows, finite_floats, read_vector, read_weights, shared_index


class ResponseRule(Protocol):
    """What the input checks need from a loss."""

    @property
    def is_binary(self) -> bool: ...

    def check_response(self, y: Floats, rows: Indices | None = None) -> None: ...


def read_training(
    X: Any, y: Any, loss: ResponseRule, *, sample_weight: Any = None, offset: Any = None, categorical: Any = None
) -> Dataset:
    """Check and convert training data, without the rows of weight 0.

    The numeric columns are not scanned: a caller that finds their moments not finite calls `raise_non_finite`.
    """
    table = read_table(X)
    if not table.n_columns:
        raise ValueError(
            f"X has no columns (shape {table.data.shape}). Give at least one. A file that is read with the wrong "
            "separator has only one column, which y then takes: check sep= in pandas."
        )
    weights, rows = _weighted_rows(table, X, y, sample_weight, offset)
    schema, matrix, x_rows = learn_features(table, weights, rows.kept, categorical)
    column, name = read_vector(y, "y")
    column = rows.align(column, "y")
    schema, labels = replace(schema, response=name or schema.response), None
    if loss.is_binary:
        response, labels = learn_labels(column, rows.kept)
    elif isinstance(column, Coded) and len(column.levels) == 2 and not all(map(is_number_text, column.levels)):
        raise not_numbers_error(column, "y", rows.kept, ' For two classes, use a binary loss such as loss="logistic".')
    else:
        response = finite_floats(column, "y", rows.kept)
    loss.check_response(response, rows=rows.kept)
    return Dataset(matrix, x_rows, response, weights, _offset(offset, rows, False), schema, labels, rows)


def read_held_out(
    X: Any,
    y: Any,
    schema: Schema,
    labels: Labels | None,
    loss: ResponseRule,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    needs_offset: bool,
    columns: Indices | None = None,
) -> Dataset:
    """Check and convert validation data. The result's X holds only `columns`, and only rows of positive weight."""
    table = read_table(X)
    weights, rows = _weighted_rows(table, X, y, sample_weight, offset)
    matrix = schema.encode_table(table, columns, rows.kept)
    column = rows.read(y, "y")
    response = finite_floats(column, "y", rows.kept) if labels is None else labels.encode(column, rows.kept)
    loss.check_response(response, rows=rows.kept)
    columns = None if columns is None else np.asarray(columns, dtype=np.intp)
    return Dataset(matrix, None, response, weights, _offset(offset, rows, needs_offset), schema, labels, rows, columns)


def read_offset(offset: Any, X: Any, n_rows: int, needs_offset: bool) -> Floats | None:
    """Check the offset of new rows. `needs_offset` says that the model was fitted with one."""
    if offset is not None:
        shared_index(X=X, offset=offset)
    return _offset(offset, Rows(n_rows), needs_offset)


def _weighted_rows(table: InputTable, X: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Floats, Rows]:
    if not table.n_rows:
        raise ValueError(f"X has no rows (shape {table.data.shape}). Give at least one.")
    index = shared_index(X=X, y=y, sample_weight=sample_weight, offset=offset)
    weights, kept = read_weights(sample_weight, table.n_rows)
    return weights, Rows(table.n_rows, kept, index)


def _offset(offset: Any, rows: Rows, needs_offset: bool) -> Floats | None:
    if offset is not None:
        return rows.numbers(offset, "offset")
    if needs_offset:
        raise ValueError(
            "offset is missing, but the model was fitted with one. Pass offset= for the new rows, "
            "or offset=0 to leave it out (under a log link, that gives the rate for one unit of exposure)."
        )
    return None
