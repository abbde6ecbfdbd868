"""The benchmark's data: simulated designs and CSV files, all with standardized columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse, special

from plots.designs import Binary, Counts


@dataclass(frozen=True, eq=False)
class Problem:
    """A data set, its loss, and the last λ of its path as a fraction of λ_max."""

    source: "Simulated | CsvFile"
    X: np.ndarray | sparse.csc_array
    y: np.ndarray
    loss: str
    ratio: float
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None

    @property
    def shares(self) -> np.ndarray:
        """The row weights, scaled to sum to 1."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    def standardized(self) -> "Problem":
        """Drop constant columns and give the rest unit spread, so that every solver faces one criterion."""
        mean = self.shares @ self.X
        X = self.X if sparse.issparse(self.X) else self.X - mean
        spread = np.sqrt(np.maximum(self.shares @ X**2 - (self.shares @ X) ** 2, 0))
        varies = np.flatnonzero(spread > 1e-10 * np.abs(mean))
        X = X[:, varies] * (1 / spread[varies])
        return replace(self, X=X.tocsc() if sparse.issparse(X) else np.ascontiguousarray(X))

    def corner(self, n: int, p: int) -> "Problem":
        """The first n rows and p columns."""
        return replace(self, X=self.X[:n, :p], y=self.y[:n]).standardized()


def correlated_normals(rng, spec):
    shared = rng.standard_normal((spec.n, 1))
    return np.sqrt(1 - spec.rho) * rng.standard_normal((spec.n, spec.p)) + np.sqrt(spec.rho) * shared


def decaying_response(rng, X, loss):
    """Twenty effects of alternating sign and geometrically falling size."""
    eta = X[:, :20] @ (-np.exp(-0.1)) ** np.arange(20)
    if loss == "gaussian":
        return rng.normal(eta)
    return rng.poisson(np.exp(0.3 * eta)) if loss == "poisson" else rng.binomial(1, special.expit(eta))


def decaying(rng, spec):
    X = correlated_normals(rng, spec)
    return X, decaying_response(rng, X, spec.loss)


def scattered(rng, spec):
    """One entry in 10,000 is nonzero."""
    count = spec.n * spec.p // 10_000
    positions = rng.integers(spec.n, size=count), rng.integers(spec.p, size=count)
    X = sparse.csc_array((rng.standard_normal(count), positions), shape=(spec.n, spec.p))
    return X, decaying_response(rng, 5 * X, spec.loss)


def paper_binary(rng, spec):
    return Binary(spec.n, spec.p, spec.rho).draw(rng)


def paper_count(rng, spec):
    return Counts(spec.n, spec.p, spec.rho).draw(rng)


@dataclass(frozen=True)
class Simulated:
    name: str
    n: int
    p: int
    loss: str
    ratio: float
    rho: float = 0.2
    draw: Callable = decaying
    seed: int = 0

    def read(self) -> Problem:
        X, y = self.draw(np.random.default_rng(self.seed), self)
        return Problem(self, X, y.astype(float), self.loss, self.ratio)


@dataclass(frozen=True)
class Recipe:
    """What a file's header does not tell about its columns."""

    loss: str | None = None
    ratio: float | None = None
    drop: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()
    weights: str | None = None
    exposure: str | None = None
    is_sparse: bool = False


RECIPES = {
    "datacar": Recipe("tweedie", drop=("clm", "numclaims"), factors=("veh_age", "agecat"), exposure="exposure"),
    "datacar_severity": Recipe("gamma", factors=("veh_age", "agecat"), weights="numclaims"),
    "nmes1988": Recipe("poisson", drop=("nvisits", "ovisits", "novisits", "emergency", "hospital")),
    "we8there": Recipe(ratio=0.05, is_sparse=True),
}


@dataclass(frozen=True)
class CsvFile:
    path: Path
    above: float | None = None  # if given, the response is whether y exceeds this

    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0]

    @property
    def name(self) -> str:
        return self.stem if self.above is None else f"{self.stem}>{self.above:g}"

    def read(self) -> Problem:
        import pandas as pd

        recipe = RECIPES.get(self.stem, Recipe())
        frame = pd.read_csv(self.path).drop(columns=list(recipe.drop)).astype(dict.fromkeys(recipe.factors, str))
        y = frame.pop("y").to_numpy(float)
        y = y if self.above is None else 1.0 * (y > self.above)
        weights = frame.pop(recipe.weights).to_numpy(float) if recipe.weights else None
        offset = np.log(frame.pop(recipe.exposure).to_numpy(float)) if recipe.exposure else None
        X = pd.get_dummies(frame, drop_first=True).to_numpy(float)
        loss = recipe.loss or ("deviance" if set(y) == {0, 1} else "gaussian")
        ratio = recipe.ratio or (1e-2 if X.shape[0] < X.shape[1] else 1e-3)
        return Problem(self, sparse.csc_array(X) if recipe.is_sparse else X, y, loss, ratio, weights, offset)


@cache
def load(source: Simulated | CsvFile) -> Problem:
    return source.read().standardized()


STANDARD = (
    Simulated("paper-binary", 200, 190, "deviance", 1e-2, draw=paper_binary),
    Simulated("paper-count", 200, 190, "poisson", 1e-3, draw=paper_count),
    Simulated("wide", 100, 10_000, "deviance", 1e-2),
    Simulated("big-wide", 500, 20_000, "deviance", 1e-2),
    Simulated("square", 2_000, 1_000, "deviance", 1e-2),
    Simulated("tall", 50_000, 200, "deviance", 1e-3),
    Simulated("tall-count", 50_000, 200, "poisson", 1e-3),
    Simulated("gauss", 1_000, 5_000, "gaussian", 1e-2),
)

FRESH = tuple(
    Simulated(f"{loss}-{n}x{p}-rho{rho}", n, p, loss, ratio, rho, seed=1)
    for n, p, loss, ratio, rho in [
        (150, 60, "deviance", 1e-2, 0.5),
        (80, 4_000, "deviance", 1e-2, 0.9),
        (300, 8_000, "deviance", 1e-2, 0.0),
        (1_000, 600, "deviance", 1e-2, 0.7),
        (20_000, 100, "deviance", 1e-3, 0.9),
        (250, 3_000, "poisson", 1e-2, 0.5),
        (10_000, 300, "poisson", 1e-3, 0.0),
        (400, 10_000, "gaussian", 1e-2, 0.9),
        (1_200, 800, "gaussian", 1e-2, 0.0),
        (30_000, 150, "gaussian", 1e-3, 0.5),
    ]
)

MANY_ROWS = (
    Simulated("rows-deviance", 100_000, 200, "deviance", 1e-4),
    Simulated("rows-gaussian", 100_000, 200, "gaussian", 1e-4),
)
MANY_COLUMNS = (
    Simulated("columns-deviance", 500, 50_000, "deviance", 1e-4),
    Simulated("columns-gaussian", 500, 50_000, "gaussian", 1e-4),
)
HUGE_SPARSE = Simulated("huge-sparse", 100_000, 100_000, "gaussian", 1e-4, draw=scattered)
