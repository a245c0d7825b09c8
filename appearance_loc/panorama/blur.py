"""Gaussian blur for strips: mirrored at the top and bottom, and wrapped around in azimuth."""

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import ZERO, kernel

# Weights from the centre outward. A tuple's length is known to the compiler, which unrolls it.
Taps = tuple[np.float32, ...]


def gaussian(sigma: float) -> Taps:
    """`sigma` is in pixels."""
    weights = np.exp(-0.5 * (np.arange(math.ceil(2.4 * sigma) + 1) / sigma) ** 2)
    weights[0] /= 2  # The centre is added from both sides.
    return tuple((weights / weights.sum() / 2).astype(np.float32))


@kernel
def blurred(strip: Floats, taps: Taps) -> Floats:
    """(rows, columns) float32, filtered down and across."""
    (rows, columns), reach = strip.shape, len(taps) - 1
    padded = _padded(strip, reach)
    width = padded.shape[1]
    flat = _convolved(_convolved(padded.ravel(), taps, width), taps, 1)
    result = np.empty((rows, columns), np.float32)
    for row in range(rows):
        _copy(flat[row * width :], result[row])
    return result


@kernel
def _padded(strip: Floats, reach: int) -> Floats:
    rows, columns = strip.shape
    padded = np.empty((rows + 2 * reach, columns + 2 * reach), np.float32)
    for row in range(len(padded)):
        folded, line = (row - reach) % (2 * rows), padded[row]
        _copy(strip[min(folded, 2 * rows - 1 - folded)], line[reach : reach + columns])
        for margin in range(reach):
            line[reach + columns + margin] = line[reach + margin]
            line[reach - 1 - margin] = line[reach - 1 - margin + columns]
    return padded


@kernel
def _convolved(values: Floats, taps: Taps, step: int) -> Floats:
    """Over neighbours that lie `step` apart, wherever they all exist."""
    reach, weights = len(taps) - 1, np.array(taps)
    result = np.empty(len(values) - 2 * reach * step, np.float32)
    for i in range(len(result)):
        total = ZERO
        for tap in range(len(taps)):
            # Unsigned, or each index would be checked for counting from the end.
            before, after = np.uintp(i + (reach - tap) * step), np.uintp(i + (reach + tap) * step)
            total += weights[tap] * (values[before] + values[after])
        result[i] = total
    return result


@kernel
def _copy(source: Floats, target: Floats) -> None:
    """Many times faster than Numba's assignment to a slice."""
    for i in range(len(target)):
        target[i] = source[i]
