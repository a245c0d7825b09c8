"""The camera's delay: how much later than in the poses each turn shows in the images."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.pose_motion import PoseSteps
from appearance_loc.calibration.sample import Sample
from appearance_loc.geometry import wrap_angle
from appearance_loc.robust_statistics import (
    cauchy_loss,
    cauchy_weights,
    robust_sigma,
)

# Seconds. The coarse search goes a little beyond the 5 s that are promised.
COARSE_DELAYS = np.arange(-110, 111) / 20
FINE_OFFSETS = np.arange(-50, 51) / 200
COMPASS_NOISE, COARSE_NOISE = math.radians(0.05), math.radians(1)
# A slalom repeats itself, so this share of the evidence is asked for each second of delay, and as
# much for a mirror image.
SIMPLICITY = 0.02
# With more than this between most frames, poses cannot be interpolated.
MAX_TYPICAL_TURN = math.radians(40)
MAX_UNEXPLAINED = 0.5  # the mean residual, over the mean turn
SIGNIFICANT = 4.0  # standard errors
SMALLEST_DELAY, MAX_STANDARD_ERROR = 0.015, 0.04  # seconds
# Bends this sharp, in both the images and the poses, must correlate this well at the right delay.
CLEAR_TURNING, MIN_CORRELATION = math.radians(20), 0.8


def find_delay(sample: Sample, steps: Steps) -> Finding[float]:
    """Seconds: the delay at which the poses' turns match the images', mirrored or not."""
    if np.isnan(sample.stamps).all():
        return _unknown("stamps")
    on_time = PoseSteps.of(sample, steps)
    if np.isfinite(on_time.turns).sum() < MIN_STEPS:
        return _unknown("more frames in motion, with poses")
    if np.median(np.abs(steps.turns)) > MAX_TYPICAL_TURN:
        return _unknown("frames that follow each other closely")
    rough, steps = _coarse_search(sample, steps)
    delay, error = _fine_search(sample, steps, rough)
    if abs(delay) > max(SMALLEST_DELAY, SIGNIFICANT * error):
        return Finding(delay, f"Camera delay: {delay:.3f} s.")
    if error <= MAX_STANDARD_ERROR:
        return Finding(0.0, "Camera delay: none.")
    correlation = on_time.turn_correlation(steps, CLEAR_TURNING)
    if on_time.has_yaw and correlation is not None and abs(correlation) < MIN_CORRELATION:
        note = (
            "WARNING: no camera delay of up to 5 s either way makes the images turn as the poses"
            " do. Check the clocks or set camera_delay, and switch off any stabilizer."
        )
        return Finding(0.0, note, False)
    return _unknown("changes in its rate of turn, and accurate headings")


def _coarse_search(sample: Sample, steps: Steps) -> tuple[float, Steps]:
    """The best of COARSE_DELAYS, and the steps in the sense in which the poses then turn.

    Both are sought at once, since half a slalom's delay looks like a mirror image.
    """
    told, senses = _pose_turns(sample, steps, COARSE_DELAYS), (steps, steps.reversed())
    evidence = np.array([_evidence(each.turns, told, COARSE_NOISE) for each in senses])
    cost = SIMPLICITY * np.abs(evidence).max() * (np.abs(COARSE_DELAYS) + np.arange(2)[:, None])
    sense, best = np.unravel_index(np.argmax(evidence - cost), evidence.shape)
    return float(COARSE_DELAYS[best]), senses[sense]


def _fine_search(sample: Sample, steps: Steps, rough: float) -> tuple[float, float]:
    """The delay near `rough` and its standard error, which is infinite if no delay there fits."""
    delays = np.round(rough + FINE_OFFSETS, 3)
    told = _pose_turns(sample, steps, np.append(delays, 0.0))
    usable = np.isfinite(told[:-1]).all(axis=0)
    if usable.sum() < MIN_STEPS:
        return 0.0, math.inf
    residuals = wrap_angle(steps.turns - told[:-1])[:, usable]
    scale = max(COMPASS_NOISE, min(map(robust_sigma, residuals)))
    evidence = _evidence(steps.turns[usable], told[:, usable], 3 * scale)
    best, error = _unbiased_delay(
        residuals, _accelerations(steps)[usable], int(np.argmax(evidence[:-1])), scale
    )
    unexplained = np.abs(residuals[best]).sum() / (np.abs(steps.turns[usable]).sum() + 1e-9)
    if unexplained > MAX_UNEXPLAINED or best in (0, len(delays) - 1):
        return 0.0, math.inf
    # In a crowd, a few bad steps in one sharp bend can suggest a delay that fits worse than none.
    return float(delays[best]) if evidence[best] > evidence[-1] else 0.0, error


def _pose_turns(sample: Sample, steps: Steps, delays: Floats) -> Floats:
    """(d, m) radians, for (d,) seconds."""
    return np.array([each.turns for each in PoseSteps.at_delays(sample, steps, delays)])


def _evidence(seen: Floats, told: Floats, scale: float) -> Floats:
    """(d,) how much better each row of (d, m) `told` fits the (m,) turns `seen` than no turns do.

    A step that a delay moves off the drive's end counts neither way.
    """
    gains = cauchy_loss(seen, scale) - cauchy_loss(wrap_angle(seen - told), scale)
    return np.nansum(gains, axis=1)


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
    # Over the whole range, since noisy poses leave ripples that are steeper than the trend.
    slope = abs(covariance @ FINE_OFFSETS / (FINE_OFFSETS @ FINE_OFFSETS))
    noise = max(np.linalg.norm(terms[best]), COMPASS_NOISE * np.linalg.norm(accelerations))
    return int(best), float(noise / slope) if slope else math.inf


def _unknown(needed: str) -> Finding[float]:
    return Finding(
        0.0, f"Camera delay: none assumed. The drive cannot tell without {needed}.", False
    )
