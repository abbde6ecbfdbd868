"""The tables of docs/weighted-score-lasso.md.

The data folder holds arrhythmia.csv, golub_train.csv.gz and golub_test.csv.gz, each with a header and the 0/1 response
in its first column. That page says where they come from.
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import lars_bregman
from lars_bregman import SeparationError, weighted_score_lasso

SETTINGS = {
    "plain": lambda X, y: {},
    "adjusted": lambda X, y: {"unpenalized": [0]},  # age
    "balanced": lambda X, y: {"sample_weight": np.where(y, 1 / y.mean(), 1 / (1 - y.mean()))},
}


def read(file):
    table = np.loadtxt(file, delimiter=",", skiprows=1)
    return np.ascontiguousarray(table[:, 1:]), table[:, 0].astype(int)


def noise_labels(rng, n, prevalence):
    while not 0 < (y := rng.random(n) < prevalence).sum() < n:
        pass
    return y


def false_alarms(X, setting, prevalence, draws):
    """The share of pure-noise responses for which the formula, and the default, select a penalized column."""
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(draws):
        y = noise_labels(rng, len(X), prevalence)
        options = SETTINGS[setting](X, y)
        for k, calibration in enumerate(["normal", "both"]):
            fit = weighted_score_lasso(X, y, calibration=calibration, **options)
            alarms[k] += len(np.setdiff1d(fit.support, options.get("unpenalized", []))) > 0
    return alarms / draws


def noise_table(arguments):
    X, _ = read(arguments.folder / "arrhythmia.csv")
    print('| setting | prevalence | `"normal"` | default |\n|---|---|---|---|')
    for setting in arguments.settings:
        for prevalence in arguments.prevalences:
            normal, default = false_alarms(X, setting, prevalence, arguments.draws)
            print(f"| {setting} | {prevalence} | {normal:.3f} | {default:.3f} |", flush=True)


def golub_table(arguments):
    (X, y), (X_test, y_test) = (read(arguments.folder / f"golub_{part}.csv.gz") for part in ("train", "test"))
    methods = {
        "`weighted_score_lasso`": partial(weighted_score_lasso, X, y),
        'the same, `calibration="normal"`': partial(weighted_score_lasso, X, y, calibration="normal"),
        '`tune(loss="exponential")`': lambda: lars_bregman.tune(X, y, loss="exponential").fit,
        '`tune(loss="deviance")`': lambda: lars_bregman.tune(X, y, loss="deviance").fit,
    }
    print(f"| method | time | genes | test errors of {len(y_test)} | after `refit()` |\n|---|---|---|---|---|")
    for name, method in methods.items():
        fit = method()
        seconds = np.median(timeit.repeat(method, number=1, repeat=5))
        try:
            refitted = (fit.refit().classify(X_test) != y_test).sum()
        except SeparationError:
            refitted = "separated"
        errors = (fit.classify(X_test) != y_test).sum()
        print(f"| {name} | {1000 * seconds:.0f} ms | {len(fit.support)} | {errors} | {refitted} |")


if __name__ == "__main__":
    tables = {"noise": noise_table, "golub": golub_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--prevalences", nargs="+", type=float, default=[0.5, 0.1, 0.02])
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    for table in arguments.tables:
        tables[table](arguments)
