"""The options that every entry point shares, checked once."""

from dataclasses import dataclass, field
from operator import length_hint
from typing import Any

import numpy as np

from lars_bregman import losses, penalties
from lars_bregman._arguments import require_at_most, require_count, require_flag, require_number
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset, read_training
from lars_bregman.paths.reporting import warn

DEFAULT_MAX_FEATURES = 3000
MOST_LAMBDAS = 100_000


@dataclass(frozen=True, eq=False)
class Options:
    """Everything about a fit but its data. See `bregman_lars`; `lambdas` are sorted decreasing and distinct."""

    loss: losses.Loss
    penalty: penalties.Penalty = field(default_factory=penalties.L1)
    unpenalized: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    fit_intercept: bool = True
    standardize: bool = True
    lambdas: Floats | None = None
    lambda_min_ratio: float | None = None
    max_features: int | None = None
    tol: float = 1e-7
    progress: bool | None = None

    def __post_init__(self) -> None:
        require_flag(self.fit_intercept, "fit_intercept")
        require_flag(self.standardize, "standardize")
        require_number(self.tol, "tol", lambda tol: 1e-12 <= tol <= 1e-2, "between 1e-12 and 0.01")
        if self.progress is not None:
            require_flag(self.progress, "progress")
        if self.max_features is not None:
            require_count(self.max_features, "max_features", 0)
        if self.lambda_min_ratio is not None:
            require_number(self.lambda_min_ratio, "lambda_min_ratio", lambda ratio: 0 <= ratio <= 1, "between 0 and 1")
            if self.lambdas is not None:
                raise ValueError("lambdas and lambda_min_ratio both say where the path ends. Give only one of them.")


def read_problem(
    X: Any,
    y: Any,
    loss: str | losses.Loss,
    penalty: str | penalties.Penalty = "l1",
    *,
    sample_weight: Any = None,
    offset: Any = None,
    unpenalized: Any = None,
    categorical: Any = None,
    lambdas: Any = None,
    **options: Any,
) -> tuple[Dataset, Options]:
    """Check the arguments of `bregman_lars`, and split them into data and options."""
    loss, penalty = losses.resolve(loss), penalties.resolve(penalty)
    data = read_training(X, y, loss, sample_weight=sample_weight, offset=offset, categorical=categorical)
    loss.check_functions(data.y)
    if data.holds_response:
        warn(f"Column {data.schema.response!r} of X is the response itself, so it will explain everything. Drop it.")
    if lambdas is not None:
        remedy = "Give fewer, or leave lambdas out to trace every knot: path.at(lam) is then exact at any λ"
        lambdas = read_grid(lambdas, "lambdas", MOST_LAMBDAS, remedy)
    return data, Options(loss, penalty, data.schema.indices(unpenalized, "unpenalized"), lambdas=lambdas, **options)


def read_grid(grid: Any, argument: str, most: int, remedy: str) -> Floats:
    """Values of a penalty's parameter, sorted decreasing and distinct."""
    require_at_most(length_hint(grid) if np.iterable(grid) else 1, most, f"The length of {argument}", remedy)
    values = np.atleast_1d(np.asarray(grid))
    if values.dtype.kind not in "fiu" or values.ndim != 1 or not len(values):
        raise ValueError(f"{argument} must be a flat sequence of at least one number, got {grid!r}.")
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"{argument} must be finite and at least 0, but entry {valid.argmin()} is {values[valid.argmin()]}."
        )
    return np.unique(values.astype(float))[::-1].copy()
