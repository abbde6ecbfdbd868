"""The unpenalized fit on a given support."""

from dataclasses import replace

import numpy as np

from lars_bregman.inputs import Dataset, Schema
from lars_bregman.paths.fit import Fit
from lars_bregman.paths.options import Options
from lars_bregman.paths.training import Training


def refit(fit: Fit, data: Dataset) -> Fit:
    """Fit the loss of `fit` to `data`, whose X holds just its support. A column in the span of earlier ones gets 0."""
    names = tuple(fit.feature_names[column] for column in fit.support)
    on_support = replace(data, schema=Schema(len(names), names), columns=None)
    options = Options(fit.loss, unpenalized=np.arange(len(names)), fit_intercept=fit.fit_intercept, progress=False)
    free = Training(on_support, options).path().at(0.0)
    return replace(free, support=fit.support[free.support], predictor=fit.predictor, training=data)
