"""Choose λ without held-out data: AIC, BIC and extended BIC."""

from dataclasses import replace
from typing import Any

import numpy as np

from lars_bregman._arguments import require_flag, require_number
from lars_bregman._types import Floats
from lars_bregman.inputs.matrix import row_blocks
from lars_bregman.losses import Deviance
from lars_bregman.paths import Path, Training
from lars_bregman.penalties import L1
from lars_bregman.tuning.criteria import INFORMATION_CRITERIA, Criterion, Divergence, RowCriterion
from lars_bregman.tuning.held_out import choose
from lars_bregman.tuning.models import Models, stored_models
from lars_bregman.tuning.results import Selection
from lars_bregman.tuning.rules import Profile, surface
from lars_bregman.tuning.scoring import score

DEFAULT_GAMMA = 0.5


class Pearson(RowCriterion):
    def rows(self, y: Floats, eta: Floats) -> Floats:
        mu = self.loss.link.inverse(eta)
        return np.where(y == mu, 0.0, (y - mu) ** 2 / self.loss.variance(mu))


def select_by_information(
    path: Path,
    criterion: str = "ebic",
    *,
    gamma: float = DEFAULT_GAMMA,
    dispersion: float | None = None,
    relax: bool = False,
) -> Selection:
    """Choose λ from the training rows alone, by minimizing deviance / dispersion + cost × number of coefficients.

    Parameters
    ----------
    path : Path
    criterion : {"ebic", "bic", "aic"}
        With n rows and p penalized columns, a coefficient costs log n + 2 gamma log p, log n or 2.
    gamma : float, default 0.5
        Used by "ebic" only.
    dispersion : float, optional
        By default 1 for class labels. Otherwise it is Pearson's estimate at the unpenalized fit or, where the path
        has none with at most n/2 coefficients, at a pilot model. The value used is `Selection.dispersion`.
    relax : bool, default False
        Whether to score and return each support's unpenalized refit.

    Returns
    -------
    Selection

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars, select_by_information
    >>> X, y = load_diabetes(return_X_y=True)
    >>> selection = select_by_information(bregman_lars(X, y, loss="gaussian"), "bic")
    >>> selection.fit.support, round(selection.dispersion)
    (array([1, 2, 3, 4, 6, 8, 9]), 2933)
    """
    if not is_information_criterion(criterion):
        raise ValueError(
            f"criterion must be one of {list(INFORMATION_CRITERIA)}, got {criterion!r}. "
            "For held-out data use path.select or tune."
        )
    require_number(gamma, "gamma", lambda value: 0 <= value < np.inf, "a finite number of at least 0")
    require_flag(relax, "relax")
    if dispersion is not None:
        require_number(dispersion, "dispersion", lambda value: 0 < value < np.inf, "a positive, finite number")
    return select_among([path], None, criterion, relax, gamma, dispersion)


def is_information_criterion(criterion: Any) -> bool:
    return isinstance(criterion, str) and criterion.lower() in INFORMATION_CRITERIA


def merge_copies(training: Training) -> Training:
    """Turn the repeated rows of wide data into weights.

    With as many columns as distinct rows, as after oversampling, some model reproduces y, and the copies would pass
    for proof that it predicts without error.
    """
    data, design = training.data, training.design
    if len(np.unique(data.y)) > data.schema.n_features:
        return training
    direction = np.random.default_rng(0).standard_normal(len(design.spread)) * design.inverse_spread
    fingerprints = np.concatenate([(block * direction).sum(axis=1) for _, block in row_blocks(data.X, data.x_rows)])
    if len(np.unique(fingerprints)) > min(data.schema.n_features, len(data.y) - 1):
        return training
    rows = np.column_stack([fingerprints, data.y, training.rows.base])
    _, first, owners = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    if len(first) > data.schema.n_features:
        return training
    weights = np.bincount(owners.ravel(), data.weights).astype(float)
    return Training(replace(data.take(first), weights=weights), training.options)


def select_among(
    paths: list[Path],
    kappas: Floats | None,
    criterion: str,
    relax: bool,
    gamma: float = DEFAULT_GAMMA,
    dispersion: float | None = None,
) -> Selection:
    """The best model on any of these paths, which share their rows. The last must be the richest."""
    dispersion = float(dispersion or _dispersion(paths[-1]))
    cost = _cost_of_coefficient(paths[-1], criterion.lower(), gamma)
    profiles, sizes, reasons = [], [], []
    for path in paths:
        lambdas, models, reason = _candidates(path, relax)
        costs = _deviances(path, models) / dispersion + cost * (models.sizes + path.curve.options.fit_intercept)
        profiles.append(Profile(lambdas, costs, np.full(len(costs), np.nan)))
        sizes.append(models.sizes)
        reasons.append(reason)
    k = int(np.argmin([profile.least for profile in profiles]))
    shown, method = Criterion(criterion.upper(), paths[k].loss), f"dispersion {dispersion:.4g}"
    selection = choose(paths[k], profiles[k], sizes[k], shown, method, reasons[k], relax=relax)
    return replace(selection, dispersion=dispersion, **({} if kappas is None else surface(kappas, profiles, 1.0)))


def _candidates(path: Path, relax: bool) -> tuple[Floats, Models, str]:
    """On one support the deviance falls with λ, so no point between those that were solved can be best."""
    if relax or path.grid is not None:
        models, reason = stored_models(path, relax)
        return path.lambdas[: len(models)], models, reason
    return path.curve.lambdas, Models.on_curve(path), path.stop_reason


def _has_labels(path: Path) -> bool:
    return path.loss.is_binary and path.curve.data.is_zero_or_one


def _deviances(path: Path, models: Models) -> Floats:
    # Labels have only one likelihood, whichever loss was minimized.
    data, measure = path.curve.data, Deviance(path.loss.link) if _has_labels(path) else path.loss
    return 2 * len(data.y) * score(data, models, Divergence("deviance", path.loss, measure)).means


def _cost_of_coefficient(path: Path, criterion: str, gamma: float) -> float:
    bic = np.log(len(path.curve.data.y))
    extended = bic + 2 * gamma * np.log(np.count_nonzero(path.penalty_weights) or 1)
    return float({"aic": 2.0, "bic": bic, "ebic": extended}[criterion])


def _dispersion(path: Path) -> float:
    if _has_labels(path):
        return 1.0
    data, models = path.curve.data, Models.on_curve(path)
    n, counts = len(data.y), models.sizes + path.curve.options.fit_intercept
    usable = np.flatnonzero(counts <= max(n / 2, counts[0]))
    is_complete = path.curve.lambdas[-1] == 0 and usable[-1] == len(models) - 1
    usable = np.array([0, usable[-1]]) if is_complete else usable
    statistics = n * score(data, models[usable], Pearson("Pearson", path.loss)).means
    # An exact fit leaves only rounding error, which must not decide the choice.
    statistics = np.maximum(statistics, 1e-14 * statistics[0]) if statistics[0] > 0 else np.ones(len(usable))
    freedom = np.maximum(n - counts[usable], 1)
    if is_complete:
        pilot = -1
    elif isinstance(path.penalty, L1):  # its size is its degrees of freedom, so generalized cross-validation holds
        pilot = int((statistics / freedom**2).argmin())
    else:  # these fit noise more closely than their size shows, so each column must earn its place
        pilot = int((n * np.log(statistics) + _cost_of_coefficient(path, "ebic", 1.0) * counts[usable]).argmin())
    return float(statistics[pilot] / freedom[pilot])
