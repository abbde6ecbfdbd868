"""Combine the splits: reject what most of them reject."""

import numpy as np
from scipy import special

from lars_bregman._types import Floats, Indices
from lars_bregman.inference.results import Inference
from lars_bregman.inference.splitting import Findings, Study
from lars_bregman.inputs import Dataset
from lars_bregman.paths.predictor import Predictor
from lars_bregman.paths.reporting import name_columns, warn

FALSE_ALARMS = 0.01  # a bound on the chance of warning about a column without an effect


def without_failures(splits: list[Findings | ValueError], p: int) -> list[Findings]:
    """Count each split that failed as one that found nothing."""
    errors = [split for split in splits if isinstance(split, ValueError)]
    message = f"{len(errors)} of {len(splits)} splits had a half that could not be fitted"
    if 2 * len(errors) >= len(splits):
        raise ValueError(f"{message}, so the data are too thin for infer. The first error was: {errors[0]}")
    if errors:
        warn(f"{message}, and count as finding nothing. The first error was: {errors[0]}")
    nothing = Findings(np.empty(0, np.intp), np.full(p, np.inf), np.zeros(p), np.full(p, np.inf), 1)
    return [nothing if isinstance(split, ValueError) else split for split in splits]


def combine(splits: list[Findings], data: Dataset, study: Study, level: float) -> Inference:
    """By Markov's inequality, a majority errs at most `cost` times as often as one split, however they depend."""
    last = len(splits) // 2  # the place, in sorted order, of the split that completes a majority
    cost, p = len(splits) / (last + 1), data.schema.n_features
    estimates, errors = np.array([split.estimates for split in splits]), np.array([split.errors for split in splits])
    freedom = np.array([[split.degrees_of_freedom] for split in splits])

    def intervals_missing(chance: float) -> Floats:
        margins = -special.stdtrit(freedom, chance / cost / 2) * errors
        return np.sort([margins - estimates, margins + estimates], axis=1)[:, last].T * [-1, 1]

    intervals = intervals_missing(1 - level)
    medians = np.ma.median(np.ma.masked_where(np.isinf(errors), estimates), axis=0).filled(0.0)
    times_tested = np.bincount(np.concatenate([split.tested for split in splits]), minlength=p)
    clear = np.sign(intervals_missing(FALSE_ALARMS / p)).prod(axis=1) > 0
    _warn_of_missed(np.intersect1d(np.flatnonzero(clear & (times_tested <= last)), study.candidates), data, study)
    return Inference(
        feature_names=data.schema.feature_names,
        estimates=np.clip(medians, *intervals.T),
        pvalues=np.minimum(cost * np.sort([split.pvalues for split in splits], axis=0)[last], 1.0),
        intervals=intervals,
        level=level,
        selection_rates=times_tested / len(splits),
        n_splits=len(splits) if study.needs_selection else 0,
        max_features=study.max_features,
        loss=study.refit_loss,
        heading=Predictor.of(data, study.refit_loss).target,
        factors=data.schema.factors,
    )


def _warn_of_missed(columns: Indices, data: Dataset, study: Study) -> None:
    if len(columns):
        warn(
            f"Most splits did not select {name_columns(columns, data.schema)}, though the other halves show a clear "
            "effect. Columns correlated with these may be false discoveries. Raise max_features above "
            f"{study.max_features}, or list them in unpenalized."
        )
