"""Tables and tests for a fit whose support is taken as fixed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from lars_bregman._arguments import require_number
from lars_bregman._types import Floats
from lars_bregman.inference.columns import Columns
from lars_bregman.inference.covariance import FULL_LEVERAGE, Covariance
from lars_bregman.inference.hypotheses import HypothesisTest, read_hypothesis
from lars_bregman.inference.ratio import require_bartlett_identity, restricted_minimum
from lars_bregman.inference.results import require_level
from lars_bregman.losses import Exponential
from lars_bregman.paths import Fit
from lars_bregman.tables import Table, coefficient_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = ("HC0", "HC3", "model")


def sandwich(
    fit: Fit,
    X: Any = None,
    y: Any = None,
    *,
    kind: str | None = None,
    clusters: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
) -> "Sandwich":
    """The covariance (H + Σ)⁻¹ Ω (H + Σ)⁻¹ / n of a fit's coefficients, usually reached as ``fit.sandwich()``.

    It holds for an unpenalized fit on a support fixed in advance, and for SCAD, MCP and adaptive weights under the
    oracle property. For statements that survive selection, use `lars_bregman.infer`.

    Parameters
    ----------
    fit : Fit
    X, y, sample_weight, offset : optional
        The training data, for a fit that no longer holds them.
    kind : {"HC0", "HC3", "model"}, optional
        Ω from the squared scores, from the scores divided by one minus their leverage, or from the model's variance.
        The default is "HC0". For the exponential loss it is "model", or "HC3" with clusters.
    clusters : array, optional
        A label for each row. Rows with one label may be correlated. With G clusters and k coefficients, HC0 is
        multiplied by G/(G − 1) · (n − 1)/(n − k), as in statsmodels and Stata.

    Returns
    -------
    Sandwich

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> errors = bregman_lars(X[["age", "bmi", "bp"]], y, loss="gaussian").at(0).sandwich()
    >>> errors.standard_errors.round(1)
    array([ 2.8, 59.7, 66.7, 67.1])
    """
    if kind is None:
        kind = "HC0" if not isinstance(fit.loss, Exponential) else "model" if clusters is None else "HC3"
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f'kind must be "HC0", "HC3" or "model", got {kind!r}.')
    if kind == "model" and clusters is not None:
        raise ValueError('kind="model" takes the rows to be independent. With clusters, use "HC0" or "HC3".')
    data = fit.support_data(X, y, sample_weight, offset)
    groups = None if clusters is None else data.groups(clusters, "clusters")
    if groups is not None and not groups.any():
        raise ValueError("clusters has one label for all rows, but a variance needs at least two clusters.")
    columns = Columns(data, fit.fit_intercept)
    if len(data.y) <= len(columns):
        raise ValueError(
            f"{len(data.y)} rows leave nothing to estimate the variance of {len(columns)} coefficients. "
            "Choose a larger λ, or use lars_bregman.infer."
        )
    parts = Covariance(fit, kind, columns, groups)
    if X is not None and fit.penalty is None and not parts.solves_score_equations(1e-3):
        raise ValueError(
            "X and y are not the data of this fit, whose scores on them do not sum to 0. Pass the training rows with "
            "their sample_weight and offset, or for new rows use fit.refit(X, y).sandwich()."
        )
    parts.matrix  # noqa: B018 (a singular Hessian should fail here, and not at first use)
    return Sandwich(fit, kind, parts)


@dataclass(frozen=True, eq=False, repr=False)
class Sandwich:
    """The result of `Fit.sandwich`. It holds the training rows of the support's columns, and so does its pickle.

    Every array lists the intercept first, if there is one, and then the support.

    Attributes
    ----------
    fit : Fit
    kind : str

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> errors = bregman_lars(X[["age", "bmi", "bp"]], y, loss="gaussian").at(0).sandwich()
    >>> errors.wald({"bmi": 1, "bp": -1})
    HypothesisTest(Wald, statistic=..., df=1, pvalue=...)
    """

    fit: Fit
    kind: str
    _parts: Covariance

    @property
    def names(self) -> tuple[str, ...]:
        return coefficient_table(self.fit).names

    @property
    def estimates(self) -> Floats:
        return coefficient_table(self.fit).estimates

    @property
    def covariance(self) -> Floats:
        """The covariance of `estimates`, in the units of X."""
        return self._parts.matrix

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0.0))

    def table(self, exponentiate: bool = False, level: float = 0.95) -> Table:
        """Estimates, standard errors, normal intervals and two-sided p-values; as ratios if `exponentiate`."""
        self._refuse_if_shrunken()
        require_level(level)
        estimates, errors = self.estimates, self.standard_errors
        margin = special.ndtri((1 + level) / 2) * errors
        with np.errstate(divide="ignore", invalid="ignore"):
            pvalues = 2 * special.ndtr(-np.abs(estimates / errors))
        table = replace(
            coefficient_table(self.fit),
            standard_errors=errors,
            lower=estimates - margin,
            upper=estimates + margin,
            pvalues=pvalues,
            level=level,
            notes=self._notes(),
        )
        return table.with_base_levels(self.fit.predictor.schema.factors).on_scale(self.fit.loss, exponentiate)

    def plot(self, exponentiate: bool = False, level: float = 0.95, **options: Any) -> "Axes":
        """Draw `table` as a forest plot."""
        return self.table(exponentiate, level).plot(**options)

    def wald(self, A: Any, value: Any = 0) -> HypothesisTest:
        """Test Aβ = value by the Wald statistic, which leaves the penalty's curvature out.

        Parameters
        ----------
        A : str, mapping, list of either, or matrix
            A name tests that coefficient, and a factor's name all its levels in the support. A mapping such as
            ``{"a": 1, "b": -1}`` is one contrast. A matrix has a column for each of `names`.
        value : float or array, default 0
        """
        self._refuse_if_shrunken()
        matrix, values = read_hypothesis(self.fit, A, value, self._parts.columns.spread)
        # Orthonormal restrictions keep the solve accurate whatever the columns' means and scales.
        basis, triangle = np.linalg.qr((matrix @ self._parts.columns.to_user_units).T)
        distance = np.linalg.solve(triangle.T, matrix @ self.estimates - values)
        bread = self._parts.inverse_hessian @ basis
        variances, axes = np.linalg.eigh(bread.T @ self._parts.meat @ bread)
        if variances[0] <= 1e-13 * variances[-1]:
            raise ValueError(
                f"The covariance of the {len(matrix)} restrictions in A is singular, as happens with too few clusters "
                "or with levels that one row determines. Test fewer restrictions."
            )
        return HypothesisTest("Wald", float(((distance @ axes) ** 2 / variances).sum()), len(matrix))

    def divergence_ratio(self, A: Any, value: Any = 0, dispersion: float | None = None) -> HypothesisTest:
        """Test Aβ = value by 2n/c times the rise in the least unpenalized loss on the support.

        It needs the variance of y to be c times the loss's variance function. See `wald` for `A` and `value`.

        Parameters
        ----------
        dispersion : float, optional
            c. By default it is 1 for the deviance on labels, and otherwise Pearson's estimate.
        """
        self._refuse_if_shrunken()
        matrix, values = read_hypothesis(self.fit, A, value, self._parts.columns.spread)
        if dispersion is not None:
            require_number(dispersion, "dispersion", lambda c: 0 < c < np.inf, "a positive, finite number")
        likelihood, columns = self._parts.likelihood, self._parts.columns
        scale = require_bartlett_identity(likelihood, self._parts.clusters is not None, dispersion is not None)
        eta = (
            self._parts.eta
            if self.fit.penalty is None
            else restricted_minimum(likelihood, columns, matrix[:0], values[:0])
        )
        dispersion = dispersion or scale * likelihood.dispersion(eta, len(columns))
        if not dispersion:
            raise ValueError("The fit is perfect, so the estimate of the dispersion is 0. Give dispersion=.")
        rise = likelihood.total(restricted_minimum(likelihood, columns, matrix, values)) - likelihood.total(eta)
        return HypothesisTest("divergence ratio", 2 * len(eta) * max(rise, 0.0) / dispersion, len(matrix), dispersion)

    def __repr__(self) -> str:
        return f"Sandwich({self.fit.predictor.target}, {self._method}, {len(self._parts.columns)} coefficients)"

    def _refuse_if_shrunken(self) -> None:
        if self._is_shrunken_lasso:
            raise ValueError(
                f"This lasso or elastic-net fit (λ = {self.fit.lam:g}) is shrunken or on a bound, so intervals and "
                "tests around it would be wrong. Use lars_bregman.infer, which stays valid after selection."
            )

    @cached_property
    def _is_shrunken_lasso(self) -> bool:
        return self.fit.penalty == "l1" and not self._parts.solves_score_equations(1e-6)

    @property
    def _method(self) -> str:
        clustered = "" if self._parts.clusters is None else f" on {self._parts.clusters.max() + 1:,} clusters"
        return f"{'model-based' if self.kind == 'model' else self.kind} standard errors{clustered}"

    def _notes(self) -> tuple[str, ...]:
        method = f"{self.fit.loss!r}, {len(self._parts.eta):,} rows; {self._method}."
        if self.fit.penalty in (None, "l1"):
            condition = "Valid if these columns were fixed in advance; after selection, use infer."
        else:
            condition = (
                f"Valid only under the oracle property, by which the {self.fit.penalty} penalty has found the true "
                "columns and does not shrink them; otherwise use infer."
            )
        if self._parts.inverse_with_penalty is None:
            method += " The path jumps here, so the penalty's curvature is left out."
        if self.kind == "HC0" and self._parts.leverages.max() > FULL_LEVERAGE:
            return method, condition, 'One row determines a coefficient, whose HC0 error is too small: see "model".'
        return method, condition
