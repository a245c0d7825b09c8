"""View synthesis: a strip with ranges, drawn as a camera nearby would see it."""

from __future__ import annotations

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.compiled import HALF, ZERO, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import as_motion, moved, pixels, points_of

UNKNOWN = np.float32(-1)  # an inverse range


def synthesize(view: Appearance, inverse_ranges: Floats, camera: Pose3D) -> tuple[Floats, Mask]:
    """The grey strip of a `camera` in the view's frame, and where the view could tell.

    The ranges are warped forward, which settles what hides what. The picture is then sampled
    backward, which leaves no cracks.
    """
    grid = view.mask.grid
    there = warped_ranges(grid, inverse_ranges, camera)
    back = moved(points_of(grid, there), as_motion(camera.motion_to(Pose3D())))
    row, column = pixels(back, grid.top, grid.columns).reshape(2, *grid.shape)
    inside = row.clip(0, grid.rows - 1)
    grey = cv2.remap(view.grey, column, inside, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    seen = cv2.remap(
        view.mask.fine.view(np.uint8), column, inside, cv2.INTER_NEAREST, None, cv2.BORDER_WRAP
    )
    return grey, seen.view(bool) & (np.abs(row - inside) < 1) & view.mask.fine


def warped_ranges(grid: StripGrid, inverse_ranges: Floats, camera: Pose3D) -> Floats:
    """(rows / 2, columns / 2): the inverse ranges from a `camera` in their view's frame."""
    points, half = points_of(grid, inverse_ranges), grid.shrunk(2)
    directions = moved(points, as_motion(camera))
    places = pixels(directions, half.top, half.columns)
    return _filled(_nearest(directions, points[3], places, half.rows, half.columns))


@kernel
def _nearest(
    directions: Floats, inverse_ranges: Floats, places: Floats, rows: int, columns: int
) -> Floats:
    """(rows, columns): the largest inverse range that lands on each pixel, or UNKNOWN."""
    nearest = np.full((rows, columns), UNKNOWN)
    for i in range(len(inverse_ranges)):
        row, column = places[0, i] + HALF, places[1, i] + HALF
        if 0 <= row < rows and 0 <= column < columns:
            level = np.sqrt(directions[0, i] ** 2 + directions[1, i] ** 2)
            pixel = np.uintp(row), np.uintp(column)
            nearest[pixel] = max(nearest[pixel], inverse_ranges[i] / max(level, np.float32(0.05)))
    return nearest


@kernel
def _filled(inverse_ranges: Floats) -> Floats:
    """Each hole takes the farther of its ends along the row, since it shows what was hidden."""
    rows, columns = inverse_ranges.shape
    filled = np.full((rows, columns), np.float32(np.inf))
    for row in range(rows):
        for direction in (1, -1):
            last = UNKNOWN
            for step in range(2 * columns):
                column = direction * step % columns
                if inverse_ranges[row, column] != UNKNOWN:
                    last = inverse_ranges[row, column]
                if step >= columns:
                    filled[row, column] = min(filled[row, column], max(last, ZERO))
    return filled
