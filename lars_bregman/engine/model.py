"""The arrays that kernels share: the local quadratic on the working set, and its factor on the active set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._compile import aligned
from lars_bregman._types import Floats, Indices
from lars_bregman.penalties.pieces import PIECE

# `placed` is the piece with which the slot joined the factor, and `ridge` what the factor adds to its diagonal.
SLOT = np.dtype([("column", "i8"), ("piece", "i4"), ("placed", "i4"), ("ridge", "f8")])
ABSENT, DAMPED = -1, -2

# Entries of `Model.state`. ROUGH tells that the Hessian was computed in single precision.
SIZE, HEALTH, REMEMBERED, TARGET, ROUGH = range(5)
POSITIVE, SINGULAR, INDEFINITE = range(3)
NO_EVENT = -1  # as TARGET; an event is `2 * slot + side`, with side 0 for the lower limit of the slot's piece

# Rows of `Model.work`. DEFECT is the change in the gradient that the Hessian is expected to miss, for each unit of
# the next step; LAST_DEFECT is what it missed in the last.
# ASIDE marks pinned slots found to lie in the span of the active ones.
# NOTES holds the corrector's last three errors and its first predicted fall in λ.
ROOM, RESIDUAL, STEP, CHANGE, TANGENT, PREDICTED, DEFECT, LAST_DEFECT, ASIDE, NOTES = range(10)
# A slot's slack is ±(ON_BETA·β + ON_GRADIENT·g) + MARGIN + MARGIN_RATE·λ, and grows at RATE as λ falls.
ON_BETA, ON_GRADIENT = 10, 11
# These take two rows each, for the lower limits and the upper.
MARGIN, MARGIN_RATE, SLACK, OLD_SLACK, RATE, HISTORY = range(12, 24, 2)
MEMORY = 8  # pairs of rows from HISTORY on, after the first
# Vectors in the factor's order, and their products with the inverse Hessian, in `BATCH` rows each.
BATCH = 8
PACKED = HISTORY + 2 * MEMORY + 2
SOLVED = PACKED + BATCH
PADDING = 12

Solution = tuple[float, Floats, Floats]  # λ, coefficients and gradient


class Model(NamedTuple):
    """Every array has room for more slots than are in use; a kernel takes their number from the coefficients."""

    gram: Floats  # the loss's Hessian at the point of the last refresh
    inverse: Floats  # the inverse Cholesky factor of the Hessian plus the penalty's, on the slots in `order`
    order: Indices
    listed: Indices  # scratch, for a list of slots
    slots: NDArray[np.void]
    pieces: NDArray[np.void]
    state: Indices
    work: Floats


def allocate(capacity: int, n_pieces: int) -> Model:
    capacity = (capacity + 7) & -8
    width = (capacity + PADDING + 8) & -8 | 8  # a length near a power of two would map a column to one cache set
    slots = np.zeros(capacity, SLOT)
    slots["placed"] = ABSENT
    return Model(
        gram=aligned(capacity, width),
        inverse=aligned(capacity, width),
        order=np.zeros(capacity, np.intp),
        listed=np.zeros(capacity, np.intp),
        slots=slots,
        pieces=np.zeros((capacity, n_pieces), PIECE),
        state=np.array([0, POSITIVE, 0, NO_EVENT, False], np.intp),
        work=aligned(SOLVED + BATCH, width, np.zeros),
    )


def enlarged(model: Model, used: int, capacity: int) -> Model:
    larger = allocate(capacity, model.pieces.shape[1])
    size = model.state[SIZE]
    larger.gram[:used, :used] = model.gram[:used, :used]
    larger.inverse[:size, : size + PADDING] = model.inverse[:size, : size + PADDING]
    larger.order[:size] = model.order[:size]
    larger.slots[:used] = model.slots[:used]
    larger.pieces[:used] = model.pieces[:used]
    larger.state[:] = model.state
    return larger
