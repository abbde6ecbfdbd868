"""The look that all plots share. It is set on each artist, never in rcParams."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.text import Text

# Okabe and Ito's palette for colour-blind readers, without its yellow and black.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY = "#8C8C8C"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for any text that holds a user's names
LONGEST_NAME = 48


def require_type(value: Any, kind: type, argument: str, source: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{argument} must be a {kind.__name__}, as from {source}, got {type(value).__name__}.")


def prepare(ax: Axes | None, width: float = 7.0, height: float = 4.4) -> Axes:
    """The axes given, or those of a new figure, with only their left and bottom edges."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    require_type(ax, Axes, "ax", "plt.subplots()")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def ink() -> Any:
    return rcParams["text.color"]


def line_style(rank: int) -> dict[str, Any]:
    """A colour for each of the first curves, and then the same colours in other dashes."""
    colors = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, ink()
    turn, color = divmod(rank, len(colors))
    return {"color": colors[color], "linestyle": ("-", (0, (5, 1.2)), (0, (4, 1, 1, 1)))[turn % 3], "linewidth": 1.6}


def shown(name: str) -> str:
    """A name on one line. One so long that it would squeeze out the plot loses its middle."""
    name, half = " ".join(name.splitlines()), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Make the y axis a list of names, the first on top."""
    ax.set_yticks(range(len(names)), [shown(name) for name in names], fontsize="small", **LITERAL)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    make_room(ax, ax.get_yticklabels())


def make_room(ax: Axes, texts: Sequence[Text]) -> None:
    """Narrow the axes so that texts beside them fit, unless the figure has a layout engine to do it."""
    if not texts or ax.figure.get_layout_engine() is not None:  # type: ignore[union-attr]
        return
    boxes, frame, place = [text.get_window_extent() for text in texts], ax.bbox, ax.get_position()
    ordinary_ticks = 0.4 * ax.figure.dpi  # for which every layout leaves space on the left
    left = min(max(frame.x0 - min(box.x0 for box in boxes) - ordinary_ticks, 0) / frame.width, 0.6)
    right = min(max(max(box.x1 for box in boxes) - frame.x1, 0) / frame.width, 0.6)
    shares = [left, max(1 - left - right, 0.2), right]
    if (cell := ax.get_subplotspec()) is None:
        ax.set_position((place.x0 + left * place.width, place.y0, shares[1] * place.width, place.height))
    else:  # as a colour bar does it, so that the room outlasts tight_layout
        ax.set_subplotspec(cell.subgridspec(1, 3, width_ratios=np.add(shares, 1e-6), wspace=0)[1])


def say_empty(ax: Axes, message: str) -> None:
    ax.text(0.5, 0.6, message, transform=ax.transAxes, ha="center", color=GREY)
