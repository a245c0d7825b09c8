"""The camera and its mount on the robot: what calibration finds, and a map stores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from appearance_loc.arrays import Mask
from appearance_loc.camera.camera import Camera, record_from, value_from
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose, wrap_angle

USABLE, MASKED = ".", "#"  # a stored mask's characters
MAX_DELAY = 10.0  # seconds
ZERO_YAW = 1e-3  # radians; a smaller yaw in tf counts as not given


@dataclass(frozen=True, eq=False)
class Calibration:
    """The camera, and how it sits on the robot.

    Attributes:
        mask: Grid-shaped, True where a pixel is usable: seen, and not the robot.
        mount: The camera in the base frame, with the yaw that the images show.
            Without tf, they also show its position.
        tf_mount: The mount that the mapping drive's frames gave, if any.
        delay: Seconds by which the camera stamps its frames late.
        notes: Lines for the user.
        unknown: The names of the settings that the drive could not tell.
    """

    camera: Camera
    mask: Mask
    mount: Pose = Pose()  # noqa: RUF009 (a named tuple is immutable)
    tf_mount: Pose | None = None
    delay: float = 0.0
    notes: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "camera": self.camera.to_dict(),
            "mask": ["".join(row) for row in np.where(self.mask, USABLE, MASKED)],
            "mount": self.mount._asdict(),
            "tf_mount": self.tf_mount and self.tf_mount._asdict(),
            "delay": self.delay,
            "notes": list(self.notes),
            "unknown": list(self.unknown),
        }

    @classmethod
    def from_dict(cls, values: Any) -> Calibration:
        """Raises InputError for anything that `to_dict` could not have written."""
        if not isinstance(values, dict):
            raise InputError("the camera's calibration is missing")
        rows, notes, unknown = (
            value_from(tuple[str, ...], values.get(name), name)
            for name in ("mask", "notes", "unknown")
        )
        if len(set(map(len, rows))) != 1 or set("".join(rows)) - {MASKED} != {USABLE}:
            raise InputError("the camera's mask is damaged")
        delay = value_from(float, values.get("delay"), "delay")
        if abs(delay) > MAX_DELAY:
            raise InputError(f"the camera's delay is over {MAX_DELAY:g} s")
        tf_mount = values.get("tf_mount")
        return cls(
            Camera.from_dict(values.get("camera")),
            np.array([np.frombuffer(row.encode(), np.uint8) == ord(USABLE) for row in rows]),
            record_from(Pose, values.get("mount")),
            None if tf_mount is None else record_from(Pose, tf_mount),
            delay,
            notes,
            unknown,
        )


def mount_of(calibration: Calibration, from_tf: Pose | None) -> Pose:
    """One frame's camera in the base frame: tf's, with the yaw corrected by the calibration."""
    if from_tf is None:
        return calibration.mount
    if calibration.tf_mount is not None:
        correction = calibration.mount.yaw - calibration.tf_mount.yaw
        return from_tf._replace(yaw=wrap_angle(from_tf.yaw + correction))
    # Mapping had no tf to compare with. tf's yaw is trusted, unless it was left at zero, or
    # the camera lies on its side, where tf and levelling need not mean the same axis by it.
    if abs(from_tf.yaw) < ZERO_YAW or calibration.camera.lies_on_its_side:
        return from_tf._replace(yaw=calibration.mount.yaw)
    return from_tf
