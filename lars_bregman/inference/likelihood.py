"""What a loss says about the rows of a data set: their scores, and the variance of those."""

from dataclasses import dataclass

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.inputs import Dataset
from lars_bregman.losses import Exponential, Loss


def are_labels(loss: Loss, data: Dataset) -> bool:
    """Whether y holds two classes, whose variance follows from their mean. Counts that stop at 1 are not labels."""
    return (loss.is_binary or loss.mean_range[0] < 0) and data.is_zero_or_one


@dataclass(frozen=True)
class Likelihood:
    """The rows' terms as functions of η, each times its weight. η may hold one row for each of several fits."""

    loss: Loss
    y: Floats
    weights: Floats
    on_labels: bool

    @classmethod
    def of(cls, loss: Loss, data: Dataset) -> "Likelihood":
        return cls(loss, data.y, data.weights, are_labels(loss, data))

    def total(self, eta: Floats) -> float:
        return float(self.weights @ self.loss.value(self.y, eta))

    def scores(self, eta: Floats) -> Floats:
        return self.weights * self._gradient(self.y, eta)

    def curvatures(self, eta: Floats) -> Floats:
        return self.weights * self.loss.curvature(self.y, eta)

    @np.errstate(all="ignore")
    def information(self, eta: Floats) -> Floats:
        """The expected curvature. The curvature is affine in y, so that is its value where y equals its mean."""
        flat = eta.ravel()
        return self.weights * self.loss.curvature(self.loss.link.inverse(flat), flat).reshape(eta.shape)

    def dispersion(self, eta: Floats, n_coefficients: int) -> float:
        """1 for labels, and otherwise Pearson's estimate."""
        if self.on_labels:
            return 1.0
        n, unit = len(self.y), self.score_variances(eta, 1.0)
        if n <= n_coefficients:
            raise ValueError(
                f"{n} rows leave nothing to estimate the dispersion of a model with {n_coefficients} coefficients. "
                "Use fewer columns."
            )
        return float((self.scores(eta)[unit > 0] ** 2 / unit[unit > 0]).sum() / (n - n_coefficients))

    def score_variances(self, eta: Floats, dispersion: float) -> Floats:
        """The variance of each score under the model: μ(1 − μ) for labels, else dispersion × V(μ) / weight."""
        if not self.on_labels and not isinstance(self.loss, Exponential):
            return dispersion / len(self.y) * self.information(eta)
        # This product is μ(1 − μ) times the squared slope of the gradient in y, and is accurate near 0 and 1.
        bernoulli = -self._gradient(np.zeros(len(self.y)), eta) * self._gradient(np.ones(len(self.y)), eta)
        precision = self.weights if self.on_labels else dispersion / len(self.y)
        return self.weights * precision * np.maximum(bernoulli, 0.0)

    @np.errstate(all="ignore")
    def _gradient(self, y: Floats, eta: Floats) -> Floats:
        return self.loss.gradient(y, eta)
