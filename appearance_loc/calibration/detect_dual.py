"""Finding a dual fisheye's two circles, and how they join."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.circles import clearest_circle, lit_circle, log_brightness
from appearance_loc.calibration.seam import joined, sample_at
from appearance_loc.calibration.thumbnails import Thumbnails
from appearance_loc.camera.models import DualFisheye
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.settings.camera import CameraSettings

WORKING_SIDE = 512
MIN_SUPPORT = 0.5  # the share of a circle that must be an edge
MIN_RADIUS = 0.3  # of a half picture's shorter side
RIM_MARGIN = 1.0  # thumbnail pixels that a rim's blur spoils
TYPICAL_FIELD_OF_VIEW = math.radians(190)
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
    lenses = joined(start, list(thumbnails.pictures), settings)
    return lenses if settings.lens_turns else _upright(lenses, pictures)


def _circles(thumbnails: Thumbnails) -> tuple[float, float, float, float, float, float] | None:
    """One circle, dark outside, in each half of the picture: side by side, or stacked."""
    small = thumbnails.resized(round(WORKING_SIDE * min(1, thumbnails.aspect)))
    axis = int(thumbnails.aspect > 1)
    halves = np.array_split(small.mean(), 2, axis)
    found = []
    for half, corner in zip(halves, (0, halves[0].shape[axis] * (1 if axis else 1j)), strict=True):
        centre, radius, support = clearest_circle(
            log_brightness(half), MIN_RADIUS * min(half.shape)
        )
        if support > -MIN_SUPPORT:
            outline = lit_circle(half)
            if outline is None or outline[1] < MIN_RADIUS * min(half.shape):
                return None
            centre, radius = outline
        centre = small.full(centre + corner)
        found.append((centre.real, centre.imag, float(radius - RIM_MARGIN) / small.zoom))
    return (*found[0], *found[1]) if math.isclose(found[0][2], found[1][2], rel_tol=0.05) else None


def _upright(lenses: DualFisheye, pictures: Floats) -> DualFisheye:
    """The lenses, turned by 90 degrees if the camera's sensors lie on their side.

    The right way up, a drive's mean picture varies little along each row of the panorama.
    """
    front, back = lenses.turns
    sideways = replace(lenses, turns=(front + math.pi / 2, back - math.pi / 2))
    mean = pictures.mean(axis=0, keepdims=True)
    upright_spread, sideways_spread = (
        sample_at(each, mean, each.pixels(COARSE_SPHERE.directions())[0]).var(axis=-1).mean()
        for each in (lenses, sideways)
    )
    return sideways if sideways_spread < upright_spread / 2 else lenses
