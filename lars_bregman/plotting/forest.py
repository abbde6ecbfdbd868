"""A table of coefficients as a forest plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lars_bregman._arguments import require_flag
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Schema
from lars_bregman.plotting._axis import log_axis, value_at
from lars_bregman.plotting._curves import pick_features
from lars_bregman.plotting._style import BLUE, GREY, LITERAL, make_room, name_rows, prepare, require_type, say_empty
from lars_bregman.tables import Table


def plot_forest(table: Table, *, features: Any = 30, intercept: bool = False, ax: Axes | None = None) -> Axes:
    """Draw each estimate with its interval, and give both in figures. Ratios get a log axis.

    An arrowhead ends an interval that is unbounded, or so long that it would squeeze all the others.

    Parameters
    ----------
    table : Table
        From ``fit.summary()``, ``fit.sandwich().table()`` or ``infer(...).table()``.
    features : int or names, default 30
        The rows to draw, or how many: those with the smallest p-values, or without p-values the largest effects.
        They keep the table's order.
    intercept : bool, default False
        Whether the intercept may be among them.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> table = bregman_lars(X, y, loss="deviance").at(0.2).summary(exponentiate=True)
    >>> table.plot(ax=Figure().subplots()).get_xlabel()
    'odds ratio'
    """
    require_type(table, Table, "table", "fit.summary() or a table() method")
    require_flag(intercept, "intercept")
    ranking = _ranking(table)
    ranking = ranking[ranking >= int(table.has_intercept and not intercept)]
    rows = np.sort(pick_features(features, ranking, np.arange(len(table)), Schema(len(table), table.names), "features"))
    estimates = table.estimates[rows]
    has_intervals = table.lower is not None and table.upper is not None
    lower, upper = (np.asarray(limit)[rows] if has_intervals else estimates for limit in (table.lower, table.upper))

    ax = prepare(ax, height=1.2 + 0.24 * max(len(rows), 4))
    _set_limits(ax, estimates, np.append(lower, upper), table.shows_ratios)
    ax.axvline(float(table.shows_ratios), color=GREY, linewidth=0.8, zorder=1)
    _draw_intervals(ax, estimates, lower, upper)
    name_rows(ax, [table.names[row] for row in rows])
    numbers = np.column_stack([estimates, lower, upper] if has_intervals else [estimates])
    figures = [_in_figures(row, float(table.shows_ratios)) for row in numbers]
    beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points", "va": "center"}
    make_room(ax, [ax.annotate(text, (1, k), (10, 0), fontsize="small", **beside) for k, text in enumerate(figures)])
    level = f" with {100 * table.level:g}% interval" if has_intervals and table.level else ""
    ax.set_xlabel((table.ratio or "coefficient") + level, **LITERAL)
    share = f": {len(rows)} of {len(ranking):,} terms" if len(rows) < len(ranking) else ""
    ax.set_title(table.heading + share, loc="left", fontsize="medium", **LITERAL)
    if not len(rows):
        say_empty(ax, "No feature is selected")
    return ax


def _effects(values: Floats, ratios: bool) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values) if ratios else values


def _ranking(table: Table) -> Indices:
    pvalues = np.zeros(len(table)) if table.pvalues is None else table.pvalues
    return np.lexsort((-np.abs(_effects(table.estimates, table.shows_ratios)), pvalues))


def _set_limits(ax: Axes, estimates: Floats, limits: Floats, ratios: bool) -> None:
    """Span no effect, every estimate, and the ends of intervals up to three times that span further out."""
    centres, ends = (values[np.isfinite(values)] for values in (_effects(estimates, ratios), _effects(limits, ratios)))
    centres = np.append(centres, 0.0)
    reach = max(3 * np.ptp(centres), 2 * np.median(np.abs(ends)) if len(ends) else 0.0)
    spanned = np.append(centres, np.clip(ends, centres.min() - reach, centres.max() + reach))
    margin = 0.06 * np.ptp(spanned) or 1.0
    bounds = np.array([spanned.min() - margin, spanned.max() + margin])
    if ratios:
        bounds = np.exp(np.clip(bounds, -200, 200))
        log_axis(ax, bounds[1] / bounds[0])
    ax.set_xlim(*bounds)


def _draw_intervals(ax: Axes, estimates: Floats, lower: Floats, upper: Floats) -> None:
    rows, (left, right) = np.arange(len(estimates)), value_at(ax, [0.015, 0.985])
    ax.hlines(
        rows, np.clip(lower, left, right), np.clip(upper, left, right), color=BLUE, linewidth=1.4, gid="intervals"
    )
    inside = (left <= estimates) & (estimates <= right)
    ax.plot(estimates[inside], rows[inside], "s", color=BLUE, markersize=5, gid="estimates")
    for edge, beyond, head in ((left, lower < left, "<"), (right, upper > right, ">")):
        ax.plot(np.full(beyond.sum(), edge), rows[beyond], head, color=BLUE, markersize=5, gid="open")


def _in_figures(numbers: Floats, no_effect: float) -> str:
    """An estimate and any limits, with decimals enough for two digits of the interval, or for a lone effect."""
    half_width = np.abs(numbers[1:] - numbers[0]).min(initial=np.inf) if np.isfinite(numbers[0]) else np.inf
    detail = half_width if 0 < half_width < np.inf else abs(numbers[0] - no_effect) / (1 if no_effect else 10)
    decimals = max(1 - int(np.floor(np.log10(detail))), 0) if 0 < detail < np.inf else 2
    if no_effect and numbers[0] < 100:  # ratios are read to two decimals, and in a tariff to three
        decimals = max(decimals, 2 if len(numbers) > 1 else 3)

    def figure(value: float) -> str:
        if not np.isfinite(value):
            return "–" if np.isnan(value) else "∞" if value > 0 else "−∞"
        fits = decimals <= 6 and (value == 0 or 10.0**-decimals <= abs(value) < 1e5)
        digits = 3 if no_effect == 0 or abs(value - 1) > 0.1 else decimals + 1
        return (f"{value:.{decimals}f}" if fits else f"{value:.{digits}g}").replace("-", "−")

    estimate, *limits = map(figure, numbers)
    return f"{estimate}  ({', '.join(limits)})" if limits else estimate
