"""Squared-error losses."""

from typing import ClassVar

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.losses._callables import quiet
from lars_bregman.losses.base import Loss
from lars_bregman.losses.links import IDENTITY, Link


class _SquaredError(Loss):
    factor: ClassVar[float]  # the second derivative in the mean

    def __init__(self, link: str | Link = "identity") -> None:
        super().__init__(link)

    @property
    def is_quadratic(self) -> bool:
        return self.link is IDENTITY

    @property
    def is_convex(self) -> bool:
        return self.link is IDENTITY

    def variance(self, mu: Floats) -> Floats:
        return np.full(np.shape(mu), 1 / self.factor)

    def generator(self, mu: Floats) -> Floats:
        return -self.factor / 2 * np.square(mu)

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        return self.factor / 2 * (self.link.inverse(eta) - y) ** 2

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not IDENTITY:
            return super().gradient(y, eta)
        gradient = eta - y
        if self.factor != 1.0:
            gradient *= self.factor
        return gradient

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        if self.link is not IDENTITY:
            return super().curvature(y, eta)
        return np.full(np.broadcast(y, eta).shape, self.factor)


class Gaussian(_SquaredError):
    """Half the squared error, (y - mu)**2 / 2, as in glmnet and scikit-learn.

    Parameters
    ----------
    link : str or Link, default "identity"

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.Gaussian(link="log")
    Gaussian(link='log')
    """

    factor = 1.0
    _is_storable = True


class Quadratic(_SquaredError):
    """The squared error (y - mu)**2. Its path is that of `Gaussian` with lambda doubled.

    Parameters
    ----------
    link : str or Link, default "identity"
        With "logit" the loss is the Brier score.

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.Quadratic(link="logit").is_binary
    True
    """

    factor = 2.0
    _is_storable = True
