"""The weighted score lasso: the exponential loss at a λ that is set by the noise in its score, not by tuning."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import special

from lars_bregman._arguments import require_at_most, require_count, require_number
from lars_bregman._random import read_generator
from lars_bregman._types import Floats, Indices
from lars_bregman.design import standardized
from lars_bregman.paths import Fit, Training, read_problem
from lars_bregman.paths.reporting import warn

CALIBRATIONS = ("both", "normal", "permutation")
MOST_PERMUTATIONS = 10_000_000
BATCH_ENTRIES = 2**22
TIE_MARGIN = 1 + 1e-9  # a score that ties with the threshold must not pass it by rounding
REFIT_STEPS = 30


def weighted_score_lasso(
    X: Any,
    y: Any,
    *,
    epsilon: float = 0.05,
    c: float = 1 / 1.1,
    calibration: Literal["both", "normal", "permutation"] = "both",
    n_permutations: int = 1000,
    random_state: Any = 0,
    sample_weight: Any = None,
    offset: Any = None,
    unpenalized: Any = None,
    categorical: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    tol: float = 1e-7,
    progress: bool | None = None,
) -> Fit:
    """Select the columns of a logistic model without tuning, so that pure noise gives an empty model.

    It fits the exponential loss under the L1 penalty at λ = t / c, where t is a level that the largest score of
    columns without effect exceeds with probability `epsilon`. It shrinks hard: predict with ``fit.refit()``.

    Parameters
    ----------
    X : array, sparse matrix, data frame, memory map or Dask array
    y : array or series
        Any two labels.
    epsilon : float, default 0.05
        The chance of selecting anything when no penalized column has an effect.
    c : float, default 1 / 1.1
        The safety factor, above 0 and at most 1. A smaller one selects less.
    calibration : {"both", "normal", "permutation"}, default "both"
        "normal" is t = Φ⁻¹(1 − ε/2p) / (2√n), for equal row weights and standardized columns. It is too low for
        rare outcomes. "permutation" is the 1 − ε quantile of the largest score under permuted labels, or under
        labels drawn from the null fit if that is more or less than an intercept. "both" takes the larger.
    n_permutations : int, default 1000
    random_state : int, numpy.random.Generator or None, default 0
    sample_weight, offset, unpenalized, categorical, fit_intercept, standardize, tol, progress
        As in `bregman_lars`. Each row is one case, whatever its weight.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import weighted_score_lasso
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((400, 1000))
    >>> y = rng.logistic(size=400) < 1.5 * X[:, 3] - 1.5 * X[:, 7]
    >>> weighted_score_lasso(X, y).support
    array([3, 7])
    """
    _check_calibration(epsilon, c, calibration, n_permutations)
    rng = read_generator(random_state)
    data, options = read_problem(
        X,
        y,
        "exponential",
        sample_weight=sample_weight,
        offset=offset,
        unpenalized=unpenalized,
        categorical=categorical,
        fit_intercept=fit_intercept,
        standardize=standardize,
        tol=tol,
        progress=progress,
    )
    if not data.is_zero_or_one:
        warn(
            "y holds proportions, and weighted_score_lasso counts each row as one case whatever its weight, so it "
            "may select too little. To count every trial, give one row for each."
        )
    training = Training(data, options)
    penalized = np.setdiff1d(np.flatnonzero(training.design.spread), options.unpenalized)
    level = 0.0
    if len(penalized) and calibration != "permutation":
        level = _normal_level(training, penalized, epsilon)
    if len(penalized) and calibration != "normal":
        level = max(level, _permutation_level(training, penalized, epsilon, n_permutations, rng))
    path = training.path(replace(options, lambdas=np.array([level / c])))
    if not len(path.lambdas):
        raise ValueError(f"No fit was reached at λ = {level / c:g}: {path.stop_reason}. Lower epsilon or c.")
    return path.at(level / c)


def _check_calibration(epsilon: float, c: float, calibration: str, n_permutations: int) -> None:
    require_number(epsilon, "epsilon", lambda value: 0 < value < 1, "a probability above 0 and below 1")
    require_number(c, "c", lambda value: 0 < value <= 1, "above 0 and at most 1 (λ is divided by it)")
    if not isinstance(calibration, str) or calibration not in CALIBRATIONS:
        raise ValueError(f'calibration must be "both", "normal" or "permutation", got {calibration!r}.')
    require_count(n_permutations, "n_permutations", 1)
    if calibration == "normal":
        return
    require_at_most(
        n_permutations, MOST_PERMUTATIONS, f"n_permutations={n_permutations}", "Lower it towards 50 / epsilon"
    )
    least = np.ceil(1 / epsilon - 1e-9) - 1
    subject = f"The number of permutations that epsilon={epsilon:g} needs"
    require_at_most(least, MOST_PERMUTATIONS, subject, 'Raise epsilon, or use calibration="normal"')
    if n_permutations < least:
        raise ValueError(
            f"n_permutations={n_permutations} is too few to find a quantile at epsilon={epsilon:g}. "
            f"Raise it to at least {least:.0f}, and better to {min(50 * (least + 1), MOST_PERMUTATIONS):.0f}."
        )


def _normal_level(training: Training, penalized: Indices, epsilon: float) -> float:
    """Bonferroni's bound. Each row's score has variance 1/4, so column j's has Σ vᵢ² (xᵢⱼ − x̄ⱼ)² / 4sⱼ²."""
    design, squares = training.design, training.data.weights**2
    spread = design.spread
    if np.ptp(squares):
        under_squares = replace(training.data, weights=squares / squares.sum())
        moments = standardized(under_squares, centered=training.options.fit_intercept)
        spread = np.hypot(moments.spread, moments.center - design.center)
    deviation = np.sqrt(squares.sum()) / 2 * (spread[penalized] / training.scales[penalized]).max()
    return float(-special.ndtri(epsilon / (2 * len(penalized))) * deviation)


def _permutation_level(
    training: Training, penalized: Indices, epsilon: float, count: int, rng: np.random.Generator
) -> float:
    """The critical value of a Monte Carlo test, in which the observed labels count as one more draw."""
    design, options, null = training.design, training.options, training.null_fit()
    covariates = options.unpenalized[design.spread[options.unpenalized] > 0]
    exchangeable = options.fit_intercept and not len(covariates) and not np.ptp(training.rows.base)
    if exchangeable and training.data.is_zero_or_one:
        draw = _permuting(training, rng)
    else:
        draw = _simulating(training, np.sort(covariates), null.working.block.combine(null.point.beta), rng)
    to_penalty_units = np.zeros(design.n_columns)
    to_penalty_units[penalized] = design.spread[penalized] / training.scales[penalized]
    largest = [np.abs(null.scores * to_penalty_units).max()]
    batch = max(1, BATCH_ENTRIES // (design.n_rows + design.n_columns))
    for done in range(0, count, batch):
        if len(row_scores := draw(min(batch, count - done))):
            scores = design.scores(row_scores)
            scores *= to_penalty_units
            largest.extend(np.abs(scores, out=scores).max(axis=1))
    return TIE_MARGIN * float(np.quantile(largest, 1 - epsilon, method="inverted_cdf"))


def _permuting(training: Training, rng: np.random.Generator) -> Callable[[int], Floats]:
    """Batches of row scores under permuted labels, each at its own intercept. The weights stay with their rows."""
    y, weights = training.data.y, training.data.weights

    def draw(count: int) -> Floats:
        labels = rng.permuted(np.broadcast_to(y, (count, len(y))), axis=1)
        root_odds = np.sqrt((labels @ weights) / ((1 - labels) @ weights))[:, None]
        return np.where(labels, -0.5 / root_odds, 0.5 * root_odds) * weights

    return draw


def _simulating(
    training: Training, covariates: Indices, fitted: Floats, rng: np.random.Generator
) -> Callable[[int], Floats]:
    """Batches of row scores under labels drawn from the null fit, each at its own null fit."""
    rows, has_intercept = training.rows, training.options.fit_intercept
    eta = np.clip(rows.base + fitted, -700, 700)
    probability = rows.loss.link.inverse(eta)
    refit = _refitting(training, covariates, rows.weights / (4 * np.cosh(eta / 2)))

    def draw(count: int) -> Floats:
        labels = rng.random((count, len(eta))) < probability
        if has_intercept:  # one class alone would have been refused as data
            labels = labels[labels.any(axis=1) & ~labels.all(axis=1)]
        half_signs = np.where(labels, -0.5, 0.5)
        scores = rows.weights * half_signs * np.exp(half_signs * eta)
        return refit(scores, half_signs) if len(scores) and (has_intercept or len(covariates)) else scores

    return draw


def _refitting(
    training: Training, covariates: Indices, expected_curvature: Floats
) -> Callable[[Floats, Floats], Floats]:
    """Move a batch of row scores to their null fits, by scoring steps that share the expected Hessian.

    A quantile needs no exact fits, and the engine would take one draw at a time. A draw that the covariates separate
    needs no care either: the scores of its separated rows just fade.
    """
    design = training.design.restricted(covariates)
    slots, block = np.arange(len(covariates) + training.options.fit_intercept), design.empty_block()
    block.assign(slots, slots)
    hessian = np.empty((len(slots), len(slots)))
    block.gram(expected_curvature, None, rough=False, out=hessian)
    inverse = np.linalg.pinv(hessian, rtol=1e-10, hermitian=True)
    negligible = 1e-6 * (training.data.weights**2).sum() / expected_curvature.sum()

    def refit(scores: Floats, half_signs: Floats) -> Floats:
        moving = np.arange(len(scores))
        for _ in range(REFIT_STEPS):
            gradient = design.scores(scores[moving])[:, slots]
            direction = -gradient @ inverse
            descent = -(gradient * direction).sum(axis=1)
            if not (far := descent > negligible).any():
                break
            moving = moving[far]
            change = block.combine(direction[far]) * half_signs[moving]  # in the log of each row's loss
            newton = descent[far] / (2 * np.abs(scores[moving]) * change**2).sum(axis=1)
            change *= np.minimum(newton, 1 / np.abs(change).max(axis=1))[:, None]
            scores[moving] *= np.exp(change)
        return scores

    return refit
