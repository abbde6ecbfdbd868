"""Time each public interface on a small and a large problem: `python -m benchmarks.interfaces`."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse, special

from lars_bregman import bregman_lars, infer, losses, penalties, stability_selection, tune, weighted_score_lasso
from lars_bregman.estimators import BregmanLarsClassifier

from .timing import best_time

SHAPES = (300, 40), (5_000, 400)


def jobs(n, p):
    rng = np.random.default_rng(0)
    X, X_new = rng.standard_normal((2, n, p)) + 0.5 * rng.standard_normal((2, n, 1))
    effects = np.append(0.7 ** np.arange(10) * (-1) ** np.arange(10), np.zeros(p - 10))
    y, y_new = (rng.random(n) < special.expit(rows @ effects) for rows in (X, X_new))
    counts, amounts = rng.poisson(np.exp(X @ effects / 2)), rng.gamma(2, np.exp(X @ effects / 2))
    frame = pd.DataFrame(X).add_prefix("x").assign(group=rng.choice(list("abcdef"), n))
    thinned = sparse.csr_array(X * (X > 2))

    def trace(data=X, response=y, loss="deviance", penalty="l1"):
        return bregman_lars(data, response, loss, penalty, lambda_min_ratio=0.05, progress=False)

    path = trace()
    lam = path.lambdas[-2:].mean()
    fit = path.at(lam)

    def plot():
        path.plot().figure.savefig(io.BytesIO())
        plt.close()

    return {
        "path: deviance": trace,
        "path: exponential": lambda: trace(loss="exponential"),
        "path: probit": lambda: trace(loss=losses.Deviance("probit")),
        "path: gaussian": lambda: trace(response=amounts, loss="gaussian"),
        "path: poisson": lambda: trace(response=counts, loss="poisson"),
        "path: gamma": lambda: trace(response=amounts, loss="gamma"),
        "path: Tweedie": lambda: trace(response=counts, loss=losses.Tweedie(1.5)),
        "path: Quasi": lambda: trace(response=counts, loss=losses.Quasi(lambda mu: mu + mu**2)),
        "path: adaptive": lambda: trace(penalty="adaptive"),
        "path: elastic net": lambda: trace(penalty=penalties.L1(l1_ratio=0.5)),
        "path: SCAD": lambda: trace(penalty="scad"),
        "path: MCP": lambda: trace(penalty="mcp"),
        "path: one-step SCAD": lambda: trace(penalty=penalties.SCAD(steps=1)),
        "path: data frame": lambda: trace(frame),
        "path: sparse": lambda: trace(thinned),
        "at": lambda: path.at(lam),
        "select": lambda: path.select(X_new, y_new),
        "predict": lambda: fit.predict(X_new),
        "refit and sandwich": lambda: fit.refit().sandwich(),
        "plot and save": plot,
        "tune": lambda: tune(X, y, "deviance", progress=False),
        "tune: adaptive": lambda: tune(X, y, "deviance", "adaptive", progress=False),
        "tune: SCAD": lambda: tune(X, y, "deviance", "scad", progress=False),
        "stability_selection": lambda: stability_selection(X, y, "deviance", progress=False),
        "weighted_score_lasso": lambda: weighted_score_lasso(X, y),
        "infer": lambda: infer(X, y, "deviance", progress=False),
        "BregmanLarsClassifier": lambda: BregmanLarsClassifier().fit(X, y),
    }


if __name__ == "__main__":
    plt.switch_backend("Agg")
    tables = [jobs(*shape) for shape in SHAPES]
    print(f"{'milliseconds':24}", *(f"{n} x {p}".rjust(12) for n, p in SHAPES))
    for name in tables[0]:
        print(f"{name:24}", *(f"{1e3 * best_time(table[name])[0]:12.3g}" for table in tables), flush=True)
