"""Inputs that arrive out of step: late or restarted images, and transforms behind their image."""

from __future__ import annotations

import time
from collections.abc import Callable
from enum import Enum, auto

from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import jumped_back
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.ros.worker import Worker

# A bag too short for its stamps to jump back far shows its new lap by staying behind.
MAX_LATE_IN_A_ROW = 3


# The first wait is short, since the robot may have no such transform at all.
FIRST_WAIT, LATER_WAIT = 0.2, 1.0
POLL_PERIOD = 0.003


class Order(Enum):
    NEXT = auto()
    LATE = auto()
    RESTART = auto()


class FrameOrder:
    def __init__(self) -> None:
        self._newest = float("-inf")
        self._late_in_a_row = 0

    def place(self, stamp: float) -> Order:
        behind = stamp < self._newest
        slightly = behind and not jumped_back(self._newest, stamp)
        if slightly and self._late_in_a_row < MAX_LATE_IN_A_ROW:
            self._late_in_a_row += 1
            return Order.LATE
        self._newest, self._late_in_a_row = stamp, 0
        return Order.RESTART if behind else Order.NEXT


class PatientLookup:
    """Waits in vain only once: then not again, until a recent one has come after all.

    Attributes:
        missing: Why the last lookup failed, or "".
    """

    def __init__(self, worker: Worker) -> None:
        self.missing = ""
        self._worker = worker
        self._wait = FIRST_WAIT
        self._overdue: float | None = None

    async def at(self, stamp: float, look_up: Callable[[float], Pose]) -> Pose | None:
        worth_waiting = self._overdue is None or not _is_pending(look_up, self._overdue)
        deadline = time.monotonic() + self._wait * worth_waiting
        self._wait = LATER_WAIT
        while True:
            try:
                pose = look_up(stamp)
            except MissingTransformError as error:
                if error.pending and time.monotonic() < deadline:
                    await self._worker.sleep(POLL_PERIOD)
                    continue
                self.missing = str(error)
                # A transform that starts later never reaches back to an old stamp.
                if worth_waiting or abs(stamp - (self._overdue or 0.0)) > LATER_WAIT:
                    self._overdue = stamp
                return None
            self.missing, self._overdue = "", None
            return pose

    def start_lap(self) -> None:
        self._overdue = None


def _is_pending(look_up: Callable[[float], Pose], stamp: float) -> bool:
    try:
        look_up(stamp)
    except MissingTransformError as error:
        return error.pending
    return False
