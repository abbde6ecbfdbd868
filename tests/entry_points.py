"""Every way to fit a model, behind one signature, so that one hard input can go through all of them."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from lars_bregman import bregman_lars, infer, losses, tune, weighted_score_lasso
from lars_bregman.estimators import (
    BregmanLarsClassifier,
    BregmanLarsClassifierCV,
    BregmanLarsRegressor,
    BregmanLarsRegressorCV,
)


class Outcome(NamedTuple):
    coef: np.ndarray
    fit: Any  # None from infer
    result: Any


def _path(X, y, loss, **options):
    path = bregman_lars(X, y, loss, **options)
    fit = path.at(max(0.2 * path.lambda_max, path.lambdas[-1]))
    return Outcome(fit.coef, fit, path)


def _tune(X, y, loss, **options):
    selection = tune(X, y, loss, **{"cv": 3} | options)
    return Outcome(selection.fit.coef, selection.fit, selection)


def _score_lasso(X, y, loss, **options):
    fit = weighted_score_lasso(X, y, n_permutations=99, **options)
    return Outcome(fit.coef, fit, fit)


def _infer(X, y, loss, **options):
    inference = infer(X, y, loss, n_splits=4, **options)
    return Outcome(inference.estimates, None, inference)


def _estimator(regressor, classifier, **defaults):
    def run(X, y, loss, sample_weight=None, offset=None, **options):
        model = (classifier if is_binary(loss) else regressor)(loss, **defaults | options)
        model.fit(X, y, sample_weight=sample_weight, offset=offset)
        return Outcome(model.coef_, model.fit_, model)

    return run


_RUN = {
    "bregman_lars": _path,
    "tune": _tune,
    "weighted_score_lasso": _score_lasso,
    "infer": _infer,
    "estimator": _estimator(BregmanLarsRegressor, BregmanLarsClassifier),
    "estimator_cv": _estimator(BregmanLarsRegressorCV, BregmanLarsClassifierCV, cv=3),
}
ENTRIES = list(_RUN)


def is_binary(loss):
    return loss in ("deviance", "exponential") or isinstance(loss, losses.Deviance)


def run(entry, X, y, loss="deviance", **options):
    """Any warning is an error, but for the advice that the best λ lies at an edge."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best λ", UserWarning)
        return _RUN[entry](X, y, loss, **options)


def pairs(*loss_names):
    """Each entry point with each loss that it can fit."""
    return [(e, loss) for e in ENTRIES for loss in loss_names if e != "weighted_score_lasso" or is_binary(loss)]


def respond(eta, loss, rng):
    if is_binary(loss):
        return (rng.logistic(size=len(eta)) < 2 * eta).astype(float)
    if loss == "poisson":
        return rng.poisson(np.exp(eta / 2 + 1)).astype(float)
    return rng.gamma(4, np.exp(eta / 2) / 4) if loss == "gamma" else eta + rng.standard_normal(len(eta))


def problem(loss="deviance", n=150, p=5, seed=0):
    """The first two columns matter. X holds multiples of 1/64, which float32 and a shift of 1e8 keep exactly."""
    rng = np.random.default_rng(seed)
    X = np.round(64 * rng.standard_normal((n, p))) / 64
    return X, respond(X[:, 0] - X[:, min(1, p - 1)] * (p > 1), loss, rng)
