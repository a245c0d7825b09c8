"""The transform map->odom."""

from __future__ import annotations

import math
import time
from collections import deque

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import in_step, jumped_back, stamp_of
from appearance_loc.recordings.tf.tree import frame_name
from appearance_loc.ros.camera_feed import MAX_CLOCK_OFFSET
from appearance_loc.ros.messages import TF_QOS, now, shifted, time_message, transform_message
from appearance_loc.ros.worker import every
from appearance_loc.settings import Settings

MIN_STAMP_STEP = 1e-6  # tf2 refuses a repeated stamp.
# To tell this node's own transforms from those of another source.
REMEMBERED_STAMPS = 2000
OTHER_SOURCE_TIMEOUT = 3.0


class MapToOdom:
    """Broadcasts map->odom while frames confirm it, with stamps that never step back.

    Like AMCL, it sends it for each frame, `transform_tolerance` ahead of that frame. Between
    frames, a timer keeps it half of that ahead of the clock, so "now" can still be looked up.
    It expires `camera_timeout` after the last update, by the node's clock: a paused bag does not
    count, and neither does the time that the frame itself took.
    """

    def __init__(self, node: Node, settings: Settings) -> None:
        self.active = False
        self._pose: Pose | None = None
        self._node = node
        self._parent = settings.recording.global_frame_id
        self._child = settings.recording.odom_frame_id
        self._enabled = settings.node.tf_broadcast
        self._tolerance = settings.node.transform_tolerance
        self._timeout = settings.node.camera_timeout
        self._updated_at = -math.inf
        self._camera_clock_offset = 0.0
        self._newest = -math.inf
        self._sent: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_STAMPS)
        self._other_parent, self._other_source_until = "", -math.inf
        self._clock = self._clock_before_restart = -math.inf
        if self._enabled:
            self._publisher = node.create_publisher(TFMessage, "/tf", TF_QOS)
            every(node, min(max(self._tolerance / 4, 0.02), 0.1), self._keep_alive)

    def forget(self) -> None:
        """Stop, and let the stamps start afresh, as after a change of map or a restart."""
        self._pose, self._newest = None, -math.inf

    def stop(self) -> None:
        """Stop broadcasting until the next update."""
        self._pose = None

    def update(self, pose: Pose, stamp: Time) -> None:
        """`pose` is the odometry frame's in the map, going by the image taken at `stamp`."""
        taken, clock = stamp_of(stamp), self._read_clock()
        # Skip a frame from before a restart. With its stamp in the cache, tf2 would refuse the
        # following transforms as too old.
        if jumped_back(taken, clock) and in_step(taken, self._clock_before_restart):
            return
        self._pose, self._updated_at = pose, clock
        offset = taken - clock
        self._camera_clock_offset = offset if abs(offset) > MAX_CLOCK_OFFSET else 0.0
        ahead = shifted(stamp, self._tolerance)
        behind_by = self._newest - stamp_of(ahead)
        if 0 <= behind_by < MAX_CLOCK_OFFSET:  # The timer has already sent a later stamp.
            ahead = shifted(ahead, behind_by + MIN_STAMP_STEP)
        self._send(ahead)

    def check_source(self, transform: TransformStamped, static: bool) -> None:
        """Notice a transform to the odometry frame that this node did not send."""
        if self._enabled and (static or _signature(transform) not in self._sent):
            until = math.inf if static else time.monotonic() + OTHER_SOURCE_TIMEOUT
            self._other_source_until = max(self._other_source_until, until)
            self._other_parent = frame_name(transform.header.frame_id)

    def problems(self) -> list[str]:
        if time.monotonic() > self._other_source_until:
            return []
        if self._has_other_parent():
            return [
                f"{self._parent} -> {self._child} is not published, since {self._child} already has"
                f" the parent {self._other_parent}: make {self._child} the root of the robot's tf"
                " tree, or set tf_broadcast to false"
            ]
        return [
            f"another source publishes {self._parent} -> {self._child} too: stop it, replay bags"
            " through the launch argument bag, or set tf_broadcast to false"
        ]

    def _has_other_parent(self) -> bool:
        """A frame has one parent. A second would tear the robot's own tree apart."""
        return self._other_parent != self._parent and time.monotonic() <= self._other_source_until

    def _read_clock(self) -> float:
        earlier, self._clock = self._clock, now(self._node)
        if jumped_back(earlier, self._clock):
            self._clock_before_restart = earlier
        return self._clock

    def _keep_alive(self) -> None:
        clock = self._read_clock()
        if clock > self._updated_at + self._timeout or jumped_back(self._updated_at, clock):
            self.stop()
        ahead = clock + self._camera_clock_offset + self._tolerance / 2
        if ahead > self._newest + MIN_STAMP_STEP:
            self._send(time_message(ahead))

    def _send(self, stamp: Time) -> None:
        if self._pose is None or not (self._enabled and self.active) or self._has_other_parent():
            return
        self._newest = stamp_of(stamp)
        transform = TransformStamped(
            header=Header(stamp=stamp, frame_id=self._parent),
            child_frame_id=self._child,
            transform=transform_message(self._pose),
        )
        self._sent.append(_signature(transform))
        self._publisher.publish(TFMessage(transforms=[transform]))


def _signature(transform: TransformStamped) -> tuple[float, float]:
    """The stamp alone will not do: a replayed map->odom may have come from the same images."""
    return stamp_of(transform.header.stamp), transform.transform.translation.x
