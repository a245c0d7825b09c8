"""Notices a camera driver that has hung, and sends its last image with ever new stamps."""

from __future__ import annotations

from array import array

from appearance_loc.geometry import Pose

# Some drivers repeat a frame or two to keep up their rate, which does no harm.
MAX_METRES, MAX_RADIANS = 0.25, 0.25


class FrozenCameraDetector:
    """Such an image matches the map perfectly, and would hold the pose while the robot drives."""

    def __init__(self) -> None:
        self._data = array("B")
        self._taken_at: Pose | None = None

    def is_frozen(self, data: array[int], odometry: Pose | None) -> bool:
        """Whether the robot has moved since these very bytes first came."""
        if self._taken_at is None or data != self._data:
            self._data, self._taken_at = data, odometry
        if odometry is None or self._taken_at is None:
            return False
        return not odometry.is_near(self._taken_at, MAX_METRES, MAX_RADIANS)
