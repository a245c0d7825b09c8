"""What tells how a drive moved from frame to frame, before its images are looked at."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from appearance_loc.arrays import Integers
from appearance_loc.errors import InputError
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose

# Outside poses guide a drive if it has so many, at most so many frames apart. Fewer or rarer ones
# are known positions.
FEWEST_POSES, LONGEST_GAP = 5, 5
STATIC = 0.005, 0.0005  # metres and radians
SHORTEST_SPAN = 0.5  # metres between two known positions that give the scale


class Guide(Enum):
    POSES = "outside poses"
    ODOMETRY = "wheel odometry"
    IMAGES = "the images alone"

    def pose(self, frame: Frame) -> Pose | None:
        return {Guide.POSES: frame.pose, Guide.ODOMETRY: frame.odometry}.get(self)

    @property
    def drift(self) -> float:
        """The most that its path may drift for each metre that the images followed."""
        return 0.15 if self is Guide.IMAGES else 0.03


def are_sparse(posed: Integers, frames: int) -> bool:
    """Whether poses at these rising frame numbers are only known positions."""
    if len(posed) < min(FEWEST_POSES, frames):
        return True
    return len(posed) > 1 and bool(np.median(np.diff(posed)) > LONGEST_GAP)


@dataclass(frozen=True)
class GuidedDrive:
    """A `Drive` whose frames have their guide's poses, for calibration to compare images with.

    Attributes:
        anchored: Whether outside poses or known positions put it into a given frame.
        odometry_frame: In that frame, at the first image that has both a pose and odometry.
        uncorrected: Whether it never moves, as with a static map->odom.
    """

    drive: Drive
    guide: Guide
    anchored: bool
    odometry_frame: Pose | None = None
    uncorrected: bool = False

    @classmethod
    def of(cls, drive: Drive, joins_a_map: bool = False) -> GuidedDrive:
        """Raises InputError if nothing gives the drive's scale."""
        numbers, places, with_odometry, origins = [], [], 0, list[Pose]()
        for number, frame in enumerate(drive.frames()):
            with_odometry += frame.odometry is not None
            if frame.pose is not None:
                numbers.append(number)
                places.append(frame.pose[:2])
                origins += filter(None, [_odometry_frame(frame)])
        if not are_sparse(np.array(numbers), len(drive)):
            static = bool(origins) and all(origins[0].is_near(each, *STATIC) for each in origins)
            return cls(drive, Guide.POSES, True, next(iter(origins), None), static)
        anchored = bool(places) and np.hypot(*np.ptp(places, axis=0)) >= SHORTEST_SPAN
        if with_odometry > len(numbers):
            return cls(drive, Guide.ODOMETRY, bool(anchored))
        if anchored or joins_a_map:
            return cls(drive, Guide.IMAGES, bool(anchored))
        raise InputError(
            f"nothing gives the scale of {drive.name}: record wheel odometry or poses, or give x"
            " and y of two frames that lie far apart, in a poses.csv or with --poses"
        )

    @property
    def name(self) -> str:
        return self.drive.name

    def __len__(self) -> int:
        return len(self.drive)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        return (replace(frame, pose=self.guide.pose(frame)) for frame in self.drive.frames(delay))

    def guesses(self, frames: Iterable[Frame]) -> Iterator[tuple[Pose | None, Frame]]:
        """Each frame with its guide's pose. Odometry bridges the gaps in outside poses."""
        odometry_frame = self.odometry_frame
        for frame in frames:
            pose = self.guide.pose(frame)
            if odometry_frame and pose:
                odometry_frame = _odometry_frame(frame) or odometry_frame
            elif odometry_frame and frame.odometry:
                pose = odometry_frame.compose(frame.odometry)
            yield pose, frame


def _odometry_frame(frame: Frame) -> Pose | None:
    if frame.pose is None or frame.odometry is None or math.isnan(frame.pose.yaw):
        return None
    return frame.pose.compose(frame.odometry.inverse())
