"""Holds images until their poses and odometry have arrived."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.ros.camera_feed import Capture

REPORT_AFTER = 1.0
TIMEOUT = 10.0
MAX_WAITING_BYTES = 256 << 20


class Source:
    """Outside poses or odometry. A robot may lack either, and either may start late or stop.

    Attributes:
        frames: How many frames it has given a pose.
        missing: Why the last image got none, or "".
    """

    def __init__(self, lookup: Callable[[float | None], Pose]) -> None:
        self.lookup = lookup
        self.frames = 0
        self.missing = ""
        self._stopped_at: Pose | None = None

    def is_running(self) -> bool:
        """Whether it has been heard, and has moved on since it last let an image time out."""
        return self._latest() not in (None, self._stopped_at)

    def note_timeout(self) -> None:
        self._stopped_at = self._latest()

    def _latest(self) -> Pose | None:
        try:
            return self.lookup(None)
        except MissingTransformError:
            return None


@dataclass
class Waiting:
    """An image, and what each source has said about its stamp so far."""

    capture: Capture
    arrival: float
    known: dict[Source, Pose] = field(default_factory=dict)

    @property
    def stamp(self) -> float:
        return stamp_of(self.capture.header.stamp)


class Pairing:
    """Poses may come before or after their images, and images in any order.

    An image needs an outside pose or odometry. It waits for the other only while that is running.

    Attributes:
        dropped: How many images never got either.
        unpaired: Whether the last image was one of those, or has waited long for both.
        missing_mount: Why the last lookup of the camera's mount failed, or "".
    """

    def __init__(self, history: RobotHistory, clock: Callable[[], float] = time.monotonic) -> None:
        self.poses, self.odometry = Source(history.pose), Source(history.odometry)
        self.dropped = 0
        self.unpaired = False
        self.missing_mount = ""
        self._history = history
        self._clock = clock
        self._waiting: list[Waiting] = []

    def add(self, capture: Capture) -> None:
        self._waiting.append(Waiting(capture, self._clock()))
        if sum(each.capture.byte_count for each in self._waiting) > MAX_WAITING_BYTES:
            self._thin_out()

    def ready(self, flush: bool = False) -> Iterator[tuple[Capture, Frame]]:
        """The images that have all they will get. With `flush`, all that have anything."""
        waiting, self._waiting = self._waiting, []
        # No frame overtakes another: in a recording, a step back in time starts a new lap.
        held = False
        for image in waiting:
            pending = self._look_up(image)
            if not image.known:
                if pending:
                    self._waiting.append(image)
                else:
                    self.dropped += 1
            elif not flush and (held or any(source.is_running() for source in pending)):
                self._waiting.append(image)
                held = True
            else:
                self._drop_before(image.stamp)
                yield image.capture, self._frame(image)

    def _look_up(self, image: Waiting) -> list[Source]:
        """Adds to what is known of `image`. Returns the sources that may yet answer in time."""
        waited = self._clock() - image.arrival
        errors = {}
        for source in (self.poses, self.odometry):
            try:
                if source not in image.known:
                    image.known[source], source.missing = source.lookup(image.stamp), ""
            except MissingTransformError as error:
                errors[source] = error
        pending = [source for source, error in errors.items() if error.pending]
        if waited > TIMEOUT:
            for source in pending:
                source.note_timeout()
            pending = []
        for source, cause in errors.items():
            if waited > REPORT_AFTER or source not in pending or not source.is_running():
                source.missing = str(cause)
        if image.known or waited > REPORT_AFTER or not pending:
            self.unpaired = not image.known
        return pending

    def _drop_before(self, stamp: float) -> None:
        """Images from before the robot was first heard would be reported until they time out."""
        kept = [image for image in self._waiting if image.stamp >= stamp]
        self.dropped += len(self._waiting) - len(kept)
        self._waiting = kept

    def _thin_out(self) -> None:
        """Drop the image that leaves the smallest gap, but not the oldest, whose pose is due."""
        stamps = [image.stamp for image in self._waiting]
        inner = range(1, len(stamps) - 1)
        del self._waiting[min(inner, key=lambda i: abs(stamps[i + 1] - stamps[i - 1]), default=-1)]
        self.dropped += 1

    def _frame(self, image: Waiting) -> Frame:
        camera, mount = image.capture.header.frame_id, None
        try:
            mount, self.missing_mount = self._history.mount(camera, image.stamp), ""
        except MissingTransformError as error:
            self.missing_mount = str(error)
        for source in image.known:
            source.frames += 1
        return Frame(
            image.capture.image(),
            stamp=image.stamp,
            pose=image.known.get(self.poses),
            odometry=image.known.get(self.odometry),
            mount=mount,
        )
