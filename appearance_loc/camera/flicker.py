"""Taking out the bands that flickering lamps leave in a rolling shutter's pictures.

Each line of a sensor is exposed at its own moment, and so has its own gain. From one line to the
next, most of a scene hardly changes: the typical step in log brightness is the gain's.
A `layout`, one of LAMP_BANDS, says how the sensors' lines run through the picture.
"""

from __future__ import annotations

import math
from functools import lru_cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Bytes, Floats, Integers, Mask
from appearance_loc.camera.camera import NO_BANDS
from appearance_loc.camera.models import Band, DualFisheye

SAMPLES_PER_LINE, MIN_SAMPLES = 128, 8
DARK, WHITE = 16, 250  # grey levels; beyond them, a pixel no longer follows the gain
SHADING_WIDTH = 0.25  # of the sensor; what is smoother than this is left alone


def without_bands(picture: Bytes, layout: str) -> Bytes:
    if layout == NO_BANDS:
        return picture
    gains = [_gains(sensor) for sensor in sensor_pictures(picture, layout)]
    corrections = np.exp(-np.concatenate(gains), dtype=np.float32)
    return cv2.convertScaleAbs(picture * corrections[_line_numbers(picture.shape, layout)])


def sensor_pictures(picture: Bytes, layout: str) -> list[Bytes]:
    """What each sensor saw, with its lines as rows."""
    if layout.startswith("stitched"):
        x, y, lit = _unstitching(picture.shape)
        picture = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * lit
    sensors = [picture] if layout in ("rows", "columns") else np.array_split(picture, 2, axis=1)
    return [each.T if layout.endswith("columns") else each for each in sensors]


def _gains(sensor: Bytes) -> Floats:
    """(lines,) log gain. It is held across lines of which too little is lit."""
    size = min(SAMPLES_PER_LINE, sensor.shape[1]), len(sensor)
    lit = np.where((sensor < DARK) | (sensor > WHITE), np.nan, sensor.astype(np.float32))
    logs = np.log(cv2.resize(np.ascontiguousarray(lit), size, interpolation=cv2.INTER_AREA))
    steps = np.sort(np.diff(logs, axis=0, prepend=logs[:1]))  # NaN comes last.
    counts = np.isfinite(steps).sum(axis=1)
    medians = steps[np.arange(len(steps)), counts // 2]
    gains = np.cumsum(np.where(counts >= MIN_SAMPLES, medians, 0))
    return gains - gaussian_filter1d(gains, SHADING_WIDTH * len(gains))


@lru_cache(4)
def _line_numbers(shape: tuple[int, int], layout: str) -> Integers:
    """Each pixel's line, counted through all sensors, in a form that broadcasts to `shape`."""
    rows, columns = np.indices(shape, sparse=True)
    height, width = shape
    if layout.startswith("stitched"):
        directions = Band((width, height)).directions(np.dstack(np.broadcast_arrays(columns, rows)))
        pixels = np.rint(_lenses(height).pixels(directions)[0]).astype(int)
        columns, rows = pixels[..., 0].clip(0, 2 * height - 1), pixels[..., 1].clip(0, height - 1)
        width = 2 * height
    if layout.endswith("columns"):
        return columns
    return rows if layout == "rows" else rows + height * (2 * columns >= width)


@lru_cache(4)
def _unstitching(shape: tuple[int, int]) -> tuple[Floats, Floats, Mask]:
    """Where `_lenses` look in an equirectangular picture, and which of their pixels are lit."""
    height, width = shape
    rows, columns = np.indices((height, 2 * height))
    directions = _lenses(height).directions(np.dstack([columns, rows]))
    pixels, _ = Band((width, height)).pixels(directions)
    x, y = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")
    return x, y, (directions[..., 0] < 0) == (columns >= height)


def _lenses(side: int) -> DualFisheye:
    """Those that a panorama is taken to be stitched from: equidistant, ahead and behind."""
    centre, radius = (side - 1) / 2, side / 2
    circles = centre, centre, radius, side + centre, centre, radius
    return DualFisheye((2 * side, side), circles, math.pi)
