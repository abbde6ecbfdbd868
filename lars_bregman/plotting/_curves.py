"""Many curves, of which the leading ones have a colour and a name in the right margin."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.text import Annotation

from lars_bregman._arguments import require_at_most, require_count
from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Schema
from lars_bregman.plotting._style import GREY, LITERAL, line_style, make_room, shown

LINE_SPACING = 1.3  # font sizes between two names
LEADER = 14  # points from the axes to the names
MOST_VECTOR_CURVES = 500
MOST_NAMES = 1000


def pick_features(wanted: Any, ranking: Indices, columns: Indices, schema: Schema, argument: str) -> Indices:
    """Positions in `columns`: the first `wanted` of `ranking`, or those of the features that `wanted` names."""
    if isinstance(wanted, numbers.Number):
        require_count(wanted, argument, 0)
        named = ranking[:wanted]  # type: ignore[misc]
    else:
        named = ranking[np.isin(columns[ranking], schema.indices(wanted, argument))]
    require_at_most(len(named), MOST_NAMES, f"The number of {argument} in a plot", "Give fewer, or use to_frame()")
    return named


def draw_curves(ax: Axes, x: Floats, values: Floats, leading: Indices, names: Sequence[str], dots: bool) -> None:
    """Draw each column of `values`, in grey unless it is among `leading`. A row of NaN breaks the curves."""
    others = np.setdiff1d(np.arange(values.shape[1]), leading)
    others = others[np.argsort(-np.nanmax(np.abs(values[:, others]), axis=0), kind="stable")]
    grey = to_rgba_array([GREY] * len(others))
    grey[:, 3] = np.clip(3 / np.sqrt(np.arange(len(others)) + 1), 0.12, 0.6)  # the crowd near 0 is faintest
    crowd = LineCollection([_off_zero(x, values[:, k]) for k in others], colors=grey, linewidth=0.7, zorder=2)
    crowd.set_rasterized(len(others) > MOST_VECTOR_CURVES)
    ax.add_collection(crowd)
    if len(x) == 1:
        ax.plot(np.repeat(x, len(others)), values[0, others], ".", color=GREY, alpha=0.6)
    for rank, (k, name) in enumerate(zip(leading, names, strict=True)):
        (line,) = ax.plot(
            *_off_zero(x, values[:, k]).T,
            marker="o" if dots else "",
            markersize=3,
            zorder=3 - rank / 1000,
            **line_style(rank),
        )
        # A legend skips a label that starts with "_", and typesets one between dollar signs.
        line.set(gid=name, label=(" " if name.startswith("_") else "") + name.replace("$", r"\$"))
    ax.autoscale_view(scalex=False)


def name_curves(ax: Axes, x: float, ends: Floats, names: Sequence[str]) -> None:
    """Name the curves that end at (x, ends), which come in order of importance."""
    labels = [_MarginLabel(shown(name), x, ends, rank) for rank, name in enumerate(names)]
    for label in labels:
        ax.add_artist(label)
        label.set_clip_on(False)
    make_room(ax, labels)


def _off_zero(x: Floats, y: Floats) -> Floats:
    """The vertices of a curve, without the stretches on which it stays at 0."""
    away = np.pad(np.abs(y) > 0, 1)
    drawn = away[:-2] | away[1:-1] | away[2:]
    return np.column_stack([x, np.where(drawn, y, np.nan)])[drawn | np.append(False, drawn[:-1])]


def spread_out(wanted: Floats, gap: float, low: float, high: float) -> Floats:
    """The places nearest to `wanted`, by least squares, that are `gap` apart and between the limits."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(-wanted, kind="stable")[::-1]  # of equals, the first goes on top
    steps = gap * np.arange(len(order))
    places = np.empty(len(order))
    places[order] = np.clip(isotonic_regression(wanted[order] - steps).x, low, high - steps[-1]) + steps
    return places


class _MarginLabel(Annotation):
    """A name that finds its place each time it is drawn, so that names stay apart at any size and zoom."""

    def __init__(self, name: str, x: float, ends: Floats, rank: int) -> None:
        leader = {"arrowstyle": "-", "color": line_style(rank)["color"], "linewidth": 0.8, "relpos": (0, 0.5)}
        super().__init__(
            name,
            (x, ends[rank]),
            (LEADER, 0),
            textcoords="offset points",
            arrowprops=leader | {"shrinkA": 2, "shrinkB": 1, "patchA": None},
            annotation_clip=False,
            fontsize="small",
            va="center",
            **LITERAL,
        )
        self._end, self._ends, self._rank = x, ends, rank

    def update_positions(self, renderer: Any) -> None:
        ax: Any = self.axes
        point, frame = ax.figure.dpi / 72, ax.bbox
        gap = LINE_SPACING * float(self.get_fontsize()) * point
        ends = self._ends[: int(frame.height / gap) + 1]  # where not all names fit, the last give way
        fits = self._rank < len(ends)
        self.set_alpha(float(fits))
        self.arrow_patch.set_visible(fits)  # type: ignore[union-attr]
        pixels = ax.transData.transform(np.column_stack([np.full(len(ends), self._end), ends]))
        pixels = np.clip(pixels, frame.min, frame.max)
        own = min(self._rank, len(ends) - 1)
        height = spread_out(pixels[:, 1], gap, frame.y0, frame.y1)[own]
        self.xy = tuple(ax.transData.inverted().transform(pixels[own]))
        self.xyann = (LEADER + (frame.x1 - pixels[own, 0]) / point, (height - pixels[own, 1]) / point)
        far = frame.x1 - pixels[own, 0] > LEADER * point  # then the leader must not pass for part of the curve
        self.arrow_patch.set_linestyle(":" if far else line_style(self._rank)["linestyle"])  # type: ignore[union-attr]
        super().update_positions(renderer)
