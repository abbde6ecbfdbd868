"""The gradient on a small dense working set, in one kernel. On such data, calls to NumPy cost more than their work."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic

from lars_bregman._compile import CACHE, kernel
from lars_bregman._types import Floats, Indices
from lars_bregman.engine.products import combine, project

# The address of the loss's derivative, or 0; the columns; and the rows y, weights, base and a scratch row.
# The derivative is passed by address because a function as an argument would defeat the disk cache.
Inline = tuple[int, Floats, Floats]
NOT_INLINE: Inline = (0, np.empty((0, 0)), np.empty((0, 0)))
MOST_ROWS, MOST_ENTRIES = 1000, 2**17
_DERIVATIVE = numba.float64(numba.float64, numba.float64)


@cache
def compiled(derivative: Callable[[float, float], float]) -> Any:
    return numba.cfunc(_DERIVATIVE, cache=CACHE, error_model="numpy")(derivative)


@intrinsic
def _call(typing_context: Any, address: Any, y: Any, eta: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_function_pointer_type(numba.types.ExternalFunctionPointer(_DERIVATIVE, id))
        return builder.call(builder.inttoptr(arguments[0], pointer), arguments[1:])

    return numba.float64(numba.int64, numba.float64, numba.float64), generate


@kernel
def evaluate(inline: Inline, listed: Indices, beta: Floats, gradient: Floats) -> None:
    address, columns, rows = inline
    m, n = columns.shape
    combine(columns, beta, listed, n, rows, int64(3))
    for i in range(uint64(n)):
        rows[3, i] = rows[1, i] * _call(address, rows[0, i], rows[2, i] + rows[3, i])
    for j in range(m):
        listed[j] = j
    project(columns, listed, m, n, rows, int64(3), gradient)
