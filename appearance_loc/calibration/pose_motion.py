"""The motion that the poses give, for comparison with that of the images."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.calibration.course import velocities
from appearance_loc.calibration.image_motion import Steps
from appearance_loc.calibration.sample import Sample
from appearance_loc.geometry import wrap_angle

MIN_STEP = 0.03  # metres


@dataclass(frozen=True, eq=False)
class PoseSteps:
    """What the poses say about each of m `Steps`, NaN where they say nothing.

    Attributes:
        turns: (m,) radians to the left. Without yaw, the change of the course.
        courses: (m,) the direction of the camera's travel, in the base frame. Without yaw, zero.
        lengths: (m,) metres.
    """

    has_yaw: bool
    turns: Floats
    courses: Floats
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
        courses = np.angle(moves) - yaws[steps.frames] if has_yaw else np.zeros(len(moves))
        courses[~(np.abs(moves) > MIN_STEP)] = np.nan
        return cls(has_yaw, wrap_angle(np.diff(yaws))[steps.frames], courses, np.abs(moves))

    def travelled(self, steps: Steps) -> Mask:
        """Where both the images and the poses show a direction of travel."""
        return steps.moved & np.isfinite(self.courses)


def agreement(angles: Floats) -> float:
    """1 if all the angles are the same, 0 if they are spread around the circle."""
    return float(np.abs(np.exp(1j * angles).sum()) / max(len(angles), 1))


def spread(values: Floats) -> float:
    """A standard deviation about zero that ignores outliers."""
    return 1.48 * float(np.median(np.abs(values)))
