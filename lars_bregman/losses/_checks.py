"""Checks that functions written by a user agree with each other."""

import numpy as np

from lars_bregman._types import Floats, Mask
from lars_bregman.losses._calculus import integrate
from lars_bregman.losses._callables import ArrayFunction, Range
from lars_bregman.losses.links import Link

# Denser towards the ends, and off round numbers, at which a valid function may have a kink.
_FRACTIONS = np.sin(np.linspace(0.03, 1.53, 16)) ** 2
_TOLERANCE = 1e-6


def relevant_means(y: Floats, mean_range: Range) -> Floats:
    """Means strictly between the least and the greatest response: the loss of some row passes through each."""
    low, high = np.clip([y.min(), y.max()], *mean_range)
    mu = np.unique(low + (high - low) * _FRACTIONS)
    return mu[(mean_range[0] < mu) & (mu < mean_range[1])]


def require(holds: Mask, mu: Floats, values: Floats, claim: str, remedy: str) -> None:
    if not holds.all():
        i = np.argmin(holds)
        raise ValueError(f"{claim}, but gives {values[i]:.6g} at mu = {mu[i]:.6g}. {remedy}")


def check_derivative(function: ArrayFunction, derivative: ArrayFunction, x: Floats, claim: str) -> None:
    """Compare the function's increments with integrals of its derivative, which needs no step size."""
    values, slopes = function(x), np.abs(derivative(x))
    increments = np.diff(values)
    integrals = integrate(lambda _, t: derivative(t), x[:-1], x[1:])
    size = np.abs(increments) + np.abs(np.diff(x)) * np.minimum(slopes[:-1], slopes[1:])
    agrees = np.abs(increments - integrals) <= _TOLERANCE * size + 1e-13 * np.abs(values[1:])
    if not agrees.all():
        i = np.argmin(agrees)
        raise ValueError(
            f"{claim}: from {x[i]:.6g} to {x[i + 1]:.6g} it integrates to {integrals[i]:.6g}, "
            f"while the function changes by {increments[i]:.6g}. Check its sign and constant factors."
        )


def check_link(link: Link, mu: Floats) -> None:
    eta = link(mu)
    remedy = "If the link does not reach this mean, give its mean_range."
    require(np.isfinite(eta), mu, eta, "The link's function must be finite", remedy)
    back = link.inverse(eta)
    returns = np.abs(back - mu) <= _TOLERANCE * np.abs(mu).max(initial=0.0)
    require(returns, mu, back, "The link's inverse must undo its function", "Correct one of the two.")
    claim = "The link's inverse_derivative is not the derivative of its inverse"
    check_derivative(link.inverse, link.inverse_derivative, eta, claim)
