"""The horizontal axis: λ falling from left to right, with the size of the model above it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from lars_bregman._types import Floats, Indices
from lars_bregman.plotting._style import ink

MOST_DECADES = 12
# The width of the linear stretch that joins 0 to a log axis without a kink in any curve.
SMOOTH_JOIN = 0.9 / math.log(10)


def lambda_axis(ax: Axes, lambdas: Floats, log: bool = True) -> None:
    """Span these values. A log axis that must reach 0 turns linear below the power of 10 under the others."""
    high, low = float(lambdas.max()), float(lambdas.min())
    ax.set_xlabel(r"$\lambda$")
    if high == low:
        ax.set_xlim((1.5 * high, 0.5 * high) if high else (1, -1))
        ax.set_xticks([high], [f"{high:.3g}"])
        return
    if log and low > 0:
        log_axis(ax, high / low)
    elif log:
        threshold = 10.0 ** math.floor(math.log10(max(lambdas[lambdas > 0].min(), high / 10**MOST_DECADES)))
        ax.set_xscale("symlog", linthresh=threshold, linscale=SMOOTH_JOIN, subs=range(2, 10))
        ax.xaxis.set_major_locator(_DecadesThenZero(threshold))
        ax.xaxis.set_major_formatter(PlainNumbers())
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array([high, low]))
    ax.set_xlim(scale.inverted().transform(np.array([left + 0.025 * (left - right)]))[0], low)


def log_axis(ax: Axes, ratio: float) -> None:
    """A log scale with plain numbers, for limits in about this ratio."""
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if ratio < 150 else (1,)))
    if ratio < 8:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10]))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.xaxis.set_major_formatter(PlainNumbers())
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())


def across(ax: Axes, x: Any) -> Floats:
    """Where values lie on the x axis: 0 at its left end and 1 at its right."""
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array(ax.get_xlim()))
    return (scale.transform(np.asarray(x, dtype=float)) - left) / (right - left)


def value_at(ax: Axes, fractions: Any) -> Floats:
    """The inverse of `across`."""
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array(ax.get_xlim()))
    return scale.inverted().transform(left + np.asarray(fractions, dtype=float) * (right - left))


def mark_choice(ax: Axes, x: float, **style: Any) -> None:
    ax.axvline(x, **{"color": ink(), "linestyle": (0, (4, 3)), "linewidth": 1, "clip_on": False} | style)


def size_axis(ax: Axes, x: Floats, sizes: Indices) -> None:
    """Write the size of the model above a few of the points x. They are chosen afresh after each zoom."""
    top = ax.inset_axes((0, 1, 1, 1e-6), xlim=(0, 1), navigate=False, frame_on=False, label="model size")
    ax.yaxis.get_offset_text().set_horizontalalignment("right")  # a common factor such as 1e-8 would hit a size
    top.yaxis.set_visible(False)
    top.xaxis.tick_top()
    top.xaxis.set_label_position("top")
    top.xaxis.set_major_locator(locator := _SizeLocator(ax, x, sizes))
    top.xaxis.set_major_formatter(ticker.FuncFormatter(locator.size_at))
    top.tick_params(labelsize="small")
    top.set_xlabel("features selected", fontsize="small")


class _SizeLocator(ticker.Locator):
    def __init__(self, ax: Axes, x: Floats, sizes: Indices) -> None:
        self._ax, self._x, self._sizes = ax, x, sizes

    def __call__(self) -> list[float]:
        places = across(self._ax, self._x)
        places = places[(places > -1e-9) & (places < 1 + 1e-9)]
        count = max(2, int(self._ax.bbox.width / self._ax.figure.dpi / 0.55))
        ticks: list[float] = []
        for wanted in np.linspace(0.04, 0.96, count) if len(places) else ():
            nearest = float(places[np.abs(places - wanted).argmin()])
            if not ticks or nearest - ticks[-1] > 0.7 / count:
                ticks.append(nearest)
        return ticks

    def size_at(self, place: float, _: int | None = None) -> str:
        return f"{self._sizes[np.abs(across(self._ax, self._x) - place).argmin()]:,}"


class _DecadesThenZero(ticker.Locator):
    """Ticks for a log axis that ends at 0. The decade next to 0 is left out where their labels would collide."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        if high <= 5 * max(low, self._threshold):
            return list(ticker.MaxNLocator(4).tick_values(low, high))
        first, last = round(math.log10(self._threshold)), math.floor(math.log10(high))
        crowding = (last - first + 1) / max(axis.get_tick_space(), 1)
        return [0.0, *10.0 ** np.arange(last, first - (crowding < 0.55), -math.ceil(crowding))[::-1]]


class PlainNumbers(ticker.Formatter):
    """Ticks of a log axis as 0.01 or 200, or all as powers of 10 if some would be long."""

    _ticks: Sequence[float] = ()

    def set_locs(self, locs: Sequence[float]) -> None:
        self._ticks = locs

    def __call__(self, x: float, pos: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        if x == 0 or all(0.99e-4 < abs(tick) < 1e5 for tick in self._ticks if tick and low <= tick <= high):
            return self.fix_minus(f"{x:g}")
        digits, exponent = f"{x:.3e}".split("e")
        factor = {1.0: "", -1.0: "-"}.get(float(digits), rf"{float(digits):g}\times")
        return rf"$\mathdefault{{{factor}10^{{{int(exponent)}}}}}$"
