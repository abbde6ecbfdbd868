"""The size, coverage, family-wise error and power figures of docs/inference.md, as Markdown tables."""

import argparse
import warnings
from functools import partial

import numpy as np
from designs import Binary, Counts

from lars_bregman import SeparationError, bregman_lars, infer

LEVEL = 0.05
DESIGNS = {"poisson": Counts, "deviance": Binary, "exponential": Binary}


def judge(errors, design):
    """Whether each test rejects the true values of the true columns in the fit, and the share of these covered."""
    found = np.intersect1d(design.support, errors.fit.support)
    names, truth = [f"x{column}" for column in found], design.coef[found]
    table = errors.table().to_frame().loc[names]
    covered = ((table["lower"] <= truth) & (truth <= table["upper"])).sum() / len(design.support)
    has_ratio = errors.fit.loss.name != "exponential"
    by_ratio = errors.divergence_ratio(names, truth).pvalue < LEVEL if has_ratio else np.nan
    return errors.wald(names, truth).pvalue < LEVEL, by_ratio, covered


def on_true_support(rng, loss, n, kind):
    design = DESIGNS[loss](n)
    X, y = design.draw(rng)
    fit = bregman_lars(X[:, design.support], y, loss, unpenalized=design.support).at(0)
    return judge(fit.sandwich(kind=kind), design)


def after_scad(rng, loss):
    design = DESIGNS[loss]()
    path = bregman_lars(*design.draw(rng), loss, "scad", max_features=12, progress=False)
    errors = path.select(*design.draw(rng)).fit.sandwich()
    noise = errors.table().pvalues[1:][design.coef[errors.fit.support] == 0]
    return *judge(errors, design), (noise < LEVEL).any()


def by_splitting(rng, loss, p, signal):
    design = DESIGNS[loss](p=p)
    X, y = design.draw(rng)
    result = infer(X, y if signal else rng.permutation(y), loss, random_state=rng, progress=False)
    truth, (lower, upper) = design.coef * signal, result.intervals.T
    found, covered, real = result.pvalues < LEVEL, (lower <= truth) & (truth <= upper), truth != 0
    power, coverage = (found[real].mean(), covered[real].mean()) if signal else (np.nan, np.nan)
    return found[~real].any(), power, coverage, covered[~real].mean()


# For each table: its titles, its number of data sets, and the label and experiment of each row.
TABLES = {
    "support": (
        "loss | n | kind | size of Wald | size of ratio | coverage",
        1000,
        [
            (f"{loss} | {n:,} | {kind or 'default'}", partial(on_true_support, loss=loss, n=n, kind=kind))
            for loss in DESIGNS
            for kind in ((None, "HC0", "HC3") if loss == "exponential" else (None, "HC3", "model"))
            for n in (200, 2000)
        ],
    ),
    "scad": (
        "loss | size of Wald | size of ratio | coverage | any noise column with p < 0.05",
        1000,
        [(loss, partial(after_scad, loss=loss)) for loss in DESIGNS],
    ),
    "infer": (
        "loss | p | y | family-wise error | power | coverage, true columns | coverage, others",
        200,
        [
            (
                f"{loss} | {p:,} | {'signal' if signal else 'noise'}",
                partial(by_splitting, loss=loss, p=p, signal=signal),
            )
            for loss in DESIGNS
            for p, signal in ((25, True), (190, True), (2000, True), (190, False))
        ],
    ),
}


def averages(experiment, sets):
    """The mean of each outcome over the seeds 0, 1, ..., and how many data sets had a fit."""
    outcomes = []
    for seed in range(sets):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                outcomes.append(experiment(np.random.default_rng(seed)))
            except SeparationError:
                continue
    return np.ma.masked_invalid(np.array(outcomes, float)).mean(axis=0), len(outcomes)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, help="print only this table")
    parser.add_argument("--rows", type=int, nargs="+", help="only these rows, counting from 0")
    parser.add_argument("--sets", type=int, help="data sets for each row")
    parser.add_argument("--quick", dest="sets", action="store_const", const=1, help="one data set for each row")
    options = parser.parse_args(arguments)
    for titles, sets, rows in [TABLES[options.table]] if options.table else TABLES.values():
        print(f"\n| {titles} | sets |\n|{'---|' * (titles.count('|') + 2)}")
        for label, experiment in [rows[k] for k in options.rows] if options.rows else rows:
            means, count = averages(experiment, options.sets or sets)
            cells = " | ".join("–" if mean is np.ma.masked else f"{mean:.3f}" for mean in means)
            print(f"| {label} | {cells} | {count:,} |", flush=True)


if __name__ == "__main__":
    main()
