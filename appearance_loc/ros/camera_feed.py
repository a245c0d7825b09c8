"""The camera's messages, and why there are none."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeAlias

from builtin_interfaces.msg import Time
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from appearance_loc import frames
from appearance_loc.errors import InputError
from appearance_loc.recordings.images.lens_pair import MAX_SKEW, LensPairing, SideBySide
from appearance_loc.recordings.images.sources import from_message
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.messages import clock_is_published, is_zero, now
from appearance_loc.ros.subscription import MatchingSubscription
from appearance_loc.settings import Settings

ImageMessage: TypeAlias = Image | CompressedImage

RATE_WINDOW = 30  # frames
MIN_PAIRING_DEPTH = 10  # frames by which one lens's topic may run ahead of the other's
# A stamp more seconds than this from the node's clock comes from another clock.
MAX_CLOCK_OFFSET = 10.0


class Capture(NamedTuple):
    """The messages of one frame: the camera's, or the front lens's and the back one's."""

    messages: tuple[ImageMessage, ...]

    @property
    def header(self) -> Header:
        return self.messages[0].header

    @property
    def byte_count(self) -> int:
        return sum(len(message.data) for message in self.messages)

    def image(self) -> frames.Image:
        front, *back = map(from_message, self.messages)
        return SideBySide(front, *back) if back else front


class CameraFeed:
    """Hands each frame to `callback`, one at a time, a zero stamp replaced by `latest_stamp()`."""

    def __init__(
        self,
        node: Node,
        settings: Settings,
        callback: Callable[[Capture], Awaitable[None]],
        latest_stamp: Callable[[], Time],
        depth: int,
    ) -> None:
        self._node = node
        self._callback = callback
        self._latest_stamp = latest_stamp
        self._timeout = settings.node.camera_timeout
        self._arrivals: deque[float] = deque(maxlen=RATE_WINDOW)
        self._age = 0.0
        self._unstamped = self._busy = False
        topics = settings.recording.image_topic, settings.recording.back_image_topic
        group = MutuallyExclusiveCallbackGroup()
        self._lenses = [
            MatchingSubscription(
                node,
                topic,
                (Image, CompressedImage),
                self._receiver(lens),
                depth,
                settings.node.image_reliability,
                group,
            )
            for lens, topic in enumerate(filter(None, topics))
        ]
        if len({lens.topic for lens in self._lenses}) < len(self._lenses):
            raise InputError(f"{self._lenses[0].topic} cannot be both the front and the back lens")
        self._lens_arrivals = [-math.inf] * len(self._lenses)
        self._pairing = LensPairing[ImageMessage](max(depth, MIN_PAIRING_DEPTH))

    def resume(self) -> None:
        for lens in self._lenses:
            lens.resume()

    def pause(self) -> None:
        for lens in self._lenses:
            lens.pause()

    def has_publisher(self) -> bool:
        return any(lens.has_publisher() for lens in self._lenses)

    @property
    def silent(self) -> bool:
        return not self._arrivals or self._is_overdue(self._arrivals[-1])

    @property
    def rate(self) -> float:
        """Recent frames per second of wall time."""
        if self.silent or len(self._arrivals) < 2:
            return 0.0
        return (len(self._arrivals) - 1) / (self._arrivals[-1] - self._arrivals[0])

    def problems(self) -> list[str]:
        found = [self._clock_problem()]
        if self.silent:
            found += self._explain_silence()
        elif self._unstamped:
            found.append("images have zero stamps, so each is paired with the newest transform")
        return [problem for problem in found if problem]

    def _receiver(self, lens: int) -> Callable[[ImageMessage], Awaitable[None]]:
        """rclpy awaits only a real coroutine function, and not in every version a partial one."""

        async def receive(message: ImageMessage) -> None:
            for messages in self._completed_by(lens, message):
                self._arrivals.append(self._lens_arrivals[lens])
                self._busy = True
                await self._callback(Capture(messages))
                self._busy = False

        return receive

    def _completed_by(self, lens: int, message: ImageMessage) -> Sequence[tuple[ImageMessage, ...]]:
        self._lens_arrivals[lens] = time.monotonic()
        self._unstamped = is_zero(message.header.stamp)
        if self._unstamped:
            message.header.stamp = self._latest_stamp()
        stamp = stamp_of(message.header.stamp)
        self._age = now(self._node) - stamp
        return self._pairing.add(lens, stamp, message) if len(self._lenses) > 1 else [(message,)]

    def _is_overdue(self, arrival: float) -> bool:
        return time.monotonic() - arrival > self._timeout

    def _explain_silence(self) -> list[str]:
        if self._busy:
            return [f"one frame has taken over {self._timeout:g} s"]
        lenses = zip(self._lenses, self._lens_arrivals, strict=True)
        return [lens.explain_silence() for lens, last in lenses if self._is_overdue(last)] or [
            f"the two lenses' stamps are over {MAX_SKEW} s apart;"
            " have the driver stamp both by one clock"
        ]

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
