"""The camera's clock against the robot's, as far as the arrival of its images shows it."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Sequence

from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Reason
from appearance_loc.ros.camera_feed import MAX_CLOCK_OFFSET

WINDOW = 5  # frames; their median passes over a wild stamp, or an image that overtakes its tf
JITTER = 0.3  # seconds
USUAL_LATENCY = 0.4  # seconds, at most
# Metres and radians between camera and wheels that the tracker cannot overlook.
EVIDENT = 0.4, math.radians(12)
DISAGREEMENTS = Reason.FROZEN, Reason.TURNED, Reason.LATE, Reason.SLIPPING


class CameraClock:
    """No image is taken after it has arrived, so a clock that is ahead can be set right at once.

    It has to be: the odometry for such stamps does not exist yet. Old stamps may be true ones on a
    slow link, so they are left to the tracker, which measures any delay against the wheels.

    Attributes:
        lead: Seconds to take off each stamp.
    """

    def __init__(self) -> None:
        self.lead = 0.0
        self._leads: deque[float] = deque(maxlen=WINDOW)
        self._ages: deque[float] = deque(maxlen=WINDOW)
        self.start_over()

    def start_over(self) -> None:
        """A new tracker has yet to test the stamps."""
        self._tested = False
        self._first_motion: Pose | None = None

    def update(self, stamp: float, delay: float, clocks: Sequence[float]) -> bool:
        """Whether `lead` has changed, after an image that is known to be stamped `delay` late.

        `clocks` are the node's time and the odometry's. The camera need agree with only one.
        """
        self._leads.append(stamp - delay - max(clocks))
        self._ages.append(min(clocks) - max(stamp, stamp - delay))
        lead = statistics.median_low(self._leads)
        if not 0 < lead < MAX_CLOCK_OFFSET:
            lead = 0.0
        if abs(lead - self.lead) <= JITTER:
            return False
        self.lead = lead
        return True

    def doubt(self, motion: Pose | None, reason: Reason | None) -> float:
        """Metres by which the last frame's pose may be off, if its stamp is old and untested.

        `motion` is the odometry's from that stamp to the image's arrival. At a steady speed the
        tracker cannot see a delay, so stamps are tested once it stays ok while `motion` changes.
        """
        self._tested &= reason not in DISAGREEMENTS
        if reason or motion is None:
            self._first_motion = None
        elif self._first_motion is None:
            self._first_motion = motion
        else:
            self._tested |= not self._first_motion.is_near(motion, *EVIDENT)
        untested = self._ages[-1] > USUAL_LATENCY and not self._tested
        return math.hypot(motion.x, motion.y) if motion and untested else 0.0

    def problem(self) -> str:
        if self.lead:
            return (
                f"the camera's clock is {self.lead:.1f} s ahead, which is corrected for:"
                " synchronize it, or set camera_delay"
            )
        age = statistics.median_low(self._ages or [0.0])
        if age > USUAL_LATENCY:
            return (
                f"images are {age:.1f} s old when they arrive: check the camera's link and its"
                " clock, or set camera_delay"
            )
        return ""
