"""The camera that is being localized: its frames as strips, and its place on the robot."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from appearance_loc.arrays import Bytes
from appearance_loc.calibration.thumbnails import thumbnail
from appearance_loc.camera.calibration import mount_of
from appearance_loc.camera.unwrap import same_shape
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ArrayImage, Frame, Image
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.other_camera import lens_alignment
from appearance_loc.localization.other_camera.search import CameraSearch
from appearance_loc.localization.other_camera.study import CameraStudy
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.settings.camera import CameraSettings

MOST_SHAPES = 4  # of other cameras' pictures that are remembered
IN_DOUBT = (
    "No pose is ok until it clearly matches the map: drive along the mapped route, or set"
    " camera_model, mirrored and upside_down."
)


class LiveCamera:
    """The map's own camera, or another one, which is then learnt from its frames and the map."""

    def __init__(
        self, map: Map, settings: CameraSettings, matcher: Matcher, likelihood: Likelihood
    ) -> None:
        self._map, self._settings = map, settings
        self._search = CameraSearch(map, settings, matcher, likelihood)
        camera = map.calibration.camera
        self._own = CameraView.of_map(map, settings)
        self._usual = CameraStudy(self._search, camera.size, self._own) if self._own else None
        self._others: deque[CameraStudy] = deque(maxlen=MOST_SHAPES)
        # Once frames have been seen through the current camera, an odd one does not unseat it.
        self._current, self._in_use = self._usual, False
        # Shading alone matches no place, and is not taken for a covered lens.
        shading = np.linspace(192.0, 64.0, map.grid.rows)[:, None].repeat(map.grid.columns, axis=1)
        self._nowhere = Appearance(shading, map.mask)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was found out about it, as lines for the user. Nothing for the map's camera."""
        study = self._current
        if study is None or study.is_own or study.leader is None:
            return ()
        camera = study.leader.camera
        if study.view is None:
            return (f"The camera seems to be another than the map's. {IN_DOUBT}",)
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
        study, live = self._recognize(frame.image)
        view = study.view
        study.offer(frame.image)
        if study.leader is None and study.fault:
            raise UnreadableImageError(study.fault)
        if study.view or not self._in_use:
            self._current, self._in_use = study, study.view is not None
        if study.view is None:
            return self._nowhere
        try:
            return live if live and study.view is view else study.view.look(frame.image)
        except InputError as error:
            raise UnreadableImageError("this frame is not from the camera of the others") from error

    def learn(self, frames: Iterable[Frame]) -> None:
        """Learn it beforehand, from frames that are spread over a drive. Takes only as needed."""
        batches: dict[CameraStudy, list[Bytes]] = {}
        for frame in frames:
            with suppress(UnreadableImageError):
                study, _ = self._recognize(frame.image)
                batch = batches.setdefault(study, [])
                if study.is_own:
                    study.learn([thumbnail(frame.image)])
                    if study.finished:
                        return
                else:
                    batch.append(thumbnail(frame.image))
        for study, pictures in sorted(batches.items(), key=lambda each: len(each[1])):
            study.learn(pictures)
            if study.view:
                self._current, self._in_use = study, True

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
        camera = self._map.calibration.camera
        view = self._own or CameraView(camera, self._map.grid)
        view.look(ArrayImage(np.zeros(camera.size[::-1], np.uint8)))
        lens_alignment.warm_up()

    @property
    def _is_own(self) -> bool:
        return self._current is not None and self._current.is_own

    def _recognize(self, image: Image) -> tuple[CameraStudy, Appearance | None]:
        """The study of this kind of picture, and the strip if its camera is known."""
        size = image.size
        for study in (self._current, self._usual):
            view = study and (study.view or (self._own if study is self._usual else None))
            if study and view:
                try:
                    return study, view.look(image)
                except UnreadableImageError:
                    raise
                except InputError:
                    continue
        alike = [each for each in self._others if same_shape(size, each.size)]
        if not alike:
            self._others.append(CameraStudy(self._search, size, None))
        return (alike or self._others)[-1], None
