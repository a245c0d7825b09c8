"""One camera's pictures as masked strips, and whether the settings allow the map's own camera."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.calibration.detect import MODELS_OF, detect_camera
from appearance_loc.calibration.robot_mask import MIN_USABLE_SHARE, read_mask_file
from appearance_loc.calibration.views import Views
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.unwrap import Unwrapper, same_shape
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage, Image
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.settings.camera import CameraSettings

ROUNDING = 2e-3  # of the numbers in a settings file that was written for the user
SAME_PIXEL = 0.5  # pixels between two readings of one calibration file
OUTLINE = np.ones((3, 3), np.uint8)  # two readings of one mask file differ by less


class CameraView:
    """What `camera` sees on `grid`, less the dark parts of `mask_file`."""

    def __init__(self, camera: Camera, grid: StripGrid, mask_file: str | None = None) -> None:
        self.camera, self._unwrapper = camera, Unwrapper(camera, grid)
        usable = self._unwrapper.valid
        if mask_file:
            no_frames = Views(camera, grid, usable, np.zeros((0, *grid.shape)), np.zeros(0, int))
            usable = usable & ~read_mask_file(Path(mask_file), no_frames)
            if usable.mean() < MIN_USABLE_SHARE:
                raise InputError(f"mask_file {mask_file} leaves almost nothing of the view")
        self.mask = ViewMask(grid, usable)

    @classmethod
    def of_map(cls, map: Map, settings: CameraSettings) -> CameraView | None:
        """The map's camera, unless the settings are another's.

        It has the map's mask, unless `mask_file` shows another robot.
        """
        camera, mask_file = map.calibration.camera, settings.mask_file
        if not _allows(settings, camera, map.grid) or not _fits(mask_file, camera):
            return None
        camera = replace(camera, lamp_bands=settings.lamp_bands or camera.lamp_bands)
        view = cls(camera, map.grid, mask_file)
        if not mask_file or _same_but_for_outline(view.mask.fine, map.mask.fine):
            view.mask = map.mask
        return view

    def look(self, image: Image) -> Appearance:
        """Raises UnreadableImageError for a damaged picture, InputError for another camera's."""
        return Appearance(self._unwrapper.unwrap(image), self.mask)


class Preview:
    """Unwraps small pictures with one sample to a pixel. Far quicker to set up than `Unwrapper`."""

    def __init__(self, camera: Camera, grid: StripGrid) -> None:
        pixels, seen = camera.pixels(grid.directions())
        self.mask = ViewMask(grid, seen)
        self._shares = ((pixels + 0.5) / camera.size).astype(np.float32)

    def look(self, picture: Bytes) -> Appearance:
        x, y = (self._shares[..., axis] * picture.shape[1 - axis] - 0.5 for axis in (0, 1))
        strip = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return Appearance(strip, self.mask)


def _same_but_for_outline(one: Mask, other: Mask) -> bool:
    return not cv2.erode((one != other).astype(np.uint8), OUTLINE).any()


def _fits(mask_file: str | None, camera: Camera) -> bool:
    """A file that cannot be read is not ruled out here, so that reading it reports the fault."""
    readable = mask_file and Path(mask_file).is_file()
    picture = cv2.imread(str(mask_file), cv2.IMREAD_GRAYSCALE) if readable else None
    return picture is None or same_shape(ArrayImage(picture).size, camera.size)


def _allows(settings: CameraSettings, camera: Camera, grid: StripGrid) -> bool:
    """Whether `camera` has every value that `settings` give for the kind of camera and its lens."""
    size = settings.image_size or camera.size
    if settings.camera_model not in (None, camera.model) or not same_shape(size, camera.size):
        return False
    if any(getattr(settings, name) and camera.model not in MODELS_OF[name] for name in MODELS_OF):
        return False
    lens, zoom, degree = vars(camera.projection), size[0] / camera.size[0], math.degrees(1)
    values: dict[str, tuple[Any, float]] = {
        "mirrored": (camera.mirrored, 1),
        "upside_down": (camera.upside_down, 1),
        "camera_up": (camera.up, 1),
        "ring_centre": (lens.get("centre"), zoom),
        "ring_radii": (lens.get("radii"), zoom),
        "lens_circles": (lens.get("circles"), zoom),
        "elevations": (lens.get("elevations"), degree),
        "lens_turns": (lens.get("turns"), degree),
        "field_of_view": (lens.get("field_of_view"), degree),
        "lens_bend": (lens.get("bend"), 1),
    }
    return all(
        _close(given, np.multiply(*value))
        for name, value in values.items()
        if (given := getattr(settings, name)) is not None
    ) and (not settings.calibration_file or _has_calibration(camera, settings, grid))


def _close(given: Floats, value: Floats) -> bool:
    return np.shape(given) == np.shape(value) and np.allclose(given, value, 0, ROUNDING)


def _has_calibration(camera: Camera, settings: CameraSettings, grid: StripGrid) -> bool:
    blank = ArrayImage(np.zeros(camera.size[::-1], np.uint8))
    alike = replace(settings, camera_model=camera.model, image_size=None, ring_radii=None)
    try:
        described = detect_camera([blank], alike).projection
    except InputError:  # It is for pictures of another shape.
        return False
    (pixels, seen), (expected, _) = (
        each.pixels(grid.directions()) for each in (camera.projection, described)
    )
    return bool(np.abs(pixels - expected)[seen].max() < SAME_PIXEL)
