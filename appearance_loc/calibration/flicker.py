"""Noticing the bands that flickering lamps leave in a rolling shutter's pictures."""

from __future__ import annotations

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.calibration.circles import log_brightness
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.sample import Sample
from appearance_loc.camera.camera import NO_BANDS
from appearance_loc.camera.flicker import sensor_pictures
from appearance_loc.camera.unwrap import same_shape
from appearance_loc.camera.wrong_camera import BLACK
from appearance_loc.settings.camera import LAMP_BANDS, CameraSettings

MAX_PAIRS, MIN_PAIRS = 12, 4
SAMPLES_PER_LINE = 96
EXPOSURE_WIDTH = 0.15  # of the picture; a change that is smoother than this is one of exposure
MIN_DEPTH = 0.04  # of the brightness
MIN_COHERENCE = 0.8
NEARLY = 0.9
MIN_LIT = 0.25  # of a row, and of all rows


def find_lamp_bands(sample: Sample, settings: CameraSettings) -> Finding[str]:
    """The lines along which bands roll through the pictures. A sensor may lie sideways."""
    if settings.lamp_bands:
        return Finding(settings.lamp_bands, f"Lamp bands: {settings.lamp_bands}, as set.")
    pairs = np.flatnonzero(np.diff(sample.runs) == 0)
    if len(pairs) < MIN_PAIRS:
        return Finding(NO_BANDS, "")
    chosen = [sample.pictures[n : n + 2] for n in pairs[:: len(pairs) // MAX_PAIRS + 1]]
    # Only a picture of 2:1 can be a whole stitched sphere.
    whole = same_shape(sample.size, (2000, 1000))
    layouts = [each for each in LAMP_BANDS if whole or not each.startswith("stitched")]
    depths = {layout: _drive_depth(chosen, layout) for layout in layouts if layout != NO_BANDS}
    depth = max(depths.values())
    # Lines that are nearly right show nearly the same depth, so the simplest of them are taken.
    layout = next(each for each in depths if depths[each] >= NEARLY * depth)
    if depth < MIN_DEPTH:
        return Finding(NO_BANDS, "")
    lines = layout.replace("_", " ")
    note = (
        f"Lamp bands: about {depth:.0%} along the {lines}, taken out of every frame. To avoid"
        " them, set the camera's anti-flicker to the mains' 50 or 60 Hz."
    )
    return Finding(layout, note)


def _drive_depth(pairs: list[list[Bytes]], layout: str) -> float:
    """The upper quartile, since part of a drive may be by daylight, or under other lamps."""
    depths = [
        _band_depth(*sensor)
        for pair in pairs
        for sensor in zip(*(sensor_pictures(each, layout) for each in pair), strict=True)
    ]
    return float(np.percentile(depths, 75))


def _band_depth(first: Bytes, second: Bytes) -> float:
    """The amplitude of the change in brightness that whole rows share, from picture to picture.

    What motion changes, it changes differently in the two halves of a row.
    """
    stride = max(1, first.shape[1] // SAMPLES_PER_LINE)
    first, second = first[:, ::stride], second[:, ::stride]
    changes = log_brightness(second) - log_brightness(first)
    changes = np.where(np.maximum(first, second) > BLACK, changes, np.nan)
    halves = np.array_split(changes, 2, axis=1)
    lit = np.all([np.isfinite(half).mean(axis=1) > MIN_LIT for half in halves], axis=0)
    if lit.mean() < MIN_LIT:
        return 0.0
    profiles = np.array([_row_medians(half[lit]) for half in halves])
    profiles -= gaussian_filter1d(profiles, EXPOSURE_WIDTH * len(first), axis=1)
    (left, shared), (_, right) = np.cov(profiles)
    # Between two waves at random phases, the difference's deviation is their amplitude.
    return math.sqrt(shared) if shared > MIN_COHERENCE * math.sqrt(left * right) else 0.0


def _row_medians(values: Floats) -> Floats:
    """As `np.nanmedian`, which is many times slower."""
    return np.sort(values)[np.arange(len(values)), np.isfinite(values).sum(axis=1) // 2]
