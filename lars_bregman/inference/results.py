"""The result of `infer`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lars_bregman._arguments import require_count, require_number
from lars_bregman._types import Floats
from lars_bregman.inputs import Factor
from lars_bregman.losses import Loss
from lars_bregman.tables import MOST_ROWS_SHOWN, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS_IN_BRIEF = 25


def require_level(level: float) -> None:
    require_number(level, "level", lambda value: 0 < value < 1, "between 0 and 1, such as 0.95")


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """P-values and intervals that allow for selection, with one entry for each of `feature_names`. It holds no rows.

    Attributes
    ----------
    feature_names : tuple of str
    estimates : ndarray
        The median of the splits' estimates, in the units of X; 0 for a column that the data cannot estimate.
    pvalues : ndarray
        Adjusted for the number of columns: rejecting at 0.05 makes any false discovery with a chance of at most 5%.
    intervals : ndarray of shape (p, 2)
        Each covers its own coefficient with probability `level`. It is infinite where the data cannot estimate that.
    level : float
    selection_rates : ndarray
        The share of the splits in which each column was tested.
    n_splits : int
        0 if the columns were so few that all were tested together on all rows.
    max_features : int
        The most penalized columns that a split could select.
    loss : Loss
        The loss of the refits.
    heading : str
        What is modelled, such as ``P(y = "control")``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import infer
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> infer(X, y, loss="gaussian").table(top=2).names
    ('bmi', 'bp')
    """

    feature_names: tuple[str, ...]
    estimates: Floats
    pvalues: Floats
    intervals: Floats
    level: float
    selection_rates: Floats
    n_splits: int
    max_features: int
    loss: Loss
    heading: str
    factors: tuple[Factor, ...] = ()

    def table(self, exponentiate: bool = False, top: int | None = None) -> Table:
        """A table of all columns, or of the `top` with the strongest evidence; as ratios if `exponentiate`.

        With `top`, or with more than 100 columns, the strongest come first. Otherwise the order is that of X.
        """
        rows, notes = np.arange(len(self.pvalues)), self._notes()
        if top is not None:
            require_count(top, "top", 1)
        if top is not None or len(rows) > MOST_ROWS_SHOWN:
            rows = np.lexsort((-self.selection_rates, self.pvalues))[:top]
            notes = (f"{len(rows):,} of {len(self.pvalues):,} columns, by strength of evidence.", *notes)
        names, (lower, upper) = tuple(self.feature_names[row] for row in rows), self.intervals[rows].T
        table = Table(
            self.heading, names, self.estimates[rows], None, lower, upper, self.pvalues[rows], self.level, notes=notes
        )
        return table.with_base_levels(self.factors).on_scale(self.loss, exponentiate)

    def plot(self, exponentiate: bool = False, top: int | None = None, **options: Any) -> "Axes":
        """Draw `table` as a forest plot, by default of the 25 columns with the strongest evidence."""
        strongest = self.table(top=self._brief if top is None else top).names
        return self.table(exponentiate, top).plot(**{"features": strongest} | options)

    def __repr__(self) -> str:
        return repr(self.table(top=self._brief))

    def _repr_html_(self) -> str:
        return self.table(top=self._brief).to_html()

    @property
    def _brief(self) -> int | None:
        return MOST_ROWS_IN_BRIEF if len(self.pvalues) > MOST_ROWS_IN_BRIEF else None

    def _notes(self) -> tuple[str, ...]:
        method = "one fit of all columns on all rows, with no selection"
        if self.n_splits:
            method = (
                f"{self.n_splits} sample splits, each selecting up to {self.max_features:,} columns on one half and "
                "testing them on the other"
            )
        adjustment = f"P-values are adjusted for all {len(self.pvalues):,} columns; each interval stands alone."
        return (f"{self.loss!r}; {method}.", adjustment)[: 1 + (len(self.pvalues) > 1)]
