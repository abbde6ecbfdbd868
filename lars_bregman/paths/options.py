"""The options that every entry point shares, checked once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lars_bregman import losses, penalties
from lars_bregman._arguments import require_count, require_flag, require_number
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset, read_training

DEFAULT_MAX_FEATURES = 3000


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
    return data, Options(
        loss, penalty, data.schema.indices(unpenalized, "unpenalized"), lambdas=read_lambdas(lambdas), **options
    )


def read_lambdas(lambdas: Any) -> Floats | None:
    if lambdas is None:
        return None
    values = np.atleast_1d(np.asarray(lambdas))
    if values.dtype.kind not in "fiu" or values.ndim != 1 or not len(values):
        raise ValueError(f"lambdas must be a flat sequence of at least one number, got {lambdas!r}.")
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"lambdas must be finite and at least 0, but entry {valid.argmin()} is {values[valid.argmin()]}."
        )
    return np.unique(values.astype(float))[::-1].copy()
