"""Class labels of a binary response."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.inputs.columns import (
    MISSING,
    Coded,
    Column,
    Level,
    as_coded,
    is_number_text,
    not_numbers_error,
    strip,
)
from lars_bregman.inputs.messages import listing, row_number
from lars_bregman.inputs.vectors import finite_floats


@dataclass(frozen=True)
class Labels:
    """The two labels of a binary response.

    Attributes
    ----------
    values : tuple
        The label coded 0, then the label coded 1.
    """

    values: tuple[Level, Level]

    @property
    def classes(self) -> NDArray[Any]:
        """Both labels, as an array."""
        return np.array(self.values, dtype=None if type(self.values[0]) is type(self.values[1]) else object)

    def event(self, response: str) -> str:
        """The probability that the model describes, such as ``P(y = "control")``."""
        label = self.values[1]
        if isinstance(label, str):
            return f"P({response} = {json.dumps(label, ensure_ascii=False)})"
        return f"P({response} = {str(label).removesuffix('.0')})"

    def encode(self, column: Column, rows: Indices | None = None) -> Floats:
        """Code labels as 0 and 1. Proportions pass through if the labels are themselves 0 and 1."""
        if not isinstance(column, Coded):
            numbers = finite_floats(column, "y", rows)
            if self.values == (0, 1) and ((numbers >= 0) & (numbers <= 1)).all():
                return numbers
        coded = as_coded(column)
        coded.check_complete("y", rows)
        codes = coded.positions_in({strip(label): code for code, label in enumerate(self.values)})
        if (codes == MISSING).any():
            row = int(codes.argmin())
            raise ValueError(
                f"y has the label {coded.levels[coded.codes[row]]!r} in row {row_number(row, rows)}, but the model "
                f"was fitted on {self.values[0]!r} and {self.values[1]!r}. Use the same labels."
            )
        return codes.astype(np.float64)

    def decode(self, is_event: Mask) -> NDArray[Any]:
        """Return the label coded 1 where `is_event` is true, and the other label elsewhere."""
        return self.classes[np.asarray(is_event, dtype=np.intp)]


def learn_labels(column: Column, rows: Indices | None) -> tuple[Floats, Labels]:
    """Code a binary response. Numbers that are neither labels nor proportions are left for the loss to refuse."""
    if isinstance(column, Coded):
        return _learn_from_levels(column, rows)
    y = finite_floats(column, "y", rows)
    low, high = column.min().item(), column.max().item()
    is_high = column == high
    two_at_most = bool((is_high | (column == low)).all())
    if low >= 0 and high <= 1 and not (two_at_most and {low, high} <= {0, 1}):
        return y, Labels((0, 1))
    if two_at_most and low < high:
        return is_high.astype(np.float64), Labels((low, high))
    distinct, codes = np.unique(column, return_inverse=True)
    if len(distinct) <= 3:
        raise _class_count_error(distinct.tolist(), codes, rows)
    return y, Labels((0, 1))


def _learn_from_levels(coded: Coded, rows: Indices | None) -> tuple[Floats, Labels]:
    coded.check_complete("y", rows)
    coded = coded.seen()
    stripped = coded.stripped()
    # Labels stay as typed, so that they compare equal to the user's, unless one of them has several spellings.
    if len(stripped.levels) < len(coded.levels):
        coded = stripped
    if len(coded.levels) > 3 and coded.kind == "text" and all(map(is_number_text, coded.levels)):
        raise not_numbers_error(coded, "y", rows)
    if len(coded.levels) != 2:
        raise _class_count_error(coded.levels, coded.codes, rows)
    return coded.codes.astype(np.float64), Labels((coded.levels[0], coded.levels[1]))


def _class_count_error(classes: list[Level], codes: Indices, rows: Indices | None) -> ValueError:
    where = "" if rows is None else " in the rows of positive weight"
    if len(classes) == 1:
        return ValueError(
            f"y has only one class{where} ({classes[0]!r}), so no finite intercept exists. "
            "Include rows of both classes."
        )
    counts = "" if isinstance(classes[-1], str) else ' For counts, use loss="poisson".'
    sizes = np.bincount(codes)
    rarest = int(sizes.argmin())
    return ValueError(
        f"y has {len(classes)} classes{where} ({listing(classes)}), but a binary loss needs two. The rarest, "
        f"{classes[rarest]!r}, is first in row {row_number(int((codes == rarest).argmax()), rows)}. Correct or merge "
        f"classes, or model one against the rest, as in y == {classes[sizes.argmax()]!r}.{counts}"
    )
