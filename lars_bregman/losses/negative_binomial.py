"""The negative binomial loss for overdispersed counts."""

import numpy as np
from scipy import special

from lars_bregman._types import Floats
from lars_bregman.losses._callables import POSITIVE, quiet
from lars_bregman.losses.base import Loss, positive_number
from lars_bregman.losses.links import LOG, Link, logistic_density
from lars_bregman.losses.tweedie import Poisson

_SATURATED = 500.0  # from this eta on, the gradient equals its limit


class NegativeBinomial(Loss):
    """Half the negative binomial deviance, with variance function mu + mu**2 / size.

    Parameters
    ----------
    size : float
        Positive, and held fixed. It is R's `theta`, and 1 / `alpha` in statsmodels.
    link : str or Link, default "log"

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.NegativeBinomial(size=2).variance(4.0)
    12.0
    """

    mean_range = POSITIVE
    range_remedy = Poisson.range_remedy
    size: float
    _is_storable = True

    def __init__(self, size: float, link: str | Link = "log") -> None:
        super().__init__(link, size=positive_number(size, "size", 'For an infinite size use loss="poisson".'))

    @property
    def name(self) -> str:
        return "negative_binomial"

    @property
    def is_convex(self) -> bool:
        return self.link is LOG

    def variance(self, mu: Floats) -> Floats:
        return mu + mu**2 / self.size

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        # A binomial divergence between the odds y / size and mu / size, which does not cancel for large y or size.
        observed, fitted = np.log(y / self.size), self._log_mean(eta) - np.log(self.size)
        successes = np.where(y == 0, 0.0, y * (special.log_expit(observed) - special.log_expit(fitted)))
        failures = self.size * (special.log_expit(-observed) - special.log_expit(-fitted))
        return np.maximum(successes + failures, 0.0)

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not LOG:
            return super().gradient(y, eta)
        mu = np.minimum(eta, _SATURATED)
        np.exp(mu, out=mu)
        gradient = mu - y
        mu += self.size
        gradient /= mu
        gradient *= self.size
        return gradient

    @quiet
    def curvature(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not LOG:
            return super().curvature(y, eta)
        return (y + self.size) * logistic_density(eta - np.log(self.size))
