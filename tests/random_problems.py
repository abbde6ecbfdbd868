"""Small random problems of every awkward kind. `python tests/random_problems.py 20000` checks that many."""

import argparse
import collections
import traceback
import warnings
from typing import NamedTuple

import numpy as np
from optimality import LOSSES, Judge
from scipy import sparse, special

from lars_bregman import bregman_lars, penalties

TRAITS = {
    "loss": list(LOSSES),
    "penalty": ["l1", "weighted", "elastic net", "bounds", "scad", "mcp"],
    "n": [2, 5, 12, 30, 60, 150],
    "p": [1, 2, 5, 12, 30, 80, 400],
    "columns": ["normal", "correlated", "heavy tails", "indicators", "balanced", "copies", "low rank", "dummies"],
    "scale": ["plain", "plain", "mixed", "tiny", "huge"],
    "signal": [0.0, 0.5, 1.0, 3.0],
    "weighted": [False, True],
    "offset": [False, False, True],
    "sparse": [False, False, True],
    "fit_intercept": [True, True, False],
    "standardize": [True, True, False],
    "grid": [False, False, True],
}


class Case(NamedTuple):
    X: object
    y: np.ndarray
    loss: str
    options: dict

    def fit(self, **changes):
        return bregman_lars(self.X, self.y, LOSSES[self.loss][0], progress=False, **self.options | changes)


def _columns(rng, kind, n, p):
    X = rng.standard_normal((n, p))
    if kind == "correlated":
        return 0.3 * X + rng.standard_normal((n, 1))
    if kind == "heavy tails":
        return rng.standard_t(2, (n, p))
    if kind == "indicators":
        return 1.0 * (X > 1)
    if kind == "balanced":
        return (-1.0) ** np.bitwise_count(np.arange(n)[:, None] & np.arange(1, p + 1))
    if kind == "copies":
        return X[:, rng.integers(0, 1 + p // 2, p)] * rng.choice([-1.0, 1.0], p)
    if kind == "low rank":
        return X[:, : 1 + p // 3] @ rng.integers(-1, 2, (1 + p // 3, p))
    if kind == "dummies":
        return 1.0 * (rng.integers(0, 4, (n, 1 + p // 4)).repeat(4, axis=1)[:, :p] == np.arange(p) % 4)
    return X


def _response(rng, loss, eta):
    if loss in ("gaussian", "quadratic"):
        return np.round(eta + rng.standard_normal(len(eta)), rng.choice([0, 8]))
    if loss in ("deviance", "exponential", "probit"):
        return 1.0 * (rng.random(len(eta)) < special.expit(eta))
    mean = np.exp(np.clip(0.5 * eta + rng.choice([0, 3]), -8, 8))
    return rng.gamma(2, mean / 2) if loss == "gamma" else 1.0 * rng.poisson(mean)


def _penalty(rng, kind, scales):
    p = len(scales)
    weights = rng.choice([0, 0.3, 1, 4, np.inf], p, p=np.array([2 / (p + 4), 1, 1, 1, 0.5]) / (3.5 + 2 / (p + 4)))
    lower, upper = rng.choice([0, 0.2, np.inf], (2, p)) * [[-1], [1]] / scales
    return {
        "l1": penalties.L1(),
        "weighted": penalties.L1(weights=weights),
        "elastic net": penalties.L1(l1_ratio=rng.choice([0.1, 0.5, 0.95])),
        "bounds": penalties.L1(weights=rng.choice([weights, np.ones(p)]), lower=lower, upper=upper),
        "scad": penalties.SCAD(weights=rng.choice([weights, np.ones(p), np.ones(p)])),
        "mcp": penalties.MCP(gamma=rng.choice([1.5, 3])),
    }[kind]


def make_case(seed, *, loss, penalty, n, p, columns, scale, signal, **switches):
    rng = np.random.default_rng(seed)
    X = _columns(rng, columns, n, p)
    offset = rng.normal(0, 0.5, n) * switches["offset"]
    y = _response(rng, loss, signal * X[:, :3] @ rng.standard_normal(min(p, 3)) + offset)
    scales = 10.0 ** {"plain": np.zeros(p), "mixed": rng.uniform(-1.5, 1.5, p), "tiny": -8, "huge": 8}[scale] * np.ones(
        p
    )
    options = {name: switches[name] for name in ("fit_intercept", "standardize")}
    options["penalty"] = _penalty(rng, penalty, scales)
    if switches["offset"]:
        options["offset"] = offset
    if switches["weighted"]:
        options["sample_weight"] = np.append(rng.integers(0, 4, n - 1), 1)
    return Case(sparse.csr_array(X * scales) if switches["sparse"] else X * scales, y, loss, options)


def fit_or_refusal(case):
    """The path, or None where the library says that no finite null fit exists."""
    try:
        return case.fit()
    except ValueError as error:
        if "no finite" not in str(error):
            raise
    return None


def check(seed, **traits):
    """Fit one problem and judge it. Returns why its path ended."""
    case = make_case(seed, **traits)
    with warnings.catch_warnings(action="error"):
        path = fit_or_refusal(case)
        if path is None:
            return "refused: no finite null fit"
        judge = Judge(case.X, case.y, case.loss, **case.options)
        if traits["grid"]:
            path = case.fit(lambdas=path.knots[0] * np.append(np.geomspace(1.1, 1e-3, 12), 0))
            judge.check_points(path)
        else:
            judge.check_path(path)
    assert "domain" not in path.stop_reason, "these links have no edge"
    return path.stop_reason.split(" (")[0]


def draw_traits(seed):
    rng = np.random.default_rng([seed, 1])
    return {name: values[rng.integers(len(values))] for name, values in TRAITS.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    outcomes = collections.Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        traits = draw_traits(seed)
        try:
            outcomes[check(seed, **traits)] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(seed, *traits.values(), traceback.format_exception_only(error)[-1].strip(), flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{count:7} {outcome}")
    raise SystemExit(outcomes["FAILED"] > 0)


if __name__ == "__main__":
    main()
