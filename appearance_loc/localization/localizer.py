"""Places single frames, with neither odometry nor memory."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.camera.calibration import mount_of
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose, lever_arm_jacobian
from appearance_loc.localization.candidates import Window
from appearance_loc.localization.confidence import Confidence, precise, spread
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.localization.match import Match, distinct
from appearance_loc.localization.matcher import Matcher
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.settings.localization import LocalizationSettings

DEFAULTS = LocalizationSettings()
DOUBT = np.diag([0.25, 0.25, math.radians(5)]) ** 2  # added to the covariance of what is not ok


class Localizer:
    """The camera, the matcher and the confidence of one map.

    Attributes:
        nowhere: The estimate that says nothing: the middle of the map, give or take all of it.
    """

    def __init__(self, map: Map, settings: LocalizationSettings = DEFAULTS) -> None:
        self.map, self.settings = map, settings
        self.matcher = Matcher(map, settings)
        self.confidence = Confidence.from_trials(map.trials)
        self._unwrapper = Unwrapper(map.calibration.camera, map.grid)
        positions = map.poses[:, :2]
        anywhere = np.diag([*positions.var(axis=0) + 1.0, math.pi**2 / 3])
        self.nowhere = Estimate(Pose(*positions.mean(axis=0).tolist()), anywhere, Status.LOST, 0.0)

    def locate(self, frame: Frame) -> Estimate:
        """Raises UnreadableImageError for a damaged frame, InputError for another camera's."""
        matches = self.search(self.look(frame))
        if not matches:
            return self.nowhere
        best, mount = matches[0], self.mount(frame)
        pose, covariance = self.measure(best, mount)
        rivals = tuple(self.measure(each, mount)[0] for each in matches[1:] if each.rivals(best))
        if self.confidence.is_sufficient(best) and not rivals and precise(covariance):
            status = Status.OK
        elif best.support.score > self.confidence.wrong_place_support:
            status, covariance = Status.UNCERTAIN, covariance + DOUBT + spread(pose, rivals)
        else:
            status, covariance = Status.LOST, self.nowhere.covariance
        return Estimate(pose, covariance, status, best.inliers, rivals, best.compare)

    def look(self, frame: Frame) -> Appearance:
        return Appearance(self._unwrapper.unwrap(frame.image), self.map.mask)

    def mount(self, frame: Frame) -> Pose:
        return mount_of(self.map.calibration, frame.mount)

    def search(self, live: Appearance) -> list[Match]:
        """The places in the whole map that explain the frame, best first."""
        matches = self.matcher.matches(live, early_exit=self.confidence.early_exit_support)
        if not matches:
            return []
        if not self.confidence.is_sufficient(matches[0]):
            matches = distinct(
                matches + self.matcher.partial_matches(live, self.confidence.early_exit_support)
            )
        return distinct(matches + self.matcher.twin_matches(matches[0]))

    def follow(self, live: Appearance, window: Window) -> Iterator[Match]:
        """The places within `window` that explain the frame, the cheapest guess first."""
        if window.tight and self.settings.parallax:
            match = self.matcher.match_at(live, window.pose)
            if self.confidence.is_sufficient(match) and self.confidence.refined(match) is not None:
                yield match
        yield from self.matcher.matches(live, window, self.confidence.early_exit_support)

    def measure(self, match: Match, mount: Pose) -> tuple[Pose, Floats]:
        """The pose of the robot's base, and its (3, 3) covariance."""
        camera, covariance = self.confidence.measurement(match, self.settings.parallax)
        base = camera.compose(mount.inverse())
        lever = lever_arm_jacobian(camera, base)
        return base, lever @ covariance @ lever.T

    def before(self, keyframe: int) -> Localizer:
        """A localizer whose searches find only the keyframes with lower numbers."""
        localizer = copy.copy(self)
        localizer.matcher = self.matcher.without(np.arange(keyframe, len(self.map.keyframes)))
        return localizer

    def warm_up(self) -> None:
        """Compile the kernels, which takes some 20 seconds once for each installation."""
        self.look(Frame(ArrayImage(np.zeros(self.map.calibration.camera.size[::-1], np.uint8))))
        keyframe = self.map.keyframes[0]
        live = Appearance(keyframe.view, self.map.mask)
        self.search(live)
        self.matcher.match_at(live, keyframe.pose).compare()
