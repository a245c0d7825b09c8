"""The camera's own motion, from aligning each frame with a recent one."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.error_model import (
    MOST_INFLATION,
    ErrorModel,
    position_variance,
    weakness,
)
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.localization.stretch import COURSE_SLACK
from appearance_loc.localization.track import WINDOW_SIGMAS, Motion
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.compass import best_turn, likeness, spectrum
from appearance_loc.panorama.filters import halved
from appearance_loc.panorama.ranges import (
    LONGEST_BASELINE,
    SHORTEST_BASELINE,
    inverse_range,
    learn_ranges,
)
from appearance_loc.panorama.synthesis import warped_ranges

SPACING, OLDEST = 0.15, 2.0  # metres and seconds, after which a frame becomes the reference
NEIGHBOURS = 2  # earlier references, which give the latest one its ranges
ASSUMED_RANGE = 3.0  # metres, until the camera has moved
FARTHEST, LEAST_NEAR = 30.0, 0.15  # metres, within which that share of any real view lies
RANGE_ERROR = 0.3  # relative, of ranges that so few neighbours gave
NOISE, BIAS = 0.05, 0.015  # standard errors of a step's length, as shares of it
FREE_SCALE, SCALE_DRIFT = 0.08, 0.012  # the bias without wheels, and its rise for each metre
UNKNOWN_SCALE = 0.5  # both, before the map or the wheels have given the scale
LONGEST_SEARCH = 1.0  # metres
BETTER = 1.2  # times the support at the expected pose, for another one to be preferred


class Link(NamedTuple):
    """What ties a frame to the one before.

    Attributes:
        support: Of the match that shows the motion, or a low one if only the wheels tell it.
        match: With the reference, if the motion was measured from that.
        noise: Metres that its ends are good to.
    """

    motion: Motion
    support: float
    match: Match | None = None
    noise: float = 0.0


class View(NamedTuple):
    """A recent frame, and its `fix` in the map if it has one."""

    live: Appearance
    camera: Pose3D
    fix: Match | None


class VisualOdometry:
    """Follows the camera in a frame of its own, which drifts but never jumps.

    Remembering a frame costs nothing. Ranges are learnt only when `link` is called.
    """

    def __init__(self, likelihood: Likelihood, errors: ErrorModel) -> None:
        self.camera = Pose3D()
        self._likelihood, self._floor = likelihood, errors.floor
        self._views: deque[View] = deque(maxlen=NEIGHBOURS + 1)
        self._reference: tuple[ReferenceView, bool] | None = None  # and whether it has the scale
        self._age, self._has_scale, self._contradicted = 0.0, False, False
        self._free_metres = 0.0  # since the wheels or the map gave the scale

    def link(self, live: Appearance, expected: Motion) -> Link:
        """The camera's motion, joined with the `expected` one.

        People who walk along with the robot hide its motion for a moment. So where the two differ,
        the camera wins only if its view is clear, it was knocked round, or they keep differing.
        """
        if not self._views:
            return Link(expected, 0.0)
        reference, scaled = self._reference = self._reference or self._with_ranges()
        match = self._aligned(reference, live, expected)
        # The wheels check a weak match. Without them, it has to convince by itself.
        least = self._likelihood.wrong if expected.measured else self._likelihood.convincing
        if match.support < least:
            return Link(expected, match.support)
        seen = self._motion(match, scaled, expected.seconds)
        if not expected.measured:
            self._free_metres += seen.distance
            bias = np.clip(FREE_SCALE + SCALE_DRIFT * self._free_metres, seen.bias, UNKNOWN_SCALE)
            variances = seen.variances + 2 * self._floor
            return Link(replace(seen, variances=variances, bias=bias), match.support, match)
        motion = expected.fused(seen)
        persists, self._contradicted = self._contradicted, motion is None
        turned_more = abs(seen.step.yaw) > abs(expected.step.yaw) + COURSE_SLACK
        knocked = turned_more and seen.distance >= expected.distance / 2
        least = self._likelihood.convincing if persists or knocked else self._likelihood.clear
        if motion is None and match.support < least:
            return Link(expected, match.support)
        return Link((motion or seen).against(expected), match.support, match)

    def advance(self, live: Appearance, link: Link, fix: Match | None) -> None:
        """Move on to the frame. Height and tilt carry over, unless a match tells them."""
        attitude = next((each.camera for each in (fix, link.match) if each), self.camera)
        self.camera = attitude.placed_at(self.camera.planar.compose(link.motion.step))
        if link.motion.measured and not self._has_scale:
            self._forget(keep=1)
        self._has_scale |= link.motion.measured
        if link.motion.bias <= BIAS or (link.motion.measured and link.match is None):
            self._free_metres = 0.0
        self._age += link.motion.seconds
        distances = [self.camera.planar.distance_to(each.camera.planar) for each in self._views]
        if distances and distances[-1] < SPACING:
            if self._age < OLDEST:
                return
            if len(distances) == 1 or distances[-2] > SPACING / 2:
                self._views.pop()  # The same place, in newer light and among other people.
        self._views.append(View(live, self.camera, fix))
        self._reference, self._age = None, 0.0

    def restart(self) -> None:
        """The images broke off: nothing ties the next frame to the earlier ones."""
        self._forget(keep=0)
        self.camera, self._has_scale = self.camera._replace(roll=0.0, pitch=0.0), False

    def _forget(self, keep: int) -> None:
        while len(self._views) > keep:
            self._views.popleft()
        self._reference = None

    def _aligned(self, reference: ReferenceView, live: Appearance, expected: Motion) -> Match:
        """From the expected pose and, if that does not convince, from a search around the last."""
        guess = self.camera.placed_at(self.camera.planar.compose(expected.step))
        match = Match(live, reference, reference.align(live, guess), guess[:2])
        if expected.measured and match.support > self._likelihood.clear:
            return match
        reach = expected.distance + WINDOW_SIGMAS * math.sqrt(expected.variances[0])
        other = searched(reference, live, self.camera, min(reach, LONGEST_SEARCH))
        margin = BETTER if expected.measured else 1
        return other if other.support > margin * match.support else match

    def _motion(self, match: Match, scaled: bool, seconds: float) -> Motion:
        step = self.camera.planar.motion_to(match.pose)
        distance = math.hypot(step.x, step.y)
        claimed = (
            MOST_INFLATION * weakness(match.support, self._likelihood.typical) * match.covariance
        )
        noise, bias = (NOISE, BIAS) if scaled else (UNKNOWN_SCALE, UNKNOWN_SCALE)
        position = position_variance(claimed) + (noise * distance) ** 2
        # Frames that share a reference do not add up their errors.
        share = min(distance / SPACING + seconds / OLDEST, 1.0)
        variances = share * np.array([position, position, claimed[2, 2]])
        return Motion(step, variances, bias, seconds, measured=scaled)

    def _with_ranges(self) -> tuple[ReferenceView, bool]:
        live, camera, _ = self._views[-1]
        ranges, scaled = self._ranges()
        outliers = np.zeros(ranges.shape, bool)
        return ReferenceView(camera, live, ranges, outliers, range_error=RANGE_ERROR), scaled

    def _ranges(self) -> tuple[Floats, bool]:
        """The latest view's inverse ranges, and whether they are in metres."""
        *earlier, (live, camera, fix) = self._views
        near = [
            each
            for each in earlier
            if SHORTEST_BASELINE < camera.planar.distance_to(each.camera.planar) < LONGEST_BASELINE
        ]
        if fix and (not near or fix.support > self._likelihood.convincing):
            known = fix.reference.inverse_ranges
            return halved(warped_ranges(live.mask.grid, known, fix.alignment.camera)), True
        if near:
            offsets = [camera.motion_to(each.camera) for each in near]
            ranges = inverse_range(learn_ranges(live, [each.live for each in near], offsets)[0])
            # A frozen picture has no parallax, and at infinity would agree with any step.
            if np.mean(ranges > 1 / FARTHEST) > LEAST_NEAR:
                return ranges, self._has_scale
        return np.full(live.mask.descriptor.shape, 1 / ASSUMED_RANGE, np.float32), False


def searched(reference: ReferenceView, live: Appearance, around: Pose3D, reach: float) -> Match:
    """At whatever heading the compass gives, within about `reach` metres of `around`."""
    turn, _ = best_turn(likeness(spectrum(reference.view.coarse), spectrum(live.coarse)))
    here = around._replace(yaw=reference.camera.yaw + turn)
    found = reference.search(live, here, reach)
    return Match(live, reference, reference.align(live, found), here[:2])
