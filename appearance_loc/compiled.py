"""The decorator for the loops that the profile says must be machine code.

A kernel checks no bounds, so its caller sees to the shapes. Its innermost loop should be long and
run along memory, since only such a loop becomes SIMD. A computed index is made unsigned, or it
would be checked for counting from the end. Each kernel adds about half a second to the first start.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Free reordering lets loops use SIMD. NaN keeps its meaning, since bounds checks rely on it.
ARITHMETIC = {"reassoc", "contract", "arcp", "nsz", "afn"}
# Literals would promote the loops to float64 and halve their speed.
ZERO, HALF, ONE, TINY = map(np.float32, (0, 0.5, 1, 1e-12))


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=ARITHMETIC, error_model="numpy")
    return cast(Function, compiler(function))
