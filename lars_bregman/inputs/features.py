"""Learn the schema of training data, and build its matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.columns import Coded, as_coded
from lars_bregman.inputs.factors import Factor, choose_base
from lars_bregman.inputs.matrix import Matrix, is_out_of_core
from lars_bregman.inputs.messages import column_of_x
from lars_bregman.inputs.schema import Schema
from lars_bregman.inputs.suspicious import check_factor, check_header
from lars_bregman.inputs.tables import InputTable


def learn_features(
    table: InputTable, weights: Floats, rows: Indices | None, categorical: Any
) -> tuple[Schema, Matrix, Indices | None]:
    """Return the schema, the matrix of the given rows, and those rows again if the matrix had to be left whole."""
    inputs = Schema(table.n_columns, table.names)
    non_numeric = table.non_numeric()
    if table.names is not None:
        check_header(table.names, bool(non_numeric))
        inputs.check_distinct_names()
    bases = _declared_bases(categorical, inputs)
    if not bases and not non_numeric:
        if rows is None or is_out_of_core(table.data):
            return inputs, table.matrix(), rows
        return inputs, table.select(rows).matrix(), None

    table = table if rows is None else table.select(rows)
    factors: list[Factor] = []
    codes: dict[int, Indices] = {}
    extra_columns = 0
    for position in sorted({*bases, *non_numeric}):
        name = inputs.input_name(position)
        column = table.column(position, column_of_x(name))
        if position not in bases and not isinstance(column, Coded):
            continue  # Numbers in an object column.
        coded = as_coded(column).stripped()
        coded.check_complete(column_of_x(name), rows)
        check_factor(coded, name, position in bases, rows)
        base = choose_base(coded, weights, bases.get(position), name)
        factors.append(Factor(name, tuple(coded.levels), base, position, position + extra_columns))
        codes[position] = coded.codes
        extra_columns += len(coded.levels) - 2

    schema = Schema(table.n_columns, table.names, tuple(factors))
    if not schema.n_features:
        raise ValueError("X has only factors with a single level, which give no columns. Add a column that varies.")
    schema.check_distinct_names()
    return schema, schema.expand(table, np.arange(schema.n_features), schema.sources, rows, codes), None


def _declared_bases(categorical: Any, inputs: Schema) -> dict[int, Any]:
    """Map the position of each declared factor to its requested base level, or None."""
    if categorical is None:
        return {}
    if not isinstance(categorical, Mapping):
        return dict.fromkeys(inputs.indices(categorical, "categorical").tolist())
    return {j: base for key, base in categorical.items() for j in inputs.indices([key], "categorical").tolist()}
