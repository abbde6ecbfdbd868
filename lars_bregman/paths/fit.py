"""One model."""

import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lars_bregman._arguments import require_number
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset
from lars_bregman.inputs.matrix import submatrix
from lars_bregman.losses import Loss
from lars_bregman.paths.predictor import Predictor

if TYPE_CHECKING:
    from lars_bregman.inference import Sandwich
    from lars_bregman.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The model at one λ. Pickled or saved, it holds no training rows.

    Attributes
    ----------
    lam : float
    intercept : float
    support : ndarray of int
        The columns with a coefficient other than 0, in increasing order.
    values : ndarray
        Their coefficients, in the units of X. `coef` has one entry for every column.
    penalty : str or None
        The name of the penalty, or None for an unpenalized fit.
    penalty_curvature : ndarray
        The penalty's second derivative in each of `values`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> fit = bregman_lars(X, y, loss="deviance").at(0.2)
    >>> fit.support
    array([20, 22, 27])
    >>> fit.classify(X[17:22])
    array([0, 0, 1, 1, 1])
    """

    lam: float
    intercept: float
    support: Indices
    values: Floats
    predictor: Predictor
    fit_intercept: bool
    penalty: str | None
    penalty_curvature: Floats
    training: Dataset | None = field(default=None)

    @property
    def coef(self) -> Floats:
        """The coefficient of every column."""
        coef = np.zeros(self.predictor.schema.n_features)
        coef[self.support] = self.values
        return coef

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.predictor.schema.feature_names

    @property
    def support_names(self) -> tuple[str, ...]:
        """The name of each column in `support`."""
        return tuple(self.feature_names[column] for column in self.support)

    @property
    def loss(self) -> Loss:
        return self.predictor.loss

    @property
    def classes(self) -> NDArray[Any] | None:
        """Both labels under a binary loss, of which the model gives the probability of the second."""
        return None if self.predictor.labels is None else self.predictor.labels.classes

    def linear_predictor(self, X: Any, offset: Any = None) -> Floats:
        """The offset plus the intercept plus Xβ. Of a data frame, only the columns in the support are needed."""
        return self.predictor.linear(X, offset, self.support, self.values, self.intercept)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The mean of y for each row; under a binary loss, the probability of ``classes[1]``."""
        return self.predictor.mean(self.linear_predictor(X, offset))

    def classify(self, X: Any, threshold: float = 0.5, offset: Any = None) -> NDArray[Any]:
        """The label of each row: ``classes[1]`` where its probability exceeds `threshold`."""
        if self.predictor.labels is None:
            raise ValueError(
                f"classify needs a binary loss, but this model has {self.loss!r}. "
                'Use predict, or fit with loss="deviance" or "exponential".'
            )
        require_number(threshold, "threshold", lambda value: 0 <= value <= 1, "between 0 and 1")
        return self.predictor.labels.decode(self.predict(X, offset) > threshold)

    def refit(self, X: Any = None, y: Any = None, *, sample_weight: Any = None, offset: Any = None) -> "Fit":
        """The fit on the same support with no penalty and no bounds.

        It uses the training rows unless others are given, as they must be once the fit has been pickled or saved.
        A support that separates the data raises a `SeparationError` that names the columns.
        """
        from lars_bregman.paths.relaxed import refit

        return refit(self, self.support_data(X, y, sample_weight, offset))

    def support_data(self, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Dataset:
        """The rows given, or else the training rows, with only the columns in the support."""
        if X is not None and y is not None:
            return self.predictor.read(X, y, self.support, sample_weight, offset)
        if any(value is not None for value in (X, y, sample_weight, offset)):
            raise ValueError(
                "Give both X and y with any sample_weight or offset, or none of them for the training rows."
            )
        if self.training is None:
            raise ValueError(
                "This fit holds no training rows, as none does once it is pickled, saved or part of an estimator. "
                "Pass X and y, with the sample_weight and offset that were used."
            )
        held = self.training.columns
        positions = self.support if held is None else held.searchsorted(self.support)
        X = submatrix(self.training.X, self.training.x_rows, positions)
        return replace(self.training, X=X, x_rows=None, columns=self.support)

    def without_rows(self) -> "Fit":
        return replace(self, training=None)

    def summary(self, exponentiate: bool = False, standardized: bool = False) -> "Table":
        """A table of the intercept and the selected coefficients; as odds or rate ratios if `exponentiate`.

        With `standardized`, each numeric column's effect is for one standard deviation of the training rows.
        """
        from lars_bregman.tables import summarize

        return summarize(self, exponentiate, standardized)

    def sandwich(self, X: Any = None, y: Any = None, **options: Any) -> "Sandwich":
        """Standard errors and tests that need only the mean to be right. See `lars_bregman.inference.sandwich`."""
        from lars_bregman.inference import sandwich

        return sandwich(self, X, y, **options)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write a small JSON file, without training rows, that this and every later version can load."""
        from lars_bregman.paths.storage import save

        save(self, file)

    @staticmethod
    def load(file: str | os.PathLike[str]) -> "Fit":
        """Read a file written by `save`."""
        from lars_bregman.paths.storage import load

        return load(file)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"training": None}

    def __repr__(self) -> str:
        return (
            f"Fit({self.predictor.target}, loss={self.loss!r}, penalty={self.penalty!r}, lam={self.lam:.4g}, "
            f"{len(self.support)} of {self.predictor.schema.n_features} features)"
        )
