"""The columns that the engine watches, and the local quadratic on them."""

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices
from lars_bregman.engine.factor import DEPENDENT, synchronize
from lars_bregman.engine.model import ABSENT, HEALTH, POSITIVE, REMEMBERED, SIZE, allocate, enlarged
from lars_bregman.engine.problem import Point, Problem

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
        self._quadratic = problem.rows.loss.is_quadratic
        self._gradient_at_zero = np.empty(0)
        self._refreshed_at: Floats | None = None
        self._debt = 0.0
        self._fewest = np.inf
        self._view_slots()

    def _view_slots(self) -> None:
        slots = self.model.slots[: self.size]
        self.columns, self.pieces = slots["column"], slots["piece"]

    def assign(self, slots: Indices, columns: Indices) -> None:
        """Put columns, at 0, into new slots or those of inactive columns. `restart` must follow."""
        size = max(self.size, int(slots.max(initial=-1)) + 1)
        if size > len(self.model.order):
            self.model = enlarged(self.model, self.size, min(2 * size, self.problem.design.n_columns))
        self.size = size
        self._view_slots()
        self.columns[slots], self.pieces[slots] = columns, self.problem.penalty.zero
        self.model.pieces[slots] = self.problem.penalty.pieces(columns)
        self.block.assign(slots, columns)
        if self._quadratic:
            products = self.block.gram(self.rows.curvatures(0.0), slots)
            self.model.gram[slots, :size] = products
            self.model.gram[:size, slots] = products.T
            self._gradient_at_zero = self.block.project(self.rows.scores(np.zeros(len(self.rows.y))))

    def restart(self, lam: float, beta: Floats, jumped: bool = False) -> Point:
        """The point with these coefficients on the present slots and pieces, with the local quadratic made there."""
        beta = np.concatenate([beta, np.zeros(self.size - len(beta))])
        if self._quadratic:
            self.synchronize(lam)
        else:
            self.refresh(lam, beta)
        return self.point(lam, beta, self.gradient(beta), jumped=jumped)

    def point(self, lam: float, beta: Floats, gradient: Floats, bow: float = 0.0, jumped: bool = False) -> Point:
        return Point(lam, beta, gradient, self.pieces.copy(), bow, jumped)

    def gradient(self, beta: Floats) -> Floats:
        if self._quadratic and self.size**2 < 2 * self.block.entries:
            return self._gradient_at_zero + self.hessian @ beta
        return self.block.project(self.rows.scores(self.block.combine(beta)))

    @property
    def hessian(self) -> Floats:
        return self.model.gram[: self.size, : self.size]

    @property
    def active(self) -> Indices:
        return self.model.order[: self.model.state[SIZE]]

    def present_pieces(self) -> NDArray[np.void]:
        return self.model.pieces[np.arange(self.size), self.pieces]

    def synchronize(self, lam: float) -> int:
        return synchronize(self.model, self.size, lam)

    def is_fresh(self, beta: Floats) -> bool:
        return beta is self._refreshed_at or self.problem.is_linear

    def refresh(self, lam: float, beta: Floats) -> int:
        """Make the local quadratic at `beta` and factor it anew. Returns the factor's health."""
        if not self._quadratic:
            self.hessian[:] = self.block.gram(self.rows.curvatures(self.block.combine(beta)))
        self._refreshed_at, self._debt, self._fewest = beta, 0.0, np.inf
        return self._factor(lam)

    def _factor(self, lam: float) -> int:
        model, pieces = self.model, self.present_pieces()
        active = np.flatnonzero(~pieces["pinned"])
        ridge = (pieces["bend"] + lam * pieces["bend_rate"])[active]
        hessian = model.gram.take(active, axis=0).take(active, axis=1)
        diagonal = np.einsum("ii->i", hessian)
        diagonal += ridge
        model.slots["placed"] = ABSENT
        model.state[SIZE] = model.state[REMEMBERED] = 0
        try:
            upper = np.linalg.cholesky(hessian, upper=True)
        except np.linalg.LinAlgError:
            return self.synchronize(lam)
        if not (upper.diagonal() ** 2 > DEPENDENT * diagonal).all():
            return self.synchronize(lam)
        size = model.state[SIZE] = len(active)
        model.upper[:size, :size], model.order[:size] = upper, active
        model.slots["placed"][active], model.slots["ridge"][active] = self.pieces[active], ridge
        model.state[HEALTH] = POSITIVE
        return POSITIVE

    def charge(self, iterations: int) -> None:
        self._fewest = min(self._fewest, iterations)
        self._debt += iterations - self._fewest

    @property
    def refresh_cost(self) -> float:
        """The cost of a refresh, in iterations. It is counted and not timed, so that results repeat exactly."""
        size, active = self.size, int(self.model.state[SIZE])
        gram = 0.0 if self._quadratic else self.block.gram_cost
        refresh = 5 * CALL_COST + gram + 10 * size**2 + active**3 / 12
        return refresh / (CALL_COST + 2 * self.block.entries + 2 * active * size)

    @property
    def is_overdue(self) -> bool:
        return self._debt > 4 and self._debt > self.refresh_cost
