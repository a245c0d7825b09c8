"""Where the camera sits on the robot, if tf does not say: off the axle, it swings out in bends."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import MIN_STEP, PoseSteps
from appearance_loc.geometry import wrap_angle
from appearance_loc.robust_statistics import cauchy_weights, robust_sigma

# Metres.
PRIOR_SIGMA = 0.5
SMALLEST_ARM, MAX_STANDARD_ERROR = 0.03, 0.05
SIGNIFICANT = 3.5  # standard errors
CORRELATED_STEPS = 3  # that count as one, since neighbours see the same scene
ITERATIONS = 20
TRAVEL_NOISE, MAX_NOISE = math.radians(0.3), math.radians(25)  # in one step's direction


def find_lever_arm(steps: Steps, poses: PoseSteps) -> Finding[complex]:
    """Metres ahead of the base + 1j * to its left. Each part is zero unless it is significant."""
    fit = _fit(steps, poses, np.array([True, True]))
    if fit is not None:
        arm, errors = fit
        shown = np.abs(arm) > np.maximum(SMALLEST_ARM, SIGNIFICANT * errors)
        # A sideways offset only changes the speed in bends, which the images hardly show.
        if shown[0] or errors[0] < MAX_STANDARD_ERROR:
            ahead, left = (_fit(steps, poses, shown) or fit)[0].tolist()
            return Finding(complex(ahead, left), _note(ahead, left, errors))
    return Finding(
        0j,
        "Mount position: over the base, assumed; no transform to the camera was recorded."
        " The drive cannot tell without turns, and poses with yaw.",
        False,
    )


def _note(ahead: float, left: float, errors: Floats) -> str:
    measured = "measured from the turns, as no transform to the camera was recorded"
    parts = [
        f"{abs(metres):.2f} m {sides[metres < 0]}"
        for metres, sides in ((ahead, ("ahead", "behind")), (left, ("to the left", "to the right")))
        if metres
    ]
    margin = max(SMALLEST_ARM, SIGNIFICANT * errors[0])
    place = " and ".join(parts) or "over the base"
    note = f"Mount position: {place}, to within {margin:.2f} m; {measured}."
    if not left and errors[1] > MAX_STANDARD_ERROR:
        note += " Any offset to the side does not show."
    return note


def _fit(steps: Steps, poses: PoseSteps, free: Floats) -> tuple[Floats, Floats] | None:
    """The (2,) arm and its standard errors, with the parts that are not (2,) `free` at zero.

    The mount's yaw is fitted alongside. The swing is that of the images' turns, since noise in the
    poses' yaw would also be in their direction of travel, and pass for an arm.
    """
    used = steps.moved & np.isfinite(poses.moves)
    if not poses.has_yaw or used.sum() < MIN_STEPS:
        return None
    moves, seen = poses.moves[used], steps.travel[used]
    swings = np.outer(np.exp(1j * steps.turns[used]) - 1, np.array([1, 1j]) * free)
    prior = np.diag([PRIOR_SIGMA**-2, PRIOR_SIGMA**-2, 1e-6])
    values = np.array([0, 0, np.angle(np.sum(moves * np.exp(-1j * seen)))])
    for _ in range(ITERATIONS):
        chords = moves + swings @ values[:2]
        residuals = wrap_angle(seen + values[2] - np.angle(chords))
        squares = np.abs(chords) ** 2 + 0.1 * MIN_STEP**2
        by_arm = (swings * chords.conj()[:, None]).imag / squares[:, None]
        jacobian = np.column_stack([by_arm, -np.ones(len(seen))])
        noise = max(TRAVEL_NOISE, robust_sigma(residuals))
        # The shorter a chord, the less sure its direction.
        weights = cauchy_weights(residuals, 2 * noise) * squares / (squares + MIN_STEP**2)
        weighted = jacobian.T * weights / (noise**2 * CORRELATED_STEPS)
        covariance = np.linalg.inv(weighted @ jacobian + prior)
        values = values + covariance @ (weighted @ residuals - prior @ values)
    return None if noise > MAX_NOISE else (values[:2], np.sqrt(np.diag(covariance))[:2])
