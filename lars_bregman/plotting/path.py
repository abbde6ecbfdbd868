"""The coefficients along a path."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from lars_bregman._arguments import require_flag
from lars_bregman._types import Floats, Indices
from lars_bregman.paths import Path
from lars_bregman.plotting._axis import SMOOTH_JOIN, PlainNumbers, across, lambda_axis, mark_choice, size_axis
from lars_bregman.plotting._curves import draw_curves, name_curves, pick_features
from lars_bregman.plotting._sampling import Points, refined, solved_points, thinned
from lars_bregman.plotting._style import GREY, ink, line_style, prepare, require_type, say_empty

MOST_KNOT_LINES = 30
MOST_DOTS = 40
BLOW_UP = 15


def plot_path(
    path: Path,
    *,
    x: Literal["log_lambda", "lambda", "norm"] = "log_lambda",
    lam: float | None = None,
    labels: Any = 10,
    standardized: bool = True,
    knots: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient along the path, with the model growing from left to right.

    Curves follow the exact solution between knots and break at jumps. On a grid, straight lines join the points.
    Where coefficients blow up at the end, as they do near separation, the y axis turns logarithmic away from 0.

    Parameters
    ----------
    path : Path
    x : {"log_lambda", "lambda", "norm"}, default "log_lambda"
        The horizontal axis. "norm" is the L1 norm of the coefficients as they are drawn.
    lam : float, optional
        A λ to mark, such as ``selection.lam``.
    labels : int or names, default 10
        The features to colour and name, or how many: the largest at `lam`, and then the largest along the path.
    standardized : bool, default True
        Whether to multiply each coefficient by its column's standard deviation, so that their sizes compare.
    knots : bool, default True
        Whether to mark the knots.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = bregman_lars(X, y, loss="gaussian").plot(lam=5, labels=2, ax=Figure().subplots())
    >>> ax.get_legend_handles_labels()[1]
    ['bmi', 's5']
    """
    require_type(path, Path, "path", "bregman_lars or selection.path")
    require_flag(standardized, "standardized")
    require_flag(knots, "knots")
    if not isinstance(x, str) or x not in ("log_lambda", "lambda", "norm"):
        raise ValueError(f'x must be "log_lambda", "lambda" or "norm", got {x!r}.')
    curve = path.curve
    units = curve.problem.design.spread if standardized else np.ones(len(curve.columns))
    chosen = np.zeros(len(units)) if lam is None else path.at(lam).coef[curve.columns] * units
    ax = prepare(ax)

    def abscissa(lambdas: Floats, values: sparse.csr_array) -> Floats:
        return abs(values).sum(axis=1) if x == "norm" else lambdas

    def place(lambdas: Floats, values: sparse.csr_array) -> Floats:
        return across(ax, abscissa(lambdas, values))

    solved = solved_points(path, units)
    solved_x = abscissa(solved.lambdas, solved.values)
    if x == "norm":
        ax.set(xlim=np.array([-0.025, 1]) * (solved_x.max() or 1), xlabel="$L_1$ norm of the coefficients")
    else:
        marked = [] if lam is None or lam == np.inf else [lam]
        lambda_axis(ax, np.append(path.lambdas, marked), log=x == "log_lambda")
    points = thinned(solved, place)
    _compress_blow_up(ax, points, place(points.lambdas, points.values))
    lift = ax.yaxis.get_transform().transform
    if path.grid is None:
        points = refined(path, points, units, place, lift)
    points_x = abscissa(points.lambdas, points.values)
    ranking = _ranking(points.values, lift, across(ax, points_x), chosen)
    _draw(ax, path, points, points_x, pick_features(labels, ranking, curve.columns, curve.data.schema, "labels"))
    if knots and path.grid is None:
        _mark_knots(ax, solved_x[np.isin(solved.lambdas, path.knots)])
    if lam is not None:
        mark_choice(ax, np.abs(chosen).sum() if x == "norm" else min(lam, ax.get_xlim()[0]), gid="chosen")
    ax.set_ylabel("standardized coefficient" if standardized else "coefficient")
    return ax


def _compress_blow_up(ax: Axes, points: Points, places: Floats) -> None:
    """Keep the first half of the path from being flattened by huge coefficients at the end."""
    largest = abs(points.values).max(axis=1).toarray().ravel() if points.values.nnz else np.zeros(len(places))
    ordinary = largest[: np.argmax(places >= 0.5) + 1].max()
    if ordinary > 0 and largest.max() > BLOW_UP * ordinary:
        threshold = 10.0 ** np.floor(np.log10(ordinary / 2))
        ax.set_yscale("symlog", linthresh=threshold, linscale=SMOOTH_JOIN, subs=range(2, 10))
        ax.yaxis.set_major_formatter(PlainNumbers())


def _ranking(values: sparse.csr_array, lift: Callable[[Floats], Floats], places: Floats, chosen: Floats) -> Indices:
    """The columns that are ever drawn, by their size at the chosen λ and then by the area under their curve."""
    heights = abs(values)
    heights.data = lift(heights.data)
    area = (np.abs(np.diff(places, prepend=0.0)) + 1e-9) @ heights
    ranking = np.lexsort((-area, -np.abs(chosen)))
    return ranking[area[ranking] > 0]


def _draw(ax: Axes, path: Path, points: Points, x: Floats, leading: Indices) -> None:
    values, jumps = points.values.toarray(), np.flatnonzero(points.jumped)
    names = [path.feature_names[column] for column in path.curve.columns[leading]]
    dots = len(x) == 1 or (path.grid is not None and len(x) <= MOST_DOTS)
    ax.axhline(0, color=ink(), linewidth=0.6, zorder=1.5)
    draw_curves(ax, np.insert(x, jumps, np.nan), np.insert(values, jumps, np.nan, axis=0), leading, names, dots)
    for rank, k in enumerate(leading if len(jumps) else ()):  # dotted, only to lead the eye across
        gaps = np.column_stack([jumps - 1, jumps, jumps]).ravel()
        heights = values[gaps, k] * np.tile([1, 1, np.nan], len(jumps))
        ax.plot(x[gaps], heights, ":", color=line_style(rank)["color"], linewidth=0.8, gid="jumps")
    name_curves(ax, x[-1], values[-1, leading], names)
    if not values.any():
        say_empty(ax, "No feature is selected")
    if path.grid is not None or len(x) == 1:
        size_axis(ax, x, np.count_nonzero(values, axis=1))
    else:
        continuous, sizes = ~points.jumped[1:], abs(points.signs_between()).sum(axis=1).astype(np.intp)
        size_axis(ax, ((x[:-1] + x[1:]) / 2)[continuous], sizes[continuous])


def _mark_knots(ax: Axes, x: Floats) -> None:
    style: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": GREY, "linewidth": 0.6, "zorder": 1}
    if len(x) <= MOST_KNOT_LINES:
        ax.vlines(x, 0, 1, alpha=0.3, gid="knots", **style)
    else:
        ax.vlines(x, 0, 0.022, gid="knots", **style)
