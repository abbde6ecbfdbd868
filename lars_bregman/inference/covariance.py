"""The sandwich covariance (H + Σ)⁻¹ Ω (H + Σ)⁻¹ / n of a fit, and its parts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inference.columns import Columns
from lars_bregman.inference.likelihood import Likelihood
from lars_bregman.paths import Fit

FULL_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True, eq=False)
class Covariance:
    """All but `matrix` is on the standardized columns. See `sandwich` for `kind` and `clusters`."""

    fit: Fit
    kind: str
    columns: Columns
    clusters: Indices | None

    @cached_property
    def matrix(self) -> Floats:
        """The covariance of the intercept and the coefficients, in the units of X."""
        inverse = self.inverse_hessian if self.inverse_with_penalty is None else self.inverse_with_penalty
        bread = self.columns.to_user_units @ inverse
        covariance = bread @ self.meat @ bread.T
        return (covariance + covariance.T) / 2

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood.of(self.fit.loss, self.columns.data)

    @cached_property
    def eta(self) -> Floats:
        return self.columns.linear_predictor(self.columns.coefficients(self.fit.intercept, self.fit.values))

    @cached_property
    def hessian(self) -> Floats:
        return self.columns.gram(self.likelihood.curvatures(self.eta))

    @cached_property
    def inverse_hessian(self) -> Floats:
        if (inverse := _inverse(self.hessian)) is None:
            raise ValueError(
                "The Hessian of this fit is not positive definite, so it has no covariance. Drop columns that are "
                "collinear on these rows, choose a larger λ, or use lars_bregman.infer."
            )
        return inverse

    @cached_property
    def inverse_with_penalty(self) -> Floats | None:
        """(H + Σ)⁻¹, which does not exist where a SCAD or MCP path is about to jump."""
        bends = np.append(np.zeros(self.columns.first), self.fit.penalty_curvature) / self.columns.spread**2
        return _inverse(self.hessian + np.diag(bends))

    @cached_property
    def leverages(self) -> Floats:
        return self.likelihood.curvatures(self.eta) * self.columns.quadratic_forms(self.inverse_hessian)

    @cached_property
    def meat(self) -> Floats:
        """Ω/n, on the standardized columns."""
        likelihood, columns, eta = self.likelihood, self.columns, self.eta
        if self.kind == "model":
            return columns.gram(likelihood.score_variances(eta, likelihood.dispersion(eta, len(columns))))
        scores = likelihood.scores(eta)
        if self.kind == "HC3":
            if self.leverages.max() > FULL_LEVERAGE:
                raise ValueError(
                    f'kind="HC3" is undefined, because row {columns.data.rows[self.leverages.argmax()]} alone '
                    'determines a coefficient (its leverage is 1). Merge rare levels, or use kind="model".'
                )
            scores /= 1 - self.leverages
        if self.clusters is None:
            return columns.gram(scores**2)
        sums, n = columns.group_sums(scores, self.clusters), len(scores)
        correction = len(sums) / (len(sums) - 1) * ((n - 1) / (n - len(columns)) if self.kind == "HC0" else 1.0)
        return correction * (sums.T @ sums)

    def solves_score_equations(self, share: float) -> bool:
        """Whether each column's score is under this share of the rows' absolute scores, give or take rounding."""
        scores = self.likelihood.scores(self.eta)
        rounding = 1e-7 * np.abs(self.likelihood.curvatures(self.eta) * (self.eta - self.eta.mean())).sum()
        return bool(np.abs(self.columns.project(scores)).max(initial=0.0) <= share * np.abs(scores).sum() + rounding)


def _inverse(hessian: Floats) -> Floats | None:
    """None unless the matrix is positive definite."""
    sizes = np.sqrt(np.abs(hessian.diagonal()))
    scale = np.outer(sizes, sizes)
    if np.isfinite(hessian).all() and sizes.all():
        values, vectors = np.linalg.eigh(hessian / scale)
        if values.min(initial=1.0) > 1e-13:
            return (vectors / values) @ vectors.T / scale
    return None
