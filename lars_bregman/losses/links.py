"""Links between the mean and the linear predictor."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lars_bregman._types import Floats
from lars_bregman.losses._callables import (
    POSITIVE,
    REAL_LINE,
    UNIT_INTERVAL,
    ArrayFunction,
    Range,
    UserFunction,
    as_range,
    capped_exp,
)

# From this many elements on, four vectorized NumPy calls beat one call of SciPy's scalar expit.
_LONG_ARRAY = 900


@dataclass(frozen=True, repr=False)
class Link:
    """A monotone map from the mean to the linear predictor. Calling it applies the map.

    Parameters
    ----------
    function, inverse, inverse_derivative : callable
        Elementwise functions of an array: eta from mu, mu from eta, and dmu/deta from eta.
        `inverse` returns NaN where eta is outside the link's domain.
    name : str
        Shown in summaries.
    mean_range : (float, float)
        The open interval of means that the link reaches.

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import losses
    >>> loglog = losses.Link(
    ...     function=lambda mu: -np.log(-np.log(mu)),
    ...     inverse=lambda eta: np.exp(-np.exp(-eta)),
    ...     inverse_derivative=lambda eta: np.exp(-eta - np.exp(-eta)),
    ...     name="loglog",
    ...     mean_range=(0, 1),
    ... )
    >>> losses.Deviance(link=loglog)
    Deviance(link=Link('loglog'))
    """

    function: ArrayFunction
    inverse: ArrayFunction
    inverse_derivative: ArrayFunction
    name: str = "custom"
    mean_range: Range = REAL_LINE

    def __post_init__(self) -> None:
        for field in ("function", "inverse", "inverse_derivative"):
            object.__setattr__(self, field, UserFunction(getattr(self, field), f"The link's {field}"))
        object.__setattr__(self, "mean_range", as_range(self.mean_range))

    def __call__(self, mu: Any) -> Floats:
        return self.function(np.asarray(mu, dtype=float))

    def __repr__(self) -> str:
        return f"Link({self.name!r})"


@dataclass(frozen=True, repr=False)
class NamedLink(Link):
    """A built-in link. Each exists once, also after pickling or copying, so `is` identifies it."""

    power: float | None = None  # eta = mu**power, with 0 for the logarithm

    def __post_init__(self) -> None:
        """Built-in functions need no wrapping."""

    def __reduce__(self) -> tuple[Callable[[str], Link], tuple[str]]:
        return resolve_link, (self.name,)


@dataclass(frozen=True, repr=False, kw_only=True)
class ProbabilityLink(NamedLink):
    """A link onto (0, 1), with forms that stay accurate where the mean rounds to 0 or 1."""

    log_mean: ArrayFunction
    log_complement: ArrayFunction  # log(1 - mu)
    rise: ArrayFunction  # the derivative of log(mu) in eta
    fall: ArrayFunction  # the derivative of -log(1 - mu)
    rise_decay: ArrayFunction  # the derivative of -rise
    fall_growth: ArrayFunction  # the derivative of fall


def _positive(x: Floats) -> Floats:
    return np.where(np.greater(x, 0), x, np.nan)


def logistic(eta: Floats) -> Floats:
    eta = np.asarray(eta)
    if eta.size < _LONG_ARRAY:
        return special.expit(eta)
    mu = np.multiply(eta, -1.0)
    with np.errstate(over="ignore"):
        np.exp(mu, out=mu)
    mu += 1.0
    return np.divide(1.0, mu, out=mu)


def logistic_density(eta: Floats) -> Floats:
    odds = np.exp(-np.abs(eta))
    return odds / (1.0 + odds) ** 2


def _normal_hazard(eta: Floats) -> Floats:
    return np.sqrt(2 / np.pi) / special.erfcx(eta * np.sqrt(0.5))


def _normal_hazard_growth(eta: Floats) -> Floats:
    hazard = _normal_hazard(eta)
    return np.where(eta > 1e3, 1 - 1 / eta**2, hazard * (hazard - eta))  # the difference cancels far out


def _cloglog_log_mean(eta: Floats) -> Floats:
    rate = capped_exp(eta)
    return np.where(eta < 0, eta + np.log(special.exprel(-rate)), np.log1p(-np.exp(-rate)))


def _cloglog_rise(eta: Floats) -> Floats:
    return 1.0 / special.exprel(capped_exp(eta))


def _cloglog_rise_decay(eta: Floats) -> Floats:
    rate, rise = capped_exp(eta), _cloglog_rise(eta)
    return rise * np.where(rate < 1e-3, rate / 2 + rate**2 / 12, rate + rise - 1)  # the series avoids cancellation


IDENTITY = NamedLink(
    lambda mu: mu * 1.0, lambda eta: eta * 1.0, lambda eta: np.ones(np.shape(eta)), "identity", power=1
)
LOG = NamedLink(np.log, np.exp, np.exp, "log", POSITIVE, power=0)
INVERSE = NamedLink(
    lambda mu: 1 / mu, lambda eta: 1 / _positive(eta), lambda eta: -1 / _positive(eta) ** 2, "inverse", POSITIVE, -1
)
SQRT = NamedLink(np.sqrt, lambda eta: _positive(eta) ** 2, lambda eta: 2 * _positive(eta), "sqrt", POSITIVE, 0.5)
LOGIT = ProbabilityLink(
    special.logit,
    logistic,
    logistic_density,
    "logit",
    UNIT_INTERVAL,
    log_mean=special.log_expit,
    log_complement=lambda eta: special.log_expit(-eta),
    rise=lambda eta: logistic(-eta),
    fall=logistic,
    rise_decay=logistic_density,
    fall_growth=logistic_density,
)
PROBIT = ProbabilityLink(
    special.ndtri,
    special.ndtr,
    lambda eta: np.exp(-0.5 * eta**2) / np.sqrt(2 * np.pi),
    "probit",
    UNIT_INTERVAL,
    log_mean=special.log_ndtr,
    log_complement=lambda eta: special.log_ndtr(-eta),
    rise=lambda eta: _normal_hazard(-eta),
    fall=_normal_hazard,
    rise_decay=lambda eta: _normal_hazard_growth(-eta),
    fall_growth=_normal_hazard_growth,
)
CLOGLOG = ProbabilityLink(
    lambda mu: np.log(-np.log1p(-mu)),
    lambda eta: -np.expm1(-capped_exp(eta)),
    lambda eta: np.exp(eta - capped_exp(eta)),
    "cloglog",
    UNIT_INTERVAL,
    log_mean=_cloglog_log_mean,
    log_complement=lambda eta: -capped_exp(eta),
    rise=_cloglog_rise,
    fall=capped_exp,
    rise_decay=_cloglog_rise_decay,
    fall_growth=capped_exp,
)

LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG, INVERSE, SQRT)}


def unknown_name(argument: str, given: object, known: Iterable[str], alternative: str) -> ValueError:
    names = list(known)
    close = difflib.get_close_matches(given.lower(), names, n=1) if isinstance(given, str) else []
    suggestion = f" Did you mean {close[0]!r}?" if close else ""
    choices = ", ".join(map(repr, names))
    return ValueError(f"{argument}={given!r} is not a known {argument}.{suggestion} Use {choices}, or {alternative}.")


def resolve_link(link: str | Link) -> Link:
    if isinstance(link, Link):
        return link
    if isinstance(link, str) and link in LINKS:
        return LINKS[link]
    raise unknown_name("link", link, LINKS, "your own losses.Link(function, inverse, inverse_derivative)")
