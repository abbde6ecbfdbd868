"""Products of a vector with rows of a matrix, four rows at a time so that they share each load of the vector.

Inner loops count with unsigned integers, which spares them the test for negative indices and lets them vectorize.
"""

from numba import int64, uint64

from lars_bregman._compile import subroutine
from lars_bregman._types import Floats, Indices

Four = tuple[int, int, int, int]
Weights = tuple[float, float, float, float]


@subroutine
def four_from(first: int, count: int) -> Four:
    """Four positions in a row. The last of `count` is repeated to fill the group."""
    last = count - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@subroutine
def dot_four(matrix: Floats, rows: Four, length: int, vectors: Floats, vector: int) -> Weights:
    a, b, c, d = uint64(rows[0]), uint64(rows[1]), uint64(rows[2]), uint64(rows[3])
    first = second = third = fourth = 0.0
    for j in range(uint64(length)):
        value = vectors[uint64(vector), j]
        first += matrix[a, j] * value
        second += matrix[b, j] * value
        third += matrix[c, j] * value
        fourth += matrix[d, j] * value
    return first, second, third, fourth


@subroutine
def add_four(matrix: Floats, rows: Four, weights: Weights, length: int, vectors: Floats, vector: int) -> None:
    a, b, c, d = uint64(rows[0]), uint64(rows[1]), uint64(rows[2]), uint64(rows[3])
    first, second, third, fourth = weights
    for j in range(uint64(length)):
        vectors[uint64(vector), j] += (
            first * matrix[a, j] + second * matrix[b, j] + third * matrix[c, j] + fourth * matrix[d, j]
        )


@subroutine
def combine(matrix: Floats, weights: Floats, listed: Indices, length: int, vectors: Floats, vector: int) -> None:
    """Set a vector to the weighted sum of the rows, reading only those whose weight is not 0. `listed` is scratch."""
    count = int64(0)
    for row in range(len(weights)):
        listed[count] = row
        count += weights[row] != 0.0
    for j in range(uint64(length)):
        vectors[vector, j] = 0.0
    for i in range(0, count, 4):
        _, i1, i2, i3 = four_from(i, count)
        a, b, c, d = listed[i], listed[i1], listed[i2], listed[i3]
        shares = weights[a], weights[b] * (i1 > i), weights[c] * (i2 > i1), weights[d] * (i3 > i2)
        add_four(matrix, (a, b, c, d), shares, length, vectors, vector)


@subroutine
def project(
    matrix: Floats, listed: Indices, count: int, length: int, vectors: Floats, vector: int, out: Floats
) -> None:
    """Set `out` at the first `count` listed rows to their products with a vector. The last go first, being cached."""
    for i in range((count - 1) & -4, -1, -4):
        _, i1, i2, i3 = four_from(i, count)
        a, b, c, d = listed[i], listed[i1], listed[i2], listed[i3]
        out[a], out[b], out[c], out[d] = dot_four(matrix, (a, b, c, d), length, vectors, vector)
