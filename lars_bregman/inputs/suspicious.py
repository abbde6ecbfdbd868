"""Refuse columns that would fit without complaint but are almost surely mistakes."""

import re
import unicodedata

import numpy as np

from lars_bregman._types import Indices
from lars_bregman.inputs.columns import Coded, Level, is_number_text, not_numbers_error
from lars_bregman.inputs.messages import column_of_x, listing

_MOST_UNDECLARED_LEVELS = 1000
_SEPARATORS = ";\t|,"
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|\s*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_TEXT = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([ T].*)?"
    r"|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?([ T].*)?"
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*\d\d(\d\d)?([ T:].*)?"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}([ ,].*)?"
    r"|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?",
    re.IGNORECASE,
)


def check_header(names: tuple[str, ...], has_text: bool) -> None:
    """Recognize the column names that a misread file leaves behind."""
    separator = max(_SEPARATORS, key=names[0].count)
    if len(names) == 1 and has_text and separator in names[0]:
        raise ValueError(
            f"X has one column, of text, named {names[0]!r}: the file seems to have been read with the wrong "
            f"separator. Read it again with {separator!r} as the separator, or rename the column if it is right."
        )
    unnamed = [name for name in names if _UNNAMED.fullmatch(name)]
    if unnamed:
        raise ValueError(
            f"X has columns that had no name in their file: {listing(unnamed)}. The usual causes are saved row "
            "numbers (index_col=0 in pandas), a title above the header (skiprows=) and a separator at the end of each "
            "line. Drop these columns, or name them if they are predictors."
        )


def check_factor(coded: Coded, name: str, declared: bool, rows: Indices | None) -> None:
    """Refuse identifiers, and numbers, dates or respelt levels that the user has not declared to be a factor."""
    subject = column_of_x(name)
    n_seen, n_rows = np.count_nonzero(np.bincount(coded.codes)), len(coded)
    counts = f"{subject} has {n_seen} distinct values in {n_rows} rows ({listing(coded.levels)})"
    one_for_each_row = n_seen > max(0.9 * n_rows, 20)
    if declared or coded.kind == "category":
        if one_for_each_row:
            raise ValueError(
                f"{counts}. With about one level for each row it is an identifier or a measurement, not a factor: "
                "drop it, merge its levels, or pass it as numbers."
            )
        return
    declare = "" if one_for_each_row else f" If it is a factor, declare it with categorical=[{name!r}]."
    sample = coded.levels[:: 1 + len(coded.levels) // _MOST_UNDECLARED_LEVELS]
    if coded.kind == "date" or 2 * sum(_DATE_TEXT.fullmatch(str(level)) is not None for level in sample) > len(sample):
        raise not_numbers_error(Coded(coded.levels, coded.codes, "date"), subject, rows, declare)
    if 2 * sum(map(is_number_text, sample)) >= len(sample):
        raise not_numbers_error(coded, subject, rows, declare)
    if n_seen > min(max(n_rows / 2, 5), _MOST_UNDECLARED_LEVELS):
        raise ValueError(f"{counts}, so it looks like an identifier or free text. Drop it.{declare}")
    by_spelling: dict[str, Level] = {}
    for level in coded.levels:
        if (other := by_spelling.setdefault(_plain_spelling(level), level)) != level:
            raise ValueError(
                f"{subject} has the levels {other!a} and {level!a}, which look like two spellings of one level. "
                f"Spell them alike or, if they do differ, declare the factor with categorical=[{name!r}]."
            )


def _plain_spelling(level: Level) -> str:
    """Remove differences of case, Unicode form, spacing, invisible characters and a final full stop."""
    text = " ".join(unicodedata.normalize("NFKC", str(level)).casefold().split())
    return "".join(filter(str.isprintable, text)).rstrip(".")
