"""The decorator for the loops that the profile says must be machine code.

A kernel checks no bounds, so its caller sees to the shapes. Its innermost loop should be long and
run along memory, since only such a loop becomes SIMD. A computed index is made unsigned, or it
would be checked for counting from the end. Each kernel adds about half a second to the first start.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.kernel_cache import DiskCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Free reordering lets loops use SIMD. NaN keeps its meaning, since bounds checks rely on it.
ARITHMETIC = {"reassoc", "contract", "arcp", "nsz", "afn"}
# Literals would promote the loops to float64 and halve their speed.
ZERO, HALF, ONE, TINY = map(np.float32, (0, 0.5, 1, 1e-12))


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    jit = numba.njit(nogil=True, fastmath=ARITHMETIC, error_model="numpy")
    return cast(Function, cached(jit(function)))


def cached(jitted: Function) -> Function:
    """Keep a `numba.njit` function's machine code on disk. Use this in place of `cache=True`."""
    cast(Any, jitted)._cache = DiskCache(jitted)
    return jitted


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
