"""What the robot and its camera do to a perfect panorama: tilt, deck, exposure and noise."""

from __future__ import annotations

import math
from functools import lru_cache

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.geometry import Pose
from appearance_loc.panorama.grid import StripGrid

DECK_DROP = 0.3  # metres below the camera
DECK_HALF_SIZE = (0.27, 0.19)
MEAN_GREY = 125
LAMP_TINT = np.array([0.8, 0.95, 1.1])
NOISE_SHIFTS = 4096


def photograph(panorama: Floats, mount: Pose, evening: float, noise: float, seed: int) -> Bytes:
    """A (height, 2 * height, 3) BGR frame of the `panorama` that reaches the sensor.

    `noise` is in grey levels, and doubles in the evening.
    """
    height = len(panorama)
    gain = MEAN_GREY / panorama[height // 6 : -height // 4 : 4, ::4].mean()
    view: Floats = cv2.transform(panorama, np.diag(gain * (1 + evening * (LAMP_TINT - 1))))
    cover, deck = _deck(height, mount)
    view[-len(deck) :] += cover * (deck - view[-len(deck) :])
    grain = _grain(view.size)[seed % NOISE_SHIFTS :][: view.size].reshape(view.shape)
    return cv2.addWeighted(view, 1, grain, noise * (1 + evening), 0, dtype=cv2.CV_8U)


def sphere(height: int) -> StripGrid:
    return StripGrid(height, 2 * height, math.pi / 2)


def tilted(transposed: Floats, roll: float, pitch: float) -> Floats:
    """The ray-caster's panorama, upright, as seen by a camera tilted by a degree or two.

    To first order in the tilt, which is exact to a small part of a pixel away from the poles.
    """
    grid = sphere(transposed.shape[1])
    cos, sin = np.cos(grid.azimuths), np.sin(grid.azimuths)
    rise = ((roll * sin - pitch * cos) / grid.step).astype(np.float32)
    turn = ((roll * cos + pitch * sin) / grid.step).astype(np.float32)
    slopes = np.tan(grid.elevations).astype(np.float32)[:, None]
    rows = np.clip(np.arange(grid.rows, dtype=np.float32)[:, None] - rise, 0, grid.rows - 1)
    columns = np.arange(grid.columns, dtype=np.float32) + slopes * turn
    return cv2.remap(transposed, rows, columns, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@lru_cache(maxsize=4)
def _deck(height: int, mount: Pose) -> tuple[Floats, Floats]:
    """How far the deck covers each pixel of the bottom rows, and its colour there."""
    grid = sphere(height)
    reach = -DECK_DROP / np.tan(grid.elevations[grid.elevations < -0.1])[:, None]
    x = mount.x + reach * np.cos(grid.azimuths + mount.yaw)
    y = mount.y + reach * np.sin(grid.azimuths + mount.yaw)
    inside = np.minimum(DECK_HALF_SIZE[0] - np.abs(x), DECK_HALF_SIZE[1] - np.abs(y))
    pixel = grid.step * (DECK_DROP + reach**2 / DECK_DROP)
    cover = np.clip(inside / pixel + 0.5, 0, 1)[..., None].astype(np.float32)
    deck = np.where((inside < 0.025)[..., None], (30, 130, 220), (62, 58, 55)).astype(np.float32)
    first = int(cover.any(axis=(1, 2)).argmax())
    return cover[first:], deck[first:]


@lru_cache(maxsize=2)
def _grain(size: int) -> Floats:
    """Drawing fresh noise would cost more than rendering, so frames take shifted copies."""
    return np.random.default_rng(0).standard_normal(size + NOISE_SHIFTS, np.float32)
