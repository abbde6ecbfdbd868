"""The gradient without leaving compiled code: from the Hessian of a quadratic loss, or on a small dense working set.

On small data, calls to NumPy cost more than their work.
"""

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

# The address of the loss's derivative; the columns; and the rows y, weights, base and a scratch row.
# The derivative is passed by address because a function as an argument would defeat the disk cache.
# With QUADRATIC for an address, the Hessian stands for the columns and the gradient at 0 for the base.
Inline = tuple[int, Floats, Floats]
NOT_INLINE: Inline = (0, np.empty((0, 0)), np.empty((0, 0)))
QUADRATIC = 1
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
    m = len(beta)
    n = m if address == QUADRATIC else columns.shape[1]
    combine(columns, beta, listed, n, rows, int64(3))
    if address == QUADRATIC:
        for j in range(uint64(m)):
            gradient[j] = rows[2, j] + rows[3, j]
        return
    for i in range(uint64(n)):
        rows[3, i] = rows[1, i] * _call(address, rows[0, i], rows[2, i] + rows[3, i])
    for j in range(m):
        listed[j] = j
    project(columns, listed, m, n, rows, int64(3), gradient)
