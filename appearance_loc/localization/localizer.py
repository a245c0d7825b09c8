"""Places single frames, with neither odometry nor memory."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.belief import Belief
from appearance_loc.localization.error_model import ErrorModel
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.furniture import lead
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.live_camera import LiveCamera
from appearance_loc.localization.match import Match
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.rig import Rig
from appearance_loc.localization.search import Search
from appearance_loc.localization.track import Measurement, Motion, Track
from appearance_loc.localization.trail import Trail
from appearance_loc.localization.verdict import Verdict
from appearance_loc.localization.visual_odometry import Link, VisualOdometry
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.settings.camera import CameraSettings
from appearance_loc.settings.localization import LocalizationSettings

DEFAULTS, AUTOMATIC = LocalizationSettings(), CameraSettings()


class Localizer:
    """The camera, the matcher and the calibrated models of one map."""

    def __init__(
        self,
        map: Map,
        settings: LocalizationSettings = DEFAULTS,
        camera: CameraSettings = AUTOMATIC,
    ) -> None:
        self.map, self.settings = map, settings
        self.likelihood = Likelihood.from_trials(map.trials)
        self.errors = ErrorModel.from_trials(map.trials)
        self.matcher = Matcher(map, settings, self.likelihood.clear, self.likelihood.plausible)
        self.search = Search(self.matcher, self.likelihood, self.errors, settings.parallax)
        self.camera = LiveCamera(map, camera, self.matcher, self.likelihood)
        self.verdict = Verdict(map, self.likelihood, self.errors)

    def locate(self, frame: Frame) -> Estimate:
        """Raises UnreadableImageError for a frame that is damaged, or no panorama."""
        live, mount = self.camera.look(frame), self.camera.mount(frame)
        belief, matches = Belief(self.map, self.likelihood), self.search(live)
        for match in matches:
            belief.add_match(self.measure(match))
        posterior = belief.update(0.0, matches)
        estimate = self.verdict(posterior, live, lambda each: Rig().base(each, mount))
        return replace(estimate, notes=self.camera.notes)

    def measure(self, match: Match) -> Measurement:
        return Measurement(match, *self.errors.measurement(match, self.settings.parallax))

    def warm_up(self) -> None:
        """Compile the kernels, which takes some 30 seconds once for each installation."""
        self.camera.warm_up()
        self.matcher.index.warm_up()
        keyframe = self.map.keyframes[0]
        live = Appearance(keyframe.view, self.map.mask)
        self.search(live)
        match = self.matcher.refiner.touch_up(live, keyframe.camera)
        match.compare()
        lead(keyframe.camera, match)
        trail, measurement = Trail(), self.measure(match)
        trail.add(0.0, keyframe.pose)
        trail.chord(0.0, 0.0)
        Track.starting_at(measurement, 0.0).corrected(measurement, 0.0, 0.0)
        odometry, step = (
            VisualOdometry(self.likelihood, self.errors),
            Motion(Pose(0.2), np.ones(3), 0.0, 1.0),
        )
        for _ in range(2):
            odometry.advance(live, Link(step, 0.0), None)
        odometry.link(live, replace(step, measured=False))
