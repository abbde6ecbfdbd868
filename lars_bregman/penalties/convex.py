"""The lasso and its convex relatives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lars_bregman._arguments import require_flag, require_number
from lars_bregman.penalties.base import Penalty
from lars_bregman.penalties.pieces import Stretch


@dataclass
class L1(Penalty):
    """The lasso, weighted or not, and the elastic net: P′(t) = λw (l1_ratio + (1 − l1_ratio) t).

    Parameters
    ----------
    weights : array or mapping, optional
        The weight w of each column, used as given. 0 leaves a column unpenalized and ``inf`` excludes it.
        Columns that a mapping does not name get 1.
    l1_ratio : float in (0, 1], default 1
        Below 1, the elastic net as scikit-learn defines it.
    lower, upper : float, array or mapping, optional
        Bounds on the coefficients, in the units of X. They must include 0.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars, penalties
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = bregman_lars(X, y, loss="gaussian", penalty=penalties.L1(lower=0))
    >>> path.at(0).support
    array([2, 3, 7, 8, 9])
    """

    weights: Any = None
    l1_ratio: float = 1.0
    lower: Any = None
    upper: Any = None

    name = "l1"

    def __post_init__(self) -> None:
        require_number(self.l1_ratio, "l1_ratio", lambda ratio: 0 < ratio <= 1, "above 0 and at most 1")

    @property
    def shape(self) -> tuple[Stretch, ...]:
        return (Stretch(level=self.l1_ratio, ridge=1 - self.l1_ratio),)


@dataclass
class AdaptiveL1(Penalty):
    """Weighted L1 in which each weight is the inverse size of a one-column fit with the L1 penalty κ.

    A column whose one-column fit is 0 is excluded. The weights are in `Path.penalty_weights`.

    Parameters
    ----------
    kappa : float, optional
        The penalty of the one-column fits. By default `tune` searches for it, and `bregman_lars` takes a tenth of
        the largest marginal score.
    intercept : bool, default True
        Whether each one-column fit starts from the null fit and has an intercept of its own. If False it has only
        the offset and the raw column, as Zhang, Jiang and Chai (2010) print it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars, penalties
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = bregman_lars(X, y, loss="gaussian", penalty=penalties.AdaptiveL1(kappa=20))
    >>> path.penalty_weights[:4].round(3)
    array([  inf,   inf, 0.04 , 0.071])
    """

    kappa: float | None = None
    intercept: bool = True

    name = "adaptive"

    def __post_init__(self) -> None:
        if self.kappa is not None:
            require_number(self.kappa, "kappa", lambda kappa: 0 <= kappa < np.inf, "a finite number of at least 0")
        require_flag(self.intercept, "intercept")

    @property
    def shape(self) -> tuple[Stretch, ...]:
        return (Stretch(level=1.0),)
