"""Score many models on the same rows, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset, Matrix
from lars_bregman.inputs.matrix import row_blocks, submatrix
from lars_bregman.paths.predictor import Predictor
from lars_bregman.tuning.criteria import Criterion, RowCriterion
from lars_bregman.tuning.models import Models

TILE = 2**15  # entries of η, so that a loss's temporaries stay in the cache
BATCH = 2**22  # entries of η or of coefficients that are held at once


class Costs(NamedTuple):
    """For each model its cost and standard error, and the mean absolute change in the rows' costs up to the next."""

    means: Floats
    errors: Floats
    changes: Floats


@dataclass(frozen=True, eq=False)
class HeldOut:
    """New rows as the user gave them. Only the columns that a path selected are ever read."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None

    def read(self, predictor: Predictor, columns: Indices) -> Dataset:
        stays_on_disk = isinstance(self.X, np.memmap) and not predictor.schema.factors
        data = predictor.read(
            self.X, self.y, columns[:0] if stays_on_disk else columns, self.sample_weight, self.offset
        )
        return replace(data, X=self.X, x_rows=data.origin.kept, columns=None) if stays_on_disk else data


def rows_on_columns(data: Dataset, rows: Indices, columns: Indices) -> Dataset:
    """Some rows of the training data, without copying the columns that no model uses."""
    if isinstance(data.X, np.memmap):
        return data.take(rows)
    if not isinstance(data.X, np.ndarray):
        return replace(data, X=submatrix(data.X, None, columns), columns=columns).take(rows)
    return replace(replace(data, X=data.X[:, :0]).take(rows), X=data.X[np.ix_(rows, columns)], columns=columns)


def linear_predictors(data: Dataset, models: Models) -> Floats:
    """One row of η for each model."""
    eta = np.empty((len(models), len(data.y)))
    for rows, tile in _tiles(data, models):
        eta[:, rows] = tile
    return eta


@np.errstate(all="ignore")
def score(data: Dataset, models: Models, criterion: Criterion) -> Costs:
    """The costs of these models on these rows. One whose means leave the criterion's range costs infinity."""
    if not isinstance(criterion, RowCriterion):
        count = max(1, BATCH // len(data.y))
        batches = (linear_predictors(data, models[start : start + count]) for start in range(0, len(models), count))
        pairs = [criterion.evaluate(data.y, data.weights, eta) for batch in batches for eta in batch]
        means, errors = np.reshape(pairs, (-1, 2)).T
        return Costs(means, errors, np.zeros(max(len(models) - 1, 0)))
    means, first, second = np.zeros((3, len(models)))
    changes, squares = np.zeros(max(len(models) - 1, 0)), data.weights**2
    for rows, eta in _tiles(data, models):
        costs = criterion.rows(data.y[rows], eta)
        means += costs @ data.weights[rows]
        first += costs @ squares[rows]
        second += costs**2 @ squares[rows]
        changes += np.abs(costs[1:] - costs[:-1]) @ data.weights[rows]
    variances = np.maximum(second - 2 * means * first + means**2 * squares.sum(), 0.0)
    errors = np.sqrt(variances * len(data.y) / max(len(data.y) - 1, 1))
    return Costs(np.where(np.isnan(means), np.inf, means), errors, changes)


def _tiles(data: Dataset, models: Models) -> Iterator[tuple[slice, Floats]]:
    """Yield a few rows of the data at a time, with their η under every model."""
    dense = not sparse.issparse(data.X) and len(models) * len(models.columns) <= 8 * BATCH
    coefficients = models.coefficients.toarray() if dense else models.coefficients
    count = max(1, len(models))
    height, tile_height = max(256, BATCH // 8 // count), max(32, TILE // count)
    for start, block in _blocks(data, models.columns):
        for top in range(0, block.shape[0], height):
            product = coefficients @ block[top : top + height].T
            product = product.toarray() if sparse.issparse(product) else product
            for left in range(0, product.shape[1], tile_height):
                eta = product[:, left : left + tile_height] + models.intercepts[:, None]
                rows = slice(start + top + left, start + top + left + eta.shape[1])
                if data.offset is not None:
                    eta += data.offset[rows]
                yield rows, eta


def _blocks(data: Dataset, columns: Indices) -> Iterator[tuple[int, Matrix]]:
    for start, block in row_blocks(data.X, data.x_rows):
        if data.columns is None:  # a memory map, which nothing has checked if its rows are new
            block = block[:, columns]
            if not np.isfinite(block).all():
                data.raise_non_finite()
        yield start, block.tocsr() if sparse.issparse(block) else block
