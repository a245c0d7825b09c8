"""The two inner loops of range finding. Compiled."""

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import ONE, kernel
from appearance_loc.panorama.projection import seen

RUN_UP = 16  # columns that a path around the horizon travels before it counts


@kernel
def sweep_costs(
    view: Floats,
    other: Floats,
    top: float,
    rays: Floats,
    motion: Floats,
    inverse_ranges: Floats,
    pooling: int,
) -> Floats:
    """(rows / pooling, columns / pooling, levels): how unlike two strips are at each range."""
    rows, columns = view.shape
    costs = np.zeros((rows // pooling, columns // pooling, len(inverse_ranges)), np.float32)
    points = np.empty((4, view.size), np.float32)
    points[:3] = rays.reshape(3, -1)
    share = np.float32(1 / pooling**2)
    for level in range(len(inverse_ranges)):
        points[3] = inverse_ranges[level]
        warped = seen(other, top, points, motion).reshape(rows, columns)
        for row in range(rows):
            pooled = costs[row // pooling, :, level]
            for block in range(len(pooled)):
                for column in range(block * pooling, (block + 1) * pooling):
                    pooled[block] += share * min(abs(warped[row, column] - view[row, column]), ONE)
    return costs


@kernel
def aggregated(costs: Floats, slope: float, jump: float) -> Floats:
    """Semi-global matching (Hirschmüller, 2008), so that plain walls take their edges' range."""
    rows, columns, levels = costs.shape
    total = np.zeros_like(costs)
    for direction in (1, -1):
        for row in range(rows):
            path = np.zeros(levels, np.float32)
            for step in range(-RUN_UP, columns):
                column = direction * step % columns
                _advance(path, costs[row, column], slope, jump)
                if step >= 0:
                    total[row, column] += path
        for column in range(columns):
            path = np.zeros(levels, np.float32)
            for step in range(rows):
                row = step if direction > 0 else rows - 1 - step
                _advance(path, costs[row, column], slope, jump)
                total[row, column] += path
    return total


@kernel
def _advance(path: Floats, costs: Floats, slope: float, jump: float) -> None:
    """Extend the cheapest paths to each level by one pixel, in place."""
    lowest = path[0]
    for level in range(1, len(path)):
        path[level] = min(path[level], path[level - 1] + np.float32(slope))
        lowest = min(lowest, path[level])
    for level in range(len(path) - 2, -1, -1):
        path[level] = min(path[level], path[level + 1] + np.float32(slope))
    for level in range(len(path)):
        path[level] = costs[level] + min(path[level] - lowest, np.float32(jump))
