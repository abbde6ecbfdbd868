"""The solution for every λ."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lars_bregman._arguments import require_number
from lars_bregman._types import Floats, Indices
from lars_bregman.engine.stopping import Reason
from lars_bregman.losses import Loss
from lars_bregman.paths.curve import Curve
from lars_bregman.paths.events import Event, knot_points, list_events, pieces_below
from lars_bregman.paths.fit import Fit
from lars_bregman.paths.reporting import describe_ending, warn
from lars_bregman.penalties import Penalty

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from lars_bregman.tuning import Selection

LARGEST_DENSE_VIEW = 500_000_000  # entries, or 4 GB


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The result of `bregman_lars`. It holds y and the ever-selected columns of X, and so does its pickle.

    Attributes
    ----------
    penalty_weights : ndarray
        The weight of each column: 0 if it is unpenalized, and ``inf`` if it is excluded or constant.
    kappa : float or None
        The κ behind adaptive weights.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> path = bregman_lars(X, y, loss="gaussian")
    >>> [(round(event.lam, 1), event.feature, event.kind) for event in path.events[:2]]
    [(45.2, 'bmi', 'enters'), (42.3, 's5', 'enters')]
    >>> path.stop_reason
    'reached λ = 0'
    """

    curve: Curve
    grid: Floats | None
    penalty_weights: Floats
    kappa: float | None = None

    @cached_property
    def points(self) -> Indices:
        """For each of `lambdas`, its row in `curve`."""
        solved = self.curve.lambdas
        if self.grid is None:
            return np.union1d(self._knot_points, [len(solved) - 1])
        return np.searchsorted(-solved, -self.lambdas)

    @cached_property
    def lambdas(self) -> Floats:
        """The stored points: the knots and then the end of the path, or those of `lambdas=` that it reached."""
        solved = self.curve.lambdas
        return solved[self.points] if self.grid is None else self.grid[self.grid >= solved[-1]]

    @property
    def lambda_max(self) -> float:
        """The smallest λ at which no penalized column is selected."""
        return float(self.curve.lambdas[0])

    @property
    def knots(self) -> Floats:
        """Every λ at which something happens, from λ_max down."""
        return self.curve.lambdas[self._knot_points]

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """What happens at the knots, in order."""
        return tuple(list_events(self.curve, self._pieces_below, self._knot_points))

    @cached_property
    def sparse_coefficients(self) -> sparse.csr_array:
        """`coefficients` as a sparse array."""
        rows = self.curve.coefficients[self.points]
        shape = len(self.points), len(self.penalty_weights)
        return sparse.csr_array((rows.data, self.curve.columns[rows.indices], rows.indptr), shape)

    @cached_property
    def coefficients(self) -> Floats:
        """One row for each of `lambdas` and one column for each feature, in the units of X."""
        self._check_dense_size(len(self.penalty_weights), "features", "path.sparse_coefficients, or path.at(lam).coef")
        return self.sparse_coefficients.toarray()

    @property
    def intercepts(self) -> Floats:
        return self.curve.intercepts[self.points]

    @cached_property
    def supports(self) -> tuple[Indices, ...]:
        """The columns selected just below each of `lambdas`; at the point itself for the last, and on a grid."""
        held = self.sparse_coefficients
        at_points = np.split(held.indices.astype(np.intp), held.indptr[1:-1])
        if self.grid is not None:
            return tuple(np.sort(support) for support in at_points)
        below = self._pieces_below[self.points[:-1]][:, :-1]
        supports = np.split(self.curve.columns[below.indices], below.indptr[1:])[:-1]
        return tuple(np.sort(support) for support in (*supports, at_points[-1]))

    @property
    def stop_reason(self) -> str:
        return describe_ending(self.curve.record.ending, self.curve.lambdas[-1], self.curve.data.schema)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.curve.data.schema.feature_names

    @property
    def loss(self) -> Loss:
        return self.curve.options.loss

    @property
    def penalty(self) -> Penalty:
        return self.curve.options.penalty

    @property
    def classes(self) -> NDArray[Any] | None:
        """Both labels under a binary loss, of which the models give the probability of the second."""
        return None if self.curve.data.labels is None else self.curve.data.labels.classes

    def at(self, lam: float) -> Fit:
        """The exact fit at any λ on the path. Above λ_max it is the null fit, and at a jump the fit on arrival."""
        require_number(lam, "lam", lambda value: value >= 0, "a number of at least 0")
        solved = self.curve.lambdas
        if lam >= solved[0]:
            return self.curve.fit_at_point(0, lam)
        if self.grid is not None:
            nearest = int(np.abs(self.lambdas - lam).argmin())
            if abs(self.lambdas[nearest] - lam) > 1e-12 * lam:
                raise ValueError(
                    f"lam={lam:g} is not among the lambdas at which this path was solved; the nearest is "
                    f"{float(self.lambdas[nearest])!r}. Add it to lambdas=, or leave that out to trace every knot."
                )
            return self.curve.fit_at_point(self.points[nearest], self.lambdas[nearest])
        if lam < solved[-1] * (1 - 1e-12):
            raise ValueError(
                f"lam={lam:g} is below the path's end at {solved[-1]:g}: {self.stop_reason}. {self._way_on}"
            )
        return self.curve.solver()(max(lam, solved[-1]))

    def linear_predictor(self, X: Any, offset: Any = None) -> Floats:
        """One column of η for each of `lambdas`."""
        n_rows = len(X) if isinstance(X, list | tuple) else next(iter(getattr(X, "shape", ())), 0)
        self._check_dense_size(n_rows, "rows", "path.at(lam).predict, or fewer rows at a time")
        coefficients = self.curve.coefficients[self.points].toarray().T
        return self.curve.predictor.linear(X, offset, self.curve.columns, coefficients, self.intercepts)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """One column of means for each of `lambdas`."""
        return self.curve.predictor.mean(self.linear_predictor(X, offset))

    def to_frame(self) -> "pd.DataFrame":
        """The coefficients as a pandas data frame, indexed by λ. The intercepts are in `intercepts`."""
        import pandas as pd

        index = pd.Index(self.lambdas, name="lambda")
        return pd.DataFrame(self.coefficients, index=index, columns=list(self.feature_names), copy=True)

    def select(self, X: Any, y: Any, criterion: Any = "loss", **options: Any) -> "Selection":
        """Choose λ on held-out data, between the knots too. See `lars_bregman.tuning.select`."""
        from lars_bregman.tuning import select

        return select(self, X, y, criterion, **options)

    def plot(self, **options: Any) -> "Axes":
        """Draw the coefficients along the path. See `lars_bregman.plotting.plot_path`."""
        from lars_bregman.plotting import plot_path

        return plot_path(self, **options)

    def _check_dense_size(self, length: int, unit: str, remedy: str) -> None:
        if (entries := len(self.lambdas) * length) > LARGEST_DENSE_VIEW:
            raise ValueError(
                f"A dense array for {len(self.lambdas):,} values of λ and {length:,} {unit} would take "
                f"{8e-9 * entries:.0f} GB. Use {remedy}."
            )

    def warn_of_early_end(self) -> None:
        """Warn if the path stopped for a reason that neither the data nor the options gave; raise if it is empty."""
        reason, last = self.curve.record.ending.reason, self.curve.lambdas[-1]
        if not len(self.lambdas):
            raise ValueError(f"The path ends at λ = {last:g}, above all of lambdas: {self.stop_reason}. {self._way_on}")
        if reason is Reason.STALLED:
            warn(f"The path stopped at λ = {last:g}: {self.stop_reason}.")
        elif reason is Reason.MAX_FEATURES and self.curve.options.max_features is None:
            warn(f"The path stopped at λ = {last:g}, at the default limit on selected features. {self._way_on}")

    @cached_property
    def _pieces_below(self) -> sparse.csr_array:
        if self.grid is not None:
            raise ValueError(
                "This path was solved on a grid of λ, so it has no knots or events. To locate them, fit without "
                "lambdas= (and without steps= in the penalty)."
            )
        return pieces_below(self.curve.record)

    @cached_property
    def _knot_points(self) -> Indices:
        return knot_points(self.curve.record, self._pieces_below)

    @property
    def _way_on(self) -> str:
        return {
            Reason.COMPLETE: "To go further, lower lambda_min_ratio.",
            Reason.MAX_FEATURES: "To go further, raise max_features.",
            Reason.SEPARATED: "To go further, give a small positive lambda_min_ratio.",
        }.get(self.curve.record.ending.reason, "Choose a larger λ, or another penalty or link.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without what is cached

    def __repr__(self) -> str:
        points = f"{len(self.knots)} knots" if self.grid is None else f"{len(self.lambdas)} points"
        return (
            f"Path({self.curve.predictor.target}, loss={self.loss!r}, penalty={self.penalty.name!r}, {points} from "
            f"λ = {self.lambdas[0]:.4g} to {self.lambdas[-1]:.4g}, ending with {len(self.supports[-1])} of "
            f"{len(self.penalty_weights)} features; {self.stop_reason})"
        )
