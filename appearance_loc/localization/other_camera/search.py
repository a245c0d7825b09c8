"""Holding cameras against the map, to find the one that explains a few pictures."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from appearance_loc.arrays import Bytes
from appearance_loc.calibration.detect import detect_camera
from appearance_loc.calibration.thumbnails import thumbnail
from appearance_loc.camera.camera import Camera
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.other_camera.guesses import Unknowns
from appearance_loc.localization.other_camera.lens_alignment import Preview, align_lens
from appearance_loc.localization.other_camera.trial import Contest, Trial
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.map.map import Map
from appearance_loc.settings.camera import CameraSettings

RANKED_ON, REFINED = 3, 3  # pictures that rank the guesses, and guesses that are then refined
PREVIEW_DENSITY = 4  # picture pixels for each strip pixel
REFINEMENTS, LEAST_GAIN = 3, 1.05  # another follows for as long as support grows by this factor


class CameraSearch:
    """The steps that learn a camera from thumbnails of its pictures."""

    def __init__(
        self, map: Map, settings: CameraSettings, matcher: Matcher, likelihood: Likelihood
    ) -> None:
        self._settings, self._unknowns = settings, Unknowns(settings, map.calibration.camera)
        self._grid, self._matcher, self.likelihood = map.grid, matcher, likelihood

    def search(self, pictures: Sequence[Bytes], size: tuple[int, int]) -> Trial:
        """The best camera for pictures that were `size`. Raises InputError if they show none."""
        settings = replace(self._settings, image_size=self._settings.image_size or size)
        guesses = self._unknowns.guesses(detect_camera(map(ArrayImage, pictures), settings))
        spread = pictures[:: -max(len(pictures) // RANKED_ON, 1)][:RANKED_ON]
        small = [self._small(picture) for picture in spread]
        guesses.sort(key=lambda each: -self._likeness(each, small))
        trials = (self.refined(self._trial(each, pictures)) for each in guesses[:REFINED])
        return max(trials, key=lambda each: each.support)

    def extended(self, trial: Trial, pictures: Sequence[Bytes]) -> Trial:
        matches = (self._match(trial.view, picture) for picture in pictures)
        return Trial(trial.view, (*trial.pictures, *pictures), (*trial.matches, *matches))

    def refined(self, trial: Trial) -> Trial:
        """With the lens aligned to the matches, which may then find better places."""
        camera = trial.view.camera
        priors = self._unknowns.priors(camera)
        for _ in range(REFINEMENTS if priors else 0):
            least = min(self.likelihood.look_alike, trial.supports.max() / 2)
            matched = [
                (self._small(picture), match)
                for picture, match in zip(trial.pictures, trial.matches, strict=True)
                if match and match.support > least
            ]
            if not matched:
                break
            camera = align_lens(self._unknowns.adjustable(camera), priors, matched)
            before, trial = trial, self._trial(camera, trial.pictures)
            if trial.support < LEAST_GAIN * before.support:
                break
        return trial

    def against_mirror_image(self, trial: Trial) -> Contest:
        """A mirrored corridor looks much like another, so that is the rival to beat."""
        camera, rival = trial.view.camera, None
        if self._settings.mirrored is None:
            rival = self._trial(replace(camera, mirrored=not camera.mirrored), trial.pictures)
        return Contest(trial, rival, self.likelihood)

    def _trial(self, camera: Camera, pictures: Sequence[Bytes]) -> Trial:
        view = CameraView(camera, self._grid, self._settings.mask_file)
        return self.extended(Trial(view), pictures)

    def _match(self, view: CameraView, picture: Bytes) -> Match | None:
        matches = []
        with suppress(InputError):  # An odd picture among them matches nothing.
            matches = self._matcher.matches(view.look(ArrayImage(picture)))
        return matches[0] if matches else None

    def _likeness(self, camera: Camera, small: Sequence[Bytes]) -> float:
        preview, index = Preview(camera, self._grid), self._matcher.index
        found = (index.candidates(preview.look(each).descriptor(), None, 1) for each in small)
        return sum(each[0].likeness for each in found if each)

    def _small(self, picture: Bytes) -> Bytes:
        pixels = PREVIEW_DENSITY * self._grid.rows * self._grid.columns
        return thumbnail(ArrayImage(picture), pixels)
