"""What the columns of X were at fitting time, and how to find them again."""

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.columns import as_floats
from lars_bregman.inputs.expand import Indicators, assemble, read_numbers
from lars_bregman.inputs.factors import Factor
from lars_bregman.inputs.matrix import Matrix, check_finite, check_finite_lazily, is_dask, is_instance
from lars_bregman.inputs.messages import column_of_x, listing, suggestion
from lars_bregman.inputs.tables import InputTable, read_table
from lars_bregman.inputs.vectors import read_vector

UNNAMED_RESPONSE = "y"
_NUMERIC = -1


@dataclass(frozen=True, repr=False)
class Schema:
    """The input columns, their expansion into features, and the name of the response. It holds no rows.

    Attributes
    ----------
    n_inputs : int
        The number of columns of X, before factors are expanded.
    names : tuple of str or None
        Their names, or None if X was an array.
    factors : tuple of Factor
        The columns that are expanded, from left to right. Indicators take the place of their factor.
    response : str
        The name of y.
    """

    n_inputs: int
    names: tuple[str, ...] | None = None
    factors: tuple[Factor, ...] = ()
    response: str = UNNAMED_RESPONSE

    def __repr__(self) -> str:
        factors = [factor.name for factor in self.factors]
        return f"Schema(n_inputs={self.n_inputs}, n_features={self.n_features}, factors={factors})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # Leaves the caches out.

    @cached_property
    def n_features(self) -> int:
        return self.n_inputs + sum(len(factor.levels) - 2 for factor in self.factors)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return self.names or tuple(map(self.input_name, range(self.n_inputs)))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        names = list(self.input_names)
        for factor in reversed(self.factors):
            indicators = [factor.indicator_name(level) for level in factor.levels if level != factor.base]
            names[factor.position : factor.position + 1] = indicators
        return tuple(names)

    def input_name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def check_distinct_names(self) -> None:
        names = [*self.feature_names, *(factor.name for factor in self.factors)]
        if len(set(names)) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise ValueError(f"X has more than one column or indicator named {listing(repeated)}. Rename them.")

    def to_dict(self) -> dict[str, Any]:
        """Return the description of X in types that JSON keeps."""
        return {
            "n_inputs": self.n_inputs,
            "names": None if self.names is None else list(self.names),
            "factors": [asdict(factor) | {"levels": list(factor.levels)} for factor in self.factors],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Schema":
        factors = tuple(Factor(**factor | {"levels": tuple(factor["levels"])}) for factor in stored["factors"])
        return cls(stored["n_inputs"], None if stored["names"] is None else tuple(stored["names"]), factors)

    def indices(self, keys: Any, argument: str) -> Indices:
        """Return the features meant by a name, an index, several of them or a boolean mask, each once and in order."""
        if keys is None:
            return np.empty(0, dtype=np.intp)
        if is_instance(keys, "pandas", "Series") and keys.dtype.kind == "b":
            return np.flatnonzero(self.per_feature(keys, 0.0, argument))
        if isinstance(keys, Mapping):
            raise ValueError(f"{argument} takes names or indices, not a mapping. Pass a list.")
        keys = keys.tolist() if isinstance(keys, np.ndarray) else keys
        keys = list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
        if keys and all(isinstance(key, bool | np.bool_) for key in keys):
            self._check_length(len(keys), argument)
            return np.flatnonzero(keys)
        return np.fromiter(dict.fromkeys(j for key in keys for j in self._locate(key, argument)), dtype=np.intp)

    def per_feature(self, values: Any, default: float, argument: str) -> Floats:
        """Return a number for each feature, from a scalar, a sequence, or a mapping or Series by name or index."""
        result = np.full(self.n_features, default, dtype=np.float64)
        if values is None:
            return result
        if isinstance(values, Mapping) or is_instance(values, "pandas", "Series"):
            items = list(values.items())
            targets = [self._locate(key, argument) for key, _ in items]
            given = _floats([value for _, value in items], argument)
            # Whole factors go first, so that a value for one indicator overrides the value for its factor.
            for k in sorted(range(len(items)), key=lambda k: -len(targets[k])):
                result[targets[k]] = given[k]
        elif np.isscalar(values) or getattr(values, "ndim", None) == 0:
            result[:] = _floats([values], argument)
        else:
            result = _floats(values, argument)
            self._check_length(len(result), argument)
        if np.isnan(result).any():
            name = self.feature_names[np.isnan(result).argmax()]
            raise ValueError(f"{argument} is missing (NaN or None) for {name!r}. Give a number.")
        return result

    def encode(self, X: Any, columns: Indices | None = None) -> Matrix:
        """Return the expanded `columns` (None means all) of new rows, in that order, as finite float64."""
        return self.encode_table(read_table(X), columns, None)

    def encode_table(self, table: InputTable, columns: Indices | None, rows: Indices | None) -> Matrix:
        """Encode the given rows of a table; None means all."""
        wanted = np.arange(self.n_features) if columns is None else np.asarray(columns, dtype=np.intp)
        positions = self._match(table, self.sources[wanted])
        if rows is not None:
            needed, positions = np.unique(positions, return_inverse=True)
            table = table.select(rows, needed) if len(needed) else read_table(np.empty((len(rows), 0)))
        encoded = self.expand(table, wanted, positions, rows).astype(np.float64, copy=False)

        def name(k: int) -> str:
            return self.input_name(self.sources[wanted[k]])

        if is_dask(encoded):
            return check_finite_lazily(encoded, name, rows)
        check_finite(encoded, name, rows)
        return encoded

    def expand(
        self,
        table: InputTable,
        wanted: Indices,
        positions: Indices,
        rows: Indices | None,
        known_codes: Mapping[int, Indices] | None = None,
    ) -> Matrix:
        """Build the features `wanted` from the table's columns at `positions`, reusing codes already worked out."""
        owners = self._owners[wanted]
        indicators = []
        for owner in sorted(set(owners[owners != _NUMERIC].tolist())):
            factor, slots = self.factors[owner], np.flatnonzero(owners == owner)
            if known_codes is None:
                codes = factor.codes(table.column(int(positions[slots[0]]), column_of_x(factor.name)), rows)
            else:
                codes = known_codes[factor.position]
            levels = factor.indicator_codes[wanted[slots] - factor.start]
            indicators.append(Indicators(slots, levels, codes, len(factor.levels)))
        numeric = np.flatnonzero(owners == _NUMERIC)
        block = read_numbers(
            table, positions[numeric], lambda k: self.input_name(self.sources[wanted[numeric[k]]]), rows
        )
        return assemble(block, numeric, indicators)

    @cached_property
    def sources(self) -> Indices:
        """For each feature, the position of its input column."""
        widths = np.ones(self.n_inputs, dtype=np.intp)
        for factor in self.factors:
            widths[factor.position] = len(factor.levels) - 1
        return np.repeat(np.arange(self.n_inputs), widths)

    @cached_property
    def _owners(self) -> Indices:
        """For each feature, the position of its factor in `factors`, or _NUMERIC."""
        owners = np.full(self.n_features, _NUMERIC, dtype=np.intp)
        for owner, factor in enumerate(self.factors):
            owners[factor.columns] = owner
        return owners

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        features = {name: [j] for j, name in enumerate(self.feature_names)}
        return features | {factor.name: factor.columns.tolist() for factor in self.factors}

    def _locate(self, key: Any, argument: str) -> list[int]:
        if isinstance(key, str):
            if key in self._by_name:
                return self._by_name[key]
            if any(key == factor.indicator_name(factor.base) for factor in self.factors):
                raise ValueError(
                    f"{argument} names {key!r}, a base level, which has no coefficient. "
                    "Name another level, or choose another base with categorical={column: level}."
                )
            hint = suggestion(key, self._by_name) or f" The columns are {listing(self.input_names)}."
            raise ValueError(f"{argument} names {key!r}, which is not a column of X.{hint}")
        if isinstance(key, bool) or not isinstance(key, numbers.Integral):
            raise ValueError(f"{argument} must give columns by name or integer index, but holds {key!r}.")
        if self.names is not None and self._by_name.get(str(key), [key]) != [key]:
            raise ValueError(
                f"{argument} holds {key}, which could be an index or the column named {key}. "
                f"Give columns by name, as text: {str(key)!r}."
            )
        if not 0 <= int(key) < self.n_features:
            raise ValueError(f"{argument} holds the index {key}, but indices run from 0 to {self.n_features - 1}.")
        return [int(key)]

    def _check_length(self, length: int, argument: str) -> None:
        if length != self.n_features:
            expanded = " once its factors are expanded" if self.factors else ""
            raise ValueError(
                f"{argument} has length {length}, but X has {self.n_features} columns{expanded}. "
                "Give one entry for each, or give columns by name."
            )

    def _match(self, table: InputTable, sources: Indices) -> Indices:
        """Find input columns in new data: by name if both have names, and otherwise by position."""
        if self.names is None or table.names is None:
            if table.n_columns != self.n_inputs:
                raise ValueError(
                    f"X has {table.n_columns} columns, but the model was fitted on {self.n_inputs}. "
                    "Without names on both sides, pass the same columns in the same order."
                )
            return sources
        if table.names == self.names:
            return sources
        found = {name: position for position, name in enumerate(table.names)}
        needed = [self.names[source] for source in sources.tolist()]
        if absent := [name for name in dict.fromkeys(needed) if name not in found]:
            hint = suggestion(absent[0], found.keys() - set(self.names))
            raise ValueError(f"X lacks columns that the model needs: {listing(absent)}. Add or rename them.{hint}")
        if len(found) < table.n_columns:
            counts = Counter(table.names)
            if repeated := [name for name in dict.fromkeys(needed) if counts[name] > 1]:
                raise ValueError(f"X has more than one column named {listing(repeated)}. Keep one of each.")
        return np.array([found[name] for name in needed], dtype=np.intp)


def _floats(values: Any, argument: str) -> Floats:
    return as_floats(read_vector(values, argument)[0], argument, None)
