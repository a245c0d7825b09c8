"""The sample's corners, tracked through its views and clear of the robot."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from appearance_loc.arrays import Floats, Mask
from appearance_loc.calibration.image_motion import Matches, Steps, track_corners
from appearance_loc.calibration.robot_mask import (
    compass_turns,
    edge_persistence,
    find_robot_pixels,
    moving_pixels,
    read_mask_file,
)
from appearance_loc.calibration.sample import Sample
from appearance_loc.calibration.views import Views
from appearance_loc.camera.camera import Camera


@dataclass(frozen=True, eq=False)
class Tracks:
    """What n `views` show of the camera's motion.

    Attributes:
        persistent: (rows, columns) `edge_persistence`.
        turns: (n - 1,) radians from each view to the next, by the visual compass.
        drawn: (rows, columns), the robot's pixels by the user's mask file.
    """

    views: Views
    persistent: Floats
    turns: Floats
    drawn: Mask | None

    @classmethod
    def of(cls, sample: Sample, camera: Camera, mask_file: str | None) -> Tracks:
        views = Views.of(sample, camera)
        persistent = edge_persistence(views.contrasts)
        drawn = read_mask_file(Path(mask_file), views) if mask_file else None
        return cls(views, persistent, compass_turns(views, persistent), drawn)

    @cached_property
    def matches(self) -> Matches:
        """Between each view and the next."""
        return self.over(1)

    def over(self, lag: int) -> Matches:
        """Between views `lag` apart."""
        views, drawn = self.views, self.drawn
        usable = moving_pixels(views, self.persistent) if drawn is None else views.valid & ~drawn
        return track_corners(views, usable, self.turns, lag)

    def robot_pixels(self, steps: Steps) -> Mask | None:
        """As drawn, or as found. None if the drive cannot tell."""
        if self.drawn is not None:
            return self.drawn
        # The compass takes a near wall's parallax for a turn, and the steps do not.
        turns = self.turns.copy()
        turns[steps.frames] = steps.turns
        return find_robot_pixels(self.views, self.persistent, turns)
