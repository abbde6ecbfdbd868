"""The interface of a loss, with a default for everything but its variance function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lars_bregman._arguments import require_number
from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.losses._callables import REAL_LINE, UNIT_INTERVAL, ArrayFunction, Range, quiet
from lars_bregman.losses._checks import check_link, relevant_means
from lars_bregman.losses._divergence import Divergence
from lars_bregman.losses.links import LOG, Link, NamedLink, resolve_link


class Loss(ABC):
    """A Bregman divergence Q(y, mu) with a link, seen as a function of the linear predictor eta.

    A subclass defines `variance` and sets `mean_range` and `default_link`. Closed forms of `value`, `gradient` and
    `curvature` are optional and faster. These three take float arrays, y of shape (n,) and eta of shape (n,) or (B, n),
    and give NaN where eta is outside the link's domain or the mean outside its range. Losses are immutable.

    Parameters
    ----------
    link : str or Link, optional
        "identity", "log", "logit", "probit", "cloglog", "inverse", "sqrt", or your own.
    **parameters
        A subclass's constants. They become attributes, and take part in equality and the repr.

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import losses
    >>> class Secant(losses.Loss):
    ...     def variance(self, mu):
    ...         return 1 + mu**2
    >>> Secant().gradient(np.array([0.0, 3.0]), np.array([1.0, 1.0]))
    array([ 0.5, -1. ])
    """

    default_link: ClassVar[str] = "identity"
    range_remedy: ClassVar[str] = "Correct or drop that row, or choose a loss whose range holds it."
    mean_range: Range = REAL_LINE  # the open interval on which the variance function holds
    link: Link
    parameters: tuple[tuple[str, Any], ...]

    def __init__(self, link: str | Link | None = None, **parameters: Any) -> None:
        link = resolve_link(self.default_link if link is None else link)
        vars(self).update(parameters, link=link, parameters=tuple(parameters.items()))

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def is_quadratic(self) -> bool:
        """Whether Q is exactly quadratic in eta."""
        return False

    @property
    def is_convex(self) -> bool:
        """Whether the curvature is known never to be negative."""
        return False

    @property
    def is_binary(self) -> bool:
        """Whether the mean is a probability, so that y may be two labels."""
        return self._reachable_means == UNIT_INTERVAL

    @abstractmethod
    def variance(self, mu: Floats) -> Floats:
        """The variance function V = -1/q''."""

    @quiet
    def value(self, y: Floats, eta: Floats) -> Floats:
        """The loss Q of each row, which is 0 where the mean equals y."""
        return self._divergence.value(y, eta)

    def gradient(self, y: Floats, eta: Floats) -> Floats:
        """dQ/deta. For speed it leaves NumPy's warnings about overflow and NaN to the caller."""
        return self._divergence.gradient(y, eta)

    def gradient_for(self, y: Floats) -> ArrayFunction:
        """`gradient` as a function of eta alone, with the work that depends only on y done once."""
        return partial(self.gradient, y)

    @property
    def scalar_gradient(self) -> Callable[[float, float], float] | None:
        """Optionally, `gradient` for one row as a module-level function for numba, which speeds up small fits."""
        return None

    @quiet
    def curvature(self, y: Floats, eta: Floats) -> Floats:
        """The observed second derivative of Q in eta, which is negative where Q is not convex."""
        return self._divergence.curvature(y, eta)

    @quiet
    def generator(self, mu: Floats) -> Floats:
        """The concave function q that generates the loss. It is defined up to an affine function."""
        mu = np.asarray(mu, dtype=float)
        return -self.value(mu.ravel(), self.link(np.full(mu.size, self._central_mean))).reshape(mu.shape)

    def check_response(self, y: Floats, rows: Indices | None = None) -> None:
        """Raise a ValueError for the first y outside the loss's range. `rows` holds the row numbers to report."""
        (low, high), (has_low, has_high) = self._response_range, self._allows_ends
        valid = (y >= low if has_low else y > low) & (y <= high if has_high else y < high)
        interval = f"{'[' if has_low else '('}{low:g}, {high:g}{']' if has_high else ')'}"
        self._require_rows(valid, y, rows, f"in {interval}")

    @quiet
    def check_functions(self, y: Floats) -> None:
        """Raise a ValueError if functions that the user wrote are invalid or inconsistent over the range of y."""
        if not isinstance(self.link, NamedLink):
            check_link(self.link, relevant_means(y, self._reachable_means))

    @quiet
    def starting_intercept(self, y: Floats, weights: Floats, offset: Floats) -> float:
        """An intercept with a finite gradient, at or near the intercept-only fit. The weights sum to 1."""
        mean = self._mean_response(y, weights)
        target, centre = self.link(np.array([mean, self._central_mean]))
        least, most = offset.min(), offset.max()
        # Where the link has a bounded domain, the later guesses keep the extreme offsets inside it.
        guesses = [target - weights @ offset, target - least, target - most, centre - (least + most) / 2]
        if least < most:
            guesses[:0] = self._offset_intercepts(y, weights, offset)
        for intercept in guesses:
            if np.isfinite(intercept) and np.isfinite(self.gradient(y, intercept + offset)).all():
                return float(intercept)
        raise ValueError(
            f"No intercept was found that keeps every mean in the range of {self!r}, with offset running from "
            f"{least:g} to {most:g}. Give offset on the scale of the link, or choose another link."
        )

    @quiet
    def escape(self, y: Floats) -> NDArray[np.int8]:
        """For each row, the direction of eta (-1 or +1) in which its loss falls for ever, or 0 if there is none."""
        low, high = self._reachable_means
        ends = self.link(np.array([low, high]))
        # A pole that rounding misses, as in tan(pi / 2), counts as infinite.
        at_low, at_high = np.where(np.abs(ends) > 1e15, np.sign(ends), 0)
        return (at_low * (y <= low) + at_high * (y >= high)).astype(np.int8)

    def to_dict(self) -> dict[str, Any]:
        """A JSON-safe description for `losses.from_dict`. Of a loss that is the user's code it keeps no formula."""
        if not isinstance(self.link, NamedLink):
            raise ValueError(
                f"{self!r} cannot be saved, because its link is Python code and predictions need it. "
                "Use a link that has a name, or pickle the fit."
            )
        # Read from the class itself, so that a user's subclass of a built-in loss is not saved as that loss.
        parameters = dict(self.parameters) if vars(type(self)).get("_is_storable") else None
        return {"name": self.name, "parameters": parameters, "link": self.link.name, "is_binary": self.is_binary}

    def _offset_intercepts(self, y: Floats, weights: Floats, offset: Floats) -> list[float]:
        """Guesses at the intercept that allow for a varying offset."""
        return [log_ratio(weights * y, 0 * offset, weights, offset)] if self.link is LOG else []

    def _mean_response(self, y: Floats, weights: Floats) -> float:
        (low, high), counted = self._reachable_means, y[weights > 0]
        mean, least, most = float(weights @ y), counted.min(), counted.max()
        if low < mean < high and low < most and least < high:
            return mean
        if least < most:
            cause = f"The mean of y is {mean:g}, outside the range ({low:g}, {high:g}) of the fitted means"
        else:
            cause = "y has only one class" if self.is_binary else f"Every y is {least:g}"
        raise ValueError(
            f"{cause}, so no finite intercept exists for {self!r}. "
            "Check y and sample_weight: the rows of positive weight must include other outcomes."
        )

    def _require_rows(self, valid: Mask, y: Floats, rows: Indices | None, requirement: str) -> None:
        if not valid.all():
            i = np.argmin(valid)
            row = i if rows is None else rows[i]
            raise ValueError(f"y must be {requirement} for {self!r}, but row {row} is {y[i]}. {self.range_remedy}")

    def _mean(self, eta: Floats) -> Floats:
        """The mean, and NaN where it is out of range."""
        mu = self.link.inverse(eta)
        return np.where((self.mean_range[0] < mu) & (mu < self.mean_range[1]), mu, np.nan)

    def _log_mean(self, eta: Floats) -> Floats:
        return eta if self.link is LOG else np.log(self._mean(eta))

    @cached_property
    def _divergence(self) -> Divergence:
        return Divergence(self.variance, self.mean_range, self.link)

    @cached_property
    def _reachable_means(self) -> Range:
        lows, highs = zip(self.mean_range, self.link.mean_range, strict=True)
        if max(lows) >= min(highs):
            raise ValueError(f"The link of {self!r} reaches no mean in {self.mean_range}. Choose another link.")
        return max(lows), min(highs)

    @property
    def _central_mean(self) -> float:
        low, high = self._reachable_means
        return (low + high) / 2 if np.isfinite(high - low) else min(max(0.0, low + 1), high - 1)

    @property
    def _response_range(self) -> Range:
        return UNIT_INTERVAL if self.is_binary else self.mean_range

    @cached_property
    def _allows_ends(self) -> list[bool]:
        """Whether y may equal each end of its range, which it may if its loss is finite there."""
        centre = self.link(np.array([self._central_mean]))
        return [
            bool(np.isfinite(end) and not np.isinf(self.value(np.array([end], dtype=float), centre)[0]))
            for end in self._response_range
        ]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Losses are immutable: to set {name}, pass it to Loss.__init__ as a keyword.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Losses are immutable: {name} cannot be deleted.")

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached."""
        return dict(self.parameters, link=self.link, parameters=self.parameters)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (self.parameters, self.link) == (other.parameters, other.link)

    def __hash__(self) -> int:
        return hash((type(self), self.parameters, self.link))

    def __repr__(self) -> str:
        link = self.link.name if isinstance(self.link, NamedLink) else self.link
        arguments = ", ".join(f"{name}={value!r}" for name, value in (*self.parameters, ("link", link)))
        return f"{type(self).__name__}({arguments})"


def log_ratio(top: Floats, top_exponent: Floats, bottom: Floats, bottom_exponent: Floats) -> float:
    """log(sum(top * exp(top_exponent)) / sum(bottom * exp(bottom_exponent))), without overflow."""

    def log_sum(factor: Floats, exponent: Floats) -> float:
        factor, exponent = factor[factor != 0], exponent[factor != 0]
        return exponent.max() + np.log(factor @ np.exp(exponent - exponent.max()))

    return log_sum(top, top_exponent) - log_sum(bottom, bottom_exponent)


def positive_number(value: Any, argument: str, remedy: str) -> float:
    require_number(value, argument, lambda number: 0 < number < np.inf, "a positive, finite number", remedy)
    return float(value)
