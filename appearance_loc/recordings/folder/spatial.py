"""Poses in space, as SLAM systems write them: their headings, and whether z is up."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.recordings.tf.transform import Transform

# Heights that span this many metres, and these multiples of the floor's two sides, are no ramp.
MIN_HEIGHT_SPAN, OVER_SHORT_SIDE, OVER_LONG_SIDE = 0.2, 3.0, 0.25
MAX_TILT = math.radians(30)  # of nine poses in ten, from the usual attitude


def headings(rotations: list[Transform]) -> Floats:
    """(n,) radians, for body frames and for a camera's optical frame alike."""
    return np.array([rotation.planar_mount().yaw for rotation in rotations])


def turn_about_z(rotations: list[Transform]) -> bool:
    """Whether the world's z stays the same direction in the moving frame, as on a floor."""
    ups = np.array([rotation.inverse().rotate(0.0, 0.0, 1.0) for rotation in rotations])
    usual = ups[np.argmax(ups @ np.median(ups, axis=0))]
    return bool(np.mean(ups @ usual > math.cos(MAX_TILT)) >= 0.9)


def z_is_along_the_floor(positions: Floats) -> bool:
    """Whether (n, 3) positions in metres spread in z, and hardly along one of x and y."""
    known = positions[~np.isnan(positions).any(axis=1)]
    if not len(known):
        return False
    *sides, height = np.subtract(*np.percentile(known, [95, 5], axis=0))
    return height > max(MIN_HEIGHT_SPAN, OVER_SHORT_SIDE * min(sides), OVER_LONG_SIDE * max(sides))
