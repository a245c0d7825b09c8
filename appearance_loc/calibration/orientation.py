"""Which way round the picture is: left and right from the turns, up and down from the floor.

`oriented` turns that evidence, and the user's settings, into `mirrored` and `upside_down`.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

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
MIN_TURNING = math.radians(8)  # over a few steps
MIN_CORRELATION = 0.6
MIN_AGREEMENT, MIN_MARGIN = 0.85, 0.1  # mean resultant lengths of the directions of travel

# Up and down.
NEAR_HORIZON, MIN_REACH = math.radians(10), math.radians(18)
MIN_POINTS = 100
PERCENTILES = (75, 90)  # of the points' heights, where the floor and the ceiling lie
MIN_ROBOT_EXCESS = 0.05  # of a hemisphere's pixels
# Log odds. A camera is mostly nearer the floor than the ceiling, but on a tall mast, or over a
# glossy floor, it does not seem so. It is nearly always above its robot.
PER_LOG_HEIGHT_RATIO, BY_ROBOT, CONVINCING = 2.0, 5.0, 0.8
# Log priors, against a picture that is right as it comes. No way of holding a camera reverses its
# rows alone, and on its side, either end is as likely to be up.
MIRRORED, UPSIDE_DOWN, ROWS_ALONE, OTHER_RING = -2.5, -3.0, -4.5, -2.0


class Hypothesis(NamedTuple):
    """`other_ring`: a mirror was taken for a fisheye, or the reverse."""

    log_prior: float
    mirrored: bool
    upside_down: bool
    other_ring: bool = False

    @property
    def columns_reversed(self) -> bool:
        return self.mirrored != self.upside_down

    @property
    def rows_reversed(self) -> bool:
        return self.upside_down or self.other_ring


def oriented(
    camera: Camera, columns: bool | None, rows: float | None, settings: CameraSettings
) -> tuple[Camera, Finding[bool], Finding[bool]]:
    """The unflipped `camera` put right.

    `columns` is whether they seem reversed, and `rows` the log likelihood ratio that those are.
    """
    if settings.elevations and settings.upside_down is None:
        settings = replace(settings, upside_down=False)  # Elevations say which way is up.
    allowed = _hypotheses(camera, settings)
    # Columns come first: reversed ones spoil every pose, reversed rows none.
    fitting = [each for each in allowed if each.columns_reversed == columns] or allowed
    scores = {each: each.log_prior + each.rows_reversed * (rows or 0.0) for each in fitting}
    best = max(scores, key=scores.__getitem__)
    rivals = (score for each, score in scores.items() if each.rows_reversed != best.rows_reversed)
    convincing = scores[best] - max(rivals, default=-math.inf) > CONVINCING
    rows_known = convincing and (
        rows is not None or (camera.lies_on_its_side and columns is not None)
    )

    ring, (x, y, z) = camera.projection, camera.up
    camera = replace(camera, mirrored=best.mirrored, upside_down=best.upside_down)
    if best.other_ring and isinstance(ring, Ring):
        elevations = tuple(-elevation for elevation in ring.elevations)
        camera = replace(camera, projection=replace(ring, elevations=elevations), up=(-x, -y, z))
    if _either_end_may_be_up(camera, settings) and best.upside_down != bool(settings.upside_down):
        camera = replace(camera, upside_down=not best.upside_down, up=(-x, -y, -z))
    return camera, _mirrored(best, columns, settings), _upside_down(camera, rows_known, settings)


def columns_reversed(steps: Steps, poses: PoseSteps) -> bool | None:
    """Whether the images turn, or slide, the other way than the poses. None if they do neither."""
    correlation = poses.turn_correlation(steps, MIN_TURNING) or 0.0
    if abs(correlation) > MIN_CORRELATION:
        return correlation < 0
    both = poses.travelled(steps)
    plain, mirrored = (
        mean_resultant_length((poses.travel - sign * steps.travel)[both]) for sign in (1, -1)
    )
    distinct = max(plain, mirrored) > MIN_AGREEMENT and abs(plain - mirrored) > MIN_MARGIN
    return mirrored > plain if distinct and both.sum() >= MIN_STEPS else None


def rows_reversed(steps: Steps, poses: PoseSteps, robot_excess: float) -> float | None:
    """The log likelihood ratio that the floor is at the top, or None without any sign of it.

    `robot_excess` is the robot's share of the upper half of the view, less that of the lower half.
    """
    ratio = _height_over_depth(steps, poses)
    signs = [] if ratio is None else [PER_LOG_HEIGHT_RATIO * -math.log(ratio)]
    if abs(robot_excess) > MIN_ROBOT_EXCESS:
        signs.append(math.copysign(BY_ROBOT, robot_excess))
    return sum(signs) if signs else None


def _height_over_depth(steps: Steps, poses: PoseSteps) -> float | None:
    """How much further the scene reaches above the camera than below it."""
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
    up, down = (np.percentile(each, PERCENTILES).sum() + 1e-9 for each in (above, below))
    return float(up / down)


def _either_end_may_be_up(camera: Camera, settings: CameraSettings) -> bool:
    return camera.lies_on_its_side and settings.camera_up is None


def _hypotheses(camera: Camera, settings: CameraSettings) -> list[Hypothesis]:
    """Those that the settings allow."""
    sideways = _either_end_may_be_up(camera, settings)
    options = [
        Hypothesis(0.0, False, False),
        Hypothesis(MIRRORED, True, False),
        Hypothesis(0.0 if sideways else UPSIDE_DOWN, False, True),
        Hypothesis(MIRRORED if sideways else ROWS_ALONE, True, True),
    ]
    guessed = settings.camera_model is None and settings.upside_down is None
    if isinstance(camera.projection, Ring) and guessed:
        options.append(Hypothesis(OTHER_RING, False, False, other_ring=True))
    options = [each for each in options if settings.mirrored in (None, each.mirrored)]
    if sideways:  # A half turn goes into `up`.
        return options
    return [each for each in options if settings.upside_down in (None, each.upside_down)]


def _mirrored(best: Hypothesis, columns: bool | None, settings: CameraSettings) -> Finding[bool]:
    note = "Mirrored: " + ("yes" if best.mirrored else "no")
    if columns not in (None, best.columns_reversed):
        note += ", as set. WARNING: the images turn the opposite way to the poses"
    elif settings.mirrored is not None:
        note += ", as set"
    elif columns is None:
        note += ", assumed. The drive cannot tell without turns in both its images and its poses"
    return Finding(best.mirrored, note + ".", columns is not None or settings.mirrored is not None)


def _upside_down(camera: Camera, known: bool, settings: CameraSettings) -> Finding[bool]:
    note = "Upside down: " + ("yes" if camera.upside_down else "no")
    if settings.upside_down is not None:
        note += ", as set"
    elif not known:
        note += ", assumed. The drive cannot tell floor from ceiling; poses do not depend on it"
    return Finding(camera.upside_down, note + ".", known or settings.upside_down is not None)
