"""One hypothesis of where the robot is: a Kalman filter, its motion model and its evidence."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose, difference, lever_arm_jacobian, wrap_angle
from appearance_loc.localization.candidates import Window
from appearance_loc.localization.confidence import position_variance
from appearance_loc.localization.match import Match, Support
from appearance_loc.settings.localization import LocalizationSettings

ASSUMED_PERIOD = 0.25  # seconds, for frames whose stamps do not tell
TOP_TURN_RATE = 2.5  # rad/s
YAW_DRIFT_PER_METRE = 0.5  # radians, times odometry_drift
CREEP = np.array([0.005, 0.005, 0.005])  # m and rad per root second, even while standing still
LONGEST_STEP = 100.0  # metres; beyond it odometry was reset or is broken


GATE = 16.3  # chi-squared of three degrees of freedom at 99.9%
SLACK = np.diag([0.03, 0.03, math.radians(1)]) ** 2  # wheel slip and timing, for the gate only
WINDOW_SIGMAS = 3.0
SHARED_ERROR = 0.5  # the correlation of successive measurements
TINY = 1e-18
MEMORY = 10  # frames


@dataclass(frozen=True)
class Motion:
    """A step in the robot's own frame, its (3, 3) covariance, and how long it took."""

    step: Pose
    noise: Floats
    seconds: float


def motion_between(before: Frame, after: Frame, settings: LocalizationSettings) -> Motion:
    seconds = ASSUMED_PERIOD
    if (
        before.stamp is not None
        and after.stamp is not None
        and 0 < abs(after.stamp - before.stamp) < math.inf
    ):
        seconds = abs(after.stamp - before.stamp)
    step = _odometry_step(before.odometry, after.odometry)
    if step is None:
        # Top speed is two standard errors.
        sigma = min(settings.max_speed * seconds, LONGEST_STEP) / 2
        step, sigmas = Pose(), np.array([sigma, sigma, min(TOP_TURN_RATE * seconds / 2, math.pi)])
    else:
        distance = math.hypot(step.x, step.y)
        turn = abs(step.yaw) + YAW_DRIFT_PER_METRE * distance
        sigmas = settings.odometry_drift * np.array([distance, distance, turn])
    return Motion(step, np.diag(sigmas**2 + CREEP**2 * seconds), seconds)


def _odometry_step(before: Pose | None, after: Pose | None) -> Pose | None:
    if before is None or after is None or not all(map(math.isfinite, (*before, *after))):
        return None
    return before.motion_to(after) if before.distance_to(after) < LONGEST_STEP else None


@dataclass(eq=False)
class Track:
    """The base's pose with its (3, 3) covariance.

    Attributes:
        penalty: The evidence by which it trails the best track, in units of log bits.
        trusted: Whether the user or the images have vouched for it, so that rivals start behind.
        confirmed: Whether the images have, recently enough for it to be ok.
        match: Where this frame agreed with it, if it did.
        within_prediction: Whether that was within a tight prediction, where chance is less likely.
        unseen: Seconds since a frame last did.
    """

    pose: Pose
    covariance: Floats
    penalty: float = 0.0
    trusted: bool = False
    confirmed: bool = False
    match: Match | None = None
    within_prediction: bool = False
    unseen: float = math.inf
    supports: deque[Support] = field(default_factory=lambda: deque(maxlen=MEMORY))

    @property
    def bits(self) -> float:
        return self.match.bits if self.match else 0.0

    @property
    def support(self) -> float:
        return self.match.support.score if self.match else 0.0

    @property
    def usual_support(self) -> float:
        return sum(each.score for each in self.supports) / max(len(self.supports), 1)

    def predict(self, motion: Motion) -> None:
        moved = self.pose.compose(motion.step)
        lever = lever_arm_jacobian(self.pose, moved)
        self.pose, self.covariance = moved, lever @ self.covariance @ lever.T + motion.noise
        self.match, self.unseen = None, self.unseen + motion.seconds

    def window(self, mount: Pose) -> Window:
        """Where the camera must be."""
        turn = WINDOW_SIGMAS * math.sqrt(self.covariance[2, 2])
        reach = WINDOW_SIGMAS * math.sqrt(position_variance(self.covariance))
        return Window(
            self.pose.compose(mount), reach + min(turn, 2) * math.hypot(mount.x, mount.y), turn
        )

    def admits(self, pose: Pose, covariance: Floats) -> bool:
        innovation = difference(self.pose, pose)
        return bool(
            innovation @ np.linalg.solve(self.covariance + covariance + SLACK, innovation) < GATE
        )

    def correct(self, pose: Pose, covariance: Floats) -> None:
        """A Kalman update that does not count the same error twice.

        Successive frames are aligned with the same keyframes, so they share part of their errors.
        """
        gain = np.linalg.solve(self.covariance + covariance, self.covariance).T
        x, y, yaw = (self.pose + gain @ difference(self.pose, pose)).tolist()
        rest = np.eye(3) - gain
        old, new = rest @ self.covariance @ rest.T, gain @ covariance @ gain.T
        ratio = math.sqrt((old[0, 0] + old[1, 1] + TINY) / (new[0, 0] + new[1, 1] + TINY))
        self.pose = Pose(x, y, wrap_angle(yaw))
        self.covariance = old + new + SHARED_ERROR * (old / ratio + new * ratio)
