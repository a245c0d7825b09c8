"""Which way round the picture is: left and right from the turns, up and down from the floor.

`oriented` turns that evidence, and the user's settings, into `mirrored` and `upside_down`.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import PoseSteps
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Ring
from appearance_loc.robust_statistics import (
    mean_resultant_length,
)
from appearance_loc.settings.camera import CameraSettings

# Left and right.
TURN_WINDOW = 6  # steps, summed so that noise in the poses averages out
MAX_TURN = math.radians(20)  # in one step
MIN_TURNING = math.radians(8)  # in one window
MIN_CORRELATION = 0.6
MIN_AGREEMENT, MIN_MARGIN = 0.85, 0.1  # mean resultant lengths of the directions of travel

# Up and down.
NEAR_HORIZON, MIN_REACH = math.radians(10), math.radians(18)
MIN_POINTS = 100
# How much further the scene reaches above the camera than below, at two percentiles.
PERCENTILES, MIN_RATIOS = (75, 90), (1.15, 1.25)
MIN_ROBOT_EXCESS = 0.05  # of a hemisphere's pixels


def oriented(
    camera: Camera, columns: bool | None, rows: bool | None, settings: CameraSettings
) -> tuple[Camera, Finding[bool], Finding[bool]]:
    """The unflipped `camera` put right, given whether its `columns` and `rows` seem reversed."""
    if settings.elevations and settings.upside_down is None:
        settings = replace(settings, upside_down=False)  # Elevations say which way is up.
    ring = camera.projection
    guessed = settings.camera_model is None and settings.upside_down is None
    if isinstance(ring, Ring) and guessed and rows and not columns:
        # It was a mirror that was taken for a fisheye, or the reverse.
        elevations = tuple(-elevation for elevation in ring.elevations)
        camera, rows = replace(camera, projection=replace(ring, elevations=elevations)), False
    mirrored, upside_down = _flips(columns, rows, settings)
    camera = replace(camera, mirrored=mirrored.value, upside_down=upside_down.value)
    return camera, mirrored, upside_down


def columns_reversed(steps: Steps, poses: PoseSteps) -> bool | None:
    """Whether the images turn, or slide, the other way than the poses. None if they do neither."""
    known = np.isfinite(poses.turns)
    if known.sum() < MIN_STEPS:
        return None
    image_turns, pose_turns = (
        _windowed_turns(turns[known]) for turns in (steps.turns, poses.turns)
    )
    if min(np.abs(image_turns).max(), np.abs(pose_turns).max()) > MIN_TURNING:
        correlation = (
            image_turns @ pose_turns / (np.linalg.norm(image_turns) * np.linalg.norm(pose_turns))
        )
        if abs(correlation) > MIN_CORRELATION:
            return bool(correlation < 0)
    both = poses.travelled(steps)
    plain, mirrored = (
        mean_resultant_length((poses.travel - sign * steps.travel)[both]) for sign in (1, -1)
    )
    distinct = max(plain, mirrored) > MIN_AGREEMENT and abs(plain - mirrored) > MIN_MARGIN
    return mirrored > plain if distinct and both.sum() >= MIN_STEPS else None


def rows_reversed(steps: Steps, poses: PoseSteps, robot_excess: float) -> bool | None:
    """Whether the floor is at the top. Motion looks the same either way, so two priors decide.

    A camera is nearer to the floor than to the ceiling, and above its robot. `robot_excess` is the
    robot's share of the upper half of the view, less its share of the lower half.
    """
    by_robot = robot_excess > 0 if abs(robot_excess) > MIN_ROBOT_EXCESS else None
    votes = {_floor_is_above(steps, poses), by_robot} - {None}
    return votes.pop() if len(votes) == 1 else None


def _windowed_turns(turns: Floats) -> Floats:
    # The sine has no jump at half a turn; the clip keeps one wild step from deciding.
    return np.convolve(np.clip(np.sin(turns), -MAX_TURN, MAX_TURN), np.ones(TURN_WINDOW), "valid")


def _floor_is_above(steps: Steps, poses: PoseSteps) -> bool | None:
    lengths = poses.lengths if np.isfinite(poses.lengths).any() else np.ones(len(poses.lengths))
    heights = np.abs(steps.heights * lengths[:, None])
    ranged = np.isfinite(heights) & steps.moved[:, None]
    heights, elevations = heights[ranged], steps.elevations[ranged]
    # Only as far up as the camera also sees down, or the wider side would win.
    reach = min(elevations.max(initial=0), -elevations.min(initial=0))
    above, below = (
        heights[(sign * elevations > NEAR_HORIZON) & (sign * elevations < reach)]
        for sign in (1, -1)
    )
    if reach < MIN_REACH or min(len(above), len(below)) < MIN_POINTS:
        return None
    up, down = np.percentile(above, PERCENTILES), np.percentile(below, PERCENTILES)
    if np.all(up > down * MIN_RATIOS):
        return False
    return True if np.all(down > up * MIN_RATIOS) else None


def _flips(
    columns: bool | None, rows: bool | None, settings: CameraSettings
) -> tuple[Finding[bool], Finding[bool]]:
    """`mirrored` and `upside_down`: what the settings allow and the evidence speaks for."""
    allowed = product(
        (False, True) if settings.mirrored is None else (settings.mirrored,),
        (False, True) if settings.upside_down is None else (settings.upside_down,),
    )

    def conflicts(pair: tuple[bool, bool]) -> tuple[bool, bool, bool]:
        """A sort key. Columns come first: reversed ones spoil every pose, reversed rows none."""
        wrong_columns = columns is not None and columns != (pair[0] != pair[1])
        return wrong_columns, bool(rows) != pair[1], pair[0]

    mirrored, upside_down = best = min(allowed, key=conflicts)
    side = "Mirrored: " + ("yes" if mirrored else "no")
    if conflicts(best)[0]:
        side += ", as set. WARNING: the images turn the opposite way to the poses"
    elif settings.mirrored is not None:
        side += ", as set"
    elif columns is None:
        side += ", assumed. The drive cannot tell without turns in both its images and its poses"
    top = "Upside down: " + ("yes" if upside_down else "no")
    if settings.upside_down is not None:
        top += ", as set"
    elif rows is None:
        top += ", assumed. The drive cannot tell floor from ceiling; poses do not depend on it"
    return (
        Finding(mirrored, side + ".", columns is not None or settings.mirrored is not None),
        Finding(upside_down, top + ".", rows is not None or settings.upside_down is not None),
    )
