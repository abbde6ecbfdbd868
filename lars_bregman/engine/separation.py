"""Tell coefficients that grow for ever from ones that are merely large."""

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.engine.model import HEALTH, POSITIVE
from lars_bregman.engine.problem import Point
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.working_set import WorkingSet

DEPTH = 1e-3  # the share of λ_max down to which even separated data are followed


def _unblocked(working: WorkingSet, direction: Floats) -> Floats:
    """The direction without the parts that a bound would stop."""
    penalty = working.problem.penalty
    bounds = np.where(direction > 0, penalty.upper[working.columns], penalty.lower[working.columns])
    return np.where(np.isinf(bounds), direction, 0.0)


def _culprits(working: WorkingSet, direction: Floats) -> Indices:
    size = np.abs(direction)
    order = np.argsort(-size, kind="stable")
    return working.columns[order[size[order] > 1e-3 * size.max()]]


def separating_columns(working: WorkingSet, direction: Floats) -> Indices:
    """The columns of `direction` if every row's loss falls for ever along it, which proves separation; else none."""
    if working.rows.escape.all():
        direction = _unblocked(working, direction)
        if (working.block.combine(direction) * working.rows.escape).min() > 0:
            return _culprits(working, direction)
    return np.empty(0, np.intp)


def growing_columns(working: WorkingSet, lam: float, beta: Floats, gradient: Floats, slots: Indices) -> Indices:
    """The columns that a Newton step on the loss alone, in these slots, would still send far; none if it is finite.

    After that step the linearized scores are orthogonal to the columns. If each row that could escape keeps the sign
    of its score, no direction lowers them all (Stiemke's lemma). Under separation some row loses all of its score.
    """
    if not working.is_fresh(beta):
        working.refresh(lam, beta)
    hessian = working.hessian[np.ix_(slots, slots)]
    scale = (np.abs(hessian.diagonal()) + 1e-300) ** -0.5
    step = np.zeros(working.size)
    scaled = scale[:, None] * hessian * scale + 1e-14 * np.eye(len(slots))
    step[slots] = -scale * np.linalg.solve(scaled, scale * gradient[slots])
    fitted = working.block.combine(beta)
    change = working.rows.curvatures(fitted) * working.block.combine(step)
    scores = working.rows.scores(fitted)
    exhausted = (working.rows.escape != 0) & (-change * np.sign(scores) >= 0.5 * np.abs(scores))
    if (exhausted & (scores != 0)).any():
        return _culprits(working, step)
    # Scores that have rounded to 0 show nothing, but their rows matter if no others hold a direction in place.
    if exhausted.any():
        values, vectors = np.linalg.eigh(hessian)
        if values[0] < 1e-13 * working.rows.curvatures(0.0).sum():
            step[slots] = vectors[:, 0]
            return _culprits(working, step)
    return np.empty(0, np.intp)


class Destination:
    """How far down the next step may go. A path heads for λ = 0 only from where the unpenalized fit is known finite."""

    def __init__(self, working: WorkingSet, lam_max: float) -> None:
        self._working = working
        self._depth = DEPTH * lam_max
        self._next_test = self._depth

    def floor(self, point: Point, last: float, reach: float, eventless: bool) -> float:
        """The lowest λ for a step from `point` towards `last`: `reach` of the way to 0, or all of it where safe."""
        working, ordinary = self._working, max(last, (1 - reach) * point.lam)
        if last > 0 or point.lam > self._depth:
            return ordinary
        if not working.rows.can_diverge:
            return 0.0
        if len(columns := separating_columns(working, point.beta)):
            raise PathEnds(Reason.SEPARATED, columns)
        levels = working.problem.penalty.levels[working.columns[working.active]]
        # The penalty is too small for the tolerance to resolve, or the curvature for the factor.
        unresolved = point.lam * levels.min(where=levels > 0, initial=np.inf) <= 100 * working.problem.tolerance.floor
        unresolved |= working.model.state[HEALTH] != POSITIVE and not working.needs_precision
        if unresolved or (eventless and point.lam <= self._next_test):
            columns = growing_columns(working, point.lam, point.beta, point.gradient, working.active.copy())
            if not len(columns):
                return 0.0
            if unresolved:
                raise PathEnds(Reason.SEPARATED, columns)
            self._next_test = 0.25 * point.lam
        return ordinary

    def explain_stall(self, point: Point) -> PathEnds:
        """Why no point below this one was found: it is separation if that is far down and coefficients still grow."""
        working = self._working
        working.refresh(point.lam, point.beta, exact=True)
        unpenalized = point.lam <= self._depth or not working.problem.penalty.is_convex  # or nearly so
        if unpenalized and len(columns := growing_columns(working, *point[:3], working.active.copy())):
            return PathEnds(Reason.SEPARATED, columns)
        return PathEnds(Reason.STALLED)
