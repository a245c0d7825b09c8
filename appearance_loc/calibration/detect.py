"""Working out the kind of camera from its pictures.

Bands, whose columns go once around, are recognized here. Rings and dual fisheyes have their own
modules.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Floats
from appearance_loc.calibration.circles import log_brightness
from appearance_loc.calibration.detect_dual import detect_dual_fisheye
from appearance_loc.calibration.detect_ring import detect_ring
from appearance_loc.calibration.thumbnails import Thumbnails, thumbnail
from appearance_loc.camera.camera import NO_BANDS, UPRIGHT, Camera, Projection
from appearance_loc.camera.models import MAX_ELEVATION, Band
from appearance_loc.camera.unwrap import same_shape
from appearance_loc.camera.wrong_camera import BLACK, SurroundCheck
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Image
from appearance_loc.settings.camera import CameraSettings

MAX_PICTURES = 32
MIN_SIZE = (32, 6)  # width and height
RINGS, BANDS = ("mirror", "fisheye"), ("strip", "equirectangular")
# The models that each setting applies to.
MODELS_OF = {
    **dict.fromkeys(("calibration_file", "ring_centre", "ring_radii"), RINGS),
    **dict.fromkeys(
        ("lens_circles", "lens_turns", "field_of_view", "lens_bend"), ("dual_fisheye",)
    ),
    "elevations": (*RINGS, "strip"),
}

# Aspect ratios, as width over height.
MIN_BAND_ASPECT = 1.9
DUAL_ASPECTS = (1.6, 2.5)
ASPECT_TOLERANCE = 0.02

# The test of whether a picture's left and right ends join.
WORKING_WIDTH = 192
MIN_CORRELATION = 0.5  # between neighbouring columns; a scene reaches it, and noise does not
MIN_END_DETAIL = 0.15  # of a typical column's; plainer end columns cannot be judged
MAX_POLE_SPREAD = 0.2  # of a typical row's standard deviation

# The test for stereo pairs.
DISPARITIES = range(-3, 4)  # columns, at WORKING_WIDTH
MIN_EYE_CORRELATION = 0.5


def detect_camera(images: Iterable[Image], settings: CameraSettings) -> Camera:
    """The camera as far as its pictures tell. They should be spread over a drive.

    Raises InputError for a camera that does not see all around.
    """
    thumbnails = _thumbnails(images, settings.image_size)
    projection = _projection(thumbnails, settings, _possible_models(settings))
    flips = bool(settings.mirrored), bool(settings.upside_down)
    check = SurroundCheck(Camera(projection), np.full(2, thumbnails.zoom), slice(None))
    if isinstance(projection, Band) and not (settings.camera_model or settings.elevations):
        _check_single_panorama(thumbnails, check)
    dark = not isinstance(projection, Band) and all(map(check.is_black, thumbnails.pictures))
    up, bands = settings.camera_up or UPRIGHT, settings.lamp_bands or NO_BANDS
    return Camera(projection, *flips, dark_surround=dark, up=up, lamp_bands=bands)


def _thumbnails(images: Iterable[Image], size: tuple[int, int] | None) -> Thumbnails:
    pictures: list[np.ndarray] = []
    for image in islice(images, MAX_PICTURES):
        with suppress(UnreadableImageError):
            size = size or image.size
            if not same_shape(image.size, size):
                sizes = "{}x{} where {}x{}".format(*image.size, *size)
                raise InputError(f"a picture is {sizes} was expected; check image_size")
            picture = thumbnail(image)
            if not pictures or picture.shape == pictures[0].shape:
                pictures.append(picture)
    if not pictures or size is None:
        raise InputError("there is no readable picture to work out the camera from")
    if size[0] < MIN_SIZE[0] or size[1] < MIN_SIZE[1]:
        raise InputError("pictures of {}x{} are too small to hold a panorama".format(*size))
    return Thumbnails(np.array(pictures), size)


def _possible_models(settings: CameraSettings) -> set[str]:
    models = {settings.camera_model} if settings.camera_model else {*RINGS, *BANDS, "dual_fisheye"}
    for name, fitting in MODELS_OF.items():
        if getattr(settings, name) is not None:
            models &= set(fitting)
            if not models:
                raise InputError(f"{name} applies only to the camera_model {' or '.join(fitting)}")
    return models


def _projection(thumbnails: Thumbnails, settings: CameraSettings, models: set[str]) -> Projection:
    if models <= set(BANDS):
        return _detect_band(thumbnails, settings)
    aspect, joined = thumbnails.aspect, _ends_join(thumbnails)
    paired = DUAL_ASPECTS[0] < max(aspect, 1 / aspect) < DUAL_ASPECTS[1]
    if "dual_fisheye" in models and (paired or len(models) == 1):
        lenses = detect_dual_fisheye(thumbnails, settings)
        if lenses:
            return lenses
    may_be_band = not models.isdisjoint(BANDS)
    if not models.isdisjoint(RINGS) and not (may_be_band and joined and aspect > MIN_BAND_ASPECT):
        ring = detect_ring(thumbnails, settings)
        if ring:
            return ring
    if may_be_band and (joined or (joined is None and aspect > MIN_BAND_ASPECT)):
        return _detect_band(thumbnails, settings)
    if not may_be_band:
        needed = "lens_circles" if "dual_fisheye" in models else "ring_centre and ring_radii"
        raise InputError(f"no rim of a lens or mirror shows in the pictures; set {needed}")
    raise InputError(
        "these {}x{} pictures look like an ordinary camera's: their ends do not join and they show"
        " no mirror or fisheye; a 360-degree camera is needed (if this is one, set"
        " camera_model)".format(*thumbnails.size)
    )


def _detect_band(thumbnails: Thumbnails, settings: CameraSettings) -> Band:
    """A strip is first taken to have square pixels and its horizon in the middle."""
    size, top = thumbnails.size, math.pi / thumbnails.aspect
    if settings.elevations:
        return Band(size, tuple(map(math.radians, settings.elevations)))
    if settings.camera_model == "equirectangular":
        return Band(size)
    if thumbnails.aspect > 2 + ASPECT_TOLERANCE or _between_black_bars(thumbnails):
        return Band(size, (top, -top))
    return Band(size, (math.pi / 3, -math.pi / 3)) if settings.camera_model else Band(size)


def _check_single_panorama(thumbnails: Thumbnails, check: SurroundCheck) -> None:
    """Refuse what only looks like a band because its ends join, or are black."""
    if abs(thumbnails.aspect - 2) < ASPECT_TOLERANCE and all(
        map(check.shows_circles, thumbnails.pictures)
    ):
        raise InputError(
            "these pictures look like a dual fisheye's, but its rims are too dim to measure; set"
            " lens_circles"
        )
    pictures = log_brightness(thumbnails.resized(WORKING_WIDTH).pictures)
    # In a symmetrical corridor the front of any panorama resembles its back.
    wide = thumbnails.aspect > 2 * MIN_BAND_ASPECT
    for axis, layout in [(1, "over/under")] + [(2, "side by side")] * wide:
        detail = _detail(pictures, axis)
        half = detail.shape[axis] // 2
        one, other = detail.take(range(half), axis), detail.take(range(-half, 0), axis)
        if (
            max(_correlation(one, np.roll(other, by, 2)) for by in DISPARITIES)
            > MIN_EYE_CORRELATION
        ):
            raise InputError(
                f"these pictures look like stereo pairs, {layout}: both halves show the same;"
                " record in mono, or crop them to one eye (if they are not, set camera_model)"
            )


def _between_black_bars(thumbnails: Thumbnails) -> bool:
    rows = thumbnails.pictures.shape[1]
    bar = int(rows * (1 - thumbnails.aspect / 2) / 2) - 1
    if bar < 2 or math.pi / thumbnails.aspect > MAX_ELEVATION:
        return False
    return bool(thumbnails.mean()[np.r_[:bar, -bar:0]].max() < BLACK / 2)


def _ends_join(thumbnails: Thumbnails) -> bool | None:
    """Whether the first column continues the last. None if they are too plain or dark to tell."""
    pictures = log_brightness(thumbnails.resized(WORKING_WIDTH).pictures)
    detail = _detail(pictures, axis=1)
    energy = np.mean(detail**2, axis=(0, 1))
    usual = _correlation(detail[..., 1:], detail[..., :-1])
    if usual < MIN_CORRELATION or max(energy[0], energy[-1]) < MIN_END_DETAIL * np.median(energy):
        return None
    first, last = detail[..., 0], detail[..., -1]
    if _correlation(first, last) > usual / 2:
        return True
    inward = max(_correlation(first, detail[..., 1]), _correlation(last, detail[..., -2]))
    return None if inward < 0.8 * usual or _has_poles(pictures) else False


def _detail(pictures: Floats, axis: int) -> Floats:
    """From -1 to 1: the fine changes along `axis` of (n, rows, columns) log pictures."""
    detail = pictures - gaussian_filter1d(pictures, 3.0, axis=axis)
    detail -= np.median(detail, axis=2, keepdims=True)
    return np.tanh(detail / (3 * np.abs(detail).mean() + 1e-6))


def _has_poles(pictures: Floats) -> bool:
    """An equirectangular picture's first and last rows each show a single point."""
    spread = pictures.std(axis=2).mean(axis=0)
    return bool(max(spread[0], spread[-1]) < MAX_POLE_SPREAD * np.median(spread))


def _correlation(one: Floats, other: Floats) -> float:
    return float(np.sum(one * other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))
