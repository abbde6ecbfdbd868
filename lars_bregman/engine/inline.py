"""The gradient on a small dense working set, in one kernel. On such data, calls to NumPy cost more than their work."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import uint64
from numba.extending import intrinsic

from lars_bregman._compile import CACHE, kernel
from lars_bregman._types import Floats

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
def evaluate(inline: Inline, beta: Floats, gradient: Floats) -> None:
    address, columns, rows = inline
    m, n = columns.shape
    for i in range(uint64(n)):
        rows[3, i] = 0.0
    for j in range(m):
        coefficient = beta[j]
        if coefficient != 0.0:
            for i in range(uint64(n)):
                rows[3, i] += coefficient * columns[j, i]
    for i in range(uint64(n)):
        rows[3, i] = rows[1, i] * _call(address, rows[0, i], rows[2, i] + rows[3, i])
    for j in range(0, m, 4):  # four columns share each load of the scores; the last is repeated to fill the group
        j1, j2, j3 = min(j + 1, m - 1), min(j + 2, m - 1), min(j + 3, m - 1)
        g0 = g1 = g2 = g3 = 0.0
        for i in range(uint64(n)):
            g0 += columns[j, i] * rows[3, i]
            g1 += columns[j1, i] * rows[3, i]
            g2 += columns[j2, i] * rows[3, i]
            g3 += columns[j3, i] * rows[3, i]
        gradient[j], gradient[j1], gradient[j2], gradient[j3] = g0, g1, g2, g3
