"""Telling another camera's picture, of the same shape, by the black around fisheye circles."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import DualFisheye, Ring
from appearance_loc.errors import InputError

SPOKES = 96  # directions in which each rim is probed
INSIDE, OUTSIDE, FAR_OUTSIDE = 0.85, 1.06, 1.09  # where the probes lie, in radii
MIN_SPOKES = 12
BLACK, MIN_CONTRAST = 40, 12  # grey levels


class SurroundCheck:
    """Looks at a few hundred pixels on both sides of the circles' rims.

    The picture is `zoom` (2,) times the camera's size, and cut to `rows`.
    """

    def __init__(self, camera: Camera, zoom: Floats, rows: slice) -> None:
        self._camera = camera
        circles = _circles_of(camera)
        angles = np.arange(SPOKES) * math.tau / SPOKES
        spokes = circles[:, None, 2:] * np.column_stack([np.cos(angles), np.sin(angles)])
        reach = np.reshape([INSIDE, OUTSIDE, FAR_OUTSIDE], (3, 1, 1, 1))
        points = (circles[:, None, :2] + reach * spokes).reshape(3, -1, 2)
        apart = np.linalg.norm(points[1:, :, None] - circles[:, :2], axis=-1) / circles[:, 2]
        x, y = np.moveaxis(np.floor((points + 0.5) * zoom).astype(int), -1, 0)
        width, height = np.floor(zoom * camera.size + 1e-6).astype(int)
        first, last, _ = rows.indices(height)
        within = (x >= 0) & (x < width) & (y >= first) & (y < last)
        usable = within.all(axis=0) & np.all(apart > OUTSIDE - 0.01, axis=(0, 2))
        self._probes: tuple[Integers, Integers] = y[:, usable] - first, x[:, usable]
        self._enough = int(usable.sum()) >= MIN_SPOKES

    def verify(self, picture: Bytes) -> None:
        """Raises InputError on positive evidence only: blank frames and noise pass."""
        if self._camera.dark_surround and self._shows_scene_outside(picture):
            raise another_camera(self._camera, "filled to its corners")
        if self._camera.model == "equirectangular" and self.shows_circles(picture):
            raise another_camera(self._camera, "a dual fisheye picture")

    def is_black(self, picture: Bytes) -> bool:
        outside = picture[self._probes][1]
        return self._enough and int(np.count_nonzero(outside > BLACK)) <= 0.1 * len(outside)

    def shows_circles(self, picture: Bytes) -> bool:
        if not self.is_black(picture):
            return False
        inside, outside, far = picture[self._probes].astype(np.int16)
        even = np.abs(far - np.median(outside)) < MIN_CONTRAST / 2
        return bool(even.mean() > 0.9 and np.mean(inside > outside + MIN_CONTRAST) > 0.75)

    def _shows_scene_outside(self, picture: Bytes) -> bool:
        _, outside, far = picture[self._probes].astype(np.int16)
        if not self._enough or np.count_nonzero(outside > BLACK) < 0.5 * len(outside):
            return False
        # In a scene, near pixels are alike and distant ones differ. In noise, all differ equally.
        near = np.abs(outside - far).mean()
        distant = np.abs(outside - np.roll(far, len(far) // 4)).mean()
        return bool(distant > max(2 * near, MIN_CONTRAST / 2))


def another_camera(camera: Camera, found: str) -> InputError:
    """The error for a frame that cannot be `camera`'s. `found` says what it is instead."""
    return InputError(
        f"this frame is {found}, but the camera is known as {camera.model.replace('_', ' ')} at"
        " {}x{}; all frames must come from one kind of camera, in one mode".format(*camera.size)
    )


def _circles_of(camera: Camera) -> Floats:
    """(n, 3) column, row and radius. For a panorama, where a dual fisheye's would be."""
    if isinstance(camera.projection, DualFisheye):
        return camera.projection.lenses
    if isinstance(camera.projection, Ring):
        return np.array([[*camera.projection.centre, camera.projection.radii[1]]])
    width, height = camera.size
    return np.array([[share * width - 0.5, height / 2 - 0.5, width / 4] for share in (0.25, 0.75)])
