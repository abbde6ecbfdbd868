"""Helpers for calling array functions, the user's own among them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np

from lars_bregman._types import Floats

ArrayFunction = Callable[[Floats], Floats]
Range = tuple[float, float]
REAL_LINE: Range = (-np.inf, np.inf)
POSITIVE: Range = (0.0, np.inf)
UNIT_INTERVAL: Range = (0.0, 1.0)

# exp() of this is still finite, so that a factor of 0 cancels it.
LARGEST_EXPONENT = 709.0

P = ParamSpec("P")
R = TypeVar("R")


def quiet(function: Callable[P, R]) -> Callable[P, R]:
    """Silence NumPy's warnings in a function for which NaN and infinity are answers."""

    @functools.wraps(function)
    def silenced(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return silenced


def capped_exp(x: Floats) -> Floats:
    return np.exp(np.minimum(x, LARGEST_EXPONENT))


def as_range(mean_range: Any) -> Range:
    problem = f"mean_range must be a pair (low, high) with low < high, got {mean_range!r}."
    try:
        low, high = map(float, mean_range)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if not low < high:
        raise ValueError(problem)
    return low, high


@dataclass(frozen=True, repr=False)
class UserFunction:
    """A user's function, made to leave its argument alone and return a new float array of the same shape."""

    function: Callable[[Floats], Any]
    argument: str

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError(f"{self.argument} must be a function of an array, got {self.function!r}.")

    def __call__(self, x: Floats) -> Floats:
        x = np.array(x, dtype=float)
        if not x.size:  # np.vectorize refuses empty arrays
            return x
        try:
            result = np.asarray(self.function(x), dtype=float)
            return result if result.shape == x.shape else np.full(x.shape, result.item())
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self.argument} must take one NumPy array and return a number for each element, but: {error}. "
                "Write it with NumPy (np.log for math.log, np.where for if), or wrap it in np.vectorize."
            ) from error

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", repr(self.function))
