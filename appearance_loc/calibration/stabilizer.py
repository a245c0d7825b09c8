"""Telling a camera whose stabilizer holds its heading, or lets it follow the robot's slowly.

Its picture slips against the robot in every bend. A delay or bad poses also make the turns
disagree, but only a slipping picture sees the direction of travel swing by the same angle.
"""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps, unbroken
from appearance_loc.calibration.pose_motion import PoseSteps

STABILIZED = (
    "the images do not turn with the robot, as when the camera's stabilizer holds or smooths its"
    " heading; switch off direction lock and stabilization, and record again"
)
MIN_SLIP = math.radians(2)  # the mean, about each run's own
MAX_UNEXPLAINED = 0.5  # of the swing in the direction of travel, after the slip is taken out
MIN_LEFT_BY_DELAY = 0.2  # of the slip


def is_stabilized(steps: Steps, on_time: PoseSteps, delayed: PoseSteps) -> bool:
    """`delayed` are the poses at the delay that fits best. The images may be mirrored."""
    posed = np.flatnonzero(np.isfinite(on_time.turns + delayed.turns))
    travelled = on_time.travelled(steps)
    if not on_time.has_yaw or travelled[posed].sum() < 2 * MIN_STEPS:
        return False
    # A turn on the spot shows no travel, but its slip lasts into the steps after it.
    chains = [posed[each][travelled[posed[each]]] for each in unbroken(steps.frames[posed])]
    senses = steps, steps.reversed()
    # A late camera ahead of the axle swings alike, but then the delay leaves no slip.
    left = min(_spread(_slip(each, delayed), chains) for each in senses)
    for each in senses:
        slip, swing = _slip(each, on_time), each.travel - each.turns / 2
        swings_alike = _spread(swing - slip, chains) < MAX_UNEXPLAINED * _spread(swing, chains)
        if swings_alike and MIN_SLIP < _spread(slip, chains) < left / MIN_LEFT_BY_DELAY:
            return True
    return False


def _slip(steps: Steps, poses: PoseSteps) -> Floats:
    """(m,) radians that the robot has turned more than the images, up to each step's middle."""
    excess = np.nan_to_num(poses.turns - steps.turns)
    return np.cumsum(excess) - excess / 2


def _spread(angles: Floats, chains: list[Integers]) -> float:
    """The mean deviation of (m,) radians from their own chain's mean direction."""
    units = [np.exp(1j * angles[chain]) for chain in chains]
    return float(np.abs(np.angle(np.hstack([each * each.sum().conj() for each in units]))).mean())
