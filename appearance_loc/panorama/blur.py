"""Gaussian blur for strips: mirrored at the top and bottom, and wrapped around in azimuth.

On images this small it takes half the time of OpenCV's.
"""

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import kernel
from appearance_loc.linear import add_scaled

AT_ONCE = 3  # weights in each pass over the pixels


def gaussian(sigma: float) -> Floats:
    """Weights from the centre outward, for `sigma` in pixels. Zeros fill up the last pass."""
    weights = np.exp(-0.5 * (np.arange(math.ceil(2.4 * sigma) + 1) / sigma) ** 2)
    weights[0] /= 2  # The centre is added from both sides.
    return np.pad(weights / weights.sum() / 2, (0, -len(weights) % AT_ONCE)).astype(np.float32)


@kernel
def blurred(strip: Floats, weights: Floats) -> Floats:
    """(rows, columns) float32, filtered down and across."""
    (rows, columns), reach = strip.shape, len(weights) - 1
    flat, width = _padded(strip, reach), columns + 2 * reach
    for step in (width, 1):
        total = np.zeros(len(flat) - 2 * reach * step, np.float32)
        for first in range(0, len(weights), AT_ONCE):
            before, after = (reach - first - AT_ONCE + 1) * step, (reach + first) * step
            _add_pairs(total, flat[before:], flat[after:], step, weights[first:])
        flat = total
    result = np.zeros((rows, columns), np.float32)
    for row in range(rows):
        add_scaled(result[row], flat[row * width :], 1.0)
    return result


@kernel
def _padded(strip: Floats, reach: int) -> Floats:
    """Flat, with `reach` more pixels on every side."""
    rows, columns = strip.shape
    padded = np.zeros((rows + 2 * reach, columns + 2 * reach), np.float32)
    for row in range(len(padded)):
        folded, line = (row - reach) % (2 * rows), padded[row]
        add_scaled(line[reach : reach + columns], strip[min(folded, 2 * rows - 1 - folded)], 1.0)
        for margin in range(reach):
            line[reach + columns + margin] = line[reach + margin]
            line[reach - 1 - margin] = line[reach - 1 - margin + columns]
    return padded.reshape(padded.size)


@kernel
def _add_pairs(total: Floats, before: Floats, after: Floats, step: int, weights: Floats) -> None:
    """Three `weights`, on pixels that lead `step` by `step` away from the centre."""
    near, middle, far = weights[0], weights[1], weights[2]
    for i in range(len(total)):
        once, twice = np.uintp(i + step), np.uintp(i + 2 * step)
        total[i] += (
            near * (before[twice] + after[i])
            + middle * (before[once] + after[once])
            + far * (before[i] + after[twice])
        )
