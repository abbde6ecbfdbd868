"""A loss as the gap between its generating function and a tangent."""

import numpy as np
from matplotlib.axes import Axes

from lars_bregman import losses
from lars_bregman._arguments import require_number
from lars_bregman.plotting._style import BLUE, GREY, LITERAL, VERMILION, ink, prepare


def plot_loss(
    loss: str | losses.Loss, *, y: float | None = None, mu: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the concave function q that generates a loss, its tangent at μ, and the gap Q(y, μ) between them at y.

    Parameters
    ----------
    loss : str or Loss
    y, mu : float, optional
        A response and a different fitted mean. By default, two values well inside the loss's range.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from lars_bregman.plotting import plot_loss
    >>> plot_loss("exponential", y=1, mu=0.5, ax=Figure().subplots()).get_title()
    'exponential loss'
    """
    loss = losses.resolve(loss)
    low, high = max(loss.mean_range[0], loss.link.mean_range[0]), min(loss.mean_range[1], loss.link.mean_range[1])
    width = high - low if np.isfinite(high - low) else 4.0
    start = low if np.isfinite(low) else high - width if np.isfinite(high) else -width / 2
    y, mu = start + 0.8 * width if y is None else y, start + 0.3 * width if mu is None else mu
    require_number(mu, "mu", lambda value: low < value < high, f"between {low:g} and {high:g} for {loss!r}")
    require_number(y, "y", lambda value: np.isfinite(value) and value != mu, "a finite number other than mu")
    loss.check_response(np.array([y], dtype=float))

    gap = loss.value(np.array([y], dtype=float), loss.link(np.array([mu], dtype=float)))[0]
    at_y, at_mu = loss.generator(np.array([y, mu], dtype=float))
    slope, margin = (at_y + gap - at_mu) / (y - mu), 0.6 * abs(y - mu)
    ends = np.clip([min(y, mu) - margin, max(y, mu) + margin], *loss.mean_range)
    means = ends[0] + np.ptp(ends) * np.sin(np.linspace(0, np.pi / 2, 301)) ** 2  # dense where q may be steep
    with np.errstate(all="ignore"):
        q = loss.generator(means)
    touching = np.clip([mu - 0.3 * (y - mu), y + 0.08 * (y - mu)], *ends)

    ax = prepare(ax, 5.6, 4.0)
    ax.plot(means, np.where(np.isfinite(q), q, np.nan), color=BLUE, linewidth=1.8, label="generating function $q$")
    ax.plot(touching, at_mu + slope * (touching - mu), color=ink(), linewidth=1, label=r"tangent at $\mu$")
    heights = [at_y, at_y + gap, at_mu]
    ax.set_ylim(bottom=max(ax.get_ylim()[0], min(heights) - 1.5 * np.ptp(heights)))  # q may fall without bound
    ax.vlines([y, mu], ax.get_ylim()[0], [at_y, at_mu], color=GREY, linestyle=(0, (4, 3)), linewidth=0.8)
    ax.plot([y, mu], [at_y, at_mu], "o", color=BLUE, markersize=4)
    arrow = {"arrowstyle": "<|-|>", "color": VERMILION, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", (y, at_y), (y, at_y + gap), arrowprops=arrow, gid="gap")
    _note(ax, f"$Q(y, \\mu)$\n= {gap:.3g}", y, at_y + gap / 2, leftwards=y < mu)
    ax.update_datalim([(y + 0.7 * (y - mu), at_y)])  # room for that note
    ax.autoscale_view(scaley=False)
    for name, value in (("$y$", y), (r"$\mu$", mu)):
        _note(ax, name, value, ax.get_ylim()[0] + 0.04 * np.ptp(ax.get_ylim()), leftwards=value == max(y, mu))
    ax.set_xlabel("mean")
    ax.set_title(f"{loss.name.replace('_', ' ')} loss", fontsize="medium", **LITERAL)
    ax.legend(frameon=False, fontsize="small")
    return ax


def _note(ax: Axes, text: str, x: float, y: float, leftwards: bool) -> None:
    offset, side = (-5, "right") if leftwards else (5, "left")
    ax.annotate(text, (x, y), (offset, 0), textcoords="offset points", ha=side, va="center")
