"""The values of κ and λ that `tune` tries."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.paths import Options, Training
from lars_bregman.paths.options import read_grid
from lars_bregman.penalties import AdaptiveL1
from lars_bregman.tuning.models import is_separation
from lars_bregman.tuning.rules import Profile

PER_DECADE = 25
FURTHER_DECADES = 2
ROWS_PER_COLUMN = 10  # with fewer, a small λ usually just overfits
KAPPA_SHARES = np.array([0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.03, 0.01])  # of the largest marginal score
MOST_KAPPAS = 1000
LOOSE_TOL = 1e-4  # moves a score by far less than its standard error
FINAL_STEPS = 4  # values of λ between the last on the grid and a divergence
CLEAR_OF_DIVERGENCE = 1.001  # at the divergence itself, the Hessian is singular


@dataclass(frozen=True, eq=False)
class Candidate:
    """One penalty with its grid of λ, of which the first `depth` values are always tried."""

    options: Options
    lambdas: Floats
    depth: int
    lam_max: float

    def scoring_options(self, start: int, stop: int) -> Options:
        """Options for a path that serves only to score these values of λ."""
        if self.lam_max == 0 and self.options.lambdas is None:  # the null fit, although a fold may show some signal
            return replace(self.options, lambda_min_ratio=1.0, progress=False)
        lambdas = self.lambdas[start:stop]
        # Below 0.001 λ_max, tol no longer shrinks with λ.
        loose = LOOSE_TOL * min(1.0, 1e3 * lambdas[-1] / self.lam_max) if self.lam_max else 0.0
        tol = max(self.options.tol, loose)
        return replace(self.options, lambdas=lambdas, lambda_min_ratio=None, tol=tol, progress=False)

    def next_range(self, profile: Profile, tried: int) -> tuple[int, int] | None:
        """The values to score next, given the costs of the first `tried`; None if deeper ones hold no promise."""
        if not tried:
            return 0, self.depth
        if tried >= len(self.lambdas):
            return None
        promising = profile.costs[-1] <= profile.least + np.nan_to_num(profile.errors[-1])
        if not promising or not profile.is_still_falling(self.options.loss.is_binary):
            return None
        # The local minimum that a concave penalty reaches depends on the way there, so its grid is run again whole.
        is_concave = any(stretch.bend < 0 for stretch in self.options.penalty.shape)
        return 0 if is_concave else tried, tried + PER_DECADE


def up_to_divergence(training: Training, candidate: Candidate, count: int) -> Candidate | None:
    """A grid that goes on from the first `count` values to where the path diverges, if that is before the next.

    The coefficients grow fastest just before that, so the best finite fit is often far from the last on the grid.
    """
    if candidate.options.lambdas is not None or not 0 < count < len(candidate.lambdas):
        return None
    last, following = candidate.lambdas[count - 1 : count + 1]
    path = training.path(replace(candidate.options, lambda_min_ratio=following / candidate.lam_max, progress=False))
    end = CLEAR_OF_DIVERGENCE * path.lambdas[-1]
    if path.grid is not None or not is_separation(path.stop_reason) or end >= last:
        return None
    lambdas = np.append(candidate.lambdas[:count], np.geomspace(last, end, 1 + FINAL_STEPS)[1:])
    return replace(candidate, lambdas=lambdas, depth=len(lambdas))


def read_kappas(kappas: Any, training: Training) -> Floats | None:
    """The values of κ to search, decreasing; None if the penalty leaves none to choose."""
    penalty = training.options.penalty
    if not isinstance(penalty, AdaptiveL1) or penalty.kappa is not None:
        if kappas is not None:
            raise ValueError('kappas applies only to penalty="adaptive" with no kappa of its own. Leave it out.')
        return None
    if kappas is None:
        return np.unique(KAPPA_SHARES * training.largest_marginal_score())[::-1]
    return read_grid(kappas, "kappas", MOST_KAPPAS, "Each has a path in every fold: give fewer, or leave kappas out")


def with_each_kappa(options: Options, kappas: Floats | None) -> list[Options]:
    if kappas is None:
        return [options]
    return [replace(options, penalty=copy(options.penalty).set_params(kappa=kappa)) for kappa in kappas.tolist()]


def make_candidate(training: Training, options: Options) -> Candidate:
    lam_max, ratio = training.lambda_max(options), options.lambda_min_ratio
    if options.lambdas is not None:
        return Candidate(options, options.lambdas, len(options.lambdas), lam_max)
    if lam_max == 0:
        return Candidate(options, np.zeros(1), 1, lam_max)
    if ratio:
        shares = np.unique(np.geomspace(1.0, ratio, 1 + int(np.ceil(PER_DECADE * max(2, -np.log10(ratio))))))[::-1]
        return Candidate(options, lam_max * shares, len(shares), lam_max)
    is_tall = len(training.data.y) >= ROWS_PER_COLUMN * training.data.schema.n_features
    # Adaptive weights are large where scores are small, which spreads the entries over more decades.
    decades = 2 + is_tall + isinstance(options.penalty, AdaptiveL1)
    lambdas = lam_max * 10 ** (-np.arange(1 + PER_DECADE * (decades + FURTHER_DECADES)) / PER_DECADE)
    if ratio == 0:
        return Candidate(options, np.append(lambdas, 0.0), len(lambdas) + 1, lam_max)
    return Candidate(options, lambdas, 1 + PER_DECADE * decades, lam_max)
