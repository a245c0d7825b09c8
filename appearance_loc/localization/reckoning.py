"""The last ok pose, moved on by the wheels alone. The next one is held against it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.error_model import CHI2_YAW, radius
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.stretch import LENGTH_SLACK, TURN_SLACK
from appearance_loc.localization.track import Motion

CREEPING = 0.03  # m/s


@dataclass(frozen=True)
class Reckoning:
    """The base's pose.

    Attributes:
        metres, radians: The wheels' standard errors, summed over the steps that no fix has checked.
        faulted: Whether a fault has held back a fix since the ok pose.
        rolling: Whether the wheels have turned ever since, so that nobody can have carried the
            robot. That ends, too, once a jump along the path has been noted.
    """

    pose: Pose
    metres: float = 0.0
    radians: float = 0.0
    faulted: bool = False
    rolling: bool = True

    def unchecked(self, step: Motion) -> Reckoning:
        metres, _, radians = map(math.sqrt, step.variances)
        rolling = self.rolling and step.distance > CREEPING * step.seconds
        return Reckoning(
            self.pose, self.metres + metres, self.radians + radians, self.faulted, rolling
        )

    def is_left_by(self, estimate: Estimate) -> bool:
        slack = LENGTH_SLACK + radius(estimate.covariance) + 2 * self.metres
        return self.pose.distance_to(estimate.pose) > slack

    def is_turned_by(self, estimate: Estimate) -> bool:
        """On the spot."""
        slack = TURN_SLACK + math.sqrt(CHI2_YAW * estimate.covariance[2, 2]) + self.radians
        turn = abs(wrap_angle(estimate.pose.yaw - self.pose.yaw))
        return turn > slack and not self.is_left_by(estimate)
