"""Joining a dual fisheye's lenses by what both see, along the circle where they meet.

Pictures may be at any resolution.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.calibration.circles import local_maxima, log_brightness
from appearance_loc.camera.models import DualFisheye
from appearance_loc.settings.camera import CameraSettings

FIELDS_OF_VIEW = np.radians(np.arange(180.0, 236.0))
QUARTER_TURNS = np.arange(4) * math.pi / 2
# A dim rim leaves a centre unsure, and no lens is built in straight: radii, and seam points.
SHIFTS, TWISTS = np.arange(-4, 5) / 100, (-2, -1, 0, 1, 2)
SEAM_POINTS = 360
OFF_SEAM = np.radians([-2.0, 0.0, 2.0])  # the circles that are compared
MAX_PICTURES = 3
MIN_AGREEMENT, CLEAR_AGREEMENT = 0.3, 0.8
# Lines that cross the seam agree at any field of view, so the right one must stand out.
MIN_PROMINENCE = 0.3  # of the peak's height


def joined(lenses: DualFisheye, greys: Sequence[Bytes], settings: CameraSettings) -> DualFisheye:
    """The lenses as the seam shows them. What it does not show, or the settings give, is kept."""
    pictures = _smoothed(greys)
    views = np.array([lenses.field_of_view]) if settings.field_of_view else FIELDS_OF_VIEW
    found, curve = _best_turned(lenses, pictures, views, settings)
    if _peak(curve) is None and not settings.lens_circles:
        centred, closer = _best_turned(_centred(lenses), pictures, views, settings)
        if _peak(closer) is not None and closer.max() > curve.max():
            found, curve = centred, closer
    if curve.max() < CLEAR_AGREEMENT:
        shifted, closer = _registered(found, pictures, views, settings)
        if _peak(closer) is not None:
            found, curve = shifted, closer
    if curve.max() < MIN_AGREEMENT:
        return lenses
    peak, highest = _peak(curve), int(np.argmax(curve))
    if peak is None and (highest == 0 or curve[highest] > CLEAR_AGREEMENT):
        peak = highest  # Lenses that hardly overlap agree best at their rims.
    return found if peak is None else replace(found, field_of_view=float(views[peak]))


def shows_field_of_view(lenses: DualFisheye, greys: Sequence[Bytes]) -> bool:
    """Whether the seam agrees clearly better at one field of view than at less, and at more."""
    return _peak(_agreements(lenses, _smoothed(greys), FIELDS_OF_VIEW)[0, 0]) is not None


def sample_at(lenses: DualFisheye, pictures: Floats, pixels: Floats) -> Floats:
    """(n, a, b) at (a, b, 2) `pixels` of the full-sized picture."""
    zoom = pictures.shape[2] / lenses.size[0]
    x, y = np.moveaxis((pixels + 0.5) * zoom - 0.5, -1, 0).astype(np.float32, order="C")
    return np.array([cv2.remap(each, x, y, cv2.INTER_LINEAR) for each in pictures])


def _smoothed(greys: Sequence[Bytes]) -> Floats:
    """(n, rows, columns) log brightness of a few of them."""
    chosen = greys[:: math.ceil(len(greys) / MAX_PICTURES)]
    return np.array([cv2.GaussianBlur(log_brightness(each), (0, 0), 1.0) for each in chosen])


def _peak(curve: Floats) -> int | None:
    """The index of the highest clear peak. Neither end of the `curve` can be one."""
    clear = [
        peak
        for peak in local_maxima(curve).tolist()
        if curve[peak] >= MIN_AGREEMENT
        and min(_fall(curve[peak:]), _fall(curve[peak::-1])) >= MIN_PROMINENCE * curve[peak]
    ]
    return max(clear, key=curve.__getitem__, default=None)


def _fall(curve: Floats) -> float:
    """How far it drops below its first value before it rises above that."""
    return float(curve[0] - curve[np.maximum.accumulate(curve) <= curve[0]].min())


def _best_turned(
    lenses: DualFisheye, pictures: Floats, views: Floats, settings: CameraSettings
) -> tuple[DualFisheye, Floats]:
    """The lenses with the back one at the quarter turn that fits, and their (v,) agreements."""
    front, back = lenses.turns
    quarters = [0.0] if settings.lens_turns else QUARTER_TURNS.tolist()
    options = [replace(lenses, turns=(front, back + quarter)) for quarter in quarters]
    curves = [_agreements(each, pictures, views)[0, 0] for each in options]
    best = int(np.argmax(np.max(curves, axis=1)))
    return options[best], curves[best]


def _centred(lenses: DualFisheye) -> DualFisheye:
    """The circles where makers put them: abreast, each in the middle of its half of the picture.

    Glare in a lens's barrel draws its lit outline towards the bright side of the scene.
    """
    circles, along = lenses.lenses, int(lenses.size[1] > lenses.size[0])
    circles[:, along] = np.array([0.25, 0.75]) * lenses.size[along] - 0.5
    circles[:, 1 - along] = circles[:, 1 - along].mean()
    return replace(lenses, circles=tuple(circles.ravel().tolist()))


def _registered(
    lenses: DualFisheye, pictures: Floats, views: Floats, settings: CameraSettings
) -> tuple[DualFisheye, Floats]:
    """The lenses with the back one shifted and twisted to fit, and their (v,) agreements."""
    x, y, radius = lenses.circles[3:]
    steps = [0.0] if settings.lens_circles else (SHIFTS * radius).tolist()
    shifts, twists = list(product(steps, steps)), (0,) if settings.lens_turns else TWISTS
    agreements = _agreements(lenses, pictures, views, tuple(shifts), twists)
    shift, twist, _ = np.unravel_index(np.argmax(agreements), agreements.shape)
    (right, down), (front, back) = shifts[shift], lenses.turns
    moved = replace(
        lenses,
        circles=(*lenses.circles[:3], x + right, y + down, radius),
        turns=(front, back + twists[twist] * math.tau / SEAM_POINTS),
    )
    return moved, agreements[shift, twist]


def _agreements(
    lenses: DualFisheye,
    pictures: Floats,
    views: Floats,
    shifts: tuple[tuple[float, float], ...] = ((0.0, 0.0),),
    twists: tuple[int, ...] = (0,),
) -> Floats:
    """(shifts, twists, views) correlations between what the two lenses see along the seam.

    `views` are fields of view. The back lens moves by `shifts`, in pixels, and turns by `twists`.
    """
    off, around = np.meshgrid(
        OFF_SEAM, np.arange(SEAM_POINTS) * math.tau / SEAM_POINTS, indexing="ij"
    )
    seam = np.stack([np.sin(off), np.cos(off) * np.cos(around), np.cos(off) * np.sin(around)], -1)
    options = [replace(lenses, field_of_view=view) for view in views.tolist()]
    front, back = (
        np.vstack([each.pixels_through(seam, np.array(lens))[0] for each in options])
        for lens in (0, 1)
    )

    def detail(pixels: Floats) -> Floats:
        seen = sample_at(lenses, pictures, pixels).reshape(len(pictures), len(views), *off.shape)
        slopes = np.tanh(5 * (seen - np.roll(seen, 2, axis=-1)))
        return slopes / np.sqrt(np.sum(slopes**2, axis=(0, 2, 3), keepdims=True) + 1e-9)

    ahead = detail(front)
    twisted = np.array([np.roll(ahead, -twist, axis=-1) for twist in twists])
    return np.array([np.einsum("tnvcp,nvcp->tv", twisted, detail(back + each)) for each in shifts])
