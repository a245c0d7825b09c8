"""Which way is up, for any mount: the axis about which the camera turns as the robot drives.

Each pair of views gets a free rotation here, where `Steps` takes the camera to be level. The axis
has no sign; `orientation` tells the floor from the ceiling.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np
from scipy.spatial.transform import Rotation

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import (
    MAX_INLIER_ERROR,
    MIN_INLIER_SHARE,
    MIN_STEPS,
    Matches,
    unbroken,
    weighted_least_squares,
)
from appearance_loc.camera.camera import Camera
from appearance_loc.errors import InputError
from appearance_loc.geometry import wrap_angle
from appearance_loc.robust_statistics import cauchy_weights
from appearance_loc.settings.camera import CameraSettings

# Strip pixels, for each iteration: first of the rotation alone, then with the travel.
ROTATION_SCALES, MOTION_SCALES = (30.0, 6.0, 3.0), (2.0, 1.0, 0.5, 0.3, 0.2)
DAMPING = np.diag([1e-3] * 3 + [1.0] * 3)
# The standard deviation of the headings in one bend. Ramps and rocking stay below it.
MIN_TURNING = math.radians(8)
MAX_RATE_ERROR = 0.3  # by which the images may turn faster or slower than the poses
CORRELATED_STEPS = 4  # that count as one, since chained rotations share their errors
SIGNIFICANT, MAX_STANDARD_ERROR = 4.0, math.radians(5)
# Below this, levelling gains less than its slower unwrapping costs.
SMALLEST_TILT = math.radians(1)
# Elevations that the drive had to fit are loose enough to bend the axis by a few degrees, and
# to double its error.
SMALLEST_FITTED_TILT = math.radians(5)
# Tilted further, a mirror, a single fisheye or a strip no longer sees all around.
MAX_PARTIAL_TILT = math.radians(25)


def levelled(
    camera: Camera, matches: Matches, yaws: Floats, settings: CameraSettings
) -> Finding[Camera]:
    """The camera with `up` along its axis of turning, if that is significantly tilted.

    `yaws` are the poses' of the n views, in radians, and NaN where unknown.
    """
    if settings.camera_up:
        return Finding(camera, f"Tilt: {math.degrees(camera.tilt):.1f} degrees, as set.")
    found = _turning_axis(matches, camera, yaws)
    if found is None:
        note = (
            "Tilt: none, assumed. The drive cannot tell without turns; if the panorama lies on its"
            " side, set camera_up to 0,1,0 or 0,-1,0."
        )
        return Finding(camera, _note(camera) if camera.tilt else note, bool(camera.tilt))
    axis, error = found
    exact = sees_whole_sphere(camera) or settings.calibration_file
    chance = SIGNIFICANT * error
    smallest = max(SMALLEST_TILT, chance) if exact else SMALLEST_FITTED_TILT + 2 * chance
    if camera.tilt or math.acos(min(axis[2], 1.0)) > smallest:
        x, y, z = (camera.axes @ axis).tolist()
        camera = replace(camera, up=(x, y, z))
    _check_sees_all_around(camera)
    return Finding(camera, _note(camera))


def sees_whole_sphere(camera: Camera) -> bool:
    return camera.model in ("equirectangular", "dual_fisheye")


def _check_sees_all_around(camera: Camera) -> None:
    if camera.tilt > MAX_PARTIAL_TILT and not sees_whole_sphere(camera):
        raise InputError(
            f"the {camera.model} camera is tilted by about {math.degrees(camera.tilt):.0f} degrees;"
            " it sees all around only with its axis upright (if it is, set camera_up to 0,0,1)"
        )


def _note(camera: Camera) -> str:
    if not camera.tilt:
        return "Tilt: none."
    degrees = math.degrees(min(camera.tilt, math.pi - camera.tilt))
    return f"Tilt: {degrees:.1f} degrees from the drive's axis of turning. Frames are levelled."


def _turning_axis(matches: Matches, camera: Camera, yaws: Floats) -> tuple[Floats, float] | None:
    """The (3,) unit vector that turns the least, with z >= 0, and its standard error in radians.

    Rotations are chained before they are compared, since turns then add up and rocking does not.
    """
    if len(matches.frames) < MIN_STEPS:
        return None
    rotations, agreed = _rotations(matches, camera)
    frames, rotations = matches.frames[agreed], rotations[agreed]
    scatter, turning = np.zeros((3, 3)), 0.0
    for chain in unbroken(frames):
        mean = np.mean(list(accumulate(rotations[chain], np.matmul, initial=np.eye(3))), axis=0)
        covariance = np.eye(3) - mean.T @ mean
        scatter += len(chain) * covariance
        turning = max(turning, np.trace(covariance) / 2)
    if len(frames) < MIN_STEPS:
        return None
    if turning < MIN_TURNING**2:
        return _weaving_axis(frames, rotations, yaws)
    variances, axes = np.linalg.eigh(scatter)
    error = math.sqrt(abs(variances[0] / variances[1]) * CORRELATED_STEPS / len(frames))
    return None if error > MAX_STANDARD_ERROR else (axes[:, 0] * np.copysign(1, axes[2, 0]), error)


def _weaving_axis(frames: Integers, rotations: Floats, yaws: Floats) -> tuple[Floats, float] | None:
    """As `_turning_axis`, for a drive without bends: weaving follows the poses, rocking does not.

    Such small rotations add like vectors, and are regressed on the yaw. They drift as they are
    chained, so only a gross tilt is believed.
    """
    turns = wrap_angle(yaws[frames + 1] - yaws[frames])
    if not (np.isfinite(turns).all() and turns.any()):
        return None
    steps = np.column_stack([turns, Rotation.from_matrix(rotations).as_rotvec()])
    chains = [np.cumsum(steps[chain], axis=0) for chain in unbroken(frames)]
    told, seen = np.hsplit(np.vstack([each - each.mean(axis=0) for each in chains]), [1])
    slope = np.linalg.lstsq(told, seen, rcond=None)[0]
    rate = float(np.linalg.norm(slope))
    if abs(rate - 1) > MAX_RATE_ERROR or abs(slope[0, 2]) > rate * math.cos(MAX_PARTIAL_TILT):
        return None
    axis, unexplained = slope[0] / math.copysign(rate, slope[0, 2]), seen - told @ slope
    across = np.linalg.norm(np.cross(unexplained, axis)) / np.linalg.norm(told)
    error = float(across) * math.sqrt(CORRELATED_STEPS / len(frames) / 2)
    return None if error > MAX_STANDARD_ERROR else (axis, error)


def _rotations(matches: Matches, camera: Camera) -> tuple[Floats, Mask]:
    """(m, 3, 3) from each second view to its first, and (m,) whether the matches agree on it."""
    first, second = camera.directions(matches.pixels[:2])
    weights = matches.found.astype(float)
    for scale in ROTATION_SCALES:  # Kabsch's algorithm
        left, _, right = np.linalg.svd((first * weights[..., None]).swapaxes(1, 2) @ second)
        left[..., 2] *= np.linalg.det(left @ right)[:, None]
        rotations = left @ right
        turned = second @ rotations.swapaxes(1, 2)
        misses = np.linalg.norm(turned - first, axis=-1) / matches.step
        weights = matches.found * cauchy_weights(misses, scale)
    normals = np.cross(first, turned)
    travel = np.linalg.eigh((normals * weights[..., None]).swapaxes(1, 2) @ normals)[1][..., 0]
    for scale in MOTION_SCALES:  # Gauss-Newton on the distances from the epipolar planes
        turned, planes = second @ rotations.swapaxes(1, 2), np.cross(travel[:, None], first)
        per_pixel = (np.linalg.norm(planes, axis=-1, keepdims=True) + 0.05) * matches.step
        errors = np.sum(planes * turned, axis=-1, keepdims=True) / per_pixel
        by_travel = np.cross(first, turned) / per_pixel - errors * travel[:, None]
        jacobian = np.dstack([np.cross(turned, planes) / per_pixel, by_travel])
        weights = matches.found * cauchy_weights(errors[..., 0], scale)
        change = np.clip(weighted_least_squares(jacobian, weights, -errors, DAMPING), -0.3, 0.3)
        rotations = Rotation.from_rotvec(change[:, :3, 0]).as_matrix() @ rotations
        travel = travel + change[:, 3:, 0]
        travel /= np.linalg.norm(travel, axis=1, keepdims=True)
    inliers = matches.found & (np.abs(errors[..., 0]) < MAX_INLIER_ERROR)
    return rotations, inliers.sum(axis=1) >= MIN_INLIER_SHARE * matches.found.sum(axis=1)
