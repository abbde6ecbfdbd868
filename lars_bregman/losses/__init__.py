"""Bregman losses and their links. Pass one as `loss=`, by name or as an object."""

from lars_bregman.losses._lookup import from_dict, resolve
from lars_bregman.losses.base import Loss
from lars_bregman.losses.binary import Deviance, Exponential
from lars_bregman.losses.custom import Bregman, Quasi
from lars_bregman.losses.gaussian import Gaussian, Quadratic
from lars_bregman.losses.links import Link
from lars_bregman.losses.negative_binomial import NegativeBinomial
from lars_bregman.losses.tweedie import Gamma, Poisson, Tweedie

__all__ = [
    "Bregman",
    "Deviance",
    "Exponential",
    "Gamma",
    "Gaussian",
    "Link",
    "Loss",
    "NegativeBinomial",
    "Poisson",
    "Quadratic",
    "Quasi",
    "Tweedie",
    "from_dict",
    "resolve",
]
