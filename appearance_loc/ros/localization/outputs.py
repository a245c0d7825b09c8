"""The topics that say where the robot is."""

from __future__ import annotations

from collections import deque

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from appearance_loc.arrays import Bytes
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Comparison, Estimate, Status, tinted
from appearance_loc.ros.messages import LATCHED, covariance_message, pose_message
from appearance_loc.ros.worker import every

try:
    from nav2_msgs.msg import Particle, ParticleCloud
except ImportError:
    ParticleCloud = None

PATH_LENGTH = 1000
PATH_STEP = 0.05
PATH_PERIOD = 0.5


class Outputs:
    """All but `amcl_pose` are built only while they have a subscriber."""

    def __init__(self, node: Node, frame: str) -> None:
        self._frame = frame
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._hypotheses = node.create_publisher(PoseArray, "localization/hypotheses", 1)
        self._path = node.create_publisher(Path, "localization/path", LATCHED)
        self._comparison = node.create_publisher(Image, "localization/comparison", 1)
        self._particles = ParticleCloud and node.create_publisher(
            ParticleCloud, "particle_cloud", qos_profile_sensor_data
        )
        self._history: deque[tuple[Pose, PoseStamped]] = deque(maxlen=PATH_LENGTH)
        self._history_changed = False
        every(node, PATH_PERIOD, self._publish_path)

    @property
    def wants_comparison(self) -> bool:
        return self._comparison.get_subscription_count() > 0

    def clear_path(self) -> None:
        self._history.clear()

    def publish_pose(self, stamp: Time, estimate: Estimate) -> None:
        pose = estimate.pose
        message = PoseWithCovarianceStamped(header=Header(stamp=stamp, frame_id=self._frame))
        message.pose.pose = pose_message(pose)
        message.pose.covariance = covariance_message(estimate.covariance)
        self._pose.publish(message)
        if not self._history or self._history[-1][0].distance_to(pose) >= PATH_STEP:
            self._history.append((pose, PoseStamped(header=message.header, pose=message.pose.pose)))
            self._history_changed = True

    def publish_hypotheses(self, stamp: Time, estimate: Estimate) -> None:
        header = Header(stamp=stamp, frame_id=self._frame)
        poses = () if estimate.status is Status.LOST else (estimate.pose, *estimate.rivals)
        if self._hypotheses.get_subscription_count():
            self._hypotheses.publish(PoseArray(header=header, poses=[*map(pose_message, poses)]))
        if self._particles and self._particles.get_subscription_count():
            particles = [Particle(pose=pose_message(pose), weight=1 / len(poses)) for pose in poses]
            self._particles.publish(ParticleCloud(header=header, particles=particles))

    def publish_comparison(self, header: Header, estimate: Estimate) -> None:
        """Slow, and safe to call from a worker."""
        from cv_bridge import CvBridge

        if estimate.compare is not None:
            message = CvBridge().cv2_to_imgmsg(_stacked(estimate.compare()), "bgr8")
            message.header = header
            self._comparison.publish(message)

    def _publish_path(self) -> None:
        if self._history_changed and self._path.get_subscription_count():
            poses = [message for _, message in self._history]
            self._path.publish(Path(header=Header(frame_id=self._frame), poses=poses))
            self._history_changed = False


def _stacked(comparison: Comparison) -> Bytes:
    """(2 * rows, columns, 3) BGR: the live strip with red outliers, over the map's."""
    live = tinted(comparison.live, comparison.outliers)[..., ::-1]
    return np.vstack([live, np.dstack([comparison.reconstruction] * 3)])
