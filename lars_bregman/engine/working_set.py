"""The columns that the engine watches, and the local quadratic on them."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lars_bregman._compile import aligned, kernel
from lars_bregman._types import Floats, Indices
from lars_bregman.design.dense import LARGE_BLOCK
from lars_bregman.engine.conditions import locate
from lars_bregman.engine.factor import synchronize
from lars_bregman.engine.inline import MOST_ENTRIES, MOST_ROWS, NOT_INLINE, QUADRATIC, compiled, evaluate
from lars_bregman.engine.model import (
    ABSENT,
    ASIDE,
    DEFECT,
    HEALTH,
    NO_EVENT,
    REMEMBERED,
    ROUGH,
    SINGULAR,
    SIZE,
    TARGET,
    allocate,
    enlarged,
)
from lars_bregman.engine.nearby import Anchor
from lars_bregman.engine.problem import Point, Problem
from lars_bregman.engine.stopping import PathEnds, Reason

CALL_COST = 8e4  # the interpreter's share of an iteration, in matrix entries that could be read meanwhile


class WorkingSet:
    """Columns in numbered slots. A column keeps its slot until it is evicted, so the factor outlives screening.

    The Hessian is that of the last refresh. Solvers report their iterations to `charge`, and `is_overdue` turns true
    once those that a fresh Hessian would have saved have cost as much as computing one.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.rows = problem.rows
        self.block = problem.design.empty_block()
        self.model = allocate(min(problem.design.n_columns, 128), 2 * problem.penalty.zero + 1)
        self.size = 0
        self.inline = NOT_INLINE
        self._quadratic = problem.rows.loss.is_quadratic
        self._refreshed_at: Floats | None = None
        self._curvatures = self.rows.curvatures(0.0) if self._quadratic else np.empty(0)
        self._new_slots = np.empty(0, np.intp)
        self._anchor: Anchor | None = None
        self._ill_conditioned = False
        self._debt = self._affordable = 0.0
        self._fewest = np.inf
        self._view_slots()

    @classmethod
    def holding(cls, problem: Problem, columns: Indices, lam: float, beta: Floats, pieces: Floats | int = 0) -> Self:
        """A working set of these columns, with the local quadratic at `beta`. `pieces` count from the one at 0."""
        working = cls(problem)
        working.assign(np.arange(len(columns)), columns)
        working.pieces += np.asarray(pieces, np.int32)
        locate(working.model, lam, beta)
        working.restart(lam, beta)
        return working

    def _view_slots(self) -> None:
        slots = self.model.slots[: self.size]
        self.columns, self.pieces = slots["column"], slots["piece"]

    def assign(self, slots: Indices, columns: Indices) -> None:
        """Put columns, at 0, into new slots or those of inactive columns. `restart` must follow."""
        size = max(self.size, int(slots.max(initial=-1)) + 1)
        if size > len(self.model.order):
            self.model = enlarged(self.model, self.size, min(2 * size, self.problem.design.n_columns))
        self.size, self._new_slots, self._anchor = size, slots, None
        self._view_slots()
        self.columns[slots], self.pieces[slots] = columns, self.problem.penalty.zero
        self.model.pieces[slots] = self.problem.penalty.pieces(columns)
        self.block.assign(slots, columns)
        dense, derivative, self.inline = self.block.dense, self.rows.loss.scalar_gradient, NOT_INLINE
        if derivative and dense is not None and dense.shape[1] <= MOST_ROWS and dense.size <= MOST_ENTRIES:
            self.inline = compiled(derivative).address, dense, self._row_data
        elif self._quadratic and size * len(self.active) < 2 * self.block.entries:
            vectors = aligned(4, self.model.gram.shape[1])
            vectors[2, :size] = self.block.project(self.rows.scores(np.zeros(len(self.rows.y))))
            self.inline = QUADRATIC, self.model.gram, vectors

    @cached_property
    def _row_data(self) -> Floats:
        return np.array([self.rows.y, self.rows.weights, self.rows.base, self.rows.base])

    def restart(self, lam: float, beta: Floats) -> Point:
        """The point with these coefficients on the present slots and pieces, with the local quadratic covering them."""
        beta = np.concatenate([beta, np.zeros(self.size - len(beta))])
        slots, self._new_slots = self._new_slots, self._new_slots[:0]
        share_of_refresh = 2 * len(slots) / max(self.size, 1) + self._debt / self.refresh_cost
        if self._quadratic or (self._refreshed_at is not None and share_of_refresh < 0.6):
            self._extend(slots)
            self.forget_last_step()
            self.synchronize(lam)
        else:
            self.refresh(lam, beta)
        return self.point(lam, beta, self.gradient(beta))

    def _extend(self, slots: Indices) -> None:
        """Give new slots their rows of the Hessian, under the curvatures that the other rows were made with."""
        rough = bool(self.model.state[ROUGH])
        if 2 * len(slots) > self.size:  # by symmetry, the whole costs no more than half of its rows
            self.block.gram(self._curvatures, None, rough, out=self.hessian)
        else:
            products = np.empty((len(slots), self.size))
            self.block.gram(self._curvatures, slots, rough, out=products)
            _set_symmetric(self.model.gram, slots, products)

    def point(self, lam: float, beta: Floats, gradient: Floats, bow: float = 0.0) -> Point:
        return Point(lam, beta, gradient, self.pieces.copy(), bow)

    def gradient(self, beta: Floats, tolerance: float = 0.0) -> Floats:
        """The gradient on the slots, with an error well within `tolerance`."""
        if self.inline[0]:
            gradient = np.empty(self.size)
            evaluate(self.inline, self.model.listed, beta, gradient)
            return gradient
        single = self.block.single if tolerance else None
        if single is None or self._anchor is None:
            return self._anchored_gradient(beta)
        nearby = self._anchor.gradient_at(beta, self.rows, single, tolerance)
        return self._anchored_gradient(beta) if nearby is None else nearby

    def _anchored_gradient(self, beta: Floats) -> Floats:
        fitted = self.block.combine(beta)
        if self.block.entries < LARGE_BLOCK:
            return self.block.project(self.rows.scores(fitted))
        scores, curvature = self.rows.scores(fitted.copy()), np.abs(self.hessian.diagonal()).max()
        self._anchor = Anchor(beta.copy(), fitted, scores, self.block.project(scores), curvature)
        return self._anchor.gradient.copy()

    def all_scores(self, beta: Floats) -> Floats:
        """The gradient for every column of the design, watched or not."""
        return self.problem.design.scores(self.rows.scores(self.block.combine(beta))[None])[0]

    @property
    def hessian(self) -> Floats:
        return self.model.gram[: self.size, : self.size]

    @property
    def active(self) -> Indices:
        return self.model.order[: self.model.state[SIZE]]

    def present_pieces(self) -> NDArray[np.void]:
        return self.model.pieces[np.arange(self.size), self.pieces]

    def require_at_most(self, count: int, values: NDArray[np.number]) -> None:
        """End the path if `values` is other than 0 in more than this many slots of penalized columns."""
        if self.size > count and np.count_nonzero(values[self.problem.penalty.weights[self.columns] > 0]) > count:
            raise PathEnds(Reason.MAX_FEATURES)

    def synchronize(self, lam: float) -> int:
        return synchronize(self.model, self.size, lam)

    def is_fresh(self, beta: Floats, exact: bool = False) -> bool:
        """Whether the local quadratic was made at `beta`, and if `exact`, in double precision."""
        return (beta is self._refreshed_at and not (exact and self.model.state[ROUGH])) or self.problem.is_linear

    @property
    def needs_precision(self) -> bool:
        return bool(self.model.state[ROUGH] and self.model.state[HEALTH] == SINGULAR)

    def refresh(self, lam: float, beta: Floats, exact: bool = False) -> int:
        """Make the local quadratic at `beta` and factor it anew. Returns the factor's health.

        Unless it must be `exact`, single precision serves, for as long as the active columns are far from dependent.
        """
        state = self.model.state
        if not self._quadratic:
            self._ill_conditioned |= state[HEALTH] == SINGULAR
            state[ROUGH] = rough = not (exact or self._ill_conditioned) and self.block.gram_cost > CALL_COST
            self._curvatures = self.rows.curvatures(self.block.combine(beta))
            self.block.gram(self._curvatures, None, rough, out=self.hessian)
        self._refreshed_at, self._debt, self._fewest = beta, 0.0, np.inf
        self.forget_last_step()
        self.model.slots["placed"], state[SIZE], state[REMEMBERED] = ABSENT, 0, 0
        health, self._affordable = self.synchronize(lam), 1.5 * self.refresh_cost
        return self.refresh(lam, beta) if self.needs_precision else health

    def forget_last_step(self) -> None:
        self.model.work[DEFECT : ASIDE + 1], self.model.state[TARGET] = 0.0, NO_EVENT

    def charge(self, iterations: int) -> None:
        self._fewest = min(self._fewest, iterations)
        self._debt += iterations - self._fewest

    @property
    def refresh_cost(self) -> float:
        """The cost of a refresh, in iterations. It is counted and not timed, so that results repeat exactly."""
        size, active = self.size, int(self.model.state[SIZE])
        gram = 0.0 if self._quadratic else self.block.gram_cost
        refresh = 4 * CALL_COST + gram + 10 * size**2 + active**3 / 12
        return refresh / ((0.3 if self.inline[0] else 1.0) * CALL_COST + 2 * self.block.entries + 2 * active * size)

    @property
    def allowance(self) -> float:
        """How many more iterations may be wasted before a refresh."""
        return self._affordable - self._debt

    @property
    def is_overdue(self) -> bool:
        return self._debt > self._affordable and not self.problem.is_linear


@kernel
def _set_symmetric(gram: Floats, slots: Indices, rows: Floats) -> None:
    for j in range(rows.shape[1]):
        for i in range(len(slots)):
            gram[j, slots[i]] = rows[i, j]
    for i in range(len(slots)):
        for j in range(rows.shape[1]):
            gram[slots[i], j] = rows[i, j]
