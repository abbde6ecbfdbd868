"""The main entry point."""

from typing import Any

from lars_bregman.losses import Loss
from lars_bregman.paths.options import read_problem
from lars_bregman.paths.path import Path
from lars_bregman.paths.training import Training
from lars_bregman.penalties import Penalty


def bregman_lars(
    X: Any,
    y: Any,
    loss: str | Loss,
    penalty: str | Penalty = "l1",
    *,
    sample_weight: Any = None,
    offset: Any = None,
    unpenalized: Any = None,
    categorical: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    lambdas: Any = None,
    lambda_min_ratio: float | None = None,
    max_features: int | None = None,
    tol: float = 1e-7,
    progress: bool | None = None,
) -> Path:
    """Trace the solution of a penalized Bregman divergence for every λ, with each knot located exactly.

    The criterion is Σ vᵢ Q(yᵢ, F⁻¹(oᵢ + b₀ + xᵢᵀβ)) + Σ P(sⱼ ∣βⱼ∣; λwⱼ), with row weights v that sum to 1, offsets o,
    link F, column scales s and penalty weights w. Coefficients are reported in the units of X.

    Parameters
    ----------
    X : array, sparse matrix, data frame, memory map or Dask array
        One row for each case. Text and categorical columns become indicators.
    y : array or series
        The response. A binary loss takes any two labels, or proportions.
    loss : str or Loss
        "gaussian", "quadratic", "deviance" (or "logistic", "binomial"), "exponential", "poisson" (or
        "quasipoisson"), "gamma", or an object from `lars_bregman.losses`.
    penalty : str or Penalty, default "l1"
        "l1", "adaptive", "scad", "mcp", or an object from `lars_bregman.penalties`.
    sample_weight : array, optional
        Row weights. A weight of 0 removes the row.
    offset : array or float, optional
        A known part of the linear predictor, such as the log of the exposure.
    unpenalized : names or indices, optional
        Columns that are in every model, without a penalty.
    categorical : names, indices or mapping, optional
        Further columns to treat as factors. A mapping gives each one's base level.
    fit_intercept : bool, default True
    standardize : bool, default True
        Whether sⱼ is the weighted standard deviation of column j (its root mean square without an intercept) or 1.
    lambdas : array, optional
        Solve at these values only, and locate no knots.
    lambda_min_ratio : float, optional
        Stop at this share of λ_max. By default the path runs to λ = 0 if the solution stays finite.
    max_features : int, optional
        Stop before more than this many penalized columns are selected. By default 3,000, with a warning if that binds.
    tol : float, default 1e-7
        The largest error in the optimality conditions, relative to λ, or to 0.001 λ_max where λ is smaller.
    progress : bool, optional
        Whether to show a progress bar. By default it appears after three seconds.

    Returns
    -------
    Path

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> path = bregman_lars(X, y, loss="exponential", lambda_min_ratio=0.05)
    >>> path.knots[:2].round(4)
    array([0.3968, 0.3657])
    """
    data, options = read_problem(
        X,
        y,
        loss,
        penalty,
        sample_weight=sample_weight,
        offset=offset,
        unpenalized=unpenalized,
        categorical=categorical,
        fit_intercept=fit_intercept,
        standardize=standardize,
        lambdas=lambdas,
        lambda_min_ratio=lambda_min_ratio,
        max_features=max_features,
        tol=tol,
        progress=progress,
    )
    path = Training(data, options).path()
    path.warn_of_early_end()
    return path
