"""Unpenalized fits on given columns."""

from dataclasses import replace

import numpy as np

from lars_bregman.inputs import Dataset, Matrix, Schema
from lars_bregman.losses import Loss
from lars_bregman.paths.fit import Fit
from lars_bregman.paths.options import Options
from lars_bregman.paths.training import Training


def unpenalized_fit(
    data: Dataset, X: Matrix, loss: Loss, fit_intercept: bool, names: tuple[str, ...] | None = None
) -> Fit:
    """The minimum of the loss on these columns. A column in the span of earlier ones gets 0."""
    on_columns = replace(data, X=X, x_rows=None, schema=Schema(X.shape[1], names), columns=None)
    options = Options(loss, unpenalized=np.arange(X.shape[1]), fit_intercept=fit_intercept, progress=False)
    return Training(on_columns, options).path().at(0.0)


def refit(fit: Fit, data: Dataset) -> Fit:
    """Fit the loss of `fit` to `data`, whose X holds just its support."""
    free = unpenalized_fit(data, data.X, fit.loss, fit.fit_intercept, fit.support_names)
    return replace(free, support=fit.support[free.support], predictor=fit.predictor, training=data)
