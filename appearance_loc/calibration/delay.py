"""The camera's delay: how much later than in the poses each turn shows in the images."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import PoseSteps
from appearance_loc.calibration.sample import DELAYS, ON_TIME, Sample
from appearance_loc.geometry import wrap_angle
from appearance_loc.robust_statistics import (
    cauchy_loss,
    cauchy_weights,
    robust_sigma,
)

COMPASS_NOISE = math.radians(0.05)
# With more than this between most frames, poses cannot be interpolated.
MAX_TYPICAL_TURN = math.radians(40)
MAX_UNEXPLAINED = 0.5  # the mean residual, over the mean turn
SIGNIFICANT = 4.0  # standard errors
SMALLEST_DELAY, MAX_STANDARD_ERROR = 0.015, 0.04  # seconds


def find_delay(sample: Sample, steps: Steps) -> Finding[float]:
    """Seconds: the one of DELAYS at which the poses' turns match the images'."""
    if np.isnan(sample.stamps).all():
        return _unknown("stamps")
    pose_turns = np.array(
        [PoseSteps.of(sample, steps, delay).turns for delay in range(len(DELAYS))]
    )
    usable = np.isfinite(pose_turns).all(axis=0)
    if usable.sum() < MIN_STEPS:
        return _unknown("more frames in motion, with poses")
    if np.median(np.abs(steps.turns)) > MAX_TYPICAL_TURN:
        return _unknown("frames that follow each other closely")
    residuals = wrap_angle(steps.turns - pose_turns)[:, usable]
    scale = max(COMPASS_NOISE, min(map(robust_sigma, residuals)))
    costs = cauchy_loss(residuals, 3 * scale).sum(axis=1)
    best, error = _unbiased_delay(
        residuals, _accelerations(steps)[usable], int(np.argmin(costs)), scale
    )
    delay = float(DELAYS[best])
    explained = (
        np.abs(residuals[best]).mean() < MAX_UNEXPLAINED * np.abs(steps.turns[usable]).mean()
    )
    if error > MAX_STANDARD_ERROR or not explained:
        return _unknown("changes in its rate of turn, and accurate headings")
    # In a crowd, a few bad steps in one sharp bend can suggest a delay that fits worse than none.
    if abs(delay) < max(SMALLEST_DELAY, SIGNIFICANT * error) or costs[best] >= costs[ON_TIME]:
        return Finding(0.0, "Camera delay: none.")
    if delay in (DELAYS[0], DELAYS[-1]):
        limits = f"{DELAYS[0]:g} to {DELAYS[-1]:g} s"
        return Finding(
            0.0, f"WARNING: the camera's delay lies beyond {limits}; set camera_delay.", False
        )
    return Finding(delay, f"Camera delay: {delay:.3f} s.")


def _accelerations(steps: Steps) -> Floats:
    """(m,) how much faster the images turn after each step than before it."""
    change = np.zeros(len(steps.turns))
    unbroken = steps.frames[2:] - steps.frames[:-2] == 2
    change[1:-1] = (steps.turns[2:] - steps.turns[:-2]) * unbroken
    return change


def _unbiased_delay(
    residuals: Floats, accelerations: Floats, best_fit: int, scale: float
) -> tuple[int, float]:
    """The row of (delays, m) `residuals` that is uncorrelated with the (m,) angular accelerations.

    Also returns that delay's standard error, in seconds. The row `best_fit` is biased:
    interpolating between noisy poses smooths them, so half a frame's delay always seems to fit
    better than none.
    """
    terms = residuals * accelerations * cauchy_weights(residuals[best_fit], 5 * scale)
    covariance = terms.sum(axis=1)
    crossings = np.flatnonzero(np.diff(covariance > 0))
    best = best_fit
    if len(crossings):
        before = crossings[np.argmin(np.abs(crossings - best_fit))]
        best = before + int(abs(covariance[before + 1]) < abs(covariance[before]))
    slope = abs(np.gradient(covariance, DELAYS)[best])
    noise = max(np.linalg.norm(terms[best]), COMPASS_NOISE * np.linalg.norm(accelerations))
    return int(best), float(noise / slope) if slope else math.inf


def _unknown(needed: str) -> Finding[float]:
    return Finding(
        0.0, f"Camera delay: none assumed. The drive cannot tell without {needed}.", False
    )
