"""A first guess of the path, step by step: the guide's, or the camera's where that fails."""

from __future__ import annotations

import math

import numpy as np
from scipy.ndimage import median_filter

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.localization.refiner import FULL_REACH
from appearance_loc.localization.visual_odometry import BETTER, searched
from appearance_loc.mapping.poses.graph import motions_between
from appearance_loc.mapping.poses.survey import CAUTIOUS, Survey

# A step that differs this much from those around it is looked at. Smaller faults are left to
# the graph.
ODD_STEP, ODD_TURN = 0.12, math.radians(7)
EARLIER = 30  # strips that may give a reference its ranges
SPACING = 0.15  # metres between references


def mended_chain(survey: Survey, given: Floats) -> Floats:
    """(n, 6) cameras along the (n, 3) `given` poses, from the first one on, without their jumps."""
    steps = motions_between(given[:-1], given[1:])
    usual = median_filter(steps, (5, 1), mode="mirror")
    cameras = np.pad(given, ((0, 0), (0, 3)))
    for number, (step, around) in enumerate(zip(steps.tolist(), usual.tolist(), strict=True)):
        here = Pose(*cameras[number, :3].tolist())
        there = here.compose(Pose(*step))
        if not Pose(*step).is_near(Pose(*around), ODD_STEP, ODD_TURN):
            levels = survey.levels(cameras, number, np.arange(max(number - EARLIER, 0), number))
            reference = survey.reference(cameras, number, levels)
            if levels is not None:
                match = _next(survey, reference, number + 1, Pose3D(*there), here)
                differs = not there.is_near(match.pose, ODD_STEP, ODD_TURN)
                there = match.pose if differs and match.support > CAUTIOUS.look_alike else there
        cameras[number + 1, :3] = there
    return cameras


def visual_chain(survey: Survey, count: int) -> Floats:
    """(count, 6) cameras from the images alone. Their unit is roughly a metre."""
    cameras, step = np.zeros((count, 6)), Pose()
    reference = survey.reference(cameras, 0, None)
    for number in survey.progress(range(1, count), "Following the camera", count - 1):
        last = Pose3D(*cameras[number - 1].tolist())
        expected = last.placed_at(last.planar.compose(step))
        match = _next(survey, reference, number, expected, last.planar)
        seen = match.support > CAUTIOUS.wrong
        cameras[number] = camera = match.camera if seen else expected
        step = last.planar.motion_to(camera.planar)
        if match.offset > SPACING or match.support < CAUTIOUS.look_alike:
            levels = survey.levels(cameras, number, np.arange(max(number - EARLIER, 0), number))
            reference = survey.reference(cameras, number, levels)
    return cameras


def _next(
    survey: Survey, reference: ReferenceView, number: int, expected: Pose3D, last: Pose
) -> Match:
    """From the `expected` pose and, unless that is clear, from a search around the `last` one."""
    match = survey.match(reference, number, expected)
    if match.support > CAUTIOUS.clear:
        return match
    other = searched(reference, match.live, expected.placed_at(last), FULL_REACH)
    return other if other.support > BETTER * match.support else match
