"""A drive's poses, checked against its images and completed with headings."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.calibration.velocity import velocities
from appearance_loc.camera.calibration import Calibration
from appearance_loc.errors import InputError
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.jumps import leaps, wrong_turns
from appearance_loc.mapping.posed_strips import PosedStrips
from appearance_loc.mapping.revisits import drift
from appearance_loc.mapping.strips import Strips
from appearance_loc.robust_statistics import mean_resultant_length, robust_sigma

MIN_LIKENESS = 0.25
COMPASS_NOISE = math.radians(1.0)  # per frame, mostly from parallax
MIN_SMOOTHING, MAX_SMOOTHING = 0.5, 25.0  # frames
NOISE_LAG = 3
MIN_AGREEMENT = 0.4


def settle_poses(strips: Strips, calibration: Calibration, refuse: bool) -> Strips:
    """The strips with a heading in every pose, and notes on what is doubtful about them."""
    names = [source.name for source in strips.sources]
    poses, notes = checked_poses(
        strips.pixels, calibration.mask, strips.poses, names, calibration.mount.yaw, refuse
    )
    return dataclasses.replace(strips, poses=poses, notes=[*strips.notes, *notes])


def checked_poses(
    strips: Bytes,
    mask: Mask,
    poses: Floats,
    names: Sequence[str],
    mount_yaw: float = 0.0,
    refuse: bool = True,
) -> tuple[Floats, list[str]]:
    """The camera's (n, 3) `poses` with every yaw filled in, and notes for the user.

    `strips` (n, rows, columns) are uint8, in the order of the drive and thinned by motion.
    Poses that contradict them raise InputError, or only get a note if not `refuse`.
    """
    drive = PosedStrips(strips, mask, poses, names)
    steps = [drive.compare(frame, frame + 1) for frame in range(len(drive) - 1)]
    turns, likenesses = np.reshape(steps, (-1, 2)).T
    fault, doubt = wrong_turns(drive, turns) or leaps(drive, likenesses), None
    if not fault:
        fault, doubt = drift(drive)
    if fault and refuse:
        raise InputError(f"the poses contradict the images: {fault} (or set check_poses to false)")
    notes = [f"WARNING: the poses contradict the images: {fault}."] if fault else []
    notes += [doubt] if doubt else []
    if np.isfinite(poses[:, 2]).all():
        return poses, notes
    yaws, on_course = filled_headings(poses, turns, likenesses, mount_yaw)
    notes.append(
        "Headings: from the direction of travel and the images, as the poses have no yaw."
        if on_course
        else "WARNING: the poses have no yaw and the camera does not face the way it travels, so"
        " headings agree with each other but not with the map's axes."
    )
    return np.column_stack([poses[:, :2], yaws]), notes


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
