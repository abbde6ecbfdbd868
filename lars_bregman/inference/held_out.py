"""Tests and estimates from rows that took no part in choosing the columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.design import standardized
from lars_bregman.inference.columns import HELD_ENTRIES, Columns, group_matrix
from lars_bregman.inference.likelihood import Likelihood
from lars_bregman.inputs import Dataset
from lars_bregman.inputs.matrix import submatrix
from lars_bregman.losses import Loss
from lars_bregman.paths import SeparationError
from lars_bregman.paths.relaxed import unpenalized_fit

SOFTENING = 1e-6
SKETCH_SIZE = 32
# A score statistic is solved exactly unless both approximations agree, or both lie below or above this range.
AGREEMENT, DOUBTFUL = 0.95, (1.5, 6.0)

Result = TypeVar("Result")


def despite_separation(solve: Callable[[Dataset], Result], data: Dataset, loss: Loss) -> tuple[Result, Dataset]:
    """Solve; if the data are separated, solve with each y at the end of its range moved a millionth inwards.

    The fit is then finite. The separating columns get huge standard errors, and the others keep their information.
    """
    try:
        return solve(data), data
    except SeparationError:
        y, escape = data.y.copy(), loss.escape(data.y)
        for side in (-1, 1):
            if (at_end := escape == side).any() and not at_end.all():
                y[at_end] -= side * SOFTENING * np.abs(data.y[~at_end] - data.y[at_end][0]).min()
        softened = replace(data, y=y)
        return solve(softened), softened


class HeldOutFit:
    """The unpenalized fit of some columns. Each variance is the larger of the sandwich's and the model's.

    The sandwich alone is too small where few rows carry a coefficient, and the model alone where it is wrong.

    Attributes
    ----------
    tested : ndarray of int
        The columns given, without those that are constant here or lie in the span of earlier ones.
    """

    def __init__(self, data: Dataset, groups: Indices | None, chosen: Indices, loss: Loss, fit_intercept: bool) -> None:
        X = submatrix(data.X, data.x_rows, chosen)
        fit, fitted = despite_separation(lambda rows: unpenalized_fit(rows, X, loss, fit_intercept), data, loss)
        self.tested, self._values = chosen[fit.support], fit.values
        self._data, self._groups, self._fit_intercept = fitted, groups, fit_intercept
        self._likelihood = replace(Likelihood.of(loss, data), y=fitted.y)
        on_tested = replace(fitted, X=submatrix(X, None, fit.support), x_rows=None, columns=self.tested)
        self._columns = Columns(on_tested, fit_intercept)
        self._beta = self._columns.coefficients(fit.intercept, fit.values)
        self._eta = self._columns.linear_predictor(self._beta)
        self._information = self._likelihood.information(self._eta)
        self._inverse = self._inverse_gram(self._information)
        rounding = 1e-16 * self._information.sum() * self._eta.var()  # an exact fit leaves only rounding errors
        self._dispersion = max(self._likelihood.dispersion(self._eta, len(self._beta)), rounding)

    @property
    def degrees_of_freedom(self) -> int:
        residual = max(len(self._eta) - len(self._beta), 1)
        return residual if self._groups is None else min(residual, int(self._groups.max()))

    def score_statistics(self) -> Floats:
        """For each tested column, the size of its standardized score at the fit without it."""
        first = self._columns.first
        wald, one_step = np.abs(self._beta[first:]) / self._errors, np.empty(len(self.tested))
        for part in self._parts(len(self.tested)):
            directions = self._directions(self._inverse, part + first)
            one_step[part] = self._score(self._eta - self._beta[part + first, None] * directions, directions)
        low, high = np.fmin(wald, one_step), np.fmax(wald, one_step)
        in_doubt = (low < AGREEMENT * high) & (high > DOUBTFUL[0]) & (low < DOUBTFUL[1])
        for position in np.flatnonzero(in_doubt | np.isnan(one_step) & (low < DOUBTFUL[1])):
            low[position] = self._exact_score(int(position))
        return np.nan_to_num(low, nan=0.0)

    def estimates_and_errors(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """For every column of X. An untested one is added to the fit by one scoring step."""
        estimates, errors = self._one_step_additions(rng)
        estimates[self.tested] = self._values
        errors[self.tested] = self._errors / self._columns.spread[self._columns.first :]
        return estimates, errors

    @cached_property
    def _errors(self) -> Floats:
        """The standard errors of the tested columns' standardized coefficients."""
        positions = np.arange(self._columns.first, len(self._beta))
        errors = self._inverse.diagonal()[positions]
        for part in self._parts(len(positions)):
            errors[part] *= self._score_deviations(self._eta, self._directions(self._inverse, positions[part]))
        return np.maximum(errors, np.finfo(float).tiny)

    def _parts(self, count: int, width: int = 0) -> Iterator[Indices]:
        """Positions up to `count`, so few at a time that a vector for each fits in memory."""
        step = max(1, HELD_ENTRIES // 4 // max(width, len(self._eta)))
        return (np.arange(start, min(start + step, count)) for start in range(0, count, step))

    def _inverse_gram(self, weights: Floats) -> Floats:
        return np.asarray(np.linalg.inv(self._columns.gram(weights)), float)

    def _directions(self, inverse: Floats, positions: Indices) -> Floats:
        """What is left of each of these columns after its weighted regression on the others."""
        return self._columns.combine(inverse[positions] / inverse[positions, positions, None])

    @np.errstate(all="ignore")
    def _score(self, eta: Floats, directions: Floats) -> Floats:
        return np.abs((directions * self._likelihood.scores(eta)).sum(axis=1)) / self._score_deviations(eta, directions)

    @np.errstate(all="ignore")
    def _score_deviations(self, eta: Floats, directions: Floats) -> Floats:
        terms = directions * self._likelihood.scores(eta)
        if self._groups is not None:
            terms = (group_matrix(np.ones(len(self._groups)), self._groups) @ terms.T).T
        by_model = (directions**2 * self._likelihood.score_variances(eta, self._dispersion)).sum(axis=1)
        return np.sqrt(np.maximum((terms**2).sum(axis=1), by_model))

    def _exact_score(self, position: int) -> float:
        columns, data = self._columns, self._columns.data
        others = submatrix(data.X, None, np.delete(np.arange(len(self.tested)), position))
        fit = unpenalized_fit(data, others, self._likelihood.loss, self._fit_intercept)
        eta = columns.linear_predictor(columns.coefficients(fit.intercept, np.insert(fit.coef, position, 0.0)))
        inverse = self._inverse_gram(self._likelihood.information(eta))
        return float(self._score(eta, self._directions(inverse, np.array([position + columns.first])))[0])

    @np.errstate(divide="ignore", invalid="ignore")
    def _one_step_additions(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each column's coefficient and standard error if it joined the fit, all from products of X with vectors."""
        information, total = self._information, self._information.sum()
        design = standardized(replace(self._data, weights=information / total), centered=self._fit_intercept)

        def summed_squares(count: int, vectors: Callable[[Indices], Floats]) -> Floats:
            parts = self._parts(count, design.n_columns)
            return sum(((design.scores(vectors(part))[:, :-1] ** 2).sum(axis=0) for part in parts), np.zeros(1))

        values, axes = np.linalg.eigh(self._inverse)
        root = (axes * np.sqrt(np.abs(values))).T
        left = total - summed_squares(len(root), lambda part: information * self._columns.combine(root[part]))
        scores = self._likelihood.scores(self._eta)
        sketch = self._sketch(scores, rng)
        by_sandwich = summed_squares(sketch.shape[0], lambda part: self._residuals(sketch[part].toarray()))
        by_model = self._likelihood.score_variances(self._eta, self._dispersion).sum() / total * left
        estimates = -design.scores(self._residuals(scores[None]))[0, :-1] / left * design.inverse_spread
        errors = np.sqrt(np.maximum(by_sandwich, by_model)) / left * design.inverse_spread
        estimable = (design.spread > 0) & (left > 1e-7 * total)
        return np.where(estimable, estimates, 0.0), np.where(estimable, errors, np.inf)

    def _sketch(self, scores: Floats, rng: np.random.Generator) -> sparse.csr_array:
        """The scores, with each row or group given a random sign and one of a few rows of a sparse matrix.

        The squared products of a column with those rows sum, on average, to its sandwich variance.
        """
        units = np.arange(len(scores)) if self._groups is None else self._groups
        count = units.max() + 1
        signs, buckets = rng.choice([-1.0, 1.0], count), rng.permutation(count) % SKETCH_SIZE
        return group_matrix(scores * signs[units], buckets[units]).tocsr()

    def _residuals(self, vectors: Floats) -> Floats:
        """Vectors whose product with any column sees only the part of it that the fitted columns leave."""
        return vectors - self._information * self._columns.combine(self._columns.project(vectors) @ self._inverse)
