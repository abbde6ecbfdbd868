"""The arrays that kernels share: the local quadratic on the working set, and its factor on the active set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lars_bregman._types import Floats, Indices
from lars_bregman.penalties.pieces import PIECE

# `placed` is the piece with which the slot joined the factor, and `ridge` what the factor adds to its diagonal.
SLOT = np.dtype([("column", "i8"), ("piece", "i4"), ("placed", "i4"), ("ridge", "f8")])
ABSENT, DAMPED = -1, -2

# Entries of `Model.state`. ROUGH tells that the Hessian was computed in single precision.
SIZE, HEALTH, REMEMBERED, TARGET, ROUGH = range(5)
POSITIVE, SINGULAR, INDEFINITE = range(3)

# Rows of `Model.work`. Slacks and rates take two rows each: one for the lower limits and one for the upper.
PACKED, RESIDUAL, STEP, CHANGE, TANGENT, PREDICTED = range(6)
SLACK, OLD_SLACK, RATE, HISTORY = 6, 8, 10, 12
MEMORY = 8


class Model(NamedTuple):
    """Every array has room for more slots than are in use; a kernel takes their number from the coefficients."""

    gram: Floats  # the loss's Hessian at the point of the last refresh
    upper: Floats  # Cholesky factor of the Hessian plus the penalty's, on the slots in `order`
    order: Indices
    slots: NDArray[np.void]
    pieces: NDArray[np.void]
    state: Indices
    work: Floats


def allocate(capacity: int, n_pieces: int) -> Model:
    capacity |= 8  # a row length near a power of two would map a whole column to one cache set
    slots = np.zeros(capacity, SLOT)
    slots["placed"] = ABSENT
    return Model(
        gram=np.empty((capacity, capacity)),
        upper=np.empty((capacity, capacity)),
        order=np.zeros(capacity, np.intp),
        slots=slots,
        pieces=np.zeros((capacity, n_pieces), PIECE),
        state=np.zeros(5, np.intp),
        work=np.zeros((HISTORY + 2 * MEMORY + 2, capacity + 8)),
    )


def enlarged(model: Model, used: int, capacity: int) -> Model:
    larger = allocate(capacity, model.pieces.shape[1])
    size = model.state[SIZE]
    larger.gram[:used, :used] = model.gram[:used, :used]
    larger.upper[:size, :size] = model.upper[:size, :size]
    larger.order[:size] = model.order[:size]
    larger.slots[:used] = model.slots[:used]
    larger.pieces[:used] = model.pieces[:used]
    larger.state[:] = model.state
    return larger
