"""Where the points that one camera saw appear in the strip of another. Compiled.

Points are (4, n) float32: a direction x, y, z whose level part has length one, and the inverse of
the level range in 1/m, so that points at infinity are ordinary. A motion is (5,) float32: the
other camera's x, y (m) and yaw, roll and pitch (rad) in the first one's frame. Roll and pitch
are taken to be small. `top` is the elevation of the strip's upper edge.
"""

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import HALF, ONE, TINY, kernel

PI, QUARTER_TURN = np.float32(math.pi), np.float32(math.pi / 2)
ARCTAN = tuple(map(np.float32, (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)))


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
def moved(points: Floats, motion: Floats) -> Floats:
    """(3, n) directions to the points, in the other camera's frame."""
    directions = np.empty((3, points.shape[1]), np.float32)
    dx, dy, roll, pitch = motion[0], motion[1], motion[3], motion[4]
    cos, sin = np.cos(motion[2]), np.sin(motion[2])
    for i in range(points.shape[1]):
        ahead, left, z = (
            points[0, i] - points[3, i] * dx,
            points[1, i] - points[3, i] * dy,
            points[2, i],
        )
        x, y = cos * ahead + sin * left, cos * left - sin * ahead
        directions[0, i] = x - pitch * z
        directions[1, i] = y + roll * z
        directions[2, i] = z + pitch * x - roll * y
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
    """(6, n): the values of `seen`, then their derivatives by the motion's five components."""
    directions = moved(points, motion)
    samples = sampled(strip, pixels(directions, top, strip.shape[1]))
    result = np.empty((6, points.shape[1]), np.float32)
    per_radian = np.float32(strip.shape[1] / (2 * math.pi))
    cos, sin = np.cos(motion[2]), np.sin(motion[2])
    for i in range(points.shape[1]):
        x, y, z = directions[0, i], directions[1, i], directions[2, i]
        level = x * x + y * y + TINY
        by_azimuth = -samples[2, i] * per_radian
        by_elevation = -samples[1, i] * per_radian / (np.sqrt(level) * (level + z * z))
        by_x = -by_azimuth * y / level - by_elevation * z * x
        by_y = by_azimuth * x / level - by_elevation * z * y
        by_z = by_elevation * level
        result[0, i] = samples[0, i]
        result[1, i] = points[3, i] * (sin * by_y - cos * by_x)
        result[2, i] = -points[3, i] * (sin * by_x + cos * by_y)
        result[3, i] = -by_azimuth
        result[4, i] = by_y * z - by_z * y
        result[5, i] = by_z * x - by_x * z
    return result
