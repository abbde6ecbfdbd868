"""One replication of each experiment in Sections 6 and 7 of Zhang, Jiang and Chai (Biometrika, 2010).

A replication returns one record for each loss, method and setting. All of them see the same rows.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from designs import Binary, Counts, Design

from lars_bregman import Fit, SeparationError, bregman_lars, penalties, tune

Record = dict[str, Any]

BINARY_LOSSES = ("deviance", "exponential")
MODEL_ERROR_ROWS = 5000
TEST_SETS, TEST_ROWS = 10, 10_000
NORMAL, UNCLASSIFIED = 1, 16
# The options of `tune` for each method: as the paper's equations (5) and (14) have it, and with nothing set.
SETTINGS: dict[str, dict[str, Record]] = {
    "specified": {
        "SCAD": {"penalty": "scad", "standardize": False},
        "L1": {"penalty": "l1", "standardize": False},
        "weighted L1": {"penalty": penalties.AdaptiveL1(intercept=False), "standardize": False},
    },
    "default": {"SCAD": {"penalty": "scad"}, "L1": {"penalty": "l1"}, "weighted L1": {"penalty": "adaptive"}},
}


def tuned_fits(X: np.ndarray, y: np.ndarray, loss: str, **tuning: Any) -> Iterator[tuple[Record, Fit]]:
    """Each penalized fit, with a record of whether its λ was the last one scored and whether `tune` warned."""
    for setting, methods in SETTINGS.items():
        for method, options in methods.items():
            with warnings.catch_warnings(record=True, action="always") as caught:
                selection = tune(X, y, loss, **options, **tuning, progress=False)
            checks = {"at_edge": selection.lam == selection.lambdas[-1], "warned": bool(caught)}
            yield {"loss": loss, "method": method, "setting": setting, **checks}, selection.fit


def unpenalized_fit(X: np.ndarray, y: np.ndarray, loss: str, columns: np.ndarray) -> Fit | None:
    """The fit on these columns alone, or None if they separate the classes."""
    only_these = penalties.L1(weights=np.where(np.isin(np.arange(X.shape[1]), columns), 0, np.inf))
    try:
        return bregman_lars(X, y, loss, only_these, progress=False).at(0)
    except SeparationError:
        return None


def simulate(design: Design, losses: tuple[str, ...], rng: np.random.Generator) -> Iterator[tuple[Record, Fit]]:
    """The fits to one training set, with their model errors and their numbers of right and wrong zeros."""
    (X, y), validation, new = design.draw(rng), design.draw(rng), design.columns(rng, MODEL_ERROR_ROWS)

    def model_error(fit: Fit | None) -> float:
        return np.nan if fit is None else float(np.mean((fit.predict(new) - design.mean(new)) ** 2))

    for loss in losses:
        fits = list(tuned_fits(X, y, loss, validation=validation))
        if (oracle := unpenalized_fit(X, y, loss, design.support)) is not None:
            fits.append(({"loss": loss, "method": "oracle", "setting": "specified"}, oracle))
        full_error, oracle_error = model_error(unpenalized_fit(X, y, loss, np.arange(design.p))), model_error(oracle)
        for record, fit in fits:
            error, is_zero = model_error(fit), fit.coef == 0
            record |= {"p": design.p, "error": error, "oracle_error": oracle_error, "MRME": error / full_error}
            record |= {"CZ": is_zero[design.coef == 0].sum(), "IZ": is_zero[design.support].sum()}
            yield record | {"separated": np.isnan(full_error)}, fit


def counts_replication(p: int, seed: int) -> list[Record]:
    return [record for record, _ in simulate(Counts(p=p), ("poisson",), np.random.default_rng([1, p, seed]))]


def binary_replication(p: int, seed: int) -> list[Record]:
    design, rng = Binary(p=p), np.random.default_rng([2, p, seed])
    fits = list(simulate(design, BINARY_LOSSES, rng))
    tests = (design.draw(rng, TEST_ROWS) for _ in range(TEST_SETS))
    rates = np.mean([[misclassification(fit, X, y) for _, fit in fits] for X, y in tests], axis=0)
    return [record | {"MAMR": rate} for (record, _), rate in zip(fits, rates, strict=True)]


def arrhythmia_replication(X: np.ndarray, y: np.ndarray, seed: int) -> list[Record]:
    test, train = np.split(np.random.default_rng([3, seed]).permutation(len(y)), [len(y) // 3])
    records = []
    for loss in BINARY_LOSSES:
        fits = list(tuned_fits(X[train], y[train], loss, cv=3, criterion="misclassification", random_state=seed))
        full = unpenalized_fit(X[train], y[train], loss, np.arange(X.shape[1]))
        stand_in = full or nearly_unpenalized_fit(X[train], y[train], loss)
        fits.append(({"loss": loss, "method": "unpenalized", "setting": "specified"}, stand_in))
        for record, fit in fits:
            record |= {"MMR": misclassification(fit, X[test], y[test]), "selected": len(fit.support)}
            records.append(record | {"separated": full is None})
    return records


def nearly_unpenalized_fit(X: np.ndarray, y: np.ndarray, loss: str) -> Fit:
    """A faint ridge penalty keeps the coefficients finite on separated classes, and keeps most of the columns."""
    return bregman_lars(X, y, loss, penalties.L1(l1_ratio=1e-9), lambdas=[1e-6], progress=False).at(1e-6)


def misclassification(fit: Fit, X: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean(fit.classify(X) != y))


def read_arrhythmia(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """X and y (1 for an arrhythmia) from the UCI file, which has no header, "?" for a gap and the class last.

    Unclassified patients are dropped first, and then the columns that have a gap or are constant among the rest.
    """
    table = np.loadtxt(file, delimiter=",", ndmin=2, converters=lambda text: np.nan if text == "?" else float(text))
    if not table.size or not np.isin(table[:, -1], np.arange(NORMAL, UNCLASSIFIED + 1)).all():
        raise ValueError(f"The last column of {file} must hold the classes 1 to 16. Use UCI's file as it is.")
    table = table[table[:, -1] != UNCLASSIFIED]
    X, classes = table[:, :-1], table[:, -1]
    return X[:, np.isfinite(X).all(axis=0) & (np.ptp(X, axis=0) != 0)], (classes != NORMAL).astype(int)
