"""The last ok pose, moved on by the wheels alone. The next one is held against it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.error_model import CHI2_YAW, radius
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.stretch import LENGTH_SLACK, TURN_SLACK
from appearance_loc.localization.track import Motion


@dataclass(frozen=True)
class Reckoning:
    """The base's pose.

    Attributes:
        metres, radians: The wheels' standard errors, summed over the steps that no fix has checked.
        faulted: Whether a fault has held back a fix since the ok pose.
        jumped: Whether the camera has jumped along its path since then.
    """

    pose: Pose
    metres: float = 0.0
    radians: float = 0.0
    faulted: bool = False
    jumped: bool = False

    def unchecked(self, step: Motion) -> Reckoning:
        metres, _, radians = map(math.sqrt, step.variances)
        return replace(self, metres=self.metres + metres, radians=self.radians + radians)

    def is_left_by(self, estimate: Estimate) -> bool:
        slack = LENGTH_SLACK + radius(estimate.covariance) + 2 * self.metres
        return self.pose.distance_to(estimate.pose) > slack

    def is_turned_by(self, estimate: Estimate) -> bool:
        """On the spot."""
        slack = TURN_SLACK + math.sqrt(CHI2_YAW * estimate.covariance[2, 2]) + self.radians
        turn = abs(wrap_angle(estimate.pose.yaw - self.pose.yaw))
        return turn > slack and not self.is_left_by(estimate)
