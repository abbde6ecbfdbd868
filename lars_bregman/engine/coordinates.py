"""Kernels of coordinate descent on compressed columns. Coefficients end with the intercept."""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from lars_bregman._compile import kernel, subroutine
from lars_bregman._types import Floats, Indices
from lars_bregman.design import Compressed

# A column's slope is λ·(level·sign β + ridge·β), for β between the bounds.
TERM = np.dtype([(name, "f8") for name in ("level", "ridge", "lower", "upper")])
Terms = NDArray[np.void]
NEGLIGIBLE = 0.6  # the share of the tolerance below which a coefficient is left alone


class Local(NamedTuple):
    """The rows' curvatures, and each column's moments under them. A negative `diagonal` is yet to be found."""

    curvatures: Floats
    weighted: Floats  # the columns' values times the curvatures
    sums: Floats
    diagonal: Floats
    moving: Indices  # scratch


@subroutine
def _dot(columns: Compressed, j: int, vector: Floats) -> float:
    total = 0.0
    for k in range(uint64(columns.starts[j]), uint64(columns.starts[j + uint64(1)])):
        total += columns.values[k] * vector[columns.rows[k]]
    return total


@subroutine
def _residual(term: np.record, lam: float, value: float, gradient: float) -> float:
    """The size of the criterion's smallest subgradient in one coefficient."""
    smooth, kink = gradient + lam * term.ridge * value, lam * term.level
    if value == 0.0 and abs(smooth) <= kink:
        return 0.0
    if value != 0.0 and term.lower < value < term.upper:
        return abs(smooth + np.copysign(kink, value))
    upwards = -smooth - (kink if value >= 0.0 else -kink) if value < term.upper else 0.0
    downwards = smooth - (kink if value <= 0.0 else -kink) if value > term.lower else 0.0
    return max(upwards, downwards, 0.0)


@kernel
def extrapolate(terms: Terms, beta: Floats, trend: Floats, fall: float) -> None:
    """Move `beta` along its trend, but not past 0 or a bound."""
    for j in range(len(beta)):
        value = min(max(beta[j] + fall * trend[j], terms[j].lower), terms[j].upper)
        beta[j] = value if value * beta[j] > 0.0 else 0.0


@kernel
def divide(order: Indices, beta: Floats, gradient: Floats, lam: float, entry: Floats, divided: Indices) -> int:
    """Put the columns to watch at the start of `divided` and the others at its end. Returns how many are watched."""
    first, last = 0, len(order) - 1
    for j in order:
        divided[first] = divided[last] = j
        watched = (beta[j] != 0.0) | (abs(gradient[j]) >= lam * entry[j])
        first, last = first + watched, last - 1 + watched
    return first


@kernel
def combine(columns: Compressed, beta: Floats, fitted: Floats) -> None:
    """Set `fitted` to Zβ."""
    starts, rows, values, means = columns
    constant = beta[-1]
    for j in range(uint64(len(means))):
        constant -= means[j] * beta[j]
    for i in range(uint64(len(fitted))):
        fitted[i] = constant
    for j in range(len(means)):
        if beta[j] != 0.0:
            value = beta[j]
            for k in range(uint64(starts[j]), uint64(starts[j + 1])):
                fitted[rows[k]] += value * values[k]


@kernel
def measure(
    columns: Compressed, terms: Terms, lam: float, beta: Floats, scores: Floats, listed: Indices, gradient: Floats
) -> float:
    """Set the gradient of the listed columns and of the intercept. Returns their largest error."""
    gradient[-1] = total = scores.sum()
    error = _residual(terms[-1], lam, beta[-1], total)
    for i in range(len(listed)):
        j = uint64(listed[i])
        gradient[j] = _dot(columns, j, scores) - columns.means[j] * total
        error = max(error, _residual(terms[j], lam, beta[j], gradient[j]))
    return error if abs(total) < np.inf else np.inf


@kernel
def sweep(
    columns: Compressed,
    terms: Terms,
    lam: float,
    tolerance: float,
    beta: Floats,
    scores: Floats,
    local: Local,
    listed: Indices,
    budget: float,
) -> float:
    """Minimize the local quadratic plus the penalty over the listed coefficients. Returns what is left of `budget`.

    The intercept follows each move at its best value, which shifts every score by a multiple of its curvature; that
    is kept as one number. After a sweep of all, only those that moved are visited, until they have come to rest.
    """
    starts, rows, values, means = columns
    curvatures, weighted, sums, diagonal, moving = local
    per_curvature = 1.0 / curvatures.sum() if terms[-1].upper > 0.0 else 0.0
    for j in listed:
        if diagonal[j] >= 0.0:
            continue
        first = second = 0.0
        for k in range(uint64(starts[j]), uint64(starts[j + 1])):
            weighted[k] = values[k] * curvatures[rows[k]]
            first, second = first + weighted[k], second + values[k] * weighted[k]
        sums[j], diagonal[j] = first, second - first * first * per_curvature
    shift = -scores.sum() * per_curvature
    count = 0
    while budget > 0.0:
        whole = count == 0
        visits, count, worst = len(listed) if whole else count, 0, 0.0
        for visit in range(visits):
            j = uint64(listed[visit] if whole else moving[visit])
            term, gradient = terms[j], _dot(columns, j, scores) + shift * sums[j]
            residual = _residual(term, lam, beta[j], gradient)
            if residual > NEGLIGIBLE * tolerance:
                pull = diagonal[j] * beta[j] - gradient
                value = np.copysign(max(abs(pull) - lam * term.level, 0.0), pull) / (diagonal[j] + lam * term.ridge)
                value = min(max(value, term.lower), term.upper)
                move, beta[j] = value - beta[j], value
                for k in range(uint64(starts[j]), uint64(starts[j + uint64(1)])):
                    scores[rows[k]] += move * weighted[k]
                shift -= move * sums[j] * per_curvature
                beta[-1] += move * means[j]
                moving[count], count, worst = j, count + 1, max(worst, residual)
        budget -= visits + 1
        if whole and worst < tolerance:
            break
        count *= worst > tolerance
    beta[-1] += shift
    return budget
