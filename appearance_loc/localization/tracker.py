"""Follows the robot from frame to frame. The map, the camera and the wheels check each other."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.belief import Belief, Posterior
from appearance_loc.localization.cross_check import CrossCheck
from appearance_loc.localization.error_model import NEAR_MISS, radius
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.match import Match, same_place
from appearance_loc.localization.track import Motion, Track
from appearance_loc.localization.verdict import DOUBT, spread
from appearance_loc.localization.visual_odometry import VisualOdometry
from appearance_loc.localization.wheels import Wheels
from appearance_loc.panorama.appearance import Appearance

AS_USUAL = 0.7  # of a track's usual support; below it, the frame is looked at more closely
SEARCH_EVERY = 15  # frames, while a settled track does not match convincingly
# The log-probability of a jump: where the frame matches the last one only as well as a look-alike
# would, and where it does not at all. The latter rises by one for each second of that.
WEAK_LINK, BROKEN_LINK = -8.0, -5.5
LOST_RADIUS = 2.0  # metres; a vaguer track says no more than "nowhere" does
VAGUEST_HINT = 100.0  # variance
UNKNOWN_HINT = np.square([0.5, 0.5, math.radians(15)])  # as RViz gives a pose that is clicked


class Tracker:
    """Fuses frames with odometry, where there is any. Needs no initial pose."""

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._likelihood = localizer, localizer.likelihood
        self.reset()

    def reset(self) -> None:
        """Forget where the robot is."""
        settings = self._localizer.settings
        self._belief = Belief(self._localizer.map, self._likelihood)
        self._wheels, self._visual = Wheels(settings), VisualOdometry()
        self._check = CrossCheck(self._wheels, settings.odometry_drift)
        self._hint: tuple[Pose, Floats] | None = None
        self._reckoned: Pose | None = None  # the last ok pose, moved on by odometry alone
        self._odometry: Pose | None = None
        self._since_fix: tuple[float, float] | None = None
        self._since_search, self._seconds_unlinked = 0, 0.0

    def hint(self, pose: Pose, covariance: Floats) -> None:
        """Suggest the base's pose, with its (3, 3) covariance, for the next frame.

        A variance of zero or NaN means unknown, not certain.
        """
        given = np.diag(covariance)
        variances = np.where(given > 0, given, UNKNOWN_HINT).clip(np.diag(DOUBT), VAGUEST_HINT)
        if all(map(math.isfinite, pose)):
            self._hint = pose, np.diag(variances)

    def update(self, frame: Frame) -> Estimate:
        """Raises UnreadableImageError for a damaged frame, InputError for another camera's."""
        live, mount = self._localizer.camera.look(frame), self._localizer.camera.mount(frame)
        before = list(self._belief.tracks)

        expected = self._wheels.advance(frame, mount, self._check.rig)
        tracks = self._follow_all(before, expected, live)
        as_expected = self._is_as_expected(before, tracks)
        motion, link = expected, None
        if not as_expected:
            link = self._visual.measure(live, expected, self._likelihood.convincing)
            motion = self._fused(expected, link)
            tracks = self._follow_all(before, motion, live, tracks)
        self._belief.tracks = list(tracks)
        linked = self._allow_jump(link, motion.seconds)

        self._consider_hint(live, mount)
        found = self._search(live) if self._needs_search(before, as_expected) else []
        matches = [*found, *(each.match for each in self._belief.tracks if each.match)]
        best = max(matches, key=lambda match: match.support, default=None)
        posterior = self._belief.update(motion.distance, best)

        self._advance(live, before, tracks, posterior, motion, link, linked, expected.measured)
        steady = as_expected or (link is not None and link.support > self._likelihood.convincing)
        estimate = self._localizer.verdict(
            posterior, live, lambda each: self._base(each, mount), steady
        )
        return self._checked(estimate, frame, motion)

    def _follow_all(
        self,
        tracks: list[Track],
        motion: Motion,
        live: Appearance,
        tried: list[Track] | None = None,
    ) -> list[Track]:
        """Each track moved on, and corrected by the frame. Matches in `tried` are offered first."""
        followed = []
        for track, earlier in zip(tracks, tried or tracks, strict=True):
            track = track.predicted(motion)
            known = self._corrected(track, earlier.match) if tried and earlier.match else None
            followed.append(known or self._follow(track, live))
        return followed

    def _follow(self, track: Track, live: Appearance) -> Track:
        window = track.window(self._visual.camera)
        if self._localizer.map.covers(track.pose, window.reach):
            enough = max(AS_USUAL * track.usual_support, self._likelihood.chance)
            for match in self._localizer.follow(live, window, enough):
                if corrected := self._corrected(track, match):
                    return corrected
        return track

    def _corrected(self, track: Track, match: Match) -> Track | None:
        attitude = self._visual.camera
        if match.support < self._likelihood.least_within(track.window(attitude).reach):
            return None
        return track.corrected(self._localizer.measure(match), attitude)

    def _is_as_expected(self, before: list[Track], tracks: list[Track]) -> bool:
        """Whether the map saw the leader move as predicted, so that nothing else need be asked."""
        if not tracks or before[0].match is None:
            return False
        return tracks[0].support > max(AS_USUAL * before[0].usual_support, self._likelihood.wrong)

    def _fused(self, expected: Motion, link: Match | None) -> Motion:
        """The camera's own motion joined with the wheels'. Where they differ, a clear view wins."""
        if link is None or link.support < self._likelihood.wrong:
            return expected
        seen = self._visual.motion(link, expected.seconds)
        if not expected.measured:
            return seen
        return expected.fused(seen) or (
            seen if link.support > self._likelihood.look_alike else expected
        )

    def _allow_jump(self, link: Match | None, seconds: float) -> bool:
        """Returns whether anything ties the frame to the one before."""
        leader = self._belief.tracks[0] if self._belief.tracks else None
        support = max(link.support if link else 0.0, leader.support if leader else 0.0)
        if linked := support > self._likelihood.chance:
            self._belief.allow_jump(WEAK_LINK - self._likelihood.log_ratio(support))
        else:
            self._belief.allow_jump(min(BROKEN_LINK + self._seconds_unlinked, 0.0))
        self._seconds_unlinked = 0.0 if linked else self._seconds_unlinked + seconds
        if leader and leader.supports and radius(leader.covariance) > LOST_RADIUS:
            self._belief.allow_jump(0.0)
        return linked

    def _consider_hint(self, live: Appearance, mount: Pose) -> None:
        if self._hint is not None:
            (pose, covariance), self._hint = self._hint, None
            camera = pose.compose(mount._replace(yaw=mount.yaw + self._check.rig.turn))
            self._belief.add_hint(self._follow(Track(camera, covariance), live))
            self._check.forgive()

    def _needs_search(self, before: list[Track], as_expected: bool) -> bool:
        self._since_search += 1
        if len(self._belief.tracks) != 1 or not self._belief.tracks[0].vouched_for:
            return True
        if not as_expected and not self._belief.settled:
            return True
        convincing = self._belief.tracks[0].support > self._likelihood.convincing
        return self._since_search >= SEARCH_EVERY and not convincing

    def _search(self, live: Appearance) -> list[Match]:
        """Search the whole map, and start a track wherever none accounts for the match."""
        self._since_search = 0
        matches, known = self._localizer.search(live, self._visual.camera), len(self._belief.tracks)
        for match in matches:
            accounted_for = any(self._accounts_for(number, match) for number in range(known))
            if not accounted_for and (match.support > self._likelihood.wrong or not known):
                self._belief.add_match(self._localizer.measure(match))
        return matches

    def _accounts_for(self, number: int, match: Match) -> bool:
        """A match just beside a settled track shows things that have moved, not another place."""
        track = self._belief.tracks[number]
        if track.match is None and (corrected := self._corrected(track, match)):
            self._belief.tracks[number] = corrected
            return True
        if self._belief.settled:
            return same_place(track.pose, match.pose, NEAR_MISS)
        return (
            track.match is not None
            and same_place(track.pose, match.pose)
            and track.support > 0.8 * match.support
        )

    def _advance(
        self,
        live: Appearance,
        before: list[Track],
        tracks: list[Track],
        posterior: Posterior | None,
        motion: Motion,
        link: Match | None,
        linked: bool,
        wheels: bool,
    ) -> None:
        """Extend the camera's own path, and hold it against the wheels'."""
        step, attitude, noise, has_scale = motion.step, self._visual.camera, 0.0, wheels
        if link is not None and link.support > self._likelihood.wrong:
            attitude = link.camera
        elif not linked:
            attitude = Pose3D(z=attitude.z)
            self._visual.restart()
            self._check.interrupt()
        if tracks and tracks[0].support > self._likelihood.wrong:
            noise = radius(tracks[0].covariance)
            if before[0].match and (tracks[0].vouched_for or link is None):
                step, has_scale = before[0].pose.motion_to(tracks[0].pose), True
        if (
            posterior
            and posterior.leader.match
            and posterior.leader.support > self._likelihood.wrong
        ):
            attitude = posterior.leader.match.camera
        self._visual.advance(live, step, attitude, motion.seconds, has_scale)
        self._check.update(self._visual.camera, noise)

    def _base(self, track: Track, mount: Pose) -> tuple[Pose, Floats]:
        pose, covariance = self._check.rig.base(track, mount)
        if self._check.rig.delay:
            step = self._check.catching_up(mount)
            share = 0.05 / abs(self._check.rig.delay) + self._localizer.settings.odometry_drift / 3
            sigmas = share * np.array([math.hypot(step.x, step.y)] * 2 + [step.yaw])
            pose, covariance = pose.compose(step), covariance + np.diag(sigmas**2)
        return pose, covariance

    def _checked(self, estimate: Estimate, frame: Frame, motion: Motion) -> Estimate:
        """While the camera and the wheels disagree nothing is ok, and both guesses are covered."""
        before, self._odometry = self._odometry, frame.odometry
        if self._reckoned and before and frame.odometry and len(self._wheels.trail) > 1:
            self._reckoned = self._reckoned.compose(before.motion_to(frame.odometry))
        else:
            self._reckoned = None
        if (fault := self._check.fault) and estimate.reason is not Reason.DARK:
            pose, reckoned = estimate.pose, self._reckoned or estimate.pose
            if fault is Reason.TURNED:
                reckoned = pose._replace(yaw=reckoned.yaw)
            guess, other = (pose, reckoned) if fault is Reason.SLIPPING else (reckoned, pose)
            covariance = (
                estimate.covariance + spread(guess, [other]) + DOUBT * (self._reckoned is None)
            )
            status = Status.LOST if estimate.status is Status.LOST else Status.UNCERTAIN
            estimate = replace(
                estimate, pose=guess, covariance=covariance, status=status, reason=fault
            )
        if estimate.status is Status.OK:
            self._reckoned, self._since_fix = estimate.pose, (0.0, 0.0)
        elif self._since_fix:
            self._since_fix = (
                self._since_fix[0] + motion.seconds,
                self._since_fix[1] + motion.distance,
            )
        return replace(
            estimate,
            since_fix=self._since_fix,
            notes=self._localizer.camera.notes + self._check.rig.notes,
        )
