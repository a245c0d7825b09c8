"""Poses on the floor plane."""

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


def difference(pose: Pose, other: Pose) -> Floats:
    """(3,) from `pose` to `other`, along the parent frame's axes."""
    return np.array([other.x - pose.x, other.y - pose.y, wrap_angle(other.yaw - pose.yaw)])


def lever_arm_jacobian(start: Pose, end: Pose) -> Floats:
    """(3, 3): how an error in `start` moves `end`, if the two are rigidly joined."""
    return np.array([[1, 0, start.y - end.y], [0, 1, end.x - start.x], [0, 0, 1]])
