"""A matrix on disk or on a cluster, of which only one block of rows is read at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices, Mask
from lars_bregman.design.base import Design, center_and_spread, placed
from lars_bregman.design.dense import DenseBlock
from lars_bregman.design.panels import centered_products, gather_into, shifted_moments
from lars_bregman.inputs import Matrix, is_dask

HELD_ENTRIES = 2**24  # watched columns of a file stay in memory while they are no larger than this
PART_ENTRIES = 2**22


class Part(NamedTuple):
    """A block of rows of X, which of them are in use (None for all), and their positions among the rows in use."""

    block: Any
    rows: Indices | None
    positions: slice | Indices


def _parts(X: Matrix, rows: Indices | None) -> list[Part]:
    if is_dask(X):
        blocks, edges = X.rechunk({1: -1}).to_delayed(optimize_graph=False).ravel(), np.cumsum([0, *X.chunks[0]])
    else:
        height = 8192 if rows is None else max(1, min(8192, PART_ENTRIES // X.shape[1]))  # chosen rows are copied
        edges = np.append(np.arange(0, len(X), height), len(X))
        blocks = [np.asarray(X[top : top + height]) for top in edges[:-1]]
    spans = list(zip(blocks, edges[:-1], edges[1:], strict=True))
    if rows is None:
        return [Part(block, None, slice(top, bottom)) for block, top, bottom in spans if bottom > top]
    order = np.argsort(rows, kind="stable")
    groups = np.split(order, rows[order].searchsorted(edges[1:-1]))
    return [Part(block, rows[own] - top, own) for (block, top, _), own in zip(spans, groups, strict=True) if len(own)]


@dataclass(frozen=True, eq=False)
class StreamedDesign(Design):
    """`rows` and `sources` are the rows and columns of `X` that are in use; None means all."""

    rows: Indices | None = None
    sources: Indices | None = None

    batch_entries = 2**24

    @classmethod
    def standardize(cls, X: Matrix, rows: Indices | None, weights: Floats, centered: bool) -> "StreamedDesign":
        heaviest = weights.argmax() if rows is None else rows[weights.argmax()]
        origin = np.array(X[heaviest], float) if centered else np.zeros(X.shape[1])
        sums = cls(X, origin, origin, rows).total(_moments, weights, origin)
        return cls(X, *center_and_spread(origin, sums, centered), rows)

    @property
    def n_rows(self) -> int:
        return self.X.shape[0] if self.rows is None else len(self.rows)

    @cached_property
    def parts(self) -> list[Part]:
        return _parts(self.X, self.rows)

    def each(self, task: Callable[..., Floats], per_row: Floats | None, *shared: Any) -> Iterator[Floats]:
        """Run `task(block, rows, its share of per_row, *shared)` on every part, where that part is kept."""
        jobs = (
            (block, rows, None if per_row is None else per_row[..., positions], *shared)
            for block, rows, positions in self.parts
        )
        if not is_dask(self.X):
            return (task(*job) for job in jobs)
        import dask

        # Row scores travel inside the tasks, so that the scheduler can run one again if its worker dies.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return iter(dask.compute(*(dask.delayed(task)(*job) for job in jobs)))

    def total(self, task: Callable[..., Floats], per_row: Floats, *shared: Any) -> Floats:
        results = self.each(task, per_row, *shared)
        return sum(results, next(results))

    def stacked(self, out: Floats, task: Callable[..., Floats], *shared: Any) -> Floats:
        """Fill the last axis of `out` with each part's result for its rows."""
        for part, result in zip(self.parts, self.each(task, None, *shared), strict=True):
            out[..., part.positions] = result
        return out

    def selection(self, columns: Indices) -> "Selection":
        real = columns < len(self.center)
        known = columns[real]
        sources = known if self.sources is None else self.sources[known]
        return Selection(real, sources, self.center[known], self.inverse_spread[known])

    def _centered_products(self, row_scores: Floats, totals: Floats, out: Floats) -> None:
        sources = slice(None) if self.sources is None else self.sources
        center = np.zeros(self.X.shape[1])
        center[sources] = self.center
        out[:] = self.total(_products, row_scores, center)[:, sources]

    def copy_columns(self, columns: Indices, slots: Indices, out: Floats) -> None:
        out[slots] = self.stacked(np.empty((len(columns), self.n_rows)), _columns, self.selection(columns))

    def empty_block(self) -> "StreamedBlock":
        return StreamedBlock(self)

    def restricted(self, columns: Indices) -> "StreamedDesign":
        sources = columns if self.sources is None else self.sources[columns]
        return replace(self, center=self.center[columns], spread=self.spread[columns], sources=sources)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the parts


class Selection(NamedTuple):
    """Columns to standardize: which are not the column of ones, and the source, centre and scale of those."""

    real: Mask
    sources: Indices
    center: Floats
    scale: Floats


class StreamedBlock:
    """Each product is one pass over the parts, unless the columns come from a file and are few enough to hold."""

    dense = single = None

    def __init__(self, design: StreamedDesign) -> None:
        self._design = design
        self._columns = np.empty(0, np.intp)
        self._selection = design.selection(self._columns)
        self._held = None if is_dask(design.X) else DenseBlock(design)

    @property
    def entries(self) -> float:
        return self._held.entries if self._held else 10 * len(self._columns) * self._design.n_rows

    @property
    def gram_cost(self) -> float:
        return self._held.gram_cost if self._held else self.entries * (1 + len(self._columns) / 30)

    def assign(self, slots: Indices, columns: Indices) -> None:
        self._columns = placed(self._columns, slots, columns)
        self._selection = self._design.selection(self._columns)
        if len(self._columns) * self._design.n_rows > HELD_ENTRIES:
            self._held = None
        if self._held:
            self._held.assign(slots, columns)

    def combine(self, beta: Floats) -> Floats:
        if self._held:
            return self._held.combine(beta)
        return self._design.stacked(np.empty((*beta.shape[:-1], self._design.n_rows)), _combine, self._selection, beta)

    def project(self, scores: Floats) -> Floats:
        return self._held.project(scores) if self._held else self._design.total(_project, scores, self._selection)

    def gram(self, weights: Floats, slots: Indices | None, rough: bool, out: Floats) -> None:
        if self._held:
            self._held.gram(weights, slots, rough, out)
        else:
            out[:] = self._design.total(_gram, weights, self._selection, slice(None) if slots is None else slots)


def _moments(block: NDArray, rows: Indices | None, weights: Floats, origin: Floats) -> Floats:
    return shifted_moments(block if rows is None else block[rows], weights, origin)


def _products(block: NDArray, rows: Indices | None, row_scores: Floats, center: Floats) -> Floats:
    return centered_products(row_scores, block if rows is None else block[rows], center)


def _columns(block: NDArray, rows: Indices | None, _: None, selection: Selection) -> Floats:
    real, sources, center, scale = selection
    out = np.empty((len(real), len(block)))
    out[~real] = 1.0
    gather_into(out, np.flatnonzero(real), block, sources, center, scale)
    return out if rows is None else out[:, rows]


def _combine(block: NDArray, rows: Indices | None, _: None, selection: Selection, beta: Floats) -> Floats:
    return beta @ _columns(block, rows, None, selection)


def _project(block: NDArray, rows: Indices | None, scores: Floats, selection: Selection) -> Floats:
    return _columns(block, rows, None, selection) @ scores


def _gram(
    block: NDArray, rows: Indices | None, weights: Floats, selection: Selection, slots: Indices | slice
) -> Floats:
    columns = _columns(block, rows, None, selection)
    return (columns[slots] * weights) @ columns.T
