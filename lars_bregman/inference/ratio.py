"""The two parts of the divergence-ratio test: its condition, and the fit under the null hypothesis."""

from dataclasses import replace

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.inference.columns import Columns
from lars_bregman.inference.likelihood import Likelihood
from lars_bregman.losses import Exponential
from lars_bregman.paths import SeparationError
from lars_bregman.paths.relaxed import unpenalized_fit

_PROBABILITIES = np.linspace(0.1, 0.9, 5)


def require_bartlett_identity(likelihood: Likelihood, clustered: bool, dispersion_given: bool) -> float:
    """Raise where var(y) cannot be c V(μ). Return c for labels, which fix it, and 1 otherwise."""
    ratios = np.ones(1)
    if likelihood.on_labels or isinstance(likelihood.loss, Exponential):
        ratios = _PROBABILITIES * (1 - _PROBABILITIES) / likelihood.loss.variance(_PROBABILITIES)
    if np.ptp(ratios) > 1e-8 * ratios[0]:
        cause = f"{likelihood.loss!r} does not have the variance μ(1 − μ) of labels"
    elif clustered:
        cause = "clustered rows are not independent"
    elif likelihood.on_labels and np.ptp(likelihood.weights) > 1e-8 * likelihood.weights[0] and not dispersion_given:
        cause = "the variance of a label does not fall with its weight"
    else:
        return float(ratios[0])
    raise ValueError(f"divergence_ratio needs the Bartlett identity, which fails here because {cause}. Use wald.")


def restricted_minimum(likelihood: Likelihood, columns: Columns, matrix: Floats, values: Floats) -> Floats:
    """η at the least loss among the coefficients, in the user's units, that satisfy matrix @ β = values."""
    restrictions = matrix @ columns.to_user_units
    # An intercept that the hypothesis leaves alone is fitted as one, which gives every link a start in its domain.
    free = int(columns.first and not restrictions[:, 0].any())
    basis, triangle = np.linalg.qr(restrictions[:, free:].T, mode="complete")
    basis, rank = np.pad(basis, ((free, 0), (0, 0))), len(matrix)
    offset = columns.linear_predictor(basis[:, :rank] @ np.linalg.solve(triangle[:rank].T, values))
    X = columns.combine(basis[:, rank:].T).T
    try:
        fit = unpenalized_fit(replace(columns.data, offset=offset), X, likelihood.loss, bool(free))
    except SeparationError:
        raise SeparationError(
            "divergence_ratio needs the unpenalized fit, but the support separates the data. Use wald or infer."
        ) from None
    return offset + fit.intercept + X @ fit.coef
