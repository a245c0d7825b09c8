"""The camera and its mount, from the mapping drive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from appearance_loc.arrays import Mask
from appearance_loc.calibration.delay import find_delay
from appearance_loc.calibration.detect import MAX_PICTURES, detect_camera
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import Steps, track_corners
from appearance_loc.calibration.lens_fit import (
    check_upright,
    geometry_is_known,
    refine_geometry,
)
from appearance_loc.calibration.mount_yaw import check_yaw_sense, find_mount_yaw
from appearance_loc.calibration.orientation import columns_reversed, oriented, rows_reversed
from appearance_loc.calibration.pose_motion import PoseSteps
from appearance_loc.calibration.robot_mask import (
    compass_turns,
    edge_persistence,
    find_robot_pixels,
    read_mask_file,
    robot_excess_above,
    usable_mask,
)
from appearance_loc.calibration.sample import DELAYS, ON_TIME, Sample, read_sample
from appearance_loc.calibration.views import Views
from appearance_loc.camera.calibration import Calibration
from appearance_loc.camera.camera import Camera
from appearance_loc.frames import ArrayImage, Drive
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings.camera import CameraSettings

# Lenses show in wide motions. Over one step, the tracker's own errors would pass for distortion.
LENS_LAG = 4


@np.errstate(invalid="ignore")  # NaN marks unknown poses, and NumPy 1.21 warns of its remainder.
def calibrate(
    drives: Sequence[Drive],
    settings: CameraSettings,
    grid: StripGrid,
    progress: Progress = silently,
) -> Calibration:
    """Work out whatever `settings` leave open, from a bounded sample of one camera's drives."""
    sample = read_sample(drives, settings.camera_delay or 0.0, progress)
    views = Views.of(sample, _first_guess(sample, settings))
    robot, shape, steps = _from_images(views, settings)

    poses = PoseSteps.of(sample, steps, ON_TIME)
    robot_excess = robot_excess_above(robot, views, shape.value)
    rows = rows_reversed(steps, poses, robot_excess) if shape.known else None
    camera, mirrored, upside_down = oriented(
        shape.value, columns_reversed(steps, poses), rows, settings
    )
    if mirrored.value != upside_down.value:
        steps = steps.reversed()
    delay, mount_yaw = _from_poses(sample, steps, settings)

    mask = usable_mask(robot, views, camera, grid)
    findings: dict[str, Finding[Any]] = {
        "elevations": replace(shape, note=camera.summary() + shape.note),
        "mirrored": mirrored,
        "upside_down": upside_down,
        "mount_yaw": mount_yaw,
        "camera_delay": delay,
        "mask_file": mask,
    }
    return Calibration(
        camera,
        mask.value,
        (sample.tf_mount or Pose())._replace(yaw=mount_yaw.value),
        sample.tf_mount,
        delay.value,
        notes=tuple(finding.note for finding in findings.values()),
        unknown=tuple(name for name, finding in findings.items() if not finding.known),
    )


def _first_guess(sample: Sample, settings: CameraSettings) -> Camera:
    """As the pictures come: neither mirrored nor upside down."""
    spread_out = sample.pictures[:: len(sample.pictures) // MAX_PICTURES + 1]
    size = settings.image_size or sample.size
    unflipped = replace(settings, image_size=size, mirrored=None, upside_down=None)
    return detect_camera(map(ArrayImage, spread_out), unflipped)


def _from_images(
    views: Views, settings: CameraSettings
) -> tuple[Mask | None, Finding[Camera], Steps]:
    """The robot's pixels, the camera's geometry, and its motion. None of this needs poses."""
    persistent = edge_persistence(views.contrasts)
    turns = compass_turns(views, persistent)
    if settings.mask_file:
        robot: Mask | None = read_mask_file(Path(settings.mask_file), views)
    else:
        robot = find_robot_pixels(views, persistent, turns)
    usable = views.valid if robot is None else views.valid & ~robot
    shape = Finding(views.camera, "")
    if not geometry_is_known(views.camera, settings):
        shape = refine_geometry(
            views.camera, track_corners(views, usable, turns, LENS_LAG), settings
        )
    matches = track_corners(views, usable, turns)
    steps = Steps.of(matches, shape.value)
    if settings.camera_model is None:
        check_upright(shape.value, matches, steps)
    return robot, shape, steps


def _from_poses(
    sample: Sample, steps: Steps, settings: CameraSettings
) -> tuple[Finding[float], Finding[float]]:
    """The delay, and then the mount's yaw, which a delay would bias in every bend."""
    if settings.camera_delay is None:
        delay = find_delay(sample, steps)
        exposed = int(np.argmin(np.abs(DELAYS - delay.value)))
    else:
        delay = Finding(
            settings.camera_delay, f"Camera delay: {settings.camera_delay:g} s, as set."
        )
        exposed = ON_TIME
    poses = PoseSteps.of(sample, steps, exposed)
    if settings.check_poses:
        check_yaw_sense(steps, poses, sample.poses[exposed, steps.frames, 2])
    if settings.mount_yaw is None:
        return delay, find_mount_yaw(steps, poses, sample.tf_mount.yaw if sample.tf_mount else None)
    yaw = wrap_angle(math.radians(settings.mount_yaw))
    return delay, Finding(yaw, f"Mount yaw: {settings.mount_yaw:g} degrees, as set.")
