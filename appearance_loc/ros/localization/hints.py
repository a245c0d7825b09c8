"""Initial poses. They are hints: the images can overrule them, and none is ever published."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.recordings.tf.transform import Transform
from appearance_loc.recordings.tf.tree import frame_name
from appearance_loc.ros.messages import planar_covariance


class Hint(NamedTuple):
    """`odometry` is where odometry had the robot when it stood at `pose`, if that is known."""

    pose: Pose
    covariance: Floats = np.zeros((3, 3))  # unknown
    odometry: Pose | None = None

    def moved_to(self, odometry: Pose | None) -> Pose:
        if odometry and self.odometry:
            return self.pose.compose(self.odometry.motion_to(odometry))
        return self.pose


def hint_from(message: PoseWithCovarianceStamped, history: RobotHistory, tracking: bool) -> Hint:
    """Raises InputError, with the reason, for a message that is better ignored."""
    frame = frame_name(message.header.frame_id)
    if frame != history.global_frame:
        raise InputError(f"it is in the frame {frame!r}, not {history.global_frame!r}")
    transform = Transform.from_message(message.pose.pose.position, message.pose.pose.orientation)
    covariance = planar_covariance(message.pose.covariance)
    if transform is None:
        raise InputError("it holds NaN, a huge number or an invalid quaternion")

    # Until `amcl_pose` arrives, Nav2's BasicNavigator keeps sending its initial pose, without a
    # covariance. If the script has set none, that is the origin.
    if not covariance.any() and transform == Transform():
        raise InputError("it is the origin without a covariance, which is Nav2's placeholder")
    if not covariance.any() and tracking:
        raise InputError("it has no covariance, and the robot is already localized")
    odometry = _odometry_near(history, stamp_of(message.header.stamp))
    return Hint(transform.planar(), covariance, odometry)


def _odometry_near(history: RobotHistory, stamp: float) -> Pose | None:
    """At `stamp` if that is known, else the latest."""
    for moment in (stamp or None, None):
        with suppress(MissingTransformError):
            return history.odometry(moment)
    return None
