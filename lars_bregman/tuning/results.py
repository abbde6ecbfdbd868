"""What choosing λ returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs.messages import listing
from lars_bregman.paths import Fit, Path

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection:
    """A chosen model, with the curve of scores behind the choice. Through `path`, its pickle holds training rows.

    Attributes
    ----------
    fit : Fit
        The chosen model, fitted to all training rows.
    path : Path
        The path on all training rows, at the chosen κ. Its fits are penalized, even if `fit` is relaxed.
    lambdas : ndarray
        The values that were scored, decreasing. They include `lam`.
    scores : ndarray
        The criterion at each of `lambdas`. It is NaN where no model could be scored.
    standard_errors : ndarray or None
        Of each score. An information criterion has none.
    sizes : ndarray of int
        The number of selected columns at each of `lambdas`.
    lam : float
        The chosen λ, which is `lam_min` or `lam_1se`.
    lam_min : float
        The λ with the best score.
    lam_1se : float or None
        The largest λ whose score is within one standard error of the best.
    criterion : str
        What the scores are, such as "deviance loss" or "BIC".
    greater_is_better : bool
    method : str
        Where the scores come from, such as "10-fold cross-validation".
    out_of_fold : ndarray or None
        After cross-validation, each row's predicted mean at `lam` from the folds that held it out; NaN if none did.
    separated_folds : ndarray of int or None
        After cross-validation, how many folds have no finite fit at each of `lambdas`, and count with their last one.
    dispersion : float or None
        The dispersion by which an information criterion divided the deviance.
    kappas : ndarray or None
        The values of κ that were searched, decreasing.
    surface_lambdas, surface_scores : ndarray or None
        One row for each of `kappas`: its own decreasing values of λ and their scores, both padded with NaN.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import tune
    >>> X, y = load_diabetes(return_X_y=True)
    >>> selection = tune(X, y, loss="gaussian", rule="1se")
    >>> selection.lam == selection.lam_1se > selection.lam_min
    True
    """

    fit: Fit
    path: Path
    lambdas: Floats
    scores: Floats
    standard_errors: Floats | None
    sizes: Indices
    lam: float
    lam_min: float
    lam_1se: float | None
    criterion: str
    greater_is_better: bool
    method: str
    out_of_fold: Floats | None = None
    separated_folds: Indices | None = None
    dispersion: float | None = None
    kappas: Floats | None = None
    surface_lambdas: Floats | None = None
    surface_scores: Floats | None = None

    @property
    def kappa(self) -> float | None:
        """The κ behind the adaptive weights of `fit`."""
        return self.path.kappa

    @property
    def tuning_score(self) -> float:
        """The score at `lam`. The choice was made on it, so it flatters the model: it is no estimate of test error."""
        return float(self.scores[np.abs(self.lambdas - self.lam).argmin()])

    def plot(self, **options: Any) -> "Axes":
        """Draw the scores against λ. See `lars_bregman.plotting.plot_selection`."""
        from lars_bregman.plotting import plot_selection

        return plot_selection(self, **options)

    def __repr__(self) -> str:
        kappa = "" if self.kappa is None else f", kappa={self.kappa:.4g}"
        return (
            f"Selection({self.fit.predictor.target}, lam={self.lam:.4g}{kappa}, {len(self.fit.support)} of "
            f"{self.fit.predictor.schema.n_features} features, tuning score {self.tuning_score:.4g} "
            f"({self.criterion}, {self.method}))"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stability:
    """How often each column is selected on random halves of the rows.

    Attributes
    ----------
    lambdas : ndarray
        Decreasing.
    columns : ndarray of int
        The penalized columns that some half selected, in increasing order.
    feature_names : tuple of str
        The names of all features, which `columns` and `support` index.
    probabilities : ndarray
        One row for each of `lambdas` and one column for each of `columns`: the share of halves that have selected it
        by that λ.
    threshold : float
        The probability that makes a column stable.
    support : ndarray of int
        The stable columns, in increasing order.
    error_bound : float
        A bound on the expected number of noise columns in `support`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import stability_selection
    >>> X, y = load_diabetes(return_X_y=True)
    >>> stability_selection(X, y, loss="gaussian").support
    array([2, 8])
    """

    lambdas: Floats
    columns: Indices
    feature_names: tuple[str, ...]
    probabilities: Floats
    threshold: float
    support: Indices
    error_bound: float

    def plot(self, **options: Any) -> "Axes":
        """Draw the selection probabilities against λ. See `lars_bregman.plotting.plot_stability`."""
        from lars_bregman.plotting import plot_stability

        return plot_stability(self, **options)

    def __repr__(self) -> str:
        names = listing([self.feature_names[column] for column in self.support]) if len(self.support) else "none"
        return (
            f"Stability({len(self.support)} of {len(self.feature_names)} features reach {self.threshold:g}: {names}; "
            f"at most {self.error_bound:.2g} false selections expected)"
        )
