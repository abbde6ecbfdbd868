"""Losses whose variance is a power of the mean."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from lars_bregman._types import Floats
from lars_bregman.losses._callables import LARGEST_EXPONENT, POSITIVE, capped_exp, quiet
from lars_bregman.losses.base import Loss, log_ratio, positive_number
from lars_bregman.losses.links import LOG, Link, NamedLink


def _poisson_gradient(y: float, eta: float) -> float:
    return math.exp(eta) - y


class _PowerVariance(Loss):
    mean_range = POSITIVE
    range_remedy = 'Use loss="poisson" or losses.Tweedie(1.5) if y has zeros, and loss="gaussian" if it is negative.'
    power: float

    @property
    def _link_power(self) -> float | None:
        return self.link.power if isinstance(self.link, NamedLink) else None

    @property
    def is_convex(self) -> bool:
        return self._link_power is not None and 1 <= self.power + self._link_power <= 2

    def variance(self, mu: Floats) -> Floats:
        return np.asarray(mu, dtype=float) ** self.power

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        # In terms of log(mu / y), one formula covers every power and does not cancel for large y.
        log_mean, degree = self._log_mean(eta), 2 - self.power
        gap = log_mean - np.log(y)
        inside = y**degree * gap * (special.exprel(degree * gap) - special.exprel((degree - 1) * gap))
        at_zero = np.exp(degree * log_mean) / degree if degree > 0 else np.inf
        overflows = np.isfinite(gap) & np.isnan(inside)
        return np.where(y == 0, at_zero, np.where(overflows, np.inf, np.abs(inside)))

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not LOG:
            return super().gradient(y, eta)
        if self.power == 1.0:
            gradient = np.exp(eta)
            gradient -= y
            return gradient
        pull = eta * (1.0 - self.power)
        if self.power == 2.0:
            np.exp(pull, out=pull)
            pull *= y
            return np.subtract(1.0, pull, out=pull)
        gradient = pull + eta
        np.exp(gradient, out=gradient)
        np.minimum(pull, LARGEST_EXPONENT, out=pull)
        np.exp(pull, out=pull)
        pull *= y
        gradient -= pull
        return gradient

    @quiet
    def curvature(self, y: Floats, eta: Floats) -> Floats:
        link_power = self._link_power
        if link_power is None:
            return super().curvature(y, eta)
        log_mean, degree = self._log_mean(eta), 2 - self.power - link_power
        push = degree * capped_exp((degree - link_power) * log_mean)
        pull = (1 - degree) * y * capped_exp((degree - link_power - 1) * log_mean)
        return (push + pull) / (link_power**2 or 1.0)

    def _offset_intercepts(self, y: Floats, weights: Floats, offset: Floats) -> list[float]:
        if self.link is not LOG:
            return []
        return [log_ratio(weights * y, (1 - self.power) * offset, weights, (2 - self.power) * offset)]


class Tweedie(_PowerVariance):
    """Half the Tweedie deviance, with variance function mu**power.

    Parameters
    ----------
    power : float
        Positive. Between 1 and 2 it suits amounts with exact zeros, such as claim costs. From 2 on, y must be positive.
    link : str or Link, default "log"

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.Tweedie(1.5)
    Tweedie(power=1.5, link='log')
    """

    _is_storable = True

    def __init__(self, power: float, link: str | Link = "log") -> None:
        remedy = 'Claim costs usually take 1 < power < 2; for power 0 use losses.Gaussian(link="log").'
        super().__init__(link, power=positive_number(power, "power", remedy))


class Poisson(_PowerVariance):
    """Half the Poisson deviance, y log(y / mu) - y + mu. y need not be whole, so it is also the quasi-Poisson loss.

    Parameters
    ----------
    link : str or Link, default "log"

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.Poisson(link="sqrt").is_convex
    True
    """

    power = 1.0
    range_remedy = 'Correct or drop that row, or use loss="gaussian" for a response that can be negative.'
    _is_storable = True

    def __init__(self, link: str | Link = "log") -> None:
        super().__init__(link)

    @property
    def scalar_gradient(self) -> Callable[[float, float], float] | None:
        return _poisson_gradient if self.link is LOG and type(self) is Poisson else None


class Gamma(_PowerVariance):
    """Half the gamma deviance, y / mu - log(y / mu) - 1, for positive y.

    Parameters
    ----------
    link : str or Link, default "log"

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.Gamma(link="inverse")
    Gamma(link='inverse')
    """

    power = 2.0
    _is_storable = True

    def __init__(self, link: str | Link = "log") -> None:
        super().__init__(link)
