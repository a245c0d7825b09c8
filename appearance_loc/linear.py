"""Linear algebra for kernels, at sizes where BLAS and LAPACK take longer to call than to work.

Numba 0.55, which Humble has, turns a loop into SIMD only if it stands in a function this plain.
"""

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import ZERO, kernel


@kernel
def dot(first: Floats, second: Floats) -> np.float32:
    total = ZERO
    for i in range(len(first)):
        total += np.float32(first[i]) * second[i]
    return total


@kernel
def add_scaled(total: Floats, values: Floats, scale: float) -> None:
    for i in range(len(total)):
        total[i] += np.float32(scale) * np.float32(values[i])


@kernel
def add_products(total: Floats, first: Floats, second: Floats) -> None:
    for i in range(len(total)):
        total[i] += first[i] * second[i]


@kernel
def solved(matrix: Floats, right: Floats) -> Floats:
    """By Cholesky: (k,) x with `matrix` x = `right`, from a positive definite lower half."""
    size = len(right)
    factor = np.empty((size + 1, size))  # The last row substitutes `right` forward on the way.
    for row in range(size + 1):
        for column in range(min(row + 1, size)):
            rest = matrix[row, column] if row < size else right[column]
            for i in range(column):
                rest -= factor[row, i] * factor[column, i]
            factor[row, column] = np.sqrt(rest) if row == column else rest / factor[column, column]
    solution = factor[size]
    for row in range(size - 1, -1, -1):
        solution[row] /= factor[row, row]
        for i in range(row):
            solution[i] -= factor[row, i] * solution[row]
    return solution
