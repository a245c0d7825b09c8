"""The camera that is being localized: its frames as strips, and its place on the robot."""

from __future__ import annotations

import numpy as np

from appearance_loc.camera.calibration import mount_of
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.matcher import Matcher
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.settings.camera import CameraSettings


class LiveCamera:
    """Attributes:
    notes: What was found out about it, as lines for the user.
    """

    def __init__(
        self, map: Map, settings: CameraSettings, matcher: Matcher, likelihood: Likelihood
    ) -> None:
        self.notes: tuple[str, ...] = ()
        self._map = map
        self._unwrapper = Unwrapper(map.calibration.camera, map.grid)

    def look(self, frame: Frame) -> Appearance:
        return Appearance(self._unwrapper.unwrap(frame.image), self._map.mask)

    def warm_up(self) -> None:
        self._unwrapper.unwrap(
            ArrayImage(np.zeros(self._map.calibration.camera.size[::-1], np.uint8))
        )

    def mount(self, frame: Frame) -> Pose:
        """The camera in the base frame."""
        return mount_of(self._map.calibration, frame.mount)
