"""Follows the robot from frame to frame. The map, the camera and the wheels check each other."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.belief import AS_GOOD, Belief, Posterior
from appearance_loc.localization.cross_check import CrossCheck
from appearance_loc.localization.error_model import NEAR_MISS, radius
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.match import Match, same_place
from appearance_loc.localization.track import Motion, Track
from appearance_loc.localization.verdict import DOUBT, LOST_AFTER, spread
from appearance_loc.localization.visual_odometry import Link, VisualOdometry
from appearance_loc.panorama.appearance import Appearance

AS_USUAL = 0.7  # of a track's usual support; below it, the frame is looked at more closely
JERK = 0.25  # metres between a step and the one before
TALLEST_MAST = 1.5  # metres
VAGUEST_HINT = 100.0  # variance
UNKNOWN_HINT = np.square([0.5, 0.5, math.radians(15)])  # as RViz gives a pose that is clicked


class Tracker:
    """Fuses frames with odometry, where there is any. Needs no initial pose.

    Odometry that was worked out from the frames themselves has `one_clock` with them.
    """

    def __init__(self, localizer: Localizer, one_clock: bool = False) -> None:
        self._one_clock = one_clock
        self._localizer, self._likelihood = localizer, localizer.likelihood
        self._reversals = localizer.camera.reversals
        self.reset()

    def reset(self) -> None:
        """Forget where the robot is."""
        self._belief = Belief(self._localizer.map, self._likelihood)
        self._visual = VisualOdometry(self._likelihood, self._localizer.errors)
        self._check = CrossCheck(self._localizer.settings, self._one_clock)
        self._hint: tuple[Pose, Floats] | None = None
        self._since_fix: tuple[float, float] | None = None
        self._turns = itertools.count()

    def hint(self, pose: Pose, covariance: Floats) -> None:
        """Suggest the base's pose, with its (3, 3) covariance, for the next frame.

        A variance of zero or NaN means unknown, not certain.
        """
        given = np.diag(covariance)
        variances = np.where(given > 0, given, UNKNOWN_HINT).clip(np.diag(DOUBT), VAGUEST_HINT)
        if all(map(math.isfinite, pose)):
            self._hint = pose, np.diag(variances)

    def update(self, frame: Frame) -> Estimate:
        """Raises UnreadableImageError for a frame that is damaged, or no panorama."""
        camera = self._localizer.camera
        live, mount = camera.look(frame), camera.mount(frame)
        if camera.reversals != self._reversals:  # The earlier strips were the wrong way round.
            self._reversals = camera.reversals
            self.reset()
        estimate = self.follow(live, frame.stamp, frame.odometry, mount)
        if estimate.status is Status.OK and self._check.turns_alike:
            camera.confirm_hand()
        return replace(estimate, notes=camera.notes + estimate.notes)

    def follow(
        self, live: Appearance, stamp: float | None, odometry: Pose | None, mount: Pose
    ) -> Estimate:
        """The steps of the filter, for a frame that is already a strip."""
        expected = self._expect(stamp, odometry, mount)
        link, predicted = self._move_tracks(live, expected)
        self._belief.allow_jump(link.support, expected.seconds)
        self._consider_hint(live, mount)
        found = self._search(live, predicted) if self._needs_search(predicted) else []
        posterior = self._belief.update(link.motion.distance, found)
        self._check_motion(live, link, posterior)
        if posterior and not expected.measured:
            posterior = self._without_wheels(posterior)

        to_base = partial(self._check.base, mount=mount)
        steady = link.support > self._likelihood.convincing
        estimate = self._localizer.verdict(
            posterior, live, to_base, steady, self._check.turns_alike
        )
        estimate = self._check.checked(estimate)
        since_fix = self._count_since_fix(estimate, expected if expected.measured else link.motion)
        return replace(estimate, since_fix=since_fix, notes=self._check.rig.notes)

    @property
    def match(self) -> Match | None:
        """The one that the last estimate rests on."""
        return self._belief.tracks[0].match if self._belief.tracks else None

    def _expect(self, stamp: float | None, odometry: Pose | None, mount: Pose) -> Motion:
        """The camera's motion by the wheels or, without them, at the speed that it last had."""
        expected = self._check.expect(stamp, odometry, mount)
        if expected.measured or not self._belief.tracks:
            return expected
        return replace(expected, step=self._belief.tracks[0].coasting(expected.seconds))

    def _move_tracks(self, live: Appearance, expected: Motion) -> tuple[Link, list[Track]]:
        """Predict each track and correct it by the frame.

        Returns what ties the frame to the last one, and the predictions. Where the map clearly sees
        the leader move as the wheels say, nothing more is needed. Otherwise the camera's own motion
        is measured, and the tracks are moved by that.
        """
        before = self._belief.tracks
        seen = [each for each in before[:1] if each.support >= self._likelihood.look_alike]
        predicted = [each.predicted(expected) for each in seen]
        tracks = [self._follow(each, live) for each in predicted]
        link = self._link_by_map(before, tracks, expected)
        if link is None or link.support < self._enough(before[0]) or _jerks(link, expected):
            own, tried = self._visual.link(live, expected), tracks[0].match if tracks else None
            predicted = [each.predicted(own.motion) for each in before]
            tracks = [self._follow(each, live, tried) for each in predicted[:1]]
            link = self._link_by_map(before, tracks, own.motion) or own
            link = link._replace(support=max([own.support, *(each.support for each in tracks)]))
        else:
            predicted += [each.predicted(expected) for each in before[1:]]
        self._belief.tracks = tracks + [self._follow(each, live) for each in predicted[1:]]
        return link, predicted

    def _enough(self, track: Track) -> float:
        """The support that needs no closer look."""
        return max(AS_USUAL * track.usual_support, self._likelihood.convincing)

    def _link_by_map(self, before: list[Track], after: list[Track], motion: Motion) -> Link | None:
        """The leader's step, if both of its ends matched better than a look-alike would."""
        if not after or min(before[0].support, after[0].support) < self._likelihood.look_alike:
            return None
        if max(before[0].spurious, after[0].spurious) > 0.5:
            return None  # It has followed its prediction, which proves no motion.
        step = before[0].pose.motion_to(after[0].pose)
        noise = radius(after[0].covariance)
        return Link(replace(motion, step=step, measured=True), after[0].support, None, noise)

    def _follow(self, track: Track, live: Appearance, tried: Match | None = None) -> Track:
        """Look for the frame near the prediction, unless a match that was `tried` fits it."""
        if tried and (corrected := self._corrected(track, tried)):
            return corrected
        window = track.window(self._visual.camera)
        if not track.astray and self._localizer.map.covers(track.pose, window.reach):
            enough = max(AS_USUAL * track.usual_support, self._likelihood.chance)
            for match in self._localizer.search.within(live, window, self._least(track), enough):
                if corrected := self._corrected(track, match):
                    return corrected
        return track

    def _corrected(self, track: Track, match: Match) -> Track | None:
        attitude = self._visual.camera
        if track.astray or match.support < self._least(track):
            return None
        # A weak match may have a false tilt, which must not open the gate for its own position.
        tilted = abs(match.camera.lean - attitude.placed_at(match.pose).lean)
        sway = tilted * TALLEST_MAST / 2 if match.support > self._likelihood.look_alike else 0.0
        spurious = self._likelihood.spurious(match.support)
        if track.slide and track.doubt and match.support < self._likelihood.convincing:
            spurious = 1.0  # Shelves and walls agree in part wherever the track has drifted to.
        return track.corrected(self._localizer.measure(match), sway, spurious)

    def _least(self, track: Track) -> float:
        """The support that a match needs to correct it."""
        least = self._likelihood.least_within(track.window(self._visual.camera).reach)
        if track.seconds_unseen <= LOST_AFTER:  # It cannot have got far from the map since.
            return min(least, self._likelihood.wrong)
        return least

    def _consider_hint(self, live: Appearance, mount: Pose) -> None:
        if self._hint is not None:
            (pose, covariance), self._hint = self._hint, None
            camera = pose.compose(self._check.rig.turned(mount))
            self._belief.add_hint(self._follow(Track(camera, covariance), live))
            self._check.forgive()

    def _needs_search(self, predicted: list[Track]) -> bool:
        """Unless one confirmed track matches convincingly."""
        sole = self._sole_track(predicted)
        if sole is None or not sole.supports or sole.support <= self._enough(sole):
            return True
        return self._belief.broken and not self._belief.settled

    def _sole_track(self, predicted: list[Track]) -> Track | None:
        """The only one, if it is vouched for, and has not just been found again."""
        tracks = self._belief.tracks
        if len(tracks) != 1 or not tracks[0].vouched_for or tracks[0].astray:
            return None
        found_again = tracks[0].match and any(each.adrift for each in predicted)
        return None if found_again and not self._belief.settled else tracks[0]

    def _search(self, live: Appearance, predicted: list[Track]) -> list[Match]:
        """Search the map. A match corrects the track that it fits better, or starts one."""
        tracks, attitude, settled = self._belief.tracks, self._visual.camera, self._belief.settled
        search, followed = self._localizer.search, [each.match for each in tracks if each.match]
        if challenged := self._sole_track(predicted) and (settled or bool(followed)):
            matches = search.challenge(live, attitude, tracks[0].match)
        if not challenged or (not settled and _beats_elsewhere(matches, tracks[0])):
            matches = search.in_part(live, attitude, followed, next(self._turns))
        known = len(tracks)
        for match in matches:
            for number, track in enumerate(predicted):
                if match.support > tracks[number].support:
                    tracks[number] = self._corrected(track, match) or tracks[number]
            fits = max(match.support, match.twin_support) > self._likelihood.wrong or not known
            if fits and not any(_accounts_for(each, match, settled) for each in tracks[:known]):
                self._belief.add_match(self._localizer.measure(match))
        if settled and matches:
            tracks[0] = self._reconciled(tracks[0], matches[0])
        return matches

    def _reconciled(self, track: Track, best: Match) -> Track:
        """With a far better match beside it: the furniture has slid, or the track has, unseen."""
        if AS_USUAL * best.support <= track.support or not _accounts_for(track, best, True):
            return track
        if not same_place(track.pose, best.pose):
            return track.held_by(self._localizer.measure(best))
        drifted = track.seconds_unseen > LOST_AFTER and not track.slide
        if drifted and best.support > self._likelihood.convincing:
            return replace(track, covariance=track.covariance + spread(track.pose, [best.pose]))
        return track

    def _check_motion(self, live: Appearance, link: Link, posterior: Posterior | None) -> None:
        """Extend the camera's own path, and hold it against the wheels'."""
        fix = posterior.leader.match if posterior else None
        sound = fix is not None and self._likelihood.spurious(fix.support) < 0.5
        measured = self._localizer.measure(fix) if fix and sound else None
        if fix is not None and fix.support < self._likelihood.look_alike:
            fix = None
        if self._belief.broken:
            self._visual.restart()
            self._check.interrupt()
        self._visual.advance(live, link, fix)
        from_map = link.match is None and fix is not None
        placed = posterior.leader.pose if posterior else None
        self._check.update(self._visual.camera, link.noise, from_map, placed, measured)

    def _without_wheels(self, posterior: Posterior) -> Posterior:
        """Nothing checks a weak match then, and people can lead the camera's own motion astray."""
        leader = posterior.leader
        leads = leader.standings[-1] > AS_GOOD
        least = self._likelihood.plausible if leads else self._likelihood.convincing
        if leader.doubt or leader.support > least:
            return posterior
        return replace(posterior, leader=replace(leader, doubt=Reason.IMPRECISE))

    def _count_since_fix(self, estimate: Estimate, motion: Motion) -> tuple[float, float] | None:
        if estimate.status is Status.OK:
            self._since_fix = 0.0, 0.0
        elif self._since_fix:
            seconds, metres = self._since_fix
            self._since_fix = seconds + motion.seconds, metres + motion.distance
        return self._since_fix


def _jerks(link: Link, expected: Motion) -> bool:
    """Without wheels the gate is wide enough for slid furniture, or for a wall's next panel."""
    return not expected.measured and link.motion.step.distance_to(expected.step) > JERK


def _beats_elsewhere(matches: list[Match], track: Track) -> bool:
    return any(m.support > track.support and not same_place(m.pose, track.pose) for m in matches)


def _accounts_for(track: Track, match: Match, settled: bool) -> bool:
    """A match just beside a settled track shows things that have moved, not another place."""
    if track.match is match:
        return True
    if track.astray:
        return False
    if settled:
        return same_place(track.pose, match.pose, NEAR_MISS)
    return same_place(track.pose, match.pose) and track.support > AS_USUAL * match.support
