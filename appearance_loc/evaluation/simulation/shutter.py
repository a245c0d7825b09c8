"""Tilt, motion blur and rolling shutter, by warping one level panorama.

Rendering every moment of an exposure would cost too much. The warp is exact for rotation. For
translation it uses the ranges, and is approximate at the outlines of near things.
"""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.evaluation.simulation.sensor import sphere
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import pixels

MOST_SAMPLES = 16  # of one exposure


def exposed(
    level: Floats, ranges: Floats, offsets: Floats, rotations: Floats, columns: Mask
) -> Floats:
    """(height, n, 3): what a moving camera records in the n `columns` that are true.

    Args:
        level, ranges: The ray-caster's transposed panorama, and its level ranges in metres.
        offsets, rotations: (2, height, 3) metres and (2, height, 3, 3). The camera in the
            panorama's frame, as each row's exposure starts and as it ends.
    """
    grid = sphere(level.shape[1])
    directions = _directions(grid)[:, columns]
    inverse = np.cos(grid.elevations).astype(np.float32) / ranges
    start, end = (
        _sources(directions, inverse, *camera, grid)
        for camera in zip(offsets.astype(np.float32), rotations.astype(np.float32), strict=True)
    )
    streaks = end - start
    streaks[1] -= grid.columns * np.rint(streaks[1] / grid.columns)
    # A sample for each pixel of streak, except near the poles, where a pixel is next to nothing.
    longest = np.abs(streaks[:, grid.rows // 6 : -grid.rows // 4]).max()
    count = int(np.clip(np.ceil(longest), 1, MOST_SAMPLES))
    total = np.zeros_like(directions)
    for sample in range(count):
        total += _sampled(level, start + (sample + 0.5) / count * streaks)
    return total / count


@lru_cache(maxsize=2)
def _directions(grid: StripGrid) -> Floats:
    return grid.directions().astype(np.float32)


def _sources(
    directions: Floats, inverse: Floats, offsets: Floats, rotations: Floats, grid: StripGrid
) -> Floats:
    """(2, height, n) rows and columns of the level panorama that the camera's pixels show.

    `inverse` is the transposed inverse distance along each of the panorama's rays, in 1/m.
    """
    rays = directions @ rotations.transpose(0, 2, 1)
    places = _pixels(rays, grid)
    if np.abs(offsets).max() > 1e-6:
        places = _pixels(rays + _sampled(inverse, places)[..., None] * offsets[:, None], grid)
    return places


def _pixels(rays: Floats, grid: StripGrid) -> Floats:
    places = pixels(np.ascontiguousarray(rays.reshape(-1, 3).T), grid.top, grid.columns)
    np.clip(places[0], 0, grid.rows - 1, out=places[0])
    return places.reshape(2, *rays.shape[:2])


def _sampled(transposed: Floats, places: Floats) -> Floats:
    return cv2.remap(transposed, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
