"""Localizes every frame of a recording."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from itertools import islice

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Drive, Frame
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.localizer import AUTOMATIC, DEFAULTS, Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.map.map import Map
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings.camera import CameraSettings
from appearance_loc.settings.localization import LocalizationSettings

SAMPLES = 12  # frames, spread over the drive, that its camera is learnt from


def localize_drive(
    map: Map,
    drive: Drive,
    settings: LocalizationSettings = DEFAULTS,
    single_frame: bool = False,
    progress: Progress = silently,
    camera: CameraSettings = AUTOMATIC,
) -> Iterator[tuple[Frame, Estimate | None]]:
    """Each frame with its estimate, or with None if it is unreadable."""
    localizer = Localizer(map, settings, camera)
    localizer.camera.learn(islice(drive.frames(), 0, None, max(len(drive) // SAMPLES, 1)))
    place = localizer.locate if single_frame else Tracker(localizer).update
    placed, fault = False, "it is empty"
    for frame in progress(drive.frames(localizer.camera.delay), "Localizing", len(drive)):
        try:
            estimate = place(dataclasses.replace(frame, pose=None))
        except UnreadableImageError as error:
            fault = str(error)
            yield frame, None
        else:
            placed = True
            yield frame, estimate
    if not placed:
        raise InputError(f"{drive.name} has no readable frame: {fault}")
