"""The sweep: try each range in every direction, and smooth the choice semi-globally."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import HALF, ONE, ZERO, add_scaled, kernel
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import moved, pixels, rays

WORST_COST = np.float32(0.55)  # a neighbour that sees something else has no say in the range
SLOPE_COST, JUMP_COST = 0.015, HALF  # for each level between adjacent directions, and at most
RUN_UP = 16  # columns that a path around the horizon travels before it counts
MOST_STEPS, CONTRAST_STEPS = np.float32(2**15 - 1), np.float32(2**11)  # of a packed pixel


def sweep(
    view: Floats,
    others: Sequence[Floats],
    motions: Floats,
    grid: StripGrid,
    candidates: Floats,
    level_step: int,
) -> Floats:
    """For each direction, the fractional number of the best of the inverse range `candidates`.

    They are `level_step` levels apart. With a step of one, the result has half the view's size.
    """
    pooling = 2 // level_step
    shape = len(candidates), grid.rows // pooling, grid.columns // pooling
    costs = np.zeros(shape, np.float32)
    for other, motion in zip(others, motions, strict=True):
        _add_costs(costs, view, packed(other), grid.top, rays(grid), motion, candidates)
    return _minimum(_aggregated(costs / len(others), SLOPE_COST * level_step))


def _minimum(costs: Floats) -> Floats:
    """Where a parabola through the three lowest costs along the last axis has its vertex."""
    best = costs.argmin(axis=-1)
    inner = best.clip(1, costs.shape[-1] - 2)
    below, at, above = np.moveaxis(
        np.take_along_axis(costs, inner[..., None] + (-1, 0, 1), -1), -1, 0
    )
    shift = 0.5 * (below - above) / np.maximum(below + above - 2 * at, 1e-6)
    return np.where(best == inner, best + shift, best).astype(np.float32)


@kernel
def _add_costs(
    costs: Floats,
    view: Floats,
    other: Integers,
    top: float,
    rays: Floats,
    motion: Floats,
    inverse_ranges: Floats,
) -> None:
    """How unlike two strips are at each range, in `costs` of their size or of half of it."""
    points, own = np.empty((4, view.size), np.float32), view.ravel()
    points[:3] = rays.reshape(3, -1)
    for level in range(len(costs)):
        points[3] = inverse_ranges[level]
        unlike = seen_in_packed(other, top, points, motion)
        for i in range(len(own)):
            unlike[i] = min(abs(unlike[i] - own[i]), ONE)
        if costs.shape[1] < len(view):
            _add_blocks(costs[level], unlike.reshape(view.shape))
        else:
            _add_neighbourhoods(costs[level], unlike.reshape(view.shape))


@kernel
def _add_blocks(costs: Floats, unlike: Floats) -> None:
    """The mean of each 2x2 block, up to WORST_COST."""
    for row in range(len(costs)):
        upper, lower = unlike[2 * row], unlike[2 * row + 1]
        for i in range(costs.shape[1]):
            total = upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]
            costs[row, i] += min(total / np.float32(4), WORST_COST)


@kernel
def _add_neighbourhoods(costs: Floats, unlike: Floats) -> None:
    """Likewise of the 3x3 pixels around each one, mirrored at the top and bottom."""
    rows, columns = costs.shape
    sums = np.empty(columns + 2, np.float32)
    for row in range(rows):
        above, below = unlike[abs(row - 1)], unlike[rows - 1 - abs(rows - 2 - row)]
        for i in range(columns):
            sums[i + 1] = above[i] + unlike[row, i] + below[i]
        sums[0], sums[-1] = sums[-2], sums[1]
        for i in range(columns):
            costs[row, i] += min((sums[i] + sums[i + 1] + sums[i + 2]) / np.float32(9), WORST_COST)


@kernel
def packed(contrast: Floats) -> Integers:
    """(rows, columns + 1) int64: the four pixels around each place, in 16 bits each.

    A sweep samples one strip many times, and so needs one load where it would need four. The first
    column lies before the strip's, and the last row is blank.
    """
    rows, columns = contrast.shape
    steps, words = np.empty((rows, columns + 2), np.int64), np.zeros((rows, columns + 1), np.int64)
    for row in range(rows):
        for i in range(columns):
            step = np.rint(contrast[row, i] * CONTRAST_STEPS)
            steps[row, i + 1] = np.int32(min(max(step, -MOST_STEPS), MOST_STEPS)) & 0xFFFF
        steps[row, 0], steps[row, -1] = steps[row, -2], steps[row, 1]
    for row in range(rows - 1):
        upper, lower = steps[row], steps[row + 1]
        for i in range(columns + 1):
            words[row, i] = upper[i] | upper[i + 1] << 16 | lower[i] << 32 | lower[i + 1] << 48
    return words


@kernel
def seen_in_packed(strip: Integers, top: float, points: Floats, motion: Floats) -> Floats:
    """(n,) as `projection.seen`, of a `packed` strip."""
    (rows, width), flat = strip.shape, strip.ravel()
    places = pixels(moved(points, motion), top, width - 1)
    down, across, at = places[0], places[1], np.empty(points.shape[1], np.uint32)
    for i in range(len(at)):
        row, column = np.floor(down[i]), np.floor(across[i]) + ONE
        inside = (
            (row >= 0) & (row < np.float32(rows)) & (column >= 0) & (column < np.float32(width))
        )
        at[i] = np.int32(row * np.float32(width) + column if inside else np.float32(len(flat) - 1))
    words, values = np.empty(len(at), np.int64), np.empty(len(at), np.float32)
    for i in range(len(at)):
        words[i] = flat[at[i]]
    for i in range(len(at)):
        right, lower, word = across[i] - np.floor(across[i]), down[i] - np.floor(down[i]), words[i]
        above = _pixel(word, 0) + right * (_pixel(word, 1) - _pixel(word, 0))
        below = _pixel(word, 2) + right * (_pixel(word, 3) - _pixel(word, 2))
        values[i] = (above + lower * (below - above)) / CONTRAST_STEPS if word else ZERO
    return values


@kernel
def _pixel(word: int, number: int) -> np.float32:
    return np.float32(np.int16(word >> 16 * number))


def _aggregated(costs: Floats, slope: float) -> Floats:
    """Semi-global matching (Hirschmüller, 2008), so that plain walls take their edges' range.

    From (levels, rows, columns) to (rows, columns, levels).
    """
    around = _paths(np.ascontiguousarray(costs.transpose(2, 0, 1)), RUN_UP, slope)
    down = _paths(np.ascontiguousarray(costs.transpose(1, 0, 2)), 0, slope)
    return around.transpose(2, 0, 1) + down.transpose(0, 2, 1)


@kernel
def _paths(costs: Floats, run_up: int, slope: float) -> Floats:
    """The cheapest paths to each of (steps, levels, lanes) `costs`, from both ends of its lane."""
    steps, total = len(costs), np.zeros_like(costs)
    for direction in (1, -1):
        path = np.zeros_like(costs[0])
        for count in range(-run_up, steps):
            step = (count if direction > 0 else -1 - count) % steps
            _advance(path, costs[step], np.float32(slope))
            if count >= 0:
                add_scaled(total[step].ravel(), path.ravel(), 1.0)
    return total


@kernel
def _advance(path: Floats, costs: Floats, slope: np.float32) -> None:
    """Extend the cheapest (levels, lanes) paths by one pixel, in place."""
    levels, lanes = path.shape
    lowest = path[0].copy()
    for level in range(1, levels):
        for lane in range(lanes):
            path[level, lane] = min(path[level, lane], path[level - 1, lane] + slope)
            lowest[lane] = min(lowest[lane], path[level, lane])
    for level in range(levels - 1, 0, -1):
        for lane in range(lanes):
            path[level - 1, lane] = min(path[level - 1, lane], path[level, lane] + slope)
    for level in range(levels):
        for lane in range(lanes):
            path[level, lane] = costs[level, lane] + min(
                path[level, lane] - lowest[lane], JUMP_COST
            )
