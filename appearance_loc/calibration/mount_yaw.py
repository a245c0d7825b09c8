"""The mount's yaw: where the images see the robot going, against where the poses do."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import PoseSteps, agreement, spread
from appearance_loc.errors import InputError
from appearance_loc.geometry import wrap_angle

MIN_AGREEMENT, CLEAR_AGREEMENT = 0.75, 0.95
SIGNIFICANT = 3.5  # standard errors
SMALLEST_YAW = math.radians(0.4)
# Steps vote in groups: neighbours see one scene and err alike, and noise in positions cancels.
GROUP = 6
MAX_STANDARD_ERROR = math.radians(10)


def find_mount_yaw(steps: Steps, poses: PoseSteps, told: float | None) -> Finding[float]:
    """`told` is tf's yaw. It stands, as does zero without it, unless the images contradict it."""
    expected = told or 0.0
    source = f"{math.degrees(expected):.1f} degrees" + ("" if told is None else " from tf")
    estimate = _estimate(steps, poses)
    if estimate is None:
        reason = "without travel that its images and its poses agree on"
        return Finding(
            expected, f"Mount yaw: {source}, assumed. The drive cannot tell {reason}.", False
        )
    yaw, margin = estimate
    if abs(wrap_angle(yaw - expected)) <= margin:
        return Finding(expected, f"Mount yaw: {source}, to within {math.degrees(margin):.1f}.")
    square = wrap_angle(round(yaw / (math.pi / 2)) * math.pi / 2)
    yaw = square if abs(wrap_angle(yaw - square)) <= margin else yaw
    instead = "" if told is None else f", not the {source}"
    found = f"{math.degrees(yaw):.1f} degrees, to within {math.degrees(margin):.1f}"
    return Finding(yaw, f"Mount yaw: {found}{instead}.")


def _estimate(steps: Steps, poses: PoseSteps) -> tuple[float, float] | None:
    """The yaw, and the margin within which another value would fit as well."""
    # Without yaw the robot is taken to drive forwards: half way through each step, along the step.
    courses = poses.courses if poses.has_yaw else poses.courses + steps.turns / 2
    both = poses.travelled(steps)
    votes = (poses.lengths * np.exp(1j * (courses - steps.travel)))[both]
    if not poses.has_yaw:
        votes = votes[np.real(votes * votes.sum().conj()) > 0]
    if len(votes) < MIN_STEPS:
        return None
    groups = np.array_split(votes, max(MIN_STEPS, len(votes) // GROUP))
    yaws = np.angle([group.sum() for group in groups])
    if agreement(yaws) < MIN_AGREEMENT:
        return None
    yaw = float(np.angle(np.exp(1j * yaws).sum()))
    for _ in range(10):
        misses = wrap_angle(yaws - yaw)
        scale = spread(misses) + 1e-6
        yaw += float(np.average(misses, weights=1 / (1 + (misses / (2 * scale)) ** 2)))
    error = scale / math.sqrt(len(yaws))
    if error > MAX_STANDARD_ERROR:
        return None
    return wrap_angle(yaw), max(SMALLEST_YAW, SIGNIFICANT * error)


def check_yaw_sense(steps: Steps, poses: PoseSteps, yaws: Floats) -> None:
    """Refuse (m,) `yaws` that run clockwise, which by their turns alone look like a mirror."""
    both = poses.travelled(steps)
    if not poses.has_yaw or both.sum() < MIN_STEPS:
        return
    as_given = agreement((poses.courses - steps.travel)[both])
    negated = agreement((poses.courses + 2 * yaws + steps.travel)[both])
    if negated > CLEAR_AGREEMENT and 1 - as_given > 5 * (1 - negated) + 0.02:
        raise InputError(
            "the poses' yaw turns the opposite way to their x and y; yaw must run"
            " counter-clockwise, from +x towards +y"
        )
