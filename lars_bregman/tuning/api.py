"""Fit and choose λ in one call."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lars_bregman._arguments import require_flag
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset
from lars_bregman.losses import Loss
from lars_bregman.paths import Options, Path, Training, read_problem
from lars_bregman.paths.options import DEFAULT_MAX_FEATURES
from lars_bregman.paths.predictor import Predictor
from lars_bregman.penalties import Penalty
from lars_bregman.tuning.candidates import make_candidate, read_kappas, up_to_divergence, with_each_kappa
from lars_bregman.tuning.criteria import Criterion, read_criterion
from lars_bregman.tuning.cross_validation import (
    FoldResult,
    ScoreFolds,
    Trial,
    out_of_fold,
    run_trials,
    score_fold,
    score_paths,
)
from lars_bregman.tuning.folds import Split, read_splits
from lars_bregman.tuning.held_out import choose, select_on
from lars_bregman.tuning.information import is_information_criterion, merge_copies, select_among
from lars_bregman.tuning.models import is_separation, stored_models
from lars_bregman.tuning.parallel import check_n_jobs, run_all
from lars_bregman.tuning.results import Selection
from lars_bregman.tuning.rules import Profile, check_rule, surface
from lars_bregman.tuning.scoring import HeldOut


def tune(
    X: Any,
    y: Any,
    loss: str | Loss,
    penalty: str | Penalty = "l1",
    *,
    cv: Any = 10,
    validation: Any = None,
    criterion: Any = "loss",
    rule: str = "min",
    groups: Any = None,
    relax: bool = False,
    kappas: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    sample_weight: Any = None,
    offset: Any = None,
    unpenalized: Any = None,
    categorical: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    lambdas: Any = None,
    lambda_min_ratio: float | None = None,
    max_features: int | None = None,
    tol: float = 1e-7,
    progress: bool | None = None,
) -> Selection:
    """Choose λ, and κ for adaptive weights, by cross-validation, on a validation set or by an information criterion.

    Parameters
    ----------
    X, y, loss, penalty
        As for `bregman_lars`.
    cv : int, splitter, array or iterable, default 10
        A number of random folds, stratified by class; a scikit-learn splitter; a fold label for each row; or pairs
        of training and test rows.
    validation : tuple or dict, optional
        Held-out rows to use in place of `cv`: ``(X, y)``, or a dict with "X" and "y" that may add "sample_weight"
        and "offset".
    criterion : str, Loss or callable, default "loss"
        As for `select`; or "aic", "bic" or "ebic", which use no folds (see `select_by_information`).
    rule : {"min", "1se"}
        The best score, or the largest λ whose score is within one standard error of it.
    groups : array, optional
        Rows with the same label stay in one fold.
    relax : bool, default False
        Whether to score and return each support's unpenalized refit.
    kappas : array, optional
        The values of κ to search. By default eight, from 0.8 to 0.01 of the largest marginal score.
    n_jobs : int, optional
        The number of folds that joblib runs at once. The result is the same for any number.
    random_state : int, Generator or None, default 0
        Seeds the folds.
    sample_weight, offset, unpenalized, categorical, fit_intercept, standardize, max_features, progress
        As for `bregman_lars`.
    lambdas, lambda_min_ratio : optional
        The values to score, or where they end. By default there are 25 to a decade, from λ_max to 0.01 λ_max
        (0.001 λ_max with ten rows for each column), and up to two decades more while the score keeps improving.
    tol : float, default 1e-7
        The tolerance of the returned fit and path. The folds are solved to 1e-4.

    Returns
    -------
    Selection

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman import tune
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> tune(X, y, loss="deviance", rule="1se")
    Selection(P(y = 1), lam=0.01675, 8 of 30 features, tuning score 0.1185 (deviance loss, 10-fold cross-validation))
    """
    check_rule(rule)
    check_n_jobs(n_jobs)
    require_flag(relax, "relax")
    data, options = read_problem(
        X,
        y,
        loss,
        penalty,
        sample_weight=sample_weight,
        offset=offset,
        unpenalized=unpenalized,
        categorical=categorical,
        fit_intercept=fit_intercept,
        standardize=standardize,
        lambdas=lambdas,
        lambda_min_ratio=lambda_min_ratio,
        max_features=max_features,
        tol=tol,
        progress=progress,
    )
    training = Training(data, options)
    kappas = read_kappas(kappas, training)
    has_folds = groups is not None or not (isinstance(cv, int) and cv == 10)
    if is_information_criterion(criterion):
        if has_folds or validation is not None or rule != "min":
            raise ValueError(f"criterion={criterion!r} holds out no rows. Leave out cv, groups, validation and rule.")
        selection = _by_information(merge_copies(training), kappas, criterion, relax)
    elif validation is not None:
        if has_folds:
            raise ValueError("validation takes the place of folds. Leave out cv and groups, or else validation.")
        held_out = _read_validation(validation, data, options)
        selection = _by_validation(training, kappas, held_out, read_criterion(criterion, options.loss), rule, relax)
    else:
        splits = read_splits(cv, X, y, groups, data, options.loss, random_state)
        selection = _by_folds(training, kappas, splits, read_criterion(criterion, options.loss), rule, relax, n_jobs)
    selection.path.warn_of_early_end()
    return selection


def _by_folds(
    training: Training,
    kappas: Floats | None,
    splits: list[Split],
    criterion: Criterion,
    rule: str,
    relax: bool,
    n_jobs: int | None,
) -> Selection:
    data = training.data
    criterion.check(data)

    def score_folds(settings: list[Options]) -> list[list[FoldResult]]:
        job = partial(score_fold, settings=settings, criterion=criterion, relax=relax)
        return run_all(job, data, splits, "fold", n_jobs, training.options.progress)

    shares = np.array([data.weights[split.test].sum() for split in splits])
    trial, searched = _best_trial(training, kappas, score_folds, shares, criterion)
    path, profile, sizes, reason = _on_all_rows(training, trial, relax)
    is_cut_short = is_separation(reason) and not profile.has_turned and not relax
    if is_cut_short and (finer := up_to_divergence(training, trial.candidate, len(sizes))):
        (trial,) = run_trials([finer], score_folds, shares)
        path, profile, sizes, refined_reason = _on_all_rows(training, trial, relax)
        reason = reason if len(sizes) == len(finer.lambdas) else refined_reason
    selection = choose(path, profile, sizes, criterion, f"{len(splits)}-fold cross-validation", reason, rule, relax)
    chosen = trial.models_at(int((profile.lambdas == selection.lam).argmax()))
    return replace(
        selection,
        out_of_fold=out_of_fold(data, splits, chosen, path.curve.predictor.mean),
        separated_folds=(trial.ends[:, None] <= np.arange(len(sizes))).sum(axis=0),
        **searched,
    )


def _on_all_rows(training: Training, trial: Trial, relax: bool) -> tuple[Path, Profile, Indices, str]:
    """The path on the λ that were scored; the scores and model sizes as far as it goes; and why they end there."""
    count = len(trial.profile.lambdas)
    lambdas = trial.candidate.lambdas[: max(1, count)]
    path = training.path(replace(trial.candidate.options, lambdas=lambdas, lambda_min_ratio=None))
    models, reason = stored_models(path, relax)
    return path, trial.profile[: len(models)], models.sizes[:count], reason if len(models) < count else trial.reason


def _by_validation(
    training: Training, kappas: Floats | None, held_out: HeldOut, criterion: Criterion, rule: str, relax: bool
) -> Selection:
    """Grids find κ and the depth, and then one exact path is searched between its knots."""

    def test(path: Path) -> Dataset:
        return held_out.read(path.curve.predictor, path.curve.columns)

    options, searched = training.options, dict[str, Any]()
    if kappas is not None or (options.lambdas is None and options.lambda_min_ratio is None):
        trial, searched = _best_trial(
            training, kappas, lambda each: [score_paths(training, test, each, criterion, relax)], np.ones(1), criterion
        )
        options, grid = trial.candidate.options, trial.candidate.lambdas
        if options.lambdas is None and grid[0] > 0:
            options = replace(options, lambda_min_ratio=grid[trial.tried - 1] / grid[0])
    return replace(select_on(training.path(options), held_out, criterion, rule, relax), **searched)


def _by_information(training: Training, kappas: Floats | None, criterion: str, relax: bool) -> Selection:
    options, half = training.options, len(training.data.y) // 2
    if options.max_features is None and half < DEFAULT_MAX_FEATURES:  # no criterion can judge a larger model
        options = replace(options, max_features=half)
    return select_among([training.path(each) for each in with_each_kappa(options, kappas)], kappas, criterion, relax)


def _best_trial(
    training: Training, kappas: Floats | None, score_folds: ScoreFolds, shares: Floats, criterion: Criterion
) -> tuple[Trial, dict[str, Any]]:
    """The trial with the least cost (on a tie, the largest κ), and the fields that describe the search over κ."""
    candidates = [make_candidate(training, options) for options in with_each_kappa(training.options, kappas)]
    trials = run_trials(candidates, score_folds, shares)
    if kappas is not None and training.options.max_features is not None:  # each κ competes within the limit
        for trial in trials:
            allowed = training.path(trial.candidate.scoring_options(0, trial.tried))
            if len(allowed.lambdas) < len(trial.profile.lambdas):
                trial.profile, trial.reason = trial.profile[: len(allowed.lambdas)], allowed.stop_reason
    searched = {} if kappas is None else surface(kappas, [trial.profile for trial in trials], criterion.sign)
    return min(trials, key=lambda trial: float(f"{trial.profile.least:.12g}")), searched


def _read_validation(validation: Any, data: Dataset, options: Options) -> HeldOut:
    if isinstance(validation, Mapping) and {"X", "y"} <= validation.keys() <= {"X", "y", "sample_weight", "offset"}:
        held_out = HeldOut(**validation)
    elif isinstance(validation, tuple | list) and len(validation) == 2:
        held_out = HeldOut(*validation)
    else:
        raise ValueError(
            'validation must be (X, y), or a dict with the keys "X" and "y" that may add "sample_weight" and "offset".'
        )
    try:
        held_out.read(Predictor.of(data, options.loss), np.empty(0, np.intp))
    except ValueError as error:
        raise ValueError(f"In validation: {error}") from None
    return held_out
