"""Poses on the floor plane, and of a camera in space."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeVar

import numpy as np

from appearance_loc.arrays import Floats

Angle = TypeVar("Angle", float, Floats)


def wrap_angle(angle: Angle) -> Angle:
    """The same direction within [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


class Pose(NamedTuple):
    """A position in metres, and a heading in radians, counter-clockwise from +x."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def compose(self, local: Pose) -> Pose:
        """Where `local`, given in this pose's frame, lies in the parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * local.x - sin * local.y,
            self.y + sin * local.x + cos * local.y,
            wrap_angle(self.yaw + local.yaw),
        )

    def inverse(self) -> Pose:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(-cos * self.x - sin * self.y, sin * self.x - cos * self.y, -self.yaw)

    def motion_to(self, other: Pose) -> Pose:
        """`other` as seen from this pose."""
        return Pose(yaw=-self.yaw).compose(Pose(other.x - self.x, other.y - self.y, other.yaw))

    def distance_to(self, other: Pose) -> float:
        return math.hypot(other.x - self.x, other.y - self.y)

    def is_near(self, other: Pose, metres: float, radians: float) -> bool:
        """Within both limits. An unknown (NaN) heading passes the second."""
        turn = abs(wrap_angle(other.yaw - self.yaw))
        return self.distance_to(other) < metres and not turn >= radians


class Pose3D(NamedTuple):
    """A camera in all six degrees of freedom; `Pose3D(*pose)` is a level one at height zero.

    It is turned by yaw about z, then by pitch about its new y, then by roll about its new x. In
    the map frame, z is measured from the height of the mapping drive's camera.
    """

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0

    @property
    def planar(self) -> Pose:
        return Pose(self.x, self.y, self.yaw)

    def placed_at(self, pose: Pose) -> Pose3D:
        """The same height and tilt at another place and heading."""
        return Pose3D(*pose, self.z, self.roll, self.pitch)

    @property
    def lean(self) -> complex:
        """Where the tip of its z axis lies over the floor: x + iy, for each metre of length."""
        x, y = self.matrix()[:2, 2].tolist()
        return complex(x, y)

    def matrix(self) -> Floats:
        """(4, 4), from this pose's frame to the parent frame."""
        (cy, sy), (cp, sp), (cr, sr) = (
            (math.cos(angle), math.sin(angle)) for angle in (self.yaw, self.pitch, self.roll)
        )
        return np.array(
            [
                [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, self.x],
                [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, self.y],
                [-sp, cp * sr, cp * cr, self.z],
                [0, 0, 0, 1],
            ]
        )

    @classmethod
    def from_matrix(cls, matrix: Floats) -> Pose3D:
        (xx, _, _, x), (yx, _, _, y), (zx, zy, zz, z) = matrix[:3].tolist()
        pitch = math.atan2(-zx, math.hypot(xx, yx))
        return cls(x, y, math.atan2(yx, xx), z, math.atan2(zy, zz), pitch)

    def compose(self, local: Pose3D) -> Pose3D:
        """Where `local`, given in this pose's frame, lies in the parent frame."""
        return Pose3D.from_matrix(self.matrix() @ local.matrix())

    def motion_to(self, other: Pose3D) -> Pose3D:
        """`other` as seen from this pose."""
        own, theirs = self.matrix(), other.matrix()
        theirs[:3, 3] -= own[:3, 3]
        return Pose3D.from_matrix(own[:3, :3].T @ theirs[:3])


LEVEL = Pose3D()


def difference(pose: Pose, other: Pose) -> Floats:
    """(3,) from `pose` to `other`, along the parent frame's axes."""
    return np.array([other.x - pose.x, other.y - pose.y, wrap_angle(other.yaw - pose.yaw)])


def lever_arm_jacobian(start: Pose, end: Pose) -> Floats:
    """(3, 3): how an error in `start` moves `end`, if the two are rigidly joined."""
    return np.array([[1, 0, start.y - end.y], [0, 1, end.x - start.x], [0, 0, 1]])


def turned_covariance(covariance: Floats, yaw: float) -> Floats:
    """(3, 3) of x, y and yaw in a frame with heading `yaw`, as it is in the parent frame."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return turn @ covariance @ turn.T
