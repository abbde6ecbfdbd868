"""Penalties that level off, so that large coefficients are not shrunk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lars_bregman._arguments import require_at_most, require_count, require_number
from lars_bregman.penalties.base import Penalty
from lars_bregman.penalties.pieces import Stretch

MOST_STEPS = 1000


@dataclass
class SCAD(Penalty):
    """The smoothly clipped absolute deviation: P′(t) = clip((aλw − ht)/(a − 1), 0, λw).

    The factor h is the loss's curvature at the intercept-only fit, or 1 under ``standardize=False``.

    Parameters
    ----------
    a : float above 2, default 3.7
    weights : array or mapping, optional
        The weight w of each column, as for `L1`.
    steps : int, optional
        By default every point is a fixed point of the local linear approximation. With a number, it is instead the
        result of that many steps from the lasso, on a grid of λ.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars, penalties
    >>> X, y = load_diabetes(return_X_y=True)
    >>> bregman_lars(X, y, loss="gaussian", penalty=penalties.SCAD(a=3)).at(20).support
    array([2, 3, 8])
    """

    a: float = 3.7
    weights: Any = None
    steps: int | None = None

    name = "scad"

    def __post_init__(self) -> None:
        require_number(self.a, "a", lambda a: 2 < a < np.inf, "a finite number above 2")
        _check_steps(self.steps)

    @property
    def shape(self) -> tuple[Stretch, ...]:
        a = self.a
        return Stretch(level=1.0, end=1.0), Stretch(level=a / (a - 1), bend=-1 / (a - 1), end=a), Stretch(level=0.0)


@dataclass
class MCP(Penalty):
    """The minimax concave penalty: P′(t) = max(λw − ht/gamma, 0), with h as for `SCAD`.

    Parameters
    ----------
    gamma : float above 1, default 3
    weights, steps
        As for `SCAD`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True)
    >>> bregman_lars(X, y, loss="gaussian", penalty="mcp").at(20).support
    array([2, 8])
    """

    gamma: float = 3.0
    weights: Any = None
    steps: int | None = None

    name = "mcp"

    def __post_init__(self) -> None:
        require_number(self.gamma, "gamma", lambda gamma: 1 < gamma < np.inf, "a finite number above 1")
        _check_steps(self.steps)

    @property
    def shape(self) -> tuple[Stretch, ...]:
        return Stretch(level=1.0, bend=-1 / self.gamma, end=self.gamma), Stretch(level=0.0)


def _check_steps(steps: int | None) -> None:
    if steps is not None:
        require_count(steps, "steps", 1)
        require_at_most(steps, MOST_STEPS, f"steps={steps}", "Leave steps out to iterate to the fixed point")
