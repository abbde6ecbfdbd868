"""The solved points of a path, held sparse."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.engine.problem import Point, Problem
from lars_bregman.engine.stopping import PathEnds


@dataclass(frozen=True)
class Record:
    """One row for each point, by falling λ; one column for each that was ever selected, the intercept last.

    Attributes
    ----------
    columns
        The design's index of each column.
    betas
        Coefficients on standardized columns.
    pieces
        The piece with which each coefficient arrived, counted from the one at 0.
    hopped, jumped
        Whether the point was reached by going downhill and not along a curve, and whether that led far.
    """

    lambdas: Floats
    columns: Indices
    betas: sparse.csr_array
    pieces: sparse.csr_array
    hopped: Mask
    jumped: Mask
    ending: PathEnds


class Recorder:
    """Collects points. `report` is told how far the path has come."""

    def __init__(self, problem: Problem, report: Callable[[float], None]) -> None:
        self._zero, self._intercept, self.report = problem.penalty.zero, problem.design.n_columns - 1, report
        self._arrivals: list[tuple[float, bool, bool]] = []
        self._entries: list[tuple[Any, Indices, Floats, NDArray[np.number]]] = []

    def add(self, points: list[Point], columns: Indices) -> None:
        if points:
            pieces = np.array([point.pieces for point in points]) - self._zero
            held = pieces != 0
            betas = np.array([point.beta for point in points])
            self._entries.append(
                (held.sum(axis=1), np.broadcast_to(columns, held.shape)[held], betas[held], pieces[held])
            )
            self._arrivals += [(point.lam, point.hopped, point.jumped) for point in points]

    def add_sparse(self, lam: float, columns: Indices, beta: Floats, pieces: Floats) -> None:
        """Add one point by the columns that are not at 0. Its pieces count from the one at 0."""
        self._entries.append(([len(columns)], columns, beta, pieces))
        self._arrivals.append((lam, False, False))
        self.report(lam)

    def finish(self, ending: PathEnds) -> Record:
        counts, columns, betas, pieces = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        used = np.zeros(self._intercept + 1, bool)
        used[columns] = used[self._intercept] = True
        layout = (np.cumsum(used) - 1)[columns], np.concatenate([[0], np.cumsum(counts)])
        shape = len(counts), np.count_nonzero(used)
        lambdas, hopped, jumped = map(np.array, zip(*self._arrivals, strict=True))
        return Record(
            lambdas=lambdas,
            columns=np.flatnonzero(used),
            betas=sparse.csr_array((betas, *layout), shape),
            pieces=sparse.csr_array((pieces.astype(np.int8), layout[0].copy(), layout[1]), shape),
            hopped=hopped,
            jumped=jumped,
            ending=PathEnds(ending.reason, ending.columns),  # without the traceback, which holds the design
        )
