"""Every solved point of a path, with the data needed to solve between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.engine.problem import Problem
from lars_bregman.engine.record import Record
from lars_bregman.engine.resume import Retracer, dense_row
from lars_bregman.engine.stopping import PathEnds
from lars_bregman.inputs import Dataset, is_out_of_core
from lars_bregman.paths.fit import Fit
from lars_bregman.paths.options import Options
from lars_bregman.paths.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Curve:
    """The knots of a path and the waypoints between them, on the columns that were ever selected.

    Attributes
    ----------
    data : Dataset
        The training rows, with only `columns` of X; or with all of X, by reference, if it is on disk or on a cluster.
    """

    problem: Problem
    record: Record
    data: Dataset
    options: Options
    base_intercept: float

    @classmethod
    def keeping(cls, problem: Problem, record: Record, data: Dataset, options: Options, base: float) -> "Curve":
        """Make a curve that holds its own copy of the record's columns, and nothing else of X."""
        problem = problem.restricted(record.columns)
        if not is_out_of_core(data.X):
            data = replace(data, X=problem.design.X, columns=record.columns[:-1])
        return cls(problem, record, data, options, base)

    @property
    def lambdas(self) -> Floats:
        return self.record.lambdas

    @property
    def jumped(self) -> Mask:
        """Whether each point was reached by a jump. The point before it is the knot, a few millionths higher."""
        return self.record.jumped

    @property
    def columns(self) -> Indices:
        return self.record.columns[:-1]

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.of(self.data, self.options.loss)

    @cached_property
    def coefficients(self) -> sparse.csr_array:
        """One row for each point, in the user's units."""
        coefficients = self.record.betas[:, :-1]
        coefficients.data = self._in_user_units(coefficients.data, coefficients.indices)
        coefficients.eliminate_zeros()
        return coefficients

    @cached_property
    def intercepts(self) -> Floats:
        design = self.problem.design
        return self.base_intercept + self.record.betas @ np.append(-design.center * design.inverse_spread, 1.0)

    def _in_user_units(self, beta: Floats, positions: Indices) -> Floats:
        coefficients = beta * self.problem.design.inverse_spread[positions]
        penalty, schema = self.problem.penalty, self.data.schema
        for given, scaled in (self.options.penalty.lower, penalty.lower), (self.options.penalty.upper, penalty.upper):
            if given is not None:  # a coefficient on its bound equals it exactly, whatever scaling has rounded
                bounds = schema.per_feature(given, 0.0, "bounds")[self.columns[positions]]
                coefficients = np.where(beta == scaled[positions], bounds, coefficients)
        return coefficients

    def fit_at_point(self, point: int, lam: float | None = None) -> Fit:
        return self._fit(self.lambdas[point] if lam is None else lam, dense_row(self.record.betas, point))

    def solver(self) -> Callable[..., Fit]:
        """A function from λ to the exact fit, which is quicker when successive calls lie between the same points."""
        retracer = Retracer(self.problem, self.record)

        def solve(lam: float, after_jump: bool = False) -> Fit:
            try:
                return self._fit(lam, retracer.solve(lam, after_jump))
            except PathEnds:
                raise ValueError(
                    f"No fit at lam={lam:g} meets the tolerance, because the selected columns are too nearly "
                    "collinear there. Take one of the path's lambdas, or raise tol."
                ) from None

        return solve

    def _fit(self, lam: float, beta: Floats) -> Fit:
        penalty, held = self.problem.penalty, np.flatnonzero(beta[:-1])
        values = self._in_user_units(beta[held], held)
        scales = penalty.units[held] * self.problem.design.spread[held]
        on_bound = (beta[held] == penalty.lower[held]) | (beta[held] == penalty.upper[held])
        unpenalized = lam == 0 and not on_bound.any()
        return Fit(
            lam=float(lam),
            intercept=float(self.base_intercept + beta[-1] - self.problem.design.center[held] @ values),
            support=self.columns[held],
            values=values,
            predictor=self.predictor,
            fit_intercept=self.options.fit_intercept,
            penalty=None if unpenalized else self.options.penalty.name,
            penalty_curvature=penalty.derivatives(min(lam, self.lambdas[0]), beta)[1][held] * scales**2,
            training=self.data,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without what is cached
