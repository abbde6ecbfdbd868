"""The order in which features enter a path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from lars_bregman._types import Floats
from lars_bregman.paths import Path
from lars_bregman.plotting._axis import lambda_axis, mark_choice
from lars_bregman.plotting._curves import pick_features
from lars_bregman.plotting._sampling import solved_points
from lars_bregman.plotting._style import BLUE, GREY, ORANGE, name_rows, prepare, require_type, say_empty

_SIGNS = {1: ("positive", BLUE), -1: ("negative", ORANGE)}


def plot_entry_order(path: Path, *, features: Any = 20, lam: float | None = None, ax: Axes | None = None) -> Axes:
    """List the penalized features in order of first entry, each with a bar over the λ at which it is selected.

    A bar's colour is the sign of the coefficient. A path on a grid gets a mark at each of its points instead.

    Parameters
    ----------
    path : Path
    features : int or names, default 20
        The features to list, or how many. Where others are left out, the axis ends soon after the last entry.
    lam : float, optional
        A λ to mark.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> from lars_bregman.plotting import plot_entry_order
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = plot_entry_order(bregman_lars(X, y, loss="gaussian"), features=4, ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['bmi', 's5', 'bp', 's3']
    """
    require_type(path, Path, "path", "bregman_lars or selection.path")
    curve = path.curve
    points = solved_points(path, curve.problem.design.spread)
    lambdas, signs = points.lambdas, (points.signs_between() if path.grid is None else points.values.sign()).tocsc()
    signs.eliminate_zeros()
    signs.sort_indices()
    entering = np.flatnonzero((np.diff(signs.indptr) > 0) & (path.penalty_weights[curve.columns] > 0))
    first = np.zeros(len(curve.columns), np.intp)
    first[entering] = signs.indices[signs.indptr[entering]]
    listed = pick_features(
        features, entering[np.argsort(first[entering], kind="stable")], curve.columns, curve.data.schema, "features"
    )
    marked = [] if lam is None else [min(path.at(lam).lam, 1.05 * lambdas[0])]

    ax = prepare(ax, height=1.3 + 0.2 * max(len(listed), 5))
    span = path.lambdas
    if 0 < len(listed) < len(entering) and (last := lambdas[first[listed].max()]) > 0:
        span = np.array([lambdas[0], max(last * min((last / lambdas[0]) ** 0.25, 0.9), span[-1])])
    lambda_axis(ax, np.append(span, marked))
    for row, column in enumerate(signs[:, listed].T.toarray()):
        ax.axhline(row, color=GREY, linewidth=0.5, alpha=0.35, zorder=0.5)
        _draw_row(ax, row, lambdas, column)
    for value in marked:
        mark_choice(ax, value, gid="chosen")
    name_rows(ax, [path.feature_names[column] for column in curve.columns[listed]])
    if len(listed):
        ax.set_ylim(max(len(listed), 5) - 0.4, -0.6)
        handles = [Patch(color=color, label=name) for name, color in _SIGNS.values()]
        ax.legend(handles=handles, frameon=False, fontsize="small", handlelength=1.2)
    else:
        say_empty(ax, "No feature enters")
    ax.set_ylabel("order of entry" + (f" ({len(listed)} of {len(entering):,})" if len(listed) < len(entering) else ""))
    return ax


def _draw_row(ax: Axes, row: int, lambdas: Floats, signs: Floats) -> None:
    """`signs` holds one entry for each of `lambdas` on a grid, and otherwise one for each stretch between them."""
    for sign, (name, color) in _SIGNS.items():
        if len(signs) == len(lambdas):
            at = lambdas[signs == sign]
            ax.plot(at, np.full(len(at), row), "s", color=color, markersize=4, gid=name)
        else:
            starts, ends = lambdas[np.flatnonzero(np.diff(np.pad(signs == sign, 1)))].reshape(-1, 2).T
            ax.barh(row, starts - ends, 0.6, ends, color=color, gid=name)
