"""Which estimates are published, and with what covariance.

A pose message has no status, and many readers ignore its covariance. So an `uncertain` pose is
published only while it continues the published ones, and then with a larger covariance.
"""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Estimate, Status

# Half a metre and 15 degrees: also what RViz gives a pose that a user has clicked.
ADDED_COVARIANCE = np.diag([0.5, 0.5, math.radians(15)]) ** 2
MAX_STEP, MAX_TURN = 0.5, math.radians(30)


class PoseGate:
    def __init__(self) -> None:
        self._last_published: tuple[Pose, Pose | None] | None = None

    def covariance_for(self, estimate: Estimate, odometry: Pose | None) -> Floats | None:
        """The (3, 3) covariance to publish `estimate` with, or None to publish nothing."""
        finite = np.isfinite(estimate.pose).all() and np.isfinite(estimate.covariance).all()
        ok = estimate.status is Status.OK
        plausible = estimate.status is Status.UNCERTAIN and self._continues(estimate.pose, odometry)
        if not (finite and (ok or plausible)):
            self._last_published = None
            return None
        self._last_published = estimate.pose, odometry
        return estimate.covariance if ok else estimate.covariance + ADDED_COVARIANCE

    def _continues(self, pose: Pose, odometry: Pose | None) -> bool:
        if self._last_published is None:
            return False
        expected, earlier_odometry = self._last_published
        if odometry and earlier_odometry:
            expected = expected.compose(earlier_odometry.motion_to(odometry))
        return expected.is_near(pose, MAX_STEP, MAX_TURN)
