"""A coarse range for each direction of a view, from the parallax against its neighbours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import HALF, ZERO, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.alignment import ROTATION_ONLY, DepthPoints, align
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import enlarged, halved, local_contrast, neighbourhood_mean
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import points_of
from appearance_loc.panorama.sweep import packed, seen_in_packed, sweep

LEVELS, NEAREST = 32, 0.4  # of range; metres. Map files depend on both.
BASELINES = (0.15, 0.2, 0.45, 0.45, 1.0, 1.0)  # metres: short for near things, long for far ones
SHORTEST_BASELINE, LONGEST_BASELINE = 0.04, 1.25
POLISH_ROUNDS = 2
PROBE = 0.4  # levels to each side, for the slope
TYPICAL_RESIDUAL = 0.1  # squared contrast; worse neighbourhoods count for less
DAMPING = 0.1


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
    fine = [packed(other.fine) for other in neighbours]
    for _ in range(POLISH_ROUNDS):
        levels = _polished(levels, view, fine, motions)
    return levels, motions


def _polished(
    levels: Floats, view: Appearance, others: Sequence[Integers], motions: Floats
) -> Floats:
    """One Gauss-Newton step at full resolution, since a sweep's answers cling to its levels."""
    grid = view.mask.grid
    far, near = (points_of(grid, inverse_range(levels + step)) for step in (-PROBE, PROBE))
    sums = np.zeros((2, *grid.shape), np.float32)
    for other, motion in zip(others, motions, strict=True):
        slope, residual = _linearized(view.fine, other, grid.top, far, near, motion)
        _add_terms(sums, slope, residual, neighbourhood_mean(residual * residual, 5))
    gradient, hessian = (halved(halved(each)) for each in sums)
    return (levels + (gradient / (hessian + DAMPING)).clip(-1, 1)).clip(0, LEVELS - 1)


@kernel
def _linearized(
    view: Floats, other: Integers, top: float, far: Floats, near: Floats, motion: Floats
) -> tuple[Floats, Floats]:
    """(rows, columns) each: the other's slope by the level, or zero if unseen, and the residual."""
    slope, residual = (
        seen_in_packed(other, top, near, motion),
        seen_in_packed(other, top, far, motion),
    )
    own = view.ravel()
    for i in range(len(own)):
        nearer, farther = slope[i], residual[i]
        slope[i] = (nearer - farther) / np.float32(2 * PROBE) if nearer * farther != 0 else ZERO
        residual[i] = own[i] - HALF * (nearer + farther)
    return slope.reshape(view.shape), residual.reshape(view.shape)


@kernel
def _add_terms(sums: Floats, slope: Floats, residual: Floats, misfit: Floats) -> None:
    """To the (2, rows, columns) gradient and Hessian."""
    for row in range(len(slope)):
        for column in range(slope.shape[1]):
            weight = slope[row, column] / (misfit[row, column] + np.float32(TYPICAL_RESIDUAL))
            sums[0, row, column] += weight * residual[row, column]
            sums[1, row, column] += weight * slope[row, column]


def _smallest(view: Appearance) -> Floats:
    return local_contrast(halved(halved(view.grey)), view.mask.descriptor)


def _sweep(
    view: Floats, others: Sequence[Floats], motions: Floats, grid: StripGrid, level_step: int
) -> Floats:
    """The best level for each direction, between the levels that were tried."""
    candidates = inverse_range(np.arange(0, LEVELS, level_step))
    return level_step * sweep(view, others, motions, grid, candidates, level_step)
