"""The last metre or so of motion, as the camera saw it and as the wheels told it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.geometry import wrap_angle
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.rig import Rig
from appearance_loc.localization.trail import Trail

LENGTH, TURN = 1.2, 2.0  # metres and radians that are compared, whichever ends first
# What the two may differ by, besides the odometry's drift. In all it stays below 0.5 m and 10
# degrees, so that a fault shows before it makes a pose wrong.
LENGTH_SLACK, SIDEWAYS_SLACK = 0.12, 0.04  # metres
TURN_SLACK, COURSE_SLACK = math.radians(2.5), math.radians(4.5)
LONGEST_DRIFTING_TURN = 0.7  # radians
LEVER_SLACK = 0.15  # metres by which the camera's place on the robot may be wrong
STILL, STILL_TURN = 0.03, math.radians(1)
STILL_SHARE = 0.2  # of the wheels' motion; a camera that shows less is still
REST_SECONDS = 1.0


@dataclass(frozen=True)
class Stretch:
    """The motion from each of n recent frames, oldest first, to the latest one.

    Attributes:
        seen, told: (n,) `Trail.chords` of the camera and of the wheels.
        seen_turns, told_turns: (n,) radians.
        ages: (n,) seconds.
        drift: The odometry's relative standard error.
        noise: Metres that the camera's positions are good to.
    """

    seen: Floats
    seen_turns: Floats
    told: Floats
    told_turns: Floats
    ages: Floats
    drift: float
    noise: float

    @classmethod
    def of(
        cls, camera: Trail, wheels: Trail, rig: Rig, drift: float, noise: float
    ) -> Stretch | None:
        """None unless both trails share two frames."""
        times = camera.times[wheels.spans(camera.times - rig.delay)]
        if len(times) < 2:
            return None
        now = np.full(len(times), times[-1])
        seen, seen_turns = camera.chords(times, now, rig.mast)
        told, told_turns = wheels.chords(times - rig.delay, now - rig.delay)
        beyond = np.maximum(np.abs(seen), np.abs(told)) > LENGTH
        beyond |= np.maximum(np.abs(seen_turns), np.abs(told_turns)) > TURN
        kept = slice(np.flatnonzero(beyond).max(initial=0), None)
        ages = times[-1] - times[kept]
        return cls(seen[kept], seen_turns[kept], told[kept], told_turns[kept], ages, drift, noise)

    @cached_property
    def driven(self) -> float:
        return float(np.abs(self.seen).max())

    @cached_property
    def knocked(self) -> bool:
        """Whether the camera turned between two frames, and the wheels did not."""
        seen, told = np.diff(self.seen_turns), np.diff(self.told_turns)
        return bool(np.any(np.abs(seen - told) > TURN_SLACK + self.noise + np.abs(told)))

    @cached_property
    def gap(self) -> float:
        """Metres by which the two differ in length, at most."""
        return float(np.abs(np.abs(self.seen) - np.abs(self.told)).max())

    @cached_property
    def mount_turn(self) -> float:
        """The turn of the camera on its mount that would bring the two in line."""
        return float(np.angle(np.vdot(self.seen, self.told)))

    @cached_property
    def at_rest(self) -> bool:
        moved = np.maximum(np.abs(self.seen), np.abs(self.told)) > STILL
        moved |= np.maximum(np.abs(self.seen_turns), np.abs(self.told_turns)) > STILL_TURN
        return bool(self.ages[moved].min(initial=math.inf) > REST_SECONDS)

    def fault(self, mount_turn: float) -> Reason | None:
        """What is wrong, for a camera that is known to be turned by `mount_turn`."""
        if self._stall:
            return self._stall
        turned_more = self._turned & (np.abs(self.seen_turns) > np.abs(self.told_turns))
        if np.any(self._aside(mount_turn) | turned_more):
            return Reason.TURNED
        # Wheels that skid overstate a turn, but the camera still travels the way that it faces.
        return Reason.SLIPPING if self._turned.any() else None

    @cached_property
    def _stall(self) -> Reason | None:
        """A fault that no turn of the camera explains."""
        seen, told = np.abs(self.seen), np.abs(self.told)
        too_far = np.abs(seen - told) > LENGTH_SLACK + 2 * self.drift * told + self._slack
        still = seen < STILL + STILL_SHARE * told
        still &= np.abs(self.seen_turns) < STILL_TURN + STILL_SHARE * np.abs(self.told_turns)
        if np.any((too_far | self._turned) & still):
            return Reason.FROZEN
        return Reason.SLIPPING if too_far.any() else None

    @cached_property
    def _slack(self) -> Floats:
        return self.noise + LEVER_SLACK * np.abs(self.told_turns)

    @cached_property
    def _turned(self) -> Mask:
        drifting = (
            np.minimum(np.abs(self.told_turns), LONGEST_DRIFTING_TURN) + np.abs(self.told) / 4
        )
        slack = TURN_SLACK + self.noise / 4 + self.drift * drifting
        return np.abs(self.seen_turns - self.told_turns) > slack

    def _aside(self, mount_turn: float) -> Mask:
        course = np.abs(wrap_angle(np.angle(self.told * self.seen.conj()) - mount_turn))
        sideways = (course - COURSE_SLACK) * np.minimum(np.abs(self.seen), np.abs(self.told))
        return sideways > SIDEWAYS_SLACK + self._slack
