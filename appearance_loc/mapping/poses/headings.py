"""The visual compass along a drive: it checks the headings given, and fills in the rest."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.calibration.velocity import velocities
from appearance_loc.geometry import wrap_angle
from appearance_loc.panorama.compass import best_turn, likeness, spectrum
from appearance_loc.panorama.filters import halved, local_contrast
from appearance_loc.robust_statistics import mean_resultant_length, robust_sigma

MIN_LIKENESS = 0.25
COMPASS_NOISE = math.radians(1.0)  # per frame, mostly from parallax
MIN_SMOOTHING, MAX_SMOOTHING = 0.5, 25.0  # frames
NOISE_LAG = 3
MIN_AGREEMENT = 0.4
# The compass is sure to this many radians, over steps of up to so many metres.
SURE_TURN, LONGEST_STEP = math.radians(15), 0.35
FEWEST_WRONG, WIDESPREAD = 4, 0.25  # steps, and their share; fewer are jumps or passers-by


def compass_steps(strips: Bytes, mask: Mask) -> tuple[Floats, Floats]:
    """The (n - 1,) turns between (n, rows, columns) strips, and their likenesses after those."""
    coarse = halved(mask.astype(np.float32)) == 1
    spectra = (spectrum(local_contrast(halved(each.astype(np.float32)), coarse)) for each in strips)
    steps = [best_turn(likeness(*pair)) for pair in pairwise(spectra)]
    turns, likenesses = np.reshape(steps, (-1, 2)).T
    return turns, likenesses


def first_wrong_turn(poses: Floats, turns: Floats, likenesses: Floats) -> int | None:
    """The first step whose yaw the compass contradicts, if it does so all along the drive."""
    steps = np.diff(poses, axis=0)
    telling = (likenesses > MIN_LIKENESS) & (np.hypot(*steps[:, :2].T) < LONGEST_STEP)
    wrong = np.flatnonzero(telling & (np.abs(wrap_angle(turns - steps[:, 2])) > SURE_TURN))
    return int(wrong[0]) if len(wrong) >= max(FEWEST_WRONG, WIDESPREAD * telling.sum()) else None


def filled_headings(
    poses: Floats, turns: Floats, likenesses: Floats, mount_yaw: float
) -> tuple[Floats, bool]:
    """(n,) camera yaws, and whether the camera keeps its bearing to the course, as on wheels.

    `turns` and `likenesses` (n - 1,) are the compass's. Yaws that `poses` do have are kept.
    """
    given, velocity = np.isfinite(poses[:, 2]), velocities(poses[:, :2])
    course = np.where(given, poses[:, 2], np.angle(velocity) + mount_yaw)
    compass = np.append(0, np.cumsum(np.where(likenesses > MIN_LIKENESS, turns, np.diff(course))))
    offsets = course - compass
    # Doubled angles make reversing the same as driving forwards.
    changes = wrap_angle(2 * (offsets[NOISE_LAG:] - offsets[:-NOISE_LAG]))
    if not len(changes):
        return wrap_angle(course), True
    if mean_resultant_length(changes) < MIN_AGREEMENT:
        return np.where(given, course, wrap_angle(compass + offsets[np.argmax(given)])), False
    noise = robust_sigma(changes) / 2
    smoothing = np.clip(noise / COMPASS_NOISE, MIN_SMOOTHING, MAX_SMOOTHING)
    smooth = _smoothed(offsets, np.ones(len(offsets)), 3 * smoothing)
    misses = wrap_angle(2 * (offsets - smooth)) / 2
    smooth = _smoothed(offsets, 1 / (1 + (misses / (3 * noise + COMPASS_NOISE)) ** 4), smoothing)
    if np.cos(offsets - smooth).sum() < 0:
        smooth += math.pi
    return np.where(given, course, wrap_angle(compass + smooth)), True


def _smoothed(angles: Floats, weights: Floats, frames: float) -> Floats:
    """A running mean that is blind to half turns."""
    cos, sin = gaussian_filter1d(weights * [np.cos(2 * angles), np.sin(2 * angles)], frames)
    return np.unwrap(np.arctan2(sin, cos)) / 2
