"""Search the stretches between the solved points of a path: screen them on chords, then solve where it may pay."""

import heapq
from typing import NamedTuple

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset
from lars_bregman.paths import Path
from lars_bregman.paths.predictor import class_margins
from lars_bregman.tuning.criteria import Criterion, Divergence, Misclassification
from lars_bregman.tuning.models import Models
from lars_bregman.tuning.rules import TIE, Profile
from lars_bregman.tuning.scoring import BATCH, linear_predictors, score

MOST_STEPS = 8  # exact solves in one search along a line
RESOLUTION = 2e-3  # as a share of a stretch
NEGLIGIBLE_GAIN = 1e-10  # as a share of the cost
STRAIGHT = 0.02  # a stretch over which λ falls by less than this share crosses a boundary where its chord does
SAMPLED_STRETCHES, SAMPLES, VERIFIED_SAMPLES = 16, 12, 4


class Scored(NamedTuple):
    cost: float
    error: float
    size: int


class Search:
    """The held-out cost at every solved point of a path, to which `minimize` and `reach` add further exact points."""

    def __init__(self, path: Path, data: Dataset, criterion: Criterion) -> None:
        self._data, self._criterion = data, criterion
        self._lambdas, self._models = path.curve.lambdas, Models.on_curve(path)
        self._costs = score(data, self._models, criterion)
        points = map(Scored, self._costs.means.tolist(), self._costs.errors.tolist(), self._models.sizes.tolist())
        self._scored = dict(zip(self._lambdas.tolist(), points, strict=True))
        self._least = Profile(self._lambdas, *self._costs[:2]).least
        self._solve = path.curve.solver()
        self._solved: dict[float, Models] = {}
        self._is_smooth = ~path.curve.jumped[1:]

    def profile(self) -> tuple[Profile, Indices]:
        """Everything scored so far, and the size of each model."""
        lambdas = sorted(self._scored, reverse=True)
        costs, errors, sizes = np.array([self._scored[lam] for lam in lambdas]).T
        return Profile(np.array(lambdas), costs, errors), sizes.astype(np.intp)

    @np.errstate(all="ignore")
    def minimize(self) -> None:
        """Score the λ with the least cost."""
        if not self._is_smooth.any() or not np.isfinite(self._least):
            return
        if isinstance(self._criterion, Divergence):
            self._minimize_smooth()
        elif isinstance(self._criterion, Misclassification):
            self._minimize_steps(self._criterion)
        else:
            self._minimize_by_sampling()

    def reach(self, limit: float, slack: float) -> None:
        """Score the largest λ whose cost is at most `limit`, or one whose cost is within `slack` below it."""
        profile, _ = self.profile()
        first = int((profile.costs <= limit).argmax())
        if not first or not self._is_smooth[np.searchsorted(-self._lambdas, -profile.lambdas[first]) - 1]:
            return
        (outside, inside), target = profile.lambdas[first - 1 : first + 1], limit - slack / 2
        excess, shortfall = profile.costs[first - 1] - target, target - profile.costs[first]
        for _ in range(MOST_STEPS):
            if shortfall <= slack / 2:
                return
            interpolates = isinstance(self._criterion, Divergence) and np.isfinite(excess)
            lam = inside + (outside - inside) * (shortfall / (shortfall + excess) if interpolates else 0.5)
            if (cost := self._cost(lam)) <= limit:
                inside, shortfall = lam, target - cost
            else:
                outside, excess = lam, cost - target

    def _cost(self, lam: float) -> float:
        if lam not in self._scored:
            fit = self._solve(lam)
            self._solved[lam] = Models.of_fits([fit], self._models.columns)
            costs = score(self._data, self._solved[lam], self._criterion)
            self._scored[lam] = Scored(costs.means[0], costs.errors[0], len(fit.support))
            self._least = min(self._least, costs.means[0])
        return self._scored[lam].cost

    def _minimize_smooth(self) -> None:
        costs, changes, lambdas = self._costs.means, self._costs.changes, self._lambdas
        padded = np.pad(costs, 1, constant_values=np.inf)
        is_trough = (costs <= padded[:-2]) & (costs <= padded[2:])
        may_dip = (np.minimum(costs[:-1], costs[1:]) - changes < self._least) | is_trough[:-1] | is_trough[1:]
        stretches = np.flatnonzero(may_dip & self._is_smooth & (changes != 0))
        # The path leaves a chord by a share of its length that grows with the stretch.
        bends = np.nan_to_num(changes[stretches]) * np.minimum(1 - lambdas[stretches + 1] / lambdas[stretches], 0.5) / 4
        middles = score(self._data, self._models.blend(stretches, np.full(len(stretches), 0.5)), self._criterion).means
        upper, lower = costs[stretches], costs[stretches + 1]
        bounds = _least_of_parabola(upper, middles - bends, lower)
        for k in np.argsort(bounds, kind="stable"):
            if bounds[k] < self._least - NEGLIGIBLE_GAIN * abs(self._least):
                top, bottom = lambdas[stretches[k] : stretches[k] + 2]
                self._descend(bottom, (top + bottom) / 2, top)

    def _descend(self, bottom: float, middle: float, top: float) -> None:
        """Minimize the exact cost on a stretch, unless its ends and one point inside show that nothing is to gain."""
        from scipy.optimize import minimize_scalar

        lambdas = [bottom, middle, top]
        costs = np.array([self._cost(lam) for lam in lambdas])
        spread, best = np.ptp(costs), lambdas[costs.argmin()]
        if not costs.min() - spread / 2 < self._least - NEGLIGIBLE_GAIN * abs(self._least):
            return
        if best != middle:
            if self._cost(best + (middle - best) * RESOLUTION) >= costs.min():  # the cost falls all the way to this end
                return
            bottom, top = sorted([best, middle])
        precision = {"xatol": RESOLUTION * (top - bottom), "maxiter": 2 * MOST_STEPS}
        minimize_scalar(self._cost, bounds=(bottom, top), method="bounded", options=precision)

    def _minimize_steps(self, criterion: Misclassification) -> None:
        """Order each stretch's crossings on its chord, and split it by an exact solve where that promises a gain."""
        costs, sizes = self._costs.means, self._models.sizes
        floors = (costs[:-1] + costs[1:] - self._costs.changes) / 2  # the rows that are wrong at both ends
        stretches = np.flatnonzero(self._is_smooth & (self._costs.changes > 0) & (floors <= self._least + TIE))
        near = 2.5 * criterion.scale * self._data.weights.max()
        queue: list[tuple[float, int, float, float, float, float]] = []

        def consider(top: float, bottom: float, size: int, eta: Floats) -> None:
            cost, share, floor = _best_on_chord(criterion, self._data, eta)
            heapq.heappush(queue, (round(cost, 12), size, -top, bottom, share, floor))

        count = max(1, BATCH // 2 // len(self._data.y))
        for start in range(0, len(stretches), count):
            batch = stretches[start : start + count]
            etas = linear_predictors(self._data, self._models[np.column_stack([batch, batch + 1]).ravel()])
            for k, eta in zip(batch, etas.reshape(len(batch), 2, -1), strict=True):
                consider(self._lambdas[k], self._lambdas[k + 1], max(sizes[k : k + 2]), eta)
        budget = 2 * MOST_STEPS + len(self._lambdas) // 16
        while queue and len(self._solved) < budget:
            cost, size, negated_top, bottom, share, floor = heapq.heappop(queue)
            top, best = -negated_top, min((round(point.cost, 12), point.size) for point in self._scored.values())
            if (cost, size) >= best:
                if (round(floor, 12), size) >= best or cost > best[0] + near or bottom > (1 - STRAIGHT) * top:
                    continue
                share = 0.5
            if bottom < (lam := top + share * (bottom - top)) < top:
                self._cost(lam)
                eta = np.vstack([linear_predictors(self._data, self._model_at(end)) for end in (top, lam, bottom)])
                consider(top, lam, self._scored[lam].size, eta[:2])
                consider(lam, bottom, self._scored[lam].size, eta[1:])

    def _model_at(self, lam: float) -> Models:
        return self._solved[lam] if lam in self._solved else self._models[np.flatnonzero(self._lambdas == lam)]

    def _minimize_by_sampling(self) -> None:
        """Nothing bounds an arbitrary criterion between two points, so sample the chords with the best ends."""
        ends = np.where(self._is_smooth, np.fmin(self._costs.means[:-1], self._costs.means[1:]), np.nan)
        stretches = np.argsort(ends, kind="stable")[: min(SAMPLED_STRETCHES, np.count_nonzero(~np.isnan(ends)))]
        upper, shares = (
            np.repeat(stretches, SAMPLES),
            np.tile(np.arange(1, SAMPLES + 1) / (SAMPLES + 1), len(stretches)),
        )
        costs = score(self._data, self._models.blend(upper, shares), self._criterion).means
        for k in np.lexsort([upper, costs.round(12)])[:VERIFIED_SAMPLES]:
            top, bottom = self._lambdas[upper[k] : upper[k] + 2]
            if costs[k] <= self._least + TIE * abs(self._least):
                lam = top + shares[k] * (bottom - top)
                if self._cost(lam) == self._least:
                    self._descend(bottom, lam, top)


def _least_of_parabola(start: Floats, middle: Floats, end: Floats) -> Floats:
    """The least value on [0, 1] of the parabola with these values at 0, 1/2 and 1; -inf if one is not finite."""
    curvature, slope = 2 * (start + end) - 4 * middle, 4 * middle - 3 * start - end
    vertex = np.where(curvature > 0, np.clip(-slope / (2 * curvature), 0, 1), end < start)
    least = start + vertex * (slope + vertex * curvature)
    return np.where(np.isfinite(least), least, np.where(np.isfinite(np.minimum(start, end)), -np.inf, np.inf))


def _best_on_chord(criterion: Misclassification, data: Dataset, eta: Floats) -> tuple[float, float, float]:
    """The least cost between two rows of η, the share of the way at which it holds, and a floor for any ordering."""
    margins, costs = class_margins(criterion.loss, eta), criterion.rows(data.y, eta) * data.weights
    moving = np.flatnonzero(costs[0] != costs[1])
    crossings, order = np.unique(margins[0, moving] / (margins[0, moving] - margins[1, moving]), return_inverse=True)
    steps = np.bincount(order, (costs[1] - costs[0])[moving], len(crossings))
    levels, edges = costs[0].sum() + np.append(0.0, steps.cumsum()), np.concatenate([[0.0], crossings, [1.0]])
    cell = int(np.where(np.diff(edges) > 1e-9, levels.round(12), np.inf).argmin())
    return float(levels[cell]), float(edges[cell : cell + 2].mean()), float(costs.min(axis=0).sum())
