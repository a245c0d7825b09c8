"""Inputs out of order: late images, restarted clocks, and transforms that follow their image."""

from __future__ import annotations

import time
from collections.abc import Callable
from enum import Enum, auto

from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import jumped_back
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.ros.worker import Worker

# A very short bag loops without a large jump back. More late frames than this are a restart too.
MAX_LATE_IN_A_ROW = 3
# The first timeout is short, since the robot may have no such transform at all.
FIRST_TIMEOUT, TIMEOUT = 0.2, 1.0
POLL_PERIOD = 0.003


class Order(Enum):
    NEXT = auto()
    REPEATED = auto()
    LATE = auto()
    RESTART = auto()


class FrameOrder:
    def __init__(self) -> None:
        self._newest = float("-inf")
        self._late_in_a_row = 0

    def classify(self, stamp: float) -> Order:
        if stamp == self._newest:
            return Order.REPEATED
        behind = stamp < self._newest
        slightly = behind and not jumped_back(self._newest, stamp)
        if slightly and self._late_in_a_row < MAX_LATE_IN_A_ROW:
            self._late_in_a_row += 1
            return Order.LATE
        self._newest, self._late_in_a_row = stamp, 0
        return Order.RESTART if behind else Order.NEXT


class WaitingLookup:
    """Waits for a transform. After one timeout it no longer waits, until that transform arrives.

    Attributes:
        missing: Why the last lookup failed, or "".
    """

    def __init__(self, worker: Worker) -> None:
        self.missing = ""
        self._worker = worker
        self._timeout = FIRST_TIMEOUT
        self._timed_out_at: float | None = None

    async def at(self, stamp: float, look_up: Callable[[float], Pose]) -> Pose | None:
        worth_waiting = self._timed_out_at is None or not _is_pending(look_up, self._timed_out_at)
        deadline = time.monotonic() + self._timeout * worth_waiting
        self._timeout = TIMEOUT
        while True:
            try:
                pose = look_up(stamp)
            except MissingTransformError as error:
                if error.pending and time.monotonic() < deadline:
                    await self._worker.sleep(POLL_PERIOD)
                    continue
                self.missing = str(error)
                # Keep the stamp recent: a publisher that starts later never covers an old one.
                if worth_waiting or abs(stamp - (self._timed_out_at or 0.0)) > TIMEOUT:
                    self._timed_out_at = stamp
                return None
            self.missing, self._timed_out_at = "", None
            return pose

    def on_restart(self) -> None:
        self._timed_out_at = None


def _is_pending(look_up: Callable[[float], Pose], stamp: float) -> bool:
    try:
        look_up(stamp)
    except MissingTransformError as error:
        return error.pending
    return False
