"""Keeps a `RobotHistory` filled from tf and from the pose and odometry topics."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from tf2_msgs.msg import TFMessage

from appearance_loc.recordings.stamps import jumped_back, stamp_of
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.tree import frame_name
from appearance_loc.ros.messages import STATIC_TF_QOS, is_zero, now, time_message
from appearance_loc.ros.subscription import MatchingSubscription, is_best_effort
from appearance_loc.settings.recording import RecordingSettings

SPAN = 30.0
DEPTH = 1000
RECENT = 2.0
POSE_TYPES = (Odometry, PoseStamped, PoseWithCovarianceStamped)


class RobotFeed:
    """`on_correction` sees each parent of the odometry frame, and whether it is static."""

    def __init__(
        self,
        node: Node,
        settings: RecordingSettings,
        on_correction: Callable[[TransformStamped, bool], None] = lambda *_: None,
    ) -> None:
        self.history = RobotHistory(settings, SPAN)
        self._node = node
        self._on_correction = on_correction
        self._newest = Time()
        self._heard_at = self._rejected_at = -math.inf
        node.create_subscription(TFMessage, "/tf", self._add_tf, DEPTH)
        node.create_subscription(
            TFMessage, "/tf_static", partial(self._add_tf, static=True), STATIC_TF_QOS
        )
        self._topics = [
            MatchingSubscription(node, topic, POSE_TYPES, partial(self._add_pose, add), DEPTH)
            for topic, add in (
                (settings.pose_topic, self.history.add_pose),
                (settings.odom_topic, self.history.add_odometry),
            )
            if topic
        ]
        for topic in self._topics:
            topic.resume()

    def present(self) -> Time:
        """What a zero stamp means: as in tf, the newest pose's time; without one, the clock's."""
        recent = time.monotonic() - self._heard_at < RECENT
        return self._newest if recent else time_message(now(self._node))

    def start_lap(self, stamp: float) -> None:
        """The images have started over. If tf has yet to follow, what it holds is the last lap."""
        if jumped_back(stamp_of(self._newest), stamp):
            self.history.tf.clear()

    def problems(self) -> list[str]:
        found = [topic.explain_silence() for topic in self._topics if not topic.has_publisher()]
        if time.monotonic() - self._rejected_at < RECENT:
            found.append("ignoring poses with NaN, huge numbers or an invalid quaternion")
        return found

    def explain(self, missing: str) -> str:
        """`missing`, with any publisher of tf that this node cannot hear."""
        for name in ("/tf", "/tf_static"):
            topic = self._node.resolve_topic_name(name)
            for each in self._node.get_publishers_info_by_topic(topic):
                volatile = each.qos_profile.durability == DurabilityPolicy.VOLATILE
                if is_best_effort(each) or (volatile and name == "/tf_static"):
                    missing += f" (QoS mismatch: tf cannot hear {each.node_name} on {topic})"
        return missing

    def _add_tf(self, message: TFMessage, static: bool = False) -> None:
        received = now(self._node)
        self._note(self.history.add_tf(message, static, received))
        for each in message.transforms:
            if frame_name(each.child_frame_id) == self.history.odom_frame:
                self._on_correction(each, static)
            elif not static:
                self._heard(each.header.stamp, received)

    def _add_pose(self, add: Callable[[Any, float], bool], message: Any) -> None:
        received = now(self._node)
        self._note(add(message, received))
        self._heard(message.header.stamp, received)

    def _heard(self, stamp: Time, received: float) -> None:
        self._newest = time_message(received) if is_zero(stamp) else stamp
        self._heard_at = time.monotonic()

    def _note(self, accepted: bool) -> None:
        if not accepted:
            self._rejected_at = time.monotonic()
