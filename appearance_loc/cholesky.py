"""Small normal equations, for kernels. LAPACK takes longer to call than these take to solve."""

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import kernel


@kernel
def solved(matrix: Floats, right: Floats) -> Floats:
    """(k,) float64 x with `matrix` x = `right`, from a positive definite matrix's lower half."""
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
