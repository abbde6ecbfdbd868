"""Numerical integrals and derivatives, for all rows at once."""

from collections.abc import Callable

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.losses._callables import ArrayFunction

Integrand = Callable[[Indices, Floats], Floats]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_TOLERANCE = 1e-10
_MOST_HALVINGS = 70
_MOST_PANELS = 32  # a row with more unsettled panels than this is chasing rounding noise
_BLOCK_ROWS = 2048
_STEP = 1e-3  # balances rounding against the truncation error of a fourth-order difference


def integrate(integrand: Integrand, start: Floats, end: Floats) -> Floats:
    """Integrate from each start to its end by adaptive Gauss-Legendre quadrature.

    `integrand(rows, t)` gets one column of points `t` for each of `rows`.
    """
    total = np.empty(start.size)
    for first in range(0, start.size, _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        total[block] = _integrate_block(integrand, first, start[block], end[block] - start[block])
    return total


def _integrate_block(integrand: Integrand, first: int, start: Floats, width: Floats) -> Floats:
    def panels(rows: Indices, start: Floats, width: Floats) -> Floats:
        return _WEIGHTS @ integrand(first + rows, start + np.outer((_NODES + 1) / 2, width)) * (width / 2)

    n = start.size
    rows = np.arange(n)
    total = panels(rows, start, width)
    coarse = total.copy()
    for _ in range(_MOST_HALVINGS):
        width = width / 2
        left, right = panels(rows, start, width), panels(rows, start + width, width)
        change = np.where(np.isinf(coarse), 0.0, left + right - coarse)
        total += np.bincount(rows, change, n)
        split = np.abs(change) > _TOLERANCE * np.abs(total[rows])
        split &= np.bincount(rows, split, n)[rows] <= _MOST_PANELS
        if not split.any():
            break
        rows, coarse = np.tile(rows[split], 2), np.concatenate([left[split], right[split]])
        start, width = np.concatenate([start[split], (start + width)[split]]), np.tile(width[split], 2)
    return total


def differentiate(function: ArrayFunction, x: Floats, scale: Floats, companion: ArrayFunction) -> Floats:
    """The derivative at each x, by a step that is small beside `scale` and barely moves either function."""
    step = _STEP * scale
    centres = function(x), companion(x)
    rows = np.flatnonzero(np.isfinite(centres[0]))
    for _ in range(_MOST_HALVINGS):
        ends = x[rows] + np.outer([-2, 2], step[rows])
        small = np.ones(rows.size, dtype=bool)
        for f, centre in zip((function, companion), centres, strict=True):
            small &= (np.abs(f(ends) - centre[rows]) <= 8 * _STEP * np.abs(centre[rows])).all(axis=0)
        rows = rows[~small]
        if not rows.size:
            break
        step[rows] /= 8
    step = (x + step) - x  # exactly representable beside x
    near, far = (function(x + k * step) - function(x - k * step) for k in (1, 2))
    is_noise = np.abs(far) <= 8 * np.finfo(float).eps * np.abs(centres[0])
    return np.where(is_noise, 0.0, (8 * near - far) / (12 * step))
