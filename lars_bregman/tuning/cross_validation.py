"""Score a grid of penalties on folds, or on one validation set."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset
from lars_bregman.paths import Options, Path, Training
from lars_bregman.tuning.candidates import Candidate
from lars_bregman.tuning.criteria import Criterion
from lars_bregman.tuning.folds import Split
from lars_bregman.tuning.models import Models, continued_models, is_separation
from lars_bregman.tuning.rules import Profile
from lars_bregman.tuning.scoring import Costs, linear_predictors, rows_on_columns, score


class FoldResult(NamedTuple):
    """One fold's `continued_models` and their costs: how many of the grid its path reached, and why no more."""

    models: Models
    costs: Costs
    reached: int
    reason: str


# From several sets of options to, for each fold, a result under each.
ScoreFolds = Callable[[list[Options]], list[list[FoldResult]]]


@dataclass
class Trial:
    """What the folds have shown of one candidate. Every score is a mean over the same folds.

    They are compared on the range of λ that all of them reached. But a fold that holds out the only overlapping rows
    is separated early, and would veto every useful model. So if separation ends that range before the score has
    turned, the separated folds keep their last finite fit while the others go on.
    """

    candidate: Candidate
    profile: Profile = field(default_factory=lambda: Profile(*np.empty((3, 0))))
    tried: int = 0
    reason: str = ""
    ends: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # how much of the grid each fold reached
    models: list[tuple[int, list[Models]]] = field(default_factory=list)  # each fold's, from a position in the grid

    def add(self, start: int, stop: int, results: list[FoldResult], shares: Floats) -> None:
        earlier, last = self.profile[:start], min(results, key=lambda result: result.reached)
        self.profile = self._extended(earlier, results, last.reached, shares)
        if start == 0 and is_separation(last.reason) and not self.profile.has_turned:
            furthest = max(results, key=lambda result: result.reached)
            last = min(furthest, *results, key=lambda result: min(len(result.models), furthest.reached))
            self.profile = self._extended(earlier, results, last.reached, shares)
        self.tried, self.reason = stop, last.reason
        self.ends = start + np.array([result.reached for result in results])
        self.models.append((start, [result.models for result in results]))

    def _extended(self, earlier: Profile, results: list[FoldResult], count: int, shares: Floats) -> Profile:
        if len(results) == 1:
            costs, errors = (values[:count] for values in results[0].costs[:2])
        else:
            costs, errors = _pool(np.array([result.costs.means[:count] for result in results]), shares)
        lambdas = self.candidate.lambdas[: len(earlier.lambdas) + count]
        return Profile(lambdas, np.append(earlier.costs, costs), np.append(earlier.errors, errors))

    @property
    def next_range(self) -> tuple[int, int] | None:
        """The positions in the grid to score next. There are none once a fold has ended."""
        return None if (self.ends < self.tried).any() else self.candidate.next_range(self.profile, self.tried)

    def models_at(self, position: int) -> list[Models]:
        start, folds = next(stage for stage in reversed(self.models) if stage[0] <= position)
        return [models[position - start : position - start + 1] for models in folds]


def run_trials(candidates: list[Candidate], score_folds: ScoreFolds, shares: Floats) -> list[Trial]:
    """Score every candidate, and go a decade deeper for as long as its score keeps improving."""
    trials = [Trial(candidate) for candidate in candidates]
    while due := [(t, span) for t in trials if (span := t.next_range)]:
        by_fold = score_folds([trial.candidate.scoring_options(*span) for trial, span in due])
        for (trial, span), *results in zip(due, *by_fold, strict=True):
            trial.add(*span, results, shares)
    return trials


def score_paths(
    training: Training, test: Callable[[Path], Dataset], settings: list[Options], criterion: Criterion, relax: bool
) -> list[FoldResult]:
    """Trace a path under each of `settings`, and score it on the rows that `test` gives for it."""
    results = []
    for options in settings:
        path = training.path(options)
        models, reached, reason = continued_models(path, relax)
        results.append(FoldResult(models, score(test(path), models, criterion), reached, reason))
    return results


def score_fold(
    data: Dataset, split: Split, settings: list[Options], criterion: Criterion, relax: bool
) -> list[FoldResult]:
    """Everything that is learnt from rows, scales and adaptive weights included, is learnt here from the fold's own."""
    if (most := settings[0].max_features) is not None:  # the limit is for the final model, which a fold may exceed
        settings = [replace(options, max_features=2 * most + 10) for options in settings]
    training, test = Training(data.take(split.train), settings[0]), partial(rows_on_columns, data, split.test)
    return score_paths(training, lambda path: test(path.curve.columns), settings, criterion, relax)


def out_of_fold(data: Dataset, splits: list[Split], models: list[Models], mean: Callable[[Floats], Floats]) -> Floats:
    """For each input row, the average prediction of the folds that held it out."""
    totals, counts = np.zeros((2, data.n_input_rows))
    for split, model in zip(splits, models, strict=True):
        test = rows_on_columns(data, split.test, model.columns)
        totals[test.rows] += mean(linear_predictors(test, model)[0])
        counts[test.rows] += 1
    return np.divide(totals, counts, out=np.full(len(totals), np.nan), where=counts > 0)


@np.errstate(all="ignore")
def _pool(costs: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The weighted mean over the folds, and its standard error. A fold with no score at all does not count."""
    counted = ~np.isnan(costs).all(axis=1)
    if not counted.any():
        return costs[0], costs[0]
    costs, shares = costs[counted], shares[counted] / shares[counted].sum()
    means = shares @ costs
    return means, np.sqrt(shares @ (costs - means) ** 2 / (len(costs) - 1))
