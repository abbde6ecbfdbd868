"""Pieces of error messages that several checks share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_MOST_LISTED = 6


def listing(values: Sequence[Any]) -> str:
    """Quote the first few values, and count the rest."""
    shown = ", ".join(repr(value) for value in values[:_MOST_LISTED])
    return shown if len(values) <= _MOST_LISTED else f"{shown} and {len(values) - _MOST_LISTED} more"


def suggestion(wanted: Any, known: Iterable[Any]) -> str:
    """Return a sentence that offers the closest known value, or nothing if none is close."""
    from difflib import get_close_matches

    by_spelling = {str(value).casefold(): value for value in known}
    close = get_close_matches(str(wanted).casefold(), by_spelling, n=1)
    return f" Did you mean {by_spelling[close[0]]!r}?" if close else ""


def column_of_x(name: str) -> str:
    return f"column {name!r} of X"


def bad_value_error(subject: str, row: int, value: float = np.nan) -> ValueError:
    """Build the error for a missing or infinite entry."""
    if np.isnan(value):
        return ValueError(
            f"{subject} has a missing value (NaN, null or blank) in row {row}, counting from 0. "
            "Fill it in or drop the row; blank rows in a file are read as missing values too."
        )
    return ValueError(
        f"{subject} has an infinite value ({value}) in row {row}, counting from 0. Replace it or drop the row; "
        "the logarithm of 0 and division by 0 are common causes."
    )


def row_number(position: int, rows: Any) -> int:
    """Translate a position among the kept rows into the user's row number."""
    return int(position if rows is None else rows[position])
