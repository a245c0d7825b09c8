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
from appearance_loc.compiled import HALF, ONE, TINY, ZERO, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.filters import enlarged
from appearance_loc.panorama.grid import StripGrid

PI, QUARTER_TURN = np.float32(math.pi), np.float32(math.pi / 2)
ARCTAN = tuple(map(np.float32, (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)))
BATCH = 1024  # points at a time, whose steps then stay in the cache and need no fresh memory

Axis = tuple[np.float32, np.float32, np.float32]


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
    return sampled_wrapped(wrapped(strip), places)


@kernel
def wrapped(strip: Floats) -> Floats:
    """Wrapped around by one column to each side, and with two blank rows below."""
    rows, columns = strip.shape
    padded = np.zeros((rows + 2, columns + 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            padded[row, column + 1] = strip[row, column]
        padded[row, 0], padded[row, -1] = strip[row, -1], strip[row, 0]
    return padded


@kernel
def sampled_wrapped(padded: Floats, places: Floats) -> Floats:
    corners = _corners(padded, places)
    samples = np.empty((3, places.shape[1]), np.float32)
    for i in range(places.shape[1]):
        down, across = _fraction(places[0, i]), _fraction(places[1, i])
        upper_slope, lower_slope = corners[1, i] - corners[0, i], corners[3, i] - corners[2, i]
        above, below = corners[0, i] + across * upper_slope, corners[2, i] + across * lower_slope
        samples[0, i] = above + down * (below - above)
        samples[1, i] = below - above
        samples[2, i] = upper_slope + down * (lower_slope - upper_slope)
    return samples


@kernel
def _corners(padded: Floats, places: Floats) -> Floats:
    """(4, n): the pixels around each place, row by row. Only this step is closed to SIMD."""
    rows, width = len(padded) - 2, padded.shape[1]
    firsts = np.empty(places.shape[1], np.uint32)
    for i in range(len(firsts)):
        row, column = places[0, i], places[1, i]
        inside = (row >= 0) & (row < np.float32(rows - 1))
        inside &= (column >= -1) & (column < np.float32(width - 2))
        first = np.int32(row) * np.int32(width) + np.int32(np.floor(column) + ONE)
        firsts[i] = first if inside else rows * width
    flat, corners = padded.ravel(), np.empty((4, len(firsts)), np.float32)
    right, below, below_right = flat[1:], flat[width:], flat[width + 1 :]
    for i in range(len(firsts)):
        at = firsts[i]
        corners[0, i], corners[1, i] = flat[at], right[at]
        corners[2, i], corners[3, i] = below[at], below_right[at]
    return corners


@kernel
def _fraction(place: float) -> float:
    """Zero for NaN, which would spread."""
    part = place - np.floor(place)
    return part if part > 0 else ZERO  # type: ignore[return-value]


@kernel
def seen(strip: Floats, top: float, points: Floats, motion: Floats) -> Floats:
    """(n,) what the other camera's strip shows at each point."""
    padded, values = wrapped(strip), np.empty(points.shape[1], np.float32)
    for first in range(0, len(values), BATCH):
        directions = moved(_batch(points, first), motion)
        _copy(values[first:], sampled_wrapped(padded, pixels(directions, top, strip.shape[1]))[0])
    return values


@kernel
def seen_with_jacobian(strip: Floats, top: float, points: Floats, motion: Floats) -> Floats:
    """(7, n): the values of `seen`, then their derivatives by the motion's six components."""
    padded, result = wrapped(strip), np.empty((7, points.shape[1]), np.float32)
    axes, cos_roll, sin_roll = rotation(motion), np.cos(motion[4]), np.sin(motion[4])
    for first in range(0, points.shape[1], BATCH):
        batch = _batch(points, first)
        directions = moved(batch, motion)
        samples = sampled_wrapped(padded, pixels(directions, top, strip.shape[1]))
        slopes = _by_direction(directions, samples, strip.shape[1])
        # One row for each loop: the compiler gives up on SIMD where a loop writes to many.
        _copy(result[0, first:], samples[0])
        for axis, row in enumerate((1, 2, 4)):
            along, x, y, z = result[row, first:], axes[0, axis], axes[1, axis], axes[2, axis]
            for i in range(batch.shape[1]):
                along[i] = -batch[3, i] * (x * slopes[0, i] + y * slopes[1, i] + z * slopes[2, i])
        _by_turn(result[3, first:], directions, slopes, (axes[0, 2], axes[1, 2], axes[2, 2]))
        _by_turn(result[5, first:], directions, slopes, (ONE, ZERO, ZERO))
        _by_turn(result[6, first:], directions, slopes, (ZERO, cos_roll, -sin_roll))
    return result


@kernel
def _batch(points: Floats, first: int) -> Floats:
    batch = np.empty((4, min(BATCH, points.shape[1] - first)), np.float32)
    for axis in range(4):
        _copy(batch[axis], points[axis, first : first + BATCH])
    return batch


@kernel
def _copy(start: Floats, values: Floats) -> None:
    """Numba's own assignment to a slice is many times slower."""
    for i in range(len(values)):
        start[i] = values[i]


@kernel
def _by_direction(directions: Floats, samples: Floats, columns: int) -> Floats:
    """(3, n) derivatives of the sampled values by the directions' x, y and z."""
    slopes, per_radian = np.empty(directions.shape, np.float32), np.float32(columns / (2 * math.pi))
    for i in range(directions.shape[1]):
        x, y, z = directions[0, i], directions[1, i], directions[2, i]
        level = x * x + y * y + TINY
        by_azimuth = -samples[2, i] * per_radian / level
        by_elevation = -samples[1, i] * per_radian / (np.sqrt(level) * (level + z * z))
        slopes[0, i] = -by_azimuth * y - by_elevation * z * x
        slopes[1, i] = by_azimuth * x - by_elevation * z * y
        slopes[2, i] = by_elevation * level
    return slopes


@kernel
def _by_turn(result: Floats, directions: Floats, slopes: Floats, axis: Axis) -> None:
    """Fill `result` with the derivatives by a turn of the camera about `axis`."""
    x, y, z = axis
    for i in range(slopes.shape[1]):
        result[i] = (
            slopes[0, i] * (z * directions[1, i] - y * directions[2, i])
            + slopes[1, i] * (x * directions[2, i] - z * directions[0, i])
            + slopes[2, i] * (y * directions[0, i] - x * directions[1, i])
        )
