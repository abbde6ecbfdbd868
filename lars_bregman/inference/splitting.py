"""One sample split: select columns on half of the rows, and test them on the other half."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from lars_bregman._types import Floats, Indices
from lars_bregman.inference.held_out import HeldOutFit, despite_separation
from lars_bregman.inputs import Dataset
from lars_bregman.losses import Deviance, Exponential, Loss
from lars_bregman.paths import Options, Training
from lars_bregman.tuning.folds import deal

FEWEST_UNITS = 8
SPARE_ROWS = 3  # beyond one for each tested column: for the intercept and the dispersion
MOST_FEATURES = 1000


@dataclass(frozen=True)
class Findings:
    """What one split says of every column. The p-values are multiplied by the number of columns tested."""

    tested: Indices
    pvalues: Floats
    estimates: Floats
    errors: Floats
    degrees_of_freedom: int


@dataclass(frozen=True)
class Study:
    """What all splits share, but for the data.

    Attributes
    ----------
    candidates : ndarray of int
        The columns that are neither constant nor excluded. The `n_unpenalized` come first, so that of two collinear
        columns the penalized one is set aside.
    """

    options: Options
    groups: Indices | None
    candidates: Indices
    n_unpenalized: int
    max_features: int
    refit_loss: Loss

    @classmethod
    def of(cls, data: Dataset, options: Options, groups: Indices | None) -> "Study":
        loss = options.loss
        # The null fit of all rows raises what is wrong with the data or the options, rather than with one half.
        weights = Training(data, options).null_fit().working.problem.penalty.weights[:-1]
        always, others = np.flatnonzero(weights == 0), np.flatnonzero((weights > 0) & np.isfinite(weights))
        size = _default_size(loss, data.y) if options.max_features is None else options.max_features
        by_deviance = isinstance(loss, Exponential) or (loss.is_binary and data.is_zero_or_one)
        options, refit_loss = replace(options, max_features=size, progress=False), loss
        if by_deviance:
            refit_loss = Deviance(loss.link)
        study = cls(options, groups, np.append(always, others), len(always), size, refit_loss)
        study._require_enough_rows(len(data.y))
        return study

    @property
    def needs_selection(self) -> bool:
        return len(self.candidates) > self.n_unpenalized + self.max_features

    def split(self, data: Dataset, task: tuple[int, int]) -> Findings | ValueError:
        """Select on one side of the halving with this seed. A half that cannot be fitted gives its error."""
        seed, side = task
        units = np.arange(len(data.y)) if self.groups is None else self.groups
        selects = deal(data, self.options.loss, units, 2, np.random.default_rng(seed)) == side
        groups = None if self.groups is None else np.unique(self.groups[~selects], return_inverse=True)[1]
        try:
            chosen, _ = despite_separation(self._select, data.take(selects), self.options.loss)
            return self.test(data.take(~selects), groups, chosen, seed)
        except ValueError as error:
            return error.with_traceback(None)

    def test(self, data: Dataset, groups: Indices | None, chosen: Indices, seed: int) -> Findings:
        held_out = HeldOutFit(data, groups, chosen, self.refit_loss, self.options.fit_intercept)
        pvalues = np.full(data.schema.n_features, np.inf)
        pvalues[held_out.tested] = 2 * special.ndtr(-held_out.score_statistics()) * len(held_out.tested)
        estimates, errors = held_out.estimates_and_errors(np.random.default_rng([seed, 1]))
        return Findings(held_out.tested, pvalues, estimates, errors, held_out.degrees_of_freedom)

    def _select(self, half: Dataset) -> Indices:
        always = self.candidates[: self.n_unpenalized]
        return np.append(always, np.setdiff1d(Training(half, self.options).path().supports[-1], always))

    def _require_enough_rows(self, n: int) -> None:
        count, units = (n, "rows") if self.groups is None else (self.groups.max() + 1, "groups")
        if count < FEWEST_UNITS:
            raise ValueError(f"infer needs at least {FEWEST_UNITS} {units} of positive weight, but there are {count}.")
        rows = n // 2 if self.needs_selection else n
        columns = min(len(self.candidates), self.n_unpenalized + self.max_features)
        if columns + SPARE_ROWS > rows:
            raise ValueError(
                f"infer would test {columns} columns on only {rows} rows. "
                "Lower max_features, or leave fewer columns unpenalized."
            )


def _default_size(loss: Loss, y: Floats) -> int:
    """How many columns half of the rows can refit. Rows at one end of the range of y tell little without others."""
    escape = loss.escape(y)
    rows = min(len(y), *(4 * int((escape != side).sum()) for side in (-1, 1))) / 2
    size = min(np.clip(rows / 10, rows**0.5, 3 * rows**0.5), len(y) // 2 - SPARE_ROWS, MOST_FEATURES)
    return max(round(float(size)), 1)
