"""A coarse range for each direction of a view, from the parallax against its neighbours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import ONE, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.alignment import ROTATION_ONLY, DepthPoints, align
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import enlarged, halved, local_contrast, neighbourhood_mean
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import points_of, rays, seen

LEVELS, NEAREST = 32, 0.4  # of range; metres. Map files depend on both.
BASELINES = (0.15, 0.2, 0.45, 0.45, 1.0, 1.0)  # metres: short for near things, long for far ones
SHORTEST_BASELINE, LONGEST_BASELINE = 0.04, 1.25
WORST_COST = 0.55  # a neighbour that sees something else has no say in the range
SLOPE_COST, JUMP_COST = 0.015, 0.5  # for each level between adjacent directions, and at most
POLISH_ROUNDS = 2
PROBE = 0.4  # levels to each side, for the slope
TYPICAL_RESIDUAL = 0.1  # squared contrast; worse neighbourhoods count for less
DAMPING = 0.1
RUN_UP = 16  # columns that a path around the horizon travels before it counts


def inverse_range(level: Floats) -> Floats:
    """In 1/m, for levels from 0 to LEVELS - 1. They lie closer together in the distance."""
    share = np.asarray(level, np.float32) / (LEVELS - 1)
    return (0.25 * share + 0.75 * share * share) / NEAREST


def level_of(inverse: float) -> float:
    """The level of an inverse range."""
    return (LEVELS - 1) * ((1 + 48 * NEAREST * inverse) ** 0.5 - 1) / 6


def choose_neighbours(offsets: Floats) -> Integers:
    """Which of the views at (n, 2) `offsets` to compare with: all baselines, all sides."""
    distances = np.hypot(*offsets.T)
    free = np.flatnonzero((distances >= SHORTEST_BASELINE) & (distances <= LONGEST_BASELINE))
    distances = distances[free]
    bearings = offsets[free] / distances[:, None]
    crowding, chosen = np.zeros(len(free)), []
    for count, baseline in enumerate(BASELINES[: len(free)]):
        best = np.argmin(np.abs(np.log(distances / baseline)) + crowding / max(count, 1))
        crowding += 1.2 * np.maximum(bearings @ bearings[best], 0) ** 2
        crowding[best] = np.inf
        chosen.append(best)
    return free[np.array(chosen, int)]


def learn_ranges(
    view: Appearance, neighbours: Sequence[Appearance], cameras: Sequence[Pose3D]
) -> tuple[Floats, Floats]:
    """The (rows / 4, columns / 4) range levels, and the (neighbours, 6) motions that fit them.

    `cameras` are the neighbours' in the view's frame. A degree of tilt or a few centimetres of
    error in them would spoil the ranges, so a rough sweep first serves to correct them.
    """
    grid = view.mask.grid
    given = np.array(cameras, np.float32)
    small = [_smallest(each) for each in (view, *neighbours)]
    rough = _sweep(small[0], small[1:], given, grid.shrunk(4), level_step=2)
    reference = DepthPoints.of(
        view.coarse, grid.shrunk(2), enlarged(inverse_range(rough), 2), view.mask.coarse
    )
    pairs = zip(neighbours, cameras, strict=True)
    motions = np.array(
        [align(reference, other.coarse, start, 3, ROTATION_ONLY).camera for other, start in pairs],
        np.float32,
    )
    levels = _sweep(view.coarse, [other.coarse for other in neighbours], motions, grid.shrunk(2), 1)
    for _ in range(POLISH_ROUNDS):
        levels = _polished(levels, view, neighbours, motions)
    return levels, motions


def _polished(
    levels: Floats, view: Appearance, neighbours: Sequence[Appearance], motions: Floats
) -> Floats:
    """One Gauss-Newton step at full resolution, since a sweep's answers cling to its levels."""
    grid = view.mask.grid
    points = [points_of(grid, inverse_range(levels + step)) for step in (-PROBE, PROBE)]
    gradient, hessian = np.zeros((2, *grid.shape), np.float32)
    for other, motion in zip(neighbours, motions, strict=True):
        far, near = (
            seen(other.fine, grid.top, each, motion).reshape(grid.shape) for each in points
        )
        slope, residual = (near - far) / (2 * PROBE), view.fine - (near + far) / 2
        weight = (
            slope
            * (near * far != 0)
            / (neighbourhood_mean(residual * residual, 5) + TYPICAL_RESIDUAL)
        )
        gradient += weight * residual
        hessian += weight * slope
    gradient, hessian = (halved(halved(each)) for each in (gradient, hessian))
    return (levels + (gradient / (hessian + DAMPING)).clip(-1, 1)).clip(0, LEVELS - 1)


def _smallest(view: Appearance) -> Floats:
    return local_contrast(halved(halved(view.grey)), view.mask.descriptor)


def _sweep(
    view: Floats, others: Sequence[Floats], motions: Floats, grid: StripGrid, level_step: int
) -> Floats:
    """The best level for each direction, between the levels that were tried."""
    candidates = inverse_range(np.arange(0, LEVELS, level_step))
    pooling = 2 // level_step
    costs = np.zeros((grid.rows // pooling, grid.columns // pooling, len(candidates)), np.float32)
    for other, motion in zip(others, motions, strict=True):
        unlike = sweep_costs(view, other, grid.top, rays(grid), motion, candidates, pooling)
        costs += np.minimum(neighbourhood_mean(unlike, 3 // pooling), WORST_COST) / len(others)
    return level_step * _minimum(aggregated(costs, SLOPE_COST * level_step, JUMP_COST))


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
