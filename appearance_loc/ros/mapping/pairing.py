"""Holds images until their poses have arrived."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress

from appearance_loc.frames import Frame
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.ros.camera_feed import Capture

REPORT_AFTER = 1.0
TIMEOUT = 10.0
MAX_WAITING_BYTES = 256 << 20


class Pairing:
    """Poses may come before or after their images, and images in any order.

    Attributes:
        dropped: How many images never got a pose.
        missing_pose, missing_mount: Why the last lookup of each failed, or "".
    """

    def __init__(self, history: RobotHistory) -> None:
        self.dropped = 0
        self.missing_pose = self.missing_mount = ""
        self._history = history
        self._waiting: list[tuple[float, Capture]] = []

    def add(self, capture: Capture) -> None:
        self._waiting.append((time.monotonic(), capture))
        if sum(each.byte_count for _, each in self._waiting) > MAX_WAITING_BYTES:
            self._thin_out()

    def ready(self) -> Iterator[tuple[Capture, Frame]]:
        """The images whose poses are known by now."""
        waiting, self._waiting = self._waiting, []
        for arrival, capture in waiting:
            try:
                frame = self._frame(capture)
            except MissingTransformError as error:
                waited = time.monotonic() - arrival
                if waited > REPORT_AFTER or not error.pending:
                    self.missing_pose = str(error)
                if error.pending and waited < TIMEOUT:
                    self._waiting.append((arrival, capture))
                else:
                    self.dropped += 1
            else:
                self.missing_pose = ""
                yield capture, frame

    def _thin_out(self) -> None:
        """Drop the image that leaves the smallest gap, but not the oldest, whose pose is due."""
        stamps = [stamp_of(capture.header.stamp) for _, capture in self._waiting]
        inner = range(1, len(stamps) - 1)
        del self._waiting[min(inner, key=lambda i: abs(stamps[i + 1] - stamps[i - 1]), default=-1)]
        self.dropped += 1

    def _frame(self, capture: Capture) -> Frame:
        stamp = stamp_of(capture.header.stamp)
        pose = self._history.pose(stamp)
        odometry = mount = None
        with suppress(MissingTransformError):
            odometry = self._history.odometry(stamp)
        try:
            mount, self.missing_mount = self._history.mount(capture.header.frame_id, stamp), ""
        except MissingTransformError as error:
            self.missing_mount = str(error)
        return Frame(capture.image(), stamp=stamp, pose=pose, odometry=odometry, mount=mount)
