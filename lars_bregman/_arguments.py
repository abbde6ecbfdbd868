"""Checks of scalar arguments."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np


def require_number(value: Any, argument: str, holds: Callable[[Any], bool], requirement: str, remedy: str = "") -> None:
    """Raise a ValueError unless `value` is a real number for which `holds` is true."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not holds(value):
        raise ValueError(f"{argument} must be {requirement}, got {value!r}. {remedy}".rstrip())


def require_count(value: Any, argument: str, least: int) -> None:
    require_number(
        value,
        argument,
        lambda n: isinstance(n, numbers.Integral) and int(n) >= least,
        f"an integer of at least {least}",
    )


def require_at_most(count: int, most: int, subject: str, remedy: str) -> None:
    """Refuse at once a size that would fill the memory or run for days."""
    if count > most:
        raise ValueError(f"{subject} is above the limit of {most:,}. {remedy}.")


def require_flag(value: Any, argument: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{argument} must be True or False, got {value!r}.")
