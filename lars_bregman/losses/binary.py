"""Losses for labels and proportions."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from lars_bregman._types import Floats
from lars_bregman.losses._callables import LARGEST_EXPONENT, UNIT_INTERVAL, ArrayFunction, capped_exp, quiet
from lars_bregman.losses.base import Loss, log_ratio
from lars_bregman.losses.links import IDENTITY, LOG, LOGIT, PROBIT, Link, ProbabilityLink, logistic, logistic_density


def _are_labels(y: Floats) -> bool:
    return bool(((y == 0) | (y == 1)).all())


def _logistic_gradient(y: float, eta: float) -> float:
    return 1.0 / (1.0 + math.exp(-eta)) - y


def _exponential_gradient(y: float, eta: float) -> float:
    root_odds = math.exp(max(-LARGEST_EXPONENT, min(0.5 * eta, LARGEST_EXPONENT)))
    return 0.5 * ((1.0 - y) * root_odds - y / root_odds)


class _BinaryLoss(Loss):
    mean_range = UNIT_INTERVAL
    range_remedy = (
        'This loss is for two classes or proportions: use loss="poisson" for counts, '
        'and loss="gamma" for positive amounts such as exponential waiting times.'
    )

    def __init__(self, link: str | Link = "logit") -> None:
        super().__init__(link)

    def _log_probabilities(self, eta: Floats) -> tuple[Floats, Floats]:
        """log(mu) and log(1 - mu)."""
        if isinstance(self.link, ProbabilityLink):
            return self.link.log_mean(eta), self.link.log_complement(eta)
        log_mean = self._log_mean(eta)
        return log_mean, np.where(log_mean < 0, np.log(-np.expm1(log_mean)), np.nan)


class Deviance(_BinaryLoss):
    """The Bernoulli loss -y log(mu) - (1 - y) log(1 - mu), less its value at mu = y.

    Parameters
    ----------
    link : str or Link, default "logit"

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import losses
    >>> losses.Deviance(link="probit").value(np.array([1.0, 0.5]), np.zeros(2)).round(3)
    array([0.693, 0.   ])
    """

    _is_storable = True

    @property
    def is_convex(self) -> bool:
        return isinstance(self.link, ProbabilityLink) or self.link is LOG or self.link is IDENTITY

    @property
    def scalar_gradient(self) -> Callable[[float, float], float] | None:
        return _logistic_gradient if self.link is LOGIT and type(self) is Deviance else None

    def variance(self, mu: Floats) -> Floats:
        return mu * (1.0 - mu)

    def generator(self, mu: Floats) -> Floats:
        return special.entr(mu) + special.entr(1.0 - mu)

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        log_mean, log_complement = self._log_probabilities(eta)
        return np.maximum(-y * log_mean - (1 - y) * log_complement - self.generator(y), 0.0)

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        link = self.link
        if link is LOGIT:
            gradient = logistic(eta)
            gradient -= y
            return gradient
        if isinstance(link, ProbabilityLink):
            return (1.0 - y) * link.fall(eta) - y * link.rise(eta)
        return super().gradient(y, eta)

    def gradient_for(self, y: Floats) -> ArrayFunction:
        if self.link is not PROBIT or not _are_labels(y):
            return super().gradient_for(y)
        sign = 1.0 - 2.0 * y  # by symmetry, each row needs only one of the two terms
        return lambda eta: sign * PROBIT.fall(sign * eta)

    @quiet
    def curvature(self, y: Floats, eta: Floats) -> Floats:
        link = self.link
        if link is LOGIT:
            return logistic_density(eta) * np.ones_like(y)
        if isinstance(link, ProbabilityLink):
            return (1 - y) * link.fall_growth(eta) + y * link.rise_decay(eta)
        if link is LOG:
            return np.where(eta < 0, (1 - y) * np.exp(eta) / np.expm1(eta) ** 2, np.nan)
        return super().curvature(y, eta)


class Exponential(_BinaryLoss):
    """The loss of AdaBoost, y exp(-eta/2) + (1 - y) exp(eta/2), less its value at mu = y.

    Parameters
    ----------
    link : str or Link, default "logit"
        Under another link, the log odds of the mean stand for eta in the formula.

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import losses
    >>> losses.Exponential().gradient(np.array([0.0, 1.0]), np.zeros(2))
    array([ 0.5, -0.5])
    """

    _is_storable = True

    @property
    def is_convex(self) -> bool:
        return self.link is LOGIT

    @property
    def scalar_gradient(self) -> Callable[[float, float], float] | None:
        return _exponential_gradient if self.link is LOGIT and type(self) is Exponential else None

    def variance(self, mu: Floats) -> Floats:
        return 2.0 * (mu * (1.0 - mu)) ** 1.5

    def generator(self, mu: Floats) -> Floats:
        return 2.0 * np.sqrt(mu * (1.0 - mu))

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        log_odds = eta if self.link is LOGIT else np.subtract(*self._log_probabilities(eta))
        return (np.sqrt(y) * capped_exp(-log_odds / 4) - np.sqrt(1 - y) * capped_exp(log_odds / 4)) ** 2

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not LOGIT:
            return super().gradient(y, eta)
        root_odds = eta * 0.5
        np.minimum(root_odds, LARGEST_EXPONENT, out=root_odds)
        np.maximum(root_odds, -LARGEST_EXPONENT, out=root_odds)
        np.exp(root_odds, out=root_odds)
        gradient = (1.0 - y) * root_odds
        gradient -= np.divide(y, root_odds, out=root_odds)
        gradient *= 0.5
        return gradient

    def gradient_for(self, y: Floats) -> ArrayFunction:
        if self.link is not LOGIT or not _are_labels(y):
            return super().gradient_for(y)
        half_sign = 0.5 - y

        def gradient(eta: Floats) -> Floats:
            margin = half_sign * eta
            np.exp(margin, out=margin)
            margin *= half_sign
            return margin

        return gradient

    @quiet
    def curvature(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not LOGIT:
            return super().curvature(y, eta)
        return (y * capped_exp(-eta / 2) + (1 - y) * capped_exp(eta / 2)) / 4

    def _offset_intercepts(self, y: Floats, weights: Floats, offset: Floats) -> list[float]:
        if self.link is not LOGIT:
            return super()._offset_intercepts(y, weights, offset)
        return [log_ratio(weights * y, -offset / 2, weights * (1 - y), offset / 2)]
