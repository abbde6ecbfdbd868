"""Choose λ on a traced path, from held-out rows."""

from typing import Any

import numpy as np

from lars_bregman._arguments import require_flag
from lars_bregman._types import Indices
from lars_bregman.paths import Path
from lars_bregman.tuning.between import Search
from lars_bregman.tuning.criteria import Criterion, read_criterion
from lars_bregman.tuning.models import stored_models
from lars_bregman.tuning.results import Selection
from lars_bregman.tuning.rules import TIE, Profile, check_rule, explain_end, warn_of_edge
from lars_bregman.tuning.scoring import HeldOut, score


def select(
    path: Path,
    X: Any,
    y: Any,
    criterion: Any = "loss",
    *,
    sample_weight: Any = None,
    offset: Any = None,
    rule: str = "min",
    relax: bool = False,
) -> Selection:
    """Choose the λ that predicts held-out rows best, between the knots too. Ties go to the sparser model.

    Parameters
    ----------
    path : Path
        If it was solved on a grid, only its points are compared.
    X, y, sample_weight, offset
        Rows that the path was not fitted to.
    criterion : str, Loss or callable, default "loss"
        "loss", "misclassification", "hinge", "auc", any other loss, or a function of ``(y, mean)`` to minimize.
        The function gets labels as 0 and 1, and ``sample_weight=`` if the weights differ.
    rule : {"min", "1se"}
        The best score, or the largest λ whose score is within one standard error of it.
    relax : bool, default False
        Whether to score and return each support's unpenalized refit.

    Returns
    -------
    Selection

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = bregman_lars(X[:300], y[:300], loss="gaussian")
    >>> path.select(X[300:], y[300:], rule="1se").fit.support
    array([2, 3, 6, 8])
    """
    check_rule(rule)
    require_flag(relax, "relax")
    return select_on(path, HeldOut(X, y, sample_weight, offset), read_criterion(criterion, path.loss), rule, relax)


def select_on(path: Path, held_out: HeldOut, criterion: Criterion, rule: str, relax: bool) -> Selection:
    data = held_out.read(path.curve.predictor, path.curve.columns)
    criterion.check(data)
    if relax or path.grid is not None:
        models, reason = stored_models(path, relax)
        profile = Profile(path.lambdas[: len(models)], *score(data, models, criterion)[:2])
        sizes = models.sizes
    else:
        search, reason = Search(path, data, criterion), path.stop_reason
        search.minimize()
        profile, sizes = search.profile()
        best = profile.best(sizes)
        if profile.errors[best] > TIE * abs(profile.least):
            search.reach(profile.costs[best] + profile.errors[best], slack=1e-3 * profile.errors[best])
            profile, sizes = search.profile()
    method = f"{len(data.y):,} held-out rows"
    return choose(path, profile, sizes, criterion, method, reason, rule=rule, relax=relax)


def choose(
    path: Path,
    profile: Profile,
    sizes: Indices,
    criterion: Criterion,
    method: str,
    reason: str,
    rule: str = "min",
    relax: bool = False,
) -> Selection:
    """Apply a rule to a profile of the path's costs. `reason` says why the profile ends where it does."""
    if not len(profile.lambdas):
        raise ValueError(
            f"No λ can be scored, because {explain_end(reason)}. Give larger lambdas, or use another penalty."
        )
    best, has_errors = profile.best(sizes), not np.isnan(profile.errors).all()
    if rule == "1se" and not has_errors:
        raise ValueError(
            f'rule="1se" needs a standard error, which {criterion.name} on {method} does not have. '
            'Use rule="min", or cross-validation.'
        )
    warn_of_edge(profile, best, path.lambda_max, path.loss.is_binary, reason)
    lam_min, lam_1se = (float(profile.lambdas[k]) for k in (best, profile.within_one_error(best)))
    lam = lam_1se if rule == "1se" else lam_min
    return Selection(
        fit=path.at(lam).refit() if relax else path.at(lam),
        path=path,
        lambdas=profile.lambdas,
        scores=criterion.sign * profile.costs,
        standard_errors=profile.errors if has_errors else None,
        sizes=sizes,
        lam=lam,
        lam_min=lam_min,
        lam_1se=lam_1se if has_errors else None,
        criterion=criterion.name,
        greater_is_better=criterion.greater_is_better,
        method=method,
    )
