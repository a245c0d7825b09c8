"""The viewpoints that the eigenspaces are learnt from: the keyframes, and a grid of free floor."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.map import REACH, VIEWPOINT_SPACING
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, ViewMask

WITNESSES = 7  # the nearest keyframes, which vote on whether a spot is free
CLEARANCE = 0.15  # metres between a camera and the nearest thing, at least
LOWEST_OBSTACLE = 0.6  # of the way down from the camera to the floor
HIGHEST_OBSTACLE = 0.3  # metres above the camera


def choose_viewpoints(keyframes: Sequence[Keyframe], mask: ViewMask) -> tuple[Floats, Integers]:
    """(n, 2) positions, and the (n,) keyframe to draw each one's view from."""
    poses = np.array([keyframe.pose for keyframe in keyframes])
    tree = cKDTree(poses[:, :2])
    grid = _grid_around(poses[:, :2])
    distances, near = tree.query(grid, range(1, min(WITNESSES, len(poses)) + 1))
    sees = in_sight(poses, free_ranges(keyframes, mask), near, grid[:, None], CLEARANCE)
    beside = (distances[:, 0] > VIEWPOINT_SPACING / 2) & (distances[:, 0] < REACH)
    kept = beside & (sees.mean(axis=1) > 0.5)
    # A later drive over the same ground only adds a light, and must not thin out the first one's.
    drives = np.array([keyframe.source.drive for keyframe in keyframes])
    sources = near[np.arange(len(grid)), np.where(sees, drives[near], np.inf).argmin(axis=1)]
    return np.vstack([poses[:, :2], grid[kept]]), np.append(np.arange(len(poses)), sources[kept])


def in_sight(
    poses: Floats, ranges: Floats, numbers: Integers, places: Floats, margin: float = 0.0
) -> Mask:
    """Whether each of the (...) `numbers` sees `margin` metres beyond its (..., 2) place.

    They are numbers into (n, 3) `poses` and their `free_ranges`.
    """
    x, y = np.moveaxis(places - poses[numbers, :2], -1, 0)
    around = (0.5 - (np.arctan2(y, x) - poses[numbers, 2]) / math.tau) % 1
    columns = (around * ranges.shape[1]).astype(int) % ranges.shape[1]
    return ranges[numbers, columns] > np.hypot(x, y) + margin


def _grid_around(positions: Floats) -> Floats:
    """(n, 2) the grid's points within REACH of any of the positions, and some beyond."""
    span = math.ceil(REACH / VIEWPOINT_SPACING) + 1
    steps = np.arange(-span, span + 1)
    cells = np.unique(np.rint(positions / VIEWPOINT_SPACING) @ (1, 1j))
    cells = np.unique(cells[:, None, None] + steps[:, None] + 1j * steps)
    return VIEWPOINT_SPACING * np.column_stack([cells.real, cells.imag])


def free_ranges(keyframes: Sequence[Keyframe], mask: ViewMask) -> Floats:
    """(keyframes, columns) metres to the nearest thing that a robot could not be inside."""
    slopes = np.tan(mask.grid.shrunk(DESCRIPTOR_SHRINK).elevations)[:, None]
    floor = _depth_of_floor(keyframes, mask, slopes)
    free = np.zeros((len(keyframes), mask.descriptor.shape[1]))
    for row, keyframe in zip(free, keyframes, strict=True):
        ranges = 1 / np.maximum(keyframe.inverse_ranges, 1e-3)
        heights = ranges * slopes
        in_the_way = (heights > -LOWEST_OBSTACLE * floor) & (heights < HIGHEST_OBSTACLE)
        row[:] = np.where(in_the_way & mask.descriptor, ranges, np.inf).min(axis=0)
    return free


def _depth_of_floor(keyframes: Sequence[Keyframe], mask: ViewMask, slopes: Floats) -> float:
    """Metres below the camera, going by its lowest rows. Where it is glossy, it reads too far."""
    lowest = np.flatnonzero(mask.descriptor.any(axis=1))[-2:]
    seen = mask.descriptor[lowest]
    inverse = [(keyframe.inverse_ranges[lowest] / -slopes[lowest])[seen] for keyframe in keyframes]
    return 1 / max(float(np.percentile(inverse, 80)), 1e-3)
