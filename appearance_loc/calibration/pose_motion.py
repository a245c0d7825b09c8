"""The motion that the poses give, for comparison with that of the images."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.calibration.image_motion import Steps
from appearance_loc.calibration.sample import Sample
from appearance_loc.calibration.velocity import velocities
from appearance_loc.geometry import wrap_angle

MIN_STEP = 0.03  # metres


@dataclass(frozen=True, eq=False)
class PoseSteps:
    """What the poses say about each of m `Steps`, NaN where they say nothing.

    Attributes:
        turns: (m,) radians to the left. Without yaw, the change in the direction of travel.
        travel: (m,) radians: the camera's direction of travel in the base frame. Without yaw, zero.
        lengths: (m,) metres.
    """

    has_yaw: bool
    turns: Floats
    travel: Floats
    lengths: Floats

    @classmethod
    def of(cls, sample: Sample, steps: Steps, delay: int) -> PoseSteps:
        """`delay` indexes DELAYS."""
        positions, yaws = sample.poses[delay, :, :2], sample.poses[delay, :, 2]
        places, has_yaw = positions @ np.array([1, 1j]), bool(np.isfinite(yaws).any())
        if not has_yaw:
            runs = np.split(positions, np.flatnonzero(np.diff(sample.runs)) + 1)
            yaws = np.angle(np.concatenate([velocities(run) for run in runs]))
        elif sample.tf_mount:
            places = places + complex(*sample.tf_mount[:2]) * np.exp(1j * yaws)
        moves = np.diff(places)[steps.frames]
        travel = np.angle(moves) - yaws[steps.frames] if has_yaw else np.zeros(len(moves))
        travel[~(np.abs(moves) > MIN_STEP)] = np.nan
        return cls(has_yaw, wrap_angle(np.diff(yaws))[steps.frames], travel, np.abs(moves))

    def travelled(self, steps: Steps) -> Mask:
        """Where both the images and the poses show a direction of travel."""
        return steps.moved & np.isfinite(self.travel)
