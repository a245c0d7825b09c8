"""The camera's delay: how much later than in the poses each turn shows in the images."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import PoseSteps, spread
from appearance_loc.calibration.sample import DELAYS, ON_TIME, Sample
from appearance_loc.geometry import wrap_angle

COMPASS_NOISE = math.radians(0.05)
# With more than this between most frames, poses cannot be interpolated.
MAX_TYPICAL_TURN = math.radians(40)
MAX_UNEXPLAINED = 0.5
SIGNIFICANT = 4.0  # standard errors
SMALLEST_DELAY, MAX_STANDARD_ERROR = 0.015, 0.04  # seconds


def find_delay(sample: Sample, steps: Steps) -> Finding[float]:
    if np.isnan(sample.stamps).all():
        return _unknown("stamps")
    told = np.array([PoseSteps.of(sample, steps, delay).turns for delay in range(len(DELAYS))])
    usable = np.isfinite(told).all(axis=0)
    if usable.sum() < MIN_STEPS:
        return _unknown("more frames in motion, with poses")
    if np.median(np.abs(steps.turns)) > MAX_TYPICAL_TURN:
        return _unknown("frames that follow each other closely")
    misses = wrap_angle(steps.turns - told)[:, usable]
    scale = max(COMPASS_NOISE, min(map(spread, misses)))
    costs = np.log1p((misses / (3 * scale)) ** 2).sum(axis=1)
    best, error = _balanced(misses, _accelerations(steps)[usable], int(np.argmin(costs)), scale)
    delay = float(DELAYS[best])
    explained = np.abs(misses[best]).mean() < MAX_UNEXPLAINED * np.abs(steps.turns[usable]).mean()
    if error > MAX_STANDARD_ERROR or not explained:
        return _unknown("changes in its rate of turn, and accurate headings")
    # In a crowd, a few bad steps in one sharp bend can tip the balance and worsen the fit.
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


def _balanced(misses: Floats, accelerations: Floats, rough: int, scale: float) -> tuple[int, float]:
    """The row of (delays, m) `misses` that does not follow the accelerations, and seconds of error.

    `rough`, the row that fits best, is biased: interpolating between noisy poses smooths them, so
    half a frame's delay always seems to fit better than none.
    """
    terms = misses * accelerations / (1 + (misses[rough] / (5 * scale)) ** 2)
    balance = terms.sum(axis=1)
    crossings = np.flatnonzero(np.diff(balance > 0))
    best = rough
    if len(crossings):
        before = crossings[np.argmin(np.abs(crossings - rough))]
        best = before + int(abs(balance[before + 1]) < abs(balance[before]))
    slope = abs(np.gradient(balance, DELAYS)[best])
    noise = max(np.linalg.norm(terms[best]), COMPASS_NOISE * np.linalg.norm(accelerations))
    return int(best), float(noise / slope) if slope else math.inf


def _unknown(needed: str) -> Finding[float]:
    return Finding(
        0.0, f"Camera delay: none assumed. The drive cannot tell without {needed}.", False
    )
