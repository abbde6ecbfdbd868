"""Stability selection: keep the columns that enter early on most halves of the rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lars_bregman._arguments import require_count, require_number
from lars_bregman._random import read_generator
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset
from lars_bregman.losses import Loss
from lars_bregman.paths import Options, Training, read_problem
from lars_bregman.penalties import Penalty
from lars_bregman.tuning.folds import deal, read_groups, require_room, splits_by_label
from lars_bregman.tuning.parallel import check_n_jobs, run_all
from lars_bregman.tuning.results import Stability

N_LAMBDAS = 100


def stability_selection(
    X: Any,
    y: Any,
    loss: str | Loss,
    penalty: str | Penalty = "l1",
    *,
    threshold: float = 0.75,
    false_selections: float = 1.0,
    n_pairs: int = 50,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    **options: Any,
) -> Stability:
    """Find the columns that are among the first q to enter on most random halves of the rows.

    With p penalized columns, at most q² / ((2 threshold − 1) p) noise columns are expected to be stable, if the noise
    columns are exchangeable and the path selects no worse than at random.

    Parameters
    ----------
    X, y, loss, penalty
        As for `bregman_lars`.
    threshold : float in (0.5, 1], default 0.75
        The share of halves that makes a column stable.
    false_selections : float, default 1
        The bound to aim for, which sets q to at least 1. To set q itself, give `max_features`.
    n_pairs : int, default 50
        The number of times that the rows are split in two, stratified by class. Both halves are used.
    groups, n_jobs, random_state
        As for `tune`.
    **options
        As for `bregman_lars`.

    Returns
    -------
    Stability

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import stability_selection
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> stability_selection(X, y, loss="gaussian")
    Stability(2 of 10 features reach 0.75: 'bmi', 's5'; at most 0.8 false selections expected)
    """
    require_number(threshold, "threshold", lambda value: 0.5 < value <= 1, "above 0.5 and at most 1")
    require_number(false_selections, "false_selections", lambda value: 0 < value < np.inf, "a positive number")
    require_count(n_pairs, "n_pairs", 1)
    check_n_jobs(n_jobs)
    data, settings = read_problem(X, y, loss, penalty, **options)
    codes, generator = read_groups(data, groups), read_generator(random_state)
    if not codes.any():
        raise ValueError("Stability selection needs at least two rows of positive weight, in two groups if any.")
    require_room(n_pairs, len(codes), "rows", "Lower n_pairs")
    weights = Training(data, settings).null_fit().working.problem.penalty.weights[:-1]
    scale = (2 * threshold - 1) * max(1, int(np.count_nonzero((weights > 0) & np.isfinite(weights))))
    most = max(1, int(np.sqrt(false_selections * scale))) if settings.max_features is None else settings.max_features
    pairs = (splits_by_label(deal(data, settings.loss, codes, 2, generator))[0] for _ in range(n_pairs))
    job = partial(_first_entries, options=replace(settings, max_features=most, progress=False))
    entries = run_all(job, data, [half for pair in pairs for half in pair], "half", n_jobs, settings.progress)
    entered, entered_at = (np.concatenate(part) for part in zip(*entries, strict=True))
    lambdas, columns, counts = _count_entries(entered, entered_at)
    probabilities = counts / len(entries)
    return Stability(
        lambdas=lambdas,
        columns=columns,
        feature_names=data.schema.feature_names,
        probabilities=probabilities,
        threshold=float(threshold),
        support=columns[probabilities[-1] >= threshold],
        error_bound=float((len(entered) / len(entries)) ** 2 / scale),
    )


def _first_entries(data: Dataset, rows: Indices, options: Options) -> tuple[Indices, Floats]:
    """The first `max_features` penalized columns to enter on these rows, and the λ at which each does."""
    path = Training(data.take(rows), options).path()
    entries: dict[int, float] = {}
    for lam, support in zip(path.lambdas, path.supports, strict=False):
        new = [column for column in support[path.penalty_weights[support] > 0].tolist() if column not in entries]
        if len(entries) + len(new) > (options.max_features or 0):
            break
        entries |= dict.fromkeys(new, lam)
    return np.array(list(entries), np.intp), np.array(list(entries.values()), float)


def _count_entries(entered: Indices, entered_at: Floats) -> tuple[Floats, Indices, Floats]:
    """A grid of λ that spans the entries, the columns that entered, and how often each has by each λ."""
    positive = entered_at[entered_at > 0]
    lambdas = np.geomspace(positive.max(), positive.min(), N_LAMBDAS) if len(positive) else np.zeros(1)
    lambdas = np.unique(np.append(lambdas, entered_at[entered_at == 0]))[::-1]
    columns, positions = np.unique(entered, return_inverse=True)
    counts = np.zeros((len(lambdas), len(columns)))
    np.add.at(counts, (np.searchsorted(-lambdas, -entered_at), positions), 1)
    return lambdas, columns, counts.cumsum(axis=0)
