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

CACHE_SECONDS = 30.0
DEPTH = 1000
RECENT_SECONDS = 2.0
POSE_TYPES = (Odometry, PoseStamped, PoseWithCovarianceStamped)


class RobotFeed:
    """`on_odom_parent` gets each transform to the odometry frame, and whether it is static."""

    def __init__(
        self,
        node: Node,
        settings: RecordingSettings,
        on_odom_parent: Callable[[TransformStamped, bool], None] = lambda *_: None,
    ) -> None:
        self.history = RobotHistory(settings, CACHE_SECONDS)
        self._node = node
        self._on_odom_parent = on_odom_parent
        self._newest = Time()
        self._received_at = self._rejected_at = -math.inf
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

    def latest_stamp(self) -> Time:
        """The newest pose's stamp, which is what zero means in tf; without a recent one, now."""
        recent = time.monotonic() - self._received_at < RECENT_SECONDS
        return self._newest if recent else time_message(now(self._node))

    def is_map_to_odom(self, transform: TransformStamped) -> bool:
        """Whether it places the odometry frame in the world. Spot has that frame below its body."""
        tf, odom, base = self.history.tf, self.history.odom_frame, self.history.base_frame
        if frame_name(transform.child_frame_id) != odom:
            return False
        joined_to_base = tf.common_ancestor(transform.header.frame_id, base) is not None
        return tf.common_ancestor(odom, base) == odom or not joined_to_base

    def on_restart(self, stamp: float) -> None:
        """Image stamps have jumped back to `stamp`. Drops transforms from before the jump."""
        if jumped_back(stamp_of(self._newest), stamp):
            self.history.tf.clear()

    def problems(self) -> list[str]:
        found = [topic.explain_silence() for topic in self._topics if not topic.has_publisher()]
        if time.monotonic() - self._rejected_at < RECENT_SECONDS:
            found.append("ignoring poses with NaN, huge numbers or an invalid quaternion")
        return found

    def explain(self, missing: str) -> str:
        """The error `missing`, plus any tf publisher whose QoS is incompatible."""
        for name in ("/tf", "/tf_static"):
            topic = self._node.resolve_topic_name(name)
            for each in self._node.get_publishers_info_by_topic(topic):
                volatile = each.qos_profile.durability == DurabilityPolicy.VOLATILE
                if is_best_effort(each) or (volatile and name == "/tf_static"):
                    missing += f" (QoS mismatch: tf cannot hear {each.node_name} on {topic})"
        return missing

    def _add_tf(self, message: TFMessage, static: bool = False) -> None:
        received = now(self._node)
        self._note_rejection(self.history.add_tf(message, static, received))
        for each in message.transforms:
            if frame_name(each.child_frame_id) == self.history.odom_frame:
                self._on_odom_parent(each, static)
            if not (static or self.is_map_to_odom(each)):
                self._note_stamp(each.header.stamp, received)

    def _add_pose(self, add: Callable[[Any, float], bool], message: Any) -> None:
        received = now(self._node)
        self._note_rejection(add(message, received))
        self._note_stamp(message.header.stamp, received)

    def _note_stamp(self, stamp: Time, received: float) -> None:
        self._newest = time_message(received) if is_zero(stamp) else stamp
        self._received_at = time.monotonic()

    def _note_rejection(self, accepted: bool) -> None:
        if not accepted:
            self._rejected_at = time.monotonic()
