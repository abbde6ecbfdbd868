"""The two simulation designs of Zhang, Jiang and Chai (Biometrika, 2010), Sections 6.2 and 6.3."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Design(ABC):
    """n rows of p columns, built from normals with correlation rho. Only the first few columns have an effect."""

    n: int = 200
    p: int = 25
    rho: float = 0.2

    intercept: ClassVar[float]
    effects: ClassVar[tuple[float, ...]]

    @property
    def coef(self) -> np.ndarray:
        return np.pad(self.effects, (0, self.p - len(self.effects)))

    @property
    def support(self) -> np.ndarray:
        return np.arange(len(self.effects))

    def draw(self, rng: np.random.Generator, n: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """X and y, with the design's number of rows unless another is given."""
        X = self.columns(rng, n)
        return X, self.response(rng, self.mean(X))

    def columns(self, rng: np.random.Generator, n: int | None = None) -> np.ndarray:
        shared = rng.standard_normal((n or self.n, 1))
        return np.sqrt(1 - self.rho) * rng.standard_normal((len(shared), self.p)) + np.sqrt(self.rho) * shared

    def linear_predictor(self, X: np.ndarray) -> np.ndarray:
        return self.intercept + X[:, : len(self.effects)] @ self.effects

    @abstractmethod
    def mean(self, X: np.ndarray) -> np.ndarray:
        """The true mean of y in each row."""

    @abstractmethod
    def response(self, rng: np.random.Generator, mean: np.ndarray) -> np.ndarray:
        """A draw of y with these means."""


class Counts(Design):
    """A time trend, correlated uniform columns, and counts whose variance is twice their mean."""

    intercept = 5.0
    effects = (2.0, 2.0)

    def columns(self, rng, n=None):
        X = special.ndtr(super().columns(rng, n))
        X[:, 0] = np.linspace(1 / len(X), 1, len(X))
        return X - 0.5

    def mean(self, X):
        return np.exp(self.linear_predictor(X))

    def response(self, rng, mean):
        return rng.negative_binomial(mean, 0.5)


class Binary(Design):
    """Correlated normal columns and labels from a logistic model."""

    intercept = 3.0
    effects = (1.5, 2.0, -2.0, -2.5)

    def mean(self, X):
        return special.expit(self.linear_predictor(X))

    def response(self, rng, mean):
        return rng.binomial(1, mean)
