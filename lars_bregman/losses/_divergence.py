"""The value and derivatives of a Bregman loss, from its variance function and link alone.

The gradient is (mu - y) * weight, with weight = (dmu/deta) / V(mu). Its integral is the value.
"""

from functools import cached_property

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.losses._calculus import differentiate, integrate
from lars_bregman.losses._callables import POSITIVE, UNIT_INTERVAL, ArrayFunction, Range
from lars_bregman.losses.links import IDENTITY, LOG, LOGIT, Link, ProbabilityLink

# Beyond these the mean or V rounds, underflows or overflows, so V is continued as a power law.
_LEAST_PROBABILITY = 2.0**-80
_LEAST_COMPLEMENT = 2.0**-44
_LARGEST_LOG_MEAN = 60.0

_ACCURATE_COMPLEMENT = 2.0**-16  # above this, subtracting the mean from 1 leaves 11 digits
_LARGEST_WEIGHT = 1e300  # finite, so that a residual of 0 gives a gradient of 0
_TAIL_START = 30.0  # this far out on the log or logit scale, the gradient is exponential to 13 digits


class Divergence:
    """The loss with this variance function, which holds on `mean_range`, under this link."""

    def __init__(self, variance: ArrayFunction, mean_range: Range, link: Link) -> None:
        self.variance, self.mean_range, self.link = variance, mean_range, link
        # Between these means the plain formula is valid and accurate.
        low, high = mean_range
        if isinstance(link, ProbabilityLink):
            low, high = max(low, _LEAST_PROBABILITY), min(high, 1 - _ACCURATE_COMPLEMENT)
        elif link is LOG:
            low, high = max(low, np.exp(-_LARGEST_LOG_MEAN)), min(high, np.exp(_LARGEST_LOG_MEAN))
        self.ordinary_means = low, high

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        link, (low, high) = self.link, self.ordinary_means
        mu = link.inverse(eta)
        variance = self.variance(mu)
        slope = mu if link is LOG else mu * (1.0 - mu) if link is LOGIT else link.inverse_derivative(eta)
        gradient = mu - y
        gradient *= slope
        gradient /= variance
        if mu.size and not (low < mu.min() and mu.max() < high and variance.min() > 0):
            far = ~((low < mu) & (mu < high) & (variance > 0))
            gradient[far] = self._residual(np.broadcast_to(y, far.shape)[far], eta[far]) * self._weight(eta[far])
        return gradient

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        shape = np.broadcast(y, eta).shape
        y, eta = (np.broadcast_to(array, shape).ravel() for array in (y, eta))
        residual, slope = self._residual(y, eta), self.link.inverse_derivative(eta)
        scale = np.abs(eta) + np.fmin(np.abs(residual / slope), 1 + np.abs(y))
        weight_slope = differentiate(self._weight, eta, scale, self.link.inverse_derivative)
        return (slope * self._weight(eta) + residual * weight_slope).reshape(shape)

    def value(self, y: Floats, eta: Floats) -> Floats:
        """Integrate on the scale that stretches the range of means over the whole line, where no end is singular."""
        link = self.link
        if isinstance(link, ProbabilityLink):
            end = link.log_mean(eta) - link.log_complement(eta)
            stretch: Link = LOGIT
        else:
            stretch = {UNIT_INTERVAL: LOGIT, POSITIVE: LOG}.get(self.mean_range, IDENTITY)
            end = eta if link is stretch else stretch(link.inverse(eta))
        end = np.where(np.isnan(self._weight(eta)), np.nan, end)
        y, end = np.broadcast_arrays(y, end)
        stretched = self if link is stretch else Divergence(self.variance, self.mean_range, stretch)
        return stretched._integrate_gradient(y.ravel(), end.ravel()).reshape(end.shape)

    def _integrate_gradient(self, y: Floats, eta: Floats) -> Floats:
        start, tail = self.link(y), np.zeros(y.size)
        edge = np.flatnonzero(np.isinf(start))
        outward = np.sign(start[edge])
        start[edge] = outward * (np.maximum(outward * eta[edge], 0) + _TAIL_START)
        height = np.abs(self.gradient(y[edge], start[edge]))
        decay = np.log(height / np.abs(self.gradient(y[edge], start[edge] + outward)))
        tail[edge] = np.where(height < np.finfo(float).tiny, 0.0, np.where(decay <= 1e-9, np.inf, height / decay))
        return np.maximum(tail + integrate(lambda rows, t: self.gradient(y[rows], t), start, eta), 0.0)

    def _residual(self, y: Floats, eta: Floats) -> Floats:
        if isinstance(self.link, ProbabilityLink):
            return (1 - y) * self.link.inverse(eta) - y * np.exp(self.link.log_complement(eta))
        return self.link.inverse(eta) - y

    def _precision(self, mu: Floats) -> Floats:
        """1 / V, and NaN where the mean is out of range."""
        (low, high), variance = self.mean_range, self.variance(mu)
        return np.where((low < mu) & (mu < high) & (variance > 0), 1 / variance, np.nan)

    def _weight(self, eta: Floats) -> Floats:
        if isinstance(self.link, ProbabilityLink):
            return np.minimum(self._probability_weight(self.link, eta), _LARGEST_WEIGHT)
        if self.link is LOG:
            return np.minimum(self._log_weight(eta), _LARGEST_WEIGHT)
        return self.link.inverse_derivative(eta) * self._precision(self.link.inverse(eta))

    def _log_weight(self, eta: Floats) -> Floats:
        anchor = np.clip(eta, -_LARGEST_LOG_MEAN, _LARGEST_LOG_MEAN)
        mu = np.exp(anchor)
        weight = mu * self._precision(mu)
        beyond = np.abs(eta - anchor)
        if not (beyond > 0).any():
            return weight
        inner = np.exp(anchor - np.sign(eta - anchor))
        growth = np.round(np.log(weight / (inner * self._precision(inner))), 12)
        return np.where(beyond > 0, weight * np.exp(growth * beyond), weight)

    def _probability_weight(self, link: ProbabilityLink, eta: Floats) -> Floats:
        """Evaluate V at a mean that a float can hold, and carry it to the true mean by V's power law at that end."""
        anchor = np.clip(link.inverse(eta), _LEAST_PROBABILITY, 1 - _LEAST_COMPLEMENT)
        at_zero, at_one = self._end_powers
        carry = np.where(
            anchor < 0.5,
            at_zero * (link.log_mean(eta) - np.log(anchor)),
            at_one * (link.log_complement(eta) - np.log1p(-anchor)),
        )
        return (link.rise(eta) + link.fall(eta)) * self._bernoulli_ratio(anchor) * np.exp(carry)

    def _bernoulli_ratio(self, mu: Floats) -> Floats:
        return mu * (1 - mu) * self._precision(mu)

    @cached_property
    def _end_powers(self) -> Floats:
        """The powers of mu near 0, and of 1 - mu near 1, that the Bernoulli ratio follows."""
        outer, inner = (
            self._bernoulli_ratio(np.array([k * _LEAST_PROBABILITY, 1 - k * _LEAST_COMPLEMENT])) for k in (1, 16)
        )
        return np.nan_to_num(np.round(np.log2(inner / outer) / 4, 11))
