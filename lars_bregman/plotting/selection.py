"""The evidence behind a choice of λ: tuning scores, and selection probabilities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from lars_bregman._arguments import require_flag
from lars_bregman._types import Floats
from lars_bregman.inputs import Schema
from lars_bregman.plotting._axis import across, lambda_axis, mark_choice, size_axis, value_at
from lars_bregman.plotting._curves import draw_curves, name_curves, pick_features
from lars_bregman.plotting._style import BLUE, GREY, LITERAL, VERMILION, prepare, require_type, say_empty
from lars_bregman.tuning import Selection, Stability

MOST_DEFAULT_LABELS = 15


def plot_selection(selection: Selection, *, surface: bool = False, ax: Axes | None = None) -> Axes:
    """Draw the tuning score against λ, with a band of one standard error and the choice.

    Scores far worse than that of the first model run off the plot, so that the optimum stays visible.

    Parameters
    ----------
    selection : Selection
    surface : bool, default False
        Whether to show the score of every (λ, κ) of an adaptive penalty, and not the curve at the chosen κ.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import tune
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = tune(X, y, loss="gaussian").plot(ax=Figure().subplots())
    >>> ax.get_legend().get_title().get_text()
    '10-fold cross-validation'
    """
    require_type(selection, Selection, "selection", "tune or path.select")
    require_flag(surface, "surface")
    if surface and selection.kappas is None:
        raise ValueError('surface=True needs a search over kappa. Call tune with penalty="adaptive".')
    ax = prepare(ax)
    (_draw_surface if surface else _draw_scores)(ax, selection)
    return ax


def _draw_scores(ax: Axes, selection: Selection) -> None:
    scored = np.isfinite(selection.scores)
    lambdas, scores = selection.lambdas, np.where(scored, selection.scores, np.nan)
    errors = np.zeros(len(scores)) if selection.standard_errors is None else selection.standard_errors
    errors = np.where(np.isfinite(errors), errors, 0.0)
    lambda_axis(ax, np.append(lambdas[scored], selection.lam))
    ax.plot(lambdas, scores, color=BLUE, linewidth=1.6, gid="scores")
    if selection.standard_errors is not None:
        band = scores - errors, scores + errors
        ax.fill_between(lambdas, *band, color=BLUE, alpha=0.18, linewidth=0, label="±1 standard error")
    if selection.separated_folds is not None and selection.separated_folds.any():
        span = lambdas[selection.separated_folds > 0][[0, -1]]
        ax.axvspan(*span, color=GREY, alpha=0.12, linewidth=0, label="some folds separated", gid="separated")
    rules = {"best": selection.lam_min, "within 1 SE": selection.lam_1se}
    for rule, lam in rules.items():
        if lam is not None and (rule == "best" or lam != selection.lam_min):
            style = {} if lam == selection.lam else {"color": GREY, "linestyle": ":", "linewidth": 1.2}
            note = " (chosen)" if lam == selection.lam else ""
            mark_choice(ax, lam, label=rf"{rule}: $\lambda$ = {lam:.3g}{note}", **style)
    ax.plot(selection.lam, selection.tuning_score, "o", color=VERMILION, clip_on=False, zorder=4, gid="chosen")
    if scored.any():
        _limit_scores(ax, scores[scored], errors[scored], selection.greater_is_better)
        size_axis(ax, lambdas[scored], selection.sizes[scored])
    ax.set_ylabel(selection.criterion, **LITERAL)
    kappa = "" if selection.kappa is None else rf", $\kappa$ = {selection.kappa:.3g}"
    ax.legend(
        title=selection.method + kappa,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        edgecolor="none",
        framealpha=0.9,
    )


def _limit_scores(ax: Axes, scores: Floats, errors: Floats, greater_is_better: bool) -> None:
    sign = -1 if greater_is_better else 1
    losses = sign * scores
    best = losses.argmin()
    reach = max(0.5 * (losses[0] - losses[best]), 4 * errors[best]) or 0.2 * abs(losses[0])
    worst = min((losses + errors).max(), losses[0] + errors[0] + reach)
    least = (losses - errors)[losses <= worst].min()
    if worst > least:
        margin = 0.05 * (worst - least)
        ax.set_ylim(*sorted((sign * (least - margin), sign * (worst + margin))))


def _draw_surface(ax: Axes, selection: Selection) -> None:
    """One strip for each κ, since each has its own values of λ."""
    kappas, lambdas, scores = map(np.asarray, (selection.kappas, selection.surface_lambdas, selection.surface_scores))
    scored, sign = np.isfinite(lambdas) & np.isfinite(scores), -1 if selection.greater_is_better else 1
    losses = sign * scores[scored]
    worst = max(np.max(sign * scores[:, 0], where=scored[:, 0], initial=-np.inf), np.median(losses))
    low, high = sorted((sign * losses.min(), sign * worst))
    norm = PowerNorm(0.5 if sign > 0 else 2, low, high)  # most of the colours go to the scores near the best
    lambda_axis(ax, lambdas[scored])
    for row in np.flatnonzero(scored.any(axis=1)):
        places = across(ax, lambdas[row, scored[row]])
        edges = value_at(
            ax, np.concatenate([[places[0] - 0.005], (places[:-1] + places[1:]) / 2, [places[-1] + 0.005]])
        )
        strip = scores[row, scored[row]][None]
        mesh = ax.pcolormesh(
            edges,
            [row - 0.5, row + 0.5],
            strip,
            norm=norm,
            cmap="viridis_r" if sign > 0 else "viridis",
            rasterized=True,
        )
    row = np.abs(kappas - selection.kappa).argmin()
    star = {"markersize": 13, "markerfacecolor": VERMILION, "markeredgecolor": "white", "clip_on": False}
    ax.plot(selection.lam, row, "*", gid="chosen", **star)  # type: ignore[arg-type]
    step = -(-len(kappas) // 12)
    ax.set_yticks(range(0, len(kappas), step), [f"{kappa:.3g}" for kappa in kappas[::step]])
    ax.set(ylim=(len(kappas) - 0.5, -0.5), ylabel=r"$\kappa$")
    extend = "neither" if losses.max() <= worst else "max" if sign > 0 else "min"
    ax.figure.colorbar(mesh, ax=ax, extend=extend).set_label(f"{selection.criterion} ({selection.method})", **LITERAL)


def plot_stability(stability: Stability, *, labels: Any = None, ax: Axes | None = None) -> Axes:
    """Draw each feature's selection probability against λ, with the threshold that makes it stable.

    Parameters
    ----------
    stability : Stability
    labels : int or names, optional
        The features to colour and name, or how many. By default the stable ones, up to 15, or else the leading 3.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import stability_selection
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = stability_selection(X, y, loss="gaussian").plot(ax=Figure().subplots())
    >>> sorted(ax.get_legend_handles_labels()[1])
    ['bmi', 's5']
    """
    require_type(stability, Stability, "stability", "stability_selection")
    lambdas, shares, all_names = stability.lambdas, stability.probabilities, stability.feature_names
    if labels is None:
        labels = min(len(stability.support), MOST_DEFAULT_LABELS) or 3
    ranking = np.lexsort((-shares.sum(axis=0), -shares.max(axis=0)))
    leading = pick_features(labels, ranking, stability.columns, Schema(len(all_names), all_names), "labels")
    names = [all_names[column] for column in stability.columns[leading]]

    ax = prepare(ax)
    lambda_axis(ax, lambdas)
    ax.set(ylim=(0, 1.02), ylabel=f"selection probability (stable from {stability.threshold:g})")
    draw_curves(ax, lambdas, shares, leading, names, dots=len(lambdas) == 1)
    name_curves(ax, lambdas[-1], shares[-1, leading], names)
    ax.axhline(stability.threshold, color=GREY, linestyle=(0, (4, 3)), linewidth=1, gid="threshold")
    if not len(stability.columns):
        say_empty(ax, "No feature is selected")
    return ax
