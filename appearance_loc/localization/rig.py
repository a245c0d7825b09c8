"""How the camera's pose gives the robot's, where that differs from what tf and the map say."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, lever_arm_jacobian
from appearance_loc.localization.track import Track

UNKNOWN_MAST = 0.5  # metres of standard error
TILT_ERROR = math.radians(0.2)  # between the camera and its mast
TURN_ERROR = math.radians(2)  # of a turn that was measured while driving


@dataclass(frozen=True)
class Rig:
    """What the drive has shown so far. The default is a camera that sits as it should.

    Attributes:
        turn: Radians by which the camera is turned on its mount, counter-clockwise.
        delay: Seconds by which its frames are older than their stamps, beyond the map's delay.
        mast: Metres from the camera down to the point that it tilts about.
    """

    turn: float = 0.0
    delay: float = 0.0
    mast: float = 0.0
    mast_variance: float = UNKNOWN_MAST**2

    @property
    def notes(self) -> tuple[str, ...]:
        turned = f"The camera is turned by {math.degrees(self.turn):+.0f} degrees on its mount"
        side = "late" if self.delay > 0 else "early"
        late = f"The images are stamped {abs(self.delay):.2f} s {side}"
        found = [turned] * bool(self.turn) + [late] * bool(self.delay)
        return tuple(f"{each}; the poses are corrected for that." for each in found)

    def turned(self, mount: Pose) -> Pose:
        return mount._replace(yaw=mount.yaw + self.turn)

    def base(self, track: Track, mount: Pose) -> tuple[Pose, Floats]:
        """The pose of the robot's base, and its (3, 3) covariance."""
        camera, lean = track.pose, track.match.camera.lean if track.match else 0j
        upright = Pose(
            camera.x - self.mast * lean.real, camera.y - self.mast * lean.imag, camera.yaw
        )
        along = np.array([lean.real, lean.imag, 0])
        covariance = track.covariance + self.mast_variance * np.outer(along, along)
        flex = self.mast * TILT_ERROR
        covariance += np.diag([flex, flex, TURN_ERROR * bool(self.turn)]) ** 2
        base = upright.compose(self.turned(mount).inverse())
        lever = lever_arm_jacobian(upright, base)
        return base, lever @ covariance @ lever.T
