"""Factors: their levels, their base, and the code of each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.columns import MISSING, Coded, Column, Level, as_coded, as_level, strip
from lars_bregman.inputs.messages import column_of_x, listing, row_number, suggestion

# Totals that are equal in exact arithmetic must tie whatever the order in which the weights were added.
_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Factor:
    """A column of X that is expanded into an indicator for each level but the base.

    Attributes
    ----------
    name : str
        The name of the input column.
    levels : tuple
        Every level, the base included, in category or sorted order.
    base : str, int, float or bool
        The level that has no indicator.
    position : int
        The index of the column among the input columns.
    start : int
        The index of the first indicator among the expanded columns.
    """

    name: str
    levels: tuple[Level, ...]
    base: Level
    position: int
    start: int

    @property
    def columns(self) -> Indices:
        """The indices of the indicators among the expanded columns."""
        return np.arange(self.start, self.start + len(self.levels) - 1)

    @cached_property
    def indicator_codes(self) -> Indices:
        """For each indicator, the position of its level in `levels`."""
        return np.delete(np.arange(len(self.levels)), self._code_of[self.base])

    @cached_property
    def _code_of(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def indicator_name(self, level: Level) -> str:
        whole = isinstance(level, float) and level.is_integer()
        return f"{self.name}[{int(level) if whole else level}]"

    def codes(self, column: Column, rows: Indices | None) -> Indices:
        """Return the position in `levels` of each row's value."""
        coded = as_coded(column)
        coded.check_complete(column_of_x(self.name), rows)
        codes = coded.positions_in(self._code_of)
        if len(codes) and codes.min() == MISSING:
            row = int(codes.argmin())
            level = coded.levels[coded.codes[row]]
            raise ValueError(
                f"{column_of_x(self.name)} has the level {level!r} in row {row_number(row, rows)}, which was not seen "
                f"in fitting.{suggestion(level, self.levels)} Recode it as a known level ({listing(self.levels)}), "
                "or fit with a categorical dtype that lists it, which treats it like the base level."
            )
        return codes


def choose_base(coded: Coded, weights: Floats, requested: Any, name: str) -> Level:
    """Return the requested base level, or else the level with the greatest total weight."""
    totals = np.bincount(coded.codes, weights, minlength=len(coded.levels))
    if requested is None:
        return coded.levels[int(np.argmax(totals >= totals.max() * (1 - _TIE_TOLERANCE)))]
    level = as_level(requested)
    seen = [each for each, total in zip(coded.levels, totals, strict=True) if total > 0]
    if level is None or strip(level) not in seen:
        raise ValueError(
            f"categorical gives {requested!r} as the base level of {name!r}, but no row of positive weight has it."
            f"{suggestion(requested, seen)} Choose from {listing(seen)}."
        )
    return seen[seen.index(strip(level))]
