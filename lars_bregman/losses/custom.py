"""Losses given as plain Python functions."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.losses._callables import ArrayFunction, Range, UserFunction, as_range, quiet
from lars_bregman.losses._checks import check_derivative, relevant_means, require
from lars_bregman.losses.base import Loss
from lars_bregman.losses.links import Link

_RANGE_REMEDY = "Correct the function, or check that y is within the range it is meant for."


class _CustomLoss(Loss):
    range_remedy = (
        "Correct or drop that row. The range follows from the link and from where the variance function is positive "
        "(mean_range= overrides it), without any end at which the loss is infinite."
    )

    def __init__(self, link: str | Link, mean_range: Range | None, **functions: UserFunction) -> None:
        declared = {} if mean_range is None else {"mean_range": as_range(mean_range)}
        super().__init__(link, **functions, **declared)

    @cached_property
    @quiet
    def mean_range(self) -> Range:  # type: ignore[override]
        """Unless declared, the real line cut at 0 and at 1 where the variance vanishes there."""
        low, high = -np.inf, np.inf
        for edge in (0.0, 1.0):
            below, at, above, further = self.variance(edge + np.array([-1, 0, 1, 2]) * 2.0**-30)
            if at > 0:
                continue
            if below > 0 and above > 0:
                # A mean can cross a zero of V only if 1 / V is integrable there.
                if further > 1.99 * above:
                    low, high = (edge, high) if edge == 0 else (low, edge)
            elif above > 0:
                low, high = edge, np.inf
            elif below > 0:
                high = edge
        return low, high

    @quiet
    def check_response(self, y: Floats, rows: Indices | None = None) -> None:
        super().check_response(y, rows)
        variance = self.variance(y)
        if (variance > 0).any():  # otherwise the function is at fault, which check_functions reports
            valid = (variance >= 0) | np.isin(y, self._response_range)
            self._require_rows(valid, y, rows, "where the variance function is not negative")

    @quiet
    def check_functions(self, y: Floats) -> None:
        self._check_at(relevant_means(y, self._reachable_means))
        super().check_functions(y)

    @abstractmethod
    def _check_at(self, mu: Floats) -> None: ...


class Quasi(_CustomLoss):
    """The negative quasi-likelihood of a variance function V: the integral of (y - s) / V(s) from mu to y.

    Parameters
    ----------
    variance : callable
        V, as an elementwise function of an array of means.
    link : str or Link, default "log"
    mean_range : (float, float), optional
        The interval of valid means. By default it ends at 0 or 1 if V vanishes there, and wherever V is not positive.

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import losses
    >>> loss = losses.Quasi(lambda mu: mu + mu**2 / 2)
    >>> loss.value(np.array([0.0, 1.0]), np.zeros(2)).round(4)
    array([0.8109, 0.    ])
    """

    variance_function: ArrayFunction

    def __init__(
        self, variance: Callable[[Floats], Any], link: str | Link = "log", *, mean_range: Range | None = None
    ) -> None:
        super().__init__(link, mean_range, variance_function=UserFunction(variance, "variance"))

    def variance(self, mu: Floats) -> Floats:
        return self.variance_function(mu)

    def _check_at(self, mu: Floats) -> None:
        variance = self.variance(mu)
        require((variance > 0) & np.isfinite(variance), mu, variance, "variance must be positive", _RANGE_REMEDY)


class Bregman(_CustomLoss):
    """The Bregman divergence of a concave function q: q(mu) - q(y) + (y - mu) q'(mu).

    Parameters
    ----------
    q, dq, d2q : callable
        q and its first two derivatives, as elementwise functions of an array of means.
    link : str or Link
    mean_range : (float, float), optional
        The interval of valid means. By default it follows from V = -1 / d2q, as for `Quasi`.

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import losses
    >>> brier = losses.Bregman(lambda mu: mu * (1 - mu), lambda mu: 1 - 2 * mu, lambda mu: -2, link="logit")
    >>> brier.value(np.array([0.0, 1.0]), np.zeros(2))
    array([0.25, 0.25])
    """

    q: ArrayFunction
    dq: ArrayFunction
    d2q: ArrayFunction

    def __init__(
        self,
        q: Callable[[Floats], Any],
        dq: Callable[[Floats], Any],
        d2q: Callable[[Floats], Any],
        link: str | Link,
        *,
        mean_range: Range | None = None,
    ) -> None:
        super().__init__(
            link, mean_range, q=UserFunction(q, "q"), dq=UserFunction(dq, "dq"), d2q=UserFunction(d2q, "d2q")
        )

    def variance(self, mu: Floats) -> Floats:
        return 1.0 / (0.0 - self.d2q(mu))  # subtracting from 0 makes V = +inf at either signed zero

    @quiet
    def generator(self, mu: Floats) -> Floats:
        mu = np.asarray(mu, dtype=float)
        q = self.q(mu)
        # At an end of the range, a formula such as mu * log(mu) needs its limit.
        undefined_end = np.isnan(q) & np.isin(mu, self.mean_range)
        if not undefined_end.any():
            return q
        centre = np.array([self._central_mean])
        tangent = self.q(centre)[0] + (mu - centre[0]) * self.dq(centre)[0]
        for end in np.unique(mu[undefined_end]):
            q = np.where(mu == end, tangent - super().value(np.array([end]), self.link(centre))[0], q)
        return q

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        mu = self.link.inverse(eta)
        terms = self.q(mu), -self.generator(y), (y - mu) * self.dq(mu)
        value = np.asarray(terms[0] + terms[1] + terms[2])
        # Integrate instead where the terms cancel, or the mean is rounded or out of range.
        low, high = self._divergence.ordinary_means
        limit_size = np.isnan(self.q(y)) * -self.d2q(np.array([self._central_mean]))  # q(y) is then an integral
        least = 1e-5 * sum(map(np.abs, terms)) + 1e-3 * limit_size
        accurate = (value > least) & (low < mu) & (mu < high) & (self.variance(mu) > 0)
        if not accurate.all():
            y, eta = np.broadcast_arrays(y, eta)
            value[~accurate] = super().value(y[~accurate], eta[~accurate])
        return value

    def _check_at(self, mu: Floats) -> None:
        values = {name: getattr(self, name)(mu) for name in ("q", "dq", "d2q")}
        for name, value in values.items():
            require(np.isfinite(value), mu, value, f"{name} must be finite", _RANGE_REMEDY)
        check_derivative(self.q, self.dq, mu, "dq is not the derivative of q")
        check_derivative(self.dq, self.d2q, mu, "d2q is not the derivative of dq")
        remedy = "If your generator is convex, negate q, dq and d2q."
        require(values["d2q"] < 0, mu, values["d2q"], "q must be strictly concave, so d2q must be negative", remedy)
