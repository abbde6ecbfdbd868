"""Read one column from any library as numbers, or as distinct values with a code for each row."""

import math
import numbers
import re
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.matrix import REAL_KINDS
from lars_bregman.inputs.messages import bad_value_error, row_number

Level: TypeAlias = str | int | float | bool
Kind: TypeAlias = Literal["number", "text", "category", "date"]

MISSING = -1
_NUMBER_TYPES = (numbers.Real, np.bool_, Decimal)
_DATE_TYPES = (date, time, timedelta, np.datetime64, np.timedelta64)
# Numbers as spreadsheets write them: either decimal mark, grouped digits, a currency, a percentage, a detection limit.
_NUMBER_TEXT = re.compile(
    r"['(<>]?\s*[-+\u2212]?\s*[$€£¥]?\s*[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?\s*[-%$€£¥)]?"
)


@dataclass(frozen=True, eq=False)
class Coded:
    """Distinct values in category or sorted order, and for each row the position of its value, or MISSING."""

    levels: list[Level]
    codes: Indices
    kind: Kind

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Indices) -> "Coded":
        taken = Coded(self.levels, self.codes[rows], self.kind)
        return taken if self.kind == "category" else taken.seen()

    def seen(self) -> "Coded":
        """Drop the levels that no row has."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        values = [level if count else None for level, count in zip(self.levels, counts, strict=True)]
        return _from_distinct(values, self.codes, self.kind)

    def stripped(self) -> "Coded":
        """Merge the levels that differ only in surrounding spaces."""
        return _from_distinct([strip(level) for level in self.levels], self.codes, self.kind)

    def check_complete(self, subject: str, rows: Indices | None) -> None:
        if len(self) and self.codes.min() == MISSING:
            raise bad_value_error(subject, row_number(int(self.codes.argmin()), rows))

    def positions_in(self, known: dict[Level, int]) -> Indices:
        """Look up each row's value, with MISSING for a value that is not known."""
        return _recode(self.codes, [known.get(strip(level), MISSING) for level in self.levels])


Column: TypeAlias = NDArray[Any] | Coded


def strip(level: Level) -> Level:
    return level.strip() if isinstance(level, str) else level


def is_number_text(level: Level) -> bool:
    return not isinstance(level, str) or _NUMBER_TEXT.fullmatch(level.strip()) is not None


def as_level(value: Any) -> Level | None:
    """Return a value as a type that JSON keeps, or None if it stands for a missing one."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, _NUMBER_TYPES):
        return float(value) if math.isfinite(value) else None
    return None if _is_null(type(value)) else str(value)


def read_array_column(values: NDArray[Any], subject: str) -> Column:
    """Read a one-dimensional NumPy array of any dtype."""
    if isinstance(values, np.ma.MaskedArray):
        filler = np.nan if values.dtype.kind in REAL_KINDS else np.array(None)
        values = np.where(values.mask, filler, values.data) if values.mask.any() else values.data
    if values.dtype.kind in REAL_KINDS:
        return values
    if values.dtype.kind in "OT":
        return _read_objects(values.tolist(), subject)
    if values.dtype.kind not in "USMm":
        raise _unusable(subject, values.dtype)
    distinct, codes = np.unique(values, return_inverse=True)
    return _from_distinct(list(distinct), codes, "text" if values.dtype.kind in "US" else "date")


def read_pandas_column(series: Any, subject: str) -> Column:
    """Read a pandas Series. Narwhals is no help here: it cannot see into object columns."""
    dtype = series.dtype
    if dtype.name == "category":
        return _from_distinct(dtype.categories.tolist(), series.array.codes, "category")
    if dtype.kind in REAL_KINDS:
        plain = isinstance(dtype, np.dtype) or not series.hasnans
        return series.to_numpy() if plain else series.to_numpy(dtype=np.float64, na_value=np.nan)
    if dtype.kind in "Mm" or dtype.name.startswith("period") or dtype.type is str:
        codes, distinct = series.factorize()
        return _from_distinct(distinct.tolist(), codes, "text" if dtype.type is str else "date")
    return read_array_column(series.to_numpy(), subject)


def read_narwhals_column(series: Any, subject: str) -> Column:
    """Read a polars or Arrow column that narwhals has wrapped."""
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return (series.cast(nw.Float64) if series.null_count() or dtype == nw.Decimal else series).to_numpy()
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return _read_objects(series.to_list(), subject)
    text = series.cast(nw.String)
    # Only an Enum has an order and a list of its own: a polars Categorical shares its list with other columns.
    distinct = list(dtype.categories) if dtype == nw.Enum else sorted(text.drop_nulls().unique().to_list())
    codes = np.full(len(text), MISSING)
    if distinct:
        codes = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64).fill_null(MISSING).to_numpy()
    return _from_distinct(distinct, codes, "text" if dtype == nw.String else "category")


def as_coded(column: Column) -> Coded:
    """Treat each distinct value of a column as a level."""
    if isinstance(column, Coded):
        return column
    distinct, codes = np.unique(column, return_inverse=True)
    return _from_distinct(distinct.tolist(), codes, "number")


def as_floats(column: Column, subject: str, rows: Indices | None) -> Floats:
    """Return a float64 copy of a column that must hold numbers, with NaN for the missing ones."""
    if not isinstance(column, Coded):
        return np.array(column, dtype=np.float64)
    column = column.seen()
    if not column.levels:
        return np.full(len(column), np.nan)
    raise not_numbers_error(column, subject, rows)


def not_numbers_error(column: Coded, subject: str, rows: Indices | None, remedy: str = "") -> ValueError:
    """Build the error for text, dates or categories in place of numbers, showing the value most likely to blame."""
    if column.kind == "date":
        return ValueError(f"{subject} holds dates or times. Convert them to numbers, such as days elapsed.{remedy}")
    if column.kind == "category":
        return ValueError(f"{subject} has a categorical dtype but must hold numbers. Convert it to floats.{remedy}")
    blame = np.array([*map(_distance_from_number, column.levels), -1])[column.codes]
    row = int(blame.argmax())
    return ValueError(
        f"{subject} holds text where numbers are expected, such as {column.levels[column.codes[row]]!r} in row "
        f"{row_number(row, rows)}. Convert it to numbers; when reading a file, state its decimal mark, thousands "
        f"separator and marks for missing values (decimal=, thousands= and na_values= in pandas).{remedy}"
    )


def _distance_from_number(level: Level) -> int:
    if not isinstance(level, str):
        return 0
    try:
        float(level)
    except ValueError:
        return 2 if is_number_text(level) else 3
    return 1


def _is_null(value_type: type) -> bool:
    return value_type.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")


def _read_objects(values: list[Any], subject: str) -> Column:
    all_types = set(map(type, values))
    types = [each for each in all_types if not _is_null(each)]
    has_dates = any(issubclass(each, _DATE_TYPES) for each in types)
    if not has_dates and all(issubclass(each, _NUMBER_TYPES) for each in types):
        if len(types) < len(all_types):
            values = [np.nan if _is_null(type(value)) else value for value in values]
        array = np.array(values)
        return array if array.dtype.kind in REAL_KINDS else array.astype(np.float64)
    for each in types:
        if each.__hash__ is None or issubclass(each, complex):
            raise _unusable(subject, each.__name__)
    positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
    return _from_distinct(list(positions), codes, "date" if has_dates else "text")


def _from_distinct(values: list[Any], codes: NDArray[Any], kind: Kind) -> Coded:
    """Put values in order, merging those that are equal as levels and marking the missing ones."""
    converted = [as_level(value) for value in values]
    levels = [level for level in dict.fromkeys(converted) if level is not None]
    if kind != "category":
        levels.sort(key=lambda level: (isinstance(level, str), level))
    positions: dict[Level | None, int] = {level: position for position, level in enumerate(levels)}
    return Coded(levels, _recode(codes, [positions.get(level, MISSING) for level in converted]), kind)


def _recode(codes: NDArray[Any], new_codes: list[int]) -> Indices:
    return np.array([*new_codes, MISSING], dtype=np.intp)[codes]


def _unusable(subject: str, dtype: Any) -> ValueError:
    return ValueError(f"{subject} holds values of type {dtype}. Give one real number or label in each row.")
