"""Read knots and events off the solved points of a path."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse

from lars_bregman._types import Indices
from lars_bregman.engine.record import Record
from lars_bregman.engine.resume import dense_row
from lars_bregman.paths.curve import Curve
from lars_bregman.paths.fit import Fit

Kind = Literal["enters", "leaves", "changes penalty piece", "jumps"]


@dataclass(frozen=True)
class Event:
    """Something that happens at a knot.

    Attributes
    ----------
    lam : float
    feature : str or None
        The name of the column; None for a jump, which is followed by an event for each column that it changes.
    kind : {"enters", "leaves", "changes penalty piece", "jumps"}
        Reaching or leaving a bound is a change of piece.
    column : int or None
        The index of the column.
    fit : Fit or None
        For a jump, the fit after it.
    """

    lam: float
    feature: str | None
    kind: Kind
    column: int | None = None
    fit: Fit | None = field(default=None, compare=False, repr=False)


def pieces_below(record: Record) -> sparse.csr_array:
    """For each point but the last, the piece of each coefficient on the way down to the next."""
    below = record.pieces[1:]
    if not (record.hopped & ~record.jumped).any():
        return below
    # A coefficient that a hop takes to 0 is still selected on the way there.
    lingering = (record.betas[:-1] != 0) > (below != 0)
    return below + record.pieces[:-1].multiply(lingering).multiply(~record.jumped[1:, None])


def knot_points(record: Record, below: sparse.csr_array) -> Indices:
    """The points at which something happens. The first always counts."""
    changed = np.diff((below[1:] != below[:-1]).indptr) > 0
    return np.flatnonzero(np.concatenate([[True], changed | record.jumped[2:]]))


def list_events(curve: Curve, below: sparse.csr_array, points: Indices) -> Iterator[Event]:
    before = dense_row(curve.record.pieces, 0)[:-1]
    for point in points[points < below.shape[0]]:
        lam, after = float(curve.lambdas[point]), dense_row(below, point)[:-1]
        if curve.jumped[point + 1]:
            yield Event(lam, None, "jumps", fit=curve.solver()(lam, after_jump=True))
        for position in np.flatnonzero(before != after):
            column = int(curve.columns[position])
            kind: Kind = "enters" if not before[position] else "changes penalty piece" if after[position] else "leaves"
            yield Event(lam, curve.data.schema.feature_names[column], kind, column)
        before = after
