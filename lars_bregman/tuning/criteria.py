"""What held-out predictions are judged by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lars_bregman import losses
from lars_bregman._types import Floats
from lars_bregman.inputs import Dataset
from lars_bregman.inputs.messages import suggestion
from lars_bregman.losses import Loss
from lars_bregman.paths.predictor import class_margins

INFORMATION_CRITERIA = ("aic", "bic", "ebic")
_NAMES = ("loss", "misclassification", "hinge", "auc", "gaussian", "quadratic", "deviance", "exponential", "poisson")


@dataclass(frozen=True)
class Criterion:
    """A cost of the linear predictors of a model with this loss. A score that should be large is negated."""

    name: str
    loss: Loss
    greater_is_better: ClassVar[bool] = False

    @property
    def sign(self) -> float:
        """The factor that turns costs into the scores that the user sees."""
        return -1.0 if self.greater_is_better else 1.0

    def check(self, data: Dataset) -> None:
        """Raise a ValueError if the criterion makes no sense for this response."""

    def evaluate(self, y: Floats, weights: Floats, eta: Floats) -> tuple[float, float]:
        """The cost of one model, and its standard error or NaN."""
        raise NotImplementedError

    def _require_binary(self, data: Dataset) -> None:
        if data.y.min() < 0 or data.y.max() > 1:
            raise ValueError(
                f"criterion={self.name.lower()!r} needs two classes, but y runs from {data.y.min():g} to "
                f'{data.y.max():g}. Use criterion="loss".'
            )


class RowCriterion(Criterion):
    """A weighted mean of one cost for each row, so that it can be summed over blocks of rows."""

    def rows(self, y: Floats, eta: Floats) -> Floats:
        """The cost of each row, for each row of `eta`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Divergence(RowCriterion):
    """A smooth Bregman divergence between y and the fitted mean."""

    measure: Loss

    def check(self, data: Dataset) -> None:
        try:
            self.measure.check_response(data.y, data.origin.kept)
        except ValueError as error:
            raise ValueError(f"criterion={self.measure!r} does not suit this response. {error}") from None

    def rows(self, y: Floats, eta: Floats) -> Floats:
        if self.measure.link != self.loss.link:
            eta = self.measure.link(self.loss.link.inverse(eta))
        return self.measure.value(y, eta)


@dataclass(frozen=True)
class Misclassification(RowCriterion):
    """The share of rows on the wrong side of a mean of 1/2, times `scale`."""

    scale: float = 1.0

    def check(self, data: Dataset) -> None:
        self._require_binary(data)

    def rows(self, y: Floats, eta: Floats) -> Floats:
        return np.where(class_margins(self.loss, eta) > 0, self.scale * (1 - y), self.scale * y)


class AreaUnderCurve(Criterion):
    """The chance that a case outranks a control, ties counting half. Its standard error is DeLong's."""

    greater_is_better = True

    def check(self, data: Dataset) -> None:
        self._require_binary(data)

    def evaluate(self, y: Floats, weights: Floats, eta: Floats) -> tuple[float, float]:
        cases, controls = weights * y, weights * (1 - y)
        if not cases.any() or not controls.any():
            return np.nan, np.nan
        cases, controls = cases / cases.sum(), controls / controls.sum()
        _, ranks = np.unique(class_margins(self.loss, eta), return_inverse=True)
        tied_cases, tied_controls = np.bincount(ranks, cases), np.bincount(ranks, controls)
        controls_below = (tied_controls.cumsum() - tied_controls / 2)[ranks]
        cases_above = (1 - tied_cases.cumsum() + tied_cases / 2)[ranks]
        area = cases @ controls_below
        influence = cases * (controls_below - area) + controls * (cases_above - area)
        return -area, np.sqrt(influence @ influence)


@dataclass(frozen=True)
class Custom(Criterion):
    """The user's function of y and the predicted means, with the signature of scikit-learn's metrics."""

    function: Callable[..., float]

    def check(self, data: Dataset) -> None:
        constant = np.full(len(data.y), data.weights @ data.y)
        plain, closer = (self._call(data.y, data.weights, mu) for mu in (constant, (constant + data.y) / 2))
        if closer > plain + 1e-6 * (abs(plain) + np.ptp(data.y)):
            raise ValueError(
                f"criterion is minimized, but {self.name} grows as the predictions approach y. "
                "Pass a function that returns its negative."
            )

    def evaluate(self, y: Floats, weights: Floats, eta: Floats) -> tuple[float, float]:
        return self._call(y, weights, self.loss.link.inverse(eta)), np.nan

    def _call(self, y: Floats, weights: Floats, mu: Floats) -> float:
        weighting = {"sample_weight": weights.copy()} if np.ptp(weights) else {}
        try:
            cost = self.function(y.copy(), mu, **weighting)
        except TypeError as error:
            raise ValueError(
                "criterion must be a function of (y, mean), which also takes sample_weight= if the rows have "
                f"weights, but calling {self.name} failed: {error}"
            ) from error
        if np.ndim(cost):
            raise ValueError(f"criterion must return one number, but gave shape {np.shape(cost)}. Return the mean.")
        return float(cost)


def read_criterion(criterion: Any, loss: Loss) -> Criterion:
    """The criterion that a `criterion=` argument stands for."""
    if callable(criterion) and not isinstance(criterion, type):
        return Custom(getattr(criterion, "__name__", "criterion"), loss, criterion)
    key = criterion.lower() if isinstance(criterion, str) else criterion
    if key == "misclassification":
        return Misclassification(key, loss)
    if key == "hinge":
        return Misclassification(key, loss, scale=2.0)
    if key == "auc":
        return AreaUnderCurve("AUC", loss)
    if key in INFORMATION_CRITERIA:
        raise ValueError(f"criterion={criterion!r} needs no held-out data. Use select_by_information(path, {key!r}).")
    try:
        measure = loss if key == "loss" else losses.resolve(key)
    except ValueError:
        raise ValueError(
            'criterion must be "loss", "misclassification", "hinge", "auc", the name or object of a loss, or a '
            f"function of (y, mean), got {criterion!r}.{suggestion(criterion, _NAMES)}"
        ) from None
    return Divergence(f"{measure.name} loss", loss, measure)
