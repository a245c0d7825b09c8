"""The camera's own motion, from aligning each frame with a recent one. It needs no map."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.error_model import MOST_INFLATION, position_variance
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.localization.track import WINDOW_SIGMAS, Motion
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.compass import best_turn, likeness, spectrum
from appearance_loc.panorama.ranges import LONGEST_BASELINE, inverse_range, learn_ranges

SPACING, OLDEST = 0.15, 2.0  # metres and seconds, after which a frame becomes the reference
NEIGHBOURS = 2  # earlier references, which give the latest one its ranges
ASSUMED_RANGE = 3.0  # metres, until the camera has moved
NOISE, BIAS = 0.05, 0.012  # standard errors of a step's length, as shares of it
UNKNOWN_SCALE = 0.5  # both, before the map or the wheels have given the scale
LONGEST_SEARCH = 1.0  # metres


class VisualOdometry:
    """Follows the camera in a frame of its own, which drifts but never jumps.

    Remembering a frame costs nothing. Ranges are learnt only when `measure` is called.
    """

    def __init__(self) -> None:
        self.camera = Pose3D()
        self._views: deque[tuple[Appearance, Pose3D]] = deque(maxlen=NEIGHBOURS + 1)
        self._reference: ReferenceView | None = None
        self._age, self._has_scale = 0.0, False

    def measure(self, live: Appearance, expected: Motion, clear: float) -> Match | None:
        """The frame aligned with the reference. Below a `clear` support, `expected` is doubted."""
        if not self._views:
            return None
        reference = self._reference = self._reference or self._with_ranges()
        guess = self.camera.placed_at(self.camera.planar.compose(expected.step))
        match = Match(live, reference, reference.align(live, guess), guess[:2])
        if match.support > clear:
            return match
        turn, _ = best_turn(likeness(spectrum(reference.view.coarse), spectrum(live.coarse)))
        reach = expected.distance + WINDOW_SIGMAS * math.sqrt(expected.variances[0])
        here = self.camera._replace(yaw=reference.camera.yaw + turn)
        found = reference.search(live, here, min(reach, LONGEST_SEARCH))
        other = Match(live, reference, reference.align(live, found), here[:2])
        return max(match, other, key=lambda each: each.support)

    def motion(self, match: Match, seconds: float) -> Motion:
        """The step from the last frame to that of `match`."""
        step = self.camera.planar.motion_to(match.pose)
        distance, claimed = math.hypot(step.x, step.y), MOST_INFLATION * match.covariance
        scaled = self._has_scale and len(self._views) > 1
        noise, bias = (NOISE, BIAS) if scaled else (UNKNOWN_SCALE, UNKNOWN_SCALE)
        position = position_variance(claimed) + (noise * distance) ** 2
        # Frames that share a reference do not add up their errors.
        share = min(distance / SPACING + seconds / OLDEST, 1.0)
        return Motion(step, share * np.array([position, position, claimed[2, 2]]), bias, seconds)

    def advance(
        self, live: Appearance, step: Pose, attitude: Pose3D, seconds: float, has_scale: bool
    ) -> None:
        """Move on to a frame with the height and tilt of `attitude`."""
        self.camera = attitude.placed_at(self.camera.planar.compose(step))
        if has_scale and not self._has_scale:
            self._forget(keep=1)
        self._has_scale, self._age = self._has_scale or has_scale, self._age + seconds
        distances = [self.camera.planar.distance_to(each.planar) for _, each in self._views]
        if distances and distances[-1] < SPACING:
            if self._age < OLDEST:
                return
            if len(distances) == 1 or distances[-2] > SPACING / 2:
                self._views.pop()  # The same place, in today's light and among today's people.
        self._views.append((live, self.camera))
        self._reference, self._age = None, 0.0

    def restart(self) -> None:
        """The images broke off: nothing ties the next frame to the earlier ones."""
        self._forget(keep=0)
        self._has_scale = False

    def _forget(self, keep: int) -> None:
        while len(self._views) > keep:
            self._views.popleft()
        self._reference = None

    def _with_ranges(self) -> ReferenceView:
        *earlier, (view, camera) = self._views
        near = [
            each for each in earlier if camera.planar.distance_to(each[1].planar) < LONGEST_BASELINE
        ]
        outliers = np.zeros_like(view.mask.descriptor)
        ranges = np.full(outliers.shape, 1 / ASSUMED_RANGE, np.float32)
        if near:
            offsets = [camera.motion_to(other) for _, other in near]
            ranges = inverse_range(learn_ranges(view, [other for other, _ in near], offsets)[0])
        return ReferenceView(camera, view, ranges, outliers)
