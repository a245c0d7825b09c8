"""Finding a mirror's or an upward fisheye's ring, with or without a calibration."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import median_filter

from appearance_loc.arrays import Floats
from appearance_loc.calibration.circles import (
    clearest_circle,
    find_rims,
    fit_circle,
    log_brightness,
    polar,
)
from appearance_loc.calibration.lens_files import read_lens
from appearance_loc.calibration.thumbnails import Thumbnails
from appearance_loc.camera.models import Ring
from appearance_loc.errors import InputError
from appearance_loc.settings.camera import CameraSettings

WORKING_PIXELS = 480 * 360
MIN_SUPPORT = 0.35  # the share of a circle that must be an edge
MIN_RADIUS = 0.2  # of the picture's shorter side
MAX_HOLE = 0.6  # of the outer radius
# Beyond a rim, detail is under this share of the scene's.
MAX_DETAIL_BEYOND = 0.4
RIM_MARGIN = 1.5  # thumbnail pixels that a rim's blur spoils
# Degrees at the inner and the outer radius: first guesses, which the drive corrects.
TYPICAL_ELEVATIONS = {"mirror": (-55.0, 30.0), "fisheye": (90.0, -5.0)}
CALIBRATED_KNOTS = 129
MIN_HALF_VIEW = math.radians(70)
MAX_CENTRE_MISMATCH = 0.08  # of the outer radius
MAX_ASPECT_MISMATCH = 0.003


@dataclass(frozen=True)
class Annulus:
    """Where the scene is, in pixels at full size. The centre is column + 1j * row."""

    centre: complex
    inner: float
    outer: float

    def around(self, centre: complex) -> tuple[float, float]:
        """The radii of the widest ring around `centre` that stays within this one."""
        shift = abs(centre - self.centre)
        return self.inner and self.inner + shift, self.outer - shift


def detect_ring(thumbnails: Thumbnails, settings: CameraSettings) -> Ring | None:
    """None if the pictures show no ring, and the settings give none."""
    if settings.calibration_file:
        return _ring_from_file(thumbnails, settings, Path(settings.calibration_file))
    centre, radii = settings.ring_centre, settings.ring_radii
    if not centre or not radii:
        found = find_annulus(thumbnails)
        if found is None:
            return None
        centre = centre or (found.centre.real, found.centre.imag)
        radii = radii or found.around(complex(*centre))
    elevations = settings.elevations or TYPICAL_ELEVATIONS[_model(settings, radii)]
    return Ring(thumbnails.size, centre, radii, tuple(map(math.radians, elevations)))


def _model(settings: CameraSettings, radii: tuple[float, float]) -> str:
    """In a mirror the camera sees itself, which leaves a hole in the ring."""
    return settings.camera_model or ("mirror" if radii[0] > 0 else "fisheye")


def _ring_from_file(thumbnails: Thumbnails, settings: CameraSettings, path: Path) -> Ring:
    if settings.elevations or settings.ring_centre:
        raise InputError("calibration_file gives the elevations and ring_centre; set those to auto")
    lens = read_lens(path)
    zoom, zoom_down = np.divide(thumbnails.size, lens.size).tolist()
    if abs(zoom_down / zoom - 1) > MAX_ASPECT_MISMATCH:
        sizes = (*lens.size, *thumbnails.size)
        raise InputError(f"{path} is for" + " {}x{} pictures, but these are {}x{}".format(*sizes))
    centre = (complex(*lens.centre) + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
    found = find_annulus(thumbnails) or Annulus(centre, 0.0, math.hypot(*thumbnails.size) / 2)
    if abs(found.centre - centre) > MAX_CENTRE_MISMATCH * found.outer and not settings.ring_radii:
        raise InputError(
            f"{path} seems to be another camera's: its centre is {abs(found.centre - centre):.0f}"
            " pixels from that of the ring in the pictures; if it is right, set ring_radii"
        )
    inner, outer = settings.ring_radii or found.around(centre)
    radii = inner, min(outer, float(lens.radii[-1]) * zoom)
    angles = np.interp(np.linspace(*radii, CALIBRATED_KNOTS), lens.radii * zoom, lens.angles)
    if angles[-1] < MIN_HALF_VIEW:
        raise InputError(
            f"{path} describes a narrow camera, {2 * math.degrees(angles[-1]):.0f} degrees across;"
            " a camera that sees all around is needed"
        )
    elevations = (angles - math.pi / 2) * (1 if _model(settings, radii) == "mirror" else -1)
    return Ring(
        thumbnails.size,
        (centre.real, centre.imag),
        radii,
        tuple(elevations.tolist()),
        lens.stretch,
        (lens.decentring[0] / zoom, lens.decentring[1] / zoom),
    )


def find_annulus(thumbnails: Thumbnails) -> Annulus | None:
    """The scene lies around the radius with the most detail, between the nearest rims."""
    small = thumbnails.resized(round(math.sqrt(WORKING_PIXELS * thumbnails.aspect)))
    mean = log_brightness(small.mean())
    smallest = MIN_RADIUS * min(mean.shape)
    middle = clearest_circle(mean, smallest)[0]
    radii, support = find_rims(mean, middle)
    detail = _detail_by_radius(small, middle)
    richest, faint = int(np.argmax(detail)), MAX_DETAIL_BEYOND * detail.max()
    plain_outside = [np.median(detail[int(radius) :]) <= faint for radius in radii]
    plain_inside = [np.median(detail[: int(radius) + 1]) <= faint for radius in radii]
    outer = _clear_rims(
        support, (radii >= max(richest - 2, smallest)) & np.array(plain_outside, bool)
    )
    if not outer.size:
        return None
    rim, radius = fit_circle(mean, middle, radii[outer[0]], np.sign(support[outer[0]]))
    inner = _clear_rims(support, (radii < min(richest, MAX_HOLE * radius)) & plain_inside)
    return Annulus(
        small.full(rim),
        float(radii[inner[-1]] + RIM_MARGIN + 1) / small.zoom if inner.size else 0.0,
        float(radius - RIM_MARGIN) / small.zoom,
    )


def _clear_rims(support: Floats, possible: Floats) -> Floats:
    """The indices of the possible rims that are not much fainter than the clearest."""
    strength = np.abs(support) * possible
    return np.flatnonzero(strength >= max(MIN_SUPPORT, 0.6 * strength.max(initial=0)))


def _detail_by_radius(small: Thumbnails, centre: complex) -> Floats:
    """For each radius, how much brightness changes around the circle."""
    radii = np.arange(0.75 * max(small.pictures.shape[1:]))
    pictures = small.pictures[:: max(1, len(small.pictures) // 6)]
    blurred = (cv2.GaussianBlur(log_brightness(each), (0, 0), 1.0) for each in pictures)
    changes = np.abs(np.diff([polar(each, centre, radii) for each in blurred], axis=2))
    counts = np.maximum(np.isfinite(changes).sum(axis=(0, 2)), 1)
    return median_filter(np.nansum(changes, axis=(0, 2)) / counts, 11)
