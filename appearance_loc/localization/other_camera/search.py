"""Finding the camera that explains a few pictures: detect it, rank the guesses, align the lens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from appearance_loc.arrays import Bytes
from appearance_loc.calibration.detect import detect_camera
from appearance_loc.calibration.thumbnails import thumbnail
from appearance_loc.camera.camera import Camera
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.other_camera.guesses import Unknowns
from appearance_loc.localization.other_camera.lens_alignment import align_lens
from appearance_loc.localization.other_camera.trial import Picture, Trial
from appearance_loc.localization.other_camera.view import CameraView, Preview
from appearance_loc.map.map import Map
from appearance_loc.settings.camera import CameraSettings

RANKED_ON, SHORTLIST = 3, 3  # pictures that rank the guesses, and guesses that are then aligned
PREVIEW_DENSITY = 4  # picture pixels for each strip pixel
REFINEMENTS, LEAST_GAIN = 3, 1.05  # another follows for as long as support grows by this factor


class CameraSearch:
    """Makes trials of the cameras that `settings` allow."""

    def __init__(
        self, map: Map, settings: CameraSettings, matcher: Matcher, likelihood: Likelihood
    ) -> None:
        self.settings, self._unknowns = settings, Unknowns(settings, map.calibration.camera)
        self._grid, self._matcher, self.likelihood = map.grid, matcher, likelihood

    def search(self, pictures: Sequence[Picture], size: tuple[int, int]) -> Trial:
        """The best camera for pictures that were `size`. Raises InputError if they show none."""
        settings = replace(self.settings, image_size=self.settings.image_size or size)
        detected = detect_camera([each.image for each in pictures], settings)
        few = pictures[:: max(len(pictures) // RANKED_ON, 1)][:RANKED_ON]
        small = [self._small(each) for each in few]
        guesses = sorted(self._unknowns.guesses(detected), key=lambda g: -self._likeness(g, small))
        trials = [self.refined(self._trial_of(each), few) for each in guesses[:SHORTLIST]]
        return max(trials, key=lambda each: each.mean_support(few))

    def refined(self, trial: Trial, pictures: Sequence[Picture]) -> Trial:
        """With the lens aligned to the matches, which may then find better places."""
        priors = self._unknowns.priors(trial.view.camera)
        for _ in range(REFINEMENTS if priors else 0):
            # A rough guess matches poorly even at the right place, so the bar is relative.
            least = min(self.likelihood.look_alike, max(map(trial.support, pictures)) / 2)
            matched = [
                (self._small(picture), match)
                for picture in pictures
                if (match := trial.match(picture)) and match.support > least
            ]
            if not matched:
                break
            camera = align_lens(self._unknowns.adjustable(trial.view.camera), priors, matched)
            before, trial = trial, self._trial_of(camera)
            if trial.mean_support(pictures) < LEAST_GAIN * before.mean_support(pictures):
                return max(trial, before, key=lambda each: each.mean_support(pictures))
        return trial

    def mirror_image(self, trial: Trial) -> Trial:
        camera = trial.view.camera
        return self._trial_of(replace(camera, mirrored=not camera.mirrored))

    def trial(self, view: CameraView) -> Trial:
        return Trial(view, self._matcher)

    def _trial_of(self, camera: Camera) -> Trial:
        return self.trial(CameraView(camera, self._grid, self.settings.mask_file))

    def _likeness(self, camera: Camera, small: Sequence[Bytes]) -> float:
        preview, index = Preview(camera, self._grid), self._matcher.index
        found = (index.candidates(preview.look(each).descriptor(), None, 1) for each in small)
        return sum(each[0].likeness for each in found if each)

    def _small(self, picture: Picture) -> Bytes:
        return thumbnail(picture.image, PREVIEW_DENSITY * self._grid.rows * self._grid.columns)
