"""The camera and its mount, from the mapping drive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from appearance_loc.calibration.delay import find_delay
from appearance_loc.calibration.detect import MAX_PICTURES, detect_camera
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.flicker import find_lamp_bands
from appearance_loc.calibration.image_motion import Steps
from appearance_loc.calibration.lens_fit import (
    check_upright,
    geometry_is_known,
    refine_geometry,
)
from appearance_loc.calibration.lever_arm import find_lever_arm
from appearance_loc.calibration.mount_yaw import check_yaw_sense, find_mount_yaw
from appearance_loc.calibration.orientation import columns_reversed, oriented, rows_reversed
from appearance_loc.calibration.pose_motion import PoseSteps
from appearance_loc.calibration.robot_mask import robot_excess_above, usable_mask
from appearance_loc.calibration.sample import Sample, read_sample
from appearance_loc.calibration.seam import shows_field_of_view
from appearance_loc.calibration.stabilizer import STABILIZED, is_stabilized
from appearance_loc.calibration.tracks import Tracks
from appearance_loc.calibration.vertical import levelled, sees_whole_sphere
from appearance_loc.camera.calibration import Calibration
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.flicker import without_bands
from appearance_loc.camera.models import DualFisheye
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage, Drive
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings.camera import CameraSettings

# Lenses show in wide motions. Over one step, the tracker's own errors would pass for distortion.
LENS_LAG = 4
# Tilted further, corners are tracked again in levelled views, where the compass works.
MAX_TRACKED_TILT = math.radians(5)


@np.errstate(invalid="ignore")  # NaN marks unknown poses, and NumPy 1.21 warns of its remainder.
def calibrate(
    drives: Sequence[Drive],
    settings: CameraSettings,
    grid: StripGrid,
    progress: Progress = silently,
) -> Calibration:
    """Work out whatever `settings` leave open, from a bounded sample of one camera's drives."""
    sample = read_sample(drives, settings.camera_delay or 0.0, progress)
    bands = find_lamp_bands(sample, settings)
    sample = replace(sample, pictures=[without_bands(p, bands.value) for p in sample.pictures])
    tracks, shape, tilt = _geometry(sample, settings)
    views, steps = tracks.views, Steps.of(tracks.matches, shape.value)
    if settings.camera_model is None:
        check_upright(shape.value, tracks.matches, steps)
    robot = tracks.robot_pixels(steps)

    delay, poses = _synchronized(sample, steps, settings)
    robot_excess = robot_excess_above(robot, views, shape.value)
    rows = rows_reversed(steps, poses, robot_excess) if shape.known else None
    camera, mirrored, upside_down = oriented(
        shape.value, columns_reversed(steps, poses), rows, settings
    )
    steps = steps.reoriented(shape.value, camera)
    arm = _lever_arm(sample, steps, poses, settings)
    if sample.tf_mount is None:
        poses = poses.at_camera(arm.value, steps)
    mount_yaw = _mount_yaw(sample, steps, poses, settings)

    mask = usable_mask(robot, views, camera, grid)
    findings: dict[str, Finding[Any]] = {
        "elevations": replace(shape, note=camera.summary() + shape.note),
        **_field_of_view(sample, views.camera, camera, settings),
        "mirrored": mirrored,
        "upside_down": upside_down,
        "camera_up": tilt,
        "mount_position": arm,
        "mount_yaw": mount_yaw,
        "camera_delay": delay,
        "lamp_bands": bands,
        "mask_file": mask,
    }
    return Calibration(
        replace(camera, lamp_bands=bands.value),
        mask.value,
        Pose(arm.value.real, arm.value.imag, mount_yaw.value),
        sample.tf_mount,
        delay.value,
        notes=tuple(finding.note for finding in findings.values() if finding.note),
        unknown=tuple(name for name, finding in findings.items() if not finding.known),
    )


def _first_guess(sample: Sample, settings: CameraSettings) -> Camera:
    """As the pictures come: neither mirrored nor upside down, and already without bands."""
    spread_out = sample.pictures[:: len(sample.pictures) // MAX_PICTURES + 1]
    size = settings.image_size or sample.size
    unflipped = replace(settings, image_size=size, mirrored=None, upside_down=None, lamp_bands=None)
    return detect_camera(map(ArrayImage, spread_out), unflipped)


def _geometry(
    sample: Sample, settings: CameraSettings
) -> tuple[Tracks, Finding[Camera], Finding[Camera]]:
    """The tracked corners, the camera that they show, and its tilt. Poses are not required."""
    camera, yaws = _first_guess(sample, settings), sample.poses(np.zeros(1))[0, :, 2]
    tracks = Tracks.of(sample, camera, settings.mask_file)
    if sees_whole_sphere(camera):
        tilt = levelled(camera, tracks.matches, yaws, settings)
        if tilt.value.tilt - camera.tilt > MAX_TRACKED_TILT:
            camera = tilt.value
            tracks = Tracks.of(sample, camera, settings.mask_file)
        elif geometry_is_known(camera, settings):
            return tracks, Finding(tilt.value, ""), tilt
    shape = Finding(camera, "")
    if not geometry_is_known(camera, settings):
        shape = refine_geometry(camera, tracks.over(LENS_LAG), settings)
    tilt = levelled(shape.value, tracks.matches, yaws, settings)
    return tracks, replace(shape, value=tilt.value), tilt


def _field_of_view(
    sample: Sample, guess: Camera, fitted: Camera, settings: CameraSettings
) -> dict[str, Finding[float]]:
    """A finding only for a dual fisheye whose seam does not show it."""
    before, lenses = guess.projection, fitted.projection
    if not (isinstance(before, DualFisheye) and isinstance(lenses, DualFisheye)):
        return {}
    if settings.field_of_view or shows_field_of_view(before, sample.pictures):
        return {}
    by_motion = lenses.field_of_view != before.field_of_view
    source = "from the drive's motion alone" if by_motion else "assumed"
    note = (
        f"WARNING: the lenses' field of view is {source}, as their seam does not show it. If things"
        " at the sides of the panorama are doubled or missing, set field_of_view."
    )
    return {"field_of_view": Finding(lenses.field_of_view, note, by_motion)}


def _synchronized(
    sample: Sample, steps: Steps, settings: CameraSettings
) -> tuple[Finding[float], PoseSteps]:
    """The delay, and the poses' steps at the moments of exposure."""
    poses = on_time = PoseSteps.of(sample, steps)
    if settings.camera_delay is None:
        delay = find_delay(sample, steps)
        poses = PoseSteps.of(sample, steps, delay.value)
    else:  # The sample was read with it.
        note = f"Camera delay: {settings.camera_delay:g} s, as set."
        delay = Finding(settings.camera_delay, note)
    if not is_stabilized(steps, on_time, poses):
        return delay, poses
    if settings.check_poses:
        raise InputError(STABILIZED)
    return Finding(settings.camera_delay or 0.0, f"WARNING: {STABILIZED}.", False), on_time


def _lever_arm(
    sample: Sample, steps: Steps, poses: PoseSteps, settings: CameraSettings
) -> Finding[complex]:
    given, source = settings.mount_position, "as set"
    if sample.tf_mount:
        given, source = sample.tf_mount[:2], "from tf"
    if given is None:
        return find_lever_arm(steps, poses)
    x, y = given
    return Finding(complex(x, y), f"Mount position: ({x:.2f}, {y:.2f}) m, {source}.")


def _mount_yaw(
    sample: Sample, steps: Steps, poses: PoseSteps, settings: CameraSettings
) -> Finding[float]:
    if settings.check_poses:
        check_yaw_sense(steps, poses)
    if settings.mount_yaw is None:
        return find_mount_yaw(steps, poses, sample.tf_mount.yaw if sample.tf_mount else None)
    yaw = wrap_angle(math.radians(settings.mount_yaw))
    return Finding(yaw, f"Mount yaw: {settings.mount_yaw:g} degrees, as set.")
