"""From checked data and options to a path: scales, penalty weights, the null fit and the call to the engine."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.design import standardized
from lars_bregman.engine.marginal import marginal_fits
from lars_bregman.engine.null import Start, fit_null
from lars_bregman.engine.problem import Rows
from lars_bregman.engine.record import Record
from lars_bregman.engine.resume import approximate_locally
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.trace import trace
from lars_bregman.inputs import Dataset
from lars_bregman.paths.curve import Curve
from lars_bregman.paths.options import DEFAULT_MAX_FEATURES, Options
from lars_bregman.paths.path import Path
from lars_bregman.paths.reporting import name_columns, progress_bar
from lars_bregman.penalties import AdaptiveL1
from lars_bregman.penalties.pieces import PiecewisePenalty, Stretch

DEFAULT_KAPPA_SHARE = 0.1
MOST_UNPENALIZED = 10_000


class Training:
    """Data, standardized once, from which any number of paths can be traced."""

    def __init__(self, data: Dataset, options: Options) -> None:
        self.data, self.options = data, options
        self.design = standardized(data, centered=options.fit_intercept)
        self._offset = np.zeros(len(data.y)) if data.offset is None else data.offset
        loss = options.loss
        self._guess = loss.starting_intercept(data.y, data.weights, self._offset) if options.fit_intercept else 0.0
        self.rows = Rows(loss, data.y, data.weights, self._offset + self._guess)

    def path(self, options: Options | None = None) -> Path:
        """Trace a path. Other `options` may differ in the penalty and in where and how exactly the path runs."""
        options = options or self.options
        penalty, kappa = self._piecewise(options)
        null = self._fit_null(penalty, options.tol)
        problem, lam_max, grid = null.working.problem, null.point.lam, options.lambdas
        if options.penalty.steps is None:
            record = _trace(null, grid, options)
        else:
            grid = _default_grid(lam_max, options.lambda_min_ratio) if grid is None else grid
            lasso = _trace(self._fit_null(replace(penalty, shape=(Stretch(level=1.0),)), options.tol), grid, options)
            rows = np.flatnonzero(np.isin(lasso.lambdas, grid) | (lasso.lambdas == lam_max))
            record = approximate_locally(problem, lasso, rows, options.penalty.steps)
        curve = Curve.keeping(problem, record, self.data, options, self._guess)
        return Path(curve, grid, penalty.weights[:-1], kappa)

    def null_fit(self) -> Start:
        """The fit with the intercept, the offset and the unpenalized columns."""
        return self._fit_null(self._given_penalty(self.options), self.options.tol)

    def lambda_max(self, options: Options | None = None) -> float:
        options = options or self.options
        return self._fit_null(self._piecewise(options)[0], options.tol).point.lam

    @cached_property
    def scales(self) -> Floats:
        """The s_j by which the penalty multiplies each coefficient."""
        if not self.options.standardize:
            return np.ones(len(self.design.spread))
        scales = self.design.spread.copy()
        for factor in self.data.schema.factors:
            own = scales[factor.columns]
            centered = self.options.fit_intercept
            share = 1 - (self.design.center[factor.columns] if centered else own**2).sum()
            of_base = np.sqrt(max(share * (1 - share) if centered else share, 0.0))
            scales[factor.columns] = of_base if of_base > 1e-6 else own.max(initial=0.0)  # a fold may lack the base
        return scales

    @cached_property
    def _units(self) -> Floats:
        return np.append(np.where(self.design.spread > 0, self.scales * self.design.inverse_spread, 1.0), 1.0)

    def _piecewise(self, options: Options) -> tuple[PiecewisePenalty, float | None]:
        penalty = self._given_penalty(options)
        if not isinstance(options.penalty, AdaptiveL1):
            return penalty, None
        kappa = options.penalty.kappa
        kappa = DEFAULT_KAPPA_SHARE * self.largest_marginal_score() if kappa is None else kappa
        return replace(penalty, weights=self._adaptive_weights(penalty, kappa)), kappa

    def _given_penalty(self, options: Options) -> PiecewisePenalty:
        penalty, schema, spread = options.penalty, self.data.schema, self.design.spread
        weights = schema.per_feature(penalty.weights, 1.0, "weights")
        lower = schema.per_feature(penalty.lower, -np.inf, "lower")
        upper = schema.per_feature(penalty.upper, np.inf, "upper")
        for argument, invalid, rule in (
            ("weights", weights < 0, "at least 0"),
            ("lower", lower > 0, "at most 0, since every path starts from 0"),
            ("upper", upper < 0, "at least 0, since every path starts from 0"),
        ):
            if invalid.any():
                raise ValueError(
                    f"{argument} must be {rule}, but is not for {schema.feature_names[invalid.argmax()]!r}."
                )
        weights[options.unpenalized] = 0.0
        weights[(spread == 0) | (lower == upper)] = np.inf
        if (count := np.count_nonzero(weights == 0)) > MOST_UNPENALIZED:
            raise ValueError(
                f"{count:,} columns are unpenalized, but at most {MOST_UNPENALIZED:,} can be: they share one dense "
                "Hessian. Penalize them, or merge rare levels."
            )
        spread = np.where(spread > 0, spread, 1.0)
        return PiecewisePenalty(
            penalty.shape,
            np.append(weights, 0.0 if options.fit_intercept else np.inf),
            self._units,
            np.append(lower * spread, -np.inf),
            np.append(upper * spread, np.inf),
        )

    def _fit_null(self, penalty: PiecewisePenalty, tol: float) -> Start:
        try:
            return fit_null(self.design, self.rows, penalty, tol, self.options.standardize)
        except PathEnds as ending:
            if ending.reason is not Reason.DIVERGED:
                raise ValueError(
                    f"No fit with the intercept and the unpenalized columns was found under {self.rows.loss!r}: "
                    f"{ending.reason.value}. Check the offset, or choose another link."
                ) from None
            names = name_columns(ending.columns, self.data.schema) or "the intercept and offset"
            raise SeparationError(
                f"The data are separated by {names}, so no finite unpenalized coefficients exist. Keep these columns "
                "penalized, or drop them (before a refit, by taking a larger λ), or merge rare levels."
            ) from None

    @cached_property
    def _marginal_start(self) -> tuple[Rows, Floats, Floats]:
        """The rows from which one-column fits start, the shift of each column, and each column's score there."""
        design = self.design
        if getattr(self.options.penalty, "intercept", True):
            null = self.null_fit()
            rows = replace(self.rows, base=self.rows.base + null.working.block.combine(null.point.beta))
            return rows, np.zeros(len(design.center)), null.scores[:-1]
        rows, shifts = replace(self.rows, base=self._offset), design.center * design.inverse_spread
        with np.errstate(all="ignore"):
            scores = design.scores(rows.scores(np.zeros((1, design.n_rows))))[0]
        return rows, shifts, scores[:-1] + shifts * scores[-1]

    def largest_marginal_score(self) -> float:
        """The κ at and above which every one-column fit of the adaptive penalty is 0."""
        scores = np.abs(self._marginal_start[2]) / self._units[:-1]
        scores[self.options.unpenalized] = 0.0
        return float(scores.max())

    def _adaptive_weights(self, penalty: PiecewisePenalty, kappa: float) -> Floats:
        rows, shifts, scores = self._marginal_start
        candidates = (penalty.weights[:-1] > 0) & np.isfinite(penalty.weights[:-1])
        columns = np.flatnonzero(candidates & (np.abs(scores) > kappa * self._units[:-1]))
        units = self._units[columns]
        with_intercept = getattr(self.options.penalty, "intercept", True) and self.options.fit_intercept
        pulls = -np.sign(scores[columns]) * kappa * units
        slopes = marginal_fits(self.design, rows, columns, shifts[columns], pulls, with_intercept)
        if np.isnan(slopes).any():
            names = name_columns(columns[np.isnan(slopes)], self.data.schema)
            raise SeparationError(f"At kappa={kappa:g}, the one-column fit of {names} is not finite. Raise kappa.")
        weights = np.where(penalty.weights == 0, 0.0, np.inf)
        with np.errstate(divide="ignore"):
            weights[columns] = 1 / (units * np.abs(slopes))
        return weights


class SeparationError(ValueError):
    """No finite fit exists, because columns that are not penalized separate the data."""


def _trace(null: Start, grid: Floats | None, options: Options) -> Record:
    lam_max = null.point.lam
    last = lam_max * (options.lambda_min_ratio or 0.0) if grid is None else grid[-1]
    cap = DEFAULT_MAX_FEATURES if options.max_features is None else options.max_features
    with progress_bar(lam_max, last, options.progress) as report:
        return trace(null, last if grid is None else grid, cap, report)


def _default_grid(lam_max: float, ratio: float | None) -> Floats:
    return np.unique(lam_max * np.geomspace(1.0, ratio or 1e-3, 100))[::-1]
