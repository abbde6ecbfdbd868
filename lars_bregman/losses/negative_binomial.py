"""The negative binomial loss for overdispersed counts."""

from typing import Any

import numpy as np
from scipy import special

from lars_bregman._types import Floats
from lars_bregman.inputs.vectors import Rows, read_vector, read_weights, shared_index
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
        Positive, and held fixed; `estimate_size` gives one. It is R's `theta`, and 1 / `alpha` in statsmodels.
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

    @staticmethod
    def estimate_size(y: Any, mean: Any, sample_weight: Any = None) -> float:
        """The maximum likelihood size of counts y, given their means from another fit, such as a Poisson one.

        Parameters
        ----------
        y, mean : array
            With many columns, pass ``selection.out_of_fold``: fitted means hide some of the overdispersion.
        sample_weight : array, optional

        Examples
        --------
        >>> from lars_bregman import losses
        >>> round(losses.NegativeBinomial.estimate_size([0, 1, 2, 9], [3, 3, 3, 3]), 2)
        0.81
        """
        from scipy.optimize import minimize_scalar

        shared_index(y=y, mean=mean, sample_weight=sample_weight)
        n_rows = len(read_vector(y, "y")[0])
        if not n_rows or np.size(mean) not in (1, n_rows):
            raise ValueError(f"mean must hold one value for each of y, but they have {np.size(mean)} and {n_rows}.")
        weights, kept = read_weights(sample_weight, n_rows)
        y, mean = Rows(n_rows, kept).numbers(y, "y"), Rows(n_rows, kept).numbers(mean, "mean")
        Poisson().check_response(y, kept)
        if mean.min() <= 0 or not y.any():
            raise ValueError("mean must be positive, as from fit.predict, and y must hold a count above 0.")
        if weights @ ((y - mean) ** 2 - y) <= 0:  # the likelihood's slope in 1 / size, at 0
            raise ValueError('y is not overdispersed about mean, so the best size is infinite. Use loss="poisson".')

        def cost(log_size: float) -> float:
            size = np.exp(log_size)
            ways = -np.log(size + y) - special.betaln(size, y + 1)
            return float(weights @ (size * np.log1p(mean / size) + y * np.log1p(size / mean) - ways))

        return float(np.exp(minimize_scalar(cost, bounds=(-30, 30), method="bounded", options={"xatol": 1e-8}).x))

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
