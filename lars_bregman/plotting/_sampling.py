"""The points of a path that a drawing needs: fewer where knots crowd, and more where a curve bends visibly."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.paths import Path

# As shares of the width or the height of the axes.
RESOLUTION = 1 / 1000
NARROW = 1 / 100  # no bend shows on a stretch this short, unless it is steep
STEEP = 1 / 20
WIDE = 1 / 25  # a longer stretch could be S-shaped, and pass through the middle of its chord


class Points(NamedTuple):
    """Solutions by falling λ, on the path's ever-selected columns, and whether each was reached by a jump."""

    lambdas: Floats
    values: sparse.csr_array
    jumped: Mask

    def take(self, rows: Indices) -> "Points":
        return Points(self.lambdas[rows], self.values[rows], self.jumped[rows])

    def signs_between(self) -> sparse.csr_array:
        """The sign of each coefficient on the way from each point to the next."""
        return (self.values[:-1].multiply(~self.jumped[1:, None]) + self.values[1:]).tocsr().sign()


# From values of λ and their rows of coefficients to places on the x axis, between 0 and 1.
Placing = Callable[[Floats, sparse.csr_array], Floats]


def solved_points(path: Path, units: Floats) -> Points:
    """The points that the path holds, with each coefficient multiplied by its column's unit."""
    curve = path.curve
    points = Points(curve.lambdas, curve.coefficients.multiply(units).tocsr(), curve.jumped)
    if path.grid is None:
        return points
    return Points(path.lambdas, points.values[path.points], np.zeros(len(path.lambdas), bool))


def thinned(points: Points, place: Placing) -> Points:
    """The first and the last of the points that share a pixel, and both sides of each jump."""
    pixels = np.floor(place(points.lambdas, points.values) / RESOLUTION)
    edges = np.concatenate([[True], (np.diff(pixels) != 0) | points.jumped[1:], [True]])
    return points.take(np.flatnonzero(edges[:-1] | edges[1:]))


def refined(path: Path, points: Points, units: Floats, place: Placing, lift: Callable[[Floats], Floats]) -> Points:
    """Add exact solutions until the chords between points cannot be told from the curves. `lift` is the y scale."""
    solve, height = path.curve.solver(), np.ptp(lift(np.append(points.values.data, 0.0)))
    added: list[tuple[float, Floats]] = []

    def between(top: "_Point", bottom: "_Point") -> Iterator[tuple[float, Floats]]:
        width, rise = abs(bottom.x - top.x), np.abs(bottom.row - top.row).max(initial=0.0)
        if width < RESOLUTION or rise <= RESOLUTION * height or (width < NARROW and rise < STEEP * height):
            return
        if top.lam - bottom.lam < 1e-6 * top.lam:
            return
        lam = float(np.sqrt(top.lam) * np.sqrt(bottom.lam) if bottom.lam else top.lam / 2)
        fit, row = solve(lam), np.zeros(len(units))
        row[path.curve.columns.searchsorted(fit.support)] = fit.values
        row *= units
        middle = _Point(lam, place(np.array([lam]), sparse.csr_array(row[None]))[0], lift(row))
        chord = top.row + (middle.x - top.x) / (bottom.x - top.x) * (bottom.row - top.row)
        yield lam, row
        if width > WIDE or np.abs(middle.row - chord).max() > 2 * RESOLUTION * height:
            yield from between(top, middle)
            yield from between(middle, bottom)

    ends = list(map(_Point, points.lambdas, place(points.lambdas, points.values), map(lift, points.values.toarray())))
    for k in np.flatnonzero(~points.jumped[1:]):
        added += between(ends[k], ends[k + 1])
    if not added:
        return points
    lambdas = np.append(points.lambdas, [lam for lam, _ in added])
    values = sparse.vstack([points.values, sparse.csr_array(np.array([row for _, row in added]))], format="csr")
    return Points(lambdas, values, np.pad(points.jumped, (0, len(added)))).take(np.argsort(-lambdas, kind="stable"))


class _Point(NamedTuple):
    lam: float
    x: float
    row: Floats
