"""The camera and the wheels check each other.

Over the last metre or so, both must tell the same motion. Three constants may stand between them,
and are measured as the robot drives: a delay, a turn of the camera, and the length of its mast.
What those do not explain is a fault, and no pose is ok until driving has shown that it is gone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.geometry import Pose, Pose3D, wrap_angle
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.rig import UNKNOWN_MAST, Rig
from appearance_loc.localization.trail import Trail
from appearance_loc.localization.wheels import Wheels

STRETCH, STRETCH_TURN = 1.2, 2.0  # metres and radians that are compared, whichever ends first
# What the two may differ by, besides twice the odometry's drift.
LENGTH_SLACK, SIDEWAYS_SLACK, TURN_SLACK = 0.12, 0.05, math.radians(4)
COURSE_SLACK = math.radians(4.5)  # between the directions of travel
LEVER_SLACK = 0.15  # metres by which the camera's place on the robot may be wrong
STILL, STILL_TURN, REST_SECONDS = 0.03, math.radians(1), 1.0
# Metres of agreement that show each fault to be gone.
PROOF = {Reason.FROZEN: 0.15, Reason.TURNED: 0.6, Reason.SLIPPING: 0.0, Reason.LATE: 0.0}
TURN_SETTLES = 3.0  # metres over which a measured turn is averaged

DELAYS = np.arange(-100, 101) / 20  # seconds
SPAN = 0.7  # seconds of motion that each delay is judged by
SPEED_ERROR, TURN_ERROR, RELATIVE_ERROR = 0.04, math.radians(1.5), 0.1  # standard, over SPAN
# In nats: a delay is less likely than none, it may change, and no one glitch decides.
PRIOR_COST, MOST_COST, PLAUSIBLE = 3.0, 6.0, 3.0
WIDEST_DELAY = 0.35  # seconds that the plausible delays may span, for the best one to be taken


@dataclass(frozen=True)
class Stretch:
    """The motion from each of n recent frames, oldest first, to the latest one.

    Attributes:
        seen, told: (n,) x + iy in each frame's own axes, by the camera and by the wheels.
        seen_turns, told_turns: (n,) radians.
        ages: (n,) seconds.
    """

    seen: Floats
    told: Floats
    seen_turns: Floats
    told_turns: Floats
    ages: Floats

    @property
    def turn(self) -> float:
        """The turn of the camera on its mount that would bring the two in line."""
        return float(np.angle(np.vdot(self.seen, self.told)))

    @property
    def camera_still(self) -> Mask:
        return (np.abs(self.seen) < STILL) & (np.abs(self.seen_turns) < STILL_TURN)

    @property
    def at_rest(self) -> bool:
        still = (
            self.camera_still & (np.abs(self.told) < STILL) & (np.abs(self.told_turns) < STILL_TURN)
        )
        return bool(self.ages[~still].min(initial=math.inf) > REST_SECONDS)

    def fault(self, turn: float, drift: float, noise: float) -> Reason | None:
        """For a camera turned by `turn`, whose positions are good to `noise` metres."""
        seen, lengths, turns = np.abs(self.seen), np.abs(self.told), np.abs(self.told_turns)
        slack = noise + LEVER_SLACK * turns
        too_far = np.abs(seen - lengths) > LENGTH_SLACK + 2 * drift * lengths + slack
        turn_slack = TURN_SLACK + noise / 4 + drift * (2 * turns + lengths / 3)
        turned = np.abs(self.seen_turns - self.told_turns) > turn_slack
        course = np.abs(wrap_angle(np.angle(self.told * self.seen.conj()) - turn))
        aside = (course - COURSE_SLACK) * np.minimum(seen, lengths) > SIDEWAYS_SLACK + slack
        if np.any((too_far | turned) & self.camera_still):
            return Reason.FROZEN
        if too_far.any():
            return Reason.SLIPPING
        return Reason.TURNED if np.any(turned | aside) else None


class CrossCheck:
    """Attributes:
    rig: The constants, as far as they are known.
    fault: Why the camera and the wheels are not to be trusted, or None.
    """

    def __init__(self, wheels: Wheels, drift: float) -> None:
        self.rig = Rig()
        self.fault: Reason | None = None
        self._wheels, self._drift, self._camera = wheels, drift, Trail()
        self._costs = np.where(DELAYS == 0, 0, PRIOR_COST)
        self._mast_sums = np.array([0.0, UNKNOWN_MAST**-2])
        self._lasting: Reason | None = None

    def forgive(self) -> None:
        """Drop a fault, as when the user says where the robot is."""
        self._camera.clear()
        self.fault = self._lasting = None

    def interrupt(self) -> None:
        """The images broke off, so the camera's path starts afresh. A fault stays."""
        self._camera.clear()

    def update(self, camera: Pose3D, noise: float) -> None:
        """`camera` is in a frame that never jumps, and good to `noise` metres."""
        self._camera.add(self._wheels.time, camera.planar, camera.lean)
        if not len(self._wheels.trail) or len(self._camera) < 2:
            return
        in_step = self._measure_delay(noise)
        if (stretch := self._stretch()) is not None:
            self._judge(stretch, noise)
            if self._lasting is None:
                self._measure_mast(stretch)
        self.fault = self._lasting or (None if in_step else Reason.LATE)

    def catching_up(self, mount: Pose) -> Pose:
        """The base's motion from the frame's exposure to its stamp."""
        time, delay = self._wheels.time, self.rig.delay
        if delay > 0:
            step = self._wheels.trail.motion(time - delay, time)
        else:  # The wheels have not got there yet, but the camera has passed that place.
            step = self._camera.motion(time, time + delay)
            mount = mount._replace(yaw=mount.yaw + self.rig.turn)
        return mount.compose(step).compose(mount.inverse()) if step else Pose()

    def _stretch(self) -> Stretch | None:
        times = self._camera.times[self._wheels.trail.spans(self._camera.times - self.rig.delay)]
        if len(times) < 2:
            return None
        seen, seen_turns = _to_the_last(*self._camera.at(times, self.rig.mast))
        told, told_turns = _to_the_last(*self._wheels.trail.at(times - self.rig.delay))
        beyond = np.maximum(np.abs(seen), np.abs(told)) > STRETCH
        beyond |= np.maximum(np.abs(seen_turns), np.abs(told_turns)) > STRETCH_TURN
        first = np.flatnonzero(beyond).max(initial=0)
        parts = seen, told, seen_turns, told_turns, times[-1] - times
        return Stretch(*(each[first:] for each in parts))

    def _judge(self, stretch: Stretch, noise: float) -> None:
        fault, driven = stretch.fault(self.rig.turn, self._drift, noise), abs(stretch.seen[0])
        measurable = driven > PROOF[Reason.TURNED] and (fault is Reason.TURNED or self.rig.turn)
        if measurable and stretch.fault(stretch.turn, self._drift, noise) is None:
            gain = 1.0 if fault else min(abs(stretch.told[-2]) / TURN_SETTLES, 1.0)
            turn = wrap_angle(self.rig.turn + gain * wrap_angle(stretch.turn - self.rig.turn))
            self.rig, fault = replace(self.rig, turn=turn * (abs(turn) > TURN_SLACK)), None
        if fault and self._wheels.stamps_stuck:
            self._lasting = Reason.LATE
        elif fault is Reason.SLIPPING and stretch.at_rest:
            self.forgive()  # It was carried or pushed, and the camera has followed.
        elif fault or (self._lasting and driven >= PROOF[self._lasting]):
            self._lasting = fault

    def _measure_delay(self, noise: float) -> bool:
        """Weigh each of DELAYS by the latest motion. Returns if the one in use is plausible."""
        wheels, now = self._wheels.trail, self._wheels.time
        camera_times = now + np.minimum(DELAYS, 0) - np.array([[SPAN], [0]])
        wheel_times = camera_times - DELAYS
        (seen, seen_turns), (told, told_turns) = (
            np.diff(each, axis=1)[:, 0]
            for each in (self._camera.at(camera_times, self.rig.mast), wheels.at(wheel_times))
        )
        lengths, turns = np.abs([seen, told]), np.array([seen_turns, told_turns]).real
        length_error = SPEED_ERROR + noise / 2 + RELATIVE_ERROR * lengths.max(axis=0)
        turn_error = TURN_ERROR + noise / 8 + RELATIVE_ERROR * np.abs(turns).max(axis=0)
        squares = (np.diff(lengths, axis=0) / length_error) ** 2 + (
            np.diff(turns, axis=0) / turn_error
        ) ** 2
        costs, current = (
            np.minimum(squares[0] / 2, MOST_COST),
            int(np.argmax(self.rig.delay == DELAYS)),
        )
        known = self._camera.spans(camera_times[0]) & wheels.spans(wheel_times[0])
        if known[current]:
            share = min((now - self._camera.times[-2]) / SPAN, 1.0)
            self._costs = self._costs + share * np.where(known, costs, costs[current])
            self._costs = np.minimum(self._costs - self._costs.min(), MOST_COST)
        if self._costs[current] < PLAUSIBLE:
            return True
        if np.ptp(DELAYS[self._costs < PLAUSIBLE]) > WIDEST_DELAY:
            return False
        self.rig = replace(self.rig, delay=float(DELAYS[self._costs.argmin()]))
        return True

    def _measure_mast(self, stretch: Stretch) -> None:
        """Least squares, of what the camera moved beyond the wheels on how its lean changed."""
        if self.rig.delay < 0:
            return
        leans, heading = self._camera.leans, np.exp(1j * self._camera.yaws[-2])
        swayed, told = leans[-1] - leans[-2], stretch.told[-2] * np.exp(-1j * self.rig.turn)
        beyond = self._camera.places[-1] - self._camera.places[-2] - told * heading
        variance = (STILL / 3 + self._drift * abs(told)) ** 2
        self._mast_sums += (
            np.array([(beyond * swayed.conjugate()).real, abs(swayed) ** 2]) / variance
        )
        length, uncertainty = self._mast_sums[0] / self._mast_sums[1], 1 / self._mast_sums[1]
        significant = length**2 > 9 * uncertainty
        self.rig = replace(
            self.rig, mast=float(length * significant), mast_variance=float(uncertainty)
        )


def _to_the_last(places: Floats, yaws: Floats) -> tuple[Floats, Floats]:
    return (places[-1] - places) * np.exp(-1j * yaws), yaws[-1] - yaws
