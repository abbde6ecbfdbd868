"""Inference after selection, by repeated sample splitting."""

from typing import Any

from lars_bregman._arguments import require_count
from lars_bregman._random import read_generator
from lars_bregman.inference.majority import combine, without_failures
from lars_bregman.inference.results import Inference, require_level
from lars_bregman.inference.splitting import Study
from lars_bregman.losses import Loss
from lars_bregman.paths import read_problem
from lars_bregman.penalties import Penalty
from lars_bregman.tuning.folds import require_room
from lars_bregman.tuning.parallel import check_n_jobs, run_all


def infer(
    X: Any,
    y: Any,
    loss: str | Loss,
    penalty: str | Penalty = "l1",
    *,
    sample_weight: Any = None,
    offset: Any = None,
    unpenalized: Any = None,
    categorical: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    groups: Any = None,
    n_splits: int = 20,
    max_features: int | None = None,
    level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> Inference:
    """P-values and intervals for every column that stay valid after selection, also for p > n or overdispersed y.

    Each split selects columns along the path of one half of the rows, and tests them by robust score tests on the
    other half. A column is significant only if most splits find it so. Labels are selected under the loss given,
    and refitted by the deviance. If there are no more than `max_features` penalized columns, there is nothing to
    select, and all are tested at once on all rows.

    The mean must follow the model, and the selection must usually include the columns that matter.

    Parameters
    ----------
    X, y, loss, penalty, sample_weight, offset, unpenalized, categorical, fit_intercept, standardize
        As for `bregman_lars`. The penalty and its bounds act only on the selection.
    groups : array, optional
        A label for each row. Rows with one label stay in one half, and may be correlated.
    n_splits : int, default 20
        More splits make the result depend less on `random_state`.
    max_features : int, optional
        How many penalized columns a split selects. By default a tenth of the m rows in a half, but between √m and
        3√m and at most 1,000; m counts at most four rows for each case of the rarer class, or each positive count.
    level : float, default 0.95
        The coverage of each interval.
    n_jobs : int, optional
        How many splits joblib runs at once. The result does not depend on it.
    random_state : int, numpy.random.Generator or None, default 0
    progress : bool, optional
        Whether to show a progress bar. By default it appears after three seconds.

    Returns
    -------
    Inference

    Examples
    --------
    >>> import numpy as np
    >>> from lars_bregman import infer
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 500))
    >>> y = rng.negative_binomial(np.exp(2 + 0.4 * X[:, 7] - 0.4 * X[:, 42]), 0.5)
    >>> np.flatnonzero(infer(X, y, loss="poisson").pvalues < 0.05)
    array([ 7, 42])
    """
    require_count(n_splits, "n_splits", 1)
    require_level(level)
    check_n_jobs(n_jobs)
    generator = read_generator(random_state)
    shared = {"sample_weight": sample_weight, "offset": offset, "unpenalized": unpenalized, "categorical": categorical}
    shared |= {"fit_intercept": fit_intercept, "standardize": standardize}
    data, options = read_problem(X, y, loss, penalty, max_features=max_features, progress=progress, **shared)
    require_room(n_splits, data.schema.n_features, "columns", "Lower n_splits, whose default is 20")
    seeds = generator.integers(2**63, size=n_splits)
    study = Study.of(data, options, None if groups is None else data.groups(groups, "groups"))
    if not study.needs_selection:
        return combine([study.test(data, study.groups, study.candidates, seeds[0])], data, study, level)
    # The two halves of one halving take turns to select, so that every row is tested equally often.
    tasks = [(seeds[k // 2], k % 2) for k in range(n_splits)]
    findings = run_all(study.split, data, tasks, "split", n_jobs, progress)
    return combine(without_failures(findings, data.schema.n_features), data, study, level)
