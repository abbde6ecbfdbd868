"""Linear hypotheses about the coefficients of a fit, and the result of testing one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lars_bregman._types import Floats, Indices
from lars_bregman.paths import Fit
from lars_bregman.tables import INTERCEPT


@dataclass(frozen=True, repr=False)
class HypothesisTest:
    """A statistic that is χ² with `df` degrees of freedom under the null hypothesis.

    Attributes
    ----------
    name : str
    statistic : float
    df : int
    dispersion : float or None
        The c by which a divergence ratio was divided.

    Examples
    --------
    >>> from lars_bregman.inference import HypothesisTest
    >>> round(HypothesisTest("Wald", 3.841, 1).pvalue, 3)
    0.05
    """

    name: str
    statistic: float
    df: int
    dispersion: float | None = None

    @property
    def pvalue(self) -> float:
        return float(special.chdtrc(self.df, self.statistic))

    def __repr__(self) -> str:
        dispersion = "" if self.dispersion is None else f", dispersion={self.dispersion:.4g}"
        return (
            f"HypothesisTest({self.name}, statistic={self.statistic:.4g}, df={self.df}, "
            f"pvalue={self.pvalue:.3g}{dispersion})"
        )


def read_hypothesis(fit: Fit, A: Any, value: Any, spread: Floats) -> tuple[Floats, Floats]:
    """The matrix and right-hand side of Aβ = value. `spread` is that of each coefficient's column."""
    parts: list[Any] = [A] if isinstance(A, str | Mapping) or not isinstance(A, Iterable) else list(A)
    if parts and all(isinstance(part, str) for part in parts):
        positions = list(dict.fromkeys(position for name in parts for position in _positions(fit, name)))
        matrix = np.eye(len(spread))[positions]
    elif parts and all(isinstance(part, Mapping) for part in parts):
        matrix = np.array([_contrast(fit, part, len(spread)) for part in parts])
    else:
        matrix = np.atleast_2d(_finite(A, "A", "names, a mapping from names to numbers, or a matrix of numbers"))
        if matrix.ndim != 2 or matrix.shape[1] != len(spread) or not matrix.size:
            order = "the intercept and then " if fit.fit_intercept else ""
            raise ValueError(
                f"A has shape {np.shape(A)}, but needs at least one row and {len(spread)} columns, for {order}the "
                "support. To test whether columns are 0, give their names."
            )
    scaled = matrix / spread
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    if not lengths.all() or np.linalg.matrix_rank(scaled / lengths) < len(matrix):
        raise ValueError("A has a row that is zero or follows from the others. Remove that row.")
    values = _finite(value, "value", "a number, or one for each restriction")
    if values.shape not in ((), (len(matrix),)):
        raise ValueError(f"value has shape {values.shape}, but A makes {len(matrix)} restrictions. Give one for each.")
    return matrix, np.broadcast_to(values, len(matrix))


def _positions(fit: Fit, name: str) -> Indices:
    """Where a name stands among the coefficients. A factor's levels outside the support have none."""
    if name == INTERCEPT and fit.fit_intercept:
        return np.zeros(1, np.intp)
    positions = np.flatnonzero(np.isin(fit.support, fit.predictor.schema.indices([name], "A")))
    if not len(positions):
        raise ValueError(
            f"A names {name!r}, which is not in the support of this fit and so has no standard error. "
            "Use lars_bregman.infer, which tests every column."
        )
    return positions + fit.fit_intercept


def _contrast(fit: Fit, multipliers: Mapping[str, float], size: int) -> Floats:
    row = np.zeros(size)
    for name, multiplier in multipliers.items():
        row[_positions(fit, name)] += _finite(multiplier, "A", "a mapping from names to numbers")
    return row


def _finite(values: Any, argument: str, forms: str) -> Floats:
    try:
        return np.asarray_chkfinite(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{argument} must be {forms}, all finite, got {values!r}.") from None
