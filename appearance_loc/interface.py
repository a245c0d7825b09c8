"""The names at the package's top level. They take paths, arrays and settings as users have them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from appearance_loc import recordings
from appearance_loc.arrays import Bytes
from appearance_loc.errors import InputError
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization import localizer, tracker
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.estimate import Reason as Reason
from appearance_loc.localization.estimate import Status as Status
from appearance_loc.map.map import Map
from appearance_loc.mapping import builder
from appearance_loc.mapping.map_file import load_map as load_map
from appearance_loc.mapping.map_writer import MapWriter
from appearance_loc.recordings.given_frames import drive_of, with_image
from appearance_loc.settings import Settings, setting_named

Recording = str | os.PathLike[str] | Drive | Iterable[Frame | Bytes]


def build_map(recording: Recording, *more: Recording, **settings: Any) -> Map:
    """As `appearance-loc map`. Each recording is a path, or the frames of one drive in order."""
    return _mapped(None, [recording, *more], settings)


def extend_map(map: Map, recording: Recording, *more: Recording, **settings: Any) -> Map:
    """A new map with the recordings added, as by `map --extend`. They need no poses."""
    return _mapped(_checked(map), [recording, *more], settings)


def extend_map_file(
    path: Path | str,
    recording: Recording,
    *more: Recording,
    keep_maps: int | None = None,
    **settings: Any,
) -> Map:
    """Load, extend and save, while other writers of that file wait."""
    with MapWriter(Path(path), keep_maps) as writer:
        map = extend_map(load_map(path), recording, *more, **settings)
        writer.save(map)
    return map


def save_map(map: Map, path: Path | str, keep_maps: int | None = None) -> Path | None:
    """Replaces no file but a map. That one is kept, under the name that is returned."""
    with MapWriter(Path(path), keep_maps) as writer:
        writer.save(_checked(map))
    return writer.earlier


def open_recording(path: Path | str, **settings: Any) -> Drive:
    """A folder, a bag or a video, whose `frames()` can be read any number of times."""
    return recordings.open_recording(path, _settings(settings, "recording").recording)


class Localizer(localizer.Localizer):
    """Places single images in a map. Takes the camera's and localization's settings."""

    def __init__(self, map: Map, **settings: Any) -> None:
        given = _settings(settings, "camera", "localization")
        super().__init__(_checked(map), given.localization, given.camera)

    def locate(self, frame: Frame | Bytes) -> Estimate:
        """Raises InputError for an image that is damaged, or no panorama."""
        return super().locate(with_image(frame))


class Tracker(tracker.Tracker):
    """Follows a robot through a map, from frame to frame. Takes a `Localizer`'s settings."""

    def __init__(self, map: Map | localizer.Localizer, **settings: Any) -> None:
        if isinstance(map, localizer.Localizer):
            super().__init__(Localizer(map.map, **settings) if settings else map)
        else:
            super().__init__(Localizer(map, **settings))

    def hint(self, pose: Iterable[float], covariance: ArrayLike) -> None:
        """Suggest the base's x, y and yaw, with their (3, 3) covariance, for the next frame."""
        super().hint(Pose(*pose), np.asarray(covariance, float))

    def update(self, frame: Frame | Bytes) -> Estimate:
        """Raises InputError for an image that is damaged, or no panorama."""
        return super().update(with_image(frame))


def _mapped(base: Map | None, sources: list[Recording], values: dict[str, Any]) -> Map:
    settings = _settings(values, "recording", "camera", "mapping")
    drives = recordings.open_drives(map(_path_or_drive, sources), settings.recording, bool(base))
    return builder.build_map(drives, settings, base=base)


def _path_or_drive(source: Recording) -> Path | Drive:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    return source if isinstance(source, Drive) else drive_of(source)


def _settings(values: dict[str, Any], *groups: str) -> Settings:
    for name in values:
        if setting_named(name).group not in groups:
            raise InputError(f"the setting {name} has no effect here")
    paths = {name: str(each) for name, each in values.items() if isinstance(each, Path)}
    return Settings.from_values(values | paths)


def _checked(map: Map) -> Map:
    if not isinstance(map, Map):
        raise InputError(f"give a Map, from build_map or load_map, and not {type(map).__name__}")
    return map
