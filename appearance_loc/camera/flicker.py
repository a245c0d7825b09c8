"""Taking out the bands that flickering lamps leave in a rolling shutter's pictures.

Each line of the sensor is exposed at its own moment, and so has its own gain. From one line to the
next, most of a scene hardly changes: the typical step in log brightness is the gain's.
"""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.camera.camera import NO_BANDS

SAMPLES_PER_LINE = 128
DARK, WHITE = 16, 250  # grey levels; beyond them, a pixel no longer follows the gain
MIN_SAMPLES = 8
SHADING_WIDTH = 0.25  # of the picture; what is smoother than this is left alone


def without_bands(picture: Bytes, lines: str) -> Bytes:
    """`lines` are the sensor's: the picture's "rows" or its "columns". Else nothing changes."""
    if lines == NO_BANDS:
        return picture
    if lines == "columns":
        return cv2.transpose(without_bands(cv2.transpose(picture), "rows"))
    gains = np.cumsum(gain_steps(picture))
    gains -= gaussian_filter1d(gains, SHADING_WIDTH * len(gains))
    return cv2.convertScaleAbs(picture * np.exp(-gains, dtype=np.float32)[:, None])


def gain_steps(picture: Bytes) -> Floats:
    """(rows,) each row's log gain, less that of the row above. Zero where too little is lit."""
    size = min(SAMPLES_PER_LINE, picture.shape[1]), len(picture)
    samples = cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    samples[(samples < DARK) | (samples > WHITE)] = np.nan
    logs = np.log(samples)
    steps = np.sort(np.diff(logs, axis=0, prepend=logs[:1]))  # NaN comes last.
    counts = np.isfinite(steps).sum(axis=1)
    return np.where(counts >= MIN_SAMPLES, steps[np.arange(len(steps)), counts // 2], 0)
