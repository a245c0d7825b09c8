"""The camera and the wheels check each other.

Over the last metre or so, both must tell the same motion. Three constants may stand between them,
and are measured as the robot drives: a delay, a turn of the camera, and the length of its mast.
What those do not explain is a fault, and no pose is ok until driving has shown that it is gone.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, Pose3D, difference, wrap_angle
from appearance_loc.localization.delay_filter import DelayFilter
from appearance_loc.localization.error_model import POSITION, radius
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.localization.reckoning import Reckoning
from appearance_loc.localization.rig import UNKNOWN_MAST, Rig
from appearance_loc.localization.stretch import COURSE_SLACK, LENGTH, Stretch
from appearance_loc.localization.track import Measurement, Motion, Track
from appearance_loc.localization.trail import CameraTrail, Trail
from appearance_loc.localization.verdict import DOUBT, spread
from appearance_loc.localization.wheels import Wheels
from appearance_loc.settings.localization import LocalizationSettings

# Metres of agreement that show each fault to be gone.
PROOF = {Reason.FROZEN: 0.15, Reason.TURNED: 0.6, Reason.SLIPPING: 0.0, Reason.LATE: 0.0}
# A stabilizer turns the camera in every bend, so each relapse takes this many more metres of proof.
RELAPSE, RELAPSE_FADES = 4.0, 0.05  # the latter for each metre
TURN_WINDOW = 4.0  # metres after a start or a knock, within which a constant turn must show
TURN_SETTLES = 3.0  # metres over which a measured turn is averaged
CLEAR_BEND = math.radians(8)
DELAY_ERROR = 0.06  # seconds, standard
SHARP = 0.1  # metres; a fix that is vaguer shows no course
SWAY_ERROR = 0.01  # metres, standard, of a step that shows the mast's length


class CrossCheck:
    """Call `expect`, then `update`, then `checked`, for each frame.

    With `one_clock`, the camera's cannot step against the wheels'.
    """

    def __init__(self, settings: LocalizationSettings, one_clock: bool = False) -> None:
        self._one_clock = one_clock
        self.rig = Rig()
        self._drift = settings.odometry_drift
        self._wheels, self._camera, self._delays = Wheels(settings), CameraTrail(), DelayFilter()
        self._placed = Trail()  # of the camera in the map, which jumps as the filter corrects it
        self._mast_sums = np.array([0.0, UNKNOWN_MAST**-2])
        self._faults: list[Reason] = []  # the latest one last
        self._in_step, self._gap, self._bends = True, 0.0, 0.0
        self._straight = False  # The camera was last seen to travel the way that it should.
        self._turn_window = TURN_WINDOW  # metres that are left in which to measure a new turn
        self._proven, self._suspicion = 0.0, 0.0  # metres
        self._askew = 0.0  # metres over which the present fault has shown a turn
        self._reckoned: Reckoning | None = None
        self._step = Motion(Pose(), np.zeros(3), 0.0, 0.0)  # the wheels' latest

    def expect(self, stamp: float | None, odometry: Pose | None, mount: Pose) -> Motion:
        """The camera's motion since the last frame, going by the wheels."""
        self._step = self._wheels.advance(stamp, odometry, mount, self.rig)
        before, step = self._reckoned, self._wheels.base_step
        self._reckoned = (
            replace(before, pose=before.pose.compose(step)) if before and step else None
        )
        return self._step

    def update(
        self,
        camera: Pose3D,
        noise: float,
        from_map: bool,
        placed: Pose | None = None,
        fix: Measurement | None = None,
    ) -> None:
        """`camera` is in a frame that never jumps, and good to `noise` metres.

        The filter has `placed` it there in the map, and a match that is no accident gives a `fix`.
        """
        time, wheels = self._wheels.time, self._wheels.trail
        if placed:
            self._placed.add(time, placed)
        error = radius(fix.covariance) if fix else math.inf
        self._camera.follow(time, camera, fix.pose if fix and error < SHARP else None, error)
        sway = math.sqrt(self.rig.mast_variance) * abs(self._camera.leans[-1])
        noise = max(noise, self._camera.noise) + sway
        if not len(wheels) or len(self._camera) < 2:
            return
        delay = self._delays.update(self._camera, wheels, self.rig, noise)
        self._in_step = delay is not None
        if delay is not None and delay != self.rig.delay:
            self.rig = replace(self.rig, delay=delay)
            self._faults = self._faults if self._suspicion else []
        if stretch := Stretch.of(self._camera, wheels, self.rig, self._drift, noise):
            self._bends = max(
                self._bends,
                float(stretch.seen_turns[0] * stretch.told_turns[0]) * (self._fault is None),
            )
            if self._takes_turn(stretch):
                self._faults = [Reason.TURNED]
                self._camera.clear()  # Only a fresh stretch can confirm it.
                return
            fault = stretch.fault(self.rig.turn)
            if from_map and self.rig.delay >= 0 and not (self._fault or fault):
                self._measure_mast(stretch)
            self._judge(stretch, fault)

    @property
    def turns_alike(self) -> bool:
        """Whether bends have shown that the camera turns the same way as the wheels."""
        return self._bends > CLEAR_BEND**2

    @property
    def _fault(self) -> Reason | None:
        return self._faults[-1] if self._faults else None

    @property
    def _objection(self) -> Reason | None:
        return self._fault or (None if self._in_step else Reason.LATE)

    def interrupt(self) -> None:
        """The images broke off, so the camera's path starts afresh. A fault stays."""
        self._camera.clear()
        self._turn_window = TURN_WINDOW

    def forgive(self) -> None:
        """Drop a fault, as when the user says where the robot is."""
        self.interrupt()
        self._suspicion, self._reckoned = 0.0, None
        self._faults, self._delays, self._in_step = [], DelayFilter(self.rig.delay), True

    def base(self, track: Track, mount: Pose) -> tuple[Pose, Floats]:
        """The base's pose at the frame's stamp, and its (3, 3) covariance."""
        pose, covariance = self.rig.base(track, mount)
        if not (delay := self.rig.delay):
            return pose, covariance
        step = self._catching_up(delay, mount, self._camera)
        other = self._catching_up(delay - DELAY_ERROR, mount, self._placed)
        if step is None:
            return pose, covariance + abs(delay) * np.eye(3)
        gaps = np.abs(difference(step, other or Pose())) + self._drift / 4 * np.abs(step)
        sigmas = np.array([*[math.hypot(*gaps[:2])] * 2, gaps[2]])
        return pose.compose(step), covariance + np.diag(sigmas**2)

    def _catching_up(self, delay: float, mount: Pose, camera: Trail) -> Pose | None:
        """The base's motion from the moment of the image to that of its stamp."""
        time = self._wheels.time
        if delay > 0:
            step = self._wheels.trail.motion(time - delay, time)
        else:  # The wheels have not got there yet, but the camera has passed that place.
            step, mount = camera.motion(time, time + delay), self.rig.turned(mount)
        return mount.compose(step).compose(mount.inverse()) if step else None

    def checked(self, estimate: Estimate) -> Estimate:
        """While the camera and the wheels disagree, nothing is ok and the likelier one leads."""
        fixed = estimate.status is Status.OK
        if self._reckoned and not (fixed and self._objection):
            self._reckoned = self._reckoned.unchecked(self._step)
        if self._reckoned and fixed and not self._objection:
            self._check_jump(estimate, self._reckoned)
        if (fault := self._objection) is None or estimate.reason is Reason.DARK:
            return self._unless_rivalled(estimate) if fixed else estimate
        if self._reckoned and fixed:
            self._reckoned = replace(self._reckoned, faulted=True)
        return self._with_fault(estimate, fault)

    def _check_jump(self, estimate: Estimate, reckoned: Reckoning) -> None:
        """Where the images broke off, only the map shows what the camera did against the wheels.

        A step of its clock moves it along the path, and so does a slip of the wheels. Only a bend
        or a change of speed tells which it was.
        """
        if not reckoned.faulted and reckoned.is_turned_by(estimate):
            self._faults = [Reason.TURNED]
            self.interrupt()
        elif reckoned.rolling and not self._one_clock and reckoned.is_left_by(estimate):
            jump = reckoned.pose.motion_to(estimate.pose)
            if self._delays.suspect(jump, self._wheels.trail, self.rig.delay):
                self._reckoned = replace(reckoned, rolling=False)
                self._camera.clear()

    def _unless_rivalled(self, estimate: Estimate) -> Estimate:
        if not (self._reckoned and self._delays.rivals(self.rig.delay)):
            self._reckoned = Reckoning(estimate.pose)
            return estimate
        covariance = estimate.covariance + spread(estimate.pose, [self._reckoned.pose])
        return replace(estimate, covariance=covariance, status=Status.UNCERTAIN, reason=Reason.LATE)

    def _with_fault(self, estimate: Estimate, fault: Reason) -> Estimate:
        pose, doubt = estimate.pose, POSITION * self._gap**2 / 2
        timely = self._delays.confirms(self.rig.delay)
        # A turned camera travels askew. One that only turns at the wrong moments may be late.
        if fault is Reason.TURNED and self._straight and not timely:
            fault = Reason.LATE
        if fault is not Reason.FROZEN and self._delays.explains:
            fault = Reason.LATE
        if self._reckoned is None or fault is Reason.LATE or not timely:
            doubt = doubt + DOUBT
        if self._reckoned and fault is Reason.TURNED:
            pose = pose._replace(yaw=self._reckoned.pose.yaw)
        elif self._reckoned and fault is not Reason.SLIPPING and not self._wheels.stamps_stuck:
            pose = self._reckoned.pose
        covariance = estimate.covariance + doubt + spread(pose, [estimate.pose])
        status = Status.LOST if estimate.status is Status.LOST else Status.UNCERTAIN
        return replace(estimate, pose=pose, covariance=covariance, status=status, reason=fault)

    def _judge(self, stretch: Stretch, fault: Reason | None) -> None:
        self._gap, step = stretch.gap, abs(stretch.seen[-2])
        self._straight = stretch.driven >= PROOF[Reason.TURNED] and self._on_course(stretch)
        self._proven = 0.0 if fault else self._proven + step
        self._askew += step * (fault is Reason.TURNED)
        if fault and self._wheels.stamps_stuck:
            self._faults = [Reason.LATE]
        elif fault is Reason.SLIPPING and stretch.at_rest and self._in_step:
            self.forgive()  # It was carried or pushed, and the camera has followed.
        elif fault:
            # A turn outlasts other faults, which take less to be forgotten.
            self._faults = [each for each in self._faults if each is Reason.TURNED]
            # A stabilizer holds back the camera's turns, which looks like skidding wheels.
            if not self._faults or fault is Reason.FROZEN:
                self._faults.append(fault)
        elif self._fault is None:
            self._askew = 0.0
            self._suspicion = max(self._suspicion - RELAPSE_FADES * step, 0.0)
        elif self._is_gone(self._fault, stretch):
            self._suspicion += RELAPSE if self._faults.pop() is Reason.TURNED else 0.0

    def _on_course(self, stretch: Stretch) -> bool:
        return abs(wrap_angle(stretch.mount_turn - self.rig.turn)) < COURSE_SLACK

    def _is_gone(self, fault: Reason, stretch: Stretch) -> bool:
        if stretch.driven < PROOF[fault]:
            return False
        # The longer a turn has shown, the less a moment's agreement says against it.
        proof = max(self._suspicion, min(self._askew - LENGTH, RELAPSE))
        if fault is Reason.TURNED and not (self._straight and self._proven >= proof):
            return False
        # A knock against a bend, or a stabilizer, looks like a skid, until the course shows it.
        if fault is Reason.SLIPPING and not (self._straight or stretch.at_rest):
            return False
        # The turns of a late camera agree by chance for a moment.
        lasts = self._proven > LENGTH or stretch.at_rest or self._delays.confirms(self.rig.delay)
        return lasts or fault is Reason.FROZEN

    def _takes_turn(self, stretch: Stretch) -> bool:
        """Take a new turn if it explains a fault, or else keep averaging the one that there is.

        A turn that comes with neither a knock nor a break in the images is not constant.
        """
        step = abs(stretch.told[-2])
        knocked = stretch.knocked and self._fault is None
        self._turn_window = TURN_WINDOW if knocked else self._turn_window - step
        if self._turn_window <= 0 and not self.rig.turn:
            return False
        if stretch.driven < PROOF[Reason.TURNED] or stretch.fault(stretch.mount_turn):
            return False
        fits = stretch.fault(self.rig.turn) is None
        if not fits and self._turn_window > 0:
            self.rig, self._askew = replace(self.rig, turn=stretch.mount_turn), 0.0
            return True
        if fits and self.rig.turn:
            gain = min(step / TURN_SETTLES, 1.0)
            turn = wrap_angle(self.rig.turn + gain * wrap_angle(stretch.mount_turn - self.rig.turn))
            self.rig = replace(self.rig, turn=turn if abs(turn) > COURSE_SLACK / 2 else 0.0)
        if stretch.driven > LENGTH and self._on_course(stretch):
            self._turn_window = 0.0
        return False

    def _measure_mast(self, stretch: Stretch) -> None:
        """Least squares, of what the camera moved beyond the wheels on how its lean changed."""
        camera, told = self._camera, stretch.told[-2]
        heading = np.exp(1j * (camera.yaws[-2:].mean() - self.rig.turn))
        beyond = camera.places[-1] - camera.places[-2] - told * heading
        swayed = camera.leans[-1] - camera.leans[-2]
        variance = (SWAY_ERROR + self._drift * abs(told)) ** 2
        self._mast_sums += np.array([(beyond * swayed.conj()).real, abs(swayed) ** 2]) / variance
        moment, information = self._mast_sums.tolist()
        length = moment / information if moment > 3 * math.sqrt(information) else 0.0
        variance = 1 / information + (moment / information - length) ** 2
        self.rig = replace(self.rig, mast=length, mast_variance=variance)
