"""The motion that the poses give, for comparison with that of the images."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.calibration.image_motion import MIN_STEPS, Steps
from appearance_loc.calibration.sample import Sample
from appearance_loc.calibration.velocity import velocities
from appearance_loc.geometry import wrap_angle

MIN_STEP = 0.03  # metres
TURN_WINDOW = 6  # steps, summed so that noise in the poses averages out
MAX_TURN = math.radians(20)  # in one step


@dataclass(frozen=True, eq=False)
class PoseSteps:
    """What the poses say about each of m `Steps`, NaN where they say nothing.

    Attributes:
        yaws: (m,) radians, at each step's start. Without yaw, the direction of travel.
        turns: (m,) radians to the left: the change in `yaws`.
        moves: (m,) metres ahead + 1j * to the left, in the base frame at the step's start.
            They are the camera's if tf says where that is, and else the base's.
    """

    has_yaw: bool
    yaws: Floats
    turns: Floats
    moves: Floats

    @classmethod
    def of(cls, sample: Sample, steps: Steps, delay: float = 0.0) -> PoseSteps:
        return cls.at_delays(sample, steps, np.array([delay]))[0]

    @classmethod
    def at_delays(cls, sample: Sample, steps: Steps, delays: Floats) -> list[PoseSteps]:
        """One for each of the (d,) seconds by which the camera may be late."""
        poses = sample.poses(delays)
        places, yaws = poses[..., 0] + 1j * poses[..., 1], poses[..., 2]
        has_yaw = bool(np.isfinite(yaws).any())
        if not has_yaw:
            runs = np.split(poses[..., :2], np.flatnonzero(np.diff(sample.runs)) + 1, axis=1)
            yaws = np.angle(np.hstack([[velocities(each) for each in run] for run in runs]))
        elif sample.tf_mount:
            places = places + complex(*sample.tf_mount[:2]) * np.exp(1j * yaws)
        starts, moves = yaws[:, steps.frames], np.diff(places)[:, steps.frames]
        turns = wrap_angle(np.diff(yaws))[:, steps.frames]
        moves = moves * np.exp(-1j * starts) if has_yaw else np.abs(moves)
        return [cls(has_yaw, *each) for each in zip(starts, turns, moves, strict=True)]

    @property
    def lengths(self) -> Floats:
        """(m,) metres."""
        return np.abs(self.moves)

    @property
    def travel(self) -> Floats:
        """(m,) radians: the direction of travel in the base frame. Without yaw, zero."""
        return np.where(self.lengths > MIN_STEP, np.angle(self.moves), np.nan)

    def at_camera(self, arm: complex, steps: Steps) -> PoseSteps:
        """The steps of a camera `arm` metres ahead of the base + 1j * to its left."""
        swings = arm * (np.exp(1j * steps.turns) - 1)
        return replace(self, moves=self.moves + swings) if self.has_yaw else self

    def travelled(self, steps: Steps) -> Mask:
        """Where both the images and the poses show a direction of travel."""
        return steps.moved & np.isfinite(self.travel)

    def turn_correlation(self, steps: Steps, min_turning: float) -> float | None:
        """From -1 to 1. None unless the images and the poses each turn by `min_turning` radians."""
        known = np.isfinite(self.turns)
        if known.sum() < MIN_STEPS:
            return None
        seen, told = (_windowed_turns(turns[known]) for turns in (steps.turns, self.turns))
        if min(np.abs(seen).max(), np.abs(told).max()) <= min_turning:
            return None
        return float(seen @ told / (np.linalg.norm(seen) * np.linalg.norm(told)))


def _windowed_turns(turns: Floats) -> Floats:
    # The sine has no jump at half a turn; the clip keeps one wild step from deciding.
    return np.convolve(np.clip(np.sin(turns), -MAX_TURN, MAX_TURN), np.ones(TURN_WINDOW), "valid")
