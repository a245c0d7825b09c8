"""Steps in which the poses turn or leap, and the images do not."""

from __future__ import annotations

import math
from itertools import takewhile

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.image_motion import MIN_STEPS
from appearance_loc.calibration.pose_motion import MIN_STEP
from appearance_loc.calibration.stabilizer import STABILIZED
from appearance_loc.calibration.velocity import velocities
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.posed_strips import PosedStrips

MIN_LIKENESS = 0.35
# A smaller miss in one step can be the noise of a localizer's headings.
MIN_JUMP, TURN_TOLERANCE = math.radians(10), math.radians(3.5)
# Parallax throws the compass off by up to this many radians per metre.
COMPASS_DRIFT = 0.3
LONGEST_COMPASS_STEP = 0.7  # metres
# At the poses' own turn, the likeness must be under this share of the best.
MAX_RIVAL = 0.6
WIDESPREAD = 0.1
MIN_LEAP, SLACK = 0.35, 0.2  # metres
# In a jump the images take an ordinary step. With frames missing, they take a long one too.
MAX_ORDINARY = 2.5
# Enough to reach the next shelf or window, where a view repeats.
NEIGHBOURS = 16


def wrong_turns(drive: PosedStrips, turns: Floats) -> str | None:
    """A message, if the compass's (n - 1,) `turns` contradict the poses' yaw."""
    told = wrap_angle(np.diff(drive.poses[:, 2]))
    suspects = np.flatnonzero(np.abs(wrap_angle(turns - told)) > MIN_JUMP).tolist()
    # One passer-by can fool the compass once, so a frame further off must confirm it.
    wrong = [
        step
        for step in suspects
        if _turn_is_wrong(drive, step, step + 1)
        and (_turn_is_wrong(drive, step - 1, step + 1) or _turn_is_wrong(drive, step, step + 2))
    ]
    if not wrong:
        return None
    first = wrong[0]
    found = (
        f"at {drive.where(first + 1)} the poses turn by {math.degrees(told[first]):.0f} degrees"
        f" but the images by {round(math.degrees(turns[first]))}"
    )
    if _holds_its_heading(drive, turns, told):
        return f"{found}; {STABILIZED}"
    if len(wrong) > max(3, WIDESPREAD * len(turns)):
        return (
            f"{found}, and {len(wrong) - 1} more steps disagree; yaw must be in radians, not"
            " degrees, and the camera must turn with the robot, without a stabilizer"
        )
    return f"{found}; the poses jump there, as tf does when a localizer or SLAM corrects itself"


def _holds_its_heading(drive: PosedStrips, turns: Floats, told: Floats) -> bool:
    """Whether the images miss most of the turn in bends that the positions confirm."""
    curves = wrap_angle(np.diff(np.angle(velocities(drive.poses[:, :2]))))
    bends = (np.abs(told) > TURN_TOLERANCE) & (drive.lengths > MIN_STEP)
    confirmed = bends & (np.abs(curves - told) < np.abs(told) / 2)
    if confirmed.sum() < max(MIN_STEPS, bends.sum() / 2):
        return False
    return bool(np.median(turns[confirmed] / told[confirmed]) < 0.5)


def _turn_is_wrong(drive: PosedStrips, first: int, second: int) -> bool:
    if first < 0 or second >= len(drive):
        return False
    distance = abs(drive.places[second] - drive.places[first])
    correlations = drive.correlations(first, second)
    turns = np.arange(len(correlations)) * math.tau / len(correlations)
    told = drive.poses[second, 2] - drive.poses[first, 2]
    close = np.abs(wrap_angle(turns - told)) < TURN_TOLERANCE + COMPASS_DRIFT * distance
    if distance > LONGEST_COMPASS_STEP or not close.any() or correlations.max() < MIN_LIKENESS:
        return False
    return bool(correlations[close].max() < MAX_RIVAL * correlations.max())


def leaps(drive: PosedStrips, likenesses: Floats) -> str | None:
    """A message, if a step is far longer than the (n - 1,) `likenesses` of its two ends allow."""
    for step in np.flatnonzero((drive.lengths > MIN_LEAP) & (likenesses > MIN_LIKENESS)).tolist():
        implied = _implied_length(drive, step, likenesses[step])
        usual = np.median(drive.lengths[max(step - NEIGHBOURS, 0) : step + NEIGHBOURS])
        if implied < MAX_ORDINARY * usual and drive.lengths[step] > 1.5 * implied + SLACK:
            return (
                f"at {drive.where(step + 1)} the poses move by {drive.lengths[step]:.2f} m but the"
                f" images by about {implied:.2f} m; the poses jump there, as tf does when a"
                " localizer or SLAM corrects itself"
            )
    return None


def _implied_length(drive: PosedStrips, step: int, alike: float) -> float:
    """Judged by the short steps before and after it. The more forgiving side counts."""

    def is_short(other: int) -> bool:
        return 0 <= other < len(drive.lengths) and drive.lengths[other] < drive.lengths[step] / 2

    before = list(takewhile(is_short, range(step - 1, step - 1 - NEIGHBOURS, -1)))
    after = [other + 1 for other in takewhile(is_short, range(step + 1, step + 1 + NEIGHBOURS))]
    sides = [
        (end, others) for end, others in ((step, before), (step + 1, after)) if len(others) > 2
    ]
    return max(
        (drive.implied_distance(end, alike, others) for end, others in sides), default=math.inf
    )
