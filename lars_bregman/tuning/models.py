"""A sequence of models from one path, reduced to what scoring needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.engine.stopping import Reason
from lars_bregman.paths import Fit, Path, SeparationError

NO_REFIT = "the next support separates the data, so it has no relaxed fit"


@dataclass(frozen=True, eq=False)
class Models:
    """One row of coefficients on `columns`, and one intercept, for each model."""

    columns: Indices
    coefficients: sparse.csr_array
    intercepts: Floats

    def __len__(self) -> int:
        return len(self.intercepts)

    def __getitem__(self, rows: slice | Indices) -> "Models":
        return Models(self.columns, self.coefficients[rows], self.intercepts[rows])

    @property
    def sizes(self) -> Indices:
        return np.diff(self.coefficients.indptr).astype(np.intp)

    def blend(self, upper: Indices, shares: Floats) -> "Models":
        """The points that lie these shares of the way from each of the models `upper` to the next."""
        rows, ends = np.tile(np.arange(len(upper)), 2), np.concatenate([upper, upper + 1])
        mixing = sparse.csr_array((np.concatenate([1 - shares, shares]), (rows, ends)), (len(upper), len(self)))
        return Models(self.columns, mixing @ self.coefficients, mixing @ self.intercepts)

    @classmethod
    def on_curve(cls, path: Path) -> "Models":
        return cls(path.curve.columns, path.curve.coefficients, path.curve.intercepts)

    @classmethod
    def of_fits(cls, fits: Sequence[Fit], columns: Indices) -> "Models":
        coefficients = np.zeros((len(fits), len(columns)))
        for row, fit in zip(coefficients, fits, strict=True):
            row[columns.searchsorted(fit.support)] = fit.values
        return cls(columns, sparse.csr_array(coefficients), np.array([fit.intercept for fit in fits]))


def stored_models(path: Path, relax: bool) -> tuple[Models, str]:
    """The model at each of the path's `lambdas`, and why there are no more. Refits end where one separates the data."""
    return _models_at(path, path.points, relax)


def continued_models(path: Path, relax: bool) -> tuple[Models, int, str]:
    """`stored_models` and their number. If separation ends them, the last finite one fills the rest of the grid."""
    # The null fit goes first, for a path that reaches none of its grid.
    points = np.concatenate([[0], path.points, [len(path.curve.lambdas) - 1]])
    models, reason = _models_at(path, points, relax)
    reached = min(len(models) - 1, len(path.points))
    count = len(path.grid) if path.grid is not None and is_separation(reason) else reached
    return models[np.minimum(np.arange(1, count + 1), len(models) - 1)], reached, reason


def is_separation(reason: str) -> bool:
    """Whether models end for this reason because the next has no finite coefficients."""
    return reason == NO_REFIT or Reason.DIVERGED.value in reason


def _models_at(path: Path, points: Indices, relax: bool) -> tuple[Models, str]:
    if not relax:
        return Models.on_curve(path)[points], path.stop_reason
    fits: list[Fit] = []
    support, reason = None, path.stop_reason
    for point in points:
        fit = path.curve.fit_at_point(point)
        if support is None or not np.array_equal(fit.support, support):
            try:
                support, relaxed = fit.support, fit.refit().without_rows()
            except SeparationError:
                reason = NO_REFIT
                break
        fits.append(relaxed)
    return Models.of_fits(fits, path.curve.columns), reason
