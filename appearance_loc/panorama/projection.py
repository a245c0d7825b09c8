"""Where the points that one camera saw appear in the strip of another. Compiled.

Points are (4, n) float32 and homogeneous, so that points at infinity are ordinary: a view's own
are a direction x, y, z whose level part has length one, and the inverse of the level range in
1/m. A motion is the other camera's `Pose3D` in the points' frame, as (6,) float32. `top` is the
elevation of the strip's upper edge.
"""

import math
from functools import cache

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import HALF, ONE, TINY, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.filters import enlarged
from appearance_loc.panorama.grid import StripGrid

PI, QUARTER_TURN = np.float32(math.pi), np.float32(math.pi / 2)
ARCTAN = tuple(map(np.float32, (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)))


@cache
def rays(grid: StripGrid, stride: int = 1) -> Floats:
    """(3, rows, columns) directions of every `stride`th pixel, with level parts of length one."""
    x, y, z = grid.directions()[::stride, ::stride].transpose(2, 0, 1)
    return np.ascontiguousarray(np.stack([x, y, z]) / np.hypot(x, y), np.float32)


def points_of(grid: StripGrid, inverse_ranges: Floats) -> Floats:
    """(4, rows * columns): a point for each pixel. `inverse_ranges` may be coarser than `grid`."""
    ranges = enlarged(inverse_ranges, grid.columns // inverse_ranges.shape[1])
    return np.concatenate([rays(grid), ranges[None]]).reshape(4, -1)


def as_motion(camera: Pose3D) -> Floats:
    return np.array(camera, np.float32)


@kernel
def arctan2(y: float, x: float) -> float:
    """Good to 1e-5 rad and, unlike the C library's, open to SIMD (Abramowitz, Stegun 4.4.49)."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + TINY)
    s = ratio * ratio
    angle = ratio * (
        ARCTAN[0] + s * (ARCTAN[1] + s * (ARCTAN[2] + s * (ARCTAN[3] + s * ARCTAN[4])))
    )
    angle = QUARTER_TURN - angle if abs(y) > abs(x) else angle
    angle = PI - angle if x < 0 else angle
    return -angle if y < 0 else angle  # type: ignore[return-value]


@kernel
def rotation(motion: Floats) -> Floats:
    """(3, 3): the rows are the other camera's axes."""
    cy, sy = np.cos(motion[2]), np.sin(motion[2])
    cr, sr, cp, sp = np.cos(motion[4]), np.sin(motion[4]), np.cos(motion[5]), np.sin(motion[5])
    axes = np.empty((3, 3), np.float32)
    axes[0, 0], axes[0, 1], axes[0, 2] = cy * cp, sy * cp, -sp
    axes[1, 0], axes[1, 1], axes[1, 2] = cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr
    axes[2, 0], axes[2, 1], axes[2, 2] = cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr
    return axes


@kernel
def moved(points: Floats, motion: Floats) -> Floats:
    """(3, n) directions to the points, in the other camera's frame."""
    directions, axes = np.empty((3, points.shape[1]), np.float32), rotation(motion)
    for axis in range(3):
        along, x, y, z = directions[axis], axes[axis, 0], axes[axis, 1], axes[axis, 2]
        shift = x * motion[0] + y * motion[1] + z * motion[3]
        for i in range(len(along)):
            along[i] = x * points[0, i] + y * points[1, i] + z * points[2, i] - shift * points[3, i]
    return directions


@kernel
def pixels(directions: Floats, top: float, columns: int) -> Floats:
    """(2, n) fractional rows and columns of the directions."""
    places = np.empty((2, directions.shape[1]), np.float32)
    per_radian, upper = np.float32(columns / (2 * math.pi)), np.float32(top)
    for i in range(directions.shape[1]):
        x, y, z = directions[0, i], directions[1, i], directions[2, i]
        places[0, i] = (upper - arctan2(z, np.sqrt(x * x + y * y))) * per_radian - HALF
        places[1, i] = (PI - arctan2(y, x)) * per_radian - HALF
    return places


@kernel
def sampled(strip: Floats, places: Floats) -> Floats:
    """(3, n): the strip's value and its slopes down and across at `places`; zeros outside it."""
    rows, columns = strip.shape
    samples = np.zeros((3, places.shape[1]), np.float32)
    for i in range(places.shape[1]):
        row, column = places[0, i], places[1, i] + ONE
        if not (0 <= row < rows - 1 and 0 <= column < columns + 1):
            continue
        upper, right = np.int32(row), np.int32(column)
        down, across = row - np.float32(upper), column - np.float32(right)
        top, bottom = np.uintp(upper), np.uintp(upper + 1)
        left = np.uintp(right - 1 if right > 0 else columns - 1)
        beside = np.uintp(right if right < columns else 0)
        upper_slope = strip[top, beside] - strip[top, left]
        lower_slope = strip[bottom, beside] - strip[bottom, left]
        above = strip[top, left] + across * upper_slope
        below = strip[bottom, left] + across * lower_slope
        samples[0, i] = above + down * (below - above)
        samples[1, i] = below - above
        samples[2, i] = upper_slope + down * (lower_slope - upper_slope)
    return samples


@kernel
def seen(strip: Floats, top: float, points: Floats, motion: Floats) -> Floats:
    """(n,) what the other camera's strip shows at each point."""
    return sampled(strip, pixels(moved(points, motion), top, strip.shape[1]))[0]


@kernel
def seen_with_jacobian(strip: Floats, top: float, points: Floats, motion: Floats) -> Floats:
    """(7, n): the values of `seen`, then their derivatives by the motion's six components."""
    directions = moved(points, motion)
    samples = sampled(strip, pixels(directions, top, strip.shape[1]))
    result = np.empty((7, points.shape[1]), np.float32)
    per_radian = np.float32(strip.shape[1] / (2 * math.pi))
    axes, cos_roll, sin_roll = rotation(motion), np.cos(motion[4]), np.sin(motion[4])
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes[0], axes[1], axes[2]
    for i in range(points.shape[1]):
        x, y, z = directions[0, i], directions[1, i], directions[2, i]
        level = x * x + y * y + TINY
        by_azimuth = -samples[2, i] * per_radian
        by_elevation = -samples[1, i] * per_radian / (np.sqrt(level) * (level + z * z))
        by_x = -by_azimuth * y / level - by_elevation * z * x
        by_y = by_azimuth * x / level - by_elevation * z * y
        by_z = by_elevation * level
        about_x, about_y, about_z = by_y * z - by_z * y, by_z * x - by_x * z, -by_azimuth
        result[0, i] = samples[0, i]
        result[1, i] = -points[3, i] * (xx * by_x + yx * by_y + zx * by_z)
        result[2, i] = -points[3, i] * (xy * by_x + yy * by_y + zy * by_z)
        result[3, i] = xz * about_x + yz * about_y + zz * about_z
        result[4, i] = -points[3, i] * (xz * by_x + yz * by_y + zz * by_z)
        result[5, i] = about_x
        result[6, i] = cos_roll * about_y - sin_roll * about_z
    return result
