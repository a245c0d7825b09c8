"""Rigid motions in space, as tf holds them. Plain floats are faster than arrays at this size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from appearance_loc.geometry import Pose
from appearance_loc.recordings.limits import MAX_COORDINATE

Vector = tuple[float, float, float]
# How far a quaternion's squared length may be from 1: enough for one typed as 0.7, 0.7.
QUATERNION_TOLERANCE = 0.05


class Transform(NamedTuple):
    """A child frame in its parent: a translation in metres and a unit quaternion."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0
    qw: float = 1.0

    @classmethod
    def from_message(cls, position: Any, rotation: Any) -> Transform | None:
        place = (position.x, position.y, position.z)
        return cls.checked(place, (rotation.x, rotation.y, rotation.z, rotation.w))

    @classmethod
    def checked(cls, place: Vector, turn: Sequence[float]) -> Transform | None:
        """None if a number is NaN or huge, or if the quaternion (x, y, z, w) is no rotation."""
        squared = sum(part * part for part in turn)
        if abs(squared - 1) <= QUATERNION_TOLERANCE and all(abs(p) < MAX_COORDINATE for p in place):
            return cls(*place, *(part / math.sqrt(squared) for part in turn))
        return None

    @classmethod
    def from_pose(cls, pose: Pose) -> Transform:
        return cls(pose.x, pose.y, qz=math.sin(pose.yaw / 2), qw=math.cos(pose.yaw / 2))

    def rotate(self, x: float, y: float, z: float) -> Vector:
        qx, qy, qz, qw = self[3:]
        tx, ty, tz = 2 * (qy * z - qz * y), 2 * (qz * x - qx * z), 2 * (qx * y - qy * x)
        return (
            x + qw * tx + qy * tz - qz * ty,
            y + qw * ty + qz * tx - qx * tz,
            z + qw * tz + qx * ty - qy * tx,
        )

    def compose(self, local: Transform) -> Transform:
        """Where `local`, given in this frame, lies in the parent frame."""
        x, y, z = self.rotate(*local[:3])
        ax, ay, az, aw = self[3:]
        bx, by, bz, bw = local[3:]
        return Transform(
            self.x + x,
            self.y + y,
            self.z + z,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        )

    def inverse(self) -> Transform:
        back = Transform(0.0, 0.0, 0.0, -self.qx, -self.qy, -self.qz, self.qw)
        return Transform(*back.rotate(-self.x, -self.y, -self.z), *back[3:])

    def interpolate(self, other: Transform, share: float) -> Transform:
        """`share` of the way to `other`, linear in position and by slerp in rotation."""
        cosine = self._quaternion_dot(other)
        angle = math.acos(min(abs(cosine), 1.0))
        mine, theirs = 1 - share, share
        if angle > 1e-6:
            mine, theirs = (math.sin(weight * angle) / math.sin(angle) for weight in (mine, theirs))
        theirs *= math.copysign(1.0, cosine)
        return Transform(
            *(a + share * (b - a) for a, b in zip(self[:3], other[:3], strict=True)),
            *(mine * a + theirs * b for a, b in zip(self[3:], other[3:], strict=True)),
        )

    def is_near(self, other: Transform, metres: float, radians: float) -> bool:
        """`Pose.is_near` for the distance and angle in space: a tf link need not be level."""
        angle = 2 * math.acos(min(abs(self._quaternion_dot(other)), 1.0))
        return Pose().is_near(Pose(math.dist(self[:3], other[:3]), 0.0, angle), metres, radians)

    def planar(self) -> Pose:
        """The pose on the floor, heading where x points."""
        forward = self.rotate(1.0, 0.0, 0.0)
        return Pose(self.x, self.y, math.atan2(forward[1], forward[0]))

    def planar_mount(self) -> Pose:
        """The pose on the floor of a camera's frame, whichever of its axes stands upright."""
        x, y, z = self.rotate(1.0, 0.0, 0.0), self.rotate(0.0, 1.0, 0.0), self.rotate(0.0, 0.0, 1.0)
        upright = max(z, y, x, key=lambda axis: abs(axis[2]))
        if upright is z:  # A body frame, upright or upside down, or an optical frame that looks up.
            forward = x
        elif upright is y:  # An optical frame: z looks forward.
            forward = z
        else:  # A body frame pitched up or down: its heading before the pitch.
            forward = self.rotate(0.0, 0.0, -x[2])
        return Pose(self.x, self.y, math.atan2(forward[1], forward[0]))

    def _quaternion_dot(self, other: Transform) -> float:
        return sum(a * b for a, b in zip(self[3:], other[3:], strict=True))
