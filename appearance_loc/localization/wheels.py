"""What the wheels say of the camera's motion."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose
from appearance_loc.localization.rig import Rig
from appearance_loc.localization.track import Motion
from appearance_loc.localization.trail import Trail
from appearance_loc.settings.localization import LocalizationSettings

ASSUMED_PERIOD = 0.25  # seconds, for frames whose stamps do not tell
TOP_TURN_RATE = 2.5  # rad/s
YAW_DRIFT_PER_METRE = 0.5  # radians, times odometry_drift
BIAS_SHARE = 0.3  # of odometry_drift, that stays the same from step to step
CREEP = 0.005  # metres and radians per root second, even while standing still
RESET_SPEED = 3.0  # times max_speed; a faster step means that the odometry was reset
TOP_ACCELERATIONS = np.array([3.0, 3.0, 8.0])  # m/s^2 and rad/s^2
STEP_SLACK = 0.1  # metres and radians, for stamps that jitter
LONGEST_STEP = 100.0  # metres


class Wheels:
    """Keeps the time, and the odometry of the camera's mount since that last broke off.

    Attributes:
        time: Seconds. It always rises, even where the stamps do not.
        stamps_stuck: Whether the last frame had the stamp of the one before.
        base_step: The base's motion since that frame, if the odometry tells.
    """

    def __init__(self, settings: LocalizationSettings) -> None:
        self.trail, self.time, self.stamps_stuck = Trail(), 0.0, False
        self._settings = settings
        self._stamp: float | None = None
        self._odometry: Pose | None = None
        self._velocity: Floats | None = None
        self.base_step: Pose | None = None

    def advance(self, stamp: float | None, odometry: Pose | None, mount: Pose, rig: Rig) -> Motion:
        """The camera's expected motion since the last frame."""
        seconds = self._seconds_to(stamp)
        self.time += seconds
        self._record(odometry, mount, seconds)
        step = self.trail.motion(self.time - seconds - rig.delay, self.time - rig.delay)
        # Odometry is looked up by the stamp, so it stands still when that does.
        if step is None or (self.stamps_stuck and self.base_step == Pose()):
            # Top speed is two standard errors.
            sigma = min(self._settings.max_speed * seconds, LONGEST_STEP) / 2
            sigmas = np.array([sigma, sigma, min(TOP_TURN_RATE * seconds / 2, math.pi)])
            return Motion(Pose(), sigmas**2, 1.0, seconds, measured=False)
        distance, drift = math.hypot(step.x, step.y), self._settings.odometry_drift
        turn = abs(step.yaw) + YAW_DRIFT_PER_METRE * distance
        variances = (drift * np.array([distance, distance, turn])) ** 2 + CREEP**2 * seconds
        variances += self._jump(step, seconds) ** 2
        turned = Pose(yaw=-rig.turn).compose(step).compose(Pose(yaw=rig.turn))
        return Motion(turned, variances, BIAS_SHARE * drift, seconds)

    def _jump(self, step: Pose, seconds: float) -> Floats:
        """(3,) how much of the step no robot could have driven, as after a small reset."""
        before, self._velocity = self._velocity, np.divide(step, seconds)
        if before is None:
            return np.zeros(3)
        possible = TOP_ACCELERATIONS * seconds**2 + STEP_SLACK
        x, y, turn = np.abs(step - before * seconds)
        sizes = np.array([math.hypot(x, y), math.hypot(x, y), turn])
        if np.all(sizes <= possible):
            return np.zeros(3)
        self._velocity = None
        return sizes

    def _seconds_to(self, stamp: float | None) -> float:
        before, self._stamp = self._stamp, stamp
        self.stamps_stuck = stamp is not None and stamp == before
        if stamp is None or before is None or not 1e-4 < abs(stamp - before) < 1e6:
            return ASSUMED_PERIOD
        return abs(stamp - before)

    def _record(self, odometry: Pose | None, mount: Pose, seconds: float) -> None:
        if odometry is not None and not all(abs(each) < 1e9 for each in odometry):
            odometry = None
        before, self._odometry = self._odometry, odometry
        longest = RESET_SPEED * self._settings.max_speed * max(seconds, ASSUMED_PERIOD)
        if before and odometry and before.distance_to(odometry) < min(longest, LONGEST_STEP):
            self.base_step = before.motion_to(odometry)
        else:
            self.base_step = None
            self.trail.clear()
        if odometry is not None:
            self.trail.add(self.time, odometry.compose(mount))
