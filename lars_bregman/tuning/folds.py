"""Split rows into folds."""

import numbers
from collections.abc import Iterable, Sized
from itertools import chain, islice
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from lars_bregman._arguments import require_count
from lars_bregman._random import read_generator
from lars_bregman._types import Indices
from lars_bregman.inputs import Dataset
from lars_bregman.losses import Loss

MOST_SPLITS = 20_000
MOST_ENTRIES = 250_000_000  # splits times the numbers that each holds, or 2 GB
_FEWER_FOLDS = "Give cv fewer folds, such as cv=10"


class Split(NamedTuple):
    """Positions in the dataset."""

    train: Indices
    test: Indices


def require_room(n_splits: int, size: int, unit: str, remedy: str) -> None:
    """Refuse at once what would fill the memory and then run for days, such as leaving out each of many rows."""
    if n_splits > (most := min(max(MOST_ENTRIES // size, 200), MOST_SPLITS)):
        raise ValueError(f"With {size:,} {unit}, at most {most:,} splits can be fitted. {remedy}.")


def read_groups(data: Dataset, groups: Any) -> Indices:
    """The group of each row, which by default is a group of its own."""
    return np.arange(len(data.y)) if groups is None else data.groups(groups, "groups")


def deal(data: Dataset, loss: Loss, groups: Indices, count: int, generator: np.random.Generator) -> Indices:
    """A random fold for each row. Groups stay whole, and classes (or zero counts) are spread evenly."""
    strata, n_groups = loss.escape(data.y) + 1, groups.max() + 1
    members = np.bincount(strata * n_groups + groups, minlength=3 * n_groups).reshape(3, n_groups)
    rarest_last = np.argsort(-members.sum(axis=1), kind="stable")
    order = np.lexsort([generator.permutation(n_groups), *-members[rarest_last]])
    folds = np.empty(n_groups, np.intp)
    folds[order] = np.arange(n_groups) % count
    return folds[groups]


def read_splits(cv: Any, X: Any, y: Any, groups: Any, data: Dataset, loss: Loss, random_state: Any) -> list[Split]:
    """The splits that `cv=` stands for. The user's row numbers count the rows of weight 0, which are then left out."""
    codes = read_groups(data, groups)
    if isinstance(cv, numbers.Number):
        require_count(cv, "cv", 2)
        if codes.max() + 1 < (count := int(cv)):  # type: ignore[call-overload]
            found = f"n_samples={len(codes)} rows of positive weight" if groups is None else f"{codes.max() + 1} groups"
            raise ValueError(f"cv={count} asks for more folds than the {found}. Lower cv.")
        return splits_by_label(deal(data, loss, codes, count, read_generator(random_state)))
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            "cv must be a number of folds, a scikit-learn splitter, a fold label for each row, or pairs of training "
            f"and test rows, got {cv!r}."
        )
    if hasattr(cv, "get_n_splits"):
        require_room(cv.get_n_splits(X, y, groups), len(codes), "rows", _FEWER_FOLDS)
    given = _read_items(cv.split(X, y, groups) if hasattr(cv, "split") else cv, data)
    splits = [split for split in given if len(split.test)]
    if not splits or not all(len(split.train) for split in splits):
        raise ValueError("cv must give folds with rows of positive weight both to train on and to test on.")
    if any(np.isin(codes[split.test], codes[split.train]).any() for split in splits):
        shared, remedy = ("row", "Keep them apart") if groups is None else ("group", "Use a number or GroupKFold")
        raise ValueError(f"cv puts the same {shared} into both the training and the test rows of a fold. {remedy}.")
    return splits


def splits_by_label(labels: Indices) -> list[Split]:
    require_room(labels.max() + 1, len(labels), "rows", _FEWER_FOLDS)
    return [Split(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(labels.max() + 1)]


def _read_items(cv: Iterable[Any], data: Dataset) -> list[Split]:
    """Read fold labels, or pairs of training and test rows. An iterator may never end, so it is not listed."""
    items = iter(cv)
    first = list(islice(items, 1))
    if first and not isinstance(first[0], tuple | list | np.ndarray):
        labels = [*first, *islice(items, data.n_input_rows)]
        if len(labels) > data.n_input_rows:
            raise ValueError(f"cv has more values than the {data.n_input_rows} rows of X. Give one label for each row.")
        return splits_by_label(data.groups(cv if isinstance(cv, Sized) else labels, "cv"))
    splits: list[Split] = []
    for pair in chain(first, items):
        require_room(max(len(splits) + 1, length_hint(cv)), len(data.y), "rows", _FEWER_FOLDS)
        splits.append(_read_pair(pair, data))
    return splits


def _read_pair(pair: Any, data: Dataset) -> Split:
    positions = np.full(data.n_input_rows, -1)
    positions[data.rows] = np.arange(len(data.y))
    try:
        train, test = (positions[np.asarray(rows)] if len(rows) else positions[:0] for rows in pair)
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give pairs of training and test rows, as row numbers below {data.n_input_rows} or as masks."
        ) from error
    return Split(train[train >= 0], test[test >= 0])
