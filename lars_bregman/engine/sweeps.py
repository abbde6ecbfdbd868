"""Run down a grid of λ by coordinate descent, for as long as that costs less than a factor of the Hessian would.

With thousands of short sparse columns selected, a sweep reads far fewer numbers than one solve with the factor.
"""

import numpy as np

from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.design import Compressed
from lars_bregman.engine.coordinates import TERM, Local, combine, divide, extrapolate, measure, sweep
from lars_bregman.engine.grid import CONVEX_REACH
from lars_bregman.engine.null import Start
from lars_bregman.engine.problem import Problem
from lars_bregman.engine.record import Recorder
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

LARGE_FACTOR = 500  # columns
SHORT = 1 / 8  # the mean number of nonzeros in a column, over the size that the factor could reach
MOST_ROUNDS = 12


def sweep_grid(start: Start, lambdas: Floats, max_features: int, recorder: Recorder) -> Start:
    """Record as many points as sweeps reach quickly, if the problem suits them. Returns where to go on from."""
    problem = start.working.problem
    largest = min(problem.design.n_rows, problem.design.n_columns, max_features)
    if largest < LARGE_FACTOR or not problem.is_convex or len(problem.penalty.shape) > 1:
        return start
    if (columns := problem.design.compressed(longest_mean=SHORT * largest)) is None:
        return start
    descent = _Descent(start, columns)
    for target in lambdas.tolist():
        while descent.lam > target:
            if target == 0 or not descent.solve(max(target, (1 - CONVEX_REACH) * descent.lam)):
                return start if descent.lam == start.point.lam else descent.hand_over()
            descent.record(recorder, max_features)
    raise PathEnds(Reason.COMPLETE)


class _Descent:
    """The latest solution, on all columns, and the trend of its coefficients."""

    def __init__(self, start: Start, columns: Compressed) -> None:
        problem = start.working.problem
        self._problem, self._columns = problem, columns
        self.lam, self._beta, self._gradient = start.point.lam, np.zeros(len(start.scores)), start.scores.copy()
        self._beta[start.working.columns] = start.point.beta
        self._trend, self._last_fall = np.zeros(len(self._beta)), 0.0
        penalty = problem.penalty
        usable = np.isfinite(penalty.weights)
        self._terms = np.zeros(len(usable), TERM)
        ridges = penalty.shape[0].ridge * penalty.weights * penalty.units**2
        fields = {"level": penalty.levels, "ridge": ridges, "lower": penalty.lower, "upper": penalty.upper}
        for name, values in fields.items():
            self._terms[name][usable] = values[usable]
        self._entry = np.where(usable & (penalty.has_ridge | ~_repeats(problem)), penalty.levels, np.inf)[:-1]
        self._by_length = np.argsort(np.diff(columns.starts), kind="stable")  # so that loops end predictably
        self._renew(0.0)

    def _renew(self, fitted: Floats | float) -> None:
        count, curvatures = len(self._beta), self._problem.rows.curvatures(fitted)
        moments = np.empty(len(self._columns.values)), np.empty(count), np.full(count, -1.0)
        self._local = Local(curvatures, *moments, np.empty(count, np.intp))

    def _divide(self, beta: Floats, lam: float) -> tuple[Indices, Indices]:
        """The columns that are selected or whose last score would have them enter at `lam`, and the others."""
        divided = np.empty_like(self._by_length)
        count = divide(self._by_length, beta, self._gradient, lam, self._entry, divided)
        return divided[:count], divided[count:]

    def solve(self, lam: float) -> bool:
        """Move to the solution at `lam` by Newton steps, each found by sweeps. Returns whether that was quick."""
        rows, gradient, tolerance = self._problem.rows, self._gradient, self._problem.tolerance.at(lam)
        given = self._columns, self._terms, lam
        fall, curved = self.lam - lam, not rows.loss.is_quadratic
        beta, fitted = self._beta.copy(), np.empty(len(rows.y))
        extrapolate(self._terms, beta, self._trend, min(fall, 2 * self._last_fall))
        listed, others = self._divide(beta, lam - fall)  # by the strong rule
        budget = len(listed) * (len(listed) + 1000.0)  # in visits to a column
        error, last_error = 3 * fall * self._problem.penalty.lightest_level, np.inf
        for turn in range(MOST_ROUNDS):
            combine(self._columns, beta, fitted)
            scores = rows.scores(fitted.copy() if curved else fitted)
            if turn:
                error = measure(*given, beta, scores, listed, gradient)
                if error <= tolerance:
                    if measure(*given, beta, scores, others, gradient) <= tolerance:
                        self.lam, self._beta, self._trend, self._last_fall = lam, beta, (beta - self._beta) / fall, fall
                        return True
                    listed, others = self._divide(beta, lam - fall)
                elif not error < last_error or budget <= 0:
                    break
                last_error = error if error > tolerance else np.inf
            if curved and turn != 1:
                self._renew(fitted)
            aim = max(tolerance, curved * 0.03 * error)  # a quadratic that will be replaced needs no close solution
            budget = sweep(*given, aim, beta, scores, self._local, listed, budget)
        return False

    def record(self, recorder: Recorder, max_features: int) -> None:
        penalty, held = self._problem.penalty, (self._beta != 0).nonzero()[0]
        if len(held) > max_features and np.count_nonzero(penalty.weights[held]) > max_features:
            raise PathEnds(Reason.MAX_FEATURES)
        beta = self._beta[held]
        pieces = np.sign(beta)
        if penalty.is_bounded:
            pieces *= 1 + ((beta == penalty.lower[held]) | (beta == penalty.upper[held]))
        recorder.add_sparse(self.lam, held, beta, pieces)

    def hand_over(self) -> Start:
        held = np.flatnonzero((self._beta != 0) | (self._problem.penalty.weights == 0))
        working, beta = WorkingSet.holding(self._problem, held, self.lam, self._beta[held]), self._beta[held]
        return Start(working, working.point(self.lam, beta, working.gradient(beta)), working.all_scores(beta))


def _repeats(problem: Problem) -> Mask:
    """Which columns seem to repeat an earlier one, up to sign, under the same penalty. These are left at 0."""
    levels, probe = problem.penalty.levels, np.random.default_rng(0).standard_normal((1, problem.design.n_rows))
    marks = np.abs(problem.design.scores(probe)[0]) / np.where(levels > 0, levels, 1.0)
    order = np.argsort(marks)
    starts = np.flatnonzero(np.diff(marks[order], prepend=-np.inf) > 1e-12 * marks[order])
    repeats = np.ones(len(marks), bool)
    repeats[np.minimum.reduceat(order, starts)] = False
    return repeats
