"""Finding a dual fisheye's two circles, and how they join."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.circles import clearest_circle, log_brightness
from appearance_loc.calibration.thumbnails import Thumbnails
from appearance_loc.camera.models import DualFisheye
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.settings.camera import CameraSettings

WORKING_SIDE = 512
MIN_SUPPORT = 0.5  # the share of a circle that must be an edge
MIN_RADIUS = 0.3  # of a half picture's shorter side
RIM_MARGIN = 1.0  # thumbnail pixels that a rim's blur spoils
TYPICAL_FIELD_OF_VIEW = math.radians(190)
FIELDS_OF_VIEW = np.radians(np.arange(180.0, 236.0))
QUARTER_TURNS = np.arange(4) * math.pi / 2
MIN_SEAM_AGREEMENT = 0.35
SEAM_POINTS = 360
COARSE_SPHERE = StripGrid(16, 32, math.pi / 2)


def detect_dual_fisheye(thumbnails: Thumbnails, settings: CameraSettings) -> DualFisheye | None:
    """None if the pictures show no two circles, and the settings give none."""
    circles = settings.lens_circles or _circles(thumbnails)
    if not circles:
        return None
    view = math.radians(settings.field_of_view) if settings.field_of_view else TYPICAL_FIELD_OF_VIEW
    front, back = map(math.radians, settings.lens_turns or (0, 0))
    start = DualFisheye(thumbnails.size, circles, view, (front, back), settings.lens_bend or 0.0)
    pictures = log_brightness(thumbnails.pictures[:: max(1, len(thumbnails.pictures) // 6)])
    views = [view] if settings.field_of_view else FIELDS_OF_VIEW.tolist()
    backs = [back] if settings.lens_turns else QUARTER_TURNS.tolist()
    options = [replace(start, field_of_view=v, turns=(front, b)) for v, b in product(views, backs)]
    agreements = [_seam_agreement(each, pictures) for each in options]
    joined = options[np.argmax(agreements)] if max(agreements) > MIN_SEAM_AGREEMENT else start
    return joined if settings.lens_turns else _upright(joined, pictures)


def _circles(thumbnails: Thumbnails) -> tuple[float, float, float, float, float, float] | None:
    """One circle, dark outside, in each half of the picture: side by side, or stacked."""
    small = thumbnails.resized(round(WORKING_SIDE * min(1, thumbnails.aspect)))
    axis = int(thumbnails.aspect > 1)
    halves = np.array_split(log_brightness(small.mean()), 2, axis)
    found = []
    for half, corner in zip(halves, (0, halves[0].shape[axis] * (1 if axis else 1j)), strict=True):
        centre, radius, support = clearest_circle(half, MIN_RADIUS * min(half.shape))
        if support > -MIN_SUPPORT:
            return None
        centre = small.full(centre + corner)
        found.append((centre.real, centre.imag, float(radius - RIM_MARGIN) / small.zoom))
    return (*found[0], *found[1]) if math.isclose(found[0][2], found[1][2], rel_tol=0.05) else None


def _sample_at(lenses: DualFisheye, pictures: Floats, pixels: Floats) -> Floats:
    zoom = pictures.shape[2] / lenses.size[0]
    table = ((pixels + 0.5) * zoom - 0.5).astype(np.float32)
    x, y = table[..., 0], table[..., 1]
    return np.array([cv2.remap(each, x, y, cv2.INTER_LINEAR) for each in pictures])


def _seam_agreement(lenses: DualFisheye, pictures: Floats) -> float:
    """The correlation between what the two lenses see along the circle where they meet."""
    around = np.arange(SEAM_POINTS) * math.tau / SEAM_POINTS
    seam = np.column_stack([np.zeros(SEAM_POINTS), np.cos(around), np.sin(around)])
    pixels, _ = lenses.pixels_through(np.stack([seam, seam]), np.array([[0], [1]]))
    seen = _sample_at(lenses, pictures, pixels)
    front, back = np.tanh(5 * (seen - np.roll(seen, 2, axis=-1))).swapaxes(0, 1)
    return float(np.sum(front * back) / (np.linalg.norm(front) * np.linalg.norm(back) + 1e-9))


def _upright(lenses: DualFisheye, pictures: Floats) -> DualFisheye:
    """The lenses, turned by 90 degrees if the camera's sensors lie on their side.

    The right way up, a drive's mean picture varies little along each row of the panorama.
    """
    front, back = lenses.turns
    sideways = replace(lenses, turns=(front + math.pi / 2, back - math.pi / 2))
    mean = pictures.mean(axis=0, keepdims=True)
    upright_spread, sideways_spread = (
        _sample_at(each, mean, each.pixels(COARSE_SPHERE.directions())[0]).var(axis=-1).mean()
        for each in (lenses, sideways)
    )
    return sideways if sideways_spread < upright_spread / 2 else lenses
