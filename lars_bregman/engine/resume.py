"""Solve again from stored coefficients: between the points of a path, or under new penalty weights."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from lars_bregman._types import Floats, Indices
from lars_bregman.engine.conditions import locate
from lars_bregman.engine.descent import assess
from lars_bregman.engine.problem import Problem
from lars_bregman.engine.record import Record
from lars_bregman.engine.settle import settle
from lars_bregman.engine.stopping import PathEnds
from lars_bregman.engine.working_set import WorkingSet
from lars_bregman.penalties.pieces import Stretch


def dense_row(matrix: sparse.csr_array, row: int) -> Floats:
    values, held = np.zeros(matrix.shape[1]), slice(matrix.indptr[row], matrix.indptr[row + 1])
    values[matrix.indices[held]] = matrix.data[held]
    return values


class Retracer:
    """Solves at any λ inside a recorded path. Calls that stay on one stretch between two points share their work."""

    def __init__(self, problem: Problem, record: Record) -> None:
        self._problem, self._record = problem, record
        self._below = -1
        self._working: WorkingSet | None = None

    @np.errstate(all="ignore")
    def solve(self, lam: float, after_jump: bool = False) -> Floats:
        """The coefficients on the record's columns. At a jump they are those on arrival, unless `after_jump`."""
        record = self._record
        below = int(np.searchsorted(-record.lambdas, -lam, side="right" if after_jump else "left"))
        beta = dense_row(record.betas, below)
        if below == 0 or record.lambdas[below] == lam:
            return beta
        top, bottom = record.lambdas[below - 1 : below + 1]
        if not record.jumped[below]:
            beta += (lam - bottom) / (top - bottom) * (dense_row(record.betas, below - 1) - beta)
            if self._problem.is_linear and not record.hopped[below]:
                return beta
        pieces = dense_row(record.pieces, below)
        columns = np.flatnonzero((beta != 0) | (pieces != 0))
        if self._working is None or below != self._below:
            self._below, self._working = (
                below,
                WorkingSet.holding(self._problem, columns, lam, beta[columns], pieces[columns]),
            )
        return _solve_and_check(self._working, lam, beta, 1.1 * self._problem.tolerance.at(lam))


def _solve_and_check(
    working: WorkingSet, lam: float, beta: Floats, tolerance: float, reweighted: bool = False
) -> Floats:
    """Solve on the working set, then on larger ones until no other column of the design should enter."""
    problem, beta = working.problem, beta.copy()
    down, up = problem.penalty.entry_levels
    while True:
        columns = working.columns
        beta[columns] = _polish(working, lam, beta[columns], tolerance, reweighted)
        scores = working.all_scores(beta[columns])
        excess = np.abs(scores) - lam * np.where(scores > 0, down, up) - tolerance
        excess[columns] = 0.0
        violating = np.flatnonzero(excess > 0)
        if not len(violating):
            return beta
        columns = np.union1d(columns, violating[np.argsort(-excess[violating], kind="stable")[: 20 + len(columns)]])
        working = WorkingSet.holding(problem, columns, lam, beta[columns])


def _polish(working: WorkingSet, lam: float, beta: Floats, tolerance: float, reweighted: bool) -> Floats:
    locate(working.model, lam, beta)
    start = working.point(lam, beta, working.gradient(beta))
    if assess(working.model, lam, beta, start.gradient, beta, start.gradient)[0] <= tolerance:
        return beta
    return settle(
        working, start, lam, max(0.1 * tolerance, working.problem.tolerance.floor), reweighted=reweighted
    ).beta


@np.errstate(all="ignore")
def approximate_locally(problem: Problem, lasso: Record, rows: Indices, steps: int) -> Record:
    """From each of these points of a lasso path, take steps of the local linear approximation of the penalty."""
    betas, ending = [sparse.csr_array((0, problem.design.n_columns))], lasso.ending
    try:
        for row in rows:
            lam, beta = lasso.lambdas[row], np.zeros(problem.design.n_columns)
            beta[lasso.columns] = dense_row(lasso.betas, row)
            for _ in range(steps if row else 0):
                weights = problem.penalty.linearized_weights(lam, beta)
                linear = replace(problem.penalty, shape=(Stretch(level=1.0),), weights=weights)
                columns = np.flatnonzero((beta != 0) | (weights == 0))
                working = WorkingSet.holding(replace(problem, penalty=linear), columns, lam, beta[columns])
                before, beta = beta, _solve_and_check(working, lam, beta, problem.tolerance.at(lam), reweighted=True)
                if np.array_equal(beta, before):  # a fixed point
                    break
            betas.append(sparse.csr_array(beta[None]))
    except PathEnds as early:
        ending = PathEnds(early.reason, early.columns)
    stacked = sparse.vstack(betas, format="csr")
    columns = np.union1d(stacked.indices, [problem.design.n_columns - 1]).astype(np.intp)
    stacked, count = stacked[:, columns], stacked.shape[0]
    never = np.zeros(count, bool)
    return Record(lasso.lambdas[rows[:count]], columns, stacked, stacked.sign(), never, never, ending)
