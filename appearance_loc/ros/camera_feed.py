"""The camera's messages, and why there are none."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.messages import clock_is_published, is_zero, now
from appearance_loc.ros.subscription import MatchingSubscription
from appearance_loc.settings import Settings

ImageMessage: TypeAlias = Image | CompressedImage

IMAGE_TIMEOUT = 2.0  # seconds
RATE_WINDOW = 30  # frames
# A stamp more seconds than this from the node's clock comes from another clock.
MAX_CLOCK_OFFSET = 10.0


class CameraFeed:
    """Hands each image to the async `callback`, a zero stamp replaced by `latest_stamp()`."""

    def __init__(
        self,
        node: Node,
        settings: Settings,
        callback: Callable[[ImageMessage], Any],
        latest_stamp: Callable[[], Any],
        depth: int,
    ) -> None:
        self._node = node
        self._callback = callback
        self._latest_stamp = latest_stamp
        self._arrivals: deque[float] = deque(maxlen=RATE_WINDOW)
        self._age = 0.0
        self._unstamped = False
        self.subscription = MatchingSubscription(
            node,
            str(settings.recording.image_topic),
            (Image, CompressedImage),
            self._receive,
            depth,
            settings.node.image_reliability,
        )

    @property
    def silent(self) -> bool:
        return not self._arrivals or time.monotonic() - self._arrivals[-1] > IMAGE_TIMEOUT

    @property
    def rate(self) -> float:
        """Recent frames per second of wall time."""
        if self.silent or len(self._arrivals) < 2:
            return 0.0
        return (len(self._arrivals) - 1) / (self._arrivals[-1] - self._arrivals[0])

    def problems(self) -> list[str]:
        found = [self._clock_problem()]
        if self.silent:
            found.append(self.subscription.explain_silence())
        elif self._unstamped:
            found.append("images have zero stamps, so each is paired with the newest transform")
        return [problem for problem in found if problem]

    async def _receive(self, message: ImageMessage) -> None:
        self._arrivals.append(time.monotonic())
        self._unstamped = is_zero(message.header.stamp)
        if self._unstamped:
            message.header.stamp = self._latest_stamp()
        self._age = now(self._node) - stamp_of(message.header.stamp)
        await self._callback(message)

    def _clock_problem(self) -> str | None:
        simulated = self._node.get_parameter("use_sim_time").value
        has_clock = clock_is_published(self._node)
        if simulated and not has_clock:
            return "use_sim_time is true, but nothing publishes /clock"
        if self.silent or abs(self._age) < MAX_CLOCK_OFFSET:
            return None
        gap = f"image stamps are {abs(self._age):.0f} s from this node's clock"
        if simulated:
            return f"{gap}: use_sim_time is true, but the camera does not follow /clock"
        if has_clock:
            return f"{gap}: /clock is published, but use_sim_time is false"
        return f"{gap}: play a bag with --clock and set use_sim_time, or synchronize the computers"
