"""Follows the robot from frame to frame, and keeps rival hypotheses until the images decide."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.confidence import precise
from appearance_loc.localization.contest import Contest
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.localizer import DOUBT, Localizer
from appearance_loc.localization.match import CLOSE_RIVAL, Match, same_place
from appearance_loc.localization.track import Track, motion_between
from appearance_loc.localization.verdict import estimate, judge
from appearance_loc.panorama.appearance import Appearance

SEARCH_EVERY = 30  # frames, unless the match is clear; a look-alike could hide a kidnapping
SUSPICIOUS_DROP = 0.75  # of a track's usual support
VAGUEST_HINT = 100.0  # variance
UNKNOWN_HINT = np.square([0.5, 0.5, math.radians(15)])  # as RViz gives a pose that is clicked

Measurement = tuple[Pose, Floats]  # of the base, with its (3, 3) covariance


class Tracker:
    """Fuses frames with odometry, where there is any. Needs no initial pose."""

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._confidence = localizer, localizer.confidence
        self._contest = Contest(localizer.confidence, localizer.map)
        self.reset()

    def reset(self) -> None:
        """Forget where the robot is."""
        self._tracks: list[Track] = []
        self._hint: Track | None = None
        self._previous: Frame | None = None
        self._since_search = 0

    def hint(self, pose: Pose, covariance: Floats) -> None:
        """Suggest the base's pose, with its (3, 3) covariance, for the next frame.

        A variance of zero or NaN means unknown, not certain.
        """
        given = np.diag(covariance)
        variances = np.where(given > 0, given, UNKNOWN_HINT).clip(np.diag(DOUBT), VAGUEST_HINT)
        if all(map(math.isfinite, pose)):
            self._hint = Track(pose, np.diag(variances), trusted=True)

    def update(self, frame: Frame) -> Estimate:
        """Raises UnreadableImageError for a damaged frame, InputError for another camera's."""
        live, mount = self._localizer.look(frame), self._localizer.mount(frame)
        self._predict(frame)
        for track in self._tracks:
            self._follow(track, live, mount)
        self._consider_hint(live, mount)
        if self._needs_search():
            self._search(live, mount)
        if not self._tracks:
            return self._localizer.nowhere
        matches = [track.match for track in self._tracks if track.match is not None]
        best = max(matches, key=lambda match: match.bits, default=None)
        self._tracks = self._contest.survivors(self._tracks, best)
        status = judge(self._tracks, best.bits if best else 0.0, self._confidence)
        return estimate(self._tracks, status, self._localizer.nowhere)

    def _predict(self, frame: Frame) -> None:
        if self._previous is not None:
            motion = motion_between(self._previous, frame, self._localizer.settings)
            for track in self._tracks:
                track.predict(motion)
        self._previous = frame

    def _follow(self, track: Track, live: Appearance, mount: Pose) -> None:
        """Look for the frame near the prediction."""
        for match in self._localizer.follow(live, track.window(mount)):
            if self._absorb(track, match, self._localizer.measure(match, mount), mount):
                return

    def _absorb(self, track: Track, match: Match, measurement: Measurement, mount: Pose) -> bool:
        # The vaguer the prediction, the more easily a wrong match agrees with it.
        weakest = (
            self._confidence.min_tracking_support
            if precise(track.covariance)
            else self._confidence.wrong_place_support
        )
        if match.support.score < weakest or not track.admits(*measurement):
            return False
        track.within_prediction = track.window(mount).tight
        track.correct(*measurement)
        track.match = match
        return True

    def _consider_hint(self, live: Appearance, mount: Pose) -> None:
        """A hint replaces what is known, unless the images have confirmed that and not the hint."""
        hint, self._hint = self._hint, None
        if hint is None:
            return
        self._follow(hint, live, mount)
        settled = [track for track in self._tracks if track.confirmed]
        convincing = hint.support > self._confidence.min_ok_support
        if all(convincing and hint.bits > CLOSE_RIVAL * track.bits for track in settled):
            self._tracks = [hint]

    def _needs_search(self) -> bool:
        self._since_search += 1
        if len(self._tracks) != 1:
            return True
        (track,) = self._tracks
        if (
            self._since_search >= SEARCH_EVERY
            and track.support < self._confidence.early_exit_support
        ):
            return True
        return not track.confirmed or track.support <= SUSPICIOUS_DROP * track.usual_support

    def _search(self, live: Appearance, mount: Pose) -> None:
        """Search the whole map, and start a track wherever none explains the match."""
        self._since_search = 0
        known, handicap = list(self._tracks), self._contest.handicap(self._tracks)
        for match in self._localizer.search(live):
            measurement = self._localizer.measure(match, mount)
            if not any(self._explains(track, match, measurement, mount) for track in known):
                self._tracks.append(Track(*measurement, handicap, match=match))

    def _explains(self, track: Track, match: Match, measurement: Measurement, mount: Pose) -> bool:
        """A better match close by mends a track, as after wheel slip, and is no rival."""
        if track.match is None and self._absorb(track, match, measurement, mount):
            return True
        pose, covariance = measurement
        if not same_place(track.pose, pose):
            return False
        if match.bits * (CLOSE_RIVAL if track.confirmed else 1.0) > self._contest.credit(track):
            track.pose, track.covariance, track.match = pose, covariance, match
            track.within_prediction = False
        return True
