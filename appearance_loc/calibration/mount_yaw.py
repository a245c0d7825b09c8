"""The mount's yaw: the angle between the directions of travel in the images and in the poses."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import PoseSteps
from appearance_loc.errors import InputError
from appearance_loc.geometry import wrap_angle
from appearance_loc.robust_statistics import (
    cauchy_weights,
    mean_resultant_length,
    robust_sigma,
)

MIN_AGREEMENT, CLEAR_AGREEMENT = 0.75, 0.95  # mean resultant lengths
SIGNIFICANT = 3.5  # standard errors
SMALLEST_YAW = math.radians(0.4)
# Steps are averaged in groups of this size. Neighbours see the same scene, so their errors are not
# independent, and over a group the noise in the positions cancels.
GROUP_SIZE = 6
MAX_STANDARD_ERROR = math.radians(10)


def find_mount_yaw(steps: Steps, poses: PoseSteps, tf_yaw: float | None) -> Finding[float]:
    """Radians. `tf_yaw`, or zero without it, is kept unless the images contradict it."""
    expected = tf_yaw or 0.0
    source = f"{math.degrees(expected):.1f} degrees" + ("" if tf_yaw is None else " from tf")
    estimate = _estimate(steps, poses)
    if estimate is None:
        reason = "without travel that its images and its poses agree on"
        return Finding(
            expected, f"Mount yaw: {source}, assumed. The drive cannot tell {reason}.", False
        )
    yaw, margin = estimate
    if abs(wrap_angle(yaw - expected)) <= margin:
        return Finding(expected, f"Mount yaw: {source}, to within {math.degrees(margin):.1f}.")
    right_angle = wrap_angle(round(yaw / (math.pi / 2)) * math.pi / 2)
    yaw = right_angle if abs(wrap_angle(yaw - right_angle)) <= margin else yaw
    instead = "" if tf_yaw is None else f", not the {source}"
    found = f"{math.degrees(yaw):.1f} degrees, to within {math.degrees(margin):.1f}"
    return Finding(yaw, f"Mount yaw: {found}{instead}.")


def _estimate(steps: Steps, poses: PoseSteps) -> tuple[float, float] | None:
    """The yaw, and the margin within which another value would fit as well."""
    # Without yaw the robot is taken to drive forwards on an arc, whose chord lies at half its turn.
    travel = poses.travel if poses.has_yaw else poses.travel + steps.turns / 2
    both = poses.travelled(steps)
    votes = (poses.lengths * np.exp(1j * (travel - steps.travel)))[both]
    if not poses.has_yaw:
        votes = votes[np.real(votes * votes.sum().conj()) > 0]
    if len(votes) < MIN_STEPS:
        return None
    groups = np.array_split(votes, max(MIN_STEPS, len(votes) // GROUP_SIZE))
    yaws = np.angle([group.sum() for group in groups])
    if mean_resultant_length(yaws) < MIN_AGREEMENT:
        return None
    yaw = float(np.angle(np.exp(1j * yaws).sum()))
    for _ in range(10):
        residuals = wrap_angle(yaws - yaw)
        scale = robust_sigma(residuals) + 1e-6
        yaw += float(np.average(residuals, weights=cauchy_weights(residuals, 2 * scale)))
    error = scale / math.sqrt(len(yaws))
    if error > MAX_STANDARD_ERROR:
        return None
    return wrap_angle(yaw), max(SMALLEST_YAW, SIGNIFICANT * error)


def check_yaw_sense(steps: Steps, poses: PoseSteps) -> None:
    """Refuse yaws that run clockwise, which by their turns alone look like a mirror."""
    both = poses.travelled(steps)
    if not poses.has_yaw or both.sum() < MIN_STEPS:
        return
    as_given = mean_resultant_length((poses.travel - steps.travel)[both])
    negated = mean_resultant_length((poses.travel + 2 * poses.yaws + steps.travel)[both])
    if negated > CLEAR_AGREEMENT and 1 - as_given > 5 * (1 - negated) + 0.02:
        raise InputError(
            "the poses' yaw turns the opposite way to their x and y; yaw must run"
            " counter-clockwise, from +x towards +y"
        )
