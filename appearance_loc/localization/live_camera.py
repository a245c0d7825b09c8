"""The camera that is being localized: its frames as strips, and its place on the robot."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from appearance_loc.camera.calibration import mount_of
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import same_shape
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ArrayImage, Frame, Image
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.other_camera import lens_alignment
from appearance_loc.localization.other_camera.search import CameraSearch
from appearance_loc.localization.other_camera.study import CameraStudy
from appearance_loc.localization.other_camera.trial import Picture
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.settings.camera import CameraSettings

MOST_SHAPES = 4  # of other cameras' pictures that are remembered
IN_DOUBT = (
    "The camera seems to be another than the map's. No pose is ok until it clearly matches the"
    " map: drive along the mapped route, and check camera_model, mirrored and upside_down."
)


class LiveCamera:
    """The map's own camera, or another one, which is then learnt from its frames and the map.

    Attributes:
        reversals: How often the strips that it had given turned out mirrored or upside down.
            What was concluded from them is then void.
    """

    def __init__(
        self, map: Map, settings: CameraSettings, matcher: Matcher, likelihood: Likelihood
    ) -> None:
        self._map, self._settings = map, settings
        self._search = CameraSearch(map, settings, matcher, likelihood)
        camera = map.calibration.camera
        self._own = CameraView.of_map(map, settings)
        self._usual = CameraStudy(self._search, camera.size, self._own) if self._own else None
        self._others: deque[CameraStudy] = deque(maxlen=MOST_SHAPES)
        self._current, self._in_use = self._usual, False
        self.reversals = 0
        self._flips: tuple[bool, bool] | None = None
        # Shading alone matches no place, and is not taken for a covered lens.
        shading = np.linspace(192.0, 64.0, map.grid.rows)[:, None].repeat(map.grid.columns, axis=1)
        self._nowhere = Appearance(shading, map.mask)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was found out about it, as lines for the user. Nothing for the map's camera."""
        study = self._current
        if study is None or study.contest.is_own:
            return ()
        if study.contest.view is None:
            return (IN_DOUBT,)
        camera = study.contest.view.camera
        flips = ["mirrored"] * camera.mirrored + ["upside down"] * camera.upside_down
        which_way = " and ".join(flips) or "upright"
        return (f"{camera.summary()} It is {which_way}, and not the map's camera.",)

    @property
    def delay(self) -> float:
        """Seconds by which its frames are stamped late, as far as is known before driving."""
        if self._settings.camera_delay is not None:
            return self._settings.camera_delay
        return self._map.calibration.delay if self._is_own else 0.0

    def look(self, frame: Frame) -> Appearance:
        """A strip that matches nothing, while the camera is in doubt.

        Raises UnreadableImageError for a frame that is damaged, or is no 360-degree camera's.
        """
        study, glance = self._recognize(frame.image)
        try:
            live = study.look(frame.image, glance)
        except InputError as error:
            raise UnreadableImageError(str(error)) from error
        if study.fault:
            raise UnreadableImageError(study.fault)
        self._prefer(study)
        if study.contest.view:
            flips = study.contest.view.camera.mirrored, study.contest.view.camera.upside_down
            self.reversals += self._flips not in (None, flips)
            self._flips = flips
        return live or self._nowhere

    def learn(self, frames: Iterable[Frame]) -> None:
        """Learn it beforehand, from frames that are spread over a drive. Takes only as needed."""
        batches: dict[CameraStudy, list[Picture]] = {}
        for frame in frames:
            with suppress(UnreadableImageError):
                study, glance = self._recognize(frame.image)
                if study.contest.is_own and not batches:
                    study.look(frame.image, glance)
                    if study.contest.is_own and study.contest.known:
                        return
                batches.setdefault(study, []).append(Picture.of(frame.image))
        if batches:
            study = max(batches, key=lambda each: len(batches[each]))
            study.learn(batches[study])
            self._prefer(study)

    def confirm_hand(self) -> None:
        """The wheels turn as its strips do, which spares matching more of them mirrored."""
        if self._current and self._current.contest.known:
            self._current.contest.turns_alike = True

    def mount(self, frame: Frame) -> Pose:
        """The camera in the base frame: as set, or by tf, or else as the map has its own."""
        own, settings = self._is_own, self._settings
        mount = mount_of(self._map.calibration, frame.mount) if own else frame.mount or Pose()
        if settings.mount_position and frame.mount is None:
            mount = Pose(*settings.mount_position, mount.yaw)
        if settings.mount_yaw is not None:
            mount = mount._replace(yaw=wrap_angle(math.radians(settings.mount_yaw)))
        return mount

    def warm_up(self) -> None:
        """Compile the kernels of every kind of camera, and plan the unwrapping of the map's."""
        grid = self._map.grid
        panorama = CameraView(Camera(Band((grid.columns, grid.columns // 2))), grid)
        for view in filter(None, (self._own, panorama)):
            view.look(ArrayImage(np.zeros(view.camera.size[::-1], np.uint8)))
        if self._usual:
            blank = ArrayImage(np.zeros(self._usual.size[::-1], np.uint8))
            self._usual.contest.warm_up(Picture.of(blank))
        lens_alignment.warm_up()

    @property
    def _is_own(self) -> bool:
        return self._current is not None and self._current.contest.is_own

    def _prefer(self, study: CameraStudy) -> None:
        """Once frames have been seen through a camera, an odd picture does not unseat it."""
        if study.contest.view or not self._in_use:
            self._current, self._in_use = study, study.contest.view is not None

    def _recognize(self, image: Image) -> tuple[CameraStudy, Appearance | None]:
        """The study of this kind of picture, and the strip through its likeliest camera."""
        for study in filter(None, (self._current, self._usual, *self._others)):
            try:
                glance = study.glance(image)
            except UnreadableImageError:
                raise
            except InputError:  # It is another kind of picture.
                continue
            if glance:
                return study, glance
        # A study in doubt may have the wrong kind of camera, so it gets every picture of its shape.
        for study in self._others:
            if not study.contest.known and same_shape(image.size, study.size):
                return study, None
        self._others.append(CameraStudy(self._search, image.size, None))
        return self._others[-1], None
