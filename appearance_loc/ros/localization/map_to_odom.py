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
from appearance_loc.recordings.stamps import RESTART_SECONDS, jumped_back, stamp_of
from appearance_loc.ros.camera_feed import CLOCK_AGREEMENT
from appearance_loc.ros.messages import TF_QOS, now, shifted, time_message, transform_message
from appearance_loc.ros.worker import every
from appearance_loc.settings import Settings

TICK = 1e-6
REMEMBERED_STAMPS = 2000
RIVAL_MEMORY = 3.0


class Correction:
    """Broadcasts the last good map->odom, with stamps that never step back.

    Like AMCL, it sends it for each frame, `transform_tolerance` ahead of that frame. When frames
    stop or lag, a timer keeps it half of that ahead of the clock, so "now" can still be looked up.
    """

    def __init__(self, node: Node, settings: Settings) -> None:
        self.pose: Pose | None = None
        self.active = False
        self._node = node
        self._parent = settings.recording.global_frame_id
        self._child = settings.recording.odom_frame_id
        self._enabled = settings.node.tf_broadcast
        self._lead = settings.node.transform_tolerance
        self._camera_clock_offset = 0.0
        self._newest = -math.inf
        self._sent: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_STAMPS)
        self._rival_until = -math.inf
        self._clock = self._lap_end = -math.inf
        if self._enabled:
            self._publisher = node.create_publisher(TFMessage, "/tf", TF_QOS)
            every(node, min(max(self._lead / 4, 0.02), 0.1), self._keep_alive)

    def forget(self) -> None:
        """Stop broadcasting: one of the two frames is no longer what it was."""
        self.pose, self._newest = None, -math.inf

    def send_for_frame(self, stamp: Time) -> None:
        taken, clock = stamp_of(stamp), self._read_clock()
        # tf2 has emptied its caches for the new lap. A stamp from the last would jam them.
        if jumped_back(taken, clock) and abs(taken - self._lap_end) < RESTART_SECONDS:
            return
        offset = taken - clock
        self._camera_clock_offset = offset if abs(offset) > CLOCK_AGREEMENT else 0.0
        ahead = shifted(stamp, self._lead)
        behind_by = self._newest - stamp_of(ahead)
        self._send(shifted(ahead, behind_by + TICK) if 0 <= behind_by < CLOCK_AGREEMENT else ahead)

    def overhear(self, transform: TransformStamped, static: bool) -> None:
        """Take note of a parent of the odometry frame that this node did not send."""
        if self._enabled and (static or _signature(transform) not in self._sent):
            until = math.inf if static else time.monotonic() + RIVAL_MEMORY
            self._rival_until = max(self._rival_until, until)

    def problems(self) -> list[str]:
        if time.monotonic() > self._rival_until:
            return []
        return [
            f"another source publishes {self._parent} -> {self._child} too: stop it, replay bags"
            " through the launch argument bag, or set tf_broadcast to false"
        ]

    def _read_clock(self) -> float:
        earlier, self._clock = self._clock, now(self._node)
        if jumped_back(earlier, self._clock):
            self._lap_end = earlier
        return self._clock

    def _keep_alive(self) -> None:
        ahead = self._read_clock() + self._camera_clock_offset + self._lead / 2
        if ahead > self._newest + TICK:
            self._send(time_message(ahead))

    def _send(self, stamp: Time) -> None:
        if self.pose is None or not (self._enabled and self.active):
            return
        self._newest = stamp_of(stamp)
        transform = TransformStamped(
            header=Header(stamp=stamp, frame_id=self._parent),
            child_frame_id=self._child,
            transform=transform_message(self.pose),
        )
        self._sent.append(_signature(transform))
        self._publisher.publish(TFMessage(transforms=[transform]))


def _signature(transform: TransformStamped) -> tuple[float, float]:
    """The stamp alone will not do: a replayed map->odom may have come from the same images."""
    return stamp_of(transform.header.stamp), transform.transform.translation.x
